//! Python: dotted names from a source root, or from the importing file's package.

use super::{Imports, ModuleFile, Resolution};
use crate::base::paths;
use crate::project::packages::Project;

/// The path of `..b` or `b`, from the folder of `from`.
fn beside(from: &str, module: &str) -> String {
    let name = module.trim_start_matches('.');
    let levels_up = (module.len() - name.len()).saturating_sub(1);
    paths::join(paths::folder(from), &("../".repeat(levels_up) + &name.replace('.', "/")))
}

fn files_of(project: &Project, module_path: &str) -> Vec<String> {
    let package = paths::join(module_path, "__init__");
    let spellings = [module_path, &package].map(|stem| [format!("{stem}.py"), format!("{stem}.pyi")]);
    spellings.into_iter().flatten().filter(|path| project.exists(path)).collect()
}

pub struct Python;

impl Imports for Python {
    fn resolve(&self, project: &Project, from: &str, module: &str) -> Resolution {
        if module.starts_with('.') {
            return Resolution::of(files_of(project, &beside(from, module)));
        }
        // If the root is a package itself, its modules have names that start above it.
        if project.exists("__init__.py") {
            return Resolution::Unresolved;
        }
        Resolution::of(project.python().named(module).to_vec())
    }

    fn only_meaning(&self, from: &str, module: &str) -> Option<String> {
        module.starts_with('.').then(|| beside(from, module))
    }

    fn may_mean(&self, project: &Project, from: ModuleFile, module: &str, target: ModuleFile) -> bool {
        if let Some(module_path) = self.only_meaning(from.path, module) {
            return target.module_path == module_path;
        }
        let path = module.replace('.', "/");
        if project.exists("__init__.py") && paths::above(&path, target.module_path).is_some() {
            return true;
        }
        // A package above the file would be part of its name.
        paths::above(target.module_path, &path)
            .is_some_and(|root| root.is_empty() || !project.exists(&format!("{root}__init__.py")))
    }

    fn specifiers(&self, project: &Project, from: ModuleFile, target: ModuleFile, known: &[&str]) -> Vec<String> {
        let is_package = |folder: &str| project.exists(&paths::join(folder, "__init__.py"));
        let Some(root) = paths::folders_around(target.path).find(|folder| !is_package(folder)) else {
            return Vec::new();
        };
        let name = paths::below(target.module_path, root).unwrap_or_default().replace('/', ".");
        let top = paths::join(root, name.split('.').next().unwrap_or_default());
        // Only a module of the same package is sure to be found, or one beside a script.
        if paths::below(from.path, &top).is_none() {
            return Vec::from_iter((paths::folder(from.path) == root).then_some(name));
        }
        let (ups, rest) = paths::way(paths::folder(from.path), target.module_path);
        let is_relative = known.iter().any(|it| it.starts_with('.'));
        is_relative.then(|| ".".repeat(ups + 1) + &rest.replace('/', ".")).into_iter().chain([name]).collect()
    }

    fn aliases(&self, _: &Project, target: ModuleFile) -> Vec<String> {
        let is_package = target.module_path == paths::folder(target.path);
        Vec::from_iter(is_package.then(|| "from .".to_owned()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_start_at_source_roots() {
        let (project, _folder) = Project::of(&[
            ("pyproject.toml", "[tool.setuptools.packages.find]\nwhere = ['code']\n"),
            ("code/__init__.py", ""),
            ("code/shop/__init__.py", ""),
            ("code/shop/json.py", ""),
        ]);
        let resolve = |module| Python.resolve(&project, "code/shop/cart.py", module);
        let json = Resolution::Files(vec!["code/shop/json.py".to_owned()]);
        assert_eq!(resolve("shop.json"), json);
        assert_eq!(resolve(".json"), json);
        assert_eq!(resolve("..shop.json"), json);
        assert_eq!(resolve("json"), Resolution::Unresolved);
    }
}
