//! What each top-level name of a module or namespace stands for.

use std::collections::{HashMap, HashSet};

use oxc_ast::ast::*;

use super::commonjs;

#[derive(Clone, Copy)]
pub enum Binding<'a> {
    Function(&'a Function<'a>),
    Class(&'a Class<'a>),
    Variable(&'a VariableDeclarator<'a>),
    Interface(&'a TSInterfaceDeclaration<'a>),
    Type(&'a TSTypeAliasDeclaration<'a>),
    Enum(&'a TSEnumDeclaration<'a>),
    Namespace(&'a TSNamespaceDeclaration<'a>),
    /// One name out of a destructuring.
    Part,
    Import,
    /// `Name.member = value` or `Name.prototype.member = value`.
    Attached(&'a str, &'a Expression<'a>),
}

#[derive(Default)]
pub struct Bindings<'a> {
    by_name: HashMap<&'a str, Vec<Binding<'a>>>,
    /// Declared with `export` in front.
    pub exported: HashSet<&'a str>,
}

/// The names that a declaration introduces.
pub fn declared<'a>(declaration: &'a Declaration<'a>) -> Vec<(&'a BindingIdentifier<'a>, Binding<'a>)> {
    match declaration {
        Declaration::VariableDeclaration(it) => it.declarations.iter().flat_map(variables).collect(),
        Declaration::FunctionDeclaration(it) => it.id.iter().map(|id| (id, Binding::Function(it))).collect(),
        Declaration::ClassDeclaration(it) => it.id.iter().map(|id| (id, Binding::Class(it))).collect(),
        Declaration::TSTypeAliasDeclaration(it) => vec![(&it.id, Binding::Type(it))],
        Declaration::TSInterfaceDeclaration(it) => vec![(&it.id, Binding::Interface(it))],
        Declaration::TSEnumDeclaration(it) => vec![(&it.id, Binding::Enum(it))],
        Declaration::TSNamespaceDeclaration(it) => vec![(&it.id, Binding::Namespace(it))],
        Declaration::TSImportEqualsDeclaration(it) => vec![(&it.id, Binding::Import)],
        Declaration::TSExternalModuleDeclaration(_) | Declaration::TSGlobalDeclaration(_) => Vec::new(),
    }
}

fn variables<'a>(declarator: &'a VariableDeclarator<'a>) -> Vec<(&'a BindingIdentifier<'a>, Binding<'a>)> {
    let binding = match &declarator.id {
        _ if declarator.init.as_ref().and_then(commonjs::required).is_some() => Binding::Import,
        BindingPattern::BindingIdentifier(_) => Binding::Variable(declarator),
        _ => Binding::Part,
    };
    declarator.id.get_binding_identifiers().into_iter().map(|id| (id, binding)).collect()
}

impl<'a> Bindings<'a> {
    pub fn of(body: &'a [Statement<'a>]) -> Self {
        let mut bindings = Bindings::default();
        for statement in body {
            let found = match statement {
                Statement::ExportDeclaration(it) => {
                    let found = declared(&it.declaration);
                    bindings.exported.extend(found.iter().map(|(id, _)| id.name.as_str()));
                    found
                }
                Statement::ExportDefaultDeclaration(it) => match &it.declaration {
                    ExportDefaultDeclarationKind::FunctionDeclaration(it) => {
                        it.id.iter().map(|id| (id, Binding::Function(it))).collect()
                    }
                    ExportDefaultDeclarationKind::ClassDeclaration(it) => {
                        it.id.iter().map(|id| (id, Binding::Class(it))).collect()
                    }
                    _ => Vec::new(),
                },
                Statement::ImportDeclaration(it) => {
                    it.specifiers.iter().flatten().map(|it| (it.local(), Binding::Import)).collect()
                }
                Statement::ExpressionStatement(it) => {
                    bindings.attach(&it.expression);
                    Vec::new()
                }
                _ => statement.as_declaration().map(declared).unwrap_or_default(),
            };
            for (id, binding) in found {
                bindings.by_name.entry(id.name.as_str()).or_default().push(binding);
            }
        }
        bindings
    }

    fn attach(&mut self, expr: &'a Expression<'a>) -> Option<()> {
        let Expression::AssignmentExpression(assignment) = expr else { return None };
        let target = assignment.left.as_member_expression()?;
        let prototype =
            target.object().as_member_expression().filter(|it| it.static_property_name() == Some("prototype"));
        let owner = prototype.unwrap_or(target).object().get_identifier_reference()?;
        let binding = Binding::Attached(target.static_property_name()?, &assignment.right);
        self.by_name.entry(owner.name.as_str()).or_default().push(binding);
        Some(())
    }

    pub fn get(&self, name: &str) -> &[Binding<'a>] {
        self.by_name.get(name).map_or(&[], Vec::as_slice)
    }
}
