//! Imports and definitions that nothing uses, grouped so that those which use each other go together.

use std::collections::HashMap;

use super::finding::Clusters;
use super::own_tests::{self, Test};
use super::sparing::{self, Spared};
use super::{Cut, Finding, Reason, Suggester, husks};
use crate::base::error::listing;
use crate::graph::index::own_tests::is_test_code;
use crate::graph::index::{Dead, File, Item};
use crate::syntax::survey::{Kind, Level, Visibility, covers};
use crate::syntax::tables::is_conventional_path;

pub fn find<'a>(suggester: &Suggester<'a>, files: &[&'a File]) -> Vec<Finding<'a>> {
    let of_file = |file: &&'a File, _: &mut Vec<u8>| {
        let private = file.items().filter(|item| is_private(suggester, *item));
        let (inert, others): (Vec<_>, Vec<_>) = private.partition(|item| !suggester.view.has_effect(*item));
        for &item in inert.iter().chain(&others) {
            sparing::note_if_held(suggester, item);
        }
        Some(inert)
    };
    let mut candidates = suggester.workers.each(files, of_file).concat();
    candidates.sort_by_key(|item| (&item.file.path, item.index));
    let removes_tests = suggester.settings.remove_own_tests;
    // Sparing one keeps alive what it uses, so this goes on until nothing more is spared.
    loop {
        let dead = suggester.view.dead(&candidates, |item, user| {
            removes_tests && item.kind != Kind::Import && own_tests::is_from_test(user)
        });
        let reasons = suggester.workers.map(&dead, |it| sparing::reason(suggester, it, &dead));
        let tests = if removes_tests { own_tests::of(suggester, &dead) } else { vec![Some(Vec::new()); dead.len()] };
        candidates.clear();
        for ((Dead { item, .. }, reason), tests) in dead.iter().zip(reasons).zip(&tests) {
            match (reason, tests) {
                (Some(reason), _) => suggester.spare(Spared::new(*item, reason)),
                (None, None) => suggester.spare(Spared::new(*item, sparing::Reason::SharedTest)),
                (None, Some(_)) => candidates.push(*item),
            }
        }
        if candidates.len() == dead.len() {
            return findings(suggester, &dead, &tests.into_iter().flatten().collect::<Vec<_>>());
        }
    }
}

/// Whether only the project can use it.
pub fn is_private(suggester: &Suggester, item: Item) -> bool {
    let table = item.file.table();
    let is_private = match (item.kind, item.level) {
        (Kind::Parameter | Kind::Module, _) | (Kind::Variable, Level::Local) => return false,
        (Kind::Import | Kind::Extension, _) | (_, Level::Local) => true,
        _ if item.visibility == Visibility::Internal => true,
        // Being left out of `__all__` stops nobody from importing it.
        _ if table.private_prefix.is_some() => table.is_private_name(&item.name) && !item.file.path.ends_with(".pyi"),
        _ if !table.global_objects.is_empty() => !item.ambient || is_module_anyway(suggester, item.file),
        // Another jar can add classes to a package.
        _ => !table.members_in_scope || item.visibility == Visibility::File || suggester.settings.whole_program,
    };
    let is_unused_on_purpose = table
        .unused_prefix
        .as_ref()
        .is_some_and(|prefix| item.file.survey.lineage(Some(item.index)).any(|it| it.name.starts_with(prefix)));
    is_private
        && !is_unused_on_purpose
        && item.visibility < Visibility::Public
        && !is_test_code(item.file, Some(item.index))
}

/// A script's top level is global, unless its package makes every file a module.
fn is_module_anyway(suggester: &Suggester, file: &File) -> bool {
    let package = suggester.view.project.node().around(&file.path).next();
    package.is_some_and(|it| it.is_module) && !is_conventional_path(&file.path)
}

