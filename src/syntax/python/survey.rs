//! A Python module's definitions, uses and sites.

use std::collections::{HashMap, HashSet};

use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::*;

use super::{flows, purity, span, span_of};
use crate::syntax::survey::{Access, Caller, Cause, Definition, How, Imported, Kind, Level, Part, Span, Visibility};
use crate::syntax::surveyor::{Lookup, Surveyor, is_word, words};
use crate::syntax::values::{Holder, Value, Word};

/// Functions whose string arguments are Python code.
const RUNS_CODE: [&str; 5] = ["eval", "exec", "timeit", "Timer", "runctx"];
/// Functions whose string arguments name modules.
const LOADS_MODULES: [&str; 3] = ["import_module", "__import__", "run_module"];

struct Walker<'a, 's> {
    surveyor: &'s mut Surveyor<'a>,
    /// Names that the current function declares `global` or `nonlocal`, with its scope.
    outer_names: HashSet<(usize, String)>,
    /// By the scope of a comprehension, the scope in which its `:=` binds.
    walrus_scopes: HashMap<usize, usize>,
    /// The scope and definition of the class whose method this is.
    class: Option<(usize, usize)>,
    /// Where a string may be a type, or other code.
    in_type: bool,
    in_try: bool,
}

pub fn walk(module: &[Stmt], exports: &[String], surveyor: &mut Surveyor) {
    let leads = |stmt: &&Stmt| is_docstring(stmt) || is_future(stmt);
    let first = module.iter().find(|stmt| !leads(stmt));
    surveyor.header = first.map_or(surveyor.text.len(), |stmt| span(stmt).start);
    Walker {
        surveyor,
        outer_names: HashSet::new(),
        walrus_scopes: HashMap::new(),
        class: None,
        in_type: false,
        in_try: false,
    }
    .statements(module);
    for guard in module.iter().filter_map(Stmt::as_if_stmt) {
        let test = &surveyor.text[span(&*guard.test)];
        if test.contains("__name__ ==") || test.contains("TYPE_CHECKING") {
            surveyor.idle_statements.push(span(guard));
        }
    }
    for definition in &mut surveyor.definitions {
        let name = &definition.name;
        let is_special = name.len() > 2 && name.starts_with('_') && name.ends_with('_');
        definition.visibility = match definition.level {
            Level::Local => Visibility::File,
            Level::Module if exports.binary_search(name).is_ok() => Visibility::Public,
            Level::Module if name.starts_with("__") && is_special && definition.kind != Kind::Import => {
                Visibility::Public
            }
            // Whoever is handed the object may call it.
            Level::Member if !name.starts_with('_') || is_special => Visibility::Public,
            _ => Visibility::Project,
        };
        let is_hook = match definition.level {
            Level::Module => definition.kind == Kind::Function && matches!(&**name, "__getattr__" | "__dir__"),
            Level::Member => surveyor.table.hooks.contains(name),
            Level::Local => false,
        };
        if is_hook {
            definition.called_by = Some(Caller::Runtime);
        }
    }
}

fn is_docstring(stmt: &Stmt) -> bool {
    stmt.as_expr_stmt().is_some_and(|it| it.value.is_string_literal_expr())
}

/// As `f"on_{event}"` and `"on_" + event` have.
fn has_fixed_start(name: &str) -> bool {
    let Some(text) = name.trim_start_matches('f').strip_prefix(['"', '\'']) else { return false };
    text.chars().take_while(|c| is_word(*c)).count() > 2
}

fn is_future(stmt: &Stmt) -> bool {
    stmt.as_import_from_stmt().is_some_and(|it| it.module.as_deref() == Some("__future__"))
}

