//! What statements do, on the machine.

use super::listed::is_listed;
use super::machine::{Flow, Machine, Stop};
use super::terms::{Exit, Form, Term};
use crate::syntax::rewrite::context;
use crate::syntax::tree::{Kind, Node, Role};

impl<'t> Machine<'_, 't> {
    /// The value of a statement or an expression.
    pub fn run(&mut self, node: Node<'t>) -> Flow<'t> {
        self.descend(|machine| match node.kind() {
            _ if !is_listed(node) => machine.unlisted(node),
            Kind::Block => machine.block(node),
            Kind::If if machine.is_unchanged(node) => machine.unlisted(node),
            Kind::If | Kind::Conditional => {
                let value = machine.choice(node)?;
                Ok(machine.with_type_of_arms(node, value))
            }
            Kind::Switch if machine.is_plain_switch(node) => {
                let value = machine.switch(node)?;
                Ok(machine.with_type_of_arms(node, value))
            }
            Kind::Empty => Ok(machine.nothing()),
            Kind::Statement => machine.statement(node),
            Kind::Declarations => {
                for declaration in node.children().filter(|it| it.kind() == Kind::Declare) {
                    machine.run(declaration)?;
                }
                Ok(machine.nothing())
            }
            Kind::Declare | Kind::Assign => machine.assign(node),
            Kind::Return => {
                let value = machine.values(node)?;
                machine.hand_back(value);
                Err(Stop::Exit(Exit::Return, value))
            }
            Kind::Throw => Err(Stop::Exit(Exit::Throw, machine.values(node)?)),
            Kind::Break => Err(Stop::Exit(Exit::Break, machine.jump_label(node)?)),
            Kind::Continue => Err(Stop::Exit(Exit::Continue, machine.jump_label(node)?)),
            Kind::Function | Kind::Lambda => machine.closure(node),
            _ => machine.expression(node),
        })
    }

    /// What a call of `function` gives. Its variables let go of their values.
    pub fn run_body(&mut self, function: Node<'t>) -> Flow<'t> {
        let Some(body) = function.get(Role::Body) else { return Err(Stop::GiveUp) };
        let held = self.path.held;
        let value = match self.run(body) {
            Ok(value) | Err(Stop::Exit(Exit::Return, value)) => value,
            Err(other) => return Err(other),
        };
        self.hand_back(value);
        self.path.held = held;
        match self.result_type(function) {
            Some(declared) => self.convert(value, declared),
            None => Ok(value),
        }
    }

    fn statement(&mut self, statement: Node<'t>) -> Flow<'t> {
        let held = self.path.held;
        let value = self.values(statement)?;
        if self.semantics.drops_values {
            // `x;` moves `x` and drops it. The result of the latest effect is dropped at once, wherever it stands.
            if value != self.path.world && !self.needs_no_holder(value) {
                self.effect(Form::Drop, &[value]);
            }
            // A macro may declare a variable.
            self.path.held = held + usize::from(statement.get(Role::Value).is_some_and(|it| self.is_unknown_macro(it)));
        }
        Ok(self.nothing())
    }

    pub fn is_unknown_macro(&self, node: Node) -> bool {
        let is_macro = node.kind() == Kind::Other
            && node.children().flat_map(|it| it.children().chain([it])).any(|it| it.kind() == Kind::Tokens);
        is_macro && !self.semantics.plain_macros.iter().any(|plain| node.words().next() == Some(plain))
    }

    /// The `Value`s of `node` as one: nothing, the only one, or a tuple.
    fn values(&mut self, node: Node<'t>) -> Flow<'t> {
        let values = node.all(Role::Value).map(|value| self.run(value)).collect::<Flow<Vec<_>>>()?;
        Ok(match values[..] {
            [] => self.nothing(),
            [value] => value,
            _ => self.make(Form::Operator(",".to_owned()), &values),
        })
    }

    fn jump_label(&mut self, jump: Node<'t>) -> Flow<'t> {
        if is_plain_jump(jump) { Ok(self.nothing()) } else { self.unlisted(jump) }
    }

    fn block(&mut self, block: Node<'t>) -> Flow<'t> {
        let hoisted = &self.semantics.hoisted;
        let is_hoisted = |it: &Node| {
            let is_declaration = matches!(it.kind(), Kind::Function | Kind::Class | Kind::Import | Kind::Other);
            let is_statement = it.kind() != Kind::Other || !it.children().any(|it| it.kind() == Kind::Statement);
            is_declaration
                && is_statement
                && it.words().next().is_some_and(|first| hoisted.iter().any(|word| word == first))
        };
        let (first, rest): (Vec<_>, Vec<_>) = block.children().partition(is_hoisted);
        let (mut value, held) = (self.nothing(), self.path.held);
        let mut held_by_variables = held;
        for statement in first.into_iter().chain(rest) {
            held_by_variables = self.path.held;
            value = self.run(statement)?;
        }
        if !self.language.references().has_tail_values {
            return Ok(self.nothing());
        }
        // In some editions the temporaries of the last expression outlive the variables of the block, and even the block.
        let ends_its_temporaries =
            block.role() != Role::None && block.role() != Role::Value && held_by_variables == held;
        let has_tail = block.children().last().is_some_and(|it| !matches!(it.kind(), Kind::Statement | Kind::Declare));
        if has_tail && self.path.held > held_by_variables && !ends_its_temporaries {
            self.effect(Form::Drop, &[value]);
        }
        if has_tail && self.path.held > held {
            self.hand_back(value);
        }
        self.path.held = held;
        Ok(value)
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

    /// The value of one arm, which stays tied to the others where those may decide its type.
    fn with_type_of_arms(&mut self, choice: Node, value: Term) -> Term {
        if !context::arms_share_a_type(choice, self.semantics) || value == self.nothing() {
            return value;
        }
        let arms = choice.children().filter(|it| !matches!(it.role(), Role::Condition | Role::Value));
        let mut texts: Vec<_> = arms.map(|arm| arm.words().collect::<Vec<_>>().join(" ")).collect();
        texts.sort_unstable();
        self.effect(Form::Infer(texts.join("\n")), &[value])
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
        let mut cases = switch.children().filter(|it| it.kind() == Kind::Case).peekable();
        self.semantics.case_operator.is_some()
            && (is_statement || self.language.references().has_tail_values)
            && !switch.has_token("type")
            && !switch.words().any(|word| matches!(word, "select" | "fallthrough" | "yield" | "#"))
            && switch.descendants().filter(is_own_break).all(is_direct)
            && cases.peek().is_some()
            && cases.all(|case| labels(case).into_iter().all(|label| self.is_plain_label(label)))
    }

    /// Whether a label is an expression, or a pattern that binds nothing.
    fn is_plain_label(&self, label: Node) -> bool {
        if !self.language.references().has_tail_values {
            return label.kind() != Kind::Other || !self.semantics.is_static() || self.semantics.copies_values;
        }
        // A bare name may be a new variable.
        let is_bare =
            |it: Node| it.kind() == Kind::Name && it.text() != "None" && !it.ancestors().take(3).any(context::is_path);
        !self.variables().is_written_in(label) && !label.descendants().any(is_bare)
    }

    fn switch(&mut self, switch: Node<'t>) -> Flow<'t> {
        self.run_initialiser(switch)?;
        let value = switch.get(Role::Value).map(|_| self.operand(switch, Role::Value)).transpose()?;
        // Java's switch fails on null, even if it has only a default.
        if let Some(value) = value.filter(|it| self.semantics.truth_runs_code && !self.is_plain(*it)) {
            self.effect(Form::Load, &[value]);
        }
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
        let (has_tail_values, held) = (self.language.references().has_tail_values, self.path.held);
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
        self.path.held = held;
        Ok(result)
    }

    fn takes(&mut self, case: Node<'t>, value: Option<Term>) -> Flow<'t, bool> {
        for label in labels(case) {
            let is_match = match value {
                None => self.condition(label)?,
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
        let answer = if !self.language.references().has_tail_values {
            let label = self.run(label)?;
            self.operate(operator, value, label)
        } else if label.text() == "_" {
            return Ok(true);
        } else {
            let pattern = self.verbatim(label)?;
            self.effect(Form::Operator(operator), &[value, pattern])
        };
        self.is_true(answer)
    }
}

/// What a case compares with. Java lists its labels after `case`, and Rust with `|` between them.
fn labels(case: Node<'_>) -> Vec<Node<'_>> {
    let mut labels = Vec::new();
    for target in case.all(Role::Target) {
        if target.kind() == Kind::Other && ["case", "default", "|"].iter().any(|it| target.has_token(it)) {
            labels.extend(target.children());
        } else {
            labels.push(target);
        }
    }
    labels
}

/// Whether a `break` or `continue` has neither a label nor a value.
fn is_plain_jump(jump: Node) -> bool {
    jump.words().skip(1).all(|word| word == ";")
}
