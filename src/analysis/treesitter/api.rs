//! Public names and members, by the `[api]` part of a language's table.
//!
//! This visits declarations only and needs no query, so `measure` never pays for compiling one.

use std::collections::HashMap;

use tree_sitter::{Node, Point};

use super::grammar::{Grammar, role};
use super::select::{names, own_name, select, text_of};
use crate::analysis::Unmeasurable;
use crate::analysis::facts::{Shape, Sketch};
use crate::language::table::{Api, Declaration};

/// Levels of types, modules and macros within each other.
const NESTING: usize = 100;

/// Where a declaration stands.
#[derive(Clone, Copy, Default)]
struct Place<'a> {
    owner: &'a str,
    open: bool,
    in_macro: bool,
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

/// `fmt::Display` and `Display` are one trait.
fn without_path(spelled: &str) -> &str {
    let head = &spelled[..spelled.find('<').unwrap_or(spelled.len())];
    &spelled[head.rfind([':', '.']).map_or(0, |at| at + 1)..]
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
        let mut attributes = Vec::new();
        for node in container.named_children(&mut container.walk()) {
            let rule = self.grammar.rule(node);
            if let Some(declaration) = rule.declaration {
                match &declaration.owner {
                    Some(owner) => self.attached(node, declaration, owner, place)?,
                    None => self.declaration(node, declaration, &attributes, place)?,
                }
            } else if rule.roles & role::CONTAINER != 0 || (node.is_error() && place.depth < NESTING / 2) {
                self.container(node, place)?;
            } else if let Some(selector) = rule.macro_body {
                self.macro_body(node, selector, place)?;
            } else if node.kind() == self.api.attribute {
                attributes.push(self.text(node));
                continue;
            }
            if rule.roles & role::COMMENT == 0 {
                attributes.clear();
            }
        }
        Ok(())
    }

    /// Items inside `cfg_feature! { … }` and its like are as public as any, though they are not counted.
    fn macro_body(&mut self, node: Node, selector: &str, place: Place) -> Result<(), Unmeasurable> {
        if !self.sketch.detailed() || place.depth > NESTING / 10 {
            return Ok(());
        }
        for body in select(node, selector).into_iter().filter(|body| body.byte_range().len() > 2 && !body.has_error()) {
            let (start, end) = (body.start_position(), body.end_position());
            let points = Point::new(start.row, start.column + 1)..Point::new(end.row, end.column.saturating_sub(1));
            let tree =
                self.grammar.parse(self.sketch.text, Some((body.start_byte() + 1..body.end_byte() - 1, points)))?;
            self.container(tree.root_node(), Place { in_macro: true, ..place })?;
        }
        Ok(())
    }

    /// A declaration that is written outside its type: a Go method, a Rust `impl`.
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
        let mut mentioned = self.sketch.spell(owner.byte_range());
        if self.api.capitalised && !mentioned.starts_with(char::is_uppercase) {
            return Ok(());
        }
        let owner = qualified(place.owner, &mentioned);
        let (first, place) = (self.sketch.outline.api.len(), Place { owner: &owner, open: false, ..place });
        if let Some(implemented) = declaration.implements.iter().flat_map(|selector| select(node, selector)).next() {
            let spelled = self.sketch.spell(implemented.byte_range());
            self.base(&owner, &spelled, node);
            mentioned = format!("{mentioned} {spelled}");
        } else if let Some(members) = &declaration.members {
            select(node, members).into_iter().try_for_each(|body| self.container(body, place))?;
        } else {
            self.declaration(node, declaration, &[], place)?;
        }
        self.dependent.push((first..self.sketch.outline.api.len(), mentioned));
        Ok(())
    }

    fn base(&mut self, owner: &str, base: &str, at: Node) {
        self.sketch.symbol(&format!("{owner}: {}", without_path(base)), false, at.start_byte(), Shape::Value);
    }

    fn declaration(
        &mut self,
        node: Node,
        declaration: &Declaration,
        attributes: &[&str],
        place: Place,
    ) -> Result<(), Unmeasurable> {
        let declared = match &declaration.name {
            Some(selectors) => selectors.iter().map(|it| names(self.grammar, node, it)).find(|found| !found.is_empty()),
            None => Some(names(self.grammar, node, "name")),
        };
        let declared = declared.unwrap_or_default();
        let modifiers = node.named_children(&mut node.walk()).find(|child| child.kind() == self.api.modifiers);
        let modifier_words = self.modifier_words(modifiers);
        let has = |listed: &[String]| modifier_words.iter().any(|word| listed.iter().any(|it| it == word));
        let exported = self
            .api
            .exporting_attribute
            .as_ref()
            .is_some_and(|mark| attributes.iter().flat_map(|it| words(it)).any(|word| word == mark));
        let marked = exported || has(&self.api.public_modifiers) || (place.open && !has(&self.api.private_modifiers));
        let mut bodies = Vec::new();
        let mut shape = if declaration.alias { Shape::Alias } else { Shape::Value };
        if self.sketch.detailed() && !declaration.alias {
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
            let name = self.text(own_name(self.grammar, name_node, self.sketch.text));
            let public =
                declaration.always || if self.api.capitalised { name.starts_with(char::is_uppercase) } else { marked };
            if declaration.is_type || (declaration.members.is_some() && !declaration.namespace) {
                *self.types.entry(name).or_default() |= public;
            }
            let name = qualified(place.owner, name);
            if public {
                self.sketch.symbol(
                    &name,
                    place.owner.is_empty() && !place.in_macro,
                    name_node.start_byte(),
                    shape.clone(),
                );
                self.bases(&name, node, declaration, attributes);
                // Those who implement a trait or an interface rely on its default methods.
                let is_function = self.grammar.rule(node).roles & role::FUNCTION != 0;
                if self.sketch.detailed() && place.open && is_function && node.child_by_field_name("body").is_some() {
                    self.base(&name, "default body", node);
                }
            }
            if public || declaration.namespace {
                let inside = Place { owner: &name, open: declaration.open, ..place };
                bodies.iter().try_for_each(|&body| self.container(body, inside))?;
            }
        }
        Ok(())
    }

    /// Each modifier; or the whole where it is one compound, so that `pub(crate)` is not `pub`.
    fn modifier_words(&self, modifiers: Option<Node>) -> Vec<&'s str> {
        let Some(modifiers) = modifiers else { return Vec::new() };
        let parts: Vec<_> = modifiers.children(&mut modifiers.walk()).map(|part| self.text(part)).collect();
        if parts.contains(&"(") { vec![self.text(modifiers)] } else { parts }
    }

    /// Base types and derived traits, named as written `impl`s are, so that one may replace the other.
    fn bases(&mut self, name: &str, node: Node, declaration: &Declaration, attributes: &[&str]) {
        if !self.sketch.detailed() {
            return;
        }
        for base in declaration.bases.iter().flat_map(|selector| select(node, selector)) {
            self.base(name, &self.sketch.spell(base.byte_range()), base);
        }
        if let Some(derive) = &self.api.deriving_attribute {
            for entry in entries(attributes, derive) {
                self.base(name, entry, node);
            }
        }
        if let Some(layout) = &self.api.layout_attribute {
            for entry in entries(attributes, layout) {
                self.base(name, &format!("{layout}({entry})"), node);
            }
        }
    }
}

/// `A` and `B` for `#[derive(A, B)]`.
fn entries<'t>(attributes: &[&'t str], name: &str) -> Vec<&'t str> {
    let lists = attributes.iter().flat_map(|attribute| attribute.split(name).skip(1));
    let lists = lists.filter_map(|rest| rest.trim_start().strip_prefix('(')?.split(')').next());
    let entries = lists.flat_map(str::lines).flat_map(|line| line.split("//").next().unwrap_or(line).split(','));
    entries.map(str::trim).filter(|entry| !entry.is_empty()).collect()
}
