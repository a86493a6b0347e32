//! What a definition may be there for although nothing reaches it: above all an import, which also loads a module or a trait.

use std::sync::PoisonError;

use super::Suggester;
use super::spared::Reason;
use super::unused::Going;
use crate::base::paths::file_name;
use crate::graph::index::{File, Item, User, View, folder, module_name};
use crate::project::packaging::Audience;
use crate::syntax::survey::{Access, How, Imported, Kind, Level, Part, Site, Visibility, covers};
use crate::syntax::tables::references::UnusedImport;

/// How far imports are followed to see whether a module does work.
const IMPORT_HOPS: usize = 3;

/// Why it has to stay. `all` is what is about to go together with it.
pub fn of(suggester: &Suggester, item: Item, all: &Going) -> Option<Reason> {
    let table = item.file.table();
    if suggester.is_kept(item) {
        return Some(Reason::Marked);
    }
    if table.has_macros && is_included(suggester, item.file) {
        return Some(Reason::IncludedFile);
    }
    let Some(import) = &item.get().import else {
        if item.kind == Kind::Export {
            return strands_its_value(suggester, item, all).then_some(Reason::HasEffect);
        }
        return strands_a_field(&suggester.view, item, all).then_some(Reason::LastReader);
    };
    let was_never_used =
        suggester.view.users(item).all(|it| it.file == item.file && item.extent.contains(&it.mention.at));
    match table.unused_import {
        UnusedImport::Nothing => None,
        UnusedImport::IsRefused => was_never_used.then_some(Reason::PackageName),
        UnusedImport::MayBeTrait if was_never_used && may_be_for_macro(&suggester.view, item, import) => {
            Some(Reason::UsedImplicitly)
        }
        UnusedImport::MayBeTrait => may_be_trait(&suggester.view, item, import).then_some(Reason::MayBeTrait),
        UnusedImport::Runs => other_purpose(suggester, item, import, was_never_used, all),
    }
}

/// Whether an entry of `export { a }` is the last use of a definition that cannot go. A compiler may refuse that.
fn strands_its_value(suggester: &Suggester, export: Item, all: &Going) -> bool {
    let file = export.file;
    let is_exported = |it: &Item| file.uses_of(&it.name).iter().any(|it| export.extent.contains(&it.at));
    let locals =
        file.items().filter(|it| it.level == Level::Module && it.kind != Kind::Export && it.kind != Kind::Extension);
    locals.filter(is_exported).filter(|it| it.visibility == Visibility::File && !all.has(*it)).any(|local| {
        suggester
            .view
            .users(local)
            .all(|it| export.extent.contains(&it.mention.at) || local.extent.contains(&it.mention.at))
    })
}

fn strands_a_field(view: &View, method: Item, all: &Going) -> bool {
    let file = method.file;
    if method.level != Level::Member || !file.imports().refuses_unread_names(view.project, &file.path) {
        return false;
    }
    let goes = |within: Option<usize>| file.items().any(|it| all.has(it) && lies_in(file, within, it.index));
    let is_private_field =
        |it: &Item| it.owner == method.owner && it.kind == Kind::Variable && it.visibility <= Visibility::Package;
    file.items().filter(is_private_field).filter(|field| !all.has(*field)).any(|field| {
        let reads: Vec<_> = file.uses_of(&field.name).iter().filter(|it| it.access != Access::Write).collect();
        reads.iter().any(|it| method.extent.contains(&it.at)) && reads.iter().all(|it| goes(it.within))
    })
}

/// Whether the definition `inner` is `outer`, or one within it.
fn lies_in(file: &File, inner: Option<usize>, outer: usize) -> bool {
    std::iter::successors(inner, |&index| file.survey.definitions[index].owner).any(|index| index == outer)
}

fn may_be_trait(view: &View, item: Item, import: &Imported) -> bool {
    let name = import.name.as_deref().unwrap_or(&item.name);
    // An import that is handed on may be used through a glob and a `#[path]`.
    if item.visibility > Visibility::Package && item.visibility != Visibility::Internal {
        return true;
    }
    if !name.starts_with(char::is_uppercase) {
        return false;
    }
    let is_own = |import: &Imported| {
        let root = import.module.split(':').next().unwrap_or_default();
        let is_module = view.definitions_in(item.file, root).iter().any(|it| it.kind == Kind::Module);
        matches!(root, "crate" | "super" | "self") || is_module || view.project.cargo().libraries.contains_key(root)
    };
    if !is_own(import) {
        return !name.contains('_') && !item.file.table().plain_types.iter().any(|known| known == name);
    }
    // The name may be handed on from a dependency, although the project has a namesake.
    let is_doubtful = |it: &Item| it.is_interface || it.import.as_ref().is_some_and(|import| !is_own(import));
    let namesakes = view.definitions(name);
    namesakes.iter().all(|it| it.kind == Kind::Import) || namesakes.iter().any(is_doubtful)
}

