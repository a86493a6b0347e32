//! Guesses for the files that no edge reaches, where a host that bridge does not know may load them.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use super::patterns::Loaders;
use super::{Cause, Edge, Guess, Hold, Links};
use crate::base::paths::{self, file_name, folders_around};
use crate::graph::index::{File, Item, Reach, Symbol, View};
use crate::project::packaging::Audience;
use crate::syntax::survey::{Caller, How, Kind, Level, Visibility};
use crate::syntax::tables::frameworks::fits_any;

/// Folders that hold all of a package's code, and so say nothing of a part of it.
const SOURCE_FOLDERS: [&str; 5] = ["src", "source", "lib", "app", "code"];

#[derive(Clone, Copy, Default)]
struct Count {
    files: usize,
    unreached: usize,
}

struct Islands<'v, 'a> {
    view: &'v View<'a>,
    links: &'v Links,
    /// By language and folder, for all that is in and below it.
    counts: HashMap<(&'static str, &'a str), Count>,
    /// By language, the first place where live code loads a module by a computed name.
    computing: BTreeMap<&'static str, Arc<Hold>>,
    /// By folder, the guess for the settings that name it.
    named: HashMap<String, Arc<Hold>>,
    /// The last parts of all paths in strings.
    path_ends: HashSet<&'a str>,
    tool_settings: Vec<&'a File>,
}

pub fn edges(view: &View, links: &Links, loaders: &Loaders) -> Vec<Edge> {
    let files = view.ordered.iter().filter(|it| view.needs_import(it)).map(|it| Symbol::File(it));
    // A function that nothing calls loads nothing.
    let is_idle = |it: &Item| it.kind == Kind::Function && it.level != Level::Local && !view.is_pinned(*it);
    let functions = view.ordered.iter().flat_map(|it| it.items()).filter(is_idle).map(Symbol::Item);
    let reach = Reach::of(links, files.chain(functions).filter_map(|it| view.symbol_id(it)), &|_| true);
    let is_unreached = |file: &File| view.file_id(file).is_some_and(|id| reach.is_dead(id));
    let mut islands = Islands {
        view,
        links,
        counts: HashMap::new(),
        computing: BTreeMap::new(),
        named: HashMap::new(),
        path_ends: HashSet::new(),
        tool_settings: view.ordered.iter().copied().filter(|it| file_name(&it.path).contains(".config.")).collect(),
    };
    for (file, at, hold) in loaders.computing(view) {
        if let Some((family, id)) = file.family().zip(view.scope_id(file, file.holder(at)))
            && !reach.is_dead(id)
        {
            islands.computing.entry(family.name()).or_insert_with(|| hold.clone());
        }
    }
    let mut edges = islands.scanned_classes();
    if !view.ordered.iter().any(|it| is_unreached(it)) {
        return edges;
    }
    for &file in view.ordered.iter().filter(|it| !view.settings.is_test(&it.path)) {
        islands.add(file, is_unreached(file));
    }
    for &file in view.ordered.iter().filter(|it| is_unreached(it)) {
        // A host takes any name that it likes. A script uses its own, and a scan what is decorated.
        let (by_host, by_itself) = (islands.by_host(file), islands.by_itself(file));
        let to = if by_host.is_some() { view.exports_node(file) } else { view.file_id(file) };
        let hold = if by_itself.as_ref().is_some_and(|it| it.cause == Cause::Script) {
            by_itself
        } else {
            by_host.or(by_itself)
        };
        edges.extend(to.zip(hold).map(|(to, hold)| Edge::held(links.root(), to, hold)));
    }
    edges
}

