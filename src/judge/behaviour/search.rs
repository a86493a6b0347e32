//! Looks for a program on which old and new differ: first the tests' own, then variations that take new paths.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::time::{Duration, Instant};

use fastrand::Rng;

use super::catalogue::Catalogue;
use super::edits::{Aim, Editor};
use super::executor::{Ending, Observed, Status};
use super::judge::{self, Aspect, Difference, Judge, Verdict};
use super::program::{Action, Id, Program, Value};
use super::scalars::{Literals, chance, pick};
use super::suspects::{Differences, Suspects};
use crate::base::exec::interrupt;

const SEED: u64 = 0x6272_6964_6765;
/// While a changed line has not run, the search takes up to this many times its number of inputs, unless it has found no new
/// path in so many programs.
const OVERTIME: usize = 3;
const STAGNATION: usize = 2500;
/// Some interfaces allow only a few programs. The search ends after this many attempts in a row that give no new one.
const IDLE_ATTEMPTS: usize = 2000;
/// Code that no program has reached in this time needs a server, a terminal or the like.
const APPROACH: Duration = Duration::from_secs(5);
const POSTPONED: usize = 30;
const SHORTENINGS: usize = 5;
const KEPT_PROGRAMS: usize = 5000;
/// A member is left alone once it has ended or stalled the process this often, and in most of its programs.
const MISHAPS: usize = 3;

/// By the number of a probe, the changed function that it is in. One for the old code, and one for the new.
pub type Zone = [HashMap<usize, usize>; 2];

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
}

/// A program that did something new, and the step that did.
struct Find {
    program: Program,
    focus: Id,
}

pub struct Search {
    pub judge: Judge,
    pub catalogue: Catalogue,
    pub literals: Literals,
    pub wanted: HashSet<String>,
    /// The names of the changed functions themselves.
    pub changed_names: HashSet<String>,
    pub zone: Zone,
    /// The probes of the old code that the change touches.
    pub changed_probes: BTreeSet<usize>,
    /// By changed function, the probes of which one runs whenever one of its changed lines does. Not known for all.
    pub telling_probes: HashMap<usize, BTreeSet<usize>>,
    /// Those that the trace has found are there too, with nothing but their suspects.
    pub differences: Differences<Option<Box<Difference>>>,
    pub ends_at_first_difference: bool,
    /// The probes that have run in a step that was compared, in the old code and in the new.
    pub compared: [BTreeSet<usize>; 2],
    pub tallies: HashMap<usize, Tally>,
    pub programs: usize,
    /// The time limit has ended the search before its inputs were used up.
    pub is_cut_short: bool,
    /// The programs for the focus that differed where a function ran that is known to be wrong. There may be a second cause.
    pub postponed: Vec<Program>,
    /// The one changed function that new programs are made for. Without it, they are for all.
    pub focus: Option<usize>,
    /// How many programs had run when the last new path was found.
    last_find: usize,
    began: Option<Instant>,
    rng: Rng,
    finds: Vec<Find>,
    /// By version and probe in the zone, the finds that run it.
    reaching: BTreeMap<(usize, usize), Vec<usize>>,
    /// The finds that only come near.
    nearby: Vec<usize>,
    paths: HashSet<u64>,
    tried: HashSet<u64>,
    /// By member, in how many programs it was, and how many of those ended or stalled the process.
    mishaps: HashMap<String, (usize, usize)>,
}

/// Why a search is over before its time.
pub enum Interruption {
    Found,
    Failed(String),
}

type Progress<T = ()> = Result<T, Interruption>;

