//! Takes the statements of a branch out of their block, or a whole `if` out of the code around it.

use super::Edit;
use super::conditions::is_atomic;
use super::context::has_temporaries;
use super::hazards::{can_drop, can_replace};
use super::lines::{after_line, indentation, long_strings, reindented, with_its_lines};
use crate::syntax::survey::Span;
use crate::syntax::tables::Language;
use crate::syntax::tables::semantics::Semantics;
use crate::syntax::tree::{Kind, Node, Role};

/// The statement that holds nothing but `node`, where an `if` or a `return` is an expression.
pub fn as_statement(node: Node) -> Node {
    node.parent().filter(|it| it.kind() == Kind::Statement).unwrap_or(node)
}

/// The reverse of `as_statement`.
pub fn inner(statement: Node) -> Node {
    statement.get(Role::Value).filter(|_| statement.kind() == Kind::Statement).unwrap_or(statement)
}

/// Those of a block, or else the node itself.
pub fn statements(branch: Node) -> Vec<Node> {
    if branch.kind() == Kind::Block { branch.children().collect() } else { vec![branch] }
}

/// The statements after `statement` in its block.
pub fn following(statement: Node) -> Vec<Node> {
    let siblings = statement.parent().into_iter().flat_map(Node::children);
    siblings.skip_while(|it| *it != statement).skip(1).collect()
}

/// Whether control never comes out at its end.
pub fn ends_in_jump(branch: Node) -> bool {
    let Some(last) = statements(branch).pop().map(inner) else { return false };
    match last.kind() {
        Kind::Return | Kind::Throw | Kind::Break | Kind::Continue => true,
        Kind::If => [Role::Then, Role::Else].into_iter().all(|role| last.get(role).is_some_and(ends_in_jump)),
        _ => false,
    }
}

/// Whether it has only a condition and branches, unlike `if err := f(); err != nil`.
pub fn is_plain_if(node: Node) -> bool {
    node.kind() == Kind::If && node.children().all(|it| it.role() != Role::None)
}

pub fn has_braces(branch: Node) -> bool {
    branch.kind() == Kind::Block && branch.has_token("{")
}

fn end_of_token_before(node: Node) -> usize {
    let tokens = &node.tree().tokens;
    tokens[..tokens.partition_point(|token| token.start < node.span().start)].last().map_or(0, |token| token.end)
}

/// Where a node ends, with the comment on its last line.
pub fn end_with_comment(node: Node, language: &Language) -> usize {
    let (text, end) = (&node.tree().text, node.span().end);
    let rest = text[end..after_line(text, end)].trim_end();
    if rest.trim_start().starts_with(&language.table.line_comment) { end + rest.len() } else { end }
}

/// The statements of a branch, with their comments.
pub fn contents(branch: Node, language: &Language) -> Span {
    let span = match branch.kind() {
        Kind::Block if has_braces(branch) => branch.span().start + 1..branch.span().end - 1,
        Kind::Block => end_of_token_before(branch)..end_with_comment(branch, language),
        _ => branch.span(),
    };
    let text = &branch.tree().text[span.clone()];
    let start = span.end - text.trim_start().len();
    start..start + text.trim().len()
}

/// Whether a name that `block` declares occurs around `statement`, so that the two would meet without the braces.
pub fn would_clash(block: Node, statement: Node) -> bool {
    let Some(outer) = statement.parent().filter(|_| has_braces(block)) else { return false };
    let scope = outer.parent().unwrap_or(outer).span();
    let around = [scope.start..statement.span().start, statement.span().end..scope.end];
    let mut declared = Vec::new();
    for child in block.children() {
        match child.kind() {
            Kind::Function | Kind::Class | Kind::Import => return true,
            Kind::Declare => declared.extend(child.all(Role::Target).flat_map(Node::words)),
            Kind::Declarations => {
                declared.extend(child.children().flat_map(|it| it.all(Role::Target)).flat_map(Node::words));
            }
            // Such as `var x int`, or a `let` with an `else`.
            Kind::Other => declared.extend(child.words().skip(1).take_while(|word| !matches!(*word, "=" | "{"))),
            _ => {}
        }
    }
    declared.retain(|word| word.starts_with(|first: char| first.is_alphabetic() || first == '_') && *word != "mut");
    around.iter().flat_map(|span| block.tree().tokens_in(span)).any(|word| declared.contains(&word))
}

/// Whether the statements of `branch` mean the same when they stand in place of `statement`.
pub fn can_unwrap(branch: Node, statement: Node, language: &Language) -> bool {
    // A value is dropped where its block ends.
    let is_holder = |it: Node| match it.words().next() {
        Some("let") => language.semantics().drops_values,
        Some("using" | "await") => it.kind() == Kind::Other,
        _ => false,
    };
    let drops_later = branch.children().any(is_holder) && !following(statement).is_empty() && !ends_in_jump(branch);
    // Those of the last expression of a function may outlive its variables.
    let has_tail = |last: Node| !matches!(last.kind(), Kind::Statement | Kind::Declare) && has_temporaries(last);
    let is_tail = language.semantics().drops_values && statement.kind() != Kind::Statement;
    let outlives = is_tail && branch.children().last().is_some_and(has_tail);
    !drops_later && !outlives && !would_clash(branch, statement)
}

