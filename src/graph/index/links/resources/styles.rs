//! The edges into classes, keyframes, variables and mixins, and into the macros of templates.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::libraries::Libraries;
use super::linking::{Linking, guess};
use super::table::Place;
use super::texts::{Context, Mention, Text};
use crate::base::paths;
use crate::graph::index::links::{Basis, Hold};
use crate::graph::index::{File, SymbolId};
use crate::syntax::resources::spellings::{self, Shape};
use crate::syntax::resources::{Format, Kind, Name, Scope};
use crate::syntax::rewrite::names::{camel_case, parts};
use crate::syntax::survey::Kind as Defined;
use crate::syntax::tables::frameworks::fits;
use crate::syntax::tables::resources::RESOURCES;

struct Node<'a> {
    id: SymbolId,
    file: &'a File,
    name: &'a Name,
}

pub struct Styles<'a> {
    nodes: Vec<Node<'a>>,
    /// By each word that spells them, places in `nodes`.
    by_word: FxHashMap<String, Vec<usize>>,
    /// The sheets that are made of the project's own. They repeat each class, and wear none.
    compiled: FxHashSet<&'a str>,
}

/// Which code can wear the classes of a CSS module.
enum Wearers<'a> {
    /// These files, which only pick single classes from it.
    Importers(Vec<&'a str>),
    /// This place hands the whole module on, or picks by a value.
    Anyone(Place),
}

/// `leaflet` for `leaflet-popup`, and `bs` for `--bs-primary`.
fn first_word(name: &str) -> String {
    parts(name).into_iter().next().unwrap_or_default()
}

fn words_for(name: &Name) -> Vec<String> {
    let mut words = vec![name.text.clone()];
    if name.kind == Kind::Class && name.scope != Scope::Global {
        words.push(camel_case(
            &name.text.split(['-', '_']).filter(|it| !it.is_empty()).map(str::to_owned).collect::<Vec<_>>(),
        ));
    }
    // A helper or a utility class may add the dashes: `themed("card-bg")`, `bg-$card-bg`.
    if let (Kind::Property, Some(bare)) = (name.kind, name.text.strip_prefix("--")) {
        words.push(format!("${bare}"));
        if bare.contains('-') {
            words.push(bare.to_owned());
        }
    }
    // `<Transition name="fade">` sets `fade-enter-active`, and one without a name `v-enter-active`.
    for (at, _) in RESOURCES.transition_words.iter().filter_map(|it| name.text.match_indices(it.as_str()).next()) {
        words.extend(
            if &name.text[..at] == "v" { vec!["Transition", "transition"] } else { vec![&name.text[..at]] }
                .into_iter()
                .map(str::to_owned),
        );
    }
    words.dedup();
    words
}

pub fn declare<'a>(linking: &mut Linking<'a>) -> Styles<'a> {
    let files = linking.of_format(&[Format::Sheet, Format::Component, Format::Template]);
    let sources: FxHashSet<_> = linking
        .view
        .project
        .starting_with("")
        .filter(|it| matches!(paths::extension(it), "scss" | "sass" | "less"))
        .map(paths::stem)
        .collect();
    let makes_selectors = files.iter().any(|(file, _)| file.outline().is_some_and(|it| it.makes_selectors));
    let mut styles = Styles { nodes: Vec::new(), by_word: FxHashMap::default(), compiled: FxHashSet::default() };
    let is_compiled = |path: &str| paths::extension(path) == "css" && sources.contains(paths::stem(path));
    styles.compiled.extend(linking.view.ordered.iter().map(|it| it.path.as_str()).filter(|it| is_compiled(it)));
    for (file, id) in files {
        // There a mixin may make `.card__title` within `.card`, which no outline shows.
        let has_hidden_rules = makes_selectors && file.survey.text.contains("@include");
        let Some(outline) = file.outline() else {
            linking.resources.unparsed.push(file.path.clone());
            continue;
        };
        if is_compiled(&file.path) {
            continue;
        }
        linking.outlined.insert(id);
        for (number, (name, pieces)) in outline.names.iter().zip(outline.piece_counts()).enumerate() {
            if pieces == 0 || (has_hidden_rules && name.kind == Kind::Class) {
                continue;
            }
            let node = linking.declare(name.kind, &name.text, file.path.clone(), id);
            linking.place(node, id, number);
            for word in words_for(name) {
                styles.by_word.entry(word).or_default().push(styles.nodes.len());
            }
            styles.nodes.push(Node { id: node, file, name });
        }
    }
    styles
}

