//! One transaction, from its journal to its commit.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use super::disk::{self, Found};
use super::journal::{self, Before, Entry, Journal};
use super::restore::{self, Restored};
use super::{Store, caches, history, watch};
use crate::base::error::{Code, Refusal, Result};
use crate::base::exec::{self, interrupt};
use crate::base::platform;
use crate::base::text::sha256;
use crate::store::change::{FileChange, Plan, drifted};

/// Must end in `commit` or `roll_back`. If it does not, its journal stays for recovery.
pub struct Transaction<'a> {
    store: &'a Store,
    plan: &'a Plan,
    /// The files that differ, in the journal's order.
    files: Vec<&'a FileChange>,
    pub(super) journal: Journal,
    /// How many of `files` are in place.
    written: usize,
}

fn failed(action: &str, path: &str, error: impl std::fmt::Display) -> Refusal {
    let hint = "Free some disk space, or make the file and its folder writable. Then send the same proposal again.";
    Refusal::new(Code::WriteFailed, format!("cannot {action} {path}: {error}"), hint)
}

pub fn changed_meanwhile(path: &str) -> Refusal {
    let hint =
        "Make sure that neither the validation command nor another program writes to it. Then send the proposal again.";
    Refusal::new(Code::ManifestDrift, format!("{path} changed while the change was being checked"), hint)
}

/// A rename would replace a read-only file without complaint, but somebody made it so for a reason.
pub fn check_writable(plan: &Plan) -> Result<()> {
    for file in plan.files.iter().filter(|file| file.before != file.after) {
        if file.before.is_some() && !platform::is_writable(&file.real) {
            return Err(failed("change", &file.path, "it is read-only"));
        }
        if file
            .real
            .ancestors()
            .skip(1)
            .find(|folder| folder.is_dir())
            .is_some_and(|folder| !platform::is_writable(folder))
        {
            return Err(failed("change", &file.path, "its folder is read-only"));
        }
    }
    Ok(())
}

pub(super) fn temp_path(journal: &Journal, index: usize, target: &Path) -> PathBuf {
    target.with_file_name(format!(".bridge-{}-{index}.tmp", journal.id))
}

impl<'a> Transaction<'a> {
    /// Describes the transaction, and writes nothing yet. `run` names the run that it is part of.
    pub fn new(store: &'a Store, plan: &'a Plan, run: Option<&str>) -> Result<Self> {
        check_writable(plan)?;
        let files: Vec<_> = plan.files.iter().filter(|file| file.before != file.after).collect();
        let from_top = |path: &Path| {
            let name = path
                .strip_prefix(&store.root.top)
                .ok()
                .and_then(Path::to_str)
                .filter(|name| !crate::store::change::is_protected_name(Path::new(name)));
            name.map(str::to_owned).ok_or_else(|| {
                failed("journal", &store.root.relative(path), "the root's own path is protected or not UTF-8")
            })
        };
        let entry = |file: &&FileChange| {
            let before = |bytes: &Vec<u8>| {
                let access = platform::access(
                    &std::fs::metadata(&file.real)
                        .map_err(|_| drifted(&file.path, "has vanished since it was read"))?,
                );
                Ok(Before { sha256: sha256(bytes), size: bytes.len() as u64, access, bytes: bytes.clone() })
            };
            Ok(Entry {
                path: from_top(&file.real)?,
                before: file.before.as_ref().map(before).transpose()?,
                after_sha256: file.after.as_deref().map(sha256),
            })
        };
        let new_folders: BTreeSet<_> =
            files.iter().flat_map(|file| file.real.ancestors().skip(1).take_while(|folder| !folder.exists())).collect();
        let id = exec::unique_id();
        let journal = Journal {
            version: journal::VERSION,
            run: run.map_or_else(|| id.clone(), |run| sha256(run.as_bytes())[..16].to_owned()),
            id,
            undoes: None,
            branch: store.root.branch(),
            files: files.iter().map(entry).collect::<Result<_>>()?,
            created_folders: new_folders.into_iter().map(from_top).collect::<Result<_>>()?,
        };
        Ok(Transaction { store, plan, files, journal, written: 0 })
    }

    pub fn id(&self) -> &str {
        &self.journal.id
    }

    /// Whether any of the user's files has changed.
    pub fn has_written(&self) -> bool {
        self.written > 0
    }

