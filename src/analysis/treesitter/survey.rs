//! Definitions, uses and sites, by the `[references]` and `[sites]` parts of a language's table.

use std::collections::HashMap;

use tree_sitter::Node;

use super::grammar::{Grammar, role};
use super::imports;
use super::select::{names, select, text_of};
use crate::analysis::survey::{Definition, How, Kind, Level, Part, Span, Visibility};
use crate::analysis::surveyor::{Lookup, Surveyor, is_word, words};
use crate::language::references::{Defining, References, Sites};

/// What a name's parent has already decided about it.
#[derive(Clone, Copy)]
enum Role<'a> {
    Done,
    /// A local variable, visible from this offset, with the type that is written for it.
    Binds(usize, Option<&'a str>),
    PathHead,
    Macro,
}

struct Walker<'a, 's> {
    grammar: &'static Grammar,
    table: &'static References,
    sites: &'static Sites,
    surveyor: &'s mut Surveyor<'a>,
    tokens: &'s [Span],
    /// By node id.
    roles: HashMap<usize, Role<'a>>,
    /// The body that is to open a scope of this level.
    body: Option<(usize, Level)>,
    /// The definitions whose members are as visible as they are.
    open: Vec<usize>,
    in_macro_rules: bool,
}

fn has(kinds: &[String], node: Node) -> bool {
    kinds.iter().any(|kind| kind == node.kind())
}

fn holds(node: Node, kinds: &[String]) -> bool {
    let mut pending = vec![node];
    std::iter::from_fn(|| pending.pop().inspect(|node| pending.extend(node.children(&mut node.walk()))))
        .any(|it| has(kinds, it))
}

pub fn walk(grammar: &'static Grammar, root: Node, tokens: &[Span], surveyor: &mut Surveyor) {
    let (table, sites) = (&grammar.language.table.references, &grammar.language.table.sites);
    for node in root.children(&mut root.walk()) {
        let is_inner_doc = ["//!", "/*!"].iter().any(|start| text_of(node, surveyor.text).starts_with(start));
        if has(&sites.preamble, node) || is_inner_doc {
            surveyor.header = node.end_byte().min(surveyor.text.len());
        }
    }
    let (roles, open) = (HashMap::new(), Vec::new());
    Walker { grammar, table, sites, surveyor, tokens, roles, body: None, open, in_macro_rules: false }.children(root);
    narrow_extensions(&mut surveyor.definitions, surveyor.text);
}

