//! Puts values into code, and works out the conditions and branches that they decide.
//!
//! ```python
//! if flags.enabled("new_cart") and user:    →    if True and user:    →    if user:
//! ```
//!
//! Each pass takes one step outward from each new literal, and parses the result. Literals that were there before are left alone.

use std::cell::LazyCell;

use super::conditions::{decides, is_atomic, is_pure, is_tested, parts, with_parentheses};
use super::hazards::{can_drop, can_replace};
use super::lines::with_its_lines;
use super::literal::Literal;
use super::{Edit, apply, blocks, collide, context};
use crate::syntax::analysis;
use crate::syntax::source::Detail;
use crate::syntax::stores::store_at;
use crate::syntax::survey::{Access, How, Level, Survey};
use crate::syntax::tables::Language;
use crate::syntax::tree::{Kind, Node, Role, Tree};

/// A literal this many steps deep in an expression is left where it has got to.
const PASSES: usize = 64;

struct Folder<'a, F> {
    tree: &'a Tree,
    language: &'static Language,
    survey: LazyCell<Survey, F>,
}

/// `text` after `edits`, which are in order, and after all that follows from the literals among them. `None` if that does
/// not parse.
pub fn fold(path: &str, language: &'static Language, text: &str, mut edits: Vec<Edit>) -> Option<String> {
    // The offsets of the literals that had to wait for a step within their own.
    let (mut text, mut waiting) = (text.to_owned(), Vec::new());
    for _ in 0..PASSES {
        if edits.is_empty() {
            break;
        }
        let seeds = seeds_after(&edits, &waiting);
        text = apply(&text, &edits);
        let tree = analysis::tree(path, language, &text)?;
        let survey = LazyCell::new(|| analysis::survey(path, Some(language), &tree.text, Detail::Full));
        let folder = Folder { tree: &tree, language, survey };
        let mut steps: Vec<_> = seeds.into_iter().filter_map(|at| Some((at, folder.step(at)?))).collect();
        steps.sort_by_key(|(_, step)| step.iter().map(|(span, _)| span.len()).sum::<usize>());
        (edits, waiting) = (Vec::new(), Vec::new());
        let mut changed_functions = Vec::new();
        for (at, step) in steps {
            // In Python each of two steps may count on an assignment that the other drops, so they take turns.
            let function = tree.node_at(at).ancestors().filter(|it| it.is_function()).last();
            let drops_assignment = step.iter().any(|(span, _)| text[span.clone()].contains(['=', '\n']));
            let function = function.filter(|_| language.semantics().assignment_declares && drops_assignment);
            let has_to_wait = function.is_some_and(|it| changed_functions.contains(&it));
            if has_to_wait || step.iter().any(|(span, _)| edits.iter().any(|(taken, _)| collide(span, taken))) {
                waiting.push(at);
            } else {
                changed_functions.extend(function);
                edits.extend(step);
            }
        }
        edits.sort_by_key(|(span, _)| span.start);
    }
    Some(text)
}

/// Where the replacements start in the edited text, and where the waiting literals have moved to.
fn seeds_after(edits: &[Edit], waiting: &[usize]) -> Vec<usize> {
    let moved = |at: usize| {
        let before = edits.iter().take_while(|(span, _)| span.end <= at && span.start < at);
        before.fold(at, |at, (span, text)| at + text.len() - span.len())
    };
    let is_intact = |at: &usize| !edits.iter().any(|(span, _)| span.contains(at));
    let starts = edits.iter().filter(|(_, text)| !text.is_empty()).map(|(span, _)| span.start);
    starts.chain(waiting.iter().copied().filter(is_intact)).map(moved).collect()
}

