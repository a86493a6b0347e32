//! Calls in a test: of the project, which become steps; of its helpers, which are followed; and of libraries.

use std::collections::HashMap;

use super::{CALL_DEPTH, Carver, Known, ROWS};
use crate::judge::behaviour::harness::Source;
use crate::judge::behaviour::program::{Action, Value};
use crate::syntax::tree::{Kind, Node, Role};

impl<'t> Carver<'t> {
    /// Runs a function of the tests.
    pub(super) fn follow(&mut self, function: Node<'t>, source: &'t Source, arguments: Vec<Known<'t>>) -> Known<'t> {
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

    pub(super) fn call(&mut self, call: Node<'t>) -> Known<'t> {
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
                if self.table.passing_methods.iter().any(|it| it == name) && !matches!(object, Value::Entry(_)) =>
            {
                return Known::Value(object.clone());
            }
            Some(Some(object @ (Value::Entry(_) | Value::Result(_)))) => {
                self.select(object.clone(), &Value::text(name))
            }
            Some(_) => Known::Unknown,
            None if name.is_empty() => self.part(call, Role::Callee),
            None => self.look_up(name.rsplit('.').next().unwrap_or(name)),
        };
        let (on, name) = match callee {
            Known::Member(on, name) => (on, name),
            Known::Value(on @ (Value::Entry(_) | Value::Result(_))) => (on, String::new()),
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