fn hash(value: impl std::hash::Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

impl Search {
    pub fn new(judge: Judge, catalogue: Catalogue, literals: Literals, wanted: HashSet<String>, zone: Zone) -> Search {
        Search {
            judge,
            catalogue,
            literals,
            wanted,
            changed_names: HashSet::new(),
            zone,
            changed_probes: BTreeSet::new(),
            telling_probes: HashMap::new(),
            differences: Differences::default(),
            ends_at_first_difference: true,
            postponed: Vec::new(),
            focus: None,
            last_find: 0,
            began: None,
            compared: Default::default(),
            tallies: HashMap::new(),
            programs: 0,
            is_cut_short: false,
            rng: Rng::with_seed(SEED),
            finds: Vec::new(),
            reaching: BTreeMap::new(),
            nearby: Vec::new(),
            paths: HashSet::new(),
            tried: HashSet::new(),
            mishaps: HashMap::new(),
        }
    }

    pub fn has_reached_zone(&self) -> bool {
        !self.reaching.is_empty()
    }

    fn is_in_focus(&self, side: usize, probe: usize) -> bool {
        self.focus.is_none_or(|function| self.zone[side].get(&probe) == Some(&function))
    }

    /// Whether the function in focus is better searched in the next comparison, which has fewer wrong ones.
    fn must_wait(&self) -> bool {
        let Some(function) = self.focus else { return false };
        self.postponed.len() >= POSTPONED || self.differences.has_suspect(function)
    }

    fn is_behind(&self) -> bool {
        self.changed_probes.difference(&self.compared[0]).any(|probe| self.is_in_focus(0, *probe))
    }

    fn has_covered_zone(&self) -> bool {
        let is_done =
            |side: usize, probe: usize| self.compared[side].contains(&probe) || !self.is_in_focus(side, probe);
        (0..2).all(|side| self.zone[side].keys().all(|probe| is_done(side, *probe)))
    }

    pub fn run_cases(&mut self, cases: Vec<Program>) -> Progress {
        cases.into_iter().try_for_each(|mut case| self.compare(&mut case, Origin::Given).map(drop))
    }

    /// Runs programs as they are, those that name what may lead to the change first.
    pub fn replay(&mut self, mut programs: Vec<Program>, inputs: usize, deadline: Instant) -> Progress {
        self.rng.shuffle(&mut programs);
        let has =
            |program: &Program, names: &HashSet<String>| program.steps.iter().any(|step| names.contains(&step.name));
        programs.sort_by_key(|program| (!has(program, &self.changed_names), !has(program, &self.wanted)));
        for program in programs.into_iter().take(inputs) {
            if self.has_time(deadline) && !self.is_shunned(&program) {
                self.attempt(program, Origin::Given)?;
            }
        }
        Ok(())
    }

    /// Runs what an earlier search has found, and builds on it.
    pub fn resume(&mut self, programs: Vec<Program>) -> Progress {
        programs.into_iter().try_for_each(|program| self.attempt(program, Origin::MadeUp))
    }

    /// For each probe of the change, the first program that has run it, with the number of its function.
    pub fn first_finds(&self) -> impl Iterator<Item = (usize, &Program)> {
        self.reaching.iter().map(|((side, probe), finds)| (self.zone[*side][probe], &self.finds[finds[0]].program))
    }

    /// Makes up `inputs` programs. Their number, and not the time, ends it, so that every machine tries the same.
    pub fn explore(&mut self, inputs: usize, deadline: Instant) -> Progress {
        let (start, mut idle) = (self.programs, 0);
        self.last_find = start;
        loop {
            let has_hope = self.is_behind() && self.programs - self.last_find < STAGNATION;
            let budget = if has_hope { OVERTIME * inputs } else { inputs };
            if self.programs - start >= budget || self.must_wait() || idle > IDLE_ATTEMPTS || !self.has_time(deadline) {
                return Ok(());
            }
            let programs = self.programs;
            if let Some(program) = self.make_up().filter(|program| !self.is_shunned(program)) {
                self.attempt(program, Origin::MadeUp)?;
            }
            idle = if self.programs == programs { idle + 1 } else { 0 };
        }
    }

    fn has_time(&mut self, deadline: Instant) -> bool {
        let is_lost = !self.has_reached_zone() && self.began.get_or_insert_with(Instant::now).elapsed() > APPROACH;
        self.is_cut_short |= is_lost || Instant::now() >= deadline;
        !self.is_cut_short
    }

    fn is_shunned(&self, program: &Program) -> bool {
        let is_harmful = |&(programs, mishaps): &(usize, usize)| mishaps >= MISHAPS && mishaps * 8 > programs;
        program.steps.iter().any(|step| self.mishaps.get(&step.name).is_some_and(is_harmful))
    }

    /// Each branch of the change is as likely to be worked on as the next, so a rare one gets its share.
    fn choose_find(&mut self) -> Option<usize> {
        let share = if self.has_covered_zone() { 92 } else { 75 };
        let branches = self.reaching.iter().filter(|((side, probe), _)| self.is_in_focus(*side, *probe));
        let branches: Vec<_> = branches.map(|(_, finds)| finds).collect();
        if !branches.is_empty() && chance(&mut self.rng, share) {
            let finds = branches[self.rng.usize(..branches.len())];
            return pick(&mut self.rng, finds).copied();
        }
        pick(&mut self.rng, &self.nearby).copied().filter(|_| chance(&mut self.rng, 60))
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
        let mut editor = match self.choose_find() {
            Some(find) => {
                let goes_on = self.nearby.contains(&find) && chance(&mut self.rng, 60);
                let mut editor = self.editor(self.finds[find].program.clone(), Some(self.finds[find].focus));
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
        } else if program.steps.is_empty()
            || !self.tried.insert(hash(format!("{}{:?}", program.wire(), files(program))))
        {
            return Ok(None);
        }
        self.programs += 1;
        let runs = self.judge.run(program).map_err(Interruption::Failed)?;
        self.catalogue.add_types(std::mem::take(&mut self.judge.types));
        let has_mishap = runs.iter().any(|run| run.ending != Ending::Replied);
        for name in program.steps.iter().map(|step| &step.name).collect::<HashSet<_>>() {
            let (programs, mishaps) = self.mishaps.entry(name.clone()).or_default();
            (*programs, *mishaps) = (*programs + 1, *mishaps + usize::from(has_mishap));
        }
        for (step, outcome) in program.steps.iter_mut().zip(&runs[0].outcomes) {
            step.kind.clone_from(&outcome.kind);
        }
        let is_explained =
            !self.differences.is_empty() && self.differences.explain(&self.suspects(&runs[0], Aspect::Ending));
        if is_explained && !self.judge.differing(program, &runs).is_empty() {
            self.postponed.push(program.clone());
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
        let hits: BTreeSet<_> = old.outcomes.iter().take(steps).flat_map(|it| it.hits.iter().copied()).collect();
        let entered: Suspects = hits.iter().filter_map(|probe| self.zone[0].get(probe).copied()).collect();
        let ran_its_change =
            |function: &usize| self.telling_probes.get(function).is_none_or(|it| !it.is_disjoint(&hits));
        let narrowed: Suspects = entered.iter().copied().filter(ran_its_change).collect();
        match (narrowed.is_empty(), entered.is_empty()) {
            (false, _) => narrowed,
            (true, false) => entered,
            (true, true) => self.zone.iter().flat_map(HashMap::values).copied().collect(),
        }
    }

    fn count(&mut self, program: &Program, runs: &[Observed; 2], unsteady: &[Aspect], origin: Origin) {
        let mut functions = BTreeSet::new();
        for place in 0..judge::valid_steps(program, &runs[0], &runs[1]) {
            for (side, run) in runs.iter().enumerate() {
                let hits = run.outcomes.get(place).map_or(&[][..], |outcome| &outcome.hits);
                let hit_functions = hits.iter().filter_map(|probe| self.zone[side].get(probe).copied());
                if unsteady.contains(&Aspect::Result(place)) {
                    for function in hit_functions {
                        self.tallies.entry(function).or_default().is_unsteady = true;
                    }
                } else {
                    functions.extend(hit_functions);
                    self.compared[side].extend(hits);
                }
            }
        }
        for function in functions {
            let tally = self.tallies.entry(function).or_default();
            tally.inputs += 1;
            tally.varied += usize::from(origin == Origin::MadeUp);
            tally.is_unsteady |= !unsteady.is_empty();
        }
    }

    /// The probes of the zone that one step has run, each with its version.
    fn path(&self, runs: &[Observed; 2], place: usize) -> BTreeSet<(usize, usize)> {
        let hits = |side: usize| {
            runs[side].outcomes.get(place).into_iter().flat_map(move |it| it.hits.iter().map(move |hit| (side, *hit)))
        };
        hits(0).chain(hits(1)).filter(|(side, probe)| self.zone[*side].contains_key(probe)).collect()
    }

    fn learn(&mut self, program: &Program, runs: &[Observed; 2], valid: usize, origin: Origin) -> Progress {
        let outcomes = &runs[0].outcomes;
        // What a caller has spoilt is no start for anything.
        let valid = program.steps[..valid].iter().take_while(|step| step.action != Action::Spoil).count();
        for (place, (step, outcome)) in program.steps[..valid].iter().zip(outcomes).enumerate() {
            if outcome.status == Status::Missing || step.action == Action::Case {
                continue;
            }
            if origin == Origin::Given {
                self.catalogue.add_example(program, place, &mut self.rng);
            }
            let is_new_kind = !step.kind.is_empty() && !self.catalogue.recipes.contains_key(&step.kind);
            if is_new_kind || origin == Origin::Given || chance(&mut self.rng, 2) {
                self.catalogue.add_recipe(program, place, &mut self.rng);
            }
            let path = self.path(runs, place);
            let is_near =
                outcome.hits.iter().fold(is_new_kind, |is_new, probe| self.paths.insert(hash(probe)) || is_new);
            // The tests' own inputs are worth more than one for each path.
            let variant = if origin == Origin::Given { self.rng.u8(..12) } else { 0 };
            let is_new_path = !path.is_empty() && self.paths.insert(hash((&path, &step.name, outcome.status, variant)));
            if (is_new_path || is_near) && self.finds.len() < KEPT_PROGRAMS {
                let mut kept = program.clone();
                kept.retain(|other| other < valid && outcomes[other].status != Status::Missing);
                self.last_find = self.programs;
                self.keep(kept, step.id, path, !outcome.hits.is_empty())?;
            }
        }
        Ok(())
    }

    /// Drops steps that the path does not depend on. Short programs run faster, and more of their edits count.
    fn shorten(
        &mut self,
        mut program: Program,
        focus: Id,
        observers: &[Id],
        path: &BTreeSet<(usize, usize)>,
    ) -> Progress<Program> {
        for attempt in 0..SHORTENINGS {
            let is_needed = program.needed_by(&[observers, &[focus]].concat(), false);
            let is_kept: Vec<_> =
                is_needed.iter().map(|is_needed| *is_needed || (attempt > 0 && self.rng.bool())).collect();
            // A step or two more may be what a later edit needs.
            if is_needed.iter().filter(|is_needed| !**is_needed).count() <= 2 {
                break;
            }
            let mut shorter = program.clone();
            shorter.retain(|place| is_kept[place]);
            let runs = self.judge.run(&shorter).map_err(Interruption::Failed)?;
            if shorter.place(focus).is_some_and(|place| self.path(&runs, place) == *path) {
                program = shorter;
            }
        }
        Ok(program)
    }

    fn keep(
        &mut self,
        mut program: Program,
        focus: Id,
        path: BTreeSet<(usize, usize)>,
        is_in_changed_file: bool,
    ) -> Progress {
        let Some(place) = program.place(focus) else { return Ok(()) };
        let is_needed = program.needed_by(&[focus], true);
        // A few later steps that look at the same objects stay too.
        let objects: Vec<_> = program.steps[place].needs().into_iter().chain([focus]).collect();
        let is_observer = |other: &usize| program.steps[*other].needs().iter().any(|id| objects.contains(id));
        let observers: Vec<_> =
            (place + 1..program.steps.len()).filter(is_observer).take(3).map(|it| program.steps[it].id).collect();
        let is_observed = program.needed_by(&observers, false);
        program.retain(|other| is_needed[other] || is_observed[other]);
        if path.is_empty() {
            // One that has run a changed file is worth more than one that has only found a type.
            self.nearby.extend(vec![self.finds.len(); if is_in_changed_file { 4 } else { 1 }]);
            self.finds.push(Find { program, focus });
            return Ok(());
        }
        self.wanted.extend(program.place(focus).map(|place| program.steps[place].name.clone()));
        let program = self.shorten(program, focus, &observers, &path)?;
        let mut editor = self.editor(program.clone(), Some(focus));
        editor.observe(24);
        let mut observed = editor.program;
        self.compare(&mut observed, Origin::MadeUp)?;
        for probe in path {
            self.reaching.entry(probe).or_default().push(self.finds.len());
        }
        self.finds.push(Find { program, focus });
        Ok(())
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