/// The contents of `branch`, indented as `statement` is.
pub fn unwrapped(branch: Node, statement: Node, language: &Language) -> String {
    let (text, span) = (&branch.tree().text, contents(branch, language));
    let first = statements(branch).first().map_or(span.start, |it| it.span().start);
    let (from, to) = (indentation(text, first), indentation(text, statement.span().start));
    reindented(text, &span, from, to, &long_strings(branch))
}

/// Takes out a statement. A block that must not be empty gets its filler.
pub fn removal(statement: Node, language: &Language) -> Edit {
    let Some(block) = statement.parent().filter(|it| matches!(it.kind(), Kind::Block | Kind::Case)) else {
        return (statement.span(), "{}".to_owned());
    };
    match &language.family().table.cutting.empty_block {
        Some(filler) if block.children().count() == 1 && block.parent().is_some() => (statement.span(), filler.clone()),
        _ => (with_its_lines(&statement.tree().text, statement.span(), &language.table.line_comment), String::new()),
    }
}

/// Leaves of an `if` only the branch `chosen`, or nothing.
pub fn reduce_if(node: Node, chosen: Option<Node>, language: &Language) -> Option<Edit> {
    let semantics = language.semantics();
    let mut dropped = node.children().filter(|it| it.role() != Role::Condition && Some(*it) != chosen);
    if !is_plain_if(node) || !dropped.all(|arm| can_drop(arm, &arm.span(), semantics)) {
        return None;
    }
    if chosen.is_some_and(|chosen| !can_replace(node, chosen, semantics)) {
        return None;
    }
    if node.role() == Role::Else && node.parent()?.kind() == Kind::If {
        return reduce_else_if(node, chosen, language);
    }
    let statement = as_statement(node);
    let Some(chosen) = chosen.filter(|it| !contents(*it, language).is_empty()) else {
        return Some(removal(statement, language));
    };
    if chosen.kind() == Kind::If && chosen.role() == Role::Else {
        let rest = chosen.text().strip_prefix("el").unwrap_or(chosen.text());
        return Some((node.span(), rest.to_owned()));
    }
    let is_listed = matches!(statement.parent()?.kind(), Kind::Block | Kind::Case) && statement.role() != Role::Body;
    if !is_listed {
        return Some((node.span(), as_value(node, chosen).to_owned()));
    }
    if !can_unwrap(chosen, statement, language) {
        return Some((node.span(), chosen.text().to_owned()));
    }
    let (mut text, rest) = (unwrapped(chosen, statement, language), following(statement));
    let ends_in_value = statements(chosen).pop().filter(|last| !last.text().ends_with([';', '}']));
    if let Some(last) = ends_in_value.filter(|_| language.references().has_tail_values && statement != node) {
        text.insert(text.len() - (contents(chosen, language).end - last.span().end), ';');
    }
    // What can no longer be reached goes too: some compilers refuse it.
    let unreached = statement.span().end..rest.last().unwrap_or(&statement).span().end;
    let can_go = |it: &Node| {
        // A closure above may name what is declared there.
        let declares = matches!(it.kind(), Kind::Function | Kind::Class | Kind::Import) || is_hoisted(*it, semantics);
        !declares && can_drop(*it, &unreached, semantics)
    };
    let last = match rest.last() {
        Some(last) if ends_in_jump(chosen) && rest.iter().all(can_go) => last,
        _ => &statement,
    };
    let end =
        if has_braces(chosen) && *last == statement { last.span().end } else { end_with_comment(*last, language) };
    Some((statement.span().start..end, text))
}

fn is_hoisted(statement: Node, semantics: &Semantics) -> bool {
    let first = statement.words().next().unwrap_or_default();
    // A label may be the target of a `goto`.
    let is_labelled = statement.kind() == Kind::Other && statement.has_token(":") && semantics.is_static();
    is_labelled || semantics.hoisted.iter().any(|word| word == first)
}

/// The text of a branch, for an `if` that gives a value or is the whole body of a loop.
fn as_value<'t>(node: Node<'t>, branch: Node<'t>) -> &'t str {
    let stands_alone = node.parent().is_some_and(|it| !matches!(it.kind(), Kind::Binary | Kind::Unary | Kind::Not))
        && node.role() != Role::Object;
    match statements(branch)[..] {
        [only]
            if !only.text().ends_with(';')
                && (is_atomic(only) || stands_alone)
                && node.tree().text[branch.span()].trim_matches(['{', '}']).trim() == only.text() =>
        {
            only.text()
        }
        _ => branch.text(),
    }
}

fn reduce_else_if(node: Node, chosen: Option<Node>, language: &Language) -> Option<Edit> {
    let (text, before) = (&node.tree().text, node.parent()?.get(Role::Then)?);
    let is_indented = node.text().starts_with("elif");
    let Some(chosen) = chosen else {
        let start = if is_indented { end_with_comment(before, language) } else { before.span().end };
        return Some((
            start..if is_indented { end_with_comment(node, language) } else { node.span().end },
            String::new(),
        ));
    };
    if is_indented && chosen.kind() == Kind::Block {
        return Some((node.span(), format!("else:{}", &text[end_of_token_before(chosen)..chosen.span().end])));
    }
    Some((node.span(), chosen.text().to_owned()))
}