impl<'a> Islands<'_, 'a> {
    fn add(&mut self, file: &'a File, is_unreached: bool) {
        let spelled = file
            .survey
            .uses
            .iter()
            .filter(|it| it.how == How::Path && file.uses_of(&it.name).iter().all(|it| it.how != How::Module));
        for mention in spelled {
            let name = mention.name.trim_end_matches(['/', '*']);
            if name.contains(['/', '.']) {
                self.path_ends.insert(paths::last_segment(name));
            }
            let folder = paths::join(paths::folder(&file.path), name);
            if is_tool_settings(file)
                && name.contains('/')
                && !SOURCE_FOLDERS.contains(&file_name(&folder))
                && !folder.is_empty()
            {
                let guess = || Guess { line: Some(file.line(mention.at)), ..Guess::of_text(file) };
                self.named.entry(folder).or_insert_with(|| Hold::guessed(Cause::Pattern, guess()).into());
            }
        }
        // An `__init__.py` is there for its folder, and says nothing of whether that is used.
        let Some(family) = file.family().filter(|_| !file_name(&file.path).starts_with("__")) else { return };
        for folder in folders_around(&file.path) {
            let count = self.counts.entry((family.name(), folder)).or_default();
            count.files += 1;
            count.unreached += usize::from(is_unreached);
        }
    }

    fn count(&self, file: &File, folder: &str) -> Count {
        file.family().and_then(|it| self.counts.get(&(it.name(), folder))).copied().unwrap_or_default()
    }

    fn by_host(&self, file: &File) -> Option<Arc<Hold>> {
        let package =
            folders_around(&file.path).find(|folder| self.view.project.has_manifest(folder)).unwrap_or_default();
        if let Some(hold) = folders_around(&file.path).find_map(|folder| self.named.get(folder)) {
            return Some(hold.clone());
        }
        let Count { files, unreached } = self.count(file, package);
        if 2 * unreached > files && (unreached > 2 || unreached == files) && file.exposure.audience != Audience::Listed
        {
            let reason = format!("no entry point leads to {unreached} of its package's {files} files");
            return guessed(Cause::NoEntryPoint, "entry", if package.is_empty() { "." } else { package }, reason);
        }
        if let Some(folder) = self.island(file, package) {
            return guessed(
                Cause::Pattern,
                "folder",
                folder,
                format!("nothing imports from {folder}, so a framework or a host may load it"),
            );
        }
        None
    }

    fn by_itself(&self, file: &File) -> Option<Arc<Hold>> {
        if file.may_be_script() {
            return guessed(Cause::Script, "script", &file.path, format!("{} may be run as a script", file.path));
        }
        // A scan finds what is decorated.
        let is_held = |item: Item| {
            self.view.id(item).is_some_and(|id| {
                self.links.edges_into(id).any(|it| it.hold.as_ref().is_some_and(|hold| hold.cause == Cause::Caller))
            })
        };
        let is_decorated = |it: Item| it.level == Level::Module && it.called_by == Some(Caller::Mark) && is_held(it);
        if file.table().reflective && file.items().any(is_decorated) {
            return guessed(Cause::Caller, "scan", &file.path, format!("a scan may find what {} registers", file.path));
        }
        None
    }

    /// The outermost folder around `file` in which nothing is reached, if something suggests that a host knows it.
    fn island<'f>(&self, file: &'f File, package: &str) -> Option<&'f str> {
        let is_unreached = |folder: &&str| {
            let count = self.count(file, folder);
            *folder != package && count.unreached == count.files
        };
        let folders: Vec<_> = folders_around(&file.path).take_while(is_unreached).collect();
        let outermost = *folders.last()?;
        let above = paths::below(paths::folder(outermost), package).unwrap_or_default();
        let is_at_top = (above.is_empty() || above == "src")
            && file.exposure.audience != Audience::Listed
            && self.may_have_unknown_host(file, package);
        let is_known = |folder: &&str| {
            let name = file_name(folder);
            // A bundler's settings may join a path from pieces.
            let spells_it = |settings: &&File| {
                ["\"", "'"].iter().any(|quote| settings.survey.text.contains(&format!("{quote}{name}{quote}")))
            };
            file.reflection().loaded_folders.iter().any(|it| it == name)
                || self.path_ends.contains(name)
                || self.tool_settings.iter().any(spells_it)
        };
        let is_computed = file.family().is_some_and(|it| self.computing.contains_key(it.name()));
        (is_at_top || is_computed || folders.iter().any(is_known)).then_some(outermost)
    }

    /// False for a Node package whose dependencies are all frameworks that bridge knows, or types.
    fn may_have_unknown_host(&self, file: &File, package: &str) -> bool {
        let is_node = file.table().imports_are_paths;
        let Some(package) = self.view.project.node().at(package).filter(|it| is_node && !it.dependencies.is_empty())
        else {
            return true;
        };
        let is_known = |name: &String| {
            name.starts_with("@types/") || self.view.frameworks(file).any(|it| fits_any(&it.dependencies, name))
        };
        !package.dependencies.iter().all(is_known)
    }

    /// A class that is loaded by its name can be used only through a base.
    fn scanned_classes(&self) -> Vec<Edge> {
        let (view, mut edges) = (self.view, Vec::new());
        for file in view.ordered.iter().filter(|it| it.table().reflective && it.table().has_static_types) {
            let Some(hold) = file.family().and_then(|it| self.computing.get(it.name())) else { continue };
            let has_base =
                |it: &Item| it.kind == Kind::Type && it.bases.iter().any(|base| !file.table().is_inert_base(base));
            for class in file.items().filter(has_base).filter(|it| it.visibility > Visibility::File) {
                let edge = |(from, to)| Edge::held(from, to, hold.clone());
                edges.extend(view.scope_id(file, class.container()).zip(view.id(class)).map(edge));
            }
        }
        edges
    }
}

fn guessed(cause: Cause, key: &str, path: &str, reason: String) -> Option<Arc<Hold>> {
    Some(Hold::guessed(cause, Guess::new(&[key, path], path, Some(1), reason)).into())
}

/// Whether a folder that it names may be one that a tool loads code from.
fn is_tool_settings(file: &File) -> bool {
    let (name, table) = (file_name(&file.path), file.reflection());
    let is_settings = name.contains(".config.") || file.path.starts_with('.');
    file.language.is_some()
        && is_settings
        && !fits_any(&table.inspecting_settings, name)
        && !fits_any(&table.placing_settings, name)
}
