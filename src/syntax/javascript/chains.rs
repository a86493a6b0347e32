//! The links of an optional chain such as `a?.b.c?.(d)`, and where a probe can tell that one was followed.

use oxc_ast::ast::{CallExpression, Expression, MemberExpression};

use super::span;
use crate::syntax::survey::Span;

pub struct Link<'e, 'a> {
    /// The object, or the callee.
    pub before: &'e Expression<'a>,
    /// `None` for a link without `?.`.
    pub guard: Option<Guard>,
}

/// What shows that the chain went on after a `?.`.
pub enum Guard {
    /// This value was present.
    Value(Span),
    /// This argument was evaluated.
    Argument(Span),
    /// Nothing does: a method that is handed through a probe loses its `this`.
    Hidden,
}

impl Guard {
    pub fn probe(self) -> Option<(Span, &'static str)> {
        match self {
            Guard::Value(span) => Some((span, "present")),
            Guard::Argument(span) => Some((span, "expression")),
            Guard::Hidden => None,
        }
    }
}

impl<'e, 'a> Link<'e, 'a> {
    pub fn of(expression: &'e Expression<'a>) -> Option<Self> {
        match expression {
            Expression::CallExpression(call) => Some(Link::of_call(call)),
            Expression::TSNonNullExpression(inner) => Link::of(&inner.expression),
            _ => expression.as_member_expression().map(Link::of_member),
        }
    }

    pub fn of_member(member: &'e MemberExpression<'a>) -> Self {
        Link { before: member.object(), guard: member.optional().then(|| Guard::Value(span(member.object()))) }
    }

    pub fn of_call(call: &'e CallExpression<'a>) -> Self {
        let guard = match call.arguments.first() {
            _ if call.callee.is_identifier_reference() => Guard::Value(span(&call.callee)),
            Some(argument) if !argument.is_spread() => Guard::Argument(span(argument)),
            _ => Guard::Hidden,
        };
        Link { before: &call.callee, guard: call.optional.then_some(guard) }
    }
}
