//! The deletion loop: a green baseline, then rounds of propose, gate and record, until a rule stops it.

mod answers;
mod asked;
mod baseline;
mod batch;
mod briefing;
mod choice;
mod commit;
mod fixers;
mod summary;
mod targets;
mod trial;
mod witnesses;

use std::collections::{BTreeMap, HashSet};
use std::time::{Duration, Instant};

use serde_json::json;

use super::agent::Agent;
use crate::base::error::{Code, Refusal, Result, counted, excerpt};
use crate::base::exec::{self, interrupt};
use crate::base::git::Git;
use crate::base::notify::Notify;
use crate::base::root::Root;
use crate::engine::{self, Failure, Finish, Job, Scrutiny};
use crate::graph::index::Index;
use crate::judge::behaviour::Level;
use crate::judge::gate::metric::Totals;
use crate::project::config::{Flags, PathSet, Settings, Simpler};
use crate::project::scan::Workers;
use crate::propose::review::account::Kept;
use crate::propose::suggest::{Doubt, Overview, Removed};
use crate::store::ledger::session::{Entry, Header, Session};
use crate::store::repository::Checkout;
use crate::store::{scratch, txn};
use crate::syntax::analysis;
use crate::syntax::tables::Language;
pub use choice::{Answer, Ask, CommitBy, Selector};
pub use summary::{Outcome, Stop, Summary};
use trial::Passed;

const MODE: &str = "simplify";
const OBJECTIVE: &str = "Make the code smaller, and keep its behaviour.";
/// This many rounds in a row that fail, or that gain nothing, end the run.
const STREAK: usize = 2;
const ROUNDS: u32 = 8;
/// Each round of rewrites may leave dead code for another.
const ROUNDS_WITH_REWRITES: u32 = 24;

pub struct Options {
    pub flags: Flags,
    pub surface: Option<PathSet>,
    /// `None` keeps the session's.
    pub objective: Option<String>,
    /// `None` leaves it to the kind of run.
    pub rounds: Option<u32>,
    /// No round starts after this time, or once the agent has cost this many dollars.
    pub time_budget: Option<Duration>,
    pub cost_budget: Option<f64>,
    /// Also try the fixes of the project's linters.
    pub fixers: bool,
    pub validate: Option<String>,
    pub timeout_ms: Option<u64>,
    /// `None` for the built-in proposer.
    pub agent: Option<Agent>,
    pub agent_limit: Duration,
    pub yes: bool,
    pub evidence: bool,
    /// For an agent's proposals. The built-in proposer's are dead code.
    pub scrutiny: Scrutiny,
    pub simpler: Option<Simpler>,
    pub commit: bool,
    pub commit_by: CommitBy,
    /// The commits go on a new branch of this name.
    pub branch: Option<String>,
    /// If there are any, only the findings that one of them selects are taken.
    pub only: Vec<Selector>,
    pub ask: Option<Ask>,
    /// Asks whether a doubt keeps nothing.
    pub ask_about_doubt: Option<fn(&Doubt) -> Answer>,
    /// Have compilers and tests confirm dead code.
    pub confirm: bool,
    pub accept_gaps: Vec<String>,
    pub lab: scratch::Options,
}

