//! `apply`, in the order in which its refusals are reported.

use std::path::PathBuf;
use std::time::Duration;

use super::references::References;
use super::report::{MetricFields, Report};
use super::{Notify, evidence, settle, static_gates, validation};
use crate::change::{Plan, Proposal, Scope};
use crate::config::{PathSet, Root, Settings};
use crate::error::{Code, Refusal, Result};
use crate::exec::{self, interrupt};
use crate::gate::{Subject, metric};
use crate::reach::Lcov;
use crate::scan::Workers;
use crate::txn::{self, Store, Transaction};

#[derive(Clone, Default)]
pub enum Validation {
    #[default]
    FromSettings,
    Command(String),
    Skipped,
}

/// What is `None` comes from the settings.
#[derive(Clone, Default)]
pub struct Options {
    pub allowed_paths: Option<PathSet>,
    pub validation: Validation,
    pub timeout_ms: Option<u64>,
    pub benchmark: Option<String>,
    pub require_simplify: bool,
    /// Needs `require_simplify`.
    pub require_evidence: bool,
    pub coverage: Option<PathBuf>,
    pub threads: Option<usize>,
    pub fail_fast: bool,
    pub dry_run: bool,
    /// The input is a unified diff.
    pub is_patch: bool,
    pub wait: bool,
    pub run: Option<String>,
}

/// One call of `apply`.
pub(super) struct Job<'a> {
    pub root: &'a Root,
    pub options: &'a Options,
    pub settings: &'a Settings,
    pub command: Option<String>,
    pub coverage: Option<Lcov>,
    pub workers: &'a Workers,
    pub notify: Notify<'a>,
}

pub fn apply(root: &Root, proposal: &[u8], options: &Options, notify: Notify) -> Report {
    let mut report = Report::default();
    if let Err(refusal) = attempt(root, proposal, options, notify, &mut report) {
        report.failure.set(refusal);
    }
    report
}

fn attempt(root: &Root, proposal: &[u8], options: &Options, notify: Notify, report: &mut Report) -> Result<()> {
    let settings = &Settings::load(root)?;
    let coverage = options.coverage.as_ref().map(|path| Lcov::read(root, path)).transpose()?;
    let proposal = if options.is_patch { Proposal::from_patch(proposal) } else { Proposal::parse(proposal) }?;
    report.operation_count = proposal.operations.len();
    report.files_touched = Scope::touched(root, &proposal);
    let command = choose_command(root, settings, options, &report.files_touched)?;
    report.validation_command = command.as_deref().map(exec::mask);
    let scope = Scope::check(root, &proposal, options.allowed_paths.as_ref().or(settings.allowed_paths.as_ref()))?;
    let workers = &Workers::new(options.threads);
    let job = Job { root, options, settings, command, coverage, workers, notify };

    let (mut store, mut _lock) = (None, None);
    if options.dry_run {
        _lock = txn::read_lock(root, options.wait)?;
        txn::pending_warning(root).into_iter().for_each(notify);
    } else {
        let (opened, recovered) = settle::open(root, options.wait, notify, &mut report.failure)?;
        (store, report.recovered) = (Some(opened), recovered.map(|restored| restored.transaction));
    }
    let plan = Plan::new(&proposal, &scope)?;
    report.diff = options.dry_run.then(|| plan.diff());
    let references = options.require_simplify.then(|| References::load(root, job.settings, &plan, workers));
    let verdict = job.judge(&proposal, &plan, references.as_ref(), report)?;
    if options.fail_fast || options.dry_run {
        verdict.clone()?;
    }
    let references = references.filter(|_| options.require_evidence);
    references.iter().try_for_each(|references| evidence::check(&job, &plan, references, store.as_ref(), report))?;
    let Some(store) = store else { return txn::check_writable(&plan) };
    let reach = references.as_ref().and_then(|references| evidence::to_carry(&job, references, report));
    job.transact(&store, &plan, verdict, report)?;
    references.zip(reach).into_iter().for_each(|(references, reach)| evidence::carry(&job, &references, reach));
    Ok(())
}

