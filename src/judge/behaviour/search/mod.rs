//! Looks for a program on which old and new differ: first the tests' own, then variations that take new paths.

mod finds;
mod learning;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use fastrand::Rng;
use rustc_hash::{FxHashMap, FxHashSet};

use super::catalogue::Catalogue;
use super::edits::{Aim, Editor};
use super::effort::Clock;
use super::executor::{Ending, Observed};
use super::judge::{self, Aspect, Difference, Judge, Verdict};
use super::program::{Id, Program, Value};
use super::scalars::{Literals, chance, pick};
use super::suspects::{Differences, Suspects};
use super::zone::Zone;
use crate::base::exec::interrupt;
use finds::{Distance, Finds};

const SEED: u64 = 0x6272_6964_6765;
/// While a changed line has not run, the search takes up to this many times its number of inputs, unless it has found no new
/// path in so many programs. If it has not even reached the function by then, it ends.
const OVERTIME: usize = 3;
const STAGNATION: usize = 2500;
/// Some interfaces allow only a few programs. The search ends after this many attempts in a row that give no new one.
const IDLE_ATTEMPTS: usize = 2000;
/// A part waits for the next comparison once so many of its programs have met the fault of another.
const POSTPONED: usize = 30;
/// A member is left alone once it has ended or stalled the process this often, and in most of its programs.
const MISHAPS: usize = 3;

#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    Given,
    MadeUp,
}

/// What has been compared of one changed function.
#[derive(Clone, Default)]
pub struct Tally {
    pub inputs: usize,
    pub varied: usize,
    /// Something that it does differs from run to run.
    pub is_unsteady: bool,
    /// A time limit has ended its search before the inputs were used up.
    pub is_cut_short: bool,
    /// It has had all its search, with no wrong function in the way.
    pub is_complete: bool,
}

pub struct Search<'a> {
    pub judge: Judge,
    pub zone: Zone<'a>,
    pub finds: Finds,
    pub literals: Literals,
    /// The names of the members that lead to the functions in focus, or may.
    pub wanted: HashSet<String>,
    /// The names of those functions themselves.
    pub changed_names: HashSet<String>,
    /// Those that the trace has found are there too, with nothing but their suspects.
    pub differences: Differences<Option<Box<Difference>>>,
    pub ends_at_first_difference: bool,
    /// The probes that have run in a step that was compared, in the old code and in the new.
    pub compared: [FxHashSet<usize>; 2],
    /// The programs that were the first to run one of those in the zone, each with the function that it is in.
    pub firsts: Vec<(usize, Program)>,
    pub tallies: HashMap<usize, Tally>,
    pub programs: usize,
    /// The programs that differed where a function ran that is known to be wrong. There may be a second cause.
    pub postponed: Vec<(Suspects, Program)>,
    catalogue: Catalogue,
    /// The changed functions that new programs are made for.
    focus: Vec<usize>,
    /// How many programs have been postponed since the focus changed.
    postponements: usize,
    /// How many programs had run when the last new path was found.
    last_find: usize,
    rng: Rng,
    /// All that have run in the old code, also outside the zone.
    run_probes: FxHashSet<usize>,
    paths: HashSet<u64>,
    tried: HashSet<u64>,
    /// By member, in how many programs it was, and how many of those ended or stalled the process.
    mishaps: FxHashMap<String, (usize, usize)>,
}

/// Why a search is over before its time.
pub enum Interruption {
    Found,
    Failed(String),
}

pub type Progress<T = ()> = Result<T, Interruption>;

