//! Finds and parses the files that mention a name.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use aho_corasick::AhoCorasick;
use tempfile::TempDir;

use super::modules::module_name;
use super::{File, Item, View};
use crate::base::error::{Refusal, Result};
use crate::base::git::{Entry, Git};
use crate::base::paths::{self, extension};
use crate::base::root::Root;
use crate::base::{platform, text};
use crate::project::config::Settings;
use crate::project::packages::Project;
use crate::project::packages::manifest::Format;
use crate::project::scan::{self, Listed, Workers};
use crate::syntax::source::Detail;
use crate::syntax::survey::{Kind, Level, Visibility};
use crate::syntax::tables::{self, COMMON, Language};
use crate::syntax::{limits, resources};

/// Source files are searched up to this size, though only parsed up to `limits::FILE_BYTES`.
const SOURCE_BYTES: u64 = 256 << 20;
/// Levels of base classes that are followed into other files.
const BASE_HOPS: usize = 8;

/// A reason to parse a file.
#[derive(Clone, Default)]
pub struct Want {
    word: String,
    /// The file must mention this too.
    with: Option<String>,
    /// Its path must start so.
    under: String,
    /// `None` for files of any kind.
    family: Option<&'static Language>,
}

pub struct Index<'a> {
    pub project: Project,
    pub settings: &'a Settings,
    workers: &'a Workers,
    files: BTreeMap<String, File>,
    absent: Absent,
}

/// The tracked files that are not in the work tree. They use code like any other.
enum Absent {
    Unread(Vec<Entry>),
    /// They are listed, with their copies in this folder.
    Copied {
        _folder: Option<TempDir>,
    },
    Unreadable(Refusal),
}

impl Want {
    pub fn name(name: &str) -> Want {
        Want { word: name.to_owned(), ..Want::default() }
    }

    /// For all that may use `item`.
    pub fn users(project: &Project, item: Item) -> Vec<Want> {
        let (table, family) = (item.file.table(), item.file.family());
        let by_string = table.reflective && item.kind != Kind::Import;
        if item.level == Level::Local
            || item.kind == Kind::Parameter
            || (item.visibility == Visibility::File && !by_string)
        {
            return Vec::new();
        }
        let mut want = Want { word: item.name.clone(), family, ..Want::default() };
        if item.visibility == Visibility::Package && !by_string {
            want.under = item.file.imports().private_prefix(project, item.file.as_module());
        }
        if item.kind == Kind::Import && table.imports_are_handed_on {
            want.with = Some(module_name(item.file).to_owned());
        }
        let importers =
            if item.visibility == Visibility::Internal { Want::importers(project, item.file) } else { Vec::new() };
        // What a computed name may start with, as in `"_on_" + event`.
        let name = &item.get().name;
        let ends = name
            .char_indices()
            .filter(|&(at, c)| by_string && at > 2 && (c.is_uppercase() || c == '_' || name[..at].ends_with('_')));
        let starts = ends.flat_map(|(at, _)| ['"', '\'', '{', '%'].map(|end| format!("{}{end}", &name[..at])));
        let readers = table.field_readers.iter().filter(|_| item.is_instance_field).cloned();
        // The type's other methods, and the places that hand it out.
        let owner = item.owner().filter(|_| item.called_by.is_some() && !table.asserted_interfaces.is_empty());
        starts
            .chain(readers)
            .chain(owner.map(|owner| owner.name.clone()))
            .map(|word| Want { word, ..want.clone() })
            .chain([want.clone()])
            .chain(importers)
            .collect()
    }

    /// For all that may import or name `file`.
    pub fn importers(project: &Project, file: &File) -> Vec<Want> {
        let aliases = file.imports().aliases(project, file.as_module());
        let own = [module_name(file), paths::stem(&file.path)];
        aliases.iter().map(String::as_str).chain(own).map(Want::name).collect()
    }

    /// For the base classes and subclasses of the owners of `items`.
    pub fn relatives<'i>(items: impl Iterator<Item = Item<'i>>) -> Vec<Want> {
        let own = |owner: Item| Want { family: owner.file.family(), ..Want::name(&owner.name) };
        items
            .filter(|item| item.may_override())
            .filter_map(Item::owner)
            .flat_map(|owner| Want::bases(owner).chain([own(owner)]))
            .collect()
    }

    fn bases(class: Item) -> impl Iterator<Item = Want> {
        let bases = class.get().bases.iter().filter(move |base| !class.file.table().is_inert_base(base));
        bases.map(move |base| Want { family: class.file.family(), ..Want::name(paths::last_segment(base)) })
    }

    fn concerns(&self, file: &Listed) -> bool {
        file.path.starts_with(&self.under)
            && match (self.family, file.language) {
                (Some(family), Some(language)) => language.family() == family,
                (Some(family), None) => {
                    let (table, extension) = (family.references(), extension(&file.path));
                    table.is_named_in(extension) || table.is_built_beside(extension)
                }
                (None, _) => true,
            }
    }
}

