//! Shows by running code that a cleaning kept the behaviour. No agent's word counts here.

use super::Run;
use super::attempt::{Judged, Target, rejected, skipped};
use super::characterise::{Bench, Results};
use crate::checks::{self, Extent};
use crate::engine::Edit;
use crate::error::{Refusal, Result, counted, excerpt, listing};
use crate::exec::Outcome;
use crate::reach::Probes;

/// How often a failing command must pass on the original before the change gets the blame.
const RERUNS: usize = 2;

/// A version of the file, as the old side of the edit that leads to the other, and its sites that have run.
struct Side<'e, 'a> {
    name: &'static str,
    edit: &'e Edit<'a>,
    hits: Vec<usize>,
}

/// The changed lines that nothing has run, in words.
fn unreached(sides: &[Side]) -> Option<String> {
    let describe = |side: &Side| {
        let span = |[first, last]: [u32; 2]| if first == last { first.to_string() } else { format!("{first}-{last}") };
        let lines: Vec<_> = side.edit.unreached(&side.hits).into_iter().map(span).collect();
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
        Err(rejected("tests", format!("the tests {}", checks::describe(&outcome))))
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
        for slot in [0, 1] {
            let command = [&target.tests, &target.suite][slot].clone();
            if let Some(command) = command
                && !self.passes(target, &cleaned, &command)?
            {
                *[&mut target.tests, &mut target.suite][slot] = None;
            }
        }
        for command in target.others.clone() {
            self.passes(target, &cleaned, &command)?;
        }
        let tested = if target.tests.is_some() { "the tests pass" } else { "no tests count for it" };
        if edit.is_dead() {
            return Ok(format!("no code that can run was changed; {tested}"));
        }
        // New code needs to have run as much as the code that it replaces.
        let reversed = Edit::new(&self.worktree.root, self.settings, self.workers, file.reversed());
        let mut sides =
            [("original", edit), ("cleaned", &reversed)].map(|(name, edit)| Side { name, edit, hits: Vec::new() });
        if let Some(tests) = &target.tests {
            let tests = checks::script(tests, &self.worktree.root.path, Extent::TestsOnly);
            for side in &mut sides {
                self.probe(side, |probed| self.run_on(target, probed, &tests).map(drop))?;
            }
        }
        match unreached(&sides) {
            None if target.tests.is_some() => Ok("covering tests reach every changed line, and pass".to_owned()),
            lines => {
                let lines = lines.unwrap_or_else(|| "the code that was moved".to_owned());
                let cases = self.characterise(target, &cleaned, &mut sides, &lines)?;
                Ok(format!(
                    "{} reach the changed lines, with the same results before and after; {tested}",
                    counted(cases, "characterisation case")
                ))
            }
        }
    }

    /// The results of the bench's cases on one version, or why there are none.
    fn record(&self, target: &Target, bench: &Bench, version: &[u8]) -> Result<std::result::Result<Results, String>> {
        let (version, script) = bench.prepare(self.checkout, &self.worktree.root, target, version)?;
        let outcome = self.run_on(target, &version, &script)?;
        Ok(bench.results().ok_or_else(|| outcome.describe()))
    }

    /// The number of cases that show it.
    fn characterise(&mut self, target: &Target, cleaned: &[u8], sides: &mut [Side; 2], lines: &str) -> Judged<usize> {
        let (Some(tester), Some(mut bench)) = (self.roles.tester.clone(), Bench::new(target.language)?) else {
            return unexercisable(format!("no test reaches {lines}, and there is no tester"));
        };
        (self.notify)(&format!("no test reaches {lines}, so the tester writes cases"));
        self.revert()?;
        let values = [("diff", &*sides[0].edit.diff()), ("lines", lines), ("form", bench.form())];
        let reply = match self.ask_tester(&tester, target, &values, &bench.reply_file()) {
            Err(super::attempt::Setback::Rejected { reason, .. }) => return unexercisable(reason),
            reply => reply?,
        };
        if !bench.read_cases(&reply) {
            return unexercisable(format!("the tester gave no cases: {}", excerpt(reply.trim(), 300)));
        }
        let on_original = |run: &Self, bench: &Bench| {
            run.record(target, bench, &target.original)?
                .or_else(|cause| unexercisable(format!("on the original code, the cases {cause}")))
        };
        // What differs from itself can show nothing.
        let (mut before, again) = (on_original(self, &bench)?, on_original(self, &bench)?);
        if before != again {
            bench.cases = bench
                .cases
                .iter()
                .zip(before.iter().zip(&again))
                .filter(|(_, (a, b))| a == b)
                .map(|(case, _)| case.clone())
                .collect();
            if bench.cases.is_empty() {
                return unexercisable("every case gives another result each time it runs");
            }
            before = on_original(self, &bench)?;
        }
        let after = self.record(target, &bench, cleaned)?;
        let after =
            after.map_err(|cause| rejected("characterisation", format!("on the cleaned code, the cases {cause}")))?;
        if let Some((case, (old, new))) = bench.cases.iter().zip(before.iter().zip(&after)).find(|(_, (a, b))| a != b) {
            let [case, old, new] = [case, old, new].map(|it| excerpt(it, 400));
            return Err(rejected("characterisation", format!("`{case}` gave {old}, and now gives {new}")));
        }
        sides
            .iter_mut()
            .try_for_each(|side| self.probe(side, |probed| self.record(target, &bench, probed).map(drop)))?;
        unreached(sides)
            .map_or(Ok(bench.cases.len()), |lines| unexercisable(format!("no test or case reaches {lines}")))
    }
}
