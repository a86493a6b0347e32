//! Which file an import or a path means, and which places import a file.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::{File, User, View};
use crate::base::paths::{self, above, extension, folder, last_segment};
use crate::project::imports::{self, Imports, ModuleFile, Resolution};
use crate::project::packages::Project;
use crate::project::packages::node::split_specifier;
use crate::syntax::survey::{Access, How, Use};
use crate::syntax::tables::Language;

/// The uses that may name a file, as numbers of a file and of a use in it. The key is the path that an import resolves
/// to, or else each part of what it spells.
pub(super) type FileUses = FxHashMap<String, Vec<(usize, usize)>>;

/// The name that a file is imported by.
pub fn module_name(file: &File) -> &str {
    paths::file_name(file.as_module().module_path)
}

/// The path without its extension, or the folder that the file stands for.
pub(super) fn module_path<'a>(path: &'a str, family: Option<&Language>) -> &'a str {
    let stands_for_folder =
        family.is_some_and(|it| it.references().folder_files.iter().any(|name| name == paths::stem(path)));
    if stands_for_folder { folder(path) } else { paths::without_extension(path) }
}

fn parts(spelled: &str) -> impl Iterator<Item = &str> {
    spelled.split(['/', '.', ':', '?'])
}

impl File {
    pub fn as_module(&self) -> ModuleFile<'_> {
        ModuleFile {
            path: &self.path,
            module_path: &self.path[..self.module_path_length],
            package: &self.survey.package,
        }
    }

    pub fn imports(&self) -> &'static dyn Imports {
        imports::of(self.language)
    }

    /// By the modules that it imports.
    pub(super) fn resolutions(&self, project: &Project) -> &FxHashMap<String, Resolution> {
        self.resolutions.get_or_init(|| {
            let imported = self.survey.uses.iter().filter(|it| it.how == How::Module);
            imported.map(|it| (it.name.to_string(), self.imports().resolve(project, &self.path, &it.name))).collect()
        })
    }
}

impl<'a> View<'a> {
    /// What `module` means in `from`, by the rules of that file's language.
    pub fn resolve<'f>(&self, from: &'f File, module: &str) -> Cow<'f, Resolution> {
        match from.resolutions(self.project).get(module) {
            Some(known) => Cow::Borrowed(known),
            None => Cow::Owned(from.imports().resolve(self.project, &from.path, module)),
        }
    }

    /// Whether `module`, as written in `from`, may be `target`.
    pub fn leads_to(&self, from: &File, module: &str, target: &File) -> bool {
        let resolution = if from.family() == target.family() {
            self.resolve(from, module)
        } else {
            Cow::Owned(target.imports().resolve(self.project, &from.path, module))
        };
        // A file that the change creates is in no listing yet.
        match &*resolution {
            Resolution::Files(files) if files.binary_search(&target.path).is_ok() => true,
            Resolution::Files(_) if self.project.exists(&target.path) => false,
            Resolution::External => false,
            Resolution::Files(_) | Resolution::Unresolved => {
                target.imports().may_mean(self.project, from.as_module(), module, target.as_module())
            }
        }
    }

    /// The loaded files that `module`, as written in `from`, may be.
    pub fn imported_by(&self, from: &File, module: &str) -> Vec<&'a File> {
        match &*self.resolve(from, module) {
            Resolution::Files(paths) => {
                paths.iter().filter_map(|path| self.files.get(path.as_str()).copied()).collect()
            }
            Resolution::External => Vec::new(),
            Resolution::Unresolved => {
                let is_meant = |file: &&File| {
                    let is_named = parts(module_name(file)).all(|part| module.contains(part));
                    file.family() == from.family() && is_named && self.leads_to(from, module, file)
                };
                self.files.values().copied().filter(is_meant).collect()
            }
        }
    }

    /// Whether `other` can use what `home` keeps to its package or module.
    pub(super) fn sees_private(&self, home: &File, other: &File) -> bool {
        home.imports().sees_private(self.project, home.as_module(), other.as_module())
    }

    /// Whether the qualifier `of`, as written in `from`, may be the module `target`.
    pub(super) fn names_module(&self, from: &File, of: &str, target: &File) -> bool {
        if of.is_empty() || target.table().is_self(of) && !target.table().declares_modules {
            return false;
        }
        let mut imports = self.definitions_in(from, of).iter().filter_map(|it| it.get().import.as_ref());
        // Where an import names a folder, a file's own name is no qualifier.
        (!target.table().packages_are_folders && last_segment(of) == module_name(target))
            || (!target.table().imports_are_paths && self.leads_to(from, of, target))
            || imports.any(|import| match &import.name {
                Some(name) if name != "default" => {
                    let dot = if import.module.ends_with('.') { "" } else { "." };
                    self.leads_to(from, &format!("{}{dot}{name}", import.module), target)
                }
                _ => self.leads_to(from, &import.module, target),
            })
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
                users.push(User { file, mention, doubt: None });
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
            above(&target.path, &tail).or(above(&tail, &target.path)).is_some()
                || (table.imports_are_paths && self.leads_to(from, text, target))
        } else if table.imports_are_dotted && (text.contains('.') || is_entry_point || loads) {
            // `shop.cart.Cart` names `shop.cart` too.
            let mut modules = text.match_indices('.').map(|(at, _)| &text[..at]).chain([text]);
            modules.any(|module| self.leads_to(from, module, target))
        } else {
            text == module_name(target) && loads
        }
    }
}
