//! Branches that differ only in their data become a table, in Python and JavaScript.
//!
//! ```python
//! def label(code: int):               _LABELS = {
//!     if code == 200:                     200: "ok",
//!         return "ok"            →        …
//!     …                               }
//!     return "unknown"                def label(code: int):
//!                                         return _LABELS.get(code, "unknown")
//! ```
//!
//! A Python list can be compared and not looked up, so there the subject must be a parameter of type `str` or `int`.

use std::collections::HashSet;

use super::{Rewrite, Source};
use crate::propose::suggest::Reason;
use crate::syntax::rewrite::lines::above_comments;
use crate::syntax::rewrite::names::parts;
use crate::syntax::survey::Span;
use crate::syntax::tree::{Kind, Node, Role};

const SMALLEST_ARMS: usize = 4;

/// A statement that only delivers a value: `return value`, or `target = value`.
#[derive(Clone, Copy)]
struct Delivery<'t> {
    /// All before the value.
    start: &'t str,
    value: Node<'t>,
}

struct Choice<'t> {
    subject: Node<'t>,
    arms: Vec<(Node<'t>, Delivery<'t>)>,
    otherwise: Delivery<'t>,
    span: Span,
}

pub fn find<'a>(source: Source<'_, 'a>) -> Vec<Rewrite<'a>> {
    let is_python = match source.language.family().name() {
        "python" => true,
        "javascript" => false,
        _ => return Vec::new(),
    };
    let (mut rewrites, mut done, mut names) = (Vec::new(), 0, HashSet::new());
    for node in source.tree.root().descendants().filter(|it| it.parent().is_some_and(|it| it.kind() == Kind::Block)) {
        let choice = match node.kind() {
            _ if node.span().start < done => continue,
            Kind::If => chain(node),
            Kind::Switch if !is_python => switch(node),
            _ => continue,
        };
        let Some(function) = node.ancestors().find(|it| it.kind() == Kind::Function) else { continue };
        if let Some(choice) = choice.filter(|it| it.is_only_data() && (!is_python || is_hashable(function, it.subject)))
            && source.comments(&choice.span).is_empty()
            && let Some(name) = table_name(function, &choice, is_python)
            && source.tree.root().words().all(|word| word != name)
            && names.insert(name.clone())
        {
            done = choice.span.end;
            let top = function.ancestors().filter(|it| it.parent().is_some()).last().unwrap_or(function);
            let at = above_comments(&source.file.survey.text, top.span().start);
            let (table, lookup) = written(&source.file.survey.text, &choice, &name, is_python);
            let what = format!("{} branches become the table `{name}`", choice.arms.len());
            rewrites.push(source.rewrite(
                Reason::SameBranches,
                node,
                &what,
                vec![(at..at, table), (choice.span, lookup)],
            ));
        }
    }
    rewrites
}

