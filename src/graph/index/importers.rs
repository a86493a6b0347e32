//! The places that load a file: by an import, by its path, or by a name that a build turns into an import.

use rustc_hash::FxHashMap;

use super::links::Guess;
use super::modules::parts;
use super::{Doubt, File, User, View, module_name};
use crate::base::paths::{self, above, extension, folder};
use crate::project::imports::Resolution;
use crate::project::packages::node::split_specifier;
use crate::syntax::javascript::components::pascal_case;
use crate::syntax::survey::{Access, How, Level, Part, Site, Use, Visibility};
use crate::syntax::tables::frameworks::fits_any;
use crate::syntax::tables::{COMMON, is_component, is_test_path};

/// The uses that may name a file, as numbers of a file and of a use in it. The key is the path that an import resolves
/// to, or else each part of what it spells.
pub(super) type FileUses = FxHashMap<String, Vec<(usize, usize)>>;

impl File {
    /// The type checker reads such a file although nothing imports it.
    pub fn adds_types(&self) -> bool {
        let text = &self.survey.text;
        self.table().imports_are_paths && (text.starts_with("declare ") || text.contains("\ndeclare "))
    }

    /// Whether it says that it is a program to run.
    pub fn is_script(&self) -> bool {
        let text = &self.survey.text;
        let is_guarded =
            ["__main__", "require.main", "import.meta.main", "process.argv"].iter().any(|it| text.contains(it));
        !is_component(self.path.as_ref()) && (text.starts_with("#!") || is_guarded)
    }

    /// Whether it looks like a program that somebody runs by hand.
    pub fn may_be_script(&self) -> bool {
        let survey = &self.survey;
        let top = || self.items().filter(|it| it.level == Level::Module && it.owner.is_none());
        // A module with exports may load another, or log a failure, while it is imported.
        let has_exports = top().any(|it| it.visibility >= Visibility::Internal) && self.table().imports_are_paths;
        let is_incidental = |it: &Use, site: &Site| {
            let is_nested_log = |of: &str| {
                self.table().loggers.iter().any(|logger| logger == of) && site.span.start + of.len() + 1 < it.at
            };
            let is_load = self.reflection().loaders.iter().any(|loader| *loader == it.name);
            has_exports && (is_load || matches!(&it.how, How::Member { of, .. } if is_nested_log(of)))
        };
        let is_call = |site: &Site| {
            let is_export =
                survey.idle_statements.contains(&site.span) || survey.text[site.span.clone()].starts_with("export");
            let is_definition = || top().any(|it| it.group.contains(&site.span.start));
            !is_export
                && !is_definition()
                && survey
                    .uses
                    .iter()
                    .any(|it| it.access == Access::Call && site.span.contains(&it.at) && !is_incidental(it, site))
        };
        let runs = || survey.sites.iter().any(|it| it.parent == 0 && it.part == Part::Statement && is_call(it));
        let is_global = || top().any(|it| it.ambient && !self.table().global_objects.is_empty());
        self.is_script() || (!is_component(self.path.as_ref()) && (is_global() || runs()))
    }

    /// Whether the paths that it spells are those of code that it starts.
    fn is_launcher(&self) -> bool {
        self.is_template()
            || self.path.contains("/workflows/")
            || fits_any(&COMMON.launchers, paths::file_name(&self.path))
    }

    pub fn is_template(&self) -> bool {
        self.language.is_none() && COMMON.templates.iter().any(|it| it == extension(&self.path))
    }
}

