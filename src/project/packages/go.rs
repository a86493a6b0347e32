//! Go modules, from `go.mod`.

use super::Project;
use crate::base::paths;

pub struct Module {
    /// What the import paths of its packages start with.
    pub name: String,
    pub folder: String,
}

pub(super) fn modules(project: &Project) -> Vec<Module> {
    let mut modules = Vec::new();
    for path in project.named("go.mod") {
        let text = project.read(path).unwrap_or_default();
        let declaration = text.lines().find_map(|line| line.trim_start().strip_prefix("module"));
        if let Some(name) = declaration.and_then(|rest| rest.split_whitespace().next()) {
            modules.push(Module { name: name.trim_matches('"').to_owned(), folder: paths::folder(path).to_owned() });
        }
    }
    modules
}
