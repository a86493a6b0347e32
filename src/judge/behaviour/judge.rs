//! Runs a program on both versions, and decides whether they really differ on it.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::iter::once;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use regex::Regex;

use super::catalogue::Described;
use super::executor::{Ending, Executor, Observed, Status};
use super::program::{Action, Program, Step, Value};

/// The time for a process to start and to load the code.
const LOADING: Duration = Duration::from_secs(60);
const RUNNING: Duration = Duration::from_millis(400);
/// The time that the new code gets before it is said to hang.
const HANGING: Duration = Duration::from_secs(5);
/// A difference must hold in this many runs, or in as many as fit in `STEADY_TIME`. The order of a small Go map is the
/// same in seven runs of eight.
const STEADY_RUNS: usize = 200;
const STEADY_TIME: Duration = Duration::from_millis(700);
const FEWEST_STEADY_RUNS: usize = 6;
const SHRINKING: Duration = Duration::from_millis(700);
/// A pipe takes so much without being read.
const PROGRAM_BYTES: usize = 60_000;

/// Something that can be seen of a run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Aspect {
    Ending,
    Result(usize),
    Afterwards(usize),
    Output,
    Files,
}

pub struct Difference {
    pub program: Program,
    pub aspect: Aspect,
    pub old: Observed,
    pub new: Observed,
}

pub enum Verdict {
    Same,
    /// These differ between runs of the old code alone, and the rest is the same.
    Unsteady(Vec<Aspect>),
    Different(Box<Difference>),
}

pub struct Judge {
    /// Old and new.
    executors: [Executor; 2],
    /// The folders that differ between the two, to be left out of what they say.
    folders: Vec<String>,
    /// Its steps load the code.
    loading: Program,
    /// What loading has shown of the old code and of the new.
    pub loaded: [Observed; 2],
    /// The probes that loading has run.
    pub loading_hits: [BTreeSet<usize>; 2],
    /// The types that the old code has described, until they are taken.
    pub types: Vec<Described>,
}

impl Judge {
    pub fn new(executors: [Executor; 2], folders: Vec<String>) -> Judge {
        Judge {
            executors,
            folders,
            loading: Program::default(),
            loaded: Default::default(),
            loading_hits: Default::default(),
            types: Vec::new(),
        }
    }

    /// Loads these entries now, and in each later process.
    pub fn load(&mut self, entries: &[String]) -> Result<(), String> {
        let step = |entry: &String| Step::new(Action::Make, Value::Entry(entry.clone()), "", Vec::new());
        let is_new = |entry: &&String| self.loading.steps.iter().all(|it| it.on != Value::Entry((*entry).clone()));
        let fresh: BTreeSet<_> = entries.iter().filter(is_new).collect();
        self.loading.steps.extend(fresh.into_iter().map(step));
        self.reload()?;
        for (hits, loaded) in self.loading_hits.iter_mut().zip(&self.loaded) {
            hits.extend(loaded.outcomes.iter().flat_map(|outcome| &outcome.hits));
        }
        Ok(())
    }

    fn reload(&mut self) -> Result<(), String> {
        self.loaded = self.exchange(&self.loading.clone(), &self.loading.wire(), LOADING)?;
        self.loaded.iter().find_map(Observed::failure).map_or(Ok(()), Err)
    }

    fn exchange(&mut self, program: &Program, wire: &str, limit: Duration) -> Result<[Observed; 2], String> {
        if wire.len() > PROGRAM_BYTES {
            return Ok(Default::default());
        }
        for executor in &mut self.executors {
            executor.send(program, wire).map_err(|error| format!("its process does not start: {error}"))?;
        }
        let deadline = Instant::now() + limit;
        let mut observed = self.executors.each_mut().map(|executor| executor.receive(deadline));
        self.types.append(&mut observed[0].types);
        Ok(observed)
    }

    /// Both processes have always seen the same programs, so that what these leave behind is the same too.
    fn restart(&mut self) -> Result<(), String> {
        for executor in &mut self.executors {
            executor.stop();
        }
        self.reload()
    }

