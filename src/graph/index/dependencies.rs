//! Whether the project uses a dependency. Tests run with it still installed, so any doubt keeps it.

use std::cell::LazyCell;
use std::collections::HashSet;

use super::occurrences::Occurrences;
use super::{File, View};
use crate::base::paths;
use crate::project::packages::locks;
use crate::project::packages::manifest::{Dependency, Format};
use crate::project::packages::node::split_specifier;
use crate::syntax::survey::{Access, How, Kind, Use};
use crate::syntax::surveyor::is_word;
use crate::syntax::tables::Language;
use crate::syntax::tables::frameworks::{Framework, fits_any};

/// Parts of names that say nothing of which program or module a package has.
const FILLERS: [&str; 14] =
    ["py", "python", "python3", "js", "node", "cli", "rs", "rust", "lib", "core", "api", "sdk", "client", "types"];
/// A list of requirements with one of these also pins what its packages need in turn.
const FROZEN_SIGNS: [&str; 6] = ["# via", "--hash", "\ncertifi==", "\nidna==", "\nsix==", "\nasgiref=="];

pub enum Usage {
    /// At this place.
    Named(String),
    /// Nothing names it, but for this reason it may be needed.
    Possible(String),
    Unused,
}

struct Manifest<'m, 'a> {
    view: &'m View<'a>,
    file: &'m File,
    format: Format,
    declared: Vec<Dependency>,
    frameworks: Vec<&'a Framework>,
}

fn parts(name: &str) -> impl Iterator<Item = &str> {
    name.split(['@', '/', '-', '_', '.']).filter(|part| part.len() > 1 && !FILLERS.contains(part))
}

/// As `num-derive` does for `num-traits`.
fn holds_macros_of(macros: &str, other: &str) -> bool {
    let is_for_macros = ["derive", "macro", "macros", "codegen"].iter().any(|ending| macros.ends_with(ending));
    is_for_macros && macros != other && parts(macros).next() == parts(other).next()
}

impl View<'_> {
    /// Each dependency that `file` declares, once. The view must hold all files.
    pub fn dependencies(&self, file: &File) -> Vec<(Dependency, Usage)> {
        self.dependencies_of_each(&[file]).pop().unwrap_or_default()
    }

    /// The same for each of `files`, in one search of the project.
    pub fn dependencies_of_each(&self, files: &[&File]) -> Vec<Vec<(Dependency, Usage)>> {
        let manifests: Vec<_> = files.iter().map(|file| Manifest::new(self, file)).collect();
        let mut words = Vec::new();
        for manifest in manifests.iter().flatten() {
            words.extend(manifest.declared.iter().flat_map(|it| manifest.spellings(&it.name)));
        }
        if words.is_empty() {
            return files.iter().map(|_| Vec::new()).collect();
        }
        let occurrences = Occurrences::find(self, words.into_iter());
        self.workers.map(&manifests, |manifest| match (manifest, &occurrences) {
            (Some(manifest), Some(occurrences)) => manifest.usages(occurrences),
            _ => Vec::new(),
        })
    }
}

impl<'m, 'a> Manifest<'m, 'a> {
    fn new(view: &'m View<'a>, file: &'m File) -> Option<Self> {
        let format = Format::of(&file.path)?;
        let active =
            Language::named(format.language()).map(|it| view.project.frameworks(&view.settings.frameworks, it));
        let frameworks = active.into_iter().flatten().map(|it| &it.framework).collect();
        Some(Manifest { view, file, format, declared: format.dependencies(&file.survey.text), frameworks })
    }

    fn usages(&self, occurrences: &Occurrences) -> Vec<(Dependency, Usage)> {
        let peers = LazyCell::new(|| self.peers());
        let (mut usages, mut seen) = (Vec::new(), HashSet::new());
        for dependency in self.declared.iter().filter(|it| seen.insert(&it.name)) {
            let usage = match self.mention(&dependency.name, occurrences).or_else(|| self.heir(&dependency.name)) {
                Some(place) => Usage::Named(place),
                None => self.doubt(dependency, || &*peers).map_or(Usage::Unused, Usage::Possible),
            };
            usages.push((dependency.clone(), usage));
        }
        usages
    }

