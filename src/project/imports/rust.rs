//! Rust: modules form a tree, and each sees the private items of those above it.

use super::{Imports, ModuleFile, Resolution};
use crate::base::paths;
use crate::project::packages::Project;

/// A file in one of these folders is the root of a crate.
const CRATE_FOLDERS: [&str; 4] = ["bin", "tests", "examples", "benches"];
/// How many `#[path]` attributes in a row are followed.
const MOUNT_HOPS: usize = 4;

/// For a root that is not called `lib.rs` or `main.rs`.
fn is_named_root(project: &Project, path: &str) -> bool {
    CRATE_FOLDERS.contains(&paths::file_name(paths::folder(path)))
        || paths::stem(path) == "build"
        || project.cargo().roots.contains(path)
}

/// The folder in which the files of a module's children are.
fn children_folder<'a>(project: &Project, module: ModuleFile<'a>) -> &'a str {
    let is_mounted = project.cargo().mounts.iter().any(|mount| mount.child == module.path);
    if is_mounted || is_named_root(project, module.path) { paths::folder(module.path) } else { module.module_path }
}

fn is_within(project: &Project, home: ModuleFile, path: &str, hops: usize) -> bool {
    // The first test is the quick one, and rules out most files.
    let is_below = |folder: &str| paths::below(path, folder).is_some();
    if path == home.path || (is_below(paths::folder(home.path)) && is_below(children_folder(project, home))) {
        return true;
    }
    let holds_path = |child: &str| {
        let folder = child.strip_suffix("/mod.rs").or(child.strip_suffix(".rs")).unwrap_or(child);
        child == path || is_below(folder)
    };
    let mut mounts = project.cargo().mounts.iter().filter(|mount| holds_path(&mount.child));
    hops > 0 && mounts.any(|mount| is_within(project, home, &mount.parent, hops - 1))
}

pub struct Rust;

impl Imports for Rust {
    /// A path may pass through inline modules and re-exports, so only its last module is looked at.
    fn resolve(&self, _: &Project, _: &str, _: &str) -> Resolution {
        Resolution::Unresolved
    }

    fn may_mean(&self, project: &Project, from: ModuleFile, path: &str, target: ModuleFile) -> bool {
        match paths::last_segment(path) {
            "self" => from.path == target.path,
            "super" => self.sees_private(project, target, from),
            "crate" => self.starts_build(project, target) && self.sees_private(project, target, from),
            name => name == paths::file_name(target.module_path),
        }
    }

    fn starts_build(&self, project: &Project, file: ModuleFile) -> bool {
        matches!(paths::stem(file.path), "lib" | "main") || is_named_root(project, file.path)
    }

    fn sees_private(&self, project: &Project, home: ModuleFile, other: ModuleFile) -> bool {
        is_within(project, home, other.path, MOUNT_HOPS)
    }

    fn sees_internal(&self, project: &Project, home: ModuleFile, other: ModuleFile) -> bool {
        project.cargo().folder_of(home.path) == project.cargo().folder_of(other.path)
    }

    fn specifiers(&self, project: &Project, from: ModuleFile, target: ModuleFile, _: &[&str]) -> Vec<String> {
        let sources = paths::join(project.cargo().folder_of(from.path).unwrap_or_default(), "src");
        let is_plain = |path: &str| {
            paths::below(path, &sources).is_some_and(|it| !it.starts_with("bin/"))
                && project.cargo().mounts.iter().all(|mount| mount.child != path)
        };
        // Beside a library, `main.rs` is another crate.
        let is_program =
            |path: &str| path == paths::join(&sources, "main.rs") && project.exists(&paths::join(&sources, "lib.rs"));
        if [from.path, target.path].into_iter().any(|path| !is_plain(path) || is_program(path)) {
            return Vec::new();
        }
        let inner = paths::below(target.module_path, &sources).filter(|_| !self.starts_build(project, target));
        vec![inner.map_or("crate".to_owned(), |inner| format!("crate::{}", inner.replace('/', "::")))]
    }

    fn private_prefix(&self, project: &Project, home: ModuleFile) -> String {
        let is_plain_tree = project.cargo().mounts.is_empty();
        if is_plain_tree { children_folder(project, home).to_owned() } else { String::new() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn private_items_are_seen_from_mounted_modules_and_below_a_named_root() {
        let (project, _folder) = Project::of(&[
            ("Cargo.toml", "[lib]\npath = 'src/top.rs'\n"),
            ("src/a.rs", "#[cfg_attr(unix, path = \"sys/unix.rs\")]\nmod sys;\n"),
        ]);
        let file = |path| ModuleFile { path, module_path: paths::without_extension(path), package: "" };
        let sees = |home, other| Rust.sees_private(&project, file(home), file(other));
        assert!(sees("src/top.rs", "src/a.rs"));
        assert!(sees("src/a.rs", "src/a/b.rs"));
        assert!(sees("src/a.rs", "src/sys/unix.rs"));
        assert!(!sees("src/a.rs", "src/ab.rs"));
    }
}
