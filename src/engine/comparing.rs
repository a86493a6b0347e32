//! Proves what it can of a change, has the rest compared, and hands both to the behaviour gate.

use super::references::References;
use crate::base::error::Result;
use crate::base::root::Root;
use crate::judge::behaviour::{self, Compared, Comparison, Goal, Level, Request, targets};
use crate::judge::gate::evidence::{self, Evidence, Ran};
use crate::judge::pieces::{self, Piece};
use crate::judge::proof::{self, Changed};
use crate::project::config::Settings;
use crate::project::scan::Workers;
use crate::store::change::{Case, Plan};
use crate::store::scratch::Lab;

/// What the comparison runs with.
#[derive(Clone, Copy)]
pub struct Means<'a> {
    pub root: &'a Root,
    pub settings: &'a Settings,
    pub workers: &'a Workers,
    /// The validation command, or nothing.
    pub command: &'a str,
    pub limit: std::time::Duration,
    pub notify: crate::base::notify::Notify<'a>,
    pub goal: Goal<'a>,
}

/// A change, as far as it is understood without running anything.
pub struct Proven {
    pub pieces: Vec<Vec<Piece>>,
    pub changed: Vec<Changed>,
}

impl Proven {
    pub fn new(references: &References) -> Proven {
        let before = references.before();
        let mut pieces = pieces::of(&references.revisions, &before);
        let mut changed = proof::changed_functions(&references.revisions, &before);
        if changed.iter().any(|it| it.new.is_none() && !it.is_equivalent) {
            proof::twins::mark(&mut changed, &references.revisions, &before, &references.after());
        }
        for function in changed.iter().filter(|it| it.is_equivalent) {
            for piece in &mut pieces[function.revision] {
                piece.is_equivalent |= targets::is_part_of(piece, function);
            }
        }
        Proven { pieces, changed }
    }

    pub fn compare(
        &self,
        means: Means,
        plan: &Plan,
        references: &References,
        cases: &[Case],
        lab: &mut Lab,
    ) -> Result<Comparison> {
        let Means { root, settings, workers, command, limit, notify, goal } = means;
        let (revisions, project) = (&references.revisions, &references.index.project);
        let mut targets = targets::find(revisions, &self.pieces, &self.changed);
        targets.retain(|target| !crate::syntax::tables::is_test_path(&revisions[target.revision].old.file.path));
        let targets = &targets;
        let request = Request {
            root,
            settings,
            workers,
            project,
            plan,
            revisions,
            targets,
            cases,
            goal,
            command,
            limit,
            search_inputs: settings.search_inputs,
            search_time: settings.search_time,
            notify,
        };
        let mut comparison = behaviour::compare(&request, lab)?;
        let evidence = self.evidence(references, &comparison);
        for function in &mut comparison.functions {
            function.unrun_lines = crate::judge::gate::behaviour::unrun_lines(function, &evidence);
            if function.level > Level::Unobserved
                && let Some(line) = function.unrun_lines.first().map(|lines| *lines.start())
            {
                function.level = Level::Unobserved;
                function.add_note(&format!("no input was found that runs line {line} of the old version"));
            }
            function.is_observed = function.level > Level::Unobserved;
        }
        let proven = |it: &Changed| Compared {
            level: Level::Proven,
            is_proven: true,
            is_observed: true,
            ..Compared::new(&it.name, &revisions[it.revision], [it.old.as_ref(), it.new.as_ref()])
        };
        comparison.functions.extend(self.changed.iter().filter(|it| it.is_equivalent).map(proven));
        Ok(comparison)
    }

    /// The evidence without the tests.
    pub fn evidence(&self, references: &References, comparison: &Comparison) -> Vec<Evidence> {
        let sides = references.revisions.iter().zip(&comparison.hits);
        let ran: Vec<_> = sides.map(|(revision, [hits, _])| Some(Ran::new(revision.old.survey(), &[], hits))).collect();
        evidence::classify(&references.revisions, &self.pieces, &ran)
    }
}

/// Compares the two versions of a plan that need pass no other gate.
pub fn compare_plan(means: Means, plan: &Plan, lab: &mut Lab) -> Result<Comparison> {
    let references = References::load(means.root, means.settings, plan, means.workers);
    Proven::new(&references).compare(means, plan, &references, &[], lab)
}
