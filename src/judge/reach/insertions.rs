//! Puts texts around the parts of a source text, so that they nest as those parts do.

use std::cmp::Reverse;

use crate::syntax::survey::Span;

/// At one offset, what closes comes first, from the inside out, and what opens comes last, from the outside in.
#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
enum Slot {
    Close { length: usize, order: Reverse<usize> },
    Point { order: usize },
    Open { length: Reverse<usize>, order: usize },
}

#[derive(Default)]
pub struct Insertions {
    texts: Vec<(usize, Slot, String)>,
    removals: Vec<Span>,
}

impl Insertions {
    pub fn is_empty(&self) -> bool {
        self.texts.is_empty()
    }

    /// Of two around the same span, the earlier is the outer.
    pub fn wrap(&mut self, span: Span, before: impl Into<String>, after: impl Into<String>) {
        if span.is_empty() {
            return self.insert(span.start, before.into() + &after.into());
        }
        let (length, order) = (span.len(), self.texts.len());
        self.texts.push((span.start, Slot::Open { length: Reverse(length), order }, before.into()));
        self.texts.push((span.end, Slot::Close { length, order: Reverse(order) }, after.into()));
    }

    pub fn insert(&mut self, at: usize, text: impl Into<String>) {
        self.texts.push((at, Slot::Point { order: self.texts.len() }, text.into()));
    }

    pub fn remove(&mut self, span: Span) {
        self.removals.push(span);
    }

    pub fn is_removed(&self, at: usize) -> bool {
        self.removals.iter().any(|span| span.contains(&at))
    }

    /// The part `span` of `source`, with all that goes into it.
    pub fn apply(mut self, source: &str, span: Span) -> String {
        self.texts.retain(|(at, ..)| (span.start..=span.end).contains(at));
        self.texts.push((span.end, Slot::Open { length: Reverse(0), order: usize::MAX }, String::new()));
        self.texts.sort();
        self.removals.sort_by_key(|it| it.start);
        let mut removals = self.removals.iter().filter(|it| it.start >= span.start).peekable();
        let (mut text, mut done) = (String::new(), span.start);
        for (at, _, inserted) in &self.texts {
            while let Some(removed) = removals.next_if(|it| it.start < *at) {
                text += &source[done..removed.start.max(done)];
                done = done.max(removed.end);
            }
            text += &source[done..done.max(*at)];
            text += inserted;
            done = done.max(*at);
        }
        text
    }
}
