//! The one pipeline: proposal, plan, static gates, evidence, tests, transaction.

mod apply;
mod assuming;
mod comparing;
mod edit;
mod evidence;
mod job;
pub mod locks;
mod probing;
mod reach;
mod references;
mod report;
mod runs;
mod settle;
mod static_gates;
mod tester;
pub mod verify;

pub use apply::{Options, Validation, apply, screen};
pub use comparing::{Means, Scrutiny, compare_plan};
pub use edit::Edit;
pub use evidence::unreached_lines;
pub use job::{Gated, Job, Then};
pub use reach::{Reach, reach};
pub use report::{Failure, Report};
pub use settle::{Action, Settled, recover, settle, undo};
pub use static_gates::objections;
