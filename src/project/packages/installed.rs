//! What installed packages say of themselves: their modules, extras and plugins, and the words in their code. A base class
//! cannot call a method that its package has no way to name.

use std::path::{Path, PathBuf};
use std::sync::{Arc, PoisonError};

use rustc_hash::FxHashSet;

use super::Project;
use super::node::split_specifier;
use crate::base::{paths, text};
use crate::syntax::surveyor::words;
use crate::syntax::tables::Language;

/// A larger package is not read, and may call anything.
const PACKAGE_BYTES: u64 = 48 << 20;
const ENVIRONMENTS: [&str; 3] = [".venv", "venv", "env"];

#[derive(Default)]
pub struct Words {
    all: FxHashSet<String>,
    /// Those that start a string, and that a value may be joined to, as `clean_` in `"clean_%s"`.
    starts: FxHashSet<String>,
    /// The other packages that it imports, from which its classes may inherit.
    imports: FxHashSet<String>,
}

impl Words {
    pub fn may_name(&self, name: &str) -> bool {
        self.all.contains(name) || name.char_indices().skip(2).any(|(at, _)| self.starts.contains(&name[..at]))
    }

    /// `None` if it is too large.
    fn add_folder(&mut self, folder: &Path, language: &Language, budget: &mut u64) -> Option<()> {
        for entry in walkdir::WalkDir::new(folder).follow_root_links(true).into_iter().flatten() {
            let is_compiled = entry.path().extension().is_some_and(|it| it == "so" || it == "node");
            if is_compiled {
                return None;
            }
            if Language::by_extension(entry.path()).is_some_and(|it| it.family() == language.family()) {
                *budget = budget.checked_sub(entry.metadata().ok()?.len())?;
                self.add_text(&text::read_file(entry.path()).ok()?);
            }
        }
        Some(())
    }

    fn add_text(&mut self, text: &str) {
        for (at, word) in words(text) {
            let (before, after) = (&text[..at], &text[at + word.len()..]);
            let is_joined =
                after.starts_with(['%', '{', '$']) || after.get(1..).is_some_and(|it| it.trim_start().starts_with('+'));
            if before.ends_with(['"', '\'', '`']) && (is_joined || word.ends_with('_')) {
                self.starts.insert(word.to_owned());
            }
            if before.ends_with("\nfrom ") || before.ends_with("\nimport ") {
                self.imports.insert(word.to_owned());
            }
            if !self.all.contains(word) {
                self.all.insert(word.to_owned());
            }
        }
    }
}

/// The `site-packages` of the environments in `folder`.
fn site_packages(folder: &Path) -> Vec<PathBuf> {
    let versions =
        ENVIRONMENTS.iter().filter_map(|name| folder.join(name).join("lib").read_dir().ok()).flatten().flatten();
    versions.map(|version| version.path().join("site-packages")).collect()
}

/// What the metadata of a Python package says. All is empty if it is not installed in the project.
#[derive(Default)]
pub struct Distribution {
    /// The names by which it is imported.
    pub modules: Vec<String>,
    /// The packages that it can use, and does not need.
    pub extras: Vec<String>,
    pub has_entry_points: bool,
}

impl Project {
    /// For a dependency of the manifest at `from`.
    pub fn distribution(&self, from: &str, name: &str) -> Distribution {
        let folders = self
            .get(from)
            .into_iter()
            .flat_map(|it| it.location.ancestors().skip(1).take(from.matches('/').count() + 1));
        let start = format!("{}-", name.replace('-', "_"));
        let is_it = |entry: &std::fs::DirEntry| {
            let own = entry.file_name().to_string_lossy().to_lowercase();
            own.ends_with(".dist-info") && own.replace('.', "_").starts_with(&start)
        };
        let mut entries = folders.flat_map(site_packages).filter_map(|it| it.read_dir().ok()).flatten().flatten();
        let Some(info) = entries.find(is_it) else { return Distribution::default() };
        let read = |name: &str| text::read_file(&info.path().join(name)).unwrap_or_default();
        let module = |line: &str| {
            Some(line.split(['/', '.', ',']).next()?.to_owned())
                .filter(|it| !it.is_empty() && !it.contains('-') && it != "__pycache__")
        };
        let modules: std::collections::BTreeSet<_> = read("RECORD").lines().filter_map(module).collect();
        let extra = |line: &str| {
            super::manifest::distribution(line.strip_prefix("Requires-Dist: ").filter(|it| it.contains("extra =="))?)
        };
        Distribution {
            modules: Vec::from_iter(modules),
            extras: read("METADATA").lines().filter_map(extra).collect(),
            has_entry_points: read("entry_points.txt").contains('='),
        }
    }

    /// For the package that the file at `from` imports as `module`, with those that it depends on. `None` if it is not
    /// installed in the project, or cannot be read whole.
    pub fn installed_words(&self, language: &Language, from: &str, module: &str) -> Option<Arc<Words>> {
        let is_python = language.references().imports_are_dotted;
        let name = if is_python { module.split('.').next()? } else { split_specifier(module).0 };
        let mut folders = self.get(from)?.location.ancestors().skip(1).take(from.matches('/').count() + 1);
        let store = folders.find_map(|folder| {
            let stores = if is_python { site_packages(folder) } else { vec![folder.join("node_modules")] };
            stores.into_iter().find(|store| !name.is_empty() && store.join(name).is_dir())
        })?;
        let mut known = self.installed.lock().unwrap_or_else(PoisonError::into_inner);
        known.entry(store.join(name)).or_insert_with(|| read(&store, name, language).map(Arc::new)).clone()
    }
}

fn read(store: &Path, name: &str, language: &Language) -> Option<Words> {
    let (mut words, mut budget) = (Words::default(), PACKAGE_BYTES);
    let (mut pending, mut seen) = (vec![store.join(name)], FxHashSet::default());
    while let Some(folder) = pending.pop() {
        // pnpm keeps a package's dependencies beside its real folder.
        let Ok(folder) = folder.canonicalize() else { continue };
        if !seen.insert(folder.clone()) {
            continue;
        }
        words.add_folder(&folder, language, &mut budget)?;
        let manifest = text::read_file(&folder.join("package.json")).unwrap_or_default();
        let manifest = serde_json::from_str::<serde_json::Value>(&manifest).unwrap_or_default();
        let declared =
            ["dependencies", "peerDependencies"].into_iter().filter_map(|key| manifest[key].as_object()).flatten();
        let stores: Vec<_> = folder.ancestors().filter(|it| it.ends_with("node_modules")).chain([store]).collect();
        let imported = std::mem::take(&mut words.imports);
        for other in declared.map(|(name, _)| name).chain(imported.iter().filter(|_| manifest.is_null())) {
            pending.extend(stores.iter().map(|store| store.join(paths::join("", other))).find(|it| it.is_dir()));
        }
    }
    Some(words)
}