/// What extends a type of this file is no more visible than that type.
fn narrow_extensions(definitions: &mut [Definition], text: &str) {
    // What extends an alias extends the type behind it.
    let is_alias = |it: &Definition| {
        text[it.at..it.extent.end.max(it.at)].split(['{', '(', '\n']).next().is_some_and(|head| head.contains(" ="))
    };
    let types: HashMap<_, _> = definitions
        .iter()
        .filter(|it| it.kind == Kind::Type && !is_alias(it))
        .map(|it| (it.name.clone(), it.visibility))
        .collect();
    for index in 0..definitions.len() {
        let owner = definitions[index].owner.map(|owner| &definitions[owner]);
        let is_internal = owner.is_some_and(|it| it.kind == Kind::Extension && it.visibility < Visibility::Public);
        let it = &mut definitions[index];
        if it.kind == Kind::Extension {
            it.visibility = types.get(&it.name).copied().unwrap_or(Visibility::Public);
        } else if is_internal && it.visibility == Visibility::Public {
            it.visibility = Visibility::Project;
        }
    }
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
        let (mut attributes, mut ended, mut after_operator) = (Vec::new(), false, false);
        for node in parent.children(&mut parent.walk()) {
            if self.grammar.rule(node).roles & role::COMMENT != 0 {
                self.comment(node);
                continue;
            }
            if node.kind() == self.grammar.language.table.api.attribute || node.kind() == "inner_attribute_item" {
                if !self.table.is_quiet(self.text(node)) {
                    self.surveyor.code(self.span(node));
                    let quotes = self.text(node).find('"').zip(self.text(node).rfind('"'));
                    quotes.into_iter().for_each(|(first, last)| {
                        self.surveyor.string(node.start_byte() + first..node.start_byte() + last, false)
                    });
                }
                if node.kind() != "inner_attribute_item" {
                    attributes.push(node);
                }
                continue;
            }
            let (outer, span) = (self.surveyor.context, self.span(node));
            let whole = attributes.first().map_or(span.start, Node::start_byte)..span.end;
            let is_item = self.table.definitions.contains_key(node.kind()) || has(&self.sites.unprobed, node);
            if is_list && node.is_named() && !is_item {
                ended &= !has(&self.sites.labels, node);
                if ended {
                    self.surveyor.unreachable(whole.clone(), None);
                }
                // An attribute may take the statement out of the build, and would leave its probe in.
                let probe = (attributes.is_empty() && !ended).then_some((span, "statement"));
                self.surveyor.open_site(whole.clone(), Part::Statement, probe);
                let inner = node.named_child(0).filter(|_| node.kind() == "expression_statement").unwrap_or(node);
                ended |= attributes.is_empty() && has(&self.sites.terminators, inner);
            } else if after_operator {
                self.surveyor.open_site(span.clone(), Part::Expression, Some((span, "operand")));
            } else if let Some(&(_, form)) =
                branches.iter().find(|(it, _)| *it == node).filter(|_| !has(&self.sites.blocks, node))
            {
                self.branch(parent, node, form);
            }
            // A guard, which is no child of its arm.
            for &(inner, form) in branches.iter().filter(|(it, _)| *it != node && it.parent() == Some(node)) {
                let inside = self.surveyor.context;
                self.branch(parent, inner, form);
                self.surveyor.context = inside;
            }
            self.node(node, whole, &std::mem::take(&mut attributes));
            self.surveyor.context = outer;
            after_operator =
                has(&self.sites.short_circuits, node) && matches!(parent.kind(), "binary_expression" | "let_chain");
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

    /// ``[`Name`]``, `[Name]` and `[text](Name)`.
    fn doc_links(&mut self, node: Node) {
        let text = self.text(node);
        for (at, _) in text.match_indices('[').chain(text.match_indices("](").map(|(at, sign)| (at + 1, sign))) {
            let rest = &text[at + 1..];
            let length = rest.find(|c: char| !is_word(c) && !"`:!@(".contains(c)).unwrap_or(rest.len());
            if rest[length..].starts_with([']', ')', '<']) && !rest[length..].starts_with("](") {
                let start = node.start_byte() + at + 1;
                self.surveyor.code(start..start + length);
            }
        }
    }

    fn comment(&mut self, node: Node) {
        let text = self.text(node);
        if self.table.linking_comments.iter().any(|start| text.starts_with(start)) {
            self.doc_links(node);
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

    fn node(&mut self, node: Node, whole: Span, attributes: &[Node]) {
        let (span, kind) = (self.span(node), node.kind());
        if node.child_count() == 0 {
            return self.leaf(node);
        }
        if has(&self.table.strings, node) {
            return self.surveyor.string(span.clone(), self.surveyor.is_joined(span.end));
        }
        if has(&self.table.token_trees, node) {
            if holds(node, &self.sites.branching) {
                self.surveyor.open_site(span, Part::Block, None);
            }
            return self.token_tree(node);
        }
        if has(&self.table.imports, node) && !node.has_error() {
            let first = self.tokens.partition_point(|token| token.start < span.start);
            let tokens = &self.tokens[first..self.tokens.partition_point(|token| token.start < span.end)];
            let (marks, visibility) = (self.marks(node, attributes), self.modified_visibility(node));
            let visibility = visibility.unwrap_or(if self.table.folder_files.is_empty() {
                Visibility::File
            } else {
                Visibility::Package
            });
            return imports::define(self.surveyor, tokens, &whole, || Definition {
                marks: marks.clone(),
                visibility,
                ..Definition::default()
            });
        }
        if kind.starts_with("package_") {
            return self.package(node);
        }
        if self.surveyor.level() != Level::Local && self.grammar.rule(node).macro_body.is_some() {
            self.surveyor.macro_calls.push(whole.clone());
        }
        let was_in_macro_rules = self.in_macro_rules;
        let body = self.body.take_if(|(id, _)| *id == node.id()).map(|(_, level)| level);
        let mut outer_body = None;
        if let Some(defining) = self.table.definitions.get(kind) {
            outer_body = self.body;
            self.define(node, defining, whole.clone(), attributes);
        }
        self.open_sites(node, whole);
        if let Some(level) = body.or((kind == "class_body").then_some(Level::Member)) {
            self.surveyor.open_scope(level);
        } else if has(&self.table.scopes, node) {
            self.surveyor.open_scope(Level::Local);
        }
        self.note_roles(node);
        self.children(node);
        self.body = outer_body.or(self.body);
        self.in_macro_rules = was_in_macro_rules;
    }

    /// The name comes last. In Java, annotations may stand before it.
    fn package(&mut self, node: Node) {
        let mut parts = select(node, "*");
        self.surveyor.package = parts.pop().map_or("", |name| self.text(name)).to_owned();
        for annotation in parts {
            self.node(annotation, self.span(annotation), &[]);
        }
    }

    fn open_sites(&mut self, node: Node, whole: Span) {
        let span = self.span(node);
        if self.grammar.rule(node).roles & role::FUNCTION != 0 || has(&self.sites.closures, node) {
            self.surveyor.context.frozen =
                self.sites.frozen_if.iter().any(|selector| !select(node, selector).is_empty());
            if node.child_by_field_name("body").is_some() {
                self.surveyor.open_site(whole, Part::Declaration, None);
            }
        } else if has(&self.sites.blocks, node) {
            let is_empty = has(&self.table.scopes, node) || has(&self.sites.lists, node);
            let is_empty = is_empty
                && node.named_children(&mut node.walk()).all(|it| it.is_extra() || has(&self.sites.unprobed, it));
            let end = span.end.saturating_sub(1);
            self.surveyor.open_site(
                whole,
                Part::Block,
                (is_empty && self.text(node).ends_with('}')).then_some((end..end, "statement")),
            );
        } else if node.is_error() {
            self.surveyor.context.frozen = true;
            self.surveyor.open_site(span, Part::Block, None);
        } else if matches!(node.kind(), "if_statement" | "if_expression") {
            self.constant_branch(node);
        }
        self.surveyor.context.frozen |= has(&self.sites.frozen, node);
    }

    fn constant_branch(&mut self, node: Node) {
        let condition = node.child_by_field_name("condition").map(|it| self.text(it).trim_matches(['(', ')', ' ']));
        let live = match condition.filter(|_| node.child_by_field_name("initializer").is_none()) {
            Some("true") => node.child_by_field_name("consequence"),
            Some("false") => node
                .child_by_field_name("alternative")
                .map(|it| if it.kind() == "else_clause" { it.named_child(0).unwrap_or(it) } else { it }),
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
        self.surveyor.unreachable(self.span(node), live);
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
            let value = ["value", "right"]
                .iter()
                .find_map(|field| node.child_by_field_name(field))
                .filter(|_| node.kind() != "match_arm");
            let visible = value.map_or(node.start_byte(), |it| it.end_byte());
            while let Some(part) = pending.pop() {
                // In a pattern, a capital starts a constant or a variant.
                if has(&self.table.identifiers, part) && !self.text(part).starts_with(char::is_uppercase) {
                    self.roles.insert(part.id(), Role::Binds(visible, declared_type));
                } else if !self.table.accesses.contains_key(part.kind()) && part.kind() != "formal_parameters" {
                    let guard = part.child_by_field_name("condition");
                    pending.extend(part.named_children(&mut part.walk()).filter(|it| Some(*it) != guard));
                }
            }
        }
        if node.kind() == "shorthand_field_initializer"
            && let Some(field) = select(node, ":identifier").pop()
        {
            self.surveyor.member(self.text(field), field.start_byte(), "", false);
        }
        let Some(access) = self.table.accesses.get(node.kind()) else { return };
        let (name, of) = match &access.name {
            Some(name) => (select(node, name).pop(), access.of.iter().flat_map(|of| select(node, of)).next()),
            None => (node.children(&mut node.walk()).last(), node.named_child(0)),
        };
        let Some(name) = name.filter(|it| it.child_count() == 0) else { return };
        match of {
            None if access.path => {
                self.roles
                    .insert(name.id(), if self.table.token_trees.is_empty() { Role::PathHead } else { Role::Macro });
            }
            None => self.surveyor.member(self.text(name), name.start_byte(), "", false),
            Some(of) => {
                // `Cart` for `Cart::<T>`.
                let owner = self.text(of).split('<').next().unwrap_or_default().trim_end_matches(':');
                let path = access.path && !self.table.members_in_scope;
                self.surveyor.member(self.text(name), name.start_byte(), owner, path);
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
            Some(Role::Binds(visible, declared_type)) => {
                self.surveyor.bind(name, at, visible.max(1), Kind::Parameter);
                self.surveyor.declare_type(declared_type.unwrap_or_default());
            }
            Some(Role::Macro) => self.surveyor.name(name.trim_start_matches("r#"), at, Lookup::Macro),
            Some(Role::PathHead) => self.surveyor.name(name, at, Lookup::Type),
            // A respelled `Shape.Dot`.
            None if name.contains('.') && (has(&self.table.types, node) || has(&self.table.identifiers, node)) => {
                self.surveyor.code(self.span(node));
            }
            None if has(&self.table.types, node) => self.surveyor.name(name, at, Lookup::Type),
            None if has(&self.table.identifiers, node) => self.surveyor.name(name, at, Lookup::Value),
            None => {}
        }
    }

    /// Any word in a macro's arguments may be a name, and so may one in a format string's braces.
    fn token_tree(&mut self, node: Node) {
        let (span, text) = (self.span(node), self.surveyor.text);
        let tokens = &self.tokens[self.tokens.partition_point(|token| token.start < span.start)..];
        for token in tokens.iter().take_while(|token| token.end <= span.end) {
            let spelled = &text[token.clone()];
            let is_string = spelled.ends_with(['"', '#']);
            if is_string {
                self.surveyor.string(token.clone(), false);
            }
            for (offset, word) in words(spelled) {
                let at = token.start + offset;
                let (before, after) = (text[..at].trim_end(), &text[at + word.len()..]);
                if before.ends_with('$') || (is_string && !before.ends_with('{') && !after.starts_with('$')) {
                    continue;
                }
                if let Some(path) = before.strip_suffix("::") {
                    let of = &path[path.trim_end_matches(is_word).len()..];
                    self.surveyor.member(word, at, of, true);
                    if self.in_macro_rules {
                        self.surveyor.mention(word, at, How::Macro);
                    }
                    continue;
                }
                let is_member = before.ends_with('.') && !before.ends_with("..");
                if is_member || (after.starts_with(':') && !after.starts_with("::")) {
                    self.surveyor.member(word, at, "", false);
                }
                if !is_member {
                    self.surveyor.name(
                        word,
                        at,
                        if after.starts_with('!') && !after.starts_with("!=") { Lookup::Macro } else { Lookup::Type },
                    );
                }
                if self.in_macro_rules || !is_member {
                    self.surveyor.mention(word, at, if self.in_macro_rules { How::Macro } else { How::Argument });
                }
            }
        }
    }

    fn modifiers<'t>(&self, node: Node<'t>) -> Option<Node<'t>> {
        node.named_children(&mut node.walk()).find(|child| child.kind() == self.grammar.language.table.api.modifiers)
    }

    fn marks(&self, node: Node, attributes: &[Node]) -> Vec<String> {
        let annotations = self.modifiers(node).map(|it| select(it, "*")).unwrap_or_default();
        let marks = attributes.iter().chain(&annotations).map(|it| self.text(*it));
        marks.filter(|mark| mark.starts_with(['#', '@'])).map(str::to_owned).collect()
    }

    /// What its modifiers say, if anything.
    fn modified_visibility(&self, node: Node) -> Option<Visibility> {
        let (api, modifiers) = (&self.grammar.language.table.api, self.modifiers(node)?);
        let parts: Vec<_> = modifiers.children(&mut modifiers.walk()).collect();
        let any = |kinds: &[String]| parts.iter().any(|part| has(kinds, *part));
        match () {
            _ if any(&api.private_modifiers) => Some(Visibility::File),
            _ if parts.iter().any(|part| part.kind() == "(") => Some(Visibility::Project),
            _ => any(&api.public_modifiers).then_some(Visibility::Public),
        }
    }

    /// What uses a definition without naming it.
    fn caller(
        &self,
        node: Node,
        defining: &Defining,
        name: &str,
        owner: Option<&Definition>,
        marks: &[String],
    ) -> Option<String> {
        let is_capital = self.grammar.language.table.api.capitalised && name.starts_with(char::is_uppercase);
        let level = self.surveyor.level();
        let implemented = owner.filter(|it| it.kind == Kind::Extension).and_then(|it| it.bases.first());
        match implemented {
            Some(base) => Some(format!("the trait `{base}` may call it")),
            None if is_capital && defining.receiver.is_some() => Some("an interface may call it".to_owned()),
            None if self.table.hooks.iter().any(|hook| hook == name)
                && (level == Level::Member) == self.table.members_in_scope =>
            {
                Some("the runtime calls it".to_owned())
            }
            None if self.modifiers(node).is_some_and(|it| !select(it, ":native").is_empty()) => {
                Some("native code may register it".to_owned())
            }
            None => self.table.registrar(marks),
        }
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

    fn define(&mut self, node: Node, defining: &'static Defining, whole: Span, attributes: &[Node]) {
        let api = &self.grammar.language.table.api;
        let kind = match defining.kind.as_str() {
            "function" => Kind::Function,
            "type" => Kind::Type,
            "module" => Kind::Module,
            "extension" => Kind::Extension,
            _ => Kind::Variable,
        };
        let scope = self.surveyor.context.scope;
        if let Some(receiver) = defining.receiver.iter().flat_map(|it| names(self.grammar, node, it)).next() {
            let (name, at, extent) = (self.text(receiver).to_owned(), receiver.start_byte(), whole.clone());
            let extension =
                Definition { name, at, extent, kind: Kind::Extension, ambient: true, ..Definition::default() };
            self.surveyor.context.owner = Some(self.surveyor.define(extension));
            self.surveyor.open_scope(Level::Member);
        }
        let declared = names(self.grammar, node, defining.name.as_deref().unwrap_or("name"));
        let (level, marks) = (self.surveyor.level(), self.marks(node, attributes));
        let owner = self.surveyor.context.owner.filter(|_| level == Level::Member);
        let is_open = owner.is_some_and(|owner| self.open.binary_search(&owner).is_ok());
        let (group, is_numbered) = self.group(node, &whole);
        let effect = defining.fixed
            || is_open
            || is_numbered
            || declared.len() > 1
            || (kind == Kind::Variable && holds(node, &self.table.effects));
        let bases: Vec<_> =
            defining.bases.iter().flat_map(|it| select(node, it)).map(|it| self.text(it).to_owned()).collect();
        let is_shared = self.modifiers(node).is_some_and(|it| !select(it, ":static").is_empty());
        let is_instance_field = kind == Kind::Variable && level == Level::Member && !is_shared;
        let mut first = None;
        for &name_node in &declared {
            let name = self.text(name_node);
            let owner = owner.map(|owner| &self.surveyor.definitions[owner]);
            let is_capital = api.capitalised && name.starts_with(char::is_uppercase);
            let is_exported =
                is_capital || (defining.is_macro && marks.iter().any(|mark| mark.contains("macro_export")));
            let visibility = match self.modified_visibility(node) {
                Some(visibility) => visibility,
                None if is_exported => Visibility::Public,
                None if is_open || defining.is_macro => owner.map_or(Visibility::Project, |it| it.visibility),
                None => Visibility::Package,
            };
            let called_by = self.caller(node, defining, name, owner, &marks);
            // A class's annotation may read its fields.
            let is_read = kind == Kind::Variable && owner.is_some_and(|it| it.called_by.is_some());
            let definition = Definition {
                name: name.to_owned(),
                at: name_node.start_byte(),
                extent: whole.clone(),
                group: group.clone(),
                kind,
                visibility,
                ambient: defining.is_macro || (level == Level::Module && self.table.folder_files.is_empty()),
                bases: bases.clone(),
                marks: marks.clone(),
                called_by,
                is_interface: defining.is_interface,
                is_instance_field,
                effect: effect || is_read || name == "_",
                ..Definition::default()
            };
            let visible =
                if level == Level::Local && api.capitalised && kind == Kind::Variable { whole.end } else { 0 };
            first.get_or_insert(self.surveyor.define_from(visible, definition));
            if let Some(declared) = node.child_by_field_name("type").filter(|_| kind == Kind::Variable) {
                self.surveyor.declare_type(self.text(declared));
            }
            // A macro may expand a bare variant to the type of its name, as `enum_dispatch` does.
            if is_read && is_open && node.named_child_count() == 1 {
                self.surveyor.name(name, name_node.start_byte(), Lookup::Type);
            }
            // An interface's method is also a use of the methods that satisfy it.
            let is_demand = kind == Kind::Function && defining.fixed;
            if kind != Kind::Extension && !is_demand {
                self.roles.insert(name_node.id(), Role::Done);
            }
        }
        self.surveyor.context.scope = scope;
        self.surveyor.context.owner = first.or(self.surveyor.context.owner);
        self.open.extend(first.filter(|_| defining.open));
        self.in_macro_rules |= defining.is_macro;
        let body = defining.body.iter().flat_map(|it| select(node, it)).next();
        self.body = body.map(|it| (it.id(), if kind == Kind::Module { Level::Module } else { Level::Member }));
        if let (Kind::Module, None, Some(name)) = (kind, body, declared.first()) {
            self.surveyor.mention(self.text(*name), name.start_byte(), How::Module);
        }
    }
}
