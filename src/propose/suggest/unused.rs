//! Files, definitions and imports that the graph does not reach from any entry point, grouped so that those which use
//! each other go together.
//!
//! ```python
//! def _old_rate(zone):       # nothing calls it, so it goes
//!     return _ZONES[zone]    # and `_ZONES` with it, if nothing else reads that
//! ```

use std::collections::{HashMap, HashSet};
use std::sync::PoisonError;

use super::finding::Clusters;
use super::own_tests::{self, Test};
use super::spared::{self, Spared};
use super::{Cut, Finding, Reason, Suggester, doubts, husks, purposes, resources};
use crate::base::error::listing;
use crate::graph::index::own_tests::is_test_code;
use crate::graph::index::{File, Item, Resource, State, Symbol};
use crate::syntax::survey::{Kind, Level, Visibility};
use crate::syntax::tables::{is_component, is_conventional_path};

/// The symbols that are about to go, in the order of their files.
pub struct Going<'a> {
    pub symbols: Vec<Symbol<'a>>,
    /// The id of a guess that would have to be dismissed for that.
    pub dismissed: Option<String>,
    /// By path and index, the place in `symbols`.
    places: HashMap<(&'a str, Option<usize>), usize>,
}

fn key(symbol: Symbol<'_>) -> (&str, Option<usize>) {
    (&symbol.file().path, symbol.item().map(|it| it.index))
}

impl<'a> Going<'a> {
    pub fn new(symbols: Vec<Symbol<'a>>) -> Self {
        Going { places: symbols.iter().map(|it| key(*it)).zip(0..).collect(), symbols, dismissed: None }
    }

    fn place(&self, symbol: Symbol) -> Option<usize> {
        self.places.get(&key(symbol)).copied()
    }

    pub fn has(&self, item: Item) -> bool {
        self.place(Symbol::Item(item)).is_some()
    }

    /// The place of the outermost symbol that goes, and that holds this offset.
    pub fn around(&self, file: &File, at: usize) -> Option<usize> {
        let items = std::iter::successors(file.holder(at), |it| it.container()).map(Symbol::Item);
        items.chain([Symbol::File(file)]).filter_map(|it| self.place(it)).last()
    }

    /// Whether it goes by itself, and not as part of something else.
    fn is_outermost(&self, symbol: Symbol) -> bool {
        let Symbol::Item(item) = symbol else { return true };
        let around = std::iter::successors(item.container(), |it| it.container()).map(Symbol::Item);
        around.chain([Symbol::File(item.file)]).all(|it| self.place(it).is_none())
    }

    pub fn files(&self) -> HashSet<&'a str> {
        self.symbols.iter().filter(|it| it.item().is_none()).map(|it| it.file().path.as_str()).collect()
    }
}

/// With the paths of the files that nothing loads. No other rule looks at those.
pub fn find<'a>(suggester: &Suggester<'a>) -> (Vec<Finding<'a>>, HashSet<&'a str>) {
    let (view, removes_tests) = (&suggester.view, suggester.settings.remove_own_tests);
    let of_file = |&file: &&'a File| {
        let items = file
            .items()
            .filter(|item| suggester.is_editable(file) && has_known_names(file) && is_private(suggester, *item));
        let symbols = view.needs_import(file).then_some(Symbol::File(file)).into_iter().chain(items.map(Symbol::Item));
        symbols.partition::<Vec<_>, _>(|it| it.item().is_none_or(|item| !view.is_pinned(item)))
    };
    view.link();
    let (free, pinned): (Vec<_>, Vec<_>) = suggester.workers.map(&suggester.changeable, of_file).into_iter().unzip();
    let (resource_files, names) = resources::candidates(suggester);
    let name_ids: Vec<_> = names.iter().map(|it| it.id).collect();
    let mut candidates = [free.concat(), resource_files].concat();
    let barred = suggester.barred.lock().unwrap_or_else(PoisonError::into_inner).clone();
    candidates.retain(|it| !barred.contains(it.file().path.as_str()));
    // What has to stay keeps alive what it uses, so this goes on until nothing more has to.
    loop {
        let reach = view.reach(&candidates, &name_ids, |item, user| {
            removes_tests && item.kind != Kind::Import && own_tests::is_from_test(user)
        });
        let state = |symbol: Symbol| view.symbol_id(symbol).map_or(State::Live, |id| reach.state(id));
        let going = Going::new(candidates.iter().copied().filter(|it| matches!(state(*it), State::Dead)).collect());
        let reasons = suggester.workers.map(&going.symbols, |it| reason_to_stay(suggester, *it, &going));
        let tests = own_tests::of(suggester, &going);
        let mut staying = HashSet::new();
        for ((&symbol, reason), tests) in going.symbols.iter().zip(reasons).zip(&tests) {
            let Some(reason) = reason.or(tests.is_none().then_some(spared::Reason::SharedTest)) else { continue };
            staying.insert(key(symbol));
            suggester.spare(match symbol {
                Symbol::File(file) => Spared::file(file, reason, None),
                Symbol::Item(item) => Spared::new(item, reason),
            });
        }
        if staying.is_empty() {
            if suggester.explains {
                let all = [&candidates[..], &pinned.concat()].concat();
                let is_listed = |it: &Symbol| {
                    !matches!(state(*it), State::Dead)
                        && (it.file().language.is_some() || matches!(state(*it), State::Contested))
                        && matches!(it.item().map(|it| state(Symbol::File(it.file))), None | Some(State::Live))
                };
                suggester.workers.map(&all, |it| is_listed(it).then(|| suggester.note_if_held(*it, state(*it))));
                doubts::note(suggester, &candidates, &names, &reach);
                resources::note_left_alone(suggester);
            }
            let dead_names: Vec<_> = names.iter().copied().filter(|it| reach.is_dead(it.id)).collect();
            return (
                findings(suggester, &going, &dead_names, &tests.into_iter().flatten().collect::<Vec<_>>()),
                going.files(),
            );
        }
        candidates.retain(|it| !staying.contains(&key(*it)));
    }
}

