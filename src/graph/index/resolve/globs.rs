//! The modules whose names a module has through `import *`, `use a::*` or `export *`, however many steps away.

use std::sync::{Arc, Mutex, PoisonError};

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Meaning, Resolver, Spot, scopes};
use crate::graph::index::{File, Item, SymbolId, View};
use crate::syntax::survey::{Definition, Kind, Level, Visibility};

/// By the file or the inner module that has the globs.
#[derive(Default)]
pub struct Globs(Mutex<FxHashMap<SymbolId, Arc<Reached>>>);

#[derive(Default)]
pub(super) struct Reached {
    /// Files, inner modules and enums.
    scopes: FxHashSet<SymbolId>,
    /// Some glob leads to a module that may be the project's, and is not known.
    pub is_open: bool,
}

impl Reached {
    pub fn holds(&self, view: &View, file: &File, owner: Option<Item>) -> bool {
        // The file may be an earlier version of one in the view.
        let id = view.scope_id(file, owner).or_else(|| view.file_id(view.files.get(file.path.as_str())?));
        id.is_some_and(|id| self.scopes.contains(&id))
    }
}

impl File {
    /// Its glob imports and exports.
    pub(in crate::graph::index) fn globs(&self) -> impl Iterator<Item = &Definition> {
        let all = self.survey.definitions.iter().chain(&self.survey.exports);
        all.take_while(|_| self.has_glob).filter(|it| it.name == "*")
    }
}

impl<'a> Resolver<'a> {
    /// The files, inner modules and enums that one glob names.
    pub fn glob_targets(&self, file: &'a File, glob: &'a Definition) -> Vec<Meaning<'a>> {
        let (Some(scopes), Some(import)) = (scopes(file), &glob.import) else { return Vec::new() };
        let resolver = Resolver { is_in_glob: true, ..Resolver::on(self.view, self.hierarchy) };
        let mut found = Vec::new();
        for module in scopes.module(&resolver, Spot::of_definition(file, glob), &import.module) {
            match module {
                Meaning::Folder(path) if !self.view.files_of_module(path).is_empty() => {
                    found.extend(self.view.files_of_module(path).iter().map(|it| Meaning::Module(it)))
                }
                _ => found.push(module),
            }
        }
        found
    }

    /// For a file, or for an inner module of it.
    pub(super) fn globbed(&self, file: &'a File, module: Option<Item<'a>>) -> Arc<Reached> {
        let known = || self.view.globs.0.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(id) = self.view.scope_id(file, module).filter(|_| file.has_glob) else { return Arc::default() };
        if self.is_in_glob {
            return Arc::new(Reached { is_open: true, ..Reached::default() });
        }
        if let Some(reached) = known().get(&id) {
            return reached.clone();
        }
        let (mut reached, mut pending) = (Reached::default(), vec![(file, module.map(|it| it.index))]);
        while let Some((file, module)) = pending.pop() {
            for glob in file.globs().filter(|it| module_around(file, it) == module) {
                for target in self.glob_targets(file, glob) {
                    let (file, inner) = match target {
                        Meaning::Module(file) => (file, None),
                        Meaning::Definition(inner) => (inner.file, Some(inner)),
                        Meaning::Outside(_) | Meaning::Foreign(_) => continue,
                        _ => {
                            reached.is_open = true;
                            continue;
                        }
                    };
                    reached.is_open |= !file.survey.parsed || !file.survey.macro_calls.is_empty();
                    if self.view.scope_id(file, inner).is_some_and(|id| reached.scopes.insert(id)) {
                        pending.push((file, inner.map(|it| it.index)));
                    }
                }
            }
        }
        known().entry(id).or_insert(Arc::new(reached)).clone()
    }

    /// The definitions of `name` that globs bring into a module, and that `is_offered` accepts.
    pub(super) fn through_globs(
        &self,
        file: &'a File,
        module: Option<Item<'a>>,
        name: &'a str,
        is_offered: impl Fn(&Item) -> bool,
    ) -> Vec<Meaning<'a>> {
        if !file.has_glob || self.named(name).next().is_none() {
            return Vec::new();
        }
        let reached = self.globbed(file, module);
        let is_there = |it: &Item| {
            it.level != Level::Local && it.kind != Kind::Extension && reached.holds(self.view, it.file, it.owner())
        };
        // Rust's globs leave out what is private to another module.
        let is_seen = |it: &Item| it.visibility != Visibility::Package || self.view.sees_private(it.file, file);
        let mut found: Vec<_> =
            self.named(name).filter(is_there).filter(is_seen).filter(is_offered).map(Meaning::Definition).collect();
        if found.is_empty() && reached.is_open {
            found.push(Meaning::AnyTopLevel);
        }
        found
    }
}

/// A glob in a function counts for the whole of its module.
fn module_around(file: &File, glob: &Definition) -> Option<usize> {
    Spot::of_definition(file, glob).around().find(|it| it.kind == Kind::Module).map(|it| it.index)
}
