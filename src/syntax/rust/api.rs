//! Public names and members, with their signatures.

use std::collections::HashMap;
use std::ops::Range;

use ra_ap_parser::SyntaxKind::*;

use super::parse::{Node, Parsed, is_item, is_member_list};
use super::uses;
use crate::syntax::facts::{Shape, Sketch};
use crate::syntax::limits::Unmeasurable;
use crate::syntax::surveyor::words;

/// Levels of types, modules and macros within each other.
const NESTING: usize = 100;

/// Where an item stands.
#[derive(Clone, Copy, Default)]
struct Place<'a> {
    owner: &'a str,
    /// In a trait or an enum, whose members need no `pub`.
    is_open: bool,
    in_macro: bool,
    depth: usize,
}

struct Gatherer<'a, 's> {
    sketch: &'a mut Sketch<'s>,
    /// The types declared here, and whether each is public.
    types: HashMap<String, bool>,
    /// The symbols of each `impl`, which are public only if the types named in this text are.
    impls: Vec<(Range<usize>, String)>,
}

pub fn gather(root: Node, sketch: &mut Sketch) -> Result<(), Unmeasurable> {
    let mut gatherer = Gatherer { sketch, types: HashMap::new(), impls: Vec::new() };
    gatherer.items(root, Place::default())?;
    let Gatherer { sketch, types, impls } = gatherer;
    for (symbols, named) in impls.into_iter().rev() {
        if words(&named).any(|(_, word)| types.get(word) == Some(&false)) {
            sketch.outline.api.drain(symbols);
        }
    }
    Ok(())
}

fn qualified(owner: &str, name: &str) -> String {
    if owner.is_empty() { name.to_owned() } else { format!("{owner}.{name}") }
}

impl Gatherer<'_, '_> {
    fn items(&mut self, list: Node, place: Place) -> Result<(), Unmeasurable> {
        if place.depth > NESTING {
            return Err(Unmeasurable::TooDeep);
        }
        let place = Place { depth: place.depth + 1, ..place };
        for node in list.children() {
            match node.kind() {
                EXTERN_BLOCK | EXTERN_ITEM_LIST => self.items(node, place)?,
                MACRO_CALL => self.macro_call(node, place)?,
                IMPL => self.implementation(node, place)?,
                USE | EXTERN_CRATE => self.reexport(node, place),
                kind if is_item(kind) || matches!(kind, VARIANT | RECORD_FIELD) => self.item(node, place)?,
                _ => {}
            }
        }
        Ok(())
    }

    /// Items inside `cfg_feature! { … }` and its like are as public as any, though they are not counted.
    fn macro_call(&mut self, node: Node, place: Place) -> Result<(), Unmeasurable> {
        let Some(body) = node.part(TOKEN_TREE) else { return Ok(()) };
        if !self.sketch.detailed() || place.depth > NESTING / 10 || !body.text().ends_with([')', ']', '}']) {
            return Ok(());
        }
        let parsed = Parsed::new(self.sketch.text, body.start() + 1..body.span().end - 1)?;
        self.items(parsed.root(), Place { in_macro: true, ..place })
    }

    fn implementation(&mut self, node: Node, place: Place) -> Result<(), Unmeasurable> {
        let (Some(own_type), implemented) = node.implemented() else { return Ok(()) };
        if !self.sketch.detailed() {
            return Ok(());
        }
        let mut named = self.sketch.spell(own_type.type_name().span());
        let (owner, first) = (qualified(place.owner, &named), self.sketch.outline.api.len());
        if let Some(implemented) = implemented {
            let spelled = self.sketch.spell(implemented.span());
            self.sketch.base(&owner, &spelled, node.start());
            named = format!("{named} {spelled}");
        } else if let Some(list) = node.part(ASSOC_ITEM_LIST) {
            let known = self.impls.len();
            self.items(list, Place { owner: &owner, is_open: false, ..place })?;
            self.impls.truncate(known);
        }
        self.impls.push((first..self.sketch.outline.api.len(), named));
        Ok(())
    }

    fn reexport(&mut self, node: Node, place: Place) {
        if !is_public(node, place) {
            return;
        }
        let mut names = Vec::new();
        for leaf in uses::leaves(node) {
            names.push(if leaf.name.kind() == STAR { leaf.tree } else { leaf.name });
        }
        names.extend(node.part(RENAME).and_then(|rename| rename.parts().last()).or(node.part(NAME_REF)));
        for name in names {
            self.symbol(name, place, Shape::Alias);
        }
    }

