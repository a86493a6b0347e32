//! Exact copies of the whole workspace, ignored files too, in a git repository of our own.
//!
//! The user's git would not do: it skips ignored files and inner repositories, converts line ends, and forgets modes.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use git2::{ObjectType, Oid, Repository};
use walkdir::WalkDir;

use crate::base::error::{Code, Refusal, Result};
use crate::base::fault;
use crate::base::platform::{self, Stamp};

/// In a snapshot's tree, lists what git has no place for: each folder, and each file with an unusual mode.
const MODES: &str = ".bridge-modes";
/// Goes before a name that git would refuse, or that is ours.
const ESCAPE: &str = ".bridge-escaped-";

#[derive(Clone, Copy, PartialEq)]
pub enum Entry {
    Folder { mode: u32 },
    File { blob: Oid, mode: u32 },
    Link { blob: Oid },
}

/// By path from the root. A folder sorts before what is in it.
pub type Snapshot = BTreeMap<PathBuf, Entry>;

pub struct Store {
    repository: Repository,
    /// Each file as it was when it was last read, and whether its stamp can be trusted to show a later edit.
    seen: HashMap<PathBuf, (Stamp, bool, Oid)>,
}

pub fn failed(cause: impl std::fmt::Display) -> Refusal {
    let hint = "Nothing is removed that is not archived. Check the permissions and the free space, and pass --resume.";
    Refusal::new(Code::ArchiveFailed, format!("cannot archive or restore the workspace: {cause}"), hint)
}

/// Everything but the repository, our state and other worktrees, each with its path from the root.
pub fn walk(root: &Path) -> Result<Vec<(PathBuf, fs::Metadata)>> {
    let is_left_out = |it: &walkdir::DirEntry| {
        (it.depth() == 1 && [".git", ".bridge"].iter().any(|name| it.file_name() == *name))
            || (it.file_type().is_dir() && crate::base::root::is_linked_worktree(it.path()))
    };
    let entries = WalkDir::new(root).min_depth(1).sort_by_file_name().into_iter().filter_entry(|it| !is_left_out(it));
    let read = |entry: walkdir::Result<walkdir::DirEntry>| match entry.and_then(|it| Ok((it.metadata()?, it))) {
        Ok((metadata, entry)) => Some(Ok((entry.path().strip_prefix(root).ok()?.to_owned(), metadata))),
        Err(error) => {
            error.io_error().is_none_or(|it| it.kind() != io::ErrorKind::NotFound).then(|| Err(failed(error)))
        }
    };
    entries.filter_map(read).collect()
}

fn bytes(path: &Path) -> &[u8] {
    path.as_os_str().as_encoded_bytes()
}

impl Store {
    pub fn open(folder: &Path) -> Result<Store> {
        git2::opts::strict_object_creation(false);
        let repository = Repository::open_bare(folder).or_else(|_| Repository::init_bare(folder)).map_err(failed)?;
        Ok(Store { repository, seen: HashMap::new() })
    }

    pub fn content(&self, blob: Oid) -> Option<Vec<u8>> {
        Some(self.repository.find_blob(blob).ok()?.content().to_vec())
    }

    pub fn folder(&self) -> &Path {
        self.repository.path()
    }

    fn store(&self, place: &Path, size: u64) -> std::result::Result<Oid, Box<dyn std::error::Error>> {
        let odb = self.repository.odb()?;
        if size < 64 << 20 {
            return Ok(odb.write(ObjectType::Blob, &fs::read(place)?)?);
        }
        let mut writer = odb.writer(size as usize, ObjectType::Blob)?;
        io::copy(&mut platform::open_to_read(place)?, &mut writer)?;
        Ok(writer.finalize()?)
    }

