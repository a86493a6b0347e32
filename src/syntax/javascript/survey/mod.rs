//! Walks a JavaScript or TypeScript file for its survey: scopes and sites here, and the rest in the modules below.

mod definitions;
mod flows;
mod uses;
pub mod vue;

use std::cell::Cell;
use std::collections::{HashMap, HashSet};

use oxc_ast::AstKind;
use oxc_ast::ast::*;
use oxc_ast_visit::{Visit, walk};
use oxc_syntax::scope::{ScopeFlags, ScopeId};

use super::chains::Link;
use super::{access, commonjs, exports, purity, span};
use crate::syntax::survey::{Access, Cause, Definition, How, Kind, Level, Part, Span, Visibility};
use crate::syntax::surveyor::{Lookup, Surveyor};
use crate::syntax::values::Holder;

struct Walker<'a, 's> {
    surveyor: &'s mut Surveyor<'a>,
    /// The scopes to go back to, each with the function scope that `var` had there.
    scopes: Vec<(usize, usize)>,
    function_scope: usize,
    /// The `export` statement whose declaration comes next.
    export: Option<Span>,
    /// Where the name of the declaration that was just defined stands.
    declared: usize,
    in_try: bool,
    has_jsx: bool,
    /// Without module syntax, the top level is global.
    is_module: bool,
    uses_commonjs: bool,
    /// By local name, what is imported: `react:memo`, or `react:` for the whole module.
    imports: HashMap<String, String>,
    /// The functions at the top whose calls only make a value.
    pure_functions: HashSet<String>,
    /// The definition that names the function which comes next, as a method or a variable does.
    function: Option<usize>,
}

pub fn walk<'a>(program: &'a Program<'a>, surveyor: &mut Surveyor) {
    surveyor.header = program.hashbang.as_ref().map_or(0, |it| (span(it).end + 1).min(surveyor.text.len()));
    let is_module = program.source_type.is_module() || program.source_type.is_commonjs();
    let mut walker = Walker {
        surveyor,
        scopes: Vec::new(),
        function_scope: 0,
        export: None,
        declared: usize::MAX,
        in_try: false,
        has_jsx: false,
        is_module,
        uses_commonjs: false,
        imports: HashMap::new(),
        pure_functions: program.body.iter().filter_map(pure_function).collect(),
        function: None,
    };
    walker.surveyor.context.frozen = program.source_type.is_typescript_definition();
    walker.visit_statements(&program.body);
    let Walker { has_jsx, is_module, uses_commonjs, .. } = walker;
    // Code that asks whether CommonJS is there also runs as a plain script.
    let asks = || ["typeof module", "typeof exports", "typeof require"].iter().any(|it| surveyor.text.contains(it));
    let is_module = is_module || (uses_commonjs && !asks());
    for comment in &program.comments {
        uses::types_in_comment(span(&comment.span), surveyor);
    }
    surveyor.idle_statements.extend(program.body.iter().filter(|it| only_exports(it)).map(span));
    for statement in &program.body {
        exports::gather(statement, &mut surveyor.exports);
    }
    if has_jsx {
        // What the compiler may call for a tag.
        for factory in ["React", "h", "Fragment", "jsx"] {
            surveyor.mention(factory, 0, How::Macro);
        }
    }
    for definition in surveyor.definitions.iter_mut().filter(|it| it.level == Level::Module && it.owner.is_none()) {
        if program.source_type.is_typescript_definition() && definition.kind != Kind::Import {
            definition.visibility = Visibility::Public;
        } else if !is_module {
            (definition.visibility, definition.ambient) = (definition.visibility.max(Visibility::Project), true);
        }
    }
}

fn pure_function(statement: &Statement) -> Option<String> {
    let declaration = match statement {
        Statement::ExportDeclaration(export) => &export.declaration,
        _ => statement.as_declaration()?,
    };
    match declaration {
        Declaration::FunctionDeclaration(it) if purity::is_pure_function(it) => Some(it.id.as_ref()?.name.to_string()),
        _ => None,
    }
}

fn only_exports<'a>(statement: &'a Statement<'a>) -> bool {
    match statement {
        Statement::ExportNamedDeclaration(_)
        | Statement::ExportFromDeclaration(_)
        | Statement::ExportAllDeclaration(_) => true,
        Statement::ExpressionStatement(it) => {
            let mut exports = Vec::new();
            if let Expression::AssignmentExpression(assignment) = &it.expression {
                commonjs::in_assignment(assignment, &mut exports);
            }
            !exports.is_empty()
        }
        _ => false,
    }
}

