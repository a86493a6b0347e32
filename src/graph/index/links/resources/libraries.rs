//! What the project's dependencies mean for its resources.

use std::collections::BTreeSet;

use aho_corasick::AhoCorasick;
use rustc_hash::FxHashSet;

use crate::base::paths::{self, file_name};
use crate::graph::index::View;
use crate::project::packages::manifest::Format;
use crate::syntax::tables::frameworks::fits_any;
use crate::syntax::tables::resources::{RESOURCES, has};

const OTHER_MANIFESTS: [&str; 6] = ["pom.xml", "build.gradle", "build.gradle.kts", "setup.py", "setup.cfg", "Pipfile"];
/// So much is read of one installed file, and of one package.
const FILE_BYTES: u64 = 2 << 20;
const PACKAGE_BYTES: u64 = 4 << 20;

pub struct Libraries {
    /// The text of all manifests, in lower case.
    manifests: String,
    /// Each that is no plain one, with the path of its manifest.
    unknown: BTreeSet<(String, String)>,
    /// The parts of their names.
    words: FxHashSet<String>,
    /// A page loads a script or a sheet from another host.
    has_remote: bool,
}

impl Libraries {
    pub fn of(view: &View) -> Libraries {
        let (mut manifests, mut unknown) = (String::new(), BTreeSet::new());
        for path in view.project.starting_with("").filter(|it| !view.settings.is_test(it)) {
            let format = Format::of(path);
            if format.is_none() && !OTHER_MANIFESTS.contains(&file_name(path)) {
                continue;
            }
            let text = view.project.read(path).unwrap_or_default();
            let names = format.into_iter().flat_map(|it| it.dependencies(&text)).map(|it| it.name.to_lowercase());
            unknown.extend(names.filter(|it| !fits_any(&RESOURCES.plain_packages, it)).map(|it| (it, path.to_owned())));
            manifests += &text.to_lowercase();
        }
        let words =
            unknown.iter().flat_map(|(name, _)| name.split(['@', '/', '-', '_', '.'])).filter(|it| it.len() > 1);
        let is_remote = |line: &str| line.contains("//") && (line.contains("<script") || line.contains("stylesheet"));
        let has_remote = view.ordered.iter().any(|it| it.is_template() && it.survey.text.lines().any(is_remote));
        Libraries { words: words.map(str::to_owned).collect(), manifests, unknown, has_remote }
    }

    pub fn names(&self, sign: &str) -> bool {
        self.manifests.contains(sign)
    }

    /// Whether one could set a class or read a key that the project's own text never spells.
    pub fn are_unknown(&self) -> bool {
        self.has_remote || !self.unknown.is_empty()
    }

    /// Whether a name starts as those of a library do, as `leaflet-popup`.
    pub fn has_prefix(&self, word: &str) -> bool {
        let word = word.to_lowercase();
        self.words.contains(&word) || has(&RESOURCES.library_prefixes, &word)
    }

    /// Those of `names` that the scripts or sheets of an installed package have.
    pub fn installed_among<'n>(&self, view: &View, names: &[&'n str]) -> FxHashSet<&'n str> {
        let Some(searcher) = AhoCorasick::new(names).ok().filter(|_| !names.is_empty()) else {
            return FxHashSet::default();
        };
        let search = |(name, manifest): &&(String, String)| {
            let (mut found, mut left) = (Vec::new(), PACKAGE_BYTES);
            let folders = view.project.get(manifest).into_iter().flat_map(|it| it.location.ancestors().skip(1));
            let package = folders
                .take(manifest.matches('/').count() + 1)
                .map(|it| it.join("node_modules").join(name))
                .find(|it| it.is_dir());
            let entries =
                package.into_iter().flat_map(|it| walkdir::WalkDir::new(it).max_depth(4).sort_by_file_name()).flatten();
            for entry in entries.filter(|it| {
                matches!(paths::extension(&it.file_name().to_string_lossy()), "css" | "js" | "mjs" | "scss")
            }) {
                let mut bytes = Vec::new();
                if left == 0
                    || crate::base::platform::read_start(entry.path(), FILE_BYTES.min(left), &mut bytes).is_err()
                {
                    break;
                }
                left = left.saturating_sub(bytes.len() as u64);
                let is_in_word =
                    |at: usize| bytes.get(at).is_some_and(|it| it.is_ascii_alphanumeric() || matches!(it, b'-' | b'_'));
                let whole = searcher
                    .find_overlapping_iter(&bytes)
                    .filter(|it| !is_in_word(it.start().wrapping_sub(1)) && !is_in_word(it.end()));
                found.extend(whole.map(|it| names[it.pattern()]));
            }
            found
        };
        view.workers.map(&Vec::from_iter(&self.unknown), search).into_iter().flatten().collect()
    }
}
