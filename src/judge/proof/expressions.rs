//! What expressions give, on the machine.

use super::listed::is_listed;
use super::machine::{Flow, Machine, Stop};
use super::terms::{Form, Term};
use crate::syntax::rewrite::context;
use crate::syntax::tree::{Kind, Node, Role};

impl<'t> Machine<'_, 't> {
    pub fn expression(&mut self, node: Node<'t>) -> Flow<'t> {
        match node.kind() {
            Kind::Name => self.name(node),
            Kind::String | Kind::Number | Kind::Null => Ok(self.constant(node)),
            Kind::True | Kind::False => Ok(self.make(Form::Boolean(node.kind() == Kind::True), &[])),
            Kind::Parenthesized => self.operand(node, Role::Value),
            Kind::And | Kind::Or if !self.semantics.is_static() => self.short_circuit(node),
            Kind::And | Kind::Or => self.as_boolean(node),
            // Rust's `!` flips the bits of a number too.
            Kind::Not if !self.language.references().has_tail_values || self.is_boolean(node) => self.as_boolean(node),
            Kind::Binary if self.is_boolean(node) => self.as_boolean(node),
            Kind::Binary => {
                let (left, right) = (self.operand(node, Role::Left)?, self.operand(node, Role::Right)?);
                Ok(self.operate(node.operator(), left, right))
            }
            Kind::Member | Kind::Index => Ok(self.member(node)?.value),
            Kind::Call => self.call(node),
            Kind::Pair | Kind::NamedArgument => {
                let key = node.get(Role::Name).map_or("", Node::text);
                let parts = [self.literal(&node.operator()), self.operand(node, Role::Value)?];
                Ok(self.make(Form::Member(key.to_owned()), &parts))
            }
            Kind::Unary | Kind::Not | Kind::New | Kind::List | Kind::Map | Kind::Spread => self.strict(node),
            _ => self.unlisted(node),
        }
    }

    pub fn operand(&mut self, node: Node<'t>, role: Role) -> Flow<'t> {
        let operand = node.get(role).ok_or(Stop::GiveUp)?;
        let value = self.run(operand)?;
        // Rust puts a value that is used in place into a temporary, which lives until its statement ends.
        if self.semantics.drops_values && !context::is_place(operand) && context::is_used_in_place(operand) {
            self.path.held += 1;
        }
        Ok(value)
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
        if let Some(variable) = self.variables().variable(name) {
            if !self.is_cell(variable) {
                return self.value_of(variable);
            }
            let cell = self.cell(variable);
            return Ok(self.read(name, Form::Load, &[cell]));
        }
        if text == self.semantics.receiver {
            return Ok(self.path.frame.receiver);
        }
        if text == self.semantics.nothing {
            return Ok(self.nothing());
        }
        self.note_escapes([text]);
        let free = self.make(Form::Free(text.to_owned()), &[]);
        if self.variables().is_constant(name) {
            return Ok(free);
        }
        Ok(self.read(name, Form::Load, &[free]))
    }

    /// Reads a member or an element.
    pub fn member(&mut self, node: Node<'t>) -> Flow<'t, Member> {
        let object = self.operand(node, Role::Object)?;
        let value = if let Some(name) = node.get(Role::Name) {
            self.note_escapes([name.text()]);
            self.read(node, Form::Member(name.text().to_owned()), &[object])
        } else {
            let key = self.operand(node, Role::Value)?;
            self.read(node, Form::Operator("[]".to_owned()), &[object, key])
        };
        Ok(Member { object, value })
    }

    /// The effect of reading `node`. Go may put a read off until the calls that follow it in its statement are done.
    fn read(&mut self, node: Node, form: Form, parts: &[Term]) -> Term {
        if self.semantics.has_unordered_reads && is_followed_by_call(node) {
            self.effect(Form::Unordered, &[]);
        }
        self.effect(form, parts)
    }

    /// For a node that evaluates each child once, in order, and then does something unknown with the values.
    fn strict(&mut self, node: Node<'t>) -> Flow<'t> {
        let operator = node.operator().replace(" , ]", " ]").replace(" , }", " }");
        let mut parts = vec![self.literal(&operator)];
        if matches!(node.kind(), Kind::Unary | Kind::Not) {
            parts.push(self.operand(node, Role::Value)?);
        } else {
            for child in node.children() {
                // Such as the body of an anonymous class.
                let is_odd = node.kind() == Kind::New && matches!(child.role(), Role::None | Role::Type);
                parts.push(if is_odd { self.verbatim(child)? } else { self.run(child)? });
            }
        }
        Ok(self.read(node, Form::Native(node.native()), &parts))
    }

    pub fn operate(&mut self, operator: String, left: Term, right: Term) -> Term {
        let is_comparison = matches!(&*operator, "==" | "!=" | "<" | "<=" | ">" | ">=");
        let null = self.literal(&self.semantics.literals[2]);
        let is_null_test = operator == "==" && !self.semantics.overloads_inequality && (left == null || right == null);
        let is_pure = self.semantics.identities.contains(&operator)
            || is_null_test
            || (is_comparison && self.is_plain(left) && self.is_plain(right));
        let form = Form::Operator(operator);
        if is_pure { self.make(form, &[left, right]) } else { self.effect(form, &[left, right]) }
    }

    /// Whether its value is surely true or false.
    fn is_boolean(&self, node: Node) -> bool {
        let node = node.without_parentheses();
        match node.kind() {
            Kind::And | Kind::Or => self.semantics.is_static(),
            Kind::Not => node.get(Role::Value).is_some_and(|value| self.is_boolean(value)),
            Kind::Binary => self.gives_boolean(&node.operator()),
            _ => false,
        }
    }

    fn gives_boolean(&self, operator: &String) -> bool {
        self.semantics.boolean_operators.contains(self.semantics.opposites.get(operator).unwrap_or(operator))
    }

    fn as_boolean(&mut self, node: Node<'t>) -> Flow<'t> {
        let holds = self.test(node)?;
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

    /// Whether the condition of an `if`, or an operand of `&&` or `||`, holds. Its temporaries end with it.
    pub fn condition(&mut self, node: Node<'t>) -> Flow<'t, bool> {
        let held = self.path.held;
        let holds = self.test(node)?;
        if self.semantics.drops_values {
            self.path.held = held;
        }
        Ok(holds)
    }

    fn test(&mut self, node: Node<'t>) -> Flow<'t, bool> {
        self.descend(|machine| match node.kind() {
            Kind::Parenthesized if is_listed(node) => machine.test(node.get(Role::Value).ok_or(Stop::GiveUp)?),
            Kind::Not if is_listed(node) => Ok(!machine.test(node.get(Role::Value).ok_or(Stop::GiveUp)?)?),
            Kind::And | Kind::Or if is_listed(node) => {
                let decisive = node.kind() == Kind::Or;
                for operand in node.children() {
                    if machine.condition(operand)? == decisive {
                        return Ok(decisive);
                    }
                }
                Ok(!decisive)
            }
            Kind::Binary if is_listed(node) => machine.comparison(node),
            _ => {
                let value = machine.run(node)?;
                machine.is_true(value)
            }
        })
    }

    /// `a != b` is `!(a == b)`, unless a type can give each of the two a meaning of its own.
    fn comparison(&mut self, node: Node<'t>) -> Flow<'t, bool> {
        let (left, right) = (self.operand(node, Role::Left)?, self.operand(node, Role::Right)?);
        let operator = node.operator();
        let may_be_overloaded =
            operator == "!=" && self.semantics.overloads_inequality && !(self.is_plain(left) && self.is_plain(right));
        match self.semantics.opposites.get(&operator) {
            Some(opposite) if !may_be_overloaded => {
                let value = self.operate(opposite.clone(), left, right);
                Ok(!self.is_true(value)?)
            }
            _ => {
                let value = self.operate(operator, left, right);
                self.is_true(value)
            }
        }
    }

    pub fn is_true(&mut self, value: Term) -> Flow<'t, bool> {
        let is_boolean = match self.terms.form(value) {
            Form::Boolean(answer) => return Ok(*answer),
            Form::Operator(operator) => self.gives_boolean(operator),
            _ => self.is_plain(value),
        };
        // Python asks the object, and Java unboxes.
        let runs_code = self.semantics.truth_runs_code && !is_boolean;
        let question = if runs_code { self.ask_truth(value) } else { value };
        self.path.answers.get(&question).copied().ok_or(Stop::Undecided(question))
    }

    /// Asking twice in a row is as asking once. Python's own compiler takes that liberty.
    fn ask_truth(&mut self, value: Term) -> Term {
        if self.path.last_test != Some((value, self.path.world)) {
            self.path.last_test = Some((value, self.effect(Form::Truth, &[value])));
        }
        self.path.world
    }
}

pub struct Member {
    pub object: Term,
    pub value: Term,
}

/// Whether a call comes after `node` in its statement, with nothing that puts the two in order.
fn is_followed_by_call(mut node: Node) -> bool {
    while let Some(parent) = node.parent() {
        if matches!(
            parent.kind(),
            Kind::And | Kind::Or | Kind::Block | Kind::If | Kind::Switch | Kind::Case | Kind::Loop
        ) {
            return false;
        }
        let mut later = parent.children().skip_while(|it| *it != node).skip(1).flat_map(Node::descendants);
        if later.any(|it| it.kind() == Kind::Call || it.has_token("<-")) {
            return true;
        }
        if parent.kind() == Kind::Call {
            return false;
        }
        node = parent;
    }
    false
}