/// Prose, lock files and the like name code without using it.
fn is_searched(file: &Listed) -> bool {
    let name = file.path.rsplit('/').next().unwrap_or_default();
    file.language.is_some() || !COMMON.unsearched.iter().any(|ending| name.ends_with(ending))
}

/// Prose that is searched all the same where exports can be dead, if it looks like a template or a page with code.
fn may_be_template(file: &Listed) -> bool {
    COMMON.maybe_templates.iter().any(|ending| file.path.ends_with(ending))
}

fn is_template(path: &str, text: &str) -> bool {
    let mut is_in_example = false;
    Format::of(path).is_some()
        || text.lines().any(|line| {
            is_in_example ^= line.trim_start().starts_with("```");
            let is_code = ["import ", "<script", "::", "<<< ", "layout: "].iter().any(|start| line.starts_with(start));
            !is_in_example && (is_code || ["{{", "{%"].iter().any(|sign| line.contains(sign)))
        })
}

/// Source files, and those in which some language's code is named.
fn may_use_code(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default().to_string_lossy();
    let is_built =
        |it: &Language| matches!(&*extension, "s" | "c" | "h" | "templ") && it.references().is_built_beside(&extension);
    Language::by_extension(path).is_some()
        || tables::ALL.iter().any(|it| it.references().is_named_in(&extension) || is_built(it))
}

impl<'a> Index<'a> {
    pub fn new(root: &Root, settings: &'a Settings, workers: &'a Workers) -> Self {
        let scan::Listing { files: listed, absent } = scan::listing(root, workers.count());
        Index {
            project: Project::new(listed),
            settings,
            workers,
            files: BTreeMap::new(),
            absent: Absent::Unread(absent),
        }
    }

    /// Lists the tracked files outside a sparse checkout too, from git's copies.
    pub fn add_absent_files(&mut self, root: &Root) {
        let Absent::Unread(entries) = &mut self.absent else { return };
        let mut entries = std::mem::take(entries);
        entries.retain(|entry| may_use_code(&entry.path));
        self.absent = match self.copy_out(root, &entries) {
            Ok(folder) => Absent::Copied { _folder: folder },
            Err(refusal) => Absent::Unreadable(Refusal {
                message: format!("cannot tell what the files outside the sparse checkout use: {refusal}"),
                hint: "Run `git sparse-checkout disable`, which also fetches what a partial clone lacks.".to_owned(),
                ..refusal
            }),
        };
    }

    fn copy_out(&mut self, root: &Root, entries: &[Entry]) -> Result<Option<TempDir>> {
        if entries.is_empty() {
            return Ok(None);
        }
        let folder = tempfile::tempdir().map_err(|error| Refusal::unwritable(&std::env::temp_dir(), error))?;
        // A partial clone would download them one at a time.
        Git::of(root)?.export(entries, folder.path(), &["GIT_NO_LAZY_FETCH", "GIT_LFS_SKIP_SMUDGE"])?;
        let mut listed = std::mem::take(&mut self.project.listed);
        for entry in entries {
            let (path, language) = (root.shown(&entry.path), Language::by_extension(&entry.path));
            listed.push(Listed { path, location: folder.path().join(&entry.path), language, is_tracked: true });
        }
        listed.sort_by(|a, b| a.path.cmp(&b.path));
        self.project = Project::new(listed);
        Ok(Some(folder))
    }

    /// Fails if some file that could use the project's code cannot be read.
    pub fn check_complete(&self) -> Result<()> {
        match &self.absent {
            Absent::Unreadable(refusal) => Err(refusal.clone()),
            Absent::Unread(_) | Absent::Copied { .. } => Ok(()),
        }
    }

    /// What the user should know about why less is found.
    pub fn warnings(&self) -> Vec<String> {
        if !self.settings.whole_program {
            return Vec::new();
        }
        let mut warnings = Vec::new();
        for path in self.project.broken_manifests().iter().filter(|path| !self.settings.is_test(path)) {
            warnings.push(format!("warning: {path} does not parse, so its code counts as published until you mend it"));
        }
        for submodule in self.project.missing_submodules().iter().filter(|it| !self.settings.is_test(&it.path)) {
            warnings.push(format!(
                "warning: the submodule {} is empty, so the code beside it counts as published until you run \
                 `git submodule update --init`",
                submodule.path
            ));
        }
        warnings
    }

    pub fn get(&self, path: &str) -> Option<&File> {
        self.files.get(path)
    }

    /// Parses the files that `chosen` accepts, first by their entry and then by their text.
    fn load(&mut self, listed: impl Fn(&Listed) -> bool, chosen: impl Fn(&Listed, &str) -> bool + Sync) {
        let is_read = |file: &Listed| is_searched(file) || (self.settings.has_internal_code() && may_be_template(file));
        let pending: Vec<_> = self
            .project
            .listed
            .iter()
            .filter(|it| !self.files.contains_key(&it.path) && is_read(it) && listed(it))
            .collect();
        let files = self.workers.each(&pending, |file, buffer| {
            // A notebook's code may lie behind megabytes of pictures.
            let is_code = file.language.is_some() || file.path.ends_with(".ipynb");
            let limit = if is_code { SOURCE_BYTES } else { limits::FILE_BYTES };
            platform::read_start(&file.location, limit, buffer).ok()?;
            let coding_line = file.language.is_some_and(|it| it.table.coding_line);
            let text = text::decode(buffer, coding_line)?.text;
            if !chosen(file, &text) || !(is_searched(file) || is_template(&file.path, &text)) {
                return None;
            }
            let mut file = File::of_text(&file.path, file.language, &text, Detail::Brief);
            file.expose(&self.project, self.settings);
            Some(file)
        });
        log::debug!("searched {} files, and parsed {}", pending.len(), files.len());
        self.files.extend(files.into_iter().map(|file| (file.path.clone(), file)));
    }

