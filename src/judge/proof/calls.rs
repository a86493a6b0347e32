//! Calls on the machine: an effect, or the body of a helper in the call's place.

use super::listed::{self, is_listed};
use super::machine::{Flow, Frame, Machine, Routine, Stop, parameters};
use super::terms::{Exit, Form, Term};
use crate::syntax::rewrite::conditions::{is_assignment, is_literal};
use crate::syntax::rewrite::context;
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
        if let Some(helper) = self.helper(call)
            && let Some(passings) = self.passings(helper, &arguments)
        {
            return self.inline(call, helper, &passings, &arguments);
        }
        let mut parts = self.callee(call)?;
        for child in call.children() {
            match child.role() {
                Role::Argument => parts.push(self.run(child)?),
                // Such as type arguments.
                Role::None => parts.push(self.verbatim(child)?),
                _ => {}
            }
        }
        // Go's `f(xs...)`.
        if call.has_token("...") {
            parts.push(self.literal("..."));
        }
        Ok(self.effect(Form::Call, &parts))
    }

    /// Finds what is called. That comes before the arguments, which may rebind it.
    fn callee(&mut self, call: Node<'t>) -> Flow<'t, Vec<Term>> {
        let Some(written) = call.get(Role::Callee) else {
            // Java's and Rust's compilers find a method by its name.
            let name = call.get(Role::Name).map_or("", Node::text);
            self.note_escapes([name]);
            let mut parts = vec![self.make(Form::Member(name.to_owned()), &[])];
            if call.get(Role::Object).is_some() {
                let object = self.operand(call, Role::Object)?;
                // Rust may call `deref` on it.
                parts.push(if self.semantics.infers_types { self.effect(Form::Load, &[object]) } else { object });
            }
            return Ok(parts);
        };
        let callee = written.without_parentheses();
        let is_item =
            context::is_path(callee) || (callee.kind() == Kind::Name && self.variables().variable(callee).is_none());
        if self.semantics.infers_types && is_item {
            return Ok(vec![self.verbatim(callee)?]);
        }
        if matches!(callee.kind(), Kind::Member | Kind::Index) && is_listed(callee) {
            let member = self.member(callee)?;
            return Ok(vec![self.make(Form::Receiver(0), &[member.object, member.value])]);
        }
        let value = self.operand(call, Role::Callee)?;
        // As `this.#run()`, which has a receiver too.
        Ok(vec![if callee.kind() == Kind::Other { self.make(Form::Receiver(0), &[value]) } else { value }])
    }

    pub fn note_escapes(&mut self, names: impl IntoIterator<Item = &'t str>) {
        self.escaped.extend(names.into_iter().filter(|name| self.helpers.iter().any(|it| it.function.name == *name)));
    }

    /// The one helper that `call` surely means, if its body means the same in the caller.
    fn helper(&self, call: Node<'t>) -> Option<&'t Routine<'t>> {
        let (object, name) = call.callee()?;
        let caller = self.path.frame.routine.function;
        let owner = match object {
            Some(object) if self.is_own_receiver(object) && !caller.owner.is_empty() => &caller.owner,
            Some(_) => return None,
            None if self.variables().variable(name).is_some() => return None,
            None if self.language.references().members_in_scope => &caller.owner,
            None => "",
        };
        let mut found = self.helpers.iter().filter(|it| it.function.name == name.text() && it.function.owner == owner);
        let helper = *found.next()?;
        let is_plain_call = call.children().all(|it| it.role() != Role::None) && !call.has_token("...");
        (is_plain_call && found.next().is_none() && self.can_move(helper) && self.fits_caller(helper)).then_some(helper)
    }

    fn is_own_receiver(&self, object: Node<'t>) -> bool {
        let own = self.path.frame.receiver;
        let is_first = *self.terms.form(own) == Form::Receiver(0);
        match self.variables().variable(object) {
            Some(variable) => is_first && !self.is_cell(variable) && self.value_of(variable).is_ok_and(|it| it == own),
            None => is_first && object.text() == self.semantics.receiver,
        }
    }

    /// Whether nothing in the helper depends on its being a function of its own.
    fn can_move(&self, helper: &Routine) -> bool {
        let (function, table) = (helper.function, self.language.references());
        let words: Vec<_> = function.head().chain(function.body.words()).collect();
        let is_unmovable = |(index, word): (usize, &&str)| {
            let is_member = index > 0 && words[index - 1] == "." && word.starts_with(char::is_lowercase);
            !is_member && self.semantics.unmovable.iter().any(|it| it == word)
        };
        // Modifiers may stand before its name. After it, type parameters or named results would.
        let is_plain_part = |it: Node| {
            let is_result = it.kind() == Kind::Parameter && it.get(Role::Name).is_none();
            it.role() != Role::None || is_result || !it.text().starts_with(['<', '[']) && it.kind() != Kind::Parameter
        };
        // A generator's `*`, and Python's marks between parameters.
        let has_odd_token = function.node.has_token("*") || function.node.has_token("/");
        let has_own_receiver = function.owner.is_empty() && words.iter().any(|word| table.is_self(word));
        let is_static_method = words.contains(&"static") && !self.semantics.is_static();
        // Each call has variables of its own for a closure to capture.
        let has_closure = function.body.descendants().any(|it| it.is_function() || it.kind() == Kind::Class);
        listed::is_admitted(function, self.semantics)
            && function.node.children().all(is_plain_part)
            && !(has_odd_token || has_own_receiver || is_static_method || has_closure)
            && !words.iter().enumerate().any(is_unmovable)
            && !function.body.descendants().any(|it| self.is_unknown_macro(it))
            && listed::declarations(function.body).next().is_none()
    }

    /// Whether the helper's names, its receiver and its variables mean in the caller what they mean at home.
    fn fits_caller(&self, helper: &Routine<'t>) -> bool {
        let (caller, function) = (self.path.frame.routine.function, helper.function);
        let receiver_of = |function: Node<'t>| {
            let (parameter, name) = parameters(function).into_iter().next()?;
            let written = parameter.get(Role::Type).filter(|_| parameter.role() == Role::Object).unwrap_or(parameter);
            self.is_receiver(parameter, name?).then(|| written.text())
        };
        if function.owner == caller.owner {
            // A receiver that is passed by value is a copy, or is moved.
            let is_shared = |receiver: &str| !self.semantics.is_static() || receiver.starts_with(['*', '&']);
            let (own, theirs) = (receiver_of(caller.node), receiver_of(function.node));
            let is_implicit = theirs.is_none() && (function.owner.is_empty() || !self.semantics.names_arguments);
            if !is_implicit && (own != theirs || !theirs.is_some_and(is_shared)) {
                return false;
            }
        } else if !self.semantics.is_static() {
            // Inside a class, JavaScript is strict about assignments, and Python renames `__name`.
            let is_special = |word: &str| word.starts_with("__") || word == "delete" || is_assignment(word);
            if function.body.words().any(is_special) {
                return false;
            }
        }
        let would_share_cells = self.path.is_in_region && helper.variables.is_written_in(function.body);
        !would_share_cells && listed::declarations(caller.body).next().is_none()
    }

    /// `None` unless it is plain which argument each parameter gets.
    fn passings(&self, helper: &Routine<'t>, arguments: &[Node<'t>]) -> Option<Vec<Passing<'t>>> {
        let mut positional = (0..arguments.len()).filter(|&index| arguments[index].kind() != Kind::NamedArgument);
        let mut passings = Vec::new();
        for (parameter, name) in parameters(helper.function.node) {
            let name = name.filter(|_| parameter.kind() == Kind::Parameter && !parameter.text().ends_with(']'))?;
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
        let (outer, held) = (self.path.frame, self.path.held);
        let is_returned = call.parent().is_some_and(|it| it.kind() == Kind::Return && it.children().count() == 1)
            && call.ancestors().find(|it| it.is_function()).map(|it| self.result_type(it))
                == Some(self.result_type(helper.function.node));
        let instance = outer.instance.wrapping_mul(1_000_003).wrapping_add(call.span().end);
        self.path.frame = Frame { routine: helper, instance, is_last: outer.is_last && is_returned, ..outer };
        let result = self.run_helper(passings, &values);
        (self.path.frame, self.path.held) = (outer, held);
        result
    }

    fn run_helper(&mut self, passings: &[Passing<'t>], values: &[Term]) -> Flow<'t> {
        for &Passing { parameter, name, argument } in passings {
            let value = match (argument, parameter.get(Role::Value)) {
                (Some(index), _) => values[index],
                (None, Some(default)) => self.run(default)?,
                (None, None) => self.path.frame.receiver,
            };
            match self.variables().variable(name) {
                Some(variable) if self.is_receiver(parameter, name) => self.take_parameter(variable, value),
                Some(variable) => drop(self.bind(variable, value)?),
                None if self.is_receiver(parameter, name) => {}
                None => return Err(Stop::GiveUp),
            }
        }
        match self.run_body(self.path.frame.routine.function.node) {
            Err(Stop::Exit(exit, _)) if exit != Exit::Throw => Err(Stop::GiveUp),
            result => result,
        }
    }
}
