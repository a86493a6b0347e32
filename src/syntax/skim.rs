//! What can be known of a text without its grammar.

use rustc_hash::FxHashSet;

use super::source::Detail;
use super::survey::{How, Survey};
use super::surveyor::{PATH_BYTES, Surveyor, is_word, qualifier, words};
use super::tables::COMMON;
use super::tables::references::References;
use crate::base::paths;

/// This many plain words in a row are a sentence.
const SENTENCE_WORDS: usize = 4;

const DATA_BYTES: usize = 256 << 10;

/// Whether `word`, at `at`, is a plain word in a sentence. The words of a template's tag are none.
fn is_prose(text: &str, at: usize, word: &str) -> bool {
    let is_plain = |word: &str| {
        let mut letters = word.chars();
        letters.next().is_some_and(char::is_alphabetic) && letters.all(char::is_lowercase)
    };
    let (before, after) = (&text[text.floor_char_boundary(at.saturating_sub(80))..at], &text[at + word.len()..]);
    let after = &after[..after.floor_char_boundary(80)];
    if !is_plain(word) || before.contains("{{") || before.contains("{%") {
        return false;
    }
    let earlier = before.strip_suffix(' ').map_or(0, |it| it.rsplit(' ').take_while(|it| is_plain(it)).count());
    let later = after.strip_prefix(' ').map_or(0, |it| it.split(' ').take_while(|it| is_plain(it)).count());
    earlier + 1 + later >= SENTENCE_WORDS
}

/// Whether its bare words are only data: it is a style sheet, a translation, or a table too large for anybody's settings.
fn is_data(path: &str, text: &str) -> bool {
    let extension = paths::extension(path);
    let is_table = matches!(extension, "json" | "yaml" | "yml" | "properties" | "xml");
    let is_translation = || path.split('/').any(|part| COMMON.translation_folders.iter().any(|it| it == part));
    matches!(extension, "css" | "scss" | "sass" | "less")
        || (is_table && is_translation())
        || (extension == "json" && text.len() > DATA_BYTES)
}

/// The words and paths of a text, each once.
pub fn skim(path: &str, text: &str, is_source: bool, detail: Detail) -> Survey {
    static NO_LANGUAGE: std::sync::LazyLock<References> = std::sync::LazyLock::new(References::default);
    let (mut surveyor, mut seen) = (Surveyor::with_table(text, &NO_LANGUAGE, detail), FxHashSet::default());
    let holds_prose = COMMON.prose_holders.iter().any(|it| it == paths::extension(path));
    let is_data = !is_source && is_data(path, text);
    for (at, word) in words(text) {
        let of = qualifier(&text[..at]);
        // As the flag in `find . -delete`.
        let is_flag =
            !is_source && text[..at].strip_suffix('-').is_some_and(|it| it.trim_end_matches('-').ends_with(' '));
        if is_flag || (is_data && of.is_empty()) || (holds_prose && is_prose(text, at, word)) {
            continue;
        }
        if seen.insert((word, of)) {
            surveyor.mention(word, at, if is_source { How::Unparsed } else { How::Text(of.into()) });
        }
        // In JSON, such as a notebook's, a line of code may start right after a `\n`.
        if let Some(rest) = word.strip_prefix(['n', 'r', 't']).filter(|it| !it.is_empty())
            && text[..at].ends_with('\\')
            && seen.insert((rest, ""))
        {
            surveyor.mention(rest, at + 1, if is_source { How::Unparsed } else { How::Text("".into()) });
        }
    }
    let offset = |part: &str| part.as_ptr() as usize - text.as_ptr() as usize;
    for run in text.split(|c: char| !is_word(c) && !matches!(c, '.' | '/' | '-' | ':' | '@' | '~')) {
        if (is_source || run.contains(['.', '/', ':'])) && run.len() <= PATH_BYTES && seen.insert((run, "/")) {
            surveyor.mention(run, offset(run), How::Path);
        }
    }
    // Whole lines, as indentation may matter.
    let lines = text.lines().filter(|_| is_source).map(|line| offset(line)..offset(line) + line.len());
    Survey { parsed: false, ..surveyor.finish(lines, Vec::new()) }
}
