//! Imports and private definitions that nothing uses, grouped so that those which use each other go together.

use std::collections::BTreeMap;
use std::sync::PoisonError;

use super::{Cut, Finding, Reason, Suggester, is_test_code};
use crate::analysis::survey::{How, Imported, Kind, Level, Part, Site, Visibility, covers};
use crate::error::listing;
use crate::index::{Dead, File, Item, View, folder, module_name};
use crate::language::is_conventional_path;
use crate::language::references::Modules;

/// How far imports are followed to see whether a module does work.
const IMPORT_HOPS: usize = 3;

pub fn find<'a>(suggester: &Suggester<'a>) -> Vec<Finding<'a>> {
    let of_file = |file: &&'a File, _: &mut Vec<u8>| {
        Some(file.items().filter(|item| is_candidate(suggester, *item)).collect::<Vec<_>>())
    };
    let mut candidates = suggester.workers.each(&suggester.files, of_file).concat();
    candidates.sort_by_key(|item| (&item.file.path, item.index));
    // Sparing one keeps alive what it uses, so this goes on until nothing more is spared.
    let dead = loop {
        let dead = suggester.view.dead(&candidates, |_, _| false);
        let unspared = |it: &Dead<'a>| (!is_spared(suggester, it, &dead)).then_some(it.item);
        candidates = suggester.workers.map(&dead, unspared).into_iter().flatten().collect();
        if candidates.len() == dead.len() {
            break dead;
        }
    };
    clusters(&dead).into_values().filter_map(finding).collect()
}

fn is_candidate(suggester: &Suggester, item: Item) -> bool {
    let table = item.file.table();
    let is_private = match (item.kind, item.level, table.modules) {
        (Kind::Parameter | Kind::Module, ..) | (Kind::Variable, Level::Local, _) => false,
        (Kind::Import | Kind::Extension, ..) | (_, Level::Local, _) => true,
        _ if item.visibility == Visibility::Internal => true,
        // Being left out of `__all__` stops nobody from importing it.
        (_, _, Modules::Dotted) => item.name.starts_with('_') && !item.file.path.ends_with(".pyi"),
        (_, _, Modules::Paths) => !item.ambient || is_module_anyway(suggester, item.file),
        _ => !table.members_in_scope || item.visibility == Visibility::File,
    };
    // In these languages an underscore says that it is unused on purpose.
    let is_meant = matches!(table.modules, Modules::Tree | Modules::Folders)
        && item.file.survey.lineage(Some(item.index)).any(|it| it.name.starts_with('_') || it.name.contains('#'));
    is_private
        && !is_meant
        && !item.effect
        && item.visibility < Visibility::Public
        && !is_test_code(item.file, Some(item.index))
}

/// A script's top level is global, unless its package makes every file a module.
fn is_module_anyway(suggester: &Suggester, file: &File) -> bool {
    let package = suggester.view.project.node().around(&file.path).next();
    package.is_some_and(|it| it.is_module) && !is_conventional_path(&file.path)
}

fn is_spared(suggester: &Suggester, dead @ Dead { item, used_by }: &Dead, all: &[Dead]) -> bool {
    let (view, table) = (&suggester.view, item.file.table());
    if table.modules == Modules::Tree && (is_included(suggester, item.file) || has_unread_mention(*item)) {
        return true;
    }
    let Some(import) = &item.get().import else {
        // It may be what makes its type fit an interface or an abstract class.
        let has_namesake = || {
            view.definitions(&item.name)
                .iter()
                .any(|it| it.level == Level::Member && (it.file.path != item.file.path || it.owner != item.owner))
        };
        let is_method =
            item.level == Level::Member && item.visibility > Visibility::File && table.modules != Modules::Tree;
        return suggester.is_kept(*item) || (is_method && has_namesake());
    };
    let is_risky = match table.modules {
        // Go compiles no unused import, so it is ours only if dead code used it.
        Modules::Folders => !table.members_in_scope && used_by.is_empty(),
        Modules::Tree => may_be_trait(view, *item, import),
        Modules::Dotted | Modules::Paths => may_have_effect(suggester, dead, import, all),
    };
    is_risky || suggester.is_kept(*item)
}

/// A trait is imported for its methods.
fn may_be_trait(view: &View, item: Item, import: &Imported) -> bool {
    let (name, table) = (import.name.as_deref().unwrap_or(&item.name), item.file.table());
    let is_trait = |it: &Item| it.file.survey.text[..it.at].trim_end().ends_with("trait");
    let own: Vec<_> = view.definitions(name).iter().filter(|it| it.kind != Kind::Import).collect();
    let is_own = |import: &Imported| matches!(import.module.split(':').next(), Some("crate" | "super" | "self"));
    // The name may be handed on from a dependency, although the project has a namesake.
    let is_reexported = view.definitions(name).iter().any(|it| it.import.as_ref().is_some_and(|it| !is_own(it)));
    let is_plain = if is_own(import) {
        !own.is_empty() && !own.into_iter().any(is_trait) && !is_reexported
    } else {
        name.contains('_') || table.plain_types.iter().any(|it| it == name)
    };
    // One that is handed on may be used through a glob and a `#[path]`.
    (name.starts_with(char::is_uppercase) && !is_plain) || item.visibility > Visibility::Package
}

