//! The loop's work in git. It commits and reverts, never resets, and saves whatever it has to take out of the tree.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::Run;
use crate::error::{Code, Refusal, Result};
use crate::loops::short;

/// The commits since the last logged row, from new to old.
pub struct Range {
    /// By bridge or its agent, and not reverted yet.
    pub own: Vec<String>,
    pub has_foreign: bool,
}

impl Run<'_> {
    /// The committer's name in the agent's environment, which tells its commits from the user's.
    pub(super) fn agent_name(&self) -> String {
        format!("bridge agent {}", self.state.id)
    }

    pub(super) fn trailer(&self) -> String {
        format!("Bridge-Iteration: {} {}\n", self.state.id, self.state.rows.len())
    }

    fn was_ignored(&self, path: &Path) -> bool {
        path.ancestors().any(|it| self.state.ignored.contains(&self.root.shown(it)))
    }

    /// What is not committed, but for the artefacts of Verify and Guard.
    pub(super) fn unsaved(&self) -> Result<Vec<PathBuf>> {
        let (git, artefacts) = (&self.home.git, self.state.artefacts.iter().collect::<HashSet<_>>());
        let new = git.untracked()?.into_iter().filter(|path| {
            !artefacts.contains(&self.root.shown(path)) && !path.iter().any(|part| part == "__pycache__")
        });
        let mut paths: Vec<_> = git.modified()?.into_iter().chain(new).collect();
        paths.retain(|path| !self.was_ignored(path));
        paths.sort();
        paths.dedup();
        Ok(paths)
    }

    /// Takes what is not committed out of the tree, and saves it under a ref.
    pub(super) fn put_away(&self, paths: &[PathBuf]) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let saved = self.home.git.set_aside(paths, &format!("optimize-{}", self.state.rows.len()))?;
        (self.notify)(&format!(
            "{} put back as committed; the edits are saved as {saved}",
            crate::error::listing(&self.root.all_shown(paths))
        ));
        self.home.git.restore(paths)
    }

    pub(super) fn range(&self) -> Result<Range> {
        let (git, tip) = (&self.home.git, &self.state.tip);
        if git.branch() != self.state.branch || git.run(&["merge-base", "--is-ancestor", tip, "HEAD"]).is_err() {
            let name = format!("refs/bridge/optimize-{}", self.state.id);
            git.run(&["update-ref", &name, tip])?;
            let place =
                self.state.branch.as_deref().map_or("a detached HEAD", |it| it.trim_start_matches("refs/heads/"));
            return Err(Refusal::new(
                Code::GitFailed,
                format!("the run was on {place} at {}, and HEAD has left it", short(tip)),
                format!(
                    "That commit is saved as {name}. Go back to it and run this again, or pass --new to start from here."
                ),
            ));
        }
        let log = git.run(&["log", "-z", "--first-parent", "--format=%H%n%cn%n%B", &format!("{tip}..HEAD"), "--"])?;
        let (mut range, mut reverted) = (Range { own: Vec::new(), has_foreign: false }, Vec::new());
        for commit in log.split('\0').filter(|it| !it.is_empty()) {
            let (id, committer) =
                (commit.lines().next().unwrap_or_default(), commit.lines().nth(1).unwrap_or_default());
            let is_own = committer == self.agent_name() || commit.lines().any(|line| line == self.trailer().trim_end());
            match commit.split_once("This reverts commit ").and_then(|(_, rest)| rest.get(..id.len())) {
                Some(target) if !is_own && log.contains(&format!("{target}\n")) => reverted.push(target),
                _ if !is_own => range.has_foreign = true,
                _ if !reverted.contains(&id) => range.own.push(id.to_owned()),
                _ => {}
            }
        }
        Ok(range)
    }

    /// Reverts what the iteration committed.
    pub(super) fn revert(&self) -> Result<()> {
        let git = &self.home.git;
        for id in self.range()?.own {
            let mut paths = git.differences(&format!("{id}^"), &id)?;
            if paths.is_empty() {
                continue;
            }
            if let Err(refusal) = git.run(&["revert", "--no-edit", "--mainline", "1", &id]) {
                let _ = git.run(&["revert", "--abort"]);
                let hint = format!(
                    "Commit {0} was not kept, and is still in the tree. Run `git revert {0}` yourself, then this command again.",
                    short(&id)
                );
                return Err(Refusal { code: Code::RollbackFailed, hint, ..refusal });
            }
            // The agent has committed the user's ignored files, so the revert has removed them.
            paths.retain(|path| self.was_ignored(path) && git.top().join(path).symlink_metadata().is_err());
            if !paths.is_empty() {
                git.call(&["restore", "--worktree", "--source", &id]).pathspecs(&paths).bytes()?;
            }
        }
        Ok(())
    }
}