impl<'a> Walker<'a, '_> {
    fn source(&self, node: impl ruff_text_size::Ranged) -> &'a str {
        &self.surveyor.text[span(node)]
    }

    fn nested(&mut self, visit: impl FnOnce(&mut Self)) {
        let outer = (self.surveyor.context, self.class, self.in_type, self.in_try);
        visit(self);
        (self.surveyor.context, self.class, self.in_type, self.in_try) = outer;
    }

    fn statements(&mut self, body: &[Stmt]) {
        let mut ended = false;
        for stmt in body {
            if ended && !purity::matters_unrun(std::slice::from_ref(stmt)) {
                self.surveyor.unreachable(span(stmt), None, Cause::Jump);
            }
            self.visit_stmt(stmt);
            ended |= purity::ends_flow(stmt);
        }
    }

    /// An expression that may not run when the one around it does.
    fn arm(&mut self, expr: &Expr) {
        self.nested(|this| {
            this.surveyor.open_site(span(expr), Part::Expression, Some((span(expr), "expression")));
            this.visit_expr(expr);
        });
    }

    fn constant_branch(&mut self, it: &StmtIf) {
        let Some(truth) = purity::truth(&it.test) else { return };
        let (dead, live) = match (truth, &it.elif_else_clauses[..]) {
            (true, clauses) => (clauses.iter().map(|clause| &clause.body[..]).collect(), Some(&it.body)),
            (false, []) => (vec![&it.body[..]], None),
            (false, [clause]) if clause.test.is_none() => (vec![&it.body[..]], Some(&clause.body)),
            (false, _) => return,
        };
        if !dead.into_iter().any(purity::matters_unrun) {
            self.surveyor.unreachable(span(it), live.map(|body| span_of(body)), Cause::ConstantCondition);
        }
    }

    fn declare(&mut self, name: &Identifier, stmt: &Stmt, kind: Kind, decorators: &[Decorator], effect: bool) -> usize {
        self.nested(|this| {
            this.surveyor.context.frozen = true;
            for decorator in decorators {
                this.visit_decorator(decorator);
            }
        });
        let marks: Vec<_> = decorators.iter().map(|it| self.source(&it.expression).to_owned()).collect();
        let called_by = self.surveyor.table.registrar(&marks);
        let (at, name, extent) = (span(name).start, name.to_string(), span(stmt));
        self.surveyor.define(Definition { name, at, extent, kind, marks, called_by, effect, ..Definition::default() })
    }

    fn function(&mut self, stmt: &Stmt, it: &StmtFunctionDef) {
        let effect = !purity::has_pure_defaults(&it.parameters);
        let is_method = self.surveyor.level() == Level::Member
            && !it.decorator_list.iter().any(|it| self.source(&it.expression) == "staticmethod");
        let index = self.declare(&it.name, stmt, Kind::Function, &it.decorator_list, effect);
        self.surveyor.definitions[index].only_wraps = flows::only_wraps(it);
        if let Some(returns) = &it.returns {
            self.surveyor.declare_type(self.source(&**returns));
        }
        self.surveyor.context.returns = Some(Holder::Definition(index as u32));
        self.nested(|this| {
            this.surveyor.context.frozen = true;
            if let Some(parameters) = &it.type_params {
                this.visit_type_params(parameters);
            }
            for (position, parameter) in it.parameters.iter().enumerate() {
                let position = position.checked_sub(usize::from(is_method)).and_then(|it| u8::try_from(it).ok());
                this.surveyor.flow_to(Some(Holder::Parameter(index as u32, position)));
                if let Some(default) = parameter.default() {
                    this.visit_expr(default);
                }
                if let Some(annotation) = parameter.annotation() {
                    this.visit_annotation(annotation);
                }
            }
            if let Some(returns) = &it.returns {
                this.surveyor.flow_to(this.surveyor.context.returns);
                this.visit_annotation(returns);
            }
        });
        (self.surveyor.context.owner, self.in_try) = (Some(index), false);
        self.surveyor.open_scope(Level::Local);
        let mut parameters = it.parameters.iter();
        if let Some((_, class)) = self.class
            && is_method
            && !it.parameters.args.is_empty()
            && let Some(own) = parameters.next()
        {
            self.parameter(own, Some(Holder::Definition(class as u32)));
            if let Some(definition) = self.surveyor.definitions.last_mut() {
                definition.value = Value::This;
            }
        }
        for (position, parameter) in parameters.enumerate() {
            let position = if parameter.is_variadic() { None } else { u8::try_from(position).ok() };
            self.parameter(parameter, Some(Holder::Parameter(index as u32, position)));
        }
        self.visit_body(&it.body);
    }

    fn parameter(&mut self, parameter: AnyParameterRef, source: Option<Holder>) {
        self.nested(|this| {
            this.surveyor.flow_from(source);
            this.surveyor.bind(parameter.name(), span(parameter.name()).start, 0, Kind::Parameter);
        });
        if let Some(annotation) = parameter.annotation().filter(|_| !parameter.is_variadic()) {
            self.surveyor.declare_type(self.source(annotation));
        }
    }

    /// Visits an expression whose value goes to `sink`.
    fn flowing_to(&mut self, sink: Option<Holder>, expr: &Expr) {
        self.nested(|this| {
            this.surveyor.flow_to(sink);
            this.visit_expr(expr);
        });
    }

    /// Visits a target that gets its value from `source`.
    fn fed_by(&mut self, source: Holder, target: &Expr) {
        self.nested(|this| {
            this.surveyor.flow_from(Some(source));
            this.visit_expr(target);
        });
    }

    /// `target = value`, for any target but a plain name. Only a field of `self` takes the value's type.
    fn assignment(&mut self, targets: &[Expr], annotation: Option<&Expr>, value: Option<&Expr>) {
        let junction = self.surveyor.junction();
        if let Some(value) = value {
            self.flowing_to(Some(junction), value);
        }
        for target in targets {
            let known = self.surveyor.definitions.len();
            self.fed_by(junction, target);
            if target.is_attribute_expr() && self.surveyor.definitions.len() == known + 1 {
                self.describe_variable(annotation, value);
            }
        }
        if let Some(annotation) = annotation {
            self.surveyor.flow_to(Some(junction));
            self.visit_annotation(annotation);
        }
    }

    /// Gives the last definition its type and its value.
    fn describe_variable(&mut self, annotation: Option<&Expr>, value: Option<&Expr>) {
        if let Some(annotation) = annotation {
            self.surveyor.declare_type(self.source(annotation));
        }
        let value = value.map_or(Value::Unknown, |it| flows::value(it, self.surveyor));
        if let Some(definition) = self.surveyor.definitions.last_mut() {
            definition.value = value;
        }
    }

    fn class(&mut self, stmt: &Stmt, it: &StmtClassDef) {
        let bases: Vec<_> =
            it.bases().iter().map(|base| self.source(base).split('[').next().unwrap_or_default().to_owned()).collect();
        // A metaclass may keep a list of its classes.
        let effect = !it.keywords().is_empty() || !it.body.iter().all(purity::only_declares);
        let index = self.declare(&it.name, stmt, Kind::Type, &it.decorator_list, effect);
        let class = &mut self.surveyor.definitions[index];
        class.is_loose = it.keywords().is_empty() && it.body.iter().all(purity::only_makes_members);
        class.is_interface = bases.iter().any(|base| base.ends_with("Protocol"));
        class.bases = bases;
        self.nested(|this| {
            this.surveyor.context.frozen = true;
            if let Some(parameters) = &it.type_params {
                this.visit_type_params(parameters);
            }
            if let Some(arguments) = &it.arguments {
                this.visit_arguments(arguments);
            }
        });
        self.surveyor.context.owner = Some(index);
        self.surveyor.open_scope(Level::Member);
        self.class = Some((self.surveyor.context.scope, index));
        self.visit_body(&it.body);
    }

    /// `name = value`, which can go as a whole.
    fn variable(&mut self, stmt: &Stmt, name: &ExprName, annotation: Option<&Expr>, value: Option<&Expr>) {
        if self.outer_names.contains(&(self.surveyor.context.scope, name.id.to_string())) {
            return self.assignment(&[Expr::Name(name.clone())], annotation, value);
        }
        // A decorator or a base class may read a class's fields.
        let owner = self.surveyor.context.owner.map(|owner| &self.surveyor.definitions[owner]);
        let is_field = self.surveyor.level() == Level::Member
            && owner.is_some_and(|it| !it.marks.is_empty() || !it.bases.is_empty());
        let effect = is_field || !value.is_none_or(purity::is_pure);
        let (at, extent) = (span(name).start, span(stmt));
        let name_text = name.id.to_string();
        let index = self.surveyor.define(Definition { name: name_text, at, extent, effect, ..Definition::default() });
        self.describe_variable(annotation, value);
        self.surveyor.flow_to(Some(Holder::Definition(self.surveyor.definitions[index].binding as u32)));
        if let Some(annotation) = annotation {
            self.visit_annotation(annotation);
        }
        self.in_type = name.id == "__all__" || annotation.is_some_and(|it| self.source(it).ends_with("TypeAlias"));
        if name.id == "pytest_plugins" {
            self.surveyor.context.access = Access::Load;
        }
        if let Some(value) = value {
            self.visit_expr(value);
        }
    }

    fn import(&mut self, stmt: &Stmt, from: Option<&str>, alias: &Alias) {
        let (at, imported) = (span(alias).start, alias.name.as_str());
        let module = match from {
            Some(from) => {
                self.surveyor.mention(imported, at, How::Import(from.into()));
                // The name may be a module of that package.
                [from, if from.ends_with('.') { "" } else { "." }, imported].concat()
            }
            None => imported.to_owned(),
        };
        self.surveyor.mention(&module, at, How::Module);
        let bound = alias.asname.as_ref().map_or(imported.split('.').next().unwrap_or(imported), Identifier::as_str);
        if self.outer_names.contains(&(self.surveyor.context.scope, bound.to_owned())) {
            return self.surveyor.name(bound, at, Lookup::Value);
        }
        let is_dotted = alias.asname.is_none() && imported.contains('.');
        self.surveyor.define(Definition {
            name: bound.to_owned(),
            at,
            extent: span(alias),
            group: span(stmt),
            kind: Kind::Import,
            effect: self.in_try || is_dotted || is_future(stmt) || matches!(bound, "*" | "_"),
            import: Some(Box::new(Imported {
                module: from.unwrap_or(imported).to_owned(),
                name: from.map(|_| imported.to_owned()),
                is_type_only: false,
            })),
            ..Definition::default()
        });
    }

    fn docstring(&mut self, span: Span) {
        let mut at = span.start;
        for line in self.surveyor.text[span].split_inclusive('\n') {
            if line.contains(">>>") || line.trim_start().starts_with("... ") {
                self.surveyor.code(at..at + line.len());
            }
            at += line.len();
        }
    }

    fn statement(&mut self, stmt: &Stmt) {
        self.surveyor.flow_to(None);
        let around = |expr: &Expr| Some((span(expr), "expression"));
        let (part, probe) = match stmt {
            _ if is_docstring(stmt) => return self.docstring(span(stmt)),
            Stmt::FunctionDef(_) | Stmt::ClassDef(_) => (Part::Declaration, None),
            Stmt::If(it) => (Part::Statement, around(&it.test)),
            Stmt::While(it) => (Part::Statement, around(&it.test)),
            Stmt::For(it) => (Part::Statement, around(&it.iter)),
            Stmt::Match(it) => (Part::Statement, around(&it.subject)),
            Stmt::With(it) => (Part::Statement, it.items.first().and_then(|item| around(&item.context_expr))),
            Stmt::Try(_) => (Part::Statement, None),
            _ => (Part::Statement, Some((span(stmt), "statement"))),
        };
        if !is_future(stmt) {
            self.surveyor.open_site(span(stmt), part, probe);
        }
        match stmt {
            Stmt::FunctionDef(it) => self.function(stmt, it),
            Stmt::ClassDef(it) => self.class(stmt, it),
            Stmt::Assign(StmtAssign { targets, value, .. }) if let [Expr::Name(name)] = &targets[..] => {
                self.variable(stmt, name, None, Some(value));
            }
            Stmt::AnnAssign(it) if let Expr::Name(name) = &*it.target => {
                self.variable(stmt, name, Some(&it.annotation), it.value.as_deref());
            }
            Stmt::Assign(it) => self.assignment(&it.targets, None, Some(&it.value)),
            Stmt::AnnAssign(it) => {
                self.assignment(std::slice::from_ref(&it.target), Some(&it.annotation), it.value.as_deref())
            }
            Stmt::For(it) => {
                let junction = self.surveyor.junction();
                self.flowing_to(Some(junction), &it.iter);
                self.fed_by(junction, &it.target);
                self.visit_body(&it.body);
                self.visit_body(&it.orelse);
            }
            Stmt::Import(it) => it.names.iter().for_each(|alias| self.import(stmt, None, alias)),
            Stmt::ImportFrom(it) => {
                let from = ".".repeat(it.level as usize) + it.module.as_deref().unwrap_or_default();
                self.surveyor.mention(&from, span(stmt).start, How::Module);
                for alias in &it.names {
                    self.import(stmt, Some(&from), alias);
                }
            }
            Stmt::Global(StmtGlobal { names, .. }) | Stmt::Nonlocal(StmtNonlocal { names, .. }) => {
                for name in names {
                    self.outer_names.insert((self.surveyor.context.scope, name.to_string()));
                    self.surveyor.name(name, span(name).start, Lookup::Value);
                }
            }
            Stmt::If(it) => {
                self.constant_branch(it);
                self.visit_expr(&it.test);
                self.visit_body(&it.body);
                for clause in &it.elif_else_clauses {
                    // Each clause lies within the one before, which it needs to have run.
                    let rest = span(clause).start..span(it).end;
                    self.surveyor.open_site(rest, Part::Block, clause.test.as_ref().and_then(around));
                    if let Some(test) = &clause.test {
                        self.visit_expr(test);
                    }
                    self.visit_body(&clause.body);
                }
            }
            _ => {
                match stmt {
                    Stmt::AugAssign(it) if let Expr::Name(name) = &*it.target => {
                        self.surveyor.name(&name.id, span(name).start, Lookup::Value);
                        self.in_type = name.id == "__all__";
                    }
                    Stmt::While(it)
                        if purity::truth(&it.test) == Some(false)
                            && it.orelse.is_empty()
                            && !purity::matters_unrun(&it.body) =>
                    {
                        self.surveyor.unreachable(span(it), None, Cause::ConstantCondition);
                    }
                    Stmt::Return(_) => self.surveyor.flow_to(self.surveyor.context.returns),
                    Stmt::TypeAlias(_) => self.in_type = true,
                    Stmt::Try(_) => self.in_try = true,
                    Stmt::With(it) => {
                        self.in_try |= it.items.iter().any(|item| self.source(item).contains("suppress("))
                    }
                    _ => {}
                }
                visitor::walk_stmt(self, stmt);
            }
        }
    }

    fn walrus_scope(&self) -> usize {
        let scope = self.surveyor.context.scope;
        self.walrus_scopes.get(&scope).copied().unwrap_or(scope)
    }

    fn comprehension(&mut self, generators: &[Comprehension], results: &[Option<&Expr>]) {
        for (index, generator) in generators.iter().enumerate() {
            let junction = self.surveyor.junction();
            if index == 0 {
                self.flowing_to(Some(junction), &generator.iter);
                let outer = self.walrus_scope();
                self.surveyor.open_scope(Level::Local);
                self.walrus_scopes.insert(self.surveyor.context.scope, outer);
            } else {
                self.nested(|this| {
                    this.surveyor.flow_to(Some(junction));
                    this.arm(&generator.iter);
                });
            }
            self.fed_by(junction, &generator.target);
            for condition in &generator.ifs {
                self.arm(condition);
            }
        }
        results
            .iter()
            .flatten()
            .for_each(|result| if result.is_starred_expr() { self.visit_expr(result) } else { self.arm(result) });
    }

    fn call(&mut self, it: &ExprCall) {
        let callee = self.source(&*it.func);
        let last = callee.rsplit('.').next().unwrap_or(callee);
        let at = span(&*it.func).start;
        // A lookup by a name that is spelled out, or that has a fixed start, hands its object to nobody.
        let mut is_lookup = false;
        match (callee, &it.arguments.args[..]) {
            // `getattr(shop, "x")` and `patch.object(shop, "x")`.
            (_, [object, Expr::StringLiteral(name), ..]) if last.ends_with("attr") || last == "object" => {
                let receiver = flows::value(object, self.surveyor);
                self.surveyor.member(name.value.to_str(), span(name).start, self.source(object), false).receiver =
                    receiver;
                is_lookup = true;
            }
            ("getattr" | "hasattr", [_, name, ..]) if has_fixed_start(self.source(name)) => is_lookup = true,
            ("getattr", [object, Expr::Name(_) | Expr::Attribute(_) | Expr::Subscript(_) | Expr::Call(_), ..])
            | ("dir", [object]) => match self.source(object) {
                "self" | "cls" => self.surveyor.mention("", at, How::Prefix(Level::Member)).receiver = Value::This,
                object if object.contains("__name__") => {
                    self.surveyor.mention("", at, How::Prefix(Level::Module));
                }
                _ => {}
            },
            ("locals" | "vars", []) => {
                self.surveyor.mention("", at, How::Prefix(self.surveyor.level()));
            }
            ("globals", _) | ("eval" | "exec", [_]) => {
                self.surveyor.mention("", at, How::Prefix(Level::Module));
                self.surveyor.mention("", at, How::Prefix(Level::Local));
            }
            _ => {}
        }
        if it.func.is_name_expr() || it.func.is_attribute_expr() {
            self.surveyor.note(span(&*it.func).end - last.trim_start().len(), Access::Call);
        }
        // What a call of `self` gives is not the object.
        self.flowing_to(self.surveyor.context.sink.filter(|_| callee != "self"), &it.func);
        if LOADS_MODULES.contains(&last) {
            self.surveyor.context.access = Access::Load;
        }
        self.in_type =
            matches!(last, "cast" | "TypeVar" | "NewType" | "ForwardRef" | "NamedTuple" | "TypedDict" | "assert_type")
                || callee.starts_with("__all__.")
                || RUNS_CODE.contains(&last)
                || callee.starts_with("timeit.")
                || callee.ends_with("rofile.run");
        let callee = flows::value(&it.func, self.surveyor);
        for (position, argument) in it.arguments.args.iter().enumerate() {
            let position = if argument.is_starred_expr() { None } else { Some(position) };
            self.in_type &= last != "cast" || position == Some(0);
            let is_looked_into = is_lookup && position == Some(0);
            let is_handed = !argument.is_literal_expr() && !is_looked_into;
            let sink = is_handed.then(|| self.surveyor.argument(callee, position, span(argument).start));
            self.flowing_to(sink, argument);
        }
        for keyword in &it.arguments.keywords {
            let sink = self.surveyor.argument(callee, None, span(keyword).start);
            self.flowing_to(Some(sink), &keyword.value);
        }
    }

    fn expression(&mut self, expr: &Expr) {
        match expr {
            Expr::Named(it) => {
                self.visit_expr(&it.value);
                self.nested(|this| {
                    this.surveyor.context.scope = this.walrus_scope();
                    this.visit_expr(&it.target);
                });
            }
            Expr::Name(it) if it.ctx.is_store() => self.store(&it.id, span(it).start),
            Expr::Name(it) => self.surveyor.name(&it.id, span(it).start, Lookup::Value),
            Expr::Attribute(it) => {
                let (of, at) = (self.source(&*it.value), span(&it.attr).start);
                let receiver = flows::value(&it.value, self.surveyor);
                self.surveyor.member(&it.attr, at, of, false).receiver = receiver;
                if it.ctx.is_store() {
                    self.surveyor.note(at, Access::Write);
                }
                // `_Cart__total` is `__total` as seen from outside.
                if let Some(mangled) = it.attr.find("__").filter(|&at| at > 1 && it.attr.starts_with('_')) {
                    self.surveyor.member(&it.attr[mangled..], at, "", false);
                }
                self.flowing_to(Some(Holder::Receiver(Word::new(&it.attr, at))), &it.value);
                if let Some((scope, class)) = self.class.filter(|_| it.ctx.is_store() && of == "self") {
                    (self.surveyor.context.scope, self.surveyor.context.owner) = (scope, Some(class));
                    self.surveyor.bind(&it.attr, at, 0, Kind::Variable);
                }
            }
            Expr::StringLiteral(it) if self.in_type => self.surveyor.code(span(it)),
            Expr::StringLiteral(it) => {
                let is_joined = self.surveyor.is_joined(span(it).end);
                for part in &it.value {
                    self.string(span(part), is_joined);
                }
            }
            Expr::Subscript(it) => {
                self.visit_expr(&it.value);
                let name = self.source(&*it.value).rsplit('.').next().unwrap_or_default();
                let is_generic = matches!(name, "list" | "dict" | "set" | "tuple" | "type" | "frozenset")
                    || (name.starts_with(char::is_uppercase) && name.contains(char::is_lowercase));
                self.in_type = name != "Literal" && (self.in_type || is_generic);
                if !self.in_type {
                    self.surveyor.flow_to(None);
                }
                self.visit_expr(&it.slice);
            }
            Expr::Call(it) => self.call(it),
            Expr::Yield(_) | Expr::YieldFrom(_) => {
                self.surveyor.flow_to(self.surveyor.context.returns);
                visitor::walk_expr(self, expr);
            }
            Expr::Compare(_) | Expr::FString(_) | Expr::UnaryOp(_) => {
                self.surveyor.flow_to(None);
                visitor::walk_expr(self, expr);
            }
            Expr::BoolOp(it) => {
                for first in it.values.iter().take(1) {
                    self.visit_expr(first);
                }
                for operand in it.values.iter().skip(1) {
                    self.arm(operand);
                }
            }
            Expr::If(it) => {
                self.flowing_to(None, &it.test);
                self.arm(&it.body);
                self.arm(&it.orelse);
            }
            Expr::Lambda(it) => {
                if let Some(parameters) = &it.parameters {
                    self.visit_parameters(parameters);
                }
                self.surveyor.open_scope(Level::Local);
                for parameter in it.parameters.as_deref().into_iter().flat_map(Parameters::iter) {
                    self.parameter(parameter, self.surveyor.context.sink);
                }
                self.arm(&it.body);
            }
            Expr::ListComp(it) => self.comprehension(&it.generators, &[Some(&it.elt)]),
            Expr::SetComp(it) => self.comprehension(&it.generators, &[Some(&it.elt)]),
            Expr::Generator(it) => self.comprehension(&it.generators, &[Some(&it.elt)]),
            Expr::DictComp(it) => self.comprehension(&it.generators, &[it.key.as_deref(), Some(&it.value)]),
            _ => visitor::walk_expr(self, expr),
        }
    }

    fn string(&mut self, span: Span, continued: bool) {
        self.surveyor.string(span.clone(), continued);
        let text = &self.surveyor.text[span.clone()];
        if self.in_type {
            return self.surveyor.code(span);
        }
        if !text.contains('@') {
            return;
        }
        // pandas takes `@limit` in a query from the caller's variables.
        for (at, word) in words(text) {
            if text[..at].strip_suffix('@').is_some_and(|before| !before.ends_with(is_word)) {
                self.surveyor.name(word, span.start + at, Lookup::Value);
            }
        }
    }

    fn store(&mut self, name: &str, at: usize) {
        if self.outer_names.contains(&(self.surveyor.context.scope, name.to_owned())) {
            self.surveyor.note(at, Access::Write);
            self.surveyor.name(name, at, Lookup::Value);
        } else {
            self.surveyor.bind(name, at, 0, Kind::Variable);
        }
    }
}

