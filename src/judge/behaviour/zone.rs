//! The probes of a search: their numbers, the changed function that each is in, and those that must run.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::conditions::{deciding_truth, whole_condition};
use super::effort::Part;
use super::harness::{Source, Table};
use super::suspects::{self, Suspects};
use super::targets::Target;
use super::trace::Version;
use crate::judge::reach::{self, Insertions};
use crate::judge::revision::{Revision, Side};
use crate::syntax::survey::{Span, covers};

/// A probe that is further before another says nothing about the way to it.
const LOOK_BACK: usize = 30;

/// An operand of `and` or `or` that only the old version has. It may be all that tells the two versions apart.
struct Operand {
    function: usize,
    revision: usize,
    span: Span,
    /// This probe runs if it is false, and the next if it is true.
    probe: usize,
    deciding_truth: bool,
    /// No other has taken its place. Then nothing vouches for the change until it has gone both ways.
    is_dropped: bool,
}

impl Operand {
    fn probe_of(&self, truth: bool) -> usize {
        self.probe + usize::from(truth)
    }
}

#[derive(Default)]
pub struct Zone<'a> {
    revisions: &'a [Revision],
    /// The number of each revision with probes, and that of its first probe. Both versions start there.
    files: Vec<(usize, usize)>,
    /// By the number of a probe, the changed function that it is in. One for the old code, and one for the new.
    functions: [FxHashMap<usize, usize>; 2],
    /// By changed function, the place of its part in the list.
    parts: FxHashMap<usize, usize>,
    /// The place of each part, with the number of each revision that holds a function of it.
    homes: BTreeSet<(usize, usize)>,
    /// The probes of the old code that the change touches.
    changed: BTreeSet<usize>,
    /// By changed function, the probes of which one runs whenever one of its changed lines does. Not known for all.
    telling: FxHashMap<usize, BTreeSet<usize>>,
    operands: Vec<Operand>,
    /// One more than the highest number of a probe.
    pub probes: usize,
}

fn side(revision: &Revision, version: Version) -> &Side {
    if version == Version::Old { &revision.old } else { &revision.new }
}

impl<'a> Zone<'a> {
    /// `probed` are the numbers of the revisions that get probes, and `sources` has their old versions.
    pub fn new(revisions: &'a [Revision], probed: &[usize], parts: &[Part], sources: &[Source]) -> Zone<'a> {
        let mut zone = Zone { revisions, ..Zone::default() };
        for &number in probed {
            zone.files.push((number, zone.probes));
            let Revision { old, new } = &revisions[number];
            zone.probes += old.survey().sites.len().max(new.survey().sites.len());
        }
        for (place, part) in parts.iter().enumerate() {
            let new_code = zone.new_code(part);
            for &(function, target) in &part.targets {
                zone.parts.insert(function, place);
                zone.homes.insert((place, target.revision));
                zone.add_sites(function, target);
                let path = &revisions[target.revision].old.file.path;
                if let Some(source) = sources.iter().find(|it| it.file.path == *path) {
                    zone.add_operands(function, target, source, &new_code);
                }
            }
        }
        zone
    }

    /// The words of a part's functions in the new version.
    fn new_code(&self, part: &Part) -> Vec<&'a str> {
        let mut words = Vec::new();
        for (_, target) in &part.targets {
            let survey = self.revisions[target.revision].new.survey();
            let tokens = Version::New.of(&target.spans).iter().flat_map(|span| survey.tokens_in(span));
            words.extend(tokens.map(|token| survey.token(token)));
        }
        words
    }

    fn add_sites(&mut self, function: usize, target: &Target) {
        let Some(&(_, first)) = self.files.iter().find(|(number, _)| *number == target.revision) else { return };
        for version in Version::BOTH {
            let sites = &side(&self.revisions[target.revision], version).survey().sites;
            for (number, site) in sites.iter().enumerate().filter(|(_, site)| site.probe.is_some()) {
                // The statement that defines a function runs without it.
                let is_inside = |outer: &Span| covers(outer, &site.span) && outer.start < site.span.start;
                if version.of(&target.spans).iter().any(is_inside) {
                    self.functions[version as usize].insert(first + number, function);
                }
            }
        }
        let touched: BTreeSet<_> = target.sites.iter().map(|site| first + site).collect();
        let probes: BTreeSet<_> = touched.iter().copied().filter(|it| self.functions[0].contains_key(it)).collect();
        self.changed.extend(&probes);
        if !probes.is_empty() && probes == touched {
            self.telling.insert(function, probes);
        }
    }

    fn add_operands(&mut self, function: usize, target: &Target, source: &Source, new_code: &[&str]) {
        // A function without probes, such as a `const fn`, can call none.
        if !self.functions[0].values().any(|it| *it == function) {
            return;
        }
        let old = &self.revisions[target.revision].old;
        let survey = old.survey();
        let is_inside = |span: &Span| Version::Old.of(&target.spans).iter().any(|outer| covers(outer, span));
        for node in source.tree.root().descendants().filter(|it| is_inside(&it.span())) {
            let Some(deciding_truth) = deciding_truth(node) else { continue };
            let span = node.span();
            let words: Vec<_> = survey.tokens_in(&span).map(|token| survey.token(token)).collect();
            let is_known = self.operands.iter().any(|it| it.revision == target.revision && it.span == span);
            if words.is_empty() || is_known || new_code.windows(words.len()).any(|it| it == words) {
                continue;
            }
            for probe in [self.probes, self.probes + 1] {
                self.functions[0].insert(probe, function);
                self.changed.insert(probe);
            }
            let is_lost_operator = |token: usize| {
                matches!(survey.token(token), "&&" | "||" | "and" | "or") && old.partners[token].is_none()
            };
            let is_dropped = whole_condition(node).is_some_and(|it| survey.tokens_in(&it.span()).any(is_lost_operator));
            let (revision, probe) = (target.revision, self.probes);
            self.operands.push(Operand { function, revision, span, probe, deciding_truth, is_dropped });
            self.probes += 2;
        }
    }

