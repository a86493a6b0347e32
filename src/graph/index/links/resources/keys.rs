//! The edges into translation keys.
//!
//! A key is spelled whole, or as the rest of a start that is spelled too, as after `useTranslations("cart")`. A computed key
//! keeps what its fixed parts fit. One without fixed parts is a doubt, unless the keys that it gets are in sight.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use regex::Regex;
use rustc_hash::{FxHashMap, FxHashSet};

use super::catalogues::Catalogue;
use super::libraries::Libraries;
use super::linking::{Linking, Origin, guess};
use super::table::Place;
use super::texts::{Context, Mention, Text};
use crate::graph::index::SymbolId;
use crate::graph::index::links::Basis;
use crate::syntax::resources::locales;
use crate::syntax::resources::spellings::{self, Shape};
use crate::syntax::surveyor::is_word;
use crate::syntax::tables::frameworks::{fits, fits_any};
use crate::syntax::tables::resources::{RESOURCES, has};

/// A key, or a group of keys, by the end of its name.
struct Ending<'c> {
    text: &'c str,
    /// The part of the name before it, which some text must spell too. Empty for a whole name.
    start: &'c str,
    id: SymbolId,
}

struct Keys<'c> {
    /// Sorted by their texts.
    endings: Vec<Ending<'c>>,
    /// The strings that are the name of a group.
    starts: FxHashSet<String>,
    /// Those among them that stand where a library takes the start of keys.
    scopes: FxHashSet<String>,
}

pub fn words(catalogues: &[Catalogue]) -> impl Iterator<Item = &str> {
    let names = catalogues.iter().flat_map(|it| &it.keys).flat_map(|(key, _)| spellings::names(key));
    // `friend` also stands for `friend_male`.
    names.flat_map(|name| [name, name.rsplit_once('_').map_or(name, |(start, _)| start)])
}

fn is_sentence(key: &str) -> bool {
    key.contains(|it: char| !is_word(it) && !matches!(it, '.' | '-' | '/' | ':'))
}

/// Whether a function of this name takes a key. `name` may have objects before it.
fn translates(name: &str) -> bool {
    let (object, last) = name.rsplit_once('.').unwrap_or(("", name));
    let (has_dollar, last) = (last.starts_with('$'), last.trim_start_matches('$'));
    let is_alias = last.strip_prefix('t').is_some_and(|rest| rest.starts_with(char::is_uppercase));
    if has(&RESOURCES.translating_methods, last) {
        return !object.is_empty() && (translates(object) || object.contains("i18n"));
    }
    // A canvas has a `translate` too.
    let is_translator =
        ["i18n", "intl", "transl", "message", "this"].iter().any(|it| object.to_lowercase().contains(it));
    if last.len() > 2 && !is_alias && !has_dollar && !object.is_empty() && !is_translator {
        return false;
    }
    is_alias || (has(&RESOURCES.translating_calls, last) && (has_dollar || !matches!(last, "format" | "json")))
}

/// The name at the end of `code`, with the objects before it.
fn last_name(code: &str) -> &str {
    &code[code.trim_end_matches(|it: char| is_word(it) || matches!(it, '.' | '$')).len()..]
}

/// The code before the quote that a mention starts with.
fn lead_in<'t>(text: &'t Text, mention: &Mention) -> &'t str {
    let at = mention.spelling.at.saturating_sub(1);
    text.text[text.text.floor_char_boundary(at.saturating_sub(120))..text.text.floor_char_boundary(at)].trim_end()
}

fn is_scope(text: &Text, mention: &Mention) -> bool {
    let before = lead_in(text, mention).trim_end_matches([':', '=', ' ']);
    let call = before.rsplit_once('(').map_or("", |(call, _)| last_name(call));
    RESOURCES
        .scope_signs
        .iter()
        .any(|sign| before.ends_with(sign.as_str()) || sign.strip_suffix('(').is_some_and(|it| call.ends_with(it)))
}

impl<'c> Keys<'c> {
    fn new(catalogues: &'c [Catalogue]) -> Self {
        let mut endings = Vec::new();
        for (key, id) in catalogues.iter().flat_map(|it| &it.keys) {
            endings.push(Ending { text: key, start: "", id: *id });
            for (dot, _) in key.match_indices('.').filter(|_| !is_sentence(key)) {
                endings.push(Ending { text: &key[dot + 1..], start: &key[..dot], id: *id });
            }
        }
        endings.sort_by_key(|it| it.text);
        Keys { endings, starts: FxHashSet::default(), scopes: FxHashSet::default() }
    }

