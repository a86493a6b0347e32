//! The gates, for an edit that somebody made directly to one file.

use super::comparing::{Means, Proven, Scrutiny};
use super::references::References;
use super::static_gates;
use crate::behaviour::Comparison;
use crate::change::{Case, FileChange, Plan};
use crate::config::{Root, Settings};
use crate::error::Result;
use crate::gate::Subject;
use crate::gate::evidence::{self, Class, Ran};
use crate::gate::pieces::Piece;
use crate::reach::Probes;
use crate::scan::Workers;
use crate::workspace::Lab;

pub struct Edit<'a> {
    plan: Plan,
    references: References<'a>,
    proven: Proven,
}

impl<'a> Edit<'a> {
    pub fn new(root: &Root, settings: &'a Settings, workers: &'a Workers, file: FileChange) -> Self {
        let plan = Plan::of(vec![file]);
        let references = References::load(root, settings, &plan, workers);
        let proven = Proven::new(&references);
        Edit { plan, references, proven }
    }

    pub fn file(&self) -> &FileChange {
        &self.plan.files[0]
    }

    pub fn diff(&self) -> String {
        self.plan.diff()
    }

    /// The file's facts, if it passes the static gates.
    pub fn check(&self, root: &Root, settings: &Settings, command: Option<&str>) -> Result<Subject<'_>> {
        Ok(static_gates::check(root, settings, command, &self.plan, &self.references, Scrutiny::Compare)?
            .swap_remove(0))
    }

    /// Whether all the code that it removes or rewrites is dead, and it adds none that can run.
    pub fn is_dead(&self) -> bool {
        self.proven.pieces.iter().flatten().all(|piece| piece.sites.is_empty())
    }

    /// Whether all of it is dead, or proven to do what it did.
    pub fn is_proven(&self) -> bool {
        !self.proven.pieces.iter().flatten().any(Piece::needs_a_run)
    }

    pub fn compare(&self, means: Means, cases: &[Case], lab: &mut Lab) -> Result<Comparison> {
        self.proven.compare(means, &self.plan, &self.references, cases, lab)
    }

    /// The old version, with a probe at every site.
    pub fn probed(&self, probes: &mut Probes) -> Result<Vec<u8>> {
        match self.references.revisions.first().and_then(|it| probes.plant(0, &it.old.file, |_| true)) {
            Some(text) => self.file().encoded_as_before(&text),
            None => Ok(self.file().before.clone().unwrap_or_default()),
        }
    }

    /// The changed lines of the old version that are not dead, and that ran in none of `hits`.
    pub fn unreached(&self, hits: &[usize]) -> Vec<[u32; 2]> {
        let revisions = &self.references.revisions;
        let ran: Vec<_> = revisions.iter().map(|it| Some(Ran::new(it.old.survey(), hits, &[]))).collect();
        let listed = evidence::classify(revisions, &self.proven.pieces, &ran);
        listed.iter().filter(|it| it.class == Class::Unreached).map(|it| [it.line, it.end_line]).collect()
    }
}
