//! Tries findings against the gates that look only at their own files, so that none is offered which `apply` would refuse.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::PoisonError;

use super::finding::Cut;
use super::spared::{self, Spared};
use super::{Finding, Suggester, render};
use crate::base::error::{Code, Result};
use crate::engine;
use crate::graph::index::own_tests::is_test_code;
use crate::project::config::Simpler;
use crate::store::change::{Plan, Proposal};

/// How many groups the findings of one file are screened in.
const GROUPS: usize = 2;

impl<'a> Suggester<'a> {
    /// The plan of `findings`, if it passes the gates that look only at its own files.
    pub fn screen(&self, command: Option<&str>, findings: &[&Finding]) -> Result<Plan> {
        let simpler = if findings.iter().any(|it| it.is_rewrite()) { Simpler::Broad } else { self.settings.simpler };
        let screened = self.screen_cuts(command, findings.iter().flat_map(|it| &it.cuts), simpler);
        if let (Err(refusal), [finding]) = (&screened, findings) {
            self.spare(Spared::finding(finding, spared::Reason::Refused, Some(refusal.message.clone())));
        }
        screened
    }

    fn screen_cuts<'c>(
        &self,
        command: Option<&str>,
        cuts: impl Iterator<Item = &'c Cut<'c>> + Clone,
        simpler: Simpler,
    ) -> Result<Plan> {
        // The gate on resources asks the graph, which has spoken already.
        let cuts = cuts.filter(|cut| !cut.is_resource());
        if cuts.clone().next().is_none() {
            return Ok(Plan::default());
        }
        let is_test = |cut: &&Cut| match cut {
            Cut::Statements(file, span) => {
                file.items().any(|it| it.extent == *span && is_test_code(file, Some(it.index)))
                    || is_test_code(file, None)
            }
            Cut::File(file, _) => file.table().declares_modules && self.view.importers(file).is_empty(),
            _ => false,
        };
        let own_tests_only = cuts.clone().filter(is_test).map(|cut| cut.place().0.path.as_str()).collect();
        let proposal = Proposal::of(render::operations(self, cuts, None));
        engine::screen(self.root, &self.view, command, &proposal, own_tests_only, simpler)
    }

    /// Those of `numbers` whose findings the gates refuse.
    fn refused(&self, command: Option<&str>, findings: &[Finding], numbers: &[usize]) -> Vec<usize> {
        let together: Vec<_> = numbers.iter().map(|&number| &findings[number]).collect();
        if self.screen(command, &together).is_ok() {
            return Vec::new();
        }
        if numbers.len() == 1 {
            return numbers.to_vec();
        }
        let (first, second) = numbers.split_at(numbers.len() / 2);
        [self.refused(command, findings, first), self.refused(command, findings, second)].concat()
    }

    /// The findings that the gates accept each by itself.
    ///
    /// Each trial parses whole files, so those that surely gain are tried in a few groups, by the largest file that
    /// they touch. Neighbours go to different groups, so that one cannot mend what the other breaks.
    pub fn screened(&self, command: Option<&str>) -> Vec<Finding<'a>> {
        let findings = self.findings();
        let mut groups: HashMap<_, Vec<usize>> = HashMap::new();
        for (number, finding) in findings.iter().enumerate() {
            let group = if finding.surely_gains() { number % GROUPS } else { GROUPS + number };
            let files = finding.cuts.iter().map(|cut| cut.place().0);
            let largest = files.max_by_key(|file| file.survey.text.len()).map(|file| file.path.as_str());
            groups.entry((largest, group)).or_default().push(number);
        }
        let groups: Vec<_> = groups.into_values().collect();
        let refused = self.workers.each(&groups, |group, _| Some(self.refused(command, &findings, group)));
        let refused: HashSet<_> = refused.into_iter().flatten().collect();
        if refused.iter().filter(|&&number| self.bar_files(command, &findings[number])).count() > 0 {
            return self.screened(command);
        }
        findings.into_iter().zip(0..).filter(|(_, number)| !refused.contains(number)).map(|(it, _)| it).collect()
    }

    /// The findings, but for rewrites, that the gates accept, file by file where they can be, which takes far fewer parses.
    pub fn acceptable(&self, command: Option<&str>) -> Vec<Finding<'a>> {
        let mut findings = self.findings();
        findings.retain(|it| !it.is_rewrite());
        let passes = |findings: &[&Finding]| self.screen(command, findings).is_ok();
        let all: Vec<_> = findings.iter().collect();
        let files: Vec<_> = all.chunk_by(|a, b| a.paths().next() == b.paths().next()).collect();
        let refused = self
            .workers
            .each(&files, |file, _| {
                (!passes(file)).then(|| file.iter().filter(|it| !passes(&[it])).map(|it| it.id()).collect::<Vec<_>>())
            })
            .concat();
        let is_refused = |finding: &Finding| !refused.is_empty() && refused.contains(&finding.id());
        if findings.iter().filter(|it| is_refused(it) && self.bar_files(command, it)).count() > 0 {
            return self.acceptable(command);
        }
        findings.into_iter().filter(|it| !is_refused(it)).collect()
    }

    /// Bars the files for whose sake the gates refuse a finding of several, and says whether there were any. The rest of
    /// that finding may then go without them.
    fn bar_files(&self, command: Option<&str>, refused: &Finding<'a>) -> bool {
        let mut by_file = BTreeMap::<_, Vec<_>>::new();
        for cut in &refused.cuts {
            by_file.entry(cut.place().0.path.as_str()).or_default().push(cut);
        }
        let mut has_barred = false;
        for (path, cuts) in by_file.iter().filter(|_| by_file.len() > 1 && refused.is_dead()) {
            let refusal = self.screen_cuts(command, cuts.iter().copied(), self.settings.simpler).err();
            if refusal.is_some_and(|it| !matches!(it.code, Code::SimplifyMetricNeutral | Code::SimplifyMetricRegressed))
            {
                has_barred |= self.barred.lock().unwrap_or_else(PoisonError::into_inner).insert(path);
            }
        }
        has_barred
    }
}
