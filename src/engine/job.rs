//! The steps that a change goes through: gate, test, keep. `apply` takes them once, and `simplify` many times.

use std::collections::BTreeSet;

use super::assuming::{self, Assumed};
use super::comparing::{Means, Proven, Scrutiny};
use super::evidence::{self, Shown};
use super::references::References;
use super::report::{MetricFields, Report};
use super::runs::Runs;
use super::tester::{Tester, Trial};
use super::{Options, locks, static_gates};
use crate::base::error::{Code, Refusal, Result};
use crate::base::exec::interrupt;
use crate::base::notify::Notify;
use crate::base::platform;
use crate::base::root::Root;
use crate::judge::behaviour::Comparison;
use crate::judge::gate::{Subject, behaviour, metric};
use crate::judge::pieces::{self, Piece};
use crate::judge::reach::Lcov;
use crate::project::commands::runners::Test;
use crate::project::config::Settings;
use crate::project::packages::locks::is_lock;
use crate::project::scan::{self, Workers};
use crate::store::change::{Plan, Proposal, Scope};
use crate::store::repository::Checkout;
use crate::store::scratch::{Lab, Site};
use crate::store::txn::{self, Transaction};
use crate::syntax::rewrite::assumption::Assumption;

pub struct Job<'a> {
    pub root: &'a Root,
    pub settings: &'a Settings,
    pub options: &'a Options,
    pub workers: &'a Workers,
    pub notify: Notify<'a>,
    /// `None` for a dry run, which writes and runs nothing.
    pub checkout: Option<&'a Checkout>,
    pub coverage: Option<Lcov>,
    /// What follows from the settings' assumptions, for the change at hand.
    pub constants: Vec<Assumption>,
    pub tester: Tester<'a>,
}

/// A change that has passed the gates which come before the tests.
pub struct Gated<'a> {
    pub plan: Plan,
    /// The metric gate's, which falls due only after the tests.
    verdict: Result<()>,
    references: Option<References<'a>>,
    /// The tests that are known to reach it.
    tests: BTreeSet<Test>,
    /// When its files were read.
    read_at: i64,
}

/// What becomes of a change in the root if all goes well.
#[derive(Clone, Copy, PartialEq)]
pub enum Then {
    Keep,
    RollBack,
}

impl<'a> Job<'a> {
    /// It has no checks yet.
    pub fn new(
        root: &'a Root,
        settings: &'a Settings,
        options: &'a Options,
        workers: &'a Workers,
        notify: Notify<'a>,
        checkout: Option<&'a Checkout>,
    ) -> Self {
        let lab = Lab::new(root, settings, options.lab, notify);
        let tester = Tester::new(root, lab, settings.timeout(options.timeout_ms), notify);
        Job { root, settings, options, workers, notify, checkout, coverage: None, constants: Vec::new(), tester }
    }

