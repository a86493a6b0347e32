//! What must hold before the first turn, of a new run or of one that is resumed.

use super::archive::Archives;
use super::parameters::Parameters;
use super::snapshot::{self, Store};
use super::state::{self, State};
use super::{Options, Run};
use crate::config::Root;
use crate::engine::Notify;
use crate::error::{Refusal, Result};
use crate::git::Git;
use crate::loops::{Arguments, confirms};

const LARGE_FILES: usize = 5000;
const LARGE_BYTES: u64 = 1 << 30;

/// The branch, if the repository is one whose history can be archived whole.
pub fn check_repository(root: &Root, git: &Git) -> Result<String> {
    let holds = |arguments: &[&str], answer: &str| git.run(arguments).is_ok_and(|it| it == answer);
    let (cause, hint) = match git.branch() {
        _ if root.path != root.top => {
            ("distill works on a whole repository", "Run it without --root, and name folders in work_paths.")
        }
        _ if holds(&["rev-parse", "--is-shallow-repository"], "true") => {
            ("a shallow clone's history cannot be archived", "Run `git fetch --unshallow` first.")
        }
        _ if holds(&["rev-parse", "--show-object-format"], "sha256") => {
            ("a SHA-256 repository cannot be archived", "Work in a SHA-1 repository.")
        }
        _ if git.resolve("MERGE_HEAD").is_some() => ("a merge is under way", "Finish or abort it first."),
        None => ("HEAD is on no branch", "Make one with `git switch -c NAME`."),
        Some(branch) => return Ok(branch),
    };
    Err(Refusal::usage(cause, hint))
}

pub fn get_consent(
    root: &Root,
    branch: &str,
    parameters: &Parameters,
    options: &Options,
    notify: Notify,
) -> Result<()> {
    let name = branch.trim_start_matches("refs/heads/");
    let warning = format!("each cleaning replaces the whole history of {name} with one commit, after archiving it");
    if parameters.cleanup_turns > 0 && !options.rewrite_history && !confirms(options.ask, &format!("{warning}. Go on?"))
    {
        return Err(Refusal::usage(
            warning,
            "Pass --rewrite-history to allow that, best on a branch of its own; or --cleanup-turns 0.",
        ));
    }
    let sizes: Vec<_> =
        snapshot::walk(&root.path)?.iter().filter(|(_, it)| !it.is_dir()).map(|(_, it)| it.len()).collect();
    let bytes: u64 = sizes.iter().sum();
    let warning = format!(
        "the workspace has {} files and {} MiB, ignored ones included, and every archive holds a copy",
        sizes.len(),
        bytes >> 20
    );
    if sizes.len() <= LARGE_FILES && bytes <= LARGE_BYTES {
        return Ok(());
    } else if !parameters.confirm_large {
        notify(&format!("warning: {warning}"));
    } else if !confirms(options.ask, &format!("{warning}. Go on?")) {
        return Err(Refusal::usage(warning, "Remove build output, or pass --confirm-large-workspace-copies false."));
    }
    Ok(())
}

/// The index is reset after each turn, and no archive holds it.
pub fn check_index(git: &Git) -> Result<()> {
    let staged = git.call(&["diff", "--cached", "--name-only", "-z"]).paths()?;
    if staged.is_empty() {
        Ok(())
    } else {
        Err(Refusal::usage("there are staged changes", "Commit them, or unstage them with `git reset`."))
    }
}

pub fn begin(
    root: &Root,
    git: &Git,
    archives: &Archives,
    store: &mut Store,
    branch: String,
    arguments: &Arguments,
) -> Result<State> {
    if git.resolve("HEAD").is_none() {
        git.run(&["update-ref", &branch, &git.commit_tree(&git.run(&["write-tree"])?, &[], "Start")?])?;
    }
    let snapshot = store.take(&root.path)?;
    let origin = archives.add(store, git, &snapshot, "the start of a run")?.commit;
    let (turns, cleaned_at, cleanings, pending, parked, usage) = Default::default();
    let (arguments, tree) = (arguments.masked(), git.run(&["rev-parse", "HEAD^{tree}"])?);
    Ok(State {
        version: state::VERSION,
        arguments,
        branch,
        origin,
        tree,
        turns,
        cleaned_at,
        cleanings,
        pending,
        parked,
        usage,
    })
}

impl Run<'_> {
    /// Notes the workspace at an orderly stop.
    pub(super) fn park(&mut self) -> Result<()> {
        let snapshot = self.store.take(&self.root.path)?;
        self.state.parked = Some((self.store.commit(&snapshot, "parked", &[])?, self.home.git.head()?));
        self.save()
    }

    /// What was done to the workspace since then was done by the user, and so is never a stray.
    pub(super) fn adopt_changes(&mut self) -> Result<()> {
        let (Some((parked, head)), git) = (self.state.parked.take(), &self.home.git) else { return Ok(()) };
        check_index(git)?;
        let (now, parked, mut origin) =
            (self.store.take(&self.root.path)?, self.store.load(&parked)?, self.store.load(&self.state.origin)?);
        let committed = git.differences(&head, "HEAD").unwrap_or_default();
        origin.retain(|path, _| now.contains_key(path) || !parked.contains_key(path));
        let changed = now.keys().filter(|path| parked.get(*path) != now.get(*path)).chain(&committed);
        origin.extend(
            changed.flat_map(|path| path.ancestors()).filter_map(|path| Some((path.to_owned(), *now.get(path)?))),
        );
        self.state.origin = self.store.commit(&origin, "what the user has", &[])?;
        if git.head()? != head {
            self.state.tree = git.run(&["rev-parse", "HEAD^{tree}"])?;
        }
        self.save()
    }
}
