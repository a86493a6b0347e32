//! The classes, keyframes, variables and mixins of CSS and SCSS, in sheets and in components.

use std::sync::LazyLock;

use raffia::ast::SassInterpolatedIdentElement::Static;
use raffia::ast::{
    AtRule, ComplexSelector, ComplexSelectorChild, Declaration, InterpolableIdent, QualifiedRule, SimpleBlock,
    SimpleSelector, Statement, Stylesheet,
};
use raffia::{Parser, Spanned, Syntax};
use regex::Regex;

use super::outline::{Kind, Outline, Piece, Scope, Use};
use crate::syntax::javascript::components::style_elements;
use crate::syntax::survey::Span;

/// The classes after one of these are not bound to their module or component.
const UNSCOPING: [&str; 5] = [":global", ":deep", "::v-deep", ">>>", "/deep/"];
/// A rule with one of these inside has effects beyond the elements that it matches.
const ESCAPING: [&str; 5] = ["@at-root", "#{&}", "!global", "keyframes", "@font-face"];
/// These hold rules, and mean nothing without them.
const GROUPS: [&str; 4] = ["media", "supports", "container", "starting-style"];

pub fn sheet(path: &str, text: &str) -> Option<Outline> {
    let scope = if path.contains(".module.") { Scope::Module } else { Scope::Global };
    let syntax = if path.ends_with(".scss") { Syntax::Scss } else { Syntax::Css };
    let mut outline = Outline::default();
    read(&mut outline, text, 0..text.len(), syntax, Around::top(scope, None))?;
    Some(outline)
}

/// An element in another language, such as Less, is left to be read as markup.
pub fn component(text: &str) -> Option<Outline> {
    let (mut outline, mut parts) = (Outline::default(), Vec::new());
    for element in style_elements(text) {
        let attributes = &text[element.whole.start..element.content.start];
        let syntax = match attributes.split_once("lang=").map(|(_, rest)| rest.trim_start_matches(['"', '\''])) {
            Some(language) if language.starts_with("scss") => Syntax::Scss,
            Some(language) if !language.starts_with("css") && !language.starts_with("postcss") => continue,
            _ => Syntax::Css,
        };
        if attributes.contains("src=") {
            continue;
        }
        // Vue asks for `scoped`, and Svelte and Astro for `global`.
        let is_global = attributes.contains("global")
            || (text.contains("<template") && !attributes.contains("scoped") && !attributes.contains("module"));
        let parent = outline.add(Piece { span: element.whole.clone(), ..Piece::default() });
        let scope = if is_global { Scope::Global } else { Scope::Component };
        read(&mut outline, text, element.content, syntax, Around::top(scope, Some(parent)))?;
        parts.push(element.whole);
    }
    outline.parts = Some(parts);
    Some(outline)
}

fn read(outline: &mut Outline, text: &str, span: Span, syntax: Syntax, around: Around) -> Option<()> {
    // The `*` of `*zoom: 1` was for old browsers, and is no CSS. A space in its place keeps all positions.
    static STAR: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"([{;]\s*)\*([a-z-]+\s*:)").expect("the pattern is valid"));
    let source = STAR.replace_all(&text[span.clone()], "$1 $2");
    let mut parser = Parser::new(&source, syntax);
    let sheet = parser.parse::<Stylesheet>().ok().filter(|_| parser.recoverable_errors().is_empty())?;
    Reader { outline, text, start: span.start }.statements(&sheet.statements, &around);
    Some(())
}

/// What the rules around a statement say about it.
#[derive(Clone)]
struct Around {
    parent: Option<usize>,
    scope: Scope,
    owners: Option<Vec<usize>>,
    /// The classes that `&` ends in, one for each selector. Empty if any ends otherwise.
    classes: Vec<String>,
    is_nested: bool,
}

impl Around {
    fn top(scope: Scope, parent: Option<usize>) -> Around {
        Around { parent, scope, owners: None, classes: Vec::new(), is_nested: false }
    }
}

struct Reader<'r> {
    outline: &'r mut Outline,
    text: &'r str,
    /// Where the sheet starts in `text`.
    start: usize,
}

/// What one selector needs.
#[derive(Default)]
struct Selector {
    names: Vec<usize>,
    /// Those of them that it makes of `&` and a suffix.
    made: Vec<usize>,
    /// It has a suffix, and what that makes is not known.
    makes_unknown: bool,
    last_classes: Vec<String>,
}

/// The classes that the rules in a block make of its own. `None` if they are not all known.
type Heirs = Option<Vec<usize>>;

