//! `sift`: of the work in the tree, the parts that pass become commits on a new branch. The user's files and branch stay.

use super::diff;
use crate::base::error::Result;
use crate::base::git::Git;
use crate::base::notify::Notify;
use crate::base::root::Root;
use crate::engine::{self, Options, Report};
use crate::store::change::Case;
use crate::store::repository::branch;

pub fn sift(
    root: &Root,
    revision: Option<&str>,
    name: Option<&str>,
    options: &Options,
    cases: &[Case],
    notify: Notify,
) -> Result<Report> {
    let git = Git::of(root)?;
    let base = diff::fork_point(&git, revision.unwrap_or("HEAD"), "HEAD")?;
    if let Some(name) = name {
        branch::check_new(&git, name)?;
    }
    let (mut report, steps) = engine::sift(root, options, cases, notify, || diff::all_files(&git, root, &base));
    if let (Some(name), None) = (name, report.failure.error_code) {
        let commits = steps.iter().map(|step| (&step.plan, step.message.as_str()));
        report.commits = branch::create(&git, root, name, &base, commits)?;
    }
    Ok(report)
}
