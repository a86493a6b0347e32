//! The gates, for an edit that somebody made directly to one file.

use super::references::References;
use super::static_gates;
use crate::change::{FileChange, Plan};
use crate::config::{Root, Settings};
use crate::error::Result;
use crate::gate::Subject;
use crate::gate::evidence::{self, Class};
use crate::gate::pieces::{self, Piece};
use crate::reach::{self, Probes};
use crate::scan::Workers;

pub struct Edit<'a> {
    plan: Plan,
    references: References<'a>,
    pieces: Vec<Vec<Piece>>,
}

impl<'a> Edit<'a> {
    pub fn new(root: &Root, settings: &'a Settings, workers: &'a Workers, file: FileChange) -> Self {
        let plan = Plan::of(vec![file]);
        let references = References::load(root, settings, &plan, workers);
        let pieces = pieces::of(&references.revisions, &references.before());
        Edit { plan, references, pieces }
    }

    pub fn file(&self) -> &FileChange {
        &self.plan.files[0]
    }

    pub fn diff(&self) -> String {
        self.plan.diff()
    }

    /// The file's facts, if it passes the static gates.
    pub fn check(&self, root: &Root, settings: &Settings, command: Option<&str>) -> Result<Subject<'_>> {
        Ok(static_gates::check(root, settings, command, &self.plan, &self.references)?.swap_remove(0))
    }

    /// Whether all the code that it removes or rewrites is dead, and it adds none that can run.
    pub fn is_dead(&self) -> bool {
        self.pieces.iter().flatten().all(|piece| piece.sites.is_empty())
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
        let ran: Vec<_> = revisions.iter().map(|it| Some(reach::spread(it.old.survey(), hits))).collect();
        let listed = evidence::classify(revisions, &self.pieces, &ran);
        listed.iter().filter(|it| it.class == Class::Unreached).map(|it| [it.line, it.end_line]).collect()
    }
}
