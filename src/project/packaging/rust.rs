//! Whether a crate is published, and which of its modules its users can reach.

use serde_json::Value;

use super::{Audience, Packaging};
use crate::base::paths;
use crate::project::packages::Project;

/// `None` if the folder has no package.
fn is_published(project: &Project, folder: &str) -> Option<bool> {
    let path = paths::join(folder, "Cargo.toml");
    let manifest = project.read_toml(&path).filter(|it| !it["package"].is_null())?;
    let mut around = paths::folders_around(&path).filter_map(|it| project.read_toml(&paths::join(it, "Cargo.toml")));
    let workspace = around.find(|it| !it["workspace"].is_null()).map(|it| it["workspace"].clone()).unwrap_or_default();
    let inherited = |own: &'_ Value, section: &str, key: &str| {
        if own["workspace"] == true { workspace[section][key].clone() } else { own.clone() }
    };
    let has_library = !manifest["lib"].is_null() || project.exists(&paths::join(folder, "src/lib.rs"));
    let publish = inherited(&manifest["package"]["publish"], "package", "publish");
    // A registry refuses a crate that needs one which has only a path.
    let needs_unversioned = manifest["dependencies"].as_object().into_iter().flatten().any(|(name, own)| {
        let source = inherited(own, "dependencies", name);
        source["version"].is_null() && !source["path"].is_null()
    });
    Some(has_library && publish != false && publish != Value::Array(Vec::new()) && !needs_unversioned)
}

/// Whether the file is a private module, or lies in one, and no `pub use` leads there.
fn is_hidden(project: &Project, path: &str) -> bool {
    let crates = project.cargo();
    let modules = crates.modules(project);
    let sources = paths::join(crates.folder_of(path).unwrap_or_default(), "src");
    let is_mounted = |module: &str| crates.mounts.iter().any(|mount| mount.child.starts_with(module));
    let mut module = path.strip_suffix("/mod.rs").unwrap_or(paths::without_extension(path));
    while paths::below(module, &sources).is_some() {
        let (parent, name) = (paths::folder(module), paths::file_name(module));
        if is_mounted(module) || modules.may_be_reexported(name) {
            return false;
        }
        let parent_files = if parent == sources {
            vec![paths::join(parent, "lib.rs")]
        } else {
            vec![format!("{parent}.rs"), paths::join(parent, "mod.rs")]
        };
        if parent_files.iter().any(|file| modules.is_private(file, name)) {
            return true;
        }
        module = parent;
    }
    false
}

pub struct Rust;

impl Packaging for Rust {
    fn audience(&self, project: &Project, path: &str, _: &str) -> Audience {
        let published = |folder| project.remember(&format!("rust {folder}"), || is_published(project, folder));
        let is_binary = paths::above(path, "src/main.rs").is_some() || format!("/{path}").contains("/src/bin/");
        match paths::folders_around(path).find_map(published) {
            Some(is_published) if !is_published || is_binary => Audience::Nobody,
            Some(_) if is_hidden(project, path) => Audience::Library,
            Some(_) | None => Audience::Everyone,
        }
    }

    /// Cargo looks for code in some folders of a package, and where a manifest or a `#[path]` sends it.
    fn is_sample(&self, project: &Project, path: &str) -> bool {
        let crates = project.cargo();
        let Some(package) = crates.folder_of(path) else { return false };
        let mounted = crates.mounts.iter().map(|mount| &mount.child);
        let mut named = crates.roots.iter().chain(mounted).filter(|it| !it.ends_with("build.rs"));
        let is_within = |folder: &str| paths::below(path, folder).is_some();
        paths::folder(path) != package
            && !["src", "examples", "benches", "tests"].iter().any(|it| is_within(&paths::join(package, it)))
            && !named.any(|it| is_within(paths::folder(it)))
    }
}
