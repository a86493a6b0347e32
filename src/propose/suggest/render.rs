//! Turns cuts into a proposal's operations, with the commas, braces and empty blocks that they leave seen to.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::{Cut, Suggester, layout};
use crate::engine::format::{Formatting, Original};
use crate::graph::index::{File, Item};
use crate::project::packages::manifest::Format;
use crate::store::change::{Action, Operation};
use crate::syntax::rewrite::{self, Edit, differences};
use crate::syntax::survey::{Kind, Part, Span, Survey, covers};
use crate::syntax::tables::is_conventional_path;
use crate::syntax::tables::table::Cutting;

pub fn operations<'c>(
    suggester: &Suggester,
    cuts: impl Iterator<Item = &'c Cut<'c>>,
    formatting: Option<&Formatting>,
) -> Vec<Operation> {
    let mut by_file: BTreeMap<&str, Vec<&Cut>> = BTreeMap::new();
    for cut in cuts {
        by_file.entry(&cut.place().0.path).or_default().push(cut);
    }
    let of_file = |cuts: &Vec<&Cut>| {
        let file = cuts[0].place().0;
        let Some(mut edits) = edits(suggester, file, cuts) else {
            return vec![Operation { path: file.path.clone(), action: Action::DeleteFile {} }];
        };
        let format = |formatting: &Formatting| {
            let edited = rewrite::apply(&file.survey.text, &edits);
            let original = Original { path: &file.path, language: file.language?, text: &file.survey.text };
            formatting.lay_out(suggester.root, suggester.view.project, original, &edited)
        };
        if let Some(formatted) = formatting.filter(|_| !cuts.iter().any(|cut| cut.is_resource())).and_then(format) {
            edits = differences(&file.survey.text, &formatted);
        }
        replacements(file, edits)
    };
    by_file.values().flat_map(of_file).collect()
}

/// `None` if the whole file goes.
pub fn edits(suggester: &Suggester, file: &File, cuts: &[&Cut]) -> Option<Vec<Edit>> {
    let (mut items, mut dependencies, mut names) = (Vec::new(), Vec::new(), HashSet::<usize>::new());
    for cut in cuts {
        match cut {
            Cut::File(..) => return None,
            Cut::Definition(item) => items.push(*item),
            Cut::Dependency(_, _, name) => dependencies.push(name.as_str()),
            Cut::Resources(_, _, own) => names.extend(own),
            Cut::Statements(..) | Cut::Entry(..) | Cut::Rewrite(..) => {}
        }
    }
    let outline = if names.is_empty() { None } else { file.outline() };
    let resources = outline.map(|it| it.edits(&file.survey.text, &|name| names.contains(&name))).unwrap_or_default();
    if cuts.iter().all(|cut| cut.is_resource()) && !cuts.is_empty() {
        return Some(resources);
    }
    let Some(language) = file.family() else {
        let edited = Format::of(&file.path).map(|format| format.without(&file.survey.text, &dependencies));
        return Some(edited.map(|edited| differences(&file.survey.text, &edited)).unwrap_or_default());
    };
    let (survey, table) = (file.in_full(), &language.table.cutting);
    let mut removal = Removal { file, survey, table, spans: Vec::new(), gone: BTreeSet::new() };
    removal.definitions(&items);
    let mut rewrites = resources;
    for cut in cuts {
        match cut {
            Cut::Statements(_, span) => removal.take(span.clone()),
            Cut::Entry(_, span) => removal.entry(span.clone()),
            Cut::Rewrite(_, span, text) => rewrites.push((span.clone(), text.clone())),
            Cut::File(..) | Cut::Definition(_) | Cut::Dependency(..) | Cut::Resources(..) => {}
        }
    }
    removal.frames();
    let is_loaded = || suggester.view.dependants(file).chain(suggester.view.declaring_macros(file)).next().is_some();
    if rewrites.is_empty() && removal.empties_file() && !is_loaded() {
        return None;
    }
    rewrites.extend(removal.fillers());
    rewrites.extend(removal.separators());
    Some(layout::edits(file, removal.spans, rewrites))
}

struct Removal<'a> {
    file: &'a File,
    survey: &'a Survey,
    table: &'a Cutting,
    spans: Vec<Span>,
    /// The tokens in `spans`.
    gone: BTreeSet<usize>,
}

impl<'a> Removal<'a> {
    fn take(&mut self, span: Span) {
        self.gone.extend(self.survey.tokens_in(&span));
        self.spans.push(span);
    }

