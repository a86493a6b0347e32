//! Keeps those parts of a change that pass the gates. Many are judged at once, and only a failure is looked into.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::assurance::Assurance;
use super::charges::{Charge, Charges};
use super::failure::Failure;
use super::format::Formatting;
use super::job::{Job, Then};
use super::judge::{self, Gated, Judgement};
use super::linting;
use super::options::{Finish, Scrutiny};
use super::parts::{self, Part, Parts};
use super::plan::Planned;
use super::references::References;
use super::static_gates;
use super::test::{self, Tested};
use crate::base::error::{Code, Refusal, Result, counted, listing};
use crate::base::exec::interrupt;
use crate::base::text::sha256;
use crate::graph::index::Index;
use crate::judge::behaviour::{Compared, Counterexample, Memory};
use crate::judge::gate::behaviour::{self, Fault};
use crate::judge::gate::{Subject, metric};
use crate::project::config::Simpler;
use crate::project::packages::Project;
use crate::store::change::Plan;

/// What has become of one part.
#[derive(Debug, Serialize, schemars::JsonSchema)]
pub struct PartReport {
    pub id: String,
    pub paths: BTreeSet<String>,
    /// Also the types and variables that it changes.
    pub functions: BTreeSet<String>,
    pub kept: bool,
    /// The lines of code that it saves.
    pub lines: i64,
    /// The weakest ground on which a piece of it was kept.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub assurance: Option<Assurance>,
    #[serde(flatten)]
    pub failure: Failure,
    pub counterexample: Option<Counterexample>,
    /// A unified diff of it alone, with the imports that it needs.
    pub patch: String,
}

impl PartReport {
    /// For a person, as "`total` in cart.py".
    pub fn title(&self) -> String {
        let (paths, names) = (listing(&Vec::from_iter(&self.paths)), self.functions.iter().map(|it| format!("`{it}`")));
        let title =
            if self.functions.is_empty() { paths } else { format!("{} in {paths}", listing(&Vec::from_iter(names))) };
        title.replace(char::is_control, " ")
    }
}

/// What the gates and the tests have said of some parts together.
pub struct Attempt<'a> {
    pub judgement: Judgement,
    pub tested: Option<Tested>,
    pub verdict: Result<Gated<'a>>,
}

impl Attempt<'_> {
    pub fn refused(refusal: Refusal) -> Self {
        Attempt { judgement: Judgement::default(), tested: None, verdict: Err(refusal) }
    }
}

pub struct Sifted<'a> {
    pub parts: Vec<PartReport>,
    /// For each part that is kept, the change up to and with it.
    pub steps: Vec<Plan>,
    /// Of all that is kept. If nothing is, of the first part that is refused.
    pub attempt: Attempt<'a>,
}

struct Sieve<'s, 'a> {
    job: &'s mut Job<'a>,
    planned: &'s Planned<'s>,
    parts: Parts<'s>,
    project: &'s Project,
    /// By their numbers.
    refused: BTreeMap<usize, (Refusal, Option<Counterexample>)>,
    charges: Charges,
    first_refusal: Option<Attempt<'a>>,
}

/// Whether it is about the change. Any other ends the work.
fn is_verdict(code: Code) -> bool {
    !code.is_fatal()
        && !matches!(
            code,
            Code::Interrupted | Code::CheckoutChanged | Code::ManifestDrift | Code::WriteFailed | Code::NoWorkspace
        )
}

/// How far some parts are taken. A fault that a linter has found is looked for with the linters alone.
#[derive(Clone, Copy, PartialEq)]
enum Depth {
    Linters,
    Tests,
}

pub fn split<'a>(job: &mut Job<'a>, mut planned: Planned) -> Result<Sifted<'a>> {
    let project = &Index::new(job.root, job.settings, job.workers).project;
    if job.options.finish == Finish::All && !job.is_dry_run() {
        Formatting::default().format_plan(job.root, project, &mut planned.plan);
    }
    job.memory = Some(Memory::default());
    let parts = Parts::of(&planned.plan, &References::load(job.root, job.settings, &planned.plan, job.workers));
    let (planned, (refused, charges)) = (&planned, Default::default());
    let mut sieve = Sieve { job, planned, parts, project, refused, charges, first_refusal: None };
    let attempt = sieve.screen().and_then(|()| sieve.narrow());
    sieve.job.memory = None;
    let attempt = attempt?;
    let Sieve { parts, mut refused, .. } = sieve;
    let kept: Vec<_> = (0..parts.all.len()).filter(|it| !refused.contains_key(it)).map(|it| &parts.all[it]).collect();
    let steps = (1..=kept.len()).map(|count| changed_files(parts.plan(kept[..count].iter().copied()))).collect();
    let mut reports = Vec::new();
    for (number, part) in parts.all.iter().enumerate() {
        let (plan, (refusal, counterexample)) = (changed_files(parts.plan([part])), refused.remove(&number).unzip());
        let subjects: Vec<_> = plan.files.iter().map(|file| Subject::new(file, &[])).collect();
        let (patch, kept) = (plan.diff(), refusal.is_none());
        let is_own = |path: &str, lines: &_| parts.touches(part, path, lines);
        reports.push(PartReport {
            id: sha256(patch.as_bytes())[..16].to_owned(),
            paths: parts.paths(part),
            functions: parts.functions(part),
            kept,
            lines: -metric::measure(&subjects, Simpler::Strict).delta.totals.sloc,
            assurance: if kept { Assurance::of(&attempt.judgement, &is_own) } else { None },
            failure: Failure::of(refusal),
            counterexample: counterexample.flatten(),
            patch,
        });
    }
    Ok(Sifted { parts: reports, steps, attempt })
}