struct Run<'a> {
    root: &'a Root,
    settings: &'a Settings,
    workers: &'a Workers,
    options: &'a Options,
    notify: Notify<'a>,
    session: Session,
    summary: &'a mut Summary,
    job: Job<'a>,
    gates: &'a engine::Options,
    /// For the built-in proposer's rewrites.
    rewrite_gates: &'a engine::Options,
    agent_gates: &'a engine::Options,
    /// Of the proposer that is at work.
    most_rounds: u32,
    began: Instant,
    /// How many lines the ledger had before this run.
    earlier_entries: usize,
    /// The checks pass but show too little, so only provably dead code may go.
    dead_only: bool,
    /// With `--commit`, the files that hold the user's uncommitted work. They are left alone.
    unsaved: HashSet<String>,
    /// With `--commit`, the words that those files have in HEAD and no longer have. HEAD may need what they name.
    committed_words: HashSet<String>,
    /// The files that the user has saved during the run. They are left alone too.
    busy: HashSet<String>,
    /// The files that git has never seen, and that the user has not named. Nothing else holds a copy of them.
    untracked: HashSet<String>,
    /// The metrics of each touched file before the run first changed it.
    originals: BTreeMap<String, Totals>,
    answers: choice::Answers,
    /// The ids of the findings that a compiler or a test has spoken against in this run.
    unconfirmed: HashSet<String>,
    /// By the ids of the others, the tools that have agreed.
    confirmed: BTreeMap<String, Vec<String>>,
    /// The findings of the change that is about to be written.
    pending: Vec<Removed>,
}

/// What came of one round.
struct Round<'a> {
    outcome: Outcome,
    entry: Entry,
    /// The change that is still to be written.
    passed: Option<Passed<'a>>,
    /// An error that ends the run, once the round is on record.
    abort: Option<Refusal>,
}

pub fn run(root: &Root, options: &Options, workers: &Workers, notify: Notify) -> Summary {
    let mut summary = Summary::default();
    if let Err(refusal) = attempt(root, options, workers, notify, &mut summary) {
        summary.failure = Failure::of(Some(refusal));
    }
    summary
}

fn attempt(root: &Root, options: &Options, workers: &Workers, notify: Notify, summary: &mut Summary) -> Result<()> {
    witnesses::ask_about_doubts(root, options, workers)?;
    let (settings, session) = (&Settings::load(root, &options.flags)?, Session::open(root)?);
    options.agent.iter().try_for_each(Agent::check)?;
    if session.damaged_lines > 0 {
        notify(&format!("passing over {} of the ledger that cannot be read", counted(session.damaged_lines, "line")));
    }
    let gates = engine::Options {
        timeout_ms: options.timeout_ms,
        require_simplify: true,
        require_evidence: options.evidence,
        finish: if options.confirm { Finish::Linters } else { Finish::None },
        simpler: options.simpler,
        fail_fast: true,
        isolated: true,
        lab: options.lab,
        run: Some(exec::unique_id()),
        ..engine::Options::default()
    };
    let finish = if options.confirm { Finish::All } else { Finish::None };
    let rewrite_gates =
        engine::Options { scrutiny: Scrutiny::Require, simpler: Some(Simpler::Broad), finish, ..gates.clone() };
    let agent_gates = engine::Options { scrutiny: options.scrutiny, finish, ..gates.clone() };
    let is_preview = !options.yes && !session.header.confirmed;
    // A preview writes nothing, so a signal may end it at once. The lock brings the handlers.
    let checkout = if is_preview { None } else { Some(Checkout::lock(root, false)?) };
    let mut run = Run {
        root,
        settings,
        workers,
        options,
        notify,
        earlier_entries: session.rounds.len(),
        session,
        summary,
        job: Job::new(root, settings, &gates, workers, notify, checkout.as_ref()),
        gates: &gates,
        rewrite_gates: &rewrite_gates,
        agent_gates: &agent_gates,
        most_rounds: ROUNDS,
        began: Instant::now(),
        dead_only: false,
        unsaved: HashSet::new(),
        committed_words: HashSet::new(),
        busy: HashSet::new(),
        untracked: HashSet::new(),
        originals: BTreeMap::new(),
        answers: choice::Answers::default(),
        unconfirmed: HashSet::new(),
        confirmed: BTreeMap::new(),
        pending: Vec::new(),
    };
    let Some(checkout) = &checkout else { return run.preview() };
    let result = run.start(checkout).and_then(|()| run.campaign(checkout));
    run.summary.test_runs = run.job.tester.runs + run.job.tester.lab.repeats;
    run.summary.overview = Overview::of(&run.summary.removed);
    for (path, before) in &run.originals {
        run.summary.delta = run.summary.delta.shifted(1, measure(root, path).shifted(-1, *before));
    }
    result
}

