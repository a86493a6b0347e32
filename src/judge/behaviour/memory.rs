//! What the comparisons of one sift have done so far. Each has other parts in it, so all is run again, but what led
//! somewhere is tried first, and effort that has been spent counts.

use std::collections::{BTreeSet, HashMap};
use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use tempfile::TempDir;

use super::Request;
use super::program::Program;
use super::targets::Target;
use super::trace::Known;
use crate::base::error::{Refusal, Result};
use crate::syntax::survey::Span;

/// The path, the name and the old offset of a changed function. Its number holds for only one comparison.
type Key = (String, String, Option<usize>);

/// One hunk of a part.
#[derive(Clone)]
pub struct Place {
    pub path: String,
    pub old_lines: RangeInclusive<u32>,
    /// The functions and variables that it touches, as far as they have names.
    pub names: BTreeSet<String>,
}

/// Of one changed function.
#[derive(Clone, Default)]
pub struct Remembered {
    /// The number of its part, counted from 1. Functions of no known part have 0.
    pub part: usize,
    /// The programs that have differed where it ran, or have taken a new path through it.
    pub programs: Vec<Program>,
    /// How many programs were made up for its part.
    pub searched: usize,
    /// No program has reached its part from the entries that outside callers use.
    pub needs_spare_entries: bool,
    /// The time of the searches that have not reached its part.
    pub lost: Duration,
    /// By how much its last trace has shortened its search.
    pub divisor: Option<u32>,
    /// What a trace has shown with no wrong part in the way.
    pub known: Option<Known>,
}

#[derive(Clone, Default)]
pub struct Memory {
    /// Each with the number of its part.
    places: Vec<(usize, Place)>,
    functions: HashMap<Key, Remembered>,
    /// Of a function that nothing is known of.
    nothing: Remembered,
    folder: Option<Arc<TempDir>>,
}

fn key(request: &Request, target: &Target) -> Key {
    let path = &request.revisions[target.revision].old.file.path;
    (path.clone(), target.name.clone(), target.spans[0].first().map(|span| span.start))
}

impl Memory {
    /// A function that an earlier part has a place in too is now of this one.
    pub fn add_part(&mut self, number: usize, places: Vec<Place>) {
        self.places.extend(places.into_iter().map(|place| (number + 1, place)));
    }

    fn part_of(&self, request: &Request, target: &Target) -> usize {
        let file = &request.revisions[target.revision].old.file;
        let places = || self.places.iter().rev().filter(|(_, place)| place.path == file.path);
        let holds = |span: &Span, lines: &RangeInclusive<u32>| {
            file.line(span.start) <= *lines.end() && *lines.start() <= file.line(span.end - 1)
        };
        let is_inside = |place: &Place| target.spans[0].iter().any(|span| holds(span, &place.old_lines));
        let named = || places().filter(|(_, place)| place.names.contains(&target.name));
        // Overloads share a name, a new function has no old lines, and a callback has no name.
        let found = named().find(|it| is_inside(&it.1)).or(named().next()).or(places().find(|it| is_inside(&it.1)));
        found.map_or(0, |(part, _)| *part)
    }

    /// A function that is now of another part has other edits in it, so only its programs still hold.
    pub(super) fn with_targets_of(&self, request: &Request) -> Memory {
        let mut memory = self.clone();
        for target in request.targets {
            let (part, remembered) = (self.part_of(request, target), memory.of_mut(request, target));
            if remembered.part != part {
                *remembered =
                    Remembered { part, programs: std::mem::take(&mut remembered.programs), ..Default::default() };
            }
        }
        memory
    }

    pub(super) fn of(&self, request: &Request, target: &Target) -> &Remembered {
        self.functions.get(&key(request, target)).unwrap_or(&self.nothing)
    }

    pub(super) fn of_mut(&mut self, request: &Request, target: &Target) -> &mut Remembered {
        self.functions.entry(key(request, target)).or_default()
    }

    /// For what a harness records of the old code, which is the same in each comparison.
    pub(super) fn folder(&mut self) -> Result<&Path> {
        let folder = match self.folder.take() {
            Some(folder) => folder,
            None => Arc::new(
                crate::judge::reach::plain_folder("bridge-recording-")
                    .map_err(|error| Refusal::unwritable(&std::env::temp_dir(), error))?,
            ),
        };
        Ok(self.folder.insert(folder).path())
    }
}
