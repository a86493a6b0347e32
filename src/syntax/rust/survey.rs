//! A Rust file's definitions, uses and sites.

use ra_ap_parser::SyntaxKind::{self, *};

use super::definitions::{self, plain_name};
use super::macros;
use super::parse::{Node, Parsed, is_item, is_member_list, is_type};
use crate::syntax::survey::{Access, Cause, How, Kind, Level, Part, Span};
use crate::syntax::surveyor::{Lookup, Surveyor};
use crate::syntax::values::Value;

struct Walker<'a, 's> {
    surveyor: &'s mut Surveyor<'a>,
    /// The comments that the walk has not passed yet.
    comments: &'s [Span],
    /// Whether the last of the others left a code block open.
    is_in_doctest: bool,
    /// From where the names of the current pattern can be seen.
    visible_from: usize,
}

pub fn walk(parsed: &Parsed, surveyor: &mut Surveyor) {
    surveyor.header = header(parsed, surveyor.text);
    let mut walker = Walker { surveyor, comments: &parsed.comments, is_in_doctest: false, visible_from: 0 };
    walker.children(parsed.root());
    walker.pass_comments(usize::MAX);
    surveyor.narrow_extensions();
}

/// The end of the shebang, the inner attributes and the inner doc comments.
fn header(parsed: &Parsed, text: &str) -> usize {
    let is_inner = |node: &Node| node.kind() == ATTR && node.has(BANG);
    let mut end = parsed.root().children().filter(is_inner).last().map_or(0, |attribute| attribute.span().end);
    let first_item = parsed.root().children().find(|node| !is_inner(node)).map_or(text.len(), Node::start);
    for comment in parsed.comments.iter().take_while(|comment| comment.start < first_item) {
        match text.get(comment.start..comment.start + 3) {
            Some("//!" | "#!/") => end = end.max(text.len().min(comment.end + 1)),
            Some("/*!") => end = end.max(comment.end),
            _ => {}
        }
    }
    end
}

/// The last name of `a::b` and of `a.b`.
fn final_name(expression: Node) -> Option<Node> {
    match expression.kind() {
        PATH_EXPR | MACRO_CALL => expression.part(PATH)?.part(PATH_SEGMENT)?.part(NAME_REF),
        FIELD_EXPR | METHOD_CALL_EXPR => expression.part(NAME_REF),
        _ => None,
    }
}

impl Walker<'_, '_> {
    fn pass_comments(&mut self, until: usize) {
        while let Some((comment, rest)) = self.comments.split_first().filter(|(first, _)| first.start < until) {
            self.comments = rest;
            macros::doc_links(comment.clone(), self.surveyor);
            self.is_in_doctest = macros::doctest_names(comment.clone(), self.is_in_doctest, self.surveyor);
        }
    }

    fn nested(&mut self, visit: impl FnOnce(&mut Self)) {
        let outer = self.surveyor.context;
        visit(self);
        self.surveyor.context = outer;
    }

    fn children(&mut self, node: Node) {
        for child in node.children() {
            self.visit(child, node.kind());
        }
    }

    fn visit(&mut self, node: Node, parent: SyntaxKind) {
        self.pass_comments(node.start());
        self.nested(|this| this.node(node, parent));
    }

    /// An expression that may not run when the one around it does. A block has sites of its own.
    fn branch(&mut self, node: Node, parent: SyntaxKind, form: &'static str) {
        self.nested(|this| {
            if form == "operand" || node.kind() != BLOCK_EXPR {
                this.surveyor.open_site(node.span(), Part::Expression, Some((node.span(), form)));
            }
            this.visit(node, parent);
        });
    }

    fn note(&mut self, expression: Option<Node>, access: Access) {
        if let Some(name) = expression.and_then(final_name) {
            self.surveyor.note(plain_name(name).1, access);
        }
    }

