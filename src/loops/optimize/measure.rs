//! Runs Verify and Guard on a change: in a workspace, or in the root inside a transaction that is rolled back.

use std::collections::BTreeSet;
use std::time::Duration;

use super::settings::Settings;
use super::{Run, noise};
use crate::base::error::{Code, Refusal, Result, excerpt, listing};
use crate::base::exec::{Outcome, interrupt};
use crate::base::text;
use crate::engine::Then;
use crate::project::commands::{self, Extent};
use crate::store::change::Plan;
use crate::store::scratch::WorkDir;

const SLOW_VERIFY: Duration = Duration::from_secs(30);
const NUMBER_BYTES: usize = 4096;

#[derive(Default)]
pub struct Measurement {
    /// Empty if Verify failed.
    pub samples: Vec<f64>,
    /// Why the change is discarded.
    pub objection: Option<String>,
    guard_found_no_tests: bool,
    slowest: Duration,
}

/// What one measurement needs. Unlike the run, it can go to another thread.
struct Judge<'a> {
    settings: &'a Settings,
    /// Empty for the baseline.
    best: &'a [f64],
    /// Whether Guard passes if it finds no test. It does if it found none before any change.
    tolerates_no_tests: bool,
}

/// The number that Verify printed, or what is wrong with its run.
fn printed_number(outcome: &Outcome) -> std::result::Result<f64, String> {
    if !outcome.passed() {
        return Err(format!("Verify {}", commands::describe(outcome)));
    }
    if outcome.stdout.len() < NUMBER_BYTES
        && let Some(printed) = text::decode_plain(&outcome.stdout)
        && let Some(number) = noise::number(&printed)
    {
        return Ok(number);
    }
    Err(format!("Verify printed no single number: `{}`", excerpt(outcome.stdout_tail.trim(), 200)))
}

impl Judge<'_> {
    fn execute(&self, dir: &WorkDir, command: &str) -> Result<Outcome> {
        // A .pyc would pass for fresh after an edit of the same size in the same second.
        let env = [("PYTHONDONTWRITEBYTECODE", "1".to_owned())];
        let script = commands::script(&dir.translate(command), &dir.folder, Extent::Whole);
        let outcome = dir.run_script(&script, self.settings.limit, &env)?;
        interrupt::check()?;
        Ok(outcome)
    }

    fn measure(&self, dir: &WorkDir) -> Result<Measurement> {
        let (settings, mut measured) = (self.settings, Measurement::default());
        while !settings.noise.has_enough(&measured.samples, self.best, settings.sign) {
            let outcome = self.execute(dir, &settings.verify)?;
            measured.slowest = measured.slowest.max(outcome.elapsed);
            match printed_number(&outcome) {
                Ok(number) => measured.samples.push(number),
                Err(objection) => {
                    return Ok(Measurement { samples: Vec::new(), objection: Some(objection), ..measured });
                }
            }
        }
        if !self.best.is_empty() {
            measured.objection = noise::objection(&measured.samples, self.best, settings.sign, settings.min_delta);
        }
        if measured.objection.is_none()
            && let Some(guard) = &settings.guard
        {
            let outcome = self.execute(dir, guard)?;
            measured.guard_found_no_tests = commands::found_no_tests(&outcome);
            if !(outcome.passed() || (measured.guard_found_no_tests && self.tolerates_no_tests)) {
                measured.objection = Some(format!("Guard {}", commands::describe(&outcome)));
            }
        }
        Ok(measured)
    }
}

impl Run<'_> {
    /// Measures the tree as it is, and finds out where that can be done.
    pub(super) fn baseline(&mut self) -> Result<Vec<f64>> {
        self.check_clean()?;
        let judge = Judge { settings: self.settings, best: &[], tolerates_no_tests: true };
        let mut commands = self.settings.guard.iter().chain([&self.settings.verify]);
        let lab = &mut self.job.tester.lab;
        if commands.any(|command| commands::installs_project(command, &self.root.path)) {
            lab.give_up("the command installs the project");
        }
        lab.refresh();
        let tried = lab.run(&[&Plan::default()], &|_, dir| judge.measure(dir))?.and_then(|mut tried| tried.pop());
        let measured = match tried {
            Some(tried) if tried.result.objection.is_none() => {
                self.usual_rewrites = tried.rewritten;
                tried.result
            }
            tried => {
                let in_root = self.noting_artefacts(|run| judge.measure(&WorkDir::root(run.root)))?;
                if in_root.objection.is_none()
                    && let Some(objection) = tried.and_then(|it| it.result.objection)
                {
                    self.job.tester.lab.give_up(&format!("in a workspace, and only there, {objection}"));
                }
                in_root
            }
        };
        if let Some(objection) = measured.objection {
            let hint = "Verify must print one number and exit with 0, and Guard must pass, before any change. Run them by hand.";
            return Err(Refusal::new(Code::BaselineBlocked, format!("there is no baseline: {objection}"), hint));
        }
        self.job.tester.lab.check_in_place()?;
        if measured.slowest > SLOW_VERIFY {
            (self.notify)(&format!(
                "Verify takes {} s, and runs several times for each change; a quicker one, or --noise low, saves time",
                measured.slowest.as_secs()
            ));
        }
        if measured.guard_found_no_tests {
            (self.notify)("warning: Guard finds no test, so it shows only that nothing fails to load");
        }
        self.guard_has_no_tests = measured.guard_found_no_tests;
        Ok(measured.samples)
    }

    /// The new files that `work` leaves in the checkout are Verify's and Guard's, and do not make it unclean.
    fn noting_artefacts<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let before = BTreeSet::from_iter(self.home.git.untracked()?);
        let result = work(self);
        let new = self.home.git.untracked()?.into_iter().filter(|path| !before.contains(path));
        self.state.artefacts.extend(new.map(|path| self.root.shown(&path)));
        result
    }

    pub(super) fn measure(&mut self, plan: &Plan) -> Result<Measurement> {
        let best = self.state.best.clone();
        let judge = Judge { settings: self.settings, best: &best, tolerates_no_tests: self.guard_has_no_tests };
        let has_number = |measured: &Measurement| !measured.samples.is_empty();
        let tried = self.job.tester.lab.run_proven(&[plan], &|_, dir| judge.measure(dir), &has_number)?;
        match tried.and_then(|mut tried| tried.pop()) {
            Some(tried) if tried.read_the_change || !has_number(&tried.result) => {
                let is_usual = |path: &&String| {
                    self.usual_rewrites.contains(*path) && plan.files.iter().all(|file| file.path != **path)
                };
                let rewritten: Vec<_> = tried.rewritten.iter().filter(|path| !is_usual(path)).collect();
                let mut measured = tried.result;
                if measured.objection.is_none() && !rewritten.is_empty() {
                    measured.objection =
                        Some(format!("Verify or Guard rewrote {}, and so judged other code", listing(&rewritten)));
                }
                return Ok(measured);
            }
            // As when Verify asks a server that runs the checkout's code.
            Some(_) => self.job.tester.lab.give_up("Verify read none of the changed files there"),
            None => {}
        }
        self.job.tester.lab.check_in_place()?;
        self.noting_artefacts(|run| {
            let mut measured = Measurement::default();
            let written = run.job.transact(plan, Then::RollBack, &mut |job| {
                measured = judge.measure(&WorkDir::root(job.root))?;
                Ok(())
            });
            match written.result {
                Err(refusal) if refusal.code == Code::ManifestDrift => measured.objection = Some(refusal.message),
                result => result?,
            }
            Ok(measured)
        })
    }
}
