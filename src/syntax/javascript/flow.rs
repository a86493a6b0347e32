//! Flow's types, parsed as the nearest TypeScript. Every offset stays, so the tree still describes the real text.

use std::sync::LazyLock;

use oxc_allocator::Allocator;
use oxc_parser::ParserReturn;
use regex::Regex;

use crate::syntax::source::Source;

/// How often a file is parsed again, each time with one more place mended.
const ATTEMPTS: usize = 200;

/// Each group is a sign or a word that TypeScript lacks: of exact objects, maybe types, variance and the like.
static SURPLUS: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = concat!(
        r"\{(\|)\s*([+-])?|(\|)\}|(?:[:<=|,]|=>)\s*(\?)[\w({\[$]|(?m:^\s*|[{,]\s*)([+-])[\w$]+\??:\s*(\?)?",
        r"|(\.\.\.)\s*\}|\b(opaque) +type\b|\bimport +type(of)\b|(%checks)"
    );
    Regex::new(pattern).expect("the pattern is valid")
});

/// `None` unless the file says that it is Flow, and parses so.
pub fn parse<'a>(arena: &'a Allocator, source: Source) -> Option<ParserReturn<'a>> {
    let head = &source.text[..source.text.floor_char_boundary(2000)];
    if !head.contains("@flow") {
        return None;
    }
    let mut text = source.text.to_owned();
    for found in SURPLUS.captures_iter(source.text) {
        for surplus in found.iter().skip(1).flatten() {
            text.replace_range(surplus.range(), &" ".repeat(surplus.len()));
        }
    }
    // Without JSX, `<T>(x) => …` is no tag.
    let path = if text.contains("</") || text.contains("/>") { "flow.tsx" } else { "flow.ts" };
    let source = Source { path, ..source };
    for _ in 0..ATTEMPTS {
        let scratch = Allocator::default();
        let parsed = super::parse(&scratch, source, &text);
        if !parsed.panicked {
            return Some(super::parse(arena, source, arena.alloc_str(&text)));
        }
        let labels = &parsed.diagnostics.errors().next()?.labels;
        let at = labels.iter().map(|label| label.offset() as usize).find(|&at| text[at..].starts_with(':'))?;
        // The cast `(value: Type)` becomes a sequence, which uses the same names.
        text.replace_range(at..=at, ",");
    }
    None
}
