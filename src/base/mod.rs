//! What any part of bridge may need, and that knows nothing of source code: refusals, text, processes, git and caches.

pub mod cache;
pub mod diff;
pub mod error;
pub mod exec;
pub mod fault;
pub mod git;
pub mod notify;
pub mod paths;
pub mod platform;
pub mod root;
pub mod template;
pub mod text;
