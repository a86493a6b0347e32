//! Reads the calls that tests make out of their source, with their helpers and tables filled in.
//!
//! It takes both arms of a branch and ignores what it does not understand. A step that comes out wrong fails on the old
//! code, and is dropped there.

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
    Root(String),
    /// A root, and its member.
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
            Meaning::Root(root) => Known::Value(Value::Root(root)),
            Meaning::Member(root, member) => Known::Member(Value::Root(root), member),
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
                node.get(Role::Name).into_iter().for_each(|name| self.bind(name, function.clone(), true));
                function
            }
            Kind::Class if self.table.reads_code => {
                let class = Known::Value(self.code(node, 1));
                node.get(Role::Name).into_iter().for_each(|name| self.bind(name, class.clone(), true));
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
            [.., owner, name] if let Some(Known::Value(root)) = self.meaning(owner) => {
                Known::Member(root, name.to_owned())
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
            // A nested class is a root by itself.
            (Value::Root(_), Value::Text(name))
                if !self.table.reads_code
                    && let Some(root @ Known::Value(_)) = self.meaning(name) =>
            {
                return root;
            }
            (on @ (Value::Root(_) | Value::Result(_)), Value::Text(name)) => return Known::Member(on, name.clone()),
            (on @ Value::Result(_), Value::Int(index)) => return Known::Member(on, index.to_string()),
            (Value::Map(pairs), _) => {
                Some(pairs.into_iter().find(|(other, _)| other == key).map_or(Value::Absent, |(_, value)| value))
            }
            (Value::List(items), Value::Int(index)) => items.into_iter().nth(*index as usize),
            _ => None,
        };
        found.map_or(Known::Unknown, Known::Value)
    }

    fn assign(&mut self, node: Node<'t>) -> Known<'t> {
        let mut values: Vec<_> = node.all(Role::Value).map(|value| self.evaluate(value)).collect();
        // Go's `var set FlagSet`.
        if let (Some(Known::Member(root, name)), []) =
            (node.get(Role::Type).and_then(|it| self.meaning(it.text())), &values[..])
        {
            values.push(if self.table.reads_code {
                Known::Unknown
            } else {
                self.step(Action::New, root, &name, Vec::new())
            });
        }
        for (index, target) in node.all(Role::Target).enumerate() {
            let value = match values.get(index).cloned().unwrap_or(Known::Unknown) {
                known @ Known::Member(Value::Result(_), _) => self.value(known).map_or(Known::Unknown, Known::Value),
                known => known,
            };
            self.bind(target, value, node.kind() != Kind::Assign);
        }
        Known::Unknown
    }

    fn bind(&mut self, target: Node<'t>, value: Known<'t>, is_new: bool) {
        let name = match target.kind() {
            Kind::Member if target.get(Role::Object).is_some_and(|it| it.text() == "this") => target.get(Role::Name),
            Kind::Member | Kind::Index => {
                if let (Known::Member(on, name), Some(value)) = (self.member(target), self.value(value)) {
                    self.step(Action::Set, on, &name, vec![value]);
                }
                return;
            }
            Kind::Name => Some(target),
            Kind::Other | Kind::List if target.text().starts_with(['{', '[', '(']) => {
                return self.destructure(target, value);
            }
            // As `mut cart`, or `const row` in a loop.
            _ => return target.children().take(1).for_each(|inner| self.bind(inner, value.clone(), true)),
        };
        let Some(name) = name.map(Node::text) else { return };
        let known = self.scopes.iter().rposition(|scope| scope.contains_key(name));
        let scope = if is_new { self.scopes.len() - 1 } else { known.unwrap_or(0) };
        self.scopes[scope].insert(name, value);
    }

    fn destructure(&mut self, pattern: Node<'t>, value: Known<'t>) {
        let Some(value) = self.value(value) else { return };
        for (index, part) in pattern.children().enumerate() {
            let (key, target) = match (part.children().next(), part.children().last()) {
                (Some(key), Some(target)) if pattern.text().starts_with('{') => (Value::text(key.text()), target),
                _ => (Value::Int(index as i128), part),
            };
            self.bind(target, self.select(value.clone(), &key), true);
        }
    }

    /// Runs a loop's body for each row of a table. `None` if it goes through something else.
    fn iterate(&mut self, node: Node<'t>) -> Option<()> {
        let head = node
            .get(Role::Value)
            .map(|_| node)
            .or(node.children().find(|it| it.get(Role::Value).is_some() && it.has_token("range")))?;
        let rows: Vec<_> = match self.part(head, Role::Value) {
            Known::Value(Value::List(items)) => (0..).map(Value::Int).zip(items).collect(),
            Known::Value(Value::Map(pairs)) => pairs,
            _ => return None,
        };
        let targets: Vec<_> = head.all(Role::Target).collect();
        for (key, row) in rows.into_iter().take(ROWS) {
            // Go's `range` gives the index first.
            let values = if head == node { vec![row] } else { vec![key, row] };
            for (target, value) in targets.iter().zip(values) {
                self.bind(*target, Known::Value(value), true);
            }
            self.part(node, Role::Body);
        }
        Some(())
    }

    /// Runs a function of the tests.
    fn follow(&mut self, function: Node<'t>, source: &'t Source, arguments: Vec<Known<'t>>) -> Known<'t> {
        if self.returns.len() >= CALL_DEPTH {
            return Known::Unknown;
        }
        let outer = std::mem::replace(&mut self.source, source);
        self.scopes.push(HashMap::new());
        self.returns.push(None);
        let names = function.all(Role::Parameter).flat_map(|parameter| parameter.all(Role::Name));
        for (name, value) in names.zip(arguments.into_iter().chain(std::iter::repeat(Known::Unknown))) {
            self.bind(name, value, true);
        }
        let tail = self.part(function, Role::Body);
        self.scopes.pop();
        self.source = outer;
        self.returns.pop().flatten().unwrap_or(tail)
    }

    fn call(&mut self, call: Node<'t>) -> Known<'t> {
        let arguments: Vec<_> = call.all(Role::Argument).collect();
        let name = call
            .callee()
            .map(|(_, name)| name)
            .or(call.get(Role::Type))
            .map_or("", |name| name.text().split('<').next().unwrap_or_default());
        let object = call.callee().and_then(|(object, _)| object).filter(|object| object.text() != "this");
        let object = object.map(|object| self.evaluate(object)).map(|known| self.value(known));
        let callee = match &object {
            Some(Some(object))
                if self.table.passing_methods.iter().any(|it| it == name) && !matches!(object, Value::Root(_)) =>
            {
                return Known::Value(object.clone());
            }
            Some(Some(object @ (Value::Root(_) | Value::Result(_)))) => self.select(object.clone(), &Value::text(name)),
            Some(_) => Known::Unknown,
            None if name.is_empty() => self.part(call, Role::Callee),
            None => self.look_up(name.rsplit('.').next().unwrap_or(name)),
        };
        let (on, name) = match callee {
            Known::Member(on, name) => (on, name),
            Known::Value(on @ (Value::Root(_) | Value::Result(_))) => (on, String::new()),
            Known::Function(function, source) => {
                let arguments = arguments.iter().map(|argument| self.evaluate(*argument)).collect();
                return self.follow(function, source, arguments);
            }
            _ => return self.foreign_call(call, name, object.flatten()),
        };
        let values = arguments.iter().map(|argument| self.value_of(*argument)).collect();
        self.step(if call.kind() == Kind::New { Action::New } else { Action::Call }, on, &name, values)
    }

    /// A call of the test runner, or of some library.
    fn foreign_call(&mut self, call: Node<'t>, name: &str, object: Option<Value>) -> Known<'t> {
        // The rows of `test.each(rows)(…)`.
        let table = call.get(Role::Callee).filter(|it| it.callee().is_some_and(|(_, name)| name.text() == "each"));
        let rows = match table.and_then(|it| it.get(Role::Argument)).map(|rows| self.value_of(rows)).or(object) {
            Some(Value::List(rows)) => rows,
            _ => vec![Value::Absent],
        };
        let mut values = Vec::new();
        for argument in call.all(Role::Argument) {
            match self.evaluate(argument) {
                Known::Function(function, source) => {
                    for row in rows.iter().take(ROWS).cloned() {
                        let arguments = match row {
                            Value::Absent => Vec::new(),
                            Value::List(cells) if table.is_some() => cells,
                            row => vec![row],
                        };
                        self.in_scene(|carver| {
                            drop(carver.follow(function, source, arguments.into_iter().map(Known::Value).collect()))
                        });
                    }
                }
                known => values.push(self.value(known)),
            }
        }
        let callee = call.get(Role::Callee).map_or("", Node::text);
        match values.into_iter().collect::<Option<Vec<_>>>().as_deref() {
            Some([Value::Text(path)]) if name == "require" => self.meaning(path).unwrap_or(Known::Unknown),
            // The arguments stay values, so that they can be varied.
            Some(values)
                if self.table.reads_code
                    && callee.starts_with(char::is_uppercase)
                    && !callee.contains('(')
                    && values.len() == call.all(Role::Argument).count() =>
            {
                let scope: Vec<_> =
                    values.iter().enumerate().map(|(index, value)| (format!("${index}"), value.clone())).collect();
                let names: Vec<_> = scope.iter().map(|(name, _)| name.as_str()).collect();
                let keyword = if call.kind() == Kind::New { "new " } else { "" };
                let is_global = matches!(self.look_up(callee), Known::Unknown);
                let code = Value::Code {
                    text: format!("{keyword}{callee}({})", names.join(", ")),
                    data: String::new(),
                    scope,
                };
                if is_global { Known::Value(code) } else { self.unknown(call) }
            }
            _ if self.table.reads_code => self.unknown(call),
            Some([list @ Value::List(_)]) => Known::Value(with_field_names(list.clone(), call)),
            Some([Value::Map(pairs)]) => Known::Value(Value::Map(
                pairs.iter().map(|(key, row)| (key.clone(), named_row(row.clone(), call))).collect(),
            )),
            Some(values) if self.table.list_makers.iter().any(|it| it == name) => {
                Known::Value(Value::List(values.to_vec()))
            }
            // As `Some(x)` or `strings.NewReader(x)`. The executor converts it to the parameter's type.
            Some([value]) => Known::Value(value.clone()),
            _ => Known::Unknown,
        }
    }
}

/// A Go table whose rows leave out the names of their fields.
fn with_field_names(table: Value, literal: Node) -> Value {
    let Value::List(rows) = table else { return table };
    Value::List(rows.into_iter().map(|row| named_row(row, literal)).collect())
}

fn named_row(row: Value, literal: Node) -> Value {
    let (Value::List(cells), Some(written)) = (&row, literal.get(Role::Type)) else { return row };
    let is_its_type = |it: &Node| it.kind() == Kind::Class && it.words().nth(1) == written.words().last();
    let declared =
        literal.tree().root().descendants().find(is_its_type).filter(|_| written.words().last() != Some("}"));
    let names: Vec<_> = declared.unwrap_or(written).descendants().filter(|it| it.kind() == Kind::Name).collect();
    if names.len() < cells.len() || !declared.unwrap_or(written).words().any(|word| word == "struct") {
        return row;
    }
    Value::Map(names.iter().map(|name| Value::text(name.text())).zip(cells.clone()).collect())
}
