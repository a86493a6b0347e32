//! The gates, for an edit that somebody made directly to one file.

use super::comparing::{Means, Proven};
use super::options::Scrutiny;
use super::references::References;
use super::static_gates;
use crate::base::error::Result;
use crate::base::root::Root;
use crate::graph::index::Item;
use crate::judge::behaviour::Comparison;
use crate::judge::gate::Subject;
use crate::judge::gate::evidence::{self, Class, Ran};
use crate::judge::pieces::Piece;
use crate::judge::reach::Probes;
use crate::project::config::Settings;
use crate::project::scan::Workers;
use crate::store::change::{Case, FileChange, Plan};
use crate::store::scratch::Lab;
use crate::syntax::rewrite;
use crate::syntax::survey::{Kind, Level, Visibility};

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

    /// The old version. Of a function that neither is changed, nor calls one that is, nor is called by one, only the
    /// first line is left.
    pub fn old_code_that_matters(&self) -> String {
        let Some(file) = self.references.revisions.first().map(|it| &it.old.file) else { return String::new() };
        let functions: Vec<_> =
            file.items().filter(|it| it.kind == Kind::Function && it.level != Level::Local).collect();
        let calls =
            |caller: &Item, callee: &Item| file.uses_of(&callee.name).iter().any(|it| caller.extent.contains(&it.at));
        let is_changed =
            |it: &&Item| self.proven.pieces.iter().flatten().any(|piece| it.extent.contains(&piece.span.start));
        let changed: Vec<_> = functions.iter().filter(is_changed).collect();
        // A private function is reached only through its callers, and an object only through its constructor.
        let mut leading = changed.clone();
        while let Some(caller) = functions.iter().find(|it| {
            leading.iter().all(|known| known.index != it.index)
                && leading.iter().any(|callee| callee.visibility < Visibility::Internal && calls(it, callee))
        }) {
            leading.push(caller);
        }
        let builds = |it: &Item| {
            matches!(it.name.as_str(), "__init__" | "constructor" | "new")
                || it.owner().is_some_and(|owner| owner.name == it.name)
        };
        let matters = |it: &Item| {
            builds(it)
                || leading.iter().any(|known| known.index == it.index)
                || changed.iter().any(|caller| calls(caller, it))
        };
        let (text, mut edits) = (&file.survey.text, Vec::new());
        for function in functions.iter().filter(|it| !changed.is_empty() && !matters(it)) {
            let body = file.survey.lines.span(function.line()).end..function.extent.end;
            if edits.last().is_none_or(|(last, _): &rewrite::Edit| last.end <= body.start) && body.start < body.end {
                edits.push((body, "    …".to_owned()));
            }
        }
        rewrite::apply(text, &edits)
    }

    /// All lines of the old version with code that ran in none of `hits`.
    pub fn all_unreached(&self, hits: &[usize]) -> Vec<[u32; 2]> {
        let Some(old) = self.references.revisions.first().map(|it| &it.old) else { return Vec::new() };
        crate::judge::reach::unreached_lines(&old.file, &crate::judge::reach::spread(old.survey(), hits))
    }

    /// The changed lines of the old version that are not dead, and that ran in none of `hits`.
    pub fn unreached(&self, hits: &[usize]) -> Vec<[u32; 2]> {
        let revisions = &self.references.revisions;
        let ran: Vec<_> = revisions.iter().map(|it| Some(Ran::new(it.old.survey(), hits, &[]))).collect();
        let listed = evidence::classify(revisions, &self.proven.pieces, &ran);
        listed.iter().filter(|it| it.class == Class::Unreached).map(|it| [it.line, it.end_line]).collect()
    }
}
