//! Who uses what, across the project: one graph of files and definitions, and one traversal of it.
//!
//! `resolve` says what a name means, `links` makes the edges, and `reach` follows them. Files are searched for a name first,
//! and parsed only if they mention it.

mod certainty;
pub mod dependencies;
mod effects;
mod exposure;
mod importers;
mod links;
mod marks;
mod modules;
mod occurrences;
pub mod outline;
pub mod own_tests;
pub mod query;
mod reach;
mod resolve;
mod search;
pub mod stores;
mod symbols;
mod targets;
pub mod twins;
mod users;
pub mod why;

use std::collections::BTreeMap;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use crate::base::{paths, text};
use crate::project::config::Settings;
use crate::project::imports::Resolution;
use crate::project::packages::Project;
use crate::project::scan::Workers;
use crate::syntax::resources::{Format, Outline};
use crate::syntax::source::Detail;
use crate::syntax::survey::{Definition, How, Kind, Level, Survey, Use, Visibility};
use crate::syntax::tables::frameworks::Framework;
use crate::syntax::tables::references::References;
use crate::syntax::tables::reflection::Reflection;
use crate::syntax::tables::{self, Language};

pub use crate::base::paths::folder;
pub use certainty::Doubt;
pub use exposure::Exposure;
pub use links::resources::Resource;
pub use links::{Basis, Cause, Edge, Hold};
pub use modules::module_name;
pub use reach::{Reach, State};
use resolve::hierarchy::Hierarchy;
pub use search::{Index, Want};
pub use symbols::{Symbol, SymbolId};
pub use users::User;

pub struct File {
    pub path: String,
    pub language: Option<&'static Language>,
    /// Its uses are sorted by `name_order`.
    pub survey: Survey,
    pub exposure: Exposure,
    /// By its language's conventions, whatever the settings say.
    pub has_test_path: bool,
    /// For a brief survey, the full one once it is needed.
    full: Option<OnceLock<Box<Survey>>>,
    /// These two are asked for in every comparison of a use with a definition.
    family: Option<&'static Language>,
    module_path_length: usize,
    has_glob: bool,
    nests: OnceLock<symbols::Nests>,
    is_kept: OnceLock<bool>,
    resolutions: OnceLock<FxHashMap<String, Resolution>>,
    outline: OnceLock<Option<Box<Outline>>>,
}

/// A definition, with its file.
#[derive(Clone, Copy)]
pub struct Item<'a> {
    pub file: &'a File,
    pub index: usize,
}

/// Some of the project's files, in one state. It can answer for the names that they were searched for.
pub struct View<'a> {
    pub files: BTreeMap<&'a str, &'a File>,
    /// The same files, by number.
    ordered: Vec<&'a File>,
    pub project: &'a Project,
    pub settings: &'a Settings,
    workers: &'a Workers,
    /// Whether translations, styles, templates and assets are linked too. That takes all files.
    has_resources: bool,
    file_uses: OnceLock<importers::FileUses>,
    /// By the address of a file, its number.
    numbers: FxHashMap<usize, usize>,
    /// By its number, the id of a file. Those of its definitions follow.
    first_ids: Vec<u32>,
    /// By the path without an extension, or that of the folder which the file stands for.
    by_module_path: FxHashMap<&'a str, Vec<&'a File>>,
    /// By the last part of that path.
    by_module_name: FxHashMap<&'a str, Vec<&'a File>>,
    /// By name, the entries of export lists that are no definitions.
    listed_exports: FxHashMap<&'a str, Vec<(&'a File, &'a Definition)>>,
    globs: resolve::Globs,
    hierarchy: OnceLock<Hierarchy>,
    links: OnceLock<links::Links>,
    /// The names in upper case that some file uses and does not bind.
    tags: OnceLock<Vec<String>>,
    /// By name, the uses that may reach out of their file.
    outward: FxHashMap<&'a str, Vec<(&'a File, &'a Use)>>,
    /// The first of them in each file that follows a dotted import.
    after_imports: FxHashMap<&'a str, Vec<(&'a File, &'a Use)>>,
    /// The uses that are the start of a computed name.
    prefixes: FxHashMap<&'a str, Vec<(&'a File, &'a Use)>>,
    /// By name, the definitions that other files can use with no import.
    ambient: FxHashMap<&'a str, Vec<Item<'a>>>,
    /// By name, all but local definitions, sorted by path.
    defined: FxHashMap<&'a str, Vec<Item<'a>>>,
}

/// The length and the first byte tell most names apart, which saves comparing their text.
fn name_order(name: &str) -> (usize, Option<u8>, &str) {
    (name.len(), name.bytes().next(), name)
}

impl File {
    /// With all its exports public. `None` if it is not text.
    pub fn new(path: &str, language: Option<&'static Language>, bytes: &[u8]) -> Option<File> {
        let decoded = text::decode(bytes, language.is_some_and(|it| it.table.coding_line))?;
        Some(File::of_text(path, language, &decoded.text, Detail::Full))
    }