fn hash(value: impl std::hash::Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

impl<'a> Search<'a> {
    pub fn new(judge: Judge, catalogue: Catalogue, zone: Zone<'a>) -> Search<'a> {
        Search {
            judge,
            zone,
            finds: Finds::default(),
            literals: Literals::default(),
            wanted: HashSet::new(),
            changed_names: HashSet::new(),
            differences: Differences::default(),
            ends_at_first_difference: true,
            compared: Default::default(),
            firsts: Vec::new(),
            tallies: HashMap::new(),
            programs: 0,
            catalogue,
            focus: Vec::new(),
            postponed: Vec::new(),
            postponements: 0,
            last_find: 0,
            rng: Rng::with_seed(SEED),
            run_probes: FxHashSet::default(),
            paths: HashSet::new(),
            tried: HashSet::new(),
            mishaps: FxHashMap::default(),
        }
    }

    pub fn load(&mut self, entries: &[String]) -> Progress {
        self.judge.load(entries).map_err(Interruption::Failed)?;
        self.catalogue.add_types(std::mem::take(&mut self.judge.types));
        Ok(())
    }

    /// Whether the focus is better searched in the next comparison, which has fewer wrong functions.
    pub fn must_wait(&self) -> bool {
        self.postponements >= POSTPONED || self.focus.iter().any(|it| self.differences.has_suspect(*it))
    }

    /// Whether some of what has changed in the focus has not run.
    fn is_behind(&self) -> bool {
        let mut unrun = self.zone.changed_probes().iter().filter(|probe| !self.compared[0].contains(probe));
        unrun.any(|probe| self.finds.is_in_focus(&self.zone, 0, *probe))
    }

    pub fn run_cases(&mut self, cases: Vec<Program>) -> Progress {
        cases.into_iter().try_for_each(|mut case| self.compare(&mut case, Origin::Given).map(drop))
    }

    /// Runs programs as they are, those that name what may lead to the change first.
    pub fn replay(&mut self, mut programs: Vec<Program>, inputs: usize, clock: Clock) -> Progress {
        self.rng.shuffle(&mut programs);
        let has =
            |program: &Program, names: &HashSet<String>| program.steps.iter().any(|step| names.contains(&step.name));
        programs.sort_by_key(|program| (!has(program, &self.changed_names), !has(program, &self.wanted)));
        for program in programs.into_iter().take(inputs) {
            if self.has_time(clock) && !self.is_shunned(&program) {
                self.attempt(program, Origin::Given)?;
            }
        }
        Ok(())
    }

    /// Runs what an earlier search has found, and builds on it.
    pub fn resume(&mut self, programs: Vec<Program>) -> Progress {
        programs.into_iter().try_for_each(|program| self.attempt(program, Origin::MadeUp))
    }

    /// Runs the program of an earlier difference, and notes it if it is still there.
    pub fn recheck(&mut self, program: &Program, aspect: Aspect) -> Progress {
        if let Some(difference) = self.judge.recheck(program, aspect).map_err(Interruption::Failed)? {
            self.differences.add(self.suspects(&difference.old, aspect), Some(Box::new(difference)));
        }
        Ok(())
    }

    /// Makes up `inputs` programs for one part, which has these `functions`. Their number, and not the time, ends it, so that
    /// every machine tries the same.
    pub fn explore(&mut self, part: usize, functions: &[usize], inputs: usize, clock: Clock) -> Progress {
        if self.focus != functions {
            (self.focus, self.postponements) = (functions.to_vec(), 0);
        }
        self.finds.turn_to(&self.zone, part);
        self.wanted.extend(self.finds.entrances().cloned());
        let (start, mut idle) = (self.programs, 0);
        self.last_find = start;
        loop {
            let is_stagnant = self.programs - self.last_find >= STAGNATION;
            let budget = if is_stagnant && !self.finds.has_reached_focus() {
                0
            } else if !is_stagnant && self.is_behind() {
                OVERTIME * inputs
            } else {
                inputs
            };
            if self.programs - start >= budget || self.must_wait() || idle > IDLE_ATTEMPTS {
                break;
            }
            if !self.has_time(clock) {
                for function in functions {
                    self.tallies.entry(*function).or_default().is_cut_short = true;
                }
                break;
            }
            let programs = self.programs;
            if let Some(program) = self.make_up().filter(|program| !self.is_shunned(program)) {
                self.attempt(program, Origin::MadeUp)?;
            }
            idle = if self.programs == programs { idle + 1 } else { 0 };
        }
        Ok(())
    }

    fn has_time(&self, clock: Clock) -> bool {
        if self.finds.has_reached_focus() { clock.has_time() } else { clock.has_time_to_approach() }
    }

    fn is_shunned(&self, program: &Program) -> bool {
        let is_harmful = |&(programs, mishaps): &(usize, usize)| mishaps >= MISHAPS && mishaps * 8 > programs;
        program.steps.iter().any(|step| self.mishaps.get(&step.name).is_some_and(is_harmful))
    }

    fn editor(&mut self, program: Program, focus: Option<Id>) -> Editor<'_> {
        Editor {
            rng: &mut self.rng,
            catalogue: &self.catalogue,
            literals: &self.literals,
            wanted: &self.wanted,
            program,
            focus,
        }
    }

    fn make_up(&mut self) -> Option<Program> {
        let mut editor = match self.finds.choose(&mut self.rng) {
            Some((find, distance)) => {
                let goes_on = distance == Distance::Near && chance(&mut self.rng, 60);
                let mut editor = self.editor(find.program.clone(), Some(find.step));
                if goes_on {
                    editor.add_calls(Aim::Objects)?;
                } else {
                    editor.edit();
                }
                editor
            }
            None => {
                let names = [None, None, Some(&self.wanted), Some(&self.changed_names)][self.rng.usize(..4)];
                let mut choices = Vec::new();
                for (kind, members) in &self.catalogue.members {
                    let fit: Vec<_> =
                        members.iter().filter(|it| names.is_none_or(|names| names.contains(&it.name))).collect();
                    choices.extend(pick(&mut self.rng, &fit).map(|member| (kind, *member)));
                }
                let (kind, member) =
                    pick(&mut self.rng, &choices).map(|(kind, member)| ((*kind).clone(), (*member).clone()))?;
                let mut editor = self.editor(Program::default(), None);
                editor.start_with(&kind, &member)?;
                editor
            }
        };
        if chance(editor.rng, 15) {
            editor.spoil();
        }
        if chance(editor.rng, 35) {
            editor.observe(4);
        }
        Some(editor.program)
    }

    fn attempt(&mut self, mut program: Program, origin: Origin) -> Progress {
        // A step that crashes hides those after it.
        for _ in 0..if origin == Origin::Given { 4 } else { 1 } {
            let Some(runs) = self.compare(&mut program, origin)? else { break };
            let valid = judge::valid_steps(&program, &runs[0], &runs[1]);
            self.learn(&program, &runs, valid, origin)?;
            if valid == program.steps.len() || runs[0].ending != Ending::Replied {
                break;
            }
            program.retain(|place| place != valid);
        }
        Ok(())
    }

    /// Runs a program that is new, and notes in it what its steps give.
    fn compare(&mut self, program: &mut Program, origin: Origin) -> Progress<Option<[Observed; 2]>> {
        if interrupt::requested() {
            return Err(Interruption::Failed("it was interrupted".to_owned()));
        }
        let wire = program.wire();
        if program.steps.is_empty() || !self.tried.insert(hash((&wire, files(program)))) {
            return Ok(None);
        }
        self.programs += 1;
        let runs = self.judge.run_as(program, &wire).map_err(Interruption::Failed)?;
        self.catalogue.add_types(std::mem::take(&mut self.judge.types));
        let has_mishap = runs.iter().any(|run| run.ending != Ending::Replied);
        if has_mishap {
            let names: Vec<_> = program.steps.iter().map(|it| &it.name).collect();
            log::debug!("a program of {names:?} has ended or stalled a process");
        }
        for name in program.steps.iter().map(|step| &step.name).collect::<FxHashSet<_>>() {
            let (programs, mishaps) = self.mishaps.entry(name.clone()).or_default();
            (*programs, *mishaps) = (*programs + 1, *mishaps + usize::from(has_mishap));
        }
        for (step, outcome) in program.steps.iter_mut().zip(&runs[0].outcomes) {
            step.kind.clone_from(&outcome.kind);
        }
        if !self.differences.is_empty()
            && !self.judge.differing(program, &runs).is_empty()
            && let suspects = self.suspects(&runs[0], Aspect::Ending)
            && self.differences.explain(&suspects)
        {
            self.postponed.push((suspects, program.clone()));
            self.postponements += 1;
            return Ok(None);
        }
        let unsteady = match self.judge.judge(program, &runs).map_err(Interruption::Failed)? {
            Verdict::Different(difference) => {
                self.differences.add(self.suspects(&difference.old, difference.aspect), Some(difference));
                return if self.ends_at_first_difference { Err(Interruption::Found) } else { Ok(None) };
            }
            Verdict::Same => Vec::new(),
            Verdict::Unsteady(aspects) => aspects,
        };
        self.count(program, &runs, &unsteady, origin);
        Ok(Some(runs))
    }

    /// The functions that may have caused a difference in `aspect`. `old` is the run of the old code.
    fn suspects(&self, old: &Observed, aspect: Aspect) -> Suspects {
        let steps = if let Aspect::Result(place) = aspect { place + 1 } else { usize::MAX };
        self.zone.suspects(&old.outcomes.iter().take(steps).flat_map(|it| it.hits.iter().copied()).collect())
    }

    fn count(&mut self, program: &Program, runs: &[Observed; 2], unsteady: &[Aspect], origin: Origin) {
        let (mut functions, mut with_new_probes) = (BTreeSet::new(), BTreeSet::new());
        for place in 0..judge::valid_steps(program, &runs[0], &runs[1]) {
            for (side, run) in runs.iter().enumerate() {
                let hits = run.outcomes.get(place).map_or(&[][..], |outcome| &outcome.hits);
                let hit_functions = hits.iter().filter_map(|probe| self.zone.function_of(side, *probe));
                if unsteady.contains(&Aspect::Result(place)) {
                    for function in hit_functions {
                        self.tallies.entry(function).or_default().is_unsteady = true;
                    }
                } else {
                    functions.extend(hit_functions);
                    let new_probes = hits.iter().filter(|probe| self.compared[side].insert(**probe));
                    with_new_probes.extend(new_probes.filter_map(|probe| self.zone.function_of(side, *probe)));
                }
            }
        }
        self.firsts.extend(with_new_probes.into_iter().map(|function| (function, program.clone())));
        for function in functions {
            let tally = self.tallies.entry(function).or_default();
            tally.inputs += 1;
            tally.varied += usize::from(origin == Origin::MadeUp);
            tally.is_unsteady |= !unsteady.is_empty();
        }
    }
}

/// The texts of its files, which are no part of what is sent.
fn files(program: &Program) -> Vec<&Option<String>> {
    let mut texts = Vec::new();
    program.walk(|value| {
        if let Value::File { text, .. } = value {
            texts.push(text);
        }
    });
    texts
}
