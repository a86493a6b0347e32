//! The code that gets probes: the changed functions, and the project's functions that they call.
//!
//! A call within the region is no effect. So extracting, inlining or reusing a helper changes nothing that is compared.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use crate::graph::index::own_tests::is_test_code;
use crate::judge::behaviour::Request;
use crate::judge::behaviour::harness::Source;
use crate::judge::behaviour::sources;
use crate::judge::behaviour::targets::Target;
use crate::syntax::functions::{self, Function};
use crate::syntax::survey::Span;
use crate::syntax::tables::{Language, is_component};
use crate::syntax::tree::{Kind, Node, Role};

/// How many calls away from the change a function still belongs to the region, and how many names do.
const HOPS: usize = 3;
const HELPERS: usize = 40;
/// A name that more functions have says too little of which is meant.
const NAMESAKES: usize = 3;
/// Of a function with more lines, such as one around a whole module, only the changed inner functions are compared.
const MODULE_LINES: usize = 300;

#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub enum Version {
    Old,
    New,
}

impl Version {
    pub const BOTH: [Version; 2] = [Version::Old, Version::New];

    pub fn other(self) -> Version {
        if self == Version::Old { Version::New } else { Version::Old }
    }

    pub fn name(self) -> &'static str {
        if self == Version::Old { "old" } else { "new" }
    }

    /// Its half of a pair, in which the old comes first.
    pub fn of<T>(self, pair: &[T; 2]) -> &T {
        &pair[self as usize]
    }
}

/// One file, in both versions.
pub enum Unit {
    Changed { revision: usize, sources: Box<[Option<Source>; 2]> },
    Same(Box<Source>),
}

impl Unit {
    pub fn source(&self, version: Version) -> Option<&Source> {
        match self {
            Unit::Changed { sources, .. } => version.of(sources).as_ref(),
            Unit::Same(source) => Some(source),
        }
    }

    pub fn revision(&self) -> Option<usize> {
        if let Unit::Changed { revision, .. } = self { Some(*revision) } else { None }
    }
}

/// The changed files of a language, and the nearest others.
pub fn units(request: &Request, language: &Language) -> Vec<Unit> {
    let (mut units, mut changed) = (Vec::new(), Vec::new());
    for (number, revision) in request.revisions.iter().enumerate() {
        let path = &revision.old.file.path;
        if revision.old.file.family() == Some(language) && !sources::is_test(request.settings, path) {
            let parse = |side: &crate::judge::revision::Side| match side.exists && !is_component(path.as_ref()) {
                true => sources::parse(path, &side.survey().text),
                false => None,
            };
            units
                .push(Unit::Changed { revision: number, sources: Box::new([&revision.old, &revision.new].map(parse)) });
            changed.push(&revision.old.file);
        }
    }
    let others = sources::nearest(request, language, &changed).into_iter();
    units.extend(others.filter(|it| !is_component(it.file.path.as_ref())).map(|it| Unit::Same(Box::new(it))));
    units
}

/// A function that gets probes, in one version.
pub struct Subject<'u> {
    /// The same in both versions.
    pub number: usize,
    pub unit: usize,
    pub source: &'u Source,
    pub node: Node<'u>,
    pub body: Node<'u>,
    pub name: &'u str,
    pub owner: String,
    /// The number of the subject around it.
    pub outer: Option<usize>,
    /// The changed functions that it is, or is a part of.
    pub targets: Vec<usize>,
    /// A call from outside the region begins an episode.
    pub is_compared: bool,
    /// The names of its parameters in the old version.
    pub inputs: Vec<String>,
}

pub struct Region<'u> {
    /// Each before those within it.
    subjects: [Vec<Subject<'u>>; 2],
    /// The functions and classes that take other parameters now.
    pub reshaped: HashSet<String>,
}

/// An outermost function, with the number of its unit.
type Placed<'u> = (usize, Function<'u>);

/// A parameter's name, or that of its place if it is a pattern.
pub fn parameter_names(function: Node) -> Vec<String> {
    let mut names = Vec::new();
    for parameter in function.all(Role::Parameter) {
        let mut own: Vec<_> = parameter.all(Role::Name).collect();
        if own.is_empty() && parameter.kind() == Kind::Spread {
            own.extend(parameter.descendants().filter(|it| it.kind() == Kind::Name).take(1));
        }
        for name in own {
            let plain = name.text().trim_start_matches("mut ");
            let is_plain = plain.chars().all(crate::syntax::surveyor::is_word) && plain != "_";
            names.push(if is_plain { plain.to_owned() } else { format!("argument{}", names.len() + 1) });
        }
    }
    names
}

/// The names that `node` calls, each once for each call.
pub fn called_names<'t>(node: Node<'t>) -> impl Iterator<Item = (Node<'t>, &'t str)> {
    node.descendants().filter(|it| matches!(it.kind(), Kind::Call | Kind::New)).filter_map(|call| {
        let callee = call.get(Role::Callee).or(call.get(Role::Name))?;
        let name = callee.words().last().filter(|word| word.ends_with(crate::syntax::surveyor::is_word))?;
        Some((call, name))
    })
}

