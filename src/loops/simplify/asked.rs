//! A round with an agent: it sweeps through some targets, and what it has changed is sifted.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::answers::{self, Answer};
use super::summary::Preview;
use super::targets::{self, Record, Target};
use super::trial::Passed;
use super::{Outcome, Round, Run, is_fatal_to_run};
use crate::base::error::{Code, Refusal, Result, counted, excerpt, listing};
use crate::base::text::sha256;
use crate::base::{exec, platform};
use crate::engine::{self, Asked, Gated, PartReport, Planned, Report, Sifted, Stages};
use crate::loops::agent::{self, Agent};
use crate::propose::review::account::Refused;
use crate::store::change::Plan;
use crate::store::ledger::session::Entry;

/// So much of a refused part's patch goes into the ledger, and back to the agent.
const PATCH_BYTES: usize = 3000;

/// `None` if no target is left.
pub fn round<'a>(run: &mut Run<'a>, agent: &Agent) -> Result<Option<Round<'a>>> {
    let read_at = platform::now();
    run.job.options = run.agent_gates;
    run.job.constants.clear();
    let targets::Chosen { targets, left } = targets::choose(run)?;
    let Some(first) = targets.first() else { return Ok(None) };
    let titles: Vec<_> = targets.iter().map(Target::title).collect();
    let prize: u32 = targets.iter().map(|it| it.prize).sum();
    (run.notify)(&format!(
        "asking about {}, for some {prize} lines; {} to come",
        listing(&titles),
        counted(left, "target")
    ));
    let mut answers = answers::ask_all(run, agent, &targets)?;
    let (report, passed) = sift(run, &mut answers, read_at);

    let outcome = Outcome::of(report.failure.error_code, report.rolled_back);
    let refusals = answers.iter().filter_map(|it| it.change.as_ref().err().cloned()).chain(report.failure.refusal());
    let is_preview = run.job.is_dry_run();
    let ends_run =
        |it: &Refusal| is_fatal_to_run(it) || agent::is_declined(it) || (is_preview && it.code == Code::AgentFailed);
    let abort = refusals.into_iter().find(ends_run);
    let mut entry = Entry::from_report(&json!(report));
    entry.proposal_summary =
        answers.iter().map(|it| summary_of(&it.said)).filter(|it| !it.is_empty()).collect::<Vec<_>>().join(" ");
    entry.asi = answers[0].said.get("asi").cloned().unwrap_or_default();
    let parts = report.parts.as_deref().unwrap_or_default();
    note_parts(run, parts, &mut entry);
    if is_preview && parts.is_empty() {
        let verdict =
            report.failure.error.as_ref().map_or(String::new(), |error| format!(" (would not be kept: {error})"));
        let summary = exec::mask(&format!("{}{verdict}", entry.proposal_summary));
        run.summary.preview.push(Preview { id: None, summary, diff: String::new() });
    }
    let kept = passed.as_ref().map(|it| &it.plan);
    let records = targets.iter().zip(&answers).filter_map(|(target, answer)| record(target, answer, parts, kept));
    entry.more.insert("targets".to_owned(), json!(Vec::from_iter(records.filter(|_| abort.is_none()))));
    entry.more.insert("target".to_owned(), json!(first.path()));
    Ok(Some(Round { outcome, entry, passed: passed.map(|gated| Passed { gated, report }), abort }))
}

