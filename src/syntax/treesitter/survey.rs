//! Definitions, uses and sites, by the `[references]` and `[sites]` parts of a language's table.

use rustc_hash::FxHashMap;
use tree_sitter::Node;

use super::flows::{self, Direction};
use super::grammar::{Grammar, role};
use super::imports;
use super::select::{names, select, text_of};
use crate::syntax::survey::{Access, Caller, Cause, Definition, Kind, Level, Part, Span, Visibility};
use crate::syntax::surveyor::{Lookup, Surveyor, is_word, words};
use crate::syntax::tables::frameworks::fits_any;
use crate::syntax::tables::references::{Defining, References, Sites};
use crate::syntax::values::Value;

/// What a name's parent has already decided about it.
#[derive(Clone, Copy)]
enum Role<'a> {
    Done,
    /// A local variable, visible from this offset, with the type that is written for it and its first value.
    Binds(usize, Option<&'a str>, Value),
    PathHead,
    /// A method that is called by its bare name, with so many arguments.
    Called(Option<u8>),
}

struct Walker<'a, 's> {
    grammar: &'static Grammar,
    table: &'static References,
    sites: &'static Sites,
    surveyor: &'s mut Surveyor<'a>,
    tokens: &'s [Span],
    /// By node id.
    roles: FxHashMap<usize, Role<'a>>,
    directions: FxHashMap<usize, Direction>,
    /// The node that holds the members of the type that was just defined.
    body: Option<usize>,
    /// The definitions whose members are as visible as they are.
    open: Vec<usize>,
    /// The scopes of the classes that have no name.
    anonymous: Vec<usize>,
}

fn has(kinds: &[String], node: Node) -> bool {
    kinds.iter().any(|kind| kind == node.kind())
}

fn holds(node: Node, kinds: &[String]) -> bool {
    let mut pending = vec![node];
    std::iter::from_fn(|| pending.pop().inspect(|node| pending.extend(node.children(&mut node.walk()))))
        .any(|it| has(kinds, it))
}

