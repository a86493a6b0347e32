//! Who uses what, across the project. Files are searched for a name first, and parsed only if they mention it.

mod dead;
pub mod dependencies;
mod exposure;
mod holds;
mod interfaces;
mod loading;
mod matching;
mod members;
mod modules;
mod occurrences;
mod orphans;
pub mod outline;
pub mod own_tests;
pub mod query;
mod receivers;
mod search;
pub mod stores;
pub mod twins;
mod usage;
pub mod why;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{Mutex, OnceLock};

use rustc_hash::FxHashMap;

use crate::base::{paths, text};
use crate::project::config::Settings;
use crate::project::imports::Resolution;
use crate::project::packages::Project;
use crate::project::scan::Workers;
use crate::syntax::source::Detail;
use crate::syntax::survey::{Definition, How, Kind, Level, Survey, Use, Visibility};
use crate::syntax::tables::references::References;
use crate::syntax::tables::reflection::Reflection;
use crate::syntax::tables::{self, Language};

pub use crate::base::paths::folder;
pub use dead::Dead;
pub use exposure::Exposure;
pub use modules::module_name;
pub use orphans::Orphan;
pub use search::{Index, Want};
pub use usage::User;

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
    /// Whether any of its uses is the start of a computed name.
    has_prefix: bool,
    is_kept: OnceLock<bool>,
    resolutions: OnceLock<FxHashMap<String, Resolution>>,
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
    file_uses: OnceLock<modules::FileUses>,
    loaders: OnceLock<Vec<loading::Loader>>,
    /// The places that look members up by a name that they compute: the number of a file, and an offset.
    lookups: OnceLock<Vec<(usize, usize)>>,
    /// The names in upper case that some file uses and does not bind.
    tags: OnceLock<Vec<String>>,
    /// By path, the place that hands on the whole of that module.
    exposures: Mutex<HashMap<String, Option<String>>>,
    /// By name, the uses that may reach out of their file.
    outward: FxHashMap<&'a str, Vec<(&'a File, &'a Use)>>,
    /// Those of them that are the start of a computed name.
    prefixes: FxHashMap<&'a str, Vec<(&'a File, &'a Use)>>,
    /// By name, all but local definitions, sorted by path.
    defined: FxHashMap<&'a str, Vec<Item<'a>>>,
    /// By the last part of a base's name, the types that name it.
    derived: FxHashMap<&'a str, Vec<Item<'a>>>,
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
        self.exposure = exposure;
    }

    pub fn of_text(path: &str, language: Option<&'static Language>, text: &str, detail: Detail) -> File {
        let language = language.or_else(|| tables::of_component(path));
        let mut survey = crate::graph::surveys::survey(path, language, &text::with_lf(text), detail);
        survey.uses.sort_unstable_by(|a, b| (name_order(&a.name), a.at).cmp(&(name_order(&b.name), b.at)));
        survey.shrink();
        let has_glob = survey.definitions.iter().any(|it| it.name == "*");
        let family = language.map(Language::family);
        let module_path_length = modules::module_path(path, family).len();
        File {
            full: (detail == Detail::Brief).then(OnceLock::new),
            family,
            module_path_length,
            has_prefix: survey.uses.iter().any(Use::is_prefix),
            has_test_path: tables::is_test_path(path),
            path: path.to_owned(),
            language,
            survey,
            exposure: Exposure::default(),
            has_glob,
            is_kept: OnceLock::new(),
            resolutions: OnceLock::new(),
        }
    }

    /// The survey with its tokens, and all sites and uses. Those are in no order.
    pub fn in_full(&self) -> &Survey {
        let Some(full) = &self.full else { return &self.survey };
        full.get_or_init(|| {
            Box::new(crate::syntax::analysis::survey(&self.path, self.language, &self.survey.text, Detail::Full))
        })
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

    /// Keeps only the first use of each name, which is enough to keep code alive.
    fn reduce_to_user(&mut self) {
        let survey = &mut self.survey;
        // Each mention of these may mean another variable, with another type.
        let mut receivers = HashSet::new();
        for mention in &survey.uses {
            if let How::Member { of, .. } = &mention.how {
                receivers.insert(of.clone());
            }
        }
        survey.uses.dedup_by(|next, first| {
            let is_plain = matches!(next.how, How::Name(_)) && !receivers.contains(&next.name);
            is_plain && next.name == first.name && next.how == first.how && next.access == first.access
        });
        survey.shrink();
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
        let (mut outward, mut defined, mut derived) =
            (FxHashMap::<_, Vec<_>>::default(), FxHashMap::<_, Vec<_>>::default(), FxHashMap::<_, Vec<_>>::default());
        let mut prefixes = FxHashMap::<_, Vec<_>>::default();
        for &file in files.values() {
            for it in
                file.survey.uses.iter().filter(|it| !matches!(it.how, How::Name(Some(_)) | How::Module | How::Path))
            {
                outward.entry(it.name.as_str()).or_default().push((file, it));
                if it.is_prefix() {
                    prefixes.entry(it.name.as_str()).or_default().push((file, it));
                }
            }
            for item in file.items() {
                if item.level != Level::Local {
                    defined.entry(item.get().name.as_str()).or_default().push(item);
                }
                for base in &item.get().bases {
                    derived.entry(paths::last_segment(base)).or_default().push(item);
                }
            }
        }
        let ordered = files.values().copied().collect();
        View {
            files,
            ordered,
            project,
            settings,
            workers,
            loaders: OnceLock::new(),
            lookups: OnceLock::new(),
            tags: OnceLock::new(),
            file_uses: OnceLock::new(),
            exposures: Mutex::default(),
            outward,
            prefixes,
            defined,
            derived,
        }
    }

    pub fn definitions(&self, name: &str) -> &[Item<'a>] {
        self.defined.get(name).map_or(&[], Vec::as_slice)
    }

    pub fn definitions_in(&self, file: &File, name: &str) -> &[Item<'a>] {
        let all = self.definitions(name);
        &all[all.partition_point(|it| it.file.path < file.path)..all.partition_point(|it| it.file.path <= file.path)]
    }
}
