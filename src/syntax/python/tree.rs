//! Python's part of the shared tree.

use ruff_python_ast::visitor::source_order::{self, SourceOrderVisitor, TraversalSignal};
use ruff_python_ast::{AnyNodeRef, BoolOp, Expr, Parameters, Stmt, StmtIf, UnaryOp};

use super::{span, span_of};
use crate::syntax::survey::Span;
use crate::syntax::tree::{Builder, Kind, Role};

/// Stands for the parser's number where it has no node.
const BLOCK: u16 = u16::MAX;

#[derive(Default)]
struct Walker {
    builder: Builder,
    /// The next node is an annotation.
    is_type: bool,
}

pub fn build(module: &[Stmt]) -> Builder {
    let mut walker = Walker::default();
    walker.visit_body(module);
    walker.builder
}

/// Their children belong to the node above.
fn is_passed_over(node: AnyNodeRef) -> bool {
    matches!(node, AnyNodeRef::Arguments(_) | AnyNodeRef::Parameters(_))
}

impl Walker {
    /// Each `elif` becomes an `if` inside the one before.
    fn if_chain(&mut self, it: &StmtIf) {
        let clauses =
            it.elif_else_clauses.iter().map(|clause| (span(clause).start, clause.test.as_ref(), &clause.body));
        let clauses: Vec<_> = [(span(it).start, Some(&*it.test), &it.body)].into_iter().chain(clauses).collect();
        let depth = self.builder.depth();
        for (index, &(start, test, body)) in clauses.iter().enumerate() {
            if let Some(test) = test {
                let mut roles = vec![(Role::Condition, span(test)), (Role::Then, span_of(body))];
                match clauses.get(index + 1) {
                    Some((next, Some(_), _)) => roles.push((Role::Else, *next..span(it).end)),
                    Some((_, None, otherwise)) => roles.push((Role::Else, span_of(otherwise))),
                    None => {}
                }
                self.builder.open(Kind::If, BLOCK, start..span(it).end, roles);
                self.visit_expr(test);
            }
            self.visit_body(body);
        }
        while self.builder.depth() > depth {
            self.builder.close();
        }
    }
}

impl<'a> SourceOrderVisitor<'a> for Walker {
    fn enter_node(&mut self, node: AnyNodeRef<'a>) -> TraversalSignal {
        if !is_passed_over(node) {
            let (kind, roles) =
                if std::mem::take(&mut self.is_type) { (Kind::Type, Vec::new()) } else { classify(node) };
            self.builder.open(kind, node.kind() as u16, span(node), roles);
        }
        TraversalSignal::Traverse
    }

    fn leave_node(&mut self, node: AnyNodeRef<'a>) {
        if !is_passed_over(node) {
            self.builder.close();
        }
    }

    fn visit_stmt(&mut self, stmt: &'a Stmt) {
        match stmt {
            Stmt::If(it) => self.if_chain(it),
            _ => source_order::walk_stmt(self, stmt),
        }
    }

    fn visit_body(&mut self, body: &'a [Stmt]) {
        if !body.is_empty() || self.builder.depth() == 0 {
            self.builder.open(Kind::Block, BLOCK, span_of(body), Vec::new());
            source_order::walk_body(self, body);
            self.builder.close();
        }
    }

    fn visit_annotation(&mut self, expr: &'a Expr) {
        self.is_type = true;
        self.visit_expr(expr);
    }

    fn visit_parameter_with_default(&mut self, it: &'a ruff_python_ast::ParameterWithDefault) {
        let mut roles = vec![(Role::Name, span(it.name()))];
        roles.extend(it.annotation().map(|annotation| (Role::Type, span(annotation))));
        roles.extend(it.default().map(|default| (Role::Value, span(default))));
        self.builder.open(Kind::Parameter, BLOCK, span(it), roles);
        self.visit_identifier(it.name());
        if let Some(annotation) = it.annotation() {
            self.visit_annotation(annotation);
        }
        if let Some(default) = it.default() {
            self.visit_expr(default);
        }
        self.builder.close();
    }
}

