//! The state folder, and the lock that a transaction holds while its change is in the user's files.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::disk;
use super::journal::Journal;
use super::restore::{self, Restored};
use crate::base::error::{Code, Refusal, Result};
use crate::base::exec::interrupt;
use crate::base::root::Root;
use crate::store::change::real_path;

/// Even without `--wait`: a process that was just killed may take a moment to let go.
const PATIENCE: Duration = Duration::from_millis(200);
const POLL: Duration = Duration::from_millis(10);

/// Holds the lock for as long as it lives. The operating system frees it when the process dies.
pub struct Store {
    pub(super) root: Root,
    pub(super) dir: PathBuf,
    _lock: File,
}

impl Store {
    /// Takes the lock. Call `recover` before anything else.
    pub fn lock(root: &Root, wait: bool) -> Result<Store> {
        let lock = open_lock(root, "lock")?;
        acquire(root, || lock.try_lock(), wait)?;
        Ok(Store { root: root.clone(), dir: root.state_dir(), _lock: lock })
    }

    /// Settles the transaction that an earlier process left, if there is one.
    pub fn recover(&self) -> Result<Option<Restored>> {
        let path = self.journal_path();
        if fs::symlink_metadata(&path).is_err() {
            self.tidy();
            return Ok(None);
        }
        let journal = self.load(&path)?;
        // An undo is decided by the removal of the entry that it undoes.
        let decided = journal.undoes.as_ref().is_some_and(|entry| !self.history_dir().join(entry).exists());
        Ok(Some(if decided {
            restore::complete(self, &journal)
        } else {
            restore::roll_back(self, &journal, journal.files.len())
        }))
    }

    pub(super) fn load(&self, path: &Path) -> Result<Journal> {
        Journal::load(path).map_err(|error| {
            let hint = "Nothing was changed. If a later release wrote it, use that release. Otherwise check your files, and move it away.";
            Refusal::new(Code::JournalInvalid, format!("cannot use {}: {error}", path.display()), hint)
        })
    }

    pub(super) fn journal_path(&self) -> PathBuf {
        self.dir.join("journal")
    }

    pub(super) fn history_dir(&self) -> PathBuf {
        self.dir.join("history")
    }

    /// A second name for the original of a journal's file, by which a rollback needs no free space.
    pub(super) fn held_path(&self, index: usize) -> PathBuf {
        self.dir.join("held").join(index.to_string())
    }

    /// A journalled path on disk, unless a symlink now leads it elsewhere.
    pub(super) fn locate(&self, path: &str) -> Option<PathBuf> {
        let plain = self.root.top.join(path);
        let is_ours = self.root.git_dir.iter().any(|git_dir| plain.starts_with(git_dir));
        real_path(&self.root.top, Path::new(path)).filter(|real| *real == plain && !is_ours)
    }

    /// A journalled path as reports show it.
    pub(super) fn shown(&self, path: &str) -> String {
        self.root.relative(&self.root.top.join(path))
    }

    /// Removes what no journal needs any more. What stays is removed next time.
    pub(super) fn tidy(&self) {
        let held = fs::read_dir(self.dir.join("held")).into_iter().flatten().flatten().map(|entry| entry.path());
        for path in held.chain([self.journal_path().with_extension("tmp")]) {
            let _ = disk::remove(&path);
        }
    }
}

fn unusable(root: &Root, error: io::Error) -> Refusal {
    let message = format!("cannot use the state folder {}: {error}", root.state_dir().display());
    let hint = "bridge keeps its lock and journal there. Make it a writable folder, with some free space.";
    Refusal::new(Code::WriteFailed, message, hint)
}

/// Opens a lock file, and makes the state folder if there is none.
pub fn open_lock(root: &Root, name: &str) -> Result<File> {
    let dir = root.state_dir();
    let open = || {
        let own = [name, "history", "held", "conflicts", ".gitignore"].map(|name| dir.join(name));
        if let Some(link) = own.iter().chain([&dir]).find(|path| path.is_symlink()) {
            return Err(io::Error::other(format!("{} is a symlink", link.display())));
        }
        disk::create_folders(&dir)?;
        if root.git_dir.is_none() && !dir.join(".gitignore").exists() {
            // For the day of `git init`.
            fs::write(dir.join(".gitignore"), "*\n")?;
        }
        File::options().create(true).append(true).open(dir.join(name))
    };
    open().map_err(|error| unusable(root, error))
}

pub fn acquire(root: &Root, try_lock: impl Fn() -> Result<(), TryLockError>, wait: bool) -> Result<()> {
    let began = Instant::now();
    loop {
        match try_lock() {
            Ok(()) => return Ok(()),
            Err(TryLockError::Error(error)) => return Err(unusable(root, error)),
            Err(TryLockError::WouldBlock) if wait || began.elapsed() < PATIENCE => {
                interrupt::check()?;
                std::thread::sleep(POLL);
            }
            Err(TryLockError::WouldBlock) => {
                let hint = "Try again when it is done. With --wait, `apply`, `undo` and `recover` queue behind it.";
                return Err(Refusal::new(Code::Locked, "another bridge is working in this checkout", hint));
            }
        }
    }
}

/// For a dry run: keeps transactions out while it lives, and creates nothing.
pub fn read_lock(root: &Root, wait: bool) -> Result<Option<File>> {
    let Ok(lock) = crate::base::platform::open_to_read(&root.state_dir().join("lock")) else { return Ok(None) };
    match acquire(root, || lock.try_lock_shared(), wait) {
        // A file system without locks does not stop a reader.
        Err(refusal) if refusal.code != Code::WriteFailed => Err(refusal),
        _ => Ok(Some(lock)),
    }
}

/// What a command that only reads should tell its user, if a transaction is undecided.
pub fn pending_warning(root: &Root) -> Option<&'static str> {
    let warning = "a transaction is pending, so the files may hold an unproven change; unless bridge is still running, run `bridge recover`";
    root.state_dir().join("journal").exists().then_some(warning)
}
