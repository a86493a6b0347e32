//! Escapes: an object that live code hands to outside code opens the members of its type.
//!
//! The places that an object can go to become nodes, with their edges reversed. So the one traversal comes from the live code
//! that hands something out, by way of all that may have held it, to the types that it may have.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::flows::{Exit, Flows, Place};
use super::{Basis, Cause, Edge, Guess, Hold, Links, bases, patterns};
use crate::graph::index::{File, Item, SymbolId, View};
use crate::syntax::survey::{Access, Kind, Visibility};
use crate::syntax::tables::frameworks::{Framework, fits_any};

/// All the places that objects of the project's types can go to. The types come first.
#[derive(Default)]
struct Spread<'a> {
    types: Vec<Item<'a>>,
    places: Vec<Place<'a>>,
    /// By place, those that objects come to it from.
    sources: Vec<Vec<u32>>,
    exits: Vec<(u32, Exit<'a>)>,
}

/// The members that outside code could use on an object of `class`, its own and those that it inherits.
fn open_members<'a>(view: &View<'a>, class: Item<'a>) -> Vec<Item<'a>> {
    let ancestors = view.hierarchy().ancestors(view, class).into_iter();
    ancestors
        .flat_map(|it| view.hierarchy().members(view, it))
        .filter(|it| view.is_open_to_outside(*it) && (!it.effect || it.is_loose))
        .collect()
}

impl<'a> Spread<'a> {
    fn of(view: &'a View<'a>, links: &'a Links) -> Spread<'a> {
        let can_escape = |file: &&&File| !file.table().reflected_members.is_empty() && !file.has_test_path;
        let mut types: Vec<_> = view.ordered.iter().filter(can_escape).flat_map(|it| it.items()).collect();
        types.retain(|it| it.kind == Kind::Type && !it.is_enum && !open_members(view, *it).is_empty());
        let mut places: Vec<_> = types.iter().filter_map(|it| view.id(*it)).map(Place::Definition).collect();
        let mut numbers: FxHashMap<_, u32> = places.iter().copied().zip(0..).collect();
        let mut spread = Spread { sources: vec![Vec::new(); types.len()], types, ..Spread::default() };
        let (mut flows, mut number) = (Flows::new(view, links), 0);
        while let Some(&place) = places.get(number as usize) {
            let next = flows.next(place);
            for to in next.places {
                let to = *numbers.entry(to).or_insert_with(|| {
                    places.push(to);
                    spread.sources.push(Vec::new());
                    places.len() as u32 - 1
                });
                spread.sources[to as usize].push(number);
            }
            spread.exits.extend(next.exits.into_iter().map(|exit| (number, exit)));
            number += 1;
        }
        Spread { places, ..spread }
    }
}

/// The edges, and how many nodes they add.
pub fn edges(view: &View, links: &Links) -> (Vec<Edge>, u32) {
    let spread = Spread::of(view, links);
    // The exits into one framework share a layer of nodes, as they open the same members.
    let mut layers = BTreeMap::new();
    for entry @ (_, exit) in &spread.exits {
        let mut frameworks = view.frameworks(exit.file);
        let taker = frameworks.find(|it| exit.package.is_some_and(|package| fits_any(&it.modules, package)));
        layers.entry((taker.map(|it| it.name.as_str()), exit.is_lookup())).or_insert((taker, Vec::new())).1.push(entry);
    }
    let mut layer = Layer { view, links, spread: &spread, edges: Vec::new(), next_node: links.node_count() as u32 };
    for (taker, exits) in layers.into_values() {
        layer.add(taker, &exits);
    }
    layer.add_lookups();
    layer.add_shapes();
    (layer.edges, layer.next_node - links.node_count() as u32)
}

struct Layer<'s, 'a> {
    view: &'s View<'a>,
    links: &'s Links,
    spread: &'s Spread<'a>,
    edges: Vec<Edge>,
    next_node: u32,
}

impl<'a> Layer<'_, 'a> {
    fn new_node(&mut self) -> SymbolId {
        self.next_node += 1;
        SymbolId(self.next_node - 1)
    }