impl<'t> Walker<'t, '_> {
    fn source(&self, node: &impl oxc_span::GetSpan) -> &'t str {
        &self.surveyor.text[span(node)]
    }

    fn nested(&mut self, visit: impl FnOnce(&mut Self)) {
        let outer = (self.surveyor.context, self.in_try);
        visit(self);
        (self.surveyor.context, self.in_try) = outer;
    }

    fn site(&mut self, span: Span, part: Part, probe: Option<(Span, &'static str)>, visit: impl FnOnce(&mut Self)) {
        self.nested(|this| {
            this.surveyor.open_site(span, part, probe);
            visit(this);
        });
    }

    /// An expression that may not run when the one around it does.
    fn arm<'a>(&mut self, expr: &Expression<'a>) {
        self.site(span(expr), Part::Expression, Some((span(expr), "expression")), |this| this.visit_expression(expr));
    }

    /// A block with no statement to speak for it gets a probe of its own.
    fn block(&mut self, span: Span, is_empty: bool, visit: impl FnOnce(&mut Self)) {
        let end = span.end - usize::from(self.surveyor.text[span.clone()].ends_with('}'));
        self.site(span, Part::Block, is_empty.then_some((end..end, "statement")), visit);
    }

    fn constant_branch<'a>(&mut self, it: &IfStatement<'a>) {
        let Some(truth) = purity::truth(&it.test) else { return };
        let arms = [Some(&it.consequent), it.alternate.as_ref()];
        let (live, dead) = (arms[usize::from(!truth)], arms[usize::from(truth)]);
        let inside = |statement: &Statement| match statement {
            // Declarations need the block's scope.
            Statement::BlockStatement(block) if !block.body.iter().any(Statement::is_declaration) => {
                block.body.first().zip(block.body.last()).map(|(first, last)| span(first).start..span(last).end)
            }
            _ => Some(span(statement)),
        };
        if !dead.is_some_and(purity::is_hoisted) {
            self.surveyor.unreachable(span(it), live.and_then(inside), Cause::ConstantCondition);
        }
    }

    /// `form` is how a probe can go before it.
    fn statement<'a>(&mut self, it: &Statement<'a>, form: &'static str) {
        let outer = (self.surveyor.context.sink, self.surveyor.context.source);
        self.surveyor.flow_to(match it {
            Statement::ReturnStatement(_) => self.surveyor.context.returns,
            Statement::ExportDefaultDeclaration(_) | Statement::TSExportAssignment(_) => Some(Holder::Exports),
            _ => None,
        });
        let declaration = match it {
            Statement::ExportDeclaration(export) => Some(&export.declaration),
            _ => it.as_declaration(),
        };
        let is_default_declaration =
            matches!(it, Statement::ExportDefaultDeclaration(it) if !it.declaration.is_expression());
        match it {
            Statement::BlockStatement(block) => {
                self.block(span(it), block.body.is_empty(), |this| walk::walk_statement(this, it))
            }
            // These do not run, and overloads must stay together.
            _ if is_default_declaration
                || declaration.is_some_and(|it| !matches!(it, Declaration::VariableDeclaration(_))) =>
            {
                self.nested(|this| walk::walk_statement(this, it));
            }
            _ => self.site(span(it), Part::Statement, Some((span(it), form)), |this| walk::walk_statement(this, it)),
        }
        (self.surveyor.context.sink, self.surveyor.context.source) = outer;
    }

    /// What an anonymous function returns goes where the function itself does.
    fn enter_function(&mut self) {
        let named = self.function.map(|index| Holder::Definition(index as u32));
        self.surveyor.context.returns = named.or(self.surveyor.context.sink);
        self.surveyor.flow_to(self.surveyor.context.returns);
    }
}

impl<'a> Visit<'a> for Walker<'_, '_> {
    fn enter_scope(&mut self, flags: ScopeFlags, _: &Cell<Option<ScopeId>>) {
        self.scopes.push((self.surveyor.context.scope, self.function_scope));
        self.surveyor.open_scope(Level::Local);
        if flags.is_var() {
            self.function_scope = self.surveyor.context.scope;
        }
    }

