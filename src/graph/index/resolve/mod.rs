//! What a name means. Each language has its own scopes; imports, values and members are followed here.
//!
//! Whatever cannot be worked out means every namesake, so a gap costs findings and never correctness.

mod globs;
mod go;
pub mod hierarchy;
mod java;
mod javascript;
mod python;
mod rust;

use std::cell::Cell;

pub use globs::Globs;
use hierarchy::Hierarchy;

use super::{File, Item, View};
use crate::syntax::survey::{Access, Definition, How, Imported, Kind, Level, Use, Visibility};
use crate::syntax::values::{Value, Word};

/// How many steps one question may take. Imports and variables can form cycles.
const FUEL: u32 = 96;
const MEANINGS: usize = 64;

#[derive(Clone, Copy, PartialEq)]
pub enum Meaning<'a> {
    Definition(Item<'a>),
    /// An object of this type, or of a subtype.
    Object(Item<'a>),
    Module(&'a File),
    /// A module that is known by its path, and may have several files.
    Folder(&'a str),
    /// A module or a type of this package, which is not the project's. None of its members is ours.
    Outside(&'a str),
    /// What this package has given. It may be an object of ours that has come back.
    Foreign(&'a str),
    /// A string, a number or a collection.
    BuiltIn,
    /// What nothing in the project defines, and whose members may still be ours.
    Unknown,
    /// Any object, or any member of the name that was asked for.
    AnyMember,
    /// Any module, or any top-level definition of the name that was asked for.
    AnyTopLevel,
}

pub type Meanings<'a> = Vec<Meaning<'a>>;

/// A place in a file, from which names are looked up.
#[derive(Clone, Copy)]
pub struct Spot<'a> {
    pub file: &'a File,
    pub at: usize,
    /// The innermost definition around it.
    pub within: Option<usize>,
}

/// How a language finds what a file does not define itself.
trait Scopes {
    /// A bare name that nothing in its file binds.
    fn free_name<'a>(&self, resolver: &Resolver<'a>, spot: Spot<'a>, name: &'a str) -> Meanings<'a>;

    /// What else a name may mean, although the file has `bound` for it.
    fn beside<'a>(&self, _resolver: &Resolver<'a>, _spot: Spot<'a>, _bound: Item<'a>) -> Meanings<'a> {
        Vec::new()
    }

    /// A module, as an import spells it.
    fn module<'a>(&self, resolver: &Resolver<'a>, spot: Spot<'a>, spelled: &'a str) -> Meanings<'a>;

    /// A name in a module of the project.
    fn in_module<'a>(&self, resolver: &Resolver<'a>, module: Meaning<'a>, name: &'a str) -> Meanings<'a>;

    /// A name that is imported from a module.
    fn imported<'a>(&self, resolver: &Resolver<'a>, spot: Spot<'a>, module: &'a str, name: &'a str) -> Meanings<'a> {
        resolver.members(&self.module(resolver, spot, module), name)
    }

    /// What an import of a whole module binds, or what a declaration of a module does.
    fn whole<'a>(&self, resolver: &Resolver<'a>, spot: Spot<'a>, definition: &'a Definition) -> Meanings<'a> {
        match &definition.import {
            Some(import) => self.module(resolver, spot, &import.module),
            None => vec![Meaning::AnyTopLevel],
        }
    }

    /// `of.name`, where `of` as a whole names a module or a package.
    fn qualified<'a>(&self, _: &Resolver<'a>, _: Spot<'a>, _of: &'a str, _name: &'a str) -> Option<Meanings<'a>> {
        None
    }

    /// A value whose declared type is from outside the project.
    fn of_outside_type<'a>(&self, package: &'a str) -> Meaning<'a> {
        Meaning::Foreign(package)
    }
}

fn scopes(file: &File) -> Option<&'static dyn Scopes> {
    Some(match file.family()?.name() {
        "go" => &go::Go,
        "java" => &java::Java,
        "javascript" => &javascript::JavaScript,
        "python" => &python::Python,
        "rust" => &rust::Rust,
        _ => return None,
    })
}

