//! The rules that rewrite live code. Each is one file, and each of its findings must pass the behaviour gate.

mod constant_parameter;
mod duplicate;
mod guard_clause;
mod imports;
pub mod linter_fix;
mod lookup_table;
mod near_copies;
mod needless_layer;
mod same_branches;
mod settled_condition;
mod stale_flag;
mod sweep;
#[cfg(test)]
mod testing;

use super::{Cut, Finding, Proof, Reason, Suggester, render};
use crate::graph::index::own_tests::is_test_code;
use crate::graph::index::{File, Item};
use crate::syntax::rewrite::fold::fold;
use crate::syntax::survey::{Kind, Level};
use crate::syntax::surveyor::words;
use crate::syntax::tables::{self, Language};
use crate::syntax::tree::{Node, Tree};
use crate::syntax::{analysis, rewrite};

/// Each rewrite costs a parse of its file. Those beyond this number come in a later round.
const PER_FILE: usize = 40;

/// A file that the rules look at.
#[derive(Clone, Copy)]
pub struct Source<'s, 'a> {
    suggester: &'s Suggester<'a>,
    file: &'a File,
    language: &'static Language,
    tree: &'s Tree,
}

/// What a rule asks for. Its new literals are then folded, and what it leaves unused is removed.
pub struct Rewrite<'a> {
    reason: Reason,
    /// Where the summary points to.
    place: (&'a File, usize),
    what: String,
    cuts: Vec<Cut<'a>>,
}

type Rule = for<'s, 'a> fn(Source<'s, 'a>) -> Vec<Rewrite<'a>>;

/// Where two want the same code, the earlier one gets it.
const RULES: [Rule; 8] = [
    stale_flag::find,
    constant_parameter::find,
    needless_layer::find,
    settled_condition::find,
    same_branches::find,
    lookup_table::find,
    near_copies::find,
    guard_clause::find,
];

/// Which rewrites are looked for.
#[derive(Clone, Copy, PartialEq)]
pub enum Rewrites {
    None,
    /// These need no second parse of every file.
    Duplicates,
    All,
}

pub fn find<'a>(suggester: &Suggester<'a>, files: &[&'a File], wanted: Rewrites) -> Vec<Finding<'a>> {
    if wanted == Rewrites::None {
        return Vec::new();
    }
    // In an example, the shape of the code is the point.
    let is_plain =
        |file: &&File| !tables::is_component(file.path.as_ref()) && !file.path.split('/').any(|it| it == "examples");
    let files: Vec<_> = files.iter().copied().filter(is_plain).collect();
    let mut rewrites = duplicate::find(suggester, &files);
    let of_file = |file: &&'a File| {
        let Some((language, tree)) =
            file.language.and_then(|it| Some((it, analysis::tree(&file.path, it, &file.survey.text)?)))
        else {
            return (Vec::new(), (*file, Vec::new()));
        };
        let source = Source { suggester, file, language, tree: &tree };
        let found = RULES.iter().flat_map(|rule| rule(source));
        let own = found.filter(|it| !is_off_limits(suggester, it.place.0, it.place.1)).take(PER_FILE).collect();
        (own, (*file, near_copies::across_files::shapes(source)))
    };
    if wanted == Rewrites::All {
        let (own, shapes): (Vec<Vec<_>>, Vec<_>) = suggester.workers.map(&files, of_file).into_iter().unzip();
        rewrites.extend(near_copies::across_files::find(suggester, &shapes));
        rewrites.extend(own.into_iter().flatten());
    }
    suggester.workers.map(&rewrites, |it| finding(suggester, it)).into_iter().flatten().collect()
}

/// The innermost function, or other definition that is no local one, around `at`.
fn definition_at(file: &File, at: usize) -> Option<Item<'_>> {
    file.items().filter(|it| it.level != Level::Local && it.kind != Kind::Export && it.extent.contains(&at)).last()
}

