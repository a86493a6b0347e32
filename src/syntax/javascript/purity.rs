//! What JavaScript code surely does, and surely does not.

use oxc_ast::AstKind;
use oxc_ast::ast::*;
use oxc_ast_visit::Visit;

const CONVERSIONS: [&str; 5] = ["Number", "String", "Boolean", "parseInt", "parseFloat"];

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
        CallExpression(it) if CONVERSIONS.iter().any(|name| it.callee.is_specific_id(name)) => {
            it.arguments.iter().all(|it| it.as_expression().is_some_and(is_primitive))
        }
        CallExpression(it) => {
            (it.pure || it.callee.is_specific_id("Symbol") || it.callee.is_specific_member_access("Object", "create"))
                && it.arguments.iter().all(|it| it.as_expression().is_some_and(is_pure))
        }
        StaticMemberExpression(it) if is_environment(&it.object) => true,
        UnaryExpression(it) if it.operator.is_not() => is_pure(&it.argument),
        LogicalExpression(it) => is_pure(&it.left) && is_pure(&it.right),
        ConditionalExpression(it) => is_pure(&it.test) && is_pure(&it.consequent) && is_pure(&it.alternate),
        BinaryExpression(it) if matches!(it.operator.as_str(), "===" | "!==") => {
            is_pure(&it.left) && is_pure(&it.right)
        }
        other => is_constant(other),
    }
}

/// Converting it runs nobody's code.
fn is_primitive(expr: &Expression) -> bool {
    match expr.get_inner_expression() {
        Expression::StaticMemberExpression(it) => is_environment(&it.object),
        Expression::LogicalExpression(it) => is_primitive(&it.left) && is_primitive(&it.right),
        other => is_constant(other),
    }
}

/// `process.env` or `import.meta.env`.
fn is_environment(expr: &Expression) -> bool {
    let Expression::StaticMemberExpression(it) = expr else { return false };
    it.property.name == "env" && (it.object.is_specific_id("process") || matches!(it.object, Expression::ImportMeta(_)))
}

/// Whether it only builds a value, with the help of the functions that `is_known` accepts by their first name and the
/// names after it: `z` and `["string", "min"]` for `z.string().min(1)`.
pub fn is_declarative(expr: &Expression, is_known: &dyn Fn(&str, &[&str]) -> bool) -> bool {
    let is_fine = |part: &Expression| is_pure(part) || is_declarative(part, is_known);
    let (mut link, mut path, mut is_called) = (expr.get_inner_expression(), Vec::new(), false);
    loop {
        let (inner, parts_are_fine) = match link {
            Expression::CallExpression(it) => {
                (&it.callee, it.arguments.iter().all(|it| it.as_expression().is_some_and(is_fine)))
            }
            Expression::TaggedTemplateExpression(it) => (&it.tag, it.quasi.expressions.iter().all(is_fine)),
            Expression::StaticMemberExpression(it) => {
                path.insert(0, it.property.name.as_str());
                link = it.object.get_inner_expression();
                continue;
            }
            Expression::Identifier(root) if is_called => return is_known(&root.name, &path),
            // As `Dialog.Root` or `Colour.Red`. A name in lower case may be a getter.
            Expression::Identifier(root) => {
                return path.iter().chain([&root.name.as_str()]).all(|name| name.starts_with(char::is_uppercase));
            }
            Expression::ArrayExpression(it) if path.is_empty() => {
                return it.elements.iter().all(|element| element.as_expression().is_some_and(is_fine));
            }
            Expression::ObjectExpression(it) if path.is_empty() => {
                return it.properties.iter().all(|property| match property {
                    ObjectPropertyKind::ObjectProperty(it) => {
                        is_fine(&it.value) && it.key.as_expression().is_none_or(is_fine)
                    }
                    ObjectPropertyKind::SpreadProperty(_) => false,
                });
            }
            _ => return false,
        };
        if !parts_are_fine {
            return false;
        }
        (link, is_called) = (inner.get_inner_expression(), true);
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

/// Whether a call of it only makes a value, whatever its arguments.
pub fn is_pure_function(function: &Function) -> bool {
    let is_pure_statement = |statement: &Statement| match statement {
        Statement::FunctionDeclaration(_) => true,
        Statement::ReturnStatement(it) => it.argument.as_ref().is_none_or(is_pure),
        Statement::VariableDeclaration(it) => {
            it.declarations.iter().all(|it| it.id.is_binding_identifier() && it.init.as_ref().is_none_or(is_pure))
        }
        _ => false,
    };
    function.params.items.iter().all(|it| it.pattern.is_binding_identifier() && it.initializer.is_none())
        && function.body.as_ref().is_some_and(|body| body.statements.iter().all(is_pure_statement))
}

/// Whether declaring it runs nothing.
pub fn is_pure_class(class: &Class) -> bool {
    let is_decorated = |element: &ClassElement| match element {
        ClassElement::MethodDefinition(it) => !it.decorators.is_empty(),
        ClassElement::PropertyDefinition(it) => !it.decorators.is_empty(),
        _ => false,
    };
    class.decorators.is_empty() && only_decorates(class) && !class.body.body.iter().any(is_decorated)
}

/// Whether declaring it runs nothing but its decorators.
pub fn only_decorates(class: &Class) -> bool {
    let is_pure_element = |element: &ClassElement| match element {
        ClassElement::MethodDefinition(it) => !it.computed,
        ClassElement::PropertyDefinition(it) => !it.computed && (!it.r#static || it.value.as_ref().is_none_or(is_pure)),
        ClassElement::TSIndexSignature(_) => true,
        _ => false,
    };
    class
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
