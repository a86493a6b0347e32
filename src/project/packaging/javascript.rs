//! What a `package.json` offers to the world.

use std::collections::HashSet;

use super::{Audience, Packaging};
use crate::base::paths;
use crate::project::imports::javascript::{BUILD_FOLDERS, sources_of, without_script_extension};
use crate::project::packages::Project;
use crate::project::packages::node::Package;

/// The sources of a target such as `dist/icons/*.js`.
fn matching(project: &Project, package: &Package, target: &str) -> Vec<String> {
    let Some((start, _)) = target.split_once('*') else { return sources_of(project, package, target) };
    let inner = paths::below(start, &package.folder).unwrap_or_default();
    let inner: Vec<_> = inner.split('/').skip_while(|part| BUILD_FOLDERS.contains(part)).collect();
    let mut starts = vec![start.to_owned()];
    for folder in ["src", "lib", "source"] {
        starts.push(paths::join(&package.folder, &format!("{folder}/{}", inner.join("/"))));
    }
    starts.iter().flat_map(|start| project.starting_with(start)).map(str::to_owned).collect()
}

fn targets(package: &Package) -> impl Iterator<Item = &String> {
    package.mains.iter().chain(&package.exports)
}

fn entry_points<'p>(project: &Project, package: &'p Package) -> &'p HashSet<String> {
    package.entry_points.get_or_init(|| {
        targets(package).chain(&package.programs).flat_map(|target| matching(project, package, target)).collect()
    })
}

/// Its manifest for a file. One that only sets `"type"` for a folder is none.
fn package_of<'p>(project: &'p Project, path: &'p str) -> Option<&'p Package> {
    project.node().around(path).find(|it| it.name.is_some() || it.is_private || !it.dependencies.is_empty())
}

pub struct JavaScript;

impl Packaging for JavaScript {
    fn audience(&self, project: &Project, path: &str, _: &str) -> Audience {
        let Some(package) = package_of(project, path) else { return Audience::Everyone };
        let has_default_main =
            ["index.js", "index.ts"].iter().any(|it| project.exists(&paths::join(&package.folder, it)));
        let is_importable = targets(package).next().is_some() || has_default_main || package.lists_files;
        if package.is_private || package.name.is_none() || !is_importable {
            return Audience::Nobody;
        }
        // A bundle's name may say nothing of its sources.
        let is_script = |target: &&String| without_script_extension(target) != target.as_str();
        let is_understood = *package.is_understood.get_or_init(|| {
            has_default_main || targets(package).filter(is_script).any(|it| !matching(project, package, it).is_empty())
        });
        if is_understood { Audience::Library } else { Audience::Everyone }
    }

    /// The other packages of its workspace are all that can import a private one.
    fn is_only_imported_here(&self, project: &Project, path: &str) -> bool {
        let Some(package) = package_of(project, path).filter(|it| it.is_private) else { return false };
        let is_program =
            package.programs.iter().any(|it| matching(project, package, it).iter().any(|source| source == path));
        !is_program && package.name.as_ref().is_some_and(|name| project.node().is_needed(name))
    }

    fn entry_point(&self, project: &Project, path: &str) -> Option<String> {
        let package = package_of(project, path)?;
        // `"./*": "./src/*"` opens a folder to the workspace, and needs none of its files.
        let is_spelled =
            |target: &String| !target.contains('*') && matching(project, package, target).iter().any(|it| it == path);
        let is_named = entry_points(project, package).contains(path)
            && (!self.is_only_imported_here(project, path) || targets(package).any(is_spelled));
        is_named.then(|| format!("{} names it", paths::join(&package.folder, "package.json")))
    }
}
