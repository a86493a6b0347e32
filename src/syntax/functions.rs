//! The outermost functions of a tree, each with a name by which it can be found in another version of the file.

use std::collections::HashMap;

use super::survey::Span;
use super::tree::{Kind, Node, Role, Tree};

pub struct Function<'t> {
    pub name: &'t str,
    /// The type that it belongs to, or nothing.
    pub owner: String,
    /// How many functions before it have the same owner and name, as overloads do.
    pub ordinal: usize,
    pub node: Node<'t>,
    pub body: Node<'t>,
    /// With all that declares it, such as `export const name =`.
    pub span: Span,
}

impl<'t> Function<'t> {
    pub fn qualified(&self) -> String {
        if self.owner.is_empty() { self.name.to_owned() } else { format!("{}.{}", self.owner, self.name) }
    }

    pub fn is_namesake_of(&self, other: &Function) -> bool {
        (self.name, &self.owner, self.ordinal) == (other.name, &other.owner, other.ordinal)
    }

    /// The tokens before its body.
    pub fn head(&self) -> impl Iterator<Item = &'t str> + use<'t> {
        self.node.tree().tokens_in(&(self.span.start..self.body.span().start))
    }

    /// Its text without the white space at the ends of lines. Indentation is kept, as it can have a meaning.
    pub fn lines(&self) -> impl Iterator<Item = &'t str> + use<'t> {
        self.node.tree().text[self.span.clone()].lines().map(str::trim_end).filter(|line| !line.is_empty())
    }
}

pub fn outermost(tree: &Tree) -> Vec<Function<'_>> {
    let mut functions = Vec::new();
    let mut counts = HashMap::new();
    let mut done = 0;
    for node in tree.root().descendants() {
        let Some(body) = node.get(Role::Body).filter(|_| node.is_function() && node.span().start >= done) else {
            continue;
        };
        done = node.span().end;
        let (name, owner) = (name_of(node), owner_of(node));
        let count = counts.entry((name, owner.clone())).or_insert(0);
        functions.push(Function { name, owner, ordinal: *count, node, body, span: declaration(node).span() });
        *count += 1;
    }
    functions
}

/// A function's own name, or that of the variable, key or member that holds it.
pub fn name_of(function: Node<'_>) -> &str {
    // Brackets and casts change nothing about who holds it.
    let value = function.ancestors().take_while(|it| it.kind() == Kind::Parenthesized).last().unwrap_or(function);
    let holder =
        value.parent().filter(|it| matches!(it.kind(), Kind::Declare | Kind::Assign | Kind::Pair | Kind::Other));
    let given = holder.and_then(|holder| {
        let place = holder.children().find(|it| *it != value && matches!(it.kind(), Kind::Name | Kind::Member))?;
        Some(place.get(Role::Name).unwrap_or(place))
    });
    function.get(Role::Name).or(given).map_or("<anonymous>", Node::text)
}

pub fn owner_of(function: Node) -> String {
    if let Some(receiver) = function.get(Role::Object).and_then(|it| it.get(Role::Type)) {
        return receiver.words().find(|word| *word != "*").unwrap_or_default().to_owned();
    }
    let Some(class) = function.ancestors().find(|it| it.kind() == Kind::Class) else { return String::new() };
    // A Rust `impl` has no name, and its type comes after its trait.
    let name = class.get(Role::Name).or_else(|| class.children().filter(|it| it.kind() == Kind::Type).last());
    name.and_then(|name| name.text().split('<').next()).unwrap_or_default().to_owned()
}

/// The outermost node that does nothing but declare the function.
fn declaration(function: Node) -> Node {
    let mut node = function;
    while let Some(parent) = node.parent() {
        let is_holder = match parent.kind() {
            Kind::Declare | Kind::Assign | Kind::Statement | Kind::Pair => true,
            Kind::Declarations => parent.children().count() == 1,
            // A method, a field or an `export`.
            Kind::Other => {
                parent.parent().is_some() && parent.children().all(|it| it == node || it.kind() == Kind::Name)
            }
            _ => false,
        };
        if !is_holder || node.tree().tokens_in(&(node.span().end..parent.span().end)).any(|word| word != ";") {
            break;
        }
        node = parent;
    }
    node
}