    fn node(&mut self, node: Node, parent: SyntaxKind) {
        match node.kind() {
            NAME | VISIBILITY | LIFETIME => return,
            ATTR => return macros::attribute(node, self.surveyor),
            USE => definitions::import(node, self.surveyor),
            PATH => return self.path(node, parent),
            TOKEN_TREE => return self.token_tree(node, parent),
            STMT_LIST => return self.block(node),
            IF_EXPR => return self.if_else(node, parent),
            MATCH_ARM | CLOSURE_EXPR => return self.arm_or_closure(node),
            LET_STMT | LET_EXPR | FOR_EXPR | PARAM => return self.binding(node),
            kind if is_item(kind) || matches!(kind, VARIANT | RECORD_FIELD) => return self.item(node, false),
            BIN_EXPR | MATCH_GUARD if node.has(AMP2) || node.has(PIPE2) || node.has(IF_KW) => {
                let last = node.children().last();
                for child in node.children() {
                    if Some(child) == last {
                        self.branch(child, node.kind(), "operand");
                    } else {
                        self.visit(child, node.kind());
                    }
                }
                return;
            }
            _ => self.names(node, parent),
        }
        for child in node.children().filter(|child| child.kind() != USE_TREE) {
            self.visit(child, node.kind());
        }
    }

    /// Records what a node uses or binds by itself, and sets the context for its children.
    fn names(&mut self, node: Node, parent: SyntaxKind) {
        let first = node.operands().next();
        match node.kind() {
            LITERAL if node.has(STRING) || node.has(BYTE_STRING) || node.has(C_STRING) => {
                self.surveyor.string(node.span(), self.surveyor.is_joined(node.span().end));
            }
            NAME_REF if matches!(parent, ASSOC_TYPE_ARG | EXTERN_CRATE) => {
                self.surveyor.name(node.text(), node.start(), Lookup::Type);
            }
            FIELD_EXPR | METHOD_CALL_EXPR => {
                self.member(node.part(NAME_REF), first);
                if node.kind() == METHOD_CALL_EXPR {
                    self.note(Some(node), Access::Call);
                }
            }
            RECORD_EXPR_FIELD | RECORD_PAT_FIELD => {
                let name = first.and_then(|it| it.descendants().find(|it| matches!(it.kind(), NAME | NAME_REF)));
                self.member(name, None);
            }
            IDENT_PAT => {
                let Some((name, at)) = node.part(NAME).map(plain_name) else { return };
                // In a pattern, a capital starts a constant or a variant.
                if name.starts_with(char::is_uppercase) {
                    self.surveyor.name(name, at, Lookup::Value);
                } else {
                    // A constant may break that convention, as those from C do. Without it, the arm would match all.
                    if name.contains(char::is_uppercase) || matches!(parent, MATCH_ARM | OR_PAT) {
                        self.surveyor.name(name, at, Lookup::Type);
                    }
                    self.surveyor.bind(name, at, self.visible_from.max(1), Kind::Parameter);
                }
            }
            RECORD_EXPR => drop(self.attach_initialisers(node)),
            CALL_EXPR => self.note(first, Access::Call),
            BIN_EXPR if node.has(EQ) => self.note(first, Access::Write),
            MACRO_CALL => {
                self.note(Some(node), Access::Call);
                if self.surveyor.level() != Level::Local {
                    self.surveyor.macro_calls.push(node.span());
                }
            }
            WHILE_EXPR | FN_PTR_TYPE => self.surveyor.open_scope(Level::Local),
            BLOCK_EXPR if node.has(CONST_KW) => self.surveyor.context.frozen = true,
            CONST_ARG | GENERIC_ARG_LIST => self.surveyor.context.frozen = true,
            ERROR => {
                self.surveyor.context.frozen = true;
                self.surveyor.open_site(node.span(), Part::Block, None);
                for token in node.parts().filter(|part| part.kind() == IDENT) {
                    self.surveyor.mention(token.text(), token.start(), How::Unparsed);
                }
            }
            _ => {}
        }
        self.surveyor.context.access = match node.kind() {
            kind if is_type(kind) => Access::Type,
            CONST_ARG => Access::Read,
            _ => self.surveyor.context.access,
        };
    }

