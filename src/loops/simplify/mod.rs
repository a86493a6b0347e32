//! The deletion loop: a green baseline, then rounds of propose, gate and record, until a rule stops it.

mod asked;
mod baseline;
mod batch;
mod summary;

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::{Value, json};

use super::plain;
use crate::agent::Agent;
use crate::analysis;
use crate::config::{PathSet, Root, Settings};
use crate::engine::{self, Notify, Report, Validation};
use crate::error::{Code, Refusal, Result, counted, excerpt};
use crate::exec::{self, interrupt};
use crate::gate::metric::Totals;
use crate::git::Git;
use crate::language::Language;
use crate::ledger::session::{Entry, Header, Session};
use crate::scan::Workers;
pub use summary::{Outcome, Stop, Summary};

const MODE: &str = "simplify";
/// This many rounds in a row that fail, or that gain nothing, end the run.
const STREAK: usize = 2;

pub struct Options {
    pub surface: Option<PathSet>,
    pub objective: String,
    pub rounds: u32,
    pub validate: Option<String>,
    pub timeout_ms: Option<u64>,
    /// `None` for the built-in proposer.
    pub agent: Option<Agent>,
    pub agent_limit: Duration,
    pub yes: bool,
    pub evidence: bool,
    pub commit: bool,
    pub accept_gaps: Vec<String>,
}

struct Run<'a> {
    root: &'a Root,
    settings: &'a Settings,
    workers: &'a Workers,
    options: &'a Options,
    notify: Notify<'a>,
    session: Session,
    summary: &'a mut Summary,
    /// How every change of this run is applied.
    gates: engine::Options,
    command: String,
    /// The checks pass but show too little, so only provably dead code may go.
    dead_only: bool,
    /// With `--commit`, the files that hold the user's uncommitted work. They are left alone.
    unsaved: Vec<String>,
    /// The metrics of each touched file before the run first changed it.
    originals: BTreeMap<String, Totals>,
}

/// What came of one round.
struct Round {
    outcome: Outcome,
    entry: Entry,
    /// An error that ends the run, once the round is on record.
    abort: Option<Refusal>,
}

pub fn run(root: &Root, options: &Options, workers: &Workers, notify: Notify) -> Summary {
    let mut summary = Summary::default();
    if let Err(refusal) = attempt(root, options, workers, notify, &mut summary) {
        summary.failure.set(refusal);
    }
    summary
}

fn attempt(root: &Root, options: &Options, workers: &Workers, notify: Notify, summary: &mut Summary) -> Result<()> {
    let (settings, session) = (&Settings::load(root)?, Session::open(root)?);
    options.agent.iter().try_for_each(Agent::check)?;
    if session.damaged_lines > 0 {
        notify(&format!("passing over {} of the ledger that cannot be read", counted(session.damaged_lines, "line")));
    }
    interrupt::listen();
    let gates = engine::Options {
        timeout_ms: options.timeout_ms,
        require_simplify: true,
        require_evidence: options.evidence,
        threads: Some(workers.count()),
        fail_fast: true,
        wait: true,
        run: Some(exec::unique_id()),
        ..engine::Options::default()
    };
    let (command, unsaved, originals) = Default::default();
    let mut run = Run {
        root,
        settings,
        workers,
        options,
        notify,
        session,
        summary,
        gates,
        command,
        dead_only: false,
        unsaved,
        originals,
    };
    if !options.yes && !run.session.header.confirmed {
        return run.preview();
    }
    run.start()?;
    let result = run.rounds();
    let now = run.originals.iter().map(|(path, before)| measure(root, path).shifted(-1, *before));
    run.summary.delta = now.fold(Totals::default(), |sum, delta| sum.shifted(1, delta));
    result
}

fn measure(root: &Root, path: &str) -> Totals {
    let bytes = std::fs::read(root.path.join(path)).unwrap_or_default();
    let metrics =
        Language::of(path.as_ref(), &bytes).and_then(|language| analysis::measure(path, language, &bytes).ok());
    metrics.map_or(Totals::default(), |metrics| Totals::default().plus(&metrics))
}

