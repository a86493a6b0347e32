//! The order of a search: the cases, the tests' programs, and then a turn of made-up ones for each part of the change.

use std::time::{Duration, Instant};

use super::effort::{APPROACH, Allowance, Clock, Part};
use super::harness::{Bench, Call, Setup};
use super::memory::Remembered;
use super::program::{self, Action, Program, Step, Value};
use super::scalars::Literals;
use super::search::{Progress, Search};
use super::{Memory, Request, patterns, targets};

pub struct Turns<'t, 'a> {
    pub request: &'a Request<'a>,
    pub bench: &'t Bench<'t>,
    pub setup: &'t Setup<'t>,
    pub parts: &'t [Part<'a>],
    pub search: &'t mut Search<'a>,
    pub memory: &'t mut Memory,
}

/// The search for one part.
struct Turn {
    /// Its place among the parts.
    part: usize,
    allowance: Allowance,
    spent: Duration,
    /// How many of its inputs it has been given so far, and how many programs that has made.
    given: usize,
    programs: usize,
    /// Nothing in it has to be tried again once a wrong part is gone.
    is_undisturbed: bool,
}

impl Turns<'_, '_> {
    pub fn run_cases(&mut self) -> Progress {
        let Setup { entries, call_entries, .. } = self.setup;
        self.search.load(&[&entries[..], call_entries].concat())?;
        let case = |(number, (call, entry)): (usize, (&Call, &String))| {
            let arguments = vec![Value::text(call.setup), Value::Int(number as i128)];
            Program { steps: vec![Step::new(Action::Case, Value::Entry(entry.clone()), call.expression, arguments)] }
        };
        self.search.run_cases(self.bench.calls.iter().zip(call_entries).enumerate().map(case).collect())
    }

    pub fn explore(&mut self) -> Progress {
        let drops_an_operand = |function| self.search.zone.drops_an_operand(function);
        let allowances: Vec<_> =
            self.parts.iter().map(|it| it.allowance(self.request, self.memory, &drops_an_operand)).collect();
        let began = Instant::now();
        self.replay(allowances.iter().filter(|it| !it.is_spent).map(|it| it.inputs).sum())?;
        let spent = began.elapsed() / self.parts.len().max(1) as u32;
        let turn = |(part, allowance)| Turn { part, allowance, spent, given: 0, programs: 0, is_undisturbed: true };
        let is_inner = |it: &Turn| self.memory.of(self.request, self.parts[it.part].targets[0].1).needs_spare_entries;
        let (mut inner, outer): (Vec<_>, Vec<_>) = allowances.into_iter().enumerate().map(turn).partition(is_inner);
        self.resume(&outer)?;
        for mut turn in outer {
            let third = turn.allowance.inputs_now / 3;
            self.take(&mut turn, third)?;
            if self.search.finds.has_reached_focus() || self.setup.spare_entries.is_empty() {
                self.finish(turn)?;
            } else {
                self.memory.of_mut(self.request, self.parts[turn.part].targets[0].1).needs_spare_entries = true;
                inner.push(turn);
            }
        }
        // The spare entries come last, as no part that outside callers can reach should be judged through them.
        if !inner.is_empty() {
            self.search.load(&self.setup.spare_entries)?;
        }
        self.resume(&inner)?;
        inner.into_iter().try_for_each(|turn| self.finish(turn))
    }

    /// Runs the programs that earlier searches have found for these parts.
    fn resume(&mut self, turns: &[Turn]) -> Progress {
        let targets = turns.iter().flat_map(|it| &self.parts[it.part].targets);
        let programs = targets.flat_map(|(_, it)| &self.memory.of(self.request, it).programs).cloned().collect();
        self.search.resume(programs)?;
        // The memory has these already.
        self.search.postponed.clear();
        Ok(())
    }

    /// Runs up to `inputs` programs of the tests.
    fn replay(&mut self, inputs: usize) -> Progress {
        let all = Part { targets: self.parts.iter().flat_map(|it| it.targets.clone()).collect() };
        self.aim_at(&all);
        let time = self.request.search_time / all.divisor(self.request, self.memory);
        self.search.replay(program::split(&self.setup.steps), inputs, Clock::start(Duration::ZERO, time, APPROACH))?;
        log::debug!("{} programs come from the tests", self.search.programs);
        // A later search may leave the tests' programs out.
        self.remember_postponed();
        Ok(())
    }

    /// Returns whether there were any.
    fn remember_postponed(&mut self) -> bool {
        let postponed = std::mem::take(&mut self.search.postponed);
        for (suspects, program) in &postponed {
            for function in suspects {
                self.memory.of_mut(self.request, &self.request.targets[*function]).programs.push(program.clone());
            }
        }
        !postponed.is_empty()
    }

    /// Gives the search the names and the literals that lead to a part.
    fn aim_at(&mut self, part: &Part) {
        let mut literals = Literals::default();
        for (number, revision) in self.request.revisions.iter().enumerate() {
            let own: Vec<_> = part.targets.iter().map(|it| it.1).filter(|it| it.revision == number).collect();
            if own.is_empty() {
                continue;
            }
            literals.add_touched_texts(patterns::telling_texts(revision));
            for (version, side) in [&revision.old, &revision.new].into_iter().enumerate() {
                literals.add_change(side, &own.iter().flat_map(|it| it.spans[version].clone()).collect::<Vec<_>>());
            }
        }
        literals.real_texts = std::mem::take(&mut self.search.literals.real_texts);
        self.search.literals = literals;
        let targets: Vec<_> = part.targets.iter().map(|it| it.1).collect();
        self.search.wanted = targets::callers(&targets, self.bench.sources).0;
        self.search.changed_names = targets.iter().map(|it| it.own_name().to_owned()).collect();
    }

    /// Makes up some of a turn's inputs.
    fn take(&mut self, turn: &mut Turn, inputs: usize) -> Progress {
        let part = &self.parts[turn.part];
        self.aim_at(part);
        let (clock, before) =
            (Clock::start(turn.spent, turn.allowance.time, turn.allowance.approach), self.search.programs);
        let functions: Vec<_> = part.targets.iter().map(|it| it.0).collect();
        self.search.explore(turn.part, &functions, inputs, clock)?;
        (turn.spent, turn.programs) = (clock.spent(), turn.programs + self.search.programs - before);
        turn.given += inputs;
        turn.is_undisturbed &= !self.remember_postponed();
        Ok(())
    }

    fn finish(&mut self, mut turn: Turn) -> Progress {
        let rest = turn.allowance.inputs_now - turn.given;
        self.take(&mut turn, rest)?;
        let has_ended = !self.search.must_wait();
        for &(function, target) in &self.parts[turn.part].targets {
            let Remembered { searched, lost, .. } = self.memory.of_mut(self.request, target);
            if !self.search.finds.has_reached_focus() {
                *lost += turn.spent;
            }
            *searched += turn.programs;
            if has_ended {
                // What has run out of time or of programs would do so again.
                *searched = turn.allowance.inputs.max(*searched);
            }
            self.search.tallies.entry(function).or_default().is_complete = has_ended && turn.is_undisturbed;
        }
        Ok(())
    }
}
