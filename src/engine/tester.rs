//! The test gate: runs the checks on a change, and finds out whether a failure is the change's fault.

use std::collections::{BTreeSet, HashSet};
use std::time::Duration;

use super::runs::Runs;
use crate::base::error::Result;
use crate::base::exec::{self, Ending, Outcome, interrupt};
use crate::base::notify::Notify;
use crate::base::root::Root;
use crate::project::commands::runners::{self, Test};
use crate::project::commands::{self, Check, Extent};
use crate::store::change::Plan;
use crate::store::scratch::{Lab, Tried, WorkDir};

/// Checks that are quicker than this gain nothing from running some tests first.
const SLOW: Duration = Duration::from_secs(2);
/// Those tests get a tenth of the checks' time, and at least this.
const HEAD_START: Duration = Duration::from_secs(1);

pub struct Tester<'a> {
    root: &'a Root,
    notify: Notify<'a>,
    pub lab: Lab<'a>,
    pub checks: Vec<Check>,
    pub limit: Duration,
    /// How long the checks take, once that is known.
    pub duration: Option<Duration>,
    /// How often the checks have been started.
    pub runs: u32,
    /// How many of those runs had probes in the code.
    pub probe_runs: u32,
    /// Once the checks have run on the unchanged tree, the source files that they rewrite there.
    usual_rewrites: Option<BTreeSet<String>>,
    /// The commands that find no test even on the unchanged tree, and so may fail for that.
    without_tests: HashSet<String>,
    /// The tests that failed in earlier trials. They are the likeliest to fail again.
    failed_tests: BTreeSet<Test>,
    /// False once some tests have failed without the others on the unchanged tree.
    can_select: bool,
}

/// A change, with the tests that are known to reach it.
pub struct Trial<'p> {
    pub plan: &'p Plan,
    pub tests: &'p BTreeSet<Test>,
}

/// One workspace's share of the work.
struct Task<'p> {
    trial: usize,
    plan: &'p Plan,
    checks: Vec<Check>,
    /// The tests to run first.
    first: BTreeSet<Test>,
}

impl<'a> Tester<'a> {
    pub fn new(root: &'a Root, lab: Lab<'a>, limit: Duration, notify: Notify<'a>) -> Self {
        Tester {
            root,
            notify,
            lab,
            checks: Vec::new(),
            limit,
            duration: None,
            runs: 0,
            probe_runs: 0,
            usual_rewrites: None,
            without_tests: HashSet::new(),
            failed_tests: BTreeSet::new(),
            can_select: true,
        }
    }

    /// All the checks as one shell command.
    pub fn command(&self) -> Option<String> {
        commands::joined(&self.checks)
    }

    pub fn announce(&self, detail: &str) {
        (self.notify)(&format!("running {}{detail}", exec::mask(&self.command().unwrap_or_default())));
    }

    /// Whether trials can run in workspaces, as far as that shows before they do.
    pub fn can_isolate(&mut self) -> bool {
        if self.lab.is_open() && self.checks.iter().any(|it| commands::installs_project(&it.command, &self.root.path)) {
            self.lab.give_up("the command installs the project");
        }
        self.lab.is_open()
    }

    pub fn has_baseline(&self) -> bool {
        self.usual_rewrites.is_some()
    }

    /// The function that runs checks in order until one fails. It can go to another thread.
    pub fn runner(&self) -> impl Fn(&WorkDir, &[Check], Extent) -> Result<Runs> + Sync + use<> {
        let (limit, without_tests) = (self.limit, self.without_tests.clone());
        move |dir, checks, extent| {
            let mut runs = Runs::default();
            for check in checks {
                let outcome = dir.run_check(&check.command, extent, limit)?;
                let passed =
                    outcome.passed() || (without_tests.contains(&check.command) && commands::found_no_tests(&outcome));
                runs.push(check, outcome, passed);
                if !passed {
                    break;
                }
            }
            Ok(runs)
        }
    }

    /// Runs the checks on what the root holds now.
    pub fn run_in_root(&mut self) -> Result<Runs> {
        self.announce("");
        self.runs += 1;
        self.runner()(&WorkDir::root(self.root), &self.checks, Extent::Whole)
    }