impl<'t> Visitor<'t> for Walker<'_, '_> {
    fn visit_stmt(&mut self, stmt: &'t Stmt) {
        self.nested(|this| this.statement(stmt));
    }

    fn visit_expr(&mut self, expr: &'t Expr) {
        self.nested(|this| this.expression(expr));
    }

    fn visit_body(&mut self, body: &'t [Stmt]) {
        self.nested(|this| {
            this.surveyor.open_site(span_of(body), Part::Block, None);
            this.statements(body);
        });
    }

    fn visit_annotation(&mut self, expr: &'t Expr) {
        self.nested(|this| {
            (this.in_type, this.surveyor.context.frozen) = (true, true);
            this.surveyor.context.access = Access::Type;
            this.visit_expr(expr);
        });
    }

    fn visit_except_handler(&mut self, handler: &'t ExceptHandler) {
        let ExceptHandler::ExceptHandler(it) = handler;
        if let Some(name) = &it.name {
            self.store(name, span(name).start);
        }
        self.nested(|this| {
            this.surveyor.open_site(span(it), Part::Block, None);
            visitor::walk_except_handler(this, handler);
        });
    }

    fn visit_match_case(&mut self, case: &'t MatchCase) {
        self.nested(|this| {
            this.surveyor.open_site(span(case), Part::Block, None);
            visitor::walk_match_case(this, case);
        });
    }

    fn visit_pattern(&mut self, pattern: &'t Pattern) {
        if let Pattern::MatchAs(PatternMatchAs { name: Some(name), .. })
        | Pattern::MatchStar(PatternMatchStar { name: Some(name), .. }) = pattern
        {
            self.store(name, span(name).start);
        }
        visitor::walk_pattern(self, pattern);
    }

    fn visit_interpolated_string_element(&mut self, element: &'t InterpolatedStringElement) {
        match element {
            InterpolatedStringElement::Literal(it) => {
                self.string(span(it), self.surveyor.text[span(it).end..].starts_with('{'));
            }
            _ => visitor::walk_interpolated_string_element(self, element),
        }
    }
}
