//! Asks an agent about several targets at once, and makes a plan of each answer.

use std::sync::mpsc;

use serde_json::{Value, json};

use super::targets::Target;
use super::{Run, briefing};
use crate::base::error::{Code, Refusal, Result, excerpt};
use crate::base::{exec, template, text};
use crate::engine;
use crate::loops::agent::{Agent, Powers, Request, Setting, Usage, prompt};
use crate::project::config::PathSet;
use crate::store::change::{self, Action, Case, FileChange, Operation, Plan, Proposal, Scope};
use crate::store::scratch::{Difference, WorkDir};
use crate::syntax::tables::Language;

pub struct Answer {
    /// The JSON in the agent's reply, for the ledger. It is there even if it cannot be used.
    pub said: Value,
    pub change: Result<Change>,
}

pub struct Change {
    pub plan: Plan,
    pub cases: Vec<Case>,
}

/// One target's request, and the folder in which the agent works on it.
struct Question {
    request: Request,
    dir: WorkDir,
    /// For an agent that edits, the files that it may change, as they were before it began.
    originals: Vec<FileChange>,
}

pub fn ask_all(run: &mut Run, agent: &Agent, targets: &[Target]) -> Result<Vec<Answer>> {
    let mut questions = Vec::new();
    for target in targets {
        let mut unreached = None;
        if run.options.evidence && !run.job.is_dry_run() {
            unreached = Some(engine::unreached_lines(&mut run.job, target.path())?);
        }
        let mut originals = Vec::new();
        for path in target.allowed.iter().filter(|_| agent.is_cli()) {
            originals.extend(Plan::untouched(run.root, path)?.files);
        }
        let request = briefing::request(run, agent, target, unreached);
        questions.push(Question { request, dir: WorkDir::root(run.root), originals });
    }
    if agent.is_cli() {
        run.job.tester.lab.refresh();
        let dirs = run.job.tester.lab.workspaces_to_edit(targets.len()).map_err(|error| {
            let hint = "Free some space in XDG_CACHE_HOME, or raise workspace_limit_mb in bridge.toml.";
            Refusal::new(Code::NoWorkspace, format!("cannot make a workspace for the agent: {error}"), hint)
        })?;
        questions.iter_mut().zip(dirs).for_each(|(question, dir)| question.dir = dir);
    }
    let replies = ask_at_once(run, agent, &questions);
    let mut answers = Vec::new();
    for (number, (reply, usage)) in replies.into_iter().enumerate() {
        run.summary.usage.add(usage);
        let said = reply.as_ref().ok().and_then(|text| change::extract(text).ok()).unwrap_or_default();
        let edited = if agent.is_cli() { edits(run, number, &questions[number]) } else { Plan::default() };
        let change = match reply {
            Ok(_) if !edited.files.is_empty() => {
                Ok(Change { plan: edited, cases: serde_json::from_value(said["cases"].clone()).unwrap_or_default() })
            }
            Ok(_) if agent.is_cli() && said["changeSet"] == json!([]) => Err(Refusal::new(
                Code::CannotSimplify,
                "the agent has changed none of its files",
                "Try another target.",
            )),
            Ok(text) => proposed(run, &text, &targets[number]),
            Err(refusal) => Err(refusal),
        };
        answers.push(Answer { said, change });
    }
    Ok(answers)
}

fn ask_at_once(run: &Run, agent: &Agent, questions: &[Question]) -> Vec<(Result<String>, Usage)> {
    let (sender, notes) = mpsc::channel::<String>();
    let limit = run.options.agent_limit;
    std::thread::scope(|scope| {
        let mut threads = Vec::new();
        for question in questions {
            let sender = sender.clone();
            threads.push(scope.spawn(move || {
                let notify = &|note: &str| drop(sender.send(note.to_owned()));
                let setting = Setting { folder: &question.dir.folder, limit, notify, env: &question.dir.env };
                let mut usage = Usage::default();
                (ask(agent, question, setting, &mut usage), usage)
            }));
        }
        drop(sender);
        for note in notes {
            (run.notify)(&note);
        }
        threads.into_iter().map(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
    })
}

/// The text of the agent's reply. One that is of no use gets one request to repair it.
fn ask(agent: &Agent, question: &Question, setting: Setting, usage: &mut Usage) -> Result<String> {
    let first = &question.request;
    let mut request = Request { user: first.user.clone(), fields: first.fields.clone(), ..*first };
    let is_edited = |file: &FileChange| std::fs::read(setting.folder.join(&file.path)).ok() != file.before;
    loop {
        usage.calls += 1;
        let reply = agent.ask_with(if agent.is_cli() { Powers::Edit } else { Powers::Read }, &request, setting)?;
        usage.add(reply.usage);
        let says_it_has_edited =
            agent.is_cli() && change::extract(&reply.text).is_ok_and(|it| it["changeSet"] == json!([]));
        let problem = match Proposal::parse(reply.text.as_bytes()) {
            _ if says_it_has_edited || question.originals.iter().any(is_edited) => return Ok(reply.text),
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
        (setting.notify)(&format!("asking for a repair: {}", exec::mask(&problem)));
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

fn proposed(run: &Run, reply: &str, target: &Target) -> Result<Change> {
    let proposal = Proposal::parse(reply.as_bytes())?;
    let plan = Plan::new(&proposal, &Scope::check(run.root, &proposal, Some(&PathSet::exactly(&target.allowed)))?)?;
    Ok(Change { plan, cases: proposal.cases })
}

/// What the agent has done to its allowed files, and the source files that it has added. All else is dropped.
fn edits(run: &Run, workspace: usize, question: &Question) -> Plan {
    let (folder, mut files) = (&question.dir.folder, Vec::new());
    for original in question.originals.iter().filter(|it| !folder.join(&it.path).is_symlink()) {
        let after = std::fs::read(folder.join(&original.path)).ok();
        if after != original.before {
            files.push(FileChange { after, ..original.clone() });
        }
    }
    let (differences, _) = run.job.tester.lab.edits(workspace).expect("the agent had a workspace");
    for difference in differences {
        let (Difference::Changed(inner) | Difference::Added(inner)) = &difference;
        let path = run.root.shown(inner);
        if question.originals.iter().any(|it| it.path == path) || Language::by_extension(inner).is_none() {
            continue;
        }
        match created(run, &path, &folder.join(&path)) {
            Some(plan) => files.extend(plan.files),
            None => (run.notify)(&format!("the agent has changed {path}, which it may not; that edit is dropped")),
        }
    }
    files.sort_by(|a, b| a.path.cmp(&b.path));
    Plan::of(files)
}

/// `None` unless the project lacks the file, and a proposal could create it.
fn created(run: &Run, path: &str, copy: &std::path::Path) -> Option<Plan> {
    if copy.is_symlink() {
        return None;
    }
    let action = Action::CreateFile { content: text::read_file(copy).ok()? };
    let proposal = Proposal::of(vec![Operation { path: path.to_owned(), action }]);
    Plan::new(&proposal, &Scope::check(run.root, &proposal, run.settings.allowed_paths.as_ref()).ok()?).ok()
}