    /// A member of the workspace that takes the dependency from this manifest.
    fn heir(&self, name: &str) -> Option<String> {
        let is_member = |file: &&&File| self.format == Format::Cargo && Format::of(&file.path) == Some(Format::Cargo);
        self.view.ordered.iter().filter(is_member).find_map(|file| {
            let inherits = |it: &Dependency| it.name == name && file.survey.text[it.span.clone()].contains("workspace");
            let entry = self.format.dependencies(&file.survey.text).into_iter().find(inherits)?;
            let is_shared = || {
                self.declared
                    .iter()
                    .any(|it| it.name == name && !self.file.survey.text[it.span.clone()].contains("workspace"))
            };
            (self.file.survey.text.contains("workspace.dependencies") && is_shared())
                .then(|| file.place(entry.span.start))
        })
    }

    fn folder(&self) -> &str {
        paths::folder(&self.file.path)
    }

    fn is_python(&self) -> bool {
        matches!(self.format, Format::Pyproject | Format::Requirements)
    }

    /// The words by which files may name a dependency.
    fn spellings(&self, name: &str) -> Vec<String> {
        let mut spellings = vec![name.to_owned()];
        spellings.extend(self.frameworks.iter().filter_map(|it| it.aliases.get(name)).flatten().cloned());
        if self.format == Format::Cargo || self.is_python() {
            let plain = parts(name).collect::<Vec<_>>().join("_");
            let without_prefix = ["py", "lib"].iter().find_map(|prefix| plain.strip_prefix(prefix)).map(str::to_owned);
            spellings.extend(
                [name.replace('-', "_"), name.replace('-', "_").to_lowercase(), name.replace('-', ""), plain]
                    .into_iter()
                    .chain(without_prefix),
            );
        }
        match self.format {
            Format::Npm => spellings.extend(self.programs(name)),
            Format::Cargo => spellings.extend(self.view.project.cargo().library_names.get(name).cloned()),
            Format::Pyproject | Format::Requirements => {
                spellings.extend(self.view.project.distribution(&self.file.path, name).modules)
            }
            Format::GoMod => {}
        }
        if self.is_python() {
            spellings.extend(parts(name).map(str::to_owned));
        }
        let mut seen = HashSet::new();
        spellings.retain(|it| !it.is_empty() && seen.insert(it.clone()));
        spellings
    }

    /// The programs of an npm package: those that it has installed, or else `lingui` for `@lingui/cli`.
    fn programs(&self, name: &str) -> Vec<String> {
        let Some(installed) = self.view.project.installed(&self.file.path, name) else {
            let is_program = name.ends_with("/cli") || name.ends_with("-cli");
            return parts(name).filter(|_| is_program).map(str::to_owned).collect();
        };
        let manifest = serde_json::from_str::<serde_json::Value>(&installed).unwrap_or_default();
        match &manifest["bin"] {
            serde_json::Value::Object(programs) => programs.keys().cloned().collect(),
            serde_json::Value::String(_) => vec![paths::file_name(name).to_owned()],
            _ => Vec::new(),
        }
    }

    /// Whether `other` could get this manifest's dependency of that name.
    fn serves(&self, other: &File, name: &str) -> bool {
        match self.format {
            Format::Cargo | Format::GoMod => paths::below(&other.path, self.folder()).is_some(),
            Format::Pyproject | Format::Requirements => true,
            // A workspace hoists its packages, so one can use what another has declared.
            Format::Npm => {
                let package = self.view.project.node().around(&other.path).next();
                package.is_none_or(|it| it.folder == self.folder() || !it.dependencies.contains(name))
            }
        }
    }

