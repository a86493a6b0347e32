//! Lock files, and the commands that bring each in line with its manifests.

use super::Project;
use super::manifest::Format;
use crate::base::paths;
use crate::syntax::tables::COMMON;
use crate::syntax::tables::frameworks::fits;
use crate::syntax::tables::table::Lock;

pub fn is_lock(path: &str) -> bool {
    COMMON.locks.iter().any(|lock| lock.name == paths::file_name(path))
}

/// The lock files of a manifest: those in the nearest folder that has any.
pub fn of(project: &Project, manifest: &str) -> Vec<(String, &'static Lock)> {
    for folder in paths::folders_around(manifest) {
        let mut found: Vec<(String, &Lock)> = Vec::new();
        // A `pyproject.toml` may take its dependencies from a requirements file.
        let is_included = |lock: &Lock| {
            Format::of(manifest) == Some(Format::Requirements)
                && project.read(&paths::join(folder, &lock.manifest)).is_some_and(|text| {
                    Format::of(&lock.manifest) == Some(Format::Pyproject) && text.contains(paths::file_name(manifest))
                })
        };
        for lock in COMMON.locks.iter().filter(|it| fits(&it.manifest, paths::file_name(manifest)) || is_included(it)) {
            let path = paths::join(folder, &lock.name);
            let is_of_kind =
                || lock.containing.is_empty() || project.read(&path).is_some_and(|it| it.contains(&lock.containing));
            if project.exists(&path) && found.iter().all(|(known, _)| *known != path) && is_of_kind() {
                found.push((path, lock));
            }
        }
        if !found.is_empty() {
            return found;
        }
    }
    Vec::new()
}

/// The names under each `peerDependencies` of a `package.json` or of any of its lock files, in JSON or in YAML.
pub fn peers(text: &str) -> Vec<String> {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let mut names = Vec::new();
    for (at, key) in text.match_indices("peerDependencies") {
        let depth = indent(&text[text[..at].rfind('\n').map_or(0, |at| at + 1)..at]);
        let mut lines = text[at + key.len()..].lines();
        let block = lines.next().into_iter().chain(lines.take_while(|line| indent(line) > depth));
        let words = block.flat_map(|line| line.split(|c: char| c.is_whitespace() || "\"':,{}".contains(c)));
        names.extend(words.filter(|word| !word.is_empty()).map(str::to_owned));
    }
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn peers_are_read_from_json_and_yaml() {
        let json = "{\n  \"peerDependencies\": {\n    \"react\": \"19\"\n  },\n  \"other\": 1\n}";
        assert_eq!(peers(json), ["react", "19"]);
        assert_eq!(peers("  a@1:\n    peerDependencies:\n      '@x/y': 2\n  b@1:\n"), ["@x/y", "2"]);
    }
}
