//! The one pipeline. A change goes through four stages: `plan`, `judge`, `test` and `keep`. Each returns what it found,
//! and `report` is made from that.

mod apply;
mod assuming;
mod comparing;
mod edit;
mod evidence;
mod failure;
mod inquiry;
mod job;
mod judge;
mod keep;
pub mod locks;
mod options;
mod parts;
mod plan;
mod probing;
mod reach;
mod references;
mod report;
mod runs;
mod settle;
mod sift;
mod sifting;
mod static_gates;
mod test;
mod tester;
pub mod verify;

pub use apply::apply;
pub use comparing::{Means, compare_plan};
pub use edit::Edit;
pub use evidence::{reached_in_functions, unreached_lines};
pub use failure::Failure;
pub use job::{Job, Then};
pub use judge::{Gated, judge};
pub use keep::keep;
pub use options::{Options, Scrutiny, Validation};
pub use plan::{Asked, plan};
pub use reach::{Reach, reach};
pub use report::{Report, Stages};
pub use settle::{Action, Settled, recover, settle, undo};
pub use sift::sift;
pub use static_gates::{objections, screen};
pub use test::test;