    /// Whether the word at `start..end` of `file` can stand for a dependency.
    fn is_mention(&self, file: &File, start: usize, end: usize) -> bool {
        let (before, after) = (&file.survey.text[..start], &file.survey.text[end..]);
        if !self.is_python() && (before.ends_with('-') || after.starts_with('-')) {
            return false;
        }
        let is_own_language = file.family().is_some_and(|it| it.name() == self.format.language());
        match self.format {
            // A page may import it, or show how to. An anchor of the same name is neither.
            Format::Npm if file.path.ends_with(".md") => before.ends_with(['"', '\'']) && !before.ends_with("=\""),
            // A test has many plain words in its strings.
            Format::Npm
                if file.has_test_path
                    && file.survey.parsed
                    && file.survey.text[start..end].chars().all(char::is_alphabetic) =>
            {
                let is_loaded =
                    |it: &Use| it.how == How::Module && split_specifier(&it.name).0 == &file.survey.text[start..end];
                file.survey.uses.iter().any(is_loaded)
                    || ["mock(", "resolve(", "node_modules/"]
                        .iter()
                        .any(|it| before.trim_end_matches(['"', '\'']).ends_with(it))
            }
            Format::Npm if file.language.is_some() => {
                before.ends_with(['"', '\'', '!', '~', ':'])
                    || ["(`", "= `", "$`", "node_modules/", ".bin/", "npx ", "&& ", "@jsxImportSource "]
                        .iter()
                        .any(|it| before.ends_with(it))
            }
            Format::Cargo | Format::GoMod => {
                is_own_language
                    || (file.path == self.file.path && before.ends_with(['"', ':']))
                    || self.format == Format::GoMod
            }
            Format::Npm => !before.ends_with('.'),
            Format::Pyproject | Format::Requirements => true,
        }
    }

    /// A place that names the dependency: if there is one, in the manifest's own folder and language.
    fn mention(&self, name: &str, occurrences: &Occurrences) -> Option<String> {
        let mut elsewhere = None;
        for spelling in self.spellings(name) {
            for (file, span) in occurrences.of(&spelling) {
                let is_at_home = paths::below(&file.path, self.folder()).is_some()
                    && file.family().is_some_and(|it| it.name() == self.format.language());
                if !is_at_home && elsewhere.is_some() {
                    continue;
                }
                let is_spelled = self.is_python() || file.survey.text[span.clone()] == spelling;
                if !is_spelled || !self.is_mention(file, span.start, span.end) || !self.serves(file, name) {
                    continue;
                }
                if is_at_home {
                    return Some(file.place(span.start));
                }
                elsewhere = Some(file.place(span.start));
            }
        }
        elsewhere
    }

    /// What the installed packages ask their host to provide. An error says why that cannot be known.
    fn peers(&self) -> Result<HashSet<String>, String> {
        let (project, mut peers) = (self.view.project, HashSet::new());
        if self.format != Format::Npm {
            return Ok(peers);
        }
        let mut is_installed = false;
        for dependency in &self.declared {
            let Some(manifest) = project.installed(&self.file.path, &dependency.name) else { continue };
            peers.extend(locks::peers(&manifest));
            is_installed = true;
        }
        for (path, _) in locks::of(project, &self.file.path) {
            let text = project.read(&path).unwrap_or_default();
            let has_no_peers =
                ["yarn lockfile v1", "\"lockfileVersion\": 1,\n  \"requires"].iter().any(|it| text.contains(it));
            if has_no_peers && !is_installed {
                return Err(format!("{path} does not say which packages are peers of others, and none is installed"));
            }
            peers.extend(locks::peers(&text));
        }
        Ok(peers)
    }

