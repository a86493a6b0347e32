//! One workspace, and how it is brought up to date by difference.
//!
//! Afterwards it holds exactly what the tree does, but for caches. So nothing that a trial built or left, with a probe
//! or an unproven change in it, can reach the next trial.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::storage::{self, Slot};
use super::tree::{self, File, Folder, Node, Tree};
use crate::base::platform::{self, Stamp};
use crate::base::root::{Root, normalise};
use crate::store::change::{FileChange, Plan};
use crate::store::txn;
use crate::syntax::tables::{COMMON, Language};

const RECORD: &str = "files-1";
/// A larger cache takes longer to copy than to fill again.
const SEED_BYTES: u64 = 2 << 30;
/// An ignored file up to this size is copied anew for each run.
const SECRET_BYTES: u64 = 1 << 20;
/// A folder with more entries than this holds no sibling projects.
const NEIGHBOURS: usize = 200;

/// What is known of a copy since it was made.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Copied {
    source: Stamp,
    /// Whether an edit to the source is sure to have changed its stamp.
    is_settled: bool,
    copy: Stamp,
}

/// By the hash of the copy's path.
type Record = HashMap<u128, Copied>;

pub struct Workspace {
    slot: Slot,
    /// The counterpart of the checkout's top.
    pub top: PathBuf,
    record: Record,
    /// The size of the copies, and where the caches are.
    bytes: u64,
    caches: Vec<PathBuf>,
}

/// A file, relative to the top, that is not as the last update left it. Ignored files are not looked at.
pub enum Difference {
    Changed(PathBuf),
    Added(PathBuf),
}

/// What updating a folder found out.
#[derive(Default)]
struct Updated {
    copies: Vec<(u128, Copied)>,
    caches: Vec<PathBuf>,
}

fn key(path: &Path) -> u128 {
    xxhash_rust::xxh3::xxh3_128(path.as_os_str().as_encoded_bytes())
}

fn stamp_of(path: &Path) -> Option<Stamp> {
    path.symlink_metadata().ok().map(|it| platform::stamp(&it))
}

fn same_bytes(a: &Path, b: &Path) -> bool {
    matches!((fs::read(a), fs::read(b)), (Ok(a), Ok(b)) if a == b)
}

fn entries(folder: &Path) -> io::Result<HashMap<OsString, fs::Metadata>> {
    fs::read_dir(folder)?.map(|entry| entry.and_then(|it| Ok((it.file_name(), it.metadata()?)))).collect()
}

impl Workspace {
    pub fn open(root: &Root) -> io::Result<Workspace> {
        Workspace::in_slot(root, Slot::take(root)?)
    }

    /// One that is no cache: it is filled once, and never brought up to date.
    pub fn lasting(root: &Root, folder: &Path) -> io::Result<Workspace> {
        let mut workspace = Workspace::in_slot(root, Slot::at(folder)?)?;
        if workspace.record.is_empty() {
            workspace.update(&Tree::read(root), &Plan::default())?;
        }
        Ok(workspace)
    }

    fn in_slot(root: &Root, slot: Slot) -> io::Result<Workspace> {
        // Some tools take a project's name from its folder.
        let top = slot.folder.join("tree").join(root.top.file_name().unwrap_or("root".as_ref()));
        fs::create_dir_all(&top)?;
        let record = fs::read(slot.folder.join(RECORD)).ok().and_then(|bytes| postcard::from_bytes(&bytes).ok());
        Ok(Workspace { slot, top, record: record.unwrap_or_default(), bytes: 0, caches: Vec::new() })
    }

    /// A folder for bridge's own helper files.
    pub fn tools(&self) -> PathBuf {
        self.slot.folder.join("tools")
    }

    /// Takes what the user has deleted out of the checkout's workspaces that nobody is using.
    pub fn prune_idle(root: &Root, tree: &Tree) {
        for workspace in Slot::idle(root).into_iter().filter_map(|slot| Workspace::in_slot(root, slot).ok()) {
            prune(&tree.nodes, &workspace.top);
        }
    }

    pub fn close(self, tree: &Tree, limit: u64) {
        prune(&tree.nodes, &self.top);
        let caches: u64 = self.caches.iter().map(|folder| storage::size_of(folder)).sum();
        self.slot.put_back(self.bytes + caches, limit);
    }

