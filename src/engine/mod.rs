//! The one pipeline: proposal, plan, static gates, transaction, tests, verdict.

mod apply;
mod edit;
mod evidence;
mod references;
mod report;
mod settle;
mod static_gates;
mod validation;

pub use apply::{Options, Validation, apply, screen, unreached_lines};
pub use edit::Edit;
pub use report::{Failure, Report};
pub use settle::{Action, Settled, recover, undo};
pub use static_gates::objections;

/// Takes prose for the user, such as a warning.
pub type Notify<'a> = &'a dyn Fn(&str);