    /// Finds out what of it the world outside can use, and makes the rest internal.
    pub fn expose(&mut self, project: &Project, settings: &Settings) {
        self.set_exposure(Exposure::of(project, settings, &self.path, self.language, &self.survey.text));
    }

    pub fn set_exposure(&mut self, exposure: Exposure) {
        if let Some(language) = self.language {
            exposure.narrow(&self.path, language, &mut self.survey);
        }
        (self.exposure, self.nests) = (exposure, OnceLock::new());
    }

    pub fn of_text(path: &str, language: Option<&'static Language>, text: &str, detail: Detail) -> File {
        let language = language.or_else(|| tables::of_component(path));
        let mut survey = crate::graph::surveys::survey(path, language, &text::with_lf(text), detail);
        survey.uses.sort_unstable_by(|a, b| (name_order(&a.name), a.at).cmp(&(name_order(&b.name), b.at)));
        survey.shrink();
        let has_glob = survey.definitions.iter().chain(&survey.exports).any(|it| it.name == "*");
        let family = language.map(Language::family);
        let module_path_length = modules::module_path(path, family).len();
        File {
            full: (detail == Detail::Brief).then(OnceLock::new),
            family,
            module_path_length,
            nests: OnceLock::new(),
            has_test_path: tables::is_test_path(path),
            path: path.to_owned(),
            language,
            survey,
            exposure: Exposure::default(),
            has_glob,
            is_kept: OnceLock::new(),
            resolutions: OnceLock::new(),
            outline: OnceLock::new(),
        }
    }

    /// The survey with its tokens, and all sites and uses. Those are in no order.
    pub fn in_full(&self) -> &Survey {
        let Some(full) = &self.full else { return &self.survey };
        full.get_or_init(|| {
            Box::new(crate::syntax::analysis::survey(&self.path, self.language, &self.survey.text, Detail::Full))
        })
    }

    /// The names that it defines as a catalogue, a sheet or a template. `None` if it is none, or does not parse.
    pub fn outline(&self) -> Option<&Outline> {
        let read = || Format::of(&self.path)?.outline(&self.path, &self.survey.text).map(Box::new);
        self.outline.get_or_init(read).as_deref()
    }

    pub fn table(&self) -> &'static References {
        static NONE: std::sync::LazyLock<References> = std::sync::LazyLock::new(References::default);
        self.family.map_or(&NONE, |family| &family.table.references)
    }

    pub fn reflection(&self) -> &'static Reflection {
        static NONE: std::sync::LazyLock<Reflection> = std::sync::LazyLock::new(Reflection::default);
        self.family.map_or(&NONE, Language::reflection)
    }

    /// Whether it is in no language, but may hold components or scripts.
    fn is_page(&self) -> bool {
        matches!(paths::extension(&self.path), "md" | "mdx" | "html" | "htm")
    }

    /// `src/cart.py:12`.
    pub fn place(&self, at: usize) -> String {
        format!("{}:{}", self.path, self.line(at))
    }

    pub fn family(&self) -> Option<&'static Language> {
        self.family
    }

    pub fn items(&self) -> impl Iterator<Item = Item<'_>> {
        (0..self.survey.definitions.len()).map(|index| Item { file: self, index })
    }

    pub fn uses_of(&self, name: &str) -> &[Use] {
        let uses = &self.survey.uses;
        let rest = &uses[uses.partition_point(|it| name_order(&it.name) < name_order(name))..];
        &rest[..rest.partition_point(|it| it.name == name)]
    }

    pub fn line(&self, at: usize) -> u32 {
        self.survey.lines.line(at)
    }
}

impl<'a> Item<'a> {
    pub fn get(self) -> &'a Definition {
        &self.file.survey.definitions[self.index]
    }

    pub fn owner(self) -> Option<Item<'a>> {
        self.get().owner.map(|index| Item { index, ..self })
    }

    pub fn qualified(self) -> String {
        self.file.survey.qualified(Some(self.index))
    }

    pub fn line(self) -> u32 {
        self.file.line(self.get().at)
    }

    /// Whether it could override a base class's member with nothing to show it.
    fn may_override(self) -> bool {
        let table = self.file.table();
        // Where an override is usually marked, only the public members of an application need this protection.
        let may_be_unmarked =
            table.members_in_scope && self.visibility == Visibility::Internal && self.kind == Kind::Function;
        self.level == Level::Member
            && self.visibility > Visibility::Package
            && (table.unmarked_overrides || may_be_unmarked)
    }

    /// What makes it the same definition in another version of its file.
    pub fn key(self) -> String {
        let it = self.get();
        let source = it.import.as_ref().map(|import| (&import.module, &import.name));
        let implemented = it.bases.first().filter(|_| it.kind == Kind::Extension);
        format!("{} {:?} {source:?} {implemented:?}", self.qualified(), it.kind)
    }
}

/// Two versions of a file are different files.
impl PartialEq for File {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl PartialEq for Item<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.file, other.file) && self.index == other.index
    }
}