pub fn reason_to_stay(suggester: &Suggester, symbol: Symbol, going: &Going) -> Option<spared::Reason> {
    match symbol {
        Symbol::Item(item) if going.place(Symbol::File(item.file)).is_none() => purposes::of(suggester, item, going),
        Symbol::Item(_) => None,
        Symbol::File(file) => {
            // A linter's exception, or a word on one definition, says nothing of whether the file is needed.
            let has_marker =
                file.survey.comments.iter().any(|it| file.survey.text[it.clone()].contains("bridge: keep"));
            let mut top = file.items().filter(|it| it.level == Level::Module && it.kind != Kind::Import);
            (has_marker || top.any(|item| suggester.is_listed_to_keep(item))).then_some(spared::Reason::Marked)
        }
    }
}

/// Other frameworks than Vue and Svelte give a meaning to names in a component that neither its script nor its markup uses.
pub fn has_known_names(file: &File) -> bool {
    !is_component(file.path.as_ref()) || file.path.ends_with(".vue") || file.path.ends_with(".svelte")
}

/// Whether only the project can use it.
pub fn is_private(suggester: &Suggester, item: Item) -> bool {
    let table = item.file.table();
    let is_private = match (item.kind, item.level) {
        (Kind::Parameter | Kind::Module, _) | (Kind::Variable, Level::Local) => return false,
        (Kind::Import | Kind::Extension, _) | (_, Level::Local) => true,
        _ if item.visibility == Visibility::Internal => true,
        // Being left out of `__all__` stops nobody from importing it.
        _ if table.private_prefix.is_some() => table.is_private_name(&item.name) && !item.file.path.ends_with(".pyi"),
        _ if !table.global_objects.is_empty() => !item.ambient || is_module_anyway(suggester, item.file),
        // Another jar can add classes to a package.
        _ => !table.members_in_scope || item.visibility == Visibility::File || suggester.settings.whole_program,
    };
    let is_unused_on_purpose = table
        .unused_prefix
        .as_ref()
        .is_some_and(|prefix| item.file.survey.lineage(Some(item.index)).any(|it| it.name.starts_with(prefix)));
    is_private
        && !is_unused_on_purpose
        && (item.visibility < Visibility::Public || item.kind == Kind::Extension)
        && !is_test_code(item.file, Some(item.index))
}

/// A script's top level is global, unless its package makes every file a module.
fn is_module_anyway(suggester: &Suggester, file: &File) -> bool {
    let package = suggester.view.project.node().around(&file.path).next();
    package.is_some_and(|it| it.is_module) && !is_conventional_path(&file.path)
}

