//! A round with an agent: choose a target, brief the agent, and judge its one deletion.

use std::collections::{BTreeSet, HashSet};

use serde_json::{Value, json};

use super::summary::Preview;
use super::trial::{Passed, Trial};
use super::{Outcome, Round, Run, is_fatal_to_run, measure};
use crate::base::error::{Code, Refusal, Result, excerpt};
use crate::base::template;
use crate::base::text::sha256;
use crate::engine::{self, Report};
use crate::graph::duplicates::{self, Duplicates, Group, Place};
use crate::graph::index::{File, Index, query};
use crate::loops::agent::{self, Agent, Request, Setting, prompt};
use crate::project::config::PathSet;
use crate::propose::suggest::{self, Suggester};
use crate::store::change::{self, Ignores, Proposal};
use crate::store::ledger::session::Entry;

/// Larger files are no target, and callers are shown whole only while the request stays below it.
const PROMPT_BYTES: usize = 300_000;
const CALLER_LINES: usize = 100;
const DUPLICATE_GROUPS: usize = 5;
const HISTORY_ROUNDS: usize = 12;

struct Target {
    path: String,
    sha256: String,
    allowed: Vec<String>,
    /// The target first.
    files: Vec<(String, String)>,
    callers: Vec<query::Place>,
    /// The code of the target that is repeated, each with all its places.
    duplicates: Vec<Group>,
}

/// The file with the most known dead code, or else the most repeated lines, or else the most branches, of those that no
/// agent has given up on.
fn choose(run: &Run, index: &Index, duplicates: &Duplicates, sendable: &HashSet<String>) -> Option<String> {
    let (surface, mut ignores) = (run.options.surface.as_ref(), Ignores::new(run.root));
    let findings = Suggester::new(run.root, run.settings, run.workers, index, surface).findings();
    let is_done = |file: &File| {
        let mut given_up = run
            .session
            .rounds
            .iter()
            .filter(|it| it.outcome == Outcome::CannotSimplify.name() && it.text("target") == file.path);
        let is_named = surface.is_some_and(|it| it.entries() == [file.path.as_str()]);
        !is_named && given_up.any(|it| it.text("targetSha256") == sha256(file.survey.text.as_bytes()))
    };
    let is_open = |file: &&File| {
        surface.is_none_or(|it| it.contains(&file.path))
            && sendable.contains(&file.path)
            && file.survey.lines.sloc() > 0
            && file.survey.text.len() <= PROMPT_BYTES
            && suggest::is_open(file, run.settings, &mut ignores, run.root)
            && !run.is_left_alone(&file.path)
            && !is_done(file)
    };
    let repeated = duplicates.lines_by_path();
    let score = |file: &&File| {
        let dead = findings.iter().filter(|it| it.paths().any(|path| path == file.path)).count();
        (dead, repeated.get(file.path.as_str()), file.in_full().sites.len())
    };
    let open: Vec<_> = index.files().filter(is_open).collect();
    open.into_iter().rev().max_by_key(score).map(|file| file.path.clone())
}

fn target(run: &mut Run) -> Result<Option<Target>> {
    let mut index = suggest::load(run.root, run.settings, run.workers);
    run.note_untracked(&index);
    let paths = index.files().map(|file| file.path.as_str());
    let sendable: HashSet<_> = agent::sendable(run.root, paths).into_iter().map(str::to_owned).collect();
    let files: Vec<_> = index.files().filter(|file| sendable.contains(&file.path)).collect();
    let found = duplicates::among(&files, run.settings, run.workers);
    let Some(path) = choose(run, &index, &found, &sendable) else { return Ok(None) };
    let is_about_target = |group: &Group| group.places.iter().any(|place| place.path == path);
    let duplicates: Vec<_> = found.groups.into_iter().filter(is_about_target).take(DUPLICATE_GROUPS).collect();
    let answer = query::by_file(&mut index, &path)?;
    let mut ignores = Ignores::new(run.root);
    // A copy's file may change only if the user has not named others to work on.
    let is_on_surface = |path: &&String| run.options.surface.as_ref().is_none_or(|it| it.contains(path));
    let copies = duplicates.iter().flat_map(|group| &group.places).map(|place| &place.path).filter(is_on_surface);
    let mut seen = BTreeSet::from([&path]);
    let callers = copies
        .chain(&answer.files)
        .filter(|path| sendable.contains(*path) && seen.insert(path))
        .filter_map(|path| index.get(path));
    let callers = callers
        .filter(|file| suggest::is_open(file, run.settings, &mut ignores, run.root) && !run.is_left_alone(&file.path));
    let open: Vec<_> = index.get(&path).into_iter().chain(callers).collect();
    let mut room = PROMPT_BYTES;
    let fits = |file: &&&File| room.checked_sub(file.survey.text.len()).inspect(|left| room = *left).is_some();
    Ok(Some(Target {
        sha256: sha256(open[0].survey.text.as_bytes()),
        allowed: open.iter().map(|file| file.path.clone()).collect(),
        files: open.iter().filter(fits).map(|file| (file.path.clone(), file.survey.text.clone())).collect(),
        callers: answer.users.into_iter().filter(|it| sendable.contains(&it.path)).take(CALLER_LINES).collect(),
        duplicates,
        path,
    }))
}

