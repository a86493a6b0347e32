//! The guard of the user's checkout: one lock for every writer, and the only code that moves the index, HEAD or a branch.

pub mod branch;
mod commit;
mod history;
mod lock;
mod pending;
mod state;
mod trees;
pub mod worktree;

use std::cell::RefCell;
use std::path::PathBuf;
use std::time::Duration;

use super::change::Plan;
use super::txn::{Restored, Store};
use crate::base::error::{Code, Refusal, Result};
use crate::base::exec::interrupt;
use crate::base::git::Git;
use crate::base::root::Root;
pub use commit::{Committer, Hooks};
pub use history::reset_to;
use lock::Lock;
use state::State;
pub use state::agent_name;
use trees::set_aside;
pub use trees::{tree_from_disk, tree_with};

/// Holds the lock for as long as it lives.
pub struct Checkout {
    pub root: Root,
    /// `None` outside a repository, and in one that git refuses to use.
    git: Option<Git>,
    lock: Lock,
    /// What git's state must stay, once it is watched.
    expected: RefCell<Option<State>>,
}

impl Checkout {
    /// Becomes the checkout's one writer. Call `recover` before anything else.
    pub fn lock(root: &Root, wait: bool) -> Result<Checkout> {
        interrupt::listen();
        let lock = Lock::take(root, wait)?;
        Ok(Checkout { root: root.clone(), git: Git::of(root).ok(), lock, expected: RefCell::new(None) })
    }

    /// Lets the commands that this process starts, such as an agent, run bridge here too.
    pub fn share_with_commands(&self) -> Result<()> {
        self.lock.share().map_err(|error| Refusal::unwritable(&self.root.state_dir(), error))
    }

    /// Settles the transaction that an earlier process left, if there is one.
    pub fn recover(&self, wait: bool, notify: &dyn Fn(&str)) -> Result<Option<Restored>> {
        let restored = Store::lock(&self.root, wait)?.recover()?;
        if let (Some(restored), Some(git)) = (&restored, &self.git)
            && let Some(warning) = state::holders_of(git, &restored.unproven)
        {
            notify(&warning);
        }
        Ok(restored)
    }

    /// The means to write the user's files. Under a shared lock, another bridge may have died since `recover`.
    pub fn store(&self) -> Result<Store> {
        let store = Store::lock(&self.root, true)?;
        match store.recover()?.and_then(|restored| restored.trouble()) {
            Some(trouble) => Err(trouble),
            None => Ok(store),
        }
    }

    pub fn git(&self) -> Result<Git> {
        self.git.clone().map_or_else(|| Git::of(&self.root), Ok)
    }

    /// From now on, `check` fails if git's state is not as it is now.
    pub fn watch(&self) {
        *self.expected.borrow_mut() = self.git.as_ref().and_then(|git| State::read(git).ok());
    }

    fn expected(&self) -> Option<State> {
        self.expected.borrow().clone()
    }

    /// Fails if somebody has moved the branch, HEAD, the index, the stash or a merge. `unproven` is a change that
    /// was in the user's files meanwhile.
    pub fn check(&self, unproven: Option<&Plan>) -> Result<()> {
        let (Some(git), Some(expected)) = (&self.git, self.expected()) else { return Ok(()) };
        let moves = State::read(git)?.moves_since(&expected);
        if moves.is_empty() {
            return Ok(());
        }
        let paths: Vec<_> = unproven.iter().flat_map(|plan| &plan.files).map(|it| self.root.in_git(&it.path)).collect();
        Err(state::refusal(git, &moves, &paths))
    }

    /// Refuses a repository in which bridge cannot make a commit of its own.
    pub fn check_can_commit(&self) -> Result<()> {
        let git = self.git()?;
        git.check_identity()?;
        match State::read(&git)?.operation {
            Some(name) => Err(Refusal::usage(format!("a {name} is under way"), "Finish or abort it first.")),
            None => Ok(()),
        }
    }

    /// Makes a branch at HEAD, and switches to it. No file changes.
    pub fn start_branch(&self, name: &str) -> Result<()> {
        let (git, branch) = (self.git()?, format!("refs/heads/{name}"));
        let hint = "Give --branch a valid name that no branch has yet.";
        if git.branch().as_ref() != Some(&branch) {
            self.check(None)?;
            git.run(&["check-ref-format", "--branch", name])
                .and_then(|_| git.run(&["update-ref", "-m", "bridge", &branch, &git.head()?, ""]))
                .and_then(|_| git.run(&["symbolic-ref", "-m", "bridge", "HEAD", &branch]))
                .map_err(|cause| Refusal::usage(format!("cannot start the branch {name}: {cause}"), hint))?;
            self.watch();
        }
        Ok(())
    }