    fn leave_scope(&mut self) {
        (self.surveyor.context.scope, self.function_scope) = self.scopes.pop().unwrap_or_default();
    }

    fn enter_node(&mut self, kind: AstKind<'a>) {
        self.note_uses(kind);
    }

    fn visit_statements(&mut self, statements: &oxc_allocator::Vec<'a, Statement<'a>>) {
        let mut ended = false;
        for statement in statements {
            if ended && !purity::is_hoisted(statement) && !matches!(statement, Statement::EmptyStatement(_)) {
                self.surveyor.unreachable(span(statement), None, Cause::Jump);
            }
            self.statement(statement, "statement");
            ended |= purity::ends_flow(statement);
        }
    }

    fn visit_statement(&mut self, it: &Statement<'a>) {
        self.statement(it, "body");
    }

    fn visit_labeled_statement(&mut self, it: &LabeledStatement<'a>) {
        // Nothing may come between a label and its loop.
        walk::walk_statement(self, &it.body);
    }

    fn visit_if_statement(&mut self, it: &IfStatement<'a>) {
        self.constant_branch(it);
        walk::walk_if_statement(self, it);
    }

    fn visit_try_statement(&mut self, it: &TryStatement<'a>) {
        self.in_try = true;
        self.block(span(&*it.block), it.block.body.is_empty(), |this| this.visit_block_statement(&it.block));
        if let Some(handler) = &it.handler {
            self.block(span(&**handler), handler.body.body.is_empty(), |this| this.visit_catch_clause(handler));
        }
        if let Some(finalizer) = &it.finalizer {
            self.block(span(&**finalizer), finalizer.body.is_empty(), |this| this.visit_block_statement(finalizer));
        }
    }

    fn visit_switch_case(&mut self, it: &SwitchCase<'a>) {
        self.block(span(it), it.consequent.is_empty(), |this| walk::walk_switch_case(this, it));
    }

    fn visit_function_body(&mut self, it: &FunctionBody<'a>) {
        let is_empty = it.statements.iter().all(|it| matches!(it, Statement::FunctionDeclaration(_)));
        self.block(span(it), is_empty, |this| this.visit_statements(&it.statements));
    }

    fn visit_conditional_expression(&mut self, it: &ConditionalExpression<'a>) {
        self.visit_expression(&it.test);
        self.arm(&it.consequent);
        self.arm(&it.alternate);
    }

    /// What follows a `?.` runs only if what stands before it is present.
    fn visit_chain_expression(&mut self, it: &ChainExpression<'a>) {
        let mut link = match &it.expression {
            ChainElement::CallExpression(call) => Some(Link::of_call(call)),
            ChainElement::TSNonNullExpression(inner) => Link::of(&inner.expression),
            member => member.as_member_expression().map(Link::of_member),
        };
        while let Some(Link { before, guard }) = link {
            if let Some(guard) = guard {
                self.site(span(before).end..span(it).end, Part::Expression, guard.probe(), |_| {});
            }
            link = Link::of(before);
        }
        walk::walk_chain_expression(self, it);
    }

    fn visit_logical_expression(&mut self, it: &LogicalExpression<'a>) {
        self.visit_expression(&it.left);
        self.arm(&it.right);
    }

    fn visit_assignment_expression(&mut self, it: &AssignmentExpression<'a>) {
        access::note_write(it, self.surveyor);
        let sink = self.assigned_to(it);
        self.flowing_to(Some(sink), |this| {
            if it.operator.is_logical() { this.arm(&it.right) } else { this.visit_expression(&it.right) }
        });
    }

    fn visit_for_of_statement(&mut self, it: &ForOfStatement<'a>) {
        self.enter_scope(ScopeFlags::empty(), &it.scope_id);
        let junction = Some(self.surveyor.junction());
        self.fed_by(junction, |this| this.visit_for_statement_left(&it.left));
        self.flowing_to(junction, |this| this.visit_expression(&it.right));
        self.visit_statement(&it.body);
        self.leave_scope();
    }

    fn visit_yield_expression(&mut self, it: &YieldExpression<'a>) {
        self.flowing_to(self.surveyor.context.returns, |this| walk::walk_yield_expression(this, it));
    }

