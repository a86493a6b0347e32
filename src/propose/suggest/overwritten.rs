//! A variable's first value, where another takes its place before anything reads it.
//!
//! ```python
//! def greet(team):
//!     name = team.owner          →    def greet(team):
//!     for name in team.names:             for name in team.names:
//!         print(name)                         print(name)
//! ```

use std::cell::LazyCell;

use super::{Cut, Finding, Proof, Reason, Suggester};
use crate::graph::index::own_tests::is_test_code;
use crate::graph::index::{File, Item};
use crate::syntax::analysis;
use crate::syntax::stores::store_at;
use crate::syntax::survey::{self, Level, Span};
use crate::syntax::tree::{Kind, Node, Role, Tree};

pub fn find<'a>(suggester: &Suggester<'a>, file: &'a File) -> Vec<Finding<'a>> {
    let tree = LazyCell::new(|| analysis::tree(&file.path, file.language?, &file.survey.text));
    let mut findings = Vec::new();
    // Where variables are declared, the first value cannot go by itself.
    if file.table().has_static_types {
        return findings;
    }
    for second in file.items().filter(|it| it.level == Level::Local && it.binding != it.index) {
        let first = Item { index: second.binding, ..second };
        if !is_candidate(first, second) || suggester.view.may_be_listed(first) || suggester.view.is_never_read(first) {
            continue;
        }
        if suggester.is_kept(first) || is_test_code(file, Some(first.index)) {
            continue;
        }
        let Some(statement) = tree.as_ref().and_then(|tree| needless_store(tree, first, second)) else { continue };
        if suggester.view.may_run_getter(file, &statement) {
            continue;
        }
        let summary = format!("{}: this value of `{}` is never read", file.place(first.at), first.name);
        let cuts = vec![Cut::Statements(file, statement)];
        findings.push(Finding { proof: Proof::Tests, ..Finding::dead(Reason::UnusedLocal, summary, cuts) });
    }
    findings
}

/// Rules out most variables without a second parse: by a call in the first value, a mention before the second, or the
/// indentation of a branch.
fn is_candidate(first: Item, second: Item) -> bool {
    let (file, survey) = (first.file, &first.file.survey);
    let line = |item: Item| &survey.text[survey.lines.span(file.line(item.at))];
    let indentation = |item: Item| line(item).len() - line(item).trim_start().len();
    let Some(between) = survey.text.get(first.at + first.name.len()..second.at) else { return false };
    first.kind == survey::Kind::Variable
        && !first.name.starts_with('_')
        && between.trim_start().starts_with('=')
        && !line(first).contains(['(', '#'])
        && indentation(first) == indentation(second)
        && !between.lines().skip(1).any(|line| line.contains(&first.name))
}

/// The statement that gives the variable its `first` value, if all its other mentions can only run after the `second`.
fn needless_store(tree: &Tree, first: Item, second: Item) -> Option<Span> {
    let (name, later) = (tree.node_at(first.at), tree.node_at(second.at));
    if name.parent()?.kind() != Kind::Assign || name.parent()?.all(Role::Target).count() != 1 {
        return None;
    }
    let store = store_at(tree, first.at)?;
    let covered = region_after(later)?;
    let function = name.ancestors().find(|it| it.is_function())?;
    for mention in function.descendants().filter(|it| *it != name && *it != later) {
        if mention.kind() != Kind::Name || mention.text() != first.name || is_member_name(mention) {
            continue;
        }
        // A closure or a generator from an earlier pass of a loop can run at any time.
        let is_deferred = |it: &Node| {
            it.is_function() || it.kind() == Kind::Class || (it.kind() != Kind::Loop && it.has_token("for"))
        };
        let is_in_closure = mention.ancestors().find(is_deferred) != Some(function);
        if is_in_closure || !covered.contains(&mention.span().start) {
            return None;
        }
    }
    Some(store.statement)
}

/// As `name` in `team.name`, which is no variable.
fn is_member_name(name: Node) -> bool {
    name.role() == Role::Name && name.parent().is_some_and(|it| it.kind() == Kind::Member)
}

/// The code that runs only once `target` has been given a value: its loop's body, or the rest of its block.
fn region_after(target: Node) -> Option<Span> {
    let store = target.parent().filter(|_| target.role() == Role::Target)?;
    match store.kind() {
        Kind::Loop => Some(store.get(Role::Body)?.span()),
        Kind::Assign => Some(store.span().end..store.parent().filter(|it| it.kind() == Kind::Block)?.span().end),
        _ => None,
    }
}