fn plain<'s>(name: &'s InterpolableIdent) -> Option<&'s str> {
    let raw = match name {
        InterpolableIdent::Literal(name) => name.raw,
        // In SCSS, the suffix of `&` comes as pieces, also where it has only one.
        InterpolableIdent::SassInterpolated(name) if let [Static(only)] = &name.elements[..] => only.raw,
        _ => return None,
    };
    raw.chars().all(|it| it.is_alphanumeric() || matches!(it, '-' | '_')).then_some(raw)
}

impl Reader<'_> {
    fn span(&self, node: &impl Spanned) -> Span {
        self.start + node.span().start..self.start + node.span().end
    }

    fn with_semicolon(&self, span: Span) -> Span {
        let rest = self.text[span.end..].trim_start_matches([' ', '\t']);
        if rest.starts_with(';') { span.start..self.text.len() - rest.len() + 1 } else { span }
    }

    /// Text that stays for as long as what is around it does.
    fn content(&mut self, span: Span, around: &Around) {
        if let Some(parent) = around.parent {
            self.outline.pieces[parent].has_content = true;
        }
        self.outline.uses.push(Use { span, owners: around.owners.clone() });
    }

    /// A statement that only defines a name. `rest` is where its value or its body starts.
    fn definition(&mut self, kind: Kind, name: String, span: Span, rest: usize, around: &Around) {
        let names = vec![self.outline.name(kind, Scope::Global, name, span.start)];
        self.outline.uses.push(Use { span: rest..span.end, owners: Some(names.clone()) });
        self.outline.add(Piece { span: self.with_semicolon(span), parent: around.parent, names, ..Piece::default() });
    }

    fn statements(&mut self, statements: &[Statement], around: &Around) -> Heirs {
        let mut heirs = Some(Vec::new());
        for statement in statements {
            let span = self.span(statement);
            let own = match statement {
                Statement::QualifiedRule(rule) => self.rule(rule, around),
                Statement::AtRule(rule) => self.at_rule(rule, around),
                Statement::Declaration(declaration) => {
                    self.declaration(declaration, around);
                    continue;
                }
                Statement::SassVariableDeclaration(it) if !around.is_nested && it.namespace.is_none() => {
                    let name = format!("${}", it.name.name.raw.replace('_', "-"));
                    self.definition(Kind::Variable, name, span, self.span(&it.name).end, around);
                    continue;
                }
                _ => self.opaque(span, around),
            };
            heirs = heirs.zip(own).map(|(all, own)| [all, own].concat());
        }
        heirs
    }

    /// A statement that is not looked into, such as `@each`.
    fn opaque(&mut self, span: Span, around: &Around) -> Heirs {
        let makes_classes = ["&-", "&_", "&#"].iter().any(|it| self.text[span.clone()].contains(it));
        self.content(span, around);
        if makes_classes { None } else { Some(Vec::new()) }
    }

    fn declaration(&mut self, declaration: &Declaration, around: &Around) {
        let (span, rest) = (self.span(declaration), self.span(&declaration.name).end);
        match plain(&declaration.name).filter(|it| it.starts_with("--")) {
            Some(name) => self.definition(Kind::Property, name.to_owned(), span, rest, around),
            None => self.content(span, around),
        }
    }

    fn at_rule(&mut self, rule: &AtRule, around: &Around) -> Heirs {
        let (span, word) = (self.span(rule), rule.name.raw);
        let Some(block) = &rule.block else { return self.opaque(span, around) };
        let (head, body) = (self.span(&rule.name).end..self.span(block).start, self.span(block));
        let prelude = self.text[head.clone()].trim_start();
        let name = &prelude
            [..prelude.find(|it: char| !it.is_alphanumeric() && !matches!(it, '-' | '_')).unwrap_or(prelude.len())];
        let rest = head.end - prelude.len() + name.len();
        let is_named = !name.is_empty() && !self.text[rest..].starts_with('#');
        if word.ends_with("keyframes") && is_named && !name.starts_with("-global-") {
            self.definition(Kind::Keyframes, name.to_owned(), span, rest, around);
        } else if matches!(word, "mixin" | "function") && is_named {
            self.outline.makes_selectors |=
                ["@at-root", "#{&}", "&-", "&_", "&#"].iter().any(|it| self.text[body.clone()].contains(it));
            self.definition(Kind::Mixin, name.replace('_', "-"), span, rest, around);
        } else if GROUPS.contains(&word) || word == "layer" {
            // An empty layer still takes its place in the order of layers.
            let group = self.outline.add(Piece {
                span,
                parent: around.parent,
                has_content: word == "layer",
                ..Piece::default()
            });
            self.outline.uses.push(Use { span: head, owners: around.owners.clone() });
            return self.statements(&block.statements, &Around { parent: Some(group), ..around.clone() });
        } else {
            return self.opaque(span, around);
        }
        Some(Vec::new())
    }

    fn rule(&mut self, rule: &QualifiedRule, around: &Around) -> Heirs {
        let (span, head) = (self.span(rule), self.span(&rule.selector));
        let parent = Some(self.outline.add(Piece { span: span.clone(), parent: around.parent, ..Piece::default() }));
        let is_own = !around.is_nested && !self.text[span.clone()].contains("!important");
        let (mut selectors, first) = (Vec::new(), self.outline.pieces.len());
        for selector in &rule.selector.selectors {
            let read = self.selector(selector, around, is_own);
            let (span, names) = (self.span(selector), read.names.clone());
            self.outline.add(Piece { span, parent, names, is_selector: true, is_listed: true, ..Piece::default() });
            selectors.push(read);
        }
        let is_unscoped = UNSCOPING.iter().any(|it| self.text[head.clone()].contains(it));
        let has_classes = selectors.iter().all(|it| !it.last_classes.is_empty());
        let inner = Around {
            parent,
            scope: if is_unscoped { Scope::Global } else { around.scope },
            owners: self.owners(&selectors, around, &rule.block),
            classes: selectors.iter().filter(|_| has_classes).flat_map(|it| it.last_classes.clone()).collect(),
            is_nested: true,
        };
        if self.text[head.clone()].contains("#{") {
            self.outline.uses.push(Use { span: head, owners: inner.owners.clone() });
        }
        let escapes = ESCAPING.iter().any(|it| self.text[span.clone()].contains(it));
        let heirs = self.statements(&rule.block.statements, &inner).filter(|_| !escapes);
        for piece in &mut self.outline.pieces[first..first + selectors.len()] {
            match &heirs {
                Some(heirs) => piece.heirs.clone_from(heirs),
                None => piece.names.clear(),
            }
        }
        // `&-title` makes a class of the parent's, and so does any suffix within `&-title`, or within a bare `&`.
        let passes_on =
            selectors.iter().any(|it| !it.made.is_empty()) || self.text[self.span(&rule.selector)].trim() == "&";
        let mut made: Vec<_> = selectors.iter().flat_map(|it| it.made.clone()).collect();
        if passes_on {
            made.extend(heirs?);
        }
        if selectors.iter().any(|it| it.makes_unknown) { None } else { Some(made) }
    }

    /// The names of which one is there for as long as the rule is. `None` where that is not certain.
    fn owners(&self, selectors: &[Selector], around: &Around, block: &SimpleBlock) -> Option<Vec<usize>> {
        let body = &self.text[self.span(block)];
        if ESCAPING.iter().chain(&["&-", "&_", "&#"]).any(|it| body.contains(it)) {
            return None;
        }
        let mut owners = Vec::new();
        for selector in selectors {
            owners.extend(if selector.names.is_empty() { around.owners.as_ref()? } else { &selector.names });
        }
        Some(owners)
    }

    fn selector(&mut self, selector: &ComplexSelector, around: &Around, is_own: bool) -> Selector {
        let (mut read, start) = (Selector::default(), self.span(selector).start);
        let compounds = selector.children.iter().filter_map(|it| match it {
            ComplexSelectorChild::CompoundSelector(compound) => Some(compound),
            ComplexSelectorChild::Combinator(_) => None,
        });
        for simple in compounds.flat_map(|it| &it.children) {
            let at = self.span(simple).start;
            let scope =
                if UNSCOPING.iter().any(|it| self.text[start..at].contains(it)) { Scope::Global } else { around.scope };
            read.last_classes.clear();
            match simple {
                SimpleSelector::Class(class) if let Some(name) = plain(&class.name) => {
                    let number = self.outline.name(Kind::Class, scope, name.to_owned(), at);
                    self.outline.names[number].has_own_rule |= is_own && read.names.is_empty();
                    read.names.push(number);
                    read.last_classes.push(name.to_owned());
                }
                SimpleSelector::SassPlaceholder(placeholder) if let Some(name) = plain(&placeholder.name) => {
                    read.names.push(self.outline.name(Kind::Mixin, Scope::Global, name.replace('_', "-"), at));
                }
                SimpleSelector::Nesting(nesting) => match (nesting.suffix.as_ref().map(plain), &around.classes[..]) {
                    (None, _) => read.last_classes.clone_from(&around.classes),
                    (Some(Some(suffix)), [only]) => {
                        let number = self.outline.name(Kind::Class, scope, format!("{only}{suffix}"), at);
                        self.outline.names[number].has_own_rule = true;
                        read.names.push(number);
                        read.made.push(number);
                        read.last_classes.push(format!("{only}{suffix}"));
                    }
                    (Some(_), _) => read.makes_unknown = true,
                },
                _ => {}
            }
        }
        read
    }
}