fn measure(root: &Root, path: &str) -> Totals {
    let bytes = std::fs::read(root.path.join(path)).unwrap_or_default();
    let language = Language::of(path.as_ref(), &bytes).or_else(|| crate::syntax::tables::of_component(path));
    let metrics = language.and_then(|language| analysis::measure(path, language, &bytes).ok());
    metrics.map_or(Totals::default(), |metrics| Totals::default().plus(&metrics))
}

impl<'a> Run<'a> {
    fn objective(&self) -> &str {
        let earlier = Some(self.session.header.objective.as_str()).filter(|it| !it.is_empty());
        self.options.objective.as_deref().or(earlier).unwrap_or(OBJECTIVE)
    }

    /// Whether the user has named one file. An agent is then asked about it until a rule stops the run.
    fn has_one_target(&self) -> bool {
        let entries = self.options.surface.as_ref().map(PathSet::entries).unwrap_or_default();
        matches!(entries[..], [only] if self.root.path.join(only).is_file())
    }

    fn is_over_budget(&self) -> bool {
        let (Options { time_budget, cost_budget, .. }, cost) = (self.options, self.summary.usage.cost_usd);
        time_budget.is_some_and(|limit| self.began.elapsed() >= limit)
            || cost_budget.is_some_and(|limit| cost >= Some(limit))
    }

    fn is_left_alone(&self, path: &str) -> bool {
        self.unsaved.contains(path) || self.busy.contains(path) || self.untracked.contains(path)
    }

    fn note_untracked(&mut self, index: &Index) {
        let named = self.options.surface.as_ref().map(PathSet::entries).unwrap_or_default();
        let is_in_git = self.root.git_dir.is_some() && Git::of(self.root).is_ok();
        let untracked = index.project.listed.iter().filter(|file| is_in_git && !file.is_tracked);
        self.untracked =
            untracked.map(|file| file.path.clone()).filter(|path| !named.contains(&path.as_str())).collect();
    }

    fn preview(&mut self) -> Result<()> {
        if let Some(warning) = txn::pending_warning(self.root) {
            (self.notify)(warning);
        }
        self.job.tester.checks = baseline::checks(self).unwrap_or_default();
        self.summary.validation_command = self.job.shown_command();
        match &self.options.agent {
            None => batch::preview(self)?,
            Some(agent) => {
                let round = asked::round(self, agent)?;
                self.summary.failure = Failure::of(round.and_then(|round| round.abort));
            }
        }
        self.summary.stopped = Stop::Preview;
        Ok(())
    }

    fn start(&mut self, checkout: &Checkout) -> Result<()> {
        // The baseline must not judge what a crash left.
        engine::settle(checkout, false, self.notify)?;
        checkout.share_with_commands()?;
        checkout.watch();
        if self.options.commit {
            self.begin_committing(checkout)?;
        }
        baseline::establish(self)?;
        self.job.check_root_is_allowed()?;
        if let Some(name) = &self.options.branch {
            checkout.start_branch(name)?;
        }
        let files = match &self.options.surface {
            Some(surface) => surface.entries().into_iter().map(str::to_owned).collect(),
            None => self.session.header.files.clone(),
        };
        self.session.begin(Header {
            mode: MODE.to_owned(),
            objective: self.objective().to_owned(),
            files,
            confirmed: true,
            ..Header::default()
        })?;
        self.summary.ledger = Some(crate::store::ledger::session::PATH);
        Ok(())
    }

