//! Looks for a program on which old and new differ: first the tests' own, then variations that take new paths.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::time::{Duration, Instant};

use fastrand::Rng;
use rustc_hash::{FxHashMap, FxHashSet};

use super::catalogue::Catalogue;
use super::edits::{Aim, Editor};
use super::executor::{Ending, Observed, Status};
use super::finds::{Distance, Find, Finds, Path};
use super::judge::{self, Aspect, Difference, Judge, Verdict};
use super::program::{Action, Id, Program, Value};
use super::scalars::{Literals, chance, pick};
use super::suspects::{Differences, Suspects};
use super::zone::Zone;
use crate::base::exec::interrupt;

const SEED: u64 = 0x6272_6964_6765;
/// While a changed line has not run, or for a dropped operand, the search takes up to this many times its number of inputs, unless it has found no new
/// path in so many programs. If it has not even reached the function by then, it ends.
const OVERTIME: usize = 3;
const STAGNATION: usize = 2500;
/// Some interfaces allow only a few programs. The search ends after this many attempts in a row that give no new one.
const IDLE_ATTEMPTS: usize = 2000;
/// A part waits for the next comparison once so many of its programs have met the fault of another.
const POSTPONED: usize = 30;
const SHORTENINGS: usize = 5;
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

/// The time that one part has for its search.
#[derive(Clone, Copy)]
pub struct Clock {
    started: Instant,
    spent_before: Duration,
    limit: Duration,
    /// The limit for as long as no program has reached the part.
    approach: Duration,
}

impl Clock {
    pub fn start(spent_before: Duration, limit: Duration, approach: Duration) -> Clock {
        Clock { started: Instant::now(), spent_before, limit, approach }
    }

    pub fn spent(self) -> Duration {
        self.spent_before + self.started.elapsed()
    }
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
        // Where one decides, the two versions part. That it has not shown yet says little.
        let drops_an_operand = self.zone.drops_an_operand(functions);
        loop {
            let is_stagnant = self.programs - self.last_find >= STAGNATION;
            let budget = match is_stagnant {
                true if !self.finds.has_reached_focus() => 0,
                false if drops_an_operand || self.is_behind() => OVERTIME * inputs,
                _ => inputs,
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
        clock.spent() < if self.finds.has_reached_focus() { clock.limit } else { clock.limit.min(clock.approach) }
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
            log::debug!("{:?} with {:?}", runs[0].ending, Vec::from_iter(program.steps.iter().map(|it| &it.name)));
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
        let mut functions = BTreeSet::new();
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
    fn path(&self, runs: &[Observed; 2], place: usize) -> Path {
        let hits = |side: usize| {
            runs[side].outcomes.get(place).into_iter().flat_map(move |it| it.hits.iter().map(move |hit| (side, *hit)))
        };
        hits(0).chain(hits(1)).filter(|(side, probe)| self.zone.function_of(*side, *probe).is_some()).collect()
    }

    /// Those stretches of a step's path that are new. Each part counts by itself, or their combinations would all be new.
    fn new_path(&mut self, path: Path, context: impl std::hash::Hash) -> Path {
        let mut stretches = BTreeMap::<usize, Path>::new();
        for (side, probe) in path {
            if let Some(part) = self.zone.part_of(side, probe) {
                stretches.entry(part).or_default().insert((side, probe));
            }
        }
        let mut new = Path::new();
        for (part, stretch) in stretches {
            let is_wanted = (self.finds.is_for(part) && !self.finds.is_full())
                || !stretch.iter().all(|probe| self.finds.has_run(probe));
            if is_wanted && self.paths.insert(hash((&stretch, &context))) {
                new.extend(stretch);
            }
        }
        new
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
            let new_probes = outcome.hits.iter().filter(|probe| self.run_probes.insert(**probe));
            let mut files: BTreeSet<_> = new_probes.filter_map(|probe| self.zone.file_of(*probe)).collect();
            if is_new_kind {
                files.extend(outcome.hits.iter().filter_map(|probe| self.zone.file_of(*probe)));
            }
            // The tests' own inputs are worth more than one for each path.
            let variant = if origin == Origin::Given { self.rng.u8(..12) } else { 0 };
            let path = self.new_path(self.path(runs, place), (&step.name, outcome.status, variant));
            if is_new_kind || !files.is_empty() || !path.is_empty() {
                let mut kept = program.clone();
                kept.retain(|other| other < valid && outcomes[other].status != Status::Missing);
                self.last_find = self.programs;
                self.keep(Find { program: kept, step: step.id, path, files, has_new_kind: is_new_kind })?;
            }
        }
        Ok(())
    }

    /// Drops steps that the path does not depend on. Short programs run faster, and more of their edits count.
    fn shorten(&mut self, mut program: Program, focus: Id, observers: &[Id], path: &Path) -> Progress<Program> {
        let parts: HashSet<_> = path.iter().map(|(side, probe)| self.zone.part_of(*side, *probe)).collect();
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
            let mut taken = shorter.place(focus).map(|place| self.path(&runs, place)).unwrap_or_default();
            taken.retain(|(side, probe)| parts.contains(&self.zone.part_of(*side, *probe)));
            if taken == *path {
                program = shorter;
            }
        }
        Ok(program)
    }

    fn keep(&mut self, find: Find) -> Progress {
        let Find { mut program, step: focus, ref path, .. } = find;
        let Some(place) = program.place(focus) else { return Ok(()) };
        let is_needed = program.needed_by(&[focus], true);
        // A few later steps that look at the same objects stay too.
        let objects: Vec<_> = program.steps[place].needs().into_iter().chain([focus]).collect();
        let is_observer = |other: &usize| program.steps[*other].needs().iter().any(|id| objects.contains(id));
        let observers: Vec<_> =
            (place + 1..program.steps.len()).filter(is_observer).take(3).map(|it| program.steps[it].id).collect();
        let is_observed = program.needed_by(&observers, false);
        program.retain(|other| is_needed[other] || is_observed[other]);
        if !path.is_empty() {
            if path.iter().any(|(side, probe)| self.finds.is_in_focus(&self.zone, *side, *probe)) {
                self.wanted.extend(program.place(focus).map(|place| program.steps[place].name.clone()));
            }
            program = self.shorten(program, focus, &observers, path)?;
            let mut editor = self.editor(program.clone(), Some(focus));
            editor.observe(24);
            let mut observed = editor.program;
            self.compare(&mut observed, Origin::MadeUp)?;
        }
        self.finds.add(&self.zone, Find { program, ..find });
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
