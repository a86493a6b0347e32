//! Code that no rule looks into, on the machine. It is one effect, which is the same as another if its tokens are, and if
//! its variables hold the same. Only the blocks of a loop, a `try` and their like may be rewritten inside.

use super::machine::{Flow, Frame, Machine, Stop};
use super::terms::{Exit, Form, Term};
use super::variables::is_assigned;
use crate::syntax::rewrite::conditions::with_parentheses;
use crate::syntax::rewrite::context;
use crate::syntax::tree::{Kind, Node, Role};

impl<'t> Machine<'_, 't> {
    /// Runs a node of unknown meaning.
    pub fn unlisted(&mut self, node: Node<'t>) -> Flow<'t> {
        self.forget_assigned(node);
        let has_blocks = node.kind() != Kind::Class && node.children().any(|child| is_block_of(node, child));
        let parts = if has_blocks { self.parts_around_blocks(node)? } else { vec![self.verbatim(node)?] };
        let value = self.effect(Form::Native(node.native()), &parts);
        if self.may_keep_a_value(node) {
            self.path.held += 1;
        }
        Ok(value)
    }

    /// Whether it may bind a variable or make a temporary, in a language in which those keep a value alive.
    fn may_keep_a_value(&self, node: Node) -> bool {
        self.semantics.has_finalisers
            && (self.variables().is_written_in(node) || (self.semantics.drops_values && context::has_temporaries(node)))
    }

    pub fn closure(&mut self, function: Node<'t>) -> Flow<'t> {
        let outer = self.path.frame;
        let has_own_receiver = function.kind() == Kind::Function;
        let receiver = if has_own_receiver { self.make(Form::Receiver(1), &[outer.receiver]) } else { outer.receiver };
        self.path.frame = Frame { receiver, is_last: true, ..outer };
        let closure = self.unlisted(function);
        self.path.frame = outer;
        let closure = closure?;
        // JavaScript names a function after the variable that it is first given to.
        let holder = with_parentheses(function).parent().and_then(|it| it.get(Role::Target).or(it.get(Role::Name)));
        match holder {
            Some(name) if self.semantics.calls_take_receivers => {
                Ok(self.make(Form::Member(name.text().to_owned()), &[closure]))
            }
            _ => Ok(closure),
        }
    }

    /// The text of `node`, with the values or the cells of the variables in it.
    pub fn verbatim(&mut self, node: Node<'t>) -> Flow<'t> {
        if !self.path.frame.is_last && node.descendants().any(|it| it.kind() == Kind::Return) {
            return Err(Stop::GiveUp);
        }
        self.spend(node.descendants().count())?;
        self.note_escapes(crate::syntax::surveyor::words(node.text()).map(|(_, word)| word));
        let mut parts = vec![self.path.frame.receiver];
        for variable in self.variables().mentioned_in(node) {
            parts.push(self.literal(variable.name));
            parts.push(if self.is_cell(variable) { self.cell(variable) } else { self.value_of(variable)? });
        }
        Ok(self.make(Form::Literal(spelling(node)), &parts))
    }

    fn parts_around_blocks(&mut self, node: Node<'t>) -> Flow<'t, Vec<Term>> {
        let mut parts = Vec::new();
        for token in node.own_tokens() {
            let word = &node.tree().text[token.clone()];
            // The last one may be left out.
            if word != ";" || token.end != node.span().end {
                parts.push((token.start, self.literal(word)));
            }
        }
        for (index, child) in node.children().enumerate() {
            let part = match self.variables().variable(child) {
                Some(variable) if node.kind() == Kind::Loop && child.role() == Role::Target => self.cell(variable),
                _ if is_block_of(node, child) => self.region(index, &|machine| machine.run_part(node, child))?,
                _ => self.verbatim(child)?,
            };
            parts.push((child.span().start, part));
        }
        parts.sort_by_key(|(start, _)| *start);
        Ok(parts.into_iter().map(|(_, term)| term).collect())
    }

    fn run_part(&mut self, parent: Node<'t>, child: Node<'t>) -> Flow<'t> {
        // What one part assigns, another may read.
        self.forget_assigned(parent);
        match (parent.kind(), child.role()) {
            (Kind::Function | Kind::Lambda, _) => {
                let value = self.run_body(parent)?;
                // Java chooses among overloads by whether a lambda's body is a block.
                let shape = self.make(Form::Boolean(self.semantics.is_static() && child.kind() == Kind::Block), &[]);
                Ok(self.make(Form::Call, &[shape, value]))
            }
            (Kind::Loop, Role::Body) => match self.run(child) {
                Ok(_) => Err(Stop::Exit(Exit::Continue, self.nothing())),
                stop => stop,
            },
            (Kind::Loop | Kind::If, Role::Condition) => {
                let holds = self.condition(child)?;
                Ok(self.make(Form::Boolean(holds), &[]))
            }
            _ => self.run(child),
        }
    }

    /// After code that may or may not have run, what it assigns to has no known value.
    pub fn forget_assigned(&mut self, code: Node) {
        for name in code.descendants().filter(|node| is_assigned(*node)) {
            if let Some(variable) = self.variables().variable(name) {
                let key = self.key(variable);
                self.path.values.remove(&key);
                self.path.holders.insert(key);
            }
        }
    }
}

/// Whether `child` is ordinary code that `parent` runs in some way, and so may be rewritten by itself.
fn is_block_of(parent: Node, child: Node) -> bool {
    match (parent.kind(), child.role()) {
        (_, Role::Body | Role::Then | Role::Else) | (Kind::Loop, Role::Condition) => true,
        (Kind::If, Role::Condition) => super::listed::is_listed(parent),
        // Such as Java's `finally` and its block.
        (Kind::Try, Role::None) => child.kind() == Kind::Block || child.children().any(|it| it.kind() == Kind::Block),
        (Kind::Case, Role::None) if matches!(child.kind(), Kind::If | Kind::Switch) => true,
        (_, Role::None) => matches!(child.kind(), Kind::Block | Kind::Loop | Kind::Case),
        _ => false,
    }
}

/// Its tokens and its shape, which in Python is a matter of indentation.
fn spelling(node: Node) -> String {
    let mut words: Vec<_> = node.words().collect();
    words.pop_if(|last| *last == ";");
    let mut text = words.join("\0");
    for inner in node.descendants() {
        let children = inner.children().count();
        text += &format!("\0{}/{children}", inner.native());
        // White space in a template is no token.
        let is_quoted = inner.text().trim_start_matches(char::is_alphabetic).starts_with(['"', '\'', '`']);
        if is_quoted || (children == 0 && inner.kind() == Kind::Other) {
            text += inner.text().trim_end_matches(';');
        }
    }
    text
}
