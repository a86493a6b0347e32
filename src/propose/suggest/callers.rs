//! All the places that use a definition, for the rules that must edit each of them.

use std::collections::HashMap;

use super::Suggester;
use crate::graph::index::own_tests::is_test_code;
use crate::graph::index::{File, Item};
use crate::syntax::analysis;
use crate::syntax::survey::{Access, How, Kind, Level, Use, Visibility};
use crate::syntax::tree::{self, Node, Tree};

/// Each is parsed at most once for a file's findings.
#[derive(Default)]
pub struct Trees<'a>(HashMap<&'a str, Option<Tree>>);

impl<'a> Trees<'a> {
    pub fn of(&mut self, file: &'a File) -> Option<&Tree> {
        self.0
            .entry(&file.path)
            .or_insert_with(|| analysis::tree(&file.path, file.language?, &file.survey.text))
            .as_ref()
    }
}

/// Every use of `item`, with the uses of each import in place of the import. `None` unless all are certain, are in no
/// test, and may be changed.
pub fn uses<'a>(suggester: &Suggester<'a>, item: Item<'a>) -> Option<Vec<(&'a File, &'a Use)>> {
    let view = &suggester.view;
    let is_other = |it: &Item| it.name == item.name && it.index != item.index;
    let has_namesake = match item.level {
        Level::Member if item.visibility > Visibility::File => view.definitions(&item.name).len() > 1,
        Level::Member | Level::Module | Level::Local => item.file.items().any(|it| is_other(&it)),
    };
    let is_own = item.visibility == Visibility::Internal || super::unused::is_private(suggester, item);
    if has_namesake || !is_own || !item.marks.is_empty() || !view.is_inert(item) || suggester.is_kept(item) {
        return None;
    }
    let mut uses = Vec::new();
    for user in view.users(item) {
        let (file, mention) = (user.file, user.mention);
        if !user.is_certain() || is_test_code(file, mention.within) || !suggester.is_editable(file) {
            return None;
        }
        match file.items().find(|it| it.kind == Kind::Import && it.extent.contains(&mention.at)) {
            Some(import)
                if import.visibility < Visibility::Internal
                    || view.users(import).all(|it| it.file.path == file.path) =>
            {
                let bound =
                    file.uses_of(&import.get().name).iter().filter(|it| it.how == How::Name(Some(import.binding)));
                uses.extend(bound.map(|mention| (file, mention)));
            }
            _ => uses.push((file, mention)),
        }
    }
    uses.sort_by_key(|(file, mention)| (&file.path, mention.at));
    uses.dedup_by_key(|(file, mention)| (&file.path, mention.at));
    Some(uses).filter(|uses| !uses.is_empty() && !uses.iter().any(|(file, it)| is_test_code(file, it.within)))
}

/// Every call of `function`. `None` if it has any other use, through which a caller may pass anything.
pub fn calls<'a>(suggester: &Suggester<'a>, function: Item<'a>) -> Option<Vec<(&'a File, usize)>> {
    let call = |(file, mention): (&'a File, &Use)| (mention.access == Access::Call).then_some((file, mention.at));
    uses(suggester, function)?.into_iter().map(call).collect()
}

/// The call of the name at `at`.
pub fn call_at(tree: &Tree, at: usize) -> Option<Node<'_>> {
    let name = tree.node_at(at);
    let is_it = |call: &Node| {
        let ends_in_name = call.get(tree::Role::Callee).is_some_and(|it| it.span().end == name.span().end);
        call.kind() == tree::Kind::Call && (ends_in_name || call.get(tree::Role::Name) == Some(name))
    };
    name.ancestors().take(5).find(is_it)
}
