//! Conditions that an earlier guard, or the `if` around them, has already decided.
//!
//! ```python
//! if user is None:                    if user is None:
//!     return None                →        return None
//! if user is not None:                greet(user)
//!     greet(user)
//! ```

use super::same_branches::bare;
use super::{Rewrite, Source};
use crate::propose::suggest::Reason;
use crate::syntax::rewrite::conditions::{decides, is_pure};
use crate::syntax::rewrite::literal::Literal;
use crate::syntax::rewrite::{blocks, context};
use crate::syntax::survey::{Access, How, Level, Span, Survey, Use, covers};
use crate::syntax::tree::{Kind, Node, Role};

/// How many statements after a guard are looked at, so that a long list of guards costs no more than its length.
const STATEMENTS: usize = 24;

/// A condition without its negations, and whether it holds.
struct Fact<'t> {
    condition: Node<'t>,
    words: Vec<String>,
    holds: bool,
}

pub fn find<'a>(source: Source<'_, 'a>) -> Vec<Rewrite<'a>> {
    let mut rewrites = Vec::new();
    for guard in source.tree.root().descendants().filter(|it| blocks::is_plain_if(*it)) {
        let (Some(condition), Some(then)) = (guard.get(Role::Condition), guard.get(Role::Then)) else { continue };
        let mut regions = vec![(true, blocks::statements(then)), (false, Vec::from_iter(guard.get(Role::Else)))];
        let statement = blocks::as_statement(guard);
        if guard.role() != Role::Else
            && blocks::ends_in_jump(then)
            && statement.parent().is_some_and(|it| it.kind() == Kind::Block)
        {
            regions[1].1.extend(blocks::following(statement).into_iter().take(STATEMENTS));
        }
        for (holds, region) in regions {
            let mut facts = Vec::new();
            gather(source, bare(condition), holds, &mut facts);
            rewrites.extend(facts.iter().flat_map(|fact| settled(source, guard, fact, &region)));
        }
    }
    rewrites
}

/// `x != y` is `x == y` that does not hold.
fn fact<'t>(source: Source, condition: Node<'t>, holds: bool) -> Fact<'t> {
    let opposite =
        source.language.semantics().opposites.get(&condition.operator()).filter(|_| condition.kind() == Kind::Binary);
    let mut words: Vec<_> = condition.children().flat_map(Node::words).map(str::to_owned).collect();
    words.push(opposite.cloned().unwrap_or_else(|| condition.operator()));
    Fact { condition, words, holds: holds != opposite.is_some() }
}

/// What is known once `condition` has turned out as `holds`.
fn gather<'t>(source: Source, condition: Node<'t>, holds: bool, facts: &mut Vec<Fact<'t>>) {
    match (condition.kind(), holds) {
        (Kind::Not, _) | (Kind::Parenthesized, _) => {
            if let Some(inner) = condition.get(Role::Value) {
                gather(source, inner, holds != (condition.kind() == Kind::Not), facts);
            }
        }
        (Kind::And, true) | (Kind::Or, false) => {
            for operand in condition.children() {
                gather(source, operand, holds, facts);
            }
        }
        (Kind::Name | Kind::Binary, _) if is_pure(condition, source.language.semantics()) => {
            facts.push(fact(source, condition, holds))
        }
        _ => {}
    }
}

fn settled<'a>(source: Source<'_, 'a>, guard: Node, known: &Fact, region: &[Node]) -> Vec<Rewrite<'a>> {
    let mut rewrites = Vec::new();
    let is_alike =
        |it: &Node| it.kind() == known.condition.kind() && it.span().len().abs_diff(known.condition.span().len()) <= 8;
    for node in region.iter().flat_map(|it| it.descendants()).filter(is_alike).filter(|it| decides(*it)) {
        let asked = fact(source, node, true);
        // `a && b` gives `a` itself where that is false, and not just `false`.
        let is_tested = node.kind() == Kind::Binary || crate::syntax::rewrite::conditions::is_tested(node);
        if asked.words != known.words || !is_tested || !still_holds(source, guard, known.condition, node) {
            continue;
        }
        let statement =
            node.ancestors().find(|it| it.parent().is_some_and(|it| it.kind() == Kind::Block)).unwrap_or(node);
        let value = Literal::Boolean(asked.holds == known.holds).spelled(source.language.semantics());
        // A comment there may be about the branch that would go.
        if source.comments(&statement.span()).is_empty() {
            let what = format!("`{}` is settled by line {}", node.text(), source.file.line(guard.span().start));
            rewrites.push(source.rewrite(Reason::SettledCondition, node, &what, vec![(node.span(), value)]));
        }
    }
    rewrites
}

