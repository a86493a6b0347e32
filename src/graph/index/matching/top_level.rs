//! Whether a mention means a definition at the top of a module.

use super::{Doubt, Match, Question};
use crate::base::paths::last_segment;
use crate::graph::index::Item;
use crate::graph::index::receivers::Receiver;
use crate::project::imports::Resolution;
use crate::syntax::survey::{Access, How, Kind, Level, Use, Visibility};

impl<'a> Question<'_, 'a> {
    pub(super) fn for_top_level(&self) -> Match {
        let has_macros = self.item.file.table().has_macros;
        match &self.mention.how {
            How::Name(_) => self.bare_name(),
            How::Import(module) => self.imported_from(module),
            How::Member { of, path } => self.qualified_by(of, *path),
            How::Text(of) => self.in_string(of),
            How::Macro if self.is_needless_factory() => Match::No,
            How::Macro if self.is_at_home() => Doubt::Macro.unless(!has_macros),
            How::Macro if has_macros => self.in_macro_rules(),
            _ => Match::No,
        }
    }

    /// A tag mentions `React`, at no place, in case that the compiler calls it.
    fn is_needless_factory(&self) -> bool {
        let is_implied = self.mention.at == 0 && self.item.kind == Kind::Import;
        is_implied && self.file.imports().refuses_unused_factory(self.view.project, &self.file.path)
    }

    /// The definitions of the same name in other files.
    fn others(&self) -> impl Iterator<Item = &Item<'a>> {
        self.view.definitions(&self.item.name).iter().filter(|other| other.file.path != self.item.file.path)
    }

    fn is_exported(&self) -> bool {
        self.item.visibility >= Visibility::Internal
    }

    /// Whether `qualifier` may be the module that holds the definition.
    fn is_its_module(&self, qualifier: &str) -> bool {
        self.view.names_module(self.file, qualifier, self.item.file)
            || self.item.owner().is_some_and(|inline| inline.name == last_segment(qualifier))
    }

    /// Whether a path leads into the language's standard library.
    fn is_standard(&self, path: &str) -> bool {
        let standard = &self.file.table().standard_modules;
        let starts_there = |path: &str| standard.iter().any(|name| path.split(':').next() == Some(name));
        let imports = self.view.definitions_in(self.file, path.split(':').next().unwrap_or_default());
        starts_there(path) || imports.iter().flat_map(|it| &it.import).any(|import| starts_there(&import.module))
    }

    /// Re-exports are not followed. An internal name has no other protection, so it is certain if it is the only one.
    fn through_reexport(&self) -> Match {
        let can_be_reexported =
            self.is_exported() || (self.item.file.table().declares_modules && self.item.kind != Kind::Import);
        if !can_be_reexported {
            return Match::No;
        }
        let is_internal = self.item.visibility == Visibility::Internal;
        Doubt::Indirect
            .unless(is_internal && self.others().all(|other| matches!(other.kind, Kind::Import | Kind::Export)))
    }

    fn bare_name(&self) -> Match {
        let Question { view, item, file, .. } = *self;
        let table = item.file.table();
        // A glob may supply the name once its own import has gone.
        if self.is_at_home() && item.kind == Kind::Import && table.declares_modules && self.has_own_glob() {
            return Match::Possible(Doubt::Indirect);
        }
        if self.is_at_home() || (item.ambient && !table.packages_are_folders) {
            return Match::Certain;
        }
        if item.ambient && view.sees_private(item.file, file) {
            // Files that are built for different platforms define the same names.
            let is_variant = |it: &Item| it.ambient && it.level == Level::Module && view.sees_private(it.file, file);
            return Doubt::Namesake.unless(!self.others().any(is_variant));
        }
        // A build may add the import, as Nuxt does.
        if table.imports_are_paths && item.visibility == Visibility::Internal {
            return Match::Possible(Doubt::Indirect);
        }
        // A macro outside any function may hold a `use`.
        if table.has_macros && !file.survey.macro_calls.is_empty() {
            return Match::Possible(Doubt::Macro);
        }
        // Python's `import *` leaves out private names.
        if !file.has_glob || table.is_private_name(&item.name) {
            return Match::No;
        }
        let mut globs = file.survey.definitions.iter().filter(|it| it.name == "*").flat_map(|it| &it.import);
        Doubt::Indirect.unless(globs.any(|glob| view.leads_to(file, &glob.module, item.file)))
    }

    /// Whether `module` is known, and is neither the definition's file nor one that may hand on all of that.
    fn comes_from_elsewhere(&self, module: &str) -> bool {
        let Question { view, item, file, .. } = *self;
        let is_plain = |path: &String| {
            view.files.get(path.as_str()).is_some_and(|it| it.survey.parsed && it.uses_of("*").is_empty())
        };
        item.visibility == Visibility::Internal
            && file.family() == item.file.family()
            && match &*view.resolve(file, module) {
                Resolution::Files(paths) => paths.iter().all(is_plain),
                Resolution::External => true,
                Resolution::Unresolved => false,
            }
    }

    /// Whether the file has a glob import outside any inner module.
    fn has_own_glob(&self) -> bool {
        self.file.has_glob && self.file.items().any(|it| it.name == "*" && it.owner.is_none())
    }

    fn imported_from(&self, module: &str) -> Match {
        let Question { view, item, file, .. } = *self;
        if view.leads_to(file, module, item.file) || (item.owner.is_some() && self.is_its_module(module)) {
            return Match::Certain;
        }
        if self.is_standard(module) || self.comes_from_elsewhere(module) {
            return Match::No;
        }
        // A build may install the package under another name.
        if item.kind != Kind::Import && item.file.table().is_private_name(&item.name) {
            let is_only_one = self.others().all(|other| other.kind == Kind::Import || other.level != Level::Module);
            return Doubt::Indirect.only_if(is_only_one);
        }
        self.through_reexport()
    }

    /// For `qualifier.name`, or as a path `qualifier::name`.
    fn qualified_by(&self, qualifier: &str, is_path: bool) -> Match {
        let Question { view, item, file, mention } = *self;
        let table = item.file.table();
        if is_path && self.is_standard(qualifier) {
            return Match::No;
        }
        if item.ambient && !table.global_objects.is_empty() {
            return Match::certain_if(table.global_objects.iter().any(|name| name == qualifier));
        }
        if item.visibility == Visibility::File {
            return Match::No;
        }
        if (is_path || !table.declares_modules) && self.is_its_module(qualifier) {
            return Match::Certain;
        }
        if matches!(view.receiver(file, mention), Receiver::ExternalModule) {
            return Match::No;
        }
        if table.packages_are_folders {
            // Neither the key in `Tree{Nodes: …}` nor the end of `load().Nodes` can be a type.
            if qualifier.is_empty() && item.kind == Kind::Type && !table.members_in_scope {
                return Match::No;
            }
            // A package may declare another name than its path suggests.
            let has_its_name = item.file.survey.package.is_empty() || item.file.survey.package == qualifier;
            let may_be_package = table.members_in_scope
                || (has_its_name && self.is_from_import(qualifier) != Some(false) && self.imports_its_file());
            return Doubt::Receiver.only_if(self.is_exported() && may_be_package);
        }
        if is_path {
            return self.through_reexport();
        }
        // A module that is handed on as a value is kept as a whole, so only an import can hold an internal one.
        let is_value =
            table.declares_modules || (table.imports_are_paths && self.is_from_import(qualifier) == Some(false));
        if is_value && item.visibility == Visibility::Internal && (table.declares_modules || !self.is_at_home()) {
            return Match::No;
        }
        let is_import = view.definitions_in(file, qualifier).iter().any(|it| it.kind == Kind::Import);
        // Where nothing is hidden, any variable may hold our module.
        if table.private_prefix.is_some() && item.kind != Kind::Import && !table.is_self(qualifier) && !is_import {
            let has_member = || view.definitions(&item.name).iter().any(|it| it.level == Level::Member);
            return Doubt::Receiver.unless(table.is_private_name(&item.name) && !has_member());
        }
        if self.is_exported() { self.through_reexport() } else { Match::No }
    }

    /// Whether the first name of `qualifier` is an import. `None` if the file does not say.
    fn is_from_import(&self, qualifier: &str) -> Option<bool> {
        let head = qualifier.split('.').next().unwrap_or_default();
        if self.file.table().is_self(head) || (self.file.table().packages_are_folders && head != qualifier) {
            return Some(false);
        }
        let definitions = self.view.variable_before(self.file, head, self.mention);
        Some(definitions.first()?.kind == Kind::Import)
    }

    fn imports_its_file(&self) -> bool {
        let mut modules = self.file.items().filter_map(|it| it.get().import.as_ref());
        !self.is_at_home() && modules.any(|import| self.view.leads_to(self.file, &import.module, self.item.file))
    }

    fn in_string(&self, qualifier: &str) -> Match {
        if self.is_its_module(qualifier) && self.item.visibility > Visibility::File {
            return Match::Certain;
        }
        if qualifier.is_empty() && self.item.kind != Kind::Import {
            let is_only_one = || self.others().all(|other| other.level != Level::Module);
            return Doubt::Namesake.unless(self.is_at_home() || is_only_one());
        }
        if self.is_exported() { self.through_reexport() } else { Match::No }
    }

    /// Macros call each other, so a call of any of the project's macros may lead here.
    fn in_macro_rules(&self) -> Match {
        let home = self.item.file;
        let calls_macro = |it: &Use| {
            matches!(it.how, How::Name(_))
                && it.access == Access::Call
                && self.view.definitions(&it.name).iter().any(|definition| definition.ambient)
        };
        if self.item.visibility <= Visibility::Package && !home.survey.uses.iter().any(calls_macro) {
            return Match::No;
        }
        let this_macro = self.file.survey.lineage(self.mention.within).next();
        Doubt::Macro.unless(this_macro.is_some_and(|it| home.uses_of(&it.name).iter().any(calls_macro)))
    }
}
