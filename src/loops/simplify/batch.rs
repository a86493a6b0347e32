//! A round of the built-in proposer: all its findings at once, and by parts if that fails.
//!
//! Each trial holds all that has passed so far, and something more. So the last one that passed is the whole change, and
//! the user's files are written once.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::summary::Preview;
use super::trial::{Passed, Trial};
use super::{CommitBy, Outcome, Round, Run, Selector, baseline, fixers, is_fatal_to_run};
use crate::base::error::{Code, Refusal, Result, excerpt, json_name, listing};
use crate::base::text::sha256;
use crate::graph::index::Index;
use crate::judge::gate::behaviour::Fault;
use crate::propose::review::account::Refused;
use crate::propose::suggest::{self, Finding, Overview, Removed, Rewrites, Suggester, Wider};
use crate::store::change::drifted;
use crate::store::ledger::session::Entry;

/// After this many findings have failed the tests with nothing passing between, the baseline is checked again.
const DOUBT: usize = 3;
/// How often a finding must fail the tests by itself. A test may be flaky.
const FAILURES_TO_BLAME: usize = 2;

struct Search<'r, 'a, 's> {
    run: &'r mut Run<'a>,
    suggester: &'s Suggester<'s>,
    /// The hash of each file that a finding is in, when the findings were made.
    hashes: BTreeMap<&'s str, Option<String>>,
    accepted: Vec<&'s Finding<'s>>,
    /// The trial that held exactly `accepted`.
    passed: Option<Passed<'a>>,
    rejected: Vec<Value>,
    has_rolled_back: bool,
    blamed_in_a_row: usize,
}

/// Some findings of which one is at fault.
struct Suspects<'s> {
    findings: Vec<&'s Finding<'s>>,
    cause: Refusal,
    /// The lines that a gate has named.
    faults: Vec<Fault>,
    /// How often a trial that added only the one that is left has failed.
    failures_alone: usize,
}

fn load<'a>(run: &mut Run<'a>) -> Result<Index<'a>> {
    let index = suggest::load(run.root, run.settings, run.workers);
    index.check_complete()?;
    run.note_untracked(&index);
    if run.summary.rounds == 0 {
        for warning in index.warnings() {
            (run.notify)(&warning);
        }
    }
    Ok(index)
}

pub fn preview(run: &mut Run) -> Result<()> {
    let index = load(run)?;
    let rewrites = if run.settings.rewrite { Rewrites::All } else { Rewrites::None };
    let suggester = Suggester::new(run.root, run.settings, run.workers, &index, run.options.surface.as_ref())
        .with_rewrites(rewrites)
        .explaining();
    suggester.check_assumptions()?;
    if run.options.fixers {
        (run.notify)("a preview runs no linter, so it shows none of their fixes");
    }
    let mut findings = suggester.screened(run.job.tester.command().as_deref());
    let known = Overview::of(&Removed::all(run.root, findings.iter().filter(|it| !it.is_rewrite())));
    run.check_ids(&findings)?;
    run.select(&mut findings, &run.session.declined().into_iter().map(str::to_owned).collect());
    for finding in &findings {
        let (id, summary) = (Some(finding.id()), finding.summary.clone());
        run.summary.preview.push(Preview { id, summary, diff: suggester.diff(finding)? });
    }
    run.summary.removed = Removed::all(run.root, &findings);
    run.summary.overview = Overview::of(&run.summary.removed);
    run.summary.doubts = suggester.doubts();
    suggester.idle_dismissals().iter().for_each(|warning| (run.notify)(warning));
    drop(suggester);
    note_wider(run, index, &known);
    Ok(())
}

/// Says what wider settings would find. `known` is what these do.
fn note_wider(run: &mut Run, index: Index, known: &Overview) {
    let wider = Wider::of(run.root, index, run.workers, run.options.surface.as_ref(), known);
    run.summary.whole_program = wider.whole_program;
    run.summary.doubts.extend(wider.library);
    run.summary.doubts.sort_by_key(|it| std::cmp::Reverse(it.lines));
}

