//! Widens removed code to its lines, its comments and the blank lines that it leaves spare, so that the result needs
//! no formatter.

use std::sync::LazyLock;

use regex::Regex;

use crate::graph::index::File;
use crate::syntax::rewrite::Edit;
use crate::syntax::rewrite::lines::{after_line, is_space, line_start, with_spare_lines};
use crate::syntax::survey::{Kind, Span, Survey};
use crate::syntax::tables::COMMON;

/// In order, and apart from each other.
pub fn edits(file: &File, mut removed: Vec<Span>, mut edits: Vec<Edit>) -> Vec<Edit> {
    let (survey, text) = (file.in_full(), file.survey.text.as_str());
    removed.sort_by_key(|span| span.start);
    removed.dedup_by(|next, last| {
        (next.start <= last.end || is_space(&text[last.end..next.start])) && {
            last.end = last.end.max(next.end);
            true
        }
    });
    let mut lines: Vec<Span> = Vec::new();
    for span in &removed {
        match whole_lines(survey, span) {
            Some(whole) => lines.push(comments_above(survey, span, &whole, &removed)..whole.end),
            None => edits.push((within_line(text, span), String::new())),
        }
    }
    lines.dedup_by(|next, last| {
        (next.start <= last.end || text[last.end..next.start].trim().is_empty()) && {
            last.end = next.end;
            true
        }
    });
    edits.extend(lines.into_iter().map(|span| (with_spare_lines(text, span), String::new())));
    edits.sort_by_key(|(span, _)| (span.start, !span.is_empty()));
    edits.dedup_by(|(next, inserted), (last, text)| {
        next.start < last.end && {
            // An insertion into removed lines takes their place.
            if next.start == next.end {
                text.push_str(inserted);
            }
            last.end = last.end.max(next.end);
            true
        }
    });
    edits
}

/// The lines of `span`, if no other code stands on them.
fn whole_lines(survey: &Survey, span: &Span) -> Option<Span> {
    let text = &survey.text;
    let whole = line_start(text, span.start)..after_line(text, span.end);
    let cuts_comment =
        survey.comments.iter().any(|it| it.start < whole.end && it.start >= span.end && it.end > whole.end);
    (is_space(&text[whole.start..span.start]) && survey.tokens_in(&(span.end..whole.end)).is_empty() && !cuts_comment)
        .then_some(whole)
}

/// With the space on one side of it.
fn within_line(text: &str, span: &Span) -> Span {
    let (before, after) =
        (text[..span.start].trim_end_matches([' ', '\t']), text[span.end..].trim_start_matches([' ', '\t']));
    let ends_list = after.is_empty() || after.starts_with(['\n', ',', ';', ')', '}']);
    if text[span.clone()].starts_with(',') || ends_list {
        before.len()..span.end
    } else {
        span.start..text.len() - after.len()
    }
}

/// Where the comments start that are about this code and nothing else.
fn comments_above(survey: &Survey, span: &Span, whole: &Span, removed: &[Span]) -> usize {
    static STANDING: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(&COMMON.standing_comments).expect("the patterns in grammars/ are valid"));
    let text = &survey.text;
    let mut start = whole.start;
    // Above one of several lines in a row, a plain comment may be about them all.
    let next = survey.tokens.get(survey.tokens_in(whole).end).filter(|it| it.start < after_line(text, whole.end));
    let heads_more = next.is_some_and(|it| {
        !removed.iter().any(|span| span.contains(&it.start)) && !text[it.clone()].starts_with([')', '}'])
    }) && !survey
        .definitions
        .iter()
        .any(|it| it.extent.start == span.start && matches!(it.kind, Kind::Function | Kind::Type));
    for comment in survey.comments[..survey.comments.partition_point(|it| it.start < whole.start)].iter().rev() {
        let (spelled, first) = (text[comment.clone()].trim_end(), line_start(text, comment.start));
        if after_line(text, comment.start + spelled.len()) != start
            || !is_space(&text[first..comment.start])
            || !spelled.starts_with(['#', '/'])
        {
            break;
        }
        let is_doc = spelled.starts_with("///") || spelled.starts_with("/**");
        if STANDING.is_match(spelled) {
            // The plain lines below it may be the rest of a licence.
            return if is_doc
                || text[start..].trim_start().starts_with("/**")
                || text[start..].trim_start().starts_with("///")
            {
                start
            } else {
                whole.start
            };
        }
        if !is_doc && (heads_more || first == 0) {
            return if first == 0 { whole.start } else { start };
        }
        start = first;
    }
    start
}
