//! What expressions give, on the machine.

use super::machine::{Flow, Machine, Stop};
use super::terms::{Form, Term};
use crate::syntax::tree::{Kind, Node, Role};

impl<'t> Machine<'_, 't> {
    pub fn expression(&mut self, node: Node<'t>) -> Flow<'t> {
        match node.kind() {
            Kind::Name => self.name(node),
            Kind::String | Kind::Number | Kind::Null => Ok(self.constant(node)),
            Kind::True | Kind::False => Ok(self.make(Form::Boolean(node.kind() == Kind::True), &[])),
            Kind::Type => Ok(self.spelled_type(node)),
            Kind::Parenthesized => self.operand(node, Role::Value),
            Kind::And | Kind::Or if !self.semantics.is_static() => self.short_circuit(node),
            Kind::And | Kind::Or => self.as_boolean(node),
            // Rust's `!` flips the bits of a number too.
            Kind::Not if !self.language.references().has_tail_values || self.is_boolean(node) => self.as_boolean(node),
            Kind::Binary if self.is_boolean(node) => self.as_boolean(node),
            Kind::Binary if !is_assignment(&node.operator()) => {
                let (left, right) = (self.operand(node, Role::Left)?, self.operand(node, Role::Right)?);
                Ok(self.operate(node.operator(), left, right))
            }
            Kind::Member => {
                let object = self.operand(node, Role::Object)?;
                let name = node.get(Role::Name).ok_or(Stop::GiveUp)?;
                Ok(self.read(Form::Member(name.text().to_owned()), &[object]))
            }
            Kind::Index if node.children().count() == 2 => {
                let (object, key) = (self.operand(node, Role::Object)?, self.operand(node, Role::Value)?);
                // Asking a `defaultdict` for a key adds it.
                let form = Form::Operator("[]".to_owned());
                Ok(if self.semantics.names_arguments {
                    self.effect(form, &[object, key])
                } else {
                    self.read(form, &[object, key])
                })
            }
            Kind::Call => self.call(node),
            // It takes a place, and no value.
            Kind::Unary if node.has_token("&") => self.opaque(node),
            Kind::Unary
            | Kind::Not
            | Kind::New
            | Kind::List
            | Kind::Map
            | Kind::Pair
            | Kind::Spread
            | Kind::NamedArgument => self.strict(node),
            Kind::Tokens => {
                let mut parts = vec![self.literal(&node.words().collect::<Vec<_>>().join(" "))];
                for binding in self.variables().mentioned_in(node) {
                    parts.push(self.cell(binding));
                }
                self.note_escapes(node.words());
                Ok(self.effect(Form::Native(node.native()), &parts))
            }
            _ => self.opaque(node),
        }
    }

    pub fn operand(&mut self, node: Node<'t>, role: Role) -> Flow<'t> {
        self.run(node.get(role).ok_or(Stop::GiveUp)?)
    }

    fn constant(&mut self, literal: Node) -> Term {
        let text = literal.text();
        let quoted = text.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\''));
        match quoted.filter(|content| !self.semantics.is_static() && !content.contains(['\'', '"'])) {
            Some(content) => self.literal(&format!("\"{content}\"")),
            None => self.literal(text),
        }
    }

    fn name(&mut self, name: Node<'t>) -> Flow<'t> {
        let text = name.text();
        if let Some(binding) = self.variables().binding(name) {
            let value = self.load(name, binding)?;
            // In Rust's `Cart { total }` the name is the field's too.
            let is_shorthand = name.parent().is_some_and(|it| it.span() == name.span() && it.kind() == Kind::Other);
            return Ok(if is_shorthand { self.make(Form::Member(text.to_owned()), &[value]) } else { value });
        }
        if self.language.references().is_self(text) {
            return Ok(self.path.frame.receiver);
        }
        if text == self.semantics.nothing {
            return Ok(self.nothing());
        }
        self.note_escapes([text]);
        let free = self.make(Form::Free(text.to_owned()), &[]);
        let is_type =
            name.role() == Role::Object && text.starts_with(char::is_uppercase) && text.contains(char::is_lowercase);
        let is_constant =
            self.variables().is_constant(name) || is_type || matches!(name.role(), Role::Callee | Role::Name);
        Ok(if is_constant { free } else { self.look(Form::Load, &[free]) })
    }

    /// For a node that evaluates each child once, in order, and then does something unknown with the values.
    fn strict(&mut self, node: Node<'t>) -> Flow<'t> {
        let operator = node.operator().replace(" , ]", " ]").replace(" , }", " }");
        let mut parts = vec![self.literal(&operator)];
        for child in node.children() {
            parts.push(self.run(child)?);
        }
        let form = Form::Native(node.native());
        Ok(match node.kind() {
            Kind::Pair | Kind::NamedArgument => self.make(form, &parts),
            Kind::Unary if matches!(&*operator, "-" | "+" | "~" | "*" | "^" | "typeof") => self.read(form, &parts),
            _ => self.effect(form, &parts),
        })
    }

    pub fn operate(&mut self, operator: String, left: Term, right: Term) -> Term {
        let is_identity = self.semantics.identities.contains(&operator);
        let is_comparison = matches!(&*operator, "==" | "!=" | "<" | "<=" | ">" | ">=" | "in" | "match");
        let (form, operands) = (Form::Operator(operator), [left, right]);
        match (is_comparison, self.semantics.is_static()) {
            _ if is_identity => self.make(form, &operands),
            (true, true) => self.look(form, &operands),
            (true, false) | (false, true) => self.read(form, &operands),
            // `a + b` may make a new list.
            (false, false) => self.effect(form, &operands),
        }
    }

    /// Whether its value is surely true or false.
    fn is_boolean(&self, node: Node) -> bool {
        let node = node.without_parentheses();
        match node.kind() {
            Kind::And | Kind::Or => self.semantics.is_static(),
            Kind::Not => node.get(Role::Value).is_some_and(|value| self.is_boolean(value)),
            Kind::Binary => {
                let operator = node.operator();
                self.semantics.boolean_operators.contains(self.semantics.opposites.get(&operator).unwrap_or(&operator))
            }
            _ => false,
        }
    }

    fn as_boolean(&mut self, node: Node<'t>) -> Flow<'t> {
        let holds = self.condition(node)?;
        Ok(self.make(Form::Boolean(holds), &[]))
    }

    /// `a or b` gives one of its operands.
    fn short_circuit(&mut self, node: Node<'t>) -> Flow<'t> {
        let mut value = self.operand(node, Role::Left)?;
        for operand in node.all(Role::Right) {
            if self.is_true(value)? == (node.kind() == Kind::Or) {
                break;
            }
            value = self.run(operand)?;
        }
        Ok(value)
    }

    pub fn condition(&mut self, node: Node<'t>) -> Flow<'t, bool> {
        let node = node.without_parentheses();
        self.descend(|machine| match node.kind() {
            Kind::Not => Ok(!machine.condition(node.get(Role::Value).ok_or(Stop::GiveUp)?)?),
            Kind::And | Kind::Or => {
                let decisive = node.kind() == Kind::Or;
                for operand in node.children() {
                    if machine.condition(operand)? == decisive {
                        return Ok(decisive);
                    }
                }
                Ok(!decisive)
            }
            Kind::Binary if !is_assignment(&node.operator()) => {
                let (left, right) = (machine.operand(node, Role::Left)?, machine.operand(node, Role::Right)?);
                let operator = node.operator();
                let opposite = machine.semantics.opposites.get(&operator);
                let value = machine.operate(opposite.cloned().unwrap_or(operator), left, right);
                Ok(machine.is_true(value)? != opposite.is_some())
            }
            _ => {
                let value = machine.run(node)?;
                machine.is_true(value)
            }
        })
    }

    pub fn is_true(&mut self, value: Term) -> Flow<'t, bool> {
        let question = match self.terms.form(value) {
            Form::Boolean(answer) => return Ok(*answer),
            Form::Operator(operator) if self.semantics.identities.contains(operator) => value,
            _ if self.semantics.is_static() => value,
            // A list is true only for as long as it is not empty.
            _ => self.look(Form::Truth, &[value]),
        };
        self.path.answers.get(&question).copied().ok_or(Stop::Undecided(question))
    }
}

fn is_assignment(operator: &str) -> bool {
    operator.ends_with('=') && !matches!(operator, "==" | "!=" | "<=" | ">=" | "===" | "!==")
}
