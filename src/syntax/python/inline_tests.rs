//! Test code inside Python source files: doctests, `TestCase` classes and pytest functions.

use std::ops::Range;

use ruff_python_ast::{Expr, Stmt};

use super::span;
use crate::syntax::facts::{Sketch, TestCode};

pub fn gather(module: &[Stmt], docstrings: &[Range<usize>], sketch: &mut Sketch) {
    let text = sketch.text;
    for docstring in docstrings {
        doctests(docstring.clone(), sketch);
    }
    for stmt in module {
        let is_test = match stmt {
            Stmt::ClassDef(class) => class.bases().iter().any(|base| text[span(base)].ends_with("TestCase")),
            // A name alone does not tell: `test_connection` is a fine public function.
            Stmt::FunctionDef(function) => {
                function.decorator_list.iter().any(|decorator| text[span(&decorator.expression)].starts_with("pytest."))
                    || (function.name.starts_with("test_") && function.body.iter().any(Stmt::is_assert_stmt))
            }
            Stmt::Assign(it) => {
                it.targets.iter().any(|target| matches!(target, Expr::Name(name) if name.id == "__test__"))
            }
            _ => false,
        };
        if is_test {
            sketch.test(span(stmt));
        }
    }
}

/// An example runs from its prompt to the next blank line. Its margin is left out, as re-indenting changes no test.
fn doctests(docstring: Range<usize>, sketch: &mut Sketch) {
    let content = sketch.text[docstring.clone()].trim_start_matches(['r', 'R', 'u', 'U']).trim_matches(['"', '\'']);
    let first = sketch.lines.line(docstring.start);
    let mut margin = None;
    for (offset, line) in content.lines().enumerate() {
        let indent = line.len() - line.trim_start().len();
        if line.trim().is_empty() {
            margin = None;
        } else if let (Some(margin), Some(example)) = (margin, sketch.outline.tests.last_mut()) {
            example.text.extend(["\n", line.get(indent.min(margin)..).unwrap_or(line).trim_end()]);
        } else if line.trim_start().starts_with(">>>") {
            margin = Some(indent);
            sketch.outline.tests.push(TestCode { line: first + offset as u32, text: line.trim().to_owned() });
        }
    }
}
