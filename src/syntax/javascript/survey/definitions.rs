//! Declarations, imports and class members, as definitions.

use oxc_ast::ast::*;
use oxc_ast_visit::Visit;

use super::Walker;
use crate::syntax::javascript::metrics::key_name;
use crate::syntax::javascript::{commonjs, purity, span};
use crate::syntax::survey::{Caller, Definition, How, Imported, Kind, Level, Span, Visibility};
use crate::syntax::surveyor::is_word;
use crate::syntax::tables::frameworks::fits_any;
use crate::syntax::values::{Holder, Value};

impl Walker<'_, '_> {
    pub(super) fn declare(&mut self, id: &BindingIdentifier, node: Span, definition: Definition) -> usize {
        let export = self.export.take();
        let visibility = if export.is_some() { Visibility::Public } else { Visibility::File };
        let extent = export.unwrap_or(node);
        self.declared = span(id).start;
        // Inside `declare global` and its like, it adds to what somebody else has declared.
        let is_augmenting = self.surveyor.context.frozen && self.surveyor.level() == Level::Local;
        self.surveyor.define(Definition {
            name: id.name.to_string(),
            at: self.declared,
            extent,
            visibility,
            effect: definition.effect || is_augmenting,
            ..definition
        })
    }

    pub(super) fn marks(&self, decorators: &[Decorator]) -> Definition {
        let marks: Vec<_> = decorators.iter().map(|it| self.source(&it.expression).to_owned()).collect();
        Definition { called_by: self.surveyor.table.registrar(&marks), marks, ..Definition::default() }
    }

    pub(super) fn import(
        &mut self,
        local: &BindingIdentifier,
        extent: Span,
        group: Span,
        module: &str,
        name: Option<&str>,
    ) {
        if let Some(name) = name {
            self.surveyor.mention(name, extent.start, How::Import(module.into()));
        }
        let import =
            Some(Box::new(Imported { module: module.to_owned(), name: name.map(str::to_owned), is_type_only: false }));
        let member = name.filter(|name| *name != "default").unwrap_or_default();
        self.imports.insert(local.name.to_string(), format!("{module}:{member}"));
        let effect = self.in_try || local.name == "_";
        self.declare(local, extent, Definition { group, kind: Kind::Import, import, effect, ..Definition::default() });
    }

    /// At the top of a module, some libraries' functions are known only to make a value.
    fn is_pure(&self, value: &Expression) -> bool {
        let is_known = |root: &str, path: &[&str]| {
            let Some(imported) = self.imports.get(root) else {
                return path.is_empty() && self.pure_functions.contains(root);
            };
            let spelled = format!("{imported}.{}", path.join(".")).replace(":.", ":");
            let may_throw = path.iter().any(|name| name.contains("arse") || name.starts_with("validate"));
            !may_throw && fits_any(&self.surveyor.table.pure_calls, spelled.trim_end_matches('.'))
        };
        purity::is_pure(value) || (self.surveyor.level() == Level::Module && purity::is_declarative(value, &is_known))
    }

