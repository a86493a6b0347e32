//! The project's types: their members, their bases, and which members override which.

use rustc_hash::{FxHashMap, FxHashSet};
use xxhash_rust::xxh3::xxh3_64;

use super::{Meaning, Resolver, Spot};
use crate::graph::index::{File, Item, SymbolId, View};
use crate::syntax::survey::{Access, How, Kind, Level, Visibility};

/// A type with more ancestors than this is part of a cycle.
const ANCESTORS: usize = 64;

type Related = FxHashMap<SymbolId, Vec<SymbolId>>;

/// A base that is not known to be the project's own.
pub struct OutsideBase {
    pub spelled: String,
    /// `None` if not even that is known.
    pub package: Option<String>,
}

#[derive(Default)]
pub struct Hierarchy {
    members: Related,
    /// By type and the hash of a name.
    named: FxHashMap<(SymbolId, u64), Vec<SymbolId>>,
    bases: Related,
    subtypes: Related,
    outside: FxHashMap<SymbolId, Vec<OutsideBase>>,
    /// By extension, the types that it extends, or the member that it is only there for.
    subjects: Related,
    /// The hashes of the names of the members of extensions whose types are not known.
    strays: FxHashSet<u64>,
    /// By member, those that it overrides and those that override it.
    overrides: Related,
    /// How many methods override one of the project's with `@Override`, and how many do so without, where there is such a mark.
    marked: usize,
    unmarked: usize,
    /// The hashes of the names that some code gives a value from outside their definitions.
    written: FxHashSet<u64>,
}

fn key(name: &str) -> u64 {
    xxh3_64(name.as_bytes())
}

fn related<'a>(map: &Related, view: &View<'a>, item: Item) -> Vec<Item<'a>> {
    let ids = view.id(item).and_then(|id| map.get(&id)).into_iter().flatten();
    ids.filter_map(|id| view.item(*id)).collect()
}

/// What the types and the extensions of one file name.
#[derive(Default)]
struct Named {
    bases: Vec<(SymbolId, SymbolId)>,
    outside: Vec<(SymbolId, OutsideBase)>,
    subjects: Vec<(SymbolId, SymbolId)>,
    written: Vec<u64>,
}

impl Named {
    fn of<'a>(resolver: &Resolver<'a>, file: &'a File) -> Named {
        let (view, mut named) = (resolver.view, Named::default());
        let type_id = |meaning: &Meaning| match meaning {
            Meaning::Definition(it) if it.kind == Kind::Type => view.id(*it),
            _ => None,
        };
        for item in file.items().filter(|it| matches!(it.kind, Kind::Type | Kind::Extension)) {
            let (Some(id), spot) = (view.id(item), Spot::of_definition(file, &item)) else { continue };
            if let (Kind::Extension, Some(owner)) = (item.kind, &item.get().declared_type) {
                let owners = resolver.refuelled().spelled(spot, owner);
                let members = resolver.members(&owners, &item.get().name).into_iter().filter_map(|it| match it {
                    Meaning::Definition(member) if member.is_loose => view.id(member),
                    _ => None,
                });
                named.subjects.extend(members.map(|member| (id, member)));
                continue;
            }
            if item.kind == Kind::Extension {
                let subjects = resolver.refuelled().spelled(spot, &item.get().name);
                named.subjects.extend(subjects.iter().filter_map(type_id).map(|subject| (id, subject)));
                continue;
            }
            for base in &item.get().bases {
                let spelled = base.split('<').next().unwrap_or(base);
                for meaning in resolver.refuelled().spelled(spot, spelled) {
                    let package = match (type_id(&meaning), meaning) {
                        (Some(base), _) => {
                            named.bases.push((id, base));
                            continue;
                        }
                        (None, Meaning::Outside(package) | Meaning::Foreign(package)) => Some(package.to_owned()),
                        (None, _) => None,
                    };
                    named.outside.push((id, OutsideBase { spelled: spelled.to_owned(), package }));
                }
            }
        }
        for mention in file.survey.uses.iter().filter(|it| it.access == Access::Write) {
            if !matches!(&mention.how, How::Member { of, .. } if file.table().is_self(of)) {
                named.written.push(key(&mention.name));
            }
        }
        named
    }
}

impl Hierarchy {
    pub fn of(view: &View) -> Hierarchy {
        let mut hierarchy = Hierarchy::default();
        let members = || view.ordered.iter().flat_map(|file| file.items()).filter(|it| it.level == Level::Member);
        for member in members() {
            if let Some(owner) = member.owner().filter(|it| it.kind == Kind::Type).and_then(|it| view.id(it)) {
                hierarchy.add_member(view, owner, member);
            }
        }
        for named in view.workers.map(&view.ordered, |file| Named::of(&Resolver::on(view, &hierarchy), file)) {
            for (class, base) in named.bases.into_iter().filter(|(class, base)| class != base) {
                hierarchy.bases.entry(class).or_default().push(base);
                hierarchy.subtypes.entry(base).or_default().push(class);
            }
            for (class, base) in named.outside {
                hierarchy.outside.entry(class).or_default().push(base);
            }
            for (extension, subject) in named.subjects {
                hierarchy.subjects.entry(extension).or_default().push(subject);
            }
            hierarchy.written.extend(named.written);
        }
        for member in members() {
            let Some(extension) = member.owner().filter(|it| it.kind == Kind::Extension) else { continue };
            match view.id(extension).and_then(|id| hierarchy.subjects.get(&id)).cloned() {
                Some(subjects) => subjects.into_iter().for_each(|it| hierarchy.add_member(view, it, member)),
                // What implements a trait stays anyway.
                None => hierarchy.strays.extend(extension.bases.is_empty().then(|| key(&member.name))),
            }
        }
        hierarchy.find_overrides(view);
        hierarchy
    }

