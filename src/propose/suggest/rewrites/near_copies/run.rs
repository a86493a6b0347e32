//! A row of statements in a function, which could move into a helper.

use std::hash::{DefaultHasher, Hash, Hasher};

use crate::syntax::rewrite::lines::long_strings;
use crate::syntax::survey::Span;
use crate::syntax::tree::{Kind, Node, Role};

/// These mean something else in another function.
const UNMOVABLE: [&str; 12] =
    ["yield", "super", "arguments", "locals", "vars", "eval", "nonlocal", "global", "del", "var", "using", "cls"];

pub struct Run<'t> {
    pub statements: Vec<Node<'t>>,
    pub span: Span,
    /// The innermost one around it.
    pub function: Node<'t>,
    /// Nothing follows it in that function.
    pub is_tail: bool,
}

pub fn span_of(statements: &[Node]) -> Span {
    statements[0].span().start..statements[statements.len() - 1].span().end
}

/// Whether copies may differ in it: a literal, or a name that is not that of a member, a key or an argument.
fn is_leaf(node: Node) -> bool {
    matches!(node.kind(), Kind::Name | Kind::String | Kind::Number) && node.role() != Role::Name
}

/// The nodes of a statement, without what is inside its leaves.
fn nodes(statement: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    statement.descendants().filter(|node| !node.parent().is_some_and(is_leaf))
}

/// Equal for statements that differ only in their leaves.
pub fn shape(statement: Node) -> u64 {
    let mut hasher = DefaultHasher::new();
    for node in nodes(statement) {
        node.native().hash(&mut hasher);
        if !is_leaf(node) {
            node.children().count().hash(&mut hasher);
            let words = node.own_tokens().into_iter().map(|token| &node.tree().text[token.clone()]);
            words.filter(|word| *word != ",").for_each(|word| word.hash(&mut hasher));
        }
    }
    hasher.finish()
}

/// The name that a function has, or that it is given as a variable or a member.
pub fn function_name(function: Node<'_>) -> Option<&str> {
    let own = function.get(Role::Name).or_else(|| function.parent()?.children().find(|it| it.kind() == Kind::Name));
    own.map(Node::text)
}

impl<'t> Run<'t> {
    /// `None` if the statements cannot move.
    pub fn new(statements: Vec<Node<'t>>) -> Option<Run<'t>> {
        let block = statements[0].parent()?;
        let function = block.ancestors().find(|it| it.is_function())?;
        let is_tail = block.parent() == Some(function) && block.children().last() == statements.last().copied();
        let run = Run { span: span_of(&statements), statements, function, is_tail };
        let text = &block.tree().text[run.span.clone()];
        // React's hooks and markup belong to their component.
        let is_hook = |word: &str| word.strip_prefix("use").is_some_and(|rest| rest.starts_with(char::is_uppercase));
        let is_bound = run.words().any(|word| UNMOVABLE.contains(&word) || is_hook(word))
            || text.contains("</")
            || text.contains("/>")
            || run.statements.iter().any(|it| !long_strings(*it).is_empty())
            || run.nodes().any(|it| run.cannot_move(it));
        if is_bound { None } else { Some(run) }
    }

    fn cannot_move(&self, node: Node) -> bool {
        let mut around =
            node.ancestors().take_while(|it| self.span.start <= it.span().start && it.span().end <= self.span.end);
        match node.kind() {
            Kind::Function | Kind::Class | Kind::Import => true,
            Kind::Return => !self.is_tail && self.is_own(node),
            Kind::Break => {
                !around.any(|it| it.kind() == Kind::Loop || (it.kind() == Kind::Switch && it.has_token("switch")))
            }
            Kind::Continue => !around.any(|it| it.kind() == Kind::Loop),
            Kind::Throw => node.get(Role::Value).is_none() && !around.any(|it| it.kind() == Kind::Catch),
            _ => false,
        }
    }

    /// Whether it is in no inner function.
    fn is_own(&self, node: Node) -> bool {
        node.ancestors().find(|it| it.is_function()) == Some(self.function)
    }

    pub fn nodes(&self) -> impl Iterator<Item = Node<'t>> {
        self.statements.iter().flat_map(|it| nodes(*it))
    }

    pub fn leaves(&self) -> Vec<Node<'t>> {
        self.nodes().filter(|it| is_leaf(*it)).collect()
    }

    pub fn words(&self) -> impl Iterator<Item = &'t str> + use<'t> {
        self.function.tree().tokens_in(&self.span)
    }

    pub fn returns_a_value(&self) -> bool {
        self.nodes().any(|it| it.kind() == Kind::Return && it.get(Role::Value).is_some() && self.is_own(it))
    }

    pub fn waits(&self) -> bool {
        self.nodes().any(|it| !it.is_function() && (it.has_token("await") || it.has_token("async")) && self.is_own(it))
    }

    /// The method that holds it, if it is in no other function than arrows within that.
    pub fn method(&self) -> Option<Node<'t>> {
        let mut around = std::iter::once(self.function).chain(self.function.ancestors());
        let function = around.find(|it| it.kind() == Kind::Function)?;
        let is_member = |node: &Node| node.parent().and_then(Node::parent).is_some_and(|it| it.kind() == Kind::Class);
        // In JavaScript, a node for the member lies between the function and the body of the class.
        [Some(function), function.parent()].into_iter().flatten().find(is_member).filter(|it| it.kind() != Kind::Block)
    }
}
