//! Proves that a changed function does what it did, by bringing both versions to one normal form. It runs no code.
//!
//! Guard clauses, merged conditions and arms, temporaries, the names of locals and helpers that come or go all vanish in
//! that form. A rule applies only to what `listed.rs` names, and all else must be the same, token for token.
//!
//! `tests/fuzz` holds the rules against the real toolchains. Run it after any change here.

mod assignments;
mod calls;
mod expressions;
mod listed;
mod machine;
mod statements;
mod terms;
#[cfg(test)]
mod tests;
pub mod twins;
mod types;
mod unlisted;
mod variables;

use std::collections::{HashMap, HashSet};

use super::revision::{Revision, Side};
use crate::graph::index::{Item, View};
use crate::syntax::analysis;
use crate::syntax::functions::{self, Function};
use crate::syntax::survey::{Access, How, Kind as DefinitionKind, Level, Span, Use, Visibility};
use crate::syntax::tables::Language;
use crate::syntax::tree::{Kind, Node, Role, Tree};
use machine::Routine;
use terms::Terms;
use variables::Variables;

/// How many private functions may lie between a helper and the callers that vouch for it.
const CALLER_HOPS: usize = 4;

const STEERING: [&str; 20] = [
    "if", "elif", "else", "case", "break", "or", "and", "||", "&&", "|", "=>", "->", ":", ",", ";", "(", ")", "{", "}",
    "\\",
];

/// A function that a change rewrites, adds or removes.
pub struct Changed {
    /// The number of its revision.
    pub revision: usize,
    /// As `Cart.total`.
    pub name: String,
    pub old: Option<Span>,
    pub new: Option<Span>,
    /// It does what it did, or else each of its callers does.
    pub is_equivalent: bool,
    /// Both versions have the same words, but for those that only steer. So it is if twin branches are merged.
    pub is_regrouped: bool,
}

/// One function in both versions, as far as they have it.
struct Pair<'t> {
    revision: usize,
    old: Option<Routine<'t>>,
    new: Option<Routine<'t>>,
}

struct Prover<'t> {
    revisions: &'t [Revision],
    /// By revision, the names that either version writes.
    rebound: &'t [HashSet<&'t str>],
    before: &'t View<'t>,
    pairs: &'t [Pair<'t>],
    /// The pairs that are inlined where they are called.
    helpers: Vec<usize>,
    /// For a pair that has been tried and is equal, the helpers that it still calls by name.
    proofs: HashMap<usize, Option<HashSet<&'t str>>>,
}

pub fn changed_functions(revisions: &[Revision], before: &View) -> Vec<Changed> {
    let parse = |side: &Side| analysis::tree(&side.file.path, side.file.language?, &side.survey().text);
    let trees: Vec<[Option<Tree>; 2]> = revisions.iter().map(|it| [&it.old, &it.new].map(parse)).collect();
    let functions: Vec<[Vec<Function>; 2]> = trees
        .iter()
        .map(|trees| trees.each_ref().map(|tree| tree.as_ref().map(functions::outermost).unwrap_or_default()))
        .collect();
    let rebound: Vec<HashSet<&str>> =
        trees.iter().map(|sides| sides.iter().flatten().flat_map(variables::rebound_names).collect()).collect();
    let mut pairs = Vec::new();
    for (number, (revision, [old, new])) in revisions.iter().zip(&functions).enumerate() {
        let Some(semantics) = revision.old.file.language.map(Language::semantics) else { continue };
        let routine = |function, side: &Side| Routine {
            function,
            variables: Variables::new(function, &side.file, &rebound[number], semantics),
        };
        for function in old {
            let partner = new.iter().find(|it| it.is_namesake_of(function)).map(|it| routine(it, &revision.new));
            pairs.push(Pair { revision: number, old: Some(routine(function, &revision.old)), new: partner });
        }
        for function in new.iter().filter(|function| !old.iter().any(|it| it.is_namesake_of(function))) {
            pairs.push(Pair { revision: number, old: None, new: Some(routine(function, &revision.new)) });
        }
    }
    let mut prover =
        Prover { revisions, rebound: &rebound, before, pairs: &pairs, helpers: Vec::new(), proofs: HashMap::new() };
    prover.helpers = (0..pairs.len()).filter(|&index| prover.is_helper(index)).collect();
    let mut changed = Vec::new();
    for (index, pair) in pairs.iter().enumerate().filter(|(_, pair)| pair.is_changed()) {
        let [old, new] = [&pair.old, &pair.new].map(|it| it.as_ref().map(|it| it.function.span.clone()));
        let is_equivalent = prover.proof(index).is_some() || prover.callers_vouch_for(index, CALLER_HOPS);
        changed.push(Changed {
            revision: pair.revision,
            name: pair.function().qualified(),
            old,
            new,
            is_equivalent,
            is_regrouped: pair.is_regrouped(),
        });
    }
    changed
}

