//! Translations, style sheets and templates: the names that a file defines, and the text that goes with each.

mod catalogues;
mod editing;
pub mod locales;
mod outline;
pub mod spellings;
mod styles;
mod templates;

use std::panic::{AssertUnwindSafe, catch_unwind};

pub use outline::{Kind, Name, Outline, Scope};

use super::limits;
use super::tables::resources::{RESOURCES, has};
use super::tables::{Language, is_component};
use crate::base::paths;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Catalogue,
    Sheet,
    /// Its `<style>` elements.
    Component,
    Template,
    /// An image, a font or a sound. It defines no names.
    Asset,
}

impl Format {
    pub fn of(path: &str) -> Option<Format> {
        let extension = paths::extension(path);
        if matches!(extension, "css" | "scss") {
            Some(Format::Sheet)
        } else if is_component(path.as_ref()) {
            Some(Format::Component)
        } else if template_name(path).is_some() {
            Some(Format::Template)
        } else if has(&RESOURCES.asset_extensions, extension) {
            Some(Format::Asset)
        } else {
            locales::of(path).map(|_| Format::Catalogue)
        }
    }

    /// `None` if the text does not parse. It has LF line ends.
    pub fn outline(self, path: &str, text: &str) -> Option<Outline> {
        if text.len() as u64 >= limits::FILE_BYTES {
            return None;
        }
        let parse = || match self {
            Format::Catalogue => match paths::extension(path) {
                "json" => catalogues::json(text),
                "yaml" | "yml" => catalogues::yaml(text),
                "properties" => Some(catalogues::properties(text)),
                _ => catalogues::script(path, Language::by_extension(path.as_ref())?, text),
            },
            Format::Sheet => styles::sheet(path, text),
            Format::Component => styles::component(text),
            Format::Template => Some(templates::macros(text)),
            Format::Asset => Some(Outline::default()),
        };
        if matches!(self, Format::Sheet | Format::Component) {
            limits::screen(text, "//").ok()?;
        }
        // A parser's bug costs one file.
        catch_unwind(AssertUnwindSafe(|| limits::with_stack(text, parse))).ok()?
    }
}

/// The folder of templates that holds a file, and its name below that.
pub fn template_name(path: &str) -> Option<(&str, &str)> {
    if !has(&RESOURCES.template_extensions, paths::extension(path)) {
        return None;
    }
    let folder =
        paths::folders_around(path).filter(|it| has(&RESOURCES.template_folders, paths::file_name(it))).last()?;
    Some((folder, paths::below(path, folder)?))
}
