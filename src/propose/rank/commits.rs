//! What each commit touched, read straight from the object database and diffed on all cores.

use std::cmp::Ordering;
use std::collections::{BinaryHeap, HashMap, HashSet};
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use git2::{Delta, DiffFindOptions, Error, ObjectType, Odb, Oid, Repository, Tree, TreeEntry};
use serde::{Deserialize, Serialize};

use crate::base::cache::{self, Entries, Log};
use crate::project::scan::Workers;

/// A commit is a sweeping reformat only if it modifies this many files.
const SWEEPING_FILES: usize = 10;
const SAMPLED_FILES: usize = 6;
const FORMATTERS: [&str; 9] =
    ["reformat", "prettier", "blacken", "rustfmt", "gofmt", "cargo fmt", "ruff format", "with black", "run black"];
/// Neighbours share trees, so each thread takes a run of them.
const BATCH: usize = 256;

type Result<T> = std::result::Result<T, Error>;

pub struct History {
    pub objects: PathBuf,
    /// The commits of a shallow clone whose parents are missing.
    pub boundary: HashSet<Oid>,
    pub log: Log,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Touched {
    pub paths: Vec<Vec<u8>>,
    /// The indices of the paths that are new.
    pub added: Vec<usize>,
    /// Old and new.
    pub renames: Vec<(Vec<u8>, Vec<u8>)>,
    pub is_reformat: bool,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Commit {
    time: i64,
    id: Oid,
    tree: Oid,
    parents: Vec<Oid>,
    names_formatter: bool,
}

/// A file, with its blobs before and after.
struct Change {
    path: Vec<u8>,
    old: Option<Oid>,
    new: Option<Oid>,
}

fn read_commit(repository: &Repository, id: Oid) -> Result<Commit> {
    let commit = repository.find_commit(id)?;
    let subject = String::from_utf8_lossy(commit.summary_bytes().unwrap_or_default()).to_ascii_lowercase();
    Ok(Commit {
        time: commit.time().seconds(),
        id,
        tree: commit.tree_id(),
        parents: commit.parent_ids().collect(),
        names_formatter: FORMATTERS.iter().any(|word| subject.contains(word)),
    })
}

impl History {
    /// Of the objects alone: libgit2 would refuse a real repository for extensions that do not concern them.
    fn open(&self) -> Result<Repository> {
        let odb = Odb::new()?;
        odb.add_disk_alternate(&self.objects.to_string_lossy())?;
        Repository::from_odb(odb)
    }

    /// For each commit since `limit` that is no merge, from new to old. Those in `ignored` only rename.
    pub fn touched(self, head: &str, limit: i64, ignored: &HashSet<Oid>, workers: &Workers) -> Result<Vec<Touched>> {
        git2::opts::strict_hash_verification(false);
        git2::opts::enable_caching(false);
        let repository = self.open()?;
        let first = read_commit(&repository, head.parse()?)?;
        let (trees, queue) = (HashMap::from([(first.id, first.tree)]), BinaryHeap::from([first]));
        // Only one thread can walk, so the others diff meanwhile.
        let walk = Mutex::new(Walk { repository, boundary: &self.boundary, limit, trees, queue, count: 0 });
        let work = || {
            let repository = self.open()?;
            let odb = repository.odb()?;
            let mut differ = Differ { repository: &repository, odb: &odb, trees: HashMap::new(), lacks_blobs: false };
            let (mut found, mut entries) = (Vec::new(), Entries::default());
            loop {
                let batch = walk.lock().unwrap_or_else(PoisonError::into_inner).next_batch()?;
                if batch.is_empty() {
                    return Ok((found, entries));
                }
                for (place, commit, before) in batch {
                    let key = cache::key(&[commit.id.as_bytes()]);
                    let known = self.log.get::<Touched>(key);
                    let is_new = known.is_none();
                    let mut touched = known.map_or_else(|| differ.touched(&commit, before), Ok)?;
                    if is_new && !std::mem::take(&mut differ.lacks_blobs) {
                        entries.add(key, &touched);
                    }
                    if ignored.contains(&commit.id) {
                        touched = Touched { renames: touched.renames, ..Touched::default() };
                    }
                    found.push((place, touched));
                }
            }
        };
        let results = workers.each(&vec![(); workers.count()], |(), _| Some(work()));
        let (found, entries): (Vec<_>, Vec<_>) = results.into_iter().collect::<Result<_>>()?;
        drop(walk);
        self.log.save(entries);
        let mut all: Vec<_> = found.into_iter().flatten().collect();
        all.sort_by_key(|(place, _)| *place);
        Ok(all.into_iter().map(|(_, touched)| touched).collect())
    }
}

/// From new to old. Like `git log --since`, it goes no further than a commit that is too old.
struct Walk<'a> {
    repository: Repository,
    boundary: &'a HashSet<Oid>,
    limit: i64,
    /// Of every commit that has been seen.
    trees: HashMap<Oid, Oid>,
    queue: BinaryHeap<Commit>,
    count: usize,
}

impl Walk<'_> {
    /// The next commits that are no merges, each with its place in the walk and its parent's tree.
    fn next_batch(&mut self) -> Result<Vec<(usize, Commit, Option<Oid>)>> {
        let mut found = Vec::new();
        while found.len() < BATCH
            && let Some(commit) = self.queue.pop().filter(|it| it.time >= self.limit)
        {
            if self.boundary.contains(&commit.id) {
                continue;
            }
            for &id in &commit.parents {
                if let std::collections::hash_map::Entry::Vacant(place) = self.trees.entry(id) {
                    let parent = read_commit(&self.repository, id)?;
                    place.insert(parent.tree);
                    self.queue.push(parent);
                }
            }
            if commit.parents.len() <= 1 {
                let before = commit.parents.first().map(|id| self.trees[id]);
                self.count += 1;
                found.push((self.count, commit, before));
            }
        }
        Ok(found)
    }
}