    /// Sockets and pipes hold no bytes, and are left out.
    pub fn take(&mut self, root: &Path) -> Result<Snapshot> {
        let (mut snapshot, now) = (Snapshot::new(), platform::now());
        for (path, metadata) in walk(root)? {
            let (place, mode, stamp) = (root.join(&path), platform::access(&metadata).mode, platform::stamp(&metadata));
            let unreadable = |error: &dyn std::fmt::Display| failed(format!("{}: {error}", path.display()));
            let entry = if metadata.is_dir() {
                Entry::Folder { mode }
            } else if metadata.is_symlink() {
                let target = fs::read_link(&place).map_err(|error| unreadable(&error))?;
                Entry::Link { blob: self.repository.blob(bytes(&target)).map_err(failed)? }
            } else if metadata.is_file() {
                let known = self.seen.get(&path).filter(|(old, settled, _)| *settled && *old == stamp).map(|it| it.2);
                let blob =
                    known.map_or_else(|| self.store(&place, stamp.size), Ok).map_err(|error| unreadable(&error))?;
                self.seen.insert(path.clone(), (stamp, stamp.is_settled(now), blob));
                Entry::File { blob, mode }
            } else {
                continue;
            };
            snapshot.insert(path, entry);
        }
        Ok(snapshot)
    }

    /// The id of a commit that holds `snapshot`.
    pub fn commit(&self, snapshot: &Snapshot, message: &str, parents: &[&str]) -> Result<String> {
        let write = || {
            let (mut index, mut modes) = (git2::Index::new()?, Vec::new());
            let mut add = |path: Vec<u8>, id, mode| {
                let time = git2::IndexTime::new(0, 0);
                let (dev, ino, uid, gid, file_size, flags, flags_extended) = Default::default();
                index.add(&git2::IndexEntry {
                    ctime: time,
                    mtime: time,
                    dev,
                    ino,
                    mode,
                    uid,
                    gid,
                    file_size,
                    id,
                    flags,
                    flags_extended,
                    path,
                })
            };
            for (path, entry) in snapshot {
                match *entry {
                    Entry::Link { blob } => add(escaped(path), blob, 0o120_000)?,
                    Entry::File { blob, mode } => {
                        add(escaped(path), blob, if mode == 0o755 { 0o100_755 } else { 0o100_644 })?
                    }
                    Entry::Folder { .. } => {}
                }
                if let Entry::Folder { mode } | Entry::File { mode, .. } = *entry
                    && !matches!(entry, Entry::File { mode: 0o644 | 0o755, .. })
                {
                    modes.extend([format!("{mode:04o} ").as_bytes(), bytes(path), b"\0"].concat());
                }
            }
            add(MODES.into(), self.repository.blob(&modes)?, 0o100_644)?;
            let tree = self.repository.find_tree(index.write_tree_to(&self.repository)?)?;
            let parents = parents
                .iter()
                .map(|id| self.repository.find_commit(id.parse()?))
                .collect::<std::result::Result<Vec<_>, _>>()?;
            let author = git2::Signature::now("bridge", "bridge@localhost")?;
            self.repository.commit(None, &author, &author, message, &tree, &parents.iter().collect::<Vec<_>>())
        };
        write().map(|id| id.to_string()).map_err(failed)
    }

    pub fn load(&self, commit: &str) -> Result<Snapshot> {
        let read = || {
            let (mut index, mut snapshot, mut modes) = (git2::Index::new()?, Snapshot::new(), Vec::new());
            index.read_tree(&self.repository.find_commit(commit.parse()?)?.tree()?)?;
            for git2::IndexEntry { path, id: blob, mode, .. } in index.iter() {
                match mode {
                    _ if path == MODES.as_bytes() => modes = self.repository.find_blob(blob)?.content().to_vec(),
                    0o120_000 => drop(snapshot.insert(unescaped(&path), Entry::Link { blob })),
                    _ => drop(snapshot.insert(unescaped(&path), Entry::File { blob, mode: mode & 0o777 })),
                }
            }
            for (digits, path) in modes.split(|byte| *byte == 0).filter_map(|line| line.split_at_checked(5)) {
                let exact = u32::from_str_radix(String::from_utf8_lossy(digits).trim(), 8).unwrap_or(0o700);
                if let Entry::File { mode, .. } =
                    snapshot.entry(platform::path_from_bytes(path)).or_insert(Entry::Folder { mode: exact })
                {
                    *mode = exact;
                }
            }
            Ok::<_, git2::Error>(snapshot)
        };
        read().map_err(failed)
    }

