//! The keep-or-discard loop on one number.

mod history;
mod log;
mod measure;
mod noise;
mod proposal;
mod screen;
mod settings;

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::Serialize;

use super::agent::Usage;
use super::arguments::Arguments;
use super::home::Home;
use super::talk::{Ask, timestamp};
use crate::base::error::{Code, Refusal, Result, json_name, listing};
use crate::base::exec::{self, interrupt};
use crate::base::notify::Notify;
use crate::base::root::Root;
use crate::engine::{self, Failure, Job, Then};
use crate::project::config;
use crate::project::scan::Workers;
use crate::store::change::Plan;
use crate::store::repository::Hooks;
use crate::store::scratch;
use log::State;
pub use log::{RESULTS, Row, Status, Stop};
use settings::Settings;
pub use settings::read_block;

/// Numbers of discards in a row.
const CHANGE_STRATEGY: usize = 5;
const GIVE_UP: usize = 10;
/// With other values for these, it is another run.
const DEFINING: [&str; 4] = ["goal", "scope", "verify", "direction"];

pub struct Options<'a> {
    pub arguments: Arguments,
    pub new: bool,
    /// Runs commands that the screen warns of.
    pub yes: bool,
    pub ask: Ask<'a>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    /// `None` if the run can be resumed.
    pub stopped: Option<Stop>,
    pub baseline: Option<f64>,
    pub best: f64,
    pub spread: f64,
    pub kept: usize,
    pub discarded: usize,
    pub rows: Vec<Row>,
    pub results: &'static str,
    pub usage: Usage,
    #[serde(flatten)]
    pub failure: Failure,
}

struct Run<'a> {
    root: &'a Root,
    home: &'a Home,
    settings: &'a Settings,
    notify: Notify<'a>,
    state: State,
    /// Found before the agent could remove any.
    judges: Vec<PathBuf>,
    usage: Usage,
    /// Holds the workspaces, and writes the checkout.
    job: Job<'a>,
    /// The source files that Verify and Guard rewrite even without a change.
    usual_rewrites: BTreeSet<String>,
    guard_has_no_tests: bool,
}

enum Judged {
    /// The try is committed and logged, as kept or as reverted.
    OnBranch,
    /// With the reason.
    NotCommitted(String),
}

pub fn run(root: &Root, options: &Options, workers: &Workers, notify: Notify) -> Result<Summary> {
    let home = Home::open(root, "optimize", notify)?;
    let saved = match home.folder.load::<State>(Home::STATE, log::VERSION) {
        Err(_) if options.new => None,
        saved => saved?.filter(|it| it.stopped.is_none()),
    };
    let resumed = saved.as_ref().filter(|state| !options.new && is_same_run(&options.arguments, state));
    let is_resumed = resumed.is_some();
    let mut arguments = match resumed {
        Some(state) => options.arguments.over(&state.arguments)?,
        None => options.arguments.clone(),
    };
    let project = config::Settings::load(root, &config::Flags::default())?;
    arguments = arguments.with_usual_agent(&project);
    settings::complete(&mut arguments, options.ask)?;
    let settings = Settings::new(&arguments)?;
    screen::check_commands(root, &settings, options, notify)?;
    home.git.exclude(RESULTS)?;
    home.checkout.check_can_commit()?;
    home.checkout.watch();

    let lab = scratch::Options { jobs: None, in_place: settings.in_place };
    let engine_options = engine::Options { lab, run: Some(exec::unique_id()), ..engine::Options::default() };
    let state = match saved {
        Some(state) => state,
        None => State::new(&home.git, &arguments)?,
    };
    let mut run = Run {
        root,
        home: &home,
        settings: &settings,
        notify,
        state,
        judges: Vec::new(),
        usage: Usage::default(),
        job: Job::new(root, &project, &engine_options, workers, notify, Some(&home.checkout)),
        usual_rewrites: BTreeSet::new(),
        guard_has_no_tests: false,
    };
    let ending = if is_resumed {
        notify("resuming the run that was interrupted; with --new, another starts");
        run.state.arguments = arguments.masked();
        run.judges = run.judges();
        run.resume().and_then(|()| run.iterations())
    } else {
        // The old run must not leave a commit that nobody judged.
        if run.state.pending.is_some() && run.check_branch().is_ok() {
            run.settle_pending()?;
        }
        run.state = State::new(&home.git, &arguments)?;
        run.begin()?;
        run.iterations()
    };
    Ok(run.summary(ending.err()))
}

