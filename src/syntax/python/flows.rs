//! What Python expressions give, and which decorators only wrap.

use ruff_python_ast::{Expr, Stmt, StmtFunctionDef};

use super::span;
use crate::syntax::surveyor::Surveyor;
use crate::syntax::values::Value;

pub fn value(expr: &Expr, surveyor: &mut Surveyor) -> Value {
    match expr {
        Expr::Name(it) => surveyor.read(&it.id, span(it).start),
        Expr::Attribute(it) => surveyor.read(&it.attr, span(&it.attr).start),
        Expr::Call(it) if it.func.as_name_expr().is_some_and(|name| name.id == "super") => Value::Super,
        Expr::Call(it) => value(&it.func, surveyor).called(),
        Expr::Await(it) => value(&it.value, surveyor),
        Expr::NoneLiteral(_) => Value::Nothing,
        Expr::List(_) | Expr::Dict(_) | Expr::Set(_) | Expr::Tuple(_) | Expr::FString(_) => Value::BuiltIn,
        Expr::ListComp(_) | Expr::DictComp(_) | Expr::SetComp(_) => Value::BuiltIn,
        _ if expr.is_literal_expr() => Value::BuiltIn,
        _ => Value::Unknown,
    }
}

/// Whether, as a decorator or as a maker of one, it does nothing but return a wrapper.
pub fn only_wraps(function: &StmtFunctionDef) -> bool {
    let is_docstring = |stmt: &&Stmt| stmt.as_expr_stmt().is_some_and(|it| it.value.is_string_literal_expr());
    let body: Vec<_> = function.body.iter().skip_while(is_docstring).collect();
    let [Stmt::FunctionDef(inner), Stmt::Return(end)] = body[..] else { return false };
    let returns_inner = end.value.as_deref().and_then(Expr::as_name_expr).is_some_and(|it| it.id == inner.name.id);
    let is_wraps = |callee: &Expr| match callee {
        Expr::Name(name) => name.id == "wraps",
        Expr::Attribute(member) => &member.attr == "wraps",
        _ => false,
    };
    let mut decorators = inner.decorator_list.iter();
    let is_plain = decorators.all(|it| it.expression.as_call_expr().is_some_and(|call| is_wraps(&call.func)));
    let is_wrapper = inner.parameters.vararg.is_some() || !inner.decorator_list.is_empty();
    returns_inner && is_plain && (is_wrapper || only_wraps(inner))
}
