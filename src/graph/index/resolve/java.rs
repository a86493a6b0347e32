//! Java: a bare name is a member of a class around it, a type of its package, or comes by an import.

use super::{Meaning, Meanings, Resolver, Scopes, Spot};
use crate::graph::index::Item;
use crate::syntax::survey::{Kind, Level};

pub struct Java;

fn is_top_type(item: &Item) -> bool {
    item.kind == Kind::Type && item.level == Level::Module && item.file.table().members_in_scope
}

fn in_package<'a>(resolver: &Resolver<'a>, package: &str, name: &'a str) -> Meanings<'a> {
    let is_there = |it: &Item| is_top_type(it) && it.file.survey.package == package;
    resolver.ambient(name).filter(is_there).map(Meaning::Definition).collect()
}

/// A type or a member by its full name. It is empty if the project has no such package or class.
fn by_full_name<'a>(resolver: &Resolver<'a>, of: &'a str, name: &'a str) -> Meanings<'a> {
    let found = in_package(resolver, of, name);
    match of.rsplit_once('.') {
        Some((outer, class)) if found.is_empty() && class.starts_with(char::is_uppercase) => {
            let classes = by_full_name(resolver, outer, class);
            if classes.is_empty() { classes } else { resolver.members(&classes, name) }
        }
        _ => found,
    }
}

fn inherited<'a>(resolver: &Resolver<'a>, spot: Spot<'a>, name: &'a str) -> Meanings<'a> {
    let classes = spot.around().filter(|it| it.kind == Kind::Type);
    classes.flat_map(|class| resolver.declared_members(class, name)).map(Meaning::Definition).collect()
}

impl Scopes for Java {
    fn free_name<'a>(&self, resolver: &Resolver<'a>, spot: Spot<'a>, name: &'a str) -> Meanings<'a> {
        let mut found = inherited(resolver, spot, name);
        let is_beside = |it: &Item| is_top_type(it) && resolver.view.sees_private(it.file, spot.file);
        found.extend(resolver.ambient(name).filter(is_beside).map(Meaning::Definition));
        for glob in spot.file.globs().filter_map(|it| it.import.as_ref()) {
            let there = by_full_name(resolver, &glob.module, name);
            found.extend(there.into_iter().filter(|it| matches!(it, Meaning::Definition(_))));
        }
        // It may be a constant in a `case`, or come from a class that is not loaded.
        if found.is_empty() { vec![Meaning::Foreign(name), Meaning::AnyMember] } else { found }
    }

    /// A base class may have overloads of it, and a variable does not hide a method or a type.
    fn beside<'a>(&self, resolver: &Resolver<'a>, spot: Spot<'a>, bound: Item<'a>) -> Meanings<'a> {
        match bound.level {
            Level::Local => Vec::new(),
            Level::Module => inherited(resolver, spot, &bound.get().name),
            Level::Member => {
                let mut found = self.free_name(resolver, spot, &bound.get().name);
                found.extend(resolver.top_level(spot.file, &bound.get().name).map(Meaning::Definition));
                found.retain(|it| matches!(it, Meaning::Definition(other) if *other != bound));
                found
            }
        }
    }

    fn module<'a>(&self, _: &Resolver<'a>, _: Spot<'a>, spelled: &'a str) -> Meanings<'a> {
        vec![Meaning::Outside(spelled)]
    }

    fn in_module<'a>(&self, _: &Resolver<'a>, _: Meaning<'a>, _: &'a str) -> Meanings<'a> {
        Vec::new()
    }

    fn imported<'a>(&self, resolver: &Resolver<'a>, _: Spot<'a>, module: &'a str, name: &'a str) -> Meanings<'a> {
        let found = by_full_name(resolver, module, name);
        if !found.is_empty() {
            return found;
        }
        // A class in Kotlin, or one that is generated, may extend one of ours.
        let is_standard = ["java.", "javax.", "jakarta."].iter().any(|it| module.starts_with(it));
        if is_standard { vec![Meaning::Outside(module)] } else { vec![Meaning::Foreign(module), Meaning::AnyMember] }
    }

    fn qualified<'a>(&self, resolver: &Resolver<'a>, _: Spot<'a>, of: &'a str, name: &'a str) -> Option<Meanings<'a>> {
        if of.is_empty() || !name.starts_with(char::is_uppercase) {
            return None;
        }
        Some(in_package(resolver, of, name)).filter(|found| !found.is_empty())
    }

    fn of_outside_type<'a>(&self, package: &'a str) -> Meaning<'a> {
        Meaning::Outside(package)
    }
}
