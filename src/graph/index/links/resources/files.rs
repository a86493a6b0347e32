//! The edges into whole sheets, templates and assets.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::libraries::Libraries;
use super::linking::{Linking, guess, served_from};
use super::table::Place;
use super::texts::{Context, Mention, Text};
use crate::base::paths::{self, file_name, folder};
use crate::graph::index::links::{Basis, Hold};
use crate::graph::index::{File, SymbolId, View};
use crate::syntax::resources::spellings::{self, Shape};
use crate::syntax::resources::{Format, template_name};
use crate::syntax::survey::Kind;
use crate::syntax::tables::frameworks::{fits, fits_any};
use crate::syntax::tables::resources::{RESOURCES, has};

/// The first folders of a path that say where an alias or a build puts a file, and not which file it is.
const PLACES: [&str; 6] = ["", ".", "..", "@", "~", "src"];

struct Node<'a> {
    id: SymbolId,
    file: &'a File,
    format: Format,
}

pub struct Files<'a> {
    nodes: Vec<Node<'a>>,
    /// By the first word of a file's name, or another word that stands for it, places in `nodes`.
    by_word: FxHashMap<&'a str, Vec<usize>>,
    /// The engine takes a template's name without its extension.
    has_short_names: bool,
}

/// `logo` for `logo.png`, `logo@2x.png` and `_logo.scss`.
fn first_word(path: &str) -> &str {
    spellings::names(file_name(path)).next().unwrap_or_default().trim_start_matches('_')
}

fn is_bundled(view: &View, path: &str) -> bool {
    let Some(package) = view.project.node().around(path).next() else { return false };
    let top = paths::below(path, &package.folder).and_then(|it| it.split_once('/'));
    top.is_some_and(|(top, _)| {
        has(&RESOURCES.bundled_folders, top) && !view.project.exists(&paths::join(&package.folder, "pom.xml"))
    })
}

/// The names that a template of Go defines with `{{define "name"}}`.
fn defined_names(text: &str) -> impl Iterator<Item = &str> {
    text.match_indices("define \"").filter_map(|(at, start)| text[at + start.len()..].split('"').next())
}

pub fn declare<'a>(linking: &mut Linking<'a>, libraries: &Libraries) -> Files<'a> {
    let view = linking.view;
    let imports = |language: &str, sign: &str| {
        view.ordered
            .iter()
            .any(|it| it.family().is_some_and(|it| it.name() == language) && it.survey.text.contains(sign))
    };
    let has_templates = linking.own.iter().any(|(_, _, format)| *format == Format::Template);
    let has_short_names = has_templates && (libraries.names("thymeleaf") || imports("go", "/template\""));
    let has_engine = has_short_names
        || ["django", "flask", "jinja"]
            .iter()
            .any(|it| libraries.names(it) || (has_templates && imports("python", it)));
    let mut files = Files { nodes: Vec::new(), by_word: FxHashMap::default(), has_short_names };
    for &(file, id, format) in &linking.own {
        let is_node = match format {
            // A component of Angular or Vue may have a folder `views`, and a bundler may load any page.
            Format::Template => {
                has_engine
                    && served_from(&file.path).is_none()
                    && !(is_bundled(view, &file.path) && !file.survey.text.contains("{%") && !has_short_names)
            }
            Format::Sheet | Format::Asset => served_from(&file.path).is_some() || is_bundled(view, &file.path),
            Format::Catalogue | Format::Component => false,
        };
        let has_plain_name = file_name(&file.path).chars().all(|it| it.is_ascii_alphanumeric() || ".-_@".contains(it));
        if is_node
            && has_plain_name
            && file.outline().is_some()
            && !fits_any(&RESOURCES.conventional_files, file_name(&file.path))
        {
            let mut words = vec![first_word(&file.path)];
            // `@use "theme"` also loads `theme/_index.scss`.
            words.extend((words[0] == "index" && format == Format::Sheet).then(|| file_name(folder(&file.path))));
            words.extend(defined_names(&file.survey.text).map(first_word).filter(|_| format == Format::Template));
            for word in words {
                files.by_word.entry(word).or_default().push(files.nodes.len());
            }
            linking.resources.files.insert(id, format);
            files.nodes.push(Node { id, file, format });
        }
    }
    files
}

