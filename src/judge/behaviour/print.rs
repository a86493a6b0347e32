//! Writes a program in the language of the code that it calls, for a person to read and to paste into a test.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::executor::Status;
use super::judge::{Aspect, Difference};
use super::program::{Action, Program, Step, Value};
use crate::base::paths;
use crate::base::template::fill;

/// Templates, from `harnesses/harnesses.toml`.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Style {
    words: BTreeMap<String, String>,
    wrappers: BTreeMap<String, String>,
    list: String,
    map: String,
    pair: Option<String>,
    named: String,
    /// What follows an entry, if that is no dot.
    path: Option<String>,
    new: String,
    bind: String,
    plain: String,
    remark: String,
    test: String,
    expect: String,
    raises: Option<String>,
    /// The executor shows lists and maps as their literals.
    shows_literals: bool,
}

impl Style {
    pub fn remark(&self, text: &str) -> String {
        fill(&self.remark, &[("text", &text.replace('\n', " "))])
    }

    /// A test that expects `call` to give `old`.
    pub fn pin(&self, call: &str, old: &str) -> String {
        let expectation = fill(&self.expect, &[("value", call), ("old", old), ("quoted", &format!("{old:?}"))]);
        fill(&self.test, &[("body", &format!("    {}", expectation.replace('\n', "\n    ")))])
    }

    /// How the language spells `null` or `true`.
    pub fn word<'a>(&'a self, word: &'a str) -> &'a str {
        self.words.get(word).map_or(word, String::as_str)
    }
}

struct Printer<'a> {
    style: &'a Style,
    program: &'a Program,
}

/// The program, and a test that pins what the old code did in it.
pub fn program_and_test(style: &Style, difference: &Difference, old: &str) -> (String, String) {
    let Difference { program, aspect, .. } = difference;
    let printer = Printer { style, program };
    let mut lines = printer.files();
    let (mut test, shown) = (
        lines.clone(),
        if let Aspect::Result(place) | Aspect::Afterwards(place) = aspect { Some(*place) } else { None },
    );
    let mut is_pinned = false;
    for (place, step) in program.steps.iter().enumerate() {
        let statement = printer.statement(place, step, matches!(aspect, Aspect::Afterwards(_)) && shown == Some(place));
        let assertion = printer.assertion(difference, place, old).filter(|_| *aspect == Aspect::Result(place));
        is_pinned |= assertion.is_some();
        test.push(assertion.unwrap_or(statement.clone()));
        lines.push(statement);
    }
    if !is_pinned {
        test.push(printer.remark(&format!("assert here: {}", old.replace('\n', " "))));
    }
    let body: Vec<_> = test.iter().flat_map(|line| line.lines()).map(|line| format!("    {line}")).collect();
    (lines.join("\n"), fill(&style.test, &[("body", &body.join("\n"))]))
}

