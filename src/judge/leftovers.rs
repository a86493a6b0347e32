//! The dead code of a change that is no single definition: whole files, the tests of what goes, stores that nothing
//! reads, and `export` keywords.

use super::revision::{Revision, Side};
use crate::graph::index::own_tests::is_test_code;
use crate::graph::index::stores::{self, Reliance};
use crate::graph::index::{Item, Symbol, View, module_name};
use crate::syntax::analysis;
use crate::syntax::survey::{Kind, Level, Span, Visibility};

/// For one revision.
#[derive(Default)]
pub struct Leftovers {
    /// The file is deleted, and so is all that loaded it.
    pub is_orphan: bool,
    /// The whole tests that go with the only code that they were about.
    pub own_tests: Vec<Span>,
    /// All the dead code, with the above.
    pub dead: Vec<Span>,
}

pub fn of(revisions: &[Revision], before: &View) -> Vec<Leftovers> {
    let deleted = revisions.iter().filter(|it| !it.new.exists && before.needs_import(&it.old.file));
    let mut going: Vec<_> = deleted.map(|it| Symbol::File(&it.old.file)).collect();
    if !going.is_empty() {
        // A function that goes too may be all that loads a file.
        going.extend(revisions.iter().flat_map(|it| it.old.lone_items()).map(Symbol::Item));
    }
    let mut orphans = before.dead(&going, |_, _| false);
    orphans.retain(|it| it.item().is_none());
    let of_one = |revision: &Revision| {
        let old = &revision.old;
        if orphans.iter().any(|it| it.file().path == old.file.path) {
            return Leftovers {
                is_orphan: true,
                dead: std::iter::once(0..old.survey().text.len()).collect(),
                ..Leftovers::default()
            };
        }
        let own_tests = if before.settings.remove_own_tests { own_tests(old, revisions, before) } else { Vec::new() };
        let mut dead = [own_tests.clone(), unread_stores(old, before), surplus_keywords(revision, before)].concat();
        dead.extend(
            old.lone_items().filter(|it| goes_with_file(*it, revision, revisions, before)).map(|it| it.group.clone()),
        );
        Leftovers { is_orphan: false, own_tests, dead }
    };
    revisions.iter().map(of_one).collect()
}

fn is_removed(old: &Side, span: &Span) -> bool {
    old.survey().tokens_in(span).all(|token| old.partners[token].is_none())
}

/// A `mod` line or an `export *` goes with its file, which is judged by itself. So does an import that loads nothing.
fn goes_with_file(item: Item, own: &Revision, revisions: &[Revision], before: &View) -> bool {
    let mut deleted = revisions.iter().filter(|it| !it.new.exists).map(|it| &it.old.file);
    match (item.kind, &item.import) {
        (Kind::Module, _) => deleted.any(|file| module_name(file) == item.name),
        (Kind::Export, Some(import)) => {
            item.name == "*" && deleted.any(|file| before.leads_to(item.file, &import.module, file))
        }
        (Kind::Import, _) => {
            !own.new.exists && item.file.table().declares_modules && item.visibility < Visibility::Project
        }
        _ => false,
    }
}

fn own_tests(old: &Side, revisions: &[Revision], before: &View) -> Vec<Span> {
    let goes = |item: Item| revisions.iter().any(|it| std::ptr::eq(&it.old.file, item.file) && it.old.lone[item.index]);
    let mut found: Vec<Span> = Vec::new();
    for token in old.runs().into_iter().flatten() {
        let at = old.survey().tokens[token].start;
        let starts_line = || old.survey().text[..at].trim_end_matches([' ', '\t']).ends_with('\n') || at == 0;
        if !found.last().is_some_and(|span| span.contains(&at)) && starts_line() {
            let tests = crate::graph::index::own_tests::tests_around(&old.file, at).into_iter();
            let mut whole = tests.filter(|span| is_removed(old, span));
            found.extend(whole.find(|span| before.is_own_test(&old.file, span, goes)));
        }
    }
    found
}

/// Whether the change does nothing to the test code of a file but remove `own_tests`, and imports.
pub fn spares_other_tests(Revision { old, new }: &Revision, own_tests: &[Span]) -> bool {
    let is_test = |side: &Side, at: usize| {
        let within = side.file.items().filter(|it| it.extent.contains(&at)).last();
        is_test_code(&side.file, within.map(|it| it.index))
    };
    let is_excused = |at: usize| {
        own_tests.iter().any(|span| span.contains(&at))
            || old.file.items().any(|it| it.kind == Kind::Import && !it.effect && it.group.contains(&at))
            || (!new.exists && at < old.survey().header)
    };
    let removed = old.runs().into_iter().flatten().map(|token| old.survey().tokens[token].start);
    let mut added = new.runs().into_iter().flatten().filter(|&token| new.survey().token(token) != "pass");
    let comments = old.survey().comments.iter().map(|span| &old.survey().text[span.clone()]);
    !own_tests.is_empty()
        && removed.filter(|&at| is_test(old, at)).all(is_excused)
        && !added.any(|token| is_test(new, new.survey().tokens[token].start))
        && comments
            .filter(|it| it.contains("```") || it.contains(">>>"))
            .all(|doctest| new.survey().text.contains(doctest))
}

fn unread_stores(old: &Side, before: &View) -> Vec<Span> {
    let tree = std::cell::LazyCell::new(|| analysis::tree(&old.file.path, old.file.language?, &old.survey().text));
    let mut dead = Vec::new();
    for item in old.lone_items().filter(|item| before.is_never_read(*item)) {
        if let Some(tree) = &*tree
            && let Some((spans, Reliance::None)) = stores::removable(item, tree)
            && spans.iter().all(|span| is_removed(old, span))
        {
            dead.extend(spans);
        }
    }
    dead
}

/// The definitions that stay, and are no longer exported.
pub fn unexported<'r>(Revision { old, new }: &'r Revision) -> impl Iterator<Item = Item<'r>> {
    let was_exported =
        |it: &Item| it.level == Level::Module && it.visibility == Visibility::Internal && !old.lone[it.index];
    old.file.items().filter(was_exported).filter(|item| {
        let mut namesakes = new.file.items().filter(|it| it.level == Level::Module && it.name == item.name);
        namesakes.all(|it| it.visibility < Visibility::Internal) && item.file.table().imports_are_paths
    })
}

fn surplus_keywords(revision: &Revision, before: &View) -> Vec<Span> {
    let is_surplus = |item: &Item| before.is_used_only_at_home(*item);
    let survey = revision.old.survey();
    let keyword = |item: Item| survey.tokens.get(survey.tokens_in(&item.group).start).cloned();
    unexported(revision)
        .filter(is_surplus)
        .filter_map(keyword)
        .filter(|span| survey.text[span.clone()] == *"export")
        .collect()
}