impl<'t> Pair<'t> {
    fn function(&self) -> &'t Function<'t> {
        self.old.as_ref().or(self.new.as_ref()).expect("a pair has at least one version").function
    }

    fn is_regrouped(&self) -> bool {
        let words =
            |it: &Routine<'t>| it.function.body.words().filter(|word| !STEERING.contains(word)).collect::<HashSet<_>>();
        self.old.as_ref().zip(self.new.as_ref()).is_some_and(|(old, new)| words(old) == words(new))
    }

    fn is_changed(&self) -> bool {
        let (Some(old), Some(new)) = (&self.old, &self.new) else { return true };
        !old.function.lines().eq(new.function.lines())
    }
}

impl<'t> Prover<'t> {
    /// The pair's definition, in the old version if that has it.
    fn item(&self, index: usize) -> Option<Item<'t>> {
        let pair = &self.pairs[index];
        let (revision, function) = (&self.revisions[pair.revision], pair.function());
        let side = if pair.old.is_some() { &revision.old } else { &revision.new };
        let is_it = |item: &Item| item.name == function.name && item.extent.contains(&function.body.span().start);
        side.file
            .items()
            .filter(|item| item.level != Level::Local && item.kind != DefinitionKind::Parameter)
            .find(is_it)
    }

    /// Whether a call of it is sure to mean it, and the change is about it or about its calls.
    fn is_helper(&self, index: usize) -> bool {
        let pair = &self.pairs[index];
        let (Revision { old, new }, name) = (&self.revisions[pair.revision], pair.function().name);
        if !pair.is_changed() && old.file.uses_of(name).len() == new.file.uses_of(name).len() {
            return false;
        }
        let Some(item) = self.item(index) else { return false };
        let is_other = |it: &Item| it.file.path != item.file.path || it.qualified() != item.qualified();
        let may_be_overridden = item.level == Level::Member
            && !item.file.table().has_exact_types
            && (item.visibility == Visibility::Public || self.before.definitions(name).iter().any(is_other));
        let is_write = |it: &Use| it.access == Access::Write;
        let is_reassigned = [old, new].into_iter().any(|side| side.file.uses_of(name).iter().any(is_write))
            || self.rebound[pair.revision].contains(name)
            || self.before.users(item).any(|user| is_write(user.mention))
            || self
                .before
                .definitions_in(&old.file, name)
                .iter()
                .any(|it| it.kind == DefinitionKind::Variable && it.at != item.at);
        let is_overloaded = [old, new].into_iter().any(|side| {
            side.file.items().filter(|it| it.name == name && it.level == item.level && it.kind == item.kind).count() > 1
        });
        let is_where_it_seems = (item.level == Level::Member) != pair.function().owner.is_empty();
        is_where_it_seems && !may_be_overridden && !is_reassigned && !is_overloaded
    }

    /// If both versions have one normal form, the helpers that they still call by name.
    fn proof(&mut self, index: usize) -> Option<HashSet<&'t str>> {
        if !self.proofs.contains_key(&index) {
            self.proofs.insert(index, self.prove(index));
        }
        self.proofs[&index].clone()
    }

    fn prove(&self, index: usize) -> Option<HashSet<&'t str>> {
        let pair = &self.pairs[index];
        let (old, new, file) = (pair.old.as_ref()?, pair.new.as_ref()?, &self.revisions[pair.revision].old.file);
        let language = file.language?;
        let is_admitted = |it: &Routine| listed::is_admitted(it.function, language.semantics());
        if head(old.function, language) != head(new.function, language) || !is_admitted(old) || !is_admitted(new) {
            return None;
        }
        // In another file a name may mean something else.
        let others = self.helpers.iter().filter(|it| **it != index).map(|it| &self.pairs[*it]);
        let helpers: Vec<_> = others.filter(|other| other.revision == pair.revision).collect();
        let old_helpers: Vec<_> = helpers.iter().filter_map(|it| it.old.as_ref()).collect();
        let new_helpers: Vec<_> = helpers.iter().filter_map(|it| it.new.as_ref()).collect();
        let ifs = |it: &Routine<'t>| {
            it.function.body.descendants().filter(|it| it.kind() == Kind::If).map(Node::text).collect()
        };
        let (old_ifs, new_ifs): (HashSet<_>, HashSet<_>) = (ifs(old), ifs(new));
        // Each `if` doubles the paths, so a long function is also tried with the unchanged ones left whole.
        for unchanged in [HashSet::new(), &old_ifs & &new_ifs] {
            let mut terms = Terms::default();
            let before = machine::normal_form(old, language, &old_helpers, &unchanged, &mut terms);
            let after = machine::normal_form(new, language, &new_helpers, &unchanged, &mut terms);
            if let (Some(before), Some(after)) = (before, after) {
                return (before.term == after.term).then(|| &before.escaped | &after.escaped);
            }
        }
        None
    }

    /// Whether it is private, and all its users do what they did once it is inlined into them.
    fn callers_vouch_for(&mut self, index: usize, hops: usize) -> bool {
        let Some(item) = self.item(index).filter(|_| hops > 0 && self.helpers.contains(&index)) else { return false };
        if !self.before.is_inert(item) {
            return false;
        }
        let mut callers = Vec::new();
        if self.pairs[index].old.is_some() {
            for user in self.before.users(item) {
                // Only a call is inlined. A text may name it too, as for `getattr`.
                if user.mention.access != Access::Call {
                    return false;
                }
                callers.push(self.pair_at(&user.file.path, user.mention.at, |pair| &pair.old));
            }
        }
        if self.pairs[index].new.is_some() {
            for Revision { new, .. } in self.revisions {
                let is_namesake = |mention: &&Use| match mention.how {
                    How::Name(Some(binding)) if new.file.path != item.file.path => {
                        new.survey().definitions[binding].kind != DefinitionKind::Import
                    }
                    _ => false,
                };
                let uses = new.file.uses_of(&item.name).iter().filter(|it| !is_namesake(it));
                callers.extend(uses.map(|mention| self.pair_at(&new.file.path, mention.at, |pair| &pair.new)));
            }
        }
        let name = item.get().name.as_str();
        let vouches = |caller: Option<usize>| {
            let Some(caller) = caller.filter(|caller| *caller != index) else { return false };
            // It is inlined only in its own file. The proof of any other caller says nothing about it.
            if self.pairs[caller].revision != self.pairs[index].revision {
                return false;
            }
            match self.proof(caller) {
                Some(escaped) => !escaped.contains(name),
                None => {
                    self.callers_vouch_for(caller, hops - 1)
                        && self.proofs.values().flatten().all(|it| !it.contains(name))
                }
            }
        };
        !callers.is_empty() && callers.into_iter().all(vouches)
    }

    fn pair_at(
        &self,
        path: &str,
        at: usize,
        version: impl Fn(&'t Pair<'t>) -> &'t Option<Routine<'t>>,
    ) -> Option<usize> {
        self.pairs.iter().position(|pair| {
            let holds = version(pair).as_ref().is_some_and(|it| it.function.body.span().contains(&at));
            holds && self.revisions[pair.revision].old.file.path == path
        })
    }
}

