//! What every front end yields.

use std::ops::Range;

use super::lines::Lines;
use super::tokens::Tokens;
use crate::base::error::excerpt;

#[derive(Debug, Default)]
pub struct Facts {
    pub metrics: Metrics,
    pub outline: Outline,
}

#[derive(Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Metrics {
    pub sloc: u32,
    pub cyclomatic: u32,
    pub exports: u32,
    pub nesting: u32,
    pub longest_function: u32,
    pub parse_errors: u32,
    /// In source order.
    #[serde(skip)]
    pub functions: Vec<Function>,
    /// Sorted, each once.
    #[serde(skip)]
    pub export_names: Vec<String>,
}

#[derive(Debug, PartialEq, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Function {
    pub name: String,
    pub line: u32,
    pub end_line: u32,
    pub sloc: u32,
    pub cyclomatic: u32,
    pub nesting: u32,
    /// Only `analysis::add_cognitive` fills it in.
    pub cognitive: u32,
}

/// What the gates compare before and after a change.
#[derive(Debug, Default)]
pub struct Outline {
    /// Without comments, docstrings, brackets and separators.
    pub tokens: usize,
    pub imports: Vec<String>,
    pub api: Vec<Symbol>,
    pub errors: Vec<SyntaxError>,
    pub tests: Vec<TestCode>,
    /// For a language in which only an import or an export keeps a file's declarations from being global.
    pub file_scope: Option<FileScope>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FileScope {
    Module,
    Global,
}

/// A public name or member. Overloads and accessors are several symbols of one name.
#[derive(Debug)]
pub struct Symbol {
    /// `Cart`, `Cart.total`, or `Cart: Base` for a base class or an implemented trait.
    pub name: String,
    pub top_level: bool,
    pub line: u32,
    pub shape: Shape,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    /// There is nothing to it but its name.
    Value,
    /// Declared in another file.
    Alias,
    /// Announced, as in `__all__`, but not declared.
    Unbound,
    /// The tokens that callers depend on, free of layout.
    Signature(String),
}

#[derive(Debug)]
pub struct SyntaxError {
    pub line: u32,
    pub message: String,
    /// The offending text, by which the same error is known after lines have moved.
    pub context: String,
}

#[derive(Debug)]
pub struct TestCode {
    pub line: u32,
    pub text: String,
}

/// Gathers what is not a count. Without tokens, only top-level names are wanted.
pub struct Sketch<'a> {
    pub text: &'a str,
    pub lines: &'a Lines,
    pub tokens: Option<Tokens<'a>>,
    pub outline: Outline,
}

impl<'a> Sketch<'a> {
    pub fn new(text: &'a str, lines: &'a Lines, tokens: Option<Tokens<'a>>) -> Self {
        Sketch { text, lines, tokens, outline: Outline::default() }
    }

    pub fn detailed(&self) -> bool {
        self.tokens.is_some()
    }

    pub fn symbol(&mut self, name: &str, top_level: bool, at: usize, shape: Shape) {
        self.outline.api.push(Symbol { name: name.to_owned(), top_level, line: self.lines.line(at), shape });
    }

    /// What `owner` inherits or implements. `fmt::Display` and `Display` are one trait.
    pub fn base(&mut self, owner: &str, base: &str, at: usize) {
        let head = &base[..base.find('<').unwrap_or(base.len())];
        let name = &base[head.rfind([':', '.']).map_or(0, |at| at + 1)..];
        if self.detailed() {
            self.symbol(&format!("{owner}: {name}"), false, at, Shape::Value);
        }
    }

    /// The tokens in `range`, free of layout.
    pub fn spell(&self, range: Range<usize>) -> String {
        self.tokens.as_ref().map(|tokens| tokens.spell(range, &[])).unwrap_or_default()
    }

    pub fn test(&mut self, range: Range<usize>) {
        self.outline.tests.push(TestCode { line: self.lines.line(range.start), text: self.text[range].to_owned() });
    }

    /// An error that is known by the text of its line.
    pub fn error(&mut self, at: usize, message: String) {
        let line = self.lines.line(at);
        let context = excerpt(self.text[self.lines.span(line)].trim(), 200);
        self.outline.errors.push(SyntaxError { line, message, context });
    }

    pub fn finish(mut self, mut metrics: Metrics) -> Facts {
        metrics.export_names =
            self.outline.api.iter().filter(|symbol| symbol.top_level).map(|symbol| symbol.name.clone()).collect();
        metrics.export_names.sort_unstable();
        metrics.export_names.dedup();
        metrics.exports = metrics.export_names.len() as u32;
        self.outline.tokens = self.tokens.map_or(0, |tokens| tokens.weight());
        Facts { metrics, outline: self.outline }
    }
}
