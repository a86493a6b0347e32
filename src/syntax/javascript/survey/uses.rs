//! The names, members, strings and modules that code and comments mention.

use oxc_ast::AstKind;
use oxc_ast::ast::*;

use super::Walker;
use crate::syntax::javascript::metrics::key_name;
use crate::syntax::javascript::{access, span};
use crate::syntax::survey::{How, Kind, Level, Span};
use crate::syntax::surveyor::{Lookup, Surveyor};

impl Walker<'_, '_> {
    pub(super) fn note_uses(&mut self, kind: AstKind) {
        let at = span(&kind).start;
        access::note(kind, self.surveyor);
        let mut member = |name: &str, at: u32, object: Option<Span>| {
            self.surveyor.member(name, at as usize, &self.surveyor.text[object.unwrap_or_default()], false);
        };
        match kind {
            AstKind::StaticMemberExpression(it) => {
                member(&it.property.name, it.property.span.start, Some(span(&it.object)));
                self.uses_commonjs |= it.object.is_specific_id("exports") || it.object.is_specific_id("module");
            }
            AstKind::PrivateFieldExpression(it) => {
                member(&format!("#{}", it.field.name), it.field.span.start, Some(span(&it.object)))
            }
            AstKind::PrivateInExpression(it) => member(&format!("#{}", it.left.name), it.span.start, None),
            AstKind::JSXMemberExpression(it) => {
                member(&it.property.name, it.property.span.start, Some(span(&it.object)))
            }
            AstKind::TSQualifiedName(it) => member(&it.right.name, it.right.span.start, Some(span(&it.left))),
            AstKind::BindingProperty(it) => {
                if let Some(name) = key_name(&it.key) {
                    member(&name, it.span.start, None);
                }
            }
            AstKind::AssignmentTargetPropertyIdentifier(it) => member(&it.binding.name, it.span.start, None),
            AstKind::AssignmentTargetPropertyProperty(it) => {
                if let Some(name) = key_name(&it.name) {
                    member(&name, it.span.start, None);
                }
            }
            AstKind::ComputedMemberExpression(it)
                if matches!(it.object.get_inner_expression(), Expression::ThisExpression(_))
                    && !it.expression.is_literal() =>
            {
                self.surveyor.mention("", at, How::Prefix(Level::Member));
            }
            AstKind::IdentifierReference(it) => self.surveyor.name(&it.name, at, Lookup::Value),
            AstKind::BindingIdentifier(it) if at != self.declared => {
                self.surveyor.bind(&it.name, at, 0, Kind::Parameter)
            }
            AstKind::StringLiteral(it) => {
                self.surveyor.string(span(it), self.surveyor.is_joined(span(it).end));
            }
            AstKind::TemplateElement(it) => self.surveyor.string(span(it), !it.tail),
            AstKind::JSXElement(_) | AstKind::JSXFragment(_) => self.has_jsx = true,
            AstKind::TSImportType(it) => self.surveyor.mention(&it.source.value, at, How::Module),
            AstKind::TSExternalModuleReference(it) => self.surveyor.mention(&it.expression.value, at, How::Module),
            AstKind::ImportExpression(ImportExpression { source: Expression::StringLiteral(module), .. }) => {
                self.surveyor.mention(&module.value, at, How::Module);
            }
            AstKind::ImportExpression(_) => self.surveyor.mention("import", at, How::Macro),
            AstKind::CallExpression(it) => match &it.arguments[..] {
                [Argument::StringLiteral(module)] if it.callee.is_specific_id("require") => {
                    self.uses_commonjs = true;
                    self.surveyor.mention(&module.value, at, How::Module);
                }
                _ if let Expression::ComputedMemberExpression(callee) = it.callee.get_inner_expression()
                    && !callee.expression.is_literal() =>
                {
                    self.surveyor.mention("[]", at, How::Macro);
                }
                _ if it.callee.is_specific_id("eval") => {
                    self.surveyor.mention("", at, How::Prefix(Level::Module));
                    self.surveyor.mention("", at, How::Prefix(Level::Local));
                }
                _ => {}
            },
            _ => {}
        }
    }
}

/// JSDoc's `{Type}` and `{@link name}`, and a `@jsx` pragma.
pub(super) fn types_in_comment(comment: Span, surveyor: &mut Surveyor) {
    let text = &surveyor.text[comment.clone()];
    if text.contains("@jsx") {
        return surveyor.code(comment);
    }
    if text.starts_with("/**") {
        let (mut depth, mut start) = (0usize, 0);
        for (at, bracket) in text.match_indices(['{', '}']) {
            if bracket == "{" {
                start = if depth == 0 { at } else { start };
                depth += 1;
            } else if depth > 0 {
                depth -= 1;
                if depth == 0
                    && (text[start..].starts_with("{@")
                        || text[..start].trim_end().rsplit([' ', '*']).next().is_some_and(|tag| tag.starts_with('@')))
                {
                    surveyor.code(comment.start + start..comment.start + at);
                }
            }
        }
    }
}
