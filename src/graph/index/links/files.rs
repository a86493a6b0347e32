//! The edges into one file, and into all its exports at once.

use std::sync::Arc;

use super::patterns::Loaders;
use super::uses::handed_on;
use super::{Basis, Cause, Edge, Guess, Hold, Linker};
use crate::base::paths::{file_name, folder};
use crate::graph::index::resolve::Meaning;
use crate::graph::index::{Item, SymbolId, User};
use crate::project::imports::Resolution;
use crate::project::packaging::{self, Audience};
use crate::syntax::survey::{Access, Definition, How, Imported, Kind, Level, Visibility};
use crate::syntax::surveyor::is_word;

impl<'a> Linker<'a> {
    pub(super) fn loading(&mut self, loaders: &Loaders) {
        let (view, file) = (self.view, self.file);
        let Some(exports) = view.exports_node(file).filter(|_| view.settings.has_internal_code()) else { return };
        self.handed_on(exports);
        if file.exposure.audience == Audience::Everyone || file.language.is_none() {
            return;
        }
        self.edges.push(Edge::new(exports, self.id, Basis::Resolved));
        let is_offered = |it: &Item| {
            // Nobody looks in a module for what it has from a library.
            let is_own =
                |import: &Imported| import.name.is_some() && !view.imported_by(file, &import.module).is_empty();
            let is_handed_on = file.table().imports_are_handed_on
                && !file.table().is_private_name(&it.name)
                && it.import.as_deref().is_some_and(is_own);
            it.level == Level::Module
                && it.kind != Kind::Extension
                && (it.visibility == Visibility::Internal || is_handed_on)
        };
        for item in file.items().filter(is_offered) {
            self.edges.push(Edge::new(exports, self.own(item), Basis::Resolved));
        }
        let importers = if file.table().packages_are_folders { Vec::new() } else { view.importers(file) };
        for user in &importers {
            self.imported_by(*user, exports);
        }
        self.named_loosely(&importers, exports);
        for (loader, at, hold) in loaders.of_file(view, file) {
            self.edges
                .extend(view.scope_id(loader, loader.holder(at)).map(|from| Edge::held(from, exports, hold.clone())));
        }
        if view.needs_import(file) {
            self.started_by_itself();
        }
    }

    /// What the file gives away of other modules, by globs and by exports of whole modules.
    fn handed_on(&mut self, own_exports: SymbolId) {
        let (view, file) = (self.view, self.file);
        let is_whole = |it: &&Definition| it.level == Level::Module && it.import.is_some() && it.name != "*";
        let takes_imports = file.exposure.offers_all()
            && file.table().imports_are_handed_on
            && file.as_module().module_path == folder(&file.path);
        for entry in file.survey.definitions.iter().chain(&file.survey.exports).filter(is_whole) {
            let is_public = entry.visibility == Visibility::Public || takes_imports;
            if file.table().modules_are_values && (is_public || entry.visibility == Visibility::Internal) {
                for meaning in self.resolver.refuelled().behind(file, entry) {
                    self.open(if is_public { self.id } else { own_exports }, meaning, entry.at);
                }
            }
        }
        for glob in file.globs() {
            let is_handed_on = file.table().imports_are_handed_on;
            if !is_handed_on && glob.visibility < Visibility::Internal {
                continue;
            }
            let is_public = glob.visibility == Visibility::Public || (is_handed_on && file.exposure.offers_all());
            for target in self.resolver.glob_targets(file, glob) {
                let Meaning::Module(module) = target else { continue };
                let Some(to) = view.exports_node(module) else { continue };
                let hold =
                    Arc::new(Hold::sure(Cause::Outside, format!("{} hands its whole module on", file.place(glob.at))));
                self.edges.push(if is_public {
                    Edge::held(self.id, to, hold.clone())
                } else {
                    Edge::new(own_exports, to, Basis::Resolved)
                });
                let taken = module
                    .items()
                    .filter(|it| !is_public && it.level == Level::Module && file.exposure.offers(&it.name));
                self.edges.extend(taken.filter_map(|it| view.id(it)).map(|to| Edge::held(self.id, to, hold.clone())));
            }
        }
    }

    /// An import loads its module whether or not its names are used, so the edge starts around it.
    fn edge_from(&self, user: User, to: SymbolId, basis: Basis) -> Option<Edge> {
        let holder = user.file.holder(user.mention.at);
        let holder = if holder.is_some_and(|it| it.import.is_some()) { holder?.container() } else { holder };
        Some(Edge::new(self.view.scope_id(user.file, holder)?, to, basis))
    }

