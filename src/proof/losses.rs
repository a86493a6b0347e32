//! What a rewritten function no longer has. Passing tests say little about such a change.

use std::collections::HashSet;
use std::fmt;

use super::Pair;
use super::machine::Routine;
use crate::syntax::tree::{Kind, Node, Role};

#[derive(Clone, Debug, PartialEq)]
pub enum Loss {
    Condition,
    /// To a member, or one that resets a variable.
    Assignment,
    Call(String),
    ErrorType(String),
}

impl fmt::Display for Loss {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Loss::Condition => write!(formatter, "a condition"),
            Loss::Assignment => write!(formatter, "an assignment"),
            Loss::Call(name) => write!(formatter, "a call of `{name}`"),
            Loss::ErrorType(name) => write!(formatter, "the error type `{name}`"),
        }
    }
}

#[derive(Default)]
struct Contents<'t> {
    conditions: usize,
    assignments: usize,
    calls: Vec<&'t str>,
    error_types: HashSet<&'t str>,
}

impl<'t> Contents<'t> {
    /// What only one version has as a function of its own counts where it is called.
    fn add(&mut self, routine: &Routine<'t>, helpers: &[&Routine<'t>]) {
        for node in routine.function.body.descendants() {
            match node.kind() {
                Kind::If | Kind::Conditional | Kind::Loop => self.conditions += 1,
                Kind::And | Kind::Or => self.conditions += node.all(Role::Right).count(),
                Kind::Case => self.conditions += node.all(Role::Target).count().max(1),
                Kind::Catch => {
                    let head =
                        node.tree().tokens_in(&(node.span().start..node.get(Role::Body).unwrap_or(node).span().start));
                    self.error_types.extend(head.filter(|word| word.starts_with(char::is_uppercase)));
                    self.conditions += 1;
                }
                Kind::Throw => self.error_types.extend(node.words().find(|word| word.starts_with(char::is_uppercase))),
                Kind::Assign => self.assignments += usize::from(is_state_change(node)),
                Kind::Call => self.add_call(node, helpers),
                Kind::Unary | Kind::Other => {
                    self.calls.extend(["await", "with", "defer", "?"].into_iter().filter(|word| node.has_token(word)));
                    self.conditions += usize::from(node.has_token("??") || node.has_token("?."));
                }
                _ => {}
            }
        }
    }

    fn add_call(&mut self, call: Node<'t>, helpers: &[&Routine<'t>]) {
        let name = call.callee().map(|(_, name)| name).or(call.get(Role::Callee)).map_or("", Node::text);
        match helpers.iter().find(|helper| helper.function.name == name) {
            Some(helper) => self.add(helper, &[]),
            None => self.calls.push(name),
        }
    }
}

fn is_state_change(assignment: Node) -> bool {
    let is_constant = |value: Node| value.descendants().all(|it| it.kind() != Kind::Name);
    assignment.all(Role::Target).any(|it| it.kind() != Kind::Name) || assignment.all(Role::Value).any(is_constant)
}

pub(super) fn find<'t>(pair: &Pair<'t>, all: &[Pair<'t>]) -> Option<Loss> {
    let removed: Vec<_> = all.iter().filter(|it| it.new.is_none()).filter_map(|it| it.old.as_ref()).collect();
    let added: Vec<_> = all.iter().filter(|it| it.old.is_none()).filter_map(|it| it.new.as_ref()).collect();
    let (mut old, mut new) = (Contents::default(), Contents::default());
    old.add(pair.old.as_ref()?, &removed);
    new.add(pair.new.as_ref()?, &added);
    if let Some(name) = old.error_types.difference(&new.error_types).min() {
        return Some(Loss::ErrorType((*name).to_owned()));
    }
    let count = |calls: &[&str], name: &str| calls.iter().filter(|it| **it == name).count();
    if let Some(name) = old.calls.iter().find(|name| count(&new.calls, name) < count(&old.calls, name)) {
        return Some(Loss::Call((*name).to_owned()));
    }
    let assignment = (new.assignments < old.assignments).then_some(Loss::Assignment);
    (new.conditions < old.conditions).then_some(Loss::Condition).or(assignment)
}