/// The parts of a spelled path that must be in the real one.
fn fixed_end(spelled: &str) -> String {
    let path = spelled.rsplit(':').next().unwrap_or_default();
    path.split('/')
        .skip_while(|it| PLACES.contains(it) || it.starts_with(['$', '@', '~']))
        .collect::<Vec<_>>()
        .join("/")
}

impl<'a> Files<'a> {
    pub fn words(&self) -> impl Iterator<Item = &str> {
        let folders = self.nodes.iter().flat_map(|it| folder(&it.file.path).split('/'));
        self.by_word
            .keys()
            .copied()
            .chain(self.nodes.iter().filter_map(|it| spellings::names(file_name(&it.file.path)).next()))
            .chain(folders)
    }

    /// How surely a spelling whose last part starts with the file's word means the file.
    fn basis(&self, view: &View, node: &Node, text: &Text, mention: &Mention, spelled: &str) -> Option<Basis> {
        let (path, extension) = (&node.file.path, paths::extension(spelled));
        let beside = paths::join(folder(&text.path), spelled);
        if beside == *path {
            return Some(Basis::Resolved);
        } else if spelled.starts_with('.')
            && extension == paths::extension(path)
            && view.project.exists(&beside)
            && !text.file.is_some_and(|it| it.path.ends_with("ss"))
        {
            return None;
        }
        let is_meant = match node.format {
            Format::Template if let Some((_, name)) = template_name(path) => {
                let end = fixed_end(spelled);
                if name == end && mention.spelling.is_quoted {
                    return Some(Basis::Resolved);
                }
                let is_defined = || {
                    defined_names(&node.file.survey.text).any(|it| it == spelled)
                        && self
                            .nodes
                            .iter()
                            .filter(|it| defined_names(&it.file.survey.text).any(|it| it == spelled))
                            .count()
                            == 1
                };
                let is_delimited =
                    mention.spelling.is_quoted || text.before(mention).trim_end().ends_with('{') || !text.is_code();
                // Django's libraries add an extension, or more, to such a name as `mail/welcome`.
                let is_short = (self.has_short_names || end.contains('/')) && is_delimited;
                paths::above(path, &end).or(paths::above(&end, name)).is_some()
                    || (is_short
                        && (paths::above(path.split('.').next().unwrap_or_default(), &end)
                            .or(paths::above(paths::without_extension(path), &end))
                            .is_some()
                            || is_defined()))
            }
            // A build turns `main.scss` into `main.min.css`, and SCSS leaves out the extension.
            Format::Sheet => {
                matches!(extension, "css" | "scss" | "sass")
                    || (mention.spelling.is_quoted
                        && (mention.context == Context::Style
                            || !text.is_code()
                            || (spelled.contains('/') && !path.contains(".module.") && !has_script(view, &beside))))
            }
            _ => extension == paths::extension(path) || has(&RESOURCES.asset_extensions, extension),
        };
        is_meant.then_some(Basis::Text)
    }

    /// The files that a mention names.
    fn named_by(&self, view: &View, text: &Text, mention: &Mention) -> Vec<(SymbolId, Basis)> {
        let mut found = Vec::new();
        // `admin:base.html`, `layout::head` and `sass a.scss:a.css`.
        for spelled in mention.spelling.text.trim_end_matches(['.', ':']).split(':') {
            for node in self.by_word.get(first_word(spelled)).into_iter().flatten().map(|it| &self.nodes[*it]) {
                found.extend(self.basis(view, node, text, mention, spelled).map(|basis| (node.id, basis)));
            }
        }
        found
    }