impl Printer<'_> {
    fn remark(&self, text: &str) -> String {
        fill(&self.style.remark, &[("text", text)])
    }

    fn word(&self, key: &str) -> String {
        self.style.words.get(key).cloned().unwrap_or_default()
    }

    fn files(&self) -> Vec<String> {
        let mut files = BTreeMap::new();
        self.program.walk(|value| {
            if let Value::File { name, text: Some(text), .. } = value {
                files.entry(name).or_insert(text);
            }
        });
        files.iter().map(|(name, text)| self.remark(&format!("the file {name} holds {}", quoted(text)))).collect()
    }

    fn statement(&self, place: usize, step: &Step, is_named: bool) -> String {
        let is_used = self.program.steps.iter().any(|other| other.needs().contains(&step.id));
        let values: Vec<_> = step.arguments.iter().map(|argument| &argument.value).collect();
        match (step.action, &values[..]) {
            (Action::Spoil, _) => {
                self.remark(&format!("the caller now changes the {} of {}", step.name, self.value(&step.on)))
            }
            (Action::Env, [value]) => self.remark(&format!("the environment has {}={}", step.name, self.value(value))),
            (Action::Case, [Value::Text(setup), ..]) => format!("{setup}\n{}", step.name).trim_start().to_owned(),
            _ if is_used || is_named => {
                fill(&self.style.bind, &[("name", &format!("v{}", place + 1)), ("value", &self.expression(step))])
            }
            _ => fill(&self.style.plain, &[("value", &self.expression(step))]),
        }
    }

    /// `None` unless what the old code gave can be written down.
    fn assertion(&self, difference: &Difference, place: usize, old: &str) -> Option<String> {
        let (outcome, step) = (difference.old.outcomes.get(place)?, &self.program.steps[place]);
        let value = self.expression(step);
        if step.action == Action::Case && step.arguments.first().is_some_and(|setup| setup.value != Value::text("")) {
            return None;
        } else if outcome.status != Status::Value {
            let error =
                outcome.text.trim_start_matches("a rejection of ").split(|c: char| !c.is_alphanumeric()).next()?;
            return Some(fill(self.style.raises.as_ref()?, &[("error", error), ("value", &value)]));
        }
        let old = old.trim_start_matches("a promise of ");
        let is_scalar =
            serde_json::from_str::<serde_json::Value>(old).is_ok_and(|it| !it.is_array() && !it.is_object());
        let is_literal =
            is_scalar || (self.style.shows_literals && outcome.kind.is_empty() && !old.contains("a function"));
        is_literal.then(|| fill(&self.style.expect, &[("value", &value), ("old", old), ("quoted", &quoted(old))]))
    }

    fn expression(&self, step: &Step) -> String {
        let argument = |it: &super::program::Argument| match &it.name {
            Some(name) => fill(&self.style.named, &[("name", name), ("value", &self.value(&it.value))]),
            None => self.value(&it.value),
        };
        let items = step.arguments.iter().map(argument).collect::<Vec<_>>().join(", ");
        let on = self.value(&step.on);
        let dot = self.style.path.as_deref().filter(|_| matches!(step.on, Value::Entry(_))).unwrap_or(".");
        let callee =
            if step.name.is_empty() || on.is_empty() { on + &step.name } else { format!("{on}{dot}{}", step.name) };
        match step.action {
            Action::Call => format!("{callee}({items})"),
            Action::New => fill(&self.style.new, &[("callee", &callee), ("items", &items)]),
            Action::Set => format!("{callee} = {items}"),
            Action::Case => step.name.clone(),
            Action::Get | Action::Make | Action::Env | Action::Spoil => callee,
        }
    }

    fn value(&self, value: &Value) -> String {
        let container = |template: &str, items: Vec<String>, first: Option<&Value>| {
            let kind = match first {
                Some(Value::Int(_)) => "int",
                Some(Value::Float(_)) => "float",
                Some(Value::Bool(_)) => "bool",
                Some(Value::Text(_)) | None => "text",
                Some(_) => "any",
            };
            fill(template, &[("items", &items.join(", ")), ("type", &self.word(kind))])
        };
        match value {
            Value::Null => self.word("null"),
            Value::Absent => self.word("absent"),
            Value::Bool(flag) => self.word(&flag.to_string()),
            Value::Int(number) => number.to_string(),
            Value::Float(number) => format!("{number:?}"),
            Value::Text(text) => quoted(text),
            Value::File { name, suffix, .. } => quoted(&format!("{name}{suffix}")),
            Value::List(items) => {
                container(&self.style.list, items.iter().map(|item| self.value(item)).collect(), items.first())
            }
            Value::Map(pairs) => {
                let template = self.style.pair.as_deref().unwrap_or("{key}: {value}");
                let pair = |(key, value): &(Value, Value)| {
                    fill(template, &[("key", &self.value(key)), ("value", &self.value(value))])
                };
                container(&self.style.map, pairs.iter().map(pair).collect(), pairs.first().map(|(_, value)| value))
            }
            Value::As(name, inner) => {
                let name = if name == "callback" && **inner == Value::Absent { "echo" } else { name };
                fill(self.style.wrappers.get(name).map_or("{value}", String::as_str), &[("value", &self.value(inner))])
            }
            Value::Entry(name) => entry_name(name),
            Value::Result(id) => format!("v{}", self.program.place(*id).unwrap_or_default() + 1),
            Value::Code { text, scope, .. } => {
                let is_in_word = |c: char| c.is_alphanumeric() || c == '_' || c == '$';
                let word = |piece: &str| {
                    let (word, rest) = piece.split_at(piece.trim_end_matches(|c| !is_in_word(c)).len());
                    let bound = scope.iter().find(|(name, _)| name == word && rest != "=" && rest != ":");
                    bound.map_or(word.to_owned(), |(_, value)| self.value(value)) + rest
                };
                text.split_inclusive(|c| !is_in_word(c)).map(word).collect()
            }
        }
    }
}

fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// The name that a test would import an entry under.
fn entry_name(entry: &str) -> String {
    let is_file = crate::syntax::tables::Language::by_extension(entry.as_ref()).is_some();
    let name = match entry.rsplit_once('.') {
        _ if is_file => paths::stem(entry),
        Some((_, class)) if class.starts_with(char::is_uppercase) && !entry.contains(':') => class,
        _ => entry,
    };
    name.replace([':', '$'], ".").replace('-', "_")
}
