//! Tools that reshape live code by editing its text, so that comments and layout stay. They read no file.

pub mod assumption;
pub mod blocks;
pub mod conditions;
pub mod context;
pub mod fold;
pub mod hazards;
pub mod lines;
pub mod literal;
pub mod names;

use std::time::{Duration, Instant};

use super::survey::Span;
use crate::base::diff::{self, Algorithm, DiffTag};

/// What to put in place of a span.
pub type Edit = (Span, String);

/// `edits` are in order, and apart from each other.
pub fn apply(text: &str, edits: &[Edit]) -> String {
    let (mut edited, mut done) = (String::with_capacity(text.len()), 0);
    for (span, replacement) in edits {
        edited.extend([&text[done..span.start], replacement]);
        done = span.end;
    }
    edited + &text[done..]
}

/// The edits of whole lines that make `new` of `old`.
pub fn differences(old: &str, new: &str) -> Vec<Edit> {
    let [old_lines, new_lines] = [old, new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let offset = |line: usize| old_lines.get(line).map_or(old.len(), |it| it.as_ptr() as usize - old.as_ptr() as usize);
    let changes = diff::align(Algorithm::Myers, &old_lines, &new_lines, Instant::now() + Duration::from_secs(5));
    let edit = |change: &diff::DiffOp| {
        (offset(change.old_range().start)..offset(change.old_range().end), new_lines[change.new_range()].concat())
    };
    changes.iter().filter(|change| change.tag() != DiffTag::Equal).map(edit).collect()
}

/// Whether two edits cannot both be made. Two insertions at one place have no order.
pub fn collide(one: &Span, other: &Span) -> bool {
    (one.start < other.end && other.start < one.end) || one.start == other.start
}
