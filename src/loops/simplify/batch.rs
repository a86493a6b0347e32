//! A round of the built-in proposer: all its findings at once, and by halves if that fails.

use std::collections::{BTreeSet, HashSet};

use serde_json::{Value, json};

use super::summary::Preview;
use super::{Outcome, Round, Run, abort_of, baseline};
use crate::change::Plan;
use crate::error::{Refusal, Result, listing};
use crate::gate::metric::Totals;
use crate::ledger::session::Entry;
use crate::suggest::{self, Finding, Suggester};

/// After this many rejections by the tests with nothing kept between, the baseline is checked again.
const DOUBT: usize = 3;

/// A finding is known by its id, as every kept half moves the others.
#[derive(Clone)]
struct Candidate {
    id: String,
    summary: String,
}

#[derive(Default)]
struct Tally {
    removed: Vec<String>,
    rejected: Vec<Value>,
    files: BTreeSet<String>,
    delta: Totals,
    rolled_back: bool,
    failures_in_a_row: usize,
}

fn with_suggester<T>(run: &Run, work: impl FnOnce(&Suggester) -> T) -> T {
    let index = suggest::load(run.root, run.settings, run.workers);
    work(&Suggester::new(run.root, run.settings, run.workers, &index, run.options.surface.as_ref()))
}

fn is_wanted(run: &Run, finding: &Finding) -> bool {
    (finding.is_dead() || !run.dead_only) && !finding.paths().any(|path| run.unsaved.iter().any(|it| it == path))
}

pub fn preview(run: &mut Run) {
    let shown = |(finding, diff): (Finding, String)| Preview { summary: finding.summary, diff };
    run.summary.preview =
        with_suggester(run, |it| it.screened(Some(&run.command), Plan::diff).into_iter().map(shown).collect());
}

/// `None` if nothing is left to try.
pub fn round(run: &mut Run) -> Option<Round> {
    let tried: HashSet<_> = run.session.rounds.iter().flat_map(|it| it.rejected("id")).collect();
    // Those that need evidence go by themselves, so that the others cost no run with probes.
    let batches = with_suggester(run, |suggester| {
        let found = suggester.acceptable(Some(&run.command));
        [true, false].map(|dead| {
            let wanted = found.iter().filter(|it| it.is_dead() == dead && is_wanted(run, it));
            wanted
                .map(|it| Candidate { id: it.id(), summary: it.summary.clone() })
                .filter(|it| !tried.contains(it.id.as_str()))
                .collect::<Vec<_>>()
        })
    });
    if batches.iter().all(Vec::is_empty) {
        return None;
    }
    let mut tally = Tally::default();
    let abort = batches.into_iter().try_for_each(|batch| bisect(run, batch, &mut tally)).err();
    let outcome = match (tally.removed.is_empty(), tally.rolled_back) {
        (false, _) => Outcome::Kept,
        (_, true) => Outcome::RolledBack,
        _ => Outcome::Refused,
    };
    let lists = [("removed", json!(tally.removed)), ("rejected", json!(tally.rejected))];
    let entry = Entry {
        delta: json!(tally.delta),
        files_touched: tally.files.into_iter().collect(),
        asi: json!({"proposer": "built-in"}),
        proposal_summary: listing(&tally.removed),
        more: lists
            .into_iter()
            .filter(|(_, list)| *list != json!([]))
            .map(|(key, list)| (key.to_owned(), list))
            .collect(),
        ..Entry::default()
    };
    Some(Round { outcome, entry, abort })
}

/// One bad finding among n costs about log n runs: a half that passes proves the other guilty, with no run of its own.
fn bisect(run: &mut Run, mut pending: Vec<Candidate>, tally: &mut Tally) -> Result<()> {
    while !pending.is_empty() {
        let Some(mut cause) = attempt(run, &pending, tally)? else { break };
        let mut suspects = std::mem::take(&mut pending);
        while suspects.len() > 1 {
            let second = suspects.split_off(suspects.len() / 2);
            match attempt(run, &suspects, tally)? {
                None => suspects = second,
                Some(refusal) => {
                    cause = refusal;
                    pending.splice(0..0, second);
                }
            }
        }
        if tally.failures_in_a_row >= DOUBT {
            baseline::passing(run, &baseline::checks(run)?)?;
            tally.failures_in_a_row = 0;
        }
        let Candidate { id, summary } = &suspects[0];
        (run.notify)(&format!("left alone: {summary} ({})", cause.message));
        tally.rejected.push(json!({"id": id, "summary": summary, "errorCode": cause.code, "error": cause.message}));
    }
    Ok(())
}

/// Why they were not kept, if they were not.
fn attempt(run: &mut Run, candidates: &[Candidate], tally: &mut Tally) -> Result<Option<Refusal>> {
    crate::exec::interrupt::check()?;
    let ids: HashSet<_> = candidates.iter().map(|it| it.id.as_str()).collect();
    let (proposal, present) = with_suggester(run, |suggester| {
        let findings = suggester.findings();
        let chosen: Vec<_> = findings.iter().filter(|it| ids.contains(it.id().as_str())).collect();
        (suggester.proposal(&chosen), chosen.iter().map(|it| it.summary.clone()).collect::<Vec<_>>())
    });
    if present.is_empty() {
        return Ok(None);
    }
    (run.notify)(&format!("trying {} of the findings", present.len()));
    let report = run.apply(&proposal, None);
    abort_of(&report).map_or(Ok(()), Err)?;
    tally.rolled_back |= report.rolled_back;
    tally.failures_in_a_row += usize::from(report.rolled_back && candidates.len() == 1);
    if report.failure.error_code.is_none() {
        tally.removed.extend(present);
        tally.files.extend(report.files_touched);
        tally.delta = report.metrics.iter().fold(tally.delta, |sum, it| sum.shifted(1, it.delta));
        tally.failures_in_a_row = 0;
    }
    Ok(report.failure.refusal())
}
