//! The edges that inheritance makes: between overrides, and from bases outside the project to the members that they may call.

use std::sync::Arc;

use super::anchors::mark_path;
use super::{Basis, Cause, Edge, Guess, Hold, Linker};
use crate::base::paths::last_segment;
use crate::graph::index::resolve::hierarchy::OutsideBase;
use crate::graph::index::{File, Item, View};
use crate::syntax::survey::{Kind, Level, Visibility};
use crate::syntax::tables::frameworks::{Base, fits_any};

impl<'a> Linker<'a> {
    pub(super) fn bases(&mut self) {
        let (view, hierarchy) = (self.view, self.view.hierarchy());
        for member in self.file.items().filter(|it| it.level == Level::Member && it.kind != Kind::Extension) {
            let mut others = hierarchy.overrides(view, member);
            // A class need not say that it fits a protocol.
            if member.owner().is_some_and(|it| it.is_interface) && !self.file.table().has_static_types {
                let namesakes = view.definitions(&member.name).iter().take(super::CROWD * 8);
                others
                    .extend(namesakes.filter(|it| it.level == Level::Member && it.file.family() == self.file.family()));
            }
            for to in others.into_iter().filter_map(|it| view.id(it)) {
                self.edges.push(Edge::new(self.own(member), to, Basis::Dispatch).weak());
            }
        }
        for class in self.file.items().filter(|it| it.kind == Kind::Type) {
            self.called_by_bases(class);
            self.registered_by_bases(class);
            self.called_by_decorators(class);
        }
    }

