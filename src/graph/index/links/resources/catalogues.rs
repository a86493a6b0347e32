//! Groups the files of translations into catalogues, and gives each key one node for all its locales and plural forms.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::libraries::Libraries;
use super::linking::Linking;
use crate::base::paths;
use crate::graph::index::{File, SymbolId};
use crate::syntax::resources::{Format, Kind, Outline, locales};
use crate::syntax::tables::resources::{RESOURCES, has};

pub struct Catalogue {
    /// With `*` for the locale.
    pub pattern: String,
    /// Of its file in English, or else its first.
    pub path: String,
    pub keys: Vec<(String, SymbolId)>,
}

fn language(locale: &str) -> &str {
    locale.split(['-', '_']).next().unwrap_or_default()
}

/// `item` for `item_one` and `item_ordinal_two`.
fn without_plural(mut key: &str) -> &str {
    while let Some((start, form)) = key.rsplit_once('_')
        && !start.is_empty()
        && !start.ends_with('.')
        && has(&RESOURCES.plural_forms, form)
    {
        key = start;
    }
    key
}

/// The start that all keys of a file have, if it is no part of their names.
fn wrapper(outline: &Outline, locale: &str) -> usize {
    let mut length = 0;
    while let Some((first, _)) = outline.names.first().and_then(|it| it.text[length..].split_once('.'))
        && (first == locale || has(&RESOURCES.catalogue_roots, first))
        && outline.names.iter().all(|it| it.text[length..].split_once('.').is_some_and(|(own, _)| own == first))
    {
        length += first.len() + 1;
    }
    length
}

pub fn declare(linking: &mut Linking, libraries: &Libraries) -> Vec<Catalogue> {
    list_gettext(linking, libraries);
    let mut by_pattern = BTreeMap::<_, Vec<(&File, SymbolId, &str)>>::new();
    for (file, id) in linking.of_format(&[Format::Catalogue]) {
        if let Some(it) = locales::of(&file.path) {
            by_pattern.entry(it.catalogue).or_default().push((file, id, it.locale));
        }
    }
    let mut catalogues = Vec::new();
    for (pattern, mut files) in by_pattern {
        let is_bundle = pattern.ends_with(".properties");
        if !is_bundle && !files.iter().any(|(_, _, locale)| has(&RESOURCES.common_locales, language(locale))) {
            continue;
        }
        // `app.json` beside `en.json` is no locale. A script there may load the others.
        files.retain(|(file, _, locale)| language(locale).len() != 3 || file.outline().is_some());
        files.sort_by_key(|(_, _, locale)| !matches!(*locale, "" | "en" | "en-US" | "en_US"));
        let unparsed: Vec<_> =
            files.iter().filter(|(file, ..)| file.outline().is_none()).map(|(file, ..)| *file).collect();
        let extractor = RESOURCES.extractors.iter().find(|it| !is_bundle && libraries.names(&it.sign));
        if !unparsed.is_empty() {
            linking
                .resources
                .unparsed
                .extend(unparsed.iter().filter(|it| it.language.is_none()).map(|it| it.path.clone()));
            continue;
        } else if let Some(extractor) = extractor {
            linking.resources.extracted.push((files[0].0.path.clone(), extractor.command.clone()));
            continue;
        }
        let (mut keys, mut ids) = (Vec::new(), FxHashMap::default());
        for &(file, id, locale) in &files {
            let Some(outline) = file.outline() else { continue };
            let start = wrapper(outline, locale);
            linking.outlined.insert(id);
            for (number, name) in outline.names.iter().enumerate() {
                let key = without_plural(&name.text[start..]);
                let node = *ids.entry(key).or_insert_with(|| {
                    let top = key.split_once('.').filter(|(top, _)| !top.contains(' ')).map_or("", |(top, _)| top);
                    let node = linking.declare(Kind::Key, key, format!("{pattern} {top}"), linking.view.root());
                    keys.push((key.to_owned(), node));
                    node
                });
                linking.place(node, id, number);
            }
        }
        catalogues.push(Catalogue { pattern, path: files[0].0.path.clone(), keys });
    }
    catalogues
}

/// One entry for each domain.
fn list_gettext(linking: &mut Linking, libraries: &Libraries) {
    let command = match () {
        _ if libraries.names("@lingui/") => "lingui extract --clean",
        _ if libraries.names("babel") && libraries.names("flask") => "pybabel update --ignore-obsolete",
        _ if libraries.names("django") => "django-admin makemessages --all --no-obsolete",
        _ => "msgmerge, and then msgattrib --no-obsolete",
    };
    let mut domains = BTreeMap::new();
    for path in linking.view.project.starting_with("").filter(|it| paths::extension(it) == "po") {
        let is_by_folder = path.contains("LC_MESSAGES");
        domains.entry(if is_by_folder { paths::file_name(path) } else { paths::folder(path) }).or_insert(path);
    }
    linking.resources.extracted.extend(domains.into_values().map(|path| (path.to_owned(), command.to_owned())));
}
