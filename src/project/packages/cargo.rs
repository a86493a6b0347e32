//! A project's crates, and what must be known of their modules before any file is parsed.

use std::collections::{HashMap, HashSet};
use std::sync::{LazyLock, OnceLock};

use regex::Regex;
use rustc_hash::FxHashSet;

use super::Project;
use crate::base::paths;

const TARGET_LISTS: [&str; 4] = ["bin", "test", "example", "bench"];

pub struct Crates {
    /// The crate roots that a `Cargo.toml` names by their path.
    pub roots: HashSet<String>,
    pub mounts: Vec<Mount>,
    /// What paths into the project's own crates start with.
    pub names: HashSet<String>,
    /// Those that hold a `Cargo.toml`.
    folders: FxHashSet<String>,
    modules: OnceLock<Modules>,
}

/// A `#[path = "…"] mod …;`, or an `include!("…")`.
pub struct Mount {
    pub parent: String,
    pub child: String,
}

/// How far modules can be seen. It is read from the text, so that it includes the lines within macros.
#[derive(Default)]
pub struct Modules {
    /// By the declaring file and the name, whether every `mod` line for it is private.
    is_private: HashMap<(String, String), bool>,
    /// The words of all re-exports, and of the imports that give something another name.
    reexported: HashSet<String>,
}

impl Modules {
    /// What stands for a macro's argument in a re-export.
    const ANY: &str = "$";

    fn read(project: &Project) -> Modules {
        // Three searches, so that the word "use" in a comment cannot swallow a line that matters.
        let [declarations, reexports, imports] = [
            r"(?-u)(\bpub\s+|\$\w+\s+)?\bmod\s+(\w+)\s*;",
            r"(?-u:\bpub\s+|\$\w+\s+)use\s([^;]*)",
            r"(?-u:\b)use\s[^;]*",
        ]
        .map(|pattern| Regex::new(pattern).expect("the pattern is valid"));
        let mut modules = Modules::default();
        for file in project.listed.iter().filter(|file| file.path.ends_with(".rs")) {
            let text = project.read(&file.path).unwrap_or_default();
            for line in declarations.captures_iter(&text) {
                let is_private = modules.is_private.entry((file.path.clone(), line[2].to_owned())).or_insert(true);
                *is_private &= line.get(1).is_none();
            }
            for line in reexports.captures_iter(&text) {
                modules.note_reexport(&line[1]);
            }
            for line in imports.find_iter(&text).filter(|line| line.as_str().contains(" as ")) {
                modules.note_reexport(line.as_str());
            }
        }
        modules
    }

    fn note_reexport(&mut self, paths: &str) {
        let paths = paths.replace("$crate", "");
        if paths.contains(Self::ANY) {
            self.reexported.insert(Self::ANY.to_owned());
        }
        self.reexported.extend(paths.split(|c: char| !c.is_alphanumeric() && c != '_').map(str::to_owned));
    }

    pub fn is_private(&self, declaring_file: &str, name: &str) -> bool {
        self.is_private.get(&(declaring_file.to_owned(), name.to_owned())) == Some(&true)
    }

    pub fn may_be_reexported(&self, name: &str) -> bool {
        self.reexported.contains(name) || self.reexported.contains(Self::ANY)
    }
}

impl Crates {
    pub(super) fn read(project: &Project) -> Crates {
        let name = |path| Some(project.read_toml(path)?["package"]["name"].as_str()?.replace('-', "_"));
        let names = project.named("Cargo.toml").filter_map(name).collect();
        let folders = project.named("Cargo.toml").map(|path| paths::folder(path).to_owned()).collect();
        Crates { roots: roots(project), mounts: mounts(project), names, folders, modules: OnceLock::new() }
    }

    pub fn modules(&self, project: &Project) -> &Modules {
        self.modules.get_or_init(|| Modules::read(project))
    }

    /// The folder of the package that holds `path`.
    pub fn folder_of<'p>(&self, path: &'p str) -> Option<&'p str> {
        paths::folders_around(path).find(|folder| self.folders.contains(*folder))
    }
}

fn roots(project: &Project) -> HashSet<String> {
    let mut roots = HashSet::new();
    for path in project.named("Cargo.toml") {
        let Some(manifest) = project.read_toml(path) else { continue };
        let listed = TARGET_LISTS.iter().filter_map(|list| manifest[list].as_array()).flatten();
        let named = listed.chain([&manifest["lib"]]).map(|target| &target["path"]);
        for root in named.chain([&manifest["package"]["build"]]).filter_map(|it| it.as_str()) {
            roots.insert(paths::join(paths::folder(path), root));
        }
    }
    roots
}

fn mounts(project: &Project) -> Vec<Mount> {
    static MOUNT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?-u:\b)(?:path *= *|include! *\( *)"([^"]+\.rs)""#).expect("the pattern is valid")
    });
    let mut mounts = Vec::new();
    for file in project.listed.iter().filter(|file| file.path.ends_with(".rs")) {
        let Some(text) = project.read(&file.path).filter(|text| text.contains(".rs\"")) else { continue };
        for found in MOUNT.captures_iter(&text) {
            let child = paths::join(paths::folder(&file.path), &found[1]);
            mounts.push(Mount { parent: file.path.clone(), child });
        }
    }
    mounts
}
