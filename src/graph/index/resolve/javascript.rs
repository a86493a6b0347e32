//! JavaScript and TypeScript: a module has its exports, and a script's top level is global.

use super::{Meaning, Meanings, Resolver, Scopes, Spot};
use crate::graph::index::{File, Item};
use crate::project::imports::Resolution;
use crate::syntax::survey::{Level, Visibility};

pub struct JavaScript;

fn is_named_export(item: &Item) -> bool {
    item.visibility >= Visibility::Internal && !item.is_default_export
}

/// The entries of export lists that are no definitions, as in a file whose exports cannot be dead.
fn listed<'a>(resolver: &Resolver<'a>, name: &str, is_there: impl Fn(&File) -> bool) -> Meanings<'a> {
    let entries = resolver.view.listed_exports.get(name).into_iter().flatten();
    entries.filter(|(file, _)| is_there(file)).flat_map(|(file, entry)| resolver.behind(file, entry)).collect()
}

fn exported<'a>(resolver: &Resolver<'a>, file: &'a File, name: &'a str) -> Meanings<'a> {
    let mut found: Meanings = resolver.top_level(file, name).filter(is_named_export).map(Meaning::Definition).collect();
    if name == "default" {
        let ghost = resolver.ghost.filter(|it| it.file.path == file.path);
        found.extend(file.items().chain(ghost).filter(|it| it.is_default_export).map(Meaning::Definition));
        found.extend(file.survey.exports.iter().filter(|it| it.name == name).flat_map(|it| resolver.behind(file, it)));
        return found;
    }
    found.extend(listed(resolver, name, |it| std::ptr::eq(it, file)));
    if found.is_empty() && file.has_glob {
        found = resolver.through_globs(file, None, name, is_named_export);
        let reached = resolver.globbed(file, None);
        found.extend(listed(resolver, name, |it| reached.holds(resolver.view, it, None)));
    }
    found
}

fn globals<'a>(resolver: &Resolver<'a>, file: &File, name: &'a str) -> Meanings<'a> {
    let is_global = |it: &Item| it.ambient && it.level == Level::Module && it.file.family() == file.family();
    resolver.ambient(name).filter(is_global).map(Meaning::Definition).collect()
}

impl Scopes for JavaScript {
    fn free_name<'a>(&self, resolver: &Resolver<'a>, spot: Spot<'a>, name: &'a str) -> Meanings<'a> {
        if name == "exports" {
            return vec![Meaning::Module(spot.file)];
        }
        let mut found = globals(resolver, spot.file, name);
        // A build may add the import, as Nuxt does.
        found.extend([Meaning::Foreign(name), Meaning::AnyTopLevel]);
        found
    }

    /// Scripts share one top level.
    fn beside<'a>(&self, resolver: &Resolver<'a>, spot: Spot<'a>, bound: Item<'a>) -> Meanings<'a> {
        if bound.ambient { globals(resolver, spot.file, &bound.get().name) } else { Vec::new() }
    }

    fn module<'a>(&self, resolver: &Resolver<'a>, spot: Spot<'a>, spelled: &'a str) -> Meanings<'a> {
        if *resolver.view.resolve(spot.file, spelled) == Resolution::External {
            return vec![Meaning::Outside(spelled)];
        }
        let found = resolver.view.modules(spot.file, spelled);
        if found.is_empty() { vec![Meaning::AnyTopLevel] } else { found }
    }

    fn in_module<'a>(&self, resolver: &Resolver<'a>, module: Meaning<'a>, name: &'a str) -> Meanings<'a> {
        let Meaning::Module(file) = module else { return Vec::new() };
        let found = exported(resolver, file, name);
        if !found.is_empty() {
            found
        } else if name == "default" && !file.uses_of("exports").is_empty() {
            // CommonJS gives all its exports as the default.
            vec![module]
        } else if file.uses_of("exports").is_empty() && file.survey.parsed {
            vec![Meaning::AnyMember]
        } else {
            // `module.exports` may be any object, or another module.
            vec![Meaning::AnyMember, Meaning::AnyTopLevel]
        }
    }

    fn qualified<'a>(
        &self,
        resolver: &Resolver<'a>,
        spot: Spot<'a>,
        of: &'a str,
        name: &'a str,
    ) -> Option<Meanings<'a>> {
        if of == "module" && name == "exports" {
            return Some(vec![Meaning::Module(spot.file)]);
        }
        // At the top of a CommonJS module, and in the functions that it exports, `this` is the module.
        if of == "this" && !spot.file.uses_of("exports").is_empty() {
            let mut found = exported(resolver, spot.file, name);
            found.push(Meaning::AnyMember);
            return Some(found);
        }
        if !spot.file.table().global_objects.iter().any(|it| it == of) {
            return None;
        }
        let mut found = globals(resolver, spot.file, name);
        found.extend([Meaning::Foreign(name), Meaning::AnyMember]);
        Some(found)
    }
}
