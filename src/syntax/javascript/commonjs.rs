//! The CommonJS export forms, wherever they stand: UMD wrappers put them inside functions.

use oxc_ast::ast::*;

pub enum Export<'a> {
    /// `module.exports = value`, or an object that is merged into it.
    Whole(&'a Expression<'a>),
    /// `exports.name = value`; with no value where a property descriptor defines it.
    Named { name: &'a str, at: u32, value: Option<&'a Expression<'a>> },
}

fn is_module_exports(member: &MemberExpression) -> bool {
    member.object().is_specific_id("module") && member.static_property_name() == Some("exports")
}

fn is_exports(expr: &Expression) -> bool {
    expr.is_specific_id("exports") || expr.as_member_expression().is_some_and(is_module_exports)
}

/// Whether it is `module.exports`, or a member of that.
pub fn is_export(target: &MemberExpression) -> bool {
    is_module_exports(target) || is_exports(target.object())
}

/// The value at the end of `a = b = value`.
pub fn final_value<'a>(mut expr: &'a Expression<'a>) -> &'a Expression<'a> {
    while let Expression::AssignmentExpression(inner) = expr.get_inner_expression() {
        expr = &inner.right;
    }
    expr.get_inner_expression()
}

pub fn in_assignment<'a>(it: &'a AssignmentExpression<'a>, found: &mut Vec<Export<'a>>) {
    let Some(target) = it.left.as_member_expression() else { return };
    if is_module_exports(target) {
        found.push(Export::Whole(&it.right));
    } else if is_exports(target.object())
        && let Some(name) = target.static_property_name().filter(|name| *name != "__esModule")
    {
        found.push(Export::Named { name, at: it.span.start, value: Some(&it.right) });
    }
}

pub fn in_call<'a>(it: &'a CallExpression<'a>, found: &mut Vec<Export<'a>>) {
    let [first, _, ..] = &it.arguments[..] else { return };
    let Some(callee) = it.callee.as_member_expression().filter(|callee| callee.object().is_specific_id("Object"))
    else {
        return;
    };
    if !first.as_expression().is_some_and(is_exports) {
        return;
    }
    let mut rest = it.arguments[1..].iter().filter_map(Argument::as_expression);
    match callee.static_property_name() {
        Some("assign" | "defineProperties") => found.extend(rest.map(Export::Whole)),
        Some("defineProperty") => {
            if let Some(Expression::StringLiteral(name)) = rest.next()
                && name.value != "__esModule"
            {
                found.push(Export::Named { name: name.value.as_str(), at: it.span.start, value: None });
            }
        }
        _ => {}
    }
}

/// The module in `require("module")`.
pub fn required<'a>(expr: &Expression<'a>) -> Option<&'a str> {
    let Expression::CallExpression(call) = expr.get_inner_expression() else { return None };
    match &call.arguments[..] {
        [Argument::StringLiteral(module)] if call.callee.is_specific_id("require") => Some(module.value.as_str()),
        _ => None,
    }
}
