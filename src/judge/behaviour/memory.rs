//! What the comparisons of one sift have done so far. Each has other parts in it, so all is run again, but what led
//! somewhere is tried first, and effort that has been spent counts.

use std::collections::{HashMap, HashSet};

use super::Request;
use super::program::Program;
use super::targets::Target;

/// The path and the name of a changed function. Its number holds for only one comparison.
type Key = (String, String);

#[derive(Clone, Default)]
pub struct Memory {
    /// By a function that they run, the programs that have differed, or have taken a new path.
    programs: HashMap<Key, Vec<Program>>,
    /// How many programs were made up for a function.
    searched: HashMap<Key, usize>,
    /// The functions that were replayed in full, with no wrong one in the way.
    replayed: HashSet<Key>,
    /// By how much the last trace of a function has shortened its search.
    divisors: HashMap<Key, u32>,
}

fn key(request: &Request, target: &Target) -> Key {
    (request.revisions[target.revision].old.file.path.clone(), target.name.clone())
}

impl Memory {
    pub fn programs(&self, request: &Request, target: &Target) -> &[Program] {
        self.programs.get(&key(request, target)).map_or(&[], Vec::as_slice)
    }

    pub fn add_program(&mut self, request: &Request, target: &Target, program: Program) {
        self.programs.entry(key(request, target)).or_default().push(program);
    }

    pub fn searched(&self, request: &Request, target: &Target) -> usize {
        self.searched.get(&key(request, target)).copied().unwrap_or(0)
    }

    pub fn add_searched(&mut self, request: &Request, target: &Target, programs: usize) {
        *self.searched.entry(key(request, target)).or_default() += programs;
    }

    pub fn divisor(&self, request: &Request, target: &Target) -> Option<u32> {
        self.divisors.get(&key(request, target)).copied()
    }

    pub fn set_divisor(&mut self, request: &Request, target: &Target, divisor: u32) {
        self.divisors.insert(key(request, target), divisor);
    }

    pub fn was_replayed(&self, request: &Request, target: &Target) -> bool {
        self.replayed.contains(&key(request, target))
    }

    pub fn add_replayed(&mut self, request: &Request, target: &Target) {
        self.replayed.insert(key(request, target));
    }
}
