//! Imports and private definitions that nothing uses, grouped so that those which use each other go together.

use std::collections::BTreeMap;

use super::sparing::{self, Spared};
use super::{Cut, Finding, Reason, Suggester, is_test_code};
use crate::error::listing;
use crate::index::{Dead, File, Item};
use crate::language::is_conventional_path;
use crate::syntax::survey::{Kind, Level, Visibility, covers};

pub fn find<'a>(suggester: &Suggester<'a>) -> Vec<Finding<'a>> {
    let of_file = |file: &&'a File, _: &mut Vec<u8>| {
        Some(file.items().filter(|item| is_candidate(suggester, *item)).collect::<Vec<_>>())
    };
    let mut candidates = suggester.workers.each(&suggester.files, of_file).concat();
    candidates.sort_by_key(|item| (&item.file.path, item.index));
    // Sparing one keeps alive what it uses, so this goes on until nothing more is spared.
    let mut spared = Vec::new();
    let dead = loop {
        let dead = suggester.view.dead(&candidates, |_, _| false);
        let reasons = suggester.workers.map(&dead, |it| sparing::reason(suggester, it, &dead));
        candidates.clear();
        for (Dead { item, .. }, reason) in dead.iter().zip(reasons) {
            match reason {
                Some(reason) => spared.push(Spared::new(*item, reason)),
                None => candidates.push(*item),
            }
        }
        if candidates.len() == dead.len() {
            break dead;
        }
    };
    spared.sort_by(|a, b| (&a.path, a.line).cmp(&(&b.path, b.line)));
    suggester.spared.get_or_init(|| spared);
    clusters(&dead).into_values().filter_map(finding).collect()
}

fn is_candidate(suggester: &Suggester, item: Item) -> bool {
    let table = item.file.table();
    let is_private = match (item.kind, item.level) {
        (Kind::Parameter | Kind::Module, _) | (Kind::Variable, Level::Local) => return false,
        (Kind::Import | Kind::Extension, _) | (_, Level::Local) => true,
        _ if item.visibility == Visibility::Internal => true,
        // Being left out of `__all__` stops nobody from importing it.
        _ if table.private_prefix.is_some() => table.is_private_name(&item.name) && !item.file.path.ends_with(".pyi"),
        _ if !table.global_objects.is_empty() => !item.ambient || is_module_anyway(suggester, item.file),
        _ => !table.members_in_scope || item.visibility == Visibility::File,
    };
    let is_unused_on_purpose = table
        .unused_prefix
        .as_ref()
        .is_some_and(|prefix| item.file.survey.lineage(Some(item.index)).any(|it| it.name.starts_with(prefix)));
    is_private
        && !is_unused_on_purpose
        && !item.effect
        && item.visibility < Visibility::Public
        && !is_test_code(item.file, Some(item.index))
}

/// A script's top level is global, unless its package makes every file a module.
fn is_module_anyway(suggester: &Suggester, file: &File) -> bool {
    let package = suggester.view.project.node().around(&file.path).next();
    package.is_some_and(|it| it.is_module) && !is_conventional_path(&file.path)
}

/// The connected parts of the graph of uses, and of what lies within what.
fn clusters<'a>(dead: &[Dead<'a>]) -> BTreeMap<usize, Vec<Item<'a>>> {
    let mut leaders: Vec<_> = (0..dead.len()).collect();
    let leader = |leaders: &[usize], index: usize| {
        std::iter::successors(Some(index), |&it| Some(leaders[it]).filter(|next| *next != it)).last().unwrap_or(index)
    };
    for (index, Dead { item, used_by }) in dead.iter().enumerate() {
        let neighbours = (0..index).rev().take_while(|&other| std::ptr::eq(dead[other].item.file, item.file));
        let is_bound = |other: &usize| {
            let other = dead[*other].item;
            covers(&other.extent, &item.extent)
                || (other.binding == item.binding)
                || (other.name == item.name && [other.kind, item.kind].contains(&Kind::Extension))
        };
        for other in used_by.iter().copied().chain(neighbours.filter(is_bound)) {
            let (a, b) = (leader(&leaders, index), leader(&leaders, other));
            leaders[a.max(b)] = a.min(b);
        }
    }
    let mut clusters: BTreeMap<_, Vec<_>> = BTreeMap::new();
    dead.iter().enumerate().for_each(|(index, it)| clusters.entry(leader(&leaders, index)).or_default().push(it.item));
    clusters
}

fn finding(items: Vec<Item>) -> Option<Finding> {
    let is_inner = |item: &Item| {
        items.iter().any(|it| {
            std::ptr::eq(it.file, item.file)
                && covers(&it.extent, &item.extent)
                && (it.extent != item.extent || it.index < item.index)
        })
    };
    let outer: Vec<_> = items.iter().copied().filter(|item| !is_inner(item)).collect();
    let main: Vec<_> = outer.iter().filter(|it| !matches!(it.kind, Kind::Import | Kind::Extension)).collect();
    let (reason, named, what) = if main.is_empty() {
        (Reason::UnusedImport, outer.iter().collect(), "import ")
    } else {
        (Reason::UnusedDefinition, main, "")
    };
    let mut names: Vec<_> = named
        .iter()
        .map(|it| format!("`{}`", if it.level == Level::Member { it.qualified() } else { it.name.clone() }))
        .collect();
    names.dedup();
    let summary = format!("{}:{}: unused {what}{}", named.first()?.file.path, named[0].line(), listing(&names));
    Some(Finding { reason, summary, cuts: outer.into_iter().map(Cut::Definition).collect() })
}
