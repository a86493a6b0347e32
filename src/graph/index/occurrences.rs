//! Where the names of dependencies stand in a project's text. One pass serves all manifests.

use std::collections::{BTreeSet, HashMap};

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use super::{File, View};
use crate::project::packages::manifest::Format;
use crate::syntax::survey::Span;

/// By word in lower case, its places in the order of their files.
pub struct Occurrences<'a>(HashMap<String, Vec<(&'a File, Span)>>);

impl<'a> Occurrences<'a> {
    /// Leaves out parts of longer words, and the entries of manifests. `None` if the words are too many to search for.
    pub fn find(view: &View<'a>, words: impl Iterator<Item = String>) -> Option<Self> {
        let distinct: BTreeSet<_> = words.map(|word| word.to_ascii_lowercase()).collect();
        let words = Vec::from_iter(distinct);
        let searcher =
            AhoCorasick::builder().ascii_case_insensitive(true).kind(Some(AhoCorasickKind::DFA)).build(&words).ok()?;
        let in_file = |&file: &&'a File| {
            let text = &file.survey.text;
            let entries = Format::of(&file.path).map(|it| it.dependencies(text)).unwrap_or_default();
            let joins = |c: char| c.is_alphanumeric() || c == '_';
            let mut hits = Vec::new();
            for hit in searcher.find_overlapping_iter(text) {
                let is_whole = !text[..hit.start()].ends_with(joins) && !text[hit.end()..].starts_with(joins);
                if is_whole && !entries.iter().any(|entry| entry.span.contains(&hit.start())) {
                    hits.push((file, hit));
                }
            }
            hits
        };
        let mut places = vec![Vec::new(); words.len()];
        for (file, hit) in view.workers.map(&view.ordered, in_file).into_iter().flatten() {
            places[hit.pattern().as_usize()].push((file, hit.range()));
        }
        Some(Occurrences(words.into_iter().zip(places).collect()))
    }

    /// The places of `word`, in upper or lower case.
    pub fn of(&self, word: &str) -> &[(&'a File, Span)] {
        self.0.get(&word.to_ascii_lowercase()).map_or(&[], Vec::as_slice)
    }
}