    /// Runs every check on the unchanged tree, and learns from it: where trials can run, and which checks count.
    /// Returns the checks as they were, with their outcomes.
    pub fn baseline(&mut self) -> Result<Vec<(Check, Outcome)>> {
        let (checks, limit) = (self.checks.clone(), self.limit);
        let run = |dir: &WorkDir, check: &Check| {
            let outcome = dir.run_check(&check.command, Extent::Whole, limit)?;
            interrupt::check().map(|()| outcome)
        };
        let run_all = |dir: &WorkDir| checks.iter().map(|check| run(dir, check)).collect::<Result<Vec<_>>>();
        let root = WorkDir::root(self.root);
        self.announce(" on the unchanged code");
        self.runs += 1;
        self.lab.refresh();
        let tried = if self.can_isolate() { self.lab.run(&[&Plan::default()], &|_, dir| run_all(dir))? } else { None };
        let (mut outcomes, rewritten) = match tried.and_then(|mut tried| tried.pop()) {
            Some(tried) => (tried.result, tried.rewritten),
            None => (run_all(&root)?, BTreeSet::new()),
        };
        if self.lab.is_open() && outcomes.iter().any(|outcome| !outcome.passed()) {
            // A check may need those before it, but none needs an optional one.
            let needs_all = checks.iter().zip(&outcomes).any(|(check, outcome)| !check.optional && !outcome.passed());
            self.runs += 1;
            for (check, outcome) in checks.iter().zip(&mut outcomes).filter(|(_, it)| needs_all || !it.passed()) {
                let in_root = run(&root, check)?;
                if in_root.passed() && !outcome.passed() {
                    let (command, cause) = (exec::mask(&check.command), commands::describe(outcome));
                    self.lab.give_up(&format!("in a workspace, and only there, `{command}` {cause}"));
                }
                *outcome = in_root;
            }
        }
        self.usual_rewrites = Some(rewritten);
        self.duration = Some(outcomes.iter().map(|outcome| outcome.elapsed).sum());
        for (check, outcome) in checks.iter().zip(&outcomes) {
            self.excuse(check, outcome);
        }
        Ok(checks.into_iter().zip(outcomes).collect())
    }

    /// Stops holding against a change what `check` does on the unchanged tree too. Returns whether there was anything.
    fn excuse(&mut self, check: &Check, unchanged: &Outcome) -> bool {
        let command = exec::mask(&check.command);
        if check.optional && !unchanged.passed() {
            (self.notify)(&format!("`{command}` fails without any change, so it is left out"));
            self.checks.retain(|it| it != check);
            return true;
        }
        if commands::found_no_tests(unchanged) && self.without_tests.insert(check.command.clone()) {
            (self.notify)(&format!("`{command}` finds no test, so it shows only that nothing fails to load"));
            return true;
        }
        false
    }

    /// After a run in the root has failed and been rolled back: whether it should be repeated, as the check that failed
    /// says nothing about the change.
    pub fn excuses_failure(&mut self, runs: &Runs) -> Result<bool> {
        let Some((check, outcome)) = runs.failure() else { return Ok(false) };
        if self.has_baseline() || !(check.optional || commands::found_no_tests(outcome)) {
            return Ok(false);
        }
        self.runs += 1;
        let unchanged = WorkDir::root(self.root).run_check(&check.command, Extent::Whole, self.limit)?;
        interrupt::check()?;
        Ok(self.excuse(check, &unchanged))
    }

