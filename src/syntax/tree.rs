//! A small tree of statements and expressions that all languages share.
//!
//! Every node of a parser's tree is in it. Those that nothing above the front ends needs to understand are `Other`, and
//! are known by their parser's number for them, their own tokens and their children.

use serde::Deserialize;

use super::survey::Span;

/// The roles of a kind's children are named after it.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, Hash, PartialEq)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// `Name`, `Parameter`s, `Type` of the result, `Body`.
    Function,
    /// `Parameter`s, and a `Body` that is a block or an expression.
    Lambda,
    /// `Name`, `Type`, and a default `Value`.
    Parameter,
    /// A parameter that takes all further arguments, or an argument that stands for several.
    Spread,
    /// An argument that names its parameter: `Name`, `Value`.
    NamedArgument,
    /// A class, or another declaration that holds members.
    Class,
    Import,
    /// Statements in a row.
    Block,
    /// `Condition`, `Then`, `Else`.
    If,
    /// `Condition` or `Value` to go through, `Body`.
    Loop,
    /// `Value`, and `Case`s.
    Switch,
    Case,
    /// `Body`, and `Catch`es.
    Try,
    Catch,
    /// `Value`.
    Return,
    Throw,
    Break,
    Continue,
    /// It does nothing, as `pass`.
    Empty,
    /// An expression whose `Value` is dropped.
    Statement,
    /// It holds one or more `Declare`s.
    Declarations,
    /// `Target`, `Type`, `Value`.
    Declare,
    /// `Target`, `Value`, with a plain `=`.
    Assign,
    /// `Callee`, `Argument`s. A method's callee may be given as `Object` and `Name`.
    Call,
    /// `Object`, `Name`.
    Member,
    /// `Object`, and the `Value` in brackets.
    Index,
    /// An object is made: `Callee` or `Type`, `Argument`s.
    New,
    /// Values in a row, as a list, a tuple or an array. In Go also a struct.
    List,
    /// It holds `Pair`s.
    Map,
    /// `Name`, `Value`.
    Pair,
    /// `Condition`, `Then`, `Else`, as an expression.
    Conditional,
    /// `Left`, `Right`, and in Python further `Right`s.
    And,
    Or,
    Binary,
    /// `Value`.
    Not,
    /// Any other operator on one `Value`, `await` among them.
    Unary,
    /// `Value`, in brackets or with a type that the compiler erases.
    Parenthesized,
    Name,
    String,
    Number,
    True,
    False,
    Null,
    /// A type that is written out.
    Type,
    /// Tokens with no known structure, as a macro's arguments.
    Tokens,
    #[default]
    Other,
}

/// What a node is to its parent.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, Hash, Ord, PartialEq, PartialOrd)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Name,
    Parameter,
    Type,
    Body,
    Condition,
    Then,
    Else,
    Target,
    Value,
    Callee,
    Argument,
    Object,
    Left,
    Right,
    #[default]
    None,
}

struct Entry {
    kind: Kind,
    role: Role,
    native: u16,
    span: Span,
    parent: usize,
    /// One past its last descendant.
    end: usize,
}

/// The nodes are stored parents first, so that depth costs no recursion.
pub struct Tree {
    pub text: String,
    /// Without comments.
    pub tokens: Vec<Span>,
    entries: Vec<Entry>,
}

#[derive(Clone, Copy)]
pub struct Node<'t> {
    tree: &'t Tree,
    index: usize,
}

/// Takes the nodes as a front end walks its parser's tree.
#[derive(Default)]
pub struct Builder {
    entries: Vec<Entry>,
    /// The open nodes, each with the roles that its children get by their spans.
    open: Vec<(usize, Vec<(Role, Span)>)>,
}

impl Builder {
    /// `native` is the parser's own number for the kind of node.
    pub fn open(&mut self, kind: Kind, native: u16, span: Span, mut roles: Vec<(Role, Span)>) {
        let (mut parent, mut role) = (0, Role::None);
        if let Some((index, roles)) = self.open.last() {
            parent = *index;
            if let Ok(found) = roles.binary_search_by_key(&(span.start, span.end), |(_, it)| (it.start, it.end)) {
                role = roles[found].0;
            }
        }
        roles.sort_by_key(|(_, span)| (span.start, span.end));
        self.open.push((self.entries.len(), roles));
        self.entries.push(Entry { kind, role, native, span, parent, end: 0 });
    }

    pub fn close(&mut self) {
        if let Some((index, _)) = self.open.pop() {
            self.entries[index].end = self.entries.len();
        }
    }

    pub fn depth(&self) -> usize {
        self.open.len()
    }

