//! Everything that depends on the operating system, which is a Unix.

mod opens;
mod sandbox;
mod unix;

pub use opens::Opens;
pub use sandbox::{confined, has_sandbox, open_files};
pub use unix::*;

use std::io::{self, Read};
use std::path::Path;

use serde::{Deserialize, Serialize};

/// Who may use a file.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Access {
    pub mode: u32,
    pub uid: u32,
    pub gid: u32,
}

/// What changes whenever a file does. Times are in nanoseconds since 1970.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Stamp {
    pub size: u64,
    pub inode: u64,
    pub modified: i64,
    /// Unlike `modified`, no program can set it.
    pub changed: i64,
}

/// The present, as a `Stamp` counts time.
pub fn now() -> i64 {
    std::time::UNIX_EPOCH.elapsed().map_or(0, |time| time.as_nanos() as i64)
}

impl Stamp {
    /// Whether an edit after `read_at` is sure to change it. Some file systems keep time in steps of two seconds.
    pub fn is_settled(&self, read_at: i64) -> bool {
        self.changed.max(self.modified) < read_at - 2_100_000_000
    }
}

/// Inside a git hook, these variables would aim a child's git at the user's checkout, wherever it runs.
pub fn forget_repository(command: &mut std::process::Command) {
    for name in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX"] {
        command.env_remove(name);
    }
}

/// bridge's folder under an XDG variable, or else under `fallback` in the home folder.
pub fn user_folder(variable: &str, fallback: &str) -> Option<std::path::PathBuf> {
    let named = std::env::var_os(variable).map(std::path::PathBuf::from).filter(|it| it.is_absolute());
    Some(named.or_else(|| Some(std::env::home_dir().filter(|it| it.is_absolute())?.join(fallback)))?.join("bridge"))
}

/// Replaces `buffer` with the file's first `limit` bytes.
pub fn read_start(path: &Path, limit: u64, buffer: &mut Vec<u8>) -> io::Result<()> {
    buffer.clear();
    open_to_read(path)?.take(limit).read_to_end(buffer).map(drop)
}