impl Run<'_> {
    fn preview(&mut self) -> Result<()> {
        let checks = baseline::checks(self).ok();
        self.command = checks.and_then(|checks| baseline::command(&checks)).unwrap_or_default();
        self.gates.validation =
            if self.command.is_empty() { Validation::Skipped } else { Validation::Command(self.command.clone()) };
        self.gates.dry_run = true;
        (self.summary.stopped, self.summary.validation_command) =
            (Stop::Preview, Some(exec::mask(&self.command)).filter(|it| !it.is_empty()));
        match &self.options.agent {
            None => batch::preview(self),
            Some(agent) => asked::round(self, agent)?
                .and_then(|round| round.abort)
                .map_or((), |refusal| self.summary.failure.set(refusal)),
        }
        Ok(())
    }

    fn start(&mut self) -> Result<()> {
        // The baseline must not judge what a crash left.
        let settled = engine::recover(self.root, false);
        if let Some(refusal) = settled.failure.refusal() {
            self.summary.failure.rollback_errors = settled.failure.rollback_errors;
            return Err(refusal);
        }
        if self.options.commit {
            let advise = |refusal| Refusal {
                code: Code::Usage,
                hint: "--commit needs a git repository with a commit, and user.name and user.email set.".to_owned(),
                ..refusal
            };
            self.unsaved = Git::of(self.root)
                .and_then(|git| git.head().and(git.check_identity()))
                .and_then(|()| self.unsaved())
                .map_err(advise)?;
        }
        baseline::establish(self)?;
        self.gates.validation = Validation::Command(self.command.clone());
        let files = self.options.surface.iter().flat_map(PathSet::entries).map(str::to_owned).collect();
        self.session.begin(Header {
            mode: MODE.to_owned(),
            objective: self.options.objective.clone(),
            files,
            confirmed: true,
            ..Header::default()
        })?;
        self.summary.ledger = Some(crate::ledger::session::PATH);
        Ok(())
    }

    fn unsaved(&self) -> Result<Vec<String>> {
        Ok(self.root.all_shown(&Git::of(self.root)?.unsaved()?))
    }

    fn rounds(&mut self) -> Result<()> {
        let mut outcomes: Vec<Outcome> = Vec::new();
        for number in 1..=self.options.rounds {
            interrupt::check()?;
            if self.options.commit {
                self.unsaved = self.unsaved()?;
            }
            let round = match &self.options.agent {
                None => batch::round(self),
                Some(agent) => asked::round(self, agent)?,
            };
            let Some(round) = round else {
                self.summary.stopped = Stop::NothingLeft;
                return Ok(());
            };
            let (outcome, cause) =
                (round.outcome, Refusal::new(Code::AgentFailed, round.entry.text("error"), round.entry.text("hint")));
            self.record(number, round)?;
            outcomes.push(outcome);
            let is_streak =
                |holds: fn(&Outcome) -> bool| outcomes.iter().rev().take_while(|it| holds(it)).count() >= STREAK;
            self.summary.stopped = match outcome {
                // Without a surface there are other files to turn to.
                Outcome::CannotSimplify if self.options.surface.is_some() || number == self.options.rounds => {
                    Stop::CannotSimplify
                }
                _ if is_streak(|it| *it == Outcome::Neutral) => Stop::Neutral,
                _ if is_streak(|it| matches!(it, Outcome::Refused | Outcome::RolledBack | Outcome::Error)) => {
                    Stop::Failures
                }
                _ if number == self.options.rounds => Stop::Rounds,
                _ => continue,
            };
            return if outcome == Outcome::Error { Err(cause) } else { Ok(()) };
        }
        Ok(())
    }

    fn record(&mut self, number: u32, Round { outcome, mut entry, mut abort }: Round) -> Result<()> {
        (entry.outcome, entry.mode) = (outcome.name(), MODE.to_owned());
        if self.options.commit && outcome == Outcome::Kept {
            let paths: Vec<_> = entry.files_touched.iter().map(|path| self.root.in_git(path)).collect();
            match Git::of(self.root)?.commit(&paths, &commit_message(&entry)) {
                Ok(id) => {
                    entry.more.insert("commit".to_owned(), json!(id));
                    self.summary.commits.push(id);
                }
                Err(refusal) => {
                    let hint = "What was kept is in the work tree. Put git right and commit it by hand, or run without --commit.";
                    abort = abort.or(Some(Refusal { hint: hint.to_owned(), ..refusal }));
                }
            }
        }
        self.summary.count(outcome, &entry);
        let entry = self.session.append(entry)?;
        let what = [entry.text("error"), &entry.proposal_summary]
            .into_iter()
            .find(|text| !text.is_empty())
            .unwrap_or_default();
        (self.notify)(&format!("round {number} of {}: {}: {}", self.options.rounds, entry.outcome, excerpt(what, 200)));
        abort.map_or(Ok(()), Err)
    }

    /// Sends one proposal through the gates, and keeps count.
    fn apply(&mut self, proposal: &Value, allowed: Option<PathSet>) -> Report {
        let paths = proposal["changeSet"].as_array().into_iter().flatten().filter_map(|it| it["path"].as_str());
        let paths = paths
            .filter_map(|path| crate::change::real_path(&self.root.path, path.as_ref()))
            .filter(|real| real.starts_with(&self.root.path) && (real.is_file() || !real.exists()));
        let mut before = BTreeMap::new();
        paths.for_each(|real| {
            _ = before.entry(self.root.relative(&real)).or_insert_with_key(|path| measure(self.root, path))
        });
        let options = engine::Options { allowed_paths: allowed, ..self.gates.clone() };
        let mut report = engine::apply(self.root, proposal.to_string().as_bytes(), &options, self.notify);
        self.summary.test_runs += report.probe_runs + u32::from(report.validation.is_some());
        self.summary.rollbacks += u32::from(report.rolled_back);
        self.summary.failure.rollback_errors.append(&mut report.failure.rollback_errors);
        if report.applied && report.failure.error_code.is_none() {
            before.into_iter().for_each(|(path, totals)| _ = self.originals.entry(path).or_insert(totals));
        }
        report
    }
}

/// The refusals that say nothing about the proposal, and that no later round would escape.
fn abort_of(report: &Report) -> Option<Refusal> {
    report
        .failure
        .refusal()
        .filter(|it| it.code.is_fatal() || matches!(it.code, Code::Interrupted | Code::Usage | Code::Locked))
}

fn commit_message(entry: &Entry) -> String {
    let subject = match &entry.files_touched[..] {
        [one] => format!("Simplify {}", plain(one)),
        files => format!("Simplify {} files", files.len()),
    };
    let removed = entry.more.get("removed").and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str);
    let lines: Vec<_> = removed.take(200).map(|line| format!("- {}", plain(line))).collect();
    format!(
        "{subject}\n\n{}",
        if lines.is_empty() { format!("- {}", plain(&entry.proposal_summary)) } else { lines.join("\n") }
    )
}