    pub fn link(&self, linking: &mut Linking, texts: &[Text], libraries: &Libraries) {
        if self.nodes.is_empty() {
            return;
        }
        let view = linking.view;
        let meanings = view.workers.map(texts, |text| {
            let only_lists =
                fits_any(&RESOURCES.listing_files, file_name(&text.path)) || text.file.is_none() || text.is_library;
            let meaning = |mention: &Mention| {
                let is_plain = mention.spelling.shape == Shape::Plain;
                let named = if is_plain { self.named_by(view, text, mention) } else { Vec::new() };
                (named, if only_lists { None } else { pattern_of(view, text, mention) })
            };
            text.mentions.iter().map(meaning).collect::<Vec<_>>()
        });
        let (mut guesses, mut patterns) = (FxHashMap::<SymbolId, Arc<Hold>>::default(), BTreeMap::<_, Vec<_>>::new());
        let mut strings = FxHashSet::default();
        for (text, meanings) in texts.iter().zip(meanings) {
            for (mention, (named, pattern)) in text.mentions.iter().zip(meanings) {
                if mention.spelling.shape == Shape::Plain && mention.spelling.is_quoted && text.is_code() {
                    strings.insert(mention.spelling.text.trim_end_matches(['.', ':']));
                }
                for (id, basis) in named {
                    linking.spell(&mention.origin, id, basis);
                }
                if let Some(pattern) = pattern.filter(|it| it.contains(char::is_alphanumeric)) {
                    patterns.entry(pattern).or_default().push((text, mention));
                }
            }
        }
        for (pattern, places) in &patterns {
            let (anywhere, has_extension) = (format!("*/{pattern}"), !paths::extension(pattern).is_empty());
            for node in self.nodes.iter().filter(|it| fits(pattern, &it.file.path) || fits(&anywhere, &it.file.path)) {
                for (text, mention) in places {
                    let is_computed = mention.spelling.shape == Shape::Computed;
                    let has_fixed_start = !pattern.starts_with('*') && text.is_code();
                    let names_whole_folder = template_name(&node.file.path).is_some_and(|(root, _)| {
                        paths::above(root, pattern.split("/*").next().unwrap_or_default()).is_some()
                    });
                    // To load all templates is not to render them.
                    if node.format == Format::Template && names_whole_folder && !(is_computed && has_extension) {
                        continue;
                    }
                    let is_named = strings.contains(paths::stem(&node.file.path)) && is_computed;
                    if is_named
                        || (has_fixed_start
                            && !names_whole_folder
                            && mention.spelling.shape != Shape::Plain
                            && has_extension)
                    {
                        linking.spell(&mention.origin, node.id, Basis::Text);
                    } else {
                        let Place { path, line } = &mention.origin.place;
                        let hold = || guess(&["files", pattern], path, *line, format!("`{pattern}` may load them"));
                        guesses.entry(node.id).or_insert_with(hold);
                    }
                }
            }
        }
        self.link_rest(linking, &guesses, libraries);
    }

    /// What keeps a file that no live code spells: a convention, or a guess.
    fn link_rest(&self, linking: &mut Linking, guesses: &FxHashMap<SymbolId, Arc<Hold>>, libraries: &Libraries) {
        let types = linking.view.ordered.iter().flat_map(|it| it.items()).filter(|it| it.kind == Kind::Type);
        let models: FxHashSet<_> =
            types.filter(|it| it.file.table().imports_are_dotted).map(|it| it.name.to_lowercase()).collect();
        let mut counts = FxHashMap::<&str, (usize, usize)>::default();
        for node in &self.nodes {
            if let Some(reason) = convention(node, &models, libraries) {
                linking.keep(node.id, reason);
            }
            for folder in paths::folders_around(&node.file.path) {
                let (named, unnamed) = counts.entry(folder).or_default();
                *if linking.named.contains(&node.id) { named } else { unnamed } += 1;
            }
        }
        for node in &self.nodes {
            let path = node.file.path.as_str();
            let (own, root) =
                (folder(path), template_name(path).filter(|_| node.format == Format::Template).map(|(root, _)| root));
            let (named, unnamed) = counts[root.unwrap_or(own)];
            let inner = root.and_then(|root| paths::folders_around(path).find(|it| folder(it) == root));
            let hold = if let Some(served) = served_from(path) {
                Some(guess(
                    &["served", served],
                    served,
                    1,
                    format!("the files of {served} have a public address, which may be linked from outside"),
                ))
            } else if let Some(hold) = guesses.get(&node.id) {
                Some(hold.clone())
            } else if linking.named.contains(&node.id) {
                None
            } else if let Some(inner) = inner.filter(|it| counts[it].0 == 0 && libraries.are_unknown()) {
                Some(guess(
                    &["overrides", inner],
                    inner,
                    1,
                    format!("nothing names a template of {inner}, so they may override a library's"),
                ))
            } else if let Some(root) = root.filter(|it| named == 0 && !has_code_beside(linking.view, it)) {
                let reason = format!("no code is near {root} or names its templates, so another tool may render them");
                Some(guess(&["foreign", root], root, 1, reason))
            } else if (root.is_some() && unnamed > named.max(2)) || (named == 0 && unnamed > 2) {
                let folder = root.unwrap_or(own);
                Some(guess(
                    &["unnamed", folder],
                    folder,
                    1,
                    format!("most files of {folder} are never named, so something may load them by the folder"),
                ))
            } else {
                None
            };
            if let Some(hold) = hold {
                linking.doubt(node.id, &hold);
            }
        }
    }
}

