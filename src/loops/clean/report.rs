//! What a cleaning run reports.

use serde::Serialize;

use super::state::{Attempt, State, Status, Stop};
use crate::base::exec::quote;
use crate::base::git::Git;
use crate::engine::Failure;
use crate::loops::agent::Usage;
use crate::loops::talk::short;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    /// `None` if the run can be resumed.
    pub stopped: Option<Stop>,
    pub branch: String,
    pub base: String,
    /// `None` if it is gone.
    pub worktree: Option<String>,
    pub accepted: Vec<Attempt>,
    pub rejected: Vec<Attempt>,
    pub skipped: Vec<Attempt>,
    /// Where the branch is not what the log of attempts says.
    pub mismatches: Vec<String>,
    pub notes: Vec<String>,
    /// What is left for the user to do.
    pub next: Vec<String>,
    pub usage: Usage,
    #[serde(flatten)]
    pub failure: Failure,
}

impl Report {
    pub(super) fn new(git: &Git, state: &State) -> Report {
        let (branch, accepted) = (&state.branch, state.with_status(Status::Accepted));
        let log =
            git.run(&["log", "--format=%H", &format!("{}..refs/heads/{branch}", state.base), "--"]).unwrap_or_default();
        let logged: Vec<_> = accepted.iter().filter_map(|it| it.commit.as_deref()).collect();
        let missing =
            logged.iter().filter(|id| !log.contains(**id)).map(|id| format!("{} is not on the branch", short(id)));
        let unjudged = log
            .lines()
            .filter(|id| !logged.contains(id))
            .map(|id| format!("{} is on the branch, and was not judged", short(id)));
        let worktree = state.worktree.is_dir().then(|| state.worktree.to_string_lossy().into_owned());
        let mut next = Vec::new();
        if state.stopped.is_none() {
            next.push("Go on: bridge clean".to_owned());
        }
        if !log.is_empty() {
            next.push(format!("Read the changes: git log -p {}..{branch}", short(&state.base)));
            next.push(format!("Take them: git merge {branch}"));
        }
        if state.stopped.is_some() {
            let remove = worktree
                .iter()
                .map(|path| format!("git worktree remove --force {} && ", quote(path)))
                .collect::<String>();
            next.push(format!("Tidy up: {remove}git branch -d {branch}"));
            next.push("Start another run: bridge clean --new".to_owned());
        }
        Report {
            stopped: state.stopped,
            branch: branch.clone(),
            base: state.base.clone(),
            worktree,
            mismatches: missing.chain(unjudged).collect(),
            accepted,
            rejected: state.with_status(Status::Rejected),
            skipped: state.with_status(Status::Skipped),
            notes: state.notes.clone(),
            next,
            usage: Usage::default(),
            failure: Failure::default(),
        }
    }
}
