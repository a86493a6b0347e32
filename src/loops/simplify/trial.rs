//! Tries proposals without keeping them, and keeps the one that has passed.

use std::collections::HashSet;

use super::{Run, measure};
use crate::base::error::{Code, Refusal, Result};
use crate::engine::{self, Asked, Gated, Report, Stages, Then};
use crate::store::change::{FileChange, Plan, Proposal, Scope};
use crate::syntax::analysis;
use crate::syntax::resources::locales;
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

    /// The first two stages.
    fn gate(&mut self, proposal: &Proposal) -> (Stages, Result<Gated<'a>>) {
        let asked = Asked::by(proposal, self.root);
        let stages = Stages { asked, command: self.job.shown_command(), ..Stages::default() };
        let scope = Scope::check(self.root, proposal, self.settings.allowed_paths.as_ref());
        let judged = match scope.and_then(|scope| engine::plan(&mut self.job, proposal, &scope)) {
            Ok(planned) => engine::judge(&mut self.job, planned),
            Err(refusal) => return (stages, Err(refusal)),
        };
        let verdict = judged.verdict.and_then(|gated| self.check_committed_users(&gated.plan).map(|()| gated));
        (Stages { judgement: judged.judgement, ..stages }, verdict)
    }

    /// A commit leaves out the user's uncommitted work, so it must not rely on that work's having dropped a use.
    pub(super) fn check_committed_users(&self, plan: &Plan) -> Result<()> {
        if self.committed_words.is_empty() {
            return Ok(());
        }
        for file in &plan.files {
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
    pub(super) fn try_out(&mut self, proposals: &[Proposal]) -> Vec<Trial<'a>> {
        let mut gated = Vec::new();
        for proposal in proposals {
            let (stages, verdict) = self.gate(proposal);
            let is_refused = verdict.is_err();
            gated.push((stages, verdict));
            // Each proposal holds those before it.
            if is_refused {
                break;
            }
        }
        let mut tested = Vec::new();
        if !self.job.is_dry_run() {
            let changes: Vec<_> = gated.iter().flat_map(|(_, verdict)| verdict).collect();
            tested = engine::test(&mut self.job, &changes, Then::RollBack);
        }
        let (mut tested, mut trials) = (tested.into_iter(), Vec::new());
        for (mut stages, verdict) in gated {
            stages.tested = tested.next();
            let (passed, refusal) = match (verdict, stages.tested.as_ref().map(|it| it.verdict.clone())) {
                (Err(refusal), _) | (_, Some(Err(refusal))) => (None, Some(refusal)),
                (Ok(gated), Some(Ok(()))) => (Some(gated), None),
                (Ok(_), None) => (None, None),
            };
            let report = Report::new(stages, refusal);
            self.summary.rollbacks += u32::from(report.rolled_back);
            trials.push(Trial { report, passed });
        }
        trials
    }

    /// Writes a change that has passed, and returns the id of its transaction.
    pub(super) fn write(&mut self, Passed { gated, report }: Passed) -> Result<Option<String>> {
        // The keys of a script are counted apart from code.
        let is_code = |it: &&FileChange| it.after.is_none() || locales::of(&it.path).is_none();
        let before: Vec<_> =
            gated.plan.files.iter().filter(is_code).map(|it| (it.path.clone(), measure(self.root, &it.path))).collect();
        let kept = engine::keep(&mut self.job, &gated);
        kept.result?;
        self.summary.unread_files.extend(report.unread_files);
        for (path, totals) in before {
            self.originals.entry(path).or_insert(totals);
        }
        Ok(kept.transaction)
    }
}
