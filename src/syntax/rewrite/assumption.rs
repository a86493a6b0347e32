//! What the user says that a flag always is, as in `flags.enabled("new_cart")=true`, and where code reads that flag.

use std::cell::LazyCell;
use std::str::FromStr;

use super::Edit;
use super::conditions::with_parentheses;
use super::literal::{Literal, unquoted};
use crate::syntax::analysis;
use crate::syntax::source::Detail;
use crate::syntax::survey::{How, Kind as DefinitionKind, Level, Survey};
use crate::syntax::surveyor::is_word;
use crate::syntax::tables::Language;
use crate::syntax::tree::{Kind, Node, Role};

/// A read of a flag is at most this much longer than the flag.
const SLACK_BYTES: usize = 200;

#[derive(Clone, Debug)]
pub struct Assumption {
    /// As it was given.
    pub text: String,
    subject: Subject,
    value: String,
}

#[derive(Clone, Debug)]
enum Subject {
    /// Without its layout.
    Expression(String),
    /// A constant, or an environment variable.
    Name(String),
    /// `$NAME`.
    Variable(String),
}

/// Without white space and last commas, and with one kind of quote.
fn compact(code: &str) -> String {
    let (mut compacted, mut quote) = (String::new(), None);
    for c in code.chars() {
        match quote {
            Some(open) if c == open => quote = None,
            None if matches!(c, '"' | '\'' | '`') => quote = Some(c),
            None if c.is_whitespace() => continue,
            _ => {
                compacted.push(c);
                continue;
            }
        }
        compacted.push('"');
    }
    compacted.replace(",)", ")")
}

impl FromStr for Assumption {
    type Err = String;

    fn from_str(text: &str) -> Result<Assumption, String> {
        // A `=` in brackets or in a string belongs to the expression.
        let is_closed = |expression: &str| {
            let compacted = compact(expression);
            let code: String = compacted.split('"').step_by(2).collect();
            compacted.matches('"').count().is_multiple_of(2)
                && code.matches(['(', '[']).count() == code.matches([')', ']']).count()
        };
        let split = text.match_indices('=').map(|(at, _)| at).find(|at| is_closed(&text[..*at]));
        let Some((expression, value)) = split
            .map(|at| (text[..at].trim(), text[at + 1..].trim()))
            .filter(|(expression, value)| expression.contains(is_word) && !value.is_empty() && !value.starts_with('='))
        else {
            return Err("give EXPRESSION=VALUE, as in 'flags.enabled(\"new_cart\")=true'".to_owned());
        };
        let subject = match expression.strip_prefix('$') {
            Some(name) if name.chars().all(is_word) => Subject::Variable(name.to_owned()),
            _ if expression.chars().all(is_word) => Subject::Name(expression.to_owned()),
            _ => Subject::Expression(compact(expression)),
        };
        Ok(Assumption { text: text.to_owned(), subject, value: value.to_owned() })
    }
}

impl Assumption {
    /// A word that every read of the flag holds.
    fn key(&self) -> &str {
        let (Subject::Expression(code) | Subject::Name(code) | Subject::Variable(code)) = &self.subject;
        code.split(|c| !is_word(c)).max_by_key(|word| word.len()).unwrap_or(code)
    }

    /// The value of `node`, if it reads the flag.
    fn value_of(&self, node: Node, language: &Language, is_local: impl Fn(Node) -> bool) -> Option<Literal> {
        let code = compact(node.text());
        match &self.subject {
            Subject::Expression(expression) if code != *expression => None,
            // The environment holds only strings.
            Subject::Expression(_) => {
                let mut names = code.split(|c| !is_word(c));
                let read = names.find_map(|name| self.environment_read(&code, name, language));
                read.filter(|it| matches!(it, Literal::Text(_))).or(Some(Literal::parse(&self.value)))
            }
            Subject::Variable(name) => self.environment_read(&code, name, language),
            Subject::Name(name) => {
                let is_path = code.chars().all(|c| is_word(c) || c == '.' || c == ':');
                let is_named = is_path && code.rsplit(['.', ':']).next() == Some(name) && !is_local(node);
                // In `NEW_CART = getenv("NEW_CART") == "1"`, the constant is meant.
                let defines_it = node.ancestors().any(|it| it.get(Role::Target).is_some_and(|it| it.text() == name));
                let read = self.environment_read(&code, name, language);
                read.clone()
                    .filter(|_| !defines_it)
                    .or((is_named && read.is_none()).then(|| Literal::parse(&self.value)))
            }
        }
    }

    fn environment_read(&self, code: &str, name: &str, language: &Language) -> Option<Literal> {
        let forms = &language.semantics().environment;
        let fits = |form: &String| {
            let form = form.replace("{}", name);
            match form.split_once('*') {
                // A default does not count once the variable is set.
                Some((start, end)) => code
                    .strip_prefix(start)
                    .and_then(|it| it.strip_suffix(end))
                    .is_some_and(|it| !it.contains(['(', ')'])),
                None => code == form,
            }
        };
        let is_set = Literal::parse(&self.value) != Literal::Null;
        if forms.values.iter().any(fits) && is_set {
            Some(Literal::Text(unquoted(&self.value).unwrap_or(&self.value).to_owned()))
        } else if forms.is_set.iter().any(fits) {
            Some(Literal::Boolean(is_set))
        } else {
            forms.is_unset.iter().any(fits).then_some(Literal::Boolean(!is_set))
        }
    }
}

