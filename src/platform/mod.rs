//! Everything that depends on the operating system.

#[cfg(unix)]
mod unix;
#[cfg(unix)]
pub use unix::*;

#[cfg(not(unix))]
compile_error!("bridge runs on Unix-like systems; on Windows, use WSL");

use serde::{Deserialize, Serialize};

/// Who may use a file.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Access {
    pub mode: u32,
    pub uid: u32,
    pub gid: u32,
}