    pub fn run(&mut self, program: &Program) -> Result<[Observed; 2], String> {
        self.run_as(program, &program.wire())
    }

    /// For a caller that has the program's text already.
    pub fn run_as(&mut self, program: &Program, wire: &str) -> Result<[Observed; 2], String> {
        if !self.executors.iter().all(Executor::is_running) {
            self.restart()?;
        }
        let observed = self.exchange(program, wire, RUNNING)?;
        if observed[0].ending != Ending::TimedOut && observed[1].ending == Ending::TimedOut {
            self.restart()?;
            return self.exchange(program, wire, HANGING);
        }
        Ok(observed)
    }

    /// What was seen, without what depends on where the code is and on its lines.
    pub fn text(&self, observed: &Observed, aspect: Aspect) -> String {
        static PLACE: LazyLock<Regex> = LazyLock::new(|| {
            let frames = r#"(?m)^[ \t]+at .*\n?|^ +File ".*\n(?:    .*\n)*|^\t\.\.\. [0-9]+ more\n"#;
            let lines = r"\.(?:py|[cm]?[jt]sx?|go|rs|java):[0-9:]+|0x[0-9a-f]{9,}|@[0-9a-f]{6,8}|\(node:[0-9]+\)";
            let mark = "BRIDGE_COMMAND_[0-9a-f]+";
            Regex::new(&format!("{frames}|{lines}|{mark}")).expect("the pattern is valid")
        });
        let mut text = raw_text(observed, aspect).into_owned();
        for folder in &self.folders {
            text = text.replace(folder, "");
        }
        PLACE.replace_all(&text, "").into_owned()
    }

    pub fn differing(&self, program: &Program, [old, new]: &[Observed; 2]) -> Vec<Aspect> {
        let mut aspects = comparable(program, old, new);
        aspects.retain(|it| raw_text(old, *it) != raw_text(new, *it) && self.text(old, *it) != self.text(new, *it));
        aspects
    }

    /// Judges a program from the runs that it has just had.
    pub fn judge(&mut self, program: &Program, runs: &[Observed; 2]) -> Result<Verdict, String> {
        let aspects = self.differing(program, runs);
        if aspects.is_empty() {
            return Ok(Verdict::Same);
        }
        if self.steady_difference(program, runs, None, aspects.clone())?.is_none() {
            let [old, new] = runs.each_ref().map(|run| crate::base::error::excerpt(&self.text(run, aspects[0]), 200));
            log::debug!("{:?} differs from run to run: {old:?} and {new:?}", aspects[0]);
            return Ok(Verdict::Unsteady(aspects));
        }
        for candidate in [self.shrink(program)?, program.clone()] {
            // Earlier programs may have left something behind.
            self.restart()?;
            // Some values, such as its id, are fixed for as long as a process lives.
            let [elsewhere, _] = self.exchange(&candidate, &candidate.wire(), RUNNING)?;
            self.restart()?;
            let mut runs = self.run(&candidate)?;
            let differing = self.differing(&candidate, &runs);
            if let Some(aspect) = self.steady_difference(&candidate, &runs, Some(&elsewhere), differing)? {
                for _ in 0..STEADY_RUNS {
                    if self.text(&runs[0], aspect) != self.text(&runs[1], aspect) {
                        break;
                    }
                    runs = self.run(&candidate)?;
                }
                let [old, new] = runs;
                return Ok(Verdict::Different(Box::new(Difference { program: candidate, aspect, old, new })));
            }
        }
        Ok(Verdict::Unsteady(aspects))
    }

    /// Whether a program still differs in an aspect that is known to be steady.
    pub fn recheck(&mut self, program: &Program, aspect: Aspect) -> Result<Option<Difference>, String> {
        let runs = self.run(program)?;
        if !self.differing(program, &runs).contains(&aspect)
            || self.steady_difference(program, &runs, None, vec![aspect])?.is_none()
        {
            return Ok(None);
        }
        let [old, new] = runs;
        Ok(Some(Difference { program: program.clone(), aspect, old, new }))
    }