pub struct Resolver<'a> {
    view: &'a View<'a>,
    hierarchy: &'a Hierarchy,
    /// A definition that a change has removed. It is found as if it were still there.
    ghost: Option<Item<'a>>,
    fuel: Cell<u32>,
    /// The paths of glob imports are looked up without other globs.
    is_in_glob: bool,
}

impl<'a> Spot<'a> {
    pub fn of_use(file: &'a File, mention: &Use) -> Spot<'a> {
        Spot { file, at: mention.at, within: mention.within }
    }

    pub fn of_definition(file: &'a File, definition: &Definition) -> Spot<'a> {
        Spot { file, at: definition.at, within: definition.owner }
    }

    /// The definitions around it, from the inside out.
    fn around(self) -> impl Iterator<Item = Item<'a>> {
        std::iter::successors(self.within.map(|index| Item { file: self.file, index }), |item| item.owner())
    }
}

impl File {
    /// A name has several uses in one place if it has several bindings there.
    pub(super) fn uses_at(&self, word: Word) -> impl Iterator<Item = &Use> {
        let uses = self.uses_of(self.survey.text.get(word.span()).unwrap_or_default());
        let rest = uses[uses.partition_point(|it| it.at < word.at as usize)..].iter();
        rest.take_while(move |it| it.at == word.at as usize)
            .filter(|it| matches!(it.how, How::Name(_) | How::Member { .. }))
    }
}

impl<'a> Resolver<'a> {
    pub fn new(view: &'a View<'a>, ghost: Option<Item<'a>>) -> Self {
        Resolver { ghost, ..Resolver::on(view, view.hierarchy()) }
    }

    fn on(view: &'a View<'a>, hierarchy: &'a Hierarchy) -> Self {
        Resolver { view, hierarchy, ghost: None, fuel: Cell::new(FUEL), is_in_glob: false }
    }

    pub fn view(&self) -> &'a View<'a> {
        self.view
    }

    /// For the next question.
    pub fn refuelled(&self) -> &Self {
        self.fuel.set(FUEL);
        self
    }

    fn take_step(&self) -> bool {
        self.fuel.replace(self.fuel.get().saturating_sub(1)) > 0
    }

    /// The definitions of a name that are not local, with the ghost.
    pub fn named(&self, name: &'a str) -> impl Iterator<Item = Item<'a>> + use<'a> {
        self.view.definitions(name).iter().copied().chain(self.ghost.filter(|it| it.name == name))
    }

    /// Those that other files can use with no import.
    fn ambient(&self, name: &'a str) -> impl Iterator<Item = Item<'a>> + use<'a> {
        let own = self.view.ambient.get(name).into_iter().flatten().copied();
        own.chain(self.ghost.filter(|it| it.name == name && it.ambient))
    }

    /// Those at the top of a file, outside any inner module.
    fn top_level(&self, file: &'a File, name: &'a str) -> impl Iterator<Item = Item<'a>> + use<'a> {
        let ghost = self.ghost.filter(|it| it.name == name && it.file.path == file.path);
        let all = self.view.definitions_in(file, name).iter().copied().chain(ghost);
        all.filter(|it| it.level == Level::Module && it.owner.is_none() && it.kind != Kind::Extension)
    }

    /// What a use names directly. An import or a variable is not followed.
    pub fn lookup(&self, file: &'a File, mention: &'a Use) -> Meanings<'a> {
        let (spot, name) = (Spot::of_use(file, mention), mention.name.as_str());
        let Some(scopes) = scopes(file) else { return Vec::new() };
        match &mention.how {
            How::Name(Some(binding)) => {
                let mut found = scopes.beside(self, spot, Item { file, index: *binding });
                found.extend(file.bound(*binding).map(Meaning::Definition));
                found
            }
            How::Name(None) if let Some(ghost) = self.ghost.filter(|it| was_in_scope(*it, spot)) => {
                // A glob may supply the name once its own import has gone.
                let mut found = scopes.free_name(self, spot, name);
                found.retain(|it| matches!(it, Meaning::Definition(_)));
                found.push(Meaning::Definition(ghost));
                found
            }
            How::Name(None) => scopes.free_name(self, spot, name),
            How::Import(module) => scopes.imported(self, spot, module, name),
            How::Member { of, .. } if let Some(found) = scopes.qualified(self, spot, of, name) => found,
            How::Member { of, path: true } => self.members(&self.spelled(spot, of), name),
            How::Member { path: false, .. } => self.members(&self.value(spot, mention.receiver), name),
            _ => Vec::new(),
        }
    }