    fn imported_by(&mut self, user: User<'a>, exports: SymbolId) {
        let (view, file, User { mention, .. }) = (self.view, self.file, user);
        let mut hold = None;
        let mut to = self.id;
        if mention.how == How::Path {
            let guess = Guess { line: Some(user.line()), ..Guess::of_text(user.file) };
            let sure = || Hold::sure(Cause::Outside, format!("{} names its file", user.file.place(mention.at)));
            hold = Some(if user.is_certain() { sure() } else { Hold::guessed(Cause::Outside, guess) });
            if self.is_named_whole(user) {
                to = exports;
            }
        } else if mention.access == Access::Load && file.table().modules_are_values && !is_bound(user) {
            (hold, to) = (Some(handed_on(file, user.file, mention.at)), exports);
            self.edges.extend(self.edge_from(user, self.id, Basis::Resolved));
        } else if file.table().imports_are_paths && *view.resolve(user.file, &mention.name) == Resolution::Unresolved {
            // No name leads to a default export.
            for default in file.items().filter(|it| it.is_default_export || it.name == "default") {
                self.edges.extend(self.edge_from(user, self.own(default), Basis::NameOnly));
            }
        }
        self.edges
            .extend(self.edge_from(user, to, Basis::Resolved).map(|edge| Edge { hold: hold.map(Arc::new), ..edge }));
    }

    /// Whether a string names the module as a whole, as the settings of a tool that loads it do.
    fn is_named_whole(&self, user: User) -> bool {
        let (module, text) = (self.file, &user.mention.name);
        let names_member = module.table().imports_are_dotted
            && !text.contains('/')
            && !text.ends_with(".py")
            && !self.view.leads_to(user.file, text, module);
        // What a manifest takes of a private package's main file is part of the file's exposure.
        let is_own_manifest = || {
            let packaging = module.language.map(packaging::of);
            file_name(&user.file.path) == "package.json"
                && module.exposure.entry.is_some()
                && packaging.is_some_and(|it| it.is_only_imported_here(self.view.project, &module.path))
        };
        module.table().modules_are_values
            && !names_member
            && !is_own_manifest()
            && !self.view.settings.is_test(&user.file.path)
    }

    /// The uses that only have the file's name: tags, macros, words, and imports that lead to no file.
    fn named_loosely(&mut self, importers: &[User], exports: SymbolId) {
        let (view, file) = (self.view, self.file);
        if file.table().imports_are_paths {
            let defaults: Vec<_> =
                file.items().filter(|it| it.is_default_export || it.name == "default").map(|it| self.own(it)).collect();
            for user in view.implicit_importers(file) {
                for &to in defaults.iter().chain([&self.id]) {
                    self.edges.extend(self.edge_from(user, to, Basis::NameOnly));
                }
            }
        }
        for user in view.declaring_macros(file) {
            self.edges.extend(self.edge_from(user, self.id, Basis::NameOnly));
        }
        // A module that is only named, and does nothing when it is run, is read whole, as a server reads its settings.
        let is_imported =
            importers.iter().any(|it| it.mention.how == How::Module && !view.settings.is_test(&it.file.path));
        if !is_imported {
            for user in view.namers(file) {
                // As `shop.web:main`, which says what it takes.
                let rest = &user.file.survey.text[user.mention.at + user.mention.name.len()..];
                let names_member =
                    rest.strip_prefix([':', '.']).is_some_and(|it| it.starts_with(is_word) && !it.starts_with("py"));
                let to = if file.is_script() || names_member { self.id } else { exports };
                let hold =
                    Hold::guessed(Cause::Outside, Guess { line: Some(user.line()), ..Guess::of_text(user.file) });
                self.edges
                    .extend(self.edge_from(user, to, Basis::Text).map(|edge| Edge { hold: Some(hold.into()), ..edge }));
            }
        }
        for user in view.lost_imports(file) {
            let reason = format!("`{}` leads to no file, and may mean {}", user.mention.name, file.path);
            let guess = Guess::new(&["import", &user.mention.name], &user.file.path, Some(user.line()), reason);
            let hold = Some(Hold::guessed(Cause::Outside, guess).into());
            self.edges.extend(self.edge_from(user, exports, Basis::NameOnly).map(|edge| Edge { hold, ..edge }));
        }
    }

    fn started_by_itself(&mut self) {
        let file = self.file;
        let hold = if file.adds_types() {
            Hold::sure(Cause::Outside, "it declares types for other files")
        } else if file.is_script() {
            Hold::sure(Cause::Script, "it may be run as a script")
        } else {
            return;
        };
        self.edges.push(Edge::held(self.view.root(), self.id, hold));
    }
}

/// Whether the module that a call loads is given a name, or has its parts given names.
fn is_bound(user: User) -> bool {
    user.file.items().any(|it| it.kind == Kind::Import && it.group.contains(&user.mention.at))
}