/// What an import may be there for, besides the name that it binds.
fn other_purpose(
    suggester: &Suggester,
    item: Item,
    import: &Imported,
    was_never_used: bool,
    all: &Going,
) -> Option<Reason> {
    let table = item.file.table();
    // An import that dead code used had its purpose in that.
    if was_never_used && table.imports_are_dotted && item.level == Level::Module && follows_running_code(item) {
        return Some(Reason::LateImport);
    }
    if was_never_used && (is_front_of_private_module(item, import) || may_be_for_framework(item, import)) {
        return Some(Reason::MayBeReexported);
    }
    let find_configs = || suggester.view.files.values().copied().filter(|it| is_compiler_config(&it.path)).collect();
    let names_it = |file: &&File| !file.uses_of(&item.name).is_empty();
    if !item.file.uses_of("Fragment").is_empty()
        && suggester.compiler_configs.get_or_init(find_configs).iter().any(names_it)
    {
        return Some(Reason::NamedInSettings);
    }
    if table.effect_modules.iter().any(|known| import.module.split('.').next() == Some(known)) {
        return Some(Reason::ImportHasEffect);
    }
    let is_dropped = || {
        item.kind == Kind::Import && item.file.imports().drops_unused_imports(suggester.view.project, &item.file.path)
    };
    if import.is_type_only
        || (was_never_used && !item.file.survey.text[item.group.clone()].contains("require") && is_dropped())
    {
        return None;
    }
    let loads_it_too =
        |it: &Item| it.level == item.level && it.import.as_ref().is_some_and(|it| it.module == import.module);
    let stays_loaded = item.file.items().filter(loads_it_too).any(|other| !all.has(other));
    // An import whose name served dead code was not there for its effect, unless that is all that the module is for.
    let is_for_name = (!was_never_used || item.kind == Kind::Export) && item.file.exposure.is_removable();
    if is_for_name {
        let is_last_importer =
            |file: &&File| suggester.view.importers(file).iter().all(|it| it.file.path == item.file.path);
        return imported(suggester, item, stays_loaded)
            .filter(is_last_importer)
            .any(runs_statements)
            .then_some(Reason::ImportHasEffect);
    }
    let has_effect = imported(suggester, item, stays_loaded).any(|file| does_work(suggester, file, IMPORT_HOPS));
    has_effect.then_some(Reason::ImportHasEffect)
}

/// A macro may expand to bare names that its caller must import: those of its crate, or those that another macro made.
fn may_be_for_macro(view: &View, item: Item, import: &Imported) -> bool {
    let file = item.file;
    let crate_of = |import: &Imported| import.module.split("::").next().unwrap_or_default().to_owned();
    let origin = crate_of(import);
    match origin.as_str() {
        "" | "std" | "core" | "alloc" => return false,
        "crate" | "self" | "super" => {
            let name = import.name.as_deref().unwrap_or(&item.name);
            return view.definitions(name).iter().all(|it| it.kind == Kind::Import);
        }
        _ => {}
    }
    let is_imported_from_origin = |name: &str| {
        file.items().any(|it| it.name == name && it.import.as_ref().is_some_and(|it| crate_of(it) == origin))
    };
    for mention in &file.survey.uses {
        let rest = file.survey.text.get(mention.at + mention.name.len()..).unwrap_or_default();
        if !rest.starts_with('!') || rest.starts_with("!=") {
            continue;
        }
        let is_by_path = matches!(&mention.how, How::Member { of, .. } if *of == origin);
        if is_by_path || is_imported_from_origin(&mention.name) {
            return true;
        }
    }
    false
}

/// Whether an import may be there for what loading its module does, now that nothing uses its name.
pub fn imports_for_effect(suggester: &Suggester, item: Item) -> bool {
    let Some(import) = item.import.as_ref().filter(|it| !it.is_type_only) else { return false };
    let table = item.file.table();
    let loads_it_too =
        |it: Item| it.index != item.index && it.import.as_ref().is_some_and(|it| it.module == import.module);
    let is_last_importer =
        |file: &&File| suggester.view.importers(file).iter().all(|it| it.file.path == item.file.path);
    table.unused_import == UnusedImport::Runs
        && (table.effect_modules.iter().any(|known| import.module.split('.').next() == Some(known))
            || imported(suggester, item, item.file.items().any(loads_it_too))
                .filter(is_last_importer)
                .any(runs_statements))
}

