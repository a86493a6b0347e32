//! Conditions: where they stand, whether they can be left out, and their opposites.

use super::context;
use crate::syntax::survey::Span;
use crate::syntax::tables::semantics::Semantics;
use crate::syntax::tree::{Kind, Node, Role};

const EQUALITIES: [&str; 6] = ["==", "!=", "===", "!==", "is", "is not"];

/// The node with the brackets around it.
pub fn with_parentheses(mut node: Node) -> Node {
    while let Some(parent) = node.parent().filter(|it| it.kind() == Kind::Parenthesized && node.role() == Role::Value) {
        node = parent;
    }
    node
}

/// Whether only the truth of its value matters.
pub fn is_tested(node: Node) -> bool {
    let node = with_parentheses(node);
    match node.parent().map(|parent| (parent, parent.kind())) {
        Some((_, Kind::Not)) => true,
        Some((parent, Kind::And | Kind::Or)) => is_tested(parent),
        _ => node.role() == Role::Condition,
    }
}

/// Whether a literal in its place would choose a branch.
pub fn decides(node: Node) -> bool {
    let node = with_parentheses(node);
    match node.parent().map(|parent| (parent, parent.kind())) {
        Some((parent, Kind::Not)) => decides(parent),
        Some((parent, Kind::And | Kind::Or)) => node.role() == Role::Left || decides(parent),
        Some((parent, Kind::Binary)) => {
            let is_equality = EQUALITIES.contains(&parent.operator().as_str());
            let has_literal = parent.children().any(|it| it != node && super::literal::Literal::of(it).is_some());
            is_equality && has_literal && decides(parent)
        }
        Some((_, Kind::If | Kind::Conditional)) => node.role() == Role::Condition,
        _ => false,
    }
}

/// Whether a condition can be left out, as working it out runs no code and cannot fail. Reading a member can do both, and
/// so can an operator on a value of unknown type.
pub fn is_pure(node: Node, semantics: &Semantics) -> bool {
    match node.kind() {
        Kind::True | Kind::False => true,
        Kind::Name => is_declared(node, semantics) && (!semantics.truth_runs_code || is_plain(node, semantics)),
        Kind::Binary => {
            let operator = node.operator();
            let operator = semantics.opposites.get(&operator).unwrap_or(&operator);
            let is_operand = |it: Node| is_literal(it) || (it.kind() == Kind::Name && is_declared(it, semantics));
            let is_null_test = operator == "=="
                && !semantics.overloads_inequality
                && node.children().any(|it| it.kind() == Kind::Null);
            let compares_plainly = matches!(operator.as_str(), "==" | "<" | "<=" | ">" | ">=")
                && node.children().all(|it| is_plain(it, semantics));
            node.children().all(is_operand)
                && (semantics.identities.contains(operator) || is_null_test || compares_plainly)
        }
        Kind::Not | Kind::And | Kind::Or => node.children().all(|it| is_pure(it, semantics)),
        Kind::Parenthesized => node.get(Role::Value).is_some_and(|it| is_pure(it, semantics)),
        _ => false,
    }
}

/// As `=` and `+=`.
pub fn is_assignment(operator: &str) -> bool {
    operator.ends_with('=') && !matches!(operator, "==" | "!=" | "<=" | ">=" | "===" | "!==")
}

pub fn is_literal(node: Node) -> bool {
    matches!(node.kind(), Kind::String | Kind::Number | Kind::True | Kind::False | Kind::Null)
        && node.descendants().all(|it| it.kind() != Kind::Name)
}

/// Whether reading the name cannot fail. A compiler sees to that, and so does a declaration before it.
fn is_declared(name: Node, semantics: &Semantics) -> bool {
    semantics.is_static() || (context::declaration_of(name).is_some() && !may_be_deleted(name))
}

/// Whether Python's `del` takes the variable away somewhere in its function, after which reading it fails.
pub fn may_be_deleted(name: Node) -> bool {
    let deletes = |it: Node| it.text() == name.text() && it.ancestors().take(2).any(|it| it.has_token("del"));
    let function = name.ancestors().filter(|it| it.is_function()).last();
    function.is_some_and(|it| it.descendants().any(deletes))
}

/// Whether it is a literal, or a variable of a type on which no operator runs code.
pub fn is_plain(node: Node, semantics: &Semantics) -> bool {
    let is_plain_type = |name: &str| semantics.plain_types.iter().any(|plain| plain == name);
    is_literal(node) || (node.kind() == Kind::Name && context::evident_type(node, semantics).is_some_and(is_plain_type))
}

/// Whether `!=` in place of the comparison's `==`, or the other way round, is sure to give the opposite.
pub fn has_opposite(comparison: Node, semantics: &Semantics) -> bool {
    !semantics.overloads_inequality
        || !matches!(comparison.operator().as_str(), "==" | "!=")
        || comparison.children().all(|it| is_plain(it, semantics))
}

/// Whether it needs no brackets, wherever it stands.
pub fn is_atomic(node: Node) -> bool {
    let is_bracketed = node.kind() == Kind::Parenthesized && node.has_token("(");
    is_bracketed
        || matches!(
            node.kind(),
            Kind::Name | Kind::Member | Kind::Call | Kind::Index | Kind::String | Kind::True | Kind::False | Kind::Null
        )
}

/// The stretches of `node` between those of its own tokens that are `separators`. Each keeps its brackets.
pub fn parts(node: Node, separators: &[&str]) -> Vec<Span> {
    let text = &node.tree().text;
    let ends = node.own_tokens().into_iter().filter(|token| separators.contains(&&text[(*token).clone()])).cloned();
    let (mut parts, mut start) = (Vec::new(), node.span().start);
    for end in ends.chain(std::iter::once(node.span().end..node.span().end)) {
        let part = &text[start..end.start];
        let first = end.start - part.trim_start().len();
        parts.push(first..first + part.trim().len());
        start = end.end;
    }
    parts
}

/// The opposite condition, if that reads as well. `a < b` has none, as neither it nor `a >= b` holds for a NaN.
pub fn negated(condition: Node, semantics: &Semantics) -> Option<String> {
    match condition.kind() {
        Kind::Not => {
            let inner = condition.get(Role::Value)?;
            let is_bracketed = inner.kind() == Kind::Parenthesized && inner.has_token("(");
            Some(if is_bracketed { inner.get(Role::Value)? } else { inner }.text().to_owned())
        }
        Kind::Binary if !has_opposite(condition, semantics) => None,
        Kind::Binary => {
            let operator = condition.operator();
            let mut pairs = semantics.opposites.iter().flat_map(|(one, other)| [(one, other), (other, one)]);
            let (_, opposite) = pairs.find(|(one, _)| **one == operator)?;
            let words: Vec<_> = operator.split(' ').collect();
            let (sides, text) = (parts(condition, &words), &condition.tree().text);
            Some(format!("{} {opposite} {}", &text[sides.first()?.clone()], &text[sides.last()?.clone()]))
        }
        _ => is_atomic(condition).then(|| format!("{}{}", semantics.not, condition.text())),
    }
}
