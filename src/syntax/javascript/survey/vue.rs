//! The methods, computed values and props of a Vue component. They are members of no type.

use oxc_ast::ast::*;

use crate::syntax::javascript::metrics::key_name;
use crate::syntax::javascript::span;
use crate::syntax::survey::{Definition, Kind, Level, Visibility};
use crate::syntax::surveyor::{Surveyor, words};

pub fn define_members(program: &Program, surveyor: &mut Surveyor) {
    for statement in &program.body {
        match statement {
            Statement::ExportDefaultDeclaration(export) => {
                let Some(value) = export.declaration.as_expression() else { continue };
                if let Some(options) = object(value).or_else(|| argument_of("defineComponent", value)) {
                    define_options(options, surveyor);
                }
            }
            Statement::ExpressionStatement(it) => {
                if let Some(props) = argument_of("defineProps", &it.expression) {
                    define_props(props, "props", surveyor);
                }
            }
            Statement::VariableDeclaration(declaration) => {
                for declarator in &declaration.declarations {
                    if let Some(variable) = declarator.id.get_binding_identifier()
                        && let Some(props) = declarator.init.as_ref().and_then(|it| argument_of("defineProps", it))
                    {
                        define_props(props, &variable.name, surveyor);
                    }
                }
            }
            _ => {}
        }
    }
}

fn object<'e, 'a>(value: &'e Expression<'a>) -> Option<&'e ObjectExpression<'a>> {
    match value.get_inner_expression() {
        Expression::ObjectExpression(object) => Some(object),
        _ => None,
    }
}

fn argument_of<'e, 'a>(function: &str, value: &'e Expression<'a>) -> Option<&'e ObjectExpression<'a>> {
    let Expression::CallExpression(call) = value else { return None };
    if !call.callee.is_specific_id(function) {
        return None;
    }
    object(call.arguments.first()?.as_expression()?)
}

fn define_options(options: &ObjectExpression, surveyor: &mut Surveyor) {
    for option in options.properties.iter().filter_map(ObjectPropertyKind::as_property) {
        let Some(entries) = object(&option.value) else { continue };
        match key_name(&option.key).as_deref() {
            Some("methods" | "computed") => define_entries(entries, Kind::Function, surveyor),
            Some("props") => define_props(entries, "props", surveyor),
            // A watcher reads the member that its key names.
            Some("watch") => {
                for entry in entries.properties.iter().filter_map(ObjectPropertyKind::as_property) {
                    surveyor.member(&key_name(&entry.key).unwrap_or_default(), span(entry).start, "", false);
                }
            }
            _ => {}
        }
    }
}

/// Code that hands on `variable` as a whole may read any prop, so then none is a definition.
fn define_props(props: &ObjectExpression, variable: &str, surveyor: &mut Surveyor) {
    let text = surveyor.text;
    let is_whole = |(at, word): (usize, &str)| {
        let rest = &text[at + word.len()..];
        (word == variable || word == "props") && !rest.starts_with(['.', ':']) && !rest.starts_with(" = defineProps")
    };
    if !words(text).any(is_whole) {
        define_entries(props, Kind::Variable, surveyor);
    }
}

fn define_entries(entries: &ObjectExpression, kind: Kind, surveyor: &mut Surveyor) {
    let outer = surveyor.context;
    surveyor.open_scope(Level::Member);
    for entry in entries.properties.iter().filter_map(ObjectPropertyKind::as_property) {
        let Some(name) = key_name(&entry.key) else { continue };
        // `v-model` sets these without naming them.
        let effect = entry.computed || matches!(&*name, "modelValue" | "modelModifiers" | "value");
        let (name, at, extent) = (name.into_owned(), span(&entry.key).start, span(entry));
        let visibility = Visibility::Public;
        surveyor.define(Definition { name, at, extent, kind, visibility, effect, ..Definition::default() });
    }
    surveyor.context = outer;
}
