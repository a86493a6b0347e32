//! Asks those who know before dead code goes: the compilers, the tests, and for a doubt the user.

use super::{Answer, Options, Run};
use crate::base::error::Result;
use crate::base::exec::interrupt;
use crate::base::root::Root;
use crate::engine;
use crate::project::config::{self, Settings};
use crate::project::scan::Workers;
use crate::propose::suggest::{self, Bench, Finding, Suggester};
use crate::store::change::{Plan, Scope};

impl Run<'_> {
    /// As `choose`, without the findings that a witness speaks against.
    pub(super) fn choose_confirmed<'s>(
        &mut self,
        suggester: &Suggester<'s>,
        findings: &mut Vec<Finding<'s>>,
    ) -> Result<()> {
        findings.retain(|it| self.unconfirmed.is_empty() || !self.unconfirmed.contains(&it.id()));
        self.choose_all(suggester, findings)?;
        self.confirm(suggester, findings)?;
        self.options.commit_by.narrow(findings);
        Ok(())
    }

    /// Leaves out the findings whose code a compiler misses, or a test is seen to run.
    fn confirm<'s>(&mut self, suggester: &Suggester<'s>, findings: &mut Vec<Finding<'s>>) -> Result<()> {
        if !self.options.confirm || findings.is_empty() {
            return Ok(());
        }
        let before: Vec<_> = findings.iter().map(Finding::id).collect();
        // Where each commit is a round, the same findings come up in each.
        if before.iter().all(|id| self.confirmed.contains_key(id)) {
            findings
                .iter_mut()
                .zip(&before)
                .for_each(|(finding, id)| finding.confirmed_by.clone_from(&self.confirmed[id]));
            return Ok(());
        }
        let bench = Bench { lab: &mut self.job.tester.lab, limit: self.job.tester.limit, notify: self.notify };
        suggester.confirm(findings, bench)?;
        self.drop_what_runs(suggester, findings)?;
        self.unconfirmed.extend(before);
        for finding in findings.iter() {
            self.unconfirmed.remove(&finding.id());
            self.confirmed.insert(finding.id(), finding.confirmed_by.clone());
        }
        Ok(())
    }

    /// A call by a computed name may fall back on something else when its target is gone, and then no test fails.
    fn drop_what_runs(&mut self, suggester: &Suggester, findings: &mut Vec<Finding>) -> Result<()> {
        let callable: Vec<_> =
            findings.iter().filter(|it| it.is_dead() && it.callable_code().next().is_some()).collect();
        if callable.is_empty() || self.dead_only || !self.options.evidence {
            return Ok(());
        }
        let proposal = suggester.proposal(&callable);
        let plan = Plan::new(&proposal, &Scope::check(self.root, &proposal, None)?)?;
        let reached = engine::reached_in_functions(&mut self.job, &plan)?;
        let has_run = |finding: &mut Finding| {
            finding
                .callable_code()
                .any(|(path, span)| reached.iter().any(|(other, at)| other == path && span.contains(at)))
        };
        for finding in findings.extract_if(.., has_run) {
            (self.notify)(&format!("left alone: {} (the tests run it)", finding.summary));
        }
        Ok(())
    }
}

/// Asks about each doubt, the largest first, and writes each that the user dismisses into the settings.
pub fn ask_about_doubts(root: &Root, options: &Options, workers: &Workers) -> Result<()> {
    let Some(ask) = options.ask_about_doubt else { return Ok(()) };
    let settings = Settings::load(root, &options.flags)?;
    let (index, surface) = (suggest::load(root, &settings, workers), options.surface.as_ref());
    let suggester = Suggester::new(root, &settings, workers, &index, surface).explaining();
    let known = suggest::Overview::of(&suggest::Removed::all(root, &suggester.findings()));
    let mut doubts = suggester.doubts();
    drop(suggester);
    doubts.extend(suggest::Wider::of(root, index, workers, surface, &known).library);
    doubts.sort_by_key(|it| std::cmp::Reverse(it.lines));
    for doubt in doubts {
        let answer = ask(&doubt);
        interrupt::check()?;
        match answer {
            Answer::Yes => config::write_dismissal(root, &doubt.id)?,
            Answer::No => {}
            Answer::All | Answer::Quit => break,
        }
    }
    Ok(())
}
