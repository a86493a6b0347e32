//! Decisions as ESLint's `complexity` rule counts them. The same pass notes imports and CommonJS exports.

use std::borrow::Cow;

use oxc_ast::AstKind;
use oxc_ast::ast::*;
use oxc_ast_visit::{Visit, walk};
use oxc_span::GetSpan;
use oxc_syntax::scope::ScopeFlags;

use super::commonjs;
use crate::syntax::limits::{self, Unmeasurable};
use crate::syntax::tally::Tally;

#[derive(Default)]
pub struct Counted<'a> {
    pub tally: Tally,
    pub imports: Vec<String>,
    pub commonjs: Vec<commonjs::Export<'a>>,
    wants_imports: bool,
    /// The name that its surroundings give to the function, class or object that starts at this offset.
    given: Option<(u32, Cow<'a, str>)>,
    depth: usize,
    too_deep: bool,
}

pub fn count<'a>(program: &Program<'a>, wants_imports: bool) -> Result<Counted<'a>, Unmeasurable> {
    let mut counted = Counted { wants_imports, ..Counted::default() };
    counted.visit_program(program);
    if counted.too_deep { Err(Unmeasurable::TooDeep) } else { Ok(counted) }
}

impl<'a> Counted<'a> {
    fn descend(&mut self, visit: impl FnOnce(&mut Self)) {
        self.too_deep |= self.depth >= limits::DEPTH;
        if !self.too_deep {
            self.depth += 1;
            visit(self);
            self.depth -= 1;
        }
    }

    fn give(&mut self, value: Option<&Expression<'a>>, name: impl FnOnce() -> Option<Cow<'a, str>>) {
        use Expression::{ArrowFunctionExpression, ClassExpression, FunctionExpression};
        if let Some(value @ (ArrowFunctionExpression(_) | FunctionExpression(_) | ClassExpression(_))) =
            value.map(Expression::get_inner_expression)
        {
            self.given = name().map(|name| (value.span().start, name));
        }
    }

    fn name(&mut self, own: Option<&BindingIdentifier<'a>>, start: u32) -> Option<Cow<'a, str>> {
        let given = self.given.take_if(|(at, _)| *at == start).map(|(_, name)| name);
        own.map(|id| id.name.as_str().into()).or(given)
    }

    fn function(&mut self, own: Option<&BindingIdentifier<'a>>, node: Span, visit: impl FnOnce(&mut Self)) {
        let name = self.name(own, node.start);
        let outer = self.tally.enter_function(name.as_deref(), node.start as usize, node.end as usize);
        let mark = self.tally.push_name(name.as_deref());
        visit(self);
        self.tally.pop_name(mark);
        self.tally.leave(outer);
    }
}

/// A member's name, `#private` ones too.
pub fn key_name<'a>(key: &PropertyKey<'a>) -> Option<Cow<'a, str>> {
    match key {
        PropertyKey::PrivateIdentifier(it) => Some(format!("#{}", it.name).into()),
        _ => key.static_name(),
    }
}