    fn take_token(&mut self, token: usize) {
        self.take(self.survey.tokens[token].clone());
    }

    /// The nearest token that stays, before `token` or from it on, with its text.
    fn staying(&self, token: usize, forward: bool) -> Option<(usize, &'a str)> {
        let stays = |token: &usize| !self.gone.contains(token);
        let found = if forward { (token..self.survey.tokens.len()).find(stays) } else { (0..token).rfind(stays) };
        found.map(|token| (token, self.survey.token(token)))
    }

    /// Takes an entry of a list, with one comma.
    fn entry(&mut self, span: Span) {
        let tokens = self.survey.tokens_in(&span);
        self.take(span);
        if let Some((comma, _)) = [self.staying(tokens.end, true), self.staying(tokens.start, false)]
            .into_iter()
            .flatten()
            .find(|(_, text)| *text == ",")
        {
            self.take_token(comma);
        }
    }

    /// Takes the comma before the last entry of a literal on one line.
    fn last_entry(&mut self, span: &Span) {
        let comma = self.staying(self.survey.tokens_in(span).start, false).filter(|(_, text)| *text == ",");
        if let Some((comma, _)) =
            comma.filter(|_| self.survey.text[span.end..].trim_start_matches(' ').starts_with('}'))
        {
            self.take_token(comma);
        }
    }

    fn definitions(&mut self, items: &[Item]) {
        let (file, survey) = (self.file, self.survey);
        let goes = |other: &Item| items.iter().any(|it| it.index == other.index || covers(&it.extent, &other.extent));
        let mut lists = BTreeSet::new();
        for item in items {
            let emptied = item.owner().filter(|owner| {
                owner.kind == Kind::Extension && file.items().filter(|it| it.owner == item.owner).all(|it| goes(&it))
            });
            if let Some(owner) = emptied.filter(|it| !survey.macro_calls.iter().any(|call| covers(&it.extent, call))) {
                self.take(owner.extent.clone());
            } else if file.items().filter(|it| it.group == item.group).all(|it| goes(&it)) {
                self.take(item.group.clone());
                let next = survey.tokens_in(&item.group).end;
                if survey.text[item.group.end..].starts_with([';', ',']) && next < survey.tokens.len() {
                    self.take_token(next);
                } else if item.declared_type.is_some() && item.kind == Kind::Extension {
                    self.last_entry(&item.extent);
                }
            } else {
                self.entry(item.extent.clone());
                lists.extend((item.kind == Kind::Import).then_some((item.group.start, item.group.end)));
            }
        }
        for (start, end) in lists {
            // From the inside out.
            survey
                .tokens_in(&(start..end))
                .rev()
                .filter(|&token| survey.token(token) == "{")
                .for_each(|open| self.braces(open));
        }
    }

    /// Drops an import's braces if nothing is left in them; and where lists nest, if one name is.
    fn braces(&mut self, open: usize) {
        let survey = self.survey;
        let inside: Vec<_> = (open + 1..survey.tokens.len())
            .filter(|token| !self.gone.contains(token))
            .take_while(|&token| survey.token(token) != "}")
            .collect();
        let Some((close, _)) = self.staying(inside.last().map_or(open, |last| *last) + 1, true) else { return };
        let words: Vec<_> = inside.iter().map(|&token| survey.token(token)).collect();
        let is_nested = self.table.has_nested_imports;
        if words.is_empty() {
            let path = (0..open)
                .rev()
                .take_while(|&token| is_nested && !matches!(survey.token(token), "{" | "," | "use"))
                .last();
            self.entry(survey.tokens[path.unwrap_or(open)].start..survey.tokens[close].end);
        } else if is_nested && words == ["self"] {
            self.take(survey.tokens[open - 1].start..survey.tokens[close].end);
        } else if is_nested && !words.iter().any(|word| matches!(*word, "," | "{" | "self")) {
            self.take(survey.tokens[open].start..survey.tokens[inside[0]].start);
            self.take(survey.tokens[inside[inside.len() - 1]].end..survey.tokens[close].end);
        }
    }