    fn find_starts(&mut self, texts: &[Text]) {
        let groups: FxHashSet<_> = self.endings.iter().map(|it| it.start).collect();
        // The default namespace need not be spelled, also where a catalogue has others beside it.
        self.starts.extend(RESOURCES.catalogue_roots.iter().cloned());
        self.scopes.clone_from(&self.starts);
        for text in texts {
            for mention in text.mentions.iter().filter(|it| it.spelling.is_quoted) {
                for name in tails(mention.spelling.text.trim_end_matches(['.', '*'])).filter(|it| groups.contains(it)) {
                    self.starts.insert(name.to_owned());
                    if mention.spelling.shape == Shape::Computed || is_scope(text, mention) {
                        self.scopes.insert(name.to_owned());
                    }
                }
            }
        }
    }

    /// Those whose start is spelled somewhere, or that have none.
    fn starting_with<'k>(&'k self, prefix: &'k str) -> impl Iterator<Item = &'k Ending<'c>> {
        let first = self.endings.partition_point(|it| it.text < prefix);
        let all = self.endings[first..].iter().take_while(move |it| it.text.starts_with(prefix));
        all.filter(|it| it.start.is_empty() || self.starts.contains(it.start))
    }

    fn named<'k>(&'k self, name: &'k str) -> impl Iterator<Item = &'k Ending<'c>> {
        let first = self.endings.partition_point(|it| it.text < name);
        let all = self.endings[first..].iter().take_while(move |it| it.text == name);
        all.filter(|it| it.start.is_empty() || self.starts.contains(it.start))
    }

    /// The keys in a group, or with a context or a plural form after this name.
    fn below(&self, name: &str, separator: char) -> Vec<SymbolId> {
        self.starting_with(&format!("{name}{separator}")).map(|it| it.id).collect()
    }

    fn matching(&self, pattern: &str) -> Vec<SymbolId> {
        let (start, _) = pattern.split_once('*').unwrap_or((pattern, ""));
        // A key is also looked up with a plural form, and a group may be taken whole.
        let patterns = [pattern.to_owned(), format!("{pattern}.*"), format!("{pattern}_*")];
        let longest = pattern.split('*').max_by_key(|it| it.len()).unwrap_or_default();
        self.starting_with(start)
            .filter(|it| it.text.contains(longest))
            .filter(|it| patterns.iter().any(|pattern| fits(pattern, it.text)))
            .map(|it| it.id)
            .collect()
    }
}

/// `a.b.c`, `b.c` and `c`. What comes before a key may be a namespace, a wrapper or an object.
fn tails(name: &str) -> impl Iterator<Item = &str> {
    std::iter::once(name).chain(name.match_indices(['.', ':']).map(|(at, _)| &name[at + 1..]))
}

fn is_in_call(text: &Text, mention: &Mention) -> bool {
    lead_in(text, mention).trim_end_matches('[').strip_suffix('(').is_some_and(|it| translates(last_name(it)))
}

/// Outside a translating call, `${count}k` is no key. One that gets there in a variable raises a doubt of its own.
fn is_computed_key(text: &Text, mention: &Mention) -> bool {
    let can_hold_keys = mention.context == Context::Message || (mention.context == Context::Other && text.is_code());
    if mention.spelling.shape != Shape::Computed || !can_hold_keys {
        return false;
    }
    let fixed = mention.spelling.text.replace('*', "");
    fixed.len() > 2 || fixed.contains(['.', '_', '-', ':']) || is_in_call(text, mention)
}