impl<F: FnOnce() -> Survey> Folder<'_, F> {
    fn shows_its_variables(&self, at: usize) -> bool {
        let function = self.tree.node_at(at).ancestors().filter(|it| it.is_function()).last();
        function.is_some_and(|it| super::hazards::shows_its_variables(it, self.language.semantics()))
    }

    /// The next step from the literal at `at`.
    fn step(&self, at: usize) -> Option<Vec<Edit>> {
        // JavaScript's `eval` sees each block, and would miss one that goes.
        if self.language.semantics().calls_take_receivers && self.shows_its_variables(at) {
            return None;
        }
        let innermost = self.tree.node_at(at);
        let mut near = std::iter::once(innermost).chain(innermost.ancestors().take(2));
        let (node, value) = near.find_map(|node| Some((node, Literal::of(node)?)))?;
        let node = with_parentheses(node);
        let parent = node.parent()?;
        let edit = match parent.kind() {
            Kind::Not => self.literal(parent, Literal::Boolean(!value.is_true())),
            Kind::Unary if parent.has_token("await") => self.literal(parent, value),
            Kind::Binary => self.literal(parent, Literal::Boolean(self.compared(parent)?)),
            Kind::Call | Kind::Member => {
                let call = if parent.kind() == Kind::Call { parent } else { parent.parent()? };
                self.literal(call, called(call)?)
            }
            Kind::And | Kind::Or => self.logical(parent, node, &value)?,
            Kind::Conditional if node.role() == Role::Condition => self.conditional(parent, value.is_true())?,
            Kind::If if node.role() == Role::Condition => {
                let chosen = parent.get(if value.is_true() { Role::Then } else { Role::Else });
                blocks::reduce_if(parent, chosen, self.language)?
            }
            Kind::Loop if node.role() == Role::Condition && !value.is_true() && parent.children().count() == 2 => {
                let is_while = parent.has_token("while") && !parent.has_token("do");
                if !is_while || !can_drop(parent, &parent.span(), self.language.semantics()) {
                    return None;
                }
                blocks::removal(blocks::as_statement(parent), self.language)
            }
            Kind::Declare | Kind::Assign if node.role() == Role::Value => return self.propagation(parent, node),
            _ if is_markup_slot(parent) && !matches!(value, Literal::Integer(_) | Literal::Text(_)) => {
                (with_its_lines(&self.tree.text, parent.span(), "\n"), String::new())
            }
            _ => return None,
        };
        Some(vec![edit])
    }

    fn literal(&self, node: Node, value: Literal) -> Edit {
        (without_needless_brackets(node).span(), value.spelled(self.language.semantics()))
    }

    fn compared(&self, comparison: Node) -> Option<bool> {
        let [left, right] = [Role::Left, Role::Right].map(|role| comparison.get(role).map(Node::without_parentheses));
        let (left, right, operator) = (Literal::of(left?)?, right?, comparison.operator());
        let (operator, is_negated) = match self.language.semantics().opposites.get(&operator) {
            Some(opposite) => (opposite.as_str(), true),
            None => (operator.as_str(), false),
        };
        let holds = match operator {
            "==" | "===" | "is" => left.equals(&Literal::of(right)?)?,
            "in" if right.kind() == Kind::List && self.language.semantics().opposites.contains_key("not in") => {
                let answers: Option<Vec<_>> = right.children().map(|it| left.equals(&Literal::of(it)?)).collect();
                answers?.contains(&true)
            }
            _ => return None,
        };
        Some(holds != is_negated)
    }

    /// For `a && b` or `a || b`, one of whose operands is `value`.
    fn logical(&self, node: Node, operand: Node, value: &Literal) -> Option<Edit> {
        let (operands, spans): (Vec<_>, _) = (node.children().collect(), parts(node, &["&&", "||", "and", "or"]));
        let place = operands.iter().position(|it| *it == operand).filter(|_| operands.len() == spans.len())?;
        let (text, whole, is_last) = (&self.tree.text, node.span(), place + 1 == spans.len());
        let semantics = self.language.semantics();
        let is_boolean = semantics.is_static() || is_tested(node);
        if value.is_true() == (node.kind() == Kind::Or) {
            // The literal ends the evaluation.
            let unreached = spans[place].end..whole.end;
            if !operands[place + 1..].iter().all(|it| can_drop(*it, &unreached, semantics)) {
                return None;
            }
            if place == 0 || (is_boolean && operands[..place].iter().all(|it| is_pure(*it, semantics))) {
                return Some(self.literal(node, value.clone()));
            }
            return (!is_last).then(|| (whole.clone(), text[whole.start..spans[place].end].to_owned()));
        }
        if is_last && !is_boolean {
            return None;
        }
        if let [_, _] = operands[..] {
            return self.only(node, operands[1 - place], &text[spans[1 - place].clone()]);
        }
        let gone = if is_last { spans[place - 1].end..whole.end } else { spans[place].start..spans[place + 1].start };
        Some((whole.clone(), [&text[whole.start..gone.start], &text[gone.end..whole.end]].concat()))
    }

    fn conditional(&self, node: Node, holds: bool) -> Option<Edit> {
        let chosen = node.get(if holds { Role::Then } else { Role::Else })?;
        let span = parts(node, &["?", ":", "if", "else"]).into_iter().find(|it| it.contains(&chosen.span().start))?;
        let other = node.get(if holds { Role::Else } else { Role::Then })?;
        if !can_drop(other, &other.span(), self.language.semantics()) {
            return None;
        }
        self.only(node, chosen, &self.tree.text[span])
    }

    /// Leaves of `node` only its part `kept`, whose text with its brackets is `bracketed`.
    fn only(&self, node: Node, kept: Node, bracketed: &str) -> Option<Edit> {
        can_replace(node, kept, self.language.semantics()).then(|| self.with_fewest_brackets(node, kept, bracketed))
    }

    fn with_fewest_brackets(&self, node: Node, kept: Node, bracketed: &str) -> Edit {
        let bare = if kept.kind() == Kind::Parenthesized && kept.has_token("(") { kept.get(Role::Value) } else { None };
        let bare = bare.unwrap_or(kept);
        let has_comment = bracketed.trim_matches(['(', ')', ' ', '\t', '\n']) != bare.text().trim_matches(['(', ')']);
        let slot = node.parent().filter(|it| is_markup_slot(*it) && bare.text().starts_with('<') && !has_comment);
        if let Some(slot) = slot {
            let text = &self.tree.text;
            let (from, to) = [bare, slot].map(|it| super::lines::indentation(text, it.span().start)).into();
            return (
                slot.span(),
                super::lines::reindented(text, &bare.span(), from, to, &super::lines::long_strings(bare)),
            );
        }
        let is_whole_condition = with_parentheses(node).role() == Role::Condition
            && with_parentheses(node).parent().is_some_and(|it| it.kind() == Kind::If);
        if !has_comment
            && !bare.text().contains('\n')
            && bare.kind() != Kind::Other
            && (is_atomic(bare) || is_whole_condition)
        {
            let replaced = if is_atomic(bare) { without_needless_brackets(node) } else { node };
            return (replaced.span(), bare.text().to_owned());
        }
        // There a brace would start a block, and `function` a declaration.
        let starts_body = node.role() == Role::Body || node.parent().is_some_and(|it| it.kind() == Kind::Statement);
        if starts_body && (bracketed.starts_with('{') || matches!(kept.words().next(), Some("function" | "class"))) {
            return (node.span(), format!("({bracketed})"));
        }
        (node.span(), bracketed.to_owned())
    }

    /// Hands the value of a local variable that is set only once on to the conditions that read it.
    fn propagation(&self, store: Node, value: Node) -> Option<Vec<Edit>> {
        let target =
            store.get(Role::Target).filter(|it| it.kind() == Kind::Name && store.all(Role::Target).count() == 1)?;
        // The variable may box the value, or widen it.
        let semantics = self.language.semantics();
        if let Some(declared) = context::written_type(store)
            && semantics.is_static()
            && Some(declared.text()) != context::evident_type(value, semantics)
        {
            return None;
        }
        if self.shows_its_variables(target.span().start) {
            return None;
        }
        let statement = store_at(self.tree, target.span().start)?.statement;
        let block = store.ancestors().find(|it| it.kind() == Kind::Block)?;
        let survey = &*self.survey;
        let variable = survey.definitions.iter().find(|it| it.at == target.span().start && it.level == Level::Local)?;
        if survey.definitions.iter().any(|it| it.binding == variable.binding && it.at != variable.at) {
            return None;
        }
        let (mut edits, mut is_still_read) = (Vec::new(), false);
        for mention in
            survey.uses.iter().filter(|it| it.how == How::Name(Some(variable.binding)) && it.at != variable.at)
        {
            let node = self.tree.node_at(mention.at);
            // Its address may be taken, or a macro may write it.
            let may_change = node.kind() != Kind::Name || context::is_written(node);
            if mention.access == Access::Write || may_change || !(statement.end..block.span().end).contains(&mention.at)
            {
                return None;
            }
            if decides(node) {
                edits.push((node.span(), value.without_parentheses().text().to_owned()));
            } else {
                is_still_read = true;
            }
        }
        if !is_still_read && !edits.is_empty() {
            edits.push((with_its_lines(&self.tree.text, statement, &self.language.table.line_comment), String::new()));
        }
        Some(edits).filter(|edits| !edits.is_empty())
    }
}

