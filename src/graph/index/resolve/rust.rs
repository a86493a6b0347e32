//! Rust: modules form a tree that follows the paths of their files. A macro or a `#[path]` makes it unknown.

use super::{Meaning, Meanings, Resolver, Scopes, Spot};
use crate::base::paths;
use crate::graph::index::{File, Item};
use crate::syntax::survey::{Definition, How, Kind, Level};

pub struct Rust;

const UNKNOWN: [Meaning; 1] = [Meaning::AnyTopLevel];

fn module_at<'a>(resolver: &Resolver<'a>, path: &str) -> Meanings<'a> {
    match resolver.view.files_of_module(path).iter().find(|it| it.table().declares_modules) {
        Some(file) => vec![Meaning::Folder(file.as_module().module_path)],
        None => UNKNOWN.into(),
    }
}

fn is_mounted(resolver: &Resolver, file: &File) -> bool {
    resolver.view.project.cargo().mounts.iter().any(|mount| mount.child == file.path)
}

/// Whether a macro outside any function is handed the name, and so may declare it.
fn is_given_to_macro(file: &File, name: &str) -> bool {
    let calls = &file.survey.macro_calls;
    !calls.is_empty()
        && file.uses_of(name).iter().any(|it| it.how == How::Argument && calls.iter().any(|call| call.contains(&it.at)))
}

fn starts_crate(resolver: &Resolver, file: &File) -> bool {
    file.imports().starts_build(resolver.view.project, file.as_module())
}

fn inner_module(spot: Spot<'_>) -> Option<Item<'_>> {
    spot.around().find(|it| it.kind == Kind::Module)
}

fn own_module(spot: Spot<'_>) -> Meaning<'_> {
    inner_module(spot).map_or(Meaning::Module(spot.file), Meaning::Definition)
}

/// The module above `module`. Without its file, as in a partial view, the siblings are still found by their paths.
fn parent<'a>(resolver: &Resolver<'a>, module: Meaning<'a>) -> Meanings<'a> {
    let path = match module {
        Meaning::Definition(inner) => return vec![own_module(Spot::of_definition(inner.file, inner.get()))],
        Meaning::Module(file) if !is_mounted(resolver, file) => file.as_module().module_path,
        Meaning::Folder(path) => path,
        _ => return UNKNOWN.into(),
    };
    module_at(resolver, paths::folder(path))
}

fn crate_root<'a>(resolver: &Resolver<'a>, file: &'a File) -> Meanings<'a> {
    if starts_crate(resolver, file) {
        return vec![Meaning::Module(file)];
    }
    let project = resolver.view.project;
    let has_root = |folder: &&str| ["lib.rs", "main.rs"].iter().any(|it| project.exists(&paths::join(folder, it)));
    let is_plain = !is_mounted(resolver, file) && !file.path.contains("/bin/");
    match paths::folders_around(&file.path).find(has_root) {
        Some(folder) if is_plain => module_at(resolver, folder),
        _ => UNKNOWN.into(),
    }
}

/// A name in a module that is written within a file.
pub(super) fn in_inline<'a>(resolver: &Resolver<'a>, module: Item<'a>, name: &'a str) -> Meanings<'a> {
    if name == "super" {
        return parent(resolver, Meaning::Definition(module));
    }
    let is_inside = |it: &Item| {
        it.file.path == module.file.path
            && it.kind != Kind::Extension
            && it.owner().is_some_and(|owner| owner.name == module.name)
    };
    let mut found: Meanings = resolver.named(name).filter(is_inside).map(Meaning::Definition).collect();
    found.extend(resolver.through_globs(module.file, Some(module), name, |_| true));
    if found.is_empty() { UNKNOWN.into() } else { found }
}

fn macros<'a>(resolver: &Resolver<'a>, name: &'a str) -> impl Iterator<Item = Meaning<'a>> {
    resolver.ambient(name).filter(|it| it.file.table().has_macros).map(Meaning::Definition)
}

/// A crate, by the name that paths start with.
fn named_crate<'a>(resolver: &Resolver<'a>, file: &File, name: &'a str) -> Option<Meanings<'a>> {
    let crates = resolver.view.project.cargo();
    if let Some(root) = crates.libraries.get(name) {
        let root = resolver.view.files.get(root.as_str());
        return Some(root.map_or(UNKNOWN.into(), |it| vec![Meaning::Module(it)]));
    }
    let is_outside = crates.outside.contains(name) || file.table().standard_modules.iter().any(|it| it == name);
    is_outside.then(|| vec![Meaning::Outside(name)])
}