fn wearers<'a>(module: &File, texts: &'a [Text]) -> Wearers<'a> {
    let (name, mut importers) = (paths::file_name(&module.path), Vec::new());
    for (text, file) in texts.iter().filter_map(|it| Some((it, it.file?))) {
        let Some(mention) =
            text.mentions.iter().find(|it| it.context == Context::Other && it.spelling.text.ends_with(name))
        else {
            continue;
        };
        let imports = file
            .items()
            .filter(|it| it.kind == Defined::Import && it.import.as_ref().is_some_and(|it| it.module.ends_with(name)));
        let wholes: Vec<_> = imports
            .filter(|it| it.import.as_ref().is_some_and(|it| it.name.as_deref().is_none_or(|it| it == "default")))
            .collect();
        // In markup too, where the index has only words.
        let picks_one = |at: usize, length: usize| {
            let rest = &text.text[at + length..];
            [".", "?.", "['", "[\"", "[`"].iter().any(|it| rest.starts_with(it)) && !rest.starts_with("[`${")
        };
        for whole in &wholes {
            let uses = crate::syntax::surveyor::words(text.text)
                .filter(|(at, word)| *word == whole.name && !whole.group.contains(at));
            let is_use = |at: usize| {
                !text.text[..at].ends_with(['/', '-', '"', '\''])
                    && !file.survey.comments.iter().any(|it| it.contains(&at))
            };
            if let Some((at, _)) = uses.into_iter().find(|(at, word)| is_use(*at) && !picks_one(*at, word.len())) {
                return Wearers::Anyone(Place { path: text.path.clone(), line: file.line(at) });
            }
        }
        let has_named_imports =
            file.items().any(|it| it.kind == Defined::Import && it.group.contains(&mention.spelling.at));
        if !has_named_imports && file.language.is_some() {
            return Wearers::Anyone(mention.origin.place.clone());
        }
        importers.push(&*text.path);
    }
    Wearers::Importers(importers)
}

impl<'a> Styles<'a> {
    pub fn words(&self) -> impl Iterator<Item = &str> {
        // A helper may make `card__title` of `title`.
        let last_parts = self.nodes.iter().filter_map(|it| last_part(&it.name.text));
        self.by_word.keys().map(String::as_str).chain(last_parts)
    }