fn delivery(mut node: Node<'_>) -> Option<Delivery<'_>> {
    while matches!(node.kind(), Kind::Block | Kind::Statement) && node.children().count() == 1 {
        node = node.children().next()?;
    }
    let value = node.get(Role::Value).filter(|_| matches!(node.kind(), Kind::Return | Kind::Assign))?;
    Some(Delivery { start: node.tree().text.get(node.span().start..value.span().start)?, value })
}

fn next_statement(node: Node<'_>) -> Option<Node<'_>> {
    node.parent()?.children().skip_while(|it| *it != node).nth(1)
}

/// `if`s that follow each other, by `else` or, where each returns, without.
fn chain(first: Node<'_>) -> Option<Choice<'_>> {
    let (mut arms, mut subjects, mut node, mut statement) = (Vec::new(), Vec::new(), first, first);
    while node.kind() == Kind::If {
        let test = node.get(Role::Condition)?;
        let is_strict = test.operator() == if node.has_token(":") { "==" } else { "===" };
        subjects.push(test.get(Role::Left).filter(|_| is_strict)?);
        let arm = delivery(node.get(Role::Then)?)?;
        arms.push((test.get(Role::Right)?, arm));
        node = match node.get(Role::Else) {
            Some(otherwise) => otherwise,
            None if arm.start.starts_with("return") => {
                statement = next_statement(statement)?;
                statement
            }
            None => return None,
        };
    }
    let subject = subjects.iter().all(|it| it.text() == subjects[0].text()).then_some(subjects[0])?;
    Some(Choice { subject, arms, otherwise: delivery(node)?, span: first.span().start..statement.span().end })
}

/// One whose cases each return, with the default last.
fn switch(node: Node<'_>) -> Option<Choice<'_>> {
    let mut cases = Vec::new();
    for case in node.children().filter(|it| it.kind() == Kind::Case) {
        let [body] = case.children().filter(|it| it.role() != Role::Target).collect::<Vec<_>>()[..] else {
            return None;
        };
        cases.push((case.get(Role::Target), delivery(body).filter(|it| it.start.starts_with("return"))?));
    }
    let (None, otherwise) = cases.pop()? else { return None };
    let arms = cases.into_iter().map(|(key, arm)| Some((key?, arm))).collect::<Option<_>>()?;
    Some(Choice { subject: node.get(Role::Value)?, arms, otherwise, span: node.span() })
}

impl Choice<'_> {
    fn is_only_data(&self) -> bool {
        let is_literal = |node: Node| matches!(node.kind(), Kind::String | Kind::Number | Kind::True | Kind::False);
        let keys: HashSet<_> = self.arms.iter().map(|(key, _)| key.text().trim_matches(['"', '\''])).collect();
        keys.len() == self.arms.len()
            && keys.len() >= SMALLEST_ARMS
            && self.subject.descendants().all(|it| matches!(it.kind(), Kind::Name | Kind::Member))
            && (is_literal(self.otherwise.value) || matches!(self.otherwise.value.kind(), Kind::Null | Kind::Name))
            && self.arms.iter().all(|(key, arm)| {
                matches!(key.kind(), Kind::String | Kind::Number)
                    && is_literal(arm.value)
                    && arm.start == self.otherwise.start
            })
    }
}

fn is_hashable(function: Node, subject: Node) -> bool {
    let parameter =
        function.all(Role::Parameter).find(|it| it.get(Role::Name).is_some_and(|it| it.text() == subject.text()));
    parameter.and_then(|it| it.get(Role::Type)).is_some_and(|it| matches!(it.text(), "str" | "int"))
}

/// `STATUS_LABELS`, after the function `get_status_label` or the variable `status_label`.
fn table_name(function: Node, choice: &Choice, is_python: bool) -> Option<String> {
    let start = choice.otherwise.start;
    let mut words = parts(if start.starts_with("return") { function.get(Role::Name)?.text() } else { start });
    words.retain(|word| !matches!(word.as_str(), "get" | "self" | "this"));
    let name = words.join("_").to_uppercase();
    let (prefix, plural) = (if is_python { "_" } else { "" }, if name.ends_with('S') { "" } else { "S" });
    (name.len() > 2).then(|| format!("{prefix}{name}{plural}"))
}

/// The table, and the statement that looks it up.
fn written(text: &str, choice: &Choice, name: &str, is_python: bool) -> (String, String) {
    let (subject, Delivery { start, value }) = (choice.subject.text(), choice.otherwise);
    let step =
        text.lines().map(|line| &line[..line.len() - line.trim_start().len()]).find(|it| it.len() > 1 || *it == "\t");
    let rows = |row: fn(&str, &str) -> String| -> String {
        choice
            .arms
            .iter()
            .map(|(key, arm)| format!("{}{},\n", step.unwrap_or("    "), row(key.text(), arm.value.text())))
            .collect()
    };
    if is_python {
        let default = if value.kind() == Kind::Null { String::new() } else { format!(", {}", value.text()) };
        let table = format!("{name} = {{\n{}}}\n\n\n", rows(|key, value| format!("{key}: {value}")));
        return (table, format!("{start}{name}.get({subject}{default})"));
    }
    let end = if text.contains(";\n") { ";" } else { "" };
    let table = format!("const {name} = new Map([\n{}]){end}\n\n", rows(|key, value| format!("[{key}, {value}]")));
    (table, format!("{start}{name}.get({subject}) ?? {}{end}", value.text()))
}

#[cfg(test)]
mod tests {
    use super::super::testing::check;

    const ARMS: &str = "if code == 1:\n        return 'a'\n    elif code == 2:\n        return 'b'\n    if code == 3:\n        \
                        return 'c'\n    if code == 4:\n        return 'd'\n    return '?'";

    #[test]
    fn a_chain_becomes_a_dictionary_if_its_subject_can_be_a_key() {
        check(&format!(
            "--- m.py\n«→_LABELS = {{\n    1: 'a',\n    2: 'b',\n    3: 'c',\n    4: 'd',\n}}\n\n\n»def get_label(code: int):\n    \
             «{ARMS}→return _LABELS.get(code, '?')»\n"
        ));
        check(&format!("--- m.py\ndef get_label(code):\n    {ARMS}\n"));
    }

    #[test]
    fn a_switch_becomes_a_map_unless_a_case_does_more() {
        let cases = "switch (it.kind) {\n    case 'a':\n      return 1;\n    case 'b':\n      return 2;\n    case 'c':\n      return 3;\n    \
                     case 'd':\n      return 0;\n    default:\n      return null;\n  }";
        check(&format!(
            "--- m.mjs\n«→const RANKS = new Map([\n  ['a', 1],\n  ['b', 2],\n  ['c', 3],\n  ['d', 0],\n]);\n\n»export function rank(it) {{\n  \
             «{cases}→return RANKS.get(it.kind) ?? null;»\n}}\n"
        ));
        check(&format!(
            "--- m.mjs\nexport function rank(it) {{\n  {}\n}}\n",
            cases.replace("return 2", "return two()")
        ));
    }
}
