//! oxc_resolver, on the files that the project lists. So nothing need be installed or built, and what git ignores has no say.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use oxc_resolver::{FileMetadata, FileSystem, ResolveContext, ResolveError, ResolveOptions, ResolverGeneric, TsConfig};

use super::Project;
use crate::base::{paths, text};

/// The project's JSON files and their folders, below `/`. Scripts are left out: the resolver then names every place where
/// it has looked, also in a `dist` that only a build would make.
#[derive(Clone, Default)]
struct Manifests {
    locations: Arc<HashMap<String, PathBuf>>,
    folders: Arc<HashSet<String>>,
    /// The name and the folder of each of the project's packages. They also appear in `/node_modules`, as if installed.
    packages: Arc<Vec<(String, String)>>,
}

impl Manifests {
    /// The path from the project's root.
    fn in_project(&self, path: &Path) -> String {
        let path = paths::join("", &path.to_string_lossy());
        let Some(installed) = paths::below(&path, "node_modules") else { return path };
        for (name, folder) in self.packages.iter() {
            if let Some(inner) =
                paths::below(installed, name).or(installed.strip_prefix(name).filter(|it| it.is_empty()))
            {
                return paths::join(folder, inner);
            }
        }
        path
    }
}

impl FileSystem for Manifests {
    fn new() -> Self {
        Manifests::default()
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.read_to_string(path).map(String::into_bytes)
    }

    fn read_to_string(&self, path: &Path) -> io::Result<String> {
        text::read_file(self.locations.get(&self.in_project(path)).ok_or(io::ErrorKind::NotFound)?)
    }

    fn metadata(&self, path: &Path) -> io::Result<FileMetadata> {
        let path = self.in_project(path);
        let (is_file, is_folder) = (self.locations.contains_key(&path), self.folders.contains(&path));
        if is_file || is_folder {
            Ok(FileMetadata::new(is_file, is_folder, false))
        } else {
            Err(io::ErrorKind::NotFound.into())
        }
    }

    fn symlink_metadata(&self, path: &Path) -> io::Result<FileMetadata> {
        self.metadata(path)
    }

    fn read_link(&self, _: &Path) -> Result<PathBuf, ResolveError> {
        Err(io::Error::from(io::ErrorKind::InvalidInput).into())
    }

    fn canonicalize(&self, path: &Path) -> io::Result<PathBuf> {
        Ok(path.to_owned())
    }
}

pub struct Resolver {
    files: Manifests,
    plain: ResolverGeneric<Manifests>,
    /// One for each set of conditions, such as `node` and `import`.
    conditional: HashMap<Vec<String>, ResolverGeneric<Manifests>>,
}

impl Resolver {
    pub fn new(project: &Project, packages: Vec<(String, String)>, conditions: BTreeSet<Vec<String>>) -> Resolver {
        let json = project.listed.iter().filter(|file| file.path.ends_with(".json"));
        let locations: HashMap<_, _> = json.map(|file| (file.path.clone(), file.location.clone())).collect();
        let installed: Vec<_> = packages.iter().map(|(name, _)| format!("node_modules/{name}")).collect();
        let folders = locations
            .keys()
            .chain(&installed)
            .flat_map(|path| paths::folders_around(path))
            .map(str::to_owned)
            .collect();
        let files =
            Manifests { folders: Arc::new(folders), locations: Arc::new(locations), packages: Arc::new(packages) };
        let options = |condition_names| ResolveOptions {
            condition_names,
            extensions: Vec::new(),
            main_fields: Vec::new(),
            main_files: Vec::new(),
            builtin_modules: true,
            symlinks: false,
            node_path: false,
            ..ResolveOptions::default()
        };
        let plain = ResolverGeneric::new_with_file_system(files.clone(), options(Vec::new()));
        let conditional =
            conditions.into_iter().map(|it| (it.clone(), plain.clone_with_options(options(it)))).collect();
        Resolver { files, plain, conditional }
    }

    pub fn in_project(&self, path: &Path) -> String {
        self.files.in_project(path)
    }

    /// With what it extends.
    pub fn tsconfig(&self, path: &str) -> Option<Arc<TsConfig>> {
        self.plain.resolve_tsconfig(format!("/{path}")).ok()
    }

    pub fn is_builtin(&self, specifier: &str) -> bool {
        matches!(self.plain.resolve("/", specifier), Err(ResolveError::Builtin { .. }))
    }

    /// Where the `exports` or `imports` of the package in `folder` lead, under each set of conditions.
    pub fn targets(&self, folder: &str, specifier: &str, conditions: &BTreeSet<Vec<String>>) -> Vec<String> {
        let mut targets = Vec::new();
        for resolver in conditions.iter().filter_map(|it| self.conditional.get(it)) {
            let mut context = ResolveContext::default();
            match resolver.resolve_with_context(format!("/{folder}"), specifier, None, &mut context) {
                Ok(found) => targets.push(self.in_project(found.path())),
                Err(_) => targets.extend(context.missing_dependencies.iter().map(|path| self.in_project(path))),
            }
        }
        targets.retain(|path| !path.ends_with("package.json") && !path.contains("node_modules"));
        targets
    }
}
