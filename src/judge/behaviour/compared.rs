//! What a comparison says of one function, and of one difference.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use serde::Serialize;

use super::judge::Aspect;
use super::program::Program;
use super::{search, trace};
use crate::judge::revision::{Revision, Side};
use crate::syntax::survey::Span;

/// How much is known of a changed function.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// Nothing is known.
    Unobserved,
    /// It is the same in all that it did while the tests ran.
    Traced,
    /// It is the same on the tests' inputs and on varied ones.
    Replayed,
    /// It is the same by a rule.
    Proven,
}

/// What has been compared of one changed function.
#[derive(Clone, Debug, Serialize, schemars::JsonSchema)]
pub struct Compared {
    pub function: String,
    pub path: String,
    /// In the new version, if that has it.
    pub line: u32,
    pub level: Level,
    /// A proof has made inputs needless.
    #[serde(rename = "proven")]
    pub is_proven: bool,
    /// How many inputs have run it, with the same results.
    pub inputs: usize,
    /// How many of those were made up.
    pub varied: usize,
    /// It is proven, or inputs have run all of it that has changed.
    #[serde(rename = "observed")]
    pub is_observed: bool,
    /// The time limit ended the search, so another machine may find more.
    #[serde(rename = "cutShort", skip_serializing_if = "std::ops::Not::not")]
    pub is_cut_short: bool,
    /// What could not be observed.
    pub note: String,
    /// Its lines in the old version, if that has it.
    #[serde(skip)]
    pub old_lines: Option<RangeInclusive<u32>>,
    /// The two versions differ on a value that can probably turn up.
    #[serde(skip)]
    pub is_suspect: bool,
    #[serde(skip)]
    pub doubt: Option<Doubt>,
    /// The number that a sift's memory has for its part, and for the parts that may have caused the doubt.
    #[serde(skip)]
    pub part: usize,
    #[serde(skip)]
    pub doubted_parts: BTreeSet<usize>,
    /// A comparison without the other parts of a sift would say no more of it.
    #[serde(skip)]
    pub is_settled: bool,
    /// The changed lines of its old version that no input has run.
    #[serde(skip)]
    pub unrun_lines: Vec<RangeInclusive<u32>>,
    /// Says which of its dropped operands the search has not seen decide.
    #[serde(skip)]
    pub undecided_operand: Option<String>,
}

/// Where a function stands in a call on which the two versions may differ. The lower, the likelier it is the cause.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub struct Doubt {
    /// How many changed functions ran in that call.
    pub suspects: usize,
    /// Another of them was called, and has called this one.
    pub is_callee: bool,
}

/// What has found a difference, and can tell whether it is still there.
#[derive(Clone, Debug)]
pub enum Finder {
    Trace,
    Replay,
    /// That of the unit with this language and folder.
    Search {
        language: &'static str,
        folder: String,
        program: Program,
        aspect: Aspect,
    },
}

#[derive(Clone, Debug, Serialize, schemars::JsonSchema)]
pub struct Counterexample {
    pub function: String,
    /// Calls, in the language of the code.
    pub input: String,
    pub old: String,
    pub new: String,
    /// The same calls as a test that expects what the old code did, where they can be written out. If they come from one of
    /// the project's tests, a comment names that.
    pub test: String,
    /// The name of that test.
    #[serde(rename = "fromTest", skip_serializing_if = "Option::is_none")]
    pub from_test: Option<String>,
    /// It shows only if an outgoing call fails, or answers otherwise than it did in that test.
    #[serde(rename = "madeUpAnswer", skip_serializing_if = "std::ops::Not::not")]
    pub needs_made_up_answer: bool,
    #[serde(skip)]
    pub finder: Finder,
}

#[cfg(test)]
impl Finder {
    pub fn of_an_empty_program() -> Finder {
        Finder::Search { language: "go", folder: String::new(), program: Program::default(), aspect: Aspect::Ending }
    }
}

impl Compared {
    /// `spans` are where it is in the old version and in the new.
    pub fn new(function: &str, revision: &Revision, spans: [Option<&Span>; 2]) -> Compared {
        let line = |side: &Side, span: Option<&Span>| span.map(|span| side.file.line(span.start));
        Compared {
            function: function.to_owned(),
            path: revision.old.file.path.clone(),
            line: line(&revision.new, spans[1]).or(line(&revision.old, spans[0])).unwrap_or(1),
            level: Level::Unobserved,
            is_proven: false,
            inputs: 0,
            varied: 0,
            is_observed: false,
            is_cut_short: false,
            note: String::new(),
            is_suspect: false,
            doubt: None,
            part: 0,
            doubted_parts: BTreeSet::new(),
            is_settled: false,
            unrun_lines: Vec::new(),
            undecided_operand: None,
            old_lines: spans[0].map(|span| revision.old.file.line(span.start)..=revision.old.file.line(span.end - 1)),
        }
    }

    /// Its file and its old lines.
    pub fn fault(&self) -> Option<(String, RangeInclusive<u32>)> {
        Some((self.path.clone(), self.old_lines.clone()?))
    }

    pub(super) fn take(&mut self, tally: &search::Tally) {
        (self.inputs, self.varied) = (tally.inputs, tally.varied);
        (self.is_cut_short, self.is_settled) = (tally.is_cut_short, tally.is_complete);
        if tally.is_unsteady {
            self.add_note("some of what it does differs from run to run, and was left out");
        }
    }

    /// Adds what the tests have shown to what the search has. `is_searched` says that this ran all that has changed.
    pub(super) fn add_trace(&mut self, known: trace::Known, is_searched: bool, hits: &mut [Vec<usize>; 2]) {
        let is_vouched_for = known.level > Level::Unobserved;
        if is_vouched_for && !is_searched {
            (self.level, self.note, self.is_cut_short) = (known.level, String::new(), false);
        } else if known.is_suspect {
            self.level = Level::Unobserved;
        }
        if is_vouched_for {
            hits.iter_mut().zip(known.sites).for_each(|(all, own)| all.extend(own));
        }
        if let Some(note) = known.note.filter(|_| known.is_suspect || !is_searched) {
            let searched = std::mem::replace(&mut self.note, note);
            if !searched.is_empty() && !known.is_suspect {
                self.add_note(&searched);
            }
        }
        (self.is_suspect, self.doubt) = (known.is_suspect, known.doubt);
        self.doubted_parts.clone_from(&known.doubted_parts);
        // No search can vouch for a suspect.
        self.is_settled = (self.is_settled || known.is_suspect) && !known.is_masked && known.doubted_parts.len() <= 1;
        self.inputs += known.inputs;
        self.varied += known.varied;
        self.is_cut_short |= known.is_cut_short;
    }

    pub fn add_note(&mut self, note: &str) {
        self.note = if self.note.is_empty() { note.to_owned() } else { format!("{}; {note}", self.note) };
    }
}
