//! The readability loop: in a worktree of its own, one target after another is cleaned, judged, and committed or reverted.

mod attempt;
mod baseline;
mod covering;
mod equivalence;
mod report;
mod roles;
mod setup;
mod state;

use std::time::Duration;

use super::agent::Usage;
use super::arguments::Arguments;
use super::home::Home;
use crate::base::error::{Code, Refusal, Result, excerpt};
use crate::base::exec::{self, Extras, Outcome, interrupt};
use crate::base::notify::Notify;
use crate::base::root::Root;
use crate::engine::Failure;
use crate::project::commands::{self, Extent};
use crate::project::config::{Flags, PathSet, Settings};
use crate::project::scan::Workers;
use crate::propose::{rank, suggest};
use crate::store::repository::worktree::{self, Worktree};
pub use report::Report;
pub use roles::ROLES;
use roles::Roles;
pub use state::Stop;
use state::{Attempt, Shortlisted, State};

const DEFAULT_N: usize = 5;
/// An install may take longer than the tests.
const SETUP_LIMIT: Duration = Duration::from_secs(3600);

pub struct Options {
    pub arguments: Arguments,
    pub new: bool,
    pub flags: Flags,
}

struct Run<'a> {
    checkout: &'a Root,
    home: &'a Home,
    settings: &'a Settings,
    workers: &'a Workers,
    notify: Notify<'a>,
    arguments: Arguments,
    roles: Roles,
    limit: Duration,
    worktree: Worktree,
    env: Vec<(&'static str, String)>,
    state: &'a mut State,
    usage: &'a mut Usage,
    /// The commands that have been seen to load the worktree's code.
    proven: Vec<String>,
}

pub fn run(root: &Root, options: &Options, workers: &Workers, notify: Notify) -> Result<Report> {
    let (home, settings) = (Home::open(root, "clean", notify)?, Settings::load(root, &options.flags)?);
    let saved = match home.folder.load::<State>(Home::STATE, state::VERSION) {
        Err(_) if options.new => None,
        saved => saved?,
    };
    let is_fresh = |it: &State| options.new || (it.stopped.is_some() && options.arguments.differ_from(&it.arguments));
    let (mut state, arguments) = match saved {
        Some(state) if !is_fresh(&state) && state.stopped.is_some() => return Ok(Report::new(&home.git, &state)),
        Some(state) if !is_fresh(&state) => {
            notify("resuming the run that was interrupted; with --new, another starts");
            let arguments = options.arguments.over(&state.arguments)?;
            (state, arguments)
        }
        old => (begin(root, &home, old, &options.arguments, notify)?, options.arguments.clone()),
    };
    let roles = Roles::new(&arguments)?;
    let limit = settings.timeout(arguments.parse("validate-timeout-ms", "a number of milliseconds", |it| *it > 0)?);
    let worktree = match Worktree::open(root, &state.worktree) {
        Some(worktree) => worktree,
        None if state.shortlist.is_none() => {
            Worktree::tear_down(root, &state.worktree, &[])?;
            Worktree::add(root, &state.worktree, &state.branch, &state.base)?
        }
        None => {
            back_fill(&home, &mut state);
            Worktree::tear_down(root, &state.worktree, &[])?;
            state.stopped = Some(Stop::WorktreeGone);
            state.save(&home)?;
            return Ok(Report::new(&home.git, &state));
        }
    };
    state.n = arguments.parse("n", "a number", |it| *it > 0)?.unwrap_or(DEFAULT_N);
    state.arguments = arguments.masked();
    let env = setup::environment(root, &worktree.root);
    let mut usage = Usage::default();
    let mut run = Run {
        checkout: root,
        home: &home,
        settings: &settings,
        workers,
        notify,
        arguments,
        roles,
        limit,
        worktree,
        env,
        state: &mut state,
        usage: &mut usage,
        proven: Vec::new(),
    };
    let mut ending = run.prepare().and_then(|()| run.attempts());
    // Whatever fails once the worktree is gone fails because of that.
    if ending.is_err() {
        ending = run.worktree.check().and(ending);
    }
    let mut report = Report { usage, ..Report::new(&home.git, &state) };
    if let Err(refusal) = ending {
        report.failure = Failure::of(Some(refusal));
    }
    Ok(report)
}

/// Tears down what an earlier run left, and records a new one.
fn begin(root: &Root, home: &Home, old: Option<State>, arguments: &Arguments, notify: Notify) -> Result<State> {
    Roles::new(arguments)?;
    let (base, worktree) = (home.git.head()?, worktree::place(root)?);
    let (old_worktree, known) = match old {
        Some(state) => (state.worktree, state.known),
        None => (worktree.clone(), Vec::new()),
    };
    let saved = [Worktree::tear_down(root, &old_worktree, &known)?, Worktree::tear_down(root, &worktree, &[])?];
    for saved in saved.into_iter().flatten() {
        notify(&format!("what the old worktree held beyond its branch is saved as {saved}"));
    }
    let first = format!("clean-loop/{}", jiff::ZonedDateTime::now().date());
    let mut names = std::iter::once(first.clone()).chain((2..).map(|number| format!("{first}-{number}")));
    let branch = names.find(|name| home.git.resolve(&format!("refs/heads/{name}")).is_none()).unwrap_or_default();
    let scope = arguments.get("scope").map(|list| list.lines().map(str::to_owned).collect()).unwrap_or_default();
    let state = State {
        version: state::VERSION,
        arguments: arguments.masked(),
        n: DEFAULT_N,
        scope,
        branch,
        tip: base.clone(),
        base,
        worktree,
        shortlist: None,
        attempts: Vec::new(),
        approved: None,
        known: Vec::new(),
        notes: Vec::new(),
        stopped: None,
    };
    state.save(home)?;
    Ok(state)
}

