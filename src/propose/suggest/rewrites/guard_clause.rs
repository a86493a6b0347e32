//! Deep nesting that a guard clause removes.
//!
//! ```python
//! if order.paid:                      if not order.paid:
//!     for item in order.items:            raise Unpaid(order)
//!         if item.in_stock:      →    for item in order.items:
//!             ship(item)                  if item.in_stock:
//! else:                                       ship(item)
//!     raise Unpaid(order)
//! ```

use super::same_branches::bare;
use super::{Rewrite, Source};
use crate::propose::suggest::Reason;
use crate::syntax::rewrite::conditions::negated;
use crate::syntax::rewrite::lines::{indentation, long_strings, reindented};
use crate::syntax::rewrite::{Edit, apply, blocks};
use crate::syntax::tree::{Kind, Node, Role};

/// With less nesting than this, counting the `if` itself, both forms read equally well.
const DEPTH: usize = 3;
/// A longer way out is no guard.
const EXIT_STATEMENTS: usize = 2;

pub fn find<'a>(source: Source<'_, 'a>) -> Vec<Rewrite<'a>> {
    let (mut rewrites, mut done) = (Vec::new(), 0);
    for node in source.tree.root().descendants().filter(|it| it.kind() == Kind::If) {
        if node.span().start >= done
            && let Some(edit) = flattened(source, node).filter(|_| depth(node) >= DEPTH)
        {
            done = edit.0.end;
            rewrites.push(source.rewrite(
                Reason::GuardClause,
                node,
                "a guard clause saves a level of nesting",
                vec![edit],
            ));
        }
    }
    rewrites
}

fn is_nesting(node: Node) -> bool {
    matches!(node.kind(), Kind::If | Kind::Loop | Kind::Try | Kind::Switch) && node.role() != Role::Else
}

fn depth(node: Node) -> usize {
    let levels = |inner: Node| inner.ancestors().take_while(|it| *it != node).filter(|it| is_nesting(*it)).count() + 2;
    node.descendants().skip(1).filter(|it| is_nesting(*it)).map(levels).max().unwrap_or(1)
}

/// The `if` as a guard, followed by its long branch. A last `if` in that branch is flattened too.
fn flattened(source: Source, node: Node) -> Option<Edit> {
    let (language, text, statement) = (source.language, &source.tree.text, blocks::as_statement(node));
    let (condition, then) = (bare(node.get(Role::Condition)?), node.get(Role::Then)?);
    // Without an `else`, the way out is the one jump that follows.
    let exit = match (node.get(Role::Else), &blocks::following(statement)[..]) {
        (Some(otherwise), _) if otherwise.kind() == Kind::Block => otherwise,
        (None, [only]) if blocks::ends_in_jump(then) => *only,
        _ => return None,
    };
    let exits = blocks::statements(exit);
    let is_short = exits.len() <= EXIT_STATEMENTS
        && exit.descendants().all(|it| !is_nesting(it))
        && exit.text().lines().count() < then.text().lines().count();
    let is_listed =
        statement.parent()?.kind() == Kind::Block && then.kind() == Kind::Block && node.role() == Role::None
            || statement != node;
    // Its last expression may be the value of the `if`.
    let gives_value = language.references().has_tail_values
        && !then.children().last()?.text().ends_with([';', '}'])
        && statement != node;
    if !blocks::is_plain_if(node)
        || !is_listed
        || !is_short
        || gives_value
        || !blocks::ends_in_jump(exit)
        || !blocks::can_unwrap(then, statement, language)
    {
        return None;
    }
    let [long, short] = [then, exit].map(|it| blocks::contents(it, language));
    let end = if exit.role() == Role::Else {
        statement.span().end.max(short.end)
    } else {
        blocks::end_with_comment(exit, language)
    };
    let whole = statement.span().start..end;
    let keeps_comments = source.comments(&whole).len() == source.comments(&long).len() + source.comments(&short).len();
    let starts_own_line = |at: usize| text[..at].trim_end_matches([' ', '\t']).ends_with('\n');
    let is_bracketed = text[condition.span().end..long.start].contains(')') && !blocks::has_braces(then);
    if !keeps_comments
        || is_bracketed
        || !starts_own_line(long.start)
        || !starts_own_line(short.start)
        || condition.text().contains('\n')
        || !long_strings(statement).is_empty()
        || !long_strings(exit).is_empty()
    {
        return None;
    }
    let (outer, inner) = (indentation(text, whole.start), indentation(text, long.start));
    let nested = then
        .children()
        .map(blocks::inner)
        .filter(|it| it.kind() == Kind::If)
        .last()
        .and_then(|it| flattened(source, it));
    let nested = nested
        .filter(|(span, _)| span.end <= long.end)
        .map(|(span, text)| (span.start - long.start..span.end - long.start, text));
    let body = apply(&text[long.clone()], nested.as_slice());
    let guard = [
        &text[whole.start..condition.span().start],
        &negated(condition, language.semantics())?,
        &text[condition.span().end..long.start],
        &reindented(text, &short, indentation(text, short.start), inner, &[]),
        &if blocks::has_braces(then) { format!("\n{outer}}}") } else { String::new() },
    ];
    Some((whole, format!("{}\n{outer}{}", guard.concat(), reindented(&body, &(0..body.len()), inner, outer, &[]))))
}

#[cfg(test)]
mod tests {
    use super::super::testing::check;

    #[test]
    fn a_pyramid_becomes_a_row_of_guards() {
        check(
            "--- m.py\ndef f(a, b):\n    «if a is not None:\n        # why\n        if b.ok():\n            for x in a:\n                g(x)\n        else:\n            return 2\n    else:\n        raise E\
             →if a is None:\n        raise E\n    # why\n    if not b.ok():\n        return 2\n    for x in a:\n        g(x)»\n",
        );
    }

    #[test]
    fn the_jump_that_follows_can_be_the_way_out() {
        check(
            "--- m.go\npackage m\n\nfunc F(a []int) int {\n\t«if a != nil {\n\t\tfor _, x := range a {\n\t\t\tif x > 1 {\n\t\t\t\tg(x)\n\t\t\t}\n\t\t}\n\t\treturn 1\n\t}\n\treturn 0\
             →if a == nil {\n\t\treturn 0\n\t}\n\tfor _, x := range a {\n\t\tif x > 1 {\n\t\t\tg(x)\n\t\t}\n\t}\n\treturn 1»\n}\n",
        );
    }

    #[test]
    fn shallow_code_and_a_clumsy_negation_stay() {
        check("--- m.py\ndef f(a):\n    if a:\n        g()\n        h()\n    else:\n        raise E\n");
        check(
            "--- m.py\ndef f(a):\n    if a < 1:\n        for x in g():\n            if x:\n                h()\n    else:\n        raise E\n",
        );
    }
}