fn has_code_beside(view: &View, templates: &str) -> bool {
    let around = folder(templates);
    view.ordered.iter().any(|it| it.language.is_some() && paths::below(&it.path, around).is_some())
}

fn has_script(view: &View, path: &str) -> bool {
    ["js", "jsx", "ts", "tsx", "vue", "svelte"].iter().any(|it| view.project.exists(&format!("{path}.{it}")))
}

/// The files that a glob, a computed path or the path of a folder could load, as the end of their paths.
fn pattern_of(view: &View, text: &Text, mention: &Mention) -> Option<String> {
    let spelled = &*mention.spelling.text;
    // An address such as `/users` names no folder.
    if mention.spelling.shape == Shape::Plain && (!spelled.contains('/') || spelled.starts_with('/')) {
        return None;
    }
    let is_import = text
        .file
        .is_some_and(|file| file.uses_of(spelled).iter().any(|it| it.how == crate::syntax::survey::How::Module));
    if is_import
        || spelled.contains("//")
        || (mention.context == Context::Style && mention.spelling.shape == Shape::Plain)
    {
        return None;
    }
    let is_relative = spelled.starts_with("./") || spelled.starts_with("../");
    let beside = paths::join(folder(&text.path), spelled);
    let start = beside.split('*').next().unwrap_or_default();
    let is_there = is_relative && view.project.starting_with(start).next().is_some();
    let path = if is_there {
        beside.clone()
    } else {
        fixed_end(spelled.split(':').find(|it| it.contains('/')).unwrap_or(spelled))
    };
    let path = path.replace("**/", "*");
    let has_folder = path.split('*').next().is_some_and(|it| it.contains('/')) && !path.starts_with("src/*");
    match mention.spelling.shape {
        Shape::Plain if !path.is_empty() && path != "src" => Some(format!("{}/*", path.trim_end_matches('/'))),
        Shape::Plain => None,
        Shape::Glob => (has_folder || (is_there && text.is_code())).then_some(path),
        Shape::Computed => {
            let has_extension = path.rsplit_once('.').is_some_and(|(_, it)| !it.is_empty() && !it.contains('*'));
            ((has_folder && (has_extension || !spelled.starts_with('/') || spelled.starts_with("/src/")))
                || has_extension)
                .then_some(path)
        }
    }
}

/// Why a framework renders a template that nothing names.
fn convention(node: &Node, models: &FxHashSet<String>, libraries: &Libraries) -> Option<&'static str> {
    let (_, name) = template_name(&node.file.path).filter(|_| node.format == Format::Template)?;
    let stem = paths::stem(name);
    let is_of_model = |start: &str| name.contains('/') && models.contains(&start.replace('_', ""));
    let top = name.split_once('/').map_or("", |(top, _)| top);
    if fits_any(&RESOURCES.conventional_templates, name)
        || (top.len() > 3 && libraries.has_prefix(top.split('_').next_back().unwrap_or(top)))
    {
        Some("a framework or a library renders templates of this name")
    } else if libraries.names("django")
        && RESOURCES.view_suffixes.iter().filter_map(|it| stem.strip_suffix(it.as_str())).any(is_of_model)
    {
        Some("Django's generic views name it after a model")
    } else if libraries.names("wagtail") && is_of_model(stem.trim_end_matches("_landing")) {
        Some("Wagtail names it after a model")
    } else {
        None
    }
}
