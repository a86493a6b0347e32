//! What the prover has rules for. A function that is not admitted is never proven, and a node that is not listed must be
//! the same in both versions, token for token.

use crate::syntax::functions::Function;
use crate::syntax::rewrite::conditions::is_assignment;
use crate::syntax::rewrite::hazards::shows_its_variables;
use crate::syntax::tables::semantics::Semantics;
use crate::syntax::tree::{Kind, Node, Role};

/// Whether the rules hold in this function at all.
pub fn is_admitted(function: &Function, semantics: &Semantics) -> bool {
    if shows_its_variables(function.node, semantics) {
        return false;
    }
    // What such a declaration means depends on its block, and the rules see through blocks.
    let is_in_inner_block = |node: &Node| {
        node.parent().is_some_and(|it| it.role() != Role::Body || it.parent().is_some_and(|it| !it.is_function()))
    };
    semantics.assignment_declares || !declarations(function.body).any(|it| is_in_inner_block(&it))
}

/// The statements in `body` that declare a function, a type or an import.
pub fn declarations(body: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    body.descendants().filter(|node| {
        let is_statement = node.parent().is_some_and(|it| matches!(it.kind(), Kind::Block | Kind::Case | Kind::If));
        let is_item =
            node.kind() == Kind::Other && matches!(node.words().next(), Some("macro_rules" | "type" | "enum"));
        is_statement && (is_item || matches!(node.kind(), Kind::Function | Kind::Class | Kind::Import))
    })
}

/// Whether `node` has only the parts that the rule for its kind reads. An attribute or an annotation is none of them.
pub fn is_listed(node: Node) -> bool {
    let has_only = |roles: &[Role]| node.children().all(|child| roles.contains(&child.role()));
    match node.kind() {
        Kind::Name | Kind::String | Kind::Number | Kind::True | Kind::False | Kind::Null => {
            // A template may hold code.
            node.kind() != Kind::String || node.descendants().all(|it| it.kind() != Kind::Name)
        }
        Kind::Block | Kind::Empty | Kind::Break | Kind::Continue | Kind::Function | Kind::Lambda => true,
        Kind::Call | Kind::New | Kind::List | Kind::Map | Kind::Switch => true,
        // A pattern in Rust's `if let` binds names, and keeps its value alive.
        Kind::If => node.get(Role::Condition).is_some_and(|it| !it.words().any(|word| word == "let")),
        Kind::Conditional => has_only(&[Role::Condition, Role::Then, Role::Else]),
        Kind::Statement | Kind::Return | Kind::Not | Kind::Spread => has_only(&[Role::Value]),
        Kind::Throw => has_only(&[Role::Value]) && node.get(Role::Value).is_some(),
        // TypeScript's `a as T` has its type beside its value.
        Kind::Parenthesized => node.get(Role::Value).is_some() && node.children().next() == node.get(Role::Value),
        // `&` takes a place, and no value.
        Kind::Unary => has_only(&[Role::Value]) && !node.has_token("&"),
        Kind::Declarations => {
            node.children().all(|it| it.kind() == Kind::Declare || it.role() == Role::Type || it.text() == "final")
        }
        Kind::Declare | Kind::Assign => has_only(&[Role::Target, Role::Type, Role::Value]),
        Kind::Member => has_only(&[Role::Object, Role::Name]) && node.children().count() == 2,
        Kind::Index => has_only(&[Role::Object, Role::Value]) && node.children().count() == 2,
        Kind::And | Kind::Or => has_only(&[Role::Left, Role::Right]),
        Kind::Binary => has_only(&[Role::Left, Role::Right]) && !is_assignment(&node.operator()),
        // A computed key is converted before its value is worked out.
        Kind::Pair | Kind::NamedArgument => {
            has_only(&[Role::Name, Role::Value]) && node.get(Role::Name).is_some() && !node.has_token("[")
        }
        Kind::Loop | Kind::Try | Kind::Catch | Kind::Case => false,
        Kind::Parameter | Kind::Class | Kind::Import | Kind::Type | Kind::Tokens | Kind::Other => false,
    }
}