    /// A model costs money, so it gets only what the built-in proposer leaves. A user's own proposer takes that one's place.
    fn campaign(&mut self, checkout: &Checkout) -> Result<()> {
        let Options { agent, rounds, time_budget, cost_budget, .. } = self.options;
        if !matches!(agent, Some(Agent::Command(_))) {
            let usual = if self.settings.rewrite { ROUNDS_WITH_REWRITES } else { ROUNDS };
            self.most_rounds = if agent.is_some() { usual } else { rounds.unwrap_or(usual) };
            self.rounds(checkout, None)?;
        }
        let Some(agent) = agent else { return Ok(()) };
        let has_budget = time_budget.is_some() || cost_budget.is_some();
        self.most_rounds = rounds.unwrap_or(if has_budget { u32::MAX } else { ROUNDS });
        self.rounds(checkout, Some(agent))
    }

    fn rounds(&mut self, checkout: &Checkout, agent: Option<&Agent>) -> Result<()> {
        // Refusals on one target say nothing about the next.
        let is_campaign = agent.is_some() && !self.has_one_target();
        let mut outcomes: Vec<Outcome> = Vec::new();
        // Where a round is only one commit's worth, there are as many as it takes.
        let is_piecemeal = self.options.commit_by != CommitBy::Round;
        for number in 1..=if is_piecemeal { u32::MAX } else { self.most_rounds } {
            interrupt::check()?;
            if self.is_over_budget() {
                self.summary.stopped = Stop::Budget;
                return Ok(());
            }
            checkout.check(None)?;
            if self.options.commit {
                self.note_unsaved_work(checkout)?;
            }
            let busy_before = self.busy.len();
            let round = match agent {
                None => batch::round(self)?,
                Some(agent) => asked::round(self, agent)?,
            };
            let Some(round) = round else {
                self.summary.stopped = Stop::NothingLeft;
                return Ok(());
            };
            let cause = Refusal::new(Code::AgentFailed, round.entry.text("error"), round.entry.text("hint"));
            let has_blamed = round.entry.rejected("id").next().is_some();
            let outcome = self.conclude(checkout, number, round)?;
            // A round that the user's save has cut short is no failure of the proposer's. Nor is one that has sorted
            // out rewrites for which the gates cannot vouch: other kinds are still to be tried.
            let has_sorted_out = outcome == Outcome::Refused && has_blamed && self.settings.rewrite && agent.is_none();
            if self.busy.len() == busy_before && !has_sorted_out {
                outcomes.push(outcome);
            }
            if is_piecemeal && (outcome == Outcome::Kept || has_blamed) {
                continue;
            }
            let is_streak =
                |holds: fn(&Outcome) -> bool| outcomes.iter().rev().take_while(|it| holds(it)).count() >= STREAK;
            self.summary.stopped = match outcome {
                _ if is_campaign && is_streak(|it| *it == Outcome::Error) => Stop::Failures,
                _ if is_campaign && number == self.most_rounds => Stop::Rounds,
                _ if is_campaign => continue,
                Outcome::CannotSimplify => Stop::CannotSimplify,
                _ if is_streak(|it| *it == Outcome::Neutral) => Stop::Neutral,
                _ if is_streak(|it| matches!(it, Outcome::Refused | Outcome::RolledBack | Outcome::Error)) => {
                    Stop::Failures
                }
                _ if number == self.most_rounds => Stop::Rounds,
                _ => continue,
            };
            return if outcome == Outcome::Error { Err(cause) } else { Ok(()) };
        }
        Ok(())
    }

    /// Writes a change that has passed. With `--commit`, returns the tree to commit.
    fn keep(&mut self, checkout: &Checkout, passed: Passed, entry: &mut Entry) -> Result<Option<String>> {
        for file in &passed.gated.plan.files {
            if std::fs::read(&file.real).ok() != file.before {
                self.busy.insert(file.path.clone());
            }
        }
        let tree = if self.options.commit { Some(checkout.tree_for(&passed.gated.plan)?) } else { None };
        if let Some(tree) = &tree {
            checkout.note_pending(tree, &commit::message(entry))?;
        }
        let transaction = self.write(passed)?;
        entry.more.insert("transaction".to_owned(), json!(transaction));
        Ok(tree)
    }

