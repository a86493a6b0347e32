//! Cognitive complexity, by SonarSource's definition: each break in the flow costs one, and more the deeper it is nested.

use super::tree::{Kind, Node, Role};

/// That of a function with the functions inside it, or of a whole file.
pub fn complexity(node: Node) -> u32 {
    let mut total = 0;
    // Each node with its nesting, and whether it is inside a function.
    let mut pending = vec![(node, 0, false)];
    while let Some((node, nesting, is_inside)) = pending.pop() {
        total += cost(node, nesting);
        if node.kind() == Kind::Function && calls_itself(node) {
            total += 1;
        }
        for child in node.children() {
            let is_nested = match node.kind() {
                Kind::If => matches!(child.role(), Role::Then | Role::Else) && !is_else_if(child),
                Kind::Conditional => child.role() != Role::Condition,
                Kind::Loop | Kind::Catch => child.role() == Role::Body,
                Kind::Switch => child.kind() == Kind::Case,
                Kind::Function | Kind::Lambda => is_inside,
                _ => false,
            };
            pending.push((child, nesting + u32::from(is_nested), is_inside || node.is_function()));
        }
    }
    total
}

fn is_else_if(node: Node) -> bool {
    node.kind() == Kind::If && node.role() == Role::Else
}

fn cost(node: Node, nesting: u32) -> u32 {
    match node.kind() {
        Kind::If => {
            let has_plain_else = node.get(Role::Else).is_some_and(|otherwise| !is_else_if(otherwise));
            u32::from(has_plain_else) + if is_else_if(node) { 1 } else { 1 + nesting }
        }
        Kind::Conditional | Kind::Loop | Kind::Switch | Kind::Catch => 1 + nesting,
        // A run of one operator counts once.
        Kind::And | Kind::Or => {
            let outer = node.ancestors().find(|outer| outer.kind() != Kind::Parenthesized);
            u32::from(outer.is_none_or(|outer| outer.kind() != node.kind()))
        }
        Kind::Other if node.children().count() == 2 && node.has_token("??") => 1,
        // Only a jump to a label.
        Kind::Break | Kind::Continue => u32::from(node.words().nth(1).is_some_and(|word| word != ";")),
        _ => 0,
    }
}

fn calls_itself(function: Node) -> bool {
    let Some(name) = function.get(Role::Name) else { return false };
    let is_own = |object: Node| matches!(object.text(), "self" | "this");
    let mut callees = function.descendants().filter(|node| node.kind() == Kind::Call).filter_map(Node::callee);
    callees.any(|(object, callee)| callee.text() == name.text() && object.is_none_or(is_own))
}
