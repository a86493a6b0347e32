//! Finds the operands whose truth steers the code. That a line has run does not show which of them decided.

use crate::syntax::tree::{Kind, Node, Role};

fn is_logical(node: Node) -> bool {
    matches!(node.kind(), Kind::And | Kind::Or | Kind::Not)
        || (node.kind() == Kind::Parenthesized && node.text().ends_with(')'))
}

/// For an operand whose truth steers the code, the whole condition that it is a part of.
pub fn whole_condition(operand: Node) -> Option<Node> {
    let is_constant = matches!(operand.kind(), Kind::True | Kind::False | Kind::Number | Kind::String | Kind::Null);
    // A pattern binds names, which a call around it would hide.
    let words: Vec<_> = operand.words().take(8).collect();
    let binds = matches!(words[..], ["let" | "if", ..])
        || words.iter().rposition(|it| *it == "instanceof").is_some_and(|at| at + 2 < words.len());
    if is_logical(operand) || is_constant || binds || operand.role() == Role::None {
        return None;
    }
    let whole = operand.ancestors().take_while(|it| is_logical(*it)).last().unwrap_or(operand);
    let is_in_choice =
        operand.ancestors().take_while(|it| is_logical(*it)).any(|it| matches!(it.kind(), Kind::And | Kind::Or));
    // The last operand of `a or b` is a value, unless it is plainly a test.
    let is_last = operand.words().count()
        + operand.tree().tokens_in(&(whole.span().start..operand.span().start)).count()
        + operand.tree().tokens_in(&(operand.span().end..whole.span().end)).take_while(|it| *it == ")").count()
        == whole.words().count();
    let is_test = operand.kind() == Kind::Binary && !operand.operator().starts_with(['+', '-', '*', '/', '%']);
    let is_negated = operand.parent().is_some_and(|it| it.kind() == Kind::Not);
    (whole.role() == Role::Condition || (is_in_choice && (!is_last || is_test || is_negated))).then_some(whole)
}

/// The truth with which an operand of `and` or `or` decides, so that leaving it out shows: false for `b` in `a && b`, and
/// for `b` in `a || !b`. `None` for what is no such operand.
pub fn deciding_truth(operand: Node) -> Option<bool> {
    whole_condition(operand)?;
    let mut is_negated = false;
    for outer in operand.ancestors().take_while(|it| is_logical(*it)) {
        match outer.kind() {
            Kind::And => return Some(is_negated),
            Kind::Or => return Some(!is_negated),
            Kind::Not => is_negated = !is_negated,
            _ => {}
        }
    }
    None
}
