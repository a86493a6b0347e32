//! JavaScript packages, from `package.json`, and the compiler's settings, from `tsconfig.json` and its like.

use std::collections::{HashMap, HashSet};
use std::sync::OnceLock;

use serde_json::Value;

use super::{Project, strings};
use crate::base::paths;

const DEPENDENCY_KEYS: [&str; 4] = ["dependencies", "devDependencies", "peerDependencies", "optionalDependencies"];
const MAIN_KEYS: [&str; 8] = ["source", "main", "module", "browser", "types", "typings", "svelte", "react-native"];
/// How far `extends` is followed.
const BASE_CONFIGS: usize = 8;

#[derive(Default)]
pub struct Packages {
    by_folder: HashMap<String, Package>,
    /// The folders of the packages of each name.
    by_name: HashMap<String, Vec<String>>,
    /// By folder, which may hold several.
    configs: HashMap<String, Vec<Config>>,
}

pub struct Package {
    pub folder: String,
    pub name: Option<String>,
    /// `"type": "module"`.
    pub is_module: bool,
    pub dependencies: HashSet<String>,
    /// What `main` and its like name, from the root.
    pub mains: Vec<String>,
    pub exports: Vec<Alias>,
    pub imports: Vec<Alias>,
    /// What `bin` names, from the root.
    pub programs: Vec<String>,
    /// It is not for a registry, or only for a host such as an editor.
    pub is_private: bool,
    /// It has a `files` list and no program, so its files are meant to be imported.
    pub lists_files: bool,
    /// The sources of its `main`, `exports` and `bin`.
    pub entry_points: OnceLock<HashSet<String>>,
    /// Whether the source of any file that it offers is known.
    pub is_understood: OnceLock<bool>,
}

/// A specifier, and the paths from the root that it stands for. Each may hold one `*`.
pub struct Alias {
    pub pattern: String,
    pub targets: Vec<String>,
}

/// All its folders are from the root.
#[derive(Default)]
pub struct Config {
    pub base_url: Option<String>,
    pub paths: Vec<Alias>,
    pub root_dir: Option<String>,
    pub out_dir: Option<String>,
    pub jsx: Option<String>,
    pub has_no_unused_locals: bool,
}

impl Alias {
    fn new(pattern: &str, targets: &Value, folder: &str) -> Alias {
        let targets = strings(targets).into_iter().map(|target| paths::join(folder, target)).collect();
        Alias { pattern: pattern.to_owned(), targets }
    }

    fn all(map: &Value, folder: &str) -> Vec<Alias> {
        map.as_object().into_iter().flatten().map(|(pattern, targets)| Alias::new(pattern, targets, folder)).collect()
    }

    /// The paths that `specifier` stands for, under any condition. None if it does not match.
    pub fn expand(&self, specifier: &str) -> Vec<String> {
        let wildcard = match self.pattern.split_once('*') {
            Some((start, end)) => specifier.strip_prefix(start).and_then(|rest| rest.strip_suffix(end)),
            None => (specifier == self.pattern).then_some(""),
        };
        let Some(wildcard) = wildcard else { return Vec::new() };
        self.targets.iter().map(|target| paths::join("", &target.replace('*', wildcard))).collect()
    }
}

pub(super) fn read_json(project: &Project, path: &str) -> Option<Value> {
    jsonc_parser::parse_to_serde_value(&project.read(path)?, &Default::default()).ok()
}

impl Package {
    fn new(folder: &str, manifest: &Value) -> Package {
        let exports = &manifest["exports"];
        let has_subpaths = exports.as_object().is_some_and(|map| map.keys().any(|key| key.starts_with('.')));
        let dependencies = DEPENDENCY_KEYS.iter().filter_map(|key| manifest[key].as_object()).flatten();
        Package {
            folder: folder.to_owned(),
            name: manifest["name"].as_str().map(str::to_owned),
            is_module: manifest["type"] == "module",
            dependencies: dependencies.map(|(name, _)| name.clone()).collect(),
            mains: MAIN_KEYS
                .iter()
                .filter_map(|key| manifest[key].as_str())
                .map(|it| paths::join(folder, it))
                .collect(),
            exports: if has_subpaths { Alias::all(exports, folder) } else { vec![Alias::new(".", exports, folder)] },
            imports: Alias::all(&manifest["imports"], folder),
            programs: strings(&manifest["bin"]).into_iter().map(|it| paths::join(folder, it)).collect(),
            is_private: (manifest["private"] == true && manifest["publishConfig"].is_null())
                || !manifest["engines"]["vscode"].is_null(),
            lists_files: manifest["files"].is_array() && manifest["bin"].is_null(),
            entry_points: OnceLock::new(),
            is_understood: OnceLock::new(),
        }
    }
}