/// With the `#` of a private method, which the tree does not take for a name.
fn name_of(function: Node<'_>) -> &str {
    let key = function.parent().and_then(|it| it.children().next()).map_or("", Node::text);
    if key.starts_with('#') && !key.contains('[') { key } else { functions::name_of(function) }
}

fn inner_functions<'t>(body: Node<'t>) -> Vec<Node<'t>> {
    let (mut found, mut pending) = (Vec::new(), vec![body]);
    while let Some(node) = pending.pop() {
        // A Python lambda has no place for a statement.
        if node.is_function() && node.get(Role::Body).is_some() && node.words().next() != Some("lambda") {
            found.push(node);
        } else if node.kind() != Kind::Class {
            pending.extend(node.children());
        }
    }
    found.sort_by_key(|it| it.span().start);
    found
}

/// What tells an inner function from its neighbours in both versions: its name, or the call that it is given to.
fn inner_key(function: Node) -> String {
    let call = function.parent().filter(|it| it.kind() == Kind::Call);
    let callee = call.and_then(|it| it.callee()).map_or("", |(_, name)| name.text());
    let first =
        call.and_then(|it| it.get(Role::Argument)).filter(|it| it.kind() == Kind::String).map_or("", Node::text);
    format!("{} {callee} {first}", name_of(function))
}

/// The share of their words that two bodies have in common.
fn likeness(old: Node, new: Node) -> f64 {
    let [old, new] = [old, new].map(|body| body.words().collect::<HashSet<_>>());
    old.intersection(&new).count() as f64 / old.union(&new).count().max(1) as f64
}

struct Finder<'u> {
    units: &'u [Unit],
    nests: bool,
    region: Region<'u>,
    next_number: usize,
}

impl<'u> Region<'u> {
    /// `nests` says whether an inner function can be compared by itself. The targets come with their numbers.
    pub fn new(units: &'u [Unit], targets: &[(usize, &Target)], nests: bool) -> Region<'u> {
        let all = Version::BOTH.map(|version| {
            let sources = units.iter().enumerate().filter_map(|(number, unit)| Some((number, unit.source(version)?)));
            let of_unit = |(number, source): (usize, &'u Source)| {
                // A test's own stand-in for a service is outside, also if it is in a source file.
                let is_test = move |it: &Function| {
                    is_test_code(&source.file, source.file.holder(it.body.span().start).map(|it| it.index))
                };
                functions::outermost(&source.tree)
                    .into_iter()
                    .filter(move |it| !is_test(it))
                    .map(move |it| (number, it))
            };
            sources.flat_map(of_unit).collect::<Vec<Placed>>()
        });
        let targets_of = |version: Version, (unit, function): &Placed| {
            let holds = |span: &Span| span.contains(&function.body.span().start);
            let is_it = |target: &Target| {
                units[*unit].revision() == Some(target.revision) && version.of(&target.spans).iter().any(holds)
            };
            targets.iter().filter(|(_, target)| is_it(target)).map(|(number, _)| *number).collect::<Vec<_>>()
        };
        let changed = Version::BOTH.map(|version| {
            version.of(&all).iter().filter(|it| !targets_of(version, it).is_empty()).collect::<Vec<_>>()
        });
        let helpers = helpers(&all, &changed);
        let [old, mut new] = Version::BOTH.map(|version| {
            let is_chosen =
                |it: &&Placed| helpers.contains(&(it.0, name_of(it.1.node))) || !targets_of(version, it).is_empty();
            version.of(&all).iter().filter(is_chosen).collect::<Vec<_>>()
        });
        let region = Region { subjects: Default::default(), reshaped: HashSet::new() };
        let mut finder = Finder { units, nests, region, next_number: 0 };
        let has_namesake = |version: Version, (unit, function): &Placed| {
            version.of(&all).iter().any(|other| other.0 == *unit && other.1.is_namesake_of(function))
        };
        for placed @ (unit, function) in old {
            let mut partner = new.iter().position(|it| it.0 == *unit && it.1.is_namesake_of(function));
            if !has_namesake(Version::New, placed) {
                // It may have moved, or have been renamed.
                let score = |it: &Placed| likeness(function.body, it.1.body) + f64::from(it.1.name == function.name);
                let lone = new.iter().enumerate().filter(|(_, it)| !has_namesake(Version::Old, it) && score(it) > 0.6);
                partner = lone.max_by(|a, b| score(a.1).total_cmp(&score(b.1))).map(|(place, _)| place);
            }
            let partner = partner.map(|place| new.remove(place));
            let mut targets = targets_of(Version::Old, placed);
            targets.extend(partner.into_iter().flat_map(|it| targets_of(Version::New, it)));
            targets.dedup();
            finder.add([Some((*unit, function.node)), partner.map(|it| (it.0, it.1.node))], None, &targets, true);
        }
        for placed @ (unit, function) in new {
            finder.add([None, Some((*unit, function.node))], None, &targets_of(Version::New, placed), true);
        }
        finder.region
    }

    pub fn subjects(&self, version: Version) -> &[Subject<'u>] {
        &self.subjects[version as usize]
    }

    pub fn subject(&self, version: Version, number: usize) -> Option<&Subject<'u>> {
        self.subjects(version).iter().find(|it| it.number == number)
    }

