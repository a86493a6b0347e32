//! Tells generated and minified files by their contents.

use crate::syntax::tables::{COMMON, Language};

const HEAD_BYTES: usize = 4096;
/// The mean line length from which a file counts as minified.
const MINIFIED_LINE_BYTES: usize = 300;
const MINIFIED_FROM_BYTES: usize = 1000;

pub fn is_generated(language: &Language, text: &str) -> bool {
    let header =
        header(&text[..text.floor_char_boundary(HEAD_BYTES)], &language.table.line_comment).to_ascii_lowercase();
    COMMON.generated_markers.iter().any(|phrases| phrases.iter().all(|phrase| header.contains(phrase)))
        || (language.table.minified && (is_minified(text) || has_source_map(text)))
}

/// A build tool ends its output with a link to the sources.
fn has_source_map(text: &str) -> bool {
    text.trim_end().lines().next_back().is_some_and(|line| line.starts_with("//# sourceMappingURL="))
}

/// The comments above the first line of code.
fn header<'a>(head: &'a str, line_comment: &str) -> &'a str {
    let mut rest = head.trim_start();
    loop {
        let end = if rest.starts_with(line_comment) || rest.starts_with("#!") {
            rest.find(['\n', '\r'])
        } else if rest.starts_with("/*") {
            rest.find("*/").map(|at| at + 2)
        } else {
            return &head[..head.len() - rest.len()];
        };
        rest = rest[end.unwrap_or(rest.len())..].trim_start();
    }
}

/// Long lines that are dense with statements, so that one long string does not count.
fn is_minified(text: &str) -> bool {
    let bytes = text.as_bytes();
    let lines = 1 + memchr::memchr_iter(b'\n', bytes).count().max(memchr::memchr_iter(b'\r', bytes).count());
    bytes.len() >= MINIFIED_FROM_BYTES
        && bytes.len() / lines >= MINIFIED_LINE_BYTES
        && memchr::memchr3_iter(b';', b',', b'(', bytes).count() * 100 >= bytes.len()
}
