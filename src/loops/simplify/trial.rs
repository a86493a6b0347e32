//! Tries proposals without keeping them, and keeps the one that has passed.

use std::collections::HashSet;

use serde_json::Value;

use super::{Run, measure};
use crate::base::error::{Code, Refusal, Result};
use crate::base::exec;
use crate::engine::{Gated, Report, Then};
use crate::project::commands;
use crate::project::config::PathSet;
use crate::store::change::{FileChange, Plan, Proposal, Scope};
use crate::syntax::analysis;
use crate::syntax::source::Detail;
use crate::syntax::survey::{Kind, Level};

pub struct Trial<'a> {
    pub report: Report,
    /// `None` if a gate or a test has refused it, and in a preview.
    pub passed: Option<Gated<'a>>,
}

/// A change that is ready to be kept.
pub struct Passed<'a> {
    pub gated: Gated<'a>,
    pub report: Report,
}

/// The names that one version of a file defines for other files.
fn defined_names(file: &FileChange, version: &Option<Vec<u8>>) -> HashSet<String> {
    let survey = file.text_of(version).map(|text| analysis::survey(&file.path, file.language(), &text, Detail::Brief));
    let definitions = survey.into_iter().flat_map(|survey| survey.definitions);
    definitions.filter(|it| it.level != Level::Local && it.kind != Kind::Import).map(|it| it.name).collect()
}

impl<'a> Run<'a> {
    pub(super) fn parallel_trials(&self) -> usize {
        if self.job.tester.lab.is_open() { self.job.tester.lab.jobs } else { 1 }
    }

    fn gate(&mut self, proposal: &Value, allowed: Option<&PathSet>, report: &mut Report) -> Result<Gated<'a>> {
        let proposal = Proposal::parse(proposal.to_string().as_bytes())?;
        report.operation_count = proposal.operations.len();
        report.files_touched = Scope::touched(self.root, &proposal);
        report.validation_command = commands::joined(&self.job.tester.checks).as_deref().map(exec::mask);
        let scope = Scope::check(self.root, &proposal, allowed.or(self.settings.allowed_paths.as_ref()))?;
        let gated = self.job.gate(&proposal, &scope, report)?;
        self.check_committed_users(&gated.plan)?;
        Ok(gated)
    }

    /// A commit leaves out the user's uncommitted work, so it must not rely on that work's having dropped a use.
    fn check_committed_users(&self, plan: &Plan) -> Result<()> {
        for file in plan.files.iter().filter(|_| !self.committed_words.is_empty()) {
            let lost = &defined_names(file, &file.before) - &defined_names(file, &file.after);
            if let Some(name) = lost.intersection(&self.committed_words).next() {
                let message = format!("`{name}` is still used in HEAD, by a file with uncommitted work");
                return Err(Refusal::new(
                    Code::SimplifyDanglingReference,
                    message,
                    "Leave it, or commit that work first.",
                ));
            }
        }
        Ok(())
    }

    /// Sends each proposal through the gates and the tests. The user's files are as they were afterwards.
    pub(super) fn try_out(&mut self, proposals: &[Value], allowed: Option<&PathSet>) -> Vec<Trial<'a>> {
        let mut trials = Vec::new();
        for proposal in proposals {
            let mut report = Report::default();
            let gated = self.gate(proposal, allowed, &mut report).map_err(|refusal| report.failure.set(refusal));
            let is_refused = gated.is_err();
            trials.push(Trial { report, passed: gated.ok().filter(|_| self.job.checkout.is_some()) });
            // Each proposal holds those before it.
            if is_refused {
                break;
            }
        }
        let verdicts = self.test(&mut trials);
        for (trial, verdict) in trials.iter_mut().zip(verdicts) {
            if let Err(refusal) = verdict {
                trial.report.failure.set(refusal);
                trial.passed = None;
            }
        }
        for trial in &mut trials {
            self.summary.rollbacks += u32::from(trial.report.rolled_back);
            self.summary.failure.rollback_errors.append(&mut trial.report.failure.rollback_errors);
        }
        trials
    }

    /// A verdict for each of the trials that have passed the gates.
    fn test(&mut self, trials: &mut [Trial<'a>]) -> Vec<Result<()>> {
        let gated = trials.iter_mut().map_while(|trial| Some((trial.passed.as_ref()?, &mut trial.report)));
        let mut changes: Vec<_> = gated.collect();
        if changes.is_empty() {
            return Vec::new();
        }
        match self.job.test_isolated(&mut changes) {
            Ok(Some(verdicts)) => verdicts,
            Ok(None) => {
                let mut verdicts: Vec<Result<()>> = Vec::new();
                for (gated, report) in changes {
                    let failed = verdicts.last().filter(|verdict| verdict.is_err()).cloned();
                    verdicts.push(failed.unwrap_or_else(|| self.job.test_in_root(gated, Then::RollBack, report)));
                }
                verdicts
            }
            Err(refusal) => vec![Err(refusal); changes.len()],
        }
    }

    /// Writes a change that has passed, and returns the id of its transaction.
    pub(super) fn write(&mut self, Passed { gated, mut report }: Passed) -> Result<Option<String>> {
        let before: Vec<_> =
            gated.plan.files.iter().map(|it| (it.path.clone(), measure(self.root, &it.path))).collect();
        let kept = self.job.keep(&gated, &mut report);
        self.summary.failure.rollback_errors.append(&mut report.failure.rollback_errors);
        kept?;
        self.summary.unread_files.extend(report.unread_files);
        for (path, totals) in before {
            self.originals.entry(path).or_insert(totals);
        }
        Ok(report.transaction)
    }
}
