//! The one pass over a tree. It keeps its own stack, so depth costs no recursion.

use std::ops::Range;

use tree_sitter::Node;

use super::grammar::{Grammar, Rule, role};
use super::select::{names, text_of};
use crate::syntax::limits::{self, Unmeasurable};
use crate::syntax::source::Source;
use crate::syntax::tally::{Scope, Tally};

#[derive(Default)]
pub struct Walked {
    pub tally: Tally,
    pub ignored: Vec<Range<usize>>,
    pub atoms: Vec<Range<usize>>,
    pub tokens: Vec<Range<usize>>,
    pub imports: Vec<String>,
}

/// An open node, with what must be undone when it ends.
struct Frame<'t> {
    node: Node<'t>,
    kind: u16,
    roles: u16,
    outer: Option<Scope>,
    name_mark: Option<usize>,
    seen_arm: bool,
}

struct Walker<'a, 't> {
    grammar: &'a Grammar,
    source: Source<'a>,
    open: Vec<Frame<'t>>,
    opaque: usize,
    last_token: u16,
    walked: Walked,
}

/// Where the text could hold something that counts, from the end to the start.
struct Signs(Vec<usize>);

impl Signs {
    /// `None` if every node has to be seen.
    fn new(grammar: &Grammar, source: Source, root: Node) -> Option<Signs> {
        let searcher = grammar.signs.as_ref().filter(|_| !source.is_full() && !root.has_error())?;
        let mut places: Vec<_> = searcher.find_iter(source.text).map(|found| found.start()).collect();
        places.extend(memchr::memchr_iter(b'\n', source.text.as_bytes()));
        places.sort_by(|a, b| b.cmp(a));
        Some(Signs(places))
    }

    /// Nodes must come in the order of their starts.
    fn any_in(&mut self, node: Node) -> bool {
        let start = node.start_byte();
        while self.0.pop_if(|at| *at < start).is_some() {}
        self.0.last().is_some_and(|at| *at < node.end_byte())
    }
}

pub fn walk(grammar: &Grammar, source: Source, root: Node) -> Result<Walked, Unmeasurable> {
    let mut walker = Walker { grammar, source, open: Vec::new(), opaque: 0, last_token: 0, walked: Walked::default() };
    let (mut cursor, mut signs) = (root.walk(), Signs::new(grammar, source, root));
    loop {
        let node = cursor.node();
        let kind = node.kind_id();
        let rule = grammar.rule_by_id(kind);
        let roles = walker.roles(node, rule);
        if roles & role::COMMENT != 0 {
            walker.walked.ignored.push(node.byte_range());
        } else {
            walker.count(roles);
            let is_worth_entering =
                roles & role::ATOM == 0 && (roles != 0 || signs.as_mut().is_none_or(|it| it.any_in(node)));
            if is_worth_entering && cursor.goto_first_child() {
                if walker.open.len() >= limits::DEPTH {
                    return Err(Unmeasurable::TooDeep);
                }
                walker.enter(node, kind, rule, roles);
                continue;
            }
            walker.last_token = kind;
            walker.walked.atoms.extend((roles & role::ATOM != 0).then(|| node.byte_range()));
            if source.is_full() {
                walker.walked.tokens.push(node.byte_range());
            }
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return Ok(walker.walked);
            }
            walker.leave();
        }
    }
}

impl<'t> Walker<'_, 't> {
    fn roles(&self, node: Node, rule: &Rule) -> u16 {
        let mut roles = rule.roles;
        for (ancestors, role) in &rule.roles_below {
            let open = self.open.iter().rev().take(ancestors.len()).map(|frame| &frame.kind);
            if ancestors.iter().rev().eq(open) {
                roles |= role;
            }
        }
        let alone = || self.open.last().is_some_and(|parent| parent.node.byte_range() == node.byte_range());
        if roles & role::DOCSTRING != 0 && alone() { role::COMMENT } else { roles }
    }

    fn count(&mut self, roles: u16) {
        if roles & (role::DECISION | role::ARM | role::DEFAULT) == 0 || self.opaque > 0 {
            return;
        }
        let first_arm = roles & role::ARM != 0
            && self.open.last_mut().is_some_and(|parent| !std::mem::replace(&mut parent.seen_arm, true));
        if roles & role::DEFAULT != 0 {
            self.walked.tally.take_back();
        } else if !first_arm {
            self.walked.tally.decide(1);
        }
    }

    fn enter(&mut self, node: Node<'t>, kind: u16, rule: &Rule, mut roles: u16) {
        let (grammar, text) = (self.grammar, self.source.text);
        let tally = &mut self.walked.tally;
        let (mut outer, mut name_mark) = (None, None);
        if let Some(selector) = rule.owner {
            name_mark = Some(tally.push_name(names(grammar, node, selector).first().map(|&name| text_of(name, text))));
        }
        if roles & role::FUNCTION != 0 && has_body(node) {
            let given = || {
                let parent = self.open.last()?;
                parent.node.child_by_field_name(grammar.rule_by_id(parent.kind).named_by?)
            };
            let own = node.child_by_field_name("name");
            let name = own.or_else(given).map(|name| text_of(name, text));
            outer = Some(tally.enter_function(name, own.unwrap_or(node).start_byte(), node.end_byte()));
            name_mark.get_or_insert(tally.push_name(name));
        } else if roles & role::OUTSIDE != 0 {
            outer = Some(tally.enter_outside());
        }
        if roles & role::NESTING != 0 && grammar.else_if != Some((self.last_token, kind)) {
            tally.deepen();
        } else {
            roles &= !role::NESTING;
        }
        self.opaque += usize::from(roles & role::OPAQUE != 0);
        if let Some(selector) = rule.import.filter(|_| self.source.is_full()) {
            self.walked
                .imports
                .extend(names(grammar, node, selector).into_iter().map(|name| text_of(name, text).to_owned()));
        }
        self.open.push(Frame { node, kind, roles, outer, name_mark, seen_arm: false });
    }

    fn leave(&mut self) {
        let Some(frame) = self.open.pop() else { return };
        let tally = &mut self.walked.tally;
        self.opaque -= usize::from(frame.roles & role::OPAQUE != 0);
        if frame.roles & role::NESTING != 0 {
            tally.surface();
        }
        if let Some(outer) = frame.outer {
            tally.leave(outer);
        }
        if let Some(mark) = frame.name_mark {
            tally.pop_name(mark);
        }
    }
}

/// An abstract or external function has a name but no body. An initialiser block has neither field.
fn has_body(node: Node) -> bool {
    node.child_by_field_name("body").is_some() || node.child_by_field_name("name").is_none()
}
