//! The signatures and public members of whatever is exported.

use oxc_ast::ast::*;
use oxc_span::GetSpan;

use super::bindings::{Binding, Bindings};
use super::{commonjs, span};
use crate::syntax::facts::{Shape, Sketch};

/// How far names and nested members are followed.
const DEPTH: usize = 12;
/// Past this many symbols, names are no longer followed: objects that share each other multiply.
const SYMBOLS: usize = 100_000;

pub struct Describer<'a, 's, 't> {
    pub scope: &'s Bindings<'a>,
    pub sketch: &'s mut Sketch<'t>,
    pub depth: usize,
}

/// What all kinds of function have in common.
struct Callable<'a> {
    generics: Option<&'a TSTypeParameterDeclaration<'a>>,
    params: &'a FormalParameters<'a>,
    returns: Option<&'a TSTypeAnnotation<'a>>,
}

macro_rules! callable {
    ($it:expr) => {
        Callable { generics: $it.type_parameters.as_deref(), params: &$it.params, returns: $it.return_type.as_deref() }
    };
}

fn flags(words: &[(bool, &str)]) -> String {
    words.iter().filter(|(set, _)| *set).map(|(_, word)| format!("{word} ")).collect()
}

impl<'a> Describer<'a, '_, '_> {
    pub fn deeper(&mut self, describe: impl FnOnce(&mut Self)) {
        if self.depth < DEPTH {
            self.depth += 1;
            describe(self);
            self.depth -= 1;
        }
    }

    fn spell(&self, node: Option<&impl GetSpan>) -> String {
        node.map(|node| self.sketch.spell(span(node))).unwrap_or_default()
    }

    fn member(&mut self, name: &str, node: &impl GetSpan) {
        self.sketch.symbol(name, false, span(node).start, Shape::Value);
    }

    fn signature(&mut self, name: &str, node: &impl GetSpan, text: String) {
        self.sketch.symbol(name, false, span(node).start, Shape::Signature(text));
    }

    fn callable(&mut self, name: &str, lead: &str, it: Callable) {
        let rest = it.params.rest.iter().map(|rest| self.spell(Some(&**rest)));
        let params: Vec<_> = it.params.items.iter().map(|param| self.spell(Some(param))).chain(rest).collect();
        let text = format!("{lead}{}({}){}", self.spell(it.generics), params.join(", "), self.spell(it.returns));
        self.signature(name, it.params, text);
    }

