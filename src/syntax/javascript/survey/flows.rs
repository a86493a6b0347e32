//! What JavaScript expressions give, and where their values go.

use oxc_ast::ast::*;
use oxc_ast_visit::Visit;

use super::Walker;
use crate::syntax::javascript::{commonjs, span};
use crate::syntax::values::{Holder, Value, Word};

impl Walker<'_, '_> {
    pub(super) fn value(&mut self, expr: &Expression) -> Value {
        match expr {
            Expression::Identifier(it) if it.name == "undefined" => Value::Nothing,
            Expression::Identifier(it) => self.surveyor.read(&it.name, span(&**it).start),
            Expression::StaticMemberExpression(it) => self.surveyor.read(&it.property.name, span(&it.property).start),
            Expression::PrivateFieldExpression(it) => self.surveyor.read(self.source(&it.field), span(&it.field).start),
            Expression::CallExpression(it) => self.value(&it.callee).called(),
            Expression::NewExpression(it) => self.value(&it.callee).called(),
            Expression::ThisExpression(_) if self.surveyor.context.has_this => Value::This,
            Expression::Super(_) if self.surveyor.context.has_this => Value::Super,
            // A cast is left out: it says that the type is not what it seems.
            Expression::ParenthesizedExpression(it) => self.value(&it.expression),
            Expression::TSNonNullExpression(it) => self.value(&it.expression),
            Expression::AwaitExpression(it) => self.value(&it.argument),
            Expression::NullLiteral(_) => Value::Nothing,
            Expression::ArrayExpression(_) | Expression::TemplateLiteral(_) => Value::BuiltIn,
            _ if expr.is_literal() => Value::BuiltIn,
            _ => Value::Unknown,
        }
    }

    /// Visits code whose values go to `sink`, and that writes nothing.
    pub(super) fn flowing_to(&mut self, sink: Option<Holder>, visit: impl FnOnce(&mut Self)) {
        self.nested(|this| {
            this.surveyor.flow_to(sink);
            visit(this);
        });
    }

    /// Visits a pattern or a target that gets its values from `source`.
    pub(super) fn fed_by(&mut self, source: Option<Holder>, visit: impl FnOnce(&mut Self)) {
        self.nested(|this| {
            this.surveyor.flow_from(source);
            visit(this);
        });
    }

    pub(super) fn receiver<'a>(&mut self, object: &Expression<'a>, member: &impl oxc_span::GetSpan) {
        let word = Word::new(self.source(member), span(member).start);
        self.flowing_to(Some(Holder::Receiver(word)), |this| this.visit_expression(object));
    }

    pub(super) fn call<'a>(&mut self, callee: &Expression<'a>, arguments: &[Argument<'a>]) {
        let value = self.value(callee);
        match callee.get_inner_expression() {
            // `object[name]()` may call any method, as outside code may.
            Expression::ComputedMemberExpression(member) if !member.expression.is_literal() => {
                let junction = self.surveyor.argument(Value::Unknown, None, span(callee).start);
                self.flowing_to(Some(junction), |this| this.visit_expression(callee));
            }
            _ => self.visit_expression(callee),
        }
        for (position, argument) in arguments.iter().enumerate() {
            let mut sink = None;
            if !argument.as_expression().is_some_and(Expression::is_literal) {
                let position = if argument.is_spread() { None } else { Some(position) };
                sink = Some(self.surveyor.argument(value, position, span(argument).start));
            }
            self.flowing_to(sink, |this| this.visit_argument(argument));
        }
    }

    /// The attributes of a tag are the first argument of its component.
    pub(super) fn tag<'a>(&mut self, tag: &JSXOpeningElement<'a>) {
        let component = match &tag.name {
            JSXElementName::IdentifierReference(it) => Some(self.surveyor.read(&it.name, span(&**it).start)),
            JSXElementName::MemberExpression(it) => {
                Some(self.surveyor.read(&it.property.name, span(&it.property).start))
            }
            _ => None,
        };
        self.visit_jsx_element_name(&tag.name);
        if let Some(types) = &tag.type_arguments {
            self.visit_ts_type_parameter_instantiation(types);
        }
        let sink = component.map(|callee| self.surveyor.argument(callee, Some(0), span(tag).start));
        self.flowing_to(sink, |this| this.visit_jsx_attribute_items(&tag.attributes));
    }

    /// Where the right side of an assignment goes.
    pub(super) fn assigned_to<'a>(&mut self, it: &AssignmentExpression<'a>) -> Holder {
        if it.left.as_member_expression().is_some_and(commonjs::is_export) {
            self.flowing_to(None, |this| this.visit_assignment_target(&it.left));
            return Holder::Exports;
        }
        let junction = self.surveyor.junction();
        self.fed_by(Some(junction), |this| this.visit_assignment_target(&it.left));
        junction
    }
}
