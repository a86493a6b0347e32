//! Decisions as radon counts them.

use std::ops::Range;

use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{Comprehension, Expr, Pattern, Stmt, StmtFunctionDef};

use super::span;
use crate::syntax::limits::{self, Unmeasurable};
use crate::syntax::tally::Tally;

#[derive(Default)]
pub struct Counted {
    pub tally: Tally,
    /// Every statement that is only a string, in order.
    pub docstrings: Vec<Range<usize>>,
    pub imports: Vec<String>,
    wants_imports: bool,
    in_assert: bool,
    depth: usize,
    too_deep: bool,
}

pub fn count(module: &[Stmt], wants_imports: bool) -> Result<Counted, Unmeasurable> {
    let mut counted = Counted { wants_imports, ..Counted::default() };
    counted.visit_body(module);
    if counted.too_deep { Err(Unmeasurable::TooDeep) } else { Ok(counted) }
}

impl Counted {
    fn descend(&mut self, visit: impl FnOnce(&mut Self)) {
        self.too_deep |= self.depth >= limits::DEPTH;
        if !self.too_deep {
            self.depth += 1;
            visit(self);
            self.depth -= 1;
        }
    }

    fn decide(&mut self, count: usize) {
        if !self.in_assert {
            self.tally.decide(count);
        }
    }

    fn block(&mut self, stmt: &Stmt, decisions: usize) {
        self.decide(decisions);
        self.tally.deepen();
        visitor::walk_stmt(self, stmt);
        self.tally.surface();
    }

    fn function(&mut self, function: &StmtFunctionDef) {
        let outer = self.tally.enter_outside();
        for decorator in &function.decorator_list {
            self.visit_decorator(decorator);
        }
        self.visit_parameters(&function.parameters);
        self.tally.enter_function(Some(&function.name), span(&function.name).start, span(function).end);
        let mark = self.tally.push_name(Some(&function.name));
        self.visit_body(&function.body);
        self.tally.pop_name(mark);
        self.tally.leave(outer);
    }

    fn statement(&mut self, stmt: &Stmt) {
        match stmt {
            Stmt::FunctionDef(function) => self.function(function),
            Stmt::ClassDef(class) => {
                let (outer, mark) = (self.tally.enter_outside(), self.tally.push_name(Some(&class.name)));
                visitor::walk_stmt(self, stmt);
                self.tally.pop_name(mark);
                self.tally.leave(outer);
            }
            Stmt::If(it) => {
                self.block(stmt, 1 + it.elif_else_clauses.iter().filter(|clause| clause.test.is_some()).count())
            }
            Stmt::For(it) => self.block(stmt, 1 + usize::from(!it.orelse.is_empty())),
            Stmt::While(it) => self.block(stmt, 1 + usize::from(!it.orelse.is_empty())),
            Stmt::Try(it) => self.block(stmt, it.handlers.len() + usize::from(!it.orelse.is_empty())),
            Stmt::Match(it) => {
                let catches_all = |pattern: &Pattern| matches!(pattern, Pattern::MatchAs(it) if it.pattern.is_none());
                self.block(stmt, it.cases.len() - usize::from(it.cases.iter().any(|case| catches_all(&case.pattern))));
            }
            Stmt::Assert(_) => {
                self.decide(1);
                self.in_assert = true;
                visitor::walk_stmt(self, stmt);
                self.in_assert = false;
            }
            Stmt::Expr(it) if it.value.is_string_literal_expr() => self.docstrings.push(span(it)),
            Stmt::Import(it) if self.wants_imports => {
                self.imports.extend(it.names.iter().map(|alias| alias.name.to_string()))
            }
            Stmt::ImportFrom(it) if self.wants_imports => {
                self.imports.extend(it.names.iter().map(|alias| alias.name.to_string()))
            }
            _ => visitor::walk_stmt(self, stmt),
        }
    }
}

impl<'a> Visitor<'a> for Counted {
    fn visit_stmt(&mut self, stmt: &'a Stmt) {
        self.descend(|this| this.statement(stmt));
    }

    fn visit_expr(&mut self, expr: &'a Expr) {
        match expr {
            Expr::Name(_) | Expr::NumberLiteral(_) | Expr::StringLiteral(_) => return,
            Expr::BoolOp(it) => self.decide(it.values.len().saturating_sub(1)),
            Expr::If(_) => self.decide(1),
            _ => {}
        }
        self.descend(|this| visitor::walk_expr(this, expr));
    }

    fn visit_pattern(&mut self, pattern: &'a Pattern) {
        self.descend(|this| visitor::walk_pattern(this, pattern));
    }

    fn visit_comprehension(&mut self, comprehension: &'a Comprehension) {
        self.decide(1 + comprehension.ifs.len());
        visitor::walk_comprehension(self, comprehension);
    }
}
