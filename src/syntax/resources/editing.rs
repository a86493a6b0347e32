//! Takes names out of a file, with the commas and the empty groups that they leave, and keeps every other byte.

use super::outline::Outline;
use crate::syntax::rewrite::lines::{after_line, is_space, line_start, with_spare_lines};
use crate::syntax::rewrite::{self, Edit};
use crate::syntax::survey::Span;

impl Outline {
    fn children(&self) -> Vec<Vec<usize>> {
        let mut children = vec![Vec::new(); self.pieces.len() + 1];
        for (number, piece) in self.pieces.iter().enumerate() {
            children[piece.parent.unwrap_or(self.pieces.len())].push(number);
        }
        children
    }

    /// For each piece, whether it goes with the names that `is_dead` picks.
    fn going(&self, children: &[Vec<usize>], is_dead: &dyn Fn(usize) -> bool) -> Vec<bool> {
        let mut goes = vec![false; self.pieces.len()];
        for (number, piece) in self.pieces.iter().enumerate().rev() {
            let (selectors, others): (Vec<usize>, Vec<_>) =
                children[number].iter().partition(|it| self.pieces[**it].is_selector);
            let all_go = |pieces: &[usize]| !pieces.is_empty() && pieces.iter().all(|it| goes[*it]);
            let is_unnamed = piece.names.iter().any(|it| is_dead(*it)) && piece.heirs.iter().all(|it| is_dead(*it));
            goes[number] = is_unnamed || all_go(&selectors) || (all_go(&others) && !piece.has_content);
        }
        goes
    }

    /// The outermost pieces that go, in order.
    pub fn removed(&self, is_dead: &dyn Fn(usize) -> bool) -> Vec<Span> {
        let goes = self.going(&self.children(), is_dead);
        let is_outermost = |number: &usize| {
            let mut around = std::iter::successors(self.pieces[*number].parent, |it| self.pieces[*it].parent);
            goes[*number] && !around.any(|it| goes[it])
        };
        (0..self.pieces.len()).filter(is_outermost).map(|it| self.pieces[it].span.clone()).collect()
    }

    /// In order, and apart from each other.
    pub fn edits(&self, text: &str, is_dead: &dyn Fn(usize) -> bool) -> Vec<Edit> {
        let children = self.children();
        let goes = self.going(&children, is_dead);
        let (mut spans, mut tails, mut pending) = (Vec::new(), Vec::new(), vec![self.pieces.len()]);
        while let Some(parent) = pending.pop() {
            let mut siblings = children[parent].clone();
            pending.extend(siblings.iter().filter(|it| !goes[**it]));
            let listed: Vec<_> = siblings.iter().copied().filter(|it| self.pieces[*it].is_listed).collect();
            // The last of a list has no comma after it, so the one before it goes.
            if let Some(last_kept) = listed.iter().rposition(|it| !goes[*it])
                && let [.., last] = listed[last_kept + 1..]
                && comma_after(text, self.pieces[last].span.end).is_none()
            {
                let tail = &listed[last_kept..];
                let gap = |pair: &[usize]| &text[self.pieces[pair[0]].span.end..self.pieces[pair[1]].span.start];
                let end = self.pieces[tail[0]].span.end;
                if tail.windows(2).all(|pair| gap(pair).trim() == ",") {
                    tails.push(end..self.pieces[last].span.end);
                    siblings.retain(|it| !tail.contains(it));
                } else {
                    tails.extend(comma_after(text, end).map(|comma| comma..comma + 1));
                }
            }
            for piece in siblings.into_iter().filter(|it| goes[*it]).map(|it| &self.pieces[it]) {
                let comma = comma_after(text, piece.span.end).filter(|_| piece.is_listed);
                spans.push(piece.span.start..comma.map_or(piece.span.end, |at| at + 1));
            }
        }
        let mut spans = merged(spans, |gap| gap.trim().is_empty(), text);
        spans = spans.into_iter().map(|span| with_its_space(text, span)).chain(tails).collect();
        merged(spans, str::is_empty, text).into_iter().map(|span| (span, String::new())).collect()
    }

    pub fn without(&self, text: &str, is_dead: &dyn Fn(usize) -> bool) -> String {
        rewrite::apply(text, &self.edits(text, is_dead))
    }
}

fn comma_after(text: &str, end: usize) -> Option<usize> {
    let rest = text[end..].trim_start();
    rest.starts_with(',').then_some(text.len() - rest.len())
}

/// Sorted, with those joined that overlap or have an empty gap.
fn merged(mut spans: Vec<Span>, is_empty: fn(&str) -> bool, text: &str) -> Vec<Span> {
    spans.sort_by_key(|span| span.start);
    let mut merged: Vec<Span> = Vec::new();
    for span in spans {
        match merged.last_mut() {
            Some(last) if span.start <= last.end || is_empty(&text[last.end..span.start]) => {
                last.end = last.end.max(span.end)
            }
            _ => merged.push(span),
        }
    }
    merged
}

/// With its lines if it has them to itself, and else with the spaces after it.
fn with_its_space(text: &str, span: Span) -> Span {
    let whole = line_start(text, span.start)..after_line(text, span.end);
    let (is_first, is_last) = (is_space(&text[whole.start..span.start]), text[span.end..whole.end].trim().is_empty());
    if is_first && is_last {
        let lines = with_spare_lines(text, whole);
        // A file without a final newline stays so.
        let lacks_newline = lines.end == text.len() && !text.ends_with('\n') && lines.start > 0;
        lines.start - usize::from(lacks_newline)..lines.end
    } else if is_last {
        text[..span.start].trim_end_matches([' ', '\t']).len()..span.end
    } else {
        span.start..text.len() - text[span.end..].trim_start_matches([' ', '\t']).len()
    }
}
