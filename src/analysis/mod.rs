//! Bytes in, facts out. No I/O, and no parser's types leave this module.

mod components;
mod ecmascript;
mod facts;
pub mod limits;
mod lines;
mod python;
pub mod survey;
mod surveyor;
mod tally;
mod tokens;
mod treesitter;

#[cfg(test)]
mod tests;

use std::panic::{AssertUnwindSafe, catch_unwind};

pub use facts::{Facts, FileScope, Function, Metrics, Shape, Symbol, SyntaxError};
pub use limits::Unmeasurable;

use crate::language::Language;
use crate::language::table::FrontEnd;
use crate::text;

/// One file, as the front ends see it.
#[derive(Clone, Copy)]
struct Source<'a> {
    path: &'a str,
    language: &'static Language,
    /// With LF line ends and no BOM.
    text: &'a str,
    /// Whether to gather an `Outline` too, which costs about as much again.
    outline: bool,
    /// Internal names that another module makes public.
    reexported: &'a [String],
}

impl Source<'_> {
    fn file_name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or(self.path)
    }

    fn extension(&self) -> &str {
        self.file_name().rsplit_once('.').map_or("", |(_, extension)| extension)
    }
}

/// The metrics of a file.
pub fn measure(path: &str, language: &'static Language, bytes: &[u8]) -> Result<Metrics, Unmeasurable> {
    analyse(path, language, bytes, None).map(|facts| facts.metrics)
}

/// The metrics of a file, and all that the gates ask about it.
pub fn inspect(
    path: &str,
    language: &'static Language,
    bytes: &[u8],
    reexported: &[String],
) -> Result<Facts, Unmeasurable> {
    analyse(path, language, bytes, Some(reexported))
}

/// What a file defines and uses. Of one in no language, or past a limit, or that does not parse, only the words are
/// known. `None` if it is not text.
pub fn survey(path: &str, language: Option<&'static Language>, bytes: &[u8]) -> Option<survey::Survey> {
    let decoded = text::decode(bytes, language.is_some_and(|it| it.table.coding_line))?;
    let text = text::with_lf(&decoded.text);
    let parse = |language: &'static Language| {
        limits::screen(&text, &language.table.line_comment)?;
        let source = Source { path, language, text: &text, outline: false, reexported: &[] };
        match language.table.front_end {
            Some(FrontEnd::Python) => python::survey(source),
            Some(FrontEnd::Ecmascript) => ecmascript::survey(source),
            None => treesitter::survey(source),
        }
    };
    let parsed = language
        .filter(|_| bytes.len() as u64 <= limits::FILE_BYTES)
        .and_then(|it| catch_unwind(AssertUnwindSafe(|| parse(it))).ok()?.ok());
    Some(parsed.unwrap_or_else(|| surveyor::skim(&text, language.is_some())))
}

fn analyse(
    path: &str,
    language: &'static Language,
    bytes: &[u8],
    reexported: Option<&[String]>,
) -> Result<Facts, Unmeasurable> {
    let (outline, reexported) = (reexported.is_some(), reexported.unwrap_or_default());
    if bytes.len() as u64 > limits::FILE_BYTES {
        return Err(Unmeasurable::TooLarge);
    }
    let decoded = text::decode(bytes, language.table.coding_line).ok_or(Unmeasurable::Binary)?;
    let text = text::with_lf(&decoded.text);
    let scripts = components::scripts(path, &text);
    let (path, text) = scripts.as_ref().map_or((path, &*text), |it| (&it.path, &it.text));
    limits::screen(text, &language.table.line_comment)?;
    let source = Source { path, language, text, outline, reexported };
    let front_end = || match language.table.front_end {
        Some(FrontEnd::Python) => python::analyse(source),
        Some(FrontEnd::Ecmascript) => ecmascript::analyse(source),
        None => treesitter::analyse(source),
    };
    // A parser's bug costs one file, not the walk.
    let mut facts = catch_unwind(AssertUnwindSafe(front_end)).unwrap_or(Err(Unmeasurable::ParserFailed))?;
    if outline && language.table.coding_line && !decoded.encoding.self_evident {
        let message = "the file is not UTF-8, and no coding line names its encoding".to_owned();
        facts.outline.errors.push(SyntaxError { line: 1, context: String::new(), message });
    }
    Ok(facts)
}
