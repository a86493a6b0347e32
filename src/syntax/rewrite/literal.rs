//! Values that are written out.

use crate::syntax::tables::semantics::Semantics;
use crate::syntax::tree::{Kind, Node};

#[derive(Clone, Debug, PartialEq)]
pub enum Literal {
    Boolean(bool),
    Null,
    Integer(i64),
    Text(String),
}

impl Literal {
    /// `None` also for a string with escapes, and for a number that is not a plain integer.
    pub fn of(node: Node) -> Option<Literal> {
        match node.kind() {
            Kind::True => Some(Literal::Boolean(true)),
            Kind::False => Some(Literal::Boolean(false)),
            Kind::Null => Some(Literal::Null),
            Kind::Number => {
                node.text().parse::<i64>().ok().filter(|it| it.to_string() == node.text()).map(Literal::Integer)
            }
            Kind::String => unquoted(node.text()).map(|text| Literal::Text(text.to_owned())),
            _ => None,
        }
    }

    /// As a person types it. A bare word is a string.
    pub fn parse(text: &str) -> Literal {
        match text {
            "true" | "True" => Literal::Boolean(true),
            "false" | "False" => Literal::Boolean(false),
            "null" | "None" | "nil" => Literal::Null,
            _ => {
                text.parse().map_or_else(|_| Literal::Text(unquoted(text).unwrap_or(text).to_owned()), Literal::Integer)
            }
        }
    }

    pub fn is_true(&self) -> bool {
        match self {
            Literal::Boolean(value) => *value,
            Literal::Null => false,
            Literal::Integer(value) => *value != 0,
            Literal::Text(text) => !text.is_empty(),
        }
    }

    /// `None` where the language may convert one of them first.
    pub fn equals(&self, other: &Literal) -> Option<bool> {
        let is_same_kind = std::mem::discriminant(self) == std::mem::discriminant(other);
        (is_same_kind || *self == Literal::Null || *other == Literal::Null).then(|| self == other)
    }

    pub fn spelled(&self, semantics: &Semantics) -> String {
        let [truth, falsehood, null] = &semantics.literals;
        match self {
            Literal::Boolean(true) => truth.clone(),
            Literal::Boolean(false) => falsehood.clone(),
            Literal::Null => null.clone(),
            Literal::Integer(value) => value.to_string(),
            Literal::Text(text) => serde_json::Value::from(text.as_str()).to_string(),
        }
    }
}

pub fn unquoted(text: &str) -> Option<&str> {
    let inner = ['"', '\''].into_iter().find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote))?;
    (!inner.contains(['\\', '"', '\''])).then_some(inner)
}
