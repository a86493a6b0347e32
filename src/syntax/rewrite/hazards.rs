//! When code that never runs still matters, and when a part cannot stand for the whole.

use super::conditions::{is_tested, with_parentheses};
use super::context;
use crate::syntax::survey::Span;
use crate::syntax::tables::semantics::Semantics;
use crate::syntax::tree::{Kind, Node, Role};

/// Whether something in the function, or in its file, may see its variables or its shape by other means than their names.
pub fn shows_its_variables(function: Node, semantics: &Semantics) -> bool {
    semantics.frame_readers.iter().any(|word| function.tree().text.contains(word))
        || function.words().any(|word| semantics.unprovable.iter().any(|it| it == word))
}

/// Whether the function means the same without `dead`, which never runs. `gone` is all that goes with it.
pub fn can_drop(dead: Node, gone: &Span, semantics: &Semantics) -> bool {
    let scope = dead.ancestors().find(|it| it.is_function()).unwrap_or(dead.tree().root());
    let is_own = |node: &Node| node.ancestors().find(|it| it.is_function()).is_none_or(|it| it == scope);
    for node in dead.descendants() {
        let is_declaration = matches!(node.kind(), Kind::Other | Kind::Function | Kind::Declarations);
        let first = node.words().next().unwrap_or_default();
        if is_declaration && is_own(&node) && semantics.function_wide.iter().any(|word| word == first) {
            // `yield` makes a generator. The others matter only if the code that stays has one of their names.
            if first == "yield" || declared_names(node).any(|name| is_named_outside(scope, gone, name)) {
                return false;
            }
        }
        if node.kind() == Kind::Name && !can_drop_mention(node, scope, gone, semantics) {
            return false;
        }
        if node.kind() == Kind::Tokens && semantics.infers_types && scope.kind() == Kind::Lambda {
            return false;
        }
    }
    true
}

fn declared_names(declaration: Node<'_>) -> impl Iterator<Item = &str> {
    let is_declared = move |name: &Node| match declaration.kind() {
        Kind::Function => name.parent() == Some(declaration),
        Kind::Declarations => !name.ancestors().take_while(|it| *it != declaration).chain([*name]).any(is_initialiser),
        _ => true,
    };
    declaration.descendants().filter(|it| it.kind() == Kind::Name).filter(is_declared).map(Node::text)
}

fn is_initialiser(node: Node) -> bool {
    node.role() == Role::Value && node.parent().is_some_and(|it| it.kind() == Kind::Declare)
}

fn mentions_outside<'t>(scope: Node<'t>, gone: &Span, name: &'t str) -> impl Iterator<Item = Node<'t>> {
    let gone = gone.clone();
    let is_member = |it: &Node| it.role() == Role::Name && it.parent().is_some_and(|it| it.kind() == Kind::Member);
    scope
        .descendants()
        .filter(move |it| it.kind() == Kind::Name && it.text() == name && !gone.contains(&it.span().start))
        .filter(move |it| !is_member(it))
}

fn is_named_outside(scope: Node, gone: &Span, name: &str) -> bool {
    mentions_outside(scope, gone, name).next().is_some()
}

/// Whether this mention makes the name a variable of its function, as any assignment does in Python.
fn binds(name: Node) -> bool {
    let mut target = name;
    while let Some(parent) = target.parent().filter(|it| matches!(it.kind(), Kind::List | Kind::Spread)) {
        target = parent;
    }
    let Some(parent) = target.parent() else { return false };
    let is_first = parent.children().next() == Some(target);
    match parent.kind() {
        Kind::Parameter | Kind::Function | Kind::Class => target.role() == Role::Name,
        Kind::Catch => true,
        // Rust's `mut name`.
        Kind::Other if parent.has_token("mut") => binds(parent),
        Kind::Other if parent.parent().is_some_and(|it| it.kind() == Kind::Import) => true,
        Kind::Other if parent.has_token("as") => !is_first,
        Kind::Other if parent.parent().is_some_and(|it| it.kind() == Kind::Block) => {
            parent.has_token("del") || (is_first && parent.operator().contains([':', '=']))
        }
        Kind::Other => is_first && parent.has_token(":="),
        _ => target.role() == Role::Target,
    }
}

