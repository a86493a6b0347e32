//! Go: an import names a folder, by the name of its module and its path in that.

use super::{Imports, ModuleFile, Resolution};
use crate::base::paths;
use crate::project::packages::Project;

pub struct Go;

impl Imports for Go {
    /// The end of a name such as `files_linux.go` may be a platform.
    fn is_conditional(&self, path: &str, text: &str) -> bool {
        const PLATFORMS: &str = "aix android darwin dragonfly freebsd illumos ios js linux netbsd openbsd plan9 solaris wasip1 \
                                 windows 386 amd64 arm arm64 loong64 mips mips64 ppc64 ppc64le riscv64 s390x wasm";
        let ending = paths::stem(path).rsplit_once('_').map_or("", |(_, ending)| ending);
        PLATFORMS.split_whitespace().any(|it| it == ending)
            || ["//go:build", "// +build", "import \"C\""].iter().any(|it| text.contains(it))
    }

    fn resolve(&self, project: &Project, from: &str, import: &str) -> Resolution {
        let mut files = Vec::new();
        let mut is_ours = false;
        for module in project.go() {
            let inner = if import == module.name { Some("") } else { paths::below(import, &module.name) };
            let Some(inner) = inner else { continue };
            let folder = paths::join(&module.folder, inner);
            let is_in_package = |path: &&str| paths::folder(path) == folder && path.ends_with(".go");
            files.extend(project.starting_with(&folder).filter(is_in_package).map(str::to_owned));
            is_ours = true;
        }
        let is_in_module = project.go().iter().any(|module| paths::below(from, &module.folder).is_some());
        if is_in_module && !is_ours { Resolution::External } else { Resolution::of(files) }
    }

    fn may_mean(&self, _: &Project, _: ModuleFile, import: &str, target: ModuleFile) -> bool {
        let folder = paths::folder(target.path);
        paths::above(folder, import).or(paths::above(import, folder)).is_some()
    }

    fn sees_private(&self, _: &Project, home: ModuleFile, other: ModuleFile) -> bool {
        // A folder may also hold the package `a_test`, and a `main` that is never built with the rest.
        paths::folder(home.path) == paths::folder(other.path)
            && (other.package.is_empty() || other.package == home.package)
    }

    fn private_prefix(&self, _: &Project, home: ModuleFile) -> String {
        paths::folder(home.path).to_owned()
    }

    fn aliases(&self, project: &Project, target: ModuleFile) -> Vec<String> {
        let folder = paths::folder(target.path);
        let modules = project.go().iter().filter(|module| module.folder == folder).map(|module| module.name.clone());
        modules.chain([paths::last_segment(folder).to_owned()]).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_import_is_ours_only_below_one_of_our_modules() {
        let files = [("go.mod", "module x.io/m // ours\n"), ("os/a.go", ""), ("os/in/b.go", ""), ("osx/c.go", "")];
        let (project, _folder) = Project::of(&files);
        assert_eq!(Go.resolve(&project, "main.go", "x.io/m/os"), Resolution::Files(vec!["os/a.go".to_owned()]));
        assert_eq!(Go.resolve(&project, "main.go", "os"), Resolution::External);
        assert_eq!(Go.resolve(&project, "main.go", "x.io/m/generated"), Resolution::Unresolved);
    }
}
