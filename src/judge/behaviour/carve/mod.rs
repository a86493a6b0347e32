//! Reads the calls that tests make out of their source, with their helpers and tables filled in.
//!
//! It takes both arms of a branch and ignores what it does not understand. A step that comes out wrong fails on the old
//! code, and is dropped there.

mod calls;
mod variables;

use std::collections::HashMap;

use super::harness::{Source, Table};
use super::literals;
use super::program::{Action, Step, Value};
use crate::syntax::functions;
use crate::syntax::tree::{Kind, Node, Role};

const STEPS: usize = 60_000;
/// How many nodes are looked at for one file.
const FUEL: usize = 400_000;
const DEPTH: usize = 120;
const CALL_DEPTH: usize = 6;
const ROWS: usize = 150;

/// What a name from outside a test stands for in the project.
pub enum Meaning {
    Entry(String),
    /// An entry, and its member.
    Member(String, String),
}

/// Gets a test, and a name in it or the path that it gives to `require`.
pub type Names<'a> = &'a dyn Fn(&Source, &str) -> Option<Meaning>;

#[derive(Clone)]
enum Known<'t> {
    Value(Value),
    /// It becomes a step once it is clear whether it is called or read.
    Member(Value, String),
    Function(Node<'t>, &'t Source),
    Unknown,
}

struct Carver<'t> {
    table: &'t Table,
    names: Names<'t>,
    /// The functions of all the tests, by name.
    helpers: HashMap<&'t str, Known<'t>>,
    source: &'t Source,
    scopes: Vec<HashMap<&'t str, Known<'t>>>,
    /// For each call that is being followed, what it returns.
    returns: Vec<Option<Known<'t>>>,
    steps: Vec<Step>,
    scene: usize,
    scenes: usize,
    fuel: usize,
    depth: usize,
}

pub fn steps(tests: &[Source], table: &Table, names: Names) -> Vec<Step> {
    let Some(source) = tests.first() else { return Vec::new() };
    let functions: Vec<_> = tests.iter().map(|test| functions::outermost(&test.tree)).collect();
    let mut carver = Carver {
        table,
        names,
        helpers: HashMap::new(),
        source,
        scopes: Vec::new(),
        returns: Vec::new(),
        steps: Vec::new(),
        scene: 0,
        scenes: 0,
        fuel: 0,
        depth: 0,
    };
    for (test, functions) in tests.iter().zip(&functions) {
        carver.helpers.extend(functions.iter().map(|function| (function.name, Known::Function(function.node, test))));
    }
    for (test, functions) in tests.iter().zip(&functions) {
        let own = functions.iter().map(|function| (function.name, Known::Function(function.node, test)));
        (carver.source, carver.scopes, carver.fuel) = (test, vec![own.collect()], FUEL);
        carver.in_scene(|carver| drop(carver.evaluate(test.tree.root())));
        let is_setup =
            |function: &&functions::Function| function.head().any(|word| word.starts_with("Before") || word == "setUp");
        let (setups, rest): (Vec<_>, Vec<_>) =
            functions.iter().filter(|it| it.node.kind() == Kind::Function).partition(is_setup);
        for function in rest {
            carver.in_scene(|carver| {
                for function in setups.iter().chain([&function]) {
                    carver.follow(function.node, test, Vec::new());
                }
            });
        }
    }
    carver.steps
}

impl<'t> Carver<'t> {
    fn in_scene(&mut self, work: impl FnOnce(&mut Self)) {
        self.scenes += 1;
        let outer = std::mem::replace(&mut self.scene, self.scenes);
        work(self);
        self.scene = outer;
    }