fn request(run: &Run, target: &Target, unreached: Option<Vec<[u32; 2]>>) -> Request {
    let rounds = &run.session.rounds;
    let recall = |it: &Entry| {
        let said = |key| it.more.get(key).cloned().unwrap_or_default();
        json!({"round": it.round, "outcome": it.outcome, "filesTouched": it.files_touched, "proposalSummary": it.proposal_summary, "errorCode": said("errorCode"), "error": said("error"), "hint": said("hint"), "testOutput": said("testOutput")})
    };
    let relevant: Vec<_> = rounds
        .iter()
        .filter(|it| {
            it.text("target") == target.path
                || it.files_touched.contains(&target.path)
                || (it.text("target").is_empty() && it.files_touched.is_empty())
        })
        .collect();
    let history: Vec<_> =
        relevant[relevant.len().saturating_sub(HISTORY_ROUNDS)..].iter().map(|it| recall(it)).collect();
    let metrics = json!(measure(run.root, &target.path));
    let lines = |lines: Vec<String>| if lines.is_empty() { "none".to_owned() } else { lines.join("\n") };
    let fenced = |(path, text): &(String, String)| {
        let fence = "`".repeat(3.max(1 + text.split(|c| c != '`').map(str::len).max().unwrap_or(0)));
        format!("{path}:\n{fence}\n{}\n{fence}\n", text.strip_suffix('\n').unwrap_or(text))
    };
    // With their text, as the files are shown without line numbers.
    let quoted = |[first, last]: &[u32; 2]| {
        format!(
            "\n{first}-{last}: {}",
            excerpt(target.files[0].1.lines().nth(*first as usize - 1).unwrap_or_default().trim(), 100)
        )
    };
    let values = [
        ("objective", run.objective().to_owned()),
        ("surface", target.path.clone()),
        ("allowedPaths", target.allowed.join(", ")),
        ("metrics", metrics.to_string()),
        (
            "unreachedLines",
            unreached.as_ref().map_or("not measured".to_owned(), |all| {
                if all.is_empty() { "none".to_owned() } else { all.iter().map(quoted).collect() }
            }),
        ),
        ("callers", lines(target.callers.iter().map(|it| format!("{}:{}: {}", it.path, it.line, it.text)).collect())),
        (
            "duplicates",
            lines(
                target
                    .duplicates
                    .iter()
                    .map(|it| it.places.iter().map(Place::spelled).collect::<Vec<_>>().join(", "))
                    .collect(),
            ),
        ),
        ("history", lines(history.iter().map(Value::to_string).collect())),
        ("files", lines(target.files.iter().map(fenced).collect())),
    ];
    let files: Vec<_> = target.files.iter().map(|(path, content)| json!({"path": path, "content": content})).collect();
    Request {
        kind: "proposal",
        system: prompt::SIMPLIFY_SYSTEM,
        user: template::fill(prompt::SIMPLIFY_REQUEST, &values.each_ref().map(|(name, value)| (*name, value.as_str()))),
        fields: json!({"surface": target.path, "objective": run.objective(), "allowedPaths": target.allowed, "files": files, "callers": target.callers, "duplicates": target.duplicates, "metrics": metrics, "unreachedLines": unreached, "history": history}),
    }
}