/// Whether an import may be there for more than the name that it binds.
fn may_have_effect(suggester: &Suggester, Dead { item, used_by }: &Dead, import: &Imported, all: &[Dead]) -> bool {
    let (view, table) = (&suggester.view, item.file.table());
    let goes =
        |other: &Item| all.iter().any(|it| std::ptr::eq(it.item.file, other.file) && it.item.index == other.index);
    let mut same_module = item
        .file
        .items()
        .filter(|it| it.level == item.level && it.import.as_ref().is_some_and(|it| it.module == import.module));
    let stays_loaded = same_module.any(|other| !goes(&other));
    let is_configured =
        || view.files.values().any(|it| is_compiler_config(&it.path) && !it.uses_of(&item.name).is_empty());
    // Below running code, an import is usually there for when it happens.
    let runs = |it: &Site| {
        it.parent == 0
            && it.part == Part::Statement
            && it.span.start < item.group.start
            && item.file.survey.text[it.span.clone()].ends_with(')')
            && !item.file.items().any(|other| other.kind == Kind::Import && other.group == it.span)
    };
    let is_late = table.modules == Modules::Dotted
        && item.level == Level::Module
        && used_by.is_empty()
        && item.file.survey.sites.iter().any(runs);
    // A public module that takes a public name from a private one is most often its front.
    let is_private = |module: &str| module.starts_with('_') && !module.starts_with("__");
    let is_front = import.name.is_some()
        && used_by.is_empty()
        && item.level == Level::Module
        && !is_private(&item.name)
        && !is_private(module_name(item.file))
        && import.module.split('.').any(is_private);
    let is_type = item.file.survey.text[item.group.clone()].starts_with("import type");
    is_late
        || is_front
        || table.effect_modules.iter().any(|it| import.module.split('.').next() == Some(it))
        || is_conventional_path(&item.file.path) && table.modules == Modules::Dotted && used_by.is_empty()
        || (!item.file.uses_of("Fragment").is_empty() && is_configured())
        || (!is_type && imported(suggester, *item, stays_loaded).any(|file| does_work(suggester, file, IMPORT_HOPS)))
}

/// Whether its path is spelled out, as by `include!`, so that it may be part of any module.
fn is_included(suggester: &Suggester, file: &File) -> bool {
    suggester.view.importers(file).iter().any(|it| it.mention.how == How::Path && it.file.language.is_some())
}

/// Whether its name stands where the grammar, which can lag the language, saw no name.
fn has_unread_mention(item: Item) -> bool {
    let (survey, uses) = (&item.file.survey, item.file.uses_of(&item.name));
    let mut spelled = (0..survey.tokens.len())
        .filter(|&token| survey.token(token).trim_start_matches("r#") == item.name)
        .map(|token| survey.tokens[token].start);
    let is_read = |at: usize| {
        uses.iter().any(|it| it.at == at)
            || survey.definitions.iter().any(|it| it.at == at || (it.kind == Kind::Import && it.group.contains(&at)))
    };
    spelled.any(|at| !is_read(at))
}

/// Where a JSX factory may be named.
fn is_compiler_config(path: &str) -> bool {
    ["tsconfig", "jsconfig", "babel", ".swcrc", ".config.", "deno.json"]
        .iter()
        .any(|part| path[folder(path).len()..].contains(part))
}

/// The project's files that an import loads. With `only_inner`, not the module that it takes a name from.
fn imported<'a>(suggester: &Suggester<'a>, item: Item, only_inner: bool) -> impl Iterator<Item = &'a File> {
    let mut modules = Vec::new();
    if let Some(import) = &item.import {
        modules.extend((!only_inner).then(|| import.module.clone()));
        let inner = item
            .file
            .survey
            .uses
            .iter()
            .filter(|it| it.at == item.at && it.how == How::Module && it.name != import.module);
        modules.extend(inner.map(|it| it.name.clone()));
    }
    modules.iter().flat_map(|module| suggester.view.imported_by(item.file, module)).collect::<Vec<_>>().into_iter()
}

/// Whether importing `file` does more than define names.
fn does_work(suggester: &Suggester, file: &File, hops: usize) -> bool {
    let key = (file.path.clone(), hops);
    let known = || suggester.working_modules.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(answer) = known().get(&key) {
        return *answer;
    }
    let answer = find_work(suggester, file, hops);
    known().insert(key, answer);
    answer
}

fn find_work(suggester: &Suggester, file: &File, hops: usize) -> bool {
    let survey = &file.survey;
    let top = || file.items().filter(|it| it.level == Level::Module && it.owner.is_none());
    let is_idle = |span: &std::ops::Range<usize>| {
        let head = survey.text[span.clone()].lines().next().unwrap_or_default();
        ["__name__ ==", "TYPE_CHECKING", "module.exports", "exports.", "export {", "export *", "export type"]
            .iter()
            .any(|it| head.contains(it))
            || top().any(|it| it.group.start == span.start && covers(span, &it.group))
    };
    let has_effect = |it: Item| {
        it.kind != Kind::Import
            && it.effect
            && !survey.text[it.extent.clone()].starts_with("export default")
            && survey.text[survey.lines.span(it.line())].starts_with(|c: char| !c.is_whitespace())
    };
    !survey.parsed
        || survey.sites.iter().any(|it| it.parent == 0 && it.part == Part::Statement && !is_idle(&it.span))
        || top().any(|it| it.called_by.is_some() || has_effect(it))
        || (hops > 0
            && top()
                .filter(|it| it.kind == Kind::Import)
                .any(|it| imported(suggester, it, false).any(|file| does_work(suggester, file, hops - 1))))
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