    /// By their paths, the texts of one version of the changed files, with the probes in them.
    pub fn probed_texts(&self, version: Version, table: &Table) -> Vec<(String, String)> {
        let mut texts = Vec::new();
        for &(number, first) in &self.files {
            let side = side(&self.revisions[number], version);
            if !side.exists {
                continue;
            }
            let mut tests = Insertions::default();
            for operand in self.operands.iter().filter(|it| version == Version::Old && it.revision == number) {
                let (before, after) = &table.test;
                tests.wrap(operand.span.clone(), before.replace("{id}", &operand.probe.to_string()), after);
            }
            let call = |site: usize| Some(table.probe.replace("{id}", &(first + site).to_string()));
            if let Some(text) = reach::with_probes(&side.file, &table.header, tests, call) {
                texts.push((side.file.path.clone(), text));
            }
        }
        texts
    }

    pub fn function_of(&self, side: usize, probe: usize) -> Option<usize> {
        self.functions[side].get(&probe).copied()
    }

    pub fn part_of(&self, side: usize, probe: usize) -> Option<usize> {
        self.function_of(side, probe).map(|function| self.parts[&function])
    }

    /// The number of the revision that has the probe of a site.
    pub fn file_of(&self, probe: usize) -> Option<usize> {
        let (number, _) = self.files.iter().rfind(|(_, first)| *first <= probe)?;
        if probe < self.site_probes() { Some(*number) } else { None }
    }

    pub fn is_file_of(&self, revision: usize, part: usize) -> bool {
        self.homes.contains(&(part, revision))
    }

    /// Those of the operands come after them.
    fn site_probes(&self) -> usize {
        self.operands.first().map_or(self.probes, |it| it.probe)
    }

    pub fn drops_an_operand(&self, function: usize) -> bool {
        self.operands.iter().any(|it| it.is_dropped && it.function == function)
    }

    pub fn all_probes(&self, side: usize) -> impl Iterator<Item = usize> {
        self.functions[side].keys().copied()
    }

    pub fn changed_probes(&self) -> &BTreeSet<usize> {
        &self.changed
    }

    /// The probes of the old code from which a difference in one part is nearest: where a dropped operand decides, and
    /// the last that has run before each changed one that has not.
    pub fn frontier(&self, part: usize, has_run: impl Fn(usize) -> bool) -> Vec<usize> {
        let mut frontier = Vec::new();
        for operand in self.operands.iter().filter(|it| self.parts[&it.function] == part) {
            let ways = [operand.deciding_truth, !operand.deciding_truth].map(|truth| operand.probe_of(truth));
            frontier.extend(ways.into_iter().find(|it| has_run(*it)));
        }
        for &probe in self.changed.range(..self.site_probes()) {
            if self.part_of(0, probe) == Some(part) && !has_run(probe) {
                let is_before = |earlier: &usize| self.function_of(0, *earlier) == self.function_of(0, probe);
                frontier
                    .extend((probe.saturating_sub(LOOK_BACK)..probe).rev().filter(is_before).find(|it| has_run(*it)));
            }
        }
        frontier
    }

    /// Says which dropped operand of a function has not gone both ways in `hits` of the old code.
    pub fn undecided_operand(&self, function: usize, hits: &BTreeSet<usize>) -> Option<String> {
        for operand in self.operands.iter().filter(|it| it.function == function && it.is_dropped) {
            for truth in [operand.deciding_truth, !operand.deciding_truth] {
                if !hits.contains(&operand.probe_of(truth)) {
                    let place = self.revisions[operand.revision].old.file.place(operand.span.start);
                    return Some(format!("no input was found that makes the old condition at {place} {truth}"));
                }
            }
        }
        None
    }

    /// For each revision with probes, its number and the sites that `hits` of one version stand for.
    pub fn sites(&self, version: Version, hits: &BTreeSet<usize>) -> Vec<(usize, Vec<usize>)> {
        let own = |&(number, first): &(usize, usize)| {
            let count = side(&self.revisions[number], version).survey().sites.len();
            (number, hits.range(first..first + count).map(|probe| probe - first).collect())
        };
        self.files.iter().map(own).collect()
    }

    /// The functions that may have caused a difference, given the probes that have run in the old code.
    pub fn suspects(&self, hits: &BTreeSet<usize>) -> Suspects {
        let entered: Suspects = hits.iter().filter_map(|probe| self.function_of(0, *probe)).collect();
        if entered.is_empty() {
            return self.parts.keys().copied().collect();
        }
        suspects::narrowed(entered, |function| self.telling.get(&function).is_none_or(|it| !it.is_disjoint(hits)))
    }
}