    /// Makes the workspace hold `tree`, with `plan` carried out.
    pub fn update(&mut self, tree: &Tree, plan: &Plan) -> io::Result<()> {
        log::debug!("updating the workspace {}", self.top.display());
        self.link_neighbours(&tree.top)?;
        let updated = self.update_folder(tree, &tree.nodes, &self.top)?;
        let record: Record = updated.copies.into_iter().collect();
        if record != self.record {
            crate::base::cache::replace(
                &self.slot.folder.join(RECORD),
                &[&postcard::to_stdvec(&record).unwrap_or_default()],
            );
        }
        (self.record, self.caches, self.bytes) = (record, updated.caches, tree::bytes_in(&tree.nodes));
        // A plan also names a file that it leaves alone, if the checkout holds another version of that.
        let differs = |file: &&FileChange| file.before != file.after || fs::read(&file.real).ok() != file.after;
        for file in plan.files.iter().filter(differs) {
            let inner = file.real.strip_prefix(&tree.top).map_err(io::Error::other)?;
            self.put(inner, file.after.as_deref(), plan.inherited.get(&file.path).map(|access| access.mode))?;
        }
        Ok(())
    }

    /// Writes or removes one file. It goes through no link, as that could lead to the user's files.
    fn put(&self, inner: &Path, content: Option<&[u8]>, mode: Option<u32>) -> io::Result<()> {
        let place = self.top.join(inner);
        if crate::store::change::real_path(&self.top, inner).as_ref() != Some(&place) {
            return Err(io::Error::other(format!("{} is shared with the checkout", inner.display())));
        }
        let old = place.symlink_metadata().ok();
        if old.is_some() {
            storage::remove(&place)?;
        }
        txn::drop_stale(&place);
        let Some(content) = content else { return Ok(()) };
        fs::create_dir_all(place.parent().unwrap_or(&self.top))?;
        fs::write(&place, content)?;
        match old.map(|it| platform::access(&it).mode).or(mode) {
            Some(mode) => platform::set_mode(&place, mode),
            None => Ok(()),
        }
    }

    /// So that `../lib` in a manifest or a test still leads to the folder beside the checkout.
    fn link_neighbours(&self, source: &Path) -> io::Result<()> {
        let (Some(real), Some(parent)) = (source.parent(), self.top.parent()) else { return Ok(()) };
        let mut names: Vec<_> = fs::read_dir(real).into_iter().flatten().flatten().map(|it| it.file_name()).collect();
        names.retain(|name| name != ".git" && Some(name.as_os_str()) != self.top.file_name());
        if names.len() > NEIGHBOURS {
            names.clear();
        }
        for (name, found) in entries(parent)? {
            if parent.join(&name) != self.top && !(found.is_symlink() && names.contains(&name)) {
                storage::remove(&parent.join(name))?;
            }
        }
        for name in names.iter().filter(|name| !parent.join(name).is_symlink()) {
            platform::symlink(&real.join(name), &parent.join(name))?;
        }
        Ok(())
    }

    fn update_folder(&self, tree: &Tree, wanted: &Folder, place: &Path) -> io::Result<Updated> {
        if crate::base::exec::interrupt::requested() {
            return Err(ErrorKind::Interrupted.into());
        }
        if platform::access(&place.metadata()?).mode & 0o700 != 0o700 {
            platform::set_mode(place, 0o755)?;
        }
        let found = entries(place)?;
        let mut updated = Updated::default();
        for (name, metadata) in found.iter().filter(|(name, _)| !wanted.contains_key(*name)) {
            let path = place.join(name);
            if metadata.is_dir() && tree::is_cache(&path) {
                updated.caches.push(path);
            } else {
                storage::remove(&path)?;
                txn::drop_stale(&path);
            }
        }
        let update = |(name, node)| self.update_node(tree, node, &place.join(name), found.get(name));
        for inner in wanted.par_iter().map(update).collect::<io::Result<Vec<_>>>()? {
            updated.copies.extend(inner.copies);
            updated.caches.extend(inner.caches);
        }
        Ok(updated)
    }