    /// What a dotted name stands for in the end, as `db.Model` or `crate::cart::Cart`.
    pub fn spelled(&self, spot: Spot<'a>, path: &'a str) -> Meanings<'a> {
        let mut segments = path.split(['.', ':']).filter(|it| !it.is_empty());
        let (Some(head), Some(scopes)) = (segments.next(), scopes(spot.file)) else {
            return vec![Meaning::AnyTopLevel];
        };
        if spot.file.table().is_self(head) && head.starts_with(char::is_uppercase) {
            return segments.fold(self.classes_around(spot), |found, name| self.follow(self.members(&found, name)));
        }
        if let Some((of, name)) = path.rsplit_once('.')
            && let Some(found) = scopes.qualified(self, spot, of, name)
        {
            return self.follow(found);
        }
        let is_bare = |it: &&Use| matches!(it.how, How::Name(_));
        let found = match nearest_name(spot, head) {
            Some(word) => spot.file.uses_at(word).filter(is_bare).flat_map(|it| self.lookup(spot.file, it)).collect(),
            None => scopes.free_name(self, spot, head),
        };
        segments.fold(self.follow(found), |found, name| self.follow(self.members(&found, name)))
    }

    /// The class that `this` belongs to.
    fn classes_around(&self, spot: Spot<'a>) -> Meanings<'a> {
        let found = match spot.around().find(|it| it.kind == Kind::Extension || (it.kind == Kind::Type && !it.is_alias))
        {
            Some(extension) if extension.kind == Kind::Extension => self.hierarchy.subjects(self.view, extension),
            class => Vec::from_iter(class),
        };
        or_any(found.into_iter().map(Meaning::Definition).collect())
    }

    pub fn value(&self, spot: Spot<'a>, value: Value) -> Meanings<'a> {
        match value {
            _ if !self.take_step() => vec![Meaning::AnyTopLevel],
            Value::Unknown => vec![Meaning::AnyMember],
            Value::BuiltIn => vec![Meaning::BuiltIn],
            Value::Nothing => Vec::new(),
            // What a base class has, its subclass has too.
            Value::This => self.objects(spot.file, self.classes_around(spot)),
            Value::Super => self.bases(self.classes_around(spot)),
            Value::Read(word) => {
                let found = spot.file.uses_at(word).flat_map(|it| self.lookup(spot.file, it)).collect();
                or_any(self.follow(found))
            }
            Value::Call(word) => {
                let callees = self.value(spot, Value::Read(word));
                callees.into_iter().flat_map(|callee| self.result(callee)).collect()
            }
        }
    }

    fn bases(&self, classes: Meanings<'a>) -> Meanings<'a> {
        let mut found = Vec::new();
        for class in classes {
            let Meaning::Definition(class) = class else { return vec![Meaning::AnyMember] };
            found.extend(self.hierarchy.bases(self.view, class).into_iter().map(Meaning::Object));
            let outside = self.hierarchy.outside_bases(self.view, class).iter();
            found.extend(outside.map(|base| base.package.as_deref().map_or(Meaning::AnyMember, Meaning::Outside)));
        }
        or_any(found)
    }

    /// What calling it gives.
    fn result(&self, callee: Meaning<'a>) -> Meanings<'a> {
        match callee {
            Meaning::Definition(class) if class.kind == Kind::Type => vec![Meaning::Object(class)],
            Meaning::Definition(function) => {
                self.declared(function.file, function.get()).unwrap_or(vec![Meaning::AnyMember])
            }
            Meaning::Outside(package) | Meaning::Foreign(package) => vec![Meaning::Foreign(package)],
            _ => vec![Meaning::AnyMember],
        }
    }

    /// The values of the type that is written for a definition.
    pub fn declared(&self, file: &'a File, definition: &'a Definition) -> Option<Meanings<'a>> {
        let spelled = definition.declared_type.as_deref()?;
        Some(self.objects(file, self.spelled(Spot::of_definition(file, definition), spelled)))
    }

    fn objects(&self, file: &'a File, types: Meanings<'a>) -> Meanings<'a> {
        let object = |it: Meaning<'a>| match (it, scopes(file)) {
            (Meaning::Definition(class), _) if class.kind == Kind::Type => Meaning::Object(class),
            (Meaning::Outside(package), Some(scopes)) => scopes.of_outside_type(package),
            (Meaning::Foreign(package), _) => Meaning::Foreign(package),
            _ => Meaning::AnyMember,
        };
        or_any(types.into_iter().map(object).collect())
    }

    /// Replaces imports, exports, aliases and variables by what they stand for.
    pub fn follow(&self, found: Meanings<'a>) -> Meanings<'a> {
        let is_foreign = found.iter().any(|it| matches!(it, Meaning::Foreign(_)));
        let mut ends = Vec::new();
        for meaning in found {
            match meaning {
                Meaning::Definition(item) if is_end(&item) => ends.push(meaning),
                Meaning::Definition(item) => {
                    ends.extend(self.behind(item.file, item.get()));
                    if item.kind == Kind::Variable && self.hierarchy.may_be_replaced(self.view, item) {
                        ends.push(Meaning::AnyMember);
                    }
                }
                // A foreign value stands for any object already.
                Meaning::AnyMember | Meaning::AnyTopLevel if is_foreign => {}
                _ => ends.push(meaning),
            }
        }
        distinct(ends)
    }

    /// What a definition that only passes something on stands for.
    pub fn behind(&self, file: &'a File, definition: &'a Definition) -> Meanings<'a> {
        let spot = Spot::of_definition(file, definition);
        let Some(scopes) = scopes(file).filter(|_| self.take_step()) else { return vec![Meaning::AnyTopLevel] };
        match (definition.import.as_deref(), definition.kind) {
            (Some(Imported { module, name: Some(name), .. }), _) => {
                let mut found = scopes.imported(self, spot, module, name);
                found.retain(|it| !matches!(it, Meaning::Definition(item) if std::ptr::eq(item.get(), definition)));
                self.follow(found)
            }
            (Some(_), _) | (_, Kind::Module) => scopes.whole(self, spot, definition),
            (_, Kind::Type) => self.spelled(spot, definition.declared_type.as_deref().unwrap_or_default()),
            _ => self.declared(file, definition).unwrap_or_else(|| self.value(spot, definition.value)),
        }
    }

    /// What `name` is after a dot, for each of `receivers`.
    fn members(&self, receivers: &[Meaning<'a>], name: &'a str) -> Meanings<'a> {
        let mut found = Vec::new();
        for &receiver in receivers {
            match receiver {
                Meaning::Definition(class) | Meaning::Object(class) if class.kind == Kind::Type => {
                    found.extend(self.member_of_type(class, name))
                }
                Meaning::Definition(module) if module.kind == Kind::Module => {
                    found.extend(rust::in_inline(self, module, name))
                }
                Meaning::Module(file) => {
                    found.extend(scopes(file).into_iter().flat_map(|it| it.in_module(self, receiver, name)))
                }
                Meaning::Folder(path) => {
                    let file = self.view.files_of_module(path).first();
                    match file.and_then(|it| scopes(it)) {
                        Some(scopes) => found.extend(scopes.in_module(self, receiver, name)),
                        None => found.extend([Meaning::AnyMember, Meaning::AnyTopLevel]),
                    }
                }
                Meaning::Outside(package) => found.push(Meaning::Foreign(package)),
                Meaning::Foreign(_) => found.extend([receiver, Meaning::AnyMember]),
                Meaning::BuiltIn => found.push(Meaning::Foreign("")),
                Meaning::AnyTopLevel | Meaning::Unknown => found.extend([Meaning::AnyMember, Meaning::AnyTopLevel]),
                Meaning::Definition(_) | Meaning::Object(_) | Meaning::AnyMember => found.push(Meaning::AnyMember),
            }
        }
        or_any(distinct(found))
    }

    fn member_of_type(&self, class: Item<'a>, name: &'a str) -> Meanings<'a> {
        let mut found: Meanings = self.declared_members(class, name).into_iter().map(Meaning::Definition).collect();
        if found.is_empty() {
            // It is inherited from outside, comes through a wrapper, or is set while the program runs.
            let ancestors = self.hierarchy.ancestors(self.view, class);
            let outside = ancestors.iter().flat_map(|it| self.hierarchy.outside_bases(self.view, *it));
            found.extend(outside.filter_map(|base| base.package.as_deref()).map(Meaning::Foreign));
            found.push(Meaning::AnyMember);
        } else if class.is_interface && !class.file.table().members_in_scope {
            // A type need not say that it fits.
            found.push(Meaning::AnyMember);
        }
        found
    }

    /// Whether a base from outside the project may have a member in place of `removed`.
    pub fn may_be_inherited(&self, removed: Item) -> bool {
        let Some(owner) = removed.owner().filter(|it| it.kind == Kind::Type && !it.bases.is_empty()) else {
            return false;
        };
        let table = removed.file.table();
        let is_own_name = removed.name.starts_with(|first| table.private_starts.contains(first));
        let classes = self.view.definitions_in(removed.file, &owner.name).iter();
        let mut ancestors = classes.flat_map(|class| self.hierarchy.ancestors(self.view, *class));
        let has_outside_base = |class: Item| {
            self.hierarchy.outside_bases(self.view, class).iter().any(|it| !table.is_inert_base(&it.spelled))
        };
        !is_own_name && removed.visibility > Visibility::Package && ancestors.any(has_outside_base)
    }

    /// The members of that name which a type has or inherits.
    fn declared_members(&self, class: Item<'a>, name: &'a str) -> Vec<Item<'a>> {
        let mut found = Vec::new();
        for ancestor in self.hierarchy.ancestors(self.view, class) {
            found.extend(self.hierarchy.members_named(self.view, ancestor, name));
            let is_its_own = |ghost: &Item| {
                let Some(owner) = ghost.owner() else { return false };
                owner.name == ancestor.name && (owner.kind == Kind::Extension || owner.file.path == ancestor.file.path)
            };
            found.extend(self.ghost.filter(|it| it.name == name && it.level == Level::Member).filter(is_its_own));
        }
        found
    }
}

