//! Every export form of a module, down to the name and what it stands for.

use std::collections::HashSet;

use oxc_ast::ast::*;

use super::bindings::{Binding, Bindings, declared};
use super::commonjs::{self, Export};
use super::members::Describer;
use super::span;
use crate::syntax::facts::{Shape, Sketch};

pub fn gather<'a>(program: &'a Program<'a>, commonjs: &[Export<'a>], sketch: &mut Sketch) {
    let needs_bindings = sketch.detailed() || !commonjs.is_empty();
    let scope = &if needs_bindings { Bindings::of(&program.body) } else { Bindings::default() };
    let mut describer = Describer { scope, sketch, depth: 0 };
    describer.exports("", &program.body, program.source_type.is_typescript_definition());
    for export in commonjs {
        match *export {
            Export::Whole(value) => describer.whole(value),
            Export::Named { name, at, value } => {
                describer.top(name, at as usize, |it| value.map(|value| it.value(name, value)))
            }
        }
    }
    describer.types_in_signatures();
}

impl<'a> Describer<'a, '_, '_> {
    /// Exports `name`, and lets `describe` add its signatures and members.
    fn top<T>(&mut self, name: &str, at: usize, describe: impl FnOnce(&mut Self) -> T) {
        self.sketch.symbol(name, self.depth == 0, at, Shape::Value);
        if self.sketch.detailed() {
            describe(self);
        }
    }

    /// In `ambient` code a declaration needs no `export`.
    pub fn exports(&mut self, prefix: &str, body: &'a [Statement<'a>], ambient: bool) {
        let explicit =
            |it: &Statement| matches!(it, Statement::ExportNamedDeclaration(_) | Statement::TSExportAssignment(_));
        let ambient = ambient && !body.iter().any(explicit);
        let named = |name: &str| format!("{prefix}{name}");
        for statement in body {
            let at = span(statement).start;
            match statement {
                Statement::ExportDeclaration(it) => self.declaration(prefix, &it.declaration, ambient),
                Statement::ExportNamedDeclaration(it) => {
                    for specifier in &it.specifiers {
                        let name = named(&specifier.exported.name());
                        self.top(&name, span(specifier).start, |this| {
                            this.local(&name, &specifier.local.name(), span(specifier).start)
                        });
                    }
                }
                Statement::ExportFromDeclaration(it) => {
                    for specifier in &it.specifiers {
                        self.alias(&named(&specifier.exported.name()), span(specifier).start);
                    }
                }
                Statement::ExportAllDeclaration(it) => match &it.exported {
                    Some(name) => self.alias(&named(&name.name()), at),
                    None => self.alias(&named(&format!("* from {}", it.source.value)), at),
                },
                Statement::ExportDefaultDeclaration(it) => {
                    let name = &named("default");
                    self.top(name, at, |this| match &it.declaration {
                        ExportDefaultDeclarationKind::FunctionDeclaration(it) => {
                            this.binding(name, Binding::Function(it), at, ambient)
                        }
                        ExportDefaultDeclarationKind::ClassDeclaration(it) => {
                            this.binding(name, Binding::Class(it), at, ambient)
                        }
                        ExportDefaultDeclarationKind::TSInterfaceDeclaration(it) => {
                            this.binding(name, Binding::Interface(it), at, ambient)
                        }
                        other => other.as_expression().into_iter().for_each(|value| this.value(name, value)),
                    });
                }
                Statement::TSExportAssignment(it) => self.whole(&it.expression),
                Statement::TSNamespaceExportDeclaration(it) => self.alias(&named(&it.id.name), at),
                Statement::TSGlobalDeclaration(it) => self.block(&named("global"), at, &it.body.body),
                Statement::TSExternalModuleDeclaration(it) => {
                    self.block(
                        &named(&format!("module {}", it.id.value)),
                        at,
                        it.body.as_ref().map_or(&[], |block| &block.body),
                    );
                }
                _ => statement
                    .as_declaration()
                    .filter(|_| ambient)
                    .into_iter()
                    .for_each(|it| self.declaration(prefix, it, true)),
            }
        }
    }

    fn alias(&mut self, name: &str, at: usize) {
        self.sketch.symbol(name, self.depth == 0, at, Shape::Alias);
    }

    fn block(&mut self, name: &str, at: usize, body: &'a [Statement<'a>]) {
        self.top(name, at, |this| this.deeper(|this| this.exports(&format!("{name}."), body, true)));
    }

    fn declaration(&mut self, prefix: &str, declaration: &'a Declaration<'a>, ambient: bool) {
        for (id, binding) in declared(declaration) {
            let (name, at) = (format!("{prefix}{}", id.name), span(id).start);
            self.top(&name, at, |this| {
                this.binding(&name, binding, at, ambient);
                let scope = this.scope;
                for attached in scope.get(&name).iter().filter(|it| matches!(it, Binding::Attached(..))) {
                    this.binding(&name, *attached, at, ambient);
                }
            });
        }
    }

    /// `module.exports = value`: an object's properties are the exports, and anything else is `default`.
    fn whole(&mut self, value: &'a Expression<'a>) {
        let at = span(value).start;
        let mut value = Self::unwrapped(value);
        if let Some(id) = value.get_identifier_reference()
            && let [Binding::Variable(variable), attached @ ..] = self.scope.get(&id.name)
            && let Some(object @ Expression::ObjectExpression(_)) = variable.init.as_ref().map(Self::unwrapped)
        {
            value = object;
            for binding in attached {
                if let Binding::Attached(name, value) = *binding {
                    self.top(name, span(value).start, |this| this.value(name, value));
                }
            }
        }
        match value {
            Expression::ObjectExpression(object) => {
                for property in &object.properties {
                    let name = self.property_name(property);
                    self.top(&name, span(property).start, |this| this.property(&name, property));
                }
            }
            _ => match commonjs::required(value) {
                Some(module) => self.alias(&format!("* from {module}"), at),
                None => self.top("default", at, |this| this.value("default", value)),
            },
        }
    }

    /// A private type that a public signature names is part of that signature.
    fn types_in_signatures(&mut self) {
        let (scope, mut seen, mut next) = (self.scope, HashSet::new(), 0);
        while let Some(symbol) = self.sketch.outline.api.get(next).filter(|_| self.sketch.detailed()) {
            next += 1;
            let Shape::Signature(text) = &symbol.shape else { continue };
            let words = text.split(|c: char| !c.is_alphanumeric() && !"_$".contains(c));
            let fresh: Vec<_> = words
                .filter(|word| !scope.exported.contains(word) && seen.insert(word.to_string()))
                .map(str::to_owned)
                .collect();
            for word in fresh {
                for &binding in scope.get(&word) {
                    match binding {
                        Binding::Interface(it) => self.binding(&word, binding, span(&it.id).start, false),
                        Binding::Type(it) => self.binding(&word, binding, span(&it.id).start, false),
                        _ => {}
                    }
                }
            }
        }
    }
}
