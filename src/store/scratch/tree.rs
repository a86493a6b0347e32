//! What the checkout holds at one moment: all that a test could read.

use std::collections::{BTreeMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use xxhash_rust::xxh3::Xxh3;

use super::repository;
use crate::base::git::Git;
use crate::base::platform::{self, Stamp};
use crate::base::root::{self, Root};
use crate::store::change::Plan;
use crate::syntax::tables::COMMON;

/// An ignored file or folder beyond this is data or a dump, and is shared through a link.
const COPIED_BYTES: u64 = 1 << 30;
/// Links inside it lead to the project's own packages, so it is worth a larger copy.
const NODE_MODULES_BYTES: u64 = 4 << 30;
/// A larger file is known by its size and time.
const HASHED_BYTES: u64 = 4 << 20;

pub type Folder = BTreeMap<OsString, Node>;

pub enum Node {
    Folder(Folder),
    File(File),
    /// A symlink, with its target.
    Link(PathBuf),
    /// A file that only the workspace has.
    Text(Vec<u8>),
    /// Something at this path that the workspace uses through a symlink.
    Shared(PathBuf),
    /// A tool's cache at this path. The workspace has one of its own.
    Cache(PathBuf),
}

pub struct File {
    pub source: PathBuf,
    pub stamp: Stamp,
    pub mode: u32,
    pub is_ignored: bool,
}

pub struct Tree {
    pub top: PathBuf,
    pub nodes: Folder,
    /// When the listing began.
    pub read_at: i64,
}

/// A sum over files, so that one of them can be exchanged.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Fingerprint(u128);

struct Reader {
    ignored: HashSet<PathBuf>,
    /// git says what is ignored. Without it, names must tell.
    has_git: bool,
}

impl File {
    pub fn at(source: PathBuf, metadata: &fs::Metadata, is_ignored: bool) -> Node {
        Node::File(File { source, stamp: platform::stamp(metadata), mode: platform::access(metadata).mode, is_ignored })
    }
}

/// Whether a folder holds only what a tool can make again.
pub fn is_cache(folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default();
    COMMON.cache_folders.iter().any(|known| name == known.as_str()) || folder.join("CACHEDIR.TAG").exists()
}

pub fn bytes_in(folder: &Folder) -> u64 {
    let size = |node: &Node| match node {
        Node::Folder(inner) => 4096 + bytes_in(inner),
        // Small files take a whole block.
        Node::File(file) => file.stamp.size.max(4096),
        Node::Link(_) | Node::Text(_) | Node::Shared(_) | Node::Cache(_) => 0,
    };
    folder.values().map(size).sum()
}

impl Reader {
    /// `None` as soon as it holds more than `limit` bytes.
    fn folder(&self, path: &Path, is_ignored: bool, limit: u64) -> Option<Folder> {
        // What cannot be read here could not be read by a test either.
        let entries: Vec<_> = fs::read_dir(path).into_iter().flatten().flatten().collect();
        let mut folder = Folder::new();
        let mut bytes = 0;
        for some in entries.chunks(1024) {
            let read = |entry: &fs::DirEntry| Some((entry.file_name(), self.node(entry, is_ignored, limit)?));
            let mut nodes: Folder = some.par_iter().filter_map(read).collect();
            if limit != u64::MAX {
                bytes += bytes_in(&nodes);
                if bytes > limit {
                    return None;
                }
            }
            folder.append(&mut nodes);
        }
        Some(folder)
    }

    fn node(&self, entry: &fs::DirEntry, is_in_ignored: bool, limit: u64) -> Option<Node> {
        let (path, name, metadata) = (entry.path(), entry.file_name(), entry.metadata().ok()?);
        if name == ".git" {
            return repository::stand_in(path.parent()?);
        }
        let is_ignored = is_in_ignored || name == "node_modules" || self.ignored.contains(&path);
        if metadata.is_symlink() {
            return fs::read_link(&path).ok().map(Node::Link);
        }
        if metadata.is_file() {
            let is_huge = is_ignored && metadata.len() > COPIED_BYTES;
            return Some(if is_huge { Node::Shared(path) } else { File::at(path, &metadata, is_ignored) });
        }
        if !metadata.is_dir() {
            // Such as the socket of a database.
            return Some(Node::Shared(path));
        }
        // Installed packages are many folders, and none of these.
        let is_package = limit == NODE_MODULES_BYTES && !name.as_encoded_bytes().starts_with(b".");
        if !is_package && let Some(special) = self.special_folder(&path, &name, is_ignored) {
            return special;
        }
        let limit = match (is_in_ignored, is_ignored) {
            (false, true) if name == "node_modules" => NODE_MODULES_BYTES,
            (false, true) => COPIED_BYTES,
            _ => limit,
        };
        Some(self.folder(&path, is_ignored, limit).map_or(Node::Shared(path), Node::Folder))
    }

    /// The node for a folder that is not copied, or `Some(None)` if the workspace goes without it.
    fn special_folder(&self, path: &Path, name: &OsStr, is_ignored: bool) -> Option<Option<Node>> {
        if name == ".bridge" || root::is_linked_worktree(path) {
            return Some(None);
        }
        if path.join("pyvenv.cfg").exists() || path.join("conda-meta").exists() {
            return Some(Some(Node::Shared(path.to_owned())));
        }
        // A tracked folder is the project's own, whatever its name.
        let is_untracked = is_ignored || !self.has_git || name == "__pycache__";
        if path.join("CACHEDIR.TAG").exists() || (is_untracked && is_cache(path)) {
            return Some(Some(Node::Cache(path.to_owned())));
        }
        None
    }
}

impl Tree {
    pub fn read(root: &Root) -> Tree {
        let read_at = platform::now();
        let ignored = Git::of(root).and_then(|git| git.ignored());
        let reader = Reader {
            has_git: ignored.is_ok(),
            ignored: ignored.unwrap_or_default().iter().map(|path| root.top.join(path)).collect(),
        };
        let nodes = reader.folder(&root.top, false, u64::MAX).unwrap_or_default();
        Tree { top: root.top.clone(), nodes, read_at }
    }

    /// Changes with any file but git's own and those in caches.
    pub fn fingerprint(&self) -> Fingerprint {
        Fingerprint(sum(&self.nodes, &self.top))
    }
}

fn term(path: &Path, content: &[u8]) -> u128 {
    let mut hasher = Xxh3::new();
    hasher.update(path.as_os_str().as_encoded_bytes());
    hasher.update(b"\0");
    hasher.update(content);
    hasher.digest128()
}

fn stamp_term(path: &Path, stamp: Stamp) -> u128 {
    term(path, &[stamp.size as i64, stamp.modified, stamp.changed].map(i64::to_le_bytes).concat())
}

/// An install shows in the folder that holds the packages, some levels down.
fn shared_term(path: &Path) -> u128 {
    let entries = walkdir::WalkDir::new(path).max_depth(3).into_iter().flatten().take(10_000);
    let outside_caches = entries.filter(|entry| entry.file_name() != "__pycache__");
    let terms = outside_caches.filter_map(|it| Some(stamp_term(it.path(), platform::stamp(&it.metadata().ok()?))));
    terms.fold(0, u128::wrapping_add)
}

fn sum(folder: &Folder, path: &Path) -> u128 {
    let one = |(name, node): (&OsString, &Node)| match node {
        _ if name == ".git" => 0,
        Node::Folder(inner) => sum(inner, &path.join(name)),
        // By content, as a rollback gives a file a new time.
        Node::File(file) if !file.is_ignored && file.stamp.size <= HASHED_BYTES => {
            term(&file.source, &fs::read(&file.source).unwrap_or_default())
        }
        Node::File(file) => stamp_term(&file.source, file.stamp),
        Node::Link(target) => {
            let link = path.join(name);
            let file = fs::metadata(&link)
                .ok()
                .filter(|it| it.is_file() && !root::normalise(&path.join(target)).starts_with(path));
            term(&link, target.as_os_str().as_encoded_bytes())
                .wrapping_add(file.map_or(0, |it| stamp_term(&link, platform::stamp(&it))))
        }
        Node::Shared(source) => shared_term(source),
        Node::Text(_) | Node::Cache(_) => 0,
    };
    folder.par_iter().map(one).reduce(|| 0, u128::wrapping_add)
}

impl Fingerprint {
    /// That of the same tree once `plan` is carried out.
    pub fn after(self, plan: &Plan) -> Fingerprint {
        let mut sum = self.0;
        for file in &plan.files {
            sum = sum.wrapping_sub(file.before.as_ref().map_or(0, |bytes| term(&file.real, bytes)));
            sum = sum.wrapping_add(file.after.as_ref().map_or(0, |bytes| term(&file.real, bytes)));
        }
        Fingerprint(sum)
    }
}

impl std::fmt::Display for Fingerprint {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{:032x}", self.0)
    }
}
