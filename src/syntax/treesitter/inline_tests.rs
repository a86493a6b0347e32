//! Test code outside test folders: a file in which the language's `tests.scm` matches is a test as a whole.

use tree_sitter::{Node, QueryCursor, StreamingIterator};

use super::grammar::Grammar;
use crate::syntax::facts::Sketch;

pub fn gather(grammar: &Grammar, root: Node, sketch: &mut Sketch) {
    let Some(query) = grammar.tests_query() else { return };
    let padded = format!("{}\n", sketch.text);
    if QueryCursor::new().matches(query, root, padded.as_bytes()).next().is_some() {
        sketch.test(0..sketch.text.len());
    }
}
