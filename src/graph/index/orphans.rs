//! Files that nothing loads, and groups of files that only load each other.

use std::collections::HashMap;

use super::{File, User, View, module_name};
use crate::syntax::javascript::components::pascal_case;
use crate::syntax::survey::{Access, How, Level, Part, Site, Use, Visibility};
use crate::syntax::tables::is_component;

pub struct Orphan<'a> {
    pub file: &'a File,
    /// The places in the result of those that load it. It can only go with them.
    pub loaded_by: Vec<usize>,
}

impl File {
    /// The type checker reads such a file although nothing imports it.
    pub fn adds_types(&self) -> bool {
        let text = &self.survey.text;
        self.table().imports_are_paths && (text.starts_with("declare ") || text.contains("\ndeclare "))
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
        let is_guarded =
            ["__main__", "require.main", "import.meta.main", "process.argv"].iter().any(|it| survey.text.contains(it));
        let is_global = || top().any(|it| it.ambient && !self.table().global_objects.is_empty());
        !is_component(self.path.as_ref()) && (survey.text.starts_with("#!") || is_guarded || is_global() || runs())
    }
}

impl<'a> View<'a> {
    /// The uses of a file with no import: those of a build that imports names and components by itself.
    fn implicit_importers(&self, target: &File) -> Vec<User<'a>> {
        let own = pascal_case(module_name(target).split('.').next().unwrap_or_default());
        let is_component = is_component(target.path.as_ref());
        let exports = target.items().filter(|it| it.level == Level::Module && it.visibility >= Visibility::Internal);
        let mut names: Vec<_> = exports.filter(|it| it.import.is_none()).map(|it| it.get().name.as_str()).collect();
        let camel = own.get(..1).map(|first| first.to_lowercase() + &own[1..]).unwrap_or_default();
        if is_component {
            // Its folders may come before its name: `<ShopBadge>` for `shop/Badge.vue`.
            names.extend(self.tags().iter().map(String::as_str).filter(|tag| tag.ends_with(&own)));
            names.push(module_name(target));
        } else if target.survey.text.contains("export default") {
            names.extend([own.as_str(), camel.as_str()]);
        }
        let mut users = Vec::new();
        for (file, mention) in names.iter().filter_map(|name| self.outward.get(name)).flatten() {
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

    /// All that may load `target`, by its name or by what it defines.
    pub fn loaders_of(&self, target: &File) -> Vec<User<'a>> {
        let (mut users, table) = (self.importers(target), target.table());
        if table.imports_are_paths {
            users.extend(self.implicit_importers(target));
        }
        users.extend(self.declaring_macros(target));
        users.extend(self.namers(target));
        users
    }

    /// The strings that have the name of a Python module. One may name a class by the package that hands it on, or
    /// rely on a search path that only a run sets up.
    pub(super) fn namers(&self, target: &File) -> Vec<User<'a>> {
        let named = self.outward.get(module_name(target)).filter(|_| target.table().imports_are_dotted);
        let texts =
            named.into_iter().flatten().filter(|(file, it)| matches!(it.how, How::Text(_)) && file.path != target.path);
        texts.map(|&(file, mention)| User { file, mention, doubt: None }).collect()
    }

    /// The places where a macro may make the `mod` line of `target`.
    pub fn declaring_macros(&self, target: &File) -> Vec<User<'a>> {
        let named = self.outward.get(module_name(target)).filter(|_| target.table().declares_modules);
        let is_in_macro = |it: &Use| matches!(it.how, How::Argument | How::Macro | How::Unparsed);
        let in_macros = named.into_iter().flatten().filter(|(_, mention)| is_in_macro(mention));
        in_macros.map(|&(file, mention)| User { file, mention, doubt: None }).collect()
    }

    /// Whether only an import can put the file to use. The languages whose packages are folders have no such files.
    pub fn needs_import(&self, file: &File) -> bool {
        file.exposure.is_removable()
            && file.survey.parsed
            && !file.table().packages_are_folders
            && !file.imports().starts_build(self.project, file.as_module())
            && !file.may_be_script()
            && !file.adds_types()
            && self.pattern_loader(file).is_none()
    }

    /// The `candidates` that no other file loads.
    pub fn orphans<'c>(&self, candidates: &[&'c File]) -> Vec<Orphan<'c>> {
        let numbers: HashMap<_, _> = candidates.iter().zip(0..).map(|(file, number)| (&file.path, number)).collect();
        // For each, the candidates that load it. `None` once live code does.
        let loaders = |file: &&File| -> Option<Vec<usize>> {
            self.loaders_of(file).iter().map(|user| numbers.get(&user.file.path).copied()).collect()
        };
        let states = self.workers.map(candidates, loaders);
        let mut loads = vec![Vec::new(); candidates.len()];
        for (target, loaders) in states.iter().enumerate() {
            for &loader in loaders.iter().flatten() {
                loads[loader].push(target);
            }
        }
        let mut is_live = vec![false; candidates.len()];
        let mut pending: Vec<_> = (0..states.len()).filter(|&number| states[number].is_none()).collect();
        while let Some(number) = pending.pop() {
            if !std::mem::replace(&mut is_live[number], true) {
                pending.extend(&loads[number]);
            }
        }
        let dead: Vec<_> = (0..candidates.len()).filter(|&number| !is_live[number]).collect();
        let orphan = |&number: &usize| Orphan {
            file: candidates[number],
            loaded_by: states[number].iter().flatten().filter_map(|it| dead.binary_search(it).ok()).collect(),
        };
        dead.iter().map(orphan).collect()
    }
}