/// Whether a definition stands for nothing but itself.
fn is_end(definition: &Definition) -> bool {
    match definition.kind {
        Kind::Function => true,
        Kind::Type => !definition.is_alias,
        _ => false,
    }
}

/// Many ways may lead to one definition. Past a limit, it means all namesakes.
fn distinct(found: Meanings) -> Meanings {
    let mut kept = Vec::new();
    if found.len() < 2 {
        return found;
    }
    for meaning in found {
        if kept.len() == MEANINGS {
            kept.extend([Meaning::AnyMember, Meaning::AnyTopLevel]);
            break;
        } else if !kept.contains(&meaning) {
            kept.push(meaning);
        }
    }
    kept
}

fn or_any(found: Meanings) -> Meanings {
    if found.is_empty() { vec![Meaning::AnyMember] } else { found }
}

/// The use of a bare name that is closest to `spot`. It has the scope in which a type or a path there is written.
fn nearest_name(spot: Spot, name: &str) -> Option<Word> {
    let uses = spot.file.uses_of(name);
    let (before, after) = uses.split_at(uses.partition_point(|it| it.at < spot.at));
    let is_name = |it: &&Use| matches!(it.how, How::Name(_)) && it.access != Access::Write;
    let near = [before.iter().rev().take(8).find(is_name), after.iter().take(8).find(is_name)];
    near.into_iter().flatten().min_by_key(|it| it.at.abs_diff(spot.at)).map(|it| Word::new(name, it.at))
}

/// Whether a bare name at `spot` was bound to `removed`, which its file no longer has.
fn was_in_scope(removed: Item, spot: Spot) -> bool {
    if removed.file.path != spot.file.path {
        return false;
    }
    let (owner, place) = (removed.file.survey.qualified(removed.owner), spot.file.survey.qualified(spot.within));
    match removed.level {
        Level::Member => removed.file.table().class_body_is_scope && place == owner,
        Level::Module => true,
        Level::Local => {
            owner.is_empty() || place.strip_prefix(&owner).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        }
    }
}
