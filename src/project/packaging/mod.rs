//! What the manifests of each language say about a file: who can import it, and what loads it.

pub mod application;
mod go;
mod java;
mod javascript;
mod python;
mod rust;

use super::packages::Project;
use crate::syntax::tables::Language;

/// Who can use the exported names of a file.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Audience {
    #[default]
    Everyone,
    /// Users of a library get only what its entry points hand on. They can call any method of that.
    Library,
    /// The settings call it internal, and nothing is known of its objects.
    Listed,
    /// It is part of an application.
    Nobody,
}

/// What the manifests of a language say about a file. When in doubt, it is published.
pub trait Packaging: Sync {
    fn audience(&self, project: &Project, path: &str, text: &str) -> Audience;

    /// Whether the build leaves it out, so that it can only be a sample or a template.
    fn is_sample(&self, _project: &Project, _path: &str) -> bool {
        false
    }

    /// Whether an entry point is only there for the project's other packages, so that their imports say what is used.
    fn is_only_imported_here(&self, _project: &Project, _path: &str) -> bool {
        false
    }

    /// Why it is loaded from outside the project's code.
    fn entry_point(&self, _project: &Project, _path: &str) -> Option<String> {
        None
    }
}

/// For a language that has no rules yet.
struct Published;

impl Packaging for Published {
    fn audience(&self, _: &Project, _: &str, _: &str) -> Audience {
        Audience::Everyone
    }
}

pub fn of(language: &Language) -> &'static dyn Packaging {
    match language.family().name() {
        "go" => &go::Go,
        "java" => &java::Java,
        "javascript" => &javascript::JavaScript,
        "python" => &python::Python,
        "rust" => &rust::Rust,
        _ => &Published,
    }
}
