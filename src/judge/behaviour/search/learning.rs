//! Takes from a program that has run what later ones can build on: examples, ways to objects, and new paths.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::finds::{Find, Path};
use super::{Interruption, Origin, Progress, Search, hash};
use crate::judge::behaviour::executor::{Observed, Status};
use crate::judge::behaviour::program::{Action, Id, Program};
use crate::judge::behaviour::scalars::chance;

/// How often it is tried to drop steps from a find.
const SHORTENINGS: usize = 5;

impl Search<'_> {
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

    pub(super) fn learn(&mut self, program: &Program, runs: &[Observed; 2], valid: usize, origin: Origin) -> Progress {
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
