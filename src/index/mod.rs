//! Who uses what, across the project. Files are searched for a name first, and parsed only if they mention it.

mod dead;
mod holds;
mod interfaces;
mod matching;
mod modules;
pub mod query;
mod receivers;
mod search;
mod usage;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{Mutex, OnceLock};

use rustc_hash::FxHashMap;

use crate::config::Settings;
use crate::language::Language;
use crate::language::references::References;
use crate::languages::Resolution;
use crate::project::{Project, paths};
use crate::scan::Workers;
use crate::syntax::Detail;
use crate::syntax::survey::{Definition, How, Level, Survey, Use, Visibility};
use crate::text;

pub use crate::project::paths::folder;
pub use dead::Dead;
pub use modules::module_name;
pub use search::{Index, Want};
pub use usage::User;

pub struct File {
    pub path: String,
    pub language: Option<&'static Language>,
    /// Its uses are sorted by name.
    pub survey: Survey,
    /// For a brief survey, the full one once it is needed.
    full: Option<OnceLock<Box<Survey>>>,
    /// These two are asked for in every comparison of a use with a definition.
    family: Option<&'static Language>,
    module_path_length: usize,
    has_glob: bool,
    is_kept: OnceLock<bool>,
    /// By the modules that it imports.
    resolutions: OnceLock<HashMap<String, Resolution>>,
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
    workers: &'a Workers,
    file_uses: OnceLock<modules::FileUses>,
    /// By path, the place that hands on the whole of that module.
    exposures: Mutex<HashMap<String, Option<String>>>,
    /// By name, the uses that may reach out of their file.
    outward: FxHashMap<&'a str, Vec<(&'a File, &'a Use)>>,
    /// By name, all but local definitions, sorted by path.
    defined: FxHashMap<&'a str, Vec<Item<'a>>>,
    /// By the last part of a base's name, the types that name it.
    derived: FxHashMap<&'a str, Vec<Item<'a>>>,
}

impl File {
    /// `None` if it is not text.
    pub fn new(path: &str, language: Option<&'static Language>, bytes: &[u8], settings: &Settings) -> Option<File> {
        let decoded = text::decode(bytes, language.is_some_and(|it| it.table.coding_line))?;
        Some(File::of_text(path, language, &decoded.text, Detail::Full, settings))
    }

    fn of_text(
        path: &str,
        language: Option<&'static Language>,
        text: &str,
        detail: Detail,
        settings: &Settings,
    ) -> File {
        let mut survey = crate::cache::surveys::survey(path, language, &text::with_lf(text), detail);
        survey.uses.sort_unstable_by(|a, b| (&a.name, a.at).cmp(&(&b.name, b.at)));
        survey.shrink();
        let is_export = |it: &&mut Definition| {
            it.level == Level::Module && it.visibility == Visibility::Public && !it.name.starts_with("__")
        };
        if settings.is_internal(path) {
            survey.definitions.iter_mut().filter(is_export).for_each(|it| it.visibility = Visibility::Internal);
        }
        let has_glob = survey.definitions.iter().any(|it| it.name == "*");
        let family = language.map(Language::family);
        let module_path_length = modules::module_path(path, family).len();
        File {
            full: (detail == Detail::Brief).then(OnceLock::new),
            family,
            module_path_length,
            path: path.to_owned(),
            language,
            survey,
            has_glob,
            is_kept: OnceLock::new(),
            resolutions: OnceLock::new(),
        }
    }

    /// The survey with its tokens, and all sites and uses. Those are in no order.
    pub fn in_full(&self) -> &Survey {
        let Some(full) = &self.full else { return &self.survey };
        full.get_or_init(|| {
            Box::new(crate::analysis::survey(&self.path, self.language, &self.survey.text, Detail::Full))
        })
    }

    pub fn table(&self) -> &'static References {
        static NONE: std::sync::LazyLock<References> = std::sync::LazyLock::new(References::default);
        self.family.map_or(&NONE, |family| &family.table.references)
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
        &uses[uses.partition_point(|it| it.name.as_str() < name)..uses.partition_point(|it| it.name.as_str() <= name)]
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
        self.level == Level::Member && self.file.table().unmarked_overrides && self.visibility > Visibility::Package
    }

    /// What makes it the same definition in another version of its file.
    pub fn key(self) -> String {
        let it = self.get();
        let source = it.import.as_ref().map(|import| (&import.module, &import.name));
        let implemented = it.bases.first().filter(|_| it.kind == crate::syntax::survey::Kind::Extension);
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
    fn new(project: &'a Project, workers: &'a Workers, files: impl Iterator<Item = &'a File>) -> Self {
        let files: BTreeMap<_, _> = files.map(|file| (file.path.as_str(), file)).collect();
        let (mut outward, mut defined, mut derived) =
            (FxHashMap::<_, Vec<_>>::default(), FxHashMap::<_, Vec<_>>::default(), FxHashMap::<_, Vec<_>>::default());
        for &file in files.values() {
            for it in
                file.survey.uses.iter().filter(|it| !matches!(it.how, How::Name(Some(_)) | How::Module | How::Path))
            {
                outward.entry(it.name.as_str()).or_default().push((file, it));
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
            workers,
            file_uses: OnceLock::new(),
            exposures: Mutex::default(),
            outward,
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