fn changed_files(mut plan: Plan) -> Plan {
    plan.files.retain(|file| file.before != file.after);
    plan
}

impl<'a> Sieve<'_, 'a> {
    /// Where the checkout holds the whole change already, a plan has to say that the other files are as they were.
    fn plan<'p>(&self, parts: impl IntoIterator<Item = &'p Part>) -> Plan {
        let plan = self.parts.plan(parts);
        if self.job.tester.lab.has_underlay() { plan } else { changed_files(plan) }
    }

    /// The gates that run nothing.
    fn screen_one(&self, part: &Part) -> Result<()> {
        interrupt::check()?;
        let Job { root, settings, options, workers, .. } = *self.job;
        if !options.require_simplify {
            return Ok(());
        }
        let (plan, command) = (self.plan([part]), self.job.tester.command());
        let references = References::load(root, settings, &plan, workers);
        let subjects = static_gates::check(root, settings, command.as_deref(), &plan, &references, options.scrutiny)?;
        metric::check(&metric::measure(&subjects, options.simpler.unwrap_or(settings.simpler)))
    }

    /// A part that fails by itself may be one half of a step. So it is also tried with those that it calls, or that call it.
    fn screen(&mut self) -> Result<()> {
        let mut verdicts: BTreeMap<Part, Result<()>> =
            self.parts.all.iter().map(|it| (it.clone(), self.screen_one(it))).collect();
        for part in self.parts.all.clone() {
            let may_be_half = |refusal: &Refusal| {
                refusal.code != Code::SimplifyTouchesTests && refusal.code != Code::SimplifyUnknownLanguage
            };
            if !self.parts.all.contains(&part) || !verdicts[&part].as_ref().is_err_and(may_be_half) {
                continue;
            }
            let related = self.parts.all.iter().filter(|it| **it != part && self.parts.are_related(&part, it));
            let mut unions = related.map(|other| (other.clone(), &part | other));
            if let Some((other, union)) = unions.find(|(_, union)| self.screen_one(union).is_ok()) {
                parts::join(&mut self.parts.all, |it| *it == part || *it == other);
                verdicts.insert(union, Ok(()));
            }
        }
        interrupt::check()?;
        for number in 0..self.parts.all.len() {
            if let Err(refusal) = verdicts[&self.parts.all[number]].clone() {
                self.refuse(&[number], Attempt::refused(refusal));
            }
        }
        Ok(())
    }

    /// `None` if they pass the linters, and are to go no further.
    fn attempt(&mut self, numbers: &[usize], depth: Depth) -> Result<Option<Attempt<'a>>> {
        let plan = self.plan(numbers.iter().map(|it| &self.parts.all[*it]));
        if depth == Depth::Linters {
            return match linting::lint(self.job, self.project, &plan) {
                Ok(_) => Ok(None),
                Err(refusal) if is_verdict(refusal.code) => Ok(Some(Attempt::refused(refusal))),
                Err(refusal) => Err(refusal),
            };
        }
        (self.job.notify)(&format!("judging {} of {}", numbers.len(), counted(self.parts.all.len(), "part")));
        let judged = judge::judge(self.job, Planned { plan, claims_metrics: false, ..*self.planned });
        let mut attempt = Attempt { judgement: judged.judgement, tested: None, verdict: judged.verdict };
        if let (Ok(gated), false) = (&attempt.verdict, self.job.is_dry_run()) {
            let tested = attempt.tested.insert(test::test(self.job, &[gated], Then::RollBack).remove(0));
            attempt.verdict = tested.verdict.clone().and(attempt.verdict);
        }
        match attempt.verdict {
            Err(refusal) if !is_verdict(refusal.code) => Err(refusal),
            _ => Ok(Some(attempt)),
        }
    }

    fn refuse(&mut self, numbers: &[usize], attempt: Attempt<'a>) {
        if let Err(refusal) = &attempt.verdict {
            self.refused
                .extend(numbers.iter().map(|it| (*it, (refusal.clone(), attempt.judgement.counterexample.clone()))));
        }
        self.first_refusal.get_or_insert(attempt);
    }

    /// In the order of the faults.
    fn touching(&self, numbers: &[usize], faults: &[Fault]) -> Vec<usize> {
        let last_fault = |number: usize| {
            faults.iter().rposition(|(path, lines)| self.parts.touches(&self.parts.all[number], path, lines))
        };
        let mut found: Vec<_> = numbers.iter().filter_map(|it| Some((last_fault(*it)?, *it))).collect();
        found.sort_unstable();
        found.into_iter().map(|(_, number)| number).collect()
    }

    /// Takes out parts, until the rest passes.
    fn narrow(&mut self) -> Result<Attempt<'a>> {
        loop {
            let held = self.charges.held_back();
            let is_open = |number: &usize| !self.refused.contains_key(number) && !held.contains(number);
            let open: Vec<_> = (0..self.parts.all.len()).filter(is_open).collect();
            if open.is_empty()
                && let Some(attempt) = self.first_refusal.take()
            {
                return Ok(attempt);
            }
            let attempt = self.attempt(&open, Depth::Tests)?.expect("it goes on to the tests");
            let shows_no_difference = attempt.judgement.behaviour.is_some() && attempt.judgement.differences.is_empty();
            let passed = if attempt.verdict.is_ok() || open.is_empty() {
                Some(attempt)
            } else {
                self.blame(&open, attempt)?;
                None
            };
            self.settle_charges();
            if shows_no_difference || passed.is_some() {
                self.charges.clear_of(&open);
                self.settle_charges();
            }
            if let Some(attempt) = passed
                && held.iter().all(|it| self.refused.contains_key(it))
            {
                return Ok(attempt);
            }
        }
    }

    /// Refuses each part that is the only one left in a charge. The others in any charge against it may be right after all.
    fn settle_charges(&mut self) {
        loop {
            self.charges.drop_against(|number| self.refused.contains_key(&number));
            let Some(Charge { parts, counterexample }) = self.charges.take_settled() else { return };
            if let Err(refusal) = behaviour::check(Some(&counterexample)) {
                self.refused.insert(parts[0], (refusal, Some(counterexample)));
            }
        }
    }

    /// One comparison finds many differences, and the next tells which of the suspects of each is wrong.
    fn charge(&mut self, numbers: &[usize], attempt: Attempt<'a>) {
        let mut charges = Vec::new();
        for (counterexample, faults) in &attempt.judgement.differences {
            let touching = self.touching(numbers, faults);
            let parts = if touching.is_empty() { numbers.to_vec() } else { touching };
            let Counterexample { function, input, old, new, .. } = counterexample;
            log::debug!("{} for `{function}`: `{input}` gave {old}, and gives {new}", counted(parts.len(), "suspect"));
            charges.push(Charge { parts, counterexample: counterexample.clone() });
        }
        if self.job.options.scrutiny == Scrutiny::Require {
            // Nothing that a later comparison finds can vouch for these.
            let functions = attempt.judgement.behaviour.as_deref().unwrap_or_default();
            let faults: Vec<_> =
                functions.iter().filter(|it| it.is_suspect && it.sharers <= 1).filter_map(|it| it.fault()).collect();
            let mut doubted = self.touching(numbers, &faults);
            doubted.retain(|number| charges.iter().all(|it| it.parts != [*number]));
            self.refuse_unobserved(&doubted, functions);
        }
        self.charges.add(charges);
        self.first_refusal.get_or_insert(attempt);
    }

    /// Refuses or holds back at least one of the parts that have failed together.
    fn blame(&mut self, numbers: &[usize], attempt: Attempt<'a>) -> Result<()> {
        if !attempt.judgement.differences.is_empty() {
            self.charge(numbers, attempt);
            return Ok(());
        }
        let code = attempt.verdict.as_ref().err().map(|it| it.code);
        let mut suspects = self.touching(numbers, &attempt.judgement.faults);
        let functions = attempt.judgement.behaviour.clone().unwrap_or_default();
        // If nothing has run at all, one part may have kept the code from loading.
        let has_run = suspects.len() < numbers.len() || functions.iter().any(|it| it.inputs > 0);
        if code == Some(Code::SimplifyNoEvidence) && !suspects.is_empty() && has_run {
            self.refuse(&suspects, attempt);
            self.refuse_unobserved(&suspects, &functions);
            return Ok(());
        }
        if suspects.is_empty() {
            suspects = numbers.to_vec();
        }
        if suspects.len() == 1 {
            self.refuse(&suspects, attempt);
            return Ok(());
        }
        let (first, second) = suspects.split_at(suspects.len() / 2);
        let depth = if code == Some(Code::LintFailed) { Depth::Linters } else { Depth::Tests };
        for half in [first, second] {
            if let Some(own) = self.attempt(half, depth)?
                && own.verdict.is_err()
            {
                return self.blame(half, own);
            }
        }
        // Each half passes, and the two together do not.
        self.refuse(&second[second.len() - 1..], attempt);
        Ok(())
    }

    /// Each gets the reason that is about its own functions.
    fn refuse_unobserved(&mut self, numbers: &[usize], functions: &[Compared]) {
        for &number in numbers {
            let is_own = |path: &str, lines| self.parts.touches(&self.parts.all[number], path, lines);
            let own: Vec<_> = functions
                .iter()
                .filter(|it| it.old_lines.as_ref().is_some_and(|lines| is_own(&it.path, lines)))
                .cloned()
                .collect();
            if let Err(refusal) = behaviour::check_observed(&own) {
                self.refused.insert(number, (refusal, None));
            }
        }
    }
}
