//! Takes out the parts that fail, until the rest passes as a whole.

use std::collections::{BTreeMap, BTreeSet};

use super::culprits::{Inquest, plan_of};
use crate::base::error::{Code, Refusal, Result, counted};
use crate::base::exec::interrupt;
use crate::engine::comparing::Proven;
use crate::engine::job::{Job, Then};
use crate::engine::judge::{self, Difference, Gated, Judgement, Meaning};
use crate::engine::options::Scrutiny;
use crate::engine::parts::{self, Part, Parts};
use crate::engine::plan::Planned;
use crate::engine::references::References;
use crate::engine::test::{self, Tested};
use crate::engine::{linting, static_gates};
use crate::judge::behaviour::{Compared, Counterexample, Memory};
use crate::judge::gate::behaviour::{self, Fault};
use crate::judge::gate::metric;
use crate::judge::pieces::Piece;
use crate::project::packages::Project;
use crate::store::change::Plan;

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

pub struct Sieve<'s, 'a> {
    pub job: &'s mut Job<'a>,
    planned: &'s Planned<'s>,
    pub parts: Parts<'s>,
    project: &'s Project,
    /// By their numbers.
    pub refused: BTreeMap<usize, (Refusal, Option<Counterexample>)>,
    first_refusal: Option<Attempt<'a>>,
    /// As the comparisons number them, the parts that have been judged again because another may have raised a doubt.
    reprieved: BTreeSet<usize>,
}

/// Whether it is about the change. Any other ends the work.
fn is_verdict(code: Code) -> bool {
    !code.is_fatal()
        && !matches!(
            code,
            Code::Interrupted | Code::CheckoutChanged | Code::ManifestDrift | Code::WriteFailed | Code::NoWorkspace
        )
}

/// What some parts are put through. The cause of a failure is looked for only with what has failed.
#[derive(Clone, Copy, PartialEq)]
enum Ordeal {
    Linters,
    Tests,
    All,
}

impl<'s, 'a> Sieve<'s, 'a> {
    pub fn new(job: &'s mut Job<'a>, planned: &'s Planned<'s>, parts: Parts<'s>, project: &'s Project) -> Self {
        Sieve {
            job,
            planned,
            parts,
            project,
            refused: BTreeMap::new(),
            first_refusal: None,
            reprieved: BTreeSet::new(),
        }
    }

