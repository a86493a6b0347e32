//! The spellings in all of the project that may mean a resource, each with the nodes that it belongs to.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::linking::{Linking, Origin, is_library_path};
use super::table::Place;
use crate::base::paths;
use crate::graph::index::{File, SymbolId, View};
use crate::project::scan;
use crate::syntax::lines::Lines;
use crate::syntax::resources::Format;
use crate::syntax::resources::spellings::{self, Shape, Spelling};
use crate::syntax::survey::Span;
use crate::syntax::tables::resources::{RESOURCES, has};

/// One file's share.
pub struct Text<'t> {
    pub path: Arc<str>,
    pub text: &'t str,
    /// `None` for prose and drawings.
    pub file: Option<&'t File>,
    /// It is a copy of a library, or a bundle. What it spells counts, but it raises no doubt.
    pub is_library: bool,
    pub mentions: Vec<Mention<'t>>,
}

pub struct Mention<'t> {
    pub spelling: Spelling<'t>,
    pub origin: Origin,
    pub context: Context,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Context {
    /// Code, markup, settings or prose.
    Other,
    /// A value or a prelude in a sheet.
    Style,
    /// The text of a translation.
    Message,
}

impl Text<'_> {
    pub fn is_code(&self) -> bool {
        self.file.is_some_and(|it| it.language.is_some() || it.is_template())
    }

    /// The line of a mention, up to it.
    pub fn before(&self, mention: &Mention) -> &str {
        let start = self.text.floor_char_boundary(mention.spelling.at.saturating_sub(200));
        self.text[start..mention.spelling.at].rsplit('\n').next().unwrap_or_default()
    }

    /// What follows a mention that is no pattern.
    pub fn after(&self, mention: &Mention) -> &str {
        let rest = self.text.get(mention.spelling.at + mention.spelling.text.len()..).unwrap_or_default();
        &rest[..rest.floor_char_boundary(200)]
    }
}

fn is_library(file: &File) -> bool {
    let text = &file.survey.text;
    is_library_path(&file.path) || file.language.is_some_and(|it| scan::is_generated(it, text))
}

/// The paths and texts of the files that the index leaves unread, and that may still name a resource.
pub fn read_others(view: &View) -> Vec<(String, String)> {
    let is_unread = |path: &&str| {
        has(&RESOURCES.naming_extensions, paths::extension(path))
            && view.files.get(path).is_none_or(|it| it.survey.text.is_empty())
    };
    let paths: Vec<_> = view.project.starting_with("").filter(is_unread).collect();
    let read = |path: &&str| Some(((*path).to_owned(), view.project.read(path)?));
    view.workers.map(&paths, read).into_iter().flatten().collect()
}

/// Keeps the patterns, the paths, the calls that may translate, and the runs that hold one of `words`.
pub fn scan<'t>(linking: &Linking<'t>, others: &'t [(String, String)], words: &FxHashSet<&str>) -> Vec<Text<'t>> {
    let (view, nodes, outlined) = (linking.view, &linking.nodes, &linking.outlined);
    let of_file = |&file: &&'t File| {
        let (id, whole) = (view.file_id(file).unwrap_or(view.root()), 0..file.survey.text.len());
        let mut text = Text {
            path: file.path.as_str().into(),
            text: &file.survey.text,
            file: Some(file),
            is_library: is_library(file),
            mentions: Vec::new(),
        };
        let holder = |at: usize| vec![view.scope_id(file, file.holder(at)).unwrap_or(id)];
        let Some(outline) = file.outline().filter(|_| outlined.contains(&id)) else {
            text.add(whole, Context::Other, &file.survey.lines, words, &holder);
            return text;
        };
        let context = match Format::of(&file.path) {
            Some(Format::Catalogue) => Context::Message,
            Some(Format::Template) => Context::Other,
            _ => Context::Style,
        };
        for used in &outline.uses {
            // Few messages hold more than words.
            if context == Context::Message
                && !["$t(", "@:", "@.", "=", "]("].iter().any(|it| text.text[used.span.clone()].contains(it))
            {
                continue;
            }
            let owners = |_| match &used.owners {
                Some(owners) => owners.iter().map(|it| nodes.get(&(id, *it)).copied().unwrap_or(id)).collect(),
                None => vec![id],
            };
            text.add(used.span.clone(), context, &file.survey.lines, words, &owners);
        }
        if let Some(parts) = &outline.parts {
            let mut done = 0;
            for part in parts.iter().cloned().chain(std::iter::once(whole.end..whole.end)) {
                text.add(done..part.start, Context::Other, &file.survey.lines, words, &holder);
                done = part.end;
            }
        }
        text
    };
    let of_other = |(path, content): &&'t (String, String)| {
        let mut text =
            Text { path: path.as_str().into(), text: content, file: None, is_library: false, mentions: Vec::new() };
        let id = view.files.get(path.as_str()).and_then(|file| view.file_id(file)).unwrap_or(view.root());
        text.add(0..content.len(), Context::Other, &Lines::new(content, &[]), words, &|_| vec![id]);
        text
    };
    let mut texts = view.workers.map(&view.ordered, of_file);
    texts.extend(view.workers.map(&Vec::from_iter(others), of_other));
    texts
}

impl<'t> Text<'t> {
    fn add(
        &mut self,
        span: Span,
        context: Context,
        lines: &Lines,
        words: &FxHashSet<&str>,
        from: &dyn Fn(usize) -> Vec<SymbolId>,
    ) {
        let part: &'t str = &self.text[span.clone()];
        spellings::each(part, |spelling| {
            let is_wanted = spelling.shape != Shape::Plain
                || context == Context::Style
                || (spelling.is_quoted && spelling.text.contains('/'))
                || spellings::names(&spelling.text).any(|name| {
                    words.contains(name.trim_start_matches('$'))
                        || words.contains(&name[name.rfind('$').unwrap_or(0)..])
                        || words.contains(name)
                });
            if is_wanted {
                let at = span.start + spelling.at;
                let origin = Origin { from: from(at), place: Place { path: self.path.clone(), line: lines.line(at) } };
                self.mentions.push(Mention { spelling: Spelling { at, ..spelling }, origin, context });
            }
        });
    }
}