    fn visit_binary_expression(&mut self, it: &BinaryExpression<'a>) {
        self.flowing_to(None, |this| walk::walk_binary_expression(this, it));
    }

    fn visit_static_member_expression(&mut self, it: &StaticMemberExpression<'a>) {
        self.note_uses(AstKind::StaticMemberExpression(self.alloc(it)));
        self.receiver(&it.object, &it.property);
    }

    fn visit_private_field_expression(&mut self, it: &PrivateFieldExpression<'a>) {
        self.note_uses(AstKind::PrivateFieldExpression(self.alloc(it)));
        self.receiver(&it.object, &it.field);
    }

    fn visit_call_expression(&mut self, it: &CallExpression<'a>) {
        self.note_uses(AstKind::CallExpression(self.alloc(it)));
        if let Some(types) = &it.type_arguments {
            self.visit_ts_type_parameter_instantiation(types);
        }
        self.call(&it.callee, &it.arguments);
    }

    fn visit_new_expression(&mut self, it: &NewExpression<'a>) {
        if let Some(types) = &it.type_arguments {
            self.visit_ts_type_parameter_instantiation(types);
        }
        self.call(&it.callee, &it.arguments);
    }

    fn visit_jsx_opening_element(&mut self, it: &JSXOpeningElement<'a>) {
        self.flowing_to(None, |this| this.tag(it));
    }

    /// `keyof typeof Colour` names all members of an enum, as its value does.
    fn visit_ts_type_query(&mut self, it: &TSTypeQuery<'a>) {
        walk::walk_ts_type_query(self, it);
        self.surveyor.note(span(&it.expr_name).start, Access::Read);
    }

    fn visit_ts_enum_body(&mut self, it: &TSEnumBody<'a>) {
        self.nested(|this| {
            this.enum_members(it);
            walk::walk_ts_enum_body(this, it);
        });
    }

    fn visit_formal_parameters(&mut self, it: &FormalParameters<'a>) {
        let (function, caller) = (self.function.take(), self.surveyor.context.sink);
        let source = |position| function.map(|index| Holder::Parameter(index as u32, position)).or(caller);
        for (position, parameter) in it.items.iter().enumerate() {
            self.fed_by(source(u8::try_from(position).ok()), |this| this.visit_formal_parameter(parameter));
        }
        if let Some(rest) = &it.rest {
            self.fed_by(source(None), |this| this.visit_formal_parameter_rest(rest));
        }
    }

    fn visit_assignment_pattern(&mut self, it: &AssignmentPattern<'a>) {
        self.visit_binding_pattern(&it.left);
        self.flowing_to(self.surveyor.context.source, |this| this.arm(&it.right));
    }

    /// An entry of `{ a, b }` can go by itself, unless a `...rest` would gain it.
    fn visit_object_pattern(&mut self, it: &ObjectPattern<'a>) {
        for property in &it.properties {
            self.visit_binding_property(property);
            let is_plain = property.shorthand && property.value.is_binding_identifier();
            if is_plain
                && it.rest.is_none()
                && it.properties.len() > 1
                && let Some(definition) = self.surveyor.definitions.last_mut().filter(|it| it.level == Level::Local)
            {
                definition.effect = false;
            }
        }
        if let Some(rest) = &it.rest {
            self.visit_binding_rest_element(rest);
        }
    }

    fn visit_decorator(&mut self, it: &Decorator<'a>) {
        self.nested(|this| {
            this.surveyor.context.strings_are_code = true;
            this.surveyor.flow_to(None);
            let function = this.function.take();
            this.visit_expression(&it.expression);
            this.function = function;
        });
    }

    fn visit_formal_parameter(&mut self, it: &FormalParameter<'a>) {
        self.visit_decorators(&it.decorators);
        self.visit_binding_pattern(&it.pattern);
        if let Some(annotation) = it.type_annotation.as_ref().filter(|_| it.pattern.is_binding_identifier()) {
            self.surveyor.declare_type(self.source(&annotation.type_annotation));
        }
        self.surveyor.flow_to(self.surveyor.context.source);
        if let Some(annotation) = &it.type_annotation {
            self.visit_ts_type_annotation(annotation);
        }
        if let Some(default) = &it.initializer {
            self.arm(default);
        }
    }

