//! Java: a file declares its package, and one package may span several source roots.

use super::{Imports, ModuleFile, Resolution};
use crate::base::paths;
use crate::project::packages::Project;

pub struct Java;

impl Imports for Java {
    /// Only the files themselves say which package they are in.
    fn resolve(&self, _: &Project, _: &str, _: &str) -> Resolution {
        Resolution::Unresolved
    }

    /// `name` is a package, or a class as in a static import.
    fn may_mean(&self, _: &Project, _: ModuleFile, name: &str, target: ModuleFile) -> bool {
        let class = paths::stem(target.path);
        let in_package = name.strip_prefix(target.package).and_then(|rest| rest.strip_prefix('.'));
        name == target.package || in_package.unwrap_or(name).split('.').next() == Some(class)
    }

    fn sees_private(&self, _: &Project, home: ModuleFile, other: ModuleFile) -> bool {
        // A file that does not parse, or is in another language, has only its folder to go by.
        let folder = paths::folder(other.path);
        home.package == other.package
            || folder == paths::folder(home.path)
            || paths::above(folder, &home.package.replace('.', "/")).is_some()
    }

    fn aliases(&self, _: &Project, target: ModuleFile) -> Vec<String> {
        vec![target.package.to_owned()]
    }
}
