//! rust-analyzer's parser, with its events gathered into a flat tree. That is several times quicker to build and to walk
//! than the editable tree of `ra_ap_syntax`.

use ra_ap_parser::SyntaxKind::{self, *};
use ra_ap_parser::{Edition, LexedStr, StrStep, TopEntryPoint};

use crate::syntax::limits::{self, Unmeasurable};
use crate::syntax::survey::Span;

/// A node or a token. A node's span has no comments or white space at its ends.
struct Entry {
    kind: SyntaxKind,
    is_token: bool,
    start: u32,
    end: u32,
    /// The index after its last descendant.
    next: u32,
}

pub struct Parsed<'a> {
    text: &'a str,
    /// Parents first.
    entries: Vec<Entry>,
    pub comments: Vec<Span>,
    /// Where each is, and what it says.
    pub errors: Vec<(usize, String)>,
}

#[derive(Clone, Copy)]
pub struct Node<'p> {
    parsed: &'p Parsed<'p>,
    index: usize,
}

impl<'a> Parsed<'a> {
    /// Parses the part `within` of `text` as a file.
    pub fn new(text: &'a str, within: Span) -> Result<Self, Unmeasurable> {
        let parsed = Self::in_edition(text, within.clone(), Edition::Edition2021)?;
        if parsed.errors.is_empty() {
            return Ok(parsed);
        }
        // `async` and `try` were once plain names, and `gen` has become a keyword.
        for (edition, words) in
            [(Edition::Edition2015, &["async", "try", "dyn"][..]), (Edition::Edition2024, &["gen "])]
        {
            if words.iter().any(|word| text[within.clone()].contains(word)) {
                let other = Self::in_edition(text, within.clone(), edition)?;
                if other.errors.is_empty() {
                    return Ok(other);
                }
            }
        }
        Ok(parsed)
    }

    fn in_edition(text: &'a str, within: Span, edition: Edition) -> Result<Self, Unmeasurable> {
        let lexed = LexedStr::new(edition, &text[within.clone()]);
        let output = TopEntryPoint::SourceFile.parse(&lexed.to_input(edition));
        let mut entries: Vec<Entry> = Vec::with_capacity(lexed.len() * 2);
        let (mut comments, mut errors, mut open, mut depth) = (Vec::new(), Vec::new(), Vec::new(), 0);
        // The nodes from `unplaced` on have had no token yet.
        let (mut at, mut last_end, mut unplaced) = (within.start as u32, within.start as u32, 0);
        lexed.intersperse_trivia(&output, &mut |step| match step {
            StrStep::Token { kind, text } => {
                let start = at;
                at += text.len() as u32;
                if matches!(kind, COMMENT | SHEBANG) {
                    comments.push(start as usize..at as usize);
                } else if kind != WHITESPACE {
                    for entry in &mut entries[unplaced..] {
                        (entry.start, entry.end) = (start, start);
                    }
                    entries.push(Entry { kind, is_token: true, start, end: at, next: entries.len() as u32 + 1 });
                    (last_end, unplaced) = (at, entries.len());
                }
            }
            StrStep::Enter { kind } => {
                open.push(entries.len());
                depth = depth.max(open.len());
                entries.push(Entry { kind, is_token: false, start: last_end, end: last_end, next: 0 });
            }
            StrStep::Exit => {
                if let Some(index) = open.pop() {
                    (entries[index].end, entries[index].next) = (last_end, entries.len() as u32);
                    unplaced = entries.len();
                }
            }
            StrStep::Error { msg, pos } => errors.push((within.start + pos, msg.to_owned())),
        });
        errors.extend(lexed.errors().map(|(token, message)| (within.start + lexed.text_start(token), message.into())));
        errors.sort_by_key(|(at, _)| *at);
        if depth > limits::DEPTH { Err(Unmeasurable::TooDeep) } else { Ok(Parsed { text, entries, comments, errors }) }
    }

    pub fn root(&self) -> Node<'_> {
        Node { parsed: self, index: 0 }
    }

    pub fn tokens(&self) -> impl Iterator<Item = Span> {
        self.root().tokens().map(Node::span)
    }
}