/// All that callers see of a function besides its body.
fn head(function: &Function, language: &Language) -> String {
    let (semantics, tree) = (language.semantics(), function.node.tree());
    let head = function.span.start..function.body.span().start;
    let parameters: Vec<_> = function.node.all(Role::Parameter).collect();
    // A default may name another parameter, and an annotation may make a framework read the names.
    let names_count = semantics.names_arguments
        || parameters.iter().any(|it| it.get(Role::Value).is_some())
        || tree.text[head.clone()].contains(['@', '#']);
    let mut respelled: Vec<(Span, String)> = Vec::new();
    for node in parameters.iter().chain([&function.node]).flat_map(|it| it.children()) {
        if node.role() == Role::Type {
            respelled.push((node.span(), semantics.with_usual_types(node.text()).split_whitespace().collect()));
        } else if node.role() == Role::Name
            && node.kind() == Kind::Name
            && node.parent() != Some(function.node)
            && !names_count
        {
            respelled.push((node.span(), "_".to_owned()));
        }
    }
    let mut words = Vec::new();
    for token in tree.tokens.iter().filter(|it| head.contains(&it.start)) {
        match respelled.iter().find(|(span, _)| span.contains(&token.start)) {
            Some((span, text)) if span.start == token.start => words.push(text.as_str()),
            Some(_) => {}
            None => words.push(&tree.text[token.clone()]),
        }
    }
    // Even a `yield` that never runs makes a generator.
    let is_own = |it: Node| it.ancestors().find(|it| it.is_function()) == Some(function.node);
    let is_generator = function.body.descendants().any(|it| it.has_token("yield") && is_own(it));
    format!("{} {is_generator}", words.join("\0").replace(",\0)", ")"))
}
