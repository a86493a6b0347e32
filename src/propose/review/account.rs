//! What a run has kept and refused, as a reviewer of its pull request needs to hear it.

use std::collections::BTreeSet;

use crate::engine::{Assurance, PartReport};

/// One commit, or what would be one.
#[derive(Default)]
pub struct Kept {
    pub subject: String,
    pub commit: Option<String>,
    /// The lines of code that it saves.
    pub lines: i64,
    /// Why each piece of it could go.
    pub reasons: Vec<String>,
    pub assurance: Option<Assurance>,
    /// The compilers and linters that have agreed.
    pub confirmed_by: BTreeSet<String>,
    /// The pieces of it for which only the tests' own inputs vouch.
    pub weak_pieces: Vec<String>,
    pub diff: String,
}

pub struct Refused {
    pub what: String,
    pub why: String,
    pub diff: String,
}

impl Kept {
    /// Adds a part that has passed.
    pub fn add(&mut self, part: &PartReport) {
        self.lines += part.lines;
        let ground = match part.assurance {
            Some(Assurance::Dead) => "nothing uses it",
            Some(Assurance::Proven) => "the same by a rule",
            Some(Assurance::Replayed) => "the same on the tests' inputs and on varied ones",
            Some(Assurance::Traced) => "the same while the tests ran",
            Some(Assurance::Reached) => "the tests run it, and pass",
            None => "the tests pass",
        };
        self.reasons.push(format!("{}: {ground}", part.title()));
        if part.assurance <= Some(Assurance::Traced) {
            self.weak_pieces.push(format!("{}: only {ground}", part.title()));
        }
    }
}

impl Refused {
    /// `None` for a part that was kept.
    pub fn of(part: &PartReport) -> Option<Refused> {
        Some(Refused { what: part.title(), why: part.failure.error.clone()?, diff: part.patch.clone() })
    }
}
