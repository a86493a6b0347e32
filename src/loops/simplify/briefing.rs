//! What an agent is told about its target.

use serde_json::{Value, json};

use super::targets::{Record, Target};
use super::{Run, measure};
use crate::base::error::excerpt;
use crate::base::template;
use crate::graph::duplicates::Place;
use crate::loops::agent::{Agent, Request, prompt};
use crate::store::ledger::session::Entry;

const HISTORY_ROUNDS: usize = 12;

/// The last rounds that were about the target, with their refused parts.
fn history(run: &Run, target: &Target) -> Vec<Value> {
    let is_relevant = |it: &&Entry| {
        it.text("target") == target.path()
            || it.files_touched.iter().any(|path| path == target.path())
            || Record::all_of(it).iter().any(|record| record.target == target.path())
            || (it.text("target").is_empty() && it.files_touched.is_empty())
    };
    let is_own = |part: &&Value| {
        part["paths"].as_array().into_iter().flatten().any(|path| target.allowed.iter().any(|own| path == own))
    };
    let recall = |it: &&Entry| {
        let mut round = json!({"round": it.round, "outcome": it.outcome, "filesTouched": it.files_touched});
        round["proposalSummary"] = json!(it.proposal_summary);
        for key in ["errorCode", "error", "hint", "testOutput"] {
            round[key] = it.more.get(key).cloned().unwrap_or_default();
        }
        let parts = it.more.get("rejected").and_then(Value::as_array).into_iter().flatten();
        round["refusedParts"] = parts.filter(is_own).cloned().collect();
        round
    };
    let relevant: Vec<_> = run.session.rounds.iter().filter(is_relevant).collect();
    relevant[relevant.len().saturating_sub(HISTORY_ROUNDS)..].iter().map(recall).collect()
}

fn lines_or_none(lines: impl Iterator<Item = String>) -> String {
    let lines: Vec<_> = lines.collect();
    if lines.is_empty() { "none".to_owned() } else { lines.join("\n") }
}

fn fenced((path, text): &(String, String)) -> String {
    let fence = "`".repeat(3.max(1 + text.split(|c| c != '`').map(str::len).max().unwrap_or(0)));
    format!("{path}:\n{fence}\n{}\n{fence}\n", text.strip_suffix('\n').unwrap_or(text))
}

pub fn request(run: &Run, agent: &Agent, target: &Target, unreached: Option<Vec<[u32; 2]>>) -> Request {
    let (history, metrics) = (history(run, target), json!(measure(run.root, target.path())));
    // With their text, as the files are shown without line numbers.
    let quoted = |[first, last]: &[u32; 2]| {
        let line = target.files[0].1.lines().nth(*first as usize - 1).unwrap_or_default();
        format!("{first}-{last}: {}", excerpt(line.trim(), 100))
    };
    let places = |group: &crate::graph::duplicates::Group| {
        group.places.iter().map(Place::spelled).collect::<Vec<_>>().join(", ")
    };
    let task = match (target.is_second_try && !run.has_one_target(), target.record.is_copies) {
        (true, _) => {
            "Some parts of your last change were refused. Mend those that can be mended, and leave the others."
        }
        (false, true) => "Make these copies one, if a reviewer would thank you for it.",
        (false, false) => "Make every simplification that you see in the target.",
    };
    // An agent CLI reads the files by itself.
    let shown = target.files.iter().filter(|_| !agent.is_cli()).map(fenced);
    let values = [
        ("objective", run.objective().to_owned()),
        ("surface", target.title()),
        ("allowedPaths", target.allowed.join(", ")),
        ("metrics", metrics.to_string()),
        (
            "unreachedLines",
            unreached.as_ref().map_or("not measured".to_owned(), |it| lines_or_none(it.iter().map(quoted))),
        ),
        ("callers", lines_or_none(target.callers.iter().map(|it| format!("{}:{}: {}", it.path, it.line, it.text)))),
        ("duplicates", lines_or_none(target.duplicates.iter().map(places))),
        ("history", lines_or_none(history.iter().map(Value::to_string))),
        ("files", shown.collect::<Vec<_>>().join("\n")),
        ("task", task.to_owned()),
    ];
    let files: Vec<_> = target.files.iter().map(|(path, content)| json!({"path": path, "content": content})).collect();
    Request {
        kind: "proposal",
        system: if agent.is_cli() { prompt::SIMPLIFY_BY_EDITING } else { prompt::SIMPLIFY_BY_PROPOSAL },
        user: template::fill(prompt::SIMPLIFY_REQUEST, &values.each_ref().map(|(name, value)| (*name, value.as_str()))),
        fields: json!({
            "surface": target.path(), "objective": run.objective(), "allowedPaths": target.allowed, "files": files,
            "callers": target.callers, "duplicates": target.duplicates, "metrics": metrics, "unreachedLines": unreached,
            "history": history,
        }),
    }
}