fn classify(node: AnyNodeRef) -> (Kind, Vec<(Role, Span)>) {
    use AnyNodeRef::*;
    let optional = |role, expr: Option<&Expr>| Vec::from_iter(expr.map(|expr| (role, span(expr))));
    match node {
        StmtFunctionDef(it) => {
            let own = vec![(Role::Name, span(&it.name)), (Role::Body, span_of(&it.body))];
            (
                Kind::Function,
                [own, optional(Role::Type, it.returns.as_deref()), parameters(Some(&it.parameters))].concat(),
            )
        }
        ExprLambda(it) => {
            (Kind::Lambda, [parameters(it.parameters.as_deref()), optional(Role::Body, Some(&it.body))].concat())
        }
        Parameter(it) => (Kind::Spread, vec![(Role::Name, span(&it.name))]),
        ExprStarred(it) => (Kind::Spread, optional(Role::Value, Some(&it.value))),
        Keyword(it) => match &it.arg {
            Some(name) => (Kind::NamedArgument, vec![(Role::Name, span(name)), (Role::Value, span(&it.value))]),
            None => (Kind::Spread, optional(Role::Value, Some(&it.value))),
        },
        StmtClassDef(it) => (Kind::Class, vec![(Role::Name, span(&it.name)), (Role::Body, span_of(&it.body))]),
        StmtImport(_) | StmtImportFrom(_) => (Kind::Import, Vec::new()),
        StmtFor(it) => (
            Kind::Loop,
            vec![(Role::Target, span(&*it.target)), (Role::Value, span(&*it.iter)), (Role::Body, span_of(&it.body))],
        ),
        StmtWhile(it) => (Kind::Loop, vec![(Role::Condition, span(&*it.test)), (Role::Body, span_of(&it.body))]),
        StmtMatch(it) => (Kind::Switch, optional(Role::Value, Some(&it.subject))),
        MatchCase(it) => (Kind::Case, vec![(Role::Body, span_of(&it.body))]),
        StmtTry(it) => (Kind::Try, vec![(Role::Body, span_of(&it.body))]),
        ExceptHandlerExceptHandler(it) => (Kind::Catch, vec![(Role::Body, span_of(&it.body))]),
        StmtReturn(it) => (Kind::Return, optional(Role::Value, it.value.as_deref())),
        StmtRaise(it) => (Kind::Throw, optional(Role::Value, it.exc.as_deref())),
        StmtBreak(_) => (Kind::Break, Vec::new()),
        StmtContinue(_) => (Kind::Continue, Vec::new()),
        StmtPass(_) => (Kind::Empty, Vec::new()),
        StmtExpr(it) if it.value.is_string_literal_expr() => (Kind::Empty, Vec::new()),
        StmtExpr(it) => (Kind::Statement, optional(Role::Value, Some(&it.value))),
        StmtAssign(it) if let [target] = &it.targets[..] => {
            (Kind::Assign, vec![(Role::Target, span(target)), (Role::Value, span(&*it.value))])
        }
        StmtAnnAssign(it) if let Some(value) = &it.value => {
            let roles = [(Role::Target, &it.target), (Role::Type, &it.annotation), (Role::Value, value)];
            (Kind::Assign, roles.map(|(role, expr)| (role, span(&**expr))).to_vec())
        }
        ExprCall(it) => {
            let arguments = it.arguments.args.iter().map(span).chain(it.arguments.keywords.iter().map(span));
            (Kind::Call, arguments.map(|it| (Role::Argument, it)).chain([(Role::Callee, span(&*it.func))]).collect())
        }
        ExprAttribute(it) => (Kind::Member, vec![(Role::Object, span(&*it.value)), (Role::Name, span(&it.attr))]),
        ExprIf(it) => {
            let roles = [(Role::Condition, &it.test), (Role::Then, &it.body), (Role::Else, &it.orelse)];
            (Kind::Conditional, roles.map(|(role, expr)| (role, span(&**expr))).to_vec())
        }
        ExprBoolOp(it) => {
            let role = |index| if index == 0 { Role::Left } else { Role::Right };
            let roles = it.values.iter().enumerate().map(|(index, value)| (role(index), span(value))).collect();
            (if it.op == BoolOp::And { Kind::And } else { Kind::Or }, roles)
        }
        ExprBinOp(it) => (Kind::Binary, vec![(Role::Left, span(&*it.left)), (Role::Right, span(&*it.right))]),
        ExprCompare(it) if let [right] = &it.comparators[..] => {
            (Kind::Binary, vec![(Role::Left, span(&*it.left)), (Role::Right, span(right))])
        }
        ExprUnaryOp(it) if it.op == UnaryOp::Not => (Kind::Not, optional(Role::Value, Some(&it.operand))),
        ExprUnaryOp(it) => (Kind::Unary, optional(Role::Value, Some(&it.operand))),
        ExprAwait(it) => (Kind::Unary, optional(Role::Value, Some(&it.value))),
        ExprSubscript(it) => (Kind::Index, vec![(Role::Object, span(&*it.value)), (Role::Value, span(&*it.slice))]),
        ExprList(_) | ExprTuple(_) | ExprSet(_) => (Kind::List, Vec::new()),
        ExprName(_) | Identifier(_) => (Kind::Name, Vec::new()),
        ExprStringLiteral(_) | ExprBytesLiteral(_) => (Kind::String, Vec::new()),
        ExprNumberLiteral(_) => (Kind::Number, Vec::new()),
        ExprBooleanLiteral(it) => (if it.value { Kind::True } else { Kind::False }, Vec::new()),
        ExprNoneLiteral(_) => (Kind::Null, Vec::new()),
        _ => (Kind::Other, Vec::new()),
    }
}

fn parameters(parameters: Option<&Parameters>) -> Vec<(Role, Span)> {
    parameters.into_iter().flat_map(Parameters::iter).map(|parameter| (Role::Parameter, span(parameter))).collect()
}
