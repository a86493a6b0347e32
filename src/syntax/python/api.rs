//! A Python module's public names, and the public members of its public classes.

use std::collections::HashSet;

use ruff_python_ast::statement_visitor::{self, StatementVisitor};
use ruff_python_ast::{Expr, ExprAttribute, Stmt, StmtClassDef, StmtFunctionDef};

use super::namespace::{Binding, Namespace, targets};
use super::span;
use crate::syntax::facts::{Shape, Sketch};
use crate::syntax::source::Source;

/// How far `a = b` and private base classes are followed.
const HOPS: usize = 16;
/// Decorators that change how a function is called.
const CALLING_DECORATORS: [&str; 7] =
    ["property", "cached_property", "setter", "deleter", "staticmethod", "classmethod", "overload"];
/// Marks of a class whose annotated fields are its constructor's parameters.
const RECORD_MARKS: [&str; 7] = ["dataclass", "define", "frozen", "attrs", "NamedTuple", "TypedDict", "BaseModel"];

struct Gatherer<'a, 's, 't> {
    module: &'a Namespace<'a>,
    sketch: &'s mut Sketch<'t>,
}

pub fn gather(body: &[Stmt], source: Source, sketch: &mut Sketch) {
    let is_package = source.file_name().starts_with("__init__.");
    let module = &Namespace::of(body);
    let listed: HashSet<&str> = module.all.iter().flat_map(|all| &all.names).map(|(name, _)| *name).collect();
    let by_spelling = module.all.as_ref().is_none_or(|all| all.open);
    let mut gatherer = Gatherer { module, sketch };
    for (name, bindings) in &module.bindings {
        let public = |binding: &Binding| match binding {
            Binding::Import(alias) if alias.asname.as_ref().is_some_and(|asname| asname.id == alias.name.id) => true,
            Binding::Import(_) => is_package && !name.starts_with('_'),
            _ => by_spelling && !name.starts_with('_'),
        };
        if listed.contains(name) || bindings.iter().any(public) {
            gatherer.describe(name, true, bindings, module, 0);
        } else if source.reexported.iter().any(|it| it == name) {
            gatherer.describe(name, false, bindings, module, 0);
        }
    }
    let mut unbound = false;
    for (name, at) in
        module.all.iter().flat_map(|all| &all.names).filter(|(name, _)| !module.bindings.contains_key(name))
    {
        sketch.symbol(name, true, *at, Shape::Unbound);
        unbound = true;
    }
    // A star import may be what binds the rest of `__all__`.
    for (from, at) in module.stars.iter().filter(|_| is_package || unbound) {
        sketch.symbol(&format!("* from {from}"), is_package, *at, Shape::Alias);
    }
    for borrowed in module.all.iter().flat_map(|all| &all.borrowed) {
        sketch.symbol(&sketch.spell(span(borrowed)), false, span(borrowed).start, Shape::Alias);
    }
}

fn is_public_member(name: &str) -> bool {
    !name.starts_with('_') || (name.starts_with("__") && name.ends_with("__"))
}

/// `c` for `a.b.c`, `c[T]` and `c(…)`.
fn last_name(expr: &Expr) -> &str {
    match expr {
        Expr::Name(it) => &it.id,
        Expr::Attribute(it) => &it.attr,
        Expr::Subscript(it) => last_name(&it.value),
        Expr::Call(it) => last_name(&it.func),
        _ => "",
    }
}