    pub(super) fn declarator<'a>(&mut self, it: &VariableDeclarator<'a>, declaration: &VariableDeclaration<'a>) {
        let group = self.export.clone().unwrap_or(span(declaration));
        let (exported, scope) = (self.export.take().is_some(), self.surveyor.context.scope);
        if declaration.kind.is_var() {
            self.surveyor.context.scope = self.function_scope;
        }
        let first = self.surveyor.definitions.len();
        // The variable of a loop has a source already.
        let outer = self.surveyor.context.source;
        let junction = outer.unwrap_or_else(|| self.surveyor.junction());
        self.surveyor.context.source = Some(junction);
        let init = it.init.as_ref().map(Expression::get_inner_expression);
        let module = init.and_then(commonjs::required);
        let member = init
            .and_then(Expression::as_member_expression)
            .and_then(|it| Some((commonjs::required(it.object())?, it.static_property_name()?)));
        match (&it.id, module, member) {
            (BindingPattern::BindingIdentifier(id), Some(module), _) => {
                self.import(id, span(it), group.clone(), module, None)
            }
            (BindingPattern::BindingIdentifier(id), _, Some((module, name))) => {
                self.import(id, span(it), group.clone(), module, Some(name))
            }
            (BindingPattern::BindingIdentifier(id), ..) => {
                // `for (const x of …)` needs its variable, and `using` disposes of its value.
                let is_loop_variable = init.is_none()
                    && ["of ", "in "]
                        .iter()
                        .any(|word| self.surveyor.text[group.end..].trim_start_matches(' ').starts_with(word));
                let effect = is_loop_variable
                    || declaration.kind.is_using()
                    || declaration.declare
                    || !init.is_none_or(|value| self.is_pure(value));
                self.declare(id, span(it), Definition { group: group.clone(), effect, ..Definition::default() });
                if let Some(annotation) = &it.type_annotation {
                    self.surveyor.declare_type(self.source(&annotation.type_annotation));
                } else if let Some(init) = it.init.as_ref().filter(|_| declaration.kind.is_const()) {
                    self.surveyor.definitions[first].value = self.value(init);
                }
            }
            (BindingPattern::ObjectPattern(pattern), Some(module), _)
                if pattern.rest.is_none()
                    && pattern.properties.iter().all(|it| it.value.is_binding_identifier() && !it.computed) =>
            {
                for property in &pattern.properties {
                    let (Some(id), Some(name)) = (property.value.get_binding_identifier(), key_name(&property.key))
                    else {
                        continue;
                    };
                    self.import(id, span(property), group.clone(), module, Some(&name));
                }
            }
            (pattern, ..) => {
                self.visit_binding_pattern(pattern);
                if exported && declaration.declarations.len() == 1 {
                    self.free_entries(pattern, init, first, &group);
                }
            }
        }
        for definition in self.surveyor.definitions[first..].iter_mut().filter(|_| exported) {
            definition.visibility = Visibility::Public;
        }
        (self.surveyor.context.scope, self.surveyor.context.source) = (scope, outer);
        self.flowing_to(Some(junction), |this| {
            if it.id.is_binding_identifier() && this.surveyor.level() == Level::Module {
                this.surveyor.context.owner = Some(first);
            }
            if let Some(annotation) = &it.type_annotation {
                this.visit_ts_type_annotation(annotation);
            }
            if let Some(init) = &it.init {
                if init.is_function() && it.id.is_binding_identifier() {
                    this.function = Some(first);
                }
                this.visit_expression(init);
            }
        });
        self.export = exported.then_some(group);
    }

    pub(super) fn class_member<'a>(&mut self, element: &ClassElement<'a>) {
        let (key, decorators, accessibility, kind, effect) = match element {
            ClassElement::MethodDefinition(it) => {
                (&it.key, &it.decorators, it.accessibility, Kind::Function, it.kind.is_constructor())
            }
            ClassElement::PropertyDefinition(it) => (
                &it.key,
                &it.decorators,
                it.accessibility,
                Kind::Variable,
                !it.value.as_ref().is_none_or(purity::is_pure),
            ),
            _ => return,
        };
        let Some(name) = key_name(key) else { return };
        let visibility = match accessibility {
            _ if key.is_private_identifier() => Visibility::File,
            // Nothing enforces it, and tests get round it.
            Some(TSAccessibility::Private) => Visibility::Package,
            // Whoever is handed the object may call the rest.
            _ => Visibility::Public,
        };
        let (name, at, extent) = (name.into_owned(), span(key).start, span(element));
        let mut definition = Definition { name, at, extent, kind, visibility, effect, ..self.marks(decorators) };
        if self.surveyor.table.hooks.contains(&definition.name) {
            definition.called_by = Some(Caller::Runtime);
        }
        let index = self.surveyor.define(definition);
        match element {
            ClassElement::MethodDefinition(it) => {
                self.parameter_properties(&it.value.params, index);
                self.function = Some(index);
            }
            ClassElement::PropertyDefinition(it) => self.describe_field(it, index),
            _ => {}
        }
        self.surveyor.context.owner = Some(index);
    }

    /// The names of `export const { a, b } = value` can go one by one. If making the value may do more, the last has to stay.
    fn free_entries(&mut self, pattern: &BindingPattern, value: Option<&Expression>, first: usize, statement: &Span) {
        let BindingPattern::ObjectPattern(object) = pattern else { return };
        if object.rest.is_some() || !object.properties.iter().all(|it| it.value.is_binding_identifier() && !it.computed)
        {
            return;
        }
        let is_name = |it: &Expression| self.source(it).chars().all(|c| is_word(c) || c == '.');
        let is_idle = value.is_some_and(|it| is_name(it) || purity::is_pure(it));
        let count = object.properties.len() - usize::from(!is_idle && !object.properties.is_empty());
        for (definition, entry) in self.surveyor.definitions[first..].iter_mut().zip(&object.properties).take(count) {
            (definition.kind, definition.effect, definition.extent) = (Kind::Variable, false, span(entry));
            definition.group = if is_idle { statement.clone() } else { span(pattern) };
        }
        if let Some(last) = self.surveyor.definitions[first..].last_mut().filter(|_| !is_idle) {
            last.group = span(pattern);
        }
    }

    fn describe_field(&mut self, field: &PropertyDefinition, index: usize) {
        self.surveyor.flow_to(Some(Holder::Definition(index as u32)));
        if let Some(annotation) = &field.type_annotation {
            self.surveyor.declare_type(self.source(&annotation.type_annotation));
        } else if let Some(value) = &field.value {
            self.surveyor.definitions[index].value = if field.readonly { self.value(value) } else { Value::Unknown };
            self.function = value.is_function().then_some(index);
        }
    }

    /// `constructor(private cart: Cart)` declares a field too.
    fn parameter_properties(&mut self, parameters: &FormalParameters, constructor: usize) {
        for (position, parameter) in parameters.items.iter().enumerate() {
            let Some(id) = parameter.pattern.get_binding_identifier().filter(|_| parameter.has_modifier()) else {
                continue;
            };
            let source = Holder::Parameter(constructor as u32, u8::try_from(position).ok());
            self.fed_by(Some(source), |this| this.surveyor.bind(&id.name, span(id).start, 0, Kind::Variable));
            if let Some(annotation) = &parameter.type_annotation {
                self.surveyor.declare_type(self.source(&annotation.type_annotation));
            }
        }
    }

    /// A member can go by itself only if all have values of their own, so that none is numbered by its place.
    pub(super) fn enum_members(&mut self, body: &TSEnumBody) {
        let has_literal = |it: &TSEnumMember| it.initializer.as_ref().is_some_and(Expression::is_literal);
        let effect = body.members.len() < 2 || !body.members.iter().all(has_literal);
        self.surveyor.open_scope(Level::Member);
        for member in &body.members {
            let (name, extent) = (member.id.static_name().to_string(), span(member));
            let (at, visibility) = (extent.start, Visibility::Public);
            self.surveyor.define(Definition { name, at, extent, visibility, effect, ..Definition::default() });
        }
    }
}
