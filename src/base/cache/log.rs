//! Many small values in one file for each repository: read once, looked up without a lock, and appended to once.

use std::collections::HashMap;
use std::fs;
use std::io::Write;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};

use serde::{Deserialize, Serialize};

use super::{Key, checksum};
use crate::base::root::Root;

/// Then comes the file's size when it was last written whole, and then the records.
const MAGIC: &[u8; 8] = b"bridge\0\x01";
/// A record's key, checksum and length.
const HEAD: usize = 16 + 8 + 4;
const FILE_BYTES: usize = 128 << 20;
const FOLDER_BYTES: u64 = 256 << 20;
const FOLDER_FILES: usize = 500;
const SLACK_BYTES: usize = 1 << 20;

#[derive(Default)]
pub struct Log {
    path: Option<PathBuf>,
    bytes: Vec<u8>,
    /// Each record, and whether this run has used it.
    records: HashMap<Key, (Range<usize>, AtomicBool)>,
    /// Whether more can be put at its end.
    is_sound: bool,
    compacted_size: usize,
}

/// New records, which each thread gathers for itself.
#[derive(Default)]
pub struct Entries(Vec<u8>);

impl Entries {
    pub fn add(&mut self, key: Key, value: &impl Serialize) {
        let Ok(payload) = postcard::to_stdvec(value) else { return };
        let (sum, length) = (checksum(key, &payload).to_le_bytes(), (payload.len() as u32).to_le_bytes());
        for part in [&key.to_le_bytes()[..], &sum, &length, &payload] {
            self.0.extend_from_slice(part);
        }
    }
}

/// The key and the length of the record that `bytes` start with.
fn head(bytes: &[u8]) -> Option<(Key, usize)> {
    let length = HEAD + u32::from_le_bytes(*bytes.get(24..)?.first_chunk()?) as usize;
    Some((Key::from_le_bytes(*bytes.first_chunk()?), length)).filter(|_| length <= bytes.len())
}

impl Log {
    /// All work trees of a repository share it.
    pub fn open(root: &Root, kind: &str) -> Log {
        Log::open_within(root, kind, u64::MAX)
    }

    /// One that is larger than `limit` is left alone.
    pub fn open_within(root: &Root, kind: &str, limit: u64) -> Log {
        let Some(folder) = super::folder("facts").filter(|_| super::ENGINE.is_some()) else { return Log::default() };
        let owner = root.common_git_dir().unwrap_or_else(|| root.path.clone());
        let path =
            folder.join(format!("{:016x}.{kind}", xxhash_rust::xxh3::xxh3_64(owner.as_os_str().as_encoded_bytes())));
        let length = path.symlink_metadata().ok().filter(|it| it.is_file()).map(|it| it.len());
        if length.is_some_and(|it| it > limit) {
            return Log::default();
        }
        let is_usable = length.is_some_and(|it| it <= 2 * FILE_BYTES as u64);
        let bytes = is_usable.then(|| fs::read(&path).ok()).flatten().unwrap_or_default();
        let size = bytes.strip_prefix(MAGIC).and_then(<[u8]>::first_chunk).map(|it| u64::from_le_bytes(*it) as usize);
        let (mut records, mut at) = (HashMap::new(), MAGIC.len() + 8);
        while let Some((key, length)) = size.and_then(|_| head(&bytes[at..])) {
            records.insert(key, (at..at + length, AtomicBool::new(false)));
            at += length;
        }
        let compacted_size = size.unwrap_or(0).min(bytes.len());
        Log { path: Some(path), is_sound: size.is_some() && at == bytes.len(), compacted_size, bytes, records }
    }

    pub fn is_on(&self) -> bool {
        self.path.is_some()
    }

    pub fn get<'a, T: Deserialize<'a>>(&'a self, key: Key) -> Option<T> {
        let (range, is_used) = self.records.get(&key)?;
        let (head, payload) = self.bytes[range.clone()].split_at(HEAD);
        (head[16..24] == checksum(key, payload).to_le_bytes()).then(|| is_used.store(true, Ordering::Relaxed))?;
        postcard::from_bytes(payload).ok()
    }

    /// Once the file has doubled, only what this run used stays in it.
    pub fn save(self, entries: impl IntoIterator<Item = Entries>) {
        let mut new = Vec::new();
        for it in entries {
            new.extend_from_slice(&it.0);
        }
        let Some(path) = self.path.filter(|_| !new.is_empty() && new.len() < FILE_BYTES) else { return };
        if self.is_sound && self.bytes.len() + new.len() < FILE_BYTES.min(2 * self.compacted_size + SLACK_BYTES) {
            // One write, so that another process's records cannot land in the middle.
            let _ = fs::File::options().append(true).open(path).and_then(|mut file| file.write_all(&new));
            return;
        }
        let used = self.records.into_values().filter(|(_, is_used)| is_used.load(Ordering::Relaxed));
        for (range, _) in used {
            new.extend_from_slice(&self.bytes[range]);
        }
        if new.len() < FILE_BYTES && super::replace(&path, &[MAGIC, &(new.len() as u64).to_le_bytes(), &new]).is_some()
        {
            super::prune(path.parent().unwrap_or(&path), FOLDER_FILES, FOLDER_BYTES);
        }
    }
}
