//! The words, paths and patterns in any text. Resources are named from code, markup and settings of every kind, so this
//! knows no grammar, and takes too much rather than too little.

use std::borrow::Cow;

/// How far the end of a hole such as `${…}` is looked for.
const HOLE_BYTES: usize = 200;
const SEPARATORS: [char; 5] = ['.', '-', '_', '/', ':'];
const QUOTES: [char; 3] = ['"', '\'', '`'];

pub struct Spelling<'t> {
    pub at: usize,
    /// In a pattern, `*` stands for any text.
    pub text: Cow<'t, str>,
    pub shape: Shape,
    /// It starts right after a quote.
    pub is_quoted: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Plain,
    /// Put together when the program runs, as `status.${code}` and `"btn-" + size`.
    Computed,
    /// Written with a `*`.
    Glob,
}

fn run_end(bytes: &[u8], start: usize) -> usize {
    let mut end = start;
    while let Some(&byte) = bytes.get(end) {
        let is_in_name = byte.is_ascii_alphanumeric()
            || matches!(byte, b'_' | b'-' | b'.' | b'/' | b':' | b'@' | b'~' | b'*' | 128..)
            || (byte == b'$' && bytes.get(end + 1) != Some(&b'{'));
        if !is_in_name {
            break;
        }
        end += 1;
    }
    end
}

/// The end of the hole that starts at `at`, if one does.
fn hole_end(text: &str, at: usize) -> Option<usize> {
    let rest = &text.as_bytes()[at..text.len().min(at + HOLE_BYTES)];
    match rest {
        [b'%', b's' | b'd' | b'v', ..] => Some(at + 2),
        [b'%', b'(', ..] => {
            Some(at + rest.iter().position(|it| *it == b')')? + 2).filter(|end| text.is_char_boundary(*end))
        }
        [b'<', b'%', ..] => Some(at + memchr::memmem::find(rest, b"%>")? + 2),
        [b'{', ..] | [b'$' | b'#', b'{', ..] => {
            let mut depth = 0;
            let closes = |byte: &u8| {
                depth += i32::from(*byte == b'{') - i32::from(*byte == b'}');
                *byte == b'}' && depth == 0
            };
            // Where the end is out of sight, the rest of the name is unknown.
            Some(rest.iter().position(closes).map_or(text.len(), |length| at + length + 1))
        }
        _ => None,
    }
}

/// Whether the string that ends at `at` has more added to it.
fn is_continued(text: &str, at: usize) -> bool {
    let Some(rest) = text[at..].strip_prefix(QUOTES) else { return false };
    let rest = rest.trim_start();
    rest.starts_with(['+', '~']) || rest.starts_with("|add") || rest.starts_with(".concat")
}

/// `pattern`, with the holes and the runs that follow from `at` on, and where those end.
fn extended(text: &str, mut pattern: String, mut at: usize) -> (String, usize) {
    while let Some(mut start) = hole_end(text, at) {
        // Thymeleaf puts `__` around a hole.
        if pattern.ends_with("__") && text[start..].starts_with("__") {
            pattern.truncate(pattern.len() - 2);
            start += 2;
        }
        let is_cut_off = start == text.len();
        at = if is_cut_off { at } else { run_end(text.as_bytes(), start) };
        pattern.push('*');
        if is_cut_off {
            return (pattern, at);
        }
        pattern.push_str(&text[start..at]);
    }
    if is_continued(text, at) {
        pattern.push('*');
    }
    (pattern, at)
}

/// Calls `found` for each, in order. The runs of a pattern also come by themselves.
pub fn each<'t>(text: &'t str, mut found: impl FnMut(Spelling<'t>)) {
    let (bytes, mut at, mut in_pattern_until) = (text.as_bytes(), 0, 0);
    while at < bytes.len() {
        let end = run_end(bytes, at);
        if end == at {
            at += 1;
            continue;
        }
        let (run, before) = (&text[at..end], &text[..at]);
        let is_quoted = before.ends_with(QUOTES);
        let is_glob =
            run.contains('*') && (run.contains("/*") || run.contains("*.")) && run.contains(char::is_alphanumeric);
        found(Spelling { at, text: run.into(), shape: if is_glob { Shape::Glob } else { Shape::Plain }, is_quoted });

        let follows_hole =
            before.ends_with('}') || before.ends_with("%>") || (before.ends_with(')') && run.starts_with("s."));
        let is_joined = is_quoted && before[..at - 1].trim_end().ends_with(['+', '~']);
        // The `n` of `\n${rest}` starts no name.
        let is_escape = before.ends_with('\\') && run.len() == 1;
        let start = if at < in_pattern_until || is_escape {
            None
        } else if before.ends_with('%') && run.starts_with(['s', 'd', 'v']) && run[1..].starts_with(SEPARATORS) {
            Some(format!("*{}", &run[1..]))
        } else if follows_hole && (run.starts_with(SEPARATORS) || text[end..].starts_with('`'))
            || is_joined && run.starts_with(SEPARATORS)
        {
            Some(format!("*{run}"))
        } else if is_quoted && run.ends_with(SEPARATORS) && text[end..].starts_with(QUOTES) {
            Some(format!("{run}*"))
        } else if is_continued(text, end)
            || text[end..].starts_with("${")
            || (hole_end(text, end).is_some() && (is_quoted || run.ends_with(SEPARATORS)))
        {
            Some(run.to_owned())
        } else {
            None
        };
        if let Some(start) = start {
            let (pattern, pattern_end) = extended(text, start, end);
            if pattern.contains(char::is_alphanumeric) {
                let shape = if is_glob { Shape::Glob } else { Shape::Computed };
                found(Spelling { at, text: pattern.replace("**", "*").into(), shape, is_quoted });
                // What stands in its holes may have patterns of its own.
                let has_strings = text[end..pattern_end].contains(QUOTES);
                in_pattern_until = if has_strings { end } else { pattern_end };
            }
        }
        at = end;
    }
}

/// The names that a run may hold, as `card` and `is-open` in `.card.is-open`.
pub fn names(run: &str) -> impl Iterator<Item = &str> {
    run.split(['.', '/', ':', '@', '~']).filter(|it| !it.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_computed_name_is_a_pattern() {
        let patterns = |text| {
            let mut all = Vec::new();
            each(text, |it| all.extend((it.shape == Shape::Computed).then(|| it.text.into_owned())));
            all.join(" ")
        };
        assert_eq!(patterns("t(`status.${a.b}.label`); t('plain.key'); if (a){b}"), "status.*.label");
        assert_eq!(patterns("'btn-' + size; name + '.html'; f'mail/{kind}.txt'"), "btn-* *.html mail/*.txt");
        assert_eq!(patterns("`${block}__title`; '%s.tmpl'; <a class=\"x tone-{{ tone }}\">"), "*__title *.tmpl tone-*");
        assert_eq!(patterns(r"`a\n${rest}`"), "");
        assert_eq!(patterns("#{kind.__${it}__}"), "kind.*");
    }
}
