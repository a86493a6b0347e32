//! Turns the last kept transaction into the transaction that takes it back.

use super::disk::{self, Found};
use super::journal::{Entry, Journal};
use super::{Store, Transaction, history, restore};
use crate::base::error::{Code, Refusal, Result};
use crate::store::change::{FileChange, Plan};

pub struct Undo<'a> {
    store: &'a Store,
    /// Its name in the history.
    name: String,
    kept: Journal,
    pub plan: Plan,
}

impl<'a> Undo<'a> {
    /// For the latest transaction inside the root: one work tree's history serves all roots in it.
    pub fn latest(store: &'a Store) -> Result<Self> {
        let unreadable = |error| {
            Refusal::new(
                Code::FileUnreadable,
                format!("cannot read the undo history: {error}"),
                "Check the permissions of the state folder.",
            )
        };
        for history::Kept { name, .. } in history::list(store).map_err(unreadable)? {
            let kept = store.load(&store.history_dir().join(&name))?;
            if kept.files.iter().all(|entry| store.root.top.join(&entry.path).starts_with(&store.root.path)) {
                let files = kept.files.iter().map(|entry| reversed(store, entry)).collect::<Result<_>>()?;
                let mut plan = Plan::of(files);
                for entry in &kept.files {
                    if let Some(before) = &entry.before {
                        plan.inherited.insert(store.shown(&entry.path), before.access);
                    }
                }
                return Ok(Undo { store, name, kept, plan });
            }
        }
        Err(Refusal::new(
            Code::NothingToUndo,
            "there is no kept transaction to undo",
            "Only changes that bridge kept in this root can be undone.",
        ))
    }

    pub fn undone_id(&self) -> &str {
        &self.kept.id
    }

    /// The ref that HEAD named when the change was kept.
    pub fn branch(&self) -> Option<&str> {
        self.kept.branch.as_deref()
    }

    pub fn transaction(&self) -> Result<Transaction<'_>> {
        let mut transaction = Transaction::new(self.store, &self.plan, None)?;
        transaction.journal.undoes = Some(self.name.clone());
        Ok(transaction)
    }

    /// Writes and commits. After an error, `transaction` must be rolled back.
    pub fn carry_out(&self, transaction: &mut Transaction) -> Result<()> {
        transaction.write()?;
        restore::remove_created_folders(self.store, &self.kept).map_err(|error| {
            Refusal::new(
                Code::WriteFailed,
                format!("cannot remove a folder that the change created: {error}"),
                "Check its permissions, and undo again.",
            )
        })?;
        transaction.commit()
    }
}

fn reversed(store: &Store, entry: &Entry) -> Result<FileChange> {
    let (path, real) = (store.shown(&entry.path), store.root.top.join(&entry.path));
    let found = store.locate(&entry.path).map_or(Ok(Found::Other), |real| disk::look(&real));
    let found = found.map_err(|error| {
        Refusal::new(Code::FileUnreadable, format!("cannot read {path}: {error}"), "Check its permissions.")
    })?;
    // A file that was put back by hand needs nothing more, and must not block the history for good.
    if !found.has_hash(entry.after_sha256.as_deref()) && !found.has_hash(entry.before_sha256()) {
        let hint = format!("An undo would destroy that later edit. Take it back first, or revert {path} by hand.");
        return Err(Refusal::new(Code::ManifestDrift, format!("{path} has changed since the transaction"), hint));
    }
    let now = if let Found::File(bytes, _) = found { Some(bytes) } else { None };
    Ok(FileChange { path, real, before: now, after: entry.before.as_ref().map(|before| before.bytes.clone()) })
}
