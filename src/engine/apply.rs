//! `apply`: the four stages for one change, in the order in which its refusals are reported.

use super::job::{Job, Then};
use super::options::{Options, Validation};
use super::plan::{Asked, Planned};
use super::report::{Report, Stages};
use super::sifting::{self, Sifted};
use super::test::{Place, Tested};
use super::{judge, keep, plan, settle, test};
use crate::base::error::Result;
use crate::base::exec;
use crate::base::notify::Notify;
use crate::base::root::Root;
use crate::judge::reach::Lcov;
use crate::project::commands;
use crate::project::config::Settings;
use crate::project::packages::locks::is_lock;
use crate::project::scan::Workers;
use crate::store::change::{Proposal, Scope};
use crate::store::repository::Checkout;
use crate::store::txn;

/// A proposal that could not be read is reported like any other refusal, after a fault in the settings.
pub fn apply(root: &Root, proposal: Result<Proposal>, options: &Options, notify: Notify) -> Report {
    let mut stages = Stages::default();
    let ending = run(root, proposal, options, notify, &mut stages);
    Report::new(stages, ending.err())
}

/// Notes what each stage returns, up to the first that refuses.
fn run(root: &Root, proposal: Result<Proposal>, options: &Options, notify: Notify, stages: &mut Stages) -> Result<()> {
    let settings = &Settings::load(root, &options.flags)?;
    let coverage = options.coverage.as_ref().map(|path| Lcov::read(root, path)).transpose()?;
    let proposal = proposal?;
    stages.asked = Asked::by(&proposal, root);
    let checks = options.checks(root, settings, &stages.asked.files_touched)?;
    stages.command = commands::joined(&checks).as_deref().map(exec::mask);
    let scope = Scope::check(root, &proposal, options.allowed_paths.as_ref().or(settings.allowed_paths.as_ref()))?;

    let (mut checkout, mut _read_lock) = (None, None);
    if options.dry_run {
        _read_lock = txn::read_lock(root, options.wait)?;
        if let Some(warning) = txn::pending_warning(root) {
            notify(warning);
        }
    } else {
        let checkout = checkout.insert(Checkout::lock(root, options.wait)?);
        stages.recovered = settle::settle(checkout, options.wait, notify)?;
        if !checks.is_empty() {
            checkout.watch();
        }
    }
    let workers = &Workers::new(options.threads);
    let job = &mut Job::new(root, settings, options, workers, notify, checkout.as_ref());
    (job.coverage, job.tester.checks) = (coverage, checks);

    let planned = plan::plan(job, &proposal, &scope)?;

    if options.split {
        return keep_parts(job, planned, stages);
    }

    let judged = judge::judge(job, planned);
    stages.judgement = judged.judgement;
    let change = judged.verdict?;
    if options.dry_run {
        return Ok(());
    }

    if job.tester.checks.is_empty() && matches!(options.validation, Validation::FromSettings) {
        notify("found no validation command, so no test checks this change");
    }
    let tested = stages.tested.insert(test::test(job, &[&change], Then::Keep).remove(0));
    // A check may have been left out on the way.
    stages.command = job.shown_command();
    tested.verdict.clone()?;

    if tested.place == Place::Workspace {
        let kept = keep::keep(job, &change);
        stages.kept = kept.transaction;
        kept.result?;
    }
    Ok(())
}

fn keep_parts(job: &mut Job, planned: Planned, stages: &mut Stages) -> Result<()> {
    let Sifted { parts, attempt, .. } = sifting::split(job, planned)?;
    (stages.judgement, stages.tested, stages.parts) = (attempt.judgement, attempt.tested, Some(parts));
    let change = attempt.verdict?;
    stages.asked.files_touched =
        change.plan.files.iter().map(|file| file.path.clone()).filter(|it| !is_lock(it)).collect();
    if job.is_dry_run() {
        return Ok(());
    }
    // A trial in the root has been rolled back, and is not the transaction that keeps the change.
    let kept = keep::keep(job, &change);
    stages.kept.clone_from(&kept.transaction);
    if let Some(Tested { place: Place::Root { transaction }, .. }) = &mut stages.tested {
        *transaction = kept.transaction;
    }
    for part in stages.parts.iter_mut().flatten() {
        part.kept &= kept.result.is_ok();
    }
    kept.result
}