    /// The first of `aspects` in which the new code is not like the old, however often both run. `elsewhere` is a run of the old
    /// code in another process.
    fn steady_difference(
        &mut self,
        program: &Program,
        first: &[Observed; 2],
        elsewhere: Option<&Observed>,
        aspects: Vec<Aspect>,
    ) -> Result<Option<Aspect>, String> {
        if first[1].ending == Ending::TimedOut {
            return Ok((first[0].ending == Ending::Replied).then_some(Aspect::Ending));
        }
        let elsewhere = elsewhere.filter(|run| run.ending == first[0].ending);
        let series = |aspect| Series {
            aspect,
            old: once(&first[0]).chain(elsewhere).map(|run| self.text(run, aspect)).collect(),
            new: vec![self.text(&first[1], aspect)],
        };
        let mut open: Vec<_> = aspects.into_iter().map(series).collect();
        let (began, mut runs) = (Instant::now(), 1);
        while !open.is_empty() && runs < STEADY_RUNS && (runs < FEWEST_STEADY_RUNS || began.elapsed() < STEADY_TIME) {
            let [old, new] = self.run(program)?;
            for series in &mut open {
                series.old.push(self.text(&old, series.aspect));
                series.new.push(self.text(&new, series.aspect));
            }
            open.retain(|series| series.is_old_steady() || !series.is_new_ever_like_old());
            runs += 1;
        }
        // An order that was stable must stay so, but it takes many runs to know that it was.
        let is_settled = |series: &&Series| runs == STEADY_RUNS || !series.is_new_ever_like_old();
        Ok(open.iter().find(is_settled).map(|series| series.aspect))
    }

    /// A smaller program that still differs, by the look of two runs.
    fn shrink(&mut self, program: &Program) -> Result<Program, String> {
        let (began, mut smallest, mut next) = (Instant::now(), program.clone(), 0);
        while began.elapsed() < SHRINKING {
            let Some(candidate) = smaller(&smallest, next) else { break };
            let (first, second) = (self.run(&candidate)?, self.run(&candidate)?);
            let is_steady = |aspect: &Aspect| self.text(&first[0], *aspect) == self.text(&second[0], *aspect);
            if self.differing(&candidate, &first).iter().any(is_steady) {
                smallest = candidate;
            } else {
                next += 1;
            }
        }
        Ok(smallest)
    }
}

fn raw_text(observed: &Observed, aspect: Aspect) -> Cow<'_, str> {
    match aspect {
        Aspect::Ending => match observed.ending {
            Ending::Replied => "it returns".into(),
            Ending::Exited(status) => format!("the process exits with status {status}").into(),
            Ending::TimedOut => "it does not return".into(),
        },
        Aspect::Result(place) => match observed.outcomes.get(place) {
            Some(outcome) if outcome.status == Status::Value => outcome.text.as_str().into(),
            Some(outcome) => format!("fails with {}", outcome.text).into(),
            None => "".into(),
        },
        Aspect::Afterwards(place) => observed.afterwards.get(place).map_or("", String::as_str).into(),
        Aspect::Output => observed.output.as_str().into(),
        Aspect::Files => observed.files.as_str().into(),
    }
}

/// How many steps come before the first whose input is no fair test.
pub fn valid_steps(program: &Program, old: &Observed, new: &Observed) -> usize {
    let is_valid = |place: &usize| match (old.outcomes.get(*place), new.outcomes.get(*place)) {
        (Some(old), _) if old.status == Status::Crash => program.steps[*place].action == Action::Case,
        // Why a step cannot be taken says nothing about the code.
        (Some(old), Some(new)) if old.status == Status::Missing || new.status == Status::Missing => {
            old.status == new.status && old.text == new.text
        }
        (old, _) => old.is_some(),
    };
    (0..program.steps.len()).take_while(is_valid).count()
}

