//! What the episodes have shown so far, and what follows from that for each changed function.

use std::collections::{BTreeMap, BTreeSet};

use super::comparison::Gap;
use super::episode::{Episode, Place};
use super::marks::{Mark, Need};
use super::pairing::Pair;
use super::region::{Region, Subject, Version};
use super::variations::Trust;
use crate::judge::behaviour::Finder;
use crate::judge::behaviour::suspects::{self, Differences, Suspects};

/// A function is put off once so many of its runs have met the fault of another.
const MASKED: usize = 30;

/// Two episodes that are not the same, and how they came about.
pub struct Witness {
    pub gap: Gap,
    pub old: Episode,
    pub new: Episode,
    /// What a replay has varied.
    pub changes: Vec<Place>,
    pub finder: Finder,
}

impl Witness {
    pub fn traced(gap: Gap, pair: &Pair) -> Witness {
        Witness { gap, old: pair.old.clone(), new: pair.new.clone(), changes: Vec::new(), finder: Finder::Trace }
    }

    pub fn replayed(gap: Gap, [old, new]: [&Episode; 2], recorded: Option<&Pair>, changes: Vec<Place>) -> Witness {
        let origin = recorded.map(|it| it.old);
        let test = origin.map(|it| it.test.clone()).unwrap_or_default();
        let old = Episode { test, world: origin.and_then(|it| it.world.clone()), ..old.clone() };
        Witness { gap, old, new: new.clone(), changes, finder: Finder::Replay }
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
    /// How often it has run where the two versions differed, perhaps through another function's fault.
    pub masked: usize,
}

pub struct Findings<'a> {
    region: &'a Region<'a>,
    marks: &'a [Vec<Mark>; 2],
    /// By the number of the target.
    pub tallies: BTreeMap<usize, Tally>,
    /// Those that are sure.
    pub differences: Differences<Witness>,
    /// The marks of the episodes that were the same in both versions.
    pub compared: [BTreeSet<usize>; 2],
}

impl<'a> Findings<'a> {
    pub fn new(region: &'a Region<'a>, marks: &'a [Vec<Mark>; 2], needs: BTreeMap<usize, Vec<Need>>) -> Findings<'a> {
        let tallies = needs.into_iter().map(|(target, needs)| (target, Tally { needs, ..Tally::default() })).collect();
        Findings { region, marks, tallies, differences: Differences::default(), compared: Default::default() }
    }

    /// The changed functions that have run in a pair of episodes.
    fn targets_in(&self, episodes: [&Episode; 2]) -> BTreeSet<usize> {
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

    /// Those of them whose changed lines have run, as far as the marks tell.
    pub fn suspects_in(&self, episodes: [&Episode; 2]) -> Suspects {
        suspects::narrowed(self.targets_in(episodes), |target| {
            let needs = self.tallies.get(&target).map_or(&[][..], |it| &it.needs);
            needs.is_empty() || needs.iter().any(|need| need.is_met_by(&need.version.of(&episodes).marks))
        })
    }

    pub fn add_difference(&mut self, witness: Witness) {
        self.mask([&witness.old, &witness.new]);
        self.differences.add(self.suspects_in([&witness.old, &witness.new]), witness);
    }

    /// Whether a function that is known to be wrong has run in a pair of episodes.
    pub fn explain(&self, episodes: [&Episode; 2]) -> bool {
        !self.differences.is_empty() && self.differences.explain(&self.suspects_in(episodes))
    }

    pub fn mask(&mut self, episodes: [&Episode; 2]) {
        self.each_tally(episodes, |tally| tally.masked += 1);
    }

    fn each_tally(&mut self, episodes: [&Episode; 2], mut work: impl FnMut(&mut Tally)) {
        for target in self.targets_in(episodes) {
            self.tallies.get_mut(&target).map(&mut work);
        }
    }

    pub fn add_traced(&mut self, Pair { old, new }: &Pair) {
        self.each_tally([old, new], |tally| tally.traced += 1);
        self.compared[0].extend(&old.marks);
        self.compared[1].extend(&new.marks);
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
        let (suspects, witness) = (self.suspects_in([&witness.old, &witness.new]), std::rc::Rc::new(witness));
        if self.differences.explain(&suspects) {
            return;
        }
        for (_, tally) in self.tallies.iter_mut().filter(|(target, _)| suspects.contains(target)) {
            if tally.doubt.as_ref().is_none_or(|(known, _)| *known < trust) {
                tally.doubt = Some((trust, witness.clone()));
            }
        }
    }

    pub fn cut_short(&mut self, function: usize) {
        for target in self.region.subject(Version::Old, function).into_iter().flat_map(|it| &it.targets) {
            self.tallies.entry(*target).or_default().is_cut_short = true;
        }
    }

    /// Whether a function is better replayed in the next comparison, which has fewer wrong ones.
    pub fn must_wait(&self, subject: &Subject) -> bool {
        let is_hidden = |target: &usize| self.tallies.get(target).is_some_and(|it| it.masked >= MASKED);
        subject.targets.iter().any(|it| self.differences.has_suspect(*it) || is_hidden(it))
    }

    /// Whether a function that nothing speaks against has not run in full.
    pub fn has_gaps(&self, subject: &Subject) -> bool {
        let targets = subject.targets.iter().filter(|it| !self.differences.has_suspect(**it));
        let mut tallies = targets.filter_map(|it| self.tallies.get(it));
        tallies
            .any(|it| it.doubt.is_none() && (it.traced + it.replayed == 0 || it.first_unmet(&self.compared).is_some()))
    }

    /// How many needs a pair of episodes meets.
    pub fn relevance(&self, pair: &Pair) -> usize {
        let needs = self.tallies.values().flat_map(|it| &it.needs);
        needs.filter(|need| need.is_met_by(&need.version.of(&[pair.old, pair.new]).marks)).count()
    }
}

impl Tally {
    pub fn first_unmet(&self, marks: &[BTreeSet<usize>; 2]) -> Option<&Need> {
        self.needs.iter().find(|need| !need.is_met_by(need.version.of(marks)))
    }
}
