//! Tests seldom load a sheet, a font or a translation, and a bundler does. So a package that loses one must still build.

use std::collections::BTreeSet;

use super::job::Job;
use super::options::Validation;
use super::references::References;
use crate::base::error::{Code, Refusal, Result};
use crate::base::exec::{self, Outcome, interrupt};
use crate::base::paths;
use crate::project::commands::{self, Extent, detect};
use crate::store::change::Plan;

/// A build that fails without the change says nothing about it.
pub fn check(job: &mut Job, plan: &Plan, references: &References) -> Result<()> {
    if job.is_dry_run() || matches!(job.options.validation, Validation::Skipped) {
        return Ok(());
    }
    let packages = references.resources.iter().filter_map(|it| references.index.project.node().around(&it.path).next());
    let is_installed = |folder: &str| {
        paths::folders_around(&paths::join(folder, "file"))
            .any(|it| job.root.path.join(it).join("node_modules").is_dir())
    };
    let folders: BTreeSet<_> = packages
        .filter(|it| it.dependencies.is_empty() || is_installed(&it.folder))
        .map(|it| it.folder.as_str())
        .collect();
    for command in folders.into_iter().filter_map(|folder| detect::build(job.root, folder)) {
        if job.tester.checks.iter().any(|it| it.command.contains(&command)) {
            continue;
        }
        (job.notify)(&format!("running {} in a workspace", exec::mask(&command)));
        if let Some(outcome) = run(job, &command, plan)?.filter(|it| !it.passed())
            && run(job, &command, &Plan::default())?.is_some_and(|it| it.passed())
        {
            let message = format!("`{}` {}", exec::mask(&command), commands::describe(&outcome));
            return Err(Refusal::new(Code::ValidationFailed, message, "Keep what the build needs."));
        }
    }
    Ok(())
}

/// `None` if there is no workspace.
fn run(job: &mut Job, command: &str, plan: &Plan) -> Result<Option<Outcome>> {
    let limit = job.tester.limit;
    let tried = job.tester.lab.run(&[plan], &|_, dir| dir.run_check(command, Extent::Whole, limit))?;
    interrupt::check()?;
    Ok(tried.and_then(|mut it| it.pop()).map(|it| it.result))
}