    pub fn link(&self, linking: &mut Linking, texts: &[Text], libraries: &Libraries) {
        let mut modules = FxHashMap::default();
        for node in self.nodes.iter().filter(|it| it.name.scope == Scope::Module) {
            modules.entry(node.file.path.as_str()).or_insert_with(|| wearers(node.file, texts));
        }
        let can_mean = |node: &Node, text: &Text, mention: &Mention| match (node.name.kind, mention.context) {
            (Kind::Class, _) if self.compiled.contains(&*text.path) => false,
            (Kind::Class, Context::Style) => {
                ["composes", "@extend", "@apply", "@include"].iter().any(|it| text.before(mention).contains(it))
                    || mention.spelling.text.contains('.')
            }
            (Kind::Class, _) if node.name.scope == Scope::Module => match modules.get(node.file.path.as_str()) {
                Some(Wearers::Importers(paths)) => paths.contains(&&*text.path) || text.path.ends_with("ss"),
                _ => true,
            },
            _ => true,
        };
        let (mut patterns, mut strings) = (FxHashMap::<&str, Vec<(&Text, &Mention)>>::default(), FxHashSet::default());
        for (text, mention) in texts.iter().flat_map(|text| text.mentions.iter().map(move |it| (text, it))) {
            for word in spellings::names(&mention.spelling.text) {
                if word.contains('*') && mention.spelling.shape == Shape::Computed {
                    if !text.is_library || word.contains("-*") {
                        patterns.entry(word).or_default().push((text, mention));
                    }
                    continue;
                }
                if mention.spelling.is_quoted {
                    strings.insert(word);
                }
                // To SCSS, `a_b` is `a-b`. A sign or a product may stand right at a variable.
                let in_scss = word.replace('_', "-");
                let variables = in_scss
                    .match_indices('$')
                    .filter_map(|(at, _)| in_scss[at..].split('*').next()?.split("-$").next());
                let calls = in_scss
                    .split('*')
                    .map(|it| it.trim_start_matches('-'))
                    .filter(|_| mention.context == Context::Style);
                for &place in variables.chain(calls).chain([word]).filter_map(|it| self.by_word.get(it)).flatten() {
                    let node = &self.nodes[place];
                    if can_mean(node, text, mention) {
                        let is_certain =
                            node.name.scope == Scope::Module && mention.spelling.text.contains('.') && text.is_code();
                        linking.spell(&mention.origin, node.id, if is_certain { Basis::Resolved } else { Basis::Text });
                    }
                }
            }
        }
        let unnamed: Vec<_> = self.nodes.iter().filter(|it| !linking.named.contains(&it.id)).collect();
        let mut patterns: Vec<_> = patterns
            .into_iter()
            .filter(|(it, _)| {
                it.trim_matches(['*', '-', '_']).len() > 1
                    || it.contains(['-', '_']) && it.contains(char::is_alphabetic)
            })
            .collect();
        patterns.sort_by_key(|(pattern, _)| (std::cmp::Reverse(pattern.len()), *pattern));
        let suspicion = Suspicion::new(self, linking, texts, libraries, &unnamed);
        for node in &self.nodes {
            let (name, sheet, words) = (&node.name.text, &node.file.path, words_for(node.name));
            let mut fitting = patterns.iter().filter(|(pattern, _)| words.iter().any(|it| fits(pattern, it)));
            let built = fitting.find_map(|(pattern, places)| {
                Some((pattern, places.iter().find(|(text, it)| can_mean(node, text, it))?.1))
            });
            let hold = if let Some((pattern, mention)) = built {
                let Place { path, line } = &mention.origin.place;
                Some(guess(
                    &["pieces", pattern],
                    path,
                    *line,
                    format!("a name is built from pieces here, as `{pattern}`"),
                ))
            } else if let (Scope::Module, Some(Wearers::Anyone(Place { path, line }))) =
                (node.name.scope, modules.get(sheet.as_str()))
            {
                Some(guess(&["module", sheet], path, *line, format!("any class of {sheet} may be picked here")))
            } else if node.name.scope != Scope::Module && last_part(name).is_some_and(|it| strings.contains(it)) {
                Some(guess(
                    &["parts", sheet],
                    sheet,
                    1,
                    format!("a helper may build these names of {sheet} from their parts"),
                ))
            } else {
                suspicion.about(node)
            };
            if let Some(hold) = hold {
                linking.doubt(node.id, &hold);
            }
        }
    }
}

/// `title` for `card__title` and `card--title`.
fn last_part(name: &str) -> Option<&str> {
    let start = name.rfind("__").max(name.rfind("--")).filter(|at| *at > 0)?;
    Some(&name[start + 2..])
}

/// The names that start with one word.
#[derive(Clone, Copy, Default)]
struct Family {
    named: usize,
    unnamed: usize,
    /// The project reads a property of it that no sheet of its own sets.
    has_outside_member: bool,
}

/// What suggests that code outside the project uses a name which none inside spells.
struct Suspicion<'s> {
    libraries: &'s Libraries,
    /// By their first word, the classes and custom properties.
    families: FxHashMap<String, Family>,
    /// By sheet, how many more of its classes are unnamed than named.
    surplus: FxHashMap<&'s str, i64>,
    installed: FxHashSet<&'s str>,
    /// A sheet loads one of a library, whose defaults the project's variables may set.
    loads_library: bool,
    stored_html: Option<Place>,
}

