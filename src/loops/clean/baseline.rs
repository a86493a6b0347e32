//! Finds out, before a target is cleaned, which commands pass on it and can vouch for it.

use super::attempt::{Judged, NOT_WORTH, Target, skipped};
use super::covering::{self, Covering};
use super::state::Shortlisted;
use super::{Run, setup};
use crate::base::error::{Result, excerpt};
use crate::base::platform;
use crate::graph::index::Index;
use crate::project::commands;

impl Run<'_> {
    pub(super) fn baseline(&mut self, index: &Index, candidate: &Shortlisted) -> Judged<Target> {
        let (path, place) = (candidate.path.clone(), self.worktree.root.path.join(&candidate.path));
        let language = index.get(&path).filter(|it| it.survey.parsed).and_then(|it| it.language);
        let (Some(language), Ok(original), Ok(metadata)) = (language, std::fs::read(&place), place.metadata()) else {
            return Err(skipped(NOT_WORTH, "it does not parse"));
        };
        let (reasons, mode) = (candidate.reasons.clone(), platform::access(&metadata).mode);
        let mut target = Target {
            path,
            reasons,
            language,
            original,
            mode,
            tests: None,
            suite: None,
            others: Vec::new(),
            unreached: String::new(),
        };
        let Some(command) = self.command_for(&target.path) else {
            self.state.note("no test command was found; name one with --validate");
            return Ok(target);
        };
        let covering = Covering::find(index, &target.path);
        let (mut tests, suite) = (covering.narrow(&command), covering::whole(&command));
        if tests != suite {
            tests = commands::runners::without_coverage(&tests, &self.worktree.root.path);
        }
        (self.notify)(&format!("running {}", excerpt(&crate::base::exec::mask(&tests), 200)));
        let outcome = self.execute(&tests, self.limit)?;
        if !outcome.passed() && !commands::found_no_tests(&outcome) {
            return Err(skipped("baseline red", format!("the tests {}", commands::describe(&outcome))));
        }
        target.others = self.passing_optional_checks(&target.path)?;
        if suite != tests && self.execute(&suite, self.limit)?.passed() {
            target.suite = Some(suite);
        } else if suite != tests {
            self.state.note("the whole suite fails before any cleaning, so only covering tests were run");
        }
        self.state.known = self.worktree.remember()?;
        self.save()?;
        if outcome.passed() && (!covering.imports_directly || self.loads(&target, &command, &tests)?) {
            target.tests = Some(tests);
        }
        Ok(target)
    }

    /// The worktree may lack what the checkout has installed, and so what tells its checks.
    fn detected_checks(&self, path: &str) -> Vec<commands::Check> {
        let paths = [path.to_owned()];
        let own = commands::for_paths(&self.worktree.root, self.settings, &paths);
        if own.is_empty() { commands::for_paths(self.checkout, self.settings, &paths) } else { own }
    }

    /// The command that tests `path` in the worktree.
    fn command_for(&self, path: &str) -> Option<String> {
        let command = match self.arguments.get("validate") {
            Some(command) => command.to_owned(),
            None => {
                let mut required = self.detected_checks(path);
                required.retain(|check| !check.optional);
                commands::joined(&required)?
            }
        };
        Some(setup::redirect(&command, self.checkout, &self.worktree.root))
    }

    /// The detected type checks and builds that pass before any cleaning.
    fn passing_optional_checks(&self, path: &str) -> Result<Vec<String>> {
        let mut passing = Vec::new();
        if self.arguments.get("validate").is_some() {
            return Ok(passing);
        }
        for check in self.detected_checks(path).iter().filter(|it| it.optional) {
            let command = setup::redirect(&check.command, self.checkout, &self.worktree.root);
            if self.execute(&command, self.limit)?.passed() {
                passing.push(command);
            }
        }
        Ok(passing)
    }

    /// Whether tests that import the target notice when the worktree's copy of it is broken.
    fn loads(&mut self, target: &Target, command: &str, tests: &str) -> Result<bool> {
        if self.proven.iter().any(|it| it == command) {
            return Ok(true);
        }
        self.worktree.write(&target.path, b") broken on purpose (\n")?;
        let notices = !self.execute(tests, self.limit)?.passed();
        if notices {
            self.proven.push(command.to_owned());
        } else {
            self.state.note(&format!(
                "the tests pass with {} broken, so they do not count for it. If they load the checkout's copy, install the worktree's with --setup",
                target.path
            ));
        }
        Ok(notices)
    }
}
