//! Which definitions are provably unused, clusters that only use each other included.

use std::collections::HashMap;

use rustc_hash::FxHashMap;

use super::{Item, User, View};
use crate::syntax::survey::{Kind, Level, Span, Visibility};
use crate::syntax::surveyor::is_word;

pub struct Dead<'a> {
    pub item: Item<'a>,
    /// The places in the result of those that use it. It can only go with them.
    pub used_by: Vec<usize>,
}

/// A definition among those of its file.
struct Nest {
    extent: Span,
    /// Its place in the input.
    place: usize,
    /// The place in its file's list of the one around it.
    outer: Option<usize>,
}

/// By path, definitions in the order of their starts.
struct Nests<'a>(FxHashMap<&'a str, Vec<Nest>>);

impl<'a> Nests<'a> {
    fn new(items: impl Iterator<Item = Item<'a>>) -> Self {
        let mut files = FxHashMap::<_, Vec<_>>::default();
        for (place, item) in items.enumerate() {
            let nest = Nest { extent: item.extent.clone(), place, outer: None };
            files.entry(item.file.path.as_str()).or_default().push(nest);
        }
        for nests in files.values_mut() {
            nests.sort_by_key(|it| (it.extent.start, std::cmp::Reverse(it.extent.end)));
            for index in 1..nests.len() {
                let outer = Self::holding(nests, index - 1, nests[index].extent.start).next();
                nests[index].outer = outer;
            }
        }
        Nests(files)
    }

    fn holding(nests: &[Nest], from: usize, at: usize) -> impl Iterator<Item = usize> {
        let outward = std::iter::successors(Some(from), |&index| nests[index].outer);
        outward.filter(move |&index| nests[index].extent.contains(&at))
    }

    /// The places in the input of the definitions around an offset, from the inside out.
    fn around(&self, path: &str, at: usize) -> Vec<usize> {
        let Some(nests) = self.0.get(path) else { return Vec::new() };
        let Some(last) = nests.partition_point(|it| it.extent.start <= at).checked_sub(1) else { return Vec::new() };
        Self::holding(nests, last, at).map(|index| nests[index].place).collect()
    }
}

/// Whether a mention of a type is as in `*T`, `&T{}` or `new(T)`, or as in `it := T{}` ahead of `return &it`.
fn is_behind_pointer(user: &User) -> bool {
    let (before, after) = user.file.survey.text.split_at(user.mention.at);
    let before = before.trim_end_matches(|c| is_word(c) || c == '.');
    if before.ends_with(['*', '&']) || before.ends_with("new(") {
        return true;
    }
    let Some(declaration) = before.strip_suffix(" := ") else { return false };
    let variable = &declaration[declaration.trim_end_matches(is_word).len()..];
    let rest_of_function = after.split("\n}").next().unwrap_or(after);
    rest_of_function.contains(&format!("return &{variable}"))
}

impl<'a> View<'a> {
    /// Whether it could go if nothing named it.
    pub fn is_inert(&self, item: Item) -> bool {
        !self.has_effect(item) && item.visibility < Visibility::Public && self.implicit_use(item).is_none()
    }

    pub fn has_effect(&self, item: Item) -> bool {
        if item.effect && item.is_loose && self.settings.whole_program {
            return self.is_laid_out(item) || self.may_be_compared(item);
        }
        item.effect
    }

    /// Whether code may rely on the order or the size of the fields around `field`.
    fn is_laid_out(&self, field: Item) -> bool {
        let Some(owner) = field.owner().filter(|_| field.is_instance_field) else { return false };
        let is_raw = ["unsafe", "C", "binary", "syscall", "unix", "windows", "reflect"]
            .iter()
            .any(|package| !field.file.uses_of(package).is_empty());
        let is_positional = |user: User| {
            let rest = &user.file.survey.text[user.mention.at + owner.name.len()..];
            let first = rest.strip_prefix('{').and_then(|it| it.split([',', '}']).next()).unwrap_or_default();
            !first.trim().is_empty() && !first.contains(':')
        };
        // An unused field of such a type is a message to a tool.
        let is_marker = field.declared_type.as_ref().is_none_or(|it| it.to_lowercase().contains("nocopy"));
        is_raw || is_marker || owner.kind != Kind::Type || self.users(owner).any(is_positional)
    }

