//! The cleaner, the reviewer and the tester: what each is told, and how its answer reads.

use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};

use super::Run;
use super::attempt::{Judged, Target, rejected};
use crate::base::error::{Code, Refusal, Result, excerpt};
use crate::base::template::fill;
use crate::engine::Edit;
use crate::graph::index::Index;
use crate::loops::agent::{Agent, Clock, Conversation, Powers, Request, Setting};
use crate::loops::arguments::Arguments;
use crate::loops::talk::{gist, plain};
use crate::propose::suggest::{Finding, Suggester};

pub const ROLES: [&str; 3] = ["cleaner", "reviewer", "tester"];

macro_rules! prompt {
    ($name:literal) => {
        include_str!(concat!("../../../prompts/clean/", $name, ".md"))
    };
}

const RULES: [(&str, &str); 6] = [
    ("general", prompt!("rules/general")),
    ("python", prompt!("rules/python")),
    ("javascript", prompt!("rules/javascript")),
    ("rust", prompt!("rules/rust")),
    ("go", prompt!("rules/go")),
    ("java", prompt!("rules/java")),
];

pub struct Roles {
    /// `None` for the built-in proposer.
    pub cleaner: Option<Agent>,
    pub reviewer: Option<Agent>,
    pub tester: Option<Agent>,
    limit: Duration,
    /// By name, the user's own.
    rules: Vec<(&'static str, String)>,
}

/// What the cleaner says that it did.
pub struct Description {
    pub what: String,
    pub tidyings: Vec<String>,
}

pub fn is_dead_in(finding: &Finding, path: &str) -> bool {
    finding.is_dead() && finding.paths().all(|it| it == path)
}

impl Roles {
    pub fn new(arguments: &Arguments) -> Result<Roles> {
        let for_all = arguments.agent("agent")?;
        let cleaner = arguments.agent("cleaner")?.or(for_all.clone());
        // A model can play any part, and a script only its own.
        let fallback = for_all.or(cleaner.clone().filter(|it| matches!(it, Agent::Named { .. })));
        let reviewer = arguments.agent("reviewer")?.or(fallback.clone());
        let tester = arguments.agent("tester")?.or(fallback);
        if cleaner.is_some() && reviewer.is_none() {
            return Err(Refusal::usage(
                "the cleaner has no reviewer",
                "Name one with -a reviewer=SPEC, or all roles with --agent SPEC.",
            ));
        }
        let rules = arguments.get("rules").map(|path| read_rules(Path::new(path))).transpose()?.unwrap_or_default();
        Ok(Roles { cleaner, reviewer, tester, limit: arguments.agent_limit()?, rules })
    }

    fn rules(&self, family: &str) -> String {
        let find = |name: &str| {
            let own = self.rules.iter().map(|(name, text)| (*name, text.as_str()));
            own.chain(RULES).find(|it| it.0 == name).map_or("", |it| it.1)
        };
        format!("{}\n{}", find("general"), find(family))
    }
}

/// A file replaces all rules. A folder replaces those that it has a file for.
fn read_rules(path: &Path) -> Result<Vec<(&'static str, String)>> {
    let hint = "Give --rules a text file, or a folder with general.md or a language's file, such as python.md.";
    let read = |path: &Path| {
        crate::base::text::read_file(path)
            .map_err(|error| Refusal::usage(format!("cannot read {}: {error}", path.display()), hint))
    };
    if !path.is_dir() {
        return Ok([("general", read(path)?)]
            .into_iter()
            .chain(RULES.map(|(name, _)| (name, String::new())))
            .collect());
    }
    let files =
        RULES.iter().map(|(name, _)| (*name, path.join(format!("{name}.md")))).filter(|(_, file)| file.exists());
    let rules = files.map(|(name, file)| Ok((name, read(&file)?))).collect::<Result<Vec<_>>>()?;
    if rules.is_empty() { Err(Refusal::usage(format!("{} holds no rules", path.display()), hint)) } else { Ok(rules) }
}

/// Whether a line of the reviewer's reply starts with `verdict`, as in `ACCEPT` or `**Verdict: accepted**`.
fn gives_verdict(reply: &str, verdict: &str) -> bool {
    for (index, line) in reply.lines().enumerate() {
        // Further down, only capitals count: a reason may well start with "Rejects".
        if index > 0 && !line.contains(verdict) {
            continue;
        }
        let line = line.trim_start_matches(['*', '#', '`', '_', ' ']).to_ascii_uppercase();
        let line = line.trim_start_matches("VERDICT").trim_start_matches([':', '*', ' ']);
        let Some(rest) = line.strip_prefix(verdict) else { continue };
        if !rest.trim_start_matches("ED").starts_with(|c: char| c.is_alphanumeric() || c == '_') {
            return true;
        }
    }
    false
}

/// An agent's failure costs the attempt. Any other ends the run.
fn judged<T>(role: &'static str, result: Result<T>) -> Judged<T> {
    match result {
        Err(refusal) if refusal.code == Code::AgentFailed => Err(rejected(role, refusal.message)),
        other => Ok(other?),
    }
}

impl Run<'_> {
    fn role_env(&self, role: &str, target: &Target) -> Vec<(&'static str, String)> {
        [&self.env[..], &[("BRIDGE_ROLE", role.to_owned()), ("BRIDGE_TARGET", target.path.clone())]].concat()
    }

