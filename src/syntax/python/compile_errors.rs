//! What Python's compiler rejects although it parses, and a deletion can leave behind: a `return` or `break` that
//! lost its function or loop, an `await` that lost its `async`, a `nonlocal` that lost its variable.

use std::collections::HashSet;

use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{ExceptHandler, Expr, ExprContext, Identifier, Parameters, Pattern, Stmt};
use ruff_text_size::Ranged;

use super::span;

#[derive(Default)]
struct Scope<'a> {
    function: bool,
    is_async: bool,
    in_loop: bool,
    bound: HashSet<&'a str>,
    /// Declared `nonlocal` here.
    own: Vec<&'a Identifier>,
    /// Declared `nonlocal` further in, and not yet found.
    wanted: Vec<&'a Identifier>,
}

#[derive(Default)]
struct Checker<'a> {
    scope: Scope<'a>,
    errors: Vec<(usize, String)>,
}

pub fn find(module: &[Stmt]) -> Vec<(usize, String)> {
    let mut checker = Checker::default();
    checker.visit_body(module);
    let Scope { own, wanted, .. } = std::mem::take(&mut checker.scope);
    for name in own.into_iter().chain(wanted) {
        checker.require(false, name, &format!("no binding for nonlocal `{name}`"));
    }
    checker.errors
}

impl<'a> Checker<'a> {
    fn require(&mut self, holds: bool, node: impl Ranged, message: &str) {
        if !holds {
            self.errors.push((span(node).start, message.to_owned()));
        }
    }

    fn within(&mut self, scope: Scope<'a>, parameters: Option<&'a Parameters>, visit: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.scope, scope);
        for parameter in parameters.into_iter().flatten() {
            let fresh = self.scope.bound.insert(parameter.name());
            self.require(fresh, parameter.name(), "duplicate parameter");
        }
        visit(self);
        let inner = std::mem::replace(&mut self.scope, outer);
        let found =
            |name: &Identifier| if inner.function { inner.bound.contains(name.as_str()) } else { name == "__class__" };
        self.scope.wanted.extend(inner.wanted.iter().filter(|name| !found(name)).chain(&inner.own));
    }

    fn in_loop(&mut self, body: &'a [Stmt], orelse: &'a [Stmt]) {
        let outer = std::mem::replace(&mut self.scope.in_loop, true);
        self.visit_body(body);
        self.scope.in_loop = outer;
        self.visit_body(orelse);
    }

    fn bind(&mut self, name: Option<&'a Identifier>) {
        self.scope.bound.extend(name.map(Identifier::as_str));
    }
}

impl<'a> Visitor<'a> for Checker<'a> {
    fn visit_stmt(&mut self, stmt: &'a Stmt) {
        let needs_async = matches!(stmt, Stmt::For(it) if it.is_async) || matches!(stmt, Stmt::With(it) if it.is_async);
        self.require(!needs_async || self.scope.is_async, stmt, "`async` statement outside an async function");
        match stmt {
            Stmt::FunctionDef(it) => {
                self.bind(Some(&it.name));
                let scope = Scope { function: true, is_async: it.is_async, ..Scope::default() };
                return self.within(scope, Some(&it.parameters), |this| this.visit_body(&it.body));
            }
            Stmt::ClassDef(it) => {
                self.bind(Some(&it.name));
                return self.within(Scope::default(), None, |this| this.visit_body(&it.body));
            }
            Stmt::For(it) => {
                self.visit_expr(&it.target);
                self.visit_expr(&it.iter);
                return self.in_loop(&it.body, &it.orelse);
            }
            Stmt::While(it) => {
                self.visit_expr(&it.test);
                return self.in_loop(&it.body, &it.orelse);
            }
            Stmt::Return(_) => self.require(self.scope.function, stmt, "`return` outside a function"),
            Stmt::Break(_) | Stmt::Continue(_) => {
                self.require(self.scope.in_loop, stmt, "`break` or `continue` outside a loop")
            }
            Stmt::Nonlocal(it) => self.scope.own.extend(&it.names),
            _ => {}
        }
        visitor::walk_stmt(self, stmt);
    }

    fn visit_expr(&mut self, expr: &'a Expr) {
        match expr {
            Expr::Name(it) if it.ctx != ExprContext::Load => {
                self.scope.bound.insert(&it.id);
            }
            Expr::Await(_) => self.require(self.scope.is_async, expr, "`await` outside an async function"),
            Expr::Yield(_) | Expr::YieldFrom(_) => {
                self.require(self.scope.function, expr, "`yield` outside a function")
            }
            Expr::Lambda(it) => {
                let scope = Scope { function: true, ..Scope::default() };
                return self.within(scope, it.parameters.as_deref(), |this| this.visit_expr(&it.body));
            }
            // A generator expression may await anywhere: that makes it an async one.
            Expr::Generator(_) => {
                let outer = std::mem::replace(&mut self.scope.is_async, true);
                visitor::walk_expr(self, expr);
                self.scope.is_async = outer;
                return;
            }
            _ => {}
        }
        visitor::walk_expr(self, expr);
    }

    fn visit_alias(&mut self, alias: &'a ruff_python_ast::Alias) {
        self.scope.bound.extend(alias.asname.as_ref().unwrap_or(&alias.name).split('.').next());
    }

    fn visit_except_handler(&mut self, handler: &'a ExceptHandler) {
        let ExceptHandler::ExceptHandler(it) = handler;
        self.bind(it.name.as_ref());
        visitor::walk_except_handler(self, handler);
    }

    fn visit_pattern(&mut self, pattern: &'a Pattern) {
        match pattern {
            Pattern::MatchAs(it) => self.bind(it.name.as_ref()),
            Pattern::MatchStar(it) => self.bind(it.name.as_ref()),
            Pattern::MatchMapping(it) => self.bind(it.rest.as_ref()),
            _ => {}
        }
        visitor::walk_pattern(self, pattern);
    }
}