    pub fn load_all(&mut self) {
        self.load_paths(|_| true);
        // An image or a font is a node, and uses nothing.
        let assets =
            self.project.starting_with("").filter(|it| resources::Format::of(it) == Some(resources::Format::Asset));
        for path in assets.filter(|_| self.settings.whole_program) {
            self.files.entry(path.to_owned()).or_insert_with(|| File::of_text(path, None, "", Detail::Brief));
        }
    }

    /// Does on all cores what the first search for a file's importers would do on one.
    pub fn resolve_imports(&self) {
        let files: Vec<_> = self.files().collect();
        self.workers.map(&files, |file| file.resolutions(&self.project).len());
    }

    /// For a process that is about to end, where freeing a whole project's surveys only costs time.
    pub fn abandon(self) {
        std::mem::forget(self.files);
    }

    pub fn load_paths(&mut self, wanted: impl Fn(&Listed) -> bool) {
        self.load(wanted, |_, _| true);
    }

    pub fn load_mentions(&mut self, wants: &[Want]) {
        let mut by_word: HashMap<&str, Vec<&Want>> = HashMap::new();
        let mut seen = HashSet::new();
        let distinct = |want: &&Want| {
            seen.insert((want.word.clone(), want.with.clone(), want.under.clone(), want.family.map(Language::name)))
        };
        let wants: Vec<_> = wants.iter().filter(distinct).collect();
        for &want in wants.iter().filter(|want| !want.word.is_empty()) {
            by_word.entry(&want.word).or_default().push(want);
            if let Some(word) = &want.with {
                by_word.entry(word).or_default();
            }
        }
        let words: Vec<_> = by_word.keys().copied().collect();
        let Ok(searcher) = AhoCorasick::new(&words) else { return self.load_paths(|_| true) };
        let mentions = |file: &Listed, text: &str| {
            let joins = |at: usize| {
                [at.wrapping_sub(1), at]
                    .iter()
                    .all(|&at| text.as_bytes().get(at).is_some_and(u8::is_ascii_alphanumeric))
            };
            let whole =
                searcher.find_overlapping_iter(text).filter(|found| !joins(found.start()) && !joins(found.end()));
            let found: HashSet<_> = whole.map(|found| words[found.pattern()]).collect();
            let mut wants = found.iter().flat_map(|word| &by_word[word]);
            wants.any(|want| want.concerns(file) && want.with.iter().all(|word| found.contains(word.as_str())))
        };
        self.load(|file| wants.iter().any(|want| want.concerns(file)), mentions);
    }

    /// Parses what `Want::relatives` asks for, and in turn the bases of the classes that this finds.
    pub fn load_relatives(&mut self, mut wants: Vec<Want>) {
        let mut known = HashSet::new();
        for _ in 0..BASE_HOPS {
            wants.retain(|want| known.insert(want.word.clone()));
            if wants.is_empty() {
                return;
            }
            self.load_mentions(&wants);
            let names = |it: &Item| {
                known.contains(&it.name) || it.bases.iter().any(|base| known.contains(paths::last_segment(base)))
            };
            wants = self
                .files()
                .flat_map(File::items)
                .filter(|it| it.kind == Kind::Type)
                .filter(names)
                .flat_map(Want::bases)
                .collect();
        }
    }

    /// The same files under other settings, which may only make more code internal.
    pub fn widened<'w>(self, settings: &'w Settings) -> Index<'w>
    where
        'a: 'w,
    {
        let mut index: Index<'w> = Index { settings, ..self };
        for file in index.files.values_mut() {
            file.expose(&index.project, settings);
        }
        index.load_all();
        index
    }

    /// Puts another version of a file in its place, or none.
    pub fn replace(&mut self, path: &str, file: Option<File>) {
        self.files.remove(path);
        if let Some(mut file) = file {
            file.expose(&self.project, self.settings);
            self.files.insert(path.to_owned(), file);
        }
    }

    pub fn files(&self) -> impl Iterator<Item = &File> {
        self.files.values()
    }

    pub fn view(&self) -> View<'_> {
        View::new(&self.project, self.settings, self.workers, self.files.values())
    }

    /// With `files` in place of whatever is at `paths`.
    pub fn view_with<'v>(&'v self, paths: &[&str], files: impl Iterator<Item = &'v File>) -> View<'v> {
        View::new(
            &self.project,
            self.settings,
            self.workers,
            self.files.values().filter(|file| !paths.contains(&file.path.as_str())).chain(files),
        )
    }
}
