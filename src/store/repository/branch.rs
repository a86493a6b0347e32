//! A new branch that is not checked out. Neither the index nor the work tree is touched, so no hook runs.

use std::time::Duration;

use super::commit::{Committer, Hooks};
use super::trees::tree_with;
use crate::base::error::{Refusal, Result, excerpt};
use crate::base::git::Git;
use crate::base::root::Root;
use crate::store::change::Plan;

/// Fails now for what would make `create` fail after all the work.
pub fn check_new(git: &Git, name: &str) -> Result<()> {
    let branch = format!("refs/heads/{name}");
    if git.run(&["check-ref-format", &branch]).is_err() || name.starts_with('-') || git.resolve(&branch).is_some() {
        let message = format!("cannot make a branch `{}`", excerpt(name, 100));
        return Err(Refusal::usage(message, "Give --branch a valid name that no branch has yet."));
    }
    git.check_identity()
}

/// Makes a commit for each plan, which holds all that differs from `base`. Returns their ids.
pub fn create<'p>(
    git: &Git,
    root: &Root,
    name: &str,
    base: &str,
    commits: impl Iterator<Item = (&'p Plan, &'p str)>,
) -> Result<Vec<String>> {
    let (committer, mut ids) = (Committer { git, limit: Duration::ZERO }, Vec::<String>::new());
    for (plan, message) in commits {
        let parent = ids.last().map_or(base, String::as_str);
        ids.push(committer.prepare(&tree_with(git, root, base, plan)?, parent, message, Hooks::None)?);
    }
    // The empty old value makes this fail if someone has made the branch meanwhile.
    git.run(&[
        "update-ref",
        "-m",
        "bridge",
        &format!("refs/heads/{name}"),
        ids.last().map_or(base, String::as_str),
        "",
    ])?;
    Ok(ids)
}
