//! `recover` and `undo`, and the recovery with which every writing command starts.

use serde::Serialize;

use super::failure::Failure;
use crate::base::error::{Code, Refusal, Result};
use crate::base::git::Git;
use crate::base::notify::Notify;
use crate::base::root::Root;
use crate::store::ledger::session::Session;
use crate::store::repository::Checkout;
use crate::store::txn::Undo;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    #[default]
    None,
    RolledBack,
    Completed,
    Undone,
}

/// What `recover` and `undo` report.
#[derive(Debug, Default, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Settled {
    pub action: Action,
    pub transaction: Option<String>,
    pub files_touched: Vec<String>,
    /// HEAD, if it holds the change that was undone in the files. An undo moves no branch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    #[serde(flatten)]
    pub failure: Failure,
    /// The undo was written, and then rolled back.
    #[serde(skip)]
    reverted: bool,
}

impl Settled {
    pub fn exit_status(&self) -> u8 {
        self.failure.exit_status(self.reverted)
    }

    fn of(work: impl FnOnce(&mut Settled) -> Result<()>) -> Settled {
        let mut settled = Settled::default();
        settled.failure = Failure::of(work(&mut settled).err());
        settled
    }
}

/// Settles what an earlier writer left, and returns that transaction's id. Trouble with it ends the command.
pub fn settle(checkout: &Checkout, wait: bool, notify: Notify) -> Result<Option<String>> {
    let Some(restored) = checkout.recover(wait, notify)? else { return Ok(None) };
    if let Some(trouble) = restored.trouble() {
        return Err(trouble);
    }
    let verb = if restored.completed { "completed" } else { "rolled back" };
    notify(&format!("{verb} the interrupted transaction {}", restored.transaction));
    Ok(Some(restored.transaction))
}

pub fn recover(root: &Root, wait: bool, notify: Notify) -> Settled {
    Settled::of(|settled| {
        // With no state there is nothing to settle, and no reason to create any.
        if !root.state_dir().exists() {
            return Ok(());
        }
        let Some(restored) = Checkout::lock(root, wait)?.recover(wait, notify)? else { return Ok(()) };
        let trouble = restored.trouble();
        settled.action = if restored.completed { Action::Completed } else { Action::RolledBack };
        (settled.transaction, settled.files_touched) = (Some(restored.transaction), restored.files);
        trouble.map_or(Ok(()), Err)
    })
}

/// On another branch the files may look as if the change had been taken back, while its own branch still has it.
fn check_branch(git: &Git, undo: &Undo) -> Result<()> {
    let Some(branch) = undo.branch().filter(|it| git.branch().as_deref() != Some(it) && git.resolve(it).is_some())
    else {
        return Ok(());
    };
    let name = branch.trim_start_matches("refs/heads/");
    let message = format!("the last change was kept on the branch {name}, and the files here do not hold it");
    Err(Refusal::new(Code::CheckoutChanged, message, format!("Run `git switch {name}`, and undo there.")))
}

/// HEAD, if it has all these files as they are now.
fn commit_holding(git: &Git, root: &Root, paths: &[String]) -> Option<String> {
    let unsaved = git.unsaved().ok()?;
    let in_git: Vec<_> = paths.iter().map(|path| root.in_git(path)).collect();
    let has_history =
        !git.call(&["log", "-1", "--format=%H", "HEAD", "--"]).arg(in_git.first()?).text().ok()?.is_empty();
    if has_history && in_git.iter().all(|path| !unsaved.contains(path)) { git.head().ok() } else { None }
}

pub fn undo(root: &Root, wait: bool, notify: Notify) -> Settled {
    Settled::of(|settled| {
        let checkout = Checkout::lock(root, wait)?;
        settle(&checkout, wait, notify)?;
        let store = checkout.store()?;
        let undo = Undo::latest(&store)?;
        settled.transaction = Some(undo.undone_id().to_owned());
        let restored: Vec<_> =
            undo.plan.files.iter().filter(|it| it.before != it.after).map(|it| it.path.clone()).collect();
        let git = checkout.git().ok();
        if let Some(git) = &git
            && restored.len() < undo.plan.files.len()
        {
            check_branch(git, &undo)?;
        }
        let commit = git.and_then(|git| commit_holding(&git, root, &restored));
        let mut transaction = undo.transaction()?;
        if let Err(cause) = undo.carry_out(&mut transaction) {
            settled.reverted = transaction.has_written();
            return Err(transaction.roll_back().after(cause));
        }
        settled.action = Action::Undone;
        if restored.is_empty() {
            settled.action = Action::None;
            notify(
                "the files were already as before that change, so none was restored; the next undo takes the one before",
            );
        }
        if let Some(commit) = &commit {
            notify(&format!(
                "the files are restored, and HEAD, commit {commit:.12}, still has the change. Commit the files to revert it"
            ));
        }
        (settled.files_touched, settled.commit) = (restored, commit);
        // The files are back, whatever becomes of the record.
        let recorded = Session::open(root).and_then(|mut it| it.record_undo(undo.undone_id(), &settled.files_touched));
        if let Err(refusal) = recorded {
            notify(&format!("the ledger does not show this undo: {}", refusal.message));
        }
        Ok(())
    })
}