    fn update_node(&self, tree: &Tree, node: &Node, place: &Path, found: Option<&fs::Metadata>) -> io::Result<Updated> {
        let clear = || if found.is_some() { storage::remove(place) } else { Ok(()) };
        let link = |target: &Path| match fs::read_link(place) {
            Ok(old) if old == target => Ok(()),
            _ => clear().and_then(|()| platform::symlink(target, place)),
        };
        let is_folder = found.is_some_and(|it| it.is_dir());
        let mut updated = Updated::default();
        match node {
            Node::Folder(inner) => {
                if !is_folder {
                    clear()?;
                    fs::create_dir(place)?;
                }
                return self.update_folder(tree, inner, place);
            }
            Node::File(file) => updated.copies.extend(self.update_file(tree, file, place, found)?),
            Node::Link(target) => link(&self.link_target(tree, target, place))?,
            Node::Shared(source) => link(source)?,
            Node::Text(text) => {
                if !found.is_some_and(|it| it.is_file()) || fs::read(place)? != *text {
                    clear()?;
                    fs::write(place, text)?;
                }
            }
            Node::Cache(source) => {
                if !is_folder {
                    clear()?;
                    seed(source, place)?;
                }
                updated.caches.push(place.to_owned());
            }
        }
        Ok(updated)
    }

    /// A link into the checkout leads into the workspace, and a link out of it leads where it did.
    fn link_target(&self, tree: &Tree, target: &Path, place: &Path) -> PathBuf {
        let folder = place.parent().and_then(|it| it.strip_prefix(&self.top).ok()).unwrap_or(Path::new(""));
        if target.is_relative() && normalise(&self.top.join(folder).join(target)).starts_with(&self.top) {
            return target.to_owned();
        }
        let real = crate::store::change::real_path(&tree.top.join(folder), target).unwrap_or_else(|| target.to_owned());
        real.strip_prefix(&tree.top).map_or_else(|_| real.clone(), |inner| self.top.join(inner))
    }

    fn update_file(
        &self,
        tree: &Tree,
        file: &File,
        place: &Path,
        found: Option<&fs::Metadata>,
    ) -> io::Result<Option<(u128, Copied)>> {
        let key = key(place);
        let known = self.record.get(&key);
        let is_settled = file.stamp.is_settled(tree.read_at);
        if let Some(known) = known.filter(|it| found.map(platform::stamp) == Some(it.copy) && it.source == file.stamp) {
            // What was saved since the tree was read belongs to a later tree.
            if known.is_settled || stamp_of(&file.source) != Some(file.stamp) || same_bytes(&file.source, place) {
                return Ok(Some((key, Copied { is_settled: known.is_settled || is_settled, ..*known })));
            }
        }
        // A file that already has the right bytes keeps its time, so that nothing is built again.
        let is_right = found.is_some_and(|it| it.is_file() && it.len() == file.stamp.size)
            && found.map(|it| platform::access(it).mode) == Some(file.mode)
            && !file.is_ignored
            && same_bytes(&file.source, place);
        if !is_right {
            if found.is_some() {
                storage::remove(place)?;
            }
            if !self.copy(tree, file, place, known.is_some() || found.is_some())? {
                return Ok(None);
            }
        }
        Ok(stamp_of(place).map(|copy| (key, Copied { source: file.stamp, is_settled, copy })))
    }

