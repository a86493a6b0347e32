//! The names that a module or a class body binds.

use std::collections::BTreeMap;

use ruff_python_ast::{Alias, ExceptHandler, Expr, Operator, Stmt, StmtClassDef, StmtFunctionDef};

use super::span;

#[derive(Clone, Copy)]
pub enum Binding<'a> {
    Function(&'a StmtFunctionDef),
    Class(&'a StmtClassDef),
    Variable { at: usize, annotation: Option<&'a Expr>, value: Option<&'a Expr> },
    Import(&'a Alias),
}

/// What `__all__` is known to hold.
#[derive(Default)]
pub struct All<'a> {
    pub names: Vec<(&'a str, usize)>,
    /// The `other.__all__` that it takes in.
    pub borrowed: Vec<&'a Expr>,
    /// Whether it is computed, so that any name may be in it.
    pub open: bool,
}

#[derive(Default)]
pub struct Namespace<'a> {
    pub bindings: BTreeMap<&'a str, Vec<Binding<'a>>>,
    /// The modules of `from m import *`.
    pub stars: Vec<(String, usize)>,
    pub all: Option<All<'a>>,
}

impl<'a> Namespace<'a> {
    pub fn of(body: &'a [Stmt]) -> Self {
        let mut namespace = Namespace::default();
        for stmt in body {
            // Only an unconditional `del` surely unbinds.
            if let Stmt::Delete(it) = stmt {
                for name in it.targets.iter().filter_map(Expr::as_name_expr) {
                    namespace.bindings.remove(name.id.as_str());
                }
            }
            namespace.statement(stmt);
        }
        namespace
    }

    fn bind(&mut self, name: &'a str, binding: Binding<'a>) {
        self.bindings.entry(name).or_default().push(binding);
    }

    fn block(&mut self, body: &'a [Stmt]) {
        for stmt in body {
            self.statement(stmt);
        }
    }

    fn statement(&mut self, stmt: &'a Stmt) {
        match stmt {
            Stmt::FunctionDef(it) => self.bind(&it.name, Binding::Function(it)),
            Stmt::ClassDef(it) => self.bind(&it.name, Binding::Class(it)),
            Stmt::Assign(it) => it.targets.iter().for_each(|target| self.assign(target, None, Some(&it.value))),
            Stmt::AnnAssign(it) => self.assign(&it.target, Some(&it.annotation), it.value.as_deref()),
            Stmt::TypeAlias(it) => self.assign(&it.name, None, None),
            Stmt::AugAssign(it) if is_all(&it.target) => self.extend_all(&it.value),
            Stmt::Expr(it) => {
                if let Expr::Call(call) = &*it.value
                    && let Expr::Attribute(method) = &*call.func
                    && is_all(&method.value)
                    && matches!(method.attr.as_str(), "append" | "extend")
                {
                    for argument in &call.arguments.args {
                        self.extend_all(argument);
                    }
                }
            }
            Stmt::Import(it) => it.names.iter().for_each(|alias| self.import(alias)),
            Stmt::ImportFrom(it) if it.module.as_deref() != Some("__future__") => {
                for alias in &it.names {
                    if &alias.name == "*" {
                        let module = ".".repeat(it.level as usize) + it.module.as_deref().unwrap_or_default();
                        self.stars.push((module, span(alias).start));
                    } else {
                        self.import(alias);
                    }
                }
            }
            Stmt::If(it) => {
                if !is_main_guard(&it.test) {
                    self.block(&it.body);
                }
                for clause in &it.elif_else_clauses {
                    self.block(&clause.body);
                }
            }
            Stmt::Try(it) => {
                let handlers = it.handlers.iter().map(|ExceptHandler::ExceptHandler(handler)| &handler.body);
                for body in [&it.body, &it.orelse, &it.finalbody].into_iter().chain(handlers) {
                    self.block(body);
                }
            }
            Stmt::With(it) => self.block(&it.body),
            Stmt::Match(it) => it.cases.iter().for_each(|case| self.block(&case.body)),
            _ => {}
        }
    }

    fn import(&mut self, alias: &'a Alias) {
        let name = alias.asname.as_ref().unwrap_or(&alias.name).as_str();
        self.bind(name.split('.').next().unwrap_or(name), Binding::Import(alias));
    }

    fn assign(&mut self, target: &'a Expr, annotation: Option<&'a Expr>, value: Option<&'a Expr>) {
        if is_all(target) {
            return value.into_iter().for_each(|value| self.extend_all(value));
        }
        for leaf in targets(target) {
            if let Expr::Name(name) = leaf {
                let value = value.filter(|_| target.is_name_expr());
                self.bind(&name.id, Binding::Variable { at: span(name).start, annotation, value });
            }
        }
    }

    fn extend_all(&mut self, value: &'a Expr) {
        let all = self.all.get_or_insert_default();
        match value {
            Expr::StringLiteral(it) => all.names.push((it.value.to_str(), span(it).start)),
            Expr::List(it) => it.elts.iter().for_each(|element| self.extend_all(element)),
            Expr::Tuple(it) => it.elts.iter().for_each(|element| self.extend_all(element)),
            Expr::Starred(it) => self.extend_all(&it.value),
            Expr::BinOp(it) if it.op == Operator::Add => {
                for side in [&it.left, &it.right] {
                    self.extend_all(side);
                }
            }
            Expr::Attribute(it) if &it.attr == "__all__" => all.borrowed.push(value),
            _ => all.open |= !is_all(value),
        }
    }
}

/// The single targets in `a, (b, *c) = …`.
pub fn targets(target: &Expr) -> Vec<&Expr> {
    match target {
        Expr::Tuple(it) => it.elts.iter().flat_map(targets).collect(),
        Expr::List(it) => it.elts.iter().flat_map(targets).collect(),
        Expr::Starred(it) => targets(&it.value),
        _ => vec![target],
    }
}

fn is_all(expr: &Expr) -> bool {
    matches!(expr, Expr::Name(name) if name.id == "__all__")
}

/// No importer sees what is bound under `if __name__ == "__main__"`.
fn is_main_guard(test: &Expr) -> bool {
    let Expr::Compare(it) = test else { return false };
    matches!(&*it.left, Expr::Name(name) if name.id == "__name__")
        && matches!(&*it.ops, [ruff_python_ast::CmpOp::Eq])
        && matches!(&*it.comparators, [Expr::StringLiteral(text)] if text.value.to_str() == "__main__")
}
