//! Counts decisions and nesting while a front end walks its tree, so that all languages add up alike.

use super::facts::{Function, Metrics};
use super::lines::Lines;

/// Longer prefixes are dropped, or deep nesting would make the names quadratic in size.
const PREFIX_BYTES: usize = 256;

struct Counted {
    name: String,
    start: usize,
    end: usize,
    decisions: u32,
    nesting: u32,
}

/// Where decisions go for now: a function, or none.
#[derive(Clone, Copy, Default)]
pub struct Scope {
    function: Option<usize>,
    depth: u32,
}

#[derive(Default)]
pub struct Tally {
    functions: Vec<Counted>,
    outside: u32,
    scope: Scope,
    prefix: String,
}

impl Tally {
    fn decisions(&mut self) -> &mut u32 {
        match self.scope.function {
            Some(index) => &mut self.functions[index].decisions,
            None => &mut self.outside,
        }
    }

    pub fn decide(&mut self, count: usize) {
        *self.decisions() += count as u32;
    }

    pub fn take_back(&mut self) {
        let decisions = self.decisions();
        *decisions = decisions.saturating_sub(1);
    }

    pub fn deepen(&mut self) {
        self.scope.depth += 1;
        if let Some(index) = self.scope.function {
            let function = &mut self.functions[index];
            function.nesting = function.nesting.max(self.scope.depth);
        }
    }

    pub fn surface(&mut self) {
        self.scope.depth -= 1;
    }

    /// Returns the scope to `leave` for.
    pub fn enter_function(&mut self, name: Option<&str>, start: usize, end: usize) -> Scope {
        let prefix = if self.prefix.len() <= PREFIX_BYTES { &self.prefix } else { "" };
        let name = [prefix, name.unwrap_or("<anonymous>")].concat();
        self.functions.push(Counted { name, start, end, decisions: 0, nesting: 0 });
        std::mem::replace(&mut self.scope, Scope { function: Some(self.functions.len() - 1), depth: 0 })
    }

    /// Enters code that belongs to no function, such as a class body.
    pub fn enter_outside(&mut self) -> Scope {
        std::mem::take(&mut self.scope)
    }

    pub fn leave(&mut self, outer: Scope) {
        self.scope = outer;
    }

    /// Prefixes the names of functions with `name` until `pop_name` gets the result.
    pub fn push_name(&mut self, name: Option<&str>) -> usize {
        let mark = self.prefix.len();
        self.prefix.extend(name.into_iter().flat_map(|name| [name, "."]));
        mark
    }

    pub fn pop_name(&mut self, mark: usize) {
        self.prefix.truncate(mark);
    }

    pub fn finish(mut self, lines: &Lines) -> Metrics {
        self.functions.sort_by_key(|function| function.start);
        let measured = |function: Counted| {
            let line = lines.line(function.start);
            let end_line = lines.line(function.end.saturating_sub(1)).max(line);
            let (sloc, cyclomatic) = (lines.sloc_between(line, end_line), 1 + function.decisions);
            Function { name: function.name, line, end_line, sloc, cyclomatic, nesting: function.nesting, cognitive: 0 }
        };
        let functions: Vec<_> = self.functions.into_iter().map(measured).collect();
        Metrics {
            sloc: lines.sloc(),
            cyclomatic: self.outside + functions.iter().map(|function| function.cyclomatic).sum::<u32>(),
            nesting: functions.iter().map(|function| function.nesting).max().unwrap_or(0),
            longest_function: functions.iter().map(|function| function.end_line - function.line + 1).max().unwrap_or(0),
            functions,
            ..Metrics::default()
        }
    }
}