fn comparable(program: &Program, old: &Observed, new: &Observed) -> Vec<Aspect> {
    let (steps, valid) = (program.steps.len(), valid_steps(program, old, new));
    match (old.ending, new.ending) {
        // A program that is killed may have run out of memory.
        (Ending::TimedOut | Ending::Exited(..0 | 128..), _) => Vec::new(),
        (Ending::Exited(_), _) => vec![Aspect::Ending],
        (_, Ending::Exited(_) | Ending::TimedOut) if valid == steps => vec![Aspect::Ending],
        (_, Ending::Exited(_) | Ending::TimedOut) => Vec::new(),
        _ if valid < steps => (0..valid).map(Aspect::Result).collect(),
        _ => {
            let afterwards = (0..steps).map(Aspect::Afterwards);
            (0..steps).map(Aspect::Result).chain(afterwards).chain([Aspect::Output, Aspect::Files]).collect()
        }
    }
}

/// What one aspect was in each of several runs.
struct Series {
    aspect: Aspect,
    old: Vec<String>,
    new: Vec<String>,
}

impl Series {
    fn is_old_steady(&self) -> bool {
        self.old.iter().all(|text| *text == self.old[0])
    }

    /// Where the old texts differ from each other, only the whole words that all start and end with count.
    fn is_new_ever_like_old(&self) -> bool {
        let first = self.old[0].as_str();
        if self.is_old_steady() {
            return self.new.iter().any(|text| text == first);
        }
        let (mut start, mut end) = (first, first);
        for text in &self.old[1..] {
            let same_start = start.bytes().zip(text.bytes()).take_while(|(a, b)| a == b).count();
            let same_end = end.bytes().rev().zip(text.bytes().rev()).take_while(|(a, b)| a == b).count();
            start = &start[..start.floor_char_boundary(same_start)];
            end = &end[end.ceil_char_boundary(end.len() - same_end)..];
        }
        let is_in_word = |c: char| c.is_alphanumeric() || matches!(c, '.' | ':' | '-');
        let (start, end) = (start.trim_end_matches(is_in_word), end.trim_start_matches(is_in_word));
        self.new.iter().any(|text| text.starts_with(start) && text.ends_with(end))
    }
}

/// The `number`th way to make `program` smaller: without one of its steps, or with half of a list or of a long text.
fn smaller(program: &Program, number: usize) -> Option<Program> {
    let mut candidate = program.clone();
    let Some(mut remaining) = number.checked_sub(program.steps.len()) else {
        candidate.retain(|place| place != program.steps.len() - 1 - number);
        return Some(candidate);
    };
    let mut is_done = false;
    let mut halve = |length: usize| {
        let halves = [length / 2..length, 0..length / 2];
        let choice = halves.get(remaining).filter(|_| !is_done).cloned();
        (is_done, remaining) = (is_done || choice.is_some(), remaining.saturating_sub(2));
        choice
    };
    let open = candidate.steps.iter_mut().filter(|step| step.action != Action::Case && !step.is_private());
    for argument in open.flat_map(|step| &mut step.arguments) {
        match &mut argument.value {
            Value::List(items) if items.len() > 2 => drop(halve(items.len()).map(|half| items.drain(half).count())),
            Value::Text(text) | Value::File { text: Some(text), .. } if text.len() > 24 => {
                if let Some(half) = halve(text.len()) {
                    text.replace_range(text.floor_char_boundary(half.start)..text.floor_char_boundary(half.end), "");
                }
            }
            _ => {}
        }
    }
    is_done.then_some(candidate)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_like(old: [&str; 2], new: &str) -> bool {
        Series { aspect: Aspect::Output, old: old.map(String::from).into(), new: vec![new.to_owned()] }
            .is_new_ever_like_old()
    }

    #[test]
    fn what_differs_from_itself_is_left_out_and_the_rest_is_not() {
        let old = ["saved at 12:00:58 by ann", "saved at 12:00:59 by ann"];
        assert!(is_like(old, "saved at 12:01:00 by ann"));
        assert!(!is_like(old, "saved at 12:00:59 by bob"));
        assert!(!is_like(["a", "a"], "ab"));
    }
}
