//! Shows by running code that a cleaning kept the behaviour. No agent's word counts here.

use serde::Deserialize;

use super::Run;
use super::attempt::{Judged, Setback, Target, rejected, skipped};
use crate::base::error::{Refusal, Result, counted, excerpt, listing};
use crate::base::exec::{Outcome, quote};
use crate::engine::{Edit, Means};
use crate::judge::behaviour::Goal;
use crate::judge::behaviour::harness;
use crate::judge::gate;
use crate::judge::reach::Probes;
use crate::project::commands::{self, Extent};
use crate::store::change::{Case, FileChange};
use crate::store::scratch::{self, Lab};

const CASES: usize = 500;
/// The second try is told which lines the first one missed.
const TESTER_TRIES: usize = 2;
/// How often a failing command must pass on the original before the change gets the blame.
const RERUNS: usize = 2;

/// A version of the file, as the old side of the edit that leads to the other, and its sites that have run.
struct Side<'e, 'a> {
    name: &'static str,
    edit: &'e Edit<'a>,
    hits: Vec<usize>,
}

fn spelled([first, last]: [u32; 2]) -> String {
    if first == last { first.to_string() } else { format!("{first}-{last}") }
}

/// The changed lines that nothing has run, in words.
fn unreached(sides: &[Side]) -> Option<String> {
    let describe = |side: &Side| {
        let lines: Vec<_> = side.edit.unreached(&side.hits).into_iter().map(spelled).collect();
        (!lines.is_empty()).then(|| format!("lines {} of the {} file", listing(&lines), side.name))
    };
    Some(sides.iter().filter_map(describe).collect::<Vec<_>>().join(" and ")).filter(|it| !it.is_empty())
}

fn unexercisable<T>(detail: impl Into<String>) -> Judged<T> {
    Err(skipped("unexercisable", detail))
}

