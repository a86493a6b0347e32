//! What each commit touched, read straight from the object database and diffed on all cores.

use std::collections::{BinaryHeap, HashMap, HashSet};
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use git2::{Delta, DiffFindOptions, Error, Odb, OdbObject, Oid, Repository};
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
const ID_BYTES: usize = 20;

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

/// A file's path, and its blobs before and after.
type Change = (Vec<u8>, Option<Oid>, Option<Oid>);

fn read_commit(odb: &Odb, id: Oid) -> Result<Commit> {
    let object = odb.read(id)?;
    let mut commit = Commit { time: 0, id, tree: id, parents: Vec::new(), names_formatter: false };
    let text = String::from_utf8_lossy(object.data());
    let (header, message) = text.split_once("\n\n").unwrap_or((&text, ""));
    for field in header.lines().filter_map(|line| line.split_once(' ')) {
        match field {
            ("tree", id) => commit.tree = id.parse()?,
            ("parent", id) => commit.parents.push(id.parse()?),
            ("committer", who) => commit.time = who.rsplit(' ').nth(1).and_then(|it| it.parse().ok()).unwrap_or(0),
            _ => {}
        }
    }
    let subject = message.lines().next().unwrap_or_default().to_ascii_lowercase();
    commit.names_formatter = FORMATTERS.iter().any(|word| subject.contains(word));
    Ok(commit)
}

impl History {
    /// Without a `Repository`, which would refuse extensions that do not concern objects.
    fn open(&self) -> Result<Odb<'static>> {
        let odb = Odb::new()?;
        odb.add_disk_alternate(&self.objects.to_string_lossy()).map(|()| odb)
    }

    /// For each commit since `limit` that is no merge, from new to old. Those in `ignored` only rename.
    pub fn touched(self, head: &str, limit: i64, ignored: &HashSet<Oid>, workers: &Workers) -> Result<Vec<Touched>> {
        git2::opts::strict_hash_verification(false);
        git2::opts::enable_caching(false);
        let odb = self.open()?;
        let first = read_commit(&odb, head.parse()?)?;
        let (trees, queue) = (HashMap::from([(first.id, first.tree)]), BinaryHeap::from([first]));
        // Only one thread can walk, so the others diff meanwhile.
        let walk = Mutex::new(Walk { odb, boundary: &self.boundary, limit, trees, queue, count: 0 });
        let work = || {
            let repository = Repository::from_odb(self.open()?)?;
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
    odb: Odb<'static>,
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
                    let parent = read_commit(&self.odb, id)?;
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
    trees: HashMap<Vec<u8>, OdbObject<'a>>,
    /// As a partial clone does. What was found then is not worth remembering.
    lacks_blobs: bool,
}

/// An entry of a tree: whether it is a folder, its name and its id.
type Entry<'t> = (bool, &'t [u8], &'t [u8]);

/// The first entry of a raw tree, and the rest.
fn split_entry(tree: &[u8]) -> Option<(Entry<'_>, &[u8])> {
    // Names are too short for memchr to pay.
    let name_end = tree.iter().position(|byte| *byte == 0)?;
    let mode_end = tree.iter().position(|byte| *byte == b' ')?;
    let (id, rest) = tree[name_end + 1..].split_at_checked(ID_BYTES)?;
    Some(((tree.starts_with(b"4") || tree.starts_with(b"04"), tree.get(mode_end + 1..name_end)?, id), rest))
}

/// git sorts a folder as if a slash ended its name.
fn sort_key<'t>((is_folder, name, _): Entry<'t>) -> impl Iterator<Item = &'t u8> {
    name.iter().chain(is_folder.then_some(&b'/'))
}

impl Differ<'_> {
    fn diff(&mut self, folder: &[u8], old: Option<Oid>, new: Option<Oid>, changes: &mut Vec<Change>) -> Result<()> {
        if folder.len() > 4096 {
            return Err(Error::from_str("a path is too long"));
        }
        let known = self.trees.remove(folder).filter(|it| Some(it.id()) == new);
        let new = known.map(Ok).or_else(|| new.map(|id| self.odb.read(id))).transpose()?;
        let old = old.map(|id| self.odb.read(id)).transpose()?;
        let [mut before, mut after] = [&old, &new].map(|tree| tree.as_ref().map_or(&[][..], OdbObject::data));
        loop {
            while let Some((_, rest)) = split_entry(before)
                && let Some(other) = after.strip_prefix(&before[..before.len() - rest.len()])
            {
                (before, after) = (rest, other);
            }
            let (left, right) = (split_entry(before), split_entry(after));
            let order = match (left, right) {
                (None, None) => break,
                (Some((a, _)), Some((b, _))) => sort_key(a).cmp(sort_key(b)),
                _ => left.is_none().cmp(&right.is_none()),
            };
            let (left, right) = (left.filter(|_| order.is_le()), right.filter(|_| order.is_ge()));
            (before, after) = (left.map_or(before, |it| it.1), right.map_or(after, |it| it.1));
            let Some(((is_folder, name, _), _)) = left.or(right) else { break };
            let [old, new] = [left, right].map(|side| side.and_then(|((.., id), _)| Oid::from_bytes(id).ok()));
            if is_folder {
                self.diff(&[folder, name, b"/"].concat(), old, new, changes)?;
            } else {
                changes.push(([folder, name].concat(), old, new));
            }
        }
        self.trees.extend(old.map(|tree| (folder.to_vec(), tree)));
        Ok(())
    }

    fn touched(&mut self, commit: &Commit, before: Option<Oid>) -> Result<Touched> {
        let mut changes = Vec::new();
        self.diff(b"", before, Some(commit.tree), &mut changes)?;
        let modified: Vec<_> = changes.iter().filter_map(|(_, old, new)| old.zip(*new)).collect();
        let mut sample = modified.iter().step_by(modified.len().div_ceil(SAMPLED_FILES).max(1));
        let is_reformat = modified.len() >= SWEEPING_FILES
            && (commit.names_formatter || sample.all(|&(old, new)| self.differ_in_layout_only(old, new)));
        let moves = changes.iter().any(|it| it.1.is_none()) && changes.iter().any(|it| it.2.is_none());
        let renames = before.filter(|_| moves).map_or(Ok(Vec::new()), |old| self.renames(old, commit.tree));
        self.lacks_blobs |= renames.is_err();
        let renames = renames.unwrap_or_default();
        let mut touched = Touched { renames, is_reformat, ..Touched::default() };
        let moved: HashSet<_> = touched.renames.iter().map(|(old, _)| old.clone()).collect();
        for (path, old, _) in changes.into_iter().filter(|(path, ..)| !moved.contains(path)) {
            touched.added.extend(old.is_none().then_some(touched.paths.len()));
            touched.paths.push(path);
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