    /// Takes each `if` and `else` that would be left empty, from the inside out.
    fn frames(&mut self) {
        let survey = self.survey;
        loop {
            let gone = Vec::from_iter(self.gone.iter().copied());
            let runs = gone.chunk_by(|a, b| a + 1 == *b).map(|run| run[0]..run[run.len() - 1] + 1);
            let frame = |run| {
                let block = survey.block_of(run)?;
                let start = survey.frame_start(&block)?;
                // An `else` takes the space before it.
                let from = if survey.token(start) == "else" && survey.token(start - 1) == "}" {
                    survey.tokens[start - 1].end
                } else {
                    survey.tokens[start].start
                };
                let span = from..survey.tokens[block.end - 1].end;
                (!survey
                    .comments
                    .iter()
                    .any(|it| span.contains(&it.start) && it.start < survey.tokens[block.opening].start))
                .then_some(span)
            };
            let frames: Vec<_> = runs.filter_map(frame).collect();
            if frames.is_empty() {
                return;
            }
            for frame in frames {
                self.take(frame);
            }
        }
    }

    /// Whether no more than a package clause would be left, in a file that nothing loads by its name.
    fn empties_file(&self) -> bool {
        let survey = self.survey;
        (survey.tokens_in(&(survey.header..survey.text.len()))).all(|token| self.gone.contains(&token))
            && !survey.text.starts_with("#!")
            && !self.table.standing_texts.iter().any(|text| survey.text.contains(text))
            && !is_conventional_path(&self.file.path)
            && (self.file.exposure.entry.is_none() || self.file.has_test_path)
    }

    /// A `;` before each statement that would otherwise continue the one that now comes before it.
    fn separators(&self) -> Vec<Edit> {
        let (survey, signs) = (self.survey, &self.file.table().continuing_signs);
        let mut separators = Vec::new();
        for next in self.gone.iter().map(|token| token + 1).filter(|next| !self.gone.contains(next)) {
            let Some(span) = survey.tokens.get(next) else { continue };
            if survey.token(next).starts_with(|sign| signs.contains(sign))
                && survey.sites.iter().any(|site| site.part == Part::Statement && site.span.start == span.start)
                && self.staying(next, false).is_some_and(|(_, previous)| !matches!(previous, ";" | "{" | ":"))
            {
                separators.push((span.clone(), format!(";{}", survey.token(next))));
            }
        }
        separators
    }

    /// A statement for each block that would be left empty, where the language needs one.
    fn fillers(&mut self) -> Vec<Edit> {
        let survey = self.survey;
        let is_emptied = |span: &Span| {
            let tokens = survey.tokens_in(span);
            let has_docstring = survey.comments.binary_search_by_key(&span.start, |it| it.start).is_ok();
            !tokens.is_empty()
                && !has_docstring
                && !matches!(survey.token(tokens.start), "else" | "elif")
                && tokens.clone().all(|it| self.gone.contains(&it))
                && !self.gone.contains(&tokens.start.wrapping_sub(1))
        };
        let Some(filler) = &self.table.empty_block else { return Vec::new() };
        let Some((&first, &last)) = self.gone.first().zip(self.gone.last()) else { return Vec::new() };
        let bounds = survey.tokens[first].start..survey.tokens[last].end;
        let blocks = survey.sites.iter().filter(|it| it.part == Part::Block && bounds.contains(&it.span.start));
        let blocks = blocks.filter(|it| is_emptied(&it.span));
        let fillers: Vec<_> = blocks.map(|it| (it.span.clone(), filler.clone())).collect();
        self.spans.retain(|span| !fillers.iter().any(|(block, _)| covers(block, span)));
        fillers
    }
}

/// From the last edit to the first, each with as many whole lines as make its match unique.
fn replacements(file: &File, edits: Vec<Edit>) -> Vec<Operation> {
    let mut text = file.survey.text.clone();
    let operation = |(span, replacement): Edit| {
        let (mut start, mut end) = (span.start, span.end);
        let is_unique = |text: &str, part: &str| {
            memchr::memmem::find(text.as_bytes(), part.as_bytes())
                == memchr::memmem::rfind(text.as_bytes(), part.as_bytes())
        };
        let mut lines = 1;
        while start == end || !is_unique(&text, &text[start..end]) {
            start = text[..start].rmatch_indices('\n').nth(lines).map_or(0, |(at, _)| at + 1);
            end = text[end..].match_indices('\n').nth(lines - 1).map_or(text.len(), |(at, _)| end + at + 1);
            lines *= 2;
        }
        let replace = [&text[start..span.start], &replacement, &text[span.end..end]].concat();
        let action = Action::ReplaceOnce { needle: text[start..end].to_owned(), replace };
        text.replace_range(span, &replacement);
        Operation { path: file.path.clone(), action }
    };
    edits.into_iter().rev().filter(|(span, text)| !span.is_empty() || !text.is_empty()).map(operation).collect()
}
