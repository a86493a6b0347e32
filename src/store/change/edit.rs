//! One edit to one text. It matches regardless of line ends, and leaves every byte outside the change alone.

use memchr::memmem::Finder;

use super::closest;
use crate::base::error::{Code, Refusal, Result};
use crate::base::text::{line_at, with_lf};

/// Replaces the one occurrence of `needle` in `text`. `what` names the match in a refusal.
pub fn replace_once(text: &mut String, needle: &str, replacement: &str, what: &str) -> Result<()> {
    // A reader that knows no BOM sees it as the file's first character.
    let (needle, replacement) =
        match needle.strip_prefix('\u{FEFF}').filter(|rest| !rest.is_empty() && !text.contains(needle)) {
            Some(rest) => (rest, replacement.trim_start_matches('\u{FEFF}')),
            None => (needle, replacement),
        };
    let (plain, old, new) = (with_lf(text), with_lf(needle), with_lf(replacement));
    let finder = Finder::new(old.as_bytes());
    let next = |from: usize| finder.find(&plain.as_bytes()[from..]).map(|at| from + at);
    let mut places = std::iter::successors(next(0), |at| next(at + 1));
    let Some(start) = places.next() else {
        return Err(Refusal::new(
            Code::MatchNotFound,
            format!("{what} is not in the file"),
            closest::hint(&plain, &old),
        ));
    };
    if let Some(second) = places.next() {
        let lines: Vec<_> =
            [start, second].into_iter().chain(places).take(6).map(|at| line_at(&plain, at).to_string()).collect();
        let more = if lines.len() > 5 { " and later" } else { "" };
        let message =
            format!("{what} occurs more than once: at lines {}{more}", lines[..lines.len().min(5)].join(", "));
        return Err(Refusal::new(
            Code::MatchAmbiguous,
            message,
            closest::widening_hint(&plain, start..start + old.len()),
        ));
    }

    // Context that stays is not rewritten, so it keeps its own line ends even where they are mixed.
    let same = |(a, b): &(char, char)| a == b;
    let head: usize = old.chars().zip(new.chars()).take_while(same).map(|(c, _)| c.len_utf8()).sum();
    let tail: usize =
        old[head..].chars().rev().zip(new[head..].chars().rev()).take_while(same).map(|(c, _)| c.len_utf8()).sum();
    let range = original_offset(text, start + head)..original_offset(text, start + old.len() - tail);
    let inserted = new[head..new.len() - tail].replace('\n', line_end_near(text, range.start));
    text.replace_range(range, &inserted);
    Ok(())
}

/// The offset in `text` that `offset` has in its LF form.
fn original_offset(text: &str, offset: usize) -> usize {
    let pairs = memchr::memmem::find_iter(text.as_bytes(), b"\r\n").enumerate();
    offset + pairs.take_while(|(dropped, at)| at - dropped < offset).count()
}

/// The line end of the line at `offset`, or of the one before if that has none.
fn line_end_near(text: &str, offset: usize) -> &'static str {
    let newline = text[offset..].find('\n').map(|at| offset + at).or_else(|| text.rfind('\n'));
    match newline {
        Some(at) if text[..at].ends_with('\r') => "\r\n",
        None if text.contains('\r') => "\r",
        _ => "\n",
    }
}