    fn add_member(&mut self, view: &View, class: SymbolId, member: Item) {
        self.members.entry(class).or_default().extend(view.id(member));
        self.named.entry((class, key(&member.name))).or_default().extend(view.id(member));
    }

    fn find_overrides(&mut self, view: &View) {
        let mut pairs = Vec::new();
        for (&id, bases) in &self.bases {
            let Some(class) = view.item(id) else { continue };
            let ancestors = self.ancestors(view, class);
            // With several bases, a member of one may stand in for that of another.
            for (place, lower) in ancestors.iter().enumerate().take(if bases.len() > 1 { ANCESTORS } else { 1 }) {
                for member in self.members(view, *lower) {
                    if member.file.table().constructors.contains(&member.name) {
                        continue;
                    }
                    let upper =
                        ancestors[place + 1..].iter().flat_map(|it| self.members_named(view, *it, &member.name));
                    let fits = |it: &Item| it.arity.is_none() || member.arity.is_none() || it.arity == member.arity;
                    pairs.extend(upper.filter(fits).filter_map(|it| view.id(it).zip(view.id(member))));
                }
            }
        }
        pairs.sort_unstable();
        pairs.dedup();
        for (upper, lower) in pairs {
            if let Some(method) =
                view.item(lower).filter(|it| it.kind == Kind::Function && it.file.table().members_in_scope)
            {
                let is_static = || method.file.survey.text[method.extent.start..method.at].contains("static ");
                match method.marks.iter().any(|mark| mark == "@Override") {
                    true => self.marked += 1,
                    false => self.unmarked += usize::from(method.visibility >= Visibility::Internal && !is_static()),
                }
            }
            self.overrides.entry(upper).or_default().push(lower);
            self.overrides.entry(lower).or_default().push(upper);
        }
    }

    /// Whether the project is seen to mark its overrides. Overloads that only look like one leave a few unmarked.
    pub fn are_overrides_marked(&self) -> bool {
        self.marked >= 20 && self.unmarked * 20 <= self.marked
    }

    pub fn members<'a>(&self, view: &View<'a>, class: Item) -> Vec<Item<'a>> {
        related(&self.members, view, class)
    }

    pub fn members_named<'a>(&self, view: &View<'a>, class: Item, name: &str) -> Vec<Item<'a>> {
        let ids = view.id(class).and_then(|id| self.named.get(&(id, key(name)))).into_iter().flatten();
        ids.filter_map(|id| view.item(*id)).collect()
    }

    pub fn bases<'a>(&self, view: &View<'a>, class: Item) -> Vec<Item<'a>> {
        related(&self.bases, view, class)
    }

    pub fn outside_bases(&self, view: &View, class: Item) -> &[OutsideBase] {
        view.id(class).and_then(|id| self.outside.get(&id)).map_or(&[], Vec::as_slice)
    }

    /// The type itself comes first.
    pub fn ancestors<'a>(&self, view: &View<'a>, class: Item<'a>) -> Vec<Item<'a>> {
        let (mut found, mut next) = (vec![class], 0);
        while next < found.len().min(ANCESTORS) {
            for base in self.bases(view, found[next]) {
                if !found.contains(&base) {
                    found.push(base);
                }
            }
            next += 1;
        }
        found
    }

    /// The type itself comes first.
    pub fn descendants<'a>(&self, view: &View<'a>, class: Item<'a>) -> Vec<Item<'a>> {
        let (mut found, mut seen, mut next) = (vec![class], FxHashSet::default(), 0);
        while let Some(&class) = found.get(next) {
            found.extend(related(&self.subtypes, view, class).into_iter().filter(|it| seen.insert(view.id(*it))));
            next += 1;
        }
        found
    }

    pub fn subjects<'a>(&self, view: &View<'a>, extension: Item) -> Vec<Item<'a>> {
        related(&self.subjects, view, extension)
    }

    pub fn has_strays(&self, name: &str) -> bool {
        !self.strays.is_empty() && self.strays.contains(&key(name))
    }

    pub fn overrides<'a>(&self, view: &View<'a>, member: Item) -> Vec<Item<'a>> {
        related(&self.overrides, view, member)
    }

    /// Whether a variable may hold something of another type than its definition gives it.
    pub(super) fn may_be_replaced(&self, view: &View, variable: Item) -> bool {
        if variable.file.table().has_static_types || variable.declared_type.is_some() {
            return false;
        }
        let is_written = match variable.level {
            Level::Local => variable.file.uses_of(&variable.name).iter().any(|it| it.access == Access::Write),
            Level::Module | Level::Member => self.written.contains(&key(&variable.name)),
        };
        is_written || view.id(variable).is_some_and(|id| self.overrides.contains_key(&id))
    }
}