impl<'a> View<'a> {
    /// The uses of a component or a default export by the name of its file, for which a build adds the import.
    pub(super) fn implicit_importers(&self, target: &File) -> Vec<User<'a>> {
        let own = pascal_case(module_name(target).split('.').next().unwrap_or_default());
        let is_component = is_component(target.path.as_ref());
        let mut names = Vec::new();
        let camel = own.get(..1).map(|first| first.to_lowercase() + &own[1..]).unwrap_or_default();
        if is_component {
            // Its folders may come before its name: `<ShopBadge>` for `shop/Badge.vue`.
            names.extend(self.tags().iter().map(String::as_str).filter(|tag| tag.ends_with(&own)));
            names.push(module_name(target));
        } else if target.survey.text.contains("export default") {
            names.extend([own.as_str(), camel.as_str()]);
        }
        let mut users = Vec::new();
        for (file, mention) in names.iter().flat_map(|name| self.mentions(name)) {
            let is_free = match &mention.how {
                How::Name(_) | How::Unparsed => file.family() == target.family(),
                How::Import(module) => module.starts_with('#'),
                How::Text(_) => is_component && (file.family() == target.family() || file.is_page()),
                _ => false,
            };
            if is_free && file.path != target.path {
                users.push(User { file, mention, doubt: None });
            }
        }
        users
    }

    fn tags(&self) -> &[String] {
        let is_tag = |(name, uses): &(&&str, &Vec<(&File, &Use)>)| {
            name.starts_with(char::is_uppercase)
                && uses.iter().any(|(file, _)| file.table().imports_are_paths || file.is_page())
        };
        self.tags.get_or_init(|| self.outward.iter().filter(is_tag).map(|(name, _)| (*name).to_owned()).collect())
    }

    /// The strings that have the name of a Python module. One may name a class by the package that hands it on, or
    /// rely on a search path that only a run sets up.
    pub(super) fn namers(&self, target: &File) -> Vec<User<'a>> {
        let named = self.outward.get(module_name(target)).filter(|_| target.table().imports_are_dotted);
        let texts =
            named.into_iter().flatten().filter(|(file, it)| matches!(it.how, How::Text(_)) && file.path != target.path);
        texts.map(|&(file, mention)| User { file, mention, doubt: None }).collect()
    }

    /// The imports that lead to no file, and end in the name of `target`. An alias or a search path may lead them there.
    pub(super) fn lost_imports(&self, target: &File) -> Vec<User<'a>> {
        let table = target.table();
        if !table.imports_are_paths && !table.imports_are_dotted {
            return Vec::new();
        }
        let mut users = Vec::new();
        let file_uses = self.file_uses.get_or_init(|| self.file_uses());
        for &(file_number, use_number) in
            file_uses.get(parts(module_name(target)).next().unwrap_or_default()).into_iter().flatten()
        {
            let file = self.ordered[file_number];
            let mention = &file.survey.uses[use_number];
            let is_built_in =
                || file.reflection().built_in_modules.iter().any(|it| parts(&mention.name).next() == Some(it));
            // A search path only leaves out the folders above.
            let fits = || {
                table.imports_are_paths
                    || above(target.as_module().module_path, &mention.name.replace('.', "/")).is_some()
            };
            if mention.how == How::Module
                && file.path != target.path
                && fits()
                && self.named_alike(file, &mention.name).iter().any(|it| it.path == target.path)
                && !is_built_in()
                && self.imported_by(file, &mention.name).is_empty()
            {
                users.push(User { file, mention, doubt: Some(Doubt::Indirect) });
            }
        }
        users
    }

    /// The places where a macro may make the `mod` line of `target`.
    pub fn declaring_macros(&self, target: &File) -> Vec<User<'a>> {
        let named = self.outward.get(module_name(target)).filter(|_| target.table().declares_modules);
        let is_in_macro = |it: &Use| matches!(it.how, How::Argument | How::Macro | How::Unparsed);
        let in_macros = named.into_iter().flatten().filter(|(_, mention)| is_in_macro(mention));
        in_macros.map(|&(file, mention)| User { file, mention, doubt: None }).collect()
    }

    /// Whether only code of the project can put the file to use. The languages whose packages are folders have no such files.
    pub fn needs_import(&self, file: &File) -> bool {
        file.exposure.is_removable()
            && file.survey.parsed
            && !file.table().packages_are_folders
            && !file.imports().starts_build(self.project, file.as_module())
    }

    /// The importers that could not do without it: a package lives on in its other files.
    pub fn dependants(&self, target: &File) -> impl Iterator<Item = User<'a>> + use<'a> {
        let is_sibling = |path: &str| {
            path != target.path
                && extension(path) == extension(&target.path)
                && folder(path) == folder(&target.path)
                && !is_test_path(path)
        };
        let lives_on =
            target.table().packages_are_folders && self.project.starting_with(folder(&target.path)).any(is_sibling);
        let mut users = self.importers(target);
        users.retain(|user| match user.doubt {
            Some(_) => !self.settings.dismissed.contains(&Guess::of_text(user.file).id),
            None => !lives_on || user.mention.how != How::Module,
        });
        users.into_iter()
    }

    fn file_uses(&self) -> FileUses {
        let mut file_uses = FileUses::default();
        for (file_number, file) in self.ordered.iter().enumerate() {
            for (use_number, mention) in file.survey.uses.iter().enumerate() {
                let mut add = |key: &str| match file_uses.get_mut(key) {
                    Some(uses) => uses.push((file_number, use_number)),
                    None => drop(file_uses.insert(key.to_owned(), vec![(file_number, use_number)])),
                };
                match &mention.how {
                    How::Module => match &*self.resolve(file, &mention.name) {
                        Resolution::Files(paths) => paths.iter().for_each(|path| add(path)),
                        Resolution::External => {}
                        Resolution::Unresolved
                            if let Some(path) = file.imports().only_meaning(&file.path, &mention.name) =>
                        {
                            add(&path)
                        }
                        Resolution::Unresolved => {
                            log::debug!("{}: `{}` resolves to no file", file.path, mention.name);
                            // The empty key is looked at for every file.
                            let may_be_any = self.project.node().named(split_specifier(&mention.name).0).next();
                            for it in parts(&mention.name).chain(may_be_any.map(|_| "")) {
                                add(it);
                            }
                        }
                    },
                    How::Path => parts(&mention.name).filter(|part| !part.is_empty()).for_each(add),
                    How::Import(_) if file.table().members_in_scope => add(&mention.name),
                    _ => {}
                }
            }
        }
        file_uses
    }

    /// The places that import `target`, or spell its path.
    pub fn importers(&self, target: &File) -> Vec<User<'a>> {
        let file_uses = self.file_uses.get_or_init(|| self.file_uses());
        let names = [module_name(target), paths::stem(&target.path), paths::file_name(folder(&target.path))];
        // Only a package is imported by its folder's name.
        let names = &names[..if target.table().packages_are_folders { 3 } else { 2 }];
        let keys = names.iter().filter_map(|name| parts(name).find(|part| !part.is_empty()));
        let mut candidates = Vec::new();
        for key in keys.chain([target.path.as_str(), target.as_module().module_path, ""]) {
            candidates.extend(file_uses.get(key).into_iter().flatten().copied());
        }
        candidates.sort_unstable();
        candidates.dedup();
        let mut users = Vec::new();
        for (file_number, use_number) in candidates {
            let file = self.ordered[file_number];
            let mention = &file.survey.uses[use_number];
            if file.path != target.path && self.names_file(file, mention, target) {
                let is_sure = mention.how != How::Path
                    || target.exposure.offers_all()
                    || file.is_launcher()
                    || (file.language.is_some() && (mention.name.starts_with('.') || mention.access == Access::Load));
                users.push(User { file, mention, doubt: if is_sure { None } else { Some(Doubt::Text) } });
            }
        }
        users
    }

    /// Whether a use in `from` imports `target`, or spells its path.
    pub fn names_file(&self, from: &File, it: &Use, target: &File) -> bool {
        let (is_same_language, table) = (from.family() == target.family(), target.table());
        match &it.how {
            How::Path => self.spells_path(from, it, target),
            _ if !is_same_language => false,
            How::Module if table.declares_modules => it.name == module_name(target) && self.sees_private(from, target),
            How::Module => self.leads_to(from, &it.name, target),
            How::Import(module) => {
                table.packages_are_folders && it.name == module_name(target) && *module == target.survey.package
            }
            _ => false,
        }
    }

    fn spells_path(&self, from: &File, it: &Use, target: &File) -> bool {
        let table = target.table();
        let text = it.name.trim_end_matches(['.', ':']);
        let (text, is_entry_point) = text.split_once(':').map_or((text, false), |(module, _)| (module, true));
        let loads = from.family() == target.family() && (!from.survey.parsed || it.access == Access::Load);
        if from.uses_of(&it.name).iter().any(|it| it.how == How::Module) && self.settings.has_internal_code() {
            // The import itself says what it means.
            return false;
        }
        if target.exposure.is_removable() && target.imports().may_be_built_from(text, target.as_module()) {
            return true;
        }
        if text.contains('/') || extension(text) == extension(&target.path) {
            let tail = paths::join("", text);
            // Many folders have an `index.js`.
            if target.as_module().module_path == folder(&target.path)
                && !tail.contains('/')
                && target.exposure.is_removable()
            {
                return paths::join(folder(&from.path), text) == target.path;
            }
            // As `/settings`, which is an address.
            let is_address = text.starts_with('/') && extension(text).is_empty();
            above(&target.path, &tail).or(above(&tail, &target.path)).is_some()
                || (table.imports_are_paths && !is_address && self.leads_to(from, text, target))
        } else if table.imports_are_dotted && (text.contains('.') || is_entry_point || loads) {
            // `shop.cart.Cart` names `shop.cart` too.
            let mut modules = text.match_indices('.').map(|(at, _)| &text[..at]).chain([text]);
            modules.any(|module| self.leads_to(from, module, target))
        } else {
            text == module_name(target) && loads
        }
    }
}
