//! Go: the files of a package share their names, and an import names a package.

use super::{Meaning, Meanings, Resolver, Scopes, Spot};
use crate::base::paths;
use crate::graph::index::{File, Item};
use crate::project::imports::Resolution;
use crate::syntax::survey::{Kind, Level, Visibility};

pub struct Go;

fn is_in_package(item: &Item, file: &File) -> bool {
    item.ambient
        && item.level == Level::Module
        && item.kind != Kind::Extension
        && paths::folder(&item.file.path) == paths::folder(&file.path)
}

/// Any one file of the package at `module`.
fn package<'a>(resolver: &Resolver<'a>, file: &File, module: &str) -> Option<&'a File> {
    let is_source = |it: &&File| !it.has_test_path && it.survey.package != "main";
    match &*resolver.view.resolve(file, module) {
        Resolution::Files(paths) => {
            paths.iter().filter_map(|path| resolver.view.files.get(path.as_str()).copied()).find(is_source)
        }
        Resolution::External | Resolution::Unresolved => None,
    }
}

impl Scopes for Go {
    fn free_name<'a>(&self, resolver: &Resolver<'a>, spot: Spot<'a>, name: &'a str) -> Meanings<'a> {
        let is_shared = |it: &Item| is_in_package(it, spot.file) && resolver.view.sees_private(it.file, spot.file);
        let mut found: Meanings = resolver.ambient(name).filter(is_shared).map(Meaning::Definition).collect();
        if !found.is_empty() {
            return found;
        }
        // A package may have another name than its path suggests.
        for item in spot.file.items().take_while(|it| it.kind == Kind::Import) {
            let module = item.get().import.as_ref().map_or("", |it| &it.module);
            if package(resolver, spot.file, module).is_some_and(|it| it.survey.package == name) {
                return vec![Meaning::Definition(item)];
            }
        }
        if spot.file.has_glob {
            found.push(Meaning::AnyTopLevel);
        }
        found.push(Meaning::Foreign(name));
        found
    }

    /// Files for different platforms define the same names, and a package needs each of them.
    fn beside<'a>(&self, resolver: &Resolver<'a>, spot: Spot<'a>, bound: Item<'a>) -> Meanings<'a> {
        if !bound.ambient {
            return Vec::new();
        }
        let is_variant = |it: &Item| is_in_package(it, spot.file) && it.file.path != spot.file.path;
        resolver.ambient(&bound.get().name).filter(is_variant).map(Meaning::Definition).collect()
    }

    fn module<'a>(&self, resolver: &Resolver<'a>, spot: Spot<'a>, spelled: &'a str) -> Meanings<'a> {
        if *resolver.view.resolve(spot.file, spelled) == Resolution::External {
            return vec![Meaning::Outside(spelled)];
        }
        vec![package(resolver, spot.file, spelled).map_or(Meaning::AnyTopLevel, Meaning::Module)]
    }

    fn in_module<'a>(&self, resolver: &Resolver<'a>, module: Meaning<'a>, name: &'a str) -> Meanings<'a> {
        let Meaning::Module(file) = module else { return Vec::new() };
        let is_exported = |it: &Item| is_in_package(it, file) && it.visibility >= Visibility::Internal;
        resolver.ambient(name).filter(is_exported).map(Meaning::Definition).collect()
    }
}
