//! A proposal in, a plan of before-and-after contents out. This module never writes.

mod closest;
mod edit;
mod extract;
mod ignores;
mod patch;
mod plan;
mod proposal;
mod scope;

pub use extract::proposal as extract;
pub use ignores::Ignores;
pub use plan::{FileChange, Plan, drifted};
pub use proposal::{Action, Case, Form, Operation, PROPOSAL_BYTES, Proposal};
pub use scope::{Scope, is_protected_name, real_path};
