//! JavaScript's and TypeScript's part of the shared tree.

use oxc_ast::AstKind;
use oxc_ast::ast::{AssignmentOperator, FormalParameters, LogicalOperator, Program, TSTypeAnnotation, UnaryOperator};
use oxc_ast_visit::Visit;

use super::span;
use crate::syntax::survey::Span;
use crate::syntax::tree::{Builder, Kind, Role};

struct Walker(Builder);

type Roles = Vec<(Role, Span)>;

pub fn build(program: &Program) -> Builder {
    let mut walker = Walker(Builder::default());
    walker.visit_program(program);
    walker.0
}

impl<'a> Visit<'a> for Walker {
    fn enter_node(&mut self, node: AstKind<'a>) {
        // Its children belong to the function.
        if !matches!(node, AstKind::FormalParameters(_)) {
            let (kind, roles) = classify(node);
            self.0.open(kind, node.ty() as u16, span(&node), roles);
        }
    }

    fn leave_node(&mut self, node: AstKind<'a>) {
        if !matches!(node, AstKind::FormalParameters(_)) {
            self.0.close();
        }
    }
}

fn optional(role: Role, node: Option<&impl oxc_span::GetSpan>) -> Roles {
    Vec::from_iter(node.map(|node| (role, span(node))))
}

fn signature(parameters: &FormalParameters, result: Option<&TSTypeAnnotation>) -> Roles {
    let spans = parameters.items.iter().map(span).chain(parameters.rest.as_deref().map(span));
    spans.map(|it| (Role::Parameter, it)).chain(optional(Role::Type, result)).collect()
}

