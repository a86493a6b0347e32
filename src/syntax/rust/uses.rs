//! The names that a `use` declaration brings in.

use ra_ap_parser::SyntaxKind::*;

use super::parse::Node;

/// `a::b as c`, of `use a::{b as c, d}`.
pub struct Leaf<'p> {
    pub tree: Node<'p>,
    /// The whole path, without a final `self`. The last may be a `*`.
    pub segments: Vec<Node<'p>>,
    /// The name that it has here.
    pub name: Node<'p>,
}

pub fn leaves(declaration: Node<'_>) -> Vec<Leaf<'_>> {
    let mut leaves = Vec::new();
    if let Some(tree) = declaration.part(USE_TREE) {
        gather(tree, Vec::new(), &mut leaves);
    }
    leaves
}

fn gather<'p>(tree: Node<'p>, mut segments: Vec<Node<'p>>, leaves: &mut Vec<Leaf<'p>>) {
    if let Some(path) = tree.part(PATH) {
        segments.extend(path.descendants().filter(|node| node.kind() == NAME_REF));
    }
    if let Some(list) = tree.part(USE_TREE_LIST) {
        for inner in list.children() {
            gather(inner, segments.clone(), leaves);
        }
        return;
    }
    segments.extend(tree.part(STAR));
    if segments.len() > 1 {
        segments.pop_if(|last| last.text() == "self");
    }
    let alias = tree.part(RENAME).and_then(|rename| rename.parts().last());
    if let Some(&last) = segments.last() {
        leaves.push(Leaf { tree, name: alias.unwrap_or(last), segments });
    }
}