fn spelled_by(keys: &Keys, text: &Text, mention: &Mention) -> Vec<(SymbolId, Basis)> {
    let (spelling, after) = (&mention.spelling, text.after(mention));
    let whole = spelling.text.trim_end_matches(['.', ':']);
    let dotted = whole.replace(':', ".");
    let starts_a_key = |name: &str| {
        keys.starting_with(name.trim_end_matches(|it: char| it.is_ascii_digit() || it == '.')).next().is_some()
    };
    if !tails(whole).chain([dotted.as_str()]).any(starts_a_key) {
        return Vec::new();
    }
    let is_in_call = is_in_call(text, mention);
    if !is_in_call && matches!(crate::base::paths::extension(&text.path), "md" | "rst" | "adoc") && !whole.contains('.')
    {
        return Vec::new();
    }
    // Thymeleaf and Bean Validation put a key in braces, and settings may give one without quotes.
    let is_delimited = spelling.is_quoted
        || !text.is_code()
        || text.before(mention).ends_with(['{', ':'])
        || whole.contains(['.', ':']);
    let mut found = Vec::new();
    // Where `buttons.download` is a key, it does not mean the group `download`.
    let is_a_key = keys.named(whole).next().is_some();
    for name in tails(whole).chain([dotted.as_str()]).filter(|_| is_delimited) {
        let is_whole = name.len() == whole.len();
        // `cart.total` in code is most often no key `total`.
        let is_on_catalogue = || {
            ["$", "message", "translation", "locale", "dict", "i18n", "en"]
                .iter()
                .any(|it| whole.to_lowercase().starts_with(it))
        };
        let can_be_short = spelling.is_quoted
            || is_whole
            || whole.starts_with('.')
            || mention.context == Context::Message
            || is_on_catalogue();
        if !can_be_short && !name.contains('.') {
            continue;
        }
        let basis = if is_in_call && is_whole { Basis::Resolved } else { Basis::Text };
        // An item of a list is named after the list: `steps.0`.
        let list = name.trim_end_matches(|it: char| it.is_ascii_digit()).strip_suffix('.');
        for ending in keys.named(name).chain(list.into_iter().flat_map(|it| keys.named(it))) {
            if ending.start.is_empty() {
                found.push((ending.id, basis));
            } else if spelling.is_quoted {
                found.push((ending.id, if keys.scopes.contains(ending.start) { Basis::Text } else { Basis::NameOnly }));
            }
        }
        let is_taken_whole = is_in_call
            || text.before(mention).contains("reject")
            || (spelling.is_quoted && name.contains('.') && !is_scope(text, mention))
            || (!spelling.is_quoted && !is_whole && (after.starts_with('[') || is_on_catalogue()));
        // The start of a template keeps only what the whole pattern fits.
        if is_taken_whole && !after.starts_with("${") && (is_whole || !is_a_key) {
            found.extend(keys.below(name, '.').into_iter().map(|id| (id, Basis::Text)));
        }
        if after.contains("context")
            || after.contains("count")
            || !is_in_call && spelling.is_quoted && name.contains('.')
        {
            let forms = keys.starting_with(name).filter(|it| it.text[name.len()..].starts_with('_'));
            let is_form = |it: &&Ending| {
                after.contains("context") || !is_in_call || it.text.ends_with(|it: char| it.is_ascii_digit())
            };
            found.extend(forms.filter(is_form).map(|it| (it.id, Basis::Text)));
        }
    }
    found
}

pub fn link(linking: &mut Linking, catalogues: &[Catalogue], texts: &[Text], libraries: &Libraries) {
    if catalogues.is_empty() {
        return;
    }
    let mut keys = Keys::new(catalogues);
    keys.find_starts(texts);
    let patterns = patterns(linking, &keys, texts);
    let plain = linking.view.workers.map(texts, |text| {
        let is_plain = |it: &Mention| it.context != Context::Style && it.spelling.shape == Shape::Plain;
        let of = |it: &Mention| if is_plain(it) { spelled_by(&keys, text, it) } else { Vec::new() };
        text.mentions.iter().map(of).collect::<Vec<_>>()
    });
    let (mut carriers, mut in_halves) = (FxHashSet::default(), BTreeMap::new());
    for (text, plain) in texts.iter().zip(plain) {
        for (mention, found) in text.mentions.iter().zip(plain) {
            if !found.is_empty() && mention.spelling.is_quoted {
                let lead_in = lead_in(text, mention);
                carriers.extend(lead_in.strip_suffix([':', '=']).map(|it| (last_name(it.trim_end()), &*text.path)));
            }
            for (id, basis) in found {
                if basis == Basis::NameOnly {
                    in_halves.entry(id).or_insert(&mention.origin.place);
                } else {
                    linking.spell(&mention.origin, id, basis);
                }
            }
            if is_computed_key(text, mention) {
                for &id in &patterns[&*mention.spelling.text] {
                    linking.spell(&mention.origin, id, Basis::Text);
                }
            }
        }
    }
    if let Some(Place { path, line }) = in_halves.values().next() {
        let reason = "the start and the end of these keys are spelled apart, and a helper may join them".to_owned();
        let hold = guess(&["key halves"], path, *line, reason);
        for id in in_halves.keys() {
            linking.doubt(*id, &hold);
        }
    }
    link_sentences(linking, catalogues, texts);
    let computed = computed_keys(linking, &keys, texts, &carriers);
    for catalogue in catalogues {
        link_rest(linking, catalogue, computed.first(), computed.len(), libraries);
    }
}

