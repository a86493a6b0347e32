//! What the comparisons of one sift have done so far. Each has other parts in it, so all is run again, but what led
//! somewhere is tried first, and effort that has been spent counts.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use tempfile::TempDir;

use super::Request;
use super::program::Program;
use super::targets::Target;
use super::trace::Known;
use crate::base::error::{Refusal, Result};

/// The path and the name of a changed function. Its number holds for only one comparison.
type Key = (String, String);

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
    functions: HashMap<Key, Remembered>,
    /// Of a function that nothing is known of.
    nothing: Remembered,
    folder: Option<Arc<TempDir>>,
}

fn key(request: &Request, target: &Target) -> Key {
    (request.revisions[target.revision].old.file.path.clone(), target.name.clone())
}

impl Memory {
    /// Makes a part of the functions with these paths and names, and forgets what is known of them.
    pub fn add_part(&mut self, number: usize, functions: Vec<Key>) {
        let blank = Remembered { part: number + 1, ..Remembered::default() };
        self.functions.extend(functions.into_iter().map(|key| (key, blank.clone())));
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
