//! Calls on the machine: an effect, or the body of a helper in the call's place.

use super::machine::{Flow, Frame, Machine, Routine, Stop, parameters};
use super::terms::{Form, Term};
use crate::syntax::tree::{Kind, Node, Role};

/// What a parameter gets.
struct Passing<'t> {
    parameter: Node<'t>,
    name: Node<'t>,
    /// The number of its argument. Without one it is the receiver, or has its default.
    argument: Option<usize>,
}

impl<'t> Machine<'_, 't> {
    pub fn call(&mut self, call: Node<'t>) -> Flow<'t> {
        let arguments: Vec<_> = call.all(Role::Argument).collect();
        let mut parts = Vec::new();
        match call.callee() {
            Some((object, name)) if object.is_some() || self.variables().binding(name).is_none() => {
                let receiver = object.map(|object| self.run(object)).transpose()?;
                if let Some(helper) = self.helper(receiver, name.text())
                    && let Some(passings) = self.passings(helper, &arguments)
                {
                    return self.inline(call, helper, &passings, &arguments);
                }
                self.note_escapes([name.text()]);
                parts.push(self.make(Form::Member(name.text().to_owned()), receiver.as_slice()));
            }
            _ => parts.push(self.operand(call, Role::Callee)?),
        }
        for child in call.children().filter(|it| matches!(it.role(), Role::Argument | Role::None)) {
            parts.push(self.run(child)?);
        }
        // Go's `f(xs...)`.
        if call.has_token("...") {
            parts.push(self.literal("..."));
        }
        Ok(self.effect(Form::Call, &parts))
    }

    pub fn note_escapes(&mut self, names: impl IntoIterator<Item = &'t str>) {
        self.escaped.extend(names.into_iter().filter(|name| self.helpers.iter().any(|it| it.function.name == *name)));
    }

    /// The one helper that a call of `name` surely means.
    fn helper(&self, receiver: Option<Term>, name: &str) -> Option<&'t Routine<'t>> {
        let caller = self.path.frame.routine.function;
        let owner = match receiver {
            Some(receiver) if receiver == self.path.frame.receiver && !caller.owner.is_empty() => &caller.owner,
            Some(_) => return None,
            None if self.language.references().members_in_scope => &caller.owner,
            None => "",
        };
        let mut found = self.helpers.iter().filter(|it| it.function.name == name && it.function.owner == owner);
        found.next().copied().filter(|helper| found.next().is_none() && self.can_move(helper))
    }

    fn can_move(&self, helper: &Routine) -> bool {
        let (function, table) = (helper.function, self.language.references());
        let words: Vec<_> = function.head().chain(function.body.words()).collect();
        let is_unmovable = |(index, word): (usize, &&str)| {
            self.semantics.unmovable.iter().any(|it| it == word) && (index == 0 || words[index - 1] != ".")
        };
        let is_unknown_macro = |it: Node| {
            let name = it.parent().and_then(|call| call.words().next()).unwrap_or_default();
            it.kind() == Kind::Tokens && !self.semantics.plain_macros.iter().any(|plain| plain == name)
        };
        let has_named_result =
            function.node.all(Role::None).any(|it| it.kind() == Kind::Parameter && it.get(Role::Name).is_some());
        let has_own_receiver = function.owner.is_empty() && words.iter().any(|word| table.is_self(word));
        let is_static_method = words.contains(&"static") && !self.semantics.is_static();
        let is_tied = has_named_result || has_own_receiver || is_static_method;
        !(is_tied || words.iter().enumerate().any(is_unmovable) || function.body.descendants().any(is_unknown_macro))
    }

    /// `None` unless it is plain which argument each parameter gets.
    fn passings(&self, helper: &Routine<'t>, arguments: &[Node<'t>]) -> Option<Vec<Passing<'t>>> {
        let mut positional = (0..arguments.len()).filter(|&index| arguments[index].kind() != Kind::NamedArgument);
        let mut passings = Vec::new();
        for (parameter, name) in parameters(helper.function.node) {
            let name = name.filter(|_| parameter.kind() == Kind::Parameter)?;
            if self.is_receiver(parameter, name) {
                passings.push(Passing { parameter, name, argument: None });
                continue;
            }
            let is_named =
                |it: &Node| it.kind() == Kind::NamedArgument && it.get(Role::Name).map(Node::text) == Some(name.text());
            let argument = positional.next().or_else(|| arguments.iter().position(is_named));
            match (argument, parameter.get(Role::Value)) {
                // In JavaScript an argument that is `undefined` gives way to the default.
                (Some(index), Some(_)) if !self.semantics.names_arguments && !is_literal(arguments[index]) => {
                    return None;
                }
                (None, default) if !default.is_some_and(is_literal) => return None,
                _ => passings.push(Passing { parameter, name, argument }),
            }
        }
        let is_complete = passings.iter().filter(|it| it.argument.is_some()).count() == arguments.len();
        (is_complete && arguments.iter().all(|it| it.kind() != Kind::Spread)).then_some(passings)
    }

    fn inline(
        &mut self,
        call: Node<'t>,
        helper: &'t Routine<'t>,
        passings: &[Passing<'t>],
        arguments: &[Node<'t>],
    ) -> Flow<'t> {
        let mut values = Vec::new();
        for argument in arguments {
            let is_named = argument.kind() == Kind::NamedArgument;
            values.push(if is_named { self.operand(*argument, Role::Value)? } else { self.run(*argument)? });
        }
        let outer = self.path.frame;
        let is_returned = call.parent().is_some_and(|it| it.kind() == Kind::Return && it.children().count() == 1);
        let instance = outer.instance.wrapping_mul(1_000_003).wrapping_add(call.span().end);
        self.path.frame = Frame { routine: helper, instance, is_last: outer.is_last && is_returned, ..outer };
        let result = self.run_helper(passings, &values);
        self.path.frame = outer;
        result
    }

    fn run_helper(&mut self, passings: &[Passing<'t>], values: &[Term]) -> Flow<'t> {
        for &Passing { parameter, name, argument } in passings {
            let value = match (argument, parameter.get(Role::Value)) {
                (Some(index), _) => values[index],
                (None, Some(default)) => self.run(default)?,
                (None, None) => self.path.frame.receiver,
            };
            if !parameter.words().any(|word| matches!(word, "*" | "map")) {
                self.check_copy(name, false)?;
            }
            self.bind(name, value, parameter.get(Role::Type).filter(|_| !self.is_receiver(parameter, name)))?;
        }
        match self.run_body(self.path.frame.routine.function.node) {
            Err(Stop::Exit(exit, _)) if exit != super::terms::Exit::Throw => Err(Stop::GiveUp),
            result => result,
        }
    }
}

fn is_literal(node: Node) -> bool {
    matches!(node.kind(), Kind::String | Kind::Number | Kind::True | Kind::False | Kind::Null)
}
