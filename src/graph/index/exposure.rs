//! What of a file can be used from outside the project's code: by a package's users, or by a tool that loads it.

use crate::project::config::Settings;
use crate::project::packages::Project;
use crate::project::packaging::{self, Audience};
use crate::syntax::survey::{Caller, Definition, Kind, Level, Survey, Visibility};
use crate::syntax::tables::frameworks::fits_any;
use crate::syntax::tables::{Language, is_component, is_conventional_path, is_test_path};

#[derive(Clone, Default)]
pub struct Exposure {
    pub audience: Audience,
    pub entry: Option<Entry>,
    is_whole_program: bool,
}

/// Something outside the project's code loads the file.
#[derive(Clone)]
pub struct Entry {
    pub reason: String,
    /// The exports that it takes. `None` for all.
    exports: Option<Vec<String>>,
}

impl Exposure {
    pub fn of(project: &Project, settings: &Settings, path: &str, language: Option<&Language>, text: &str) -> Exposure {
        let Some(language) = language.filter(|_| settings.has_internal_code()) else { return Exposure::default() };
        let packaging = packaging::of(language);
        let inferred = if !settings.whole_program || project.has_unknown_users(path, language) {
            Audience::Everyone
        } else if settings.application {
            Audience::Nobody
        } else {
            packaging.audience(project, path, text)
        };
        let is_listed = settings.internal.contains(path);
        let audience = if is_listed && inferred != Audience::Nobody { Audience::Listed } else { inferred };
        let whole = |reason: &str| Some(Entry { reason: reason.to_owned(), exports: None });
        let entry = if audience == Audience::Everyone {
            None
        } else if settings.entry_points.contains(path) {
            whole("`entry_points` names it")
        } else if settings.is_test(path) {
            whole("it is a test")
        } else if let Some(reason) = packaging.entry_point(project, path) {
            // A tool's settings may name the package, and take its default export.
            let exports = packaging.is_only_imported_here(project, path).then(|| vec!["default".to_owned()]);
            Some(Entry { reason, exports: exports.filter(|_| !text.contains("module.exports")) })
        } else if !settings.whole_program && is_conventional_path(path) {
            whole("tools load files of such a name")
        } else {
            loaded_by_framework(project, settings, path, language, text)
        };
        Exposure { audience, entry, is_whole_program: settings.whole_program }
    }

    /// Whether the top-level `name` can be used from outside.
    pub fn offers(&self, name: &str) -> bool {
        let takes = |entry: &Entry| entry.exports.as_ref().is_none_or(|names| fits_any(names, name));
        self.audience == Audience::Everyone || self.entry.as_ref().is_some_and(takes)
    }

    pub fn offers_all(&self) -> bool {
        self.audience == Audience::Everyone || self.entry.as_ref().is_some_and(|entry| entry.exports.is_none())
    }

    /// Whether the file could go, if nothing in the project loaded it.
    pub fn is_removable(&self) -> bool {
        self.audience != Audience::Everyone && self.entry.is_none()
    }

    /// Takes from each definition the visibility that nothing outside can make use of.
    pub(super) fn narrow(&self, path: &str, language: &Language, survey: &mut Survey) {
        let is_public = self.offers_all() || is_component(path.as_ref());
        for extra in
            survey.exports.extract_if(.., |it| !is_public || (self.is_whole_program && it.kind == Kind::Extension))
        {
            survey.definitions.push(Definition { binding: survey.definitions.len(), ..extra });
        }
        let table = language.references();
        let is_closed = self.audience == Audience::Nobody && !is_test_path(path);
        let is_offered =
            |it: &Definition| it.is_enum && it.visibility == Visibility::Public && (is_public || self.offers(&it.name));
        let offered_enums: Vec<_> =
            survey.definitions.iter().filter(|it| is_offered(it)).map(|it| it.binding).collect();
        for definition in survey.definitions.iter_mut().filter(|it| it.kind != Kind::Extension) {
            let name = &definition.name;
            // Being left out of `__all__` hides nothing.
            let is_importable = table.private_prefix.is_some() && !table.is_private_name(name);
            let is_narrowed = match definition.level {
                _ if name.starts_with("__") => false,
                Level::Module if is_public => false,
                Level::Module if is_importable && definition.kind != Kind::Import => !self.offers(name),
                Level::Module => definition.visibility == Visibility::Public && !self.offers(name),
                // An object that reaches outside code is an escape in the graph. A compiled language has none to speak of.
                Level::Member if definition.owner.is_some_and(|it| offered_enums.contains(&it)) => false,
                Level::Member if is_public && table.has_static_types => false,
                Level::Member => {
                    let is_exported =
                        definition.visibility == Visibility::Public || definition.called_by == Some(Caller::Interface);
                    is_closed && is_exported
                }
                Level::Local => false,
            };
            if is_narrowed && !definition.marks.iter().any(|mark| self.is_exported_anyway(mark)) {
                definition.visibility = Visibility::Internal;
            }
        }
        narrow_extensions(survey);
    }

    fn is_exported_anyway(&self, mark: &str) -> bool {
        self.audience == Audience::Library && mark.contains("macro_export")
    }
}

/// What extends a type is as visible as that type.
fn narrow_extensions(survey: &mut Survey) {
    let types = survey.definitions.iter().filter(|it| it.kind == Kind::Type && !it.is_alias);
    let internal: std::collections::HashSet<_> =
        types.filter(|it| it.visibility == Visibility::Internal).map(|it| it.name.clone()).collect();
    for extension in survey.definitions.iter_mut().filter(|it| it.kind == Kind::Extension) {
        if extension.visibility == Visibility::Public && internal.contains(&extension.name) {
            extension.visibility = Visibility::Internal;
        }
    }
}

fn loaded_by_framework(
    project: &Project,
    settings: &Settings,
    path: &str,
    language: &Language,
    text: &str,
) -> Option<Entry> {
    let mut entry: Option<Entry> = None;
    for active in project.frameworks(&settings.frameworks, language) {
        for loads in active.loading(path) {
            let has = |sign: &String| text.contains(sign);
            if !loads.containing.as_ref().is_none_or(has) || loads.lacking.as_ref().is_some_and(has) {
                continue;
            }
            let reason = format!("by the conventions of {}, it is loaded by its path", active.framework.name);
            let Some(names) = &loads.exports else { return Some(Entry { reason, exports: None }) };
            let entry = entry.get_or_insert(Entry { reason, exports: Some(Vec::new()) });
            entry.exports.get_or_insert_default().extend(names.iter().cloned());
        }
    }
    entry
}