/// Judges all the answers as one change, and returns what passes of it. That is nothing in a preview.
fn sift<'a>(run: &mut Run<'a>, answers: &mut [Answer], read_at: i64) -> (Report, Option<Gated<'a>>) {
    let (mut plan, mut cases) = (Plan::default(), Vec::new());
    for change in answers.iter_mut().filter_map(|it| it.change.as_mut().ok()) {
        // Two agents may have added the same file.
        change.plan.files.retain(|file| plan.files.iter().all(|it| it.path != file.path));
        plan.files.append(&mut change.plan.files);
        plan.witnesses.append(&mut change.plan.witnesses);
        cases.append(&mut change.cases);
    }
    plan.files.sort_by(|a, b| a.path.cmp(&b.path));
    let mut refusals: Vec<_> = answers.iter().filter_map(|it| it.change.as_ref().err()).collect();
    refusals.sort_by_key(|it| it.code == Code::CannotSimplify);
    if refusals.len() == answers.len() {
        return (Report::refused(refusals[0].clone()), None);
    }
    for refusal in refusals.iter().filter(|it| it.code != Code::CannotSimplify) {
        (run.notify)(&format!("one answer cannot be used: {}", exec::mask(&refusal.message)));
    }
    let paths = |plan: &Plan| plan.files.iter().map(|it| it.path.clone()).collect();
    let metric_claim = if let [only] = &answers[..] { only.said["metricClaim"].clone() } else { Value::Null };
    let asked = Asked { files_touched: paths(&plan), metric_claim, ..Asked::default() };
    let mut stages = Stages { asked, command: run.job.shown_command(), ..Stages::default() };
    run.job.tester.lab.refresh();
    let verdict = engine::split(&mut run.job, Planned::of(plan, &cases, read_at)).and_then(|sifted| {
        let Sifted { parts, attempt, .. } = sifted;
        (stages.judgement, stages.tested, stages.parts) = (attempt.judgement, attempt.tested, Some(parts));
        let gated = attempt.verdict?;
        stages.asked.files_touched = paths(&gated.plan);
        run.check_committed_users(&gated.plan).map(|()| gated)
    });
    let report = Report::new(stages, verdict.as_ref().err().cloned());
    run.summary.rollbacks += u32::from(report.rolled_back);
    (report, verdict.ok().filter(|_| !run.job.is_dry_run()))
}

/// The agent's own words, or else what it wanted gone.
fn summary_of(said: &Value) -> String {
    if let Some(rationale) = said["rationale"].as_str() {
        return excerpt(rationale, 500);
    }
    let operations = said["changeSet"].as_array().into_iter().flatten();
    let removed: BTreeSet<_> = operations.filter_map(|it| it["match"].as_str().or(it["path"].as_str())).collect();
    listing(&Vec::from_iter(removed))
}

fn note_parts(run: &mut Run, parts: &[PartReport], entry: &mut Entry) {
    let (mut removed, mut rejected) = (Vec::new(), Vec::new());
    for part in parts {
        if run.job.is_dry_run() {
            let verdict =
                part.failure.error.as_ref().map_or(String::new(), |error| format!(" (would not be kept: {error})"));
            let summary = exec::mask(&format!("{}{verdict}", part.title()));
            run.summary.preview.push(Preview { id: None, summary, diff: part.patch.clone() });
        } else if part.kept {
            removed.push(part.title());
        } else {
            run.summary.refused.extend(Refused::of(part));
            rejected.push(json!({
                "id": part.id, "summary": part.title(), "paths": part.paths, "errorCode": part.failure.error_code,
                "error": part.failure.error, "hint": part.failure.hint, "counterexample": part.counterexample,
                "patch": excerpt(&part.patch, PATCH_BYTES),
            }));
        }
    }
    if !removed.is_empty() && entry.text("errorCode").is_empty() {
        entry.more.insert("removed".to_owned(), json!(removed));
    }
    if !rejected.is_empty() {
        entry.more.insert("rejected".to_owned(), json!(rejected));
    }
}

/// `None` if the agent has failed, which says nothing about the target.
fn record(target: &Target, answer: &Answer, parts: &[PartReport], kept: Option<&Plan>) -> Option<Record> {
    let has_refusals = match answer.change.as_ref().map_err(|it| it.code) {
        Err(Code::AgentFailed) => return None,
        Err(code) => code != Code::CannotSimplify,
        Ok(_) => parts.iter().any(|it| !it.kept && target.allowed.iter().any(|path| it.paths.contains(path))),
    };
    let mut record = Record { is_finished: target.is_second_try || !has_refusals, ..target.record.clone() };
    let changed = kept.and_then(|plan| plan.files.iter().find(|it| it.path == target.path() && !record.is_copies));
    if let Some(text) = changed.and_then(|file| file.text_of(&file.after)) {
        record.target_sha256 = sha256(text.as_bytes());
    }
    Some(record)
}