    fn known_bases(&self, base: &OutsideBase) -> Vec<&'a Base> {
        known_bases(self.view, self.file, base)
    }

    fn outside_bases(&self, classes: Vec<Item<'a>>) -> Vec<&'a OutsideBase> {
        let (view, hierarchy) = (self.view, self.view.hierarchy());
        let ancestors = classes.into_iter().flat_map(|it| hierarchy.ancestors(view, it));
        let mut bases: Vec<_> = ancestors.flat_map(|it| hierarchy.outside_bases(view, it)).collect();
        bases.sort_by_key(|it| (&it.spelled, &it.package));
        bases.dedup_by_key(|it| (&it.spelled, &it.package));
        bases
    }

    fn called_by_bases(&mut self, class: Item<'a>) {
        let (view, table) = (self.view, self.file.table());
        let mut members = view.hierarchy().members(view, class);
        members.retain(|it| it.may_override() && it.holds_code() && !table.constructors.contains(&it.name));
        if members.is_empty() {
            return;
        }
        let is_marked = |it: &Item| it.marks.iter().any(|mark| mark == "@Override");
        let marks_overrides = members.iter().any(is_marked) && view.hierarchy().are_overrides_marked();
        // A mixin meets the bases of its subclasses.
        for base in self.outside_bases(view.hierarchy().descendants(view, class)) {
            let known: Vec<_> = self.known_bases(base).into_iter().filter_map(|it| it.calls.as_ref()).collect();
            // `dict` calls no private method, but its users call the public ones.
            let is_bare = !table.imports_are_dotted
                || matches!(last_segment(&base.spelled), "object" | "ABC" | "Generic" | "Protocol");
            let reason = format!("the base class `{}`, from outside the project, may call it", base.spelled);
            let guess =
                Guess::new(&["base", &self.file.path, &class.qualified()], &self.file.path, Some(class.line()), reason);
            let sure = Arc::new(Hold::sure(Cause::Outside, guess.reason.clone()));
            let guessed = Arc::new(Hold::guessed(Cause::Outside, guess));
            for &member in &members {
                let is_internal = member.visibility == Visibility::Internal;
                let hold = if table.is_inert_base(&base.spelled) && (is_bare || !is_internal) {
                    continue;
                } else if known.iter().any(|calls| fits_any(calls, &member.name)) {
                    &sure
                } else if is_internal
                    && member.kind == Kind::Function
                    && (!known.is_empty() || marks_overrides || self.is_unknown_to_package(base, member))
                {
                    continue;
                } else {
                    &guessed
                };
                self.edges.extend(view.id(member).map(|to| Edge::held(self.own(class), to, hold.clone())));
            }
        }
    }

    /// Whether the base's package is installed, and nothing in its code could name `member`.
    fn is_unknown_to_package(&self, base: &OutsideBase, member: Item) -> bool {
        let installed = base
            .package
            .as_ref()
            .zip(self.file.language)
            .and_then(|(package, language)| self.view.project.installed_words(language, &self.file.path, package));
        installed.is_some_and(|words| !words.may_name(&member.name))
    }

    /// A base can find its subclasses, as an ORM finds its models.
    fn registered_by_bases(&mut self, class: Item<'a>) {
        let (view, table) = (self.view, self.file.table());
        if !table.lists_subclasses || class.bases.is_empty() {
            return;
        }
        let may_register = |base: &&OutsideBase| {
            let known = self.known_bases(base);
            let is_built_in = |package: &str| {
                self.file
                    .reflection()
                    .built_in_modules
                    .iter()
                    .any(|it| it != "unittest" && package.split('.').next() == Some(it))
            };
            let is_plain = view.settings.whole_program
                && base.package.as_deref().is_some_and(|it| is_built_in(it) || it == base.spelled);
            !table.is_inert_base(&base.spelled)
                && !is_plain
                && (known.is_empty() || known.iter().all(|it| it.registers) || !view.settings.whole_program)
        };
        let lists_them = |ancestor: &Item| {
            (ancestor.effect && !ancestor.is_loose)
                || !view.hierarchy().members_named(view, *ancestor, "__init_subclass__").is_empty()
                || !view.mentions("__subclasses__").is_empty()
                || !view.settings.whole_program
        };
        let outside = self.outside_bases(vec![class]).into_iter().find(may_register).map(|it| it.spelled.as_str());
        let own = || {
            view.hierarchy()
                .ancestors(view, class)
                .into_iter()
                .skip(1)
                .find(lists_them)
                .map(|it| it.get().name.as_str())
        };
        if let Some(base) = outside.or_else(own) {
            let reason = format!("`{base}` may keep a list of its subclasses");
            let guess = Guess::new(&["subclasses", last_segment(base)], &self.file.path, Some(class.line()), reason);
            self.edges.push(Edge::held(self.container(class), self.own(class), Hold::guessed(Cause::Effect, guess)));
        }
    }

    /// A decorator gets the whole class. A framework that knows it says which methods that leaves open.
    fn called_by_decorators(&mut self, class: Item<'a>) {
        let view = self.view;
        for mark in class.get().marks.iter().filter(|mark| self.file.table().may_register(mark)) {
            let name = last_segment(mark_path(mark));
            if !view.settings.has_internal_code() || self.file.table().has_macros || self.only_wraps(class, mark) {
                continue;
            }
            let known: Vec<_> = view.frameworks(self.file).filter(|it| fits_any(&it.decorators, name)).collect();
            let reason = format!("`{name}` on its class may use it");
            let hold = Arc::new(match known[..] {
                [] => Hold::guessed(
                    Cause::Outside,
                    Guess::new(&["decorator", name], &self.file.path, Some(class.line()), reason),
                ),
                _ => Hold::sure(Cause::Outside, reason),
            });
            let ancestors = view.hierarchy().ancestors(view, class).into_iter();
            for member in
                ancestors.flat_map(|it| view.hierarchy().members(view, it)).filter(|it| view.is_open_to_outside(*it))
            {
                if known.is_empty()
                    || member.kind != Kind::Function
                    || known.iter().any(|it| fits_any(&it.calls, &member.name))
                {
                    self.edges.extend(view.id(member).map(|to| Edge::held(self.own(class), to, hold.clone())));
                }
            }
        }
    }
}

/// What frameworks say of a base.
pub fn known_bases<'a>(view: &View<'a>, file: &File, base: &OutsideBase) -> Vec<&'a Base> {
    let is_from = |modules: &Vec<String>| base.package.as_ref().is_some_and(|it| fits_any(modules, it));
    let is_it = |known: &&Base| {
        fits_any(&known.names, last_segment(&base.spelled)) && known.modules.as_ref().is_none_or(is_from)
    };
    view.frameworks(file).flat_map(|it| &it.bases).filter(is_it).collect()
}
