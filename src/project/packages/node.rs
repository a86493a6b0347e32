//! JavaScript packages, from `package.json`, and the compiler's settings, from `tsconfig.json` and its like.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::{Arc, OnceLock};

use oxc_resolver::TsConfig;
use serde_json::Value;

use super::resolver::Resolver;
use super::{Project, strings};
use crate::base::paths;

const DEPENDENCY_KEYS: [&str; 4] = ["dependencies", "devDependencies", "peerDependencies", "optionalDependencies"];
const MAIN_KEYS: [&str; 8] = ["source", "main", "module", "browser", "types", "typings", "svelte", "react-native"];

pub struct Packages {
    pub resolver: Resolver,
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
    /// What `exports` names, from the root. Each may hold a `*`.
    pub exports: Vec<String>,
    /// The keys of `imports`, such as `#db/*`.
    pub imports: Vec<String>,
    /// Each set of conditions under which `exports` or `imports` has a target.
    pub conditions: BTreeSet<Vec<String>>,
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

/// A `tsconfig.json` or its like, laid over those that it extends. Its folders are from the root.
pub struct Config {
    pub resolved: Arc<TsConfig>,
    pub root_dir: Option<String>,
    pub out_dir: Option<String>,
    pub has_no_unused_locals: bool,
}

impl Config {
    fn read(project: &Project, resolver: &Resolver, path: &str) -> Option<Config> {
        let resolved = resolver.tsconfig(path)?;
        let out_dir = resolved.compiler_options.out_dir.as_ref().map(|it| resolver.in_project(it));
        // The resolver has no use for these two.
        let (mut root_dir, mut no_unused_locals) = (None, None);
        let bases = resolved.extended_paths().iter().map(|base| resolver.in_project(base));
        for file in std::iter::once(path.to_owned()).chain(bases) {
            let options = &read_json(project, &file).unwrap_or_default()["compilerOptions"];
            root_dir = root_dir.or(options["rootDir"].as_str().map(|it| paths::join(paths::folder(&file), it)));
            no_unused_locals = no_unused_locals.or(options["noUnusedLocals"].as_bool());
        }
        Some(Config { resolved, root_dir, out_dir, has_no_unused_locals: no_unused_locals == Some(true) })
    }
}

/// Adds the conditions on the way to each target of an `exports` or `imports`.
fn gather_conditions(targets: &Value, outer: &[String], found: &mut BTreeSet<Vec<String>>) {
    match targets {
        Value::Object(map) => {
            for (key, inner) in map {
                let is_condition = !key.starts_with(['.', '#']) && key != "default";
                let own = if is_condition { std::slice::from_ref(key) } else { &[] };
                gather_conditions(inner, &[outer, own].concat(), found);
            }
        }
        Value::Array(fallbacks) => fallbacks.iter().for_each(|inner| gather_conditions(inner, outer, found)),
        Value::String(_) => found.extend([outer.to_vec()]),
        _ => {}
    }
}

pub(super) fn read_json(project: &Project, path: &str) -> Option<Value> {
    jsonc_parser::parse_to_serde_value(&project.read(path)?, &Default::default()).ok()
}

impl Package {
    fn new(folder: &str, manifest: &Value) -> Package {
        let mut conditions = BTreeSet::new();
        gather_conditions(&manifest["exports"], &[], &mut conditions);
        gather_conditions(&manifest["imports"], &[], &mut conditions);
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
            exports: strings(&manifest["exports"]).into_iter().map(|it| paths::join(folder, it)).collect(),
            imports: manifest["imports"].as_object().into_iter().flatten().map(|(key, _)| key.clone()).collect(),
            conditions,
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
        let (mut by_folder, mut by_name) = (HashMap::new(), HashMap::<_, Vec<_>>::new());
        for path in project.named("package.json") {
            let Some(manifest) = read_json(project, path) else { continue };
            let package = Package::new(paths::folder(path), &manifest);
            if let Some(name) = &package.name {
                by_name.entry(name.clone()).or_default().push(package.folder.clone());
            }
            by_folder.insert(package.folder.clone(), package);
        }
        let named = by_name.iter().map(|(name, folders)| (name.clone(), folders[0].clone())).collect();
        let resolver = Resolver::new(project, named, by_folder.values().flat_map(|it| it.conditions.clone()).collect());
        let mut configs = HashMap::<_, Vec<_>>::new();
        for file in &project.listed {
            let name = paths::file_name(&file.path);
            if (name.starts_with("tsconfig") || name.starts_with("jsconfig")) && name.ends_with(".json") {
                configs
                    .entry(paths::folder(&file.path).to_owned())
                    .or_default()
                    .extend(Config::read(project, &resolver, &file.path));
            }
        }
        Packages { resolver, by_folder, by_name, configs }
    }

    pub fn at(&self, folder: &str) -> Option<&Package> {
        self.by_folder.get(folder)
    }

    pub fn named(&self, name: &str) -> impl Iterator<Item = &Package> {
        self.by_name.get(name).into_iter().flatten().filter_map(|folder| self.at(folder))
    }

    /// Whether a package of the project depends on this one.
    pub fn is_needed(&self, name: &str) -> bool {
        self.by_folder.values().any(|it| it.dependencies.contains(name))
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