    fn step(&mut self, action: Action, on: Value, name: &str, values: Vec<Value>) -> Known<'t> {
        let step = Step { scene: self.scene, ..Step::new(action, on, name, values) };
        let result = Value::Result(step.id);
        self.steps.push(step);
        Known::Value(result)
    }

    fn meaning(&self, name: &str) -> Option<Known<'t>> {
        Some(match (self.names)(self.source, name)? {
            Meaning::Entry(entry) => Known::Value(Value::Entry(entry)),
            Meaning::Member(entry, member) => Known::Member(Value::Entry(entry), member),
        })
    }

    fn look_up(&self, name: &str) -> Known<'t> {
        let local = self.scopes.iter().rev().find_map(|scope| scope.get(name)).cloned();
        local.or_else(|| self.meaning(name)).or_else(|| self.helpers.get(name).cloned()).unwrap_or(Known::Unknown)
    }

    fn evaluate(&mut self, node: Node<'t>) -> Known<'t> {
        if self.fuel == 0 || self.depth >= DEPTH || self.steps.len() >= STEPS {
            return Known::Unknown;
        }
        self.fuel -= 1;
        self.depth += 1;
        let known = stacker::maybe_grow(256 << 10, 4 << 20, || self.evaluate_by_kind(node));
        self.depth -= 1;
        known
    }

    fn part(&mut self, node: Node<'t>, role: Role) -> Known<'t> {
        node.get(role).map_or(Known::Unknown, |part| self.evaluate(part))
    }

    fn evaluate_by_kind(&mut self, node: Node<'t>) -> Known<'t> {
        match node.kind() {
            Kind::Name => self.look_up(node.text()),
            Kind::True | Kind::False => Known::Value(Value::Bool(node.kind() == Kind::True)),
            Kind::Null => Known::Value(Value::Null),
            Kind::String | Kind::Number => self.literal(node),
            Kind::Function | Kind::Lambda => {
                let function = Known::Function(node, self.source);
                if let Some(name) = node.get(Role::Name) {
                    self.bind(name, function.clone(), true);
                }
                function
            }
            Kind::Class if self.table.reads_code => {
                let class = Known::Value(self.code(node, 1));
                if let Some(name) = node.get(Role::Name) {
                    self.bind(name, class.clone(), true);
                }
                class
            }
            Kind::Import | Kind::Type | Kind::Tokens => Known::Unknown,
            Kind::Call | Kind::New => self.call(node),
            Kind::Member | Kind::Index => self.member(node),
            Kind::List | Kind::Map => self.container(node),
            Kind::Loop if self.iterate(node).is_some() => Known::Unknown,
            Kind::Return => {
                let value = self.part(node, Role::Value);
                if let Some(first) = self.returns.last_mut() {
                    first.get_or_insert(value);
                }
                Known::Unknown
            }
            Kind::Unary | Kind::Parenthesized => match self.part(node, Role::Value) {
                Known::Value(Value::Int(number)) if node.has_token("-") => Known::Value(Value::Int(-number)),
                Known::Value(Value::Float(number)) if node.has_token("-") => Known::Value(Value::Float(-number)),
                Known::Unknown => self.unknown(node),
                inner => inner,
            },
            Kind::Declare | Kind::Assign | Kind::Other if node.get(Role::Target).is_some() => self.assign(node),
            Kind::Other
                if node.words().any(|word| word == "::") && node.descendants().all(|it| it.kind() != Kind::Call) =>
            {
                self.path(node)
            }
            Kind::Other if node.text().starts_with('`') && !node.text().contains("${") => self.literal(node),
            _ => self.compound(node),
        }
    }

    fn literal(&mut self, node: Node<'t>) -> Known<'t> {
        match literals::value_of(node.text()) {
            Some(value @ Value::Int(_)) if node.text().ends_with('n') => Known::Value(value.wrapped("bigint")),
            Some(value) if node.text().starts_with('\'') && !self.table.reads_code => {
                Known::Value(value.wrapped("char"))
            }
            value => value.map_or(Known::Unknown, Known::Value),
        }
    }

    /// Rust's `shop::Cart::new`.
    fn path(&mut self, node: Node<'t>) -> Known<'t> {
        let mut depth = 0;
        let is_segment = |word: &&str| {
            depth += i32::from(*word == "<") - i32::from(*word == ">");
            depth == 0 && word.starts_with(char::is_alphabetic)
        };
        let segments: Vec<_> = node.words().filter(is_segment).collect();
        match segments[..] {
            [.., owner, name] if let Some(Known::Value(entry)) = self.meaning(owner) => {
                Known::Member(entry, name.to_owned())
            }
            [.., owner, _] if owner.starts_with(char::is_uppercase) => Known::Unknown,
            [.., name] => self.look_up(name),
            [] => Known::Unknown,
        }
    }

    fn compound(&mut self, node: Node<'t>) -> Known<'t> {
        let is_scope = node.kind() == Kind::Block && node.parent().is_some();
        self.scopes.extend(is_scope.then(HashMap::new));
        let mut parts: Vec<_> = node.children().map(|child| self.evaluate(child)).collect();
        self.scopes.truncate(self.scopes.len() - usize::from(is_scope));
        match (node.kind(), &parts[..]) {
            (Kind::Binary, [Known::Value(Value::Text(left)), Known::Value(Value::Text(right))])
                if node.has_token("+") =>
            {
                Known::Value(Value::Text([left.as_str(), right].concat()))
            }
            (Kind::Statement | Kind::Declarations | Kind::If | Kind::Loop | Kind::Try, _) => Known::Unknown,
            (Kind::Block, _) => parts.pop().unwrap_or(Known::Unknown),
            _ if self.table.reads_code => self.unknown(node),
            // A cast or a conversion.
            (Kind::Other | Kind::Spread, _) => {
                parts.into_iter().find(|it| matches!(it, Known::Value(_))).unwrap_or(Known::Unknown)
            }
            _ => Known::Unknown,
        }
    }

    /// Where the executor can read code, what is not understood here is left to it.
    fn unknown(&mut self, node: Node<'t>) -> Known<'t> {
        let is_value = matches!(node.role(), Role::Argument | Role::Value)
            || node.parent().is_some_and(|it| it.kind() == Kind::List);
        let is_used = is_value && node.parent().is_some_and(|it| it.kind() != Kind::Statement);
        if self.table.reads_code && is_used && node.text().len() < 2000 {
            Known::Value(self.code(node, 1))
        } else {
            Known::Unknown
        }
    }

    fn code(&mut self, node: Node<'t>, depth: usize) -> Value {
        let is_variable = |it: &Node| it.kind() == Kind::Name && it.role() != Role::Name && it.role() != Role::Target;
        let mut names: Vec<_> = node.descendants().filter(is_variable).map(Node::text).collect();
        names.sort_unstable();
        names.dedup();
        let mut scope = Vec::new();
        for name in names {
            let value = match self.look_up(name) {
                Known::Function(function, _) if depth > 0 && function != node => Some(self.code(function, depth - 1)),
                Known::Function(..) => None,
                known => self.value(known),
            };
            scope.extend(value.map(|value| (name.to_owned(), value)));
        }
        // A method's text starts at its parameters.
        let keyword =
            if node.kind() == Kind::Function && node.text().starts_with(['(', '<']) { "function" } else { "" };
        Value::Code { text: [keyword, node.text()].concat(), data: String::new(), scope }
    }

    fn value(&mut self, known: Known<'t>) -> Option<Value> {
        match known {
            Known::Value(value) => Some(value),
            Known::Member(on, name) => {
                let read = self.step(Action::Get, on, &name, Vec::new());
                self.value(read)
            }
            Known::Function(function, _) if self.table.reads_code => Some(self.code(function, 2)),
            Known::Function(..) => Some(Value::Absent.wrapped("callback")),
            Known::Unknown => None,
        }
    }

    fn value_of(&mut self, node: Node<'t>) -> Value {
        let known = match self.evaluate(node) {
            Known::Unknown if node.text() != "undefined" => self.unknown(node),
            known => known,
        };
        self.value(known).unwrap_or(Value::Absent)
    }

    fn container(&mut self, node: Node<'t>) -> Known<'t> {
        if node.children().any(|it| it.kind() == Kind::Spread || it.has_token("get")) {
            return self.compound(node);
        } else if node.kind() == Kind::List && node.children().all(|it| it.kind() != Kind::Pair) {
            return Known::Value(Value::List(node.children().map(|item| self.value_of(item)).collect()));
        }
        let mut pairs = Vec::new();
        for pair in node.children() {
            let (Some(key), Some(value)) = (pair.children().next(), pair.children().last()) else { continue };
            let key = if key.kind() == Kind::Name && !pair.has_token("[") {
                Value::text(key.text())
            } else {
                self.value_of(key)
            };
            pairs.push((key, self.value_of(value)));
        }
        Known::Value(Value::Map(pairs))
    }

    fn member(&mut self, node: Node<'t>) -> Known<'t> {
        let key = match node.get(Role::Name) {
            Some(name) => Value::text(name.text()),
            None => node.get(Role::Value).map_or(Value::Absent, |key| self.value_of(key)),
        };
        if node.get(Role::Object).is_some_and(|object| object.text() == "this") {
            return node.get(Role::Name).map_or(Known::Unknown, |name| self.look_up(name.text()));
        }
        let object = self.part(node, Role::Object);
        match self.value(object) {
            Some(object) => self.select(object, &key),
            None => Known::Unknown,
        }
    }

    fn select(&self, object: Value, key: &Value) -> Known<'t> {
        let found = match (object, key) {
            // A nested class is an entry by itself.
            (Value::Entry(_), Value::Text(name))
                if !self.table.reads_code
                    && let Some(entry @ Known::Value(_)) = self.meaning(name) =>
            {
                return entry;
            }
            (on @ (Value::Entry(_) | Value::Result(_)), Value::Text(name)) => return Known::Member(on, name.clone()),
            (on @ Value::Result(_), Value::Int(index)) => return Known::Member(on, index.to_string()),
            (Value::Map(pairs), _) => {
                Some(pairs.into_iter().find(|(other, _)| other == key).map_or(Value::Absent, |(_, value)| value))
            }
            (Value::List(items), Value::Int(index)) => items.into_iter().nth(*index as usize),
            _ => None,
        };
        found.map_or(Known::Unknown, Known::Value)
    }
}
