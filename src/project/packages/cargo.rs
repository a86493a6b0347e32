//! A project's crates, and what must be known of their modules before any file is parsed.

use std::collections::{HashMap, HashSet};
use std::sync::OnceLock;

use rustc_hash::FxHashSet;

use super::Project;
use crate::base::paths;
use crate::syntax::rust::lexed;

const TARGET_LISTS: [&str; 4] = ["bin", "test", "example", "bench"];
const DEPENDENCY_LISTS: [&str; 4] =
    ["/dependencies", "/dev-dependencies", "/build-dependencies", "/workspace/dependencies"];

pub struct Crates {
    /// The crate roots that a `Cargo.toml` names by their path.
    pub roots: HashSet<String>,
    pub mounts: Vec<Mount>,
    /// The roots of the project's own libraries, by what paths into them start with.
    pub libraries: HashMap<String, String>,
    /// By package, the name of its library where that is another.
    pub library_names: HashMap<String, String>,
    /// What paths into other people's crates start with.
    pub outside: HashSet<String>,
    /// Those that hold a `Cargo.toml`.
    folders: FxHashSet<String>,
    modules: OnceLock<Modules>,
}

/// A `#[path = "…"] mod …;`, or an `include!("…")`.
pub struct Mount {
    pub parent: String,
    pub child: String,
}

/// How far modules can be seen.
#[derive(Default)]
pub struct Modules {
    /// The declaring file and the name of each module all of whose `mod` lines are private.
    private: HashSet<(String, String)>,
    /// The words of all re-exports, and of the imports that give something another name.
    reexported: HashSet<String>,
    /// A macro re-exports its argument.
    reexports_anything: bool,
}

impl Modules {
    fn read(project: &Project) -> Modules {
        let mut modules = Modules::default();
        for file in project.listed.iter().filter(|file| file.path.ends_with(".rs")) {
            let text = project.read(&file.path).unwrap_or_default();
            let lines = lexed::module_lines(&text);
            let private = lines.private.iter().filter(|name| !lines.public.contains(name));
            modules.private.extend(private.map(|name| (file.path.clone(), (*name).to_owned())));
            modules.reexported.extend(lines.reexported.into_iter().map(str::to_owned));
            modules.reexports_anything |= lines.reexports_argument;
        }
        modules
    }

    pub fn is_private(&self, declaring_file: &str, name: &str) -> bool {
        self.private.contains(&(declaring_file.to_owned(), name.to_owned()))
    }

    pub fn may_be_reexported(&self, name: &str) -> bool {
        self.reexported.contains(name) || self.reexports_anything
    }
}

impl Crates {
    pub(super) fn read(project: &Project) -> Crates {
        let (mut libraries, mut outside, mut own) = (HashMap::new(), HashSet::new(), HashSet::new());
        let mut library_names = HashMap::new();
        for path in project.named("Cargo.toml") {
            let Some(manifest) = project.read_toml(path) else { continue };
            if let Some(name) = manifest["lib"]["name"].as_str().or(manifest["package"]["name"].as_str()) {
                let root = manifest["lib"]["path"].as_str().unwrap_or("src/lib.rs");
                libraries.insert(name.replace('-', "_"), paths::join(paths::folder(path), root));
            }
            if let Some((package, library)) = manifest["package"]["name"].as_str().zip(manifest["lib"]["name"].as_str())
            {
                library_names.insert(package.to_owned(), library.to_owned());
            }
            for list in DEPENDENCY_LISTS.iter().filter_map(|list| manifest.pointer(list)?.as_object()) {
                for (name, source) in list {
                    // One that is renamed may be the project's own too.
                    let is_outside = source["path"].is_null() && source["package"].is_null();
                    if is_outside { &mut outside } else { &mut own }.insert(name.replace('-', "_"));
                }
            }
        }
        outside.retain(|name| !own.contains(name));
        let folders = project.named("Cargo.toml").map(|path| paths::folder(path).to_owned()).collect();
        Crates {
            roots: roots(project),
            mounts: mounts(project),
            libraries,
            library_names,
            outside,
            folders,
            modules: OnceLock::new(),
        }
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
    let mut mounts = Vec::new();
    for file in project.listed.iter().filter(|file| file.path.ends_with(".rs")) {
        let Some(text) = project.read(&file.path).filter(|text| text.contains(".rs\"")) else { continue };
        for mounted in lexed::mounted_files(&text) {
            let child = paths::join(paths::folder(&file.path), mounted);
            mounts.push(Mount { parent: file.path.clone(), child });
        }
    }
    mounts
}