/// Whether the code around `node` takes its value, and neither sets it nor declares it.
fn is_read(node: Node, value: &Literal) -> bool {
    let Some(parent) = node.parent() else { return false };
    match node.role() {
        Role::Condition | Role::Right | Role::Argument | Role::Then | Role::Else | Role::Body => true,
        Role::Left => !matches!(parent.operator().as_str(), "+=" | "-=" | "|=" | "&=" | "^="),
        Role::Value => parent.kind() != Kind::Statement && !parent.has_token("&"),
        Role::Object => matches!(value, Literal::Text(_)),
        Role::None => {
            parent.kind() == Kind::Block
                || (parent.kind() == Kind::Other && parent.operator() == "{ }" && node.kind() != Kind::Name)
        }
        Role::Name | Role::Parameter | Role::Type | Role::Target | Role::Callee => false,
    }
}

/// Whether the literal means there what the flag did. `2` divides in another way than a `double` that holds it, and the
/// sign of `-2` binds less tightly than a power does.
fn keeps_its_type(node: Node, value: &Literal, language: &Language) -> bool {
    let Literal::Integer(number) = value else { return true };
    let parent = with_parentheses(node).parent();
    let is_compared = parent.is_some_and(|it| {
        it.kind() == Kind::Binary
            && matches!(it.operator().as_str(), "==" | "!=" | "===" | "!==" | "<" | "<=" | ">" | ">=")
    });
    is_compared || !(language.semantics().is_static() || *number < 0)
}

fn is_local(survey: &Survey, node: Node) -> bool {
    let mut mentions = survey.uses.iter().filter(|it| it.at == node.span().start && node.kind() == Kind::Name);
    mentions.any(|it| {
        let How::Name(Some(binding)) = it.how else { return false };
        let definition = &survey.definitions[binding];
        definition.level == Level::Local && definition.kind != DefinitionKind::Import
    })
}

/// The edits that put the assumed values into a file, in order.
pub fn substitutions(assumptions: &[Assumption], path: &str, language: &'static Language, text: &str) -> Vec<Edit> {
    let tree = LazyCell::new(|| analysis::tree(path, language, text));
    let survey = LazyCell::new(|| analysis::survey(path, Some(language), text, Detail::Full));
    let mut edits = Vec::new();
    for assumption in assumptions {
        for (at, _) in text.match_indices(assumption.key()) {
            let Some(tree) = &*tree else { return Vec::new() };
            let innermost = tree.node_at(at);
            let around = std::iter::once(innermost).chain(innermost.ancestors());
            let near = around.take_while(|it| it.span().len() <= assumption.text.len() + SLACK_BYTES);
            let read = |node: Node| {
                let value = assumption.value_of(node, language, |node| is_local(&survey, node))?;
                if !is_read(node, &value) || !keeps_its_type(node, &value, language) {
                    return None;
                }
                Some((node.span(), value.spelled(language.semantics())))
            };
            edits.extend(near.filter(|it| !matches!(it.kind(), Kind::Block | Kind::Statement)).filter_map(read).last());
        }
    }
    edits.sort_by_key(|(span, _)| (span.start, std::cmp::Reverse(span.end)));
    edits.dedup_by(|(next, _), (last, _)| next.start < last.end);
    edits
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assumed(assumption: &str, path: &str, text: &str) -> String {
        let language = Language::by_extension(path.as_ref()).unwrap();
        crate::syntax::rewrite::apply(text, &substitutions(&[assumption.parse().unwrap()], path, language, text))
    }

    #[test]
    fn an_expression_matches_in_any_layout_and_only_whole() {
        let text = "f(on( 'a=b', ), on('a=bc'), other.on('a=b'))";
        assert_eq!(assumed("on(\"a=b\")=true", "m.py", text), "f(True, on('a=bc'), other.on('a=b'))");
    }

    #[test]
    fn a_name_is_left_where_it_is_set_or_means_a_local() {
        let text = "FAST = getenv('FAST')\nf(FAST, conf.FAST, FASTER)\ndef g(FAST):\n    return FAST\n";
        assert_eq!(assumed("FAST=false", "m.py", text), text.replace("f(FAST, conf.FAST", "f(False, False"));
    }

    #[test]
    fn the_environment_holds_strings() {
        assert_eq!(assumed("$A=1", "m.py", "f(os.getenv('A', '0'), A)"), "f(\"1\", A)");
        assert_eq!(assumed("process.env.A=true", "m.js", "f(process.env.A)"), "f(\"true\")");
        assert_eq!(assumed("A=1", "m.rs", "fn f() { g(env::var(\"A\").is_err()) }"), "fn f() { g(false) }");
    }

    #[test]
    fn both_sides_are_needed() {
        assert!(["flag", "=1", "flag=", "a==1", "f(a=1)"].iter().all(|text| text.parse::<Assumption>().is_err()));
    }
}
