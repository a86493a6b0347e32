//! The edges of the graph. Each file is linked by itself, and then come the edges that need all the others.

mod anchors;
mod bases;
mod coverage;
mod escapes;
mod files;
mod flows;
mod hold;
mod islands;
mod pasting;
mod patterns;
pub mod resources;
mod uses;

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::FxHashMap;

pub use hold::{Cause, Guess, Hold};

use super::resolve::Resolver;
use super::targets::Namesakes;
use super::{File, Item, SymbolId, View};
use crate::syntax::survey::{Caller, Level, Visibility};

/// A use that matches more definitions than this by name leads to one node that stands for them all.
pub const CROWD: usize = 48;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Basis {
    /// The target lies within the source, and stays with it unless it can go by itself.
    Contains,
    /// The language's own rules lead there.
    Resolved,
    /// A call of one method may run the other.
    Dispatch,
    NameOnly,
    /// A string, or a file in no language, has its name.
    Text,
    /// No code names the target. The edge's hold says what may use it.
    Rule,
}

pub struct Edge {
    pub from: SymbolId,
    pub to: SymbolId,
    pub basis: Basis,
    /// It counts only once the container of its target is alive: no method of a type runs unless live code makes one.
    pub is_weak: bool,
    /// The number of the use that it stands for, in the file of `from`.
    pub mention: Option<u32>,
    pub hold: Option<Arc<Hold>>,
}

#[derive(Default)]
pub struct Links {
    /// Sorted by their sources.
    edges: Vec<Edge>,
    /// By node, its first edge.
    firsts: Vec<u32>,
    /// The numbers of the edges, sorted by their targets, and for each node the first of those.
    incoming: Vec<u32>,
    firsts_incoming: Vec<u32>,
    /// By symbol, the one around it.
    containers: Vec<Option<SymbolId>>,
    node_count: u32,
    /// The ids of the settings that match a guess.
    pub dismissed: BTreeSet<String>,
    pub resources: resources::Resources,
}

/// All the definitions that a name, or the start of one, matches in one language.
#[derive(Clone, Copy, Eq, Hash, PartialEq)]
struct Crowd<'a> {
    name: &'a str,
    is_prefix: bool,
    namesakes: Namesakes,
    /// `None` for any.
    family: Option<&'static str>,
}

/// Makes the edges of one file.
struct Linker<'a> {
    view: &'a View<'a>,
    resolver: Resolver<'a>,
    file: &'a File,
    id: SymbolId,
    /// The first method of the file that is written in another language.
    native_method: Option<Item<'a>>,
    assembly: Vec<&'a File>,
    edges: Vec<Edge>,
    /// Edges whose targets are nodes that are made later.
    crowded: Vec<(Edge, Crowd<'a>)>,
}

impl Edge {
    fn new(from: SymbolId, to: SymbolId, basis: Basis) -> Edge {
        Edge { from, to, basis, is_weak: false, mention: None, hold: None }
    }

    fn held(from: SymbolId, to: SymbolId, hold: impl Into<Arc<Hold>>) -> Edge {
        Edge { hold: Some(hold.into()), ..Edge::new(from, to, Basis::Rule) }
    }

    fn weak(self) -> Edge {
        Edge { is_weak: true, ..self }
    }

    pub fn guess(&self) -> Option<&Guess> {
        self.hold.as_ref()?.guess.as_ref()
    }
}

/// For each number below `count`, the place of its first among `keys` once they are sorted.
fn firsts(count: u32, keys: impl Iterator<Item = SymbolId>) -> Vec<u32> {
    let mut firsts = vec![0; count as usize + 1];
    for key in keys {
        firsts[key.index() + 1] += 1;
    }
    for index in 1..firsts.len() {
        firsts[index] += firsts[index - 1];
    }
    firsts
}

impl Links {
    fn of(view: &View) -> Links {
        let mut links = Links { node_count: view.root().0 + 1 + view.ordered.len() as u32, ..Links::default() };
        view.hierarchy();
        let loaders = patterns::Loaders::of(view);
        let sorted_names = uses::sorted_names(view);
        let of_file = |file: &&File| {
            let Some(mut linker) = Linker::new(view, view.files[file.path.as_str()]) else { return Default::default() };
            linker.contents();
            linker.uses(&sorted_names);
            linker.anchors();
            linker.bases();
            linker.loading(&loaders);
            linker.coverage();
            let containers = linker.file.items().map(|item| Some(linker.container(item)));
            let containers: Vec<_> = std::iter::once(None).chain(containers).collect();
            (linker.edges, linker.crowded, containers)
        };
        let (mut edges, mut crowds) = (Vec::new(), FxHashMap::default());
        for (own, crowded, containers) in view.workers.map(&view.ordered, of_file) {
            edges.extend(own);
            links.containers.extend(containers);
            for (edge, crowd) in crowded {
                let to = *crowds.entry(crowd).or_insert_with(|| {
                    let node = links.new_node();
                    edges.extend(uses::edges_of_crowd(view, &sorted_names, crowd, node));
                    node
                });
                edges.push(Edge { to, ..edge });
            }
        }
        // Whoever would reach an override that only forwards reaches the same code without it.
        let is_needless = |edge: &Edge| {
            matches!(edge.basis, Basis::Dispatch | Basis::Rule)
                && view.item(edge.to).is_some_and(|it| it.only_forwards && it.visibility == Visibility::Internal)
        };
        if view.ordered.iter().any(|file| file.table().members_in_scope) {
            edges.retain(|edge| !is_needless(edge));
        }
        edges.extend(pasting::edges(view));
        links.add(view, edges);
        if view.settings.has_internal_code() {
            let (edges, nodes) = escapes::edges(view, &links);
            links.node_count += nodes;
            links.add(view, edges);
            let edges = islands::edges(view, &links, &loaders);
            links.add(view, edges);
        }
        if view.has_resources {
            let (resources, edges) = resources::link(view, links.node_count);
            links.node_count += resources.names.len() as u32;
            links.resources = resources;
            links.add(view, edges);
        }
        links
    }

