//! The keep-or-discard loop on one number.

mod history;
mod iteration;
mod log;
mod noise;
mod screen;
mod settings;

use std::path::PathBuf;

use serde::Serialize;

use super::{Arguments, Ask, Home, confirms, timestamp};
use crate::agent::Usage;
use crate::config::Root;
use crate::engine::{Failure, Notify};
use crate::error::{Code, Refusal, Result, json_name, listing};
use crate::exec::{self, interrupt};
use log::State;
pub use log::{RESULTS, Row, Status, Stop};
use screen::Finding;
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
    warned_slow: bool,
    /// New files are then Verify's and Guard's.
    is_measuring: bool,
}

pub fn run(root: &Root, options: &Options, notify: Notify) -> Result<Summary> {
    let home = Home::open(root, "optimize", "checkout")?;
    let saved = match home.folder.load::<State>(Home::STATE, log::VERSION) {
        Err(_) if options.new => None,
        saved => saved?.filter(|it| it.stopped.is_none()),
    };
    let defining = Arguments(
        options.arguments.0.clone().into_iter().filter(|(key, _)| DEFINING.contains(&key.as_str())).collect(),
    );
    let resumes = saved.as_ref().filter(|it| !options.new && !defining.differ_from(&it.arguments));
    let mut arguments = resumes.map_or(Ok(options.arguments.clone()), |it| options.arguments.over(&it.arguments))?;
    settings::complete(&mut arguments, options.ask)?;
    let (settings, resumes) = (Settings::new(&arguments)?, resumes.is_some());
    check_commands(root, &settings, options, notify)?;
    home.git.exclude(RESULTS)?;
    let fresh = || -> Result<State> {
        let (best, rows, artefacts, ignored, pending, stopped) = Default::default();
        let (id, branch, tip) = (exec::unique_id()[..8].to_owned(), home.git.branch(), home.git.head()?);
        Ok(State {
            version: log::VERSION,
            id,
            arguments: arguments.masked(),
            branch,
            tip,
            best,
            rows,
            artefacts,
            ignored,
            pending,
            stopped,
        })
    };
    let (state, (judges, usage, warned_slow, is_measuring)) = (saved.map_or_else(fresh, Ok)?, Default::default());
    let mut run =
        Run { root, home: &home, settings: &settings, notify, state, judges, usage, warned_slow, is_measuring };
    if resumes {
        notify("resuming the run that was interrupted; with --new, another starts");
        (run.state.arguments, run.judges) = (arguments.masked(), run.judges());
    } else {
        // The old run must not leave a commit that nobody judged.
        if run.state.pending.is_some() && run.range().is_ok() {
            run.resume(false)?;
        }
        run.state = fresh()?;
        run.begin()?;
    }
    let ending = run.resume(true).and_then(|()| run.iterations());
    Ok(run.summary(ending.err()))
}

fn check_commands(root: &Root, settings: &Settings, options: &Options, notify: Notify) -> Result<()> {
    let (home, mut warnings) = (std::env::home_dir().unwrap_or("/".into()), Vec::new());
    for (name, command) in [("Verify", Some(&settings.verify)), ("Guard", settings.guard.as_ref())] {
        for finding in command.iter().flat_map(|command| screen::screen(command, &root.path, &home)) {
            match finding {
                Finding::Refuse(what) => {
                    return Err(Refusal::new(
                        Code::CommandUnsafe,
                        format!("{name} {what}"),
                        "Nothing was run. Take that part out of the command.",
                    ));
                }
                Finding::Warn(what) => warnings.push(format!("{name} {what}")),
            }
        }
    }
    let warning = warnings.join("; ");
    match warnings[..] {
        [] => Ok(()),
        _ if options.yes => {
            notify(&format!("warning: {warning}"));
            Ok(())
        }
        _ if confirms(options.ask, &format!("{warning}. It will run many times. Go on?")) => Ok(()),
        _ => Err(Refusal::new(Code::CommandUnsafe, warning, "Nothing was run. If that is meant, pass --yes.")),
    }
}

