//! Transactions: the only code that writes source files.
//!
//! While `journal` exists in the state folder, its transaction is undecided and recovery takes it back. It is durable
//! before the first file changes, and one rename, into `history/`, decides it.

mod caches;
mod disk;
mod history;
mod journal;
mod restore;
mod store;
mod undo;
mod watch;
mod write;

pub use caches::{compiled_copies, drop_stale};
pub use restore::Restored;
pub use store::{Store, acquire, open_lock, pending_warning, read_lock};
pub use undo::Undo;
pub use write::{Transaction, changed_meanwhile, check_writable};
