//! What JavaScript code surely does, and surely does not.

use oxc_ast::AstKind;
use oxc_ast::ast::*;
use oxc_ast_visit::Visit;

pub fn is_pure(expr: &Expression) -> bool {
    use Expression::*;
    match expr.get_inner_expression() {
        Identifier(_) | FunctionExpression(_) | ArrowFunctionExpression(_) | ThisExpression(_) => true,
        ClassExpression(it) => is_pure_class(it),
        ArrayExpression(it) => it.elements.iter().all(|element| element.as_expression().is_some_and(is_pure)),
        ObjectExpression(it) => it.properties.iter().all(|property| match property {
            ObjectPropertyKind::ObjectProperty(it) => !it.computed && is_pure(&it.value),
            ObjectPropertyKind::SpreadProperty(_) => false,
        }),
        NewExpression(it) => {
            ["Map", "Set", "WeakMap", "WeakSet", "RegExp"].iter().any(|name| it.callee.is_specific_id(name))
                && it
                    .arguments
                    .iter()
                    .all(|it| it.as_expression().is_some_and(|it| is_pure(it) && !it.is_identifier_reference()))
        }
        CallExpression(it) => {
            (it.pure || it.callee.is_specific_id("Symbol") || it.callee.is_specific_member_access("Object", "create"))
                && it.arguments.iter().all(|it| it.as_expression().is_some_and(is_pure))
        }
        other => is_constant(other),
    }
}

/// Operators on anything but literals may run anybody's code.
fn is_constant(expr: &Expression) -> bool {
    match expr.get_inner_expression() {
        Expression::UnaryExpression(it) => is_constant(&it.argument),
        Expression::BinaryExpression(it) => is_constant(&it.left) && is_constant(&it.right),
        Expression::TemplateLiteral(it) => it.expressions.iter().all(is_constant),
        other => other.is_literal(),
    }
}

/// Whether declaring it runs nothing.
pub fn is_pure_class(class: &Class) -> bool {
    let is_pure_element = |element: &ClassElement| match element {
        ClassElement::MethodDefinition(it) => !it.computed && it.decorators.is_empty(),
        ClassElement::PropertyDefinition(it) => {
            !it.computed && it.decorators.is_empty() && (!it.r#static || it.value.as_ref().is_none_or(is_pure))
        }
        ClassElement::TSIndexSignature(_) => true,
        _ => false,
    };
    class.decorators.is_empty()
        && class
            .heritage
            .as_ref()
            .is_none_or(|it| it.expression.is_identifier_reference() || it.expression.is_member_expression())
        && class.body.body.iter().all(is_pure_element)
}

pub fn truth(test: &Expression) -> Option<bool> {
    match test.get_inner_expression() {
        Expression::BooleanLiteral(it) => Some(it.value),
        Expression::NumericLiteral(it) => Some(it.value != 0.0),
        _ => None,
    }
}

/// Whether the statement after this one cannot run.
pub fn ends_flow(statement: &Statement) -> bool {
    use Statement::*;
    match statement {
        ReturnStatement(_) | ThrowStatement(_) | BreakStatement(_) | ContinueStatement(_) => true,
        BlockStatement(it) => it.body.iter().any(ends_flow),
        IfStatement(it) => ends_flow(&it.consequent) && it.alternate.as_ref().is_some_and(ends_flow),
        _ => false,
    }
}

/// Whether a statement declares something that is there even if it never runs.
pub fn is_hoisted(statement: &Statement) -> bool {
    struct Finder(bool);
    impl<'a> Visit<'a> for Finder {
        fn enter_node(&mut self, kind: AstKind<'a>) {
            self.0 |= match kind {
                AstKind::VariableDeclaration(it) => it.kind.is_var(),
                AstKind::Function(it) => it.is_declaration(),
                _ => false,
            };
        }

        fn visit_function_body(&mut self, _: &FunctionBody<'a>) {}
    }
    let mut finder = Finder(statement.is_typescript_syntax() || statement.is_module_declaration());
    finder.visit_statement(statement);
    finder.0
}
