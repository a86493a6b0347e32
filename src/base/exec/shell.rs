//! Splits a shell command into its simple commands, and follows `cd` through them.

use std::ops::Range;
use std::path::{Path, PathBuf};

pub const KEYWORDS: [&str; 15] =
    ["if", "then", "elif", "else", "fi", "for", "while", "until", "do", "done", "case", "esac", "!", "{", "}"];
/// Substitutions within substitutions are followed this far.
const DEPTH: usize = 16;

/// A simple command: what stands between control operators. A `$(…)` is part of its word.
pub struct Simple<'a> {
    pub text: &'a str,
    /// Where it is in the command that was split.
    pub span: Range<usize>,
    /// Without their quotes. A substitution is `$` here.
    pub words: Vec<String>,
    /// Where it runs.
    pub folder: PathBuf,
    /// The commands in its `$(…)` and backticks.
    substituted: Vec<&'a str>,
}

/// The simple commands of `command`, when it is started in `folder`.
pub fn split<'a>(command: &'a str, folder: &Path) -> Vec<Simple<'a>> {
    let (mut all, mut folder, mut outer_folders) = (Vec::new(), folder.to_owned(), Vec::new());
    let mut start = 0;
    while start < command.len() {
        start = command.len() - command[start..].trim_start().len();
        let (length, substitutions) = scan(&command[start..]);
        let text = command[start..start + length].trim_end();
        if !text.is_empty() {
            let simple = Simple::new(text, start, &substitutions, &folder);
            let words: Vec<_> =
                simple.words.iter().map(String::as_str).skip_while(|it| KEYWORDS.contains(it)).collect();
            if let ["cd", target] = words[..] {
                folder.push(target);
            }
            all.push(simple);
        }
        start += length;
        match command.as_bytes().get(start) {
            Some(b'(') => outer_folders.push(folder.clone()),
            Some(b')') => folder = outer_folders.pop().unwrap_or(folder),
            Some(b'#') => start += command[start..].find('\n').unwrap_or(command.len()),
            _ => {}
        }
        start += 1;
    }
    all
}

/// As `split`, with the commands inside substitutions too.
pub fn split_all<'a>(command: &'a str, folder: &Path) -> Vec<Simple<'a>> {
    let mut all = Vec::new();
    let mut pending: Vec<_> = split(command, folder).into_iter().rev().map(|simple| (simple, 0)).collect();
    while let Some((simple, depth)) = pending.pop() {
        if depth < DEPTH {
            let inner = simple.substituted.iter().flat_map(|inner| split(inner, &simple.folder));
            pending.extend(inner.rev().map(|inner| (inner, depth + 1)));
        }
        all.push(simple);
    }
    all
}

impl<'a> Simple<'a> {
    fn new(text: &'a str, start: usize, substitutions: &[Range<usize>], folder: &Path) -> Simple<'a> {
        let (mut plain, mut substituted, mut done) = (String::new(), Vec::new(), 0);
        for span in substitutions {
            let span = span.start..span.end.min(text.len());
            substituted.push(text[span.clone()].trim_start_matches('$').trim_matches('`'));
            plain += &text[done..span.start];
            plain += "$";
            done = span.end;
        }
        plain += &text[done..];
        // With a quote left open the shell runs nothing, but the words still say what was meant.
        let words = shlex::split(&plain).unwrap_or_else(|| plain.split_whitespace().map(str::to_owned).collect());
        Simple { text, span: start..start + text.len(), words, folder: folder.to_owned(), substituted }
    }
}

/// The length of the first simple command in `text`, and where its unquoted substitutions are.
fn scan(text: &str) -> (usize, Vec<Range<usize>>) {
    let bytes = text.as_bytes();
    let mut substitutions: Vec<Range<usize>> = Vec::new();
    let (mut quote, mut depth, mut at) = (None, 0, 0);
    while at < bytes.len() {
        let (before, was_inside) = (bytes[..at].last(), depth > 0 || quote == Some(b'`'));
        match (bytes[at], quote) {
            (b'\\', None | Some(b'"')) => at += 1,
            (byte, Some(open)) if byte == open => quote = None,
            (_, Some(_)) => {}
            (byte @ (b'\'' | b'"' | b'`'), None) => quote = Some(byte),
            (b'$', None) if bytes.get(at + 1) == Some(&b'(') => (depth, at) = (depth + 1, at + 1),
            (b'(', None) if depth > 0 => depth += 1,
            (b')', None) if depth > 0 => depth -= 1,
            _ if depth > 0 => {}
            // As in `2>&1`.
            (b'&', None) if matches!(before, Some(b'>' | b'<')) => {}
            (b'#', None) if before.is_none_or(u8::is_ascii_whitespace) => break,
            (b';' | b'&' | b'|' | b'(' | b')' | b'\n', None) => break,
            _ => {}
        }
        let is_inside = depth > 0 || quote == Some(b'`');
        if is_inside && !was_inside {
            substitutions.push(at - usize::from(depth > 0)..text.len());
        } else if was_inside
            && !is_inside
            && let Some(last) = substitutions.last_mut()
        {
            last.end = at + 1;
        }
        at += 1;
    }
    (at.min(text.len()), substitutions)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(command: &str) -> Vec<&str> {
        split(command, Path::new("")).into_iter().map(|simple| &command[simple.span]).collect()
    }

    #[test]
    fn operators_split_but_quotes_substitutions_and_comments_do_not() {
        assert_eq!(texts("( a 1 && b ) || c | d; e\nf"), ["a 1", "b", "c", "d", "e", "f"]);
        assert_eq!(texts("a 'x; y' \"z && \\\" é\" \\; 2>&1"), ["a 'x; y' \"z && \\\" é\" \\; 2>&1"]);
        assert_eq!(texts("a $(b; (c)) `d | e` && f # g; h\ni # j"), ["a $(b; (c)) `d | e`", "f", "i"]);
        assert_eq!(texts("a \\"), ["a \\"]);
    }

    #[test]
    fn substitutions_are_commands_too() {
        let all = split_all("cd x; A=$(b 'c d' `e`) f `g", Path::new("/r"));
        let words: Vec<_> = all.iter().map(|simple| simple.words.join(",")).collect();
        assert_eq!(words, ["cd,x", "A=$,f,$", "b,c d,$", "e", "g"]);
        assert_eq!(all[3].folder, Path::new("/r/x"));
    }
}
