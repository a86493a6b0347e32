//! What an item or a `use` defines.

use ra_ap_parser::SyntaxKind::*;

use super::api::is_exported_macro;
use super::parse::Node;
use super::uses;
use crate::syntax::survey::{Caller, Definition, How, Imported, Kind, Level, Visibility};
use crate::syntax::surveyor::{Lookup, Surveyor, words};

/// Its name without `r#`, and where that starts.
pub fn plain_name(node: Node<'_>) -> (&str, usize) {
    let name = node.text().trim_start_matches("r#");
    (name, node.span().end - name.len())
}

fn written_visibility(item: Node) -> Option<Visibility> {
    let written = item.part(VISIBILITY)?;
    Some(if written.text() == "pub" { Visibility::Public } else { Visibility::Project })
}

fn marks(item: Node) -> Vec<String> {
    let mut marks = Vec::new();
    for attribute in item.attributes() {
        marks.push(attribute.text().to_owned());
        if attribute.text().starts_with("#[cfg_attr") {
            marks.extend(conditional_marks(attribute));
        }
    }
    marks
}

/// `#[a]` and `#[b(c)]` for `#[cfg_attr(unix, a, b(c))]`.
fn conditional_marks(attribute: Node) -> Vec<String> {
    let (mut arguments, mut depth) = (Vec::new(), 0);
    for token in attribute.tokens() {
        match token.kind() {
            L_PAREN => depth += 1,
            R_PAREN => depth -= 1,
            _ => {}
        }
        if token.kind() == COMMA && depth == 1 {
            arguments.push(String::new());
        } else if let Some(argument) = arguments.last_mut().filter(|_| depth > 0) {
            argument.push_str(token.text());
        }
    }
    arguments.iter().filter(|it| !it.trim().is_empty()).map(|it| format!("#[{}]", it.trim())).collect()
}

/// `is_open` is for a member of a trait or an enum, which is as visible as that is, and never dead.
pub fn item(node: Node, is_open: bool, surveyor: &mut Surveyor) -> Option<usize> {
    let (own_type, implemented) = if node.kind() == IMPL { node.implemented() } else { (None, None) };
    let (name, at) = plain_name(own_type.map(Node::type_name).or(node.part(NAME)).or(node.part(UNDERSCORE))?);
    let kind = match node.kind() {
        FN | MACRO_RULES | MACRO_DEF => Kind::Function,
        STRUCT | UNION | ENUM | TRAIT | TYPE_ALIAS => Kind::Type,
        MODULE => Kind::Module,
        IMPL => Kind::Extension,
        _ => Kind::Variable,
    };
    let (marks, is_macro) = (marks(node), node.kind() == MACRO_RULES);
    let owner = surveyor.context.owner.filter(|_| surveyor.level() == Level::Member);
    let owner = owner.map(|owner| &surveyor.definitions[owner]);
    let visibility = match (written_visibility(node), owner) {
        (Some(written), _) => written,
        _ if is_exported_macro(node) => Visibility::Public,
        (None, Some(owner)) if is_open => owner.visibility,
        _ if is_macro => Visibility::Project,
        _ => Visibility::Package,
    };
    let called_by = match owner.and_then(|owner| owner.bases.first()) {
        Some(base) => Some(Caller::Trait(base.clone())),
        None if name == "main" && owner.is_none() => Some(Caller::Runtime),
        None => surveyor.table.registrar(&marks).or_else(|| macro_around(surveyor)),
    };
    // A macro on the type may read its fields and variants.
    let is_read = kind == Kind::Variable && owner.is_some_and(|owner| owner.called_by.is_some());
    // Fields and variants decide a layout or a numbering.
    let is_fixed = matches!(node.kind(), RECORD_FIELD | VARIANT | MODULE);
    let index = surveyor.define(Definition {
        name: name.to_owned(),
        at,
        extent: node.span(),
        kind,
        visibility,
        ambient: is_macro,
        bases: implemented.map(|it| it.text().to_owned()).into_iter().collect(),
        marks,
        called_by,
        is_interface: node.kind() == TRAIT,
        is_alias: node.kind() == TYPE_ALIAS,
        is_instance_field: node.kind() == RECORD_FIELD,
        effect: is_fixed || is_open || is_read || name == "_",
        ..Definition::default()
    });
    let declared = match node.kind() {
        FN => node.part(RET_TYPE).and_then(|it| it.children().next()),
        TYPE_ALIAS => node.after(EQ),
        _ if kind == Kind::Variable => node.after(COLON),
        _ => None,
    };
    if let Some(declared) = declared {
        surveyor.declare_type(declared.text());
    }
    // A macro may expand a bare variant to the type of its name, as `enum_dispatch` does.
    if is_read && node.kind() == VARIANT && node.operands().count() == 1 {
        surveyor.name(name, at, Lookup::Type);
    }
    if node.kind() == MODULE && !node.has(ITEM_LIST) {
        surveyor.mention(name, at, How::Module);
    }
    Some(index)
}

/// What the attribute on the module around an item may do with it, as `#[cxx::bridge]` and `#[pymodule]` do.
fn macro_around(surveyor: &Surveyor) -> Option<Caller> {
    let module = &surveyor.definitions[surveyor.context.owner?];
    if module.kind == Kind::Module { module.called_by.clone() } else { None }
}

pub fn import(declaration: Node, surveyor: &mut Surveyor) {
    for leaf in uses::leaves(declaration) {
        let segments: Vec<_> = leaf.segments.iter().map(|segment| plain_name(*segment).0).collect();
        let Some((imported, module)) = segments.split_last() else { continue };
        let (name, extent) = (plain_name(leaf.name).0, leaf.tree.span());
        if module.is_empty() {
            // As `pub(crate) use my_macro;`.
            surveyor.mention(imported, extent.start, How::Import("self".into()));
        } else {
            surveyor.name(segments[0], leaf.segments[0].start(), Lookup::Type);
        }
        for index in 1..segments.len() {
            surveyor.mention(segments[index], extent.start, How::Import(segments[..index].join("::").into()));
        }
        let import = Imported { module: module.join("::"), name: Some((*imported).to_owned()), is_type_only: false };
        surveyor.define(Definition {
            name: name.to_owned(),
            at: extent.start,
            extent,
            group: declaration.span(),
            kind: Kind::Import,
            visibility: written_visibility(declaration).unwrap_or(Visibility::Package),
            marks: marks(declaration),
            effect: matches!(name, "*" | "_"),
            import: Some(Box::new(import)),
            ..Definition::default()
        });
    }
}

/// Whether nothing but its name can tell that one of these variants or fields is there. `repr` shows a layout, most derives
/// read them all, and a field may be all that uses a type's parameter.
pub fn has_loose_members(list: Node, marks: &[String], is_generic: bool) -> bool {
    const BLIND: [&str; 7] = ["derive", "Debug", "Clone", "Copy", "Default", "must_use", "non_exhaustive"];
    // These read the value of each field.
    const COMPARING: [&str; 5] = ["PartialEq", "Eq", "Hash", "PartialOrd", "Ord"];
    let is_blind = |word| BLIND.contains(&word) || (list.kind() == VARIANT_LIST && COMPARING.contains(&word));
    let is_plain = match list.kind() {
        VARIANT_LIST => list.children().all(|variant| !variant.has(EQ)),
        kind => kind == RECORD_FIELD_LIST && !is_generic,
    };
    is_plain && marks.iter().all(|mark| words(mark).all(|(_, word)| is_blind(word)))
}
