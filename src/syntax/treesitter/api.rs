//! Public names and members, by the `[api]` part of a language's table.
//!
//! This visits declarations only and needs no query, so `measure` never pays for compiling one.

use std::collections::HashMap;

use tree_sitter::Node;

use super::grammar::{Grammar, role};
use super::select::{names, select, text_of};
use crate::syntax::facts::{Shape, Sketch};
use crate::syntax::limits::Unmeasurable;
use crate::syntax::tables::table::{Api, Declaration};

/// Levels of types within each other.
const NESTING: usize = 100;

/// Where a declaration stands.
#[derive(Clone, Copy, Default)]
struct Place<'a> {
    owner: &'a str,
    open: bool,
    depth: usize,
}

struct Gatherer<'a, 's> {
    grammar: &'a Grammar,
    api: &'static Api,
    sketch: &'a mut Sketch<'s>,
    /// The types declared here, and whether each is public.
    types: HashMap<&'s str, bool>,
    /// Runs of symbols that are public only if the types named in this text are.
    dependent: Vec<(std::ops::Range<usize>, String)>,
}

pub fn gather(grammar: &Grammar, root: Node, sketch: &mut Sketch) -> Result<(), Unmeasurable> {
    let api = &grammar.language.table.api;
    let mut gatherer = Gatherer { grammar, api, sketch, types: HashMap::new(), dependent: Vec::new() };
    gatherer.container(root, Place::default())?;
    let Gatherer { sketch, types, dependent, .. } = gatherer;
    let mut hidden = vec![false; sketch.outline.api.len()];
    for (run, mentioned) in dependent {
        if words(&mentioned).any(|word| types.get(word) == Some(&false)) {
            hidden[run].fill(true);
        }
    }
    let mut hidden = hidden.into_iter();
    sketch.outline.api.retain(|_| hidden.next() == Some(false));
    Ok(())
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

fn qualified(owner: &str, name: &str) -> String {
    if owner.is_empty() { name.to_owned() } else { format!("{owner}.{name}") }
}

impl<'s> Gatherer<'_, 's> {
    fn text(&self, node: Node) -> &'s str {
        text_of(node, self.sketch.text)
    }

    fn container(&mut self, container: Node, place: Place) -> Result<(), Unmeasurable> {
        if place.depth > NESTING {
            return Err(Unmeasurable::TooDeep);
        }
        let place = Place { depth: place.depth + 1, ..place };
        for node in container.named_children(&mut container.walk()) {
            let rule = self.grammar.rule(node);
            if let Some(declaration) = rule.declaration {
                match &declaration.owner {
                    Some(owner) => self.attached(node, declaration, owner, place)?,
                    None => self.declaration(node, declaration, place)?,
                }
            } else if rule.roles & role::CONTAINER != 0 || (node.is_error() && place.depth < NESTING / 2) {
                self.container(node, place)?;
            }
        }
        Ok(())
    }

    /// A declaration that is written outside its type: a Go method.
    fn attached(
        &mut self,
        node: Node,
        declaration: &Declaration,
        selector: &str,
        place: Place,
    ) -> Result<(), Unmeasurable> {
        if !self.sketch.detailed() {
            return Ok(());
        }
        let Some(&owner) = names(self.grammar, node, selector).first() else { return Ok(()) };
        let mentioned = self.sketch.spell(owner.byte_range());
        if self.api.capitalised && !mentioned.starts_with(char::is_uppercase) {
            return Ok(());
        }
        let owner = qualified(place.owner, &mentioned);
        let (first, place) = (self.sketch.outline.api.len(), Place { owner: &owner, open: false, ..place });
        self.declaration(node, declaration, place)?;
        self.dependent.push((first..self.sketch.outline.api.len(), mentioned));
        Ok(())
    }

    fn declaration(&mut self, node: Node, declaration: &Declaration, place: Place) -> Result<(), Unmeasurable> {
        let declared = match &declaration.name {
            Some(selectors) => selectors.iter().map(|it| names(self.grammar, node, it)).find(|found| !found.is_empty()),
            None => Some(names(self.grammar, node, "name")),
        };
        let declared = declared.unwrap_or_default();
        let modifiers = node.named_children(&mut node.walk()).find(|child| child.kind() == self.api.modifiers);
        let modifier_words = self.modifier_words(modifiers);
        let has = |listed: &[String]| modifier_words.iter().any(|word| listed.iter().any(|it| it == word));
        let marked = has(&self.api.public_modifiers) || (place.open && !has(&self.api.private_modifiers));
        let mut bodies = Vec::new();
        let mut shape = Shape::Value;
        if self.sketch.detailed() {
            bodies.extend(declaration.members.iter().flat_map(|selector| select(node, selector)));
            bodies.retain(|&body| self.grammar.rule(body).roles & role::CONTAINER != 0);
            let apart = declared.iter().chain(&modifiers).chain(&bodies).copied();
            let except: Vec<_> = apart
                .chain(declaration.except.iter().flat_map(|it| select(node, it)))
                .map(|it| it.byte_range())
                .collect();
            let kept = self.api.signature_modifiers.iter().filter(|word| modifier_words.contains(&word.as_str()));
            let spelled = self.sketch.tokens.iter().map(|tokens| tokens.spell(node.byte_range(), &except));
            shape = Shape::Signature(kept.cloned().chain(spelled).collect::<Vec<_>>().join(" "));
        }
        for name_node in declared {
            let name = self.text(name_node);
            let public =
                declaration.always || if self.api.capitalised { name.starts_with(char::is_uppercase) } else { marked };
            if declaration.is_type || declaration.members.is_some() {
                *self.types.entry(name).or_default() |= public;
            }
            let name = qualified(place.owner, name);
            if public {
                self.sketch.symbol(&name, place.owner.is_empty(), name_node.start_byte(), shape.clone());
                for base in declaration.bases.iter().flat_map(|selector| select(node, selector)) {
                    self.sketch.base(&name, &self.sketch.spell(base.byte_range()), base.start_byte());
                }
                // Those who implement an interface rely on its default methods.
                let is_function = self.grammar.rule(node).roles & role::FUNCTION != 0;
                if place.open && is_function && node.child_by_field_name("body").is_some() {
                    self.sketch.base(&name, "default body", node.start_byte());
                }
                let inside = Place { owner: &name, open: declaration.open, ..place };
                bodies.iter().try_for_each(|&body| self.container(body, inside))?;
            }
        }
        Ok(())
    }

    fn modifier_words(&self, modifiers: Option<Node>) -> Vec<&'s str> {
        let Some(modifiers) = modifiers else { return Vec::new() };
        modifiers.children(&mut modifiers.walk()).map(|part| self.text(part)).collect()
    }
}