    fn member(&mut self, name: Option<Node>, of: Option<Node>) {
        if let Some((name, at)) = name.map(plain_name) {
            let receiver = of.map_or(Value::Unknown, |it| self.value(it));
            self.surveyor.member(name, at, of.map_or("", Node::text), false).receiver = receiver;
        }
    }

    fn value(&mut self, expression: Node) -> Value {
        let inner = |this: &mut Self| expression.operands().next().map_or(Value::Unknown, |it| this.value(it));
        let name = match expression.kind() {
            PATH => expression.part(PATH_SEGMENT).and_then(|segment| segment.part(NAME_REF)),
            PATH_EXPR | FIELD_EXPR | METHOD_CALL_EXPR => final_name(expression),
            CALL_EXPR | RECORD_EXPR => return inner(self).called(),
            REF_EXPR | PAREN_EXPR => return inner(self),
            LITERAL | ARRAY_EXPR => return Value::BuiltIn,
            _ => None,
        };
        match name.map(plain_name) {
            Some(("self" | "Self", _)) => Value::This,
            Some((name, at)) if expression.kind() == METHOD_CALL_EXPR => self.surveyor.read(name, at).called(),
            Some((name, at)) => self.surveyor.read(name, at),
            None => Value::Unknown,
        }
    }

    fn path(&mut self, path: Node, parent: SyntaxKind) {
        let name = path.part(PATH_SEGMENT).and_then(|segment| segment.part(NAME_REF));
        match (name, path.part(PATH)) {
            (Some(name), Some(qualifier)) => {
                // `Cart` for `Cart::<T>`.
                let of = qualifier.text().split('<').next().unwrap_or_default().trim_end_matches(':');
                let (name, at) = plain_name(name);
                self.surveyor.member(name, at, of, true);
            }
            (Some(name), None) if name.has(IDENT) => {
                let lookup = match parent {
                    MACRO_CALL => Lookup::Macro,
                    PATH | PATH_TYPE | RECORD_EXPR | RECORD_PAT => Lookup::Type,
                    _ => Lookup::Value,
                };
                let (name, at) = plain_name(name);
                self.surveyor.name(name, at, lookup);
            }
            _ => {}
        }
        self.children(path);
    }

    fn token_tree(&mut self, tree: Node, parent: SyntaxKind) {
        if macros::may_branch(tree, self.surveyor.text) {
            self.surveyor.open_site(tree.span(), Part::Block, None);
        }
        // What a procedural macro quotes is looked up where that macro is used.
        let name = self.surveyor.text[..tree.start()].trim_end().trim_end_matches('!');
        let is_quoted = ["quote", "quote_spanned"].iter().any(|it| name.ends_with(it));
        let how = if parent == MACRO_CALL && !is_quoted { How::Argument } else { How::Macro };
        macros::token_tree(tree, &how, self.surveyor);
    }

    fn item(&mut self, node: Node, is_open: bool) {
        // Its attributes name what is in the scope around it.
        for attribute in node.children().filter(|child| child.kind() == ATTR) {
            self.visit(attribute, node.kind());
        }
        if let Some(index) = definitions::item(node, is_open, self.surveyor) {
            self.surveyor.context.owner = Some(index);
            // An attribute macro gets a whole module as its input, and may make anything of the names in it.
            if node.kind() == MODULE && self.surveyor.definitions[index].called_by.is_some() {
                for name in node.descendants().filter(|it| it.kind() == NAME).skip(1) {
                    self.surveyor.name(name.text(), name.start(), Lookup::Value);
                    self.surveyor.mention(name.text(), name.start(), How::Argument);
                }
            }
        }
        self.surveyor.context.frozen = matches!(node.kind(), CONST | STATIC | VARIANT) || node.has(CONST_KW);
        if node.kind() == FN {
            if node.has(BLOCK_EXPR) {
                self.surveyor.open_site(node.span(), Part::Declaration, None);
            }
            self.surveyor.open_scope(Level::Local);
        }
        for child in node.operands() {
            if is_member_list(child.kind()) {
                self.nested(|this| this.members(child, node.kind()));
            } else {
                self.visit(child, node.kind());
            }
        }
    }

