//! The commit that is about to be made. If bridge is killed once its files are written, the next run still makes it.

use std::collections::HashSet;
use std::path::Path;

use super::{Checkout, trees};
use crate::base::error::Result;

/// Each work tree has its own.
const PENDING: &str = "refs/worktree/bridge/pending";

impl Checkout {
    pub fn note_pending(&self, tree: &str, message: &str) -> Result<()> {
        let git = self.git()?;
        git.run(&["update-ref", PENDING, &trees::unsigned_commit(&git, tree, &self.expected_head()?, message)?])
            .map(drop)
    }

    pub fn clear_pending(&self) -> Result<()> {
        self.git()?.run(&["update-ref", "-d", PENDING]).map(drop)
    }

    /// The tree and the message of the pending commit, if it can still be made.
    pub fn pending(&self) -> Result<Option<(String, String)>> {
        let git = self.git()?;
        let Some(commit) = git.resolve(PENDING) else { return Ok(None) };
        if !self.holds_files_of(&commit)? {
            return self.clear_pending().map(|()| None);
        }
        Ok(Some((git.tree_of(&commit)?, git.run(&["log", "-1", "--format=%B", &commit, "--"])?)))
    }

    /// Whether `commit` is a child of HEAD, and the work tree holds exactly what it changes.
    pub fn holds_files_of(&self, commit: &str) -> Result<bool> {
        let (git, head) = (self.git()?, self.expected_head()?);
        if git.resolve(&format!("{commit}^")).as_ref() != Some(&head) {
            return Ok(false);
        }
        let changed: HashSet<_> = git.differences(&head, commit)?.into_iter().collect();
        Ok(trees::tree_from_disk(&git, &head, |path: &Path| changed.contains(path))? == git.tree_of(commit)?)
    }
}
