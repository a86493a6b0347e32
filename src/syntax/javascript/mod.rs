//! JavaScript and TypeScript, on oxc's parser.

mod access;
mod api;
mod bindings;
mod chains;
mod commonjs;
pub mod components;
mod exports;
mod flow;
mod inline_tests;
mod members;
mod metrics;
mod purity;
mod survey;
mod tree;

use std::cell::RefCell;
use std::ops::Range;

use oxc_allocator::Allocator;
use oxc_ast::ast::Program;
use oxc_parser::config::TokensParserConfig;
use oxc_parser::{ParseOptions, Parser, ParserReturn};
use oxc_semantic::SemanticBuilder;
use oxc_span::{GetSpan, SourceType};

use super::facts::{Facts, FileScope, Metrics, Shape, Sketch, SyntaxError};
use super::front_end::FrontEnd;
use super::limits::{self, Unmeasurable};
use super::lines::Lines;
use super::source::Source;
use super::survey::Survey;
use super::surveyor::Surveyor;
use super::tokens::Tokens;
use super::tree::Tree;
use super::treesitter;
use crate::base::error::excerpt;
use metrics::Counted;

/// How often a broken file is parsed again, each time without one more statement.
const SALVAGE_ATTEMPTS: usize = 8;

fn span(node: &impl GetSpan) -> Range<usize> {
    let span = node.span();
    span.start as usize..span.end as usize
}

pub struct JavaScript;

fn with_parsed<T>(
    source: Source,
    read: impl FnOnce(&Allocator, &ParserReturn) -> Result<T, Unmeasurable>,
) -> Result<T, Unmeasurable> {
    thread_local!(static ARENA: RefCell<Allocator> = RefCell::default());
    limits::screen_backtracking(source.text)?;
    limits::with_stack(source.text, || {
        ARENA.with_borrow_mut(|arena| {
            arena.reset();
            let parsed = parse(arena, source, source.text);
            let as_flow = if parsed.panicked { flow::parse(arena, source) } else { None };
            read(arena, as_flow.as_ref().unwrap_or(&parsed))
        })
    })
}

impl FrontEnd for JavaScript {
    fn facts(&self, source: Source) -> Result<Facts, Unmeasurable> {
        with_parsed(
            source,
            |arena, parsed| if parsed.panicked { salvage(arena, source, parsed) } else { facts(source, parsed) },
        )
    }

    fn survey(&self, source: Source) -> Result<Survey, Unmeasurable> {
        let component = components::Component::of(source.path, source.text);
        let scripts = component.as_ref().map_or(source, |it| Source { path: &it.path, text: &it.scripts, ..source });
        with_parsed(scripts, |_, parsed| {
            if parsed.panicked {
                return Err(Unmeasurable::ParserFailed);
            }
            // For its limit on depth, which a short file cannot reach.
            if source.text.len() > limits::DEPTH {
                metrics::count(&parsed.program, false)?;
            }
            let mut surveyor = Surveyor::new(source);
            survey::walk(&parsed.program, &mut surveyor);
            let comments = parsed.program.comments.iter().map(|comment| span(&comment.span));
            let ignored = parsed.program.hashbang.iter().map(span).chain(comments).collect();
            let mut tokens: Vec<_> = parsed.tokens.iter().map(|token| span(&token.span())).collect();
            if let Some(component) = &component {
                if source.path.ends_with(".vue") {
                    survey::vue::define_members(&parsed.program, &mut surveyor);
                }
                component.survey_markup(&mut surveyor, &mut tokens);
            }
            Ok(surveyor.finish(tokens, ignored))
        })
    }

    fn tree(&self, source: Source) -> Option<Tree> {
        let read = |_: &Allocator, parsed: &ParserReturn| {
            if parsed.panicked {
                return Err(Unmeasurable::ParserFailed);
            }
            metrics::count(&parsed.program, false)?;
            Ok(tree::build(&parsed.program).finish(source.text, parsed.tokens.iter().map(|token| span(&token.span()))))
        };
        with_parsed(source, read).ok()
    }
}

fn parse<'a>(arena: &'a Allocator, source: Source, text: &'a str) -> ParserReturn<'a> {
    let named = SourceType::from_path(source.file_name().to_ascii_lowercase());
    let source_type = match named {
        Ok(source_type) if source_type.is_typescript() => source_type,
        Ok(source_type) => source_type.with_jsx(true),
        Err(_) if source.language.name() == "typescript" => SourceType::ts(),
        Err(_) => SourceType::unambiguous().with_jsx(true),
    };
    // A CommonJS module may return from its top level, and so may an Astro page.
    let options = ParseOptions {
        allow_return_outside_function: (source_type.is_javascript() && !source_type.is_module())
            || source.path.ends_with(".astro.ts"),
        ..ParseOptions::default()
    };
    let parser = Parser::new(arena, text, source_type).with_options(options);
    if source.is_full() { parser.with_config(TokensParserConfig).parse() } else { parser.parse() }
}