    /// Makes the workspace, which `now` was just taken of, into `wanted`. What has changed since then is left alone.
    pub fn restore(&self, root: &Path, now: &Snapshot, wanted: &Snapshot) -> Result<()> {
        let describe = |path: &Path, error: io::Error| failed(format!("{}: {error}", path.display()));
        let is_as_taken = |path: &Path| match (root.join(path).symlink_metadata(), now.get(path)) {
            (Ok(found), Some(Entry::File { .. })) => {
                self.seen.get(path).is_some_and(|it| it.0 == platform::stamp(&found))
            }
            (Ok(found), entry) => entry.is_some() && !found.is_file(),
            (Err(_), _) => true,
        };
        let is_reachable = |path: &Path| {
            path.components().all(|it| matches!(it, std::path::Component::Normal(_)))
                && root.join(path).parent().is_some_and(|it| it.canonicalize().is_ok_and(|real| real == it))
        };
        let kind = |entry: Option<&Entry>| entry.map(std::mem::discriminant);
        let folders = |snapshot: &Snapshot| {
            snapshot
                .iter()
                .filter_map(
                    |(path, it)| if let Entry::Folder { mode } = it { Some((path.clone(), *mode)) } else { None },
                )
                .collect::<Vec<_>>()
        };
        for (path, mode) in folders(now).iter().filter(|(path, mode)| mode & 0o700 != 0o700 && is_reachable(path)) {
            let _ = platform::set_mode(&root.join(path), mode | 0o700);
        }
        for (path, entry) in now.iter().rev().filter(|(path, entry)| kind(wanted.get(*path)) != kind(Some(entry))) {
            match entry {
                _ if !is_reachable(path) || !is_as_taken(path) => {}
                // It may hold something that no snapshot has.
                Entry::Folder { .. } => drop(fs::remove_dir(root.join(path))),
                _ => fault::step("remove")
                    .and_then(|()| fs::remove_file(root.join(path)))
                    .map_err(|error| describe(path, error))?,
            }
        }
        for (path, entry) in wanted.iter().filter(|(path, entry)| now.get(*path) != Some(entry)) {
            if is_reachable(path) && is_as_taken(path) {
                self.write(&root.join(path), *entry).map_err(|error| describe(path, error))?;
            }
        }
        for (path, mode) in folders(wanted).iter().rev().filter(|(path, _)| is_reachable(path)) {
            if root.join(path).symlink_metadata().is_ok_and(|it| it.is_dir() && platform::access(&it).mode != *mode) {
                platform::set_mode(&root.join(path), *mode).map_err(|error| describe(path, error))?;
            }
        }
        Ok(())
    }

    fn write(&self, place: &Path, entry: Entry) -> io::Result<()> {
        let content = |blob| self.repository.find_blob(blob).map_err(io::Error::other);
        fault::step("restore")?;
        match entry {
            Entry::Folder { .. } => fs::create_dir_all(place),
            Entry::Link { blob } => {
                let _ = fs::remove_file(place);
                platform::symlink(&platform::path_from_bytes(content(blob)?.content()), place)
            }
            Entry::File { blob, mode } => {
                let mut temp = tempfile::NamedTempFile::new_in(place.parent().unwrap_or(place))?;
                temp.write_all(content(blob)?.content())?;
                platform::set_mode(temp.path(), mode)?;
                temp.persist(place).map(drop).map_err(io::Error::from)
            }
        }
    }
}

fn escaped(path: &Path) -> Vec<u8> {
    let part = |name: &std::ffi::OsStr| {
        let lower = name.to_string_lossy().to_ascii_lowercase();
        let is_usual = [".gitignore", ".gitattributes", ".github", ".gitkeep"].contains(&lower.as_str());
        let needs = !is_usual && [".git", "git~", ".bridge-"].iter().any(|start| lower.starts_with(start));
        [if needs { ESCAPE.as_bytes() } else { b"" }, name.as_encoded_bytes()].concat()
    };
    path.iter().map(part).collect::<Vec<_>>().join(&b'/')
}

fn unescaped(path: &[u8]) -> PathBuf {
    path.split(|byte| *byte == b'/')
        .map(|name| platform::path_from_bytes(name.strip_prefix(ESCAPE.as_bytes()).unwrap_or(name)))
        .collect()
}