fn hash_of(run: &Run, path: &str) -> Option<String> {
    std::fs::read(run.root.path.join(path)).ok().map(|bytes| sha256(&bytes))
}

/// `None` if nothing is left to try.
pub fn round<'a>(run: &mut Run<'a>) -> Result<Option<Round<'a>>> {
    let index = load(run)?;
    let surface = run.options.surface.as_ref();
    let mut suggester =
        Suggester::new(run.root, run.settings, run.workers, &index, surface).with_formatter().explaining();
    if run.summary.rounds == 0 {
        suggester.check_assumptions()?;
    }
    if run.summary.rounds == 0 && run.options.only.iter().any(|it| matches!(it, Selector::Id(_))) {
        suggester = suggester.with_rewrites(if run.settings.rewrite { Rewrites::All } else { Rewrites::None });
        run.check_ids(&suggester.findings())?;
    }
    // Dead code goes first, and in rounds of its own: it needs no comparison, and a reviewer reads it differently.
    let command = run.job.tester.command();
    let mut findings = suggester.acceptable(command.as_deref());
    if run.summary.rounds == 0 {
        suggester.idle_dismissals().iter().for_each(|warning| (run.notify)(warning));
    }
    let known = Overview::of(&Removed::all(run.root, &findings));
    run.choose_confirmed(&suggester, &mut findings)?;
    if findings.is_empty() && run.settings.rewrite {
        findings = suggester.rewrites(command.as_deref());
        run.choose(&suggester, &mut findings)?;
    }
    if findings.is_empty() && run.options.fixers {
        findings = suggester.linter_fixes(command.as_deref(), &fixers::fixes(run, &index)?);
        run.choose(&suggester, &mut findings)?;
    }
    let Some(first) = findings.first() else {
        for assumption in &run.settings.assumptions {
            let places = suggester.reads_of(assumption);
            if !places.is_empty() {
                let why = "`bridge suggest --assume … --json` and the ledger give the reasons";
                (run.notify)(&format!(
                    "the flag of --assume {} is still read at {}; {why}",
                    assumption.text,
                    listing(&places)
                ));
            }
        }
        run.summary.doubts = suggester.doubts();
        drop(suggester);
        note_wider(run, index, &known);
        return Ok(None);
    };
    run.job.options = if first.is_rewrite() { run.rewrite_gates } else { run.gates };
    let mut hashes = BTreeMap::new();
    for path in findings.iter().flat_map(Finding::paths) {
        hashes.entry(path).or_insert_with(|| hash_of(run, path));
    }
    let mut search = Search {
        run,
        suggester: &suggester,
        hashes,
        accepted: Vec::new(),
        passed: None,
        rejected: Vec::new(),
        has_rolled_back: false,
        blamed_in_a_row: 0,
    };
    // Those that need evidence come last, so that the others cost no run with probes. The dependencies of each lock file
    // are a batch of their own.
    let mut batches: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for finding in &findings {
        batches.entry((!finding.is_dead(), &finding.locks)).or_default().push(finding);
    }
    let ending = batches.into_values().try_for_each(|batch| search.settle(batch)).and_then(|()| search.check_files());
    Ok(Some(search.into_round(ending.err())))
}

