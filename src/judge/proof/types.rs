//! The little that the machine knows of types: those that are written out, in a language that enforces them.

use super::machine::{Flow, Machine};
use super::terms::{Form, Term};
use crate::syntax::tree::{Kind, Node, Role};

impl<'t> Machine<'_, 't> {
    /// The usual spelling of a type. `None` in a language that erases types.
    pub fn enforced_type(&self, written: Option<Node>) -> Option<String> {
        if !self.semantics.is_static() {
            return None;
        }
        Some(self.semantics.with_usual_types(&written?.words().collect::<String>()))
    }

    /// The type of a function's result, or of Go's list of them.
    pub fn result_type(&self, function: Node) -> Option<String> {
        let listed = function.all(Role::None).filter(|it| it.kind() == Kind::Parameter);
        let results = function.all(Role::Type).chain(listed);
        let texts: Vec<_> = results.filter_map(|it| self.enforced_type(Some(it))).collect();
        Some(texts.join(",")).filter(|text| !text.is_empty() && text != "void")
    }

    pub fn type_of(&self, value: Term) -> Option<&str> {
        match self.terms.form(value) {
            Form::Parameter(_, declared) => declared.as_deref(),
            Form::Convert(declared) => Some(declared),
            Form::Boolean(_) => self.semantics.boolean_type.as_deref(),
            _ => None,
        }
    }

    /// Whether it is a number, a string or their like, on which no operator runs code of the program.
    pub fn is_plain(&self, value: Term) -> bool {
        let is_plain_type = |name: &str| self.semantics.plain_types.iter().any(|plain| plain == name);
        matches!(self.terms.form(value), Form::Literal(_) | Form::Boolean(_))
            || self.type_of(value).is_some_and(is_plain_type)
    }

    /// `value` as the type `to`. That may widen it, box it, or wrap it in an interface, and it decides among overloads.
    pub fn convert(&mut self, value: Term, to: String) -> Flow<'t> {
        if self.type_of(value) == Some(&to) {
            return Ok(value);
        }
        if self.semantics.boolean_type.as_ref() == Some(&to) {
            let answer = self.is_true(value)?;
            return Ok(self.make(Form::Boolean(answer), &[]));
        }
        // Unboxing may fail, and Rust's coercions may call `deref`.
        let may_run_code = (self.semantics.truth_runs_code || self.semantics.infers_types) && !self.is_plain(value);
        if may_run_code {
            return Ok(self.effect(Form::Convert(to), &[value]));
        }
        Ok(self.make(Form::Convert(to), &[value]))
    }
}
