//! Assignments and loops in a test, which give values to its variables.

use super::{Carver, Known, ROWS};
use crate::judge::behaviour::program::{Action, Value};
use crate::syntax::tree::{Kind, Node, Role};

impl<'t> Carver<'t> {
    pub(super) fn assign(&mut self, node: Node<'t>) -> Known<'t> {
        let mut values: Vec<_> = node.all(Role::Value).map(|value| self.evaluate(value)).collect();
        // Go's `var set FlagSet`.
        if let (Some(Known::Member(entry, name)), []) =
            (node.get(Role::Type).and_then(|it| self.meaning(it.text())), &values[..])
        {
            values.push(if self.table.reads_code {
                Known::Unknown
            } else {
                self.step(Action::New, entry, &name, Vec::new())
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

    pub(super) fn bind(&mut self, target: Node<'t>, value: Known<'t>, is_new: bool) {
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
    pub(super) fn iterate(&mut self, node: Node<'t>) -> Option<()> {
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
}