    fn add(&mut self, taker: Option<&Framework>, exits: &[&(u32, Exit<'a>)]) {
        // By place, its node and the next place on the way out.
        let mut nodes = FxHashMap::default();
        let mut pending: VecDeque<_> = exits.iter().map(|(place, exit)| (exit.from, *place, None, exit)).collect();
        while let Some((from, place, next, exit)) = pending.pop_front() {
            let is_new = !nodes.contains_key(&place);
            let (node, _) = *nodes.entry(place).or_insert_with(|| (self.new_node(), next));
            self.edges.push(Edge::new(from, node, Basis::Rule));
            if !is_new {
                continue;
            }
            pending.extend(self.spread.sources[place as usize].iter().map(|source| (node, *source, Some(place), exit)));
            if let Some(&class) = self.spread.types.get(place as usize) {
                let way =
                    std::iter::successors(Some(place), |it| nodes[it].1).map(|it| self.spread.places[it as usize]);
                log::debug!(
                    "`{}` goes to {:?} by {}",
                    class.name,
                    exit.package,
                    Vec::from_iter(way.filter_map(|it| it.describe(self.view))).join(" > ")
                );
                self.open(node, class, taker, exit);
            }
        }
    }

    fn open(&mut self, node: SymbolId, class: Item<'a>, taker: Option<&Framework>, exit: &Exit) {
        let (view, path) = (self.view, &class.file.path);
        let reason = format!("`{}` reaches outside code, as at {}", class.name, exit.file.place(exit.at));
        let guess = Guess::new(&["escape", path, &class.qualified()], path, Some(class.line()), reason);
        let hold = Arc::new(Hold::guessed(Cause::Outside, guess));
        let calls = match taker {
            Some(framework) => vec![&framework.calls],
            None => self.calls_by_kind(class, exit).unwrap_or(vec![&class.file.table().reflected_members]),
        };
        // An object of a subclass can stand wherever its base is declared.
        let subclasses =
            if class.file.table().has_static_types { view.hierarchy().descendants(view, class) } else { Vec::new() };
        let own = subclasses
            .into_iter()
            .skip(1)
            .flat_map(|it| view.hierarchy().members(view, it))
            .filter(|it| view.is_open_to_outside(*it));
        for member in open_members(view, class).into_iter().chain(own) {
            let is_called = member.visibility == Visibility::Internal
                && calls.iter().any(|it| fits_any(it, &member.name))
                && (taker.is_some() || !self.has_own_signature(member));
            if member.kind != Kind::Function || is_called {
                self.edges.extend(view.id(member).map(|to| Edge::held(node, to, hold.clone()).weak()));
            }
        }
    }

    /// A library that is handed a model of a framework calls what that framework does.
    fn calls_by_kind(&self, class: Item<'a>, exit: &Exit) -> Option<Vec<&'a Vec<String>>> {
        let (view, hierarchy) = (self.view, self.view.hierarchy());
        let bases = hierarchy.ancestors(view, class).into_iter().flat_map(|it| hierarchy.outside_bases(view, it));
        let calls: Vec<_> = bases
            .flat_map(|base| bases::known_bases(view, class.file, base))
            .filter_map(|it| it.calls.as_ref())
            .collect();
        (!calls.is_empty() && !exit.is_lookup()).then_some(calls)
    }

    /// No interface of a Go library can have a method whose signature names a type of the project.
    fn has_own_signature(&self, method: Item) -> bool {
        if method.file.table().asserted_interfaces.is_empty() {
            return false;
        }
        let end = method.at + method.file.survey.text[method.at..method.extent.end].find(" {").unwrap_or(0);
        let is_own_type = |edge: &Edge| {
            let is_in_signature = self.view.user(edge).is_some_and(|it| (method.at..end).contains(&it.mention.at));
            is_in_signature && self.view.item(edge.to).is_some_and(|it| it.kind == Kind::Type && !it.is_alias)
        };
        self.view.id(method).is_some_and(|id| self.links.edges_from(id).iter().any(is_own_type))
    }

    /// Go and Java look a method up through its type, so which object is meant cannot be seen.
    fn add_lookups(&mut self) {
        let view = self.view;
        for file in view.ordered.iter().filter(|it| !it.has_test_path) {
            let Some(lookup) = patterns::computed_calls(file, &file.reflection().member_lookups).next() else {
                continue;
            };
            let reason = format!("{} looks methods up by a name that it computes", file.place(lookup.at));
            let guess = Guess::new(&["methods", &file.path], &file.path, Some(file.line(lookup.at)), reason);
            let (node, hold) = (self.new_node(), Arc::new(Hold::guessed(Cause::Outside, guess)));
            self.edges.extend(view.scope_id(file, file.holder(lookup.at)).map(|from| Edge::held(from, node, hold)));
            // In Go such lookups are rare, and meant for any type. In Java the file must show that it has the type at hand.
            let is_meant = |class: &&Item| {
                class.file.family() == file.family()
                    && (!file.table().members_in_scope
                        || class.file.path == file.path
                        || !file.uses_of(&class.name).is_empty())
            };
            for member in self.spread.types.iter().filter(is_meant).flat_map(|class| open_members(view, *class)) {
                self.edges.extend(view.id(member).map(|to| Edge::new(node, to, Basis::Rule).weak()));
            }
        }
    }

    /// A TypeScript class that is used as a type also describes plain objects, whose keys are no uses.
    fn add_shapes(&mut self) {
        let (view, links) = (self.view, self.links);
        let hold = Arc::new(Hold::sure(Cause::Outside, "its class is used as a type, so plain objects may have it"));
        for &class in self.spread.types.iter().filter(|it| it.file.table().is_privacy_in_types) {
            let Some(id) = view.id(class) else { continue };
            let is_shape = |edge: &Edge| {
                view.user(edge).is_some_and(|it| matches!(it.mention.access, Access::Type | Access::Import))
            };
            let is_field = |it: &Item| {
                it.kind == Kind::Variable && !it.file.survey.text[it.extent.start..it.at].contains("static ")
            };
            if links.edges_into(id).any(is_shape) && class.file.path.contains(".ts") {
                let fields = open_members(view, class)
                    .into_iter()
                    .filter(is_field)
                    .filter(|it| !it.file.survey.text[it.extent.clone()].contains('='));
                self.edges.extend(fields.filter_map(|it| view.id(it)).map(|to| Edge::held(id, to, hold.clone())));
            }
        }
    }
}