/// Takes into the log a commit that was made just before a kill, if it is exactly what was approved.
fn back_fill(home: &Home, state: &mut State) {
    let Some(approved) = state.approved.take() else { return };
    let of_branch = |suffix: &str| home.git.resolve(&format!("refs/heads/{}{suffix}", state.branch));
    if of_branch("^{tree}") == Some(approved.tree)
        && of_branch("^").as_ref() == Some(&state.tip)
        && let Some(commit) = of_branch("")
    {
        state.tip = commit.clone();
        state.attempts.push(Attempt { commit: Some(commit), ..approved.attempt });
    }
}

impl Run<'_> {
    fn save(&self) -> Result<()> {
        self.state.save(self.home)
    }

    fn revert(&self) -> Result<()> {
        self.worktree.revert(&self.state.branch, &self.state.tip, &self.state.known)
    }

    fn execute(&self, script: &str, limit: Duration) -> Result<Outcome> {
        self.worktree.check()?;
        let folder = &self.worktree.root.path;
        let extras = Extras { env: self.env.clone(), output_bytes: commands::OUTPUT_BYTES, stdin: None };
        exec::finish(&commands::script(script, folder, Extent::Whole), folder, limit, extras)
    }

    fn prepare(&mut self) -> Result<()> {
        self.worktree.git.settle();
        if self.state.shortlist.is_none() {
            self.set_up()?;
            self.state.shortlist = Some(self.shortlist()?);
            self.state.known = self.worktree.remember()?;
        } else {
            back_fill(self.home, self.state);
            // It may be the user's.
            if let Some(saved) = self.worktree.set_aside(Some(&self.state.tip), &self.state.known)? {
                self.state.note(&format!("the half-done attempt was reverted; it is saved as {saved}"));
            }
        }
        self.save()?;
        self.revert()
    }

    fn set_up(&mut self) -> Result<()> {
        self.state.known.clear();
        self.revert()?;
        match self.arguments.get("setup").or(self.settings.setup.as_deref()) {
            Some(command) => {
                (self.notify)(&format!("running {}", exec::mask(command)));
                let outcome = self.execute(command, SETUP_LIMIT)?;
                if !outcome.passed() {
                    let hint = "Make it pass in a fresh checkout of HEAD, or give another with --setup.";
                    return Err(Refusal::new(
                        Code::BaselineBlocked,
                        format!("the set-up command {}", outcome.describe()),
                        hint,
                    ));
                }
            }
            None => setup::copy_packages(self.checkout, &self.worktree)?,
        }
        self.state.known = self.worktree.remember()?;
        setup::check_links(self.checkout, &self.worktree)?;
        self.revert()
    }

    fn shortlist(&mut self) -> Result<Vec<Shortlisted>> {
        let (root, settings) = (&self.worktree.root, self.settings);
        let scope = (!self.state.scope.is_empty()).then(|| PathSet::new(&self.state.scope));
        let options = rank::Options {
            scope: scope.as_ref(),
            since: rank::Since::default(),
            linters_of: Some(self.checkout),
            prize: rank::Prize::None,
        };
        let rank::Ranking { mut candidates, notes, .. } =
            rank::rank(root, settings, &options, self.workers, self.notify)?;
        interrupt::check()?;
        candidates.retain(|it| {
            !settings.keep_paths.contains(&it.path)
                && !crate::syntax::tables::is_component(it.path.as_ref())
                && settings.allowed_paths.as_ref().is_none_or(|all| all.contains(&it.path))
        });
        if self.roles.cleaner.is_none() {
            let index = suggest::load(root, settings, self.workers);
            let findings =
                suggest::Suggester::new(root, settings, self.workers, &index, scope.as_ref()).acceptable(None);
            candidates.retain(|it| findings.iter().any(|finding| roles::is_dead_in(finding, &it.path)));
        }
        for note in &notes {
            self.state.note(note);
        }
        let chosen = candidates.into_iter().take(self.state.n.saturating_mul(2));
        Ok(chosen.map(|it| Shortlisted { path: it.path, score: it.score, reasons: it.reasons }).collect())
    }

    fn attempts(&mut self) -> Result<()> {
        if self.roles.reviewer.is_none() {
            self.state.note("no agent was named, so only dead code was removed, and no reviewer ran");
        }
        let stop = loop {
            interrupt::check()?;
            if self.state.spent() >= self.state.n {
                break Stop::Cap;
            }
            let is_new = |it: &&Shortlisted| self.state.attempts.iter().all(|attempt| attempt.target != it.path);
            let Some(target) = self.state.shortlist.iter().flatten().find(is_new).cloned() else { break Stop::Dry };
            (self.notify)(&format!("{} of {}: {}", self.state.spent() + 1, self.state.n, target.path));
            match self.attempt(&target) {
                Ok(attempt) => self.record(attempt)?,
                Err(refusal) => {
                    // A change that was approved may be committed already, and is settled when the run resumes.
                    if self.state.approved.is_none() {
                        self.revert()?;
                    }
                    return Err(refusal);
                }
            }
        };
        self.state.stopped = Some(stop);
        self.save()
    }

    fn record(&mut self, attempt: Attempt) -> Result<()> {
        (self.notify)(&excerpt(&attempt.result, 300));
        if let Some(commit) = &attempt.commit {
            self.state.tip.clone_from(commit);
        }
        self.state.attempts.push(attempt);
        self.state.approved = None;
        self.save()?;
        self.revert()
    }
}
