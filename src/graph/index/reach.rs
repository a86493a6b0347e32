//! The one traversal: from what has to stay, along the edges, to all that it keeps alive.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::links::{Basis, Links};
use super::{Edge, Item, Symbol, SymbolId, User, View};

#[derive(Clone, Copy)]
pub enum State<'g> {
    Dead,
    /// Only the guess on this edge keeps it.
    Doubted(&'g Edge),
    /// Only guesses keep it, and more than one does.
    Contested,
    Live,
}

pub struct Reach<'g> {
    links: &'g Links,
    states: Vec<State<'g>>,
    /// The edge by which each was first reached.
    ways: Vec<Option<&'g Edge>>,
}

struct Walk<'g, 'c> {
    reach: Reach<'g>,
    can_go: Vec<bool>,
    counts: &'c dyn Fn(&Edge) -> bool,
    pending: VecDeque<SymbolId>,
    /// By type, the edges to its members that match by name. They count once it is alive itself.
    waiting: FxHashMap<SymbolId, Vec<&'g Edge>>,
    /// The guesses that live code makes, until all that is surely alive is known.
    guesses: Option<Vec<&'g Edge>>,
}

fn guess_id(edge: &Edge) -> Option<&str> {
    Some(&edge.guess()?.id)
}

impl<'g> Walk<'g, '_> {
    fn run(&mut self) {
        let links = self.reach.links;
        while let Some(symbol) = self.pending.pop_front() {
            let state = self.reach.state(symbol);
            if let Some(container) = links.container(symbol) {
                self.arrive(container, state, self.reach.ways[symbol.index()]);
            }
            for edge in links.edges_from(symbol) {
                let is_its_own_fate = edge.basis == Basis::Contains && self.can_go[edge.to.index()];
                if !is_its_own_fate && (self.counts)(edge) {
                    self.follow(edge);
                }
            }
            for edge in self.waiting.remove(&symbol).unwrap_or_default() {
                self.follow(edge);
            }
        }
    }

    fn follow(&mut self, edge: &'g Edge) {
        let mut state = self.reach.state(edge.from);
        if matches!(self.reach.state(edge.to), State::Live) {
            return;
        }
        if edge.guess().is_some() && matches!(state, State::Live) {
            match &mut self.guesses {
                Some(later) => return later.push(edge),
                None => state = State::Doubted(edge),
            }
        }
        if let Some(container) = self.reach.links.container(edge.to).filter(|_| edge.is_weak) {
            match self.reach.state(container) {
                State::Live => {}
                State::Contested => return self.arrive(edge.to, State::Contested, Some(edge)),
                outer => {
                    self.waiting.entry(container).or_default().push(edge);
                    if matches!(outer, State::Dead) {
                        return;
                    }
                    state = outer;
                }
            }
        }
        self.arrive(edge.to, state, Some(edge));
    }

    fn arrive(&mut self, symbol: SymbolId, state: State<'g>, way: Option<&'g Edge>) {
        let known = &mut self.reach.states[symbol.index()];
        *known = match (*known, state) {
            (State::Dead, _) => {
                self.reach.ways[symbol.index()] = way;
                state
            }
            (State::Doubted(one), State::Doubted(other)) if guess_id(one) == guess_id(other) => return,
            (State::Doubted(_), _) => State::Contested,
            (State::Live | State::Contested, _) => return,
        };
        self.pending.push_back(symbol);
    }
}

impl<'g> Reach<'g> {
    /// All but the `candidates` stay for as long as what holds them does. Only the edges that `counts` accepts are followed.
    pub(super) fn of(
        links: &'g Links,
        candidates: impl Iterator<Item = SymbolId>,
        counts: &dyn Fn(&Edge) -> bool,
    ) -> Self {
        let count = links.node_count();
        let mut can_go = vec![false; count];
        for candidate in candidates {
            can_go[candidate.index()] = true;
        }
        let reach = Reach { links, states: vec![State::Dead; count], ways: vec![None; count] };
        let (pending, waiting) = Default::default();
        let mut walk = Walk { reach, can_go, counts, pending, waiting, guesses: Some(Vec::new()) };
        walk.arrive(links.root(), State::Live, None);
        walk.run();
        for guess in walk.guesses.take().unwrap_or_default() {
            walk.follow(guess);
        }
        walk.run();
        walk.reach
    }

