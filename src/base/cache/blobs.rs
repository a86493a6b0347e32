//! Large values of which few are needed at a time. Each has a file of its own.

use std::path::PathBuf;

use super::{ENGINE, Key, checksum, prune};
use crate::base::platform;

const SHARDS: usize = 16;
const SHARD_BYTES: u64 = 32 << 20;
const SHARD_FILES: usize = 4000;
/// A shard is pruned about once for this much that is written to it.
const PRUNE_BYTES: u64 = 2 << 20;

/// The place of one value.
pub struct Blob {
    key: Key,
    path: PathBuf,
}

impl Blob {
    /// `None` if there is to be no cache.
    pub fn of(kind: &str, key: Key) -> Option<Blob> {
        ENGINE.as_ref()?;
        let shard = key as usize % SHARDS;
        Some(Blob { key, path: super::folder(kind)?.join(format!("{shard:x}/{key:032x}")) })
    }

    pub fn load<T: serde::de::DeserializeOwned>(&self) -> Option<T> {
        let mut stored = Vec::new();
        platform::read_start(&self.path, SHARD_BYTES, &mut stored).ok()?;
        let (sum, payload) = stored.split_first_chunk()?;
        if *sum != checksum(self.key, payload).to_le_bytes() {
            return None;
        }
        postcard::from_bytes(payload).ok()
    }

    pub fn store(&self, value: &impl serde::Serialize) {
        let Ok(payload) = postcard::to_stdvec(value) else { return };
        super::replace(&self.path, &[&checksum(self.key, &payload).to_le_bytes(), &payload]);
        // The key is as good as a die, and needs no count to be kept between runs.
        if (self.key >> 64) as u64 % PRUNE_BYTES < payload.len() as u64 {
            prune(self.path.parent().unwrap_or(&self.path), SHARD_FILES, SHARD_BYTES);
        }
    }
}
