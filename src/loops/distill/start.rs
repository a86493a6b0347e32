//! What must hold before the first turn, of a new run or of one that is resumed.

use super::Options;
use super::archive::Archives;
use super::copy::WorkingCopy;
use super::parameters::Parameters;
use super::snapshot::{self, Store};
use super::state::{self, Departure, State};
use crate::base::error::{Code, Refusal, Result};
use crate::base::git::Git;
use crate::base::notify::Notify;
use crate::base::root::Root;
use crate::loops::agent::Usage;
use crate::loops::arguments::Arguments;
use crate::loops::home::Home;
use crate::loops::talk::confirms;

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
        _ if git.run(&["config", "--get-regexp", r"^remote\..*\.promisor$|^extensions\.partialclone$"]).is_ok() => {
            ("a partial clone's history cannot be archived", "Work in a full clone.")
        }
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

/// No archive holds the index, and what is staged would stand in the way of the result.
fn check_index(git: &Git) -> Result<()> {
    let staged = git.call(&["diff", "--cached", "--name-only", "-z"]).paths()?;
    if staged.is_empty() {
        Ok(())
    } else {
        Err(Refusal::usage("there are staged changes", "Commit them, or unstage them with `git reset`."))
    }
}

pub fn new_state(branch: String, arguments: &Arguments) -> State {
    State {
        version: state::VERSION,
        arguments: arguments.masked(),
        branch,
        origin: String::new(),
        tree: String::new(),
        turns: 0,
        cleaned_at: 0,
        cleanings: Vec::new(),
        pending: None,
        departure: None,
        usage: Usage::default(),
    }
}

/// Whether the run goes on in the copy that it had. If not, the checkout must be fit to be copied.
pub fn has_copy(git: &Git, archives: &Archives, state: &State) -> Result<bool> {
    if state.departure.is_some() && WorkingCopy::exists(archives) {
        return Ok(true);
    }
    if git.branch().as_ref() != Some(&state.branch) {
        let name = state.branch.trim_start_matches("refs/heads/");
        return Err(Refusal::new(
            Code::GitFailed,
            format!("the run is on {name}, and HEAD has left it"),
            format!("Run `git switch {name}`, and pass --resume."),
        ));
    }
    check_index(git).map(|()| false)
}

/// Archives the checkout, and copies it for the agents.
pub fn depart(
    home: &Home,
    archives: &Archives,
    store: &mut Store,
    state: &mut State,
    notify: Notify,
) -> Result<WorkingCopy> {
    let (git, root) = (&home.git, &home.checkout.root);
    if git.resolve("HEAD").is_none() {
        home.checkout.make_first_commit(&state.branch)?;
    }
    if let Some(pending) = state.pending.take() {
        notify(&format!("a cleaning was left half done; archive {} has what was there before", pending.before.number));
    }
    WorkingCopy::clear(root, archives, store, notify)?;
    let snapshot = store.take(&root.path)?;
    let files = archives.add(store, git, &snapshot, "the start of a run")?.commit;
    let copy = WorkingCopy::open(root, archives)?;
    let origin = store.take(&copy.root.path)?;
    state.origin = store.commit(&origin, "the agents' copy", &[])?;
    state.tree = copy.git.tree_of("HEAD")?;
    state.departure = Some(Departure { head: copy.git.head()?, files, is_returning: false });
    Ok(copy)
}
