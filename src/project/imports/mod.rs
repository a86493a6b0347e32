//! What the imports of each language mean. What cannot be resolved keeps code alive.

mod go;
mod java;
pub mod javascript;
mod python;
mod rust;

use super::packages::Project;
use crate::base::paths;
use crate::syntax::tables::Language;

/// What an import means.
#[derive(Clone, Debug, PartialEq)]
pub enum Resolution {
    /// These files of the project. There are several if a platform, a condition or a search path chooses.
    Files(Vec<String>),
    /// The standard library, or a dependency.
    External,
    /// It takes a build to know. Every file that it may mean is kept alive.
    Unresolved,
}

impl Resolution {
    fn of(mut files: Vec<String>) -> Resolution {
        files.sort_unstable();
        files.dedup();
        if files.is_empty() { Resolution::Unresolved } else { Resolution::Files(files) }
    }
}

/// A source file, as imports see it.
#[derive(Clone, Copy)]
pub struct ModuleFile<'a> {
    pub path: &'a str,
    /// The path without its extension, or the folder that the file stands for.
    pub module_path: &'a str,
    /// The package that the file declares, if any.
    pub package: &'a str,
}

/// How the files of a language find and see each other.
pub trait Imports: Sync {
    /// What `module` means in the file at `from`.
    fn resolve(&self, project: &Project, from: &str, module: &str) -> Resolution;

    /// The one module path that `module` can mean in the file `from`, if the language leaves no choice.
    fn only_meaning(&self, _from: &str, _module: &str) -> Option<String> {
        None
    }

    /// Whether an unresolved `module` may mean `target`.
    fn may_mean(&self, project: &Project, from: ModuleFile, module: &str, target: ModuleFile) -> bool;

    /// Whether `other` can use what `home` keeps to its package or module.
    fn sees_private(&self, _project: &Project, home: ModuleFile, other: ModuleFile) -> bool {
        home.path == other.path
    }

    /// Whether `other` can use what `home` keeps to its own build, such as a crate.
    fn sees_internal(&self, _project: &Project, _home: ModuleFile, _other: ModuleFile) -> bool {
        true
    }

    /// What the paths of the files that see its private names start with.
    fn private_prefix(&self, _project: &Project, _home: ModuleFile) -> String {
        String::new()
    }

    /// Whether a build starts at the file, so that nothing need import it.
    fn starts_build(&self, _project: &Project, _file: ModuleFile) -> bool {
        false
    }

    /// Whether `path`, as a script or a tool's settings may write it, can be `target` or what is built from it.
    fn may_be_built_from(&self, _path: &str, _target: ModuleFile) -> bool {
        false
    }

    /// Whether the project's compiler fails on a private name that nothing reads.
    fn refuses_unread_names(&self, _project: &Project, _path: &str) -> bool {
        false
    }

    /// Whether the compiler leaves out an import whose names are not used, so that it loads nothing.
    fn drops_unused_imports(&self, _project: &Project, _path: &str) -> bool {
        false
    }

    /// Whether it also fails on an import that is only there for the file's tags.
    fn refuses_unused_factory(&self, _project: &Project, _path: &str) -> bool {
        false
    }

    /// The ways in which `from` could name `target` in a new import, those in its own style first. `known` are the
    /// modules that it imports already.
    fn specifiers(&self, _project: &Project, _from: ModuleFile, _target: ModuleFile, _known: &[&str]) -> Vec<String> {
        Vec::new()
    }

    /// Whether only some builds hold the file, or it runs only on one side of a network.
    fn is_conditional(&self, _path: &str, _text: &str) -> bool {
        false
    }

    /// Besides its own name, the texts of which an import of `target` holds at least one.
    fn aliases(&self, _project: &Project, _target: ModuleFile) -> Vec<String> {
        Vec::new()
    }
}

/// For a file in no language, and a language that has no rules yet.
struct NoImports;

impl Imports for NoImports {
    fn resolve(&self, _: &Project, _: &str, _: &str) -> Resolution {
        Resolution::Unresolved
    }

    fn may_mean(&self, _: &Project, _: ModuleFile, module: &str, target: ModuleFile) -> bool {
        module.contains(paths::stem(target.path))
    }
}

pub fn of(language: Option<&Language>) -> &'static dyn Imports {
    match language.map(Language::name) {
        Some("go") => &go::Go,
        Some("java") => &java::Java,
        Some("javascript" | "typescript") => &javascript::JavaScript,
        Some("python") => &python::Python,
        Some("rust") => &rust::Rust,
        _ => &NoImports,
    }
}
