//! Which files an import means.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::resolve::{Meaning, Meanings};
use super::{File, View};
use crate::base::paths::{self, folder, last_segment};
use crate::project::imports::{self, Imports, ModuleFile, Resolution};
use crate::project::packages::Project;
use crate::syntax::survey::How;
use crate::syntax::tables::Language;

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

pub(super) fn parts(spelled: &str) -> impl Iterator<Item = &str> {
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
                let mut found = self.named_alike(from, module);
                found.retain(|file| self.leads_to(from, module, file));
                found
            }
        }
    }

    /// The files in the language of `from` that are called what `module` ends in.
    pub(super) fn named_alike(&self, from: &File, module: &str) -> Vec<&'a File> {
        let path = from.imports().only_meaning(&from.path, module);
        let path = path.as_deref().unwrap_or(module.trim_end_matches("/index"));
        let name = paths::file_name(path);
        let mut names = if from.table().imports_are_paths {
            vec![name, paths::without_extension(name)]
        } else {
            vec![last_segment(name)]
        };
        names.dedup();
        let named = names.into_iter().filter_map(|name| self.by_module_name.get(name)).flatten();
        named.copied().filter(|file| file.family() == from.family()).collect()
    }

    pub(super) fn files_of_module(&self, module_path: &str) -> &[&'a File] {
        self.by_module_path.get(module_path).map_or(&[], Vec::as_slice)
    }

    /// What an import of `module` gives. It is empty if that is surely no file of the project.
    pub(super) fn modules(&self, from: &File, module: &str) -> Meanings<'a> {
        let Resolution::Files(paths) = &*self.resolve(from, module) else {
            let mut found: Meanings = self.imported_by(from, module).into_iter().map(Meaning::Module).collect();
            if !found.is_empty() {
                found.push(Meaning::AnyTopLevel);
            }
            return found;
        };
        let meaning = |path: &String| match self.files.get(path.as_str()) {
            Some(file) if file.survey.parsed => Meaning::Module(file),
            _ if self.project.get(path).is_some_and(|it| it.language.is_none()) => Meaning::AnyMember,
            _ => Meaning::AnyTopLevel,
        };
        paths.iter().map(meaning).collect()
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
}
