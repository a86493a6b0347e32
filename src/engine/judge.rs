//! The second stage: the gates that come before the tests. They are the static gates, the metric gate, the linters, the
//! behaviour gate and the evidence gate, in that order.

use std::collections::BTreeSet;

use super::assuming::{self, Assumed};
use super::comparing::{Means, Proven};
use super::inquiry::Shown;
use super::job::Job;
use super::options::Scrutiny;
use super::plan::Planned;
use super::references::References;
use super::{building, evidence, linting, locks, static_gates};
use crate::base::error::Result;
use crate::judge::behaviour::{Compared, Comparison, Counterexample, Finder, Goal};
use crate::judge::gate::behaviour::{self, Fault};
use crate::judge::gate::evidence::{Class, Evidence};
use crate::judge::gate::metric::{self, Measurement, Verdict};
use crate::judge::gate::{self, Subject};
use crate::judge::pieces::{self, Piece};
use crate::project::commands::runners::Test;
use crate::project::packages::locks::is_lock;
use crate::store::change::{Case, Plan};
use crate::store::txn;

/// What the gates have found out, up to the first that refused.
#[derive(Default)]
pub struct Judgement {
    /// Only in a dry run.
    pub diff: Option<String>,
    pub measurement: Option<Measurement>,
    pub simplify_verdict: Option<Verdict>,
    pub behaviour: Option<Vec<Compared>>,
    pub counterexample: Option<Counterexample>,
    pub evidence: Option<Vec<Evidence>>,
    /// A dry run left out what only a run could tell.
    pub evidence_pending: bool,
    /// All the code that the behaviour gate or the evidence gate has refused.
    pub faults: Vec<Fault>,
    pub differences: Vec<Difference>,
    pub probe_runs: u32,
    /// The linters and type checkers that have found nothing new.
    pub linters: Vec<String>,
    /// The lock files that were added to the plan.
    pub locks: Vec<String>,
}

/// A counterexample, with the functions whose changed lines ran in it. Any of them may be its cause.
#[derive(Clone)]
pub struct Difference {
    pub counterexample: Counterexample,
    /// The likeliest come first.
    pub suspects: Vec<Compared>,
}

/// Whether the gates run that ask what a change means: the behaviour gate and the evidence gate.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Meaning {
    Checked,
    /// It has been, for a change that holds this one.
    Skipped,
}

/// A change that has passed the gates which come before the tests.
pub struct Gated<'a> {
    pub plan: Plan,
    /// The metric gate's, which falls due only after the tests.
    pub(super) metric_verdict: Result<()>,
    pub(super) references: Option<References<'a>>,
    /// The tests that are known to reach it.
    pub(super) tests: BTreeSet<Test>,
    /// The evidence gate has found all of it dead.
    pub(super) is_dead_code: bool,
    /// When its files were read.
    pub(super) read_at: i64,
}

pub struct Judged<'a> {
    pub judgement: Judgement,
    pub verdict: Result<Gated<'a>>,
}

pub fn judge<'a>(job: &mut Job<'a>, planned: Planned) -> Judged<'a> {
    judge_with(job, planned, Meaning::Checked)
}

pub(super) fn judge_with<'a>(job: &mut Job<'a>, planned: Planned, meaning: Meaning) -> Judged<'a> {
    let earlier_probe_runs = job.tester.probe_runs;
    let mut gates = Gates { job, cases: planned.cases, judgement: Judgement::default() };
    let verdict = gates.pass(planned, meaning);
    let probe_runs = gates.job.tester.probe_runs - earlier_probe_runs;
    Judged { judgement: Judgement { probe_runs, ..gates.judgement }, verdict }
}

/// Which differences of a sift are still there with nothing but `plan`.
pub(super) fn recheck(job: &mut Job, plan: &Plan, cases: &[Case], finders: &[Finder]) -> Result<Vec<Difference>> {
    let assumptions = [&job.settings.assumptions[..], &job.constants].concat();
    let assumed = assuming::plans(plan, &assumptions)?.filter(|_| job.options.scrutiny == Scrutiny::Require);
    let plan = assumed.as_ref().map_or(plan, |it| &it.substituted);
    let references = References::load(job.root, job.settings, plan, job.workers);
    let memory = job.memory.clone().unwrap_or_default();
    let goal = Goal::Recheck(&memory, finders);
    Ok(differences(&compare(job, goal, (plan, cases), &references, &Proven::new(&references))?))
}