/// A framework may take any name from a file that it loads, but has no use for one of the standard library.
fn may_be_for_framework(item: Item, import: &Imported) -> bool {
    let (file, root) = (item.file, import.module.split('.').next().unwrap_or_default());
    let is_built_in = file.reflection().built_in_modules.iter().any(|it| it == root);
    let is_for_importers = file_name(&file.path).starts_with("__") || file.path.ends_with(".pyi");
    let is_loaded = match file.exposure.audience {
        Audience::Nobody if !is_for_importers => file.exposure.offers(&item.name),
        _ => file.exposure.entry.is_some() || file.language.is_some_and(|it| it.is_conventional_path(&file.path)),
    };
    file.table().imports_are_handed_on && is_loaded && (is_for_importers || !is_built_in)
}

fn follows_running_code(import: Item) -> bool {
    let runs = |it: &Site| {
        it.parent == 0
            && it.part == Part::Statement
            && it.span.start < import.group.start
            && import.file.survey.uses.iter().any(|call| call.access == Access::Call && it.span.contains(&call.at))
            && !import.file.items().any(|other| other.kind == Kind::Import && other.group == it.span)
    };
    import.file.survey.sites.iter().any(runs)
}

/// A public module that takes a public name from a private one is most often its front.
fn is_front_of_private_module(item: Item, import: &Imported) -> bool {
    let is_private = |name: &str| name.starts_with('_') && !name.starts_with("__");
    import.name.is_some()
        && item.level == Level::Module
        && !is_private(&item.name)
        && !is_private(module_name(item.file))
        && import.module.split('.').any(is_private)
}

/// Whether its path is spelled out, as by `include!`, so that it may be part of any module.
fn is_included(suggester: &Suggester, file: &File) -> bool {
    let view = &suggester.view;
    let is_spelled = || view.importers(file).iter().any(|it| it.mention.how == How::Path && it.file.language.is_some());
    view.project.remember(&format!("included {}", file.path), || Some(is_spelled())) == Some(true)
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
        modules.extend(inner.map(|it| it.name.to_string()));
    }
    let mut files: Vec<_> = modules.iter().flat_map(|module| suggester.view.imported_by(item.file, module)).collect();
    // A package that stays loaded may load its module itself.
    if let Some(import) = item.import.as_ref().filter(|_| only_inner) {
        let packages = suggester.view.imported_by(item.file, &import.module);
        let is_from_package =
            |user: &User| user.mention.within.is_none() && packages.iter().any(|it| it.path == user.file.path);
        files.retain(|file| !suggester.view.importers(file).iter().any(is_from_package));
    }
    files.into_iter()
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

/// Whether its top level holds more than definitions, or registers one by a decorator.
pub fn runs_statements(file: &File) -> bool {
    let survey = &file.survey;
    let top = || file.items().filter(|it| it.level == Level::Module && it.owner.is_none());
    let is_idle = |span: &std::ops::Range<usize>| {
        survey.idle_statements.contains(span) || top().any(|it| it.group.start == span.start && covers(span, &it.group))
    };
    survey.sites.iter().any(|it| it.parent == 0 && it.part == Part::Statement && !is_idle(&it.span))
        || top().any(|it| it.called_by.is_some())
}

fn find_work(suggester: &Suggester, file: &File, hops: usize) -> bool {
    let survey = &file.survey;
    let top = || file.items().filter(|it| it.level == Level::Module && it.owner.is_none());
    let has_effect = |it: Item| {
        let is_run = !survey.idle_statements.iter().any(|idle| idle.contains(&it.at));
        let may_register =
            file.table().lists_subclasses && !it.bases.iter().all(|base| file.table().is_inert_base(base));
        !matches!(it.kind, Kind::Import | Kind::Export)
            && (it.effect || may_register)
            && !it.is_default_export
            && is_run
    };
    !survey.parsed
        || runs_statements(file)
        || top().any(has_effect)
        || (hops > 0
            && top()
                .filter(|it| it.kind == Kind::Import)
                .any(|it| imported(suggester, it, false).any(|file| does_work(suggester, file, hops - 1))))
}
