//! Why a definition or a file is alive: the shortest chain of uses from an entry point to it.

use serde::Serialize;

use super::dependencies::Usage;
use super::links::Basis;
use super::own_tests::is_test_code;
use super::{Edge, File, Item, Reach, Resource, State, Symbol, SymbolId, View, query};
use crate::base::error::{Refusal, Result, excerpt};
use crate::project::packages::manifest::Format;
use crate::project::packaging::Audience;
use crate::syntax::resources::Kind;
use crate::syntax::survey::{Level, Visibility};

#[derive(Clone, Copy, PartialEq, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// The chain leads to it.
    Used,
    /// Nothing uses it, and a rule keeps it.
    Kept,
    TestOnly,
    Dead,
}

#[derive(Clone, Serialize, schemars::JsonSchema)]
pub struct Step {
    pub path: String,
    /// Where it uses the next step. For the last, where it is defined.
    pub line: u32,
    /// None for a file.
    pub name: Option<String>,
}

#[derive(Serialize, schemars::JsonSchema)]
pub struct Explanation {
    #[serde(flatten)]
    pub target: Step,
    pub verdict: Verdict,
    /// What keeps the first step of the chain.
    pub rule: Option<String>,
    /// The id of the doubt that alone keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub doubt: Option<String>,
    /// From the entry point to the target.
    pub chain: Vec<Step>,
}

#[derive(Serialize, schemars::JsonSchema)]
pub struct Why {
    /// One for each definition of the name.
    pub answers: Vec<Explanation>,
}

impl Step {
    fn new(symbol: Symbol, at: Option<usize>) -> Step {
        let (file, item) = (symbol.file(), symbol.item());
        let line = file.line(at.or(item.map(|it| it.at)).unwrap_or(0));
        Step { path: file.path.clone(), line, name: item.map(Item::qualified) }
    }
}

impl<'a> View<'a> {
    /// `target` is a path from the root, or a name such as `Cart.total`.
    pub fn why(&self, target: &str) -> Result<Why> {
        let nodes = match self.files.get(target) {
            Some(file) => vec![Symbol::File(file)],
            None => {
                let name = target.replace("::", ".");
                let named = self.definitions(name.rsplit('.').next().unwrap_or(&name)).iter();
                named.filter(|item| query::is_called(item, &name)).copied().map(Symbol::Item).collect()
            }
        };
        let mut candidates: Vec<_> = self.ordered.iter().flat_map(|file| self.what_can_go(file)).collect();
        candidates.extend(self.resources().names.iter().map(|it| it.id).chain(self.resources().files.keys().copied()));
        let reach = |counts: &dyn Fn(&Edge) -> bool| Reach::of(self.links(), candidates.iter().copied(), counts);
        let is_from_test =
            |edge: &Edge| self.symbol(edge.from).is_some_and(|it| self.is_test(it)) && edge.basis != Basis::Contains;
        let (without_tests, with_tests) = (reach(&|edge| !is_from_test(edge)), reach(&|_| true));
        let mut answers: Vec<_> =
            nodes.into_iter().filter_map(|it| self.explain(it, &without_tests, &with_tests)).collect();
        let is_asked = |it: &&Resource| {
            it.name == target || (it.kind == Kind::Class && target.strip_prefix('.') == Some(&it.name))
        };
        answers.extend(
            self.resources()
                .names
                .iter()
                .filter(is_asked)
                .filter_map(|it| self.explain_resource(it, &without_tests, &with_tests)),
        );
        if answers.is_empty() {
            answers = self.explain_dependency(target);
        }
        if answers.is_empty() {
            let hint =
                "Give the name of a function, type, variable, member, dependency, key or class, or the path of a file.";
            return Err(Refusal::usage(format!("nothing in the project is called {}", excerpt(target, 200)), hint));
        }
        Ok(Why { answers })
    }

    /// One answer for each manifest that declares it.
    fn explain_dependency(&self, name: &str) -> Vec<Explanation> {
        let mut answers = Vec::new();
        for manifest in self.files.values().filter(|file| Format::of(&file.path).is_some()) {
            for (dependency, usage) in self.dependencies(manifest).into_iter().filter(|(it, _)| it.name == name) {
                let (verdict, rule) = match usage {
                    Usage::Named(place) => (Verdict::Kept, Some(format!("{place} names it"))),
                    Usage::Possible(cause) => (Verdict::Kept, Some(cause)),
                    Usage::Unused => (Verdict::Dead, None),
                };
                let line = manifest.line(dependency.span.start);
                let target = Step { path: manifest.path.clone(), line, name: Some(dependency.name) };
                answers.push(Explanation { target, verdict, rule, doubt: None, chain: Vec::new() });
            }
        }
        answers
    }

    fn what_can_go(&self, file: &'a File) -> Vec<SymbolId> {
        let items =
            file.items().filter(|it| it.holds_code() && !self.is_pinned(*it) && !it.is_marked()).map(Symbol::Item);
        let symbols = items.chain(self.needs_import(file).then_some(Symbol::File(file)));
        symbols.filter(|it| !self.is_test(*it)).filter_map(|it| self.symbol_id(it)).collect()
    }

