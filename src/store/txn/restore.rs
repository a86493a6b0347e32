//! Takes a transaction back, for rollback and recovery alike. Every step may be repeated after a crash.
//!
//! A file is replaced only if it holds what the transaction wrote. Anything else is somebody's edit, and stays.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::disk::{self, Found};
use super::journal::{Before, Entry, Journal};
use super::write::temp_path;
use super::{Store, caches};
use crate::base::error::{Code, Refusal, RollbackError, listing};
use crate::base::platform;

#[derive(Debug, Default)]
pub struct Restored {
    pub transaction: String,
    /// The transaction had been decided, and was only completed.
    pub completed: bool,
    pub files: Vec<String>,
    pub errors: Vec<RollbackError>,
    /// Something is left to do, so the journal stays.
    pub unfinished: bool,
    /// What the transaction wrote: each path from the top of the work tree, with the hash of its new content.
    pub unproven: Vec<(PathBuf, String)>,
}

impl Restored {
    /// Why the tree is not as it was.
    pub fn trouble(&self) -> Option<Refusal> {
        let listed = listing(&self.errors.iter().map(|it| format!("{} ({})", it.path, it.error)).collect::<Vec<_>>());
        let refusal = if self.unfinished {
            let hint =
                "Nothing is lost: the journal holds the old contents. Remove the cause, then run `bridge recover`.";
            Refusal::new(Code::RollbackFailed, format!("the rollback is incomplete: {listed}"), hint)
        } else if !self.errors.is_empty() {
            let hint = "These files stay as they were found, and all others are restored. Compare each with its old version, at `savedAt` in `rollbackErrors`.";
            Refusal::new(Code::RollbackConflict, format!("the rollback met later edits: {listed}"), hint)
        } else {
            return None;
        };
        Some(Refusal { rollback_errors: self.errors.clone(), ..refusal })
    }

    /// What to report after a rollback for `cause`: trouble with the rollback comes first.
    pub fn after(&self, cause: Refusal) -> Refusal {
        match self.trouble() {
            Some(trouble) => Refusal { message: format!("{cause}; {trouble}"), ..trouble },
            None => cause,
        }
    }

    fn fail(&mut self, store: &Store, path: String, error: &io::Error) {
        self.unfinished = true;
        self.errors.push(RollbackError {
            path,
            error: error.to_string(),
            saved_at: Some(saved_at(store, &store.journal_path())),
        });
    }

    fn retire(mut self, store: &Store) -> Self {
        let path = store.journal_path();
        if !self.unfinished {
            match disk::remove(&path) {
                Ok(()) => {
                    // If this is lost, the journal comes back and recovery finds its work done.
                    let _ = disk::sync_parents([path.as_path()]);
                    store.tidy();
                }
                Err(error) => self.fail(store, saved_at(store, &path), &error),
            }
        }
        self
    }
}

/// From the root, or absolute where the git directory is elsewhere.
fn saved_at(store: &Store, path: &Path) -> String {
    if path.starts_with(&store.root.path) { store.root.relative(path) } else { path.display().to_string() }
}

/// Finishes a transaction that is decided: only its journal is left.
pub fn complete(store: &Store, journal: &Journal) -> Restored {
    Restored { transaction: journal.id.clone(), completed: true, ..Restored::default() }.retire(store)
}

/// Restores the first `written` files of `journal`; the others are known to be untouched.
pub fn roll_back(store: &Store, journal: &Journal, written: usize) -> Restored {
    let mut restored = Restored { transaction: journal.id.clone(), ..Restored::default() };
    if written == 0 && !store.journal_path().exists() {
        store.tidy();
        return restored;
    }
    // The staged files go first, which makes room on a full disk.
    let places: Vec<_> = journal.files.iter().map(|entry| store.locate(&entry.path)).collect();
    for (index, entry) in journal.files.iter().enumerate() {
        let folder = Path::new(&entry.path).parent().and_then(Path::to_str).and_then(|folder| store.locate(folder));
        if let Some(Err(error)) = folder.map(|folder| disk::remove(&temp_path(journal, index, &folder.join("-")))) {
            restored.fail(store, store.shown(&entry.path), &error);
        }
    }
    for (index, entry) in journal.files.iter().enumerate().take(written) {
        let path = store.shown(&entry.path);
        restored.unproven.extend(entry.after_sha256.clone().map(|hash| (PathBuf::from(&entry.path), hash)));
        match restore(store, journal, index, places[index].as_deref()) {
            Ok(Outcome::Untouched) => {}
            Ok(Outcome::Restored) => restored.files.push(path),
            Ok(Outcome::Conflict(saved_at)) => {
                restored.errors.push(RollbackError {
                    path,
                    error: "changed by something else meanwhile".to_owned(),
                    saved_at,
                });
            }
            Err(error) => restored.fail(store, path, &error),
        }
    }
    let synced = remove_created_folders(store, journal)
        .and_then(|()| disk::sync_parents(places.iter().flatten().map(|path| path.as_path())));
    if let Err(error) = synced {
        restored.fail(store, ".".to_owned(), &error);
    }
    restored.retire(store)
}

