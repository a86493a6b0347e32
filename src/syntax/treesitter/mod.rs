//! The general front end: a tree-sitter grammar, read through a language's table.

mod api;
mod compile_errors;
mod flows;
mod grammar;
mod imports;
mod inline_tests;
mod lean;
mod respell;
mod select;
mod survey;
mod tree;
mod walk;

use std::ops::Range;

use tree_sitter::Node;

use super::facts::{Facts, Metrics, Sketch, SyntaxError};
use super::front_end::FrontEnd;
use super::limits::{self, Unmeasurable};
use super::lines::Lines;
use super::source::{Detail, Source};
use super::survey::Survey;
use super::surveyor::Surveyor;
use super::tokens::Tokens;
use super::tree::{Builder, Tree};
use crate::base::error::excerpt;
use grammar::Grammar;

pub struct TreeSitter;

impl FrontEnd for TreeSitter {
    fn facts(&self, source: Source) -> Result<Facts, Unmeasurable> {
        analyse(source)
    }

    fn survey(&self, source: Source) -> Result<Survey, Unmeasurable> {
        survey(source)
    }

    fn tree(&self, source: Source) -> Option<Tree> {
        let grammar = Grammar::of(source);
        let parsed = respell::parse(grammar, source.text).ok().filter(|parsed| !parsed.root_node().has_error())?;
        let tokens = walk::walk(grammar, source, parsed.root_node()).ok()?.tokens;
        let mut builder = Builder::default();
        limits::with_stack(source.text, || tree::add(grammar, parsed.root_node(), &mut builder));
        Some(builder.finish(source.text, tokens))
    }

    fn is_quick(&self) -> bool {
        false
    }
}

fn analyse(source: Source) -> Result<Facts, Unmeasurable> {
    let grammar = Grammar::of(source);
    if !source.is_full() {
        let lean = lean::Lean::new(source.text, &source.language.table.line_comment);
        let parsed = grammar.parse(&lean.text);
        parsed.as_ref().err().filter(|limit| **limit == Unmeasurable::TooSlow).map_or(Ok(()), |limit| Err(*limit))?;
        if let Some(tree) = parsed.ok().filter(|tree| !tree.root_node().has_error()) {
            let (facts, atoms) = read(grammar, Source { text: &lean.text, ..source }, &tree)?;
            if lean.is_faithful(&atoms) {
                return Ok(facts);
            }
        }
    }
    read(grammar, source, &respell::parse(grammar, source.text)?).map(|(facts, _)| facts)
}

/// With the spans of the strings.
fn read(
    grammar: &Grammar,
    source: Source,
    tree: &tree_sitter::Tree,
) -> Result<(Facts, Vec<Range<usize>>), Unmeasurable> {
    let walked = walk::walk(grammar, source, tree.root_node())?;
    let lines = Lines::new(source.text, &walked.ignored);
    let mut sketch =
        Sketch::new(source.text, &lines, source.is_full().then(|| Tokens::new(source.text, walked.tokens)));
    let errors = errors(tree.root_node());
    api::gather(grammar, tree.root_node(), &mut sketch)?;
    if source.is_full() {
        sketch.outline.imports = walked.imports;
        inline_tests::gather(grammar, tree.root_node(), &mut sketch);
        for &node in &errors {
            report(node, &mut sketch);
        }
        compile_errors::gather(grammar, tree.root_node(), &mut sketch);
    }
    Ok((sketch.finish(Metrics { parse_errors: errors.len() as u32, ..walked.tally.finish(&lines) }), walked.atoms))
}

fn survey(source: Source) -> Result<Survey, Unmeasurable> {
    let grammar = Grammar::of(source);
    let tree = respell::parse(grammar, source.text)?;
    let walked = walk::walk(grammar, Source { detail: Detail::Full, ..source }, tree.root_node())?;
    let within = |span: Range<usize>| span.start.min(source.text.len())..span.end.min(source.text.len());
    let tokens: Vec<_> = walked.tokens.into_iter().map(within).collect();
    let mut surveyor = Surveyor::new(source);
    limits::with_stack(source.text, || survey::walk(grammar, tree.root_node(), &tokens, &mut surveyor));
    Ok(surveyor.finish(tokens, walked.ignored.into_iter().map(within).collect()))
}

/// What the table alone makes of a file that a native parser rejects.
pub struct Salvage {
    pub metrics: Metrics,
    pub lines: Lines,
    pub tokens: Vec<Range<usize>>,
    /// The top-level statements, and whether each holds an error.
    pub statements: Vec<(Range<usize>, bool)>,
}

pub fn salvage(source: Source) -> Result<Salvage, Unmeasurable> {
    let grammar = Grammar::of(source);
    let tree = respell::parse(grammar, source.text)?;
    let root = tree.root_node();
    let walked = walk::walk(grammar, source, root)?;
    let lines = Lines::new(source.text, &walked.ignored);
    let statements = root.children(&mut root.walk()).map(|node| (node.byte_range(), node.has_error())).collect();
    Ok(Salvage { metrics: walked.tally.finish(&lines), lines, tokens: walked.tokens, statements })
}

/// The outermost error nodes, and the tokens that the parser had to make up.
fn errors(root: Node) -> Vec<Node> {
    let (mut found, mut pending) = (Vec::new(), Vec::from_iter(root.has_error().then_some(root)));
    while let Some(node) = pending.pop() {
        let known = pending.len();
        if !node.is_error() {
            pending.extend(node.children(&mut node.walk()).filter(Node::has_error));
        }
        // With no faulty child, a hidden token is missing.
        if pending.len() == known {
            found.push(node);
        }
    }
    found.sort_by_key(Node::start_byte);
    found
}

fn report(node: Node, sketch: &mut Sketch) {
    if node.is_error() {
        // All of its text identifies it: nothing is known about code that is changed inside it.
        let context = sketch.spell(node.byte_range());
        let message = format!("cannot parse `{}`", excerpt(&context, 60));
        sketch.outline.errors.push(SyntaxError { line: sketch.lines.line(node.start_byte()), message, context });
    } else if node.is_missing() {
        sketch.error(node.start_byte(), format!("`{}` is missing", node.kind()));
    } else {
        sketch.error(node.start_byte(), format!("this {} is incomplete", node.kind().replace('_', " ")));
    }
}
