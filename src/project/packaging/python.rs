//! Whether a Python project is published. Any public name in a public module of one can be imported.

use super::{Audience, Packaging};
use crate::base::paths;
use crate::project::packages::Project;

/// `None` if the folder has no manifest that describes a package.
fn is_published(project: &Project, folder: &str) -> Option<bool> {
    let at = |name: &str| paths::join(folder, name);
    let setup: String = ["setup.py", "setup.cfg"].iter().filter_map(|name| project.read(&at(name))).collect();
    let has_setup = project.exists(&at("setup.py")) || setup.contains("[metadata]");
    let manifest = project.read_toml(&at("pyproject.toml")).unwrap_or_default();
    let (poetry, uv) = (&manifest["tool"]["poetry"], &manifest["tool"]["uv"]);
    if !has_setup && ["project", "build-system"].iter().all(|key| manifest[key].is_null()) && poetry.is_null() {
        return None;
    }
    let classifiers = format!("{setup}{}{}", manifest["project"]["classifiers"], poetry["classifiers"]);
    let is_application = ["uv.lock", "manage.py"].iter().any(|name| project.exists(&at(name)));
    let is_never_built = is_application && !has_setup && manifest["build-system"].is_null() && uv["package"] != true;
    let is_private = classifiers.contains("Private ::") || poetry["package-mode"] == false || uv["package"] == false;
    Some(!is_private && !is_never_built)
}

pub struct Python;

impl Packaging for Python {
    fn audience(&self, project: &Project, path: &str, _: &str) -> Audience {
        let published = |folder| project.remember(&format!("python {folder}"), || is_published(project, folder));
        if paths::folders_around(path).find_map(published) != Some(true) {
            return Audience::Nobody;
        }
        let is_private = |part: &str| part.starts_with('_') && !part.starts_with("__");
        if is_private(paths::file_name(path)) { Audience::Library } else { Audience::Everyone }
    }

    /// A package can be a plugin of any host, and each host looks for other names in it.
    fn entry_point(&self, project: &Project, path: &str) -> Option<String> {
        let package = paths::folder(path);
        let is_outermost = package.is_empty() || !project.exists(&paths::join(paths::folder(package), "__init__.py"));
        (paths::file_name(path) == "__init__.py" && is_outermost)
            .then(|| "a host may load the package as a plugin".to_owned())
    }
}
