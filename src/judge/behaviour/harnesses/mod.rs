//! How the executor of each language is built and started.

mod go;
mod java;
mod javascript;
mod python;
mod rust;
mod rust_members;

use super::harness::Harness;
use crate::syntax::tables::Language;

pub fn of(language: &Language) -> Option<&'static dyn Harness> {
    Some(match language.family().name() {
        "go" => &go::Go,
        "java" => &java::Java,
        "javascript" => &javascript::JavaScript,
        "python" => &python::Python,
        "rust" => &rust::Rust,
        _ => return None,
    })
}
