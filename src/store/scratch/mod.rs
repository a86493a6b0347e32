//! Scratch copies of the user's tree, in which all unproven and instrumented code runs.
//!
//! A `Tree` lists the checkout, a `Workspace` mirrors it by difference, and a [`WorkDir`] runs commands there as if it
//! were the checkout. The [`Lab`] hands out workspaces, and gives them up for a command that uses the checkout's code.

mod lab;
mod mirror;
mod redirect;
mod repository;
mod storage;
mod tree;
mod work_dir;

pub use lab::{Lab, Options, Tried};
pub use mirror::Difference;
pub use redirect::move_paths;
pub use storage::remove;
pub use tree::{Fingerprint, is_cache};
pub use work_dir::WorkDir;
