//! Changes, and the places that they are written to: the user's files, git, scratch copies and the ledger.

pub mod change;
pub mod ledger;
pub mod repository;
pub mod scratch;
pub mod txn;