impl Run<'_> {
    /// Runs `script` on a worktree in which only the target differs from the tip.
    fn run_on(&self, target: &Target, version: &[u8], script: &str) -> Result<Outcome> {
        self.revert()?;
        self.worktree.write(&target.path, version)?;
        self.execute(script, self.limit)
    }

    /// Whether `command` passes on the cleaned file. False if it fails on the original too.
    fn passes(&mut self, target: &Target, cleaned: &[u8], command: &str) -> Judged<bool> {
        let outcome = self.run_on(target, cleaned, command)?;
        if outcome.passed() {
            return Ok(true);
        }
        for _ in 0..RERUNS {
            if !self.run_on(target, &target.original, command)?.passed() {
                self.state.note(&format!("the tests of {} are flaky, so they do not count for it", target.path));
                return Ok(false);
            }
        }
        Err(rejected("tests", format!("the tests {}", commands::describe(&outcome))))
    }

    /// Adds the sites that `run` reaches, given the version with probes in it.
    fn probe(&self, side: &mut Side, run: impl FnOnce(&[u8]) -> Result<()>) -> Result<()> {
        if !side.edit.unreached(&side.hits).is_empty() {
            let mut probes = Probes::new().map_err(|error| Refusal::unwritable(&std::env::temp_dir(), error))?;
            run(&side.edit.probed(&mut probes)?)?;
            side.hits.extend(probes.hits(0));
        }
        Ok(())
    }

    /// Says how it was shown.
    pub(super) fn show_equivalence(&mut self, target: &mut Target, edit: &Edit) -> Judged<String> {
        let (file, cleaned) = (edit.file(), edit.file().after.clone().unwrap_or_default());
        if let Some(tests) = target.tests.clone()
            && !self.passes(target, &cleaned, &tests)?
        {
            target.tests = None;
        }
        if let Some(suite) = target.suite.clone()
            && !self.passes(target, &cleaned, &suite)?
        {
            target.suite = None;
        }
        for command in target.others.clone() {
            self.passes(target, &cleaned, &command)?;
        }
        let tested = if target.tests.is_some() { "the tests pass" } else { "no tests count for it" };
        if edit.is_dead() {
            return Ok(format!("no code that can run was changed; {tested}"));
        }
        if edit.is_proven() {
            return Ok(format!("the new code is proven to do what the old did; {tested}"));
        }
        // New code needs to have run as much as the code that it replaces.
        let reversed = Edit::new(&self.worktree.root, self.settings, self.workers, file.reversed());
        let mut sides =
            [("original", edit), ("cleaned", &reversed)].map(|(name, edit)| Side { name, edit, hits: Vec::new() });
        let (inputs, _) = self.compare(target, &mut sides, &[])?;
        let compared = format!("{} gave the same results before and after", counted(inputs, "input"));
        if inputs > 0 && unreached(&sides).is_none() {
            return Ok(format!("{compared}, and reach every changed line; {tested}"));
        }
        if let Some(tests) = &target.tests {
            let tests = commands::script(tests, &self.worktree.root.path, Extent::TestsOnly);
            for side in &mut sides {
                self.probe(side, |probed| self.run_on(target, probed, &tests).map(drop))?;
            }
        }
        let lines = match unreached(&sides) {
            None if target.tests.is_some() => {
                return Ok(format!("covering tests reach every changed line, and pass; {compared}"));
            }
            lines => lines.unwrap_or_else(|| "the code that was moved".to_owned()),
        };
        let cases = self.characterise(target, &mut sides, lines)?;
        Ok(format!(
            "{} reach the changed lines, with the same results before and after; {tested}",
            counted(cases, "characterisation case")
        ))
    }

    /// Has the tester write cases for `lines`, and compares both versions on them. Returns how many counted.
    fn characterise(&mut self, target: &Target, sides: &mut [Side; 2], mut lines: String) -> Judged<usize> {
        let edit = sides[0].edit;
        let (mut cases, mut feedback) = (Vec::new(), String::new());
        loop {
            cases.push(self.ask_for_cases(target, edit, &lines, &feedback)?);
            let written = cases.iter().map(|case: &Case| case.calls.len()).sum::<usize>();
            let (inputs, note) = self.compare(target, sides, &cases)?;
            let missed = match unreached(sides) {
                Some(missed) => missed,
                None if inputs == 0 => lines,
                // A case whose result differs from run to run is no input.
                None => return Ok(written.min(inputs)),
            };
            let tried: Vec<_> = cases.iter().flat_map(|case| &case.calls).collect();
            feedback = format!(
                "## Your earlier cases\n\nThey did not reach {missed}. Give others.\n\n{}\n\n{note}",
                excerpt(&serde_json::json!(tried).to_string(), 4000)
            );
            lines = missed;
            if cases.len() == TESTER_TRIES {
                return unexercisable(format!("no test or case reaches {lines}; {note}"));
            }
        }
    }

    /// The lines of the original with code that its tests never run, in words.
    pub(super) fn unreached_by_tests(&mut self, target: &Target) -> Result<String> {
        let Some(tests) = &target.tests else { return Ok("all, as no tests count for this file".to_owned()) };
        let (root, original) = (&self.worktree.root, Some(target.original.clone()));
        let file = FileChange {
            path: target.path.clone(),
            real: root.path.join(&target.path),
            before: original.clone(),
            after: original,
        };
        let edit = Edit::new(root, self.settings, self.workers, file);
        let mut probes = Probes::new().map_err(|error| Refusal::unwritable(&std::env::temp_dir(), error))?;
        self.run_on(target, &edit.probed(&mut probes)?, &commands::script(tests, &root.path, Extent::TestsOnly))?;
        let lines: Vec<_> = edit.all_unreached(&Vec::from_iter(probes.hits(0))).into_iter().map(spelled).collect();
        Ok(if lines.is_empty() { "none".to_owned() } else { excerpt(&lines.join(", "), 2000) })
    }

    /// Adds what was compared to the sides' hits. Returns the number of inputs, and what could not be observed.
    fn compare(&mut self, target: &Target, sides: &mut [Side; 2], cases: &[Case]) -> Judged<(usize, String)> {
        self.revert()?;
        let Run { settings, workers, notify, limit, .. } = *self;
        let root = &self.worktree.root;
        // In the command, so that a workspace leads these paths into itself.
        let export = |(name, value): &(&str, String)| {
            format!("export {name}={}; ", value.split(':').map(quote).collect::<Vec<_>>().join(":"))
        };
        let exports: String = self.env.iter().map(export).collect();
        let command = &target.tests.as_ref().map(|tests| format!("{exports}{tests}")).unwrap_or_default();
        let mut lab = Lab::new(root, settings, scratch::Options::default(), notify);
        let comparison = sides[0].edit.compare(
            Means { root, settings, workers, command, limit, notify, goal: Goal::First },
            cases,
            &mut lab,
        )?;
        gate::behaviour::check(comparison.counterexample())
            .map_err(|refusal| rejected("characterisation", refusal.message))?;
        for (side, hits) in sides.iter_mut().zip(comparison.hits.into_iter().flatten()) {
            side.hits.extend(hits);
        }
        let inputs = comparison.functions.iter().map(|function| function.inputs).max().unwrap_or(0);
        Ok((inputs, comparison.functions.into_iter().next().map(|function| function.note).unwrap_or_default()))
    }

    fn ask_for_cases(&mut self, target: &Target, edit: &Edit, lines: &str, feedback: &str) -> Judged<Case> {
        let (Some(tester), Some(table)) = (self.roles.tester.clone(), harness::table(target.language)) else {
            return unexercisable(format!("no test reaches {lines}, and there is no tester"));
        };
        (self.notify)(&format!("no test reaches {lines}, so the tester writes cases"));
        self.revert()?;
        let folder = tempfile::tempdir().map_err(|error| Refusal::unwritable(&std::env::temp_dir(), error))?;
        let source = edit.old_code_that_matters();
        let values = [
            ("diff", &*edit.diff()),
            ("lines", lines),
            ("form", &table.case_form),
            ("source", &source),
            ("feedback", feedback),
        ];
        let reply = match self.ask_tester(&tester, target, &values, &folder.path().join("reply.json")) {
            Err(Setback::Rejected { reason, .. }) => return unexercisable(reason),
            reply => reply?,
        };
        let parse = |(at, _)| serde_json::Deserializer::from_str(&reply[at..]).into_iter::<Reply>().next()?.ok();
        let Some(Reply { setup, mut cases }) =
            reply.match_indices('{').take(1000).find_map(parse).filter(|it| !it.cases.is_empty())
        else {
            return unexercisable(format!("the tester gave no cases: {}", excerpt(reply.trim(), 300)));
        };
        cases.truncate(CASES);
        Ok(Case { path: target.path.clone(), setup: setup.unwrap_or_default(), calls: cases })
    }
}

/// The tester supplies only inputs, and no results.
#[derive(Deserialize)]
struct Reply {
    #[serde(default)]
    setup: Option<String>,
    cases: Vec<String>,
}
