//! The exports that stand apart from any declaration, and the properties that are attached to one.

use oxc_ast::ast::*;

use super::metrics::key_name;
use super::{commonjs, purity, span};
use crate::syntax::survey::{Definition, Imported, Kind, Span, Visibility};
use crate::syntax::values::{Value, Word};

fn export(name: &str, extent: Span, group: Span) -> Definition {
    let (name, at) = (name.to_owned(), extent.start);
    Definition { name, at, extent, group, kind: Kind::Export, visibility: Visibility::Public, ..Definition::default() }
}

fn from(module: &str, name: &str, kind: ImportOrExportKind) -> Option<Box<Imported>> {
    Some(Box::new(Imported { module: module.to_owned(), name: Some(name.to_owned()), is_type_only: kind.is_type() }))
}

/// The value of a plain name. Any other export has no known type.
fn named(value: Option<&Expression>) -> Value {
    let name = value.and_then(Expression::get_identifier_reference);
    name.map_or(Value::Unknown, |it| Value::Read(Word::new(&it.name, span(it).start)))
}

/// For a statement at the top of a module.
pub fn gather<'a>(statement: &'a Statement<'a>, found: &mut Vec<Definition>) {
    let whole = span(statement);
    match statement {
        Statement::ExportNamedDeclaration(it) => {
            for entry in &it.specifiers {
                let value = Value::Read(Word::new(&entry.local.name(), span(entry).start));
                found.push(Definition { value, ..export(&entry.exported.name(), span(entry), whole.clone()) });
            }
        }
        Statement::ExportFromDeclaration(it) => {
            for entry in &it.specifiers {
                let import = from(&it.source.value, &entry.local.name(), it.export_kind);
                found.push(Definition { import, ..export(&entry.exported.name(), span(entry), whole.clone()) });
            }
        }
        Statement::ExportAllDeclaration(it) if let Some(name) = &it.exported => {
            let import = Some(Box::new(Imported { module: it.source.value.to_string(), ..Imported::default() }));
            found.push(Definition { import, ..export(&name.name(), whole.clone(), whole) });
        }
        Statement::ExportAllDeclaration(it) => {
            let import = from(&it.source.value, "*", it.export_kind);
            found.push(Definition { import, effect: true, ..export("*", whole.clone(), whole) });
        }
        Statement::ExportDefaultDeclaration(it) => {
            if let Some(Expression::Identifier(_)) = it.declaration.as_expression() {
                let value = named(it.declaration.as_expression());
                found.push(Definition { value, ..export("default", whole.clone(), whole) });
            }
        }
        Statement::ExpressionStatement(it) => {
            if let Expression::AssignmentExpression(assignment) = &it.expression {
                assigned(assignment, whole, found);
            }
        }
        _ => {}
    }
}

fn assigned<'a>(assignment: &'a AssignmentExpression<'a>, whole: Span, found: &mut Vec<Definition>) {
    let mut exports = Vec::new();
    commonjs::in_assignment(assignment, &mut exports);
    match exports.pop() {
        Some(commonjs::Export::Named { name, value: Some(value), .. }) if purity::is_pure(value) => {
            let kind = if value.is_function() { Kind::Function } else { Kind::Export };
            found.push(Definition { kind, value: named(Some(value)), ..export(name, whole.clone(), whole) });
        }
        Some(commonjs::Export::Whole(Expression::ObjectExpression(object))) => {
            let mut entries = Vec::new();
            for property in &object.properties {
                let ObjectPropertyKind::ObjectProperty(entry) = property else { return };
                let Some(name) = key_name(&entry.key).filter(|_| !entry.computed) else { return };
                let effect = !purity::is_pure(&entry.value);
                let value = named(Some(&entry.value));
                entries.push(Definition { effect, value, ..export(&name, span(&**entry), whole.clone()) });
            }
            found.extend(entries);
        }
        Some(_) => {}
        None => found.extend(attached(assignment, whole)),
    }
}

/// `Button.displayName = "Button"`, which lives and dies with `Button`.
fn attached(assignment: &AssignmentExpression, whole: Span) -> Option<Definition> {
    let target = assignment.left.as_member_expression()?;
    let owner = target.object().get_identifier_reference()?;
    let is_label = matches!(target.static_property_name()?, "displayName" | "propTypes" | "defaultProps");
    is_label.then(|| Definition {
        kind: Kind::Extension,
        visibility: Visibility::File,
        ..export(&owner.name, whole.clone(), whole)
    })
}
