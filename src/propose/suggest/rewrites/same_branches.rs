//! Branches that do the same.
//!
//! ```python
//! if order is None:
//!     ship(order)            →    ship(order)
//! else:
//!     ship(order)
//! ```
//!
//! Two neighbours in a chain of `else if` become one, under both conditions.

use super::{Rewrite, Source};
use crate::propose::suggest::Reason;
use crate::syntax::rewrite::conditions::{is_atomic, is_pure};
use crate::syntax::rewrite::hazards::can_replace;
use crate::syntax::rewrite::{Edit, blocks, lines};
use crate::syntax::tree::{Kind, Node, Role};

pub fn find<'a>(source: Source<'_, 'a>) -> Vec<Rewrite<'a>> {
    let rewrite = |node: Node| {
        let edit = match node.kind() {
            Kind::If if blocks::is_plain_if(node) => {
                both_the_same(source, node).or_else(|| neighbours(source, node))?
            }
            Kind::Conditional => same_values(source, node)?,
            _ => return None,
        };
        Some(source.rewrite(Reason::SameBranches, node, "two branches do the same", vec![edit]))
    };
    source.tree.root().descendants().filter_map(rewrite).collect()
}

/// By their tokens and their indentation, which may have a meaning.
fn are_same(source: Source, one: Node, other: Node) -> bool {
    let shape = |node: Node| node.descendants().map(|it| (it.native(), it.children().count())).collect::<Vec<_>>();
    let comments = |node: Node| source.comments(&blocks::contents(node, source.language));
    one.words().eq(other.words()) && shape(one) == shape(other) && comments(one) == comments(other)
}

/// Whether `node` holds comments besides those in the two branches.
fn has_other_comments(source: Source, node: Node, end: usize, branch: Node) -> bool {
    source.comments(&(node.span().start..end)).len()
        > 2 * source.comments(&blocks::contents(branch, source.language)).len()
}

fn both_the_same(source: Source, node: Node) -> Option<Edit> {
    let (then, otherwise) = (node.get(Role::Then)?, node.get(Role::Else)?);
    let is_needless =
        are_same(source, then, otherwise) && is_pure(node.get(Role::Condition)?, source.language.semantics());
    if !is_needless || has_other_comments(source, node, node.span().end, then) {
        return None;
    }
    blocks::reduce_if(node, Some(otherwise), source.language)
}

fn same_values(source: Source, node: Node) -> Option<Edit> {
    let (then, otherwise) = (node.get(Role::Then)?, node.get(Role::Else)?);
    let is_needless =
        then.words().eq(otherwise.words()) && is_pure(node.get(Role::Condition)?, source.language.semantics());
    let fits = (is_atomic(then) || then.kind() == Kind::Number) && can_replace(node, then, source.language.semantics());
    (is_needless && fits && source.comments(&node.span()).is_empty()).then(|| (node.span(), then.text().to_owned()))
}

fn neighbours(source: Source, node: Node) -> Option<Edit> {
    let next = node.get(Role::Else).filter(|it| blocks::is_plain_if(*it))?;
    let (then, next_then) = (node.get(Role::Then)?, next.get(Role::Then)?);
    if !are_same(source, then, next_then) || has_other_comments(source, node, next_then.span().end, then) {
        return None;
    }
    let [first, second] = [node, next].map(|it| it.get(Role::Condition).map(bare));
    let (first, second) = (first?, second?);
    // A mix of `and` and `or` is harder to read than the two branches, and a pattern binds names of its own.
    let is_simple = |it: Node| {
        let binds = it.descendants().any(|it| {
            matches!(it.kind(), Kind::Assign)
                || (it.kind() == Kind::Other && it.words().any(|word| matches!(word, "let" | ":=" | "instanceof")))
        });
        !binds
            && !it.text().contains('\n')
            && (is_atomic(it) || matches!(it.kind(), Kind::Binary | Kind::Not | Kind::Or))
    };
    let joined = format!("{} {} {}", first.text(), source.language.semantics().or, second.text());
    let text = &source.tree.text;
    let is_balanced = text[first.span().end..then.span().start].matches(')').count()
        == text[second.span().end..next_then.span().start].matches(')').count();
    (is_simple(first) && is_simple(second) && is_balanced && lines::fits(text, &first.span(), &joined))
        .then(|| (first.span().start..second.span().end, joined))
}

/// A condition without the brackets that Java's `if` has.
pub fn bare(condition: Node) -> Node {
    condition
        .get(Role::Value)
        .filter(|_| condition.kind() == Kind::Parenthesized && condition.has_token("("))
        .unwrap_or(condition)
}

#[cfg(test)]
mod tests {
    use super::super::testing::check;

    #[test]
    fn a_needless_condition_goes() {
        check("--- m.py\ndef f(a):\n    «if a is None:\n        ship(a)\n    else:\n        »ship(a)\n");
        check("--- m.mjs\nexport const f = (a) => g(«a === 1 ? a.b : »a.b);\n");
    }

    #[test]
    fn neighbours_join() {
        check(
            "--- A.java\nclass A {\n  public void f(int a) {\n    if (a == 1«) {\n      g();\n    } else if (→ || »h(a)) {\n      g();\n    }\n  }\n}\n",
        );
    }

    #[test]
    fn a_call_a_property_a_comment_or_an_indentation_keeps_them_apart() {
        check("--- m.py\ndef f(a):\n    if a.pay():\n        g()\n    else:\n        g()\n");
        check("--- m.py\ndef f(a):\n    if a.paid:\n        g()\n    else:\n        g()\n");
        check("--- m.py\ndef f(a):\n    if a is None:\n        g()  # paid\n    else:\n        g()  # free\n");
        check(
            "--- m.py\ndef f(a):\n    if a is None:\n        for x in a:\n            g()\n        h()\n    else:\n        for x in a:\n            g()\n            h()\n",
        );
    }
}
