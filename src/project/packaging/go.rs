//! Which Go packages other modules can import.

use super::{Audience, Packaging};
use crate::project::packages::Project;

fn is_main(text: &str) -> bool {
    text.lines().find_map(|line| line.strip_prefix("package ")).and_then(|it| it.split_whitespace().next())
        == Some("main")
}

fn is_internal(path: &str) -> bool {
    path.split('/').any(|part| part == "internal")
}

/// Whether an importable package imports an internal one, and so may hand out its types with their methods.
fn hands_out_internals(project: &Project) -> bool {
    let paths = project.listed.iter().map(|file| file.path.as_str());
    let outer = paths.filter(|path| path.ends_with(".go") && !path.ends_with("_test.go") && !is_internal(path));
    outer.filter_map(|path| project.read(path)).any(|text| text.contains("/internal") && !is_main(&text))
}

pub struct Go;

impl Packaging for Go {
    fn audience(&self, project: &Project, path: &str, text: &str) -> Audience {
        if is_main(text) {
            // One without `func main` is a plugin, whose exports are looked up by name.
            let folder = crate::base::paths::folder(path);
            let mut siblings = project.starting_with(folder).filter(|it| crate::base::paths::folder(it) == folder);
            let has_main = || Some(siblings.any(|it| project.read(it).is_some_and(|text| text.contains("func main("))));
            let is_program = project.remember(&format!("go main {folder}"), has_main) == Some(true);
            return if is_program { Audience::Nobody } else { Audience::Everyone };
        }
        if !is_internal(path) {
            return Audience::Everyone;
        }
        match project.remember("go internals", || Some(hands_out_internals(project))) {
            Some(false) => Audience::Nobody,
            Some(true) | None => Audience::Library,
        }
    }
}