impl Run<'_> {
    fn save(&self) -> Result<()> {
        self.home.folder.save(Home::STATE, &self.state)?;
        self.state.write_results(self.home.folder.path(), &self.root.path.join(RESULTS))
    }

    fn dirty(&self, paths: &[PathBuf]) -> Refusal {
        Refusal::usage(
            format!("the tree is not clean: {}", listing(&self.root.all_shown(paths))),
            "Commit or stash that first, or have git ignore it.",
        )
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

    /// Measures the tree as it is.
    fn baseline(&mut self) -> Result<Vec<f64>> {
        let unsaved = self.unsaved()?;
        if !unsaved.is_empty() {
            return Err(self.dirty(&unsaved));
        }
        let blocked = |cause| {
            let hint = "Verify must print one number and exit with 0, and Guard must pass, before any change. Run them by hand.";
            Refusal::new(Code::BaselineBlocked, format!("there is no baseline: {cause}"), hint)
        };
        let best = self.measure(&[])?.map_err(blocked)?;
        self.guard()?.map_err(blocked)?;
        self.is_measuring = true;
        self.tidy().map(|()| best)
    }

    /// Leaves the tree as it is committed.
    fn tidy(&mut self) -> Result<()> {
        if std::mem::take(&mut self.is_measuring) {
            self.state.artefacts = self.root.all_shown(&self.home.git.untracked()?);
        }
        self.put_away(&self.unsaved()?)
    }

    fn log(&mut self, mut row: Row, best: Option<Vec<f64>>) -> Result<()> {
        row.timestamp = timestamp();
        let metric = row.metric.map(|it| format!(" at {it}")).unwrap_or_default();
        (self.notify)(&format!(
            "{} of {}: {}{metric}: {}",
            row.iteration,
            self.settings.iterations,
            json_name(&row.status),
            row.account()
        ));
        (self.state.tip, self.state.pending) = (self.home.git.head()?, None);
        self.state.best = best.unwrap_or_else(|| self.state.best.clone());
        self.state.rows.push(row);
        self.save()
    }

    /// Carries out the verdict on the pending iteration.
    fn conclude(&mut self, mut row: Row, verdict: std::result::Result<Vec<f64>, String>) -> Result<()> {
        let range = self.range()?;
        match &verdict {
            Ok(_) if range.has_foreign => row.discard("somebody else committed meanwhile"),
            Ok(_) => row.status = Status::Keep,
            Err(reason) => row.discard(reason),
        }
        if row.status == Status::Keep {
            return self.tidy().and_then(|()| self.log(row, verdict.ok()));
        }
        row.commit = row.commit.or(range.own.first().cloned());
        self.state.pending = Some(row.clone());
        self.save()?;
        self.tidy()?;
        self.revert()?;
        // An empty `best` is measured again.
        self.log(row, range.has_foreign.then(Vec::new))
    }

    /// Settles the iteration that a kill left open.
    fn resume(&mut self, may_judge: bool) -> Result<()> {
        let (range, unsaved) = (self.range()?, self.unsaved()?);
        let Some(mut row) = self.state.pending.clone() else { return Ok(()) };
        // After a commit, what is new may be Verify's. What else the agent could not have done may be the user's.
        self.is_measuring = !range.own.is_empty() || row.status == Status::Discard;
        let suspect = if self.is_measuring { self.home.git.modified()? } else { unsaved };
        if !suspect.iter().all(|path| self.is_in_scope(path)) {
            return Err(self.dirty(&suspect));
        }
        self.tidy()?;
        let verdict = match row.reason.clone() {
            Some(reason) => Err(reason),
            None if range.own.is_empty() => {
                self.state.pending = None;
                return self.save();
            }
            None if may_judge && !row.description.is_empty() => self.judge(&mut row)?,
            None => Err("interrupted".to_owned()),
        };
        self.conclude(row, verdict)
    }

    fn iterations(&mut self) -> Result<()> {
        self.state.stopped = Some(loop {
            interrupt::check()?;
            let iteration = self.state.rows.len() as u32;
            if self.state.discards_in_a_row() >= GIVE_UP {
                break Stop::Stuck;
            } else if iteration > self.settings.iterations {
                break Stop::Iterations;
            }
            if self.state.best.is_empty() || self.home.git.head()? != self.state.tip || !self.unsaved()?.is_empty() {
                (self.notify)("the repository has changed, so it is measured again");
                (self.state.best, self.state.tip) = (self.baseline()?, self.home.git.head()?);
            }
            let mut row = Row { iteration, ..Row::default() };
            let ignored = self
                .home
                .git
                .call(&["ls-files", "--others", "--ignored", "--exclude-standard", "--directory", "-z"])
                .paths()?;
            // A folder is also listed if all that is in it happens to be ignored, and then so is each of those files.
            let is_whole =
                |(index, path): &(usize, &PathBuf)| ignored.get(index + 1).is_none_or(|next| !next.starts_with(path));
            self.state.ignored =
                ignored.iter().enumerate().filter(is_whole).map(|(_, path)| self.root.shown(path)).collect();
            self.state.pending = Some(row.clone());
            self.save()?;
            match self
                .propose(&mut row)
                .and_then(|proposed| proposed.map_or_else(|reason| Ok(Err(reason)), |()| self.judge(&mut row)))
            {
                Ok(verdict) => self.conclude(row, verdict)?,
                Err(refusal) => return self.conclude(row, Err(refusal.message.clone())).and(Err(refusal)),
            }
        });
        self.save()
    }

    fn summary(self, refusal: Option<Refusal>) -> Summary {
        let (State { stopped, best, rows, .. }, mut failure) = (self.state, Failure::default());
        refusal.into_iter().for_each(|refusal| failure.set(refusal));
        let count = |status| rows.iter().filter(|row| row.status == status).count();
        let last_kept = rows.iter().rev().find(|row| row.status != Status::Discard).and_then(|row| row.metric);
        Summary {
            stopped,
            baseline: rows.first().and_then(|row| row.metric),
            best: last_kept.filter(|_| best.is_empty()).unwrap_or_else(|| noise::median(&best)),
            spread: noise::spread(&best),
            kept: count(Status::Keep),
            discarded: count(Status::Discard),
            rows,
            results: RESULTS,
            usage: self.usage,
            failure,
        }
    }
}
