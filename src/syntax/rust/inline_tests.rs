//! Test code inside source files: marked items, and doctests.

use ra_ap_parser::SyntaxKind::*;

use super::lexed::{self, Token, split_path, starts_with};
use super::parse::{Node, Parsed};
use crate::syntax::facts::{Sketch, TestCode};

/// The last names of attributes that make a function a test, besides those that end in `_test`.
const TEST_ATTRIBUTES: [&str; 7] = ["test", "rstest", "test_case", "test_matrix", "bench", "quickcheck", "proptest"];

/// `#[test]`, `#[tokio::test]` and their like; `#[cfg(test)]` and `#[cfg(all(test, …))]`, but neither `not(test)` nor
/// `any(test, …)`, which also ship.
fn marks_test(attribute: &str) -> bool {
    let tokens = lexed::tokens(attribute);
    let inside = tokens.iter().position(|token| token.kind == L_BRACK).map_or(&[][..], |at| &tokens[at + 1..]);
    match split_path(inside) {
        Some(("cfg", rest)) if starts_with(rest, &["(", "all", "("]) => requires_test(&rest[3..]),
        Some(("cfg", [_, condition @ ..])) => requires_test(condition),
        Some((name, [next, ..])) if next.kind != EQ => TEST_ATTRIBUTES.contains(&name) || name.ends_with("_test"),
        _ => false,
    }
}

/// Whether `test` is one of these conditions, and not just within one.
fn requires_test(conditions: &[Token]) -> bool {
    let mut depth = 0;
    for token in conditions {
        match token.text {
            "(" => depth += 1,
            ")" => depth -= 1,
            "test" | "doctest" if depth == 0 => return true,
            _ => {}
        }
    }
    false
}

/// `#[doc = include_str!("README.md")]` brings that file's doctests in.
fn holds_doctests(attribute: &str) -> bool {
    let tokens = lexed::tokens(attribute);
    let Some(at) = (0..tokens.len()).find(|&at| starts_with(&tokens[at..], &["doc", "="])) else { return false };
    tokens[at..].iter().any(|token| token.text == "include_str" || token.text.contains("```"))
}

/// `proptest! { #[test] fn … }`.
fn holds_tests(arguments: &str) -> bool {
    let tokens = lexed::tokens(arguments);
    let mut attributes = (0..tokens.len()).filter(|&at| starts_with(&tokens[at..], &["#", "["]));
    attributes.any(|at| matches!(split_path(&tokens[at + 2..]), Some(("test", _))))
}

pub fn gather(parsed: &Parsed, sketch: &mut Sketch) {
    marked(parsed.root(), sketch);
    let docs: Vec<_> =
        parsed.comments.iter().filter_map(|it| Some((it.start, doc_text(&sketch.text[it.clone()])?))).collect();
    for comment in docs.chunk_by(|a, b| sketch.lines.line(b.0) <= sketch.lines.line(a.0) + 1) {
        let text = comment.iter().map(|(_, text)| *text).collect::<Vec<_>>().join("\n");
        let first = sketch.lines.line(comment[0].0);
        for (offset, text) in doctests(&text, sketch.text[comment[0].0..].starts_with("/*")) {
            sketch.outline.tests.push(TestCode { line: first + offset as u32, text });
        }
    }
}

fn marked(node: Node, sketch: &mut Sketch) {
    let mentions_test =
        |it: &Node| it.text().contains("test") || it.text().contains("bench") || it.text().contains("quick");
    let mut attributes = node.children().filter(|child| child.kind() == ATTR).filter(mentions_test);
    let is_test = match node.kind() {
        ATTR => node.text().contains("doc") && holds_doctests(node.text()),
        MACRO_CALL if node.part(TOKEN_TREE).filter(mentions_test).is_some_and(|it| holds_tests(it.text())) => true,
        _ => attributes.any(|attribute| marks_test(attribute.text())),
    };
    if is_test {
        return sketch.test(if node.kind() == SOURCE_FILE { 0..sketch.text.len() } else { node.span() });
    }
    for child in node.children() {
        marked(child, sketch);
    }
}

/// What a documentation comment says. `None` for a plain one.
fn doc_text(comment: &str) -> Option<&str> {
    match comment.get(..3)? {
        "///" if !comment.starts_with("////") => Some(&comment[3..]),
        "//!" => Some(&comment[3..]),
        "/**" | "/*!" => comment[3..].strip_suffix("*/"),
        _ => None,
    }
}

/// The code blocks that rustdoc takes for tests, each with its line within `comment`. A block comment may have a
/// column of stars down its side.
fn doctests(comment: &str, is_block: bool) -> Vec<(usize, String)> {
    let lines: Vec<&str> = comment
        .lines()
        .map(|line| match line.trim_start().strip_prefix('*') {
            Some(rest) if is_block && !rest.starts_with('*') => rest,
            _ => line,
        })
        .collect();
    let indent = |line: &str| line.len() - line.trim_start().len();
    let is_blank = |line: &str| line.trim().is_empty();
    let margin = lines.iter().filter(|line| !is_blank(line)).map(|line| indent(line)).min().unwrap_or(0);
    let (mut found, mut at) = (Vec::new(), 0);
    while let Some(line) = lines.get(at) {
        let fence = ["```", "~~~"].into_iter().find(|fence| line.trim_start().starts_with(fence));
        let rest = &lines[at + 1..];
        let (length, is_test) = if let Some(fence) = fence {
            let closing = rest.iter().position(|line| line.trim_start().starts_with(fence));
            (closing.map_or(rest.len(), |at| at + 1), is_rust(line.trim().trim_start_matches(['`', '~'])))
        } else if !is_blank(line) && indent(line) >= margin + 4 && at > 0 && is_blank(lines[at - 1]) {
            (rest.iter().take_while(|line| is_blank(line) || indent(line) >= margin + 4).count(), true)
        } else {
            (0, false)
        };
        if is_test {
            let code: Vec<_> = lines[at..=at + length].iter().map(|line| line.trim()).collect();
            found.push((at, code.join("\n").trim_end().to_owned()));
        }
        at += length + 1;
    }
    found
}

fn is_rust(info: &str) -> bool {
    let known = |tag: &str| {
        matches!(tag, "should_panic" | "no_run" | "compile_fail" | "test_harness" | "standalone_crate")
            || ["ignore", "edition", "E0"].iter().any(|prefix| tag.starts_with(prefix))
    };
    let mut tags = info.split([',', ' ']).filter(|tag| !tag.is_empty());
    tags.clone().any(|tag| tag == "rust") || tags.all(known)
}