    fn visit_function(&mut self, it: &Function<'a>, flags: ScopeFlags) {
        self.nested(|this| {
            if let Some(id) = it.id.as_ref().filter(|_| !it.is_expression()) {
                let definition = Definition { kind: Kind::Function, effect: it.declare, ..Definition::default() };
                this.surveyor.context.owner = Some(this.declare(id, span(it), definition));
                this.function = this.surveyor.context.owner;
            }
            let named = this.function.map(|index| &mut this.surveyor.definitions[index]);
            let is_method = named.as_ref().is_some_and(|it| it.level == Level::Member);
            if let Some((function, annotation)) =
                named.filter(|it| it.kind == Kind::Function).zip(it.return_type.as_ref())
            {
                let spelled = &this.surveyor.text[span(&annotation.type_annotation)];
                function.declared_type = this.surveyor.table.type_name(spelled).map(str::to_owned);
            }
            this.surveyor.context.has_this = is_method;
            this.enter_function();
            (this.export, this.in_try) = (None, false);
            if it.body.is_some() {
                this.surveyor.open_site(span(it), Part::Declaration, None);
            }
            walk::walk_function(this, it, flags);
        });
    }

    fn visit_arrow_function_expression(&mut self, it: &ArrowFunctionExpression<'a>) {
        self.site(span(it), Part::Expression, None, |this| {
            this.enter_function();
            walk::walk_arrow_function_expression(this, it);
        });
    }

    fn visit_arrow_function_body(&mut self, it: &ArrowFunctionBody<'a>) {
        match it.as_expression() {
            Some(body) => self.arm(body),
            None => walk::walk_arrow_function_body(self, it),
        }
    }

    fn visit_class(&mut self, it: &Class<'a>) {
        self.nested(|this| {
            let extended = it.heritage.iter().map(|base| this.source(&base.expression));
            let implemented = it.implements.iter().map(|interface| this.source(&interface.expression));
            let bases = extended.chain(implemented).map(str::to_owned).collect();
            let effect = it.declare || !purity::is_pure_class(it);
            let is_loose = !it.declare && purity::only_decorates(it);
            let definition = Definition { kind: Kind::Type, bases, effect, is_loose, ..this.marks(&it.decorators) };
            match &it.id {
                Some(id) if it.is_declaration() => {
                    this.surveyor.context.owner = Some(this.declare(id, span(it), definition))
                }
                _ => {
                    this.surveyor.open_scope(Level::Local);
                    let (name, at) = ("class".to_owned(), span(it).start);
                    let anonymous =
                        Definition { name, at, extent: span(it), effect: true, is_loose: false, ..definition };
                    this.surveyor.context.owner = Some(this.surveyor.define(anonymous));
                    this.surveyor.this();
                }
            }
            this.surveyor.flow_to(None);
            this.export = None;
            walk::walk_class(this, it);
        });
    }

    fn visit_class_body(&mut self, it: &ClassBody<'a>) {
        let outer = self.surveyor.context.scope;
        self.surveyor.open_scope(Level::Member);
        for element in &it.body {
            self.nested(|this| {
                this.surveyor.context.has_this = true;
                this.class_member(element);
                this.surveyor.context.scope = outer;
                match element {
                    ClassElement::MethodDefinition(it) if it.value.body.is_some() => {
                        this.surveyor.open_site(span(element), Part::Declaration, None)
                    }
                    ClassElement::PropertyDefinition(field)
                        if let Some(value) = field.value.as_ref().filter(|it| !it.is_literal()) =>
                    {
                        this.surveyor.open_site(span(element), Part::Statement, Some((span(value), "expression")));
                    }
                    _ => {}
                }
                walk::walk_class_element(this, element);
                this.function = None;
            });
        }
        self.surveyor.context.scope = outer;
    }

    fn visit_variable_declaration(&mut self, it: &VariableDeclaration<'a>) {
        for declarator in &it.declarations {
            self.declarator(declarator, it);
        }
        self.export = None;
    }

