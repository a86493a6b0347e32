//! Runs the rechecks that `charges` asks for.

use super::charges::{Charge, Charges, Suspect};
use crate::base::error::{Result, counted};
use crate::engine::job::Job;
use crate::engine::judge::{self, Difference};
use crate::engine::parts::{Part, Parts};
use crate::judge::behaviour::Counterexample;
use crate::store::change::{Case, Plan};

pub struct Inquest<'i, 'a> {
    pub job: &'i mut Job<'a>,
    pub parts: &'i Parts<'i>,
    pub cases: &'i [Case],
    /// Parts, or the edits of one.
    pub suspects: &'i [Part],
}

pub fn changed_files(mut plan: Plan) -> Plan {
    plan.files.retain(|file| file.before != file.after);
    plan
}

/// Where the checkout holds the whole change already, a plan has to say that the other files are as they were.
pub fn plan_of<'p>(job: &Job, parts: &Parts, chosen: impl IntoIterator<Item = &'p Part>) -> Plan {
    let plan = parts.plan(chosen);
    if job.tester.lab.has_underlay() { plan } else { changed_files(plan) }
}

impl Inquest<'_, '_> {
    /// The places of the suspects that have caused these differences, each with its own.
    pub fn culprits(&mut self, differences: &[Difference]) -> Result<Vec<(usize, Difference)>> {
        let all: Vec<_> = (0..self.suspects.len()).collect();
        let mut charges = Charges::new(differences.iter().map(|it| self.charge(&all, it)).collect());
        let mut culprits = Vec::new();
        loop {
            culprits.extend(std::iter::from_fn(|| charges.take_culprit()));
            let Some(recheck) = charges.next_recheck() else { return Ok(culprits) };
            let tried = Vec::from_iter(recheck.parts.iter().copied());
            (self.job.notify)(&format!("looking for the cause in {}", counted(tried.len(), "part")));
            let plan = plan_of(self.job, self.parts, tried.iter().map(|it| &self.suspects[*it]));
            let found = judge::recheck(self.job, &plan, self.cases, &recheck.finders)?;
            charges.narrow(&recheck, &Vec::from_iter(found.iter().map(|it| self.charge(&tried, it))));
        }
    }

    /// Which of the suspects at these places may have caused a difference.
    fn charge(&self, places: &[usize], difference: &Difference) -> Charge {
        let mut suspects: Vec<Suspect> = Vec::new();
        for function in &difference.suspects {
            let Some((path, lines)) = function.fault() else { continue };
            for &part in places.iter().filter(|it| self.parts.touches(&self.suspects[**it], &path, &lines)) {
                if suspects.iter().all(|it| it.part != part) {
                    suspects.push(Suspect { part, function: function.function.clone() });
                }
            }
        }
        let Counterexample { function, input, old, new, .. } = &difference.counterexample;
        if suspects.is_empty() {
            suspects.extend(places.iter().map(|&part| Suspect { part, function: function.clone() }));
        }
        log::debug!("{} for `{function}`: `{input}` gave {old}, and gives {new}", counted(suspects.len(), "suspect"));
        Charge::new(suspects, difference.clone())
    }
}
