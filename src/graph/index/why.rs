//! Why a definition or a file is alive: the shortest chain of uses from an entry point to it.

use std::collections::{HashSet, VecDeque};

use serde::Serialize;

use super::dependencies::Usage;
use super::own_tests::is_test_code;
use super::{File, Item, View, query};
use crate::base::error::{Refusal, Result, excerpt};
use crate::project::packages::manifest::Format;
use crate::project::packaging::Audience;
use crate::syntax::survey::{Kind, Level, Visibility};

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

#[derive(Serialize, schemars::JsonSchema)]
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
    /// From the entry point to the target.
    pub chain: Vec<Step>,
}

#[derive(Serialize, schemars::JsonSchema)]
pub struct Why {
    /// One for each definition of the name.
    pub answers: Vec<Explanation>,
}

#[derive(Clone, Copy)]
struct Node<'a> {
    file: &'a File,
    /// `None` for the file itself, with the code that runs when it is loaded.
    index: Option<usize>,
    at: usize,
}

impl<'a> Node<'a> {
    fn of(item: Item<'a>) -> Node<'a> {
        Node { file: item.file, index: Some(item.index), at: item.at }
    }

    /// The innermost definition around `at` that can be dead by itself.
    fn around(file: &'a File, at: usize) -> Node<'a> {
        let holds = |it: &Item| it.level != Level::Local && it.extent.contains(&at) && it.kind != Kind::Module;
        Node { file, index: file.items().filter(holds).last().map(|it| it.index), at }
    }

    fn item(self) -> Option<Item<'a>> {
        self.index.map(|index| Item { file: self.file, index })
    }

    fn step(self) -> Step {
        Step { path: self.file.path.clone(), line: self.file.line(self.at), name: self.item().map(Item::qualified) }
    }
}

impl<'a> View<'a> {
    /// `target` is a path from the root, or a name such as `Cart.total`.
    pub fn why(&self, target: &str) -> Result<Why> {
        let nodes = match self.files.get(target) {
            Some(file) => vec![Node { file, index: None, at: 0 }],
            None => {
                let name = target.replace("::", ".");
                let named = self.definitions(name.rsplit('.').next().unwrap_or(&name)).iter();
                named.filter(|item| query::is_called(item, &name)).map(|item| Node::of(*item)).collect()
            }
        };
        let mut answers: Vec<_> = nodes.into_iter().map(|node| self.explain(node)).collect();
        if answers.is_empty() {
            answers = self.explain_dependency(target);
        }
        if answers.is_empty() {
            let hint =
                "Give the name of a function, type, variable, member or dependency, or the path of a source file.";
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
                answers.push(Explanation { target, verdict, rule, chain: Vec::new() });
            }
        }
        answers
    }

    fn explain(&self, target: Node<'a>) -> Explanation {
        let is_test = |node: &Node| is_test_code(node.file, node.index) || self.settings.is_test(&node.file.path);
        let (verdict, found) = match self.chain(target, |node| !is_test(node)) {
            Some((rule, chain)) => (if chain.len() == 1 { Verdict::Kept } else { Verdict::Used }, Some((rule, chain))),
            None => match self.chain(target, |_| true) {
                Some(found) => (Verdict::TestOnly, Some(found)),
                None => (Verdict::Dead, None),
            },
        };
        let (rule, chain) = found.unzip();
        Explanation { target: target.step(), verdict, rule, chain: chain.unwrap_or_default() }
    }

    /// A search by breadth, from `target` back through its users.
    fn chain(&self, target: Node<'a>, is_allowed: impl Fn(&Node) -> bool) -> Option<(String, Vec<Step>)> {
        let mut visited = vec![(target, None)];
        let (mut seen, mut pending) = (HashSet::from([(&target.file.path, target.index)]), VecDeque::from([0]));
        while let Some(number) = pending.pop_front() {
            let node = visited[number].0;
            if let Some(rule) = self.rule(node) {
                let numbers = std::iter::successors(Some(number), |&number| visited[number].1);
                return Some((rule, numbers.map(|number| visited[number].0.step()).collect()));
            }
            for user in self.keepers(node) {
                if is_allowed(&user) && seen.insert((&user.file.path, user.index)) {
                    pending.push_back(visited.len());
                    visited.push((user, Some(number)));
                }
            }
        }
        None
    }

    /// What keeps it, whether or not anything uses it.
    fn rule(&self, node: Node) -> Option<String> {
        let file = node.file;
        if is_test_code(file, node.index) || self.settings.is_test(&file.path) {
            return Some("it is a test".to_owned());
        }
        let entry = || file.exposure.entry.as_ref().map(|entry| format!("it is an entry point: {}", entry.reason));
        let Some(item) = node.item() else {
            return entry().or_else(|| match () {
                _ if file.language.is_none() => Some("it is no source file, and a tool may read it".to_owned()),
                _ if file.exposure.audience == Audience::Everyone => Some("it can be imported from outside".to_owned()),
                _ if file.adds_types() => Some("it declares types for other files".to_owned()),
                _ if file.may_be_script() => Some("it may be run as a script".to_owned()),
                _ if file.imports().starts_build(self.project, file.as_module()) => {
                    Some("a build starts at it".to_owned())
                }
                _ => (file.table().packages_are_folders).then(|| "it is built with its package".to_owned()),
            });
        };
        if item.is_marked() {
            return Some("a comment or an attribute says to keep it".to_owned());
        }
        // A constructor is public, and still goes with its class.
        if item.visibility == Visibility::Public && item.owner().is_none_or(|it| it.visibility == Visibility::Public) {
            return entry().or_else(|| Some("it is public API".to_owned()));
        }
        self.implicit_use(item)
    }

    fn keepers(&self, node: Node<'a>) -> Vec<Node<'a>> {
        let Some(item) = node.item() else {
            let loaders = self.loaders_of(node.file).into_iter().map(|user| (user.file, user.mention.at));
            return loaders
                .chain(self.pattern_loader(node.file))
                .map(|(file, at)| Node { file, index: None, at })
                .collect();
        };
        let mut users: Vec<_> = self.users(item).collect();
        users.sort_by_key(|user| !user.is_certain());
        let mut keepers: Vec<_> = users.iter().map(|user| Node::around(user.file, user.mention.at)).collect();
        if item.kind == Kind::Extension {
            keepers
                .extend(self.definitions(&item.name).iter().filter(|it| it.kind == Kind::Type).map(|it| Node::of(*it)));
        } else if self.has_effect(item) || item.visibility == Visibility::Public {
            keepers.push(item.owner().map_or(Node { index: None, ..node }, Node::of));
        }
        keepers
    }
}