    fn members(&mut self, list: Node, owner: SyntaxKind) {
        self.surveyor.open_scope(if owner == MODULE { Level::Module } else { Level::Member });
        for member in list.children() {
            if matches!(owner, TRAIT | ENUM | VARIANT) && !matches!(member.kind(), ATTR | MACRO_CALL | ERROR) {
                self.pass_comments(member.start());
                self.nested(|this| this.item(member, true));
            } else {
                self.visit(member, list.kind());
            }
        }
        let Some(index) = self.surveyor.context.owner.filter(|_| matches!(owner, STRUCT | ENUM)) else { return };
        let (table, definitions) = (self.surveyor.table, &mut self.surveyor.definitions);
        let is_generic = self.surveyor.text[definitions[index].at..list.start()].contains('<');
        if definitions::has_loose_members(list, &definitions[index].marks, is_generic) {
            // Only an enum without fields can be cast to a number.
            definitions[index].is_enum =
                owner == ENUM && list.children().all(|it| !it.has(RECORD_FIELD_LIST) && !it.has(TUPLE_FIELD_LIST));
            for member in definitions[index..]
                .iter_mut()
                .filter(|it| it.owner == Some(index) && it.marks.iter().all(|mark| table.is_quiet(mark)))
            {
                member.is_loose = true;
            }
        }
    }

    /// The entry `count: 0` of a struct's literal is only there for that field.
    fn attach_initialisers(&mut self, literal: Node) -> Option<()> {
        const EMPTY: [&str; 8] = [
            "None",
            "Vec::new()",
            "String::new()",
            "HashMap::new()",
            "HashSet::new()",
            "Default::default()",
            "vec![]",
            "()",
        ];
        let owner = self.own_type(literal.part(PATH)?.text())?;
        for entry in literal.part(RECORD_EXPR_FIELD_LIST)?.children().filter(|it| it.kind() == RECORD_EXPR_FIELD) {
            if let Some((name, value)) = entry.part(NAME_REF).zip(entry.after(COLON))
                && (value.kind() == LITERAL || EMPTY.contains(&value.text()))
            {
                self.surveyor.attach(plain_name(name).0, Some(&owner), entry.span(), entry.span());
            }
        }
        Some(())
    }

    /// The name of a type, with that of the `impl` around it in place of `Self`.
    fn own_type(&self, spelled: &str) -> Option<String> {
        let definitions = &self.surveyor.definitions;
        let mut around = std::iter::successors(self.surveyor.context.owner, |&index| definitions[index].owner);
        match spelled {
            "Self" => Some(definitions[around.find(|&index| definitions[index].kind == Kind::Extension)?].name.clone()),
            _ => Some(spelled.to_owned()),
        }
    }

    fn block(&mut self, list: Node) {
        let is_statement = |node: &Node| !is_item(node.kind()) && node.kind() != ATTR;
        let is_empty = !list.children().any(|node| is_statement(&node)) && list.has(R_CURLY);
        let end = list.span().end.saturating_sub(1);
        self.surveyor.open_site(list.span(), Part::Block, is_empty.then_some((end..end, "statement")));
        self.surveyor.open_scope(Level::Local);
        let mut has_ended = false;
        for node in list.children() {
            if !is_statement(&node) {
                self.visit(node, STMT_LIST);
                continue;
            }
            if has_ended {
                self.surveyor.unreachable(node.span(), None, Cause::Jump);
            }
            // An attribute may take the statement out of the build, and would leave its probe in.
            let is_plain = !node.text().starts_with('#');
            self.nested(|this| {
                let probe = (is_plain && !has_ended).then(|| (node.span(), "statement"));
                this.surveyor.open_site(node.span(), Part::Statement, probe);
                this.visit(node, STMT_LIST);
            });
            let inner = node.children().last().filter(|_| node.kind() == EXPR_STMT).unwrap_or(node);
            has_ended |= is_plain && matches!(inner.kind(), RETURN_EXPR | BREAK_EXPR | CONTINUE_EXPR);
        }
    }