    fn is_test(&self, symbol: Symbol) -> bool {
        is_test_code(symbol.file(), symbol.item().map(|it| it.index)) || self.settings.is_test(&symbol.file().path)
    }

    fn explain(&self, target: Symbol<'a>, without_tests: &Reach, with_tests: &Reach) -> Option<Explanation> {
        Some(self.explain_node(self.symbol_id(target)?, Step::new(target, None), without_tests, with_tests))
    }

    fn explain_resource(&self, resource: &Resource, without_tests: &Reach, with_tests: &Reach) -> Option<Explanation> {
        let (file, number) = resource.places[0];
        let file = self.symbol(file)?.file();
        let step = Step {
            path: file.path.clone(),
            line: file.line(file.outline()?.names[number].at),
            name: Some(resource.name.clone()),
        };
        Some(self.explain_node(resource.id, step, without_tests, with_tests))
    }

    fn explain_node(&self, id: SymbolId, target: Step, without_tests: &Reach, with_tests: &Reach) -> Explanation {
        let mut explanation =
            Explanation { target, verdict: Verdict::Dead, rule: None, doubt: None, chain: Vec::new() };
        let is_for_tests = without_tests.is_dead(id) || self.symbol(id).is_some_and(|it| self.is_test(it));
        let reach = if is_for_tests { with_tests } else { without_tests };
        if !reach.is_dead(id) {
            (explanation.rule, explanation.chain) = self.chain(id, explanation.target.clone(), reach);
            explanation.verdict = match explanation.chain.len() {
                _ if is_for_tests => Verdict::TestOnly,
                1 => Verdict::Kept,
                _ => Verdict::Used,
            };
        }
        if let State::Doubted(edge) = with_tests.state(id) {
            explanation.doubt = edge.guess().map(|it| it.id.clone());
        }
        explanation
    }

    /// The way by which the traversal came to `target`, from the nearest symbol that stays by a rule.
    fn chain(&self, target: SymbolId, step: Step, reach: &Reach) -> (Option<String>, Vec<Step>) {
        let (mut chain, mut symbol, mut way) = (vec![step], self.symbol(target), reach.way_to(target));
        let mut rule = symbol.and_then(|it| self.rule(it));
        while let Some(edge) = way.filter(|_| rule.is_none()) {
            way = reach.way_to(edge.from);
            let is_at_home = self.symbol(edge.from).zip(symbol).is_none_or(|(user, used)| user.file() == used.file());
            if let Some((path, line)) = self.resources().spelled_at(edge.from, edge.to) {
                symbol = self.symbol(edge.from);
                let name = self.resources().get(edge.from).map(|it| it.name.clone());
                chain.push(Step {
                    path: path.to_owned(),
                    line,
                    name: name.or(symbol.and_then(Symbol::item).map(Item::qualified)),
                });
                rule = symbol.and_then(|it| self.rule(it));
                continue;
            }
            if let Some(hold) = edge.hold.as_ref().filter(|_| edge.basis == Basis::Rule && is_at_home) {
                rule = Some(hold.reason.clone());
            } else if let Some(user) = self.symbol(edge.from) {
                // An import or a local function is only a step on the way.
                let is_passed = user.item().is_some_and(|it| it.import.is_some() || it.level == Level::Local);
                if !is_passed {
                    let at =
                        self.user(edge).map(|it| it.mention.at).or_else(|| self.import_at(user.file(), symbol?.file()));
                    chain.push(Step::new(user, at));
                    (symbol, rule) = (Some(user), self.rule(user));
                }
            }
        }
        chain.reverse();
        (rule, chain)
    }

    fn import_at(&self, from: &File, target: &File) -> Option<usize> {
        self.importers(target).into_iter().find(|it| std::ptr::eq(it.file, from)).map(|it| it.mention.at)
    }

    /// What keeps it, whether or not any edge leads to it.
    fn rule(&self, symbol: Symbol) -> Option<String> {
        let file = symbol.file();
        if self.is_test(symbol) {
            return Some("it is a test".to_owned());
        }
        let entry = file.exposure.entry.as_ref().map(|entry| format!("it is an entry point: {}", entry.reason));
        let rule = match symbol.item() {
            Some(item) if item.is_marked() => "a comment or an attribute says to keep it",
            // A constructor is public, and still goes with its class.
            Some(item)
                if item.visibility == Visibility::Public
                    && item.owner().is_none_or(|it| it.visibility == Visibility::Public) =>
            {
                return entry.or(Some("it is public API".to_owned()));
            }
            Some(_) => return None,
            None if entry.is_some() => return entry,
            None if self.file_id(file).is_some_and(|id| self.resources().files.contains_key(&id)) => return None,
            None if file.language.is_none() => "it is no source file, and a tool may read it",
            None if file.exposure.audience == Audience::Everyone => "it can be imported from outside",
            None if file.imports().starts_build(self.project, file.as_module()) => "a build starts at it",
            None if file.table().packages_are_folders => "it is built with its package",
            None if !file.survey.parsed => "it does not parse",
            None => return None,
        };
        Some(rule.to_owned())
    }
}
