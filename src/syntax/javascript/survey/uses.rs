//! The names, members, strings and modules that code and comments mention.

use oxc_ast::AstKind;
use oxc_ast::ast::*;

use super::Walker;
use crate::syntax::javascript::metrics::key_name;
use crate::syntax::javascript::{access, span};
use crate::syntax::survey::{Access, How, Kind, Level, Span};
use crate::syntax::surveyor::{Lookup, Surveyor};

impl Walker<'_, '_> {
    pub(super) fn note_uses(&mut self, kind: AstKind) {
        let at = span(&kind).start;
        access::note(kind, self.surveyor);
        match kind {
            AstKind::StaticMemberExpression(it) => {
                self.member(&it.property.name, span(&it.property).start, &it.object);
                self.uses_commonjs |= it.object.is_specific_id("exports") || it.object.is_specific_id("module");
            }
            AstKind::PrivateFieldExpression(it) => {
                self.member(self.source(&it.field), span(&it.field).start, &it.object)
            }
            AstKind::PrivateInExpression(it) => {
                self.surveyor.member(self.source(&it.left), at, "", false);
            }
            AstKind::JSXMemberExpression(it) => self.qualified(span(&it.object), span(&it.property)),
            AstKind::TSQualifiedName(it) => self.qualified(span(&it.left), span(&it.right)),
            AstKind::BindingProperty(BindingProperty { key, .. })
            | AstKind::AssignmentTargetPropertyProperty(AssignmentTargetPropertyProperty { name: key, .. })
            // A type demands these of any class that is to fit it.
            | AstKind::TSMethodSignature(TSMethodSignature { key, .. })
            | AstKind::TSPropertySignature(TSPropertySignature { key, .. }) => {
                if let Some(name) = key_name(key) {
                    self.surveyor.mention(&name, at, How::Member { of: "".into(), path: false });
                }
            }
            AstKind::AssignmentTargetPropertyIdentifier(it) => {
                self.surveyor.member(&it.binding.name, at, "", false);
            }
            AstKind::ComputedMemberExpression(it)
                if matches!(it.object.get_inner_expression(), Expression::ThisExpression(_))
                    && !it.expression.is_literal() =>
            {
                let receiver = self.value(it.object.get_inner_expression());
                self.surveyor.mention("", at, How::Prefix(Level::Member)).receiver = receiver;
            }
            AstKind::ThisExpression(_) => self.surveyor.this(),
            AstKind::IdentifierReference(it) => self.surveyor.name(&it.name, at, Lookup::Value),
            AstKind::BindingIdentifier(it) if at != self.declared => {
                self.surveyor.bind(&it.name, at, 0, Kind::Parameter)
            }
            AstKind::StringLiteral(it) => {
                self.surveyor.string(span(it), self.surveyor.is_joined(span(it).end));
            }
            AstKind::TemplateElement(it) => self.surveyor.string(span(it), !it.tail),
            AstKind::JSXElement(_) | AstKind::JSXFragment(_) => self.has_jsx = true,
            AstKind::TSImportType(it) => self.load(&it.source.value, at),
            AstKind::TSExternalModuleReference(it) => self.load(&it.expression.value, at),
            AstKind::ImportExpression(ImportExpression { source: Expression::StringLiteral(module), .. }) => {
                self.load(&module.value, at)
            }
            AstKind::ImportExpression(_) => {
                self.surveyor.mention("import", at, How::Macro);
            }
            AstKind::CallExpression(it) => match &it.arguments[..] {
                [Argument::StringLiteral(module)] if it.callee.is_specific_id("require") => {
                    self.uses_commonjs = true;
                    self.surveyor.mention(&module.value, at, How::Module);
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

    fn member(&mut self, name: &str, at: usize, object: &Expression) {
        let receiver = self.value(object);
        self.surveyor.member(name, at, self.source(object), false).receiver = receiver;
    }

    /// `of.name`, where `of` is a dotted name.
    fn qualified(&mut self, of: Span, name: Span) {
        let text = self.surveyor.text;
        let last = text[of.clone()].rsplit('.').next().unwrap_or_default();
        let receiver = self.surveyor.read(last, of.end - last.len());
        self.surveyor.member(&text[name.clone()], name.start, &text[of], false).receiver = receiver;
    }

    /// The code gets the module as a whole.
    fn load(&mut self, module: &str, at: usize) {
        self.surveyor.mention(module, at, How::Module).access = Access::Load;
    }
}

/// JSDoc's `{Type}` and `{@link name}`, and a `@jsx` pragma.
pub(super) fn types_in_comment(comment: Span, surveyor: &mut Surveyor) {
    let text = &surveyor.text[comment.clone()];
    if text.contains("@jsx") {
        return surveyor.code(comment);
    }
    // The type checker loads what `/// <reference path="./a.ts" />` and `{import("./a.js").Row}` name.
    for opening in ["<reference path=", "import(", "@import "] {
        for (at, _) in text.match_indices(opening) {
            if let Some(module) = text[at..].split(['"', '\'']).nth(1)
                && (text.starts_with("/**") || text.starts_with("/// <"))
            {
                let is_bare = opening.starts_with('<') && !module.starts_with('.');
                let module = if is_bare { format!("./{module}") } else { module.to_owned() };
                surveyor.mention(&module, comment.start + at, How::Module).access = Access::Load;
            }
        }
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
