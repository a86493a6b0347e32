//! Python, on ruff's parser.

mod api;
mod compile_errors;
mod flows;
mod inline_tests;
mod metrics;
mod namespace;
mod purity;
mod survey;
mod tree;

use std::ops::Range;

use ruff_python_ast::token::TokenKind;
use ruff_python_ast::{PySourceType, Stmt};
use ruff_text_size::Ranged;

use super::facts::{Facts, Metrics, Sketch};
use super::front_end::FrontEnd;
use super::limits::{self, Unmeasurable};
use super::lines::Lines;
use super::source::{Detail, Source};
use super::survey::{Span, Survey};
use super::surveyor::Surveyor;
use super::tokens::Tokens;
use super::tree::Tree;
use super::treesitter;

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

/// The comments that hold code: type comments, and a notebook's magics as jupytext and Databricks save them.
fn comments_with_code(text: &str, comments: &[Span]) -> Vec<Span> {
    let (mut found, mut cell_end) = (Vec::new(), None);
    for span in comments {
        let comment = text[span.clone()].trim_start_matches(['#', ' ']);
        let is_magic = comment
            .strip_prefix(['%', '!'])
            .is_some_and(|it| it.trim_start_matches('%').starts_with(char::is_alphabetic));
        // The body of a cell magic, such as `%%timeit`, is the comments below it.
        let starts_cell = comment.starts_with("%%") && (is_magic || comment.contains('='));
        let is_in_cell = cell_end.is_some_and(|end| text[end..span.start].trim().is_empty());
        cell_end = (starts_cell || is_in_cell).then_some(span.end);
        let is_shebang = span.start == 0 && comment.starts_with('!');
        if (is_magic && !is_shebang)
            || cell_end.is_some()
            || comment.starts_with("type: ")
            || comment.starts_with("MAGIC ")
        {
            found.push(span.clone());
        }
    }
    found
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
        for comment in comments_with_code(source.text, &ignored) {
            surveyor.code(comment);
        }
        ignored.extend(docstrings);
        ignored.sort_by_key(|range| range.start);
        Ok(surveyor.finish(parsed.tokens().iter().map(span), ignored))
    })
}