    /// The outermost changed functions of a version.
    pub fn changed(&self, version: Version) -> impl Iterator<Item = &Subject<'u>> {
        self.subjects(version).iter().filter(|it| it.outer.is_none() && !it.targets.is_empty())
    }
}

/// By unit and name, the functions that the changed ones call. Those that only one version calls come first.
fn helpers<'u>(all: &[Vec<Placed<'u>>; 2], changed: &[Vec<&Placed<'u>>; 2]) -> HashSet<(usize, &'u str)> {
    let mut by_name: HashMap<&str, Vec<&Placed>> = HashMap::new();
    for placed in all.iter().flatten() {
        by_name.entry(name_of(placed.1.node)).or_default().push(placed);
    }
    let mut surplus: BTreeMap<&str, i64> = BTreeMap::new();
    let mut callers: Vec<&Placed> = changed.concat();
    for (version, step) in [(Version::Old, 1), (Version::New, -1)] {
        for (_, name) in version.of(changed).iter().flat_map(|it| called_names(it.1.body)) {
            *surplus.entry(name).or_default() += step;
        }
    }
    let (mut found, mut names) = (HashSet::new(), HashSet::new());
    for _ in 0..HOPS {
        let calls =
            |(unit, function): &Placed<'u>| called_names(function.body).map(|it| (it.1, *unit)).collect::<Vec<_>>();
        let mut called = Vec::from_iter(callers.drain(..).flat_map(calls).collect::<BTreeSet<_>>());
        called.sort_by_key(|(name, _)| surplus.get(name).is_none_or(|count| *count == 0));
        for (name, from) in called {
            let Some(namesakes) = by_name.get(name).filter(|_| names.len() < HELPERS || names.contains(name)) else {
                continue;
            };
            // Each function is there once for each version.
            let is_meant = |it: &&&Placed| namesakes.len() <= 2 * NAMESAKES || it.0 == from;
            let fresh: Vec<_> = namesakes.iter().filter(is_meant).filter(|it| !found.contains(&(it.0, name))).collect();
            for placed in fresh.into_iter().take(8 * NAMESAKES) {
                found.insert((placed.0, name));
                names.insert(name);
                callers.push(placed);
            }
        }
    }
    found
}

impl<'u> Finder<'u> {
    /// Adds a function, as far as each version has it, with those within it.
    fn add(
        &mut self,
        pair: [Option<(usize, Node<'u>)>; 2],
        outer: Option<usize>,
        targets: &[usize],
        is_affected: bool,
    ) {
        let number = self.next_number;
        self.next_number += 1;
        let [old_inputs, new_inputs] = pair.map(|it| it.map(|(_, node)| parameter_names(node)));
        let sorted = |names: &[String]| names.iter().cloned().collect::<BTreeSet<_>>();
        let takes_the_same = old_inputs
            .as_ref()
            .zip(new_inputs.as_ref())
            .map(|(old, new)| old.len() == new.len() && (old == new || sorted(old) != sorted(new)));
        let mut inner: [Vec<(usize, Node)>; 2] = Default::default();
        for version in Version::BOTH {
            let Some((unit, node)) = *version.of(&pair) else { continue };
            let (Some(source), Some(body)) = (self.units[unit].source(version), node.get(Role::Body)) else { continue };
            let (name, owner) = (name_of(node), functions::owner_of(node));
            if takes_the_same == Some(false) {
                self.region.reshaped.extend([name.to_owned(), owner.clone()]);
            }
            let is_compared = takes_the_same == Some(true) && !targets.is_empty() && is_affected;
            let inputs = old_inputs.clone().filter(|_| is_compared).unwrap_or_else(|| parameter_names(node));
            let targets = targets.to_vec();
            let subject =
                Subject { number, unit, source, node, body, name, owner, outer, targets, is_compared, inputs };
            self.region.subjects[version as usize].push(subject);
            if self.nests {
                inner[version as usize] = inner_functions(body).into_iter().map(|it| (unit, it)).collect();
            }
        }
        let is_module = pair.iter().flatten().any(|(_, node)| node.text().lines().count() > MODULE_LINES);
        let [old, mut new] = inner;
        let count = |all: &[(usize, Node)], key: &str| all.iter().filter(|it| inner_key(it.1) == key).count();
        let is_paired: Vec<_> =
            old.iter().map(|it| inner_key(it.1)).map(|key| count(&old, &key) == count(&new, &key)).collect();
        for (placed, is_paired) in old.into_iter().zip(is_paired) {
            let place = new.iter().position(|it| is_paired && inner_key(it.1) == inner_key(placed.1));
            let partner = place.map(|place| new.remove(place));
            let is_changed = partner.is_some_and(|it| !it.1.words().eq(placed.1.words()));
            self.add([Some(placed), partner], Some(number), targets, is_changed || (is_affected && !is_module));
        }
        for placed in new {
            self.add([None, Some(placed)], Some(number), targets, false);
        }
    }
}