    fn visit_declaration(&mut self, it: &Declaration<'a>) {
        let typed = |effect| Definition { kind: Kind::Type, effect, ..Definition::default() };
        self.nested(|this| {
            let owner = match it {
                Declaration::TSTypeAliasDeclaration(alias) => {
                    Some(this.declare(&alias.id, span(it), Definition { is_alias: true, ..typed(false) }))
                }
                Declaration::TSInterfaceDeclaration(interface) => {
                    let bases = interface.extends.iter().map(|base| this.source(&base.type_name).to_owned()).collect();
                    let definition = Definition { bases, is_interface: true, ..typed(this.surveyor.context.frozen) };
                    Some(this.declare(&interface.id, span(it), definition))
                }
                Declaration::TSEnumDeclaration(enumeration) => {
                    let is_pure = enumeration.body.members.iter().flat_map(|it| &it.initializer).all(purity::is_pure);
                    Some(this.declare(&enumeration.id, span(it), Definition { is_enum: true, ..typed(!is_pure) }))
                }
                Declaration::TSNamespaceDeclaration(namespace) => {
                    Some(this.declare(&namespace.id, span(it), typed(true)))
                }
                // TypeScript can only augment a module that something imports.
                Declaration::TSExternalModuleDeclaration(module) => {
                    for definition in &mut this.surveyor.definitions {
                        let loads_it =
                            definition.import.as_ref().is_some_and(|it| it.module == module.id.value.as_str());
                        definition.effect |= loads_it;
                    }
                    None
                }
                _ => None,
            };
            this.surveyor.context.owner = owner.or(this.surveyor.context.owner);
            let is_ambient = matches!(
                it,
                Declaration::TSExternalModuleDeclaration(_)
                    | Declaration::TSGlobalDeclaration(_)
                    | Declaration::TSEnumDeclaration(_)
            );
            this.surveyor.context.frozen |= is_ambient || it.declare();
            walk::walk_declaration(this, it);
        });
        self.export = None;
    }

    fn visit_ts_type_name(&mut self, it: &TSTypeName<'a>) {
        match it {
            TSTypeName::IdentifierReference(name) => {
                self.surveyor.note(span(it).start, Access::Type);
                self.surveyor.name(&name.name, span(it).start, Lookup::Type);
            }
            _ => walk::walk_ts_type_name(self, it),
        }
    }

    fn visit_module_declaration(&mut self, it: &ModuleDeclaration<'a>) {
        self.is_module = true;
        match it {
            ModuleDeclaration::ImportDeclaration(import) => {
                let module = import.source.value.as_str();
                self.surveyor.mention(module, span(it).start, How::Module);
                for specifier in import.specifiers.iter().flatten() {
                    let name = match specifier {
                        ImportDeclarationSpecifier::ImportSpecifier(it) => Some(it.imported.name().as_str()),
                        ImportDeclarationSpecifier::ImportDefaultSpecifier(_) => Some("default"),
                        ImportDeclarationSpecifier::ImportNamespaceSpecifier(_) => None,
                    };
                    self.import(specifier.local(), span(specifier), span(it), module, name);
                    if let Some(imported) = self.surveyor.definitions.last_mut().and_then(|it| it.import.as_mut()) {
                        imported.is_type_only = import.import_kind.is_type();
                    }
                }
            }
            ModuleDeclaration::ExportFromDeclaration(export) => {
                self.surveyor.mention(&export.source.value, span(it).start, How::Module);
                for specifier in &export.specifiers {
                    self.surveyor.mention(
                        &specifier.local.name(),
                        span(specifier).start,
                        How::Import(export.source.value.as_str().into()),
                    );
                }
            }
            ModuleDeclaration::ExportAllDeclaration(export) => {
                self.surveyor.mention(&export.source.value, span(it).start, How::Module);
                if export.exported.is_none() {
                    self.surveyor.mention("*", span(it).start, How::Import(export.source.value.as_str().into()));
                }
            }
            ModuleDeclaration::ExportNamedDeclaration(export) => {
                for entry in &export.specifiers {
                    self.surveyor.name(&entry.local.name(), span(entry).start, Lookup::Type);
                }
            }
            ModuleDeclaration::ExportDefaultDeclaration(export) if !export.declaration.is_expression() => {
                let first = self.surveyor.definitions.len();
                self.export = Some(span(it));
                walk::walk_module_declaration(self, it);
                if let Some(definition) = self.surveyor.definitions.get_mut(first) {
                    (definition.effect, definition.is_default_export) = (true, true);
                }
            }
            _ => {
                self.export = matches!(it, ModuleDeclaration::ExportDeclaration(_)).then(|| span(it));
                walk::walk_module_declaration(self, it);
            }
        }
        self.export = None;
    }
}