/// Those that are empty, that is.
pub fn remove_created_folders(store: &Store, journal: &Journal) -> io::Result<()> {
    let folders: Vec<_> = journal.created_folders.iter().rev().filter_map(|folder| store.locate(folder)).collect();
    folders.iter().try_for_each(|folder| disk::remove_empty_folder(folder))?;
    disk::sync_parents(folders.iter().map(|folder| folder.as_path()))
}

enum Outcome {
    Untouched,
    Restored,
    Conflict(Option<String>),
}

fn restore(store: &Store, journal: &Journal, index: usize, real: Option<&Path>) -> io::Result<Outcome> {
    let entry = &journal.files[index];
    let conflict = || save_old(store, journal, entry).map(Outcome::Conflict);
    let Some(real) = real else { return conflict() };
    let found = disk::look(real)?;
    let outcome = if found.has_hash(entry.before_sha256()) {
        Outcome::Untouched
    } else if !found.has_hash(entry.after_sha256.as_deref()) || real.ancestors().skip(1).any(Path::is_file) {
        return conflict();
    } else if let Some(before) = &entry.before {
        if !put_back(store, journal, index, real, before, &found)? {
            return conflict();
        }
        Outcome::Restored
    } else {
        disk::remove(real)?;
        Outcome::Restored
    };
    caches::drop_stale(real);
    Ok(outcome)
}

/// False if the file changed while its old version was being made ready.
fn put_back(
    store: &Store,
    journal: &Journal,
    index: usize,
    real: &Path,
    before: &Before,
    found: &Found,
) -> io::Result<bool> {
    // A `chmod` since is the user's edit too.
    let access = Some(found.metadata().map_or(before.access, platform::access));
    let swap = |from: &Path| {
        if !disk::look(real)?.has_hash(journal.files[index].after_sha256.as_deref()) {
            return Ok(false);
        }
        if found.metadata().is_some() { disk::rename(from, real) } else { disk::rename_to_new(from, real) }
            .map(|()| true)
    };
    real.parent().map_or(Ok(()), disk::create_folders)?;
    // The original itself, if it is still held: it needs no space, and brings its links and attributes back.
    let held = store.held_path(index);
    if disk::look(&held).is_ok_and(|held| held.has_hash(Some(&before.sha256)))
        && let Ok(done) =
            fs::File::open(&held).and_then(|file| disk::dress(&file, real, access)).and_then(|()| swap(&held))
    {
        return Ok(done);
    }
    let temp = temp_path(journal, index, real);
    let result = disk::stage(&temp, &before.bytes, real, access).and_then(|()| swap(&temp));
    disk::remove(&temp).and(result)
}

/// Saves the old contents of a file that stays as the user left it. Nothing ever deletes these copies.
fn save_old(store: &Store, journal: &Journal, entry: &Entry) -> io::Result<Option<String>> {
    let Some(before) = &entry.before else { return Ok(None) };
    let inner = Path::new("conflicts").join(&journal.id).join(&entry.path);
    let path = store.dir.join(&inner);
    if crate::store::change::real_path(&store.dir, &inner).as_ref() != Some(&path) {
        return Err(io::Error::other(format!("a symlink is in the way of {}", path.display())));
    }
    path.parent().map_or(Ok(()), disk::create_folders)?;
    disk::write_private(&path, &[&before.bytes])?;
    disk::sync_parents([path.as_path()])?;
    Ok(Some(saved_at(store, &path)))
}