    /// Plans a proposal, and runs the static gates and the evidence gate on it.
    pub fn gate(&mut self, proposal: &Proposal, scope: &Scope, report: &mut Report) -> Result<Gated<'a>> {
        let read_at = platform::now();
        self.tester.lab.refresh();
        let mut plan = Plan::new(proposal, scope)?;
        if self.checkout.is_none() {
            report.diff = Some(plan.diff());
        }
        let references =
            self.options.require_simplify.then(|| References::load(self.root, self.settings, &plan, self.workers));
        let verdict = self.judge(proposal, &plan, references.as_ref(), report)?;
        if self.options.fail_fast || self.checkout.is_none() || self.options.scrutiny != Scrutiny::None {
            verdict.clone()?;
        }
        let mut tests = BTreeSet::new();
        let is_judged = self.options.require_evidence || self.options.scrutiny != Scrutiny::None;
        let assumptions = [&self.settings.assumptions[..], &self.constants].concat();
        if let Some(assumed) =
            assuming::plans(&plan, &assumptions)?.filter(|_| self.options.scrutiny == Scrutiny::Require)
        {
            self.check_assumed(proposal, &assumed, report)?;
        } else if let Some(references) = references.as_ref().filter(|_| is_judged) {
            let shown = self.check_behaviour(proposal, &plan, references, report)?;
            if self.options.require_evidence {
                tests = evidence::check(self, &plan, references, shown, report)?;
            }
        }
        if let Some(references) = references.as_ref().filter(|_| self.checkout.is_some()) {
            let allowed = self.options.allowed_paths.as_ref().or(self.settings.allowed_paths.as_ref());
            locks::update(self.root, &references.index.project, allowed, &mut plan, self.tester.limit)?;
            let locks = plan.files.iter().filter(|file| is_lock(&file.path));
            report.files_touched.extend(locks.map(|file| file.path.clone()));
        }
        txn::check_writable(&plan)?;
        Ok(Gated { plan, verdict, references, tests, read_at })
    }

    /// The tests run the flag as it is, so what they reach is no evidence here. What the change does beyond folding the flag
    /// must be dead, proven or compared.
    fn check_assumed(&mut self, proposal: &Proposal, assumed: &Assumed, report: &mut Report) -> Result<()> {
        let references = References::load(self.root, self.settings, &assumed.substituted, self.workers);
        if self.checkout.is_some() {
            self.compare(proposal, &assumed.substituted, &references, &Proven::new(&references), report)?;
        }
        let references = References::load(self.root, self.settings, &assumed.folded, self.workers);
        let proven = Proven::new(&references);
        let mut comparison = Comparison::none(references.revisions.len());
        if proven.pieces.iter().flatten().any(Piece::needs_a_run) {
            if self.checkout.is_none() {
                report.evidence_pending = true;
                return Ok(());
            }
            comparison = self.compare(proposal, &assumed.folded, &references, &proven, report)?;
            behaviour::check_observed(&comparison.functions, &mut report.faults)?;
        }
        let trouble = "Under --assume the tests vouch for nothing, and lines are counted with the flag folded.";
        crate::judge::gate::evidence::check(
            report.evidence.insert(proven.evidence(&references, &comparison)),
            Some(trouble),
        )
    }

    /// Runs the old code and the new on the same inputs, and refuses a difference.
    fn compare(
        &mut self,
        proposal: &Proposal,
        plan: &Plan,
        references: &References,
        proven: &Proven,
        report: &mut Report,
    ) -> Result<Comparison> {
        let (Job { root, settings, workers, notify, .. }, command) =
            (&*self, &self.tester.command().unwrap_or_default());
        let means = Means { root, settings, workers, command, limit: self.tester.limit, notify: *notify };
        let comparison = proven.compare(means, plan, references, &proposal.cases, &mut self.tester.lab)?;
        self.tester.runs += comparison.test_runs;
        report.behaviour = Some(comparison.functions.clone());
        report.counterexample.clone_from(&comparison.counterexample);
        if let Some(counterexample) = &comparison.counterexample {
            let differing = proven.changed.iter().filter(|it| it.name == counterexample.function && !it.is_equivalent);
            report.faults = differing.filter_map(|it| behaviour::lines_of(it, &references.revisions)).collect();
        }
        behaviour::check(comparison.counterexample.as_ref())?;
        Ok(comparison)
    }

    /// Runs the behaviour gate.
    fn check_behaviour(
        &mut self,
        proposal: &Proposal,
        plan: &Plan,
        references: &References,
        report: &mut Report,
    ) -> Result<Shown> {
        let (revisions, scrutiny) = (&references.revisions, self.options.scrutiny);
        if scrutiny == Scrutiny::None {
            return Ok(Shown::without_runs(pieces::of(revisions, &references.before())));
        }
        let proven = Proven::new(references);
        if self.checkout.is_none() {
            return Ok(Shown::without_runs(proven.pieces));
        }
        let comparison = self.compare(proposal, plan, references, &proven, report)?;
        if scrutiny == Scrutiny::Require {
            report.evidence = Some(proven.evidence(references, &comparison));
            behaviour::check_observed(&comparison.functions, &mut report.faults)?;
        }
        Ok(Shown { pieces: proven.pieces, compared: comparison.hits.into_iter().map(|[old, _]| old).collect() })
    }

    /// Runs the static gates. The inner result is the metric gate's.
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
            Some(references) => static_gates::check(
                self.root,
                self.settings,
                self.tester.command().as_deref(),
                plan,
                references,
                self.options.scrutiny,
            )?,
            None => plan.files.iter().map(|file| Subject::new(file, &[])).collect(),
        };
        let measurement = metric::measure(&subjects, self.options.simpler.unwrap_or(self.settings.simpler));
        report.metrics = Some(MetricFields::new(&measurement, &proposal.metric_claim));
        report.simplify_verdict = self.options.require_simplify.then_some(measurement.verdict);
        Ok(if self.options.require_simplify { metric::check(&measurement) } else { Ok(()) })
    }

    fn checkout(&self) -> &'a Checkout {
        self.checkout.expect("a dry run ends with the gates")
    }

    /// Tests each change in a workspace of its own, and returns their verdicts. `None` if that cannot be done.
    pub fn test_isolated(&mut self, changes: &mut [(&Gated, &mut Report)]) -> Result<Option<Vec<Result<()>>>> {
        let trials: Vec<_> = changes.iter().map(|(it, _)| Trial { plan: &it.plan, tests: &it.tests }).collect();
        let tested = self.tester.run_isolated(&trials).and_then(|runs| self.checkout().check(None).map(|()| runs));
        let all_runs = match tested {
            Ok(Some(all_runs)) => all_runs,
            Ok(None) => return Ok(None),
            Err(refusal) => {
                for (_, report) in changes {
                    report.dropped_in_workspace(&refusal);
                }
                return Err(refusal);
            }
        };
        let mut verdicts = Vec::new();
        for ((gated, report), runs) in changes.iter_mut().zip(all_runs) {
            report.isolated = true;
            report.unread_files = runs.unread.clone().unwrap_or_default();
            let verdict = runs.judge(self.tester.limit, report).and_then(|()| self.benchmark_isolated(gated, report));
            let verdict = verdict.and_then(|()| gated.verdict.clone());
            if let Err(refusal) = &verdict {
                report.dropped_in_workspace(refusal);
            }
            verdicts.push(verdict);
        }
        Ok(Some(verdicts))
    }

    fn benchmark_isolated(&mut self, gated: &Gated, report: &mut Report) -> Result<()> {
        let (Some(command), limit) = (&self.options.benchmark, self.tester.limit) else { return Ok(()) };
        let work = |_, site: &Site| site.run_script(&site.translate(command), limit, &[]);
        let tried = self.tester.lab.run(&[&gated.plan], &work).ok().flatten().and_then(|mut tried| tried.pop());
        report.benchmark = Some(tried.map(|tried| tried.result.into()).unwrap_or_default());
        interrupt::check()
    }

    /// Fails if unproven code must stay out of the user's files, as it must unless the command or the user says otherwise.
    pub fn check_root_is_allowed(&self) -> Result<()> {
        if self.options.isolated { self.tester.lab.check_in_place() } else { Ok(()) }
    }

    /// Writes the change to the root, and tests it there.
    pub fn test_in_root(&mut self, gated: &Gated, then: Then, report: &mut Report) -> Result<()> {
        self.check_root_is_allowed()?;
        loop {
            let mut runs = Runs::default();
            let carried = if then == Then::Keep { self.reach_to_carry(gated, report) } else { None };
            let result = self.transact(&gated.plan, then, report, |job, report| {
                if !job.tester.checks.is_empty() {
                    runs = job.tester.run_in_root()?;
                    runs.judge(job.tester.limit, report)?;
                }
                if let Some(command) = &job.options.benchmark {
                    let outcome = Site::root(job.root).run_script(command, job.tester.limit, &[]);
                    report.benchmark = Some(outcome.map(Into::into).unwrap_or_default());
                }
                gated.verdict.clone()
            });
            match result {
                Ok(()) => {
                    evidence::carry(carried, &gated.plan, gated.references.as_ref());
                    return Ok(());
                }
                Err(refusal) if !report.rolled_back || refusal.code == Code::CheckoutChanged => return Err(refusal),
                Err(refusal) if !self.tester.excuses_failure(&runs)? => return Err(refusal),
                Err(_) => report.rolled_back = false,
            }
        }
    }

    fn reach_to_carry(&mut self, gated: &Gated, report: &Report) -> Option<evidence::Carried> {
        gated.references.as_ref().and_then(|_| evidence::to_carry(self, report))
    }

    /// Writes a change that has passed its tests.
    pub fn keep(&mut self, gated: &Gated, report: &mut Report) -> Result<()> {
        self.check_other_files(gated)?;
        let carried = self.reach_to_carry(gated, report);
        self.transact(&gated.plan, Then::Keep, report, |_, _| Ok(()))?;
        evidence::carry(carried, &gated.plan, gated.references.as_ref());
        Ok(())
    }

    /// The tests have judged the tree as it was. What the user has saved since may need the code that is about to go.
    fn check_other_files(&self, gated: &Gated) -> Result<()> {
        let Some(old) = &gated.references else { return Ok(()) };
        let is_new = |file: &scan::Listed| {
            // A file's time may lag behind the clock by a tick.
            file.location.metadata().is_ok_and(|it| platform::stamp(&it).changed > gated.read_at - 20_000_000)
        };
        if !scan::list(self.root, self.workers.count()).iter().any(is_new) {
            return Ok(());
        }
        let plan = Plan::of(gated.plan.files.iter().filter(|file| !is_lock(&file.path)).cloned().collect());
        let new = References::load(self.root, self.settings, &plan, self.workers);
        let checked = static_gates::check(self.root, self.settings, None, &plan, &new, self.options.scrutiny).map(drop);
        let cause = match checked {
            Err(refusal) => refusal.message,
            Ok(()) if self.options.require_evidence && new.live_pieces() > old.live_pieces() => {
                "code that was dead is now used".to_owned()
            }
            Ok(()) => return Ok(()),
        };
        let hint = "Nothing was written. Make a new proposal from the files as they are now.";
        Err(Refusal::new(Code::ManifestDrift, format!("files were saved while the tests ran, and {cause}"), hint))
    }

    /// Does `work` while `plan` is in the user's files. Whatever goes wrong, the plan is rolled back.
    pub fn transact(
        &mut self,
        plan: &Plan,
        then: Then,
        report: &mut Report,
        work: impl FnOnce(&mut Self, &mut Report) -> Result<()>,
    ) -> Result<()> {
        let checkout = self.checkout();
        let store = checkout.store()?;
        let mut transaction = Transaction::new(&store, plan, self.options.run.as_deref())?;
        let written = transaction.write();
        report.applied = written.is_ok() || transaction.has_written();
        report.transaction = report.applied.then(|| transaction.id().to_owned());
        let outcome = written.and_then(|()| {
            let (worked, intact) = transaction.watching(|| work(self, report));
            // What git has taken matters more than the verdict.
            checkout.check(Some(plan))?;
            worked?;
            intact?;
            if then == Then::Keep { transaction.commit() } else { interrupt::check() }
        });
        let refusal = match (outcome, then) {
            (Ok(()), Then::Keep) => return Ok(()),
            (Ok(()), Then::RollBack) => {
                let restored = transaction.roll_back();
                let Some(trouble) = restored.trouble() else { return Ok(()) };
                report.failure.rollback_errors = restored.errors;
                trouble
            }
            (Err(cause), _) => report.failure.after_rollback(cause, transaction.roll_back()),
        };
        report.rolled_back = report.applied && !refusal.code.is_fatal();
        report.void_validation_after(&refusal);
        Err(refusal)
    }
}
