//! Where workspaces are kept between runs, and how their total size is bounded.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tempfile::TempDir;
use walkdir::WalkDir;

use crate::base::platform;
use crate::base::root::Root;

const KEPT_FOR: Duration = Duration::from_secs(14 * 24 * 3600);
/// Holds the workspace's size in bytes. Its time is that of the last use.
const SIZE: &str = "size";

/// The folder of one workspace, for one process at a time.
pub struct Slot {
    pub folder: PathBuf,
    _hold: Hold,
}

#[expect(dead_code, reason = "each is held until it is dropped")]
enum Hold {
    Lock(File),
    Temporary(TempDir),
    /// Its owner sees to it that only one process uses it.
    Owned,
}

fn lock(folder: &Path) -> io::Result<Option<File>> {
    let file = File::options().create(true).append(true).open(folder.with_extension("lock"))?;
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(fs::TryLockError::WouldBlock) => Ok(None),
        Err(fs::TryLockError::Error(error)) => Err(error),
    }
}

impl Slot {
    /// The first free one of this checkout. Without a cache folder outside the tree, a temporary one.
    pub fn take(root: &Root) -> io::Result<Slot> {
        let home = crate::base::cache::folder("workspaces")
            .and_then(|it| crate::store::change::real_path(Path::new("/"), &it));
        if let Some(slot) = home.filter(|it| !it.starts_with(&root.top)).and_then(|it| Slot::kept(root, &it).ok()) {
            return Ok(slot);
        }
        let temp = std::env::temp_dir().canonicalize()?;
        if temp.starts_with(&root.top) {
            return Err(io::Error::other("there is no folder for one outside the checkout; set XDG_CACHE_HOME"));
        }
        let folder = tempfile::Builder::new().prefix("bridge-workspace-").tempdir_in(temp)?;
        platform::set_mode(folder.path(), 0o700)?;
        Ok(Slot { folder: folder.path().to_owned(), _hold: Hold::Temporary(folder) })
    }

    /// A folder of the caller's, outside the cache.
    pub fn at(folder: &Path) -> io::Result<Slot> {
        fs::create_dir_all(folder)?;
        platform::set_mode(folder, 0o700)?;
        Ok(Slot { folder: folder.to_owned(), _hold: Hold::Owned })
    }

    /// Those of this checkout that no process is using.
    pub fn idle(root: &Root) -> Vec<Slot> {
        let entries =
            crate::base::cache::folder("workspaces").and_then(|home| fs::read_dir(home).ok()).into_iter().flatten();
        let prefix = format!("{}-", root.label());
        let own = entries.flatten().filter(|it| it.file_name().to_string_lossy().starts_with(&prefix));
        let folders = own.map(|it| it.path()).filter(|it| it.is_dir());
        folders.filter_map(|folder| Some(Slot { _hold: Hold::Lock(lock(&folder).ok()??), folder })).collect()
    }

    fn kept(root: &Root, home: &Path) -> io::Result<Slot> {
        fs::create_dir_all(home)?;
        // They hold copies of ignored files, such as `.env`.
        platform::set_mode(home, 0o700)?;
        for number in 0.. {
            let folder = home.join(format!("{}-{number}", root.label()));
            if let Some(lock) = lock(&folder)? {
                fs::create_dir_all(&folder)?;
                return Ok(Slot { folder, _hold: Hold::Lock(lock) });
            }
        }
        unreachable!("some slot is free")
    }

    /// Notes the size, and removes the workspaces that were used longest ago until all fit in `limit` bytes.
    pub fn put_back(self, bytes: u64, limit: u64) {
        let (Hold::Lock(_), Some(home)) = (&self._hold, self.folder.parent().map(Path::to_owned)) else { return };
        let _ = fs::write(self.folder.join(SIZE), bytes.to_string());
        drop(self);
        let mut kept = Vec::new();
        for folder in fs::read_dir(home).into_iter().flatten().flatten().map(|it| it.path()).filter(|it| it.is_dir()) {
            // A process that was killed has noted no size.
            let noted = fs::read_to_string(folder.join(SIZE)).ok().and_then(|text| text.parse().ok());
            let used = fs::metadata(folder.join(SIZE)).or_else(|_| fs::metadata(&folder)).and_then(|it| it.modified());
            let age = used.ok().and_then(|time| time.elapsed().ok()).unwrap_or_default();
            kept.push((age, noted.unwrap_or_else(|| size_of(&folder)), folder));
        }
        kept.sort();
        let mut total = 0;
        for (age, bytes, folder) in kept {
            if age < KEPT_FOR && total + bytes <= limit {
                total += bytes;
            } else if let Ok(Some(_lock)) = lock(&folder) {
                let _ = remove(&folder);
            }
        }
    }
}

pub fn size_of(folder: &Path) -> u64 {
    WalkDir::new(folder).into_iter().flatten().filter_map(|entry| entry.metadata().ok()).map(|it| it.len()).sum()
}

/// Removes a file or a whole folder of a workspace, also one that a test has made read-only. It follows no link.
pub fn remove(path: &Path) -> io::Result<()> {
    if !path.symlink_metadata()?.is_dir() {
        return fs::remove_file(path);
    }
    if fs::remove_dir_all(path).is_ok() {
        return Ok(());
    }
    platform::set_mode(path, 0o700)?;
    for entry in fs::read_dir(path)? {
        remove(&entry?.path())?;
    }
    fs::remove_dir(path)
}