    fn function(&mut self, name: &str, lead: &str, it: &'a Function<'a>) {
        self.callable(name, &(lead.to_owned() + &flags(&[(it.r#async, "async"), (it.generator, "*")])), callable!(it));
    }

    fn key(&self, key: &PropertyKey<'a>) -> String {
        key.static_name().map_or_else(|| format!("[{}]", &self.sketch.text[span(key)]), Into::into)
    }

    /// The expression without the wrappers that leave its interface as it is.
    pub fn unwrapped(value: &'a Expression<'a>) -> &'a Expression<'a> {
        let mut value = commonjs::final_value(value);
        while let Expression::CallExpression(call) = value
            && matches!(call.callee_name(), Some("freeze" | "seal" | "memo" | "forwardRef"))
            && let Some(inner) = call.arguments.first().and_then(Argument::as_expression)
        {
            value = commonjs::final_value(inner);
        }
        value
    }

    /// Describes the top-level `local` under the name `name`.
    pub fn local(&mut self, name: &str, local: &str, at: usize) {
        let scope = self.scope;
        if self.sketch.outline.api.len() < SYMBOLS {
            self.deeper(|this| scope.get(local).iter().for_each(|&binding| this.binding(name, binding, at, false)));
        }
    }

    pub fn binding(&mut self, name: &str, binding: Binding<'a>, at: usize, ambient: bool) {
        match binding {
            Binding::Function(it) => self.function(name, "", it),
            Binding::Class(it) => self.class(name, it),
            Binding::Variable(it) => {
                if let Some(annotation) = it.type_annotation.as_deref() {
                    self.signature(name, annotation, self.spell(Some(annotation)));
                }
                if let Some(value) = &it.init {
                    self.value(name, value);
                }
            }
            Binding::Interface(it) => {
                self.signature(name, &it.id, format!("type{}", self.spell(it.type_parameters.as_deref())));
                for base in &it.extends {
                    self.base(name, &base.type_name);
                }
                self.type_members(name, &it.body.body);
            }
            Binding::Type(it) => {
                self.signature(name, &it.id, format!("type{}", self.spell(it.type_parameters.as_deref())));
                self.type_alias(name, &it.type_annotation);
            }
            Binding::Enum(it) => {
                for variant in &it.body.members {
                    self.signature(
                        &format!("{name}.{}", variant.id.static_name()),
                        variant,
                        self.spell(variant.initializer.as_ref()),
                    );
                }
            }
            Binding::Namespace(it) => self.deeper(|this| match &it.body {
                TSNamespaceDeclarationBody::TSModuleBlock(block) => {
                    this.exports(&format!("{name}."), &block.body, ambient || it.declare)
                }
                TSNamespaceDeclarationBody::TSNamespaceDeclaration(inner) => {
                    this.binding(
                        &format!("{name}.{}", inner.id.name),
                        Binding::Namespace(inner),
                        at,
                        ambient || it.declare,
                    );
                }
            }),
            Binding::Attached(member, value) if !member.starts_with('_') => {
                let member = format!("{name}.{member}");
                self.member(&member, value);
                self.value(&member, value);
            }
            Binding::Import => self.sketch.symbol(name, false, at, Shape::Alias),
            Binding::Part | Binding::Attached(..) => {}
        }
    }

    pub fn value(&mut self, name: &str, value: &'a Expression<'a>) {
        match Self::unwrapped(value) {
            Expression::FunctionExpression(it) => self.function(name, "", it),
            Expression::ArrowFunctionExpression(it) => {
                self.callable(name, &flags(&[(it.r#async, "async")]), callable!(it))
            }
            Expression::ClassExpression(it) => self.class(name, it),
            Expression::Identifier(it) => self.local(name, &it.name, span(&**it).start),
            Expression::ObjectExpression(it) => self.deeper(|this| {
                for property in &it.properties {
                    let member = format!("{name}.{}", this.property_name(property));
                    this.member(&member, property);
                    this.property(&member, property);
                }
            }),
            _ => {}
        }
    }

    pub fn property_name(&self, property: &ObjectPropertyKind<'a>) -> String {
        match property {
            ObjectPropertyKind::ObjectProperty(it) => self.key(&it.key),
            ObjectPropertyKind::SpreadProperty(it) => {
                format!("* from {}", commonjs::required(&it.argument).unwrap_or(&self.sketch.text[span(&it.argument)]))
            }
        }
    }

    pub fn property(&mut self, name: &str, property: &'a ObjectPropertyKind<'a>) {
        match property {
            ObjectPropertyKind::ObjectProperty(it) => self.value(name, &it.value),
            ObjectPropertyKind::SpreadProperty(it) => self.value(name, &it.argument),
        }
    }

    /// Callers see what an unexported base provides, and not the base.
    fn base(&mut self, name: &str, base: &impl GetSpan) {
        let (scope, spelled) = (self.scope, self.spell(Some(base)));
        let hidden = scope
            .get(&spelled)
            .iter()
            .any(|it| matches!(it, Binding::Class(_) | Binding::Interface(_) | Binding::Type(_)));
        if hidden && !scope.exported.contains(spelled.as_str()) {
            self.local(name, &spelled, span(base).start);
        } else {
            self.member(&format!("{name}: {spelled}"), base);
        }
    }

    fn class(&mut self, name: &str, class: &'a Class<'a>) {
        self.signature(name, class, format!("class{}", self.spell(class.type_parameters.as_deref())));
        if let Some(base) = &class.heritage {
            self.base(name, &base.expression);
        }
        for element in &class.body.body {
            let Some(key) = element.property_key() else {
                if let ClassElement::TSIndexSignature(it) = element {
                    self.signature(&format!("{name}.[]"), element, self.spell(Some(&**it)));
                }
                continue;
            };
            let member = format!("{name}.{}", self.key(key));
            let lead = flags(&[
                (element.accessibility() == Some(TSAccessibility::Protected), "protected"),
                (element.r#static(), "static"),
            ]);
            let (annotation, value) = match element {
                ClassElement::MethodDefinition(it) if it.kind.is_constructor() => {
                    self.instance_fields(name, &it.value);
                    (None, None)
                }
                ClassElement::PropertyDefinition(it) => (it.type_annotation.as_deref(), it.value.as_ref()),
                ClassElement::AccessorProperty(it) => (it.type_annotation.as_deref(), it.value.as_ref()),
                _ => (None, None),
            };
            if key.is_private_identifier() || element.accessibility() == Some(TSAccessibility::Private) {
                continue;
            }
            self.member(&member, key);
            if let ClassElement::MethodDefinition(it) = element {
                let accessor = flags(&[
                    (it.kind == MethodDefinitionKind::Get, "get"),
                    (it.kind == MethodDefinitionKind::Set, "set"),
                ]);
                self.function(&member, &(lead + &accessor), &it.value);
            } else if annotation.is_some() || !lead.is_empty() {
                self.signature(&member, key, lead + &self.spell(annotation));
            }
            if let Some(value) = value.filter(|value| value.is_function()) {
                self.value(&member, value);
            }
        }
        // `this.x = …` in the constructor may set a field that is declared private.
        let private =
            class.body.body.iter().filter(|element| element.accessibility() == Some(TSAccessibility::Private));
        let private: Vec<_> =
            private.filter_map(ClassElement::property_key).map(|key| format!("{name}.{}", self.key(key))).collect();
        if !private.is_empty() {
            self.sketch.outline.api.retain(|symbol| !private.contains(&symbol.name));
        }
    }

    /// The `this.name = …` of a constructor.
    fn instance_fields(&mut self, name: &str, constructor: &'a Function<'a>) {
        for statement in constructor.body.iter().flat_map(|body| &body.statements) {
            if let Statement::ExpressionStatement(it) = statement
                && let Expression::AssignmentExpression(assignment) = &it.expression
                && let Some(target) = assignment.left.as_member_expression()
                && matches!(target.object(), Expression::ThisExpression(_))
                && let Some(field) = target.static_property_name().filter(|field| !field.starts_with('_'))
            {
                self.member(&format!("{name}.{field}"), target);
            }
        }
    }

    fn type_alias(&mut self, name: &str, it: &'a TSType<'a>) {
        match it {
            TSType::TSTypeLiteral(it) => self.type_members(name, &it.members),
            TSType::TSParenthesizedType(it) => self.type_alias(name, &it.type_annotation),
            TSType::TSIntersectionType(it) => it.types.iter().for_each(|part| self.type_alias(name, part)),
            // A union's parts are its variants, so they come and go like members.
            TSType::TSUnionType(it) => {
                for part in &it.types {
                    self.signature(name, part, self.spell(Some(part)));
                }
            }
            _ => self.signature(name, it, self.spell(Some(it))),
        }
    }

    fn type_members(&mut self, name: &str, members: &'a [TSSignature<'a>]) {
        for member in members {
            match member {
                TSSignature::TSPropertySignature(it) => {
                    let name = format!("{name}.{}", self.key(&it.key));
                    let lead = flags(&[(it.readonly, "readonly"), (it.optional, "optional")]);
                    match it.type_annotation.as_deref().map(|it| &it.type_annotation) {
                        Some(TSType::TSTypeLiteral(inner)) if self.depth < DEPTH => {
                            self.signature(&name, member, lead + "{}");
                            self.deeper(|this| this.type_members(&name, &inner.members));
                        }
                        other => self.signature(&name, member, lead + &self.spell(other)),
                    }
                }
                TSSignature::TSMethodSignature(it) => {
                    self.callable(
                        &format!("{name}.{}", self.key(&it.key)),
                        &flags(&[(it.optional, "optional")]),
                        callable!(it),
                    );
                }
                TSSignature::TSCallSignatureDeclaration(it) => self.callable(&format!("{name}.()"), "", callable!(it)),
                TSSignature::TSConstructSignatureDeclaration(it) => {
                    self.callable(&format!("{name}.new()"), "", callable!(it))
                }
                TSSignature::TSIndexSignature(_) => {
                    self.signature(&format!("{name}.[]"), member, self.spell(Some(member)))
                }
            }
        }
    }
}
