//! Bytes in, the syntax model out, by the file's own front end. No I/O.

#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::facts::{Facts, Function, Metrics, SyntaxError};
use super::front_end::FrontEnd;
use super::javascript::{self, components};
use super::limits::{self, Unmeasurable};
use super::lines::Lines;
use super::source::{Detail, Source};
use super::survey::Survey;
use super::tables::Language;
use super::tree::Tree;
use super::treesitter::TreeSitter;
use super::{cognitive, python, rust};
use crate::base::text;

/// The metrics of a file.
pub fn measure(path: &str, language: &'static Language, bytes: &[u8]) -> Result<Metrics, Unmeasurable> {
    analyse(path, language, bytes, Detail::Brief, &[]).map(|facts| facts.metrics)
}

/// Gives each function its cognitive complexity. That takes a second parse, so it is done only where functions are listed.
pub fn add_cognitive(path: &str, language: &'static Language, bytes: &[u8], functions: &mut [Function]) -> Option<()> {
    let decoded = text::decode(bytes, language.table.coding_line).filter(|_| !functions.is_empty())?;
    let text = text::with_lf(&decoded.text);
    let scripts = components::scripts(path, &text);
    let (path, text) = scripts.as_ref().map_or((path, &*text), |it| (&it.path, &it.text));
    let (tree, lines) = (tree(path, language, text)?, Lines::new(text, &[]));
    // By its last line, as a function may start at a decorator, a name or a keyword.
    let mut ending: HashMap<u32, Vec<_>> = HashMap::new();
    for node in tree.root().descendants().filter(|node| node.is_function()) {
        ending.entry(lines.line(node.span().end.saturating_sub(1))).or_default().push(node);
    }
    for function in functions {
        let Some(nodes) = ending.get_mut(&function.end_line) else { continue };
        let nearest =
            (0..nodes.len().min(16)).min_by_key(|&index| lines.line(nodes[index].span().start).abs_diff(function.line));
        function.cognitive = nearest.map_or(0, |index| cognitive::complexity(nodes.remove(index)));
    }
    Some(())
}

/// The metrics of a file, and all that the gates ask about it.
pub fn inspect(
    path: &str,
    language: &'static Language,
    bytes: &[u8],
    reexported: &[String],
) -> Result<Facts, Unmeasurable> {
    analyse(path, language, bytes, Detail::Full, reexported)
}

/// What a text with LF line ends defines and uses. Of one in no language, or past a limit, or that does not parse, only
/// the words are known.
pub fn survey(path: &str, language: Option<&'static Language>, text: &str, detail: Detail) -> Survey {
    let parsed = language.and_then(|language| {
        let source = Source { path, language, text, detail, reexported: &[] };
        within_limits(source, || front_end(language).survey(source)).ok()
    });
    parsed.unwrap_or_else(|| super::skim::skim(path, text, language.is_some(), detail))
}

/// The statements and expressions of a text with LF line ends. `None` if it does not parse.
pub fn tree(path: &str, language: &'static Language, text: &str) -> Option<Tree> {
    let source = Source { path, language, text, detail: Detail::Full, reexported: &[] };
    within_limits(source, || Ok(front_end(language).tree(source))).ok()?
}

fn within_limits<T>(source: Source, parse: impl FnOnce() -> Result<T, Unmeasurable>) -> Result<T, Unmeasurable> {
    if source.text.len() as u64 > limits::FILE_BYTES {
        return Err(Unmeasurable::TooLarge);
    }
    limits::screen(source.text, &source.language.table.line_comment)?;
    // A parser's bug costs one file, not the walk.
    catch_unwind(AssertUnwindSafe(parse)).unwrap_or(Err(Unmeasurable::ParserFailed))
}

fn analyse(
    path: &str,
    language: &'static Language,
    bytes: &[u8],
    detail: Detail,
    reexported: &[String],
) -> Result<Facts, Unmeasurable> {
    if bytes.len() as u64 > limits::FILE_BYTES {
        return Err(Unmeasurable::TooLarge);
    }
    if crate::syntax::tables::is_xml(bytes) {
        return Err(Unmeasurable::Xml);
    }
    let decoded = text::decode(bytes, language.table.coding_line).ok_or(Unmeasurable::Binary)?;
    let text = text::with_lf(&decoded.text);
    let scripts = components::scripts(path, &text);
    let (path, text) = scripts.as_ref().map_or((path, &*text), |it| (&it.path, &it.text));
    let source = Source { path, language, text, detail, reexported };
    let mut facts = within_limits(source, || front_end(language).facts(source))?;
    if source.is_full() && language.table.coding_line && !decoded.encoding.self_evident {
        let message = "the file is not UTF-8, and no coding line names its encoding".to_owned();
        facts.outline.errors.push(SyntaxError { line: 1, context: String::new(), message });
    }
    Ok(facts)
}

pub fn front_end(language: &Language) -> &'static dyn FrontEnd {
    match language.name() {
        "javascript" | "typescript" => &javascript::JavaScript,
        "python" => &python::Python,
        "rust" => &rust::Rust,
        _ => &TreeSitter,
    }
}