    /// Puts the change on disk. All new contents are staged first, so a full disk stops it before any file changes.
    pub fn write(&mut self) -> Result<()> {
        interrupt::check()?;
        let journal_path = self.store.journal_path();
        self.journal
            .save(&journal_path)
            .map_err(|error| failed("write", &journal_path.display().to_string(), error))?;
        let can_hold = disk::create_folders(&self.store.dir.join("held")).is_ok();
        for (index, file) in self.files.iter().enumerate() {
            self.stage(index).map_err(|error| failed("write", &file.path, error))?;
            if can_hold && file.before.is_some() {
                // Without the link, a rollback writes the journal's copy.
                let _ = disk::link(&file.real, &self.store.held_path(index));
            }
        }
        self.check_witnesses()?;
        for index in 0..self.files.len() {
            interrupt::check()?;
            self.put_in_place(index)?;
            self.written += 1;
        }
        disk::sync_parents(self.files.iter().map(|file| file.real.as_path()))
            .map_err(|error| failed("sync", "the changed folders", error))
    }

    fn stage(&self, index: usize) -> io::Result<()> {
        let (file, entry) = (self.files[index], &self.journal.files[index]);
        let (Some(bytes), Some(folder)) = (&file.after, file.real.parent()) else { return Ok(()) };
        if self.store.locate(&entry.path).is_none() {
            return Err(io::Error::other("a symlink has appeared in its path"));
        }
        disk::create_folders(folder)?;
        let access = entry.before.as_ref().map(|before| before.access).or(self.plan.inherited.get(&file.path).copied());
        disk::stage(&temp_path(&self.journal, index, &file.real), bytes, &file.real, access)
    }

    /// What is at the file's path, or `Other` if a symlink now leads elsewhere.
    fn look(&self, index: usize) -> Result<Found> {
        let found =
            self.store.locate(&self.journal.files[index].path).map_or(Ok(Found::Other), |real| disk::look(&real));
        found.map_err(|error| failed("read back", &self.files[index].path, error))
    }

    fn put_in_place(&self, index: usize) -> Result<()> {
        let file = self.files[index];
        let unchanged = match (self.look(index)?, &self.journal.files[index].before) {
            (Found::File(bytes, metadata), Some(before)) => {
                bytes == before.bytes && platform::access(&metadata) == before.access
            }
            (found, before) => matches!((found, before), (Found::Nothing, None)),
        };
        if !unchanged {
            return Err(drifted(&file.path, "changed between reading and writing"));
        }
        let temp = temp_path(&self.journal, index, &file.real);
        let result = match (&file.before, &file.after) {
            (_, None) => disk::remove(&file.real),
            (None, _) => disk::rename_to_new(&temp, &file.real),
            _ => disk::rename(&temp, &file.real),
        };
        caches::drop_stale(&file.real);
        result.map_err(|error| failed("write", &file.path, error))
    }

    fn check_witnesses(&self) -> Result<()> {
        for (path, real, hash) in &self.plan.witnesses {
            if !disk::look(real).map_err(|error| failed("read back", path, error))?.has_hash(hash.as_deref()) {
                return Err(drifted(path, "no longer matches the proposal's manifest"));
            }
        }
        Ok(())
    }

    /// Does `work`. The second result is an error if a file of the change was something else meanwhile.
    pub fn watching<T>(&self, work: impl FnOnce() -> T) -> (T, Result<()>) {
        let (result, replaced) = watch::watching(&self.files, work);
        (result, replaced.map_or(Ok(()), |file| Err(changed_meanwhile(&file.path))))
    }

    /// Whether the files still hold what was written. If not, the tests have judged something else.
    fn check_intact(&self) -> Result<()> {
        for (index, file) in self.files.iter().enumerate() {
            if !self.look(index)?.has_hash(self.journal.files[index].after_sha256.as_deref()) {
                return Err(changed_meanwhile(&file.path));
            }
        }
        Ok(())
    }

    /// Keeps the change. After an error it is still undecided, and must be rolled back.
    pub fn commit(&self) -> Result<()> {
        self.check_intact()?;
        interrupt::check()?;
        history::decide(self.store, &self.journal)
            .map_err(|error| failed("record the transaction in", &self.store.dir.display().to_string(), error))?;
        self.store.tidy();
        Ok(())
    }

    pub fn roll_back(self) -> Restored {
        restore::roll_back(self.store, &self.journal, self.written)
    }
}
