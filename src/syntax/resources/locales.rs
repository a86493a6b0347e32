//! Tells a catalogue of translations by its path.

use std::sync::LazyLock;

use regex::Regex;

use crate::base::paths;
use crate::syntax::tables::COMMON;
use crate::syntax::tables::resources::{RESOURCES, has};

/// One file of a catalogue.
pub struct Localised<'p> {
    /// The path with `*` in place of the locale, which all the files of the catalogue share.
    pub catalogue: String,
    /// Empty for the default file of a Java bundle.
    pub locale: &'p str,
}

fn is_locale(word: &str) -> bool {
    static LOCALE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^[a-z]{2,3}([-_@][A-Za-z0-9]{2,8}){0,2}$").expect("the pattern is valid"));
    LOCALE.is_match(word)
}

pub fn of(path: &str) -> Option<Localised<'_>> {
    let (extension, stem) = (paths::extension(path), paths::stem(path));
    if !matches!(extension, "json" | "yaml" | "yml" | "properties" | "js" | "mjs" | "ts") {
        return None;
    }
    let is_for_translations =
        |folder: &str| has(&COMMON.translation_folders, folder) || has(&RESOURCES.catalogue_folders, folder);
    let folders: Vec<_> = paths::folder(path).split('/').collect();
    if extension == "properties" {
        let (bundle, locale) = stem.split_once('_').filter(|(_, rest)| is_locale(rest)).unwrap_or((stem, ""));
        let is_bundle = bundle.to_lowercase().contains("messages") || folders.iter().any(|it| is_for_translations(it));
        return is_bundle.then(|| Localised {
            catalogue: paths::join(paths::folder(path), &format!("{bundle}*.properties")),
            locale,
        });
    }
    let top = folders.iter().position(|it| is_for_translations(it))?;
    let in_name = stem.rsplit('.').next().filter(|it| is_locale(it));
    // `en/nav.json` has the namespace `nav`, and `nav/en.json` too.
    let is_short = |word: &&str| word.split(['-', '_', '@']).next().is_some_and(|it| it.len() == 2);
    let in_folder = folders[top + 1..].iter().copied().find(|it| is_locale(it));
    let locale = in_folder.filter(is_short).or(in_name.filter(is_short)).or(in_folder).or(in_name)?;
    let at = locale.as_ptr() as usize - path.as_ptr() as usize;
    Some(Localised { catalogue: format!("{}*{}", &path[..at], &path[at + locale.len()..]), locale })
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_locale_is_a_name_or_a_folder() {
        let read = |path| super::of(path).map(|it| format!("{} {}", it.catalogue, it.locale));
        assert_eq!(read("src/locales/pt-BR.json").unwrap(), "src/locales/*.json pt-BR");
        assert_eq!(read("i18n/en/nav.yml").unwrap(), "i18n/*/nav.yml en");
        assert_eq!(read("i18n/nav/en.ts").unwrap(), "i18n/nav/*.ts en");
        assert_eq!(read("lang/cart.de.json").unwrap(), "lang/cart.*.json de");
        assert_eq!(read("r/messages_de_AT.properties").unwrap(), "r/messages*.properties de_AT");
        assert_eq!([read("src/en.json"), read("i18n/index.ts"), read("application_de.properties")], [None, None, None]);
    }
}
