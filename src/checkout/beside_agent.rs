//! The guard for a loop whose agent works in the checkout itself, and may use git there.

use std::path::{Path, PathBuf};

use super::state::{self, Move, State};
use super::{Checkout, set_aside};
use crate::error::Result;
use crate::git::Git;

fn staged(git: &Git) -> Result<Vec<PathBuf>> {
    git.call(&["diff", "--cached", "--name-only", "--no-renames", "-z"]).paths()
}

impl Checkout {
    /// Whether `to` has commits that `from` lacks, and an agent made all of them.
    pub fn is_agents_work(&self, from: &str, to: &str) -> Result<bool> {
        let committers = self.git()?.run(&["log", "--format=%cn", &format!("{from}..{to}"), "--"])?;
        Ok(!committers.is_empty() && committers.lines().all(|name| name.starts_with(&state::agent_name(""))))
    }

    /// As `check`, but the agent's commits pass, and so does what is staged within its `work`.
    pub fn check_beside_agent(&self, is_work: &dyn Fn(&Path) -> bool) -> Result<()> {
        let (git, Some(expected)) = (self.git()?, self.expected()) else { return Ok(()) };
        let now = State::read(&git)?;
        let mut moves = Vec::new();
        for moved in now.moves_since(&expected) {
            match &moved {
                Move::Head { from: Some(from), to: Some(to) } if self.is_agents_work(from, to)? => {}
                Move::Index => {}
                _ => moves.push(moved),
            }
        }
        if moves.is_empty() && now.index != expected.index && !staged(&git)?.iter().all(|path| is_work(path)) {
            moves.push(Move::Index);
        }
        if !moves.is_empty() {
            return Err(state::refusal(&git, &moves, &[]));
        }
        *self.expected.borrow_mut() = Some(now);
        Ok(())
    }

    /// Moves `branch` from `old` to `new`, and makes the index match. The work tree is left alone.
    ///
    /// Returns the ref that holds what only the index had, if there was any such content.
    pub fn reset_to(&self, branch: &str, old: &str, new: &str) -> Result<Option<String>> {
        let git = self.git()?;
        git.settle();
        let unstaged = git.call(&["diff", "--name-only", "--no-renames", "-z"]).paths()?;
        let mut saved = None;
        if staged(&git)?.iter().any(|path| unstaged.contains(path)) {
            saved = Some(set_aside(&git, &[], "index")?);
        }
        git.run(&["update-ref", "-m", "bridge", branch, new, old])?;
        git.run(&["reset", "--quiet"])?;
        if let Some(expected) = self.expected.borrow_mut().as_mut() {
            (expected.head, expected.index) = (Some(new.to_owned()), State::read(&git)?.index);
        }
        Ok(saved)
    }

    /// Gives a repository without a commit its first one, of what is staged.
    pub fn make_first_commit(&self, branch: &str) -> Result<()> {
        let git = self.git()?;
        let committer = super::Committer { git: &git, limit: std::time::Duration::ZERO };
        let commit = committer.prepare(&git.run(&["write-tree"])?, "", "Start", super::Hooks::None)?;
        git.run(&["update-ref", branch, &commit, ""]).map(drop)
    }
}