impl Packages {
    pub(super) fn read(project: &Project) -> Packages {
        let mut packages = Packages::default();
        for path in project.named("package.json") {
            let Some(manifest) = read_json(project, path) else { continue };
            let package = Package::new(paths::folder(path), &manifest);
            if let Some(name) = &package.name {
                packages.by_name.entry(name.clone()).or_default().push(package.folder.clone());
            }
            packages.by_folder.insert(package.folder.clone(), package);
        }
        for file in &project.listed {
            let name = paths::file_name(&file.path);
            if (name.starts_with("tsconfig") || name.starts_with("jsconfig")) && name.ends_with(".json") {
                let mut config = Config::default();
                packages.read_config(project, &file.path, &mut config, BASE_CONFIGS);
                packages.configs.entry(paths::folder(&file.path).to_owned()).or_default().push(config);
            }
        }
        packages
    }

    /// Lays the file at `path` over those that it extends.
    fn read_config(&self, project: &Project, path: &str, config: &mut Config, hops: usize) {
        let Some(settings) = read_json(project, path).filter(|_| hops > 0) else { return };
        let folder = paths::folder(path);
        for base in strings(&settings["extends"]) {
            let (name, subpath) = split_specifier(base);
            let base = match self.named(name).next() {
                Some(package) => paths::join(&package.folder, subpath),
                None => paths::join(folder, base),
            };
            let spellings = [base.clone(), format!("{base}.json"), format!("{base}/tsconfig.json")];
            if let Some(base) = spellings.iter().find(|path| project.exists(path)) {
                self.read_config(project, base, config, hops - 1);
            }
        }
        let options = &settings["compilerOptions"];
        let located = |key: &str| options[key].as_str().map(|relative| paths::join(folder, relative));
        config.base_url = located("baseUrl").or(config.base_url.take());
        config.root_dir = located("rootDir").or(config.root_dir.take());
        config.out_dir = located("outDir").or(config.out_dir.take());
        config.jsx = options["jsx"].as_str().map(str::to_owned).or(config.jsx.take());
        config.has_no_unused_locals = options["noUnusedLocals"].as_bool().unwrap_or(config.has_no_unused_locals);
        if options["paths"].is_object() {
            config.paths = Alias::all(&options["paths"], config.base_url.as_deref().unwrap_or(folder));
        }
    }

    pub fn at(&self, folder: &str) -> Option<&Package> {
        self.by_folder.get(folder)
    }

    pub fn named(&self, name: &str) -> impl Iterator<Item = &Package> {
        self.by_name.get(name).into_iter().flatten().filter_map(|folder| self.at(folder))
    }

    /// From the inside out.
    pub fn around<'a>(&'a self, path: &'a str) -> impl Iterator<Item = &'a Package> {
        paths::folders_around(path).filter_map(|folder| self.at(folder))
    }

    /// Which of them applies takes the build's command to know, so all count.
    pub fn configs_around<'a>(&'a self, path: &'a str) -> impl Iterator<Item = &'a Config> {
        paths::folders_around(path).filter_map(|folder| self.configs.get(folder)).flatten()
    }

    pub fn configs(&self) -> impl Iterator<Item = &Config> {
        self.configs.values().flatten()
    }
}

/// `@shop/ui` and `button` for `@shop/ui/button`.
pub fn split_specifier(specifier: &str) -> (&str, &str) {
    match specifier.match_indices('/').nth(usize::from(specifier.starts_with('@'))) {
        Some((at, _)) => (&specifier[..at], &specifier[at + 1..]),
        None => (specifier, ""),
    }
}
