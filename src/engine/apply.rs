//! `apply`, in the order in which its refusals are reported.

use std::path::PathBuf;

use super::job::{Job, Then};
use super::report::Report;
use super::{Scrutiny, settle, static_gates};
use crate::base::error::{Code, Refusal, Result};
use crate::base::exec;
use crate::base::notify::Notify;
use crate::base::root::Root;
use crate::graph::index::View;
use crate::judge::gate::metric;
use crate::judge::reach::Lcov;
use crate::project::commands::{self, Check};
use crate::project::config::{Flags, PathSet, Settings, Simpler};
use crate::project::scan::Workers;
use crate::store::change::{Plan, Proposal, Scope};
use crate::store::repository::Checkout;
use crate::store::{scratch, txn};

#[derive(Clone, Default)]
pub enum Validation {
    #[default]
    FromSettings,
    Checks(Vec<Check>),
    Skipped,
}

/// What is `None` comes from the settings.
#[derive(Clone, Default)]
pub struct Options {
    pub flags: Flags,
    pub allowed_paths: Option<PathSet>,
    pub validation: Validation,
    pub timeout_ms: Option<u64>,
    pub benchmark: Option<String>,
    pub require_simplify: bool,
    /// Needs `require_simplify`.
    pub require_evidence: bool,
    /// Needs `require_simplify`.
    pub scrutiny: Scrutiny,
    pub simpler: Option<Simpler>,
    pub coverage: Option<PathBuf>,
    pub threads: Option<usize>,
    pub fail_fast: bool,
    /// Test in a workspace, and write the root only to keep the change.
    pub isolated: bool,
    pub lab: scratch::Options,
    pub dry_run: bool,
    /// The input is a unified diff.
    pub is_patch: bool,
    pub wait: bool,
    pub run: Option<String>,
}

pub fn apply(root: &Root, proposal: &[u8], options: &Options, notify: Notify) -> Report {
    let mut report = Report::default();
    if let Err(refusal) = attempt(root, proposal, options, notify, &mut report) {
        report.failure.set(refusal);
    }
    report
}

fn attempt(root: &Root, proposal: &[u8], options: &Options, notify: Notify, report: &mut Report) -> Result<()> {
    let settings = &Settings::load(root, &options.flags)?;
    let coverage = options.coverage.as_ref().map(|path| Lcov::read(root, path)).transpose()?;
    let proposal = if options.is_patch { Proposal::from_patch(proposal) } else { Proposal::parse(proposal) }?;
    report.operation_count = proposal.operations.len();
    report.files_touched = Scope::touched(root, &proposal);
    let checks = choose_checks(root, settings, options, &report.files_touched)?;
    report.validation_command = commands::joined(&checks).as_deref().map(exec::mask);
    let scope = Scope::check(root, &proposal, options.allowed_paths.as_ref().or(settings.allowed_paths.as_ref()))?;

    let (mut checkout, mut _read_lock) = (None, None);
    if options.dry_run {
        _read_lock = txn::read_lock(root, options.wait)?;
        if let Some(warning) = txn::pending_warning(root) {
            notify(warning);
        }
    } else {
        let checkout = checkout.insert(Checkout::lock(root, options.wait)?);
        report.recovered = settle(checkout, options.wait, notify, &mut report.failure)?;
        if !checks.is_empty() {
            checkout.watch();
        }
    }
    let workers = &Workers::new(options.threads);
    let mut job = Job::new(root, settings, options, workers, notify, checkout.as_ref());
    (job.coverage, job.tester.checks) = (coverage, checks);
    let gated = job.gate(&proposal, &scope, report)?;
    if options.dry_run {
        return Ok(());
    }
    if job.tester.checks.is_empty() && matches!(options.validation, Validation::FromSettings) {
        notify("found no validation command, so no test checks this change");
    }
    let is_isolated = options.isolated && !job.tester.checks.is_empty();
    let verdicts = if is_isolated { job.test_isolated(&mut [(&gated, report)])? } else { None };
    let result = match verdicts.and_then(|mut verdicts| verdicts.pop()) {
        Some(verdict) => verdict.and_then(|()| job.keep(&gated, report)),
        None => job.test_in_root(&gated, Then::Keep, report),
    };
    // A check may have been left out on the way.
    report.validation_command = job.tester.command().as_deref().map(exec::mask);
    if !report.applied {
        report.validated = None;
    }
    result
}

/// The plan of a proposal that passes the gates which look only at its own files. It runs nothing. The caller vouches for what
/// it does to the tests in `own_tests_only`.
pub fn screen(
    root: &Root,
    view: &View,
    command: Option<&str>,
    proposal: &[u8],
    own_tests_only: Vec<&str>,
    simpler: Simpler,
) -> Result<Plan> {
    let (proposal, settings) = (Proposal::parse(proposal)?, view.settings);
    let plan = Plan::new(&proposal, &Scope::check(root, &proposal, settings.allowed_paths.as_ref())?)?;
    let subjects: Vec<_> =
        plan.files.iter().map(|file| static_gates::subject(view.project, settings, file, &[])).collect();
    static_gates::check_files(root, settings, command, &subjects, own_tests_only)?;
    metric::check(&metric::measure(&subjects, simpler))?;
    Ok(plan)
}

pub(super) fn choose_checks(
    root: &Root,
    settings: &Settings,
    options: &Options,
    paths: &[String],
) -> Result<Vec<Check>> {
    let found = match &options.validation {
        Validation::Skipped => return Ok(Vec::new()),
        Validation::Checks(checks) => checks.clone(),
        // With no path inside the root, ask what checks the root as a whole.
        Validation::FromSettings if paths.is_empty() => commands::for_paths(root, settings, &[String::new()]),
        Validation::FromSettings => commands::for_paths(root, settings, paths),
    };
    if found.is_empty() && options.require_simplify {
        let hint = "Pass --validate 'COMMAND', or set `validate = \"COMMAND\"` in bridge.toml. To go without tests, pass --no-validate.";
        return Err(Refusal::new(Code::NoValidation, "found no command that tests this project", hint));
    }
    Ok(found)
}
