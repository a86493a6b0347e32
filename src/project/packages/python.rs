//! The names by which Python files are imported, from their source roots.

use std::collections::{HashMap, HashSet};

use super::{Project, strings};
use crate::base::paths;

/// Where a `pyproject.toml` names source roots.
const ROOT_KEYS: [&str; 5] = [
    "/tool/setuptools/packages/find/where",
    "/tool/setuptools/package-dir/",
    "/tool/pytest/ini_options/pythonpath",
    "/tool/pytest/pythonpath",
    "/tool/maturin/python-source",
];

pub struct Modules {
    /// By dotted name. Several roots may hold one name.
    files: HashMap<String, Vec<String>>,
    /// The dotted names of the folders that hold them.
    folders: HashSet<String>,
}

impl Modules {
    pub(super) fn read(project: &Project) -> Modules {
        let declared = declared_roots(project);
        // Any folder that is no package may be on `sys.path`.
        let is_root = |folder: &str| {
            folder.is_empty()
                || paths::file_name(folder) == "src"
                || declared.contains(folder)
                || !project.exists(&format!("{folder}/__init__.py"))
        };
        let mut files: HashMap<_, Vec<_>> = HashMap::new();
        for file in project.listed.iter().filter(|file| file.language.is_some_and(|it| it.name() == "python")) {
            let module = paths::without_extension(&file.path);
            let module = module.strip_suffix("/__init__").unwrap_or(module);
            for root in paths::folders_around(module).filter(|folder| is_root(folder)) {
                let name = paths::below(module, root).unwrap_or(module).replace('/', ".");
                files.entry(name).or_default().push(file.path.clone());
            }
        }
        let folders = files.keys().flat_map(|name| name.match_indices('.').map(|(at, _)| name[..at].to_owned()));
        Modules { folders: folders.collect(), files }
    }

    pub fn is_folder(&self, name: &str) -> bool {
        self.folders.contains(name)
    }

    pub fn named(&self, name: &str) -> &[String] {
        self.files.get(name).map_or(&[], Vec::as_slice)
    }
}

fn declared_roots(project: &Project) -> HashSet<String> {
    let mut roots = HashSet::new();
    for path in project.named("pyproject.toml") {
        let Some(manifest) = project.read_toml(path) else { continue };
        let poetry = manifest.pointer("/tool/poetry/packages").and_then(|it| it.as_array()).into_iter().flatten();
        let values = ROOT_KEYS.iter().filter_map(|key| manifest.pointer(key)).chain(poetry.map(|it| &it["from"]));
        roots.extend(values.flat_map(strings).map(|root| paths::join(paths::folder(path), root)));
    }
    roots
}
