//! Gathers the nodes and the edges, and says which files may be looked at.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::table::{Place, Resource, Resources};
use crate::base::paths;
use crate::graph::index::links::{Basis, Cause, Edge, Guess, Hold};
use crate::graph::index::{Exposure, File, SymbolId, View};
use crate::project::packaging::Audience;
use crate::project::scan;
use crate::syntax::resources::{Format, Kind};
use crate::syntax::tables::resources::{RESOURCES, has};
use crate::syntax::tables::{COMMON, Language};

pub struct Linking<'a> {
    pub view: &'a View<'a>,
    pub resources: Resources,
    /// The files of the application's own that have a format, in order.
    pub own: Vec<(&'a File, SymbolId, Format)>,
    /// By a file and the number of a name in its outline, the node. Only these files are read by their outlines.
    pub nodes: FxHashMap<(SymbolId, usize), SymbolId>,
    pub outlined: FxHashSet<SymbolId>,
    /// The nodes that some text spells, or that a rule keeps.
    pub named: FxHashSet<SymbolId>,
    edges: Vec<Edge>,
    next: u32,
}

/// Where a spelling stands.
#[derive(Clone)]
pub struct Origin {
    /// It counts for as long as one of these nodes does.
    pub from: Vec<SymbolId>,
    pub place: Place,
}

/// Whether nobody but the project uses the package that holds this folder.
fn is_internal(view: &View, folder: &str) -> bool {
    let inner = paths::join(folder, "file");
    let language = paths::folders_around(&inner).find_map(|around| {
        let has = |names: &[&str]| names.iter().any(|name| view.project.exists(&paths::join(around, name)));
        let manifests: [(&str, &[&str]); 5] = [
            ("javascript", &["package.json"]),
            ("python", &["pyproject.toml", "setup.py", "requirements.txt", "manage.py"]),
            ("go", &["go.mod"]),
            ("java", &["pom.xml", "build.gradle", "build.gradle.kts"]),
            ("rust", &["Cargo.toml"]),
        ];
        manifests.into_iter().find(|(_, names)| has(names)).and_then(|(name, _)| Language::named(name))
    });
    // Go tells a program from a library by the text of each file.
    view.settings.application
        || language.is_some_and(|it| {
            Exposure::of(view.project, view.settings, &inner, Some(it), "package main\n").audience == Audience::Nobody
        })
}

/// The folder from which a server hands the file out.
pub fn served_from(path: &str) -> Option<&str> {
    paths::folders_around(path).filter(|it| has(&RESOURCES.served_folders, paths::file_name(it))).last()
}

/// Whether its path says that it is a copy of a library: vendored, minified, or put by hand where a site serves it, as in
/// `static/css/libs`.
pub fn is_library_path(path: &str) -> bool {
    let below = served_from(path).and_then(|it| paths::below(paths::folder(path), it));
    let is_served = below.is_some_and(|it| it.split('/').any(|folder| has(&RESOURCES.library_folders, folder)));
    scan::is_vendored_path(path) || path.contains(".min.") || is_served
}

/// `app.css` for `app.96c479cedf7a.css`.
fn without_hash(path: &str) -> Option<String> {
    let (rest, extension) = path.rsplit_once('.')?;
    let (stem, hash) = rest.rsplit_once('.')?;
    (hash.len() >= 8 && hash.bytes().all(|it| it.is_ascii_hexdigit())).then(|| format!("{stem}.{extension}"))
}

/// A build has made it, or it is a copy of somebody else's. `collected` are the files that a build has put a hashed copy beside.
fn is_foreign(file: &File, collected: &FxHashSet<String>) -> bool {
    let text = &file.survey.text;
    let head = text[..text.floor_char_boundary(400)].to_lowercase();
    is_library_path(&file.path)
        || collected.contains(&file.path)
        || without_hash(&file.path).is_some()
        || file.path.split('/').any(|it| matches!(it, "dist" | "build" | "docs" | "examples"))
        || COMMON.generated_markers.iter().any(|phrases| phrases.iter().all(|phrase| head.contains(phrase)))
        || (file.path.ends_with("css") && (head.contains("/*!") || text.contains("sourceMappingURL=")))
}

impl<'a> Linking<'a> {
    pub fn new(view: &'a View<'a>, next: u32) -> Self {
        let (mut own, mut folders) = (Vec::new(), FxHashMap::default());
        let collected = view.project.starting_with("").filter_map(without_hash).collect();
        for &file in &view.ordered {
            let (Some(format), Some(id)) = (Format::of(&file.path), view.file_id(file)) else { continue };
            let folder = paths::folder(&file.path);
            if *folders.entry(folder).or_insert_with(|| is_internal(view, folder))
                && !view.settings.is_test(&file.path)
                && !is_foreign(file, &collected)
            {
                own.push((file, id, format));
            }
        }
        view.workers.map(&own, |(file, ..)| file.outline().is_some());
        let (resources, nodes, outlined, named, edges) = Default::default();
        Linking { view, resources, own, nodes, outlined, named, edges, next }
    }

    pub fn of_format(&self, wanted: &[Format]) -> Vec<(&'a File, SymbolId)> {
        self.own.iter().filter(|(_, _, format)| wanted.contains(format)).map(|(file, id, _)| (*file, *id)).collect()
    }

    /// A node for a name. It stays with `container` unless it can go by itself.
    pub fn declare(&mut self, kind: Kind, name: &str, group: String, container: SymbolId) -> SymbolId {
        let id = SymbolId(self.next);
        self.next += 1;
        self.resources.names.push(Resource { id, kind, name: name.to_owned(), places: Vec::new(), group });
        self.edges.push(Edge::new(container, id, Basis::Contains));
        id
    }

    pub fn place(&mut self, id: SymbolId, file: SymbolId, number: usize) {
        let first = self.resources.names[0].id.index();
        self.resources.names[id.index() - first].places.push((file, number));
        self.nodes.insert((file, number), id);
    }

    /// `basis` is `Resolved` for a spelling that can mean nothing else.
    pub fn spell(&mut self, origin: &Origin, to: SymbolId, basis: Basis) {
        for &from in origin.from.iter().filter(|it| **it != to) {
            self.named.insert(to);
            if !self.resources.spellings.contains_key(&(from, to)) || basis == Basis::Resolved {
                self.resources.spellings.insert((from, to), origin.place.clone());
                self.edges.push(Edge::new(from, to, basis));
            }
        }
    }

    /// For what stays by a rule.
    pub fn keep(&mut self, to: SymbolId, reason: &str) {
        self.named.insert(to);
        self.edges.push(Edge::held(self.view.root(), to, Hold::sure(Cause::Outside, reason)));
    }

    /// It counts unless live code spells the node. Each node gets one guess at most, so that one answer releases it.
    pub fn doubt(&mut self, to: SymbolId, guess: &Arc<Hold>) {
        self.edges.push(Edge::held(self.view.root(), to, guess.clone()));
    }

    pub fn finish(self) -> (Resources, Vec<Edge>) {
        (self.resources, self.edges)
    }
}

pub fn guess(key: &[&str], path: &str, line: u32, reason: String) -> Arc<Hold> {
    Hold::guessed(Cause::Pattern, Guess::new(key, path, Some(line), reason)).into()
}