fn compare(
    job: &mut Job,
    goal: Goal,
    (plan, cases): (&Plan, &[Case]),
    references: &References,
    proven: &Proven,
) -> Result<Comparison> {
    let Job { root, settings, workers, notify, .. } = *job;
    let tester = &mut job.tester;
    let command = &tester.command().unwrap_or_default();
    let means = Means { root, settings, workers, command, limit: tester.limit, notify, goal };
    let comparison = proven.compare(means, plan, references, cases, &mut tester.lab)?;
    tester.runs += comparison.test_runs;
    Ok(comparison)
}

fn differences(comparison: &Comparison) -> Vec<Difference> {
    let mut differences = Vec::new();
    for (numbers, counterexample) in comparison.counterexamples() {
        let mut suspects: Vec<_> = numbers.iter().map(|it| comparison.functions[*it].clone()).collect();
        // What has run often with no difference is mostly on the way to the wrong function.
        suspects.sort_by_key(|it| (it.inputs, it.function != counterexample.function));
        differences.push(Difference { counterexample: counterexample.clone(), suspects });
    }
    differences
}

struct Gates<'j, 'a> {
    job: &'j mut Job<'a>,
    cases: &'j [Case],
    judgement: Judgement,
}

impl<'a> Gates<'_, 'a> {
    fn pass(&mut self, planned: Planned, meaning: Meaning) -> Result<Gated<'a>> {
        let Planned { mut plan, claims_metrics, read_at, .. } = planned;
        let Job { root, settings, options, workers, .. } = *self.job;
        if self.job.is_dry_run() {
            self.judgement.diff = Some(plan.diff());
        }
        let (mut references, mut metric_verdict, mut tests) = (None, Ok(()), BTreeSet::new());
        if options.require_simplify {
            let references = references.insert(References::load(root, settings, &plan, workers));
            let command = self.job.tester.command();
            let subjects =
                static_gates::check(root, settings, command.as_deref(), &plan, references, options.scrutiny)?;
            let measurement = self.measure(&subjects);
            metric_verdict = metric::check(measurement);
            self.judgement.simplify_verdict = Some(measurement.verdict);
            if options.fail_fast || self.job.is_dry_run() || options.scrutiny != Scrutiny::None {
                metric_verdict.clone()?;
            }
            self.judgement.linters = linting::lint(self.job, &references.index.project, &plan)?;
            if meaning == Meaning::Checked {
                tests = self.check_meaning(&plan, references)?;
            }
            building::check(self.job, &plan, references)?;
            if !self.job.is_dry_run() {
                let project = &references.index.project;
                locks::update(root, project, self.job.allowed_paths(), &mut plan, self.job.tester.limit)?;
                let paths = plan.files.iter().map(|file| file.path.clone());
                self.judgement.locks = paths.filter(|path| is_lock(path)).collect();
            }
        } else if claims_metrics {
            self.measure(&plan.files.iter().map(|file| Subject::new(file, &[])).collect::<Vec<_>>());
        }
        txn::check_writable(&plan)?;
        let is_dead_code =
            self.judgement.evidence.as_ref().is_some_and(|all| all.iter().all(|it| it.class == Class::Dead));
        Ok(Gated { plan, metric_verdict, references, tests, is_dead_code, read_at })
    }

    fn measure(&mut self, subjects: &[Subject]) -> &Measurement {
        let simpler = self.job.options.simpler.unwrap_or(self.job.settings.simpler);
        self.judgement.measurement.insert(metric::measure(subjects, simpler))
    }

    /// Runs the behaviour gate and the evidence gate, as far as they are asked for. Returns the tests that are known to
    /// reach the change.
    fn check_meaning(&mut self, plan: &Plan, references: &References) -> Result<BTreeSet<Test>> {
        let options = self.job.options;
        let assumptions = [&self.job.settings.assumptions[..], &self.job.constants].concat();
        if let Some(assumed) = assuming::plans(plan, &assumptions)?
            && options.scrutiny == Scrutiny::Require
        {
            self.check_assumed(&assumed)?;
        } else if options.require_evidence {
            let shown = self.check_behaviour(plan, references)?;
            return self.check_evidence(plan, references, shown);
        } else if options.scrutiny != Scrutiny::None {
            self.check_behaviour(plan, references)?;
        }
        Ok(BTreeSet::new())
    }

    fn check_behaviour(&mut self, plan: &Plan, references: &References) -> Result<Shown> {
        let scrutiny = self.job.options.scrutiny;
        if scrutiny == Scrutiny::None {
            return Ok(Shown::without_runs(pieces::of(&references.revisions, &references.before())));
        }
        let proven = Proven::new(references);
        if self.job.is_dry_run() {
            return Ok(Shown::without_runs(proven.pieces));
        }
        let comparison = self.compare(plan, references, &proven)?;
        if scrutiny == Scrutiny::Require {
            self.judgement.evidence = Some(proven.evidence(references, &comparison));
            self.check_observed(&comparison)?;
        }
        Ok(Shown { pieces: proven.pieces, compared: comparison.hits.into_iter().map(|[old, _]| old).collect() })
    }

    fn check_evidence(&mut self, plan: &Plan, references: &References, shown: Shown) -> Result<BTreeSet<Test>> {
        let gathered = evidence::gather(self.job, plan, references, shown)?;
        let unreached = gathered.evidence.iter().filter(|it| it.class == Class::Unreached);
        self.judgement.faults = unreached.map(|it| (it.path.clone(), it.line..=it.end_line)).collect();
        self.judgement.evidence_pending = gathered.is_pending;
        gate::evidence::check(self.judgement.evidence.insert(gathered.evidence), gathered.trouble.as_deref())?;
        Ok(gathered.tests)
    }

    /// The tests run the flag as it is, so what they reach is no evidence here. What the change does beyond folding the flag
    /// must be dead, proven or compared.
    fn check_assumed(&mut self, assumed: &Assumed) -> Result<()> {
        let Job { root, settings, workers, .. } = *self.job;
        if !self.job.is_dry_run() {
            let references = References::load(root, settings, &assumed.substituted, workers);
            self.compare(&assumed.substituted, &references, &Proven::new(&references))?;
        }
        let references = References::load(root, settings, &assumed.folded, workers);
        let proven = Proven::new(&references);
        let mut comparison = Comparison::none(references.revisions.len());
        if proven.pieces.iter().flatten().any(Piece::needs_a_run) {
            if self.job.is_dry_run() {
                self.judgement.evidence_pending = true;
                return Ok(());
            }
            comparison = self.compare(&assumed.folded, &references, &proven)?;
            self.check_observed(&comparison)?;
        }
        let trouble = "Under --assume the tests vouch for nothing, and lines are counted with the flag folded.";
        gate::evidence::check(self.judgement.evidence.insert(proven.evidence(&references, &comparison)), Some(trouble))
    }

    /// Runs the old code and the new on the same inputs, and refuses a difference.
    fn compare(&mut self, plan: &Plan, references: &References, proven: &Proven) -> Result<Comparison> {
        let memory = self.job.memory.take();
        let goal = memory.as_ref().map_or(Goal::First, Goal::Each);
        let compared = compare(self.job, goal, (plan, self.cases), references, proven);
        self.job.memory = memory.map(|before| compared.as_ref().map_or(before, |it| it.memory.clone()));
        let comparison = compared?;
        self.judgement.behaviour = Some(comparison.functions.clone());
        self.judgement.counterexample = comparison.counterexample().cloned();
        self.judgement.differences = differences(&comparison);
        if let Some(counterexample) = comparison.counterexample() {
            let differing = proven.changed.iter().filter(|it| it.name == counterexample.function && !it.is_equivalent);
            self.judgement.faults = differing.filter_map(|it| behaviour::lines_of(it, &references.revisions)).collect();
        }
        behaviour::check(comparison.counterexample())?;
        Ok(comparison)
    }

    fn check_observed(&mut self, comparison: &Comparison) -> Result<()> {
        let unobserved = comparison.functions.iter().filter(|it| !it.is_observed);
        self.judgement.faults = unobserved.filter_map(|it| it.fault()).collect();
        behaviour::check_observed(&comparison.functions)
    }
}