/// One for each connected part of the graph of uses, and of what lies within what.
fn findings<'a>(suggester: &Suggester<'a>, dead: &[Dead<'a>], tests: &[Vec<Test<'a>>]) -> Vec<Finding<'a>> {
    let mut clusters = Clusters::new(dead.len());
    // Overrides of one method go together, and so does all that takes tests from one file.
    let (mut by_member, mut by_test_file) = (HashMap::new(), HashMap::new());
    for (index, Dead { item, used_by }) in dead.iter().enumerate() {
        let neighbours = (0..index).rev().take_while(|&other| std::ptr::eq(dead[other].item.file, item.file));
        let is_bound = |other: &usize| {
            let other = dead[*other].item;
            covers(&other.extent, &item.extent)
                || (other.binding == item.binding)
                || (other.name == item.name && [other.kind, item.kind].contains(&Kind::Extension))
        };
        for other in used_by.iter().copied().chain(neighbours.filter(is_bound)) {
            clusters.join(index, other);
        }
        if sparing::may_override(*item) {
            clusters.join(index, *by_member.entry(&item.get().name).or_insert(index));
        }
        for (file, _) in &tests[index] {
            clusters.join(index, *by_test_file.entry(&file.path).or_insert(index));
        }
    }
    let items: Vec<_> = dead.iter().map(|it| it.item).collect();
    let (mut whole_files, mut first) = (HashMap::new(), 0);
    for own in items.chunk_by(|a, b| std::ptr::eq(a.file, b.file)) {
        if let Some(cuts) = husks::complete(suggester, own[0].file, own, &items) {
            for index in first..first + own.len() {
                clusters.join(first, index);
            }
            for user in suggester.view.dependants(own[0].file) {
                let is_it = |it: &Item| std::ptr::eq(it.file, user.file) && it.group.contains(&user.mention.at);
                for index in (0..items.len()).filter(|&index| is_it(&items[index])) {
                    clusters.join(first, index);
                }
            }
            whole_files.insert(own[0].file.path.as_str(), cuts);
        }
        first += own.len();
    }
    let of_group = |group: Vec<usize>| {
        let mut finding = finding(group.iter().map(|&index| items[index]).collect())?;
        for file in group.iter().map(|&index| items[index].file) {
            if let Some(cuts) = whole_files.remove(file.path.as_str()) {
                finding.cuts.extend([Cut::file(file)].into_iter().chain(cuts));
                finding.cuts.retain(|cut| !matches!(cut, Cut::Definition(item) if item.file.path == file.path));
                finding.reason = Reason::UnusedFile;
            }
        }
        finding.cuts.extend(own_tests::cuts(group.iter().flat_map(|&index| tests[index].clone()).collect()));
        Some(finding)
    };
    clusters.groups().into_iter().filter_map(of_group).collect()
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
    let of_kinds = |kinds: &[Kind]| outer.iter().filter(|it| kinds.contains(&it.kind)).collect::<Vec<_>>();
    let (main, exports) = (of_kinds(&[Kind::Function, Kind::Type, Kind::Variable]), of_kinds(&[Kind::Export]));
    // A Go method lies within an extension of the same extent.
    let methods = items.iter().filter(|it| it.owner().is_some_and(|owner| owner.extent == it.extent));
    let main = if main.is_empty() { methods.collect() } else { main };
    let (reason, named, what) = match (main.is_empty(), exports.is_empty()) {
        (true, true) => (Reason::UnusedImport, outer.iter().collect(), "import "),
        (true, false) => (Reason::UnusedExport, exports, "export "),
        _ if main.iter().all(|it| it.level == Level::Member) => (Reason::UnusedMember, main, ""),
        _ => (Reason::UnusedDefinition, main, ""),
    };
    let mut names: Vec<_> = named
        .iter()
        .map(|it| format!("`{}`", if it.level == Level::Member { it.qualified() } else { it.name.clone() }))
        .collect();
    names.dedup();
    let summary = format!("{}: unused {what}{}", named.first()?.file.place(named[0].at), listing(&names));
    Some(Finding::dead(reason, summary, outer.into_iter().map(Cut::Definition).collect()))
}