/// The text of the agent's reply. One that is no proposal gets one request to repair it.
fn ask(run: &mut Run, agent: &Agent, mut request: Request) -> Result<String> {
    let setting = Setting { folder: &run.root.path, limit: run.options.agent_limit, notify: run.notify, env: &[] };
    loop {
        run.summary.usage.calls += 1;
        let reply = agent.ask(&request, setting)?;
        run.summary.usage.add(reply.usage);
        let problem = match Proposal::parse(reply.text.as_bytes()) {
            _ if reply.cut_off => "it was cut off at the limit on output; make a smaller change".to_owned(),
            Err(refusal) if refusal.code == Code::ProposalInvalid => refusal.message,
            _ => return Ok(reply.text),
        };
        if request.kind == "repair" {
            return Err(Refusal::new(
                Code::AgentFailed,
                format!("the agent's reply cannot be used, even after a repair: {problem}"),
                "It must answer with one JSON proposal, or {\"cannotSimplify\": true}.",
            ));
        }
        (run.notify)(&format!("asking for a repair: {}", crate::base::exec::mask(&problem)));
        let said = excerpt(&reply.text, 8000);
        request.user =
            template::fill(prompt::REPAIR, &[("request", &request.user), ("problem", &problem), ("reply", &said)]);
        request.kind = "repair";
        // Scripts that were written for xoloop know them by the second names.
        for (names, value) in [(["problem", "errorMessage"], &problem), (["previousReply", "priorText"], &said)] {
            for name in names {
                request.fields[name] = json!(value);
            }
        }
    }
}

/// `None` if no target is left.
pub fn round<'a>(run: &mut Run<'a>, agent: &Agent) -> Result<Option<Round<'a>>> {
    let Some(target) = target(run)? else { return Ok(None) };
    let mut unreached = None;
    let is_preview = run.job.is_dry_run();
    if run.options.evidence && !is_preview {
        unreached = Some(engine::unreached_lines(&mut run.job, &target.path)?);
    }
    (run.notify)(&format!("asking for a deletion in {}", target.path));
    let request = request(run, &target, unreached);
    let reply = ask(run, agent, request);
    // The ledger gets the agent's own words, also for a proposal that is refused.
    let proposal = reply.as_ref().ok().and_then(|text| change::extract(text).ok()).unwrap_or_default();
    let Trial { report, passed } = match reply.and_then(|text| Proposal::parse(text.as_bytes())) {
        Ok(proposal) => run.try_out(&[proposal], Some(&PathSet::exactly(&target.allowed))).remove(0),
        Err(refusal) => Trial { report: Report::refused(refusal), passed: None },
    };
    let outcome = Outcome::of(report.failure.error_code, report.rolled_back);
    let removed: BTreeSet<_> = proposal["changeSet"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|it| it["match"].as_str().or(it["path"].as_str()))
        .collect();
    let summary = proposal["rationale"]
        .as_str()
        .map_or_else(|| crate::base::error::listing(&Vec::from_iter(removed)), |text| excerpt(text, 500));
    let mut abort = report.failure.refusal().filter(|it| is_fatal_to_run(it) || crate::loops::agent::is_declined(it));
    if is_preview {
        abort = abort.or(report.failure.refusal().filter(|it| it.code == Code::AgentFailed));
        let verdict =
            report.failure.error.as_ref().map_or(String::new(), |error| format!(" (would not be kept: {error})"));
        run.summary.preview.push(Preview {
            id: None,
            summary: crate::base::exec::mask(&format!("{summary}{verdict}")),
            diff: report.diff.clone().unwrap_or_default(),
        });
    }
    let mut entry = Entry::from_report(&json!(report));
    (entry.proposal_summary, entry.asi) = (summary, proposal.get("asi").cloned().unwrap_or_default());
    entry.more.extend([("target".to_owned(), json!(target.path)), ("targetSha256".to_owned(), json!(target.sha256))]);
    Ok(Some(Round { outcome, entry, passed: passed.map(|gated| Passed { gated, report }), abort }))
}
