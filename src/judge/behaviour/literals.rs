//! Reads the values of literals, in any of the languages, and gathers those of a change.

use super::harness::Source;
use super::program::Value;
use super::scalars::Literals;
use crate::judge::revision::Side;
use crate::syntax::survey::{How, Span};

/// A longer literal is a message, and no part of an input.
const PIECE_LENGTH: usize = 40;
const REAL_LENGTH: usize = 500;
/// How much more often a literal that the change removes or adds is used than the others.
const TOUCHED_WEIGHT: usize = 6;

/// The value of a string, a character or a number.
pub fn value_of(literal: &str) -> Option<Value> {
    if literal.starts_with(|c: char| c.is_ascii_digit()) { number(literal) } else { text(literal).map(Value::Text) }
}

fn number(literal: &str) -> Option<Value> {
    let digits = literal.replace('_', "");
    if let Some(hexadecimal) = digits.strip_prefix("0x") {
        return i128::from_str_radix(hexadecimal.trim_end_matches(['L', 'n']), 16).ok().map(Value::Int);
    }
    // Without a suffix such as `u8` or `L`.
    let digits = digits.split(|c: char| c.is_alphabetic() && c != 'e' && c != 'E').next()?;
    digits
        .parse()
        .map(Value::Int)
        .ok()
        .or_else(|| digits.parse().ok().filter(|it: &f64| it.is_finite()).map(Value::Float))
}

fn text(literal: &str) -> Option<String> {
    let (prefix, quoted) = literal.split_at(literal.find(['"', '\'', '`'])?);
    let quoted = quoted.trim_end_matches('#');
    let is_triple = quoted.len() >= 6 && ["\"\"\"", "'''"].iter().any(|it| quoted.starts_with(it));
    let quote = &quoted[..if is_triple { 3 } else { 1 }];
    let content = quoted[quote.len()..].strip_suffix(quote).filter(|_| prefix.chars().all(|c| "rRbBu#".contains(c)))?;
    if prefix.contains(['r', 'R']) || quote == "`" {
        return Some(content.to_owned());
    }
    let (mut text, mut rest) = (String::new(), content);
    while let Some((before, after)) = rest.split_once('\\') {
        let (escaped, length) = escape(after)?;
        text.extend(before.chars().chain(escaped));
        rest = &after[length..];
    }
    Some(text + rest)
}

/// What the text after a backslash stands for, and how much of it.
fn escape(after: &str) -> Option<(Option<char>, usize)> {
    let first = after.chars().next()?;
    let (digits, length) = match first {
        'u' if after.starts_with("u{") => after.find('}').map(|end| (2..end, end + 1))?,
        'u' => (1..5, 5),
        'x' => (1..3, 3),
        '\n' => return Some((None, 1)),
        _ => {
            let known = "ntr0fbv".find(first).and_then(|at| "\n\t\r\0\x0c\x08\x0b".chars().nth(at));
            return Some((known.or(Some(first)), first.len_utf8()));
        }
    };
    Some((char::from_u32(u32::from_str_radix(after.get(digits)?, 16).ok()?), length))
}

/// The text itself, and the words and signs in it, as it may be a pattern.
fn pieces(text: &str) -> Vec<String> {
    let is_pattern = text.contains(['[', '|', '^', '\\']) || (text.len() > 1 && !text.contains(char::is_alphanumeric));
    let mut pieces = Vec::from_iter((text.len() <= PIECE_LENGTH).then(|| text.to_owned()));
    if is_pattern {
        pieces.extend(text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_owned));
        pieces.extend(text.chars().filter(|c| !c.is_alphanumeric()).map(String::from));
    }
    pieces.sort_unstable();
    pieces.dedup();
    pieces
}

impl Literals {
    /// `spans` are the code that the change is about, in one version of a file.
    pub fn add_change(&mut self, side: &Side, spans: &[Span]) {
        let survey = side.survey();
        let is_near = |at: usize| spans.iter().any(|span| span.contains(&at));
        // The constants that this code names count as a part of it.
        let is_named = |name: &str| side.file.uses_of(name).iter().any(|mention| is_near(mention.at));
        let constants = survey
            .definitions
            .iter()
            .filter(|it| it.kind == crate::syntax::survey::Kind::Variable && is_named(&it.name));
        let constants: Vec<_> = constants.map(|it| &it.extent).collect();
        for (index, token) in survey.tokens.iter().enumerate() {
            let word = survey.token(index);
            let pattern = (word.len() > 2 && word.starts_with('/')).then(|| Value::text(word));
            let weight = match is_near(token.start) || constants.iter().any(|span| span.contains(&token.start)) {
                true if side.partners[index].is_none() => TOUCHED_WEIGHT,
                is_near => usize::from(is_near),
            };
            match value_of(word).or(pattern) {
                Some(Value::Text(text)) if weight == 0 => self.far_texts.extend(pieces(&text)),
                Some(Value::Text(text)) => self.near_texts.extend(vec![pieces(&text); weight].concat()),
                Some(Value::Int(number)) => self.near_numbers.extend(vec![number; weight]),
                Some(Value::Float(number)) => self.near_numbers.extend(vec![number as i128; weight]),
                _ => {}
            }
        }
        let members = survey.uses.iter().filter(|it| is_near(it.at) && matches!(it.how, How::Member { .. }));
        self.keys.extend(members.map(|it| it.name.to_string()).chain(self.near_texts.clone()));
        self.far_texts.sort_unstable();
        self.far_texts.dedup();
    }

    pub fn add_touched_texts(&mut self, texts: Vec<String>) {
        self.near_texts.extend(vec![texts; TOUCHED_WEIGHT].concat());
    }

    pub fn add_tests(&mut self, tests: &[Source]) {
        let words = tests.iter().flat_map(|test| test.tree.root().words());
        self.real_texts.extend(words.filter(|word| word.len() <= REAL_LENGTH).filter_map(text));
        self.real_texts.sort_unstable();
        self.real_texts.dedup();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn literals_are_read_as_their_languages_mean_them() {
        for (literal, text) in
            [(r#""a\n\u00e9\"""#, "a\né\""), (r##"r#"\d"#"##, r"\d"), ("b'0'", "0"), ("'''a'b'''", "a'b"), ("''", "")]
        {
            assert_eq!(value_of(literal), Some(Value::text(text)), "{literal}");
        }
        assert_eq!(
            ["1_000u32", "0xff", "1.5f", "name", "'a"].map(value_of),
            [Some(Value::Int(1000)), Some(Value::Int(255)), Some(Value::Float(1.5)), None, None]
        );
    }
}
