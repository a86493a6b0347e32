//! What is remembered between runs, outside the tree. Whatever goes wrong here costs time, and nothing else.

mod blobs;
mod log;

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};

use xxhash_rust::xxh3;

use super::platform;
pub use blobs::Blob;
pub use log::{Entries, Log};

pub type Key = u128;

static IS_OFF: AtomicBool = AtomicBool::new(false);

pub fn turn_off() {
    IS_OFF.store(true, Ordering::Relaxed);
}

/// `None` if there is to be no cache.
pub fn folder(name: &str) -> Option<PathBuf> {
    Some(platform::user_folder("XDG_CACHE_HOME", ".cache").filter(|_| !IS_OFF.load(Ordering::Relaxed))?.join(name))
}

/// Any other build of bridge may see things differently, so it gets other keys.
static ENGINE: LazyLock<Option<u64>> = LazyLock::new(|| {
    // This one names the running build even after an upgrade has replaced its file.
    let found = fs::metadata("/proc/self/exe").or_else(|_| std::env::current_exe()?.metadata()).ok()?;
    let stamp = platform::stamp(&found);
    Some(xxh3::xxh3_64(format!("{} {} {}", env!("CARGO_PKG_VERSION"), stamp.size, stamp.modified).as_bytes()))
});

pub fn key(parts: &[&[u8]]) -> Key {
    let start = ENGINE.unwrap_or_default().into();
    parts.iter().fold(start, |key: Key, part| {
        xxh3::xxh3_128_with_seed(part, key as u64 ^ (key >> 64) as u64) ^ key.rotate_left(1)
    })
}

/// The key of a file's facts. Of its path, only its name bears on them.
pub fn content_key(path: &str, language: &str, bytes: &[u8]) -> Key {
    key(&[path.rsplit('/').next().unwrap_or(path).as_bytes(), language.as_bytes(), bytes])
}

fn checksum(key: Key, payload: &[u8]) -> u64 {
    xxh3::xxh3_64_with_seed(payload, key as u64 ^ (key >> 64) as u64)
}

/// Whole or not at all, and for this user alone.
pub fn replace(path: &Path, parts: &[&[u8]]) -> Option<()> {
    let folder = path.parent()?;
    fs::create_dir_all(folder).ok()?;
    let mut temp = tempfile::NamedTempFile::new_in(folder).ok()?;
    parts.iter().try_for_each(|part| temp.write_all(part)).ok()?;
    temp.persist(path).ok().map(drop)
}

/// Removes the oldest files of a folder, until the rest fit.
fn prune(folder: &Path, files: usize, bytes: u64) {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut found: Vec<_> = entries.filter_map(|it| Some((platform::stamp(&it.metadata().ok()?), it.path()))).collect();
    found.sort_by_key(|(stamp, _)| std::cmp::Reverse(stamp.modified));
    let mut total = 0;
    for (index, (stamp, path)) in found.iter().enumerate() {
        total += stamp.size;
        if index >= files || total > bytes {
            let _ = fs::remove_file(path);
        }
    }
}
