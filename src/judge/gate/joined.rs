//! `SIMPLIFY_SYNTAX_ERROR` for a change that parses, but no longer as it did.
//!
//! ```js
//! const seen = []            const seen = []
//! function spare() {}   →    ["a"].forEach(add)    // now `[]["a"]`
//! ["a"].forEach(add)
//! ```

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::Objection;
use crate::base::error::{Code, Refusal, Result};
use crate::judge::revision::{Revision, Side};
use crate::syntax::survey::{Part, Survey};

pub fn check(revisions: &[Revision]) -> Result<()> {
    super::first(objections(revisions))
}

pub fn objections(revisions: &[Revision]) -> Vec<Objection> {
    let mut found = Vec::new();
    for revision in revisions {
        let Some(token) = joined_statement(revision) else { continue };
        let file = &revision.new.file;
        let line = file.line(file.survey.tokens[token].start);
        let message = format!("{}:{line}: after the change, this statement continues the one before it", file.path);
        let refusal = Refusal::new(Code::SimplifySyntaxError, message, "Put a `;` between the two.");
        found.push(Objection { path: file.path.clone(), line, refusal, ground: super::Ground::Seen });
    }
    found
}

/// The tokens of each statement.
fn statements(survey: &Survey) -> impl Iterator<Item = Range<usize>> {
    let sites = survey.sites.iter().filter(|site| site.part == Part::Statement);
    sites.map(|site| survey.tokens_in(&site.span)).filter(|tokens| !tokens.is_empty())
}

/// Where a statement is in the new version, if all of its tokens are there in a row.
fn survivor(old: &Side, statement: &Range<usize>) -> Option<Range<usize>> {
    let (first, last) = (old.partners[statement.start]?, old.partners[statement.end - 1]?);
    (last + 1 == first + statement.len()).then_some(first..last + 1)
}

/// The first token of a surviving statement that has become part of the surviving statement before it.
fn joined_statement(Revision { old, new }: &Revision) -> Option<usize> {
    if !old.survey().parsed || !new.survey().parsed {
        return None;
    }
    let survivors: Vec<_> = statements(old.survey()).filter_map(|statement| survivor(old, &statement)).collect();
    let survivor_ends: HashSet<_> = survivors.iter().map(|tokens| tokens.end).collect();
    let new_statements: HashMap<_, _> = statements(new.survey()).map(|tokens| (tokens.start, tokens.end)).collect();
    let new_ends: HashSet<_> = new_statements.values().collect();
    let mut starts = survivors.iter().map(|tokens| tokens.start);
    starts
        .find(|start| survivor_ends.contains(start) && !new_statements.contains_key(start) && !new_ends.contains(start))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn statements_without_semicolons_can_join() {
        let old = "const a = f\nfunction g() {}\n(a).b()\n";
        assert!(check(&[Revision::of("m.js", old, "const a = f\n(a).b()\n")]).is_err());
        assert!(check(&[Revision::of("m.js", old, "const a = f\n;(a).b()\n")]).is_ok());
    }

    #[test]
    fn an_expression_may_move_into_another_statement() {
        let old = "def f(x):\n    y = g(x)\n    return y\n";
        assert!(check(&[Revision::of("m.py", old, "def f(x):\n    return g(x)\n")]).is_ok());
    }
}
