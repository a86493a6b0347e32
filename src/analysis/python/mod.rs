//! The Python front end, on ruff's parser.

mod api;
mod compile_errors;
mod inline_tests;
mod metrics;
mod namespace;
mod purity;
mod survey;

use std::ops::Range;

use ruff_python_ast::PySourceType;
use ruff_python_ast::token::TokenKind;
use ruff_text_size::Ranged;

use super::facts::{Facts, Metrics, Sketch};
use super::lines::Lines;
use super::survey::Survey;
use super::surveyor::Surveyor;
use super::tokens::Tokens;
use super::{Source, Unmeasurable, limits, treesitter};

fn span(node: impl Ranged) -> Range<usize> {
    node.range().into()
}

pub(super) fn analyse(source: Source) -> Result<Facts, Unmeasurable> {
    limits::with_stack(source.text, || {
        let parsed = ruff_python_parser::parse_unchecked_source(source.text, PySourceType::Python);
        let counted = metrics::count(parsed.suite(), source.outline)?;
        let comments = parsed.tokens().iter().filter(|token| token.kind() == TokenKind::Comment).map(span);
        let mut ignored: Vec<_> = comments.chain(counted.docstrings.iter().cloned()).collect();
        ignored.sort_by_key(|range| range.start);
        let lines = Lines::new(source.text, &ignored);
        let metrics = match parsed.errors().len() as u32 {
            0 => counted.tally.finish(&lines),
            parse_errors => {
                Metrics { parse_errors, ..treesitter::salvage(Source { outline: false, ..source })?.metrics }
            }
        };
        let tokens = source.outline.then(|| {
            let in_docstring = |token: &Range<usize>| {
                let next = counted.docstrings.partition_point(|docstring| docstring.end <= token.start);
                counted.docstrings.get(next).is_some_and(|docstring| docstring.start <= token.start)
            };
            let code = parsed.tokens().iter().filter(|token| token.kind() != TokenKind::Comment).map(span);
            Tokens::new(source.text, code.filter(|token| !in_docstring(token)))
        });
        let mut sketch = Sketch::new(source.text, &lines, tokens);
        api::gather(parsed.suite(), source, &mut sketch);
        if source.outline {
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

pub(super) fn survey(source: Source) -> Result<Survey, Unmeasurable> {
    limits::with_stack(source.text, || {
        let parsed = ruff_python_parser::parse_unchecked_source(source.text, PySourceType::Python);
        if !parsed.errors().is_empty() {
            return Err(Unmeasurable::ParserFailed);
        }
        let docstrings = metrics::count(parsed.suite(), false)?.docstrings;
        let lines = Lines::new(source.text, &[]);
        let mut sketch = Sketch::new(source.text, &lines, None);
        api::gather(parsed.suite(), source, &mut sketch);
        let mut surveyor = Surveyor::new(source.text, source.language.references());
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