/// By the pattern of each computed key, the keys that it fits.
fn patterns<'t>(linking: &Linking, keys: &Keys, texts: &'t [Text]) -> FxHashMap<&'t str, Vec<SymbolId>> {
    let mut patterns = BTreeSet::new();
    for text in texts {
        patterns.extend(text.mentions.iter().filter(|it| is_computed_key(text, it)).map(|it| &*it.spelling.text));
    }
    let fitting = |&pattern: &&'t str| {
        // After a namespace, the rest must still have a fixed start.
        let own = |it: &&str| it.len() == pattern.len() || it.starts_with(is_word);
        (pattern, tails(pattern).filter(own).flat_map(|it| keys.matching(it)).collect())
    };
    linking.view.workers.map(&Vec::from_iter(patterns), fitting).into_iter().collect()
}

/// A key that is a sentence is looked for by its longest stretch that no syntax spells differently.
fn link_sentences(linking: &mut Linking, catalogues: &[Catalogue], texts: &[Text]) {
    let sentences: Vec<_> = catalogues.iter().flat_map(|it| &it.keys).filter(|(key, _)| is_sentence(key)).collect();
    let stretch = |key: &'_ str| {
        key.split(['"', '\'', '\n', '<', '>', '{', '}', '&', '\\'])
            .map(str::trim)
            .max_by_key(|it| it.len())
            .unwrap_or_default()
            .to_owned()
    };
    let Some(searcher) =
        AhoCorasick::new(sentences.iter().map(|(key, _)| stretch(key))).ok().filter(|_| !sentences.is_empty())
    else {
        return;
    };
    for (text, file) in texts.iter().filter_map(|it| Some((it, it.file?))) {
        if locales::of(&file.path).is_some() {
            continue;
        }
        for found in searcher.find_overlapping_iter(text.text) {
            let from = Vec::from_iter(linking.view.scope_id(file, file.holder(found.start())));
            let origin = Origin { from, place: Place { path: text.path.clone(), line: file.line(found.start()) } };
            linking.spell(&origin, sentences[found.pattern()].1, Basis::Text);
        }
    }
}

/// The places that take a key from a value, and could get any. `carriers` are the fields and variables that are given a key,
/// each with its file.
fn computed_keys(linking: &mut Linking, keys: &Keys, texts: &[Text], carriers: &FxHashSet<(&str, &str)>) -> Vec<Place> {
    static CALL: LazyLock<Regex> = LazyLock::new(|| {
        let names = RESOURCES.translating_calls.join("|");
        let signs = RESOURCES.computed_key_signs.iter().map(|it| regex::escape(it)).collect::<Vec<_>>().join("|");
        Regex::new(&format!(r"(?-u:\b)(?:{names}|t[A-Z][A-Za-z]*)\(|{signs}")).expect("the pattern is valid")
    });
    let fields: FxHashSet<_> = carriers.iter().map(|(name, _)| *name).collect();
    let mut places = Vec::new();
    for (text, file) in texts.iter().filter(|it| it.is_code()).filter_map(|it| Some((it, it.file?))) {
        let is_for_keys = file.family().is_none_or(|it| matches!(it.name(), "javascript" | "java"));
        if !is_for_keys || linking.view.settings.is_test(&file.path) || text.is_library {
            continue;
        }
        for found in CALL.find_iter(text.text) {
            let is_sign = has(&RESOURCES.computed_key_signs, found.as_str());
            let rest =
                text.text[found.end()..].trim_start_matches(|it: char| it.is_whitespace() || (is_sign && it == '"'));
            let Some(value) = computed_value(&rest[..rest.floor_char_boundary(200)], found.as_str()) else { continue };
            let (name, is_field) = (crate::base::paths::last_segment(value), value.contains('.'));
            let is_in_sight = if is_field { fields.contains(name) } else { carriers.contains(&(name, &*text.path)) };
            if is_in_sight || !(is_sign || translates(last_name(&text.text[..found.end() - 1]))) {
                continue;
            }
            // In a file that names its scopes, those are the fixed start.
            let scopes: Vec<_> =
                text.mentions.iter().filter(|it| it.spelling.is_quoted && is_scope(text, it)).collect();
            let below: Vec<_> = scopes
                .iter()
                .map(|it| (&it.origin, keys.below(&it.spelling.text, '.')))
                .filter(|(_, it)| !it.is_empty())
                .collect();
            if below.is_empty() {
                places.push(Place { path: text.path.clone(), line: file.line(found.start()) });
            }
            for (origin, ids) in below {
                ids.into_iter().for_each(|id| linking.spell(origin, id, Basis::Text));
            }
        }
    }
    places
}

