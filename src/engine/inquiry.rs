//! Which parts of a change need evidence, and what is known so far to have run them.

use std::collections::BTreeSet;

use super::references::References;
use crate::judge::behaviour::targets;
use crate::judge::gate::evidence::{self, Class, Evidence, Ran};
use crate::judge::pieces::Piece;
use crate::judge::proof;
use crate::judge::reach::Hits;
use crate::judge::revision::Revision;
use crate::project::commands::runners::Test;
use crate::store::change::Plan;

/// What is asked about one change, and what is known so far.
pub struct Inquiry<'a> {
    pub plan: &'a Plan,
    pub revisions: &'a [Revision],
    pub pieces: Vec<Vec<Piece>>,
    /// For each revision, the sites that have run. `None` while that is unknown.
    pub hits: Vec<Option<Hits>>,
    /// For each revision, the sites that have run in a comparison.
    pub compared: Vec<Vec<usize>>,
}

/// What is known of a change before any test has run.
pub struct Shown {
    pub pieces: Vec<Vec<Piece>>,
    /// For each revision, the sites that have run in a comparison.
    pub compared: Vec<Vec<usize>>,
}

impl Shown {
    pub fn without_runs(pieces: Vec<Vec<Piece>>) -> Shown {
        Shown { compared: vec![Vec::new(); pieces.len()], pieces }
    }
}

impl Inquiry<'_> {
    /// The revisions whose reach is still unknown.
    pub fn open(&self) -> Vec<usize> {
        (0..self.hits.len()).filter(|&index| self.hits[index].is_none()).collect()
    }

    pub fn ran(&self, index: usize) -> Option<Ran> {
        let sites: Vec<_> = self.hits[index].as_ref()?.keys().copied().collect();
        Some(Ran::new(self.revisions[index].old.survey(), &sites, &self.compared[index]))
    }

    pub fn classify(&self) -> Vec<Evidence> {
        let ran: Vec<_> = (0..self.revisions.len()).map(|index| self.ran(index)).collect();
        evidence::classify(self.revisions, &self.pieces, &ran)
    }

    pub fn mark_regrouped(&mut self, references: &References) {
        let changed = proof::changed_functions(self.revisions, &references.before());
        for function in changed.iter().filter(|it| it.is_equivalent && it.is_regrouped) {
            for piece in &mut self.pieces[function.revision] {
                piece.is_regrouped |= targets::is_part_of(piece, function);
            }
        }
    }

    pub fn lacks_evidence(&self) -> bool {
        self.classify().iter().any(|it| it.class == Class::Unreached)
    }

    /// The tests that ran the changed sites, or a site within them.
    pub fn tests(&self) -> BTreeSet<Test> {
        let mut tests = BTreeSet::new();
        for ((revision, pieces), hits) in self.revisions.iter().zip(&self.pieces).zip(&self.hits) {
            let sites = &revision.old.survey().sites;
            let changed: BTreeSet<_> = pieces.iter().flat_map(|piece| &piece.sites).collect();
            for (site, reaching) in hits.iter().flatten() {
                if changed.contains(site) || sites.get(*site).is_some_and(|it| changed.contains(&it.parent)) {
                    tests.extend(reaching.iter().cloned());
                }
            }
        }
        tests
    }
}