/// The plan of a proposal that passes the gates which look only at its own files. It runs nothing.
pub fn screen(root: &Root, settings: &Settings, command: Option<&str>, proposal: &[u8]) -> Result<Plan> {
    let proposal = Proposal::parse(proposal)?;
    let plan = Plan::new(&proposal, &Scope::check(root, &proposal, settings.allowed_paths.as_ref())?)?;
    let mut subjects: Vec<_> = plan.files.iter().map(|file| Subject::new(file, &[])).collect();
    static_gates::check_files(root, settings, command, &mut subjects)?;
    metric::check(&metric::measure(&subjects))?;
    Ok(plan)
}

/// The lines of a file that hold code which `command` does not run, as ranges. The reach is remembered for `apply`.
pub fn unreached_lines(
    root: &Root,
    path: &str,
    command: &str,
    options: &Options,
    notify: Notify,
    report: &mut Report,
) -> Result<Vec<[u32; 2]>> {
    let (settings, workers) = (&Settings::load(root)?, &Workers::new(options.threads));
    let job = Job { root, options, settings, command: Some(command.to_owned()), coverage: None, workers, notify };
    let (store, _) = settle::open(root, options.wait, notify, &mut report.failure)?;
    let plan = Plan::untouched(root, path)?;
    evidence::unreached_lines(&job, &plan, &References::load(root, settings, &plan, workers), &store, report)
}

fn choose_command(root: &Root, settings: &Settings, options: &Options, paths: &[String]) -> Result<Option<String>> {
    let found = match &options.validation {
        Validation::Skipped => return Ok(None),
        Validation::Command(command) => return Ok(Some(command.clone())),
        // With no path inside the root, ask what checks the root as a whole.
        Validation::FromSettings if paths.is_empty() => settings.validation(root, &[String::new()]),
        Validation::FromSettings => settings.validation(root, paths),
    };
    if found.is_none() && options.require_simplify {
        let hint = "Pass --validate 'COMMAND', or set `validate = \"COMMAND\"` in bridge.toml. To go without tests, pass --no-validate.";
        return Err(Refusal::new(Code::NoValidation, "found no command that tests this project", hint));
    }
    Ok(found)
}

impl Job<'_> {
    pub fn timeout(&self) -> Duration {
        self.settings.timeout(self.options.timeout_ms)
    }

    /// Runs the static gates. The inner result is the metric gate's, which is known now but may fall due later.
    fn judge(
        &self,
        proposal: &Proposal,
        plan: &Plan,
        references: Option<&References>,
        report: &mut Report,
    ) -> Result<Result<()>> {
        if !self.options.require_simplify && !proposal.metric_claim.is_object() {
            return Ok(Ok(()));
        }
        let subjects = match references {
            Some(references) => {
                static_gates::check(self.root, self.settings, self.command.as_deref(), plan, references)?
            }
            None => plan.files.iter().map(|file| Subject::new(file, &[])).collect(),
        };
        let measurement = metric::measure(&subjects);
        report.metrics = Some(MetricFields::new(&measurement, &proposal.metric_claim));
        report.simplify_verdict = self.options.require_simplify.then_some(measurement.verdict);
        Ok(if self.options.require_simplify { metric::check(&measurement) } else { Ok(()) })
    }

    fn transact(&self, store: &Store, plan: &Plan, verdict: Result<()>, report: &mut Report) -> Result<()> {
        let mut transaction = Transaction::new(store, plan, self.options.run.as_deref())?;
        let written = transaction.write();
        report.applied = written.is_ok() || transaction.has_written();
        report.transaction = report.applied.then(|| transaction.id().to_owned());
        let outcome = written.and_then(|()| {
            validation::run(self, report)?;
            interrupt::check()?;
            verdict?;
            transaction.commit()
        });
        let Err(cause) = outcome else { return Ok(()) };
        let refusal = report.failure.after_rollback(cause, transaction.roll_back());
        report.rolled_back = report.applied && !refusal.code.is_fatal();
        if matches!(refusal.code, Code::Interrupted | Code::ManifestDrift | Code::WriteFailed) {
            report.validated = None;
        }
        Err(refusal)
    }
}
