//! A file's tokens: the measure of code that layout cannot change.

use std::ops::Range;

pub struct Tokens<'a> {
    text: &'a str,
    spans: Vec<Range<usize>>,
}

impl<'a> Tokens<'a> {
    /// `spans` are in order, and exclude comments and docstrings.
    pub fn new(text: &'a str, spans: impl IntoIterator<Item = Range<usize>>) -> Self {
        let has_text = |span: &Range<usize>| text.get(span.clone()).is_some_and(|token| !token.trim().is_empty());
        Tokens { text, spans: spans.into_iter().filter(has_text).collect() }
    }

    /// How many tokens there are besides brackets and separators.
    pub fn weight(&self) -> usize {
        let is_layout = |token: &str| matches!(token, "(" | ")" | "[" | "]" | "{" | "}" | "," | ";" | ":" | "\\");
        self.spans.iter().filter(|span| !is_layout(self.text[(*span).clone()].trim())).count()
    }

    /// The tokens in `range` but outside `except`, spelled so that spacing, quote style and trailing separators
    /// make no difference.
    pub fn spell(&self, range: Range<usize>, except: &[Range<usize>]) -> String {
        let mut words = Vec::new();
        let mut index = self.spans.partition_point(|span| span.start < range.start);
        while let Some(span) = self.spans.get(index).filter(|span| span.end <= range.end) {
            match except.iter().find(|hole| hole.contains(&span.start)) {
                Some(hole) => index = self.spans.partition_point(|span| span.start < hole.end),
                None => {
                    words.push(&self.text[span.clone()]);
                    index += 1;
                }
            }
        }
        let is_word = |c: char| c.is_alphanumeric() || matches!(c, '_' | '"' | '\'');
        let mut spelled = String::new();
        for (index, word) in words.iter().enumerate() {
            let last = words.get(index + 1).is_none_or(|next| matches!(*next, ")" | "]" | "}" | ">"));
            if matches!(*word, "," | ";") && (last || spelled.is_empty()) {
                continue;
            }
            if spelled.ends_with([',', ';']) || (spelled.ends_with(is_word) && word.starts_with(is_word)) {
                spelled.push(' ');
            }
            match word.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\'')) {
                Some(content) => spelled.extend(["\"", content, "\""]),
                None => spelled.push_str(word),
            }
        }
        spelled
    }
}