    pub fn state(&self, symbol: SymbolId) -> State<'g> {
        self.states[symbol.index()]
    }

    pub fn is_dead(&self, symbol: SymbolId) -> bool {
        matches!(self.state(symbol), State::Dead)
    }

    pub fn way_to(&self, symbol: SymbolId) -> Option<&'g Edge> {
        self.ways[symbol.index()]
    }
}

impl<'a> View<'a> {
    /// What is alive if all but the `candidates` stays. A use that `excused` accepts keeps nothing.
    /// `resources` are further candidates.
    pub fn reach(
        &self,
        candidates: &[Symbol],
        resources: &[SymbolId],
        excused: impl Fn(Item, &User) -> bool,
    ) -> Reach<'_> {
        let counts = |edge: &Edge| {
            let Some((item, user)) = edge.mention.and_then(|_| self.item(edge.to).zip(self.user(edge))) else {
                return true;
            };
            !excused(item, &user)
        };
        Reach::of(
            self.links(),
            candidates.iter().filter_map(|it| self.symbol_id(*it)).chain(resources.iter().copied()),
            &counts,
        )
    }

    /// Those of the `candidates` that could go, and that nothing keeps.
    pub fn dead<'c>(&self, candidates: &[Symbol<'c>], excused: impl Fn(Item, &User) -> bool) -> Vec<Symbol<'c>> {
        let can_go = |symbol: &Symbol| match *symbol {
            Symbol::File(file) => self.needs_import(file),
            Symbol::Item(item) => !self.is_pinned(item),
        };
        let mut dead: Vec<_> = candidates.iter().copied().filter(can_go).collect();
        if !dead.is_empty() {
            let reach = self.reach(&dead, &[], excused);
            dead.retain(|it| self.symbol_id(*it).is_some_and(|id| reach.is_dead(id)));
        }
        dead
    }

    /// The nodes that use a resource, and those that it uses. The edges of the guess `ignored` are left out.
    pub fn neighbours(&self, resource: SymbolId, ignored: Option<&str>) -> Vec<SymbolId> {
        let counts = |edge: &&Edge| edge.basis != Basis::Contains && (ignored.is_none() || guess_id(edge) != ignored);
        let users = self.links().edges_into(resource).filter(counts).map(|edge| edge.from);
        users.chain(self.links().edges_from(resource).iter().map(|edge| edge.to)).collect()
    }

    /// The edges into a node, but for that of its container.
    pub fn uses_of_node(&self, node: SymbolId) -> impl Iterator<Item = &Edge> {
        self.links().edges_into(node).filter(|edge| edge.basis != Basis::Contains)
    }

    /// Pairs of places in `going` whose symbols can only go together, as one uses the other or lies in it.
    /// The edges of the guess `ignored` tie nothing.
    pub fn ties(&self, going: &[Symbol], ignored: Option<&str>) -> Vec<(usize, usize)> {
        let links = self.links();
        let mut places: FxHashMap<_, _> =
            going.iter().zip(0..).filter_map(|(it, place)| Some((self.symbol_id(*it)?, place))).collect();
        let outermost = |places: &FxHashMap<SymbolId, usize>, symbol: SymbolId| {
            std::iter::successors(Some(symbol), |it| links.container(*it))
                .filter_map(|it| places.get(&it).copied())
                .last()
        };
        let mut pending: Vec<_> = going.iter().filter_map(|it| self.symbol_id(*it)).collect();
        let mut ties = Vec::new();
        while let Some(symbol) = pending.pop() {
            let Some(own) = outermost(&places, symbol) else { continue };
            ties.extend(places.get(&symbol).map(|place| (*place, own)));
            let is_inner = links.container(symbol).is_some_and(|it| outermost(&places, it).is_some());
            for edge in links.edges_into(symbol).filter(|it| it.basis != Basis::Contains && !(it.is_weak && is_inner)) {
                if ignored.is_some() && guess_id(edge) == ignored {
                    continue;
                }
                if let Some(user) = outermost(&places, edge.from) {
                    ties.push((own, user));
                } else if self.symbol(edge.from).is_none()
                    && edge.from != links.root()
                    && !links.is_unused(edge.from)
                    && links.resources.get(edge.from).is_none()
                {
                    // A node that only joins edges takes the place of the first that it leads to.
                    places.insert(edge.from, own);
                    pending.push(edge.from);
                }
            }
            let inside = links.edges_from(symbol).iter().filter(|it| it.basis == Basis::Contains);
            pending.extend(inside.map(|it| it.to).filter(|it| !places.contains_key(it)));
        }
        ties
    }
}
