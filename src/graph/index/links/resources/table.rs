//! What the nodes for resources stand for.

use rustc_hash::FxHashMap;

use crate::graph::index::SymbolId;
use crate::syntax::resources::{Format, Kind};

#[derive(Default)]
pub struct Resources {
    /// In the order of their ids.
    pub names: Vec<Resource>,
    /// The sheets, templates and assets that can go if nothing leads to them.
    pub files: FxHashMap<SymbolId, Format>,
    /// The files that do not parse, by their paths.
    pub unparsed: Vec<String>,
    /// The catalogues that a tool writes: the path of one file, and the tool's command.
    pub extracted: Vec<(String, String)>,
    /// By the ends of an edge, the first spelling behind it.
    pub(super) spellings: FxHashMap<(SymbolId, SymbolId), Place>,
}

#[derive(Clone)]
pub struct Place {
    /// Shared by all spellings of one file.
    pub path: std::sync::Arc<str>,
    pub line: u32,
}

/// A key in all the files of its catalogue, or a name in one sheet or template.
pub struct Resource {
    pub id: SymbolId,
    pub kind: Kind,
    pub name: String,
    /// Each file, with the number of the name in its outline.
    pub places: Vec<(SymbolId, usize)>,
    /// The dead names of one group are proposed together.
    pub group: String,
}

impl Resources {
    pub fn get(&self, id: SymbolId) -> Option<&Resource> {
        self.names.get(id.index().checked_sub(self.names.first()?.id.index())?)
    }

    /// As `src/cart.js:12`, where `from` spells `to`.
    pub fn spelled_at(&self, from: SymbolId, to: SymbolId) -> Option<(&str, u32)> {
        self.spellings.get(&(from, to)).map(|it| (&*it.path, it.line))
    }
}