    /// One task for each trial. A single trial is split by package, if there are workspaces to spare.
    fn tasks<'p>(&self, trials: &[Trial<'p>]) -> Vec<Task<'p>> {
        let packages = Vec::from_iter(BTreeSet::from_iter(self.checks.iter().map(|check| &check.package)));
        let shares = if trials.len() == 1 { packages.len().clamp(1, self.lab.jobs) } else { 1 };
        let selects = self.can_select && self.duration.is_some_and(|duration| duration >= SLOW);
        let mut tasks = Vec::new();
        for (number, trial) in trials.iter().enumerate() {
            for share in 0..shares {
                let is_own =
                    |check: &&Check| packages.binary_search(&&check.package).is_ok_and(|at| at % shares == share);
                let checks = self.checks.iter().filter(is_own).cloned().collect();
                let first = if selects { trial.tests | &self.failed_tests } else { BTreeSet::new() };
                tasks.push(Task { trial: number, plan: trial.plan, checks, first });
            }
        }
        tasks
    }

    /// The function that runs only some tests, for a short while. It returns the run if they fail.
    fn selector(&self) -> impl Fn(&WorkDir, &Task) -> Result<Option<Runs>> + Sync + use<> {
        let limit = (self.duration.unwrap_or_default() / 10).max(HEAD_START).min(self.limit);
        move |dir, task| {
            for check in task.checks.iter().filter(|_| !task.first.is_empty()) {
                let Some(script) =
                    runners::only(&dir.translate(&check.command), &task.first, &dir.folder, Extent::UntilFailure)
                else {
                    continue;
                };
                let outcome = dir.run_script(&script, limit, &[])?;
                if matches!(outcome.ending, Ending::Exited(1..)) {
                    let mut runs = Runs { is_selection: true, ..Runs::default() };
                    runs.push(check, outcome, false);
                    return Ok(Some(runs));
                }
            }
            Ok(None)
        }
    }

    /// Whether the selected tests that have failed pass without the change. They may depend on the tests before them.
    fn selections_are_sound(&mut self, tasks: &[Task], tried: &[Tried<Runs>]) -> Result<bool> {
        let select = self.selector();
        for (task, _) in tasks.iter().zip(tried).filter(|(_, tried)| tried.result.is_selection) {
            let control = self.lab.run(&[&Plan::default()], &|_, dir| select(dir, task))?;
            if control.is_none_or(|control| control[0].result.is_some()) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Runs the checks on each trial in a workspace, all at once. `None` if they have to run in the root.
    pub fn run_isolated(&mut self, trials: &[Trial]) -> Result<Option<Vec<Runs>>> {
        while self.can_isolate() {
            self.announce(" in a workspace");
            let tasks = self.tasks(trials);
            let (select, run) = (self.selector(), self.runner());
            let work = |number: usize, dir: &WorkDir| match select(dir, &tasks[number])? {
                Some(failed) => Ok(failed),
                None => run(dir, &tasks[number].checks, Extent::UntilFailure),
            };
            let plans: Vec<_> = tasks.iter().map(|task| task.plan).collect();
            self.runs += trials.len() as u32;
            let Some(tried) = self.lab.run_proven(&plans, &work, &Runs::passed)? else { break };
            interrupt::check()?;
            if !self.selections_are_sound(&tasks, &tried)? {
                self.can_select = false;
                continue;
            }
            let is_unexplained =
                |it: &Tried<Runs>| !it.rewritten.is_empty() || !(it.result.passed() || it.result.is_selection);
            if !self.has_baseline() && tried.iter().any(is_unexplained) {
                let before = (self.checks.len(), self.without_tests.len());
                self.baseline()?;
                if !self.lab.is_open() || before != (self.checks.len(), self.without_tests.len()) {
                    continue;
                }
            }
            return Ok(Some(self.gather(trials.len(), &tasks, tried)));
        }
        Ok(None)
    }

    /// Joins the shares of each trial.
    fn gather(&mut self, trials: usize, tasks: &[Task], tried: Vec<Tried<Runs>>) -> Vec<Runs> {
        if tried.iter().all(|it| it.result.passed() && !it.read_the_change) {
            (self.notify)("the checks read none of the changed files, so their passing says little");
        }
        let mut gathered: Vec<_> = (0..trials).map(|_| Runs::default()).collect();
        for (task, Tried { result, dir, rewritten, unread, .. }) in tasks.iter().zip(tried) {
            if let Some((_, outcome)) = result.failure() {
                self.failed_tests.extend(runners::failed(&outcome.text(), &dir.folder));
            }
            let is_usual = |path: &String| {
                self.usual_rewrites.as_ref().is_some_and(|usual| usual.contains(path))
                    && task.plan.files.iter().all(|file| file.path != *path)
            };
            let runs = &mut gathered[task.trial];
            runs.rewritten.extend(rewritten.into_iter().filter(|path| !is_usual(path)));
            runs.unread.get_or_insert_with(|| unread.clone()).retain(|path| unread.contains(path));
            runs.append(result);
        }
        gathered
    }
}