    pub fn finish(self, text: &str, tokens: impl IntoIterator<Item = Span>) -> Tree {
        let has_text = |token: &Span| text.get(token.clone()).is_some_and(|it| !it.trim().is_empty());
        Tree { text: text.to_owned(), tokens: tokens.into_iter().filter(has_text).collect(), entries: self.entries }
    }
}

impl Tree {
    pub fn root(&self) -> Node<'_> {
        Node { tree: self, index: 0 }
    }

    pub fn tokens_in(&self, span: &Span) -> impl Iterator<Item = &str> + use<'_> {
        let [first, end] = [span.start, span.end].map(|at| self.tokens.partition_point(|token| token.start < at));
        self.tokens[first..end.max(first)].iter().map(|token| &self.text[token.clone()])
    }

    /// The innermost node that holds the byte `at`.
    pub fn node_at(&self, at: usize) -> Node<'_> {
        let mut node = self.root();
        while let Some(child) = node.children().filter(|child| child.span().contains(&at)).last() {
            node = child;
        }
        node
    }
}

impl<'t> Node<'t> {
    fn entry(self) -> &'t Entry {
        &self.tree.entries[self.index]
    }

    pub fn kind(self) -> Kind {
        self.entry().kind
    }

    pub fn role(self) -> Role {
        self.entry().role
    }

    pub fn native(self) -> u16 {
        self.entry().native
    }

    pub fn span(self) -> Span {
        self.entry().span.clone()
    }

    pub fn text(self) -> &'t str {
        self.tree.text.get(self.span()).unwrap_or_default()
    }

    pub fn parent(self) -> Option<Node<'t>> {
        (self.index > 0).then(|| Node { index: self.entry().parent, ..self })
    }

    /// From its parent outward.
    pub fn ancestors(self) -> impl Iterator<Item = Node<'t>> {
        std::iter::successors(self.parent(), |node| node.parent())
    }

    pub fn children(self) -> impl Iterator<Item = Node<'t>> {
        let at = move |index: usize| (index < self.entry().end).then_some(Node { index, ..self });
        std::iter::successors(at(self.index + 1), move |child| at(child.entry().end))
    }

    /// Itself and all below it, parents first.
    pub fn descendants(self) -> impl Iterator<Item = Node<'t>> {
        (self.index..self.entry().end).map(move |index| Node { index, ..self })
    }

    pub fn all(self, role: Role) -> impl Iterator<Item = Node<'t>> {
        self.children().filter(move |child| child.role() == role)
    }

    pub fn get(self, role: Role) -> Option<Node<'t>> {
        self.all(role).next()
    }

    /// Its tokens that are in none of its children, such as keywords and operators.
    pub fn own_tokens(self) -> Vec<&'t Span> {
        let tokens = &self.tree.tokens;
        let index_at = |at: usize| tokens.partition_point(|token| token.start < at);
        let mut children: Vec<_> = self.children().map(Node::span).collect();
        children.sort_by_key(|span| span.start);
        let (mut own, mut done) = (Vec::new(), self.span().start);
        for child in children.into_iter().chain(std::iter::once(self.span().end..self.span().end)) {
            if done < child.start {
                own.extend(&tokens[index_at(done)..index_at(child.start)]);
            }
            done = done.max(child.end);
        }
        own
    }

    pub fn tree(self) -> &'t Tree {
        self.tree
    }

    /// All its tokens, its children's too.
    pub fn words(self) -> impl Iterator<Item = &'t str> {
        self.tree.tokens_in(&self.span())
    }

    /// Its own tokens without brackets, such as `is not`.
    pub fn operator(self) -> String {
        let words = self.own_tokens().into_iter().map(|token| &self.tree.text[token.clone()]);
        words.filter(|word| !matches!(*word, "(" | ")")).collect::<Vec<_>>().join(" ")
    }

    pub fn without_parentheses(mut self) -> Node<'t> {
        while let (Kind::Parenthesized, Some(inner)) = (self.kind(), self.get(Role::Value)) {
            self = inner;
        }
        self
    }

    pub fn is_function(self) -> bool {
        matches!(self.kind(), Kind::Function | Kind::Lambda)
    }

    /// For a call, what stands before the dot, and the name that is called. `None` if it calls no name.
    pub fn callee(self) -> Option<(Option<Node<'t>>, Node<'t>)> {
        let Some(callee) = self.get(Role::Callee) else { return Some((self.get(Role::Object), self.get(Role::Name)?)) };
        match callee.kind() {
            Kind::Member => Some((callee.get(Role::Object), callee.get(Role::Name)?)),
            Kind::Name => Some((None, callee)),
            _ => None,
        }
    }

    pub fn has_token(self, text: &str) -> bool {
        self.own_tokens().into_iter().any(|token| self.tree.text[token.clone()] == *text)
    }
}

impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.tree, other.tree) && self.index == other.index
    }
}
