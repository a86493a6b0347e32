//! The programs that have done something new, and the choice of the next one to build on.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use crate::judge::behaviour::program::{Id, Program};
use crate::judge::behaviour::scalars::{chance, pick};
use crate::judge::behaviour::zone::Zone;

/// For each part. Beyond that, only one that runs a new probe is kept.
const MOST: usize = 5000;
/// One that has run a file of the focus is worth this many that have only found a type.
const FILE_WEIGHT: usize = 4;

/// Probes of the zone, each with its version.
pub type Path = BTreeSet<(usize, usize)>;

/// A program that did something new, and the step that did.
pub struct Find {
    pub program: Program,
    pub step: Id,
    /// What was new of the way that this step took through the zone.
    pub path: Path,
    /// The changed files in which it has run a new probe or given a new type, by the numbers of their revisions.
    pub files: BTreeSet<usize>,
    /// It was the first to give an object of its type.
    pub has_new_kind: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Distance {
    InFocus,
    Near,
}

#[derive(Default)]
pub struct Finds {
    all: Vec<Find>,
    /// The one part that programs are made up for, by its place. Without it, they are for all.
    focus: Option<usize>,
    /// By version and probe in the zone, the finds that run it.
    reaching: BTreeMap<(usize, usize), Vec<usize>>,
    /// The finds that only come near the focus, each as often as it is worth.
    nearby: Vec<usize>,
    /// Those that reach it.
    reached: Vec<usize>,
    /// The probes in focus that have run, in three rings: the frontier, the changed ones, and all.
    rings: [Vec<(usize, usize)>; 3],
    /// All of them have.
    is_covered: bool,
}

impl Finds {
    pub fn is_in_focus(&self, zone: &Zone, side: usize, probe: usize) -> bool {
        zone.part_of(side, probe).is_some_and(|part| self.is_for(part))
    }

    pub fn is_for(&self, part: usize) -> bool {
        self.focus.is_none_or(|focus| focus == part)
    }

    pub fn turn_to(&mut self, zone: &Zone, part: usize) {
        self.focus = Some(part);
        self.nearby.clear();
        self.reached.clear();
        for number in 0..self.all.len() {
            self.sort_in(zone, number);
        }
        self.draw_rings(zone);
    }

    fn draw_rings(&mut self, zone: &Zone) {
        let Some(part) = self.focus else { return };
        let frontier = zone.frontier(part, |probe| self.has_run(&(0, probe))).into_iter().map(|probe| (0, probe));
        let all: Vec<_> = self.reaching.keys().copied().filter(|it| self.is_in_focus(zone, it.0, it.1)).collect();
        let changed = all.iter().copied().filter(|(side, probe)| *side == 0 && zone.changed_probes().contains(probe));
        let count = |side: usize| zone.all_probes(side).filter(|probe| self.is_in_focus(zone, side, *probe)).count();
        self.is_covered = all.len() == count(0) + count(1);
        self.rings = [frontier.collect(), changed.collect(), all];
    }

    fn sort_in(&mut self, zone: &Zone, number: usize) {
        let find = &self.all[number];
        if find.path.iter().any(|(side, probe)| self.is_in_focus(zone, *side, *probe)) {
            self.reached.push(number);
        } else if find.files.iter().any(|file| self.focus.is_none_or(|part| zone.is_file_of(*file, part))) {
            self.nearby.extend([number; FILE_WEIGHT]);
        } else if find.has_new_kind {
            self.nearby.push(number);
        }
    }

    pub fn add(&mut self, zone: &Zone, find: Find) {
        let has_new_probe = !find.path.iter().all(|probe| self.has_run(probe));
        for probe in &find.path {
            self.reaching.entry(*probe).or_default().push(self.all.len());
        }
        self.all.push(find);
        self.sort_in(zone, self.all.len() - 1);
        if has_new_probe {
            self.draw_rings(zone);
        }
    }

    pub fn is_full(&self) -> bool {
        self.reached.len() >= MOST
    }

    pub fn has_run(&self, probe: &(usize, usize)) -> bool {
        self.reaching.contains_key(probe)
    }

    pub fn has_reached_zone(&self) -> bool {
        !self.reaching.is_empty()
    }

    pub fn has_reached_focus(&self) -> bool {
        !self.reached.is_empty()
    }

    /// The names of the members through which programs have reached the focus.
    pub fn entrances(&self) -> impl Iterator<Item = &String> {
        let finds = self.reached.iter().map(|number| &self.all[*number]);
        finds.filter_map(|find| Some(&find.program.steps[find.program.place(find.step)?].name))
    }

    /// Each ring is as likely to be worked on as the next, and so is each probe in it. So a small change in a long function
    /// gets its share, and a rare branch.
    pub fn choose(&self, rng: &mut Rng) -> Option<(&Find, Distance)> {
        if !self.has_reached_focus() || !chance(rng, if self.is_covered { 92 } else { 75 }) {
            let near = *pick(rng, &self.nearby)?;
            return if chance(rng, 60) { Some((&self.all[near], Distance::Near)) } else { None };
        }
        let ring = self.rings[rng.usize(..self.rings.len())..].iter().find(|it| !it.is_empty())?;
        let finds = &self.reaching[pick(rng, ring)?];
        Some((&self.all[*pick(rng, finds)?], Distance::InFocus))
    }
}
