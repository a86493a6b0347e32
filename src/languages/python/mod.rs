//! Python, on ruff's parser.

mod api;
mod compile_errors;
mod harness;
mod imports;
mod inline_tests;
mod metrics;
mod namespace;
mod packaging;
mod purity;
mod survey;
mod tree;

use std::ops::Range;

use ruff_python_ast::token::TokenKind;
use ruff_python_ast::{PySourceType, Stmt};
use ruff_text_size::Ranged;

use crate::syntax::facts::{Facts, Metrics, Sketch};
use crate::syntax::lines::Lines;
use crate::syntax::survey::Survey;
use crate::syntax::surveyor::Surveyor;
use crate::syntax::tokens::Tokens;
use crate::syntax::tree::Tree;
use crate::syntax::{Detail, FrontEnd, Source, Unmeasurable, limits, treesitter};

fn span(node: impl Ranged) -> Range<usize> {
    node.range().into()
}

fn span_of(body: &[Stmt]) -> Range<usize> {
    body.first().zip(body.last()).map_or(0..0, |(first, last)| span(first).start..span(last).end)
}

pub struct Python;

impl FrontEnd for Python {
    fn facts(&self, source: Source) -> Result<Facts, Unmeasurable> {
        analyse(source)
    }

    fn survey(&self, source: Source) -> Result<Survey, Unmeasurable> {
        survey(source)
    }

    fn tree(&self, source: Source) -> Option<Tree> {
        limits::with_stack(source.text, || {
            let parsed = ruff_python_parser::parse_module(source.text).ok()?;
            // For its limit on depth.
            metrics::count(parsed.suite(), false).ok()?;
            let tokens = parsed.tokens().iter().filter(|token| token.kind() != TokenKind::Comment).map(span);
            Some(tree::build(parsed.suite()).finish(source.text, tokens))
        })
    }
}

fn analyse(source: Source) -> Result<Facts, Unmeasurable> {
    limits::with_stack(source.text, || {
        let parsed = ruff_python_parser::parse_unchecked_source(source.text, PySourceType::Python);
        let counted = metrics::count(parsed.suite(), source.is_full())?;
        let comments = parsed.tokens().iter().filter(|token| token.kind() == TokenKind::Comment).map(span);
        let mut ignored: Vec<_> = comments.chain(counted.docstrings.iter().cloned()).collect();
        ignored.sort_by_key(|range| range.start);
        let lines = Lines::new(source.text, &ignored);
        let metrics = match parsed.errors().len() as u32 {
            0 => counted.tally.finish(&lines),
            parse_errors => {
                Metrics { parse_errors, ..treesitter::salvage(Source { detail: Detail::Brief, ..source })?.metrics }
            }
        };
        let tokens = source.is_full().then(|| {
            let in_docstring = |token: &Range<usize>| {
                let next = counted.docstrings.partition_point(|docstring| docstring.end <= token.start);
                counted.docstrings.get(next).is_some_and(|docstring| docstring.start <= token.start)
            };
            let code = parsed.tokens().iter().filter(|token| token.kind() != TokenKind::Comment).map(span);
            Tokens::new(source.text, code.filter(|token| !in_docstring(token)))
        });
        let mut sketch = Sketch::new(source.text, &lines, tokens);
        api::gather(parsed.suite(), source, &mut sketch);
        if source.is_full() {
            sketch.outline.imports = counted.imports;
            inline_tests::gather(parsed.suite(), &counted.docstrings, &mut sketch);
            for error in parsed.errors() {
                sketch.error(error.location.start().into(), error.error.to_string());
            }
            for (at, message) in compile_errors::find(parsed.suite()) {
                sketch.error(at, message);
            }
        }
        Ok(sketch.finish(metrics))
    })
}

/// A type comment, or a notebook's magic as jupytext saves it: `# %timeit f()`.
fn holds_code(comment: &str) -> bool {
    let magic = comment.strip_prefix("# %").map(|rest| rest.trim_start_matches('%'));
    comment.starts_with("# type: ") || magic.is_some_and(|name| name.starts_with(char::is_alphabetic))
}

fn survey(source: Source) -> Result<Survey, Unmeasurable> {
    limits::with_stack(source.text, || {
        let parsed = ruff_python_parser::parse_unchecked_source(source.text, PySourceType::Python);
        if !parsed.errors().is_empty() {
            return Err(Unmeasurable::ParserFailed);
        }
        let docstrings = metrics::count(parsed.suite(), false)?.docstrings;
        let lines = Lines::new(source.text, &[]);
        let mut sketch = Sketch::new(source.text, &lines, None);
        api::gather(parsed.suite(), source, &mut sketch);
        let mut surveyor = Surveyor::new(source);
        survey::walk(parsed.suite(), &sketch.finish(Metrics::default()).metrics.export_names, &mut surveyor);
        let mut ignored: Vec<_> =
            parsed.tokens().iter().filter(|token| token.kind() == TokenKind::Comment).map(span).collect();
        for comment in &ignored {
            if holds_code(&source.text[comment.clone()]) {
                surveyor.code(comment.clone());
            }
        }
        ignored.extend(docstrings);
        ignored.sort_by_key(|range| range.start);
        Ok(surveyor.finish(parsed.tokens().iter().map(span), ignored))
    })
}