    fn new_node(&mut self) -> SymbolId {
        self.node_count += 1;
        SymbolId(self.node_count - 1)
    }

    /// Leaves out the guesses that the user has dismissed.
    fn add(&mut self, view: &View, mut edges: Vec<Edge>) {
        if edges.is_empty() && self.firsts.len() > self.node_count as usize {
            return;
        }
        let is_dismissed = |edge: &mut Edge| edge.guess().is_some_and(|it| view.settings.dismissed.contains(&it.id));
        self.dismissed.extend(edges.extract_if(.., is_dismissed).filter_map(|edge| Some(edge.guess()?.id.clone())));
        self.edges.append(&mut edges);
        self.edges.sort_by_key(|edge| edge.from);
        self.firsts = firsts(self.node_count, self.edges.iter().map(|edge| edge.from));
        self.firsts_incoming = firsts(self.node_count, self.edges.iter().map(|edge| edge.to));
        let mut next = self.firsts_incoming.clone();
        self.incoming = vec![0; self.edges.len()];
        for (number, edge) in (0..).zip(&self.edges) {
            self.incoming[next[edge.to.index()] as usize] = number;
            next[edge.to.index()] += 1;
        }
    }

    pub fn node_count(&self) -> usize {
        self.node_count as usize
    }

    /// The node that all files lie in.
    pub fn root(&self) -> SymbolId {
        SymbolId(self.containers.len() as u32)
    }

    pub fn container(&self, symbol: SymbolId) -> Option<SymbolId> {
        *self.containers.get(symbol.index())?
    }

    pub fn edges_from(&self, node: SymbolId) -> &[Edge] {
        &self.edges[self.firsts[node.index()] as usize..self.firsts[node.index() + 1] as usize]
    }

    pub fn edges_into(&self, node: SymbolId) -> impl Iterator<Item = &Edge> {
        let numbers = self.firsts_incoming[node.index()] as usize..self.firsts_incoming[node.index() + 1] as usize;
        self.incoming[numbers].iter().map(|number| &self.edges[*number as usize])
    }

    pub fn is_unused(&self, node: SymbolId) -> bool {
        self.edges_into(node).next().is_none()
    }
}

impl<'a> Linker<'a> {
    fn new(view: &'a View<'a>, file: &'a File) -> Option<Self> {
        Some(Linker {
            view,
            resolver: Resolver::new(view, None),
            file,
            id: view.file_id(file)?,
            native_method: file.items().find(|it| it.called_by == Some(Caller::Native)),
            assembly: anchors::assembly(view, file),
            edges: Vec::new(),
            crowded: Vec::new(),
        })
    }

    /// For a definition of this file.
    fn own(&self, item: Item) -> SymbolId {
        SymbolId(self.id.0 + 1 + item.index as u32)
    }

    fn container(&self, item: Item) -> SymbolId {
        item.container().map_or(self.id, |outer| self.own(outer))
    }

    /// The innermost symbol around an offset.
    fn holder(&self, at: usize) -> SymbolId {
        self.file.holder(at).map_or(self.id, |item| self.own(item))
    }

    fn contents(&mut self) {
        self.edges.push(Edge::new(self.view.root(), self.id, Basis::Contains));
        for item in self.file.items().filter(|it| it.holds_code() || it.level != Level::Local) {
            self.edges.push(Edge::new(self.container(item), self.own(item), Basis::Contains));
        }
    }
}

impl View<'_> {
    pub(super) fn links(&self) -> &Links {
        self.links.get_or_init(|| Links::of(self))
    }

    /// Makes the edges on all cores, ahead of work that would wait for one to make them.
    pub fn link(&self) {
        self.links();
    }

    pub fn resources(&self) -> &resources::Resources {
        &self.links().resources
    }

    /// The ids of the settings that match a guess.
    pub fn dismissed(&self) -> &BTreeSet<String> {
        &self.links().dismissed
    }

    fn root(&self) -> SymbolId {
        SymbolId(self.symbol_count() as u32)
    }

    /// The node for all the exports of a file. It leads to each of them, and to the file.
    fn exports_node(&self, file: &File) -> Option<SymbolId> {
        Some(SymbolId(self.root().0 + 1 + self.number(file)? as u32))
    }
}
