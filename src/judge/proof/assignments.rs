//! Assignments on the machine. Besides its value, a variable gives that value a type and a lifetime.

use super::machine::{Flow, FreshHold, Machine, Stop};
use super::terms::{Form, Term};
use super::variables::Variable;
use crate::syntax::rewrite::context;
use crate::syntax::tree::{Kind, Node, Role};

impl<'t> Machine<'_, 't> {
    /// A declaration or an assignment with a plain `=`.
    pub fn assign(&mut self, node: Node<'t>) -> Flow<'t> {
        let (targets, sources): (Vec<_>, Vec<_>) = (node.all(Role::Target).collect(), node.all(Role::Value).collect());
        if sources.is_empty() {
            return self.declare(node);
        }
        let held = self.path.held;
        let mut places = Vec::new();
        if !self.semantics.assigns_value_first && node.kind() == Kind::Assign {
            places = targets.iter().map(|target| self.place(*target)).collect::<Flow<Vec<_>>>()?;
        }
        let values = sources.iter().map(|source| self.run(*source)).collect::<Flow<Vec<_>>>()?;
        if node.kind() == Kind::Declare && self.semantics.drops_values {
            self.path.held = held;
        }
        let mut result = values[0];
        for (index, target) in targets.iter().enumerate() {
            let value = if values.len() == targets.len() {
                self.with_default_type(sources[index], values[index])
            } else {
                self.make(Form::Nth(index), &values)
            };
            result = if let Some(variable) = self.variables().variable(*target) {
                self.bind(variable, value)?
            } else {
                let mut parts = match places.get(index) {
                    Some(place) => place.clone(),
                    None => self.place(*target)?,
                };
                parts.extend([value, self.keywords(node)]);
                let stored = self.effect(Form::Store, &parts);
                self.path.held += usize::from(node.kind() == Kind::Declare && self.semantics.drops_values);
                if self.semantics.is_static() { stored } else { value }
            };
        }
        Ok(if self.language.references().has_tail_values { self.nothing() } else { result })
    }

    /// A declaration without a value. A variable that is read before it gets one becomes a cell.
    fn declare(&mut self, declaration: Node<'t>) -> Flow<'t> {
        match declaration.get(Role::Target).and_then(|name| self.variables().variable(name)) {
            Some(variable) if !self.is_cell(variable) && !self.semantics.drops_values => {
                self.path.values.remove(&self.key(variable));
            }
            _ => {
                let parts = [self.keywords(declaration), self.unlisted(declaration)?];
                self.effect(Form::Store, &parts);
            }
        }
        Ok(self.nothing())
    }

    /// What a declaration says besides its targets and values: `let` or `const`, and a type that counts.
    fn keywords(&mut self, declaration: Node) -> Term {
        let group = declaration.parent().filter(|it| it.kind() == Kind::Declarations);
        let keyword = group.and_then(|it| it.words().next()).unwrap_or_default();
        let declared = self.enforced_type(context::written_type(declaration)).unwrap_or_default();
        self.literal(&format!("{keyword} {} {declared}", declaration.operator().replace(" ;", "")))
    }

    /// Works out the operands of a target, and returns what says where the value goes.
    fn place(&mut self, target: Node<'t>) -> Flow<'t, Vec<Term>> {
        let has_operands = super::listed::is_listed(target);
        Ok(match (target.kind(), target.get(Role::Name)) {
            (Kind::Name, _) if self.variables().variable(target).is_some() => Vec::new(),
            (Kind::Name, _) => vec![self.make(Form::Free(target.text().to_owned()), &[])],
            (Kind::Member, Some(name)) if has_operands => {
                vec![self.operand(target, Role::Object)?, self.make(Form::Member(name.text().to_owned()), &[])]
            }
            (Kind::Index, _) if has_operands => {
                vec![self.operand(target, Role::Object)?, self.operand(target, Role::Value)?]
            }
            _ => vec![self.unlisted(target)?],
        })
    }

    /// A constant, such as Go's `1`, has no type until it is assigned.
    fn with_default_type(&mut self, source: Node, value: Term) -> Term {
        if self.semantics.copies_values && !self.is_surely_typed(source) {
            return self.make(Form::Infer(String::new()), &[value]);
        }
        value
    }

    fn is_surely_typed(&self, node: Node) -> bool {
        let node = node.without_parentheses();
        match node.kind() {
            Kind::Call | Kind::New | Kind::Lambda | Kind::And | Kind::Or | Kind::Not | Kind::True | Kind::False => true,
            Kind::Name => self.variables().variable(node).is_some_and(|it| it.declaration.is_some()),
            Kind::Member | Kind::Index => node.get(Role::Object).is_some_and(|it| self.is_surely_typed(it)),
            // A shift has the type of its left side.
            Kind::Binary if node.has_token("<<") || node.has_token(">>") => {
                node.get(Role::Left).is_some_and(|it| self.is_surely_typed(it))
            }
            Kind::Binary | Kind::Unary => node.children().any(|it| self.is_surely_typed(it)),
            _ => false,
        }
    }

    /// Gives a parameter of the function itself its value.
    pub fn take_parameter(&mut self, variable: &Variable<'t>, value: Term) {
        let key = self.key(variable);
        self.path.holders.insert(key);
        if self.is_cell(variable) {
            let cell = self.cell(variable);
            self.effect(Form::Store, &[cell, value]);
            return;
        }
        self.path.values.insert(key, value);
        // In Rust another variable would take the value over.
        if variable.assignments == 1 && !self.semantics.drops_values {
            self.anchored.insert(value);
        }
    }

    /// Gives a variable a value, and returns what it then holds.
    pub fn bind(&mut self, variable: &Variable<'t>, value: Term) -> Flow<'t> {
        let value = self.with_type_of(variable, value)?;
        let key = self.key(variable);
        if self.is_cell(variable) {
            let declaration = variable.declaration.filter(|it| it.kind() == Kind::Declare);
            let keywords = match declaration {
                Some(declaration) => self.keywords(declaration),
                None => self.nothing(),
            };
            let cell = self.cell(variable);
            self.effect(Form::Store, &[cell, value, keywords]);
            self.path.held += usize::from(self.semantics.has_finalisers);
            return Ok(value);
        }
        self.path.values.insert(key, value);
        let was_holder = self.path.holders.contains(&key);
        if self.semantics.has_finalisers && (was_holder || !self.needs_no_holder(value)) {
            let (world_before, cell) = (self.path.world, self.cell(variable));
            let world_after = self.effect(Form::Hold, &[cell, value]);
            self.path.held += 1;
            self.path.holders.insert(key);
            if !was_holder {
                self.path.fresh_hold = Some(FreshHold { value, world_before, world_after });
            }
        }
        Ok(value)
    }

    /// Whether it makes no difference how long a variable keeps `value`.
    pub fn needs_no_holder(&self, value: Term) -> bool {
        self.is_plain(value)
            || self.anchored.contains(&value)
            || self.type_of(value).is_some_and(|it| it.starts_with('&'))
    }

    /// `value` leaves its function. If a variable has only just got it, that variable was needless.
    pub fn hand_back(&mut self, value: Term) {
        if let Some(hold) = self.path.fresh_hold.take()
            && (hold.value, hold.world_after) == (value, self.path.world)
        {
            self.path.world = hold.world_before;
        }
    }

    fn with_type_of(&mut self, variable: &Variable<'t>, value: Term) -> Flow<'t> {
        if !self.semantics.is_static() {
            return Ok(value);
        }
        let Some(declaration) = variable.declaration else { return Ok(value) };
        if let Some(declared) = self.enforced_type(context::written_type(declaration)) {
            return self.convert(value, declared);
        }
        // The first value has decided a type that no rule knows, and the others are converted to it.
        if variable.assignments > 1 && !self.is_cell(variable) {
            return Err(Stop::NeedsCell(variable.name));
        }
        if variable.is_open {
            // Each mention, even one that never runs, may decide the type.
            return Ok(self.make(Form::Infer(variable.mentions.to_string()), &[value]));
        }
        let is_java_var = declaration.parent().is_some_and(|it| it.kind() == Kind::Declarations);
        if is_java_var && self.type_of(value).is_none() {
            return Ok(self.make(Form::Infer(String::new()), &[value]));
        }
        Ok(value)
    }
}