fn classify(node: AstKind) -> (Kind, Roles) {
    use AstKind::*;
    match node {
        Function(it) => {
            let own = [optional(Role::Name, it.id.as_ref()), optional(Role::Body, it.body.as_deref())].concat();
            (Kind::Function, [own, signature(&it.params, it.return_type.as_deref())].concat())
        }
        ArrowFunctionExpression(it) => (
            Kind::Lambda,
            [signature(&it.params, it.return_type.as_deref()), vec![(Role::Body, span(&it.body))]].concat(),
        ),
        FormalParameter(it) => {
            let rest =
                [optional(Role::Type, it.type_annotation.as_deref()), optional(Role::Value, it.initializer.as_deref())];
            (Kind::Parameter, [vec![(Role::Name, span(&it.pattern))], rest.concat()].concat())
        }
        FormalParameterRest(_) => (Kind::Spread, Vec::new()),
        SpreadElement(it) => (Kind::Spread, vec![(Role::Value, span(&it.argument))]),
        Class(it) => (Kind::Class, optional(Role::Name, it.id.as_ref())),
        ImportDeclaration(_) => (Kind::Import, Vec::new()),
        Program(_) | BlockStatement(_) | FunctionBody(_) => (Kind::Block, Vec::new()),
        IfStatement(it) => {
            let own = vec![(Role::Condition, span(&it.test)), (Role::Then, span(&it.consequent))];
            (Kind::If, [own, optional(Role::Else, it.alternate.as_ref())].concat())
        }
        ForStatement(it) => {
            (Kind::Loop, [optional(Role::Condition, it.test.as_ref()), vec![(Role::Body, span(&it.body))]].concat())
        }
        ForOfStatement(it) => (
            Kind::Loop,
            vec![(Role::Target, span(&it.left)), (Role::Value, span(&it.right)), (Role::Body, span(&it.body))],
        ),
        ForInStatement(it) => (
            Kind::Loop,
            vec![(Role::Target, span(&it.left)), (Role::Value, span(&it.right)), (Role::Body, span(&it.body))],
        ),
        WhileStatement(it) => (Kind::Loop, vec![(Role::Condition, span(&it.test)), (Role::Body, span(&it.body))]),
        DoWhileStatement(it) => (Kind::Loop, vec![(Role::Condition, span(&it.test)), (Role::Body, span(&it.body))]),
        SwitchStatement(it) => (Kind::Switch, vec![(Role::Value, span(&it.discriminant))]),
        SwitchCase(it) => (Kind::Case, optional(Role::Target, it.test.as_ref())),
        TryStatement(it) => (Kind::Try, vec![(Role::Body, span(&*it.block))]),
        CatchClause(it) => (Kind::Catch, vec![(Role::Body, span(&*it.body))]),
        ReturnStatement(it) => (Kind::Return, optional(Role::Value, it.argument.as_ref())),
        ThrowStatement(it) => (Kind::Throw, vec![(Role::Value, span(&it.argument))]),
        BreakStatement(_) => (Kind::Break, Vec::new()),
        ContinueStatement(_) => (Kind::Continue, Vec::new()),
        EmptyStatement(_) => (Kind::Empty, Vec::new()),
        ExpressionStatement(it) => (Kind::Statement, vec![(Role::Value, span(&it.expression))]),
        // `using` also disposes of its value.
        VariableDeclaration(it) if !it.kind.is_using() => (Kind::Declarations, Vec::new()),
        VariableDeclarator(it) => {
            let rest = [optional(Role::Type, it.type_annotation.as_deref()), optional(Role::Value, it.init.as_ref())];
            (Kind::Declare, [vec![(Role::Target, span(&it.id))], rest.concat()].concat())
        }
        AssignmentExpression(it) if it.operator == AssignmentOperator::Assign => {
            (Kind::Assign, vec![(Role::Target, span(&it.left)), (Role::Value, span(&it.right))])
        }
        CallExpression(it) if !it.optional => {
            let arguments = it.arguments.iter().map(|argument| (Role::Argument, span(argument)));
            (Kind::Call, arguments.chain([(Role::Callee, span(&it.callee))]).collect())
        }
        StaticMemberExpression(it) if !it.optional => {
            (Kind::Member, vec![(Role::Object, span(&it.object)), (Role::Name, span(&it.property))])
        }
        ConditionalExpression(it) => {
            let roles = [(Role::Condition, &it.test), (Role::Then, &it.consequent), (Role::Else, &it.alternate)];
            (Kind::Conditional, roles.map(|(role, expression)| (role, span(expression))).to_vec())
        }
        LogicalExpression(it) if it.operator != LogicalOperator::Coalesce => {
            let kind = if it.operator == LogicalOperator::And { Kind::And } else { Kind::Or };
            (kind, vec![(Role::Left, span(&it.left)), (Role::Right, span(&it.right))])
        }
        BinaryExpression(it) => (Kind::Binary, vec![(Role::Left, span(&it.left)), (Role::Right, span(&it.right))]),
        UnaryExpression(it) if it.operator == UnaryOperator::LogicalNot => {
            (Kind::Not, vec![(Role::Value, span(&it.argument))])
        }
        ParenthesizedExpression(it) => (Kind::Parenthesized, vec![(Role::Value, span(&it.expression))]),
        TSAsExpression(it) => (Kind::Parenthesized, vec![(Role::Value, span(&it.expression))]),
        TSSatisfiesExpression(it) => (Kind::Parenthesized, vec![(Role::Value, span(&it.expression))]),
        TSTypeAssertion(it) => (Kind::Parenthesized, vec![(Role::Value, span(&it.expression))]),
        TSNonNullExpression(it) => (Kind::Parenthesized, vec![(Role::Value, span(&it.expression))]),
        // `delete` takes a place, and no value.
        UnaryExpression(it) if it.operator != UnaryOperator::Delete => {
            (Kind::Unary, vec![(Role::Value, span(&it.argument))])
        }
        AwaitExpression(it) => (Kind::Unary, vec![(Role::Value, span(&it.argument))]),
        ComputedMemberExpression(it) if !it.optional => {
            (Kind::Index, vec![(Role::Object, span(&it.object)), (Role::Value, span(&it.expression))])
        }
        NewExpression(it) => {
            let arguments = it.arguments.iter().map(|argument| (Role::Argument, span(argument)));
            (Kind::New, arguments.chain([(Role::Callee, span(&it.callee))]).collect())
        }
        ArrayExpression(_) => (Kind::List, Vec::new()),
        ObjectExpression(_) => (Kind::Map, Vec::new()),
        ObjectProperty(it) if it.shorthand => (Kind::Pair, Vec::new()),
        ObjectProperty(it) => (Kind::Pair, vec![(Role::Name, span(&it.key)), (Role::Value, span(&it.value))]),
        IdentifierReference(_) | BindingIdentifier(_) | IdentifierName(_) | ThisExpression(_) => {
            (Kind::Name, Vec::new())
        }
        StringLiteral(_) => (Kind::String, Vec::new()),
        NumericLiteral(_) | BigIntLiteral(_) => (Kind::Number, Vec::new()),
        BooleanLiteral(it) => (if it.value { Kind::True } else { Kind::False }, Vec::new()),
        NullLiteral(_) => (Kind::Null, Vec::new()),
        TSTypeAnnotation(_) | TSTypeParameterInstantiation(_) | TSTypeParameterDeclaration(_) => {
            (Kind::Type, Vec::new())
        }
        _ => (Kind::Other, Vec::new()),
    }
}
