//! The gates: one file each, and each pure. Facts about a plan go in, a verdict comes out.

mod api;
pub mod behaviour;
pub mod dangling;
pub mod dependencies;
pub mod evidence;
pub mod exports;
pub mod joined;
pub mod language;
pub mod metric;
mod moves;
pub mod resources;
pub mod signature;
pub mod syntax;
pub mod tests;

use std::collections::HashSet;

use crate::base::error::{Refusal, Result};
use crate::graph::index::Exposure;
use crate::project::packaging::Audience;
use crate::store::change::FileChange;
use crate::syntax::analysis;
use crate::syntax::facts::{Facts, Shape};
use crate::syntax::limits::Unmeasurable;
use crate::syntax::tables::Language;

/// One thing that a gate objects to, and where.
pub struct Objection {
    pub path: String,
    pub line: u32,
    pub refusal: Refusal,
    pub ground: Ground,
}

/// What an objection rests on.
#[derive(Clone, Copy, PartialEq)]
pub enum Ground {
    Seen,
    /// A use that is not seen, such as that by a decorator.
    Presumed,
    /// Internal code that a library, a pattern or reflection could reach.
    Possible,
}

pub fn first(objections: Vec<Objection>) -> Result<()> {
    objections.into_iter().next().map_or(Ok(()), |it| Err(it.refusal))
}

/// A touched file, analysed before and after. A version that does not exist, or is in no language, has empty facts.
pub struct Subject<'a> {
    pub file: &'a FileChange,
    pub before: Facts,
    pub after: Facts,
    /// Why a version could not be analysed.
    pub failure: Option<Unmeasurable>,
    /// For a manifest, if that is all that the change does to it.
    pub removed_dependencies: Vec<String>,
    /// Only the project itself can use what it exports.
    pub is_internal: bool,
    /// What it loses of translations, styles, templates or assets. Their own gate has judged that.
    pub resources: Option<resources::Size>,
}

impl<'a> Subject<'a> {
    pub fn new(file: &'a FileChange, reexported: &[String]) -> Self {
        Subject::in_language(file, file.language(), reexported)
    }

    pub fn in_language(file: &'a FileChange, language: Option<&'static Language>, reexported: &[String]) -> Self {
        let mut failure = None;
        let [before, after] = [&file.before, &file.after].map(|version| {
            let inspected = language
                .zip(version.as_ref())
                .map(|(language, bytes)| analysis::inspect(&file.path, language, bytes, reexported));
            inspected.and_then(|result| result.map_err(|limit| failure = Some(limit)).ok()).unwrap_or_default()
        });
        Subject { file, before, after, failure, removed_dependencies: Vec::new(), is_internal: false, resources: None }
    }

    /// Leaves only the API that can be used from outside. The references protect the rest.
    pub fn hide_internal_api(&mut self, exposure: &Exposure) {
        self.is_internal = exposure.is_removable();
        let left: HashSet<_> = self.after.outline.api.iter().map(|symbol| api::head(&symbol.name)).collect();
        self.before.outline.api.retain(|symbol| {
            let name = api::head(&symbol.name);
            // An entry point may hand on what a library's inner module exports.
            exposure.offers(name) || (exposure.audience == Audience::Library && left.contains(name))
        });
    }

    /// Hides the changes to the API that no caller can see, such as another spelling of a type.
    pub fn hide_respellings(&mut self) {
        let Some(language) = self.file.language() else { return };
        // The language derives these from other members.
        let is_derived =
            |name: &str| language.semantics().derived_members.iter().any(|it| name.ends_with(&format!(".{it}")));
        self.before.outline.api.retain(|symbol| !is_derived(&symbol.name));
        for symbol in self.before.outline.api.iter_mut().chain(&mut self.after.outline.api) {
            if let Shape::Signature(text) = &mut symbol.shape {
                *text = language.semantics().with_usual_types(text);
            }
        }
    }
}

/// The first of `items` that `others` has no partner for, each partner serving once.
fn unmatched<'a, T, K: Eq + std::hash::Hash>(
    items: &'a [T],
    others: &'a [T],
    key: impl Fn(&'a T) -> K,
) -> Option<&'a T> {
    let mut spare = std::collections::HashMap::new();
    for other in others {
        *spare.entry(key(other)).or_insert(0usize) += 1;
    }
    items.iter().find(|item| spare.get_mut(&key(item)).filter(|count| **count > 0).map(|count| *count -= 1).is_none())
}
