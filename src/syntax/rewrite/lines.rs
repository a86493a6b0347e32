//! Lines and their indentation.

use crate::syntax::survey::Span;
use crate::syntax::tree::Node;

/// No rewrite makes a line longer than this, whatever else the file holds.
const WIDEST: usize = 120;
/// Any file has room for a line of this length.
const NARROWEST: usize = 79;

pub fn is_space(text: &str) -> bool {
    text.chars().all(|c| matches!(c, ' ' | '\t'))
}

pub fn line_start(text: &str, at: usize) -> usize {
    text[..at].rfind('\n').map_or(0, |at| at + 1)
}

pub fn after_line(text: &str, at: usize) -> usize {
    text[at..].find('\n').map_or(text.len(), |length| at + length + 1)
}

/// The white space with which the line of `at` starts.
pub fn indentation(text: &str, at: usize) -> &str {
    let line = &text[line_start(text, at)..];
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// Whether the line of `span` is no wider than the file's others once `replacement` stands there.
pub fn fits(text: &str, span: &Span, replacement: &str) -> bool {
    let width = |line: &str| line.trim_end().chars().count();
    let line =
        [&text[line_start(text, span.start)..span.start], replacement, &text[span.end..after_line(text, span.end)]];
    // A few long strings or addresses say nothing of the file's style.
    let mut widths: Vec<_> = text.lines().map(width).collect();
    widths.sort_unstable();
    let usual = widths.get(widths.len() * 99 / 100).copied().unwrap_or(0);
    line.concat().lines().all(|line| width(line) <= usual.clamp(NARROWEST, WIDEST))
}

/// The literals in `node` that run over several lines. Those lines cannot move.
pub fn long_strings(node: Node) -> Vec<Span> {
    let is_string = |it: &Node| it.children().next().is_none() || it.text().ends_with(['"', '\'', '`']);
    let is_quoted = |it: &Node| it.text().trim_start_matches(char::is_alphabetic).starts_with(['"', '\'', '`', '#']);
    node.descendants().filter(|it| is_quoted(it) && is_string(it) && it.text().contains('\n')).map(Node::span).collect()
}

/// The text of `span`, with `to` in place of the indentation `from` on all lines but the first.
pub fn reindented(text: &str, span: &Span, from: &str, to: &str, fixed: &[Span]) -> String {
    let (mut moved, mut at) = (String::new(), span.start);
    for line in text[span.clone()].split_inclusive('\n') {
        let stays = at == span.start || line.trim().is_empty() || fixed.iter().any(|it| it.start < at && at < it.end);
        match line.strip_prefix(from).filter(|_| !stays) {
            Some(rest) => moved.extend([to, rest]),
            None => moved += line,
        }
        at += line.len();
    }
    moved
}

/// What goes with a statement: its lines, unless it shares them with other code.
pub fn with_its_lines(text: &str, span: Span, line_comment: &str) -> Span {
    let whole = line_start(text, span.start)..after_line(text, span.end);
    let rest = text[span.end..whole.end].trim();
    let is_alone = is_space(&text[whole.start..span.start]) && (rest.is_empty() || rest.starts_with(line_comment));
    if is_alone { with_spare_lines(text, whole) } else { span }
}

/// Of the blank lines above and below, only one stretch stays.
pub fn with_spare_lines(text: &str, span: Span) -> Span {
    let (before, after) = (text[..span.start].trim_end(), text[span.end..].trim_start());
    let above = if before.is_empty() { 0 } else { after_line(text, before.len()) }..span.start;
    let below = span.end..if after.is_empty() { text.len() } else { line_start(text, text.len() - after.len()) };
    let indent = |at: usize| text[at..].len() - text[at..].trim_start_matches([' ', '\t']).len();
    let opens_block = before.is_empty()
        || (before.ends_with(['{', '(', ':']) && indent(line_start(text, before.len())) < indent(span.start));
    let count = |span: &Span| text[span.clone()].matches('\n').count();
    match () {
        _ if after.is_empty() => above.start..below.end,
        _ if indent(below.end) < indent(span.start) => above.start..span.end,
        _ if opens_block || count(&above) >= count(&below) => span.start..below.end,
        _ => above.start..span.end,
    }
}

/// Where something can be put above the definition that starts at `at`, and so above its comments too.
pub fn above_comments(text: &str, at: usize) -> usize {
    let mut start = line_start(text, at);
    while start > 0 {
        let previous = line_start(text, start - 1);
        let line = text[previous..start].trim_start();
        if line.starts_with("#!") || !["# ", "//", "/*", "*"].iter().any(|sign| line.starts_with(sign)) {
            break;
        }
        start = previous;
    }
    start
}
