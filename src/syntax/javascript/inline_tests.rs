//! Test code inside source files: Vitest's in-source blocks, and test cases registered at the top level.

use oxc_ast::ast::*;

use super::span;
use crate::syntax::facts::Sketch;

pub fn gather(program: &Program, sketch: &mut Sketch) {
    for statement in &program.body {
        let is_test = match statement {
            Statement::IfStatement(it) => sketch.spell(span(&it.test)).contains("import.meta.vitest"),
            Statement::ExpressionStatement(it) => registers_test(&it.expression, sketch),
            _ => false,
        };
        if is_test {
            sketch.test(span(statement));
        }
    }
}

/// `test("name", () => …)`, `describe.each(…)("name", …)`, `Deno.test(…)`.
fn registers_test(expr: &Expression, sketch: &Sketch) -> bool {
    let call = match expr {
        Expression::AwaitExpression(it) => return registers_test(&it.argument, sketch),
        Expression::CallExpression(call) => call,
        _ => return false,
    };
    let callee = &sketch.text[span(&call.callee)];
    let root = callee.strip_prefix("Deno.").unwrap_or(callee).split(['.', '(', '`']).next();
    matches!(root, Some("test" | "it" | "describe" | "suite"))
        && call.arguments.iter().filter_map(Argument::as_expression).any(Expression::is_function)
}
