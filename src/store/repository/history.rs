//! Moves of a whole branch, for a loop that makes its history in a copy of the repository.

use super::{Checkout, Committer, Hooks, set_aside};
use crate::base::error::Result;
use crate::base::git::Git;

/// In a repository of bridge's own: puts HEAD on `branch` at `commit`, and makes the index match. No file changes.
///
/// Returns the ref that holds what only the index had, if there was any such content.
pub fn reset_to(git: &Git, branch: &str, commit: &str) -> Result<Option<String>> {
    git.settle();
    let staged = git.call(&["diff", "--cached", "--name-only", "--no-renames", "-z"]).paths()?;
    let unstaged = git.call(&["diff", "--name-only", "--no-renames", "-z"]).paths()?;
    let mut saved = None;
    if staged.iter().any(|path| unstaged.contains(path)) {
        saved = Some(set_aside(git, &[], "index")?);
    }
    git.run(&["update-ref", "-m", "bridge", branch, commit])?;
    git.run(&["symbolic-ref", "HEAD", branch])?;
    git.run(&["reset", "--quiet"])?;
    Ok(saved)
}

impl Checkout {
    /// Takes the objects of `copy`'s HEAD, and what bridge has set aside there.
    pub fn fetch_from(&self, copy: &Git) -> Result<()> {
        let git = self.git()?;
        let fetch =
            git.call(&["fetch", "--quiet", "--no-auto-gc", "--no-tags", "--no-prune", "--no-recurse-submodules"]);
        fetch.arg(copy.top()).arg("HEAD").arg("refs/bridge/*:refs/bridge/*").bytes().map(drop)
    }

    /// Fails if moving the branch from `old` to `new` would disturb what the user is doing in git.
    pub fn check_can_move(&self, old: &str, new: &str) -> Result<()> {
        self.check_can_commit()?;
        self.check_not_staged(&self.git()?, old, new)
    }

    /// Moves `branch` if it is still at `old`, with the index entries of the files that differ.
    pub fn move_branch(&self, branch: &str, old: &str, new: &str) -> Result<()> {
        let git = self.git()?;
        git.settle();
        Committer { git: &git, limit: std::time::Duration::ZERO }.advance(Some(branch), old, new)
    }

    /// Makes a branch at `commit`, unless there is one of that name.
    pub fn keep_as_branch(&self, name: &str, commit: &str) -> Result<()> {
        let (git, branch) = (self.git()?, format!("refs/heads/{name}"));
        if git.resolve(&branch).is_none() {
            git.run(&["update-ref", "-m", "bridge", &branch, commit, ""])?;
        }
        Ok(())
    }

    /// Gives a repository without a commit its first one, of what is staged.
    pub fn make_first_commit(&self, branch: &str) -> Result<()> {
        let git = self.git()?;
        let committer = Committer { git: &git, limit: std::time::Duration::ZERO };
        let commit = committer.prepare(&git.run(&["write-tree"])?, "", "Start", Hooks::None)?;
        git.run(&["update-ref", branch, &commit, ""]).map(drop)
    }
}