    /// False if the file has gone, or cannot be read.
    fn copy(&self, tree: &Tree, file: &File, place: &Path, replaces: bool) -> io::Result<bool> {
        match fs::copy(&file.source, place) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::PermissionDenied) => {
                return Ok(false);
            }
            result => result?,
        };
        // pnpm's launchers name the packages by their full paths.
        if place.parent().is_some_and(|folder| folder.ends_with("node_modules/.bin"))
            && let (Ok(text), Some(from), Some(to)) = (fs::read_to_string(place), tree.top.to_str(), self.top.to_str())
        {
            fs::write(place, text.replace(&format!("{from}/"), &format!("{to}/")))?;
        }
        // Code must look newer than all that was built from another version of it. The rest keeps its time.
        let is_new = !file.is_ignored && (replaces || Language::by_extension(place).is_some());
        let time = if is_new { SystemTime::now() } else { fs::metadata(&file.source)?.modified()? };
        fs::File::open(place)?.set_modified(time)?;
        if replaces {
            txn::drop_stale(place);
        }
        Ok(true)
    }

    pub fn differences(&self, tree: &Tree) -> Vec<Difference> {
        let mut differences = Vec::new();
        self.compare(&tree.nodes, Path::new(""), &mut differences);
        differences
    }

    fn compare(&self, wanted: &Folder, inner: &Path, differences: &mut Vec<Difference>) {
        let folder = self.top.join(inner);
        let found = if folder.is_symlink() { HashMap::new() } else { entries(&folder).unwrap_or_default() };
        for (name, node) in wanted.iter().filter(|(name, _)| *name != ".git" && *name != "node_modules") {
            let (path, place, found) = (inner.join(name), folder.join(name), found.get(name));
            match node {
                Node::Folder(nodes) => self.compare(nodes, &path, differences),
                Node::File(file) if !file.is_ignored => {
                    let is_untouched = found.map(platform::stamp) == self.record.get(&key(&place)).map(|it| it.copy);
                    let is_same = |it: &fs::Metadata| {
                        it.is_file() && platform::access(it).mode == file.mode && same_bytes(&file.source, &place)
                    };
                    if !is_untouched && !found.is_some_and(is_same) {
                        differences.push(Difference::Changed(path));
                    }
                }
                Node::File(_) | Node::Link(_) | Node::Text(_) | Node::Shared(_) | Node::Cache(_) => {}
            }
        }
        for name in found.keys().filter(|name| !wanted.contains_key(*name)) {
            let is_litter = |it: &walkdir::DirEntry| {
                it.file_name() == ".git"
                    || it.file_name() == ".bridge"
                    || (it.file_type().is_dir() && tree::is_cache(it.path()))
            };
            let added = WalkDir::new(folder.join(name)).follow_root_links(false).into_iter();
            for entry in added.filter_entry(|it| !is_litter(it)).flatten().filter(|it| !it.file_type().is_dir()) {
                differences.extend(entry.path().strip_prefix(&self.top).map(|it| Difference::Added(it.to_owned())));
            }
        }
    }
}

/// Removes from a workspace at rest what the checkout does not have, and the small ignored files. Those may be secrets, such
/// as `.env`, of which no copy may stay once the user deletes them.
fn prune(wanted: &Folder, place: &Path) {
    for (name, found) in entries(place).unwrap_or_default() {
        let path = place.join(&name);
        let goes = match wanted.get(&name) {
            _ if name == ".git" => false,
            Some(Node::Folder(inner))
                if found.is_dir() && !COMMON.vendored_folders.iter().any(|it| name == it.as_str()) =>
            {
                prune(inner, &path);
                false
            }
            Some(Node::File(file)) => (file.is_ignored && found.len() <= SECRET_BYTES) || !file.source.exists(),
            Some(_) => false,
            None => !(found.is_dir() && tree::is_cache(&path)),
        };
        if goes {
            let _ = storage::remove(&path);
            txn::drop_stale(&path);
        }
    }
}

/// Starts a cache from the checkout's, with its times, so that dependencies are not built or fetched again.
fn seed(source: &Path, place: &Path) -> io::Result<()> {
    if !COMMON.seeded_caches.iter().any(|name| source.ends_with(name)) {
        return Ok(());
    }
    // rustc's incremental state is large, and serves only the project's own crates.
    let walk = WalkDir::new(source).into_iter().filter_entry(|it| it.file_name() != "incremental");
    let entries: Vec<_> = walk.flatten().filter_map(|entry| Some((entry.metadata().ok()?, entry))).collect();
    if entries.iter().map(|(metadata, _)| metadata.len()).sum::<u64>() > SEED_BYTES {
        return Ok(());
    }
    // Under another name until it is whole: half a cache could pass for a fresh one.
    let draft = place.with_added_extension("draft");
    for (metadata, entry) in entries {
        let copy = draft.join(entry.path().strip_prefix(source).map_err(io::Error::other)?);
        if metadata.is_dir() {
            fs::create_dir_all(copy)?;
        } else if metadata.is_file() && fs::copy(entry.path(), &copy).is_ok() {
            fs::File::open(copy)?.set_modified(metadata.modified()?)?;
        }
    }
    fs::rename(draft, place)
}
