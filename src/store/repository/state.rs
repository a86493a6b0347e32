//! What a run started on in git, and the words for what somebody else has done to it since.

use std::path::PathBuf;

use crate::base::error::{Code, Refusal, Result, listing};
use crate::base::git::Git;
use crate::base::text::sha256;

/// The files by which git remembers an operation that is under way.
const OPERATIONS: [(&str, &str); 5] = [
    ("rebase-merge", "rebase"),
    ("rebase-apply", "rebase"),
    ("MERGE_HEAD", "merge"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
];
const AGENT: &str = "bridge agent";

#[derive(Clone, PartialEq)]
pub struct State {
    /// `None` on a detached HEAD.
    pub branch: Option<String>,
    /// `None` before the first commit.
    pub head: Option<String>,
    /// A hash of the entries, without their times: `git status` rewrites the file, and changes nothing.
    pub index: u128,
    /// The user's entries, newest first.
    pub stash: Vec<String>,
    pub operation: Option<&'static str>,
}

pub enum Move {
    Branch { from: Option<String>, to: Option<String> },
    Head { from: Option<String>, to: Option<String> },
    Index,
    Stash { added: Vec<String> },
    Began(&'static str),
    Ended(&'static str),
}

/// The committer's name for an agent that works in the checkout. It tells that agent's commits from the user's.
pub fn agent_name(run: &str) -> String {
    format!("{AGENT} {run}").trim_end().to_owned()
}

fn stash(git: &Git) -> Vec<String> {
    let entries = git.run(&["log", "--walk-reflogs", "--format=%H %cn", "refs/stash", "--"]).unwrap_or_default();
    let entries = entries.lines().filter_map(|line| line.split_once(' '));
    entries.filter(|(_, committer)| !committer.starts_with(AGENT)).map(|(id, _)| id.to_owned()).collect()
}

impl State {
    pub fn read(git: &Git) -> Result<State> {
        // Each answer is a process of its own, and a transaction waits for them twice.
        std::thread::scope(|scope| {
            let index = scope.spawn(|| git.call(&["ls-files", "--stage", "-z"]).bytes());
            let stash = scope.spawn(|| stash(git));
            let (branch, head) = (git.branch(), git.resolve("HEAD"));
            let index = index.join().expect("asking git does not panic")?;
            Ok(State {
                branch,
                head,
                index: xxhash_rust::xxh3::xxh3_128(&index),
                stash: stash.join().expect("asking git does not panic"),
                operation: OPERATIONS.iter().find(|(file, _)| git.dir.join(file).exists()).map(|(_, name)| *name),
            })
        })
    }

    pub fn moves_since(&self, old: &State) -> Vec<Move> {
        let mut moves = Vec::new();
        if self.operation != old.operation {
            moves.extend(old.operation.map(Move::Ended));
            moves.extend(self.operation.map(Move::Began));
        }
        if self.branch != old.branch {
            moves.push(Move::Branch { from: old.branch.clone(), to: self.branch.clone() });
        } else if self.head != old.head {
            moves.push(Move::Head { from: old.head.clone(), to: self.head.clone() });
        } else if self.index != old.index {
            moves.push(Move::Index);
        }
        if self.stash != old.stash {
            moves
                .push(Move::Stash { added: self.stash.iter().filter(|id| !old.stash.contains(id)).cloned().collect() });
        }
        moves
    }
}

impl Move {
    fn describe(&self) -> String {
        let branch = |name: &Option<String>| {
            name.as_deref().map_or("a detached HEAD", |it| it.trim_start_matches("refs/heads/")).to_owned()
        };
        let commit = |id: &Option<String>| format!("{:.12}", id.as_deref().unwrap_or("no commit"));
        match self {
            Move::Branch { from, to } => format!("HEAD has left {} for {}", branch(from), branch(to)),
            Move::Head { from, to } => format!("HEAD has moved from {} to {}", commit(from), commit(to)),
            Move::Index => "the index has changed".to_owned(),
            Move::Stash { .. } => "the stash has changed".to_owned(),
            Move::Began(operation) => format!("a {operation} has begun"),
            Move::Ended(operation) => format!("the {operation} has ended"),
        }
    }

    /// Where this move has saved the work tree's files, and which of them.
    fn saved(&self, git: &Git) -> Option<(String, Vec<PathBuf>)> {
        match self {
            Move::Head { from: Some(from), to: Some(to) } => {
                Some((format!("commit {to:.12}"), git.differences(from, to).ok()?))
            }
            Move::Head { from: None, to: Some(to) } => {
                Some((format!("commit {to:.12}"), git.differences(&git.empty_tree().ok()?, to).ok()?))
            }
            // As after `git switch -c NAME; git commit -a`.
            Move::Branch { from: Some(from), to: Some(to) } => {
                let paths = git.call(&["diff", "--name-only", "-z", &format!("{from}...{to}"), "--"]).paths().ok()?;
                Some((format!("the branch {}", to.trim_start_matches("refs/heads/")), paths))
            }
            Move::Index => {
                Some(("the index".to_owned(), git.call(&["diff", "--cached", "--name-only", "-z"]).paths().ok()?))
            }
            Move::Stash { added } => {
                let paths = added.iter().filter_map(|id| git.differences(&format!("{id}^"), id).ok()).flatten();
                Some(("the stash".to_owned(), paths.collect()))
            }
            Move::Head { .. } | Move::Branch { .. } | Move::Began(_) | Move::Ended(_) => None,
        }
    }
}

/// `unproven` are the paths that held a change which had not passed.
pub fn refusal(git: &Git, moves: &[Move], unproven: &[PathBuf]) -> Refusal {
    let described: Vec<_> = moves.iter().map(Move::describe).collect();
    let mut message = format!("while bridge was working, {}", described.join(" and "));
    let mut hint = "Nothing of yours is lost. Run the same command again when you are ready.";
    for (place, mut paths) in moves.iter().filter(|_| !unproven.is_empty()).filter_map(|it| it.saved(git)) {
        paths.retain(|path| unproven.contains(path));
        if !paths.is_empty() {
            let names: Vec<_> = paths.iter().map(|path| path.to_string_lossy()).collect();
            message += &format!("; {place} may hold bridge's unproven change to {}", listing(&names));
            hint = "The work tree is without that change again. Look at what git took, and take the change out of it, \
                    as with `git commit --amend` or after `git stash pop`. With --isolated this cannot happen.";
        }
    }
    Refusal::new(Code::CheckoutChanged, message, hint)
}

/// A warning if HEAD or the newest stash holds what an interrupted transaction wrote: paths with their hashes.
pub fn holders_of(git: &Git, written: &[(PathBuf, String)]) -> Option<String> {
    let paths: Vec<_> = written.iter().map(|(path, _)| path.clone()).collect();
    for (place, revision) in [("HEAD", "HEAD"), ("the stash", "refs/stash")].into_iter().filter(|_| !paths.is_empty()) {
        let entries = git.entries_at(revision, &paths).unwrap_or_default();
        let mut held = Vec::new();
        for (entry, content) in entries.iter().zip(git.read(&entries).unwrap_or_default()) {
            if content.is_some_and(|bytes| written.contains(&(entry.path.clone(), sha256(&bytes)))) {
                held.push(entry.path.to_string_lossy().into_owned());
            }
        }
        if !held.is_empty() {
            return Some(format!("warning: {place} holds the interrupted, unproven change to {}", listing(&held)));
        }
    }
    None
}
