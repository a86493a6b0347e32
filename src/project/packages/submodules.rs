//! Submodules that are not checked out. One that lies among a project's sources may use any of them.

use super::Project;
use crate::base::paths;
use crate::syntax::tables::Language;

pub struct Missing {
    pub path: String,
    /// The languages of the files that lie beside it.
    families: Vec<&'static str>,
}

impl Missing {
    pub fn may_use(&self, path: &str, language: &Language) -> bool {
        self.families.contains(&language.family().name()) && paths::below(path, paths::folder(&self.path)).is_some()
    }
}

/// One at the top of the project is a library, a theme or test data, and is left out.
pub(super) fn missing(project: &Project) -> Vec<Missing> {
    let mut missing = Vec::new();
    for list in project.named(".gitmodules") {
        for line in project.read(list).unwrap_or_default().lines() {
            let Some((_, value)) = line.split_once('=').filter(|(key, _)| key.trim() == "path") else { continue };
            let path = paths::join(paths::folder(list), value.trim().trim_matches('"'));
            let folder = paths::folder(&path);
            if folder == paths::folder(list) || project.starting_with(&format!("{path}/")).next().is_some() {
                continue;
            }
            let beside = project.listed.iter().filter(|file| paths::folder(&file.path) == folder);
            let families: Vec<_> = beside.filter_map(|file| Some(file.language?.family().name())).collect();
            if !families.is_empty() {
                missing.push(Missing { path, families });
            }
        }
    }
    missing
}
