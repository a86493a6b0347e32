//! The loop's record in git. A try reaches the branch only once it is judged, and no try is ever lost.

use std::path::PathBuf;

use super::Run;
use crate::base::error::{Code, Refusal, Result, listing};
use crate::loops::talk::short;
use crate::store::change::Plan;
use crate::store::repository::{self, Hooks};

impl Run<'_> {
    fn trailer(&self) -> String {
        format!("Bridge-Iteration: {} {}", self.state.id, self.state.rows.len())
    }

    pub(super) fn message(&self, description: &str) -> String {
        format!("optimize: {description}\n\n{}", self.trailer())
    }

    /// What is not committed, but for what Verify and Guard have left in the checkout.
    pub(super) fn unsaved(&self) -> Result<Vec<PathBuf>> {
        let mut paths = self.home.git.untracked()?;
        paths.retain(|path| {
            !self.state.artefacts.contains(&self.root.shown(path)) && !path.iter().any(|part| part == "__pycache__")
        });
        paths.extend(self.home.git.modified()?);
        paths.sort();
        Ok(paths)
    }

    /// Keeps a try that is not judged under a ref.
    pub(super) fn put_aside(&self, plan: &Plan) -> Result<()> {
        if plan.files.is_empty() {
            return Ok(());
        }
        let (checkout, tip) = (&self.home.checkout, &self.state.tip);
        let tree = repository::tree_with(&self.home.git, self.root, tip, plan)?;
        let saved = checkout.save_tree(&tree, tip, &format!("optimize-{}", self.state.rows.len()))?;
        let paths: Vec<_> = plan.files.iter().map(|file| &file.path).collect();
        (self.notify)(&format!("the agent's edits to {} are saved as {saved}", listing(&paths)));
        Ok(())
    }

    /// A commit of a discarded try, and one that reverts it. They join the branch in one step, so no file changes.
    pub(super) fn commit_and_revert(&self, tree: &str, description: &str) -> Result<[String; 2]> {
        let (git, limit) = (&self.home.git, self.settings.limit);
        let tried = self.home.checkout.prepare_commit(tree, &self.message(description), Hooks::None, limit)?;
        let message = format!("Revert \"optimize: {description}\"\n\nThis reverts commit {tried}.");
        let committer = repository::Committer { git, limit };
        let reverted = committer.prepare(&git.tree_of(&self.state.tip)?, &tried, &message, Hooks::None)?;
        Ok([tried, reverted])
    }

    pub(super) fn is_on_branch(&self, commit: &str) -> bool {
        self.home.git.run(&["merge-base", "--is-ancestor", commit, "HEAD"]).is_ok()
    }

    pub(super) fn check_branch(&self) -> Result<()> {
        let tip = &self.state.tip;
        if self.home.git.branch() == self.state.branch && self.is_on_branch(tip) {
            return Ok(());
        }
        let name = self.home.checkout.save_commit(tip, "optimize")?;
        let place = self.state.branch.as_deref().map_or("a detached HEAD", |it| it.trim_start_matches("refs/heads/"));
        Err(Refusal::new(
            Code::GitFailed,
            format!("the run was on {place} at {}, and HEAD has left it", short(tip)),
            format!(
                "That commit is saved as {name}. Go back to it and run this again, or pass --new to start from here."
            ),
        ))
    }

    /// The commits of the open iteration that are not reverted, from new to old. Only a run that an earlier release
    /// began has any: it committed a try before it judged it.
    fn unjudged_commits(&self) -> Result<Vec<String>> {
        let range = format!("{}..HEAD", self.state.tip);
        let log = self.home.git.run(&["log", "-z", "--first-parent", "--format=%H%n%cn%n%B", &range, "--"])?;
        let mut unjudged = Vec::new();
        for commit in log.split('\0') {
            let lines: Vec<_> = commit.lines().collect();
            let [id, committer, ..] = lines[..] else { continue };
            let is_own =
                committer == repository::agent_name(&self.state.id) || lines.contains(&self.trailer().as_str());
            if is_own && !log.contains(&format!("This reverts commit {id}")) {
                unjudged.push(id.to_owned());
            }
        }
        Ok(unjudged)
    }

    /// Reverts those commits, and returns the newest.
    pub(super) fn revert_unjudged(&self) -> Result<Option<String>> {
        let commits = self.unjudged_commits()?;
        for id in &commits {
            let paths = self.home.git.differences(&format!("{id}^"), id)?;
            if paths.is_empty() {
                continue;
            }
            // If the agent has committed the user's ignored files, the revert would delete them.
            let was_ignored =
                |path: &PathBuf| path.ancestors().any(|it| self.state.ignored.contains(&self.root.shown(it)));
            let reverted = if paths.iter().any(was_ignored) {
                Err(Refusal::usage("it holds files of yours that git was told to ignore", ""))
            } else {
                self.home.checkout.revert(id)
            };
            if let Err(refusal) = reverted {
                let message = format!("commit {} was never judged, and cannot be reverted: {refusal}", short(id));
                let hint = "Save what you need of it and run `git revert` on it yourself. Then run this command again.";
                return Err(Refusal::new(Code::RollbackFailed, message, hint));
            }
        }
        Ok(commits.into_iter().next())
    }
}
