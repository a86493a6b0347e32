//! The project's files, and what its manifests say about them: packages, source roots and dependencies.
//!
//! Each kind of manifest is read when it is first asked for. One that does not parse says nothing, and is listed as broken.

pub mod cargo;
pub mod frameworks;
pub mod go;
pub mod installed;
pub mod locks;
pub mod manifest;
mod manifest_edits;
pub mod node;
pub mod python;
mod resolver;
mod submodules;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use rustc_hash::FxHashMap;

use super::scan::Listed;
use crate::base::{paths, text};
use crate::syntax::tables::Language;
use crate::syntax::tables::frameworks::Framework;

#[derive(Default)]
pub struct Project {
    /// Sorted by path.
    pub listed: Vec<Listed>,
    /// By path, the place in `listed`.
    places: OnceLock<FxHashMap<String, usize>>,
    cargo: OnceLock<cargo::Crates>,
    go: OnceLock<Vec<go::Module>>,
    node: OnceLock<node::Packages>,
    python: OnceLock<python::Modules>,
    frameworks: OnceLock<Vec<frameworks::Active>>,
    broken_manifests: OnceLock<Vec<String>>,
    missing_submodules: OnceLock<Vec<submodules::Missing>>,
    answers: Mutex<HashMap<String, Arc<OnceLock<Option<bool>>>>>,
    /// By the folder of an installed package.
    installed: Mutex<HashMap<PathBuf, Option<Arc<installed::Words>>>>,
}

impl Project {
    pub fn new(listed: Vec<Listed>) -> Project {
        Project { listed, ..Project::default() }
    }

    pub fn cargo(&self) -> &cargo::Crates {
        self.cargo.get_or_init(|| cargo::Crates::read(self))
    }

    pub fn go(&self) -> &[go::Module] {
        self.go.get_or_init(|| go::modules(self))
    }

    pub fn node(&self) -> &node::Packages {
        self.node.get_or_init(|| node::Packages::read(self))
    }

    pub fn python(&self) -> &python::Modules {
        self.python.get_or_init(|| python::Modules::read(self))
    }

    /// Those of one language. `own` are those of the settings.
    pub fn frameworks<'a>(
        &'a self,
        own: &[Framework],
        language: &'a Language,
    ) -> impl Iterator<Item = &'a frameworks::Active> + use<'a> {
        let all = self.frameworks.get_or_init(|| frameworks::detect(self, own));
        all.iter().filter(|active| active.framework.language == language.family().name())
    }

    /// The paths of those that do not parse, as in the middle of a merge.
    pub fn broken_manifests(&self) -> &[String] {
        self.broken_manifests.get_or_init(|| {
            let is_broken = |path: &&String| match manifest::Format::of(path) {
                Some(manifest::Format::Npm) => node::read_json(self, path).is_none_or(|it| !it.is_object()),
                Some(manifest::Format::Cargo | manifest::Format::Pyproject) => self.read_toml(path).is_none(),
                Some(manifest::Format::Requirements | manifest::Format::GoMod) | None => false,
            };
            self.listed.iter().map(|file| &file.path).filter(is_broken).cloned().collect()
        })
    }

    pub fn missing_submodules(&self) -> &[submodules::Missing] {
        self.missing_submodules.get_or_init(|| submodules::missing(self))
    }

    /// Whether a manifest that could say who uses the file does not parse, or code that could use it is missing.
    pub fn has_unknown_users(&self, path: &str, language: &Language) -> bool {
        let is_under = |manifest: &String| {
            manifest::Format::of(manifest).is_some_and(|format| format.language() == language.family().name())
                && paths::below(path, paths::folder(manifest)).is_some()
        };
        self.broken_manifests().iter().any(is_under)
            || self.missing_submodules().iter().any(|submodule| submodule.may_use(path, language))
    }

    /// The answer to a question about the manifests that is asked for many files.
    pub fn remember(&self, question: &str, answer: impl FnOnce() -> Option<bool>) -> Option<bool> {
        let answers = || self.answers.lock().unwrap_or_else(PoisonError::into_inner);
        let cell = answers().entry(question.to_owned()).or_default().clone();
        *cell.get_or_init(answer)
    }

    pub fn get(&self, path: &str) -> Option<&Listed> {
        let places = self.places.get_or_init(|| self.listed.iter().map(|file| file.path.clone()).zip(0..).collect());
        Some(&self.listed[*places.get(path)?])
    }

    pub fn exists(&self, path: &str) -> bool {
        self.get(path).is_some()
    }

    /// Whether a package starts in this folder.
    pub fn has_manifest(&self, folder: &str) -> bool {
        crate::syntax::tables::COMMON
            .manifests
            .iter()
            .any(|name| name != "tsconfig.json" && self.exists(&paths::join(folder, name)))
    }

    /// The paths that start with `prefix`.
    pub fn starting_with<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = &'a str> {
        let first = self.listed.partition_point(|file| file.path.as_str() < prefix);
        self.listed[first..].iter().map(|file| file.path.as_str()).take_while(move |path| path.starts_with(prefix))
    }

    pub fn read(&self, path: &str) -> Option<String> {
        text::read_file(&self.get(path)?.location).ok()
    }

    /// The `package.json` of an installed dependency of the manifest at `path`.
    pub fn installed(&self, path: &str, name: &str) -> Option<String> {
        let mut folders = self.get(path)?.location.ancestors().skip(1).take(path.matches('/').count() + 1);
        folders.find_map(|folder| text::read_file(&folder.join("node_modules").join(name).join("package.json")).ok())
    }

    /// The paths of the files of this name, in any folder.
    fn named<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.listed.iter().map(|file| file.path.as_str()).filter(move |path| paths::file_name(path) == name)
    }

    pub fn read_toml(&self, path: &str) -> Option<serde_json::Value> {
        toml::from_str(&self.read(path)?).ok()
    }
}

/// All the strings in a value, however deep.
fn strings(value: &serde_json::Value) -> Vec<&str> {
    match value {
        serde_json::Value::String(text) => vec![text],
        serde_json::Value::Array(items) => items.iter().flat_map(strings).collect(),
        serde_json::Value::Object(fields) => fields.values().flat_map(strings).collect(),
        _ => Vec::new(),
    }
}

#[cfg(test)]
impl Project {
    /// A project of these files, which stays readable for as long as its folder does.
    pub fn of(files: &[(&str, &str)]) -> (Project, tempfile::TempDir) {
        let folder = tempfile::tempdir().unwrap();
        let mut listed = Vec::new();
        for (path, content) in files {
            let location = folder.path().join(path);
            std::fs::create_dir_all(location.parent().unwrap()).unwrap();
            std::fs::write(&location, content).unwrap();
            let language = crate::syntax::tables::Language::by_extension(&location);
            listed.push(Listed { path: (*path).to_owned(), location, language, is_tracked: true });
        }
        listed.sort_by(|a, b| a.path.cmp(&b.path));
        (Project::new(listed), folder)
    }
}