    fn plan<'p>(&self, parts: impl IntoIterator<Item = &'p Part>) -> Plan {
        plan_of(self.job, &self.parts, parts)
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
    pub fn screen(&mut self) -> Result<()> {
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
    fn attempt(&mut self, numbers: &[usize], ordeal: Ordeal) -> Result<Option<Attempt<'a>>> {
        let plan = self.plan(numbers.iter().map(|it| &self.parts.all[*it]));
        if ordeal == Ordeal::Linters {
            return match linting::lint(self.job, self.project, &plan) {
                Ok(_) => Ok(None),
                Err(refusal) if is_verdict(refusal.code) => Ok(Some(Attempt::refused(refusal))),
                Err(refusal) => Err(refusal),
            };
        }
        (self.job.notify)(&format!("judging {} of {}", numbers.len(), counted(self.parts.all.len(), "part")));
        let meaning = if ordeal == Ordeal::All { Meaning::Checked } else { Meaning::Skipped };
        let judged = judge::judge_with(self.job, Planned { plan, claims_metrics: false, ..*self.planned }, meaning);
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

    fn touching(&self, numbers: &[usize], faults: &[Fault]) -> Vec<usize> {
        let is_touched = |number: &usize| {
            faults.iter().any(|(path, lines)| self.parts.touches(&self.parts.all[*number], path, lines))
        };
        numbers.iter().copied().filter(is_touched).collect()
    }

    /// Takes out parts, until the rest passes.
    pub fn narrow(&mut self) -> Result<Attempt<'a>> {
        self.job.memory = Some(Memory::default());
        (0..self.parts.all.len()).for_each(|number| self.introduce(number));
        loop {
            let open: Vec<_> = (0..self.parts.all.len()).filter(|it| !self.refused.contains_key(it)).collect();
            if open.is_empty()
                && let Some(attempt) = self.first_refusal.take()
            {
                return Ok(attempt);
            }
            let attempt = self.attempt(&open, Ordeal::All)?.expect("it goes on to the tests");
            if attempt.verdict.is_ok() || open.is_empty() {
                return Ok(attempt);
            }
            self.blame(&open, attempt)?;
        }
    }

    /// Tells the comparisons which functions a part has.
    fn introduce(&mut self, number: usize) {
        if let Some(memory) = &mut self.job.memory {
            memory.add_part(number, self.parts.places(&self.parts.all[number]));
        }
    }

    /// Leaves a part that is refused only its `guilty` hunks. The rest gets another try, if it stands alone.
    fn spare_rest(&mut self, number: usize, guilty: Part) {
        let rest = &self.parts.all[number] - &guilty;
        if !guilty.is_empty() && !rest.is_empty() && self.screen_one(&rest).is_ok() {
            self.parts.all[number] = guilty;
            self.parts.all.push(rest);
            self.introduce(self.parts.all.len() - 1);
        }
    }

    /// One comparison finds many differences. This refuses a part for each, unless one that it has refused has run in it.
    fn refuse_culprits(&mut self, numbers: &[usize], differences: &[Difference]) -> Result<()> {
        let suspects: Vec<_> = numbers.iter().map(|it| self.parts.all[*it].clone()).collect();
        for (place, mut difference) in self.inquest(&suspects).culprits(differences)? {
            let mut edits = self.parts.edits(&suspects[place]);
            if let Some((edit, own)) = self.inquest(&edits).culprits(std::slice::from_ref(&difference))?.pop() {
                self.spare_rest(numbers[place], edits.swap_remove(edit));
                difference = own;
            }
            if let Err(refusal) = behaviour::check(Some(&difference.counterexample)) {
                self.refused.insert(numbers[place], (refusal, Some(difference.counterexample)));
            }
        }
        Ok(())
    }

    fn inquest<'i>(&'i mut self, suspects: &'i [Part]) -> Inquest<'i, 'a> {
        Inquest { job: self.job, parts: &self.parts, cases: self.planned.cases, suspects }
    }

    /// Refuses the parts for which no later comparison would vouch, so that none has to be repeated without them.
    fn refuse_hopeless(&mut self, numbers: &[usize], functions: &[Compared]) {
        let hopeless: Vec<_> = functions.iter().filter(|it| it.is_settled && !it.is_observed).cloned().collect();
        let mut parts = self.touching(numbers, &Vec::from_iter(hopeless.iter().filter_map(Compared::fault)));
        parts.retain(|it| !self.refused.contains_key(it));
        self.refuse_unobserved(&parts, &hopeless);
    }

    /// Refuses at least one of the parts that have failed together.
    fn blame(&mut self, numbers: &[usize], attempt: Attempt<'a>) -> Result<()> {
        if !attempt.judgement.differences.is_empty() {
            self.refuse_culprits(numbers, &attempt.judgement.differences)?;
            if self.job.options.scrutiny == Scrutiny::Require {
                self.refuse_hopeless(numbers, attempt.judgement.behaviour.as_deref().unwrap_or_default());
            }
            self.first_refusal.get_or_insert(attempt);
            return Ok(());
        }
        let code = attempt.verdict.as_ref().err().map(|it| it.code);
        let mut suspects = self.touching(numbers, &attempt.judgement.faults);
        let functions = attempt.judgement.behaviour.clone().unwrap_or_default();
        // If nothing has run at all, one part may have kept the code from loading.
        let has_run = suspects.len() < numbers.len() || functions.iter().any(|it| it.inputs > 0);
        if code == Some(Code::SimplifyNoEvidence) && !suspects.is_empty() && has_run {
            let at_fault = self.at_fault(&functions);
            let narrowed = self.touching(&suspects, &Vec::from_iter(at_fault.iter().filter_map(Compared::fault)));
            let refused = if narrowed.is_empty() { suspects } else { narrowed };
            self.refuse(&refused, attempt);
            self.refuse_unobserved(&refused, &at_fault);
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
        let ordeal = match code {
            Some(Code::LintFailed) => Ordeal::Linters,
            Some(Code::ValidationFailed | Code::ValidationTimeout) => Ordeal::Tests,
            _ => Ordeal::All,
        };
        for half in [first, second] {
            if let Some(own) = self.attempt(half, ordeal)?
                && own.verdict.is_err()
            {
                return self.blame(half, own);
            }
        }
        // Each half passes, and the two together do not.
        self.refuse(&second[second.len() - 1..], attempt);
        Ok(())
    }

    /// The unobserved functions, but for those that share their doubt with a likelier cause. These are judged again without
    /// it. After a weak doubt that happens once, as its cause may well be a part that stays.
    fn at_fault(&mut self, functions: &[Compared]) -> Vec<Compared> {
        let mut unobserved: Vec<_> = functions.iter().filter(|it| !it.is_observed).collect();
        unobserved.sort_by_key(|it| it.doubt);
        let (mut at_fault, reprieved_before) = (Vec::<Compared>::new(), self.reprieved.clone());
        for function in unobserved {
            let may_be_cause =
                |other: &Compared| other.part != function.part && function.doubted_parts.contains(&other.part);
            if at_fault.iter().any(may_be_cause) && (function.is_suspect || !reprieved_before.contains(&function.part))
            {
                self.reprieved.insert(function.part);
            } else {
                at_fault.push(function.clone());
            }
        }
        at_fault
    }

    /// Each gets the reason that is about its own functions.
    fn refuse_unobserved(&mut self, numbers: &[usize], functions: &[Compared]) {
        for &number in numbers {
            let is_own =
                |it: &&Compared| !it.is_observed && !self.touching(&[number], it.fault().as_slice()).is_empty();
            let own: Vec<_> = functions.iter().filter(is_own).cloned().collect();
            if let Err(refusal) = behaviour::check_observed(&own) {
                self.refused.insert(number, (refusal, None));
                self.spare_rest(number, self.unobserved_hunks(&self.parts.all[number], &own));
            }
        }
    }

    /// The edits of a part that lack evidence. Where no line of a function is known to, that is each that needs a run.
    fn unobserved_hunks(&self, part: &Part, functions: &[Compared]) -> Part {
        let edits = self.parts.edits(part);
        if edits.len() == 1 {
            return part.clone();
        }
        let needs_a_run = |edit: &Part| {
            let references = References::load(self.job.root, self.job.settings, &self.plan([edit]), self.job.workers);
            Proven::new(&references).pieces.iter().flatten().any(Piece::needs_a_run)
        };
        let is_at_fault = |edit: &Part, function: &Compared| {
            let touches = |lines| self.parts.touches(edit, &function.path, lines);
            if function.is_suspect || function.unrun_lines.is_empty() {
                function.old_lines.iter().any(touches) && needs_a_run(edit)
            } else {
                function.unrun_lines.iter().any(touches)
            }
        };
        edits.into_iter().filter(|edit| functions.iter().any(|it| is_at_fault(edit, it))).flatten().collect()
    }
}
