//! A file's tokens as numbers, without its imports, tables and inline tests.

use std::ops::Range;

use crate::project::scan;
use crate::syntax::analysis;
use crate::syntax::javascript::components;
use crate::syntax::surveyor::is_word;
use crate::syntax::tables::Language;
use crate::syntax::tree::{Kind, Node, Role};

/// It stands where code is left out, and between files. It matches nothing.
pub const GAP: u32 = 0;
pub const NAME: u32 = 1;
const LITERAL: u32 = 2;
/// A list with this many entries, and no code in them, is a table.
const TABLE_ENTRIES: usize = 8;

#[derive(Default)]
pub struct Tokens {
    pub exact: Vec<u32>,
    /// Within functions, each name is `NAME` and each literal `LITERAL`. Elsewhere, as in a list of fields, the names are
    /// all that there is.
    pub alike: Vec<u32>,
    pub lines: Vec<u32>,
    /// The outermost ones, in order.
    pub functions: Vec<Range<usize>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Plain,
    Name,
    Literal,
    LeftOut,
}

fn number(token: &str) -> u32 {
    let unquoted = token.trim_matches(['"', '\'']);
    (xxhash_rust::xxh3::xxh3_64_with_seed(unquoted.trim().as_bytes(), (token.len() - unquoted.len()) as u64) as u32)
        .max(LITERAL + 1)
}

/// `is_inside` says whether a function holds it.
fn is_left_out(node: Node, is_inside: bool, language: &Language) -> bool {
    match node.kind() {
        Kind::Import => true,
        Kind::List | Kind::Map | Kind::Other
            if node.kind() != Kind::Other || node.text().starts_with('{') && !is_inside =>
        {
            let is_code = |it: Node| it.is_function() || matches!(it.kind(), Kind::Block | Kind::Type);
            let is_large =
                node.children().nth(TABLE_ENTRIES - 1).is_some() || (!is_inside && node.kind() != Kind::Other);
            is_large
                && !node.descendants().any(is_code)
                && (node.kind() != Kind::Other || node.children().any(|it| it.kind() == Kind::String))
        }
        Kind::Class | Kind::Function
            if !language.table.test_modules.is_empty() && node.text().starts_with(['#', '/']) =>
        {
            let name = node.get(Role::Name).map_or(node.span().start, |it| it.span().start);
            let mut attributes = node.tree().tokens_in(&(node.span().start..name)).take_while(|word| *word != "not");
            attributes.any(|word| word == "test")
        }
        // `const fs = require("fs")`.
        Kind::Declarations if !is_inside => {
            node.children().any(|it| it.get(Role::Value).is_some_and(|it| it.text().starts_with("require(")))
        }
        _ => false,
    }
}

impl Tokens {
    /// `None` if the file is generated, or does not parse.
    pub fn of(path: &str, language: &'static Language, text: &str) -> Option<Tokens> {
        if scan::is_generated(language, text) {
            return None;
        }
        let scripts = components::scripts(path, text);
        let (path, text) = scripts.as_ref().map_or((path, text), |it| (&it.path, &it.text));
        let tree = analysis::tree(path, language, text)?;
        let index = |at: usize| tree.tokens.partition_point(|token| token.start < at);
        let (mut classes, mut functions) = (vec![Class::Plain; tree.tokens.len()], Vec::new());
        let (mut skipped, mut function_end, mut next) = (0, 0, 0);
        for node in tree.root().descendants().filter(|node| !node.span().is_empty()) {
            let span = node.span();
            if span.start < skipped {
                continue;
            }
            let is_inside = span.start < function_end;
            let class = match node.kind() {
                _ if is_left_out(node, is_inside, language) => Class::LeftOut,
                Kind::Function | Kind::Lambda if !is_inside => {
                    function_end = span.end;
                    functions.push(index(span.start)..index(span.end));
                    continue;
                }
                Kind::String | Kind::Number if is_inside => Class::Literal,
                // A type's name is no `Name` node.
                Kind::Name | Kind::Type | Kind::Other
                    if is_inside && node.children().next().is_none() && node.text().chars().all(is_word) =>
                {
                    Class::Name
                }
                _ => continue,
            };
            // Nodes come nearly in the order of their tokens.
            if tree.tokens.get(next).is_none_or(|token| token.start > span.start) {
                next = index(span.start);
            }
            while tree.tokens.get(next).is_some_and(|token| token.start < span.end) {
                if tree.tokens[next].start >= span.start {
                    classes[next] = class;
                }
                next += 1;
            }
            skipped = if class == Class::LeftOut { span.end } else { skipped };
        }
        let mut tokens = Tokens { functions, ..Tokens::default() };
        let (mut line_ends, mut line) = (memchr::memchr_iter(b'\n', text.as_bytes()).peekable(), 1);
        for (span, class) in tree.tokens.iter().zip(classes) {
            while line_ends.next_if(|end| *end < span.start).is_some() {
                line += 1;
            }
            let exact = if class == Class::LeftOut { GAP } else { number(&text[span.clone()]) };
            let alike = match class {
                Class::Plain | Class::LeftOut => exact,
                Class::Name => NAME,
                Class::Literal => LITERAL,
            };
            tokens.push(exact, alike, line);
        }
        tokens.push(GAP, GAP, 0);
        Some(tokens)
    }

    fn push(&mut self, exact: u32, alike: u32, line: u32) {
        self.exact.push(exact);
        self.alike.push(alike);
        self.lines.push(line);
    }

    pub fn append(&mut self, other: Tokens) {
        let offset = self.exact.len();
        self.functions.extend(other.functions.into_iter().map(|it| it.start + offset..it.end + offset));
        self.exact.extend(other.exact);
        self.alike.extend(other.alike);
        self.lines.extend(other.lines);
    }
}