fn is_same_run(arguments: &Arguments, saved: &State) -> bool {
    let mut defining = arguments.clone();
    defining.0.retain(|key, _| DEFINING.contains(&key.as_str()));
    !defining.differ_from(&saved.arguments)
}

impl Run<'_> {
    fn save(&self) -> Result<()> {
        self.home.folder.save(Home::STATE, &self.state)?;
        self.state.write_results(self.home.folder.path(), &self.root.path.join(RESULTS))
    }

    /// A commit holds only the agent's change, so only on a clean checkout is it what was measured.
    fn check_clean(&self) -> Result<()> {
        self.home.checkout.check(None)?;
        let unsaved = self.unsaved()?;
        if unsaved.is_empty() {
            return Ok(());
        }
        Err(Refusal::usage(
            format!("the tree is not clean: {}", listing(&self.root.all_shown(&unsaved))),
            "Commit or stash that first, or have git ignore it. An agent must edit the folder that it is started in.",
        ))
    }

    fn begin(&mut self) -> Result<()> {
        let (git, results) = (&self.home.git, self.root.path.join(RESULTS));
        if git.tracks(&self.root.in_git(RESULTS))? {
            return Err(Refusal::usage(
                format!("git tracks {RESULTS}"),
                format!("Rename it, or run `git rm --cached {RESULTS}` and commit."),
            ));
        }
        self.judges = self.judges();
        let best = self.baseline()?;
        if results.symlink_metadata().is_ok() {
            let name = format!("results-before-{}.tsv", self.state.id);
            self.home.folder.write(&name, "")?;
            std::fs::rename(&results, self.home.folder.path().join(&name))
                .map_err(|error| Refusal::unwritable(&results, error))?;
            (self.notify)(&format!("the old {RESULTS} is now .bridge/optimize/{name}"));
        }
        let tracked = git.call(&["ls-files", "-z"]).paths()?;
        if !tracked.iter().any(|path| self.is_in_scope(path) && !self.judges.contains(&self.root.top.join(path))) {
            (self.notify)(
                "warning: Scope holds no tracked file that may change. Its globs start at the root, and a file that Guard names is protected",
            );
        }
        let row = Row {
            status: Status::Baseline,
            description: "baseline".to_owned(),
            commit: Some(self.state.tip.clone()),
            ..Row::default()
        };
        self.log(Row { metric: Some(noise::median(&best)), delta: Some(0.0), ..row }, Some(best))
    }

    fn log(&mut self, mut row: Row, best: Option<Vec<f64>>) -> Result<()> {
        row.timestamp = timestamp();
        let metric = row.metric.map(|it| format!(" at {it}")).unwrap_or_default();
        (self.notify)(&format!(
            "{} of {}: {}{metric}: {}",
            row.iteration,
            self.settings.iterations,
            json_name(&row.status),
            row.description_with_reason()
        ));
        self.state.tip = self.home.checkout.expected_head()?;
        self.state.pending = None;
        self.state.ignored.clear();
        if let Some(best) = best {
            self.state.best = best;
        }
        self.state.rows.push(row);
        self.save()
    }

    /// Settles the iteration that a kill has left open. One that has left no trace is taken again.
    fn settle_pending(&mut self) -> Result<()> {
        let Some(mut row) = self.state.pending.clone() else { return Ok(()) };
        if let (Status::Keep, Some(commit)) = (row.status, row.commit.clone()) {
            if self.home.checkout.holds_files_of(&commit)? {
                self.home.checkout.advance(&commit, Hooks::AfterPreCommit, self.settings.limit)?;
            }
        } else if let Some(commit) = self.revert_unjudged()? {
            row.commit = Some(commit);
            row.discard(&row.reason.clone().unwrap_or_else(|| "interrupted".to_owned()));
        }
        if row.commit.as_ref().is_some_and(|commit| self.is_on_branch(commit)) {
            return self.log(row, None);
        }
        self.state.pending = None;
        self.save()
    }

    /// The tree is measured again: it may have changed, and that also shows where Verify and Guard can run.
    fn resume(&mut self) -> Result<()> {
        self.check_branch()?;
        self.settle_pending()?;
        self.state.best = self.baseline()?;
        self.state.tip = self.home.checkout.expected_head()?;
        self.save()
    }

    fn iterations(&mut self) -> Result<()> {
        while self.state.stopped.is_none() {
            interrupt::check()?;
            let iteration = self.state.rows.len() as u32;
            if self.state.discards_in_a_row() >= GIVE_UP {
                self.state.stopped = Some(Stop::Stuck);
            } else if iteration > self.settings.iterations {
                self.state.stopped = Some(Stop::Iterations);
            } else {
                self.iterate(iteration)?;
            }
        }
        self.save()
    }

    fn iterate(&mut self, iteration: u32) -> Result<()> {
        let tried = self.propose()?;
        let mut row = Row { iteration, description: tried.description, ..Row::default() };
        let judged = match tried.objection {
            Some(objection) => Ok(Judged::NotCommitted(objection)),
            None => self.judge(&tried.plan, &mut row),
        };
        // A try that is on no branch would go with the workspace.
        if !matches!(judged, Ok(Judged::OnBranch)) {
            self.put_aside(&tried.plan)?;
        }
        if let Judged::NotCommitted(objection) = judged? {
            row.discard(&objection);
            self.log(row, None)?;
        }
        Ok(())
    }

    /// Measures a try, puts it on the branch as kept or as reverted, and logs it.
    fn judge(&mut self, plan: &Plan, row: &mut Row) -> Result<Judged> {
        let (checkout, limit) = (&self.home.checkout, self.settings.limit);
        let measured = self.measure(plan)?;
        if !measured.samples.is_empty() {
            row.metric = Some(noise::median(&measured.samples));
            row.delta = Some(noise::difference(noise::median(&measured.samples), noise::median(&self.state.best)));
        }
        checkout.check(None)?;
        let tree = match checkout.tree_for(plan) {
            Err(refusal) if refusal.code == Code::ManifestDrift => return Ok(Judged::NotCommitted(refusal.message)),
            tree => tree?,
        };
        if let Some(objection) = &measured.objection {
            let [tried, reverted] = self.commit_and_revert(&tree, &row.description)?;
            row.discard(objection);
            self.decide(row, tried)?;
            checkout.advance(&reverted, Hooks::None, limit)?;
            self.log(row.clone(), None)?;
            return Ok(Judged::OnBranch);
        }
        let message = self.message(&row.description);
        let commit = match checkout.prepare_commit(&tree, &message, Hooks::AfterPreCommit, limit) {
            Err(refusal) if refusal.code == Code::CommitFailed => return Ok(Judged::NotCommitted(refusal.message)),
            commit => commit?,
        };
        row.status = Status::Keep;
        self.decide(row, commit.clone())?;
        self.job.transact(plan, Then::Keep, &mut |_| Ok(())).result?;
        checkout.advance(&commit, Hooks::AfterPreCommit, limit)?;
        self.log(row.clone(), Some(measured.samples))?;
        Ok(Judged::OnBranch)
    }

    /// Records a verdict before it is carried out.
    fn decide(&mut self, row: &mut Row, commit: String) -> Result<()> {
        row.commit = Some(commit);
        self.state.pending = Some(row.clone());
        self.save()
    }

    fn summary(self, refusal: Option<Refusal>) -> Summary {
        let State { stopped, best, rows, .. } = self.state;
        let count = |status| rows.iter().filter(|row| row.status == status).count();
        let last_kept = rows.iter().rev().find(|row| row.status != Status::Discard).and_then(|row| row.metric);
        Summary {
            stopped,
            baseline: rows.first().and_then(|row| row.metric),
            best: match last_kept {
                Some(metric) if best.is_empty() => metric,
                _ => noise::median(&best),
            },
            spread: noise::spread(&best),
            kept: count(Status::Keep),
            discarded: count(Status::Discard),
            rows,
            results: RESULTS,
            usage: self.usage,
            failure: Failure::of(refusal),
        }
    }
}