    /// Keeps and commits what has passed, and puts the round on record.
    fn conclude(&mut self, checkout: &Checkout, number: u32, round: Round) -> Result<Outcome> {
        let Round { mut outcome, mut entry, passed, mut abort } = round;
        let mut removed = std::mem::take(&mut self.pending);
        let mut kept = passed.as_ref().map(|passed| account(passed, &entry, &removed));
        match passed.map(|passed| self.keep(checkout, passed, &mut entry)) {
            None | Some(Ok(None)) => {}
            Some(Ok(Some(tree))) => match self.commit(checkout, &tree, &commit::message(&entry)) {
                Ok(commit) => drop(entry.more.insert("commit".to_owned(), json!(commit))),
                Err(refusal) => abort = abort.or(Some(refusal)),
            },
            Some(Err(refusal)) => {
                outcome = Outcome::Refused;
                entry.more.remove("removed");
                // The agent has not had its say on the files as they are now.
                entry.more.remove("targets");
                removed.clear();
                kept = None;
                entry.set_refusal(&refusal);
                // Trouble with a rollback matters more than whatever was to end the run.
                if refusal.code.is_fatal() || (abort.is_none() && is_fatal_to_run(&refusal)) {
                    abort = Some(refusal);
                }
            }
        }
        (entry.outcome, entry.mode) = (outcome.name(), MODE.to_owned());
        self.summary.count(outcome, &entry);
        self.summary.removed.extend(removed);
        let commit = Some(entry.text("commit").to_owned()).filter(|it| !it.is_empty());
        self.summary.changes.extend(kept.map(|it| Kept { commit, ..it }));
        let entry = self.session.append(entry)?;
        let what = match (entry.text("error"), entry.proposal_summary.as_str()) {
            ("", "") => format!("{} left alone", counted(entry.rejected("id").count(), "finding")),
            ("", summary) => summary.to_owned(),
            (error, _) => error.to_owned(),
        };
        let is_limited = self.options.commit_by == CommitBy::Round && self.most_rounds < u32::MAX;
        let limit = if is_limited { format!(" of {}", self.most_rounds) } else { String::new() };
        // The ledger counts on from earlier runs.
        let in_ledger =
            if entry.round == u64::from(number) { String::new() } else { format!(" ({} in the ledger)", entry.round) };
        (self.notify)(&format!("round {number}{limit}{in_ledger}: {}: {}", entry.outcome, excerpt(&what, 200)));
        abort.map_or(Ok(outcome), Err)
    }
}

/// `removed` are the findings of the built-in proposer.
fn account(Passed { gated, report }: &Passed, entry: &Entry, removed: &[Removed]) -> Kept {
    let mut kept = Kept { subject: commit::subject(entry), diff: gated.plan.diff(), ..Kept::default() };
    for part in report.parts.iter().flatten().filter(|it| it.kept) {
        kept.add(part);
    }
    kept.lines = report.metrics.as_ref().map_or(0, |it| -it.delta.totals.sloc);
    kept.assurance = report.assurance;
    kept.reasons.extend(removed.iter().map(|it| it.summary.clone()));
    kept.confirmed_by.extend(removed.iter().flat_map(|it| &it.confirmed_by).chain(&report.linters).cloned());
    if report.parts.is_none() {
        let traced = report.behaviour.iter().flatten().filter(|it| it.level <= Level::Traced);
        kept.weak_pieces
            .extend(traced.map(|it| format!("`{}` in {}: only the tests' inputs have run it", it.function, it.path)));
    }
    kept
}

/// Whether a refusal says nothing about the proposal, and no later round would escape it.
fn is_fatal_to_run(refusal: &Refusal) -> bool {
    refusal.code.is_fatal()
        || matches!(
            refusal.code,
            Code::Interrupted
                | Code::Usage
                | Code::NoWorkspace
                | Code::Locked
                | Code::CheckoutChanged
                | Code::GitFailed
        )
}
