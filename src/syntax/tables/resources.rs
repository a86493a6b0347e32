//! `grammars/resources.toml`, which explains each key.

use std::sync::LazyLock;

use serde::Deserialize;

pub static RESOURCES: LazyLock<Resources> =
    LazyLock::new(|| super::built_in(include_str!("../../../grammars/resources.toml")));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Resources {
    pub catalogue_folders: Vec<String>,
    pub common_locales: Vec<String>,
    pub translators: Vec<String>,
    pub translating_calls: Vec<String>,
    pub translating_methods: Vec<String>,
    pub computed_key_signs: Vec<String>,
    pub scope_signs: Vec<String>,
    pub plural_forms: Vec<String>,
    pub catalogue_roots: Vec<String>,
    pub conventional_keys: Vec<String>,
    pub asset_extensions: Vec<String>,
    pub served_folders: Vec<String>,
    pub library_folders: Vec<String>,
    pub bundled_folders: Vec<String>,
    pub conventional_files: Vec<String>,
    pub naming_extensions: Vec<String>,
    pub listing_files: Vec<String>,
    pub template_folders: Vec<String>,
    pub template_extensions: Vec<String>,
    pub conventional_templates: Vec<String>,
    pub view_suffixes: Vec<String>,
    pub plain_packages: Vec<String>,
    pub library_prefixes: Vec<String>,
    pub transition_words: Vec<String>,
    pub html_sinks: Vec<String>,
    pub extractors: Vec<Extractor>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Extractor {
    pub sign: String,
    pub command: String,
}

pub fn has(list: &[String], word: &str) -> bool {
    list.iter().any(|it| it == word)
}