impl<'a, 's> Search<'_, 'a, 's> {
    /// Accepts or rejects each of `pending`. One bad finding among n costs about log n trials.
    fn settle(&mut self, mut pending: Vec<&'s Finding<'s>>) -> Result<()> {
        while !pending.is_empty() {
            let all = std::mem::take(&mut pending);
            let mut suspects = self.try_parts(vec![all], 1, &mut pending)?;
            while let Some(some) = suspects {
                suspects = self.narrow(some, &mut pending)?;
            }
        }
        Ok(())
    }

    /// Returns fewer suspects, or none. What is cleared of suspicion without having passed goes back to `pending`.
    fn narrow(&mut self, suspects: Suspects<'s>, pending: &mut Vec<&'s Finding<'s>>) -> Result<Option<Suspects<'s>>> {
        // A package manager that cannot work offline fails for every dependency alike.
        if suspects.cause.code == Code::LockNotUpdated {
            return suspects.findings.iter().try_for_each(|it| self.reject(it, &suspects.cause, false)).map(|()| None);
        }
        // Where a gate has said which code it refuses, no search is needed. Of two findings there, either may be at fault.
        let (mut named, mut others) = (Vec::new(), suspects.findings.clone());
        for (path, lines) in &suspects.faults {
            let mut touching = suspects.findings.iter().filter(|it| it.touches(path, lines));
            if let (Some(only), None) = (touching.next(), touching.next()) {
                named.extend(others.extract_if(.., |it| std::ptr::eq(*it, *only)));
            }
        }
        if named.len() == 1 || (!named.is_empty() && suspects.cause.code == Code::SimplifyNoEvidence) {
            for finding in &named {
                let message = "the change is not proven, and neither the tests nor a comparison vouch for it";
                let general = Refusal::new(suspects.cause.code, message, "");
                self.reject(finding, if named.len() == 1 { &suspects.cause } else { &general }, false)?;
            }
            pending.splice(0..0, others);
            return Ok(None);
        }
        if let [finding] = suspects.findings[..] {
            let is_from_tests = matches!(suspects.cause.code, Code::ValidationFailed | Code::ValidationTimeout);
            let needed = if is_from_tests { FAILURES_TO_BLAME } else { 1 };
            if suspects.failures_alone >= needed {
                return self.reject(finding, &suspects.cause, is_from_tests).map(|()| None);
            }
            let again = self.try_parts(vec![vec![finding]], 1, pending)?;
            return Ok(again.map(|it| Suspects { failures_alone: suspects.failures_alone + 1, ..it }));
        }
        // The last part needs no trial: if all before it pass, the fault is in it.
        let count = (self.run.parallel_trials() + 1).min(suspects.findings.len());
        let end = |part: usize| suspects.findings.len() * part / count;
        let parts: Vec<_> = (0..count).map(|part| suspects.findings[end(part)..end(part + 1)].to_vec()).collect();
        let last = parts[count - 1].clone();
        let narrowed = self.try_parts(parts, count - 1, pending)?;
        Ok(narrowed.or(Some(Suspects { findings: last, cause: suspects.cause, faults: Vec::new(), failures_alone: 0 })))
    }

    /// Tries the first part, the first two, and so on up to `count`, all at once. Accepts the parts before the first
    /// that fails, and returns that one. The parts after it go back to `pending`.
    fn try_parts(
        &mut self,
        mut parts: Vec<Vec<&'s Finding<'s>>>,
        count: usize,
        pending: &mut Vec<&'s Finding<'s>>,
    ) -> Result<Option<Suspects<'s>>> {
        crate::base::exec::interrupt::check()?;
        self.check_files()?;
        let mut findings = self.accepted.clone();
        let mut proposals = Vec::new();
        for part in &parts[..count] {
            findings.extend(part);
            proposals.push(self.suggester.proposal(&findings));
        }
        (self.run.notify)(&format!("trying {} of the findings", findings.len() - self.accepted.len()));
        self.run.job.constants = findings.iter().flat_map(|it| it.constants.clone()).collect();
        let trials = self.run.try_out(&proposals);
        for (index, Trial { report, passed }) in trials.into_iter().enumerate() {
            self.has_rolled_back |= report.rolled_back;
            let Some(cause) = report.failure.refusal() else {
                self.accepted.extend(&parts[index]);
                self.passed = passed.map(|gated| Passed { gated, report });
                self.blamed_in_a_row = 0;
                continue;
            };
            if is_fatal_to_run(&cause) {
                return Err(cause);
            }
            pending.splice(0..0, parts.split_off(index + 1).concat());
            let findings = parts.swap_remove(index);
            // Trials that run side by side may have disturbed each other.
            let was_alone = findings.len() == 1 && count == 1;
            return Ok(Some(Suspects {
                findings,
                cause,
                faults: report.faults,
                failures_alone: usize::from(was_alone),
            }));
        }
        Ok(None)
    }

    fn reject(&mut self, finding: &Finding, cause: &Refusal, is_from_tests: bool) -> Result<()> {
        self.check_files()?;
        self.blamed_in_a_row += usize::from(is_from_tests);
        if self.blamed_in_a_row >= DOUBT {
            baseline::passing(self.run)?;
            self.blamed_in_a_row = 0;
        }
        let (id, summary) = (finding.id(), &finding.summary);
        (self.run.notify)(&format!("left alone: {summary} ({})", cause.message.lines().next().unwrap_or_default()));
        let diff = self.suggester.diff(finding).unwrap_or_default();
        self.run.summary.refused.push(Refused { what: summary.clone(), why: cause.message.clone(), diff });
        self.rejected.push(json!({"id": id, "summary": summary, "errorCode": cause.code, "error": cause.message}));
        Ok(())
    }

    /// The findings in a file that the user has saved since no longer hold.
    fn check_files(&mut self) -> Result<()> {
        let edited = self.hashes.iter().filter(|(path, hash)| hash_of(self.run, path) != **hash);
        let edited: Vec<_> = edited.map(|(path, _)| (*path).to_owned()).collect();
        if edited.is_empty() {
            return Ok(());
        }
        let refusal = drifted(&listing(&edited), "was saved during the round, and is now left alone");
        self.run.busy.extend(edited);
        Err(refusal)
    }

    fn into_round(self, ending: Option<Refusal>) -> Round<'a> {
        // Tests that break later take nothing from what has passed. Any other early end leaves the files alone.
        let passed = if ending.as_ref().is_none_or(|it| it.code == Code::BaselineBlocked) { self.passed } else { None };
        let mut entry = Entry { asi: json!({"proposer": "built-in"}), ..Entry::default() };
        if let Some(Passed { report, .. }) = &passed {
            let removed: Vec<_> = self.accepted.iter().map(|finding| &finding.summary).collect();
            entry.files_touched.clone_from(&report.files_touched);
            entry.proposal_summary = listing(&removed);
            entry.more.insert("removed".to_owned(), json!(removed));
            let confirmed: Vec<_> = self.accepted.iter().map(|finding| &finding.confirmed_by).collect();
            if confirmed.iter().any(|tools| !tools.is_empty()) {
                entry.more.insert("confirmedBy".to_owned(), json!(confirmed));
            }
            let subject = match (self.run.options.commit_by, self.accepted.first()) {
                (CommitBy::Kind, Some(first)) if first.is_rewrite() => {
                    Some(format!("Rewrite live code: {}", json_name(&first.reason)))
                }
                (CommitBy::Kind, Some(first)) => Some(format!("Remove dead code: {}", json_name(&first.reason))),
                (CommitBy::Finding, Some(first)) => {
                    Some(excerpt(&format!("Simplify {}: {}", first.start().0, first.what()), 120))
                }
                (CommitBy::Round, _) | (_, None) => None,
            };
            entry.more.extend(subject.map(|subject| ("subject".to_owned(), subject.into())));
            self.run.pending = Removed::all(self.run.root, self.accepted.iter().copied());
        }
        entry.delta =
            json!(passed.as_ref().and_then(|it| it.report.metrics.as_ref()).map(|it| it.delta).unwrap_or_default());
        if !self.rejected.is_empty() {
            entry.more.insert("rejected".to_owned(), json!(self.rejected));
        }
        if let Some(refusal) = &ending {
            entry.set_refusal(refusal);
        }
        let outcome = match passed {
            Some(_) => Outcome::Kept,
            None if self.has_rolled_back => Outcome::RolledBack,
            None => Outcome::Refused,
        };
        Round { outcome, entry, passed, abort: ending.filter(|it| it.code != Code::ManifestDrift) }
    }
}