/// Whether nothing can have changed the outcome of `first` by the time that `again` is reached.
fn still_holds(source: Source, guard: Node, first: Node, again: Node) -> bool {
    let Some(function) = guard.ancestors().find(|it| it.is_function()) else { return false };
    let inner: Vec<_> = again.ancestors().take_while(|it| !covers(&it.span(), &guard.span())).collect();
    if inner.iter().any(|it| it.is_function() || it.kind() == Kind::Class) {
        return false;
    }
    // In a loop, what follows comes before it too.
    let end = inner.iter().rfind(|it| it.kind() == Kind::Loop).map_or(again.span().start, |it| it.span().end);
    let between = first.span().end..end;
    for name in first.descendants().filter(|it| it.kind() == Kind::Name && it.role() != Role::Name) {
        if !is_unwritten_local(source, function, name, &between) {
            return false;
        }
    }
    true
}

fn is_unwritten_local(source: Source, function: Node, name: Node, between: &Span) -> bool {
    let survey = source.file.in_full();
    let mention = survey.uses.iter().find(|it| it.at == name.span().start && it.name == name.text());
    let Some(How::Name(Some(binding))) = mention.map(|it| &it.how) else { return false };
    let variable = &survey.definitions[*binding];
    let is_declared_again = survey.definitions.iter().any(|it| it.name == variable.name && between.contains(&it.at));
    if variable.level != Level::Local || !function.span().contains(&variable.at) || is_declared_again {
        return false;
    }
    for node in function.descendants().filter(|it| it.kind() == Kind::Name && it.text() == name.text()) {
        // A closure may run at any time.
        let is_in_closure = node.ancestors().find(|it| it.is_function()) != Some(function);
        let may_run_between = is_in_closure || between.contains(&node.span().start);
        if is_shared(node) || (may_run_between && is_written(survey, node)) {
            return false;
        }
    }
    true
}

/// Whether this mention writes the variable, or lets other code do so.
pub fn may_change(survey: &Survey, name: Node) -> bool {
    is_shared(name) || is_written(survey, name)
}

/// Whether other code gets the means to write the variable.
fn is_shared(name: Node) -> bool {
    name.parent().is_some_and(|parent| ["&", "mut", "nonlocal"].iter().any(|token| parent.has_token(token)))
}

/// Whether the name is assigned to, or updated as in `a--`.
fn is_written(survey: &Survey, name: Node) -> bool {
    let is_write = |it: &Use| it.at == name.span().start && it.access == Access::Write;
    context::is_written(name) || survey.uses.iter().any(is_write)
}

#[cfg(test)]
mod tests {
    use super::super::testing::check;

    #[test]
    fn a_guard_settles_what_follows() {
        check(
            "--- m.py\ndef f(user):\n    if user is None:\n        return None\n    log()\n    «if user is not None:\n        »greet(user)\n",
        );
        check("--- m.mjs\nexport function f(a, b) {\n  if (!a || !b) return;\n  g();\n  if («a && »h()) i();\n}\n");
        check(
            "--- m.go\npackage m\n\nfunc F(err error) {\n\tif err != nil {\n\t\treturn\n\t}\n\tg()\n«\tif err != nil {\n\t\th()\n\t}\n»}\n",
        );
    }

    #[test]
    fn what_may_have_changed_is_asked_again() {
        check("--- m.py\ndef f(a):\n    if not a:\n        return\n    a.pop()\n    if a:\n        g()\n");
        check(
            "--- m.py\ndef f(a):\n    if a is None:\n        return\n    for _ in g():\n        if a is None:\n            h()\n        a = i()\n",
        );
        check(
            "--- m.mjs\nexport function f(a) {\n  on(() => { a = null; });\n  if (!a) return;\n  g();\n  if (a) h();\n}\n",
        );
        check("--- m.mjs\nexport function f(a) {\n  if (a === 0) return;\n  a--;\n  if (a === 0) h();\n}\n");
        check(
            "--- m.go\npackage m\n\nfunc F(err error) {\n\tif err != nil {\n\t\treturn\n\t}\n\tx, err := g()\n\tif err != nil {\n\t\th(x)\n\t}\n}\n",
        );
    }
}
