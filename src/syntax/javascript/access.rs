//! Which names are called, written or loaded, and which get past the type checker.

use oxc_ast::AstKind;
use oxc_ast::ast::{Argument, AssignmentExpression, AssignmentTarget, Expression, TSType};

use super::span;
use crate::syntax::survey::Access;
use crate::syntax::surveyor::Surveyor;

fn is_cast_to_any(expression: &Expression) -> bool {
    matches!(expression.without_parentheses(), Expression::TSAsExpression(it) if matches!(it.type_annotation, TSType::TSAnyKeyword(_)))
}

pub fn note_write(assignment: &AssignmentExpression, surveyor: &mut Surveyor) {
    match &assignment.left {
        _ if !assignment.operator.is_assign() => {}
        AssignmentTarget::AssignmentTargetIdentifier(name) => surveyor.note(span(&**name).start, Access::Write),
        AssignmentTarget::StaticMemberExpression(member) => surveyor.note(span(&member.property).start, Access::Write),
        _ => {}
    }
}

pub fn note(node: AstKind, surveyor: &mut Surveyor) {
    match node {
        AstKind::ImportExpression(it) => surveyor.note(span(it).start, Access::Load),
        AstKind::CallExpression(it) => {
            match &it.callee {
                Expression::Identifier(name) if name.name == "require" => surveyor.note(span(it).start, Access::Load),
                Expression::Identifier(name) => surveyor.note(span(&**name).start, Access::Call),
                Expression::StaticMemberExpression(member) => surveyor.note(span(&member.property).start, Access::Call),
                _ => {}
            }
            // As `spyOn(cart as any, "total")`.
            if let [object, Argument::StringLiteral(name), ..] = &it.arguments[..]
                && object.as_expression().is_some_and(is_cast_to_any)
            {
                surveyor.note(span(&**name).start + 1, Access::Untyped);
            }
        }
        AstKind::StaticMemberExpression(it) if is_cast_to_any(&it.object) => {
            surveyor.note(span(&it.property).start, Access::Untyped);
        }
        AstKind::ComputedMemberExpression(it) if it.expression.is_string_literal() => {
            surveyor.note(span(&it.expression).start + 1, Access::Untyped);
        }
        _ => {}
    }
}