/// The type of a variable, or of the first result of a function.
fn declared_type(node: Node<'_>) -> Option<Node<'_>> {
    let declared = node.child_by_field_name("type").or(node.child_by_field_name("result"))?;
    if declared.kind() == "parameter_list" {
        declared.named_child(0)?.child_by_field_name("type")
    } else {
        Some(declared)
    }
}

pub fn walk(grammar: &'static Grammar, root: Node, tokens: &[Span], surveyor: &mut Surveyor) {
    let (table, sites) = (&grammar.language.table.references, &grammar.language.table.sites);
    for node in root.children(&mut root.walk()) {
        if has(&sites.preamble, node) {
            surveyor.header = node.end_byte().min(surveyor.text.len());
        }
    }
    let (roles, directions, open, anonymous) = Default::default();
    Walker { grammar, table, sites, surveyor, tokens, roles, directions, body: None, open, anonymous }.children(root);
    surveyor.narrow_extensions();
}

impl<'a> Walker<'a, '_> {
    fn text(&self, node: Node) -> &'a str {
        text_of(node, self.surveyor.text)
    }

    fn span(&self, node: Node) -> Span {
        let end = node.start_byte() + self.text(node).trim_end().len();
        node.start_byte().min(self.surveyor.text.len())..end.min(self.surveyor.text.len())
    }

    fn children(&mut self, parent: Node) {
        let is_list = has(&self.sites.lists, parent);
        let branches = self.sites.branches.get(parent.kind()).into_iter().flatten();
        let branches: Vec<_> = branches
            .flat_map(|(selector, form)| select(parent, selector).into_iter().map(|it| (it, form.as_str())))
            .collect();
        let (mut ended, mut after_operator) = (false, false);
        for node in parent.children(&mut parent.walk()) {
            if self.grammar.rule(node).roles & role::COMMENT != 0 {
                self.comment(node);
                continue;
            }
            let (outer, span) = (self.surveyor.context, self.span(node));
            let is_item = self.table.definitions.contains_key(node.kind()) || has(&self.sites.unprobed, node);
            if is_list && node.is_named() && !is_item {
                ended &= !has(&self.sites.labels, node);
                if ended {
                    self.surveyor.unreachable(span.clone(), None, Cause::Jump);
                }
                self.surveyor.open_site(span.clone(), Part::Statement, (!ended).then_some((span, "statement")));
                ended |= has(&self.sites.terminators, node);
            } else if after_operator {
                self.surveyor.open_site(span.clone(), Part::Expression, Some((span, "operand")));
            } else if let Some(&(_, form)) =
                branches.iter().find(|(it, _)| *it == node).filter(|_| !has(&self.sites.blocks, node))
            {
                self.branch(parent, node, form);
            }
            self.node(node);
            self.surveyor.context = outer;
            after_operator = has(&self.sites.short_circuits, node) && parent.kind() == "binary_expression";
        }
    }

    fn branch(&mut self, parent: Node, node: Node, mut form: &'static str) {
        let span = self.span(node);
        let mut around = span.clone();
        if matches!(form, "then" | "else") {
            around = parent.child_by_field_name("condition").map_or(around, |it| self.span(it));
        } else if form == "yield" {
            // Only a switch that is an expression yields.
            let place = parent.parent().and_then(|it| it.parent()?.parent());
            form = if place.is_some_and(|it| has(&self.sites.lists, it) || it.kind().ends_with("if_statement")) {
                "body"
            } else {
                form
            };
        }
        let part = if node.kind().ends_with("statement") { Part::Statement } else { Part::Expression };
        self.surveyor.open_site(span, part, (!form.is_empty()).then_some((around, form)));
    }

    fn comment(&mut self, node: Node) {
        let text = self.text(node);
        if self.table.directive.matches(text) {
            self.surveyor.code(node.byte_range());
        }
        for (at, tag) in self.table.comment_tags.iter().flat_map(|tag| text.match_indices(tag.as_str())) {
            let rest = &text[at + tag.len()..];
            let start = node.start_byte() + at + tag.len();
            // A tag's first word may stand on the next line. A class that is thrown is followed by prose.
            let first = rest.find(is_word).unwrap_or(rest.len());
            let end = match tag {
                _ if text[..at].ends_with('{') => &['}'][..],
                "@throws" | "@exception" => &[' ', '\n'],
                _ => &['\n'],
            };
            let length = rest[first..].find(end).map(|length| first + length);
            self.surveyor.code(start..start + length.unwrap_or(rest.len()));
        }
    }

    fn node(&mut self, node: Node) {
        let (span, kind) = (self.span(node), node.kind());
        match self.directions.remove(&node.id()) {
            Some(Direction::To(sink)) => self.surveyor.flow_to(sink),
            Some(Direction::From(source)) => self.surveyor.flow_from(source),
            None => {}
        }
        if node.child_count() == 0 {
            return self.leaf(node);
        }
        if has(&self.table.strings, node) {
            return self.surveyor.string(span.clone(), self.surveyor.is_joined(span.end));
        }
        if has(&self.table.imports, node) && !node.has_error() {
            let first = self.tokens.partition_point(|token| token.start < span.start);
            let tokens = &self.tokens[first..self.tokens.partition_point(|token| token.start < span.end)];
            return imports::define(self.surveyor, tokens, &span);
        }
        if kind.starts_with("package_") {
            return self.package(node);
        }
        let is_body = self.body.take_if(|id| *id == node.id()).is_some();
        let mut outer_body = None;
        if let Some(defining) = self.table.definitions.get(kind) {
            outer_body = self.body;
            self.define(node, defining, span);
        }
        if self.table.initialisers.iter().any(|it| it == kind) {
            self.attach_initialiser(node);
        }
        self.open_sites(node);
        if is_body || has(&self.table.bodies, node) {
            self.surveyor.open_scope(Level::Member);
            self.anonymous.extend((!is_body).then_some(self.surveyor.context.scope));
            self.surveyor.context.has_this = is_body;
        } else if has(&self.table.scopes, node) {
            self.surveyor.open_scope(Level::Local);
        }
        let directions = flows::enter(node, self.surveyor);
        self.directions.extend(directions.into_iter().map(|(part, direction)| (part.id(), direction)));
        self.note_roles(node);
        self.children(node);
        self.body = outer_body.or(self.body);
    }

    /// The name comes last. In Java, annotations may stand before it.
    fn package(&mut self, node: Node) {
        let mut parts = select(node, "*");
        self.surveyor.package = parts.pop().map_or("", |name| self.text(name)).to_owned();
        for annotation in parts {
            self.node(annotation);
        }
    }

    fn open_sites(&mut self, node: Node) {
        let span = self.span(node);
        if self.grammar.rule(node).roles & role::FUNCTION != 0 || has(&self.sites.closures, node) {
            self.surveyor.context.frozen = false;
            if node.child_by_field_name("body").is_some() {
                self.surveyor.open_site(span, Part::Declaration, None);
            }
        } else if has(&self.sites.blocks, node) {
            let is_empty = has(&self.table.scopes, node) || has(&self.sites.lists, node);
            let is_empty = is_empty
                && node.named_children(&mut node.walk()).all(|it| it.is_extra() || has(&self.sites.unprobed, it));
            let end = span.end.saturating_sub(1);
            self.surveyor.open_site(
                span,
                Part::Block,
                (is_empty && self.text(node).ends_with('}')).then_some((end..end, "statement")),
            );
        } else if node.is_error() {
            self.surveyor.context.frozen = true;
            self.surveyor.open_site(span, Part::Block, None);
        } else if node.kind() == "if_statement" {
            self.constant_branch(node);
        }
        self.surveyor.context.frozen |= has(&self.sites.frozen, node);
    }

    fn constant_branch(&mut self, node: Node) {
        let condition = node.child_by_field_name("condition").map(|it| self.text(it).trim_matches(['(', ')', ' ']));
        let live = match condition.filter(|_| node.child_by_field_name("initializer").is_none()) {
            Some("true") => node.child_by_field_name("consequence"),
            Some("false") => node.child_by_field_name("alternative"),
            _ => return,
        };
        let inside = |block: Node| {
            let span = self.span(block);
            let code = self.text(block).strip_prefix('{').and_then(|it| it.strip_suffix('}'));
            // Declarations need the block's scope.
            let scoped: Vec<_> = self.table.locals.keys().chain(self.table.definitions.keys()).cloned().collect();
            match code.filter(|_| !holds(block, &scoped)) {
                Some(code) => {
                    let start = span.end - 1 - code.trim_start().len();
                    start..start + code.trim().len()
                }
                None => span,
            }
        };
        let live = live.map(inside);
        self.surveyor.unreachable(self.span(node), live, Cause::ConstantCondition);
    }

    /// Decides what the names in a binding pattern or a member access are.
    fn note_roles(&mut self, node: Node) {
        let has_token = |token: &String| !select(node, &format!(":{token}")).is_empty();
        let declares = self.table.locals_need.get(node.kind()).is_none_or(has_token);
        if let Some(selector) = self.table.locals.get(node.kind()).filter(|_| declares) {
            let mut pending = select(node, selector);
            // The type is that of a whole pattern, and not of its parts.
            let is_plain = pending.iter().all(|part| part.child_count() == 0);
            let declared_type = node.child_by_field_name("type").filter(|_| is_plain).map(|it| self.text(it));
            let value = ["value", "right"].iter().find_map(|field| node.child_by_field_name(field));
            let visible = value.map_or(node.start_byte(), |it| it.end_byte());
            // In `a, err := f()`, only the first has the type that `f` declares first.
            let first_value = value.filter(|_| node.kind() == "short_var_declaration");
            let first_value = first_value.map_or(Value::Unknown, |it| flows::value(it, self.surveyor));
            while let Some(part) = pending.pop() {
                if has(&self.table.identifiers, part) && !self.text(part).starts_with(char::is_uppercase) {
                    let own = if part.start_byte() == node.start_byte() { first_value } else { Value::Unknown };
                    self.roles.insert(part.id(), Role::Binds(visible, declared_type, own));
                } else if !self.table.accesses.contains_key(part.kind()) && part.kind() != "formal_parameters" {
                    pending.extend(part.named_children(&mut part.walk()));
                }
            }
        }
        self.note_access(node);
        let Some(access) = self.table.accesses.get(node.kind()) else { return };
        let (name, of) = match &access.name {
            Some(name) => (select(node, name).pop(), access.of.iter().flat_map(|of| select(node, of)).next()),
            None => (node.children(&mut node.walk()).last(), node.named_child(0)),
        };
        let Some(name) = name.filter(|it| it.child_count() == 0) else { return };
        let arity = node.child_by_field_name("arguments").and_then(flows::arity);
        match of {
            None if node.kind() == "method_invocation" => {
                self.roles.insert(name.id(), Role::Called(arity));
            }
            None if access.path => {
                self.roles.insert(name.id(), Role::PathHead);
            }
            None => {
                self.surveyor.member(self.text(name), name.start_byte(), "", false);
            }
            Some(of) => {
                // `Cart` for `Cart<T>`.
                let owner = self.text(of).split('<').next().unwrap_or_default();
                let path = access.path && !self.table.members_in_scope;
                let receiver = flows::value(of, self.surveyor);
                let mention = self.surveyor.member(self.text(name), name.start_byte(), owner, false);
                (mention.receiver, mention.arity) = (receiver, arity);
                self.roles.insert(name.id(), Role::Done);
                self.roles.extend(path.then_some((of.id(), Role::PathHead)));
            }
        }
    }

    fn leaf(&mut self, node: Node) {
        let (name, at) = (self.text(node), node.start_byte());
        let role = self.roles.remove(&node.id());
        if has(&self.table.fields, node) && !matches!(role, Some(Role::Done)) {
            self.surveyor.member(name, at, "", false);
        }
        match role {
            Some(Role::Done) => {}
            Some(Role::Binds(visible, declared_type, value)) => {
                self.surveyor.bind(name, at, visible.max(1), Kind::Parameter);
                self.surveyor.declare_type(declared_type.unwrap_or_default());
                if let Some(variable) = self.surveyor.definitions.last_mut() {
                    variable.value = value;
                }
            }
            Some(Role::Called(arity)) => {
                self.surveyor.name(name, at, Lookup::Type);
                self.surveyor.count_arguments(arity);
                self.inherited(name, at);
            }
            None if node.kind() == "this" => self.surveyor.this(),
            Some(Role::PathHead) => self.surveyor.name(name, at, Lookup::Type),
            // A respelled `Shape.Dot`.
            None if name.contains('.') && (has(&self.table.types, node) || has(&self.table.identifiers, node)) => {
                self.surveyor.code(self.span(node));
            }
            None if has(&self.table.types, node) => {
                self.surveyor.note(at, Access::Type);
                self.surveyor.name(name, at, Lookup::Type);
            }
            None if has(&self.table.identifiers, node) => {
                self.surveyor.name(name, at, Lookup::Value);
                self.inherited(name, at);
            }
            None => {}
        }
    }

    /// In an anonymous class, a name may be a member of the type that it extends.
    fn inherited(&mut self, name: &str, at: usize) {
        let context = self.surveyor.context;
        if self.table.members_in_scope && !context.has_this && context.owner.is_some() && context.scope != 0 {
            self.surveyor.member(name, at, "", false);
        }
    }

    /// Marks the last name of what is called or assigned to.
    fn note_access(&mut self, node: Node) {
        let Some((selector, access)) = self.table.operands.get(node.kind()) else { return };
        for operand in select(node, selector) {
            let name = operand.child_by_field_name("field").unwrap_or(operand);
            if name.child_count() == 0 {
                self.surveyor.note(name.start_byte(), *access);
            }
        }
    }

    fn modifiers<'t>(&self, node: Node<'t>) -> Option<Node<'t>> {
        node.named_children(&mut node.walk()).find(|child| child.kind() == self.grammar.language.table.api.modifiers)
    }

    fn marks(&self, node: Node) -> Vec<String> {
        let annotations = self.modifiers(node).map(|it| select(it, "*")).unwrap_or_default();
        annotations.into_iter().map(|it| self.text(it).to_owned()).collect()
    }

    /// What its modifiers say, if anything.
    fn modified_visibility(&self, node: Node) -> Option<Visibility> {
        let (api, modifiers) = (&self.grammar.language.table.api, self.modifiers(node)?);
        let parts: Vec<_> = modifiers.children(&mut modifiers.walk()).collect();
        let any = |kinds: &[String]| parts.iter().any(|part| has(kinds, *part));
        if any(&api.private_modifiers) {
            return Some(Visibility::File);
        }
        any(&api.public_modifiers).then_some(Visibility::Public)
    }

    /// What uses a definition without naming it.
    fn caller(&self, node: Node, defining: &Defining, name: &str, marks: &[String]) -> Option<Caller> {
        let is_capital = self.grammar.language.table.api.capitalised && name.starts_with(char::is_uppercase);
        let is_in_hook_place = (self.surveyor.level() == Level::Member) == self.table.members_in_scope;
        if is_capital && defining.receiver.is_some() {
            Some(Caller::Interface)
        } else if is_in_hook_place && self.table.hooks.iter().any(|hook| hook == name) {
            Some(Caller::Runtime)
        } else if self.anonymous.binary_search(&self.surveyor.context.scope).is_ok()
            && self.modified_visibility(node) != Some(Visibility::File)
        {
            Some(Caller::AnonymousClass)
        } else if self.modifiers(node).is_some_and(|it| !select(it, ":native").is_empty()) {
            Some(Caller::Native)
        } else {
            self.table.registrar(marks).or_else(|| self.directive_above(node))
        }
    }

    /// Whether a method is only `@Override void f(int a) { super.f(a); }`.
    fn only_calls_super(&self, method: Node, name: &str, marks: &[String]) -> bool {
        let Some(body) = method.child_by_field_name("body").filter(|_| marks == ["@Override"]) else { return false };
        let modifiers = self.modifiers(method).map_or("", |it| self.text(it));
        let parameters: Vec<_> = select(method, "parameters/*")
            .into_iter()
            .map(|it| it.child_by_field_name("name").map_or("?", |name| self.text(name)))
            .collect();
        let call = format!("super.{name}({});", parameters.join(","));
        let code: String = self.text(body).split_whitespace().collect();
        [format!("{{{call}}}"), format!("{{return{call}}}")].contains(&code)
            && !["synchronized", "final"].iter().any(|it| modifiers.contains(it))
    }

    /// A comment such as `//go:wasmexport add` hands the definition below it to a tool.
    fn directive_above(&self, node: Node) -> Option<Caller> {
        if self.surveyor.level() != Level::Module {
            return None;
        }
        let text = self.surveyor.text;
        let above = text[..text[..node.start_byte()].rfind('\n')?].lines().rev().map(str::trim_start);
        let mut comments = above.take_while(|line| line.starts_with(&self.grammar.language.table.line_comment));
        let directive =
            comments.find(|it| self.table.directive.matches(it) && !self.table.inert_directive.matches(it))?;
        Some(Caller::Directive(directive.to_owned()))
    }

    /// The statement that a definition shares with others, and whether its place there decides their values.
    fn group(&self, node: Node, whole: &Span) -> (Span, bool) {
        let (api, level) = (&self.grammar.language.table.api, self.surveyor.level());
        let container = node.parent().filter(|it| {
            self.grammar.rule(*it).roles & role::CONTAINER != 0 && api.capitalised && level != Level::Member
        });
        let container = container.map(|it| it.parent().filter(|_| it.kind().ends_with("_list")).unwrap_or(it));
        let group = container.map_or(whole.clone(), |it| self.span(it));
        // The constants after it count on, or repeat its value.
        let is_numbered = container.is_some_and(|it| {
            it.named_child_count() > 1
                && it.kind().starts_with("const")
                && (holds(it, &["iota".to_owned()])
                    || select(it, "*").iter().any(|it| it.child_by_field_name("value").is_none()))
        });
        (group, is_numbered)
    }

    /// The entry `count: 0` of a struct's literal is only there for that field. A variable in it might lose its last use.
    fn attach_initialiser(&mut self, entry: Node) -> Option<()> {
        let literal = entry.parent()?.parent()?.child_by_field_name("type")?;
        let (key, value) = (entry.child_by_field_name("key")?, entry.child_by_field_name("value")?);
        let function = self.surveyor.context.owner.map_or(0, |owner| self.surveyor.definitions[owner].at);
        let head = function + self.surveyor.text[function..].find('\n').unwrap_or(0);
        let mut locals = self.surveyor.definitions.iter().rev().take_while(|it| it.at > head);
        let names: Vec<_> = words(self.text(value)).map(|(_, word)| word).collect();
        if !self.has_effect(value) && !locals.any(|it| names.contains(&it.name.as_str())) {
            self.surveyor.attach(self.text(key), Some(self.text(literal)), self.span(entry), self.span(entry));
        }
        Some(())
    }

    /// `var _ Reader = &File{}` is only there for `File`.
    fn attach_assertion(&mut self, node: Node, group: &Span) -> Option<()> {
        let value = node.child_by_field_name("type").and(node.child_by_field_name("value"))?;
        let mut names = words(self.text(value)).map(|(_, word)| word).filter(|word| !matches!(*word, "nil" | "new"));
        let (name, None) = (names.next()?, names.next()) else { return None };
        let is_alone = node.parent().is_some_and(|it| it.named_child_count() == 1);
        let extent = if is_alone { group.clone() } else { self.span(node) };
        self.surveyor.attach(name, None, extent.clone(), extent);
        Some(())
    }

    /// Whether an initialiser may do more than make a value.
    fn has_effect(&self, node: Node) -> bool {
        let mut pending = vec![node];
        while let Some(part) = pending.pop() {
            let callee = self.text(part).split('(').next().unwrap_or_default();
            let is_chained = part.named_child(0).is_some_and(|first| self.text(first).contains('('));
            if has(&self.table.effects, part) && (is_chained || !fits_any(&self.table.pure_calls, callee)) {
                return true;
            }
            pending.extend(part.children(&mut part.walk()));
        }
        false
    }

    fn define(&mut self, node: Node, defining: &'static Defining, whole: Span) {
        let api = &self.grammar.language.table.api;
        let kind = defining.kind;
        let scope = self.surveyor.context.scope;
        if let Some(receiver) = defining.receiver.iter().flat_map(|it| names(self.grammar, node, it)).next() {
            let (name, at, extent) = (self.text(receiver).to_owned(), receiver.start_byte(), whole.clone());
            let extension =
                Definition { name, at, extent, kind: Kind::Extension, ambient: true, ..Definition::default() };
            self.surveyor.context.owner = Some(self.surveyor.define(extension));
            self.surveyor.open_scope(Level::Member);
        }
        let declared = names(self.grammar, node, defining.name.as_deref().unwrap_or("name"));
        let (level, marks) = (self.surveyor.level(), self.marks(node));
        let owner = self.surveyor.context.owner.filter(|_| level == Level::Member);
        let is_open = owner.is_some_and(|owner| self.open.binary_search(&owner).is_ok());
        let (group, is_numbered) = self.group(node, &whole);
        let effect = defining.fixed
            || is_open
            || is_numbered
            || declared.len() > 1
            || (kind == Kind::Variable && self.has_effect(node));
        let bases: Vec<_> =
            defining.bases.iter().flat_map(|it| select(node, it)).map(|it| self.text(it).to_owned()).collect();
        let is_shared = self.modifiers(node).is_some_and(|it| !select(it, ":static").is_empty());
        let is_instance_field = kind == Kind::Variable && level == Level::Member && !is_shared;
        let mut first = None;
        for &name_node in &declared {
            let name = self.text(name_node);
            if name == self.table.blank && level == Level::Module {
                self.attach_assertion(node, &group);
            }
            let owner = owner.map(|owner| &self.surveyor.definitions[owner]);
            let is_exported = api.capitalised && name.starts_with(char::is_uppercase);
            let visibility = match self.modified_visibility(node) {
                Some(visibility) => visibility,
                None if is_exported => Visibility::Public,
                None if is_open => owner.map_or(Visibility::Project, |it| it.visibility),
                None => Visibility::Package,
            };
            let called_by = self.caller(node, defining, name, &marks);
            // A class's annotation may read its fields.
            let is_read = kind == Kind::Variable && owner.is_some_and(|it| it.called_by.is_some());
            // The only method of an interface may be what a lambda implements.
            let has_others = || {
                node.parent().is_some_and(|body| {
                    select(body, ":method_declaration")
                        .iter()
                        .filter(|it| it.child_by_field_name("body").is_none())
                        .count()
                        > 1
                })
            };
            let is_free_member = is_open
                && owner.is_some_and(|it| it.is_interface && it.called_by.is_none())
                && declared.len() == 1
                && if kind == Kind::Function {
                    node.child_by_field_name("body").is_some() || has_others()
                } else {
                    kind == Kind::Variable && !self.has_effect(node)
                };
            // A Go interface with few methods may be there to tell types apart, and one with no name is asked for.
            let is_free_demand = kind == Kind::Function
                && defining.fixed
                && is_exported
                && node.parent().is_some_and(|body| {
                    body.named_child_count() > 2 && body.parent().is_some_and(|it| it.kind() == "type_spec")
                });
            let definition = Definition {
                name: name.to_owned(),
                at: name_node.start_byte(),
                extent: whole.clone(),
                group: group.clone(),
                kind,
                visibility,
                ambient: level == Level::Module,
                bases: bases.clone(),
                marks: marks.clone(),
                called_by,
                is_interface: defining.is_interface,
                is_alias: defining.is_alias,
                is_instance_field,
                arity: node
                    .child_by_field_name("parameters")
                    .filter(|_| self.table.members_in_scope)
                    .and_then(flows::arity),
                only_forwards: self.only_calls_super(node, name, &marks),
                is_loose: (defining.loose && !is_exported && declared.len() == 1 && node.named_child_count() == 2)
                    || is_free_member
                    || is_free_demand,
                effect: effect || is_read || name == "_",
                ..Definition::default()
            };
            let visible =
                if level == Level::Local && api.capitalised && kind == Kind::Variable { whole.end } else { 0 };
            // A method of an anonymous class needs the one that it overrides.
            if definition.called_by == Some(Caller::AnonymousClass) && self.table.members_in_scope {
                self.surveyor.member(name, definition.at, "", false);
            }
            first.get_or_insert(self.surveyor.define_from(visible, definition));
            if let Some(declared) = declared_type(node).filter(|_| kind != Kind::Type) {
                self.surveyor.declare_type(self.text(declared));
            }
            // An interface's method is also a use of the methods that satisfy it.
            let is_demand = kind == Kind::Function && defining.fixed;
            if !is_demand {
                self.roles.insert(name_node.id(), Role::Done);
            }
        }
        self.surveyor.context.scope = scope;
        self.surveyor.context.owner = first.or(self.surveyor.context.owner);
        self.open.extend(first.filter(|_| defining.open));
        self.body = defining.body.iter().flat_map(|it| select(node, it)).next().map(|body| body.id());
    }
}