    fn if_else(&mut self, node: Node, parent: SyntaxKind) {
        let otherwise = node.after(ELSE_KW);
        // What stands in its place could not be followed by `.method()` or `?`.
        if !matches!(parent, METHOD_CALL_EXPR | FIELD_EXPR | TRY_EXPR | AWAIT_EXPR) {
            self.constant_branch(node, otherwise);
        }
        self.nested(|this| {
            this.surveyor.open_scope(Level::Local);
            for child in node.children().filter(|child| Some(*child) != otherwise) {
                this.visit(child, IF_EXPR);
            }
        });
        if let (Some(keyword), Some(otherwise)) = (node.part(ELSE_KW), otherwise) {
            self.surveyor.open_site(keyword.start()..node.span().end, Part::Block, None);
            self.branch(otherwise, IF_EXPR, "body");
        }
    }

    fn constant_branch(&mut self, node: Node, otherwise: Option<Node>) {
        let mut operands = node.operands();
        let live = match operands.next().map(|condition| condition.text().trim_matches(['(', ')', ' '])) {
            Some("true") => operands.next(),
            Some("false") => otherwise,
            _ => return,
        };
        let inside = |branch: Node| {
            // Declarations need the block's scope.
            let declares = branch.descendants().any(|it| is_item(it.kind()) || it.kind() == IDENT_PAT);
            if branch.kind() != BLOCK_EXPR || declares || !branch.text().ends_with('}') {
                return branch.span();
            }
            let code = branch.text().get(1..branch.text().len() - 1).unwrap_or_default();
            let start = branch.span().end - 1 - code.trim_start().len();
            start..start + code.trim().len()
        };
        self.surveyor.unreachable(node.span(), live.map(inside), Cause::ConstantCondition);
    }

    /// An arm for one variant never runs if nothing makes that variant.
    fn attach_arm(&mut self, arm: Node) -> Option<()> {
        let pattern =
            arm.operands().next().filter(|it| matches!(it.kind(), PATH_PAT | TUPLE_STRUCT_PAT | RECORD_PAT))?;
        let (owner, variant) = pattern.part(PATH)?.text().split_once("::")?;
        let owner = self.own_type(owner)?;
        self.surveyor.attach(variant, Some(&owner), arm.span(), arm.span());
        Some(())
    }

    fn arm_or_closure(&mut self, node: Node) {
        if node.kind() == CLOSURE_EXPR {
            self.surveyor.context.frozen = false;
            self.surveyor.open_site(node.span(), Part::Declaration, None);
        } else {
            self.surveyor.open_site(node.span(), Part::Block, None);
            self.attach_arm(node);
        }
        self.surveyor.open_scope(Level::Local);
        self.visible_from = node.start();
        let body = node.children().last();
        for child in node.children() {
            if Some(child) == body {
                self.branch(child, node.kind(), "body");
            } else {
                self.visit(child, node.kind());
            }
        }
    }

    /// A pattern, with its type and what it is matched against.
    fn binding(&mut self, node: Node) {
        self.visible_from = match node.kind() {
            PARAM => node.start(),
            FOR_EXPR => node.children().last().map_or(0, Node::start),
            _ => node.span().end,
        };
        if node.kind() == FOR_EXPR {
            self.surveyor.open_scope(Level::Local);
        }
        if node.children().any(|child| child.kind() == ATTR && child.text().contains("cfg")) {
            // In a build without this `let`, what follows reads the variables that it would hide.
            let pattern = node.after(LET_KW).into_iter().flat_map(Node::tokens);
            for name in pattern.filter(|token| token.kind() == IDENT) {
                self.surveyor.name(name.text(), name.start(), Lookup::Value);
            }
        }
        for child in node.children() {
            let known = self.surveyor.definitions.len();
            self.visit(child, node.kind());
            if child.kind() != IDENT_PAT || self.surveyor.definitions.len() != known + 1 {
                continue;
            }
            if let Some(declared) = node.after(COLON) {
                self.surveyor.declare_type(declared.text());
            } else if let Some(value) = node.after(EQ) {
                self.surveyor.definitions[known].value = self.value(value);
            }
        }
    }
}
