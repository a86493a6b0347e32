//! What the episodes have shown so far, and what follows from that for each changed function.

use std::collections::{BTreeMap, BTreeSet};

use super::comparison::Gap;
use super::episode::{Episode, Place};
use super::marks::{Mark, Need};
use super::pairing::Pair;
use super::region::{Region, Version};
use super::variations::Trust;

/// Two episodes that are not the same, and how they came about.
pub struct Witness {
    pub gap: Gap,
    pub old: Episode,
    pub new: Episode,
    /// What a replay has varied.
    pub changes: Vec<Place>,
}

impl Witness {
    pub fn traced(gap: Gap, pair: &Pair) -> Witness {
        Witness { gap, old: pair.old.clone(), new: pair.new.clone(), changes: Vec::new() }
    }

    pub fn replayed(gap: Gap, [old, new]: [&Episode; 2], recorded: Option<&Pair>, changes: Vec<Place>) -> Witness {
        let origin = recorded.map(|it| it.old);
        let test = origin.map(|it| it.test.clone()).unwrap_or_default();
        let old = Episode { test, world: origin.and_then(|it| it.world.clone()), ..old.clone() };
        Witness { gap, old, new: new.clone(), changes }
    }
}

/// Of one changed function.
#[derive(Default)]
pub struct Tally {
    pub needs: Vec<Need>,
    pub traced: usize,
    pub replayed: usize,
    /// The strongest sign that the two versions differ, if none is sure.
    pub doubt: Option<(Trust, std::rc::Rc<Witness>)>,
    pub is_cut_short: bool,
}

pub struct Findings<'a> {
    region: &'a Region<'a>,
    marks: &'a [Vec<Mark>; 2],
    /// By the number of the target.
    pub tallies: BTreeMap<usize, Tally>,
    /// The marks of the episodes that were the same in both versions: in the tests, and anywhere.
    pub traced: [BTreeSet<usize>; 2],
    pub compared: [BTreeSet<usize>; 2],
}

impl<'a> Findings<'a> {
    pub fn new(region: &'a Region<'a>, marks: &'a [Vec<Mark>; 2], needs: BTreeMap<usize, Vec<Need>>) -> Findings<'a> {
        let tallies = needs.into_iter().map(|(target, needs)| (target, Tally { needs, ..Tally::default() })).collect();
        Findings { region, marks, tallies, traced: Default::default(), compared: Default::default() }
    }

    /// The changed functions that have run in a pair of episodes.
    pub fn targets_in(&self, episodes: [&Episode; 2]) -> BTreeSet<usize> {
        let mut targets = BTreeSet::new();
        for (version, episode) in Version::BOTH.into_iter().zip(episodes) {
            let marks = episode.marks.iter().filter_map(|it| version.of(self.marks).get(*it));
            let subjects = marks
                .map(|it| &self.region.subjects(version)[it.subject])
                .chain(self.region.subject(version, episode.function));
            targets.extend(subjects.flat_map(|it| &it.targets));
        }
        targets
    }

    fn each_tally(&mut self, episodes: [&Episode; 2], mut work: impl FnMut(&mut Tally)) {
        for target in self.targets_in(episodes) {
            self.tallies.get_mut(&target).map(&mut work);
        }
    }

    pub fn add_traced(&mut self, Pair { old, new }: &Pair) {
        self.each_tally([old, new], |tally| tally.traced += 1);
        for marks in [&mut self.traced, &mut self.compared] {
            marks[0].extend(&old.marks);
            marks[1].extend(&new.marks);
        }
    }

    /// Returns whether they took a branch that nothing had taken.
    pub fn add_replayed(&mut self, episodes: [&Episode; 2]) -> bool {
        self.each_tally(episodes, |tally| tally.replayed += 1);
        let known = self.compared[0].len() + self.compared[1].len();
        for (marks, episode) in self.compared.iter_mut().zip(episodes) {
            marks.extend(&episode.marks);
        }
        known < self.compared[0].len() + self.compared[1].len()
    }

    pub fn add_doubt(&mut self, witness: Witness, trust: Trust) {
        let witness = std::rc::Rc::new(witness);
        self.each_tally([&witness.old, &witness.new], |tally| {
            if tally.doubt.as_ref().is_none_or(|(known, _)| *known < trust) {
                tally.doubt = Some((trust, witness.clone()));
            }
        });
    }

    pub fn cut_short(&mut self, function: usize) {
        for target in self.region.subject(Version::Old, function).into_iter().flat_map(|it| &it.targets) {
            self.tallies.entry(*target).or_default().is_cut_short = true;
        }
    }

    /// How many needs a pair of episodes meets.
    pub fn relevance(&self, pair: &Pair) -> usize {
        let needs = self.tallies.values().flat_map(|it| &it.needs);
        needs
            .filter(|need| need.any_of.iter().any(|mark| need.version.of(&[pair.old, pair.new]).marks.contains(mark)))
            .count()
    }
}

impl Tally {
    pub fn first_unmet(&self, marks: &[BTreeSet<usize>; 2]) -> Option<&Need> {
        self.needs.iter().find(|need| !need.any_of.iter().any(|mark| need.version.of(marks).contains(mark)))
    }
}
