//! Numbers for the files and definitions of a view, and which definition lies within which.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::{File, Item, View};
use crate::syntax::survey::{Definition, Kind, Level, Survey};

/// A node of the graph. The files and their definitions come first, and after them the nodes that only join edges.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub struct SymbolId(pub(super) u32);

#[derive(Clone, Copy)]
pub enum Symbol<'a> {
    /// With the code that runs when it is loaded.
    File(&'a File),
    Item(Item<'a>),
}

impl SymbolId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl<'a> From<Item<'a>> for Symbol<'a> {
    fn from(item: Item<'a>) -> Self {
        Symbol::Item(item)
    }
}

impl<'a> Symbol<'a> {
    pub fn file(self) -> &'a File {
        match self {
            Symbol::File(file) => file,
            Symbol::Item(item) => item.file,
        }
    }

    pub fn item(self) -> Option<Item<'a>> {
        match self {
            Symbol::File(_) => None,
            Symbol::Item(item) => Some(item),
        }
    }
}

/// How the definitions of one file lie within each other.
pub(super) struct Nests {
    /// The start and the index of each definition that can hold code, in order.
    starts: Vec<(usize, usize)>,
    containers: Vec<Option<u32>>,
    /// By binding, the later definitions of the same name.
    rebound: FxHashMap<usize, Vec<usize>>,
}

/// A parameter holds no code, and nor does a local variable that cannot go.
fn holds_code(it: &Definition) -> bool {
    let is_only_a_name = it.level == Level::Local || it.extent.len() == it.name.len();
    !(it.effect && is_only_a_name && matches!(it.kind, Kind::Variable | Kind::Parameter))
}

impl Nests {
    fn of(survey: &Survey) -> Nests {
        let definitions = &survey.definitions;
        let (mut starts, mut containers, mut rebound) = (Vec::new(), Vec::new(), FxHashMap::<_, Vec<_>>::default());
        for (index, definition) in definitions.iter().enumerate() {
            if holds_code(definition) {
                starts.push((definition.extent.start, index));
            }
            if definition.binding != index {
                rebound.entry(definition.binding).or_default().push(index);
            }
            containers.push(definition.owner.map(|owner| owner as u32));
        }
        starts.sort_unstable_by_key(|&(start, index)| (start, Reverse(definitions[index].extent.end), index));
        let mut open: Vec<usize> = Vec::new();
        for &(start, index) in &starts {
            while open.pop_if(|outer| definitions[*outer].extent.end <= start).is_some() {}
            containers[index] = open.last().map(|&outer| outer as u32);
            open.push(index);
        }
        Nests { starts, containers, rebound }
    }
}

impl File {
    fn nests(&self) -> &Nests {
        self.nests.get_or_init(|| Nests::of(&self.survey))
    }

    /// The innermost definition around an offset.
    pub fn holder(&self, at: usize) -> Option<Item<'_>> {
        let starts = &self.nests().starts;
        let (_, last) = starts[..starts.partition_point(|(start, _)| *start <= at)].last()?;
        let mut outward = std::iter::successors(Some(Item { file: self, index: *last }), |item| item.container());
        outward.find(|item| item.extent.contains(&at))
    }

    /// All definitions of one variable, or all overloads of one function.
    pub fn bound(&self, binding: usize) -> impl Iterator<Item = Item<'_>> {
        let later = self.nests().rebound.get(&binding).into_iter().flatten().copied();
        std::iter::once(binding).chain(later).map(|index| Item { file: self, index })
    }
}

impl<'a> Item<'a> {
    /// The definition that it goes with.
    pub fn container(self) -> Option<Item<'a>> {
        self.file.nests().containers[self.index].map(|index| Item { index: index as usize, ..self })
    }

    pub(super) fn holds_code(self) -> bool {
        holds_code(&self)
    }
}

impl<'a> View<'a> {
    /// `None` for another version of a file.
    pub(super) fn number(&self, file: &File) -> Option<usize> {
        self.numbers.get(&std::ptr::from_ref(file).addr()).copied()
    }

    pub fn file_id(&self, file: &File) -> Option<SymbolId> {
        Some(SymbolId(self.first_ids[self.number(file)?]))
    }

    pub fn id(&self, item: Item) -> Option<SymbolId> {
        Some(SymbolId(self.file_id(item.file)?.0 + 1 + item.index as u32))
    }

    pub fn symbol_id(&self, symbol: Symbol) -> Option<SymbolId> {
        self.scope_id(symbol.file(), symbol.item())
    }

    /// That of the definition, or else of the file.
    pub(super) fn scope_id(&self, file: &File, item: Option<Item>) -> Option<SymbolId> {
        match item {
            Some(item) => self.id(item),
            None => self.file_id(file),
        }
    }

    pub fn symbol_count(&self) -> usize {
        self.first_ids[self.ordered.len()] as usize
    }

    /// `None` for a node that only joins edges.
    pub fn symbol(&self, id: SymbolId) -> Option<Symbol<'a>> {
        let number = self.first_ids.partition_point(|first| *first <= id.0) - 1;
        let file = *self.ordered.get(number)?;
        Some(match (id.0 - self.first_ids[number]).checked_sub(1) {
            Some(index) => Symbol::Item(Item { file, index: index as usize }),
            None => Symbol::File(file),
        })
    }

    pub(super) fn item(&self, id: SymbolId) -> Option<Item<'a>> {
        self.symbol(id)?.item()
    }
}
