//! Commits that hold byte for byte the tree that they are given.
//!
//! `git commit` would take what the work tree holds at that moment, let a hook rewrite it, and land on whatever branch is
//! checked out when the hooks are done. So the hooks are run here, on an index of their own, and the branch is moved last.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use crate::base::error::{Code, Refusal, Result, listing};
use crate::base::git::{Entry, Git, Scratch};

#[derive(Clone, Copy, PartialEq)]
pub enum Hooks {
    All,
    /// `pre-commit` has seen these files already, in a workspace.
    AfterPreCommit,
    None,
}

pub struct Committer<'a> {
    pub git: &'a Git,
    /// For each hook.
    pub limit: Duration,
}

fn failed(refusal: Refusal) -> Refusal {
    if refusal.code == Code::GitFailed { Refusal { code: Code::CommitFailed, ..refusal } } else { refusal }
}

impl Committer<'_> {
    /// The id of a commit that is on no branch yet. An empty `parent` makes a first commit.
    pub fn prepare(&self, tree: &str, parent: &str, message: &str, hooks: Hooks) -> Result<String> {
        let message = match hooks {
            Hooks::None => message.as_bytes().to_vec(),
            Hooks::All | Hooks::AfterPreCommit => self.ask_hooks(tree, message, hooks).map_err(failed)?,
        };
        let message = self.git.call(&["stripspace"]).input(message).bytes()?;
        let signs = self.git.run(&["config", "--type=bool", "commit.gpgSign"]).is_ok_and(|it| it == "true");
        let mut call = self.git.call(&["commit-tree", if signs { "-S" } else { "--no-gpg-sign" }, tree]);
        if !parent.is_empty() {
            call = call.arg("-p").arg(parent);
        }
        call.input(message).text().map_err(failed)
    }

    /// Stages `paths` and runs the `pre-commit` hook, which may rewrite them. Only for a workspace's repository.
    pub fn run_pre_commit(&self, paths: &[PathBuf]) -> Result<()> {
        let Some(hook) = self.git.hook("pre-commit")? else { return Ok(()) };
        self.git.call(&["update-index", "--add", "--remove", "--replace", "-z", "--stdin"]).listing(paths).bytes()?;
        hook.within(self.limit).bytes().map(drop).map_err(failed)
    }

    /// The user's index with `tree` in it. It keeps the flags of a sparse checkout, and the times that spare a rehash.
    fn index_with(&self, tree: &str) -> Result<Scratch<'_>> {
        let (index, real) = (self.git.scratch()?, self.git.dir.join("index"));
        if let Ok(time) = fs::metadata(&real).and_then(|it| it.modified()) {
            fs::copy(&real, index.path())
                .and_then(|_| fs::File::open(index.path())?.set_modified(time))
                .map_err(|error| Refusal::unwritable(&index.path(), error))?;
        }
        index.call(&["read-tree", "--reset", "-i", tree]).bytes()?;
        Ok(index)
    }

    /// The message as the hooks leave it.
    fn ask_hooks(&self, tree: &str, message: &str, hooks: Hooks) -> Result<Vec<u8>> {
        let index = self.index_with(tree)?;
        let file = index.folder().join("COMMIT_EDITMSG");
        fs::write(&file, format!("{}\n", message.trim_end())).map_err(|error| Refusal::unwritable(&file, error))?;
        let calls = [
            self.git.hook("pre-commit")?.filter(|_| hooks == Hooks::All),
            self.git.hook("prepare-commit-msg")?.map(|hook| hook.arg(&file).arg("message")),
            self.git.hook("commit-msg")?.map(|hook| hook.arg(&file)),
        ];
        for hook in calls.into_iter().flatten() {
            hook.env("GIT_INDEX_FILE", index.path()).within(self.limit).bytes()?;
        }
        let rewritten = self.git.differences(tree, &index.write_tree()?)?;
        if !rewritten.is_empty() {
            let names: Vec<_> = rewritten.iter().map(|path| path.to_string_lossy()).collect();
            return Err(Refusal::new(
                Code::CommitFailed,
                format!("a hook rewrote {} after the tests had passed, so nothing was committed", listing(&names)),
                "The hook's untested edit is in the work tree. Check it, and commit by hand.",
            ));
        }
        fs::read(&file).map_err(|error| Refusal::unwritable(&file, error))
    }

    fn set_index(&self, entries: &[Entry]) -> Result<()> {
        if !entries.is_empty() {
            self.git.call(&["update-index", "-z", "--index-info"]).setting(entries).bytes()?;
        }
        Ok(())
    }

    /// Moves `branch`, or a detached HEAD, from `old` to `new`, and fails if it is no longer at `old`. In the index only
    /// the files that differ between the two are touched.
    pub fn advance(&self, branch: Option<&str>, old: &str, new: &str) -> Result<()> {
        let (before, after): (Vec<_>, Vec<_>) =
            self.git.changes(old, new)?.into_iter().map(|it| (it.old, it.new)).unzip();
        // The index first: after a crash here the change is staged, whereas the other way round its reversal would be.
        self.set_index(&after).map_err(failed)?;
        if let Err(refusal) = self.git.run(&["update-ref", "-m", "bridge", branch.unwrap_or("HEAD"), new, old]) {
            if self.git.head().is_ok_and(|head| head == old) {
                self.set_index(&before)?;
            }
            return Err(failed(refusal));
        }
        Ok(())
    }

    /// Runs the `post-commit` hook, which decides nothing.
    pub fn announce(&self, hooks: Hooks) {
        if hooks != Hooks::None
            && let Ok(Some(hook)) = self.git.hook("post-commit")
        {
            let _ = hook.within(self.limit).bytes();
        }
    }
}