/// The node with the brackets that an atom would not need. Those of Java's `if (…)` are a node too, and stay.
fn without_needless_brackets(node: Node) -> Node {
    let is_needless = |it: &Node| {
        let is_syntax =
            it.parent().is_some_and(|it| matches!(it.kind(), Kind::If | Kind::Loop | Kind::Switch | Kind::Other));
        it.kind() == Kind::Parenthesized && it.has_token("(") && it.role() != Role::Callee && !is_syntax
    };
    node.parent().filter(is_needless).unwrap_or(node)
}

/// As the braces in `<p>{name}</p>`, and not those of an attribute.
fn is_markup_slot(node: Node) -> bool {
    let is_element =
        |it: Node| it.text().starts_with('<') && it.children().next().is_some_and(|tag| tag.text().ends_with('>'));
    node.kind() == Kind::Other && node.operator() == "{ }" && node.parent().is_some_and(is_element)
}

/// The result of a call with which programs usually read a setting, if all that it is given is literal.
fn called(call: Node) -> Option<Literal> {
    let (object, name) = call.callee().filter(|_| call.kind() == Kind::Call)?;
    let arguments: Vec<_> = call.all(Role::Argument).map(Literal::of).collect::<Option<_>>()?;
    match (object.and_then(Literal::of), name.text(), &arguments[..]) {
        (Some(Literal::Text(text)), "lower" | "toLowerCase", []) => Some(Literal::Text(text.to_lowercase())),
        (Some(Literal::Text(text)), "strip" | "trim", []) => Some(Literal::Text(text.trim().to_owned())),
        (Some(Literal::Text(text)), "equals", [Literal::Text(other)]) => Some(Literal::Boolean(text == *other)),
        (Some(Literal::Text(text)), "equalsIgnoreCase", [Literal::Text(other)]) => {
            Some(Literal::Boolean(text.eq_ignore_ascii_case(other)))
        }
        (None, "parseBoolean", [Literal::Text(text)]) if object?.text() == "Boolean" => {
            Some(Literal::Boolean(text.eq_ignore_ascii_case("true")))
        }
        (None, "bool" | "Boolean", [value]) if object.is_none() => Some(Literal::Boolean(value.is_true())),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// With the word `ON` true and `OFF` false.
    #[track_caller]
    fn check(path: &str, before: &str, after: &str) {
        let language = Language::by_extension(path.as_ref()).unwrap();
        let words = regex::Regex::new("ON|OFF").unwrap();
        let value = |word: &str| Literal::Boolean(word == "ON").spelled(language.semantics());
        let edits = words.find_iter(before).map(|it| (it.range(), value(it.as_str()))).collect();
        assert_eq!(fold(path, language, before, edits).unwrap(), after);
    }

    #[test]
    fn operators_keep_the_value_that_they_gave() {
        check("m.js", "f(ON && a, OFF && a, ON || a, OFF || a, !ON)", "f(a, false, true, a, false)");
        check("m.js", "f(a && ON, g() && OFF)", "f(a && true, g() && false)");
        check("m.js", "if (a && ON) f(); if (g() && OFF) f();", "if (a) f(); if (g() && false) f();");
        check("m.js", "if (ON && (a || b)) f(!(ON && c));", "if (a || b) f(!c);");
        check("m.py", "x = (a or b) and ON and c\ny = 1 if OFF else (2 + z)\n", "x = (a or b) and c\ny = (2 + z)\n");
        check("m.js", "const f = () => ON ? { a } : b;", "const f = () => ({ a });");
    }

    #[test]
    fn a_branch_moves_out_with_its_comments_and_strings() {
        let before = "def f():\n    if ON:\n        # why\n        g(\'\'\'a\n        b\'\'\')  # so\n    else:\n        h()\n    i()\n";
        check("m.py", before, "def f():\n    # why\n    g(\'\'\'a\n        b\'\'\')  # so\n    i()\n");
        check("m.py", "def f():\n    if OFF:\n        g()\n", "def f():\n    pass\n");
        check("m.py", "def f():\n    if OFF:\n        yield\n", "def f():\n    if False:\n        yield\n");
    }

    #[test]
    fn a_chain_loses_the_links_that_are_decided() {
        check(
            "m.py",
            "if OFF:\n    a()\nelif b:\n    c()\nelif ON:\n    d()\nelse:\n    e()\n",
            "if b:\n    c()\nelse:\n    d()\n",
        );
        check("m.js", "if (a) {\n  b();\n} else if (OFF) {\n  c();\n}\n", "if (a) {\n  b();\n}\n");
    }

    #[test]
    fn code_after_a_jump_goes() {
        let before = "class A {\n  int f() {\n    if (ON) {\n      return 1;\n    }\n    return 2;\n  }\n}\n";
        check("A.java", before, "class A {\n  int f() {\n    return 1;\n  }\n}\n");
    }

    #[test]
    fn braces_stay_where_they_matter() {
        check("m.js", "let a;\nif (ON) {\n  let a = 1;\n}\n", "let a;\n{\n  let a = 1;\n}\n");
        check("m.rs", "fn f() { if ON { let _g = lock(); } g(); }", "fn f() { { let _g = lock(); } g(); }");
        check("m.rs", "fn f() { if ON { a() } let b = if OFF { 1 } else { 2 }; }", "fn f() { a(); let b = 2; }");
    }

    #[test]
    fn a_variable_that_is_set_once_hands_its_value_on() {
        let before = "package m\nfunc f() {\n\tfast := ON\n\tif !fast {\n\t\ta()\n\t}\n\tb()\n}\n";
        check("m.go", before, "package m\nfunc f() {\n\tb()\n}\n");
        let before = "def f(a):\n    b = ON\n    if a:\n        b = a\n    if b:\n        g()\n";
        check("m.py", before, &before.replace("ON", "True"));
    }

    #[test]
    fn markup_keeps_no_empty_slot() {
        check("m.jsx", "<p a={OFF}>\n  {ON && <A />}\n  {OFF && <B />}\n</p>", "<p a={false}>\n  <A />\n</p>");
    }
}
