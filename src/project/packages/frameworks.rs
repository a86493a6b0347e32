//! Which frameworks a project uses, and in which of its folders.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use globset::GlobSet;

use super::Project;
use super::manifest::Format;
use crate::base::paths;
use crate::syntax::tables::frameworks::{BUILT_IN, Framework, Loads, fits, fits_any};

/// Manifests that are searched for a dependency's name, and not parsed.
const OTHER_MANIFESTS: [(&str, &str); 8] = [
    ("pom.xml", "java"),
    ("*.gradle*", "java"),
    ("*.versions.toml", "java"),
    ("setup.py", "python"),
    ("setup.cfg", "python"),
    ("Pipfile", "python"),
    ("environment.y*ml", "python"),
    ("requirements*.in", "python"),
];

pub struct Active {
    pub framework: Framework,
    /// Its files are globs from each of these.
    folders: BTreeSet<String>,
    globs: OnceLock<Vec<GlobSet>>,
}

struct Declared<'a> {
    folder: &'a str,
    language: &'static str,
    /// The names of its dependencies, or else all its words.
    names: Vec<String>,
}

fn declared<'a>(project: &Project, path: &'a str) -> Option<Declared<'a>> {
    let (folder, format) = (paths::folder(path), Format::of(path));
    let other = || OTHER_MANIFESTS.iter().find(|(name, _)| fits(name, paths::file_name(path)));
    let language = format.map(Format::language).or_else(|| other().map(|(_, language)| *language))?;
    let names = match (format, project.node().at(folder)) {
        (Some(Format::Npm), Some(package)) => package.dependencies.iter().cloned().collect(),
        (Some(format), _) => format.dependencies(&project.read(path)?).into_iter().map(|it| it.name).collect(),
        (None, _) => {
            let text = project.read(path)?.to_lowercase();
            text.split(|c: char| !c.is_alphanumeric() && !"-_.".contains(c)).map(str::to_owned).collect()
        }
    };
    Some(Declared { folder, language, names })
}

/// `own` are those of the settings.
pub(super) fn detect(project: &Project, own: &[Framework]) -> Vec<Active> {
    let manifests: Vec<_> = project.listed.iter().filter_map(|file| declared(project, &file.path)).collect();
    let languages: BTreeSet<_> = project.listed.iter().filter_map(|it| Some(it.language?.family().name())).collect();
    let mut active = Vec::new();
    for framework in BUILT_IN.iter().chain(own) {
        let mut framework = framework.clone();
        if let Some(language) = crate::syntax::tables::Language::named(&framework.language) {
            framework.language = language.family().name().to_owned();
        }
        if languages.contains(framework.language.as_str())
            || manifests.iter().any(|it| it.language == framework.language)
        {
            let folders = folders(project, &manifests, &framework);
            active.extend((!folders.is_empty()).then(|| Active { framework, folders, globs: OnceLock::new() }));
        }
    }
    active
}

fn folders(project: &Project, manifests: &[Declared], framework: &Framework) -> BTreeSet<String> {
    let manifests: Vec<_> = manifests.iter().filter(|it| it.language == framework.language).collect();
    let mut folders = BTreeSet::new();
    if framework.dependencies.is_empty() && framework.signs.is_empty() {
        folders.insert("");
    }
    for manifest in manifests.iter().filter(|it| it.names.iter().any(|name| fits_any(&framework.dependencies, name))) {
        // Only a package.json is sure to stand above the code that it is for.
        folders.insert(if manifest.language == Format::Npm.language() { manifest.folder } else { "" });
    }
    // The packages of a workspace get the dependencies of its root.
    for manifest in &manifests {
        if paths::folders_around(manifest.folder).any(|above| folders.contains(above)) {
            folders.insert(manifest.folder);
        }
    }
    for file in project.listed.iter().filter(|_| !framework.signs.is_empty()) {
        if fits_any(&framework.signs, paths::file_name(&file.path)) {
            folders.insert(paths::folder(&file.path));
        }
    }
    folders.into_iter().map(str::to_owned).collect()
}

impl Active {
    /// The rules by which it loads the file.
    pub fn loading<'a>(&'a self, path: &'a str) -> impl Iterator<Item = &'a Loads> {
        let compile = |loads: &Loads| loads.globs().unwrap_or_default();
        let globs = self.globs.get_or_init(|| self.framework.loads.iter().map(compile).collect());
        let inner = move || {
            let around = paths::folders_around(path).filter(|folder| self.folders.contains(*folder));
            around.filter_map(|folder| paths::below(path, folder))
        };
        let rules = self.framework.loads.iter().zip(globs);
        rules.filter(move |(_, globs)| inner().any(|path| globs.is_match(path))).map(|(loads, _)| loads)
    }
}
