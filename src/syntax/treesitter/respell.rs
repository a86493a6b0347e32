//! Syntax that is newer than a grammar is parsed as its nearest older form. Every offset stays, so the tree still
//! describes the real text.

use regex::Regex;
use tree_sitter::Tree;

use super::errors;
use super::grammar::Grammar;
use crate::syntax::limits::Unmeasurable;
use crate::syntax::tables::table::Respelling;

/// A respelling is used only if the file has fewer errors with it.
pub fn parse(grammar: &Grammar, text: &str) -> Result<Tree, Unmeasurable> {
    let mut tree = grammar.parse(text)?;
    if !tree.root_node().has_error() {
        return Ok(tree);
    }
    let mut text = text.to_owned();
    for respelling in &grammar.language.table.respellings {
        let Some(respelled) = apply(respelling, &text) else { continue };
        if let Ok(other) = grammar.parse(&respelled)
            && errors(other.root_node()).len() < errors(tree.root_node()).len()
        {
            (text, tree) = (respelled, other);
        }
    }
    Ok(tree)
}

/// `None` if the text has no such syntax.
fn apply(respelling: &Respelling, text: &str) -> Option<String> {
    let pattern = Regex::new(&respelling.find).expect("the patterns in grammars/ are valid");
    let mut respelled = None;
    for found in pattern.captures_iter(text) {
        for part in found.iter().skip(1).flatten() {
            let padded = format!("{:width$}", respelling.with, width = part.len());
            respelled.get_or_insert_with(|| text.to_owned()).replace_range(part.range(), &padded);
        }
    }
    respelled
}
