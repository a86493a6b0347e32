//! Removes the imports, variables and private definitions whose last use a rewrite has taken. Some compilers refuse them.

use crate::graph::index::{File, Item};
use crate::propose::suggest::{Cut, Suggester, purposes, render, unused};
use crate::syntax::source::Detail;
use crate::syntax::stores::{Value, store_at};
use crate::syntax::survey::{How, Kind, Level, Survey, Visibility};
use crate::syntax::{analysis, rewrite};

/// How long a chain of definitions that only use each other is followed. The next round of dead code takes the rest.
const PASSES: usize = 16;

/// `text` is what a rewrite makes of `file`, and `wanted` the names that it writes into other files. `None` if the text does
/// not parse.
pub fn without_stranded(suggester: &Suggester, file: &File, mut text: String, wanted: &[&str]) -> Option<String> {
    for _ in 0..PASSES {
        let now = File::of_text(&file.path, file.language, &text, Detail::Full);
        if !now.survey.parsed {
            return None;
        }
        let mut cuts = Vec::new();
        for item in now.items().filter(|it| is_unnamed(*it)) {
            let Some(old) = earlier(file, item) else { continue };
            if item.level == Level::Local && item.kind != Kind::Import {
                cuts.extend(plain_store(old, item).map(|span| Cut::Statements(&now, span)));
            } else if is_stranded(suggester, old)
                && (item.kind == Kind::Import || !wanted.contains(&item.name.as_str()))
            {
                cuts.push(Cut::Definition(item));
            }
        }
        match render::edits(suggester, &now, &cuts.iter().collect::<Vec<_>>()) {
            Some(edits) if !cuts.is_empty() => text = rewrite::apply(&text, &edits),
            _ => break,
        }
    }
    Some(text)
}

fn is_unnamed(item: Item) -> bool {
    let is_inside = |at: usize| item.extent.contains(&at) || (item.kind == Kind::Import && item.group.contains(&at));
    let means_other = |how: &How| match how {
        How::Name(Some(binding)) => *binding != item.binding,
        How::Member { .. } => item.level == Level::Local || item.kind == Kind::Import,
        How::Module | How::Path | How::Text(_) => item.kind == Kind::Import && !item.file.table().imports_are_dotted,
        _ => false,
    };
    !matches!(item.kind, Kind::Module | Kind::Extension | Kind::Export)
        && item.name != "*"
        && item.file.uses_of(&item.name).iter().all(|it| is_inside(it.at) || means_other(&it.how))
}

/// The same definition before the rewrite.
fn earlier<'a>(file: &'a File, item: Item) -> Option<Item<'a>> {
    let mut same = file.items().filter(|it| it.name == item.name && it.key() == item.key());
    same.next().filter(|_| same.next().is_none())
}

fn is_stranded(suggester: &Suggester, old: Item) -> bool {
    let view = &suggester.view;
    !is_unnamed(old)
        && unused::is_private(suggester, old)
        && (old.level != Level::Member || old.visibility == Visibility::File || !old.file.table().has_inheritance)
        && view.is_inert(old)
        && !suggester.is_kept(old)
        && view.users(old).all(|user| user.file.path == old.file.path)
        && !purposes::imports_for_effect(suggester, old)
}

/// The statement that declares a local variable which was read before, if it does nothing else.
fn plain_store(old: Item, item: Item) -> Option<std::ops::Range<usize>> {
    let was_read = |survey: &Survey| survey.uses.iter().any(|it| it.how == How::Name(Some(old.binding)));
    let language = item.file.language.filter(|_| was_read(old.file.in_full()))?;
    // `x = x` fails if nothing else sets `x`.
    if item.file.uses_of(&item.name).iter().any(|it| item.extent.contains(&it.at) && it.at > item.at) {
        return None;
    }
    let tree = analysis::tree(&item.file.path, language, &item.file.survey.text)?;
    let function = tree.node_at(item.at).ancestors().filter(|it| it.is_function()).last()?;
    if rewrite::hazards::shows_its_variables(function, language.semantics()) {
        return None;
    }
    let store = store_at(&tree, item.at)?;
    // Where finalisers run at once, a store may keep a value alive, or let go of the one before.
    let has_finalisers = language.semantics().has_finalisers;
    if has_finalisers && item.file.items().any(|it| it.binding == item.binding && it.index != item.index) {
        return None;
    }
    let limit = if has_finalisers { Value::Literal } else { Value::Plain };
    (store.value <= limit).then_some(store.statement)
}