/// Whether the code at `at` is a test, or is marked to stay.
fn is_off_limits(suggester: &Suggester, file: &File, at: usize) -> bool {
    let around = definition_at(file, at);
    let is_marked = around.is_some_and(|it| suggester.is_listed_to_keep(it) || it.is_marked());
    is_marked || file.is_marked_at(file.line(at)) || is_test_code(file, around.map(|it| it.index))
}

fn finding<'a>(suggester: &Suggester<'a>, rewrite: &Rewrite<'a>) -> Option<Finding<'a>> {
    let (home, at) = rewrite.place;
    let mut files: Vec<_> = rewrite.cuts.iter().map(|cut| cut.place().0).collect();
    files.sort_by_key(|file| (file.path != home.path, &file.path));
    files.dedup_by_key(|file| &file.path);
    let mut cuts = Vec::new();
    for file in files {
        let own: Vec<_> = rewrite.cuts.iter().filter(|cut| cut.place().0.path == file.path).collect();
        let Some(edits) = render::edits(suggester, file, &own) else {
            cuts.push(Cut::file(file));
            continue;
        };
        let text = match rewrite.reason {
            Reason::StaleFlag | Reason::ConstantParameter | Reason::SettledCondition => {
                fold(&file.path, file.language?, &file.survey.text, edits)?
            }
            _ => rewrite::apply(&file.survey.text, &edits),
        };
        let mut wanted = Vec::new();
        for cut in rewrite.cuts.iter().filter(|cut| cut.place().0.path != file.path) {
            if let Cut::Rewrite(_, _, text) = cut {
                wanted.extend(words(text).map(|(_, word)| word));
            }
        }
        let text = sweep::without_stranded(suggester, file, text, &wanted)?;
        let edits = rewrite::differences(&file.survey.text, &text);
        cuts.extend(edits.into_iter().map(|(span, text)| Cut::Rewrite(file, span, text)));
    }
    let summary = format!("{}: {}", home.place(at), rewrite.what);
    let constants = stale_flag::imported_values(suggester, rewrite);
    (!cuts.is_empty()).then(|| Finding {
        proof: Proof::Behaviour,
        constants,
        ..Finding::dead(rewrite.reason, summary, cuts)
    })
}

impl<'a> Source<'_, 'a> {
    /// A rewrite within this file, which is about `node`.
    fn rewrite(&self, reason: Reason, node: Node, what: &str, edits: Vec<rewrite::Edit>) -> Rewrite<'a> {
        let cuts = edits.into_iter().map(|(span, text)| Cut::Rewrite(self.file, span, text)).collect();
        let within = definition_at(self.file, node.span().start).map(|it| format!(", in `{}`", it.qualified()));
        Rewrite {
            reason,
            place: (self.file, node.span().start),
            what: format!("{what}{}", within.unwrap_or_default()),
            cuts,
        }
    }

    /// The comments that start in `span`.
    fn comments(&self, span: &crate::syntax::survey::Span) -> Vec<&'a str> {
        comments(self.file, span)
    }
}

fn comments<'a>(file: &'a File, span: &crate::syntax::survey::Span) -> Vec<&'a str> {
    let all = &file.survey.comments;
    let rest = &all[all.partition_point(|it| it.start < span.start)..];
    rest.iter().take_while(|it| it.start < span.end).map(|it| file.survey.text[it.clone()].trim()).collect()
}

/// The comments in a definition, and those that stand right above it.
fn comments_of(item: Item<'_>) -> Vec<&str> {
    let lines = &item.file.survey.lines;
    let is_comment = |line: &u32| {
        lines.sloc_between(*line, *line) == 0 && !item.file.survey.text[lines.span(*line)].trim().is_empty()
    };
    let first = item.file.line(item.group.start.min(item.extent.start));
    let top = (1..first).rev().take_while(is_comment).last().unwrap_or(first);
    comments(item.file, &(lines.span(top).start..lines.span(item.file.line(item.extent.end - 1)).end))
}
