//! What parses, but does not compile, and is often left by a deletion.

use std::collections::HashMap;

use tree_sitter::Node;

use super::grammar::{Grammar, role};
use super::select::{select, text_of};
use crate::syntax::facts::Sketch;
use crate::syntax::tables::references::Sites;

/// How deep blocks are followed to see whether they can end.
const DEPTH: usize = 50;

pub fn gather(grammar: &Grammar, root: Node, sketch: &mut Sketch) {
    let sites = &grammar.language.table.sites;
    if sites.must_be_used.is_empty() && !sites.must_be_reachable {
        return;
    }
    let mut pending = vec![root];
    while let Some(node) = pending.pop() {
        if sites.must_be_reachable && sites.lists.iter().any(|kind| kind == node.kind()) {
            let statements = select(node, "*");
            if let Some(pair) = statements.windows(2).find(|pair| never_ends(sites, pair[0], DEPTH)) {
                sketch.error(pair[1].start_byte(), "this statement is unreachable, and does not compile".to_owned());
            }
        }
        if grammar.rule(node).roles & role::FUNCTION != 0 && !sites.must_be_used.is_empty() {
            unused_variables(sites, node, sketch);
        }
        pending.extend(node.named_children(&mut node.walk()));
    }
}

fn never_ends(sites: &Sites, statement: Node, depth: usize) -> bool {
    let inner = |node: Option<Node>| depth > 0 && node.is_some_and(|node| never_ends(sites, node, depth - 1));
    match statement.kind() {
        "block" => inner(select(statement, "*").pop()),
        "if_statement" => ["consequence", "alternative"].iter().all(|arm| inner(statement.child_by_field_name(arm))),
        kind => sites.terminators.iter().any(|it| it == kind),
    }
}

/// The variables whose name stands nowhere else in their function.
fn unused_variables(sites: &Sites, function: Node, sketch: &mut Sketch) {
    let (mut declared, mut mentions) = (Vec::new(), HashMap::new());
    let mut pending = vec![function];
    while let Some(node) = pending.pop() {
        if node.child_count() == 0 {
            *mentions.entry(text_of(node, sketch.text)).or_insert(0) += 1;
        } else if let Some(selector) = sites.must_be_used.get(node.kind()) {
            declared.extend(select(node, selector));
        }
        pending.extend(node.named_children(&mut node.walk()));
    }
    for variable in declared {
        let name = text_of(variable, sketch.text);
        if name != "_" && mentions.get(name) == Some(&1) {
            sketch.error(variable.start_byte(), format!("`{name}` is declared and not used, which does not compile"));
        }
    }
}
