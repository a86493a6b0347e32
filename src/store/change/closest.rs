//! Hints for a match that failed: text that would have matched.

use std::collections::HashSet;
use std::ops::Range;

use crate::base::error::excerpt;
use crate::base::text::line_at;

const QUOTED_CHARS: usize = 2000;
/// Only this much of a line, and this many lines of the match, are compared, which bounds the cost.
const COMPARED_BYTES: usize = 200;
const COMPARED_LINES: usize = 12;
const CANDIDATES: usize = 50;

/// As a JSON string, ready to send, with its white space visible.
fn quoted(text: &str) -> String {
    serde_json::Value::from(excerpt(text, QUOTED_CHARS)).to_string()
}

fn pairs(line: &str) -> HashSet<[u8; 2]> {
    let dense: Vec<u8> = [b' ']
        .into_iter()
        .chain(line.bytes().filter(|byte| !byte.is_ascii_whitespace()).take(COMPARED_BYTES))
        .collect();
    dense.windows(2).map(|pair| [pair[0], pair[1]]).collect()
}

/// From 0 to 1: the share of letter pairs that two lines have in common.
fn likeness(a: &HashSet<[u8; 2]>, b: &HashSet<[u8; 2]>) -> f32 {
    if a == b { 1.0 } else { (2 * a.intersection(b).count()) as f32 / (a.len() + b.len()) as f32 }
}

pub fn hint(text: &str, needle: &str) -> String {
    let lines: Vec<&str> = text.split_inclusive('\n').collect();
    let wanted: Vec<_> = needle.lines().take(COMPARED_LINES).map(pairs).collect();
    // The most telling line finds the candidates, and all lines choose among them.
    let (anchor, key) = wanted.iter().enumerate().max_by_key(|(_, pairs)| pairs.len()).expect("a match is never empty");
    let mut candidates: Vec<_> = lines
        .iter()
        .enumerate()
        .map(|(index, line)| (likeness(key, &pairs(line)), index.saturating_sub(anchor)))
        .collect();
    candidates.sort_by(|a, b| b.0.total_cmp(&a.0));
    let score = |first: usize| {
        wanted.iter().zip(&lines[first..]).map(|(wanted, line)| likeness(wanted, &pairs(line))).sum::<f32>()
    };
    let scored = candidates
        .iter()
        .take(CANDIDATES)
        .filter(|(likeness, _)| *likeness > 0.3)
        .map(|&(_, first)| (score(first), first));
    let Some((_, first)) = scored.rev().max_by(|a, b| a.0.total_cmp(&b.0)) else {
        return "Nothing in the file is like it. Read the file again, and copy the text exactly, as earlier operations leave it.".to_owned();
    };
    let closest = lines[first..lines.len().min(first + needle.lines().count())].concat();
    let closest = if needle.ends_with('\n') { &closest } else { closest.trim_end_matches('\n') };
    let difference =
        if closest.split_whitespace().eq(needle.split_whitespace()) { ", and differs only in white space" } else { "" };
    format!(
        "The closest text is at line {}{difference}: {}. Copy the text exactly, as earlier operations leave it.",
        first + 1,
        quoted(closest)
    )
}

/// Suggests whole lines around the first occurrence, as few as make it unique.
pub fn widening_hint(text: &str, found: Range<usize>) -> String {
    let advice = "Include enough of the text around it to make it unique, and repeat that text in the replacement.";
    let (mut start, mut end) = (found.start, found.end);
    for round in 0..10 {
        let from = if round == 0 { start } else { text.floor_char_boundary(start.saturating_sub(1)) };
        start = text[..from].rfind('\n').map_or(0, |at| at + 1);
        if round > 0 || !text[..end].ends_with('\n') {
            end = text[end..].find('\n').map_or(text.len(), |at| end + at + 1);
        }
        let wider = &text[start..end];
        if wider.len() <= QUOTED_CHARS && text.find(wider) == text.rfind(wider) {
            return format!("{advice} For the one at line {}: {}", line_at(text, found.start), quoted(wider));
        }
    }
    advice.to_owned()
}
