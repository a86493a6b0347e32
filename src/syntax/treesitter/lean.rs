//! A text without its indentation and its whole-line comments. They bear on no metric, and cost tree-sitter much time.

use std::ops::Range;

/// It has the same lines.
pub struct Lean {
    pub text: String,
    /// Where a comment was, in order.
    cuts: Vec<usize>,
}

impl Lean {
    pub fn new(source: &str, line_comment: &str) -> Lean {
        let mut lean = Lean { text: String::with_capacity(source.len()), cuts: Vec::new() };
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', source.as_bytes()).map(|at| at + 1).chain([source.len()]) {
            let line = source[start..end].trim_start_matches([' ', '\t']);
            // Inside a block comment, such a line might end it, or open another.
            let is_comment = line.starts_with(line_comment)
                && memchr::memchr(b'*', line.as_bytes()).is_none_or(|_| !line.contains("*/") && !line.contains("/*"));
            lean.cuts.extend(is_comment.then_some(lean.text.len()));
            lean.text.push_str(if is_comment { "\n" } else { line });
            start = end;
        }
        lean
    }

    /// Whether they were comments. The first that was not lies inside one of the `strings` of the lean text.
    pub fn is_faithful(&self, strings: &[Range<usize>]) -> bool {
        strings
            .iter()
            .all(|it| self.cuts.get(self.cuts.partition_point(|&cut| cut <= it.start)).is_none_or(|&cut| cut >= it.end))
    }
}
