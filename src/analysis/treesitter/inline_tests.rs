//! Test code inside source files, by a language's `tests.scm`.

use std::ops::Range;

use tree_sitter::{Node, QueryCursor, StreamingIterator};

use super::grammar::Grammar;
use super::select::text_of;
use crate::analysis::facts::{Sketch, TestCode};

pub fn gather(grammar: &Grammar, root: Node, sketch: &mut Sketch) {
    let Some(query) = grammar.tests_query() else { return };
    let (mut ranges, mut docs) = (Vec::new(), Vec::new());
    let mut cursor = QueryCursor::new();
    let padded = format!("{}\n", sketch.text);
    let mut matches = cursor.matches(query, root, padded.as_bytes());
    while let Some(found) = matches.next() {
        for capture in found.captures() {
            let node = capture.node;
            match query.capture_names()[capture.index as usize] {
                "test" => ranges.push(node.byte_range()),
                "test.marker"
                    if !ranges.last().is_some_and(|outer: &Range<usize>| outer.contains(&node.start_byte())) =>
                {
                    ranges.push(marked_item(node));
                }
                "test.file" => ranges.push(enclosing_module(grammar, node).unwrap_or(root).byte_range()),
                "doc" => docs.push(node),
                _ => {}
            }
        }
    }
    ranges.sort_by_key(|range| (range.start, std::cmp::Reverse(range.end)));
    ranges.dedup_by(|inner, outer| inner.end <= outer.end);
    for range in ranges {
        sketch.test(range.start..range.end.min(sketch.text.len()));
    }
    for comment in docs.chunk_by(|a, b| b.start_position().row <= a.start_position().row + 1) {
        let text: String = comment.iter().map(|&node| text_of(node, sketch.text)).collect();
        let first = sketch.lines.line(comment[0].start_byte());
        let found = doctests(&text).into_iter().map(|(offset, text)| TestCode { line: first + offset as u32, text });
        sketch.outline.tests.extend(found);
    }
}

/// The item that an attribute is on, with all its attributes: `#[ignore]` changes a test too.
fn marked_item(marker: Node) -> Range<usize> {
    let is_lead = |node: &Node| node.kind_id() == marker.kind_id() || node.is_extra();
    let leads = std::iter::successors(Some(marker), Node::prev_named_sibling).take_while(is_lead);
    let first = leads.filter(|node| !node.is_extra()).last().unwrap_or(marker);
    let item = std::iter::successors(Some(marker), Node::next_named_sibling).find(|node| !is_lead(node));
    first.start_byte()..item.unwrap_or(marker).end_byte()
}

fn enclosing_module<'t>(grammar: &Grammar, node: Node<'t>) -> Option<Node<'t>> {
    node.parent()?
        .parent()
        .filter(|&outer| grammar.rule(outer).declaration.is_some_and(|declaration| declaration.namespace))
}

/// The code blocks that rustdoc takes for tests, each with its line within `comment`.
fn doctests(comment: &str) -> Vec<(usize, String)> {
    let lines: Vec<&str> = comment
        .lines()
        .map(|line| {
            line.trim_start()
                .strip_prefix('*')
                .filter(|rest| !rest.starts_with('*') && is_starred(comment))
                .unwrap_or(line)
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

/// Whether a block comment has a column of stars down its side.
fn is_starred(comment: &str) -> bool {
    comment.starts_with('\n')
}

fn is_rust(info: &str) -> bool {
    let known = |tag: &str| {
        matches!(tag, "should_panic" | "no_run" | "compile_fail" | "test_harness" | "standalone_crate")
            || ["ignore", "edition", "E0"].iter().any(|prefix| tag.starts_with(prefix))
    };
    let mut tags = info.split([',', ' ']).filter(|tag| !tag.is_empty());
    tags.clone().any(|tag| tag == "rust") || tags.all(known)
}