/// One for each connected part of the graph. `tests` has those of each symbol, or is empty.
pub fn findings<'a>(
    suggester: &Suggester<'a>,
    going: &Going<'a>,
    names: &[&Resource],
    tests: &[Vec<Test<'a>>],
) -> Vec<Finding<'a>> {
    let count = going.symbols.len();
    let mut clusters = Clusters::new(count + names.len());
    let place_of = |symbol: Symbol| match symbol {
        Symbol::File(_) => going.place(symbol),
        Symbol::Item(item) => going.around(item.file, item.at),
    };
    resources::tie(suggester, names, going.dismissed.as_deref(), (&mut clusters, count), &place_of);
    for (one, other) in suggester.view.ties(&going.symbols, going.dismissed.as_deref()) {
        clusters.join(one, other);
    }
    // All that takes tests from one file goes together.
    let mut by_test_file = HashMap::new();
    for (place, symbol) in going.symbols.iter().enumerate() {
        if let Some(first) = symbol.item().and_then(|it| going.place(Symbol::Item(Item { index: it.binding, ..it }))) {
            clusters.join(place, first);
        }
        for (file, _) in tests.get(place).into_iter().flatten() {
            clusters.join(place, *by_test_file.entry(&file.path).or_insert(place));
        }
    }
    let (mut whole_files, mut first) = (HashMap::new(), 0);
    for own in going.symbols.chunk_by(|a, b| std::ptr::eq(a.file(), b.file())) {
        let (file, items) = (own[0].file(), Vec::from_iter(own.iter().filter_map(|it| it.item())));
        if items.len() == own.len()
            && let Some(husk) = husks::complete(suggester, file, &items, going)
        {
            for place in (first..first + own.len()).chain(husk.users) {
                clusters.join(first, place);
            }
            whole_files.insert(file.path.as_str(), husk.cuts);
        }
        first += own.len();
    }
    let of_group = |mut group: Vec<usize>| {
        let own_names: Vec<_> =
            group.extract_if(.., |place| *place >= count).map(|place| names[place - count]).collect();
        if group.is_empty() {
            return resources::finding(&own_names, resources::cuts(suggester, &own_names, &[]));
        }
        let symbols: Vec<_> = group.iter().map(|&place| going.symbols[place]).collect();
        let mut files: Vec<_> = symbols.iter().filter(|it| it.item().is_none()).map(|it| it.file()).collect();
        // The finding is named after its code, or else after its template.
        files.sort_by_key(|it| (it.language.is_none(), !it.is_template()));
        let items: Vec<_> = symbols.iter().filter(|it| going.is_outermost(**it)).filter_map(|it| it.item()).collect();
        if !files.iter().all(|file| suggester.is_in_scope(file)) {
            return None;
        }
        let resource_cuts = resources::cuts(suggester, &own_names, &files);
        let mut finding = if files.is_empty() { of_items(items)? } else { of_files(files, items) };
        finding.cuts.extend(resource_cuts);
        for file in symbols.iter().map(|it| it.file()) {
            if let Some(cuts) = whole_files.remove(file.path.as_str()) {
                finding.cuts.extend([Cut::file(file)].into_iter().chain(cuts));
                finding.cuts.retain(|cut| !matches!(cut, Cut::Definition(item) if item.file.path == file.path));
                finding.reason = Reason::UnusedFile;
            }
        }
        finding
            .cuts
            .extend(own_tests::cuts(group.iter().filter_map(|&place| tests.get(place)).flatten().cloned().collect()));
        Some(finding)
    };
    clusters.groups().into_iter().filter_map(of_group).collect()
}

/// `items` are those of other files that only `files` use, or that are all that loads them.
fn of_files<'a>(files: Vec<&'a File>, items: Vec<Item<'a>>) -> Finding<'a> {
    let named =
        items.iter().filter(|it| !matches!(it.kind, Kind::Import | Kind::Extension)).map(|it| format!("`{}`", it.name));
    let others: Vec<_> = files[1..].iter().map(|file| file.path.clone()).chain(named).collect();
    let with = if others.is_empty() { String::new() } else { format!(", with {}", listing(&others)) };
    let (reason, what) = match resources::reason(files[0]).filter(|_| files[0].language.is_none()) {
        Some(Reason::UnusedTemplate) => (Reason::UnusedTemplate, "template"),
        Some(Reason::UnusedStyle) => (Reason::UnusedStyle, "style sheet"),
        Some(reason) => (reason, "asset"),
        None => (Reason::UnusedFile, "file"),
    };
    let summary = format!("{}:1: unused {what}{with}", files[0].path);
    let cuts = files.into_iter().map(Cut::file).chain(items.into_iter().map(Cut::Definition));
    Finding::dead(reason, summary, cuts.collect())
}

fn of_items(outer: Vec<Item>) -> Option<Finding> {
    let of_kinds = |kinds: &[Kind]| outer.iter().filter(|it| kinds.contains(&it.kind)).collect::<Vec<_>>();
    let (main, exports) = (of_kinds(&[Kind::Function, Kind::Type, Kind::Variable]), of_kinds(&[Kind::Export]));
    let (reason, named, what) = match (main.is_empty(), exports.is_empty()) {
        (true, true) => (Reason::UnusedImport, outer.iter().collect(), "import "),
        (true, false) => (Reason::UnusedExport, exports, "export "),
        _ if main.iter().all(|it| it.level == Level::Member) => (Reason::UnusedMember, main, ""),
        _ => (Reason::UnusedDefinition, main, ""),
    };
    let mut names: Vec<_> = named
        .iter()
        .map(|it| format!("`{}`", if it.level == Level::Member { it.qualified() } else { it.name.clone() }))
        .collect();
    names.dedup();
    let summary = format!("{}: unused {what}{}", named.first()?.file.place(named[0].at), listing(&names));
    Some(Finding::dead(reason, summary, outer.into_iter().map(Cut::Definition).collect()))
}