impl<'p> Node<'p> {
    fn entry(self) -> &'p Entry {
        &self.parsed.entries[self.index]
    }

    pub fn kind(self) -> SyntaxKind {
        self.entry().kind
    }

    pub fn is_token(self) -> bool {
        self.entry().is_token
    }

    pub fn span(self) -> Span {
        self.entry().start as usize..self.entry().end as usize
    }

    pub fn start(self) -> usize {
        self.entry().start as usize
    }

    pub fn text(self) -> &'p str {
        &self.parsed.text[self.span()]
    }

    /// Nodes and tokens.
    pub fn parts(self) -> impl Iterator<Item = Node<'p>> {
        let at = move |index: usize| (index < self.entry().next as usize).then_some(Node { index, ..self });
        std::iter::successors(at(self.index + 1), move |part| at(part.entry().next as usize))
    }

    /// Nodes only.
    pub fn children(self) -> impl Iterator<Item = Node<'p>> {
        self.parts().filter(|part| !part.is_token())
    }

    /// The children without the attributes and the label.
    pub fn operands(self) -> impl Iterator<Item = Node<'p>> {
        self.children().filter(|child| !matches!(child.kind(), ATTR | LABEL))
    }

    /// Itself, and all nodes and tokens below it.
    pub fn descendants(self) -> impl Iterator<Item = Node<'p>> {
        (self.index..self.entry().next as usize).map(move |index| Node { index, ..self })
    }

    pub fn tokens(self) -> impl Iterator<Item = Node<'p>> {
        self.descendants().filter(|node| node.is_token())
    }

    pub fn part(self, kind: SyntaxKind) -> Option<Node<'p>> {
        self.parts().find(|part| part.kind() == kind)
    }

    pub fn has(self, kind: SyntaxKind) -> bool {
        self.part(kind).is_some()
    }

    /// The first child after a token, as the type after a `:`.
    pub fn after(self, token: SyntaxKind) -> Option<Node<'p>> {
        self.parts().skip_while(|part| part.kind() != token).find(|part| !part.is_token())
    }

    /// The outer attributes.
    pub fn attributes(self) -> impl Iterator<Item = Node<'p>> {
        self.parts().take_while(|part| part.kind() == ATTR).filter(|attribute| !attribute.has(BANG))
    }

    /// For an `impl`, its type and its trait.
    pub fn implemented(self) -> (Option<Node<'p>>, Option<Node<'p>>) {
        let mut types = self.children().filter(|child| is_type(child.kind()));
        let first = types.next();
        if self.has(FOR_KW) { (types.next(), first) } else { (first, None) }
    }

    /// `Cart` for the type `&shop::Cart<T>`. A tuple or a slice stands for itself.
    pub fn type_name(self) -> Node<'p> {
        let inner = match self.kind() {
            REF_TYPE | PTR_TYPE | TYPE_BOUND => self.children().find(|child| is_type(child.kind())),
            DYN_TRAIT_TYPE | TYPE_BOUND_LIST | PATH_TYPE => self.children().next(),
            PATH => self.part(PATH_SEGMENT).and_then(|segment| segment.part(NAME_REF)),
            _ => None,
        };
        inner.map_or(self, Node::type_name)
    }
}

impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.index == other.index
    }
}

pub fn is_type(kind: SyntaxKind) -> bool {
    matches!(
        kind,
        ARRAY_TYPE
            | DYN_TRAIT_TYPE
            | FN_PTR_TYPE
            | FOR_TYPE
            | IMPL_TRAIT_TYPE
            | INFER_TYPE
            | MACRO_TYPE
            | NEVER_TYPE
            | PAREN_TYPE
            | PATH_TYPE
            | PTR_TYPE
            | REF_TYPE
            | SLICE_TYPE
            | TUPLE_TYPE
    )
}

pub fn is_item(kind: SyntaxKind) -> bool {
    matches!(
        kind,
        CONST
            | ENUM
            | EXTERN_BLOCK
            | EXTERN_CRATE
            | FN
            | IMPL
            | MACRO_DEF
            | MACRO_RULES
            | MODULE
            | STATIC
            | STRUCT
            | TRAIT
            | TYPE_ALIAS
            | UNION
            | USE
    )
}

/// Whether it holds the members of a type, a trait, an `impl` or a module.
pub fn is_member_list(kind: SyntaxKind) -> bool {
    matches!(kind, RECORD_FIELD_LIST | VARIANT_LIST | ASSOC_ITEM_LIST | ITEM_LIST)
}
