//! Variables and private fields that are never read.
//!
//! ```python
//! def total(prices):
//!     spare = 10            →    def total(prices):
//!     return sum(prices)             return sum(prices)
//! ```

use std::cell::LazyCell;

use super::spared::{self, Spared};
use super::{Cut, Finding, Proof, Reason, Suggester};
use crate::graph::index::own_tests::is_test_code;
use crate::graph::index::stores::{self, Reliance};
use crate::graph::index::{File, Item};
use crate::syntax::analysis;
use crate::syntax::survey::{How, Kind, Level, Span};
use crate::syntax::surveyor::words;

pub fn find<'a>(suggester: &Suggester<'a>, file: &'a File) -> Vec<Finding<'a>> {
    let tree = LazyCell::new(|| analysis::tree(&file.path, file.language?, &file.survey.text));
    let mut findings = Vec::new();
    // Such a compiler has found them all.
    if file.family().is_some_and(|it| !it.table.sites.must_be_used.is_empty()) {
        return findings;
    }
    for item in file.items().filter(|item| is_candidate(*item) && suggester.view.is_never_read(*item)) {
        if is_test_code(file, Some(item.index)) || item.name.starts_with('_') {
            continue;
        }
        let (cuts, reliance) = if is_pattern_entry(item) {
            let is_written = file.in_full().uses.iter().any(|it| it.how == How::Name(Some(item.binding)));
            let mut names = words(&file.survey.text[item.extent.clone()]);
            if is_written || names.any(|(_, name)| suggester.view.getters(file, name).next().is_some()) {
                continue;
            }
            (vec![Cut::Entry(file, item.extent.clone())], Reliance::None)
        } else if let Some((spans, reliance)) = tree.as_ref().and_then(|tree| stores::removable(item, tree))
            && !spans.iter().any(|span| suggester.view.may_run_getter(file, span) || leaves_empty_branch(file, span))
        {
            (spans.into_iter().map(|span| Cut::Statements(file, span)).collect(), reliance)
        } else {
            if item.kind == Kind::Variable && item.owner().is_some_and(|it| it.kind == Kind::Function) {
                suggester.spare(Spared::new(item, spared::Reason::HasEffect));
            }
            continue;
        };
        if suggester.is_kept(item) {
            suggester.spare(Spared::new(item, spared::Reason::Marked));
            continue;
        }
        let (reason, name) = match item.level {
            Level::Local => (Reason::UnusedLocal, item.name.clone()),
            Level::Member => (Reason::UnusedMember, item.qualified()),
            Level::Module => (Reason::UnusedDefinition, item.name.clone()),
        };
        let proof = if reliance == Reliance::None { Proof::References } else { Proof::Tests };
        let summary = format!("{}: `{name}` is never read", file.place(item.at));
        findings.push(Finding { proof, ..Finding::dead(reason, summary, cuts) });
    }
    findings
}

/// Whether the statement is all of a branch whose condition has to stay.
fn leaves_empty_branch(file: &File, statement: &Span) -> bool {
    let survey = file.in_full();
    survey
        .block_of(survey.tokens_in(statement))
        .is_some_and(|it| survey.is_branch(&it) && survey.frame_start(&it).is_none())
}

/// As `b` in `const { a, b } = row`.
fn is_pattern_entry(item: Item) -> bool {
    item.kind == Kind::Parameter && !item.effect
}

/// Most names that nothing reads are parameters and loop variables. This rules them out without a second parse.
fn is_candidate(item: Item) -> bool {
    let rest = || item.file.survey.text[item.at + item.name.len()..].lines().next().unwrap_or_default().trim_start();
    match item.kind {
        Kind::Variable => item.extent.len() > item.name.len() || !item.effect,
        Kind::Parameter if item.file.table().has_static_types => {
            rest().starts_with(['=', ';']) || (rest().starts_with(':') && rest().contains(" = "))
        }
        _ => is_pattern_entry(item),
    }
}