fn can_drop_mention(name: Node, scope: Node, gone: &Span, semantics: &Semantics) -> bool {
    if semantics.assignment_declares && scope.is_function() && binds(name) {
        let mut others = mentions_outside(scope, gone, name.text()).peekable();
        let is_own = |it: &Node| it.ancestors().find(|it| it.is_function()) == Some(scope);
        if others.peek().is_some() && !others.filter(is_own).any(binds) {
            return false;
        }
    }
    if name.role() == Role::Name {
        return true;
    }
    if semantics.has_finalisers && is_last_capture(name, gone) {
        return false;
    }
    !(semantics.infers_types && context::is_open_variable(name) && is_used_elsewhere(scope, gone, name.text()))
}

/// Whether a closure holds an outer variable only because of this mention. It then decides how long the value lives.
fn is_last_capture(name: Node, gone: &Span) -> bool {
    let Some(closure) = name.ancestors().find(|it| context::is_deferred(*it)) else { return false };
    let Some(outer) = closure.ancestors().filter(|it| it.is_function()).last() else { return false };
    let goes_too = crate::syntax::survey::covers(gone, &closure.span());
    !goes_too
        && mentions_outside(outer, &closure.span(), name.text()).any(binds)
        && !is_named_outside(closure, gone, name.text())
}

/// Whether the code that stays does more with the variable than declare it.
fn is_used_elsewhere(scope: Node, gone: &Span, name: &str) -> bool {
    let tree = scope.tree();
    let around = [scope.span().start..gone.start, gone.end..scope.span().end];
    let words = around.iter().flat_map(|span| crate::syntax::surveyor::words(&tree.text[span.clone()]));
    words.filter(|(_, word)| *word == name).count() > 1
}

/// Whether `kept`, a part of `node` that alone decides its value, can stand in its place.
pub fn can_replace(node: Node, kept: Node, semantics: &Semantics) -> bool {
    if semantics.calls_take_receivers {
        return !context::takes_meaning_from_place(node, kept);
    }
    if matches!(node.kind(), Kind::Conditional | Kind::If) && context::arms_share_a_type(node, semantics) {
        if !semantics.infers_types {
            return false;
        }
        let arms = || node.children().filter(|it| it.role() != Role::Condition);
        let is_number = |arm: Node| arm.children().map(Node::kind).eq([Kind::Number]) && context::has_open_number(arm);
        let is_typed = with_parentheses(node).parent().and_then(context::written_type).is_some();
        if context::has_open_number(kept) && !is_typed && !arms().all(is_number) {
            return false;
        }
    }
    if !semantics.infers_types {
        // Java's `true && boxed` is a `boolean`, and no longer a `Boolean` that may be null.
        let is_logical = matches!(node.kind(), Kind::And | Kind::Or) && semantics.truth_runs_code;
        let unboxes = is_logical && semantics.is_static();
        return !unboxes || is_tested(node) || is_surely_primitive(kept);
    }
    // The temporaries of an operand or an arm are dropped at its end. In its new place they may live longer.
    let value = if kept.kind() == Kind::Block { kept.children().last() } else { Some(kept) };
    let Some(value) = value.filter(|it| !matches!(it.kind(), Kind::Statement | Kind::Declare)) else { return true };
    let parent = with_parentheses(node).parent().map(Node::kind);
    let ends_at_once = is_tested(node) || matches!(parent, Some(Kind::Statement | Kind::Declare));
    !context::is_used_in_place(node) && (ends_at_once || !context::has_temporaries(value))
}

fn is_surely_primitive(node: Node) -> bool {
    matches!(
        node.without_parentheses().kind(),
        Kind::Binary | Kind::Not | Kind::And | Kind::Or | Kind::True | Kind::False
    )
}
