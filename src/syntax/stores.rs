//! Statements that do nothing but give a variable a value.

use super::survey::Span;
use super::tree::{Kind, Node, Role, Tree};

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Value {
    /// Made of literals, or none at all.
    Literal,
    /// Made of literals and variables.
    Plain,
    /// It reads a property, as `order.total` does, which may run code or fail.
    Property,
}

pub struct Store {
    pub statement: Span,
    pub value: Value,
}

/// The store to the name at `at`, which may be a member of `this`. `None` if its statement does anything else.
pub fn store_at(tree: &Tree, at: usize) -> Option<Store> {
    let mut target = tree.node_at(at);
    if target.role() == Role::Name {
        target = target.parent().filter(|member| member.get(Role::Object).is_some_and(|it| it.text() == "this"))?;
    }
    let is_store = |node: &Node| target.role() == Role::Target && matches!(node.kind(), Kind::Assign | Kind::Declare);
    let store = target.parent().filter(is_store)?;
    let value = store.get(Role::Value).map_or(Some(Value::Literal), value_of)?;
    // `const all: never = rest` asks the type checker a question.
    if store.get(Role::Type).is_some() && value > Value::Literal {
        return None;
    }
    let mut statement = store;
    if let Some(wrapper) = store.parent().filter(|it| matches!(it.kind(), Kind::Statement | Kind::Declarations)) {
        let is_alone = wrapper.children().filter(|it| it.kind() == store.kind()).count() == 1;
        statement = Some(wrapper).filter(|_| is_alone)?;
    }
    (statement.parent()?.kind() == Kind::Block).then(|| Store { statement: statement.span(), value })
}

/// `None` if working it out may do anything.
pub fn value_of(node: Node) -> Option<Value> {
    match node.kind() {
        // A template may hold any code.
        Kind::String if node.text().contains(['{', '`']) && node.children().next().is_some() => None,
        Kind::String | Kind::Number | Kind::True | Kind::False | Kind::Null => Some(Value::Literal),
        Kind::Name => Some(Value::Plain),
        Kind::Member => value_of(node.get(Role::Object)?).map(|_| Value::Property),
        Kind::Parenthesized => value_of(node.get(Role::Value)?),
        Kind::List | Kind::Map | Kind::Pair => {
            let mut worst = Value::Literal;
            for part in node.children() {
                let value = value_of(part)?;
                worst = if value > worst { value } else { worst };
            }
            Some(worst)
        }
        _ => None,
    }
}
