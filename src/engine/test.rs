//! The third stage: the project's own checks, in workspaces where that is asked for and can be done.

use super::job::{Job, Then, Written};
use super::judge::Gated;
use super::keep;
use super::runs::{BenchmarkFields, Runs};
use super::tester::Trial;
use crate::base::error::{Code, Refusal, Result};
use crate::base::exec::interrupt;
use crate::store::scratch::WorkDir;

#[derive(Clone, PartialEq)]
pub enum Place {
    Workspace,
    /// With the id of the transaction that put the change there, if one did.
    Root {
        transaction: Option<String>,
    },
}

pub struct Tested {
    pub place: Place,
    pub(super) runs: Runs,
    pub(super) benchmark: Option<BenchmarkFields>,
    pub verdict: Result<()>,
}

impl Tested {
    fn refused(place: Place, refusal: Refusal) -> Tested {
        Tested { place, runs: Runs::default(), benchmark: None, verdict: Err(refusal) }
    }
}

/// One result for each change. Each change must hold those before it. A change that has to be tested in the root, and
/// passes there, stays if `then` says so: keeping it later would let it leave the tree in between.
pub fn test(job: &mut Job, changes: &[&Gated], then: Then) -> Vec<Tested> {
    if job.options.isolated && !job.tester.checks.is_empty() && !changes.is_empty() {
        match in_workspaces(job, changes) {
            Ok(Some(tested)) => return tested,
            Ok(None) => {}
            Err(refusal) => {
                return changes.iter().map(|_| Tested::refused(Place::Workspace, refusal.clone())).collect();
            }
        }
    }
    let mut all: Vec<Tested> = Vec::new();
    for change in changes {
        let earlier = all.last().map_or(Ok(()), |it| it.verdict.clone());
        all.push(match earlier.and_then(|()| job.check_root_is_allowed()) {
            Ok(()) => in_root(job, change, then),
            Err(refusal) => Tested::refused(Place::Root { transaction: None }, refusal),
        });
    }
    all
}

/// Tests each change in a workspace of its own. `None` if that cannot be done.
fn in_workspaces(job: &mut Job, changes: &[&Gated]) -> Result<Option<Vec<Tested>>> {
    let trials: Vec<_> = changes.iter().map(|it| Trial { plan: &it.plan, tests: &it.tests }).collect();
    let all_runs = job.tester.run_isolated(&trials)?;
    job.checkout().check(None)?;
    let Some(all_runs) = all_runs else { return Ok(None) };
    let mut all = Vec::new();
    for (change, runs) in changes.iter().zip(all_runs) {
        let (mut verdict, mut benchmark) = (runs.verdict(job.tester.limit), None);
        if let Some(command) = &job.options.benchmark
            && verdict.is_ok()
        {
            let limit = job.tester.limit;
            let work = |_, dir: &WorkDir| dir.run_script(&dir.translate(command), limit, &[]);
            let tried = job.tester.lab.run(&[&change.plan], &work).ok().flatten().and_then(|mut tried| tried.pop());
            benchmark = Some(tried.map(|tried| tried.result.into()).unwrap_or_default());
            verdict = interrupt::check();
        }
        let verdict = verdict.and_then(|()| change.metric_verdict.clone());
        all.push(Tested { place: Place::Workspace, runs, benchmark, verdict });
    }
    Ok(Some(all))
}

/// Writes the change to the root, and tests it there.
fn in_root(job: &mut Job, change: &Gated, then: Then) -> Tested {
    loop {
        let (mut runs, mut benchmark) = (Runs::default(), None);
        let mut work = |job: &mut Job| {
            if !job.tester.checks.is_empty() {
                runs = job.tester.run_in_root()?;
                runs.verdict(job.tester.limit)?;
            }
            if let Some(command) = &job.options.benchmark {
                let outcome = WorkDir::root(job.root).run_script(command, job.tester.limit, &[]);
                benchmark = Some(outcome.map(Into::into).unwrap_or_default());
            }
            change.metric_verdict.clone()
        };
        let written = match then {
            Then::Keep => keep::write(job, change, &mut work),
            Then::RollBack => job.transact(&change.plan, then, &mut work),
        };
        let is_rolled_back = written.is_rolled_back();
        let Written { transaction, result: mut verdict } = written;
        if is_rolled_back && verdict.as_ref().is_err_and(|refusal| refusal.code != Code::CheckoutChanged) {
            match job.tester.excuses_failure(&runs) {
                Ok(true) => continue,
                Ok(false) => {}
                Err(refusal) => verdict = Err(refusal),
            }
        }
        return Tested { place: Place::Root { transaction }, runs, benchmark, verdict };
    }
}