    /// Whether the value of `field` may tell one struct from another, as in `==` or as the key of a map.
    fn may_be_compared(&self, field: Item) -> bool {
        let Some(owner) = field.owner().filter(|_| field.is_instance_field) else { return false };
        if !field.file.table().compares_structs || self.users(field).next().is_none() {
            return false;
        }
        // Pointers to structs with no fields may all be equal.
        let has_one_field = field.file.items().filter(|it| it.owner == field.owner).count() == 1;
        has_one_field || !self.users(owner).all(|user| is_behind_pointer(&user))
    }

    /// What may use it without naming it.
    pub fn implicit_use(&self, item: Item) -> Option<String> {
        let caller =
            if item.visibility == Visibility::Internal { self.unseen_caller(item) } else { item.called_by.clone() };
        caller.or_else(|| self.outside_use(item))
    }

    /// The `candidates` that have no use outside each other, but for those that `excused` accepts.
    pub fn dead<'c>(&self, candidates: &[Item<'c>], excused: impl Fn(Item, &User) -> bool + Sync) -> Vec<Dead<'c>> {
        // What extends a type lives and dies with it.
        let judged_as = |item: Item<'c>| match item.kind {
            Kind::Extension if item.visibility == Visibility::Public => None,
            Kind::Extension if let Some(owner) = &item.declared_type => {
                let is_owned = |it: &Item| it.owner().is_some_and(|it| it.name == *owner);
                item.file.items().find(|it| it.name == item.name && it.is_loose && is_owned(it))
            }
            Kind::Extension => {
                let is_extended = |it: &Item| match it.kind {
                    Kind::Type => true,
                    Kind::Function | Kind::Variable => it.level == Level::Module && !it.file.table().has_static_types,
                    Kind::Parameter | Kind::Import | Kind::Module | Kind::Extension | Kind::Export => false,
                };
                item.file.items().find(|it| it.name == item.name && is_extended(it))
            }
            _ => Some(item),
        };
        let with_judged = |&item: &Item<'c>| Some((item, judged_as(item).filter(|it| self.is_inert(*it))?));
        let candidates: Vec<_> = self.workers.map(candidates, with_judged).into_iter().flatten().collect();
        let nests = Nests::new(candidates.iter().map(|(item, _)| *item));
        // For each use, the candidates around it. `None` once a use stands in live code.
        let holders = |&(item, judged): &(Item, Item)| -> Option<Vec<Vec<usize>>> {
            let is_own = |user: &User| user.file.path == item.file.path && item.extent.contains(&user.mention.at);
            let counts = |user: &User| !is_own(user) && !excused(item, user);
            let around = |user: User| Some(nests.around(&user.file.path, user.mention.at)).filter(|it| !it.is_empty());
            self.users(judged).filter(counts).map(around).collect()
        };
        let mut states = self.workers.map(&candidates, holders);
        let mut is_settled = false;
        while !std::mem::replace(&mut is_settled, true) {
            for index in 0..states.len() {
                if states[index].iter().flatten().any(|around| around.iter().all(|&other| states[other].is_none())) {
                    (states[index], is_settled) = (None, false);
                }
            }
        }
        let places: HashMap<_, _> = (0..states.len()).filter(|&index| states[index].is_some()).zip(0..).collect();
        let dead = |(index, state): (usize, &Option<Vec<Vec<usize>>>)| {
            let used_by =
                state.as_ref()?.iter().filter_map(|around| around.iter().find_map(|other| places.get(other).copied()));
            Some(Dead { item: candidates[index].0, used_by: used_by.collect() })
        };
        states.iter().enumerate().filter_map(dead).collect()
    }
}