    /// The tree of HEAD with exactly the plan's new contents. Its old contents must be HEAD's: anything else in them is
    /// the user's, and must not be committed.
    pub fn tree_for(&self, plan: &Plan) -> Result<String> {
        let git = self.git()?;
        let head = git.head()?;
        let old = tree_with(&git, &self.root, &head, &plan.reversed())?;
        let uncommitted = git.differences(&head, &old)?;
        if !uncommitted.is_empty() {
            let names = crate::base::error::listing(&self.root.all_shown(&uncommitted));
            let hint = "bridge commits only its own lines. Commit or stash yours, and run the same command again.";
            return Err(Refusal::new(Code::ManifestDrift, format!("{names} holds uncommitted work"), hint));
        }
        tree_with(&git, &self.root, &head, plan)
    }

    /// Makes a commit of `tree` on top of the HEAD that is expected. It is on no branch yet.
    pub fn prepare_commit(&self, tree: &str, message: &str, hooks: Hooks, limit: Duration) -> Result<String> {
        self.check(None)?;
        let git = self.git()?;
        Committer { git: &git, limit }.prepare(tree, &self.expected_head()?, message, hooks)
    }

    /// Moves the branch that the run started on to `commit`. The work tree must hold its files already.
    pub fn advance(&self, commit: &str, hooks: Hooks, limit: Duration) -> Result<()> {
        let git = self.git()?;
        git.settle();
        self.check(None)?;
        let (old, mut expected) = (self.expected_head()?, self.expected().expect("it has a HEAD"));
        self.check_not_staged(&git, &old, commit)?;
        let committer = Committer { git: &git, limit };
        committer.advance(expected.branch.as_deref(), &old, commit)?;
        (expected.head, expected.index) = (Some(commit.to_owned()), State::read(&git)?.index);
        *self.expected.borrow_mut() = Some(expected);
        committer.announce(hooks);
        Ok(())
    }

    /// Moving from `old` to `new` overwrites the index's entries for the files that differ.
    fn check_not_staged(&self, git: &Git, old: &str, new: &str) -> Result<()> {
        let staged =
            git.call(&["diff-index", "--cached", "-z", "--raw", "--no-abbrev", "--no-renames", old]).changes()?;
        let changes = git.changes(old, new)?;
        for staged in staged {
            if changes.iter().any(|change| change.path == staged.path && change.new != staged.new) {
                let message = format!("{} has staged changes", self.root.shown(&staged.path));
                return Err(Refusal::new(Code::CommitFailed, message, "Commit or unstage them first."));
            }
        }
        Ok(())
    }

    /// Takes a commit back as `git revert` does, which refuses to touch uncommitted work.
    pub fn revert(&self, commit: &str) -> Result<()> {
        let git = self.git()?;
        let reverted = git.call(&["revert", "--no-edit", "--mainline", "1", commit]).bytes();
        if reverted.is_err() && git.dir.join("REVERT_HEAD").exists() {
            let _ = git.run(&["revert", "--abort"]);
        }
        self.watch();
        reverted.map(drop)
    }

    /// Keeps a tree that is on no branch under a new ref in `refs/bridge/`, and returns that ref.
    pub fn save_tree(&self, tree: &str, parent: &str, label: &str) -> Result<String> {
        self.save_commit(&trees::unsigned_commit(&self.git()?, tree, parent, label)?, label)
    }

    pub fn save_commit(&self, commit: &str, label: &str) -> Result<String> {
        trees::save(&self.git()?, commit, label)
    }

    pub fn expected_head(&self) -> Result<String> {
        match self.expected().and_then(|state| state.head) {
            Some(head) => Ok(head),
            None => Err(Refusal::usage("the repository has no commit yet", "Commit your work first.")),
        }
    }

    /// The files in which the user may have work that HEAD lacks, also those that git is told not to look at.
    pub fn unsaved(&self) -> Result<Vec<PathBuf>> {
        let git = self.git()?;
        let mut paths = git.unsaved()?;
        let flagged = git.index()?.into_iter().filter(|entry| entry.flag.is_some());
        paths.extend(flagged.map(|entry| entry.path).filter(|path| git.top().join(path).exists()));
        Ok(paths)
    }
}
