//! Every file-system step that a transaction takes, each one a place where the tests inject faults.

use std::collections::BTreeSet;
use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crate::base::fault::step;
use crate::base::platform::{self, Access};

/// What is at a path now.
pub enum Found {
    Nothing,
    File(Vec<u8>, Metadata),
    /// A folder, a symlink or a device.
    Other,
}

fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

pub fn look(path: &Path) -> io::Result<Found> {
    step("read")?;
    match fs::symlink_metadata(path) {
        Ok(metadata) if metadata.is_file() => Ok(Found::File(fs::read(path)?, metadata)),
        Ok(_) => Ok(Found::Other),
        Err(error) if is_absent(&error) => Ok(Found::Nothing),
        Err(error) => Err(error),
    }
}

impl Found {
    /// Whether it is a file with this hash, or nothing for `None`.
    pub fn has_hash(&self, hash: Option<&str>) -> bool {
        match self {
            Found::Nothing => hash.is_none(),
            Found::File(bytes, _) => hash.is_some_and(|hash| crate::base::text::sha256(bytes) == hash),
            Found::Other => false,
        }
    }

    pub fn metadata(&self) -> Option<&Metadata> {
        if let Found::File(_, metadata) = self { Some(metadata) } else { None }
    }
}

/// Writes a new file, durably, that only its owner can read.
pub fn write_private(path: &Path, parts: &[&[u8]]) -> io::Result<()> {
    remove(path)?;
    sync(&create(path, parts, true)?)
}

fn create(path: &Path, parts: &[&[u8]], private: bool) -> io::Result<File> {
    step("create")?;
    let mut file = platform::create_new(path, private)?;
    step("write")?;
    parts.iter().try_for_each(|part| file.write_all(part))?;
    Ok(file)
}

fn sync(file: &File) -> io::Result<()> {
    step("sync")?;
    file.sync_all()
}

/// Writes `temp`, durably, ready to take the place of `target`. Without `access`, the umask decides.
pub fn stage(temp: &Path, bytes: &[u8], target: &Path, access: Option<Access>) -> io::Result<()> {
    let file = create(temp, &[bytes], access.is_some())?;
    platform::copy_attributes(target, &file);
    dress(&file, target, access)
}

/// Gives `file` its access, and a time by which every build tool sees that it is not what `target` holds now.
pub fn dress(file: &File, target: &Path, access: Option<Access>) -> io::Result<()> {
    step("set metadata")?;
    access.map_or(Ok(()), |access| platform::set_access(file, access))?;
    let (size, mut time) = (file.metadata()?.len(), SystemTime::now());
    // Some caches compare only the size and whole seconds.
    if let Ok(replaced) = fs::metadata(target).and_then(|it| Ok((it.len(), it.modified()?)))
        && let (true, Ok(age)) = (replaced.0 == size, replaced.1.duration_since(UNIX_EPOCH))
        && replaced.1 < time + Duration::from_secs(60)
    {
        time = time.max(UNIX_EPOCH + Duration::from_secs(age.as_secs() + 1));
    }
    file.set_modified(time)?;
    sync(file)
}

pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    step("rename")?;
    fs::rename(from, to)
}

/// Fails, atomically, if `to` exists.
pub fn rename_to_new(from: &Path, to: &Path) -> io::Result<()> {
    step("rename")?;
    let mut temp = tempfile::TempPath::try_from_path(from)?;
    temp.disable_cleanup(true);
    match temp.persist_noclobber(to) {
        // Some file systems have neither an exclusive rename nor links.
        Err(failed) if failed.error.kind() != ErrorKind::AlreadyExists && fs::symlink_metadata(to).is_err() => {
            fs::rename(from, to)
        }
        result => result.map_err(|failed| failed.error),
    }
}

pub fn link(from: &Path, to: &Path) -> io::Result<()> {
    step("link")?;
    fs::hard_link(from, to)
}

/// Succeeds if the file is gone already.
pub fn remove(path: &Path) -> io::Result<()> {
    if fs::symlink_metadata(path).is_err_and(|error| is_absent(&error)) {
        return Ok(());
    }
    step("remove")?;
    fs::remove_file(path)
}

/// Creates `path` and the folders above it, durably.
pub fn create_folders(path: &Path) -> io::Result<()> {
    let missing: Vec<_> = path.ancestors().take_while(|folder| !folder.is_dir()).collect();
    if !missing.is_empty() {
        step("create folder")?;
        fs::create_dir_all(path)?;
    }
    sync_parents(missing)
}

/// Leaves a folder that holds anything.
pub fn remove_empty_folder(path: &Path) -> io::Result<()> {
    step("remove folder")?;
    match fs::remove_dir(path) {
        Err(error)
            if is_absent(&error) || matches!(error.kind(), ErrorKind::DirectoryNotEmpty | ErrorKind::AlreadyExists) =>
        {
            Ok(())
        }
        result => result,
    }
}

/// Makes the creation, renaming or removal of `paths` durable.
pub fn sync_parents<'a>(paths: impl IntoIterator<Item = &'a Path>) -> io::Result<()> {
    let folders: BTreeSet<_> =
        paths.into_iter().filter_map(|path| path.ancestors().skip(1).find(|folder| folder.is_dir())).collect();
    folders.into_iter().try_for_each(|folder| step("sync folder").and_then(|()| platform::sync_folder(folder)))
}