struct Differ<'a> {
    repository: &'a Repository,
    odb: &'a Odb<'a>,
    /// By folder, the old side of the last diff there, which is most often the new side of the next.
    trees: HashMap<Vec<u8>, Tree<'a>>,
    /// As a partial clone does. What was found then is not worth remembering.
    lacks_blobs: bool,
}

impl Differ<'_> {
    /// libgit2's own diff of trees would also read the folders that are the same on both sides.
    fn diff(&mut self, folder: &[u8], old: Option<Oid>, new: Option<Oid>, changes: &mut Vec<Change>) -> Result<()> {
        if folder.len() > 4096 {
            return Err(Error::from_str("a path is too long"));
        }
        let new = match self.trees.remove(folder) {
            Some(known) if Some(known.id()) == new => Some(known),
            _ => new.map(|id| self.repository.find_tree(id)).transpose()?,
        };
        let old = old.map(|id| self.repository.find_tree(id)).transpose()?;
        let (mut before, mut after) = (old.iter().flatten().peekable(), new.iter().flatten().peekable());
        loop {
            let order = match (before.peek(), after.peek()) {
                (None, None) => break,
                (Some(left), Some(right)) => left.cmp(right),
                (Some(_), None) => Ordering::Less,
                (None, Some(_)) => Ordering::Greater,
            };
            let left = if order.is_le() { before.next() } else { None };
            let right = if order.is_ge() { after.next() } else { None };
            let content = |entry: &TreeEntry| (entry.id(), entry.filemode_raw());
            if left.as_ref().map(content) == right.as_ref().map(content) {
                continue;
            }
            let Some(entry) = left.as_ref().or(right.as_ref()) else { break };
            let (old, new) = (left.as_ref().map(TreeEntry::id), right.as_ref().map(TreeEntry::id));
            if entry.kind() == Some(ObjectType::Tree) {
                self.diff(&[folder, entry.name_bytes(), b"/"].concat(), old, new, changes)?;
            } else {
                changes.push(Change { path: [folder, entry.name_bytes()].concat(), old, new });
            }
        }
        drop(before);
        self.trees.extend(old.map(|tree| (folder.to_vec(), tree)));
        Ok(())
    }

    fn touched(&mut self, commit: &Commit, before: Option<Oid>) -> Result<Touched> {
        let mut changes = Vec::new();
        self.diff(b"", before, Some(commit.tree), &mut changes)?;
        let modified: Vec<_> = changes.iter().filter_map(|it| it.old.zip(it.new)).collect();
        let mut sample = modified.iter().step_by(modified.len().div_ceil(SAMPLED_FILES).max(1));
        let is_reformat = modified.len() >= SWEEPING_FILES
            && (commit.names_formatter || sample.all(|&(old, new)| self.differ_in_layout_only(old, new)));
        let mut touched = Touched { is_reformat, ..Touched::default() };
        if let Some(before) = before
            && changes.iter().any(|it| it.old.is_none())
            && changes.iter().any(|it| it.new.is_none())
        {
            match self.renames(before, commit.tree) {
                Ok(renames) => touched.renames = renames,
                Err(_) => self.lacks_blobs = true,
            }
        }
        let moved: HashSet<_> = touched.renames.iter().map(|(old, _)| old.clone()).collect();
        for change in changes.into_iter().filter(|it| !moved.contains(&it.path)) {
            if change.old.is_none() {
                touched.added.push(touched.paths.len());
            }
            touched.paths.push(change.path);
        }
        Ok(touched)
    }

    fn differ_in_layout_only(&mut self, old: Oid, new: Oid) -> bool {
        let counts = |byte: &&u8| !byte.is_ascii_whitespace() && !b"'\",;()\\".contains(byte);
        let both = self.odb.read(old).ok().zip(self.odb.read(new).ok());
        self.lacks_blobs |= both.is_none();
        both.is_some_and(|(old, new)| old.data().iter().filter(counts).eq(new.data().iter().filter(counts)))
    }

    fn renames(&self, old: Oid, new: Oid) -> Result<Vec<(Vec<u8>, Vec<u8>)>> {
        let (old, new) = (self.repository.find_tree(old)?, self.repository.find_tree(new)?);
        let mut diff = self.repository.diff_tree_to_tree(Some(&old), Some(&new), None)?;
        diff.find_similar(Some(DiffFindOptions::new().renames(true)))?;
        let renamed = diff.deltas().filter(|it| it.status() == Delta::Renamed);
        Ok(renamed
            .filter_map(|it| Some((it.old_file().path_bytes()?.to_vec(), it.new_file().path_bytes()?.to_vec())))
            .collect())
    }
}