impl std::ops::Deref for Item<'_> {
    type Target = Definition;

    fn deref(&self) -> &Definition {
        self.get()
    }
}

impl<'a> View<'a> {
    /// Of two files with one path, the later counts.
    fn new(
        project: &'a Project,
        settings: &'a Settings,
        workers: &'a Workers,
        files: impl Iterator<Item = &'a File>,
    ) -> Self {
        let files: BTreeMap<_, _> = files.map(|file| (file.path.as_str(), file)).collect();
        let mut view = View {
            ordered: files.values().copied().collect(),
            files,
            project,
            settings,
            workers,
            has_resources: false,
            file_uses: OnceLock::new(),
            numbers: FxHashMap::default(),
            first_ids: vec![0],
            by_module_path: FxHashMap::default(),
            by_module_name: FxHashMap::default(),
            listed_exports: FxHashMap::default(),
            globs: resolve::Globs::default(),
            hierarchy: OnceLock::new(),
            links: OnceLock::new(),
            tags: OnceLock::new(),
            outward: FxHashMap::default(),
            after_imports: FxHashMap::default(),
            prefixes: FxHashMap::default(),
            ambient: FxHashMap::default(),
            defined: FxHashMap::default(),
        };
        for number in 0..view.ordered.len() {
            view.add(number, view.ordered[number]);
        }
        view
    }

    fn add(&mut self, number: usize, file: &'a File) {
        self.numbers.insert(std::ptr::from_ref(file).addr(), number);
        self.first_ids.push(self.first_ids[number] + 1 + file.survey.definitions.len() as u32);
        if file.language.is_some() {
            self.by_module_path.entry(file.as_module().module_path).or_default().push(file);
            self.by_module_name.entry(module_name(file)).or_default().push(file);
        }
        for mention in &file.survey.uses {
            match mention.how {
                How::Name(Some(_)) | How::Module | How::Path => {}
                How::Prefix(_) | How::Stem => self.prefixes.entry(&mention.name).or_default().push((file, mention)),
                _ => self.outward.entry(&mention.name).or_default().push((file, mention)),
            }
        }
        if file.table().imports_are_dotted {
            self.add_qualifiers(file);
        }
        for item in file.items().filter(|it| it.level != Level::Local) {
            self.defined.entry(&item.get().name).or_default().push(item);
            if item.ambient && item.kind != Kind::Extension {
                self.ambient.entry(&item.get().name).or_default().push(item);
            }
        }
        for entry in file.survey.exports.iter().filter(|it| it.kind != Kind::Extension) {
            self.listed_exports.entry(&entry.name).or_default().push((file, entry));
        }
    }

    fn add_qualifiers(&mut self, file: &'a File) {
        let is_whole = |it: &&Definition| it.import.as_ref().is_some_and(|it| it.name.is_none());
        let modules: Vec<_> =
            file.survey.definitions.iter().filter(is_whole).map(|it| it.name.as_str()).take(256).collect();
        let mut last = None;
        for mention in &file.survey.uses {
            if let How::Member { of, .. } = &mention.how
                && modules.contains(&of.split('.').next().unwrap_or_default())
                && last.replace((&mention.name, of, mention.access)) != Some((&mention.name, of, mention.access))
            {
                self.after_imports.entry(&mention.name).or_default().push((file, mention));
            }
        }
    }

    /// For a view of all files. It changes nothing unless the whole program is known.
    pub fn with_resources(self) -> Self {
        View { has_resources: self.settings.whole_program, ..self }
    }

    pub fn without_resources(self) -> Self {
        View { has_resources: false, ..self }
    }

    fn hierarchy(&self) -> &Hierarchy {
        self.hierarchy.get_or_init(|| Hierarchy::of(self))
    }

    /// Those that the project uses, for the language of `file`.
    pub fn frameworks(&self, file: &File) -> impl Iterator<Item = &'a Framework> + use<'a> {
        let (project, settings) = (self.project, self.settings);
        let active = file.language.into_iter().flat_map(move |it| project.frameworks(&settings.frameworks, it));
        active.map(|active| &active.framework)
    }

    /// The uses of a name after an import and a dot, as of `path` in `os.path`.
    fn qualifiers(&self, name: &str) -> &[(&'a File, &'a Use)] {
        self.after_imports.get(name).map_or(&[], Vec::as_slice)
    }

    /// The uses of a name that may reach out of their files.
    fn mentions(&self, name: &str) -> &[(&'a File, &'a Use)] {
        self.outward.get(name).map_or(&[], Vec::as_slice)
    }

    pub fn definitions(&self, name: &str) -> &[Item<'a>] {
        self.defined.get(name).map_or(&[], Vec::as_slice)
    }

    pub fn definitions_in(&self, file: &File, name: &str) -> &[Item<'a>] {
        let all = self.definitions(name);
        &all[all.partition_point(|it| it.file.path < file.path)..all.partition_point(|it| it.file.path <= file.path)]
    }
}