impl Scopes for Rust {
    fn free_name<'a>(&self, resolver: &Resolver<'a>, spot: Spot<'a>, name: &'a str) -> Meanings<'a> {
        match name {
            "crate" => return crate_root(resolver, spot.file),
            "self" => return vec![own_module(spot)],
            "super" => return parent(resolver, own_module(spot)),
            _ => {}
        }
        let mut found = resolver.through_globs(spot.file, inner_module(spot), name, |_| true);
        found.extend(macros(resolver, name));
        found.extend(named_crate(resolver, spot.file, name).unwrap_or_default());
        // A macro outside any function may hold a `use`, and an included file has the names of its includer.
        if !spot.file.survey.macro_calls.is_empty() || is_mounted(resolver, spot.file) {
            found.push(Meaning::AnyTopLevel);
        }
        if found.is_empty() {
            let is_ours = resolver.named(name).any(|it| it.kind == Kind::Type);
            found.push(if is_ours || name.starts_with(char::is_lowercase) {
                Meaning::Unknown
            } else {
                Meaning::Outside(name)
            });
        }
        found
    }

    /// Types, values and macros have names of their own, and an inner module does not see those around it.
    fn beside<'a>(&self, resolver: &Resolver<'a>, spot: Spot<'a>, bound: Item<'a>) -> Meanings<'a> {
        if bound.level == Level::Local && bound.kind != Kind::Import {
            return Vec::new();
        }
        let name = bound.get().name.as_str();
        let mut found = resolver.through_globs(spot.file, inner_module(spot), name, |it| *it != bound);
        found.retain(|it| matches!(it, Meaning::Definition(_)));
        found.extend(macros(resolver, name));
        // As the first `log` of `use log::log`.
        if bound.kind != Kind::Module {
            found.extend(named_crate(resolver, spot.file, name).unwrap_or_default());
        }
        found
    }

    fn module<'a>(&self, resolver: &Resolver<'a>, spot: Spot<'a>, spelled: &'a str) -> Meanings<'a> {
        resolver.spelled(spot, spelled)
    }

    fn in_module<'a>(&self, resolver: &Resolver<'a>, module: Meaning<'a>, name: &'a str) -> Meanings<'a> {
        if name == "super" {
            return parent(resolver, module);
        }
        let files = match &module {
            Meaning::Module(file) => std::slice::from_ref(file),
            Meaning::Folder(path) => resolver.view.files_of_module(path),
            _ => &[],
        };
        let mut found = Vec::new();
        for &file in files {
            found.extend(resolver.top_level(file, name).map(Meaning::Definition));
            found.extend(resolver.through_globs(file, None, name, |_| true));
        }
        // A macro may declare a module beside a function of the same name.
        if found.is_empty() || files.iter().any(|file| is_given_to_macro(file, name)) {
            found.extend(UNKNOWN);
        }
        // An exported macro stands at the root of its crate.
        found.extend(macros(resolver, name));
        found
    }

    fn imported<'a>(&self, resolver: &Resolver<'a>, spot: Spot<'a>, module: &'a str, name: &'a str) -> Meanings<'a> {
        if module.is_empty() {
            return self.free_name(resolver, spot, name);
        }
        self.qualified(resolver, spot, module, name)
            .unwrap_or_else(|| resolver.members(&resolver.spelled(spot, module), name))
    }

    /// A `mod` item.
    fn whole<'a>(&self, resolver: &Resolver<'a>, spot: Spot<'a>, definition: &'a Definition) -> Meanings<'a> {
        let (file, name) = (spot.file, definition.name.as_str());
        if !file.uses_of(name).iter().any(|it| it.how == How::Module && it.at == definition.at) {
            return Vec::from_iter(file.holder(definition.at).map(Meaning::Definition));
        }
        if definition.marks.iter().any(|mark| mark.starts_with("#[path")) || inner_module(spot).is_some() {
            return UNKNOWN.into();
        }
        let is_beside = starts_crate(resolver, file) || is_mounted(resolver, file);
        module_at(
            resolver,
            &paths::join(if is_beside { paths::folder(&file.path) } else { file.as_module().module_path }, name),
        )
    }

    /// All of a path into another crate is that crate's.
    fn qualified<'a>(&self, resolver: &Resolver<'a>, spot: Spot<'a>, of: &'a str, _: &'a str) -> Option<Meanings<'a>> {
        let head = of.split_once("::").map_or(of, |(head, _)| head);
        let is_bound = || {
            is_given_to_macro(spot.file, head)
                || spot.file.uses_of(head).iter().any(|it| matches!(it.how, How::Name(Some(_))))
        };
        named_crate(resolver, spot.file, head).filter(|found| matches!(found[..], [Meaning::Outside(_)]) && !is_bound())
    }

    fn of_outside_type<'a>(&self, package: &'a str) -> Meaning<'a> {
        Meaning::Outside(package)
    }
}