    pub(super) fn ask_cleaner(&mut self, agent: &Agent, target: &Target, feedback: &str) -> Judged<Description> {
        let (rules, reasons) = (self.roles.rules(target.language.family().name()), target.reasons.join("; "));
        let values = [
            ("target", &*target.path),
            ("reasons", &reasons),
            ("rules", &rules),
            ("feedback", feedback),
            ("unreached", &target.unreached),
        ];
        let env = self.role_env("cleaner", target);
        let setting =
            Setting { folder: &self.worktree.root.path, limit: self.roles.limit, notify: self.notify, env: &env };
        let mut conversation = Conversation::new(agent, prompt!("cleaner"), Powers::Edit);
        conversation.show(&self.worktree.root, [target.path.as_str()]);
        let reply = conversation.turn(&fill(prompt!("cleaner-request"), &values), Clock::default(), setting);
        self.usage.add(conversation.usage);
        let reply = judged("cleaner", reply)?;
        let what = gist(&reply).unwrap_or_else(|| "tidy for readability".to_owned());
        let listed = reply.lines().filter_map(|line| line.trim().strip_prefix("- ")).take(30);
        let tidyings: Vec<_> = listed.map(|line| excerpt(&plain(line), 200)).collect();
        Ok(Description { tidyings: if tidyings.is_empty() { vec![what.clone()] } else { tidyings }, what })
    }

    /// The built-in cleaner.
    pub(super) fn remove_dead_code(&self, index: &Index, target: &Target) -> Result<Description> {
        let (root, scope) =
            (&self.worktree.root, crate::project::config::PathSet::exactly(std::slice::from_ref(&target.path)));
        let suggester = Suggester::new(root, self.settings, self.workers, index, Some(&scope)).without_resources();
        let findings = suggester.findings();
        let mut chosen: Vec<_> = findings.iter().filter(|it| is_dead_in(it, &target.path)).collect();
        // The target's new contents, if the findings leave a file and remove only dead code.
        let cleaned_by = |findings: &[&Finding]| {
            let file = suggester.screen(None, findings).ok()?.files.pop()?;
            if file.path != target.path {
                return None;
            }
            let after = file.after.clone()?;
            Edit::new(root, self.settings, self.workers, file).is_dead().then_some(after)
        };
        let mut cleaned = cleaned_by(&chosen);
        if cleaned.is_none() {
            chosen.retain(|finding| cleaned_by(&[finding]).is_some());
            cleaned = cleaned_by(&chosen);
        }
        if let Some(bytes) = cleaned {
            self.worktree.write(&target.path, &bytes)?;
        }
        Ok(Description {
            what: "remove dead code".to_owned(),
            tidyings: chosen.iter().map(|it| plain(&it.summary)).collect(),
        })
    }

    fn ask(&mut self, agent: &Agent, request: Request, target: &Target, folder: &Path) -> Judged<String> {
        let env = self.role_env(request.kind, target);
        self.usage.calls += 1;
        let reply = agent.ask(&request, Setting { folder, limit: self.roles.limit, notify: self.notify, env: &env });
        let reply = judged(request.kind, reply)?;
        self.usage.add(reply.usage);
        Ok(reply.text)
    }

    /// It works in an empty folder, so that the diff is all that it sees.
    pub(super) fn review(&mut self, target: &Target, diff: &str) -> Judged<()> {
        let Some(agent) = self.roles.reviewer.clone() else { return Ok(()) };
        let empty = tempfile::tempdir().map_err(|error| Refusal::unwritable(&std::env::temp_dir(), error))?;
        let request =
            Request { kind: "reviewer", system: prompt!("reviewer"), user: diff.to_owned(), fields: Value::Null };
        let reply = self.ask(&agent, request, target, empty.path())?;
        match (gives_verdict(&reply, "ACCEPT"), gives_verdict(&reply, "REJECT")) {
            (true, false) => Ok(()),
            (_, true) => Err(rejected(
                "reviewer",
                reply.trim().trim_start_matches("REJECT").trim_start_matches([':', ' ', '\n']),
            )),
            _ => Err(rejected("reviewer", format!("it answered neither ACCEPT nor REJECT: {}", reply.trim()))),
        }
    }

    /// The tester's reply, or else what it wrote to the file in `BRIDGE_CASES`.
    pub(super) fn ask_tester(
        &mut self,
        agent: &Agent,
        target: &Target,
        values: &[(&str, &str)],
        file: &Path,
    ) -> Judged<String> {
        let values = [values, &[("target", &target.path)]].concat();
        let request = Request {
            kind: "tester",
            system: prompt!("tester"),
            user: fill(prompt!("tester-request"), &values),
            fields: json!({}),
        };
        self.env.push(("BRIDGE_CASES", file.to_string_lossy().into_owned()));
        let reply = self.ask(agent, request, target, &self.worktree.root.path.clone());
        self.env.pop();
        reply.map(|reply| crate::base::text::read_file(file).unwrap_or(reply))
    }
}