    fn symbol(&mut self, name: Node, place: Place, shape: Shape) {
        let is_top_level = place.owner.is_empty() && !place.in_macro;
        self.sketch.symbol(&qualified(place.owner, name.text()), is_top_level, name.start(), shape);
    }

    fn item(&mut self, node: Node, place: Place) -> Result<(), Unmeasurable> {
        let Some(name) = node.part(NAME).or(node.part(UNDERSCORE)) else { return Ok(()) };
        let is_public = is_public(node, place);
        if !self.sketch.detailed() {
            if is_public {
                self.symbol(name, place, Shape::Value);
            }
            return Ok(());
        }
        if matches!(node.kind(), STRUCT | UNION | ENUM | TRAIT | TYPE_ALIAS) {
            *self.types.entry(name.text().to_owned()).or_default() |= is_public;
        }
        let owner = qualified(place.owner, name.text());
        if is_public {
            self.symbol(name, place, Shape::Signature(self.signature(node)));
            // Derived traits are named as written `impl`s are, so that one may replace the other.
            for derived in entries(node, "derive") {
                self.sketch.base(&owner, derived, node.start());
            }
            for layout in entries(node, "repr") {
                self.sketch.base(&owner, &format!("repr({layout})"), node.start());
            }
            // Those who implement a trait rely on its default methods.
            if place.is_open && node.kind() == FN && node.has(BLOCK_EXPR) {
                self.sketch.base(&owner, "default body", node.start());
            }
        }
        // What a private module holds may be re-exported.
        if let Some(list) = node.children().find(|child| is_member_list(child.kind()))
            && (is_public || node.kind() == MODULE)
        {
            self.items(list, Place { owner: &owner, is_open: matches!(node.kind(), ENUM | VARIANT | TRAIT), ..place })?;
        }
        Ok(())
    }

    /// All its tokens but for its attributes, visibility, name, members and value.
    fn signature(&self, node: Node) -> String {
        let mut except = Vec::new();
        for part in node.parts() {
            match part.kind() {
                ATTR | VISIBILITY | NAME => except.push(part.span()),
                BLOCK_EXPR if node.kind() == FN => except.push(part.span()),
                EQ if node.kind() != TYPE_ALIAS => except.extend(node.after(EQ).map(Node::span)),
                PARAM_LIST => {
                    let patterns = part.children().filter_map(|parameter| parameter.part(IDENT_PAT));
                    except.extend(patterns.filter_map(|pattern| pattern.part(MUT_KW)).map(Node::span));
                }
                // Each rule's pattern is followed by what it expands to.
                TOKEN_TREE => except.extend(part.children().skip(1).step_by(2).map(Node::span)),
                kind if is_member_list(kind) => except.push(part.span()),
                _ => {}
            }
        }
        self.sketch.tokens.as_ref().map(|tokens| tokens.spell(node.span(), &except)).unwrap_or_default()
    }
}

fn is_public(item: Node, place: Place) -> bool {
    place.is_open || item.part(VISIBILITY).is_some_and(|it| it.text() == "pub") || is_exported_macro(item)
}

pub fn is_exported_macro(item: Node) -> bool {
    item.kind() == MACRO_RULES && item.attributes().flat_map(Node::tokens).any(|token| token.text() == "macro_export")
}

/// `A` and `B` for `#[derive(A, b::B)]`, also inside a `cfg_attr`.
fn entries<'p>(item: Node<'p>, name: &str) -> Vec<&'p str> {
    let mut entries = Vec::new();
    for attribute in item.attributes() {
        let is_named =
            |meta: &Node| meta.kind() == TOKEN_TREE_META && meta.part(PATH).is_some_and(|it| it.text() == name);
        for list in attribute.descendants().filter(is_named).filter_map(|meta| meta.part(TOKEN_TREE)) {
            let parts: Vec<_> = list.parts().collect();
            let inside = parts.get(1..parts.len().saturating_sub(1)).unwrap_or_default();
            for entry in inside.split(|part| part.kind() == COMMA) {
                if let (Some(first), Some(last)) = (entry.first(), entry.last()) {
                    entries.push(&list.text()[first.start() - list.start()..last.span().end - list.start()]);
                }
            }
        }
    }
    entries
}