impl<'s> Suspicion<'s> {
    fn new(
        styles: &'s Styles,
        linking: &Linking,
        texts: &[Text],
        libraries: &'s Libraries,
        unnamed: &[&'s Node],
    ) -> Self {
        let (mut families, mut surplus) = (FxHashMap::<String, Family>::default(), FxHashMap::default());
        for node in styles.nodes.iter().filter(|it| matches!(it.name.kind, Kind::Class | Kind::Property)) {
            let is_named = linking.named.contains(&node.id);
            *surplus.entry(node.file.path.as_str()).or_insert(0) += if is_named { -1 } else { 1 };
            let family = families.entry(first_word(&node.name.text)).or_default();
            *if is_named { &mut family.named } else { &mut family.unnamed } += 1;
        }
        for mention in texts.iter().flat_map(|it| &it.mentions).filter(|it| it.context == Context::Style) {
            let name = &*mention.spelling.text;
            if name.starts_with("--") && mention.spelling.shape == Shape::Plain && !styles.by_word.contains_key(name) {
                families.entry(first_word(name)).or_default().has_outside_member = true;
            }
        }
        let names: FxHashSet<_> =
            unnamed.iter().filter(|it| it.name.scope != Scope::Module).map(|it| it.name.text.as_str()).collect();
        let installed = libraries.installed_among(linking.view, &Vec::from_iter(names));
        let stems: FxHashSet<_> = linking
            .view
            .project
            .starting_with("")
            .filter(|it| it.ends_with("ss"))
            .flat_map(|it| [paths::stem(it).trim_start_matches('_'), paths::file_name(paths::folder(it))])
            .collect();
        let is_foreign = |text: &Text, it: &Mention| {
            let (before, path) = (text.before(it), &it.spelling.text);
            let is_import =
                it.spelling.is_quoted && ["@use", "@import", "@forward"].iter().any(|word| before.contains(word));
            is_import
                && !path.starts_with("sass:")
                && (path.starts_with('~')
                    || path.contains("node_modules")
                    || libraries.has_prefix(&first_word(path))
                    || !stems.contains(paths::stem(path).trim_start_matches('_')))
        };
        let loads_library = ["vuetify", "quasar"].iter().any(|it| libraries.names(it))
            || texts.iter().any(|text| text.mentions.iter().any(|it| is_foreign(text, it)));
        let is_own_code =
            |text: &&Text| text.is_code() && !text.is_library && !linking.view.settings.is_test(&text.path);
        let stored_html = texts.iter().filter(|_| !unnamed.is_empty()).filter(is_own_code).find_map(|text| {
            let at = RESOURCES
                .html_sinks
                .iter()
                .filter_map(|sink| memchr::memmem::find(text.text.as_bytes(), sink.as_bytes()))
                .min()?;
            Some(Place { path: text.path.clone(), line: text.file?.line(at) })
        });
        Suspicion { libraries, families, surplus, installed, loads_library, stored_html }
    }

    fn about(&self, node: &Node) -> Option<Arc<Hold>> {
        let (name, sheet, word) = (node.name, &node.file.path, first_word(&node.name.text));
        let family = self.families.get(&word).copied().unwrap_or_default();
        // A project that overrides a library's names spells few of them itself.
        let is_a_family = family.unnamed > family.named.max(1);
        let looks_foreign = match name.kind {
            _ if name.scope == Scope::Module => return None,
            Kind::Macro => false,
            Kind::Variable | Kind::Mixin => self.loads_library || node.file.survey.text.contains("@forward"),
            _ if self.installed.contains(name.text.as_str()) => true,
            Kind::Keyframes => self.libraries.are_unknown() && self.libraries.has_prefix(&word),
            Kind::Property => {
                self.libraries.are_unknown()
                    && (self.libraries.has_prefix(&word)
                        || family.named < family.unnamed
                        || family.has_outside_member
                        || self.libraries.names("tailwind"))
            }
            Kind::Class | Kind::Key => {
                let is_a_theme =
                    name.scope == Scope::Global && self.surplus.get(sheet.as_str()).is_some_and(|it| *it > 5);
                let is_an_override = !name.has_own_rule || is_a_family || name.text.starts_with(char::is_uppercase);
                self.libraries.has_prefix(&word) || is_a_theme || (self.libraries.are_unknown() && is_an_override)
            }
        };
        if looks_foreign {
            return Some(guess(
                &["library", sheet],
                sheet,
                node.file.line(name.at),
                format!("these names of {sheet} may be a library's"),
            ));
        }
        let Place { path, line } =
            self.stored_html.as_ref().filter(|_| name.kind == Kind::Class && name.scope == Scope::Global)?;
        Some(guess(
            &["stored HTML"],
            path,
            *line,
            "HTML from elsewhere is shown here, and may wear any class".to_owned(),
        ))
    }
}
