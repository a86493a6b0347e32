//! Rust, on rust-analyzer's parser.

mod api;
mod definitions;
mod inline_tests;
pub mod lexed;
mod macros;
mod metrics;
mod parse;
mod survey;
mod tree;
mod uses;

use ra_ap_parser::SyntaxKind;

use super::facts::{Facts, Metrics, Sketch};
use super::front_end::FrontEnd;
use super::limits::{self, Unmeasurable};
use super::lines::Lines;
use super::source::Source;
use super::survey::Survey;
use super::surveyor::Surveyor;
use super::tally::Tally;
use super::tokens::Tokens;
use super::tree::Tree;
use parse::Parsed;

pub struct Rust;

fn with_parsed<T>(source: Source, read: impl FnOnce(&Parsed) -> Result<T, Unmeasurable>) -> Result<T, Unmeasurable> {
    limits::with_stack(source.text, || read(&Parsed::new(source.text, 0..source.text.len())?))
}

impl FrontEnd for Rust {
    fn facts(&self, source: Source) -> Result<Facts, Unmeasurable> {
        with_parsed(source, |parsed| {
            let lines = Lines::new(source.text, &parsed.comments);
            let mut tally = Tally::default();
            metrics::count(parsed.root(), &mut tally);
            let tokens = source.is_full().then(|| Tokens::new(source.text, parsed.tokens()));
            let mut sketch = Sketch::new(source.text, &lines, tokens);
            api::gather(parsed.root(), &mut sketch)?;
            // The parser often has several things to say about one mistake.
            let mut errors: Vec<_> = parsed.errors.iter().collect();
            errors.dedup_by_key(|(at, _)| lines.line(*at));
            if source.is_full() {
                let declarations = parsed.root().descendants().filter(|node| node.kind() == SyntaxKind::USE);
                for leaf in declarations.flat_map(uses::leaves) {
                    let is_glob = leaf.name.kind() == SyntaxKind::STAR;
                    sketch.outline.imports.push(if is_glob { leaf.tree } else { leaf.name }.text().to_owned());
                }
                inline_tests::gather(parsed, &mut sketch);
                for (at, message) in &errors {
                    sketch.error(*at, message.clone());
                }
            }
            Ok(sketch.finish(Metrics { parse_errors: errors.len() as u32, ..tally.finish(&lines) }))
        })
    }

    fn survey(&self, source: Source) -> Result<Survey, Unmeasurable> {
        with_parsed(source, |parsed| {
            let mut surveyor = Surveyor::new(source);
            survey::walk(parsed, &mut surveyor);
            Ok(surveyor.finish(parsed.tokens(), parsed.comments.clone()))
        })
    }

    fn tree(&self, source: Source) -> Option<Tree> {
        with_parsed(source, |parsed| Ok(parsed.errors.is_empty().then(|| tree::build(parsed, source.text)))).ok()?
    }
}
