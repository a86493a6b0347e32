//! Follows the table's selectors from a node to its parts and its names.

use tree_sitter::Node;

use super::grammar::Grammar;

pub fn select<'t>(node: Node<'t>, selector: &str) -> Vec<Node<'t>> {
    let mut cursor = node.walk();
    selector.split('/').fold(vec![node], |nodes, step| {
        let mut found = Vec::new();
        for node in nodes {
            match step.strip_prefix(':') {
                Some(kind) => found.extend(node.children(&mut cursor).filter(|child| child.kind() == kind)),
                None if step == "*" => found.extend(node.named_children(&mut cursor).filter(|child| !child.is_extra())),
                None => found.extend(node.children_by_field_name(step, &mut cursor).filter(Node::is_named)),
            }
        }
        found
    })
}

/// The plain names that `selector` leads to: `Cart` for `*shop.Cart[T]`.
pub fn names<'t>(grammar: &Grammar, node: Node<'t>, selector: &str) -> Vec<Node<'t>> {
    let (mut found, mut pending) = (Vec::new(), select(node, selector));
    while let Some(node) = pending.pop() {
        match grammar.rule(node).names {
            Some(selector) => pending.extend(select(node, selector)),
            None => found.push(node),
        }
    }
    found.reverse();
    found
}

/// The text of a node, which may reach past the end of a file with no final newline.
pub fn text_of<'a>(node: Node, text: &'a str) -> &'a str {
    text.get(node.start_byte()..node.end_byte().min(text.len())).unwrap_or_default()
}
