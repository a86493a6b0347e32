//! Whether a crate is published.

use serde_json::Value;

use super::Rust;
use crate::languages::{Audience, Packaging};
use crate::project::{Project, paths};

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

impl Packaging for Rust {
    fn audience(&self, project: &Project, path: &str, _: &str) -> Audience {
        let published = |folder| project.remember(&format!("rust {folder}"), || is_published(project, folder));
        let is_binary = paths::above(path, "src/main.rs").is_some() || format!("/{path}").contains("/src/bin/");
        match paths::folders_around(path).find_map(published) {
            Some(is_published) if !is_published || is_binary => Audience::Nobody,
            Some(_) | None => Audience::Everyone,
        }
    }
}
