//! A quick first test of whether two functions can be twins.

use super::Item;

/// A hash of what twins surely share, and that needs no second parse: outside comments, the brackets and operators,
/// the number of words, the numbers, and the names of members, types and the parts of paths. `None` if it is too short.
pub fn outline(item: Item, smallest_tokens: usize) -> Option<u64> {
    let survey = &item.file.survey;
    let comments = &survey.comments[survey.comments.partition_point(|it| it.start < item.at)..];
    let end = item.extent.end.max(item.at);
    let (mut outline, mut start) = (Outline::default(), item.at);
    for gap in comments.iter().take_while(|it| it.end <= end).cloned().chain(std::iter::once(end..end)) {
        outline.add(&survey.text.as_bytes()[start.min(gap.start)..gap.start], item);
        start = gap.end;
    }
    // The words before its name count too, and so does the indentation of its first line.
    let before_name = survey.text[item.extent.start.min(item.at)..item.at].split_whitespace().count() + 1;
    (before_name + outline.tokens >= smallest_tokens).then(|| xxhash_rust::xxh3::xxh3_64(&outline.shape))
}

#[derive(Default)]
struct Outline {
    shape: Vec<u8>,
    /// At most this many, where a line's indentation is one.
    tokens: usize,
}

impl Outline {
    fn add(&mut self, code: &[u8], function: Item) {
        let is_in_word = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 128..);
        let (name, has_paths) = (function.name.as_bytes(), function.file.table().declares_modules);
        self.shape.reserve(code.len());
        let mut at = 0;
        while let Some(&byte) = code.get(at) {
            let start = at;
            at += 1;
            if byte == b' ' {
                continue;
            }
            self.tokens += 1;
            if !is_in_word(byte) {
                if byte.is_ascii_punctuation() && !matches!(byte, b',' | b';' | b'\'' | b'"' | b'`' | b'\\') {
                    self.shape.push(byte);
                }
                continue;
            }
            while code.get(at).is_some_and(|&next| is_in_word(next)) {
                at += 1;
            }
            let (before, word, after) = (&code[..start], &code[start..at], &code[at..]);
            let is_member = before.ends_with(b".") && !before.ends_with(b"..");
            let is_in_path = has_paths && (before.ends_with(b"::") || after.starts_with(b"::"));
            let is_fixed = is_in_path || byte.is_ascii_uppercase() || byte.is_ascii_digit();
            if is_member || (is_fixed && word != name) {
                self.shape.extend_from_slice(word);
            } else {
                self.shape.push(b'_');
            }
        }
    }
}