impl<'a> Gatherer<'a, '_, '_> {
    fn describe(&mut self, name: &str, top_level: bool, bindings: &[Binding<'a>], scope: &Namespace<'a>, hops: usize) {
        if !self.sketch.detailed() {
            return self.sketch.symbol(name, top_level, 0, Shape::Value);
        }
        for binding in bindings {
            let (at, shape) = match *binding {
                Binding::Function(it) => (span(&it.name).start, self.signature(it)),
                Binding::Import(it) => (span(it).start, Shape::Alias),
                Binding::Class(it) => {
                    self.members(name, it, &mut HashSet::new());
                    (span(&it.name).start, Shape::Signature("class".to_owned()))
                }
                Binding::Variable { at, value: Some(Expr::Lambda(it)), .. } => {
                    let parameters = it.parameters.as_deref().map(|it| self.sketch.spell(span(it))).unwrap_or_default();
                    (at, Shape::Signature(format!("({parameters})")))
                }
                Binding::Variable { at, value, .. } => {
                    let other =
                        value.and_then(Expr::as_name_expr).and_then(|other| scope.bindings.get(other.id.as_str()));
                    if let Some([.., last]) = other.filter(|_| hops < HOPS).map(Vec::as_slice) {
                        self.describe(name, top_level, &[*last], scope, hops + 1);
                        continue;
                    }
                    (at, Shape::Value)
                }
            };
            self.sketch.symbol(name, top_level, at, shape);
        }
    }

    fn signature(&self, function: &StmtFunctionDef) -> Shape {
        let decorators = function.decorator_list.iter().map(|decorator| last_name(&decorator.expression));
        let mut text: String =
            decorators.filter(|it| CALLING_DECORATORS.contains(it)).map(|it| format!("@{it} ")).collect();
        text.extend(function.is_async.then_some("async "));
        text.extend(function.type_params.as_deref().map(|it| self.sketch.spell(span(it))));
        text += &self.sketch.spell(span(&*function.parameters));
        text.extend(function.returns.as_deref().map(|it| format!(" -> {}", self.sketch.spell(span(it)))));
        Shape::Signature(text)
    }

    /// `seen` holds the members that a subclass has already declared, and the classes passed on the way.
    fn members(&mut self, owner: &str, class: &'a StmtClassDef, seen: &mut HashSet<String>) {
        if owner.matches('.').count() > HOPS || !seen.insert(format!("class {}", span(class).start)) {
            return;
        }
        let namespace = Namespace::of(&class.body);
        let marks = class.decorator_list.iter().map(|decorator| &decorator.expression).chain(class.bases());
        let is_record = marks.map(last_name).any(|mark| RECORD_MARKS.contains(&mark));
        for (name, bindings) in &namespace.bindings {
            if !is_public_member(name) || !seen.insert((*name).to_owned()) {
                continue;
            }
            let member = format!("{owner}.{name}");
            match bindings[..] {
                [Binding::Variable { at, annotation: Some(annotation), value }] if is_record => {
                    let field = span(annotation).start..span(value.unwrap_or(annotation)).end;
                    self.sketch.symbol(&member, false, at, Shape::Signature(self.sketch.spell(field)));
                }
                _ => self.describe(&member, false, bindings, &namespace, 0),
            }
        }
        for field in instance_fields(&namespace).into_iter().filter(|field| !field.attr.starts_with('_')) {
            if seen.insert(field.attr.to_string()) {
                self.sketch.symbol(&format!("{owner}.{}", field.attr), false, span(field).start, Shape::Value);
            }
        }
        for base in class.bases() {
            let name = last_name(base);
            match self.module.bindings.get(name).and_then(|bindings| bindings.last()) {
                // Callers see what a private base provides, and not the base.
                Some(Binding::Class(private)) if name.starts_with('_') => self.members(owner, private, seen),
                _ if name == "object" => {}
                _ => self.sketch.symbol(&format!("{owner}: {name}"), false, span(base).start, Shape::Value),
            }
        }
    }
}

/// Every `self.name` that a method assigns to.
fn instance_fields<'a>(class: &Namespace<'a>) -> Vec<&'a ExprAttribute> {
    struct Fields<'a> {
        receiver: &'a str,
        found: Vec<&'a ExprAttribute>,
    }
    impl<'a> StatementVisitor<'a> for Fields<'a> {
        fn visit_stmt(&mut self, stmt: &'a Stmt) {
            let assigned = match stmt {
                Stmt::Assign(it) => &it.targets[..],
                Stmt::AnnAssign(it) => std::slice::from_ref(&*it.target),
                Stmt::ClassDef(_) => return,
                _ => return statement_visitor::walk_stmt(self, stmt),
            };
            let attributes = assigned.iter().flat_map(targets).filter_map(Expr::as_attribute_expr);
            self.found
                .extend(attributes.filter(|it| matches!(&*it.value, Expr::Name(name) if name.id == self.receiver)));
        }
    }
    let mut fields = Fields { receiver: "", found: Vec::new() };
    for binding in class.bindings.values().flatten() {
        if let Binding::Function(method) = binding
            && let Some(receiver) = method.parameters.iter().next()
            && !method.decorator_list.iter().any(|decorator| last_name(&decorator.expression) == "staticmethod")
        {
            fields.receiver = receiver.name();
            fields.visit_body(&method.body);
        }
    }
    fields.found
}