/// Where each error is, and what it says.
macro_rules! located {
    ($diagnostics:expr) => {
        $diagnostics
            .errors()
            .map(|error| (error.labels.last().map_or(0, |label| label.offset() as usize), error.message.to_string()))
    };
}

fn facts(source: Source, parsed: &ParserReturn) -> Result<Facts, Unmeasurable> {
    let program = &parsed.program;
    let mut counted = metrics::count(program, source.is_full())?;
    let comments = program.comments.iter().map(|comment| span(&comment.span));
    let lines = Lines::new(source.text, &program.hashbang.iter().map(span).chain(comments).collect::<Vec<_>>());
    let code = parsed.tokens.iter().map(|token| span(&token.span()));
    let after_hashbang = program.hashbang.as_ref().map_or(0, |hashbang| span(hashbang).end);
    let tokens = source.is_full().then(|| Tokens::new(source.text, code.filter(|token| token.start >= after_hashbang)));
    let mut sketch = Sketch::new(source.text, &lines, tokens);
    let metrics = std::mem::take(&mut counted.tally).finish(&lines);
    outline(parsed, counted, &mut sketch);
    Ok(sketch.finish(Metrics { parse_errors: parsed.diagnostics.errors().count() as u32, ..metrics }))
}

fn outline<'a>(parsed: &'a ParserReturn<'a>, counted: Counted<'a>, sketch: &mut Sketch) {
    let program: &'a Program<'a> = &parsed.program;
    api::gather(program, &counted.commonjs, sketch);
    if sketch.detailed() {
        sketch.outline.imports = counted.imports;
        inline_tests::gather(program, sketch);
        if program.source_type.is_typescript() {
            let is_module = program.body.iter().any(|statement| statement.is_module_declaration());
            let declares = program.body.iter().any(|statement| statement.is_declaration());
            sketch.outline.file_scope =
                if is_module { Some(FileScope::Module) } else { declares.then_some(FileScope::Global) };
        }
        // Early errors, such as a `break` that lost its loop, take scopes to find.
        let semantic = SemanticBuilder::new().with_check_syntax_error(true).build(program);
        for (at, message) in located!(parsed.diagnostics).chain(located!(semantic.diagnostics)) {
            sketch.error(at, message);
        }
    }
}

/// For a file that oxc gives up on: metrics from tree-sitter, and the rest from the statements that do parse.
fn salvage(arena: &Allocator, source: Source, failed: &ParserReturn) -> Result<Facts, Unmeasurable> {
    let treesitter::Salvage { metrics, lines, tokens, statements } = treesitter::salvage(source)?;
    let mut sketch = Sketch::new(source.text, &lines, source.is_full().then(|| Tokens::new(source.text, tokens)));
    let (first_at, first_message) = located!(failed.diagnostics).next().unwrap_or_default();
    let holding = |at: usize| statements.iter().map(|(range, _)| range.clone()).rfind(|range| range.start <= at);
    let mut dropped: Vec<_> = statements.iter().filter(|(_, broken)| *broken).map(|(range, _)| range.clone()).collect();
    if dropped.is_empty() {
        dropped.extend(holding(first_at));
    }
    for attempt in 1.. {
        let parsed = parse(arena, source, arena.alloc_str(&blanked(source.text, &dropped)));
        if !parsed.panicked {
            outline(&parsed, metrics::count(&parsed.program, source.is_full())?, &mut sketch);
            break;
        }
        let next = located!(parsed.diagnostics)
            .next()
            .and_then(|(at, _)| holding(at))
            .filter(|range| !dropped.contains(range));
        match next.filter(|_| attempt < SALVAGE_ATTEMPTS) {
            Some(range) => dropped.push(range),
            None => {
                dropped = Vec::from_iter(std::iter::once(0..source.text.len()));
                break;
            }
        }
    }
    dropped.sort_by_key(|range| range.start);
    for (index, range) in dropped.iter().enumerate().filter(|_| source.is_full()) {
        // All of its text identifies the error: nothing is known about code that is changed inside it.
        let context = sketch.spell(range.clone());
        if context.contains("export") {
            sketch.symbol(&excerpt(&context, 60), false, range.start, Shape::Value);
        }
        let (at, message) = match index {
            0 if first_at >= range.start => (first_at, first_message.clone()),
            _ => (range.start, "this statement does not parse".to_owned()),
        };
        sketch.outline.errors.push(SyntaxError { line: lines.line(at), message, context });
    }
    Ok(sketch.finish(Metrics { parse_errors: dropped.len().max(1) as u32, ..metrics }))
}

/// `text` with spaces over `ranges`, so that all offsets stay.
fn blanked(text: &str, ranges: &[Range<usize>]) -> String {
    let mut bytes = text.as_bytes().to_vec();
    for range in ranges {
        for byte in bytes.iter_mut().take(range.end).skip(range.start).filter(|byte| **byte != b'\n') {
            *byte = b' ';
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}