    fn doubt<'p>(
        &self,
        dependency: &Dependency,
        peers: impl Fn() -> &'p Result<HashSet<String>, String>,
    ) -> Option<String> {
        let (name, text) = (dependency.name.as_str(), &self.file.survey.text);
        if let Some(framework) = self.frameworks.iter().find(|it| fits_any(&it.uses, name)) {
            return Some(format!("by the conventions of {}, it may be used without an import", framework.name));
        }
        if let Some(framework) = self.frameworks.iter().find(|it| {
            !it.loads.is_empty() && it.dependencies.first().is_some_and(|own| own == name) && self.is_built_by(it)
        }) {
            return Some(format!("{} loads the project's code", framework.name));
        }
        let entry = &text[dependency.span.clone()];
        if entry.contains('<')
            && !entry.contains("python_version")
            && (!entry.contains('>') || self.format == Format::Cargo)
        {
            return Some("it may be there to cap the version that another package gets".to_owned());
        }
        let line_above = text[..dependency.span.start].lines().rev().find(|line| !line.trim().is_empty());
        let rest_of_line = text[dependency.span.end..].lines().next().unwrap_or_default();
        let has_comment = [entry, rest_of_line].iter().any(|it| it.contains(" #") || it.contains(" //"));
        if has_comment || line_above.is_some_and(|line| line.trim_start().starts_with(['#', '/'])) {
            return Some("a comment stands beside it".to_owned());
        }
        match (self.format, peers()) {
            (_, Err(cause)) => Some(cause.clone()),
            (_, Ok(peers)) if peers.contains(name) => Some("another package has it as a peer".to_owned()),
            (Format::Npm, _) => self.npm_doubt(name, entry),
            (Format::Cargo, _) => self.cargo_doubt(dependency, entry),
            (Format::Pyproject | Format::Requirements, _) => self.installed_doubt(name).or_else(|| self.python_doubt()),
            (Format::GoMod, _) => None,
        }
    }

    fn is_built_by(&self, framework: &Framework) -> bool {
        let is_loaded =
            |file: &&File| file.exposure.entry.as_ref().is_some_and(|it| it.reason.contains(&framework.name));
        self.view.ordered.iter().any(is_loaded)
    }

    fn npm_doubt(&self, name: &str, entry: &str) -> Option<String> {
        let project = self.view.project;
        if project.node().named(name).next().is_some() || entry.contains("\"npm:") {
            return Some("it is a package of the workspace, or stands in for another".to_owned());
        }
        if entry.contains("\"=") {
            return Some("it may fix the version that another package gets".to_owned());
        }
        if let Some(path) = self.programs(name).iter().find_map(|program| self.settings_of(program)) {
            return Some(format!("{path} may hold the settings of its program"));
        }
        let own: Vec<_> = parts(name).chain([split_specifier(name).0]).collect();
        let manifest = serde_json::from_str::<serde_json::Value>(&self.file.survey.text).unwrap_or_default();
        let scripts = manifest["scripts"].as_object().into_iter().flatten().filter_map(|(_, script)| script.as_str());
        for word in scripts.flat_map(|script| script.split(|c: char| c.is_whitespace() || "\"'=&|;".contains(c))) {
            let starts_alike = word.split('-').next().is_some_and(|it| own.first() == Some(&it));
            if own.contains(&word) || starts_alike || word.ends_with(&format!("-{name}")) {
                return Some(format!("`{word}` in a script may be its program"));
            }
            let page = if word.ends_with(".md") { project.read(&paths::join(self.folder(), word)) } else { None };
            if page.is_some_and(|text| text.contains(name)) {
                return Some(format!("a script may run the examples of {word}"));
            }
        }
        None
    }

    /// A file beside the manifest that is named as a program's settings are: `x.json`, `x.config.js` or `.xrc.yml`.
    fn settings_of(&self, program: &str) -> Option<String> {
        let starts = [format!("{program}."), format!(".{program}."), format!(".{program}rc")];
        let named = |start: &String| {
            self.view.project.starting_with(&paths::join(self.folder(), start)).next().map(str::to_owned)
        };
        starts.iter().find_map(named)
    }

    fn cargo_doubt(&self, dependency: &Dependency, entry: &str) -> Option<String> {
        let mut files = self.view.ordered.iter().filter(|it| self.serves(it, ""));
        let includes_code = |file: &&&File| {
            ["include", "include_proto"]
                .iter()
                .any(|name| file.uses_of(name).iter().any(|it| it.access == Access::Call))
        };
        if let Some(file) = files.find(includes_code) {
            return Some(format!("{} includes code that may use it", file.path));
        }
        if let Some(place) = self.mention_in_macro(&dependency.name) {
            return Some(format!("the macro at {place} may need it where it is called"));
        }
        if let Some(library) = self.library_by_part(&dependency.name) {
            return Some(format!("its library may be called `{library}`"));
        }
        if let Some(macros) = self.declared.iter().find(|it| holds_macros_of(&it.name, &dependency.name)) {
            return Some(format!("the code that {} makes may need it", macros.name));
        }
        let has_doctests =
            self.view.ordered.iter().any(|it| self.serves(it, "") && it.survey.text.contains("doc = include_str!"));
        let may_matter = ["optional", "\"="].iter().any(|sign| entry.contains(sign))
            || (entry.contains("features") && !dependency.is_for_development);
        (may_matter || (has_doctests && dependency.is_for_development))
            .then(|| "it may be there for a feature, a version or a doctest".to_owned())
    }

    /// A part of `name` that starts a path and is no other crate or module, as `bip39` for `tiny-bip39`.
    fn library_by_part<'n>(&self, name: &'n str) -> Option<&'n str> {
        let is_explained = |part: &str| {
            self.declared.iter().any(|it| it.name == part)
                || self.view.definitions(part).iter().any(|it| it.kind == Kind::Module && self.serves(it.file, ""))
        };
        let starts_path = |part: &str| {
            let start = format!("{part}::");
            let is_in = |file: &File| {
                let text = &file.survey.text;
                text.match_indices(&start).any(|(at, _)| !text[..at].ends_with(|c| is_word(c) || c == ':'))
            };
            self.view.ordered.iter().any(|file| self.serves(file, "") && is_in(file))
        };
        parts(name).find(|part| !is_explained(part) && starts_path(part))
    }

    /// A place where a macro of any of the project's crates names the crate `name`.
    fn mention_in_macro(&self, name: &str) -> Option<String> {
        let mentions = self.view.outward.get(name.replace('-', "_").as_str())?;
        // A procedural macro holds its code in a call, such as `quote!`.
        let makes_code = |file: &File| !file.uses_of("TokenStream").is_empty() || !file.uses_of("quote").is_empty();
        let (file, mention) =
            mentions.iter().find(|(file, it)| it.how == How::Macro || (file.table().has_macros && makes_code(file)))?;
        Some(file.place(mention.at))
    }

    /// What the installed packages say: it is a plugin, or an extra of another.
    fn installed_doubt(&self, name: &str) -> Option<String> {
        let installed = |name: &str| self.view.project.distribution(&self.file.path, name);
        if installed(name).has_entry_points {
            return Some("it offers a plugin or a program".to_owned());
        }
        let host = self.declared.iter().find(|it| installed(&it.name).extras.iter().any(|extra| extra == name))?;
        Some(format!("{} uses it if it is installed", host.name))
    }

    /// A package's modules need not be called what it is.
    fn python_doubt(&self) -> Option<String> {
        if FROZEN_SIGNS.iter().any(|sign| self.file.survey.text.contains(sign)) {
            return Some("the list also pins the dependencies of dependencies".to_owned());
        }
        let manifests =
            self.view.ordered.iter().filter_map(|it| Some(Format::of(&it.path)?.dependencies(&it.survey.text)));
        let known: HashSet<_> =
            manifests.flatten().flat_map(|it| self.spellings(&it.name)).map(|it| it.to_lowercase()).collect();
        let is_python = |file: &&&File| file.table().imports_are_dotted && !self.view.settings.is_test(&file.path);
        for file in self.view.ordered.iter().filter(is_python) {
            for mention in
                file.survey.uses.iter().filter(|it| it.how == How::Module && !it.name.starts_with(['.', '_']))
            {
                let root = mention.name.split('.').next().unwrap_or_default();
                let is_explained = known.contains(&root.to_lowercase())
                    || file.reflection().built_in_modules.iter().any(|it| it == root)
                    || [root, &mention.name].iter().any(|it| !self.view.project.python().named(it).is_empty())
                    || self.view.project.starting_with(&format!("{root}/")).next().is_some()
                    || self.frameworks.iter().any(|it| fits_any(&it.uses, &root.replace('_', "-")));
                if !is_explained {
                    return Some(format!("it may provide `{root}`, which {} imports", file.place(mention.at)));
                }
            }
        }
        None
    }
}