/// The expression at the start of `code`, unless it has a fixed start or is no key at all.
fn computed_value<'c>(mut code: &'c str, call: &str) -> Option<&'c str> {
    if call == "formatMessage(" {
        // Any other argument is a descriptor, whose id is spelled where it is defined.
        code = code.strip_prefix('{')?.split('}').next()?.split_once("id")?.1.trim_start_matches([':', ' ']);
        if code.is_empty() || code.starts_with(',') {
            return Some("id");
        }
    }
    let value = code.split([',', ')', '}', '>', '"']).next()?.trim();
    let has_fixed_start = code.starts_with(['"', '\'']) || (code.starts_with('`') && !code.starts_with("`${"));
    let is_literal = |arm: &str| arm.trim_start().starts_with(['"', '\'', '`']);
    let arms = code.split(')').next()?.split_once("? ").and_then(|(_, arms)| arms.rsplit_once(" : "));
    let is_choice = !code.starts_with('`') && arms.is_some_and(|(one, other)| is_literal(one) && is_literal(other));
    // As in the `translate(-50%, ${y}px)` of a style.
    let is_a_value = code.starts_with(|it: char| it.is_alphabetic() || "_$`[(".contains(it)) && !code.starts_with("${");
    let is_declared = value.contains(": ")
        || value.contains("=>")
        || value.starts_with("String ")
        || code.starts_with("$ =>")
        || code.starts_with("($)");
    // The fixed end of a template has kept what it fits.
    let has_fixed_end = code
        .strip_prefix('`')
        .and_then(|it| it.split('`').next()?.rsplit('}').next())
        .is_some_and(|it| it.contains(is_word));
    if !is_a_value || has_fixed_start || is_choice || is_declared || has_fixed_end {
        None
    } else {
        Some(value.split(" as ").next()?)
    }
}

/// What keeps a key that no live code spells: a convention, or a guess.
fn link_rest(
    linking: &mut Linking,
    catalogue: &Catalogue,
    computed: Option<&Place>,
    count: usize,
    libraries: &Libraries,
) {
    let is_bundle = catalogue.pattern.ends_with(".properties");
    for (key, id) in catalogue.keys.iter().filter(|_| is_bundle) {
        if key.starts_with(char::is_uppercase) || fits_any(&RESOURCES.conventional_keys, key) {
            linking.keep(*id, "Spring looks it up by itself");
        }
    }
    let top = |key: &'_ str| key.split_once('.').map(|(top, _)| top.to_owned());
    let (named, unnamed): (Vec<_>, Vec<_>) = catalogue.keys.iter().partition(|(_, id)| linking.named.contains(id));
    let own_groups: FxHashSet<_> = named.iter().map(|(key, _)| top(key)).collect();
    let (path, pattern) = (&catalogue.path, &catalogue.pattern);
    let of_all = if let Some(Place { path, line }) = computed {
        let more = if count > 1 { format!(" and at {} more places", count - 1) } else { String::new() };
        Some(guess(
            &["keys", pattern],
            path,
            *line,
            format!("a key is computed here{more}, and may be any of {pattern}"),
        ))
    } else if !RESOURCES.translators.iter().any(|it| libraries.names(it) && is_bundle == (it == "spring")) {
        Some(guess(&["keys", pattern], path, 1, format!("bridge does not know the library that reads {pattern}")))
    } else if unnamed.len() > named.len() && unnamed.len() > 10 {
        Some(guess(
            &["keys", pattern],
            path,
            1,
            format!("most keys of {pattern} are never named, so something else may read them"),
        ))
    } else {
        None
    };
    let of_library = guess(
        &["library keys", pattern],
        path,
        1,
        format!("no key of their groups in {pattern} is named, so a library may read them"),
    );
    let of_sentences = guess(
        &["sentences", pattern],
        path,
        1,
        format!("these keys of {pattern} are sentences, which markup may spell in pieces"),
    );
    for (key, id) in &catalogue.keys {
        let is_foreign =
            libraries.are_unknown() && (named.is_empty() || (top(key).is_some() && !own_groups.contains(&top(key))));
        if is_sentence(key) && !linking.named.contains(id) {
            linking.doubt(*id, &of_sentences);
        } else if is_foreign {
            linking.doubt(*id, &of_library);
        } else if let Some(guess) = &of_all {
            linking.doubt(*id, guess);
        }
    }
}
