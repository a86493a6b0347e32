//! What statements do, on the machine.

use super::machine::{Flow, Frame, Machine, Stop};
use super::terms::{Exit, Form, Term};
use crate::syntax::tree::{Kind, Node, Role};

impl<'t> Machine<'_, 't> {
    /// The value of a statement or an expression.
    pub fn run(&mut self, node: Node<'t>) -> Flow<'t> {
        self.descend(|machine| match node.kind() {
            Kind::Block => machine.block(node),
            Kind::If if machine.is_unchanged(node) => machine.opaque(node),
            Kind::If | Kind::Conditional => machine.choice(node),
            Kind::Switch if machine.is_plain_switch(node) => machine.switch(node),
            Kind::Empty => Ok(machine.nothing()),
            Kind::Statement => {
                machine.values(node)?;
                Ok(machine.nothing())
            }
            Kind::Declarations => {
                for declaration in node.children().filter(|it| it.kind() == Kind::Declare) {
                    machine.run(declaration)?;
                }
                Ok(machine.nothing())
            }
            Kind::Declare | Kind::Assign => machine.assign(node),
            Kind::Return => Err(Stop::Exit(Exit::Return, machine.values(node)?)),
            Kind::Throw if node.children().count() == 1 => Err(Stop::Exit(Exit::Throw, machine.values(node)?)),
            Kind::Throw => Err(Stop::Exit(Exit::Throw, machine.opaque(node)?)),
            Kind::Break => Err(Stop::Exit(Exit::Break, machine.jump_label(node)?)),
            Kind::Continue => Err(Stop::Exit(Exit::Continue, machine.jump_label(node)?)),
            Kind::Function | Kind::Lambda => machine.closure(node),
            _ => machine.expression(node),
        })
    }

    /// What a call of `function` gives.
    pub fn run_body(&mut self, function: Node<'t>) -> Flow<'t> {
        let Some(body) = function.get(Role::Body) else { return Err(Stop::GiveUp) };
        let value = match self.run(body) {
            Ok(value) | Err(Stop::Exit(Exit::Return, value)) => value,
            Err(other) => return Err(other),
        };
        let Some(declared) = function.get(Role::Type) else { return Ok(value) };
        if self.semantics.boolean_type.as_deref() == Some(declared.text()) {
            let answer = self.is_true(value)?;
            return Ok(self.make(Form::Boolean(answer), &[]));
        }
        Ok(self.conversion(declared, value).map_or(value, |to| self.convert(to, value)))
    }

    /// The `Value`s of `node` as one: nothing, the only one, or a tuple.
    fn values(&mut self, node: Node<'t>) -> Flow<'t> {
        let values = node.all(Role::Value).map(|value| self.run(value)).collect::<Flow<Vec<_>>>()?;
        Ok(match values[..] {
            [] if node.children().next().is_some() => self.opaque(node)?,
            [] => self.nothing(),
            [value] => value,
            _ => self.make(Form::Operator(",".to_owned()), &values),
        })
    }

    fn jump_label(&mut self, jump: Node<'t>) -> Flow<'t> {
        if is_plain_jump(jump) { Ok(self.nothing()) } else { self.opaque(jump) }
    }

    fn block(&mut self, block: Node<'t>) -> Flow<'t> {
        let hoisted = &self.semantics.hoisted;
        let is_hoisted = |it: &Node| {
            let is_declaration = matches!(it.kind(), Kind::Function | Kind::Class | Kind::Import | Kind::Other);
            is_declaration && it.words().next().is_some_and(|first| hoisted.iter().any(|word| word == first))
        };
        let (first, rest): (Vec<_>, Vec<_>) = block.children().partition(is_hoisted);
        let mut value = self.nothing();
        for statement in first.into_iter().chain(rest) {
            value = self.run(statement)?;
        }
        Ok(if self.language.references().has_tail_values { value } else { self.nothing() })
    }

    fn is_unchanged(&self, statement: Node) -> bool {
        self.unchanged.contains(statement.text())
            && self.path.frame.instance == 0
            && statement.descendants().all(|it| it.kind() != Kind::Break)
    }

    /// Go's `if` and `switch` may start with a statement.
    fn run_initialiser(&mut self, node: Node<'t>) -> Flow<'t, ()> {
        for statement in node.all(Role::None).filter(|it| it.kind() != Kind::Case) {
            self.run(statement)?;
        }
        Ok(())
    }

    fn choice(&mut self, node: Node<'t>) -> Flow<'t> {
        self.run_initialiser(node)?;
        let holds = self.condition(node.get(Role::Condition).ok_or(Stop::GiveUp)?)?;
        match node.get(if holds { Role::Then } else { Role::Else }) {
            Some(arm) => self.run(arm),
            None => Ok(self.nothing()),
        }
    }

    /// Whether it is a chain of `if`s in disguise.
    fn is_plain_switch(&self, switch: Node) -> bool {
        let is_own_break = |it: &Node| {
            let target = it.ancestors().find(|outer| matches!(outer.kind(), Kind::Loop | Kind::Switch));
            it.kind() == Kind::Break && target == Some(switch)
        };
        let is_direct = |jump: Node| {
            let mut between = jump.ancestors().take_while(|outer| *outer != switch);
            between.all(|outer| matches!(outer.kind(), Kind::Block | Kind::If | Kind::Case | Kind::Statement))
        };
        let is_statement = switch.parent().is_some_and(|it| matches!(it.kind(), Kind::Block | Kind::Case));
        self.semantics.case_operator.is_some()
            && (is_statement || self.language.references().has_tail_values)
            && !switch.has_token("type")
            && !switch.words().any(|word| matches!(word, "select" | "fallthrough" | "yield"))
            && switch.descendants().filter(is_own_break).all(is_direct)
    }

    fn switch(&mut self, switch: Node<'t>) -> Flow<'t> {
        self.run_initialiser(switch)?;
        let value = switch.get(Role::Value).map(|value| self.run(value)).transpose()?;
        let cases: Vec<_> = switch.children().filter(|it| it.kind() == Kind::Case).collect();
        let is_default =
            |case: &Node| case.has_token("default") || case.all(Role::Target).any(|it| it.has_token("default"));
        let mut chosen = cases.iter().position(is_default);
        for (index, case) in cases.iter().enumerate() {
            if self.takes(*case, value)? {
                chosen = Some(index);
                break;
            }
        }
        let has_tail_values = self.language.references().has_tail_values;
        let mut result = self.nothing();
        for case in &cases[chosen.unwrap_or(cases.len())..] {
            for statement in case.children().filter(|it| matches!(it.role(), Role::None | Role::Body)) {
                match self.run(statement) {
                    // Where a switch is an expression, a `break` leaves the loop around it.
                    Err(Stop::Exit(Exit::Break, label)) if label == self.nothing() && !has_tail_values => {
                        return Ok(label);
                    }
                    value => result = value?,
                }
            }
            if !self.semantics.falls_through || case.has_token("->") {
                break;
            }
        }
        Ok(result)
    }

    fn takes(&mut self, case: Node<'t>, value: Option<Term>) -> Flow<'t, bool> {
        let mut labels = Vec::new();
        for target in case.all(Role::Target) {
            let is_list =
                target.kind() == Kind::Other && ["case", "default", "|"].iter().any(|it| target.has_token(it));
            labels.extend(if is_list { target.children().collect() } else { vec![target] });
        }
        for label in labels {
            let is_match = match value {
                None => self.condition(label)?,
                Some(_) if label.text() == "_" => true,
                Some(value) => self.matches(value, label)?,
            };
            let guard = case.get(Role::Condition).and_then(|guard| guard.children().next());
            if is_match && guard.map_or(Ok(true), |guard| self.condition(guard))? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn matches(&mut self, value: Term, label: Node<'t>) -> Flow<'t, bool> {
        let operator = self.semantics.case_operator.clone().unwrap_or_default();
        let is_pattern = label.kind() == Kind::Other || self.language.references().has_tail_values;
        let answer = if is_pattern && label.descendants().all(|it| self.variables().binding(it).is_none()) {
            let pattern = self.literal(&label.words().collect::<Vec<_>>().join(" "));
            self.operate(operator, value, pattern)
        } else if is_pattern {
            let pattern = self.opaque(label)?;
            self.effect(Form::Operator(operator), &[value, pattern])
        } else {
            let label = self.run(label)?;
            self.operate(operator, value, label)
        };
        self.is_true(answer)
    }

    fn assign(&mut self, node: Node<'t>) -> Flow<'t> {
        let (targets, sources): (Vec<_>, Vec<_>) = (node.all(Role::Target).collect(), node.all(Role::Value).collect());
        let group = node.parent().filter(|it| it.kind() == Kind::Declarations);
        // Whether a target's calls come before the value's differs between languages.
        let has_calls = targets.iter().any(|target| target.descendants().any(|it| it.kind() == Kind::Call));
        if sources.is_empty() || has_calls {
            let keywords = self.literal(&group.map(Node::operator).unwrap_or_default());
            let declared = group.and_then(|it| it.get(Role::Type)).map_or(keywords, |it| self.spelled_type(it));
            let declaration = self.opaque(node)?;
            return Ok(self.effect(Form::Store, &[declaration, declared]));
        }
        let values = sources.iter().map(|source| self.run(*source)).collect::<Flow<Vec<_>>>()?;
        let declared = node.get(Role::Type).or(group.and_then(|it| it.get(Role::Type)));
        for (index, target) in targets.iter().enumerate() {
            let (source, mut value) = match values.get(index).filter(|_| values.len() == targets.len()) {
                Some(value) => (sources[index].without_parentheses(), *value),
                None => (sources[0], self.make(Form::Nth(index), &values)),
            };
            if target.kind() != Kind::Name {
                let mut parts = vec![self.region(index, &|machine| machine.run(*target))?, value];
                parts.extend(declared.filter(|_| self.semantics.is_static()).map(|it| self.spelled_type(it)));
                self.effect(Form::Store, &parts);
                continue;
            }
            if self.semantics.copies_values
                && source.kind() != Kind::Call
                && self.variables().binding(*target).is_some()
            {
                self.check_copy(*target, self.variables().changed_in_place.contains(source.text()))?;
                // A constant takes a type only once it is assigned.
                if source.descendants().all(|it| it.kind() != Kind::Name) {
                    value = self.convert(String::new(), value);
                }
            }
            self.bind(*target, value, declared)?;
        }
        Ok(if self.language.references().has_tail_values { self.nothing() } else { values[0] })
    }

    fn closure(&mut self, function: Node<'t>) -> Flow<'t> {
        let outer = self.path.frame;
        let has_own_receiver = function.kind() == Kind::Function;
        let receiver = if has_own_receiver { self.make(Form::Receiver(1), &[outer.receiver]) } else { outer.receiver };
        self.path.frame = Frame { receiver, is_last: true, ..outer };
        let closure = self.opaque(function);
        self.path.frame = outer;
        closure
    }

    /// For a node of unknown meaning. It is the same as another if its tokens are, and each of its children is.
    pub fn opaque(&mut self, node: Node<'t>) -> Flow<'t> {
        if node.has_token("goto") {
            return Err(Stop::GiveUp);
        }
        self.forget_assigned(node);
        let mut parts = Vec::new();
        for token in node.own_tokens() {
            let word = &node.tree().text[token.clone()];
            // The last one may be left out.
            if word != ";" || token.end != node.span().end {
                parts.push((token.start, self.literal(word)));
            }
        }
        if node.children().next().is_none() {
            // White space in a template is no token.
            parts.push((node.span().end, self.literal(node.text())));
        }
        for (index, child) in node.children().enumerate() {
            parts.push((child.span().start, self.region(index, &|machine| machine.run_part(node, child))?));
        }
        parts.sort_by_key(|(start, _)| *start);
        let parts: Vec<_> = parts.into_iter().map(|(_, term)| term).collect();
        Ok(self.effect(Form::Native(node.native()), &parts))
    }

    fn run_part(&mut self, parent: Node<'t>, child: Node<'t>) -> Flow<'t> {
        match (parent.kind(), child.role()) {
            (Kind::Function | Kind::Lambda, Role::Body) => self.run_body(parent),
            (Kind::Loop, Role::Body) => match self.run(child) {
                Ok(_) => Err(Stop::Exit(Exit::Continue, self.nothing())),
                stop => stop,
            },
            (Kind::Loop | Kind::If, Role::Condition) => {
                let holds = self.condition(child)?;
                Ok(self.make(Form::Boolean(holds), &[]))
            }
            _ => self.run(child),
        }
    }
}

/// Whether a `break` or `continue` has neither a label nor a value.
fn is_plain_jump(jump: Node) -> bool {
    jump.words().skip(1).all(|word| word == ";")
}