impl<'a> Visit<'a> for Counted<'a> {
    // Inlined into each walker, where the kind is a constant and the match folds away.
    #[inline(always)]
    fn enter_node(&mut self, kind: AstKind<'a>) {
        let decides = match kind {
            AstKind::CatchClause(_)
            | AstKind::ConditionalExpression(_)
            | AstKind::LogicalExpression(_)
            | AstKind::ForStatement(_)
            | AstKind::ForInStatement(_)
            | AstKind::ForOfStatement(_)
            | AstKind::IfStatement(_)
            | AstKind::WhileStatement(_)
            | AstKind::DoWhileStatement(_)
            | AstKind::AssignmentPattern(_)
            | AstKind::AssignmentTargetWithDefault(_) => true,
            AstKind::FormalParameter(it) => it.initializer.is_some(),
            AstKind::AssignmentTargetPropertyIdentifier(it) => it.init.is_some(),
            AstKind::SwitchCase(it) => it.test.is_some(),
            AstKind::StaticMemberExpression(it) => it.optional,
            AstKind::ComputedMemberExpression(it) => it.optional,
            AstKind::PrivateFieldExpression(it) => it.optional,
            AstKind::CallExpression(it) => {
                commonjs::in_call(it, &mut self.commonjs);
                it.optional
            }
            AstKind::AssignmentExpression(it) => {
                commonjs::in_assignment(it, &mut self.commonjs);
                self.give(Some(&it.right), || it.left.get_identifier_name().map(Cow::from));
                it.operator.is_logical()
            }
            _ => false,
        };
        if decides {
            self.tally.decide(1);
        }
    }

    fn visit_statement(&mut self, it: &Statement<'a>) {
        use Statement::*;
        let nests = matches!(
            it,
            IfStatement(_)
                | ForStatement(_)
                | ForInStatement(_)
                | ForOfStatement(_)
                | WhileStatement(_)
                | DoWhileStatement(_)
                | SwitchStatement(_)
                | TryStatement(_)
        );
        if nests {
            self.tally.deepen();
        }
        self.descend(|this| walk::walk_statement(this, it));
        if nests {
            self.tally.surface();
        }
    }

    fn visit_if_statement(&mut self, it: &IfStatement<'a>) {
        self.tally.decide(1);
        self.visit_expression(&it.test);
        self.visit_statement(&it.consequent);
        match &it.alternate {
            Some(Statement::IfStatement(chained)) => self.descend(|this| this.visit_if_statement(chained)),
            other => other.iter().for_each(|alternate| self.visit_statement(alternate)),
        }
    }

    fn visit_expression(&mut self, it: &Expression<'a>) {
        self.descend(|this| walk::walk_expression(this, it));
    }

    fn visit_ts_type(&mut self, it: &TSType<'a>) {
        self.descend(|this| walk::walk_ts_type(this, it));
    }

    fn visit_binding_pattern(&mut self, it: &BindingPattern<'a>) {
        self.descend(|this| walk::walk_binding_pattern(this, it));
    }

    fn visit_jsx_child(&mut self, it: &JSXChild<'a>) {
        self.descend(|this| walk::walk_jsx_child(this, it));
    }

    fn visit_function(&mut self, it: &Function<'a>, flags: ScopeFlags) {
        if it.body.is_some() {
            self.function(it.id.as_ref(), it.span, |this| walk::walk_function(this, it, flags));
        }
    }

    fn visit_arrow_function_expression(&mut self, it: &ArrowFunctionExpression<'a>) {
        self.function(None, it.span, |this| walk::walk_arrow_function_expression(this, it));
    }

    fn visit_class(&mut self, it: &Class<'a>) {
        let name = self.name(it.id.as_ref(), it.span.start);
        let mark = self.tally.push_name(name.as_deref());
        walk::walk_class(self, it);
        self.tally.pop_name(mark);
    }

    fn visit_class_element(&mut self, it: &ClassElement<'a>) {
        match it {
            ClassElement::MethodDefinition(method) => {
                self.given = key_name(&method.key).map(|name| (method.value.span.start, name))
            }
            ClassElement::PropertyDefinition(field) => self.give(field.value.as_ref(), || key_name(&field.key)),
            _ => {}
        }
        // Field initialisers and static blocks are in no function.
        let outer = self.tally.enter_outside();
        walk::walk_class_element(self, it);
        self.tally.leave(outer);
    }

    fn visit_object_property(&mut self, it: &ObjectProperty<'a>) {
        self.give(Some(&it.value), || key_name(&it.key));
        walk::walk_object_property(self, it);
    }

    fn visit_variable_declarator(&mut self, it: &VariableDeclarator<'a>) {
        self.give(it.init.as_ref(), || it.id.get_identifier_name().map(|name| name.as_str().into()));
        if self.wants_imports && it.init.as_ref().and_then(commonjs::required).is_some() {
            self.imports.extend(it.id.get_binding_identifiers().iter().map(|id| id.name.to_string()));
        }
        walk::walk_variable_declarator(self, it);
    }

    fn visit_import_declaration(&mut self, it: &ImportDeclaration<'a>) {
        if self.wants_imports {
            self.imports.extend(it.specifiers.iter().flatten().map(|specifier| specifier.local().name.to_string()));
        }
    }
}
