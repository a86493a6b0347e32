//! Decisions and nesting. Nothing inside a macro call counts.

use ra_ap_parser::SyntaxKind::*;

use super::parse::Node;
use crate::syntax::tally::Tally;

pub fn count(node: Node, tally: &mut Tally) {
    match node.kind() {
        TOKEN_TREE | USE | ATTR | NAME | NAME_REF | LITERAL => return,
        FN if node.has(BLOCK_EXPR) => {
            let name = node.part(NAME);
            let outer = tally.enter_function(name.map(Node::text), name.unwrap_or(node).start(), node.span().end);
            named(node, name, tally);
            return tally.leave(outer);
        }
        IMPL => return named(node, node.implemented().0.map(Node::type_name), tally),
        TRAIT | MODULE => return named(node, node.part(NAME), tally),
        IF_EXPR | WHILE_EXPR | FOR_EXPR | LOOP_EXPR => return nested(node, 1, tally),
        MATCH_EXPR => {
            let arms = node.part(MATCH_ARM_LIST).map_or(0, |list| list.operands().count());
            return nested(node, arms.saturating_sub(1), tally);
        }
        TRY_EXPR | LET_ELSE | MATCH_GUARD => tally.decide(1),
        BIN_EXPR if node.has(AMP2) || node.has(PIPE2) => tally.decide(1),
        _ => {}
    }
    children(node, tally);
}

fn children(node: Node, tally: &mut Tally) {
    for child in node.children() {
        count(child, tally);
    }
}

fn named(node: Node, name: Option<Node>, tally: &mut Tally) {
    let mark = tally.push_name(name.map(Node::text));
    children(node, tally);
    tally.pop_name(mark);
}

fn nested(node: Node, decisions: usize, tally: &mut Tally) {
    let else_if = node.after(ELSE_KW).filter(|branch| branch.kind() == IF_EXPR);
    tally.decide(decisions);
    tally.deepen();
    for child in node.children().filter(|child| Some(*child) != else_if) {
        count(child, tally);
    }
    tally.surface();
    if let Some(else_if) = else_if {
        count(else_if, tally);
    }
}
