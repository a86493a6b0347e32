//! Runs a function on symbols, along every path.
//!
//! The state of the world is a term too: each effect takes the one before it as a part, so that order is kept. Reading a
//! member or applying an operator is no effect, but it may fail, so what has been read counts until the next effect.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::terms::{Exit, Form, Term, Terms};
use super::variables::{Binding, Variables, is_assigned};
use crate::language::Language;
use crate::language::semantics::Semantics;
use crate::syntax::functions::Function;
use crate::syntax::tree::{Kind, Node, Role};

/// How many nodes may be evaluated for one function, over all its paths.
const FUEL: usize = 200_000;
/// The most decisions on one path, and the deepest nesting. Both bound the recursion.
const DEPTH: usize = 100;

/// A function, ready to run.
pub struct Routine<'t> {
    pub function: &'t Function<'t>,
    pub variables: Variables<'t>,
}

/// Why evaluation does not go on to the next node.
pub enum Stop<'t> {
    Exit(Exit, Term),
    /// The path has come to a condition that it has no answer for.
    Undecided(Term),
    /// This variable has to be a cell, and everything must be done again.
    NeedsCell(&'t str),
    GiveUp,
}

pub type Flow<'t, T = Term> = Result<T, Stop<'t>>;

/// The function that is being run, or a helper that has been inlined into it.
#[derive(Clone, Copy)]
pub struct Frame<'t> {
    pub routine: &'t Routine<'t>,
    /// Tells the variables of one inlined call from those of another.
    pub instance: usize,
    pub receiver: Term,
    /// Its `return` is the whole function's.
    pub is_last: bool,
}

#[derive(Clone)]
pub struct Path<'t> {
    pub frame: Frame<'t>,
    pub world: Term,
    reads: BTreeSet<Term>,
    values: HashMap<(usize, Binding), Term>,
    /// The declared types that convert what is assigned.
    types: HashMap<(usize, Binding), String>,
    pub answers: HashMap<Term, bool>,
}

pub struct Machine<'m, 't> {
    pub terms: &'m mut Terms,
    pub language: &'static Language,
    pub semantics: &'static Semantics,
    /// The functions that are inlined where they are called.
    pub helpers: &'m [&'t Routine<'t>],
    /// The `if` statements that both versions have. They are not split into paths.
    pub unchanged: &'m HashSet<&'t str>,
    pub path: Path<'t>,
    /// The helpers that are named, and could not be inlined there.
    pub escaped: HashSet<&'t str>,
    pub depth: usize,
    extra_cells: HashSet<&'t str>,
    cell_numbers: HashMap<(usize, Binding), usize>,
    fuel: usize,
}

/// What a function does, and which helpers it still depends on by name.
pub struct NormalForm<'t> {
    pub term: Term,
    pub escaped: HashSet<&'t str>,
}

/// `None` if the function is too large, or has something that cannot be followed, such as a `goto`.
pub fn normal_form<'t>(
    routine: &'t Routine<'t>,
    language: &'static Language,
    helpers: &[&'t Routine<'t>],
    unchanged: &HashSet<&'t str>,
    terms: &mut Terms,
) -> Option<NormalForm<'t>> {
    let start = Path {
        frame: Frame { routine, instance: 0, receiver: terms.make(Form::Receiver(0), &[]), is_last: true },
        world: terms.make(Form::Start(0), &[]),
        reads: BTreeSet::new(),
        values: HashMap::new(),
        types: HashMap::new(),
        answers: HashMap::new(),
    };
    let mut machine = Machine {
        terms,
        language,
        semantics: language.semantics(),
        helpers,
        unchanged,
        path: start.clone(),
        escaped: HashSet::new(),
        depth: 0,
        extra_cells: HashSet::new(),
        cell_numbers: HashMap::new(),
        fuel: FUEL,
    };
    loop {
        match machine.explore(start.clone(), &Machine::run_whole) {
            Ok(term) => return Some(NormalForm { term, escaped: machine.escaped }),
            Err(Stop::NeedsCell(name)) if machine.extra_cells.insert(name) => machine.cell_numbers.clear(),
            Err(_) => return None,
        }
    }
}

impl<'t> Machine<'_, 't> {
    fn run_whole(&mut self) -> Flow<'t> {
        let function = self.path.frame.routine.function;
        for (index, (parameter, name)) in parameters(function.node).into_iter().enumerate() {
            let value = self.make(Form::Parameter(index), &[]);
            match name {
                Some(name) if self.is_receiver(parameter, name) => self.bind(name, self.path.frame.receiver, None)?,
                Some(name) => self.bind(name, value, parameter.get(Role::Type))?,
                None => drop(self.opaque(parameter)?),
            }
        }
        self.run_body(function.node)
    }

    /// The tree of decisions that `run` makes from `start` on. It is run again for each answer to a condition.
    fn explore(&mut self, start: Path<'t>, run: &dyn Fn(&mut Self) -> Flow<'t>) -> Flow<'t> {
        self.path = start.clone();
        let (exit, value) = match run(self) {
            Ok(value) => (Exit::End, value),
            Err(Stop::Exit(Exit::Return, _)) if !start.frame.is_last => return Err(Stop::GiveUp),
            Err(Stop::Exit(exit, value)) => (exit, value),
            Err(Stop::Undecided(condition)) if start.answers.len() < DEPTH => {
                let (mut if_yes, mut if_no) = (start.clone(), start);
                if_yes.answers.insert(condition, true);
                if_no.answers.insert(condition, false);
                let (yes, no) = (self.explore(if_yes, run)?, self.explore(if_no, run)?);
                return Ok(if yes == no { yes } else { self.make(Form::Branch, &[condition, yes, no]) });
            }
            Err(Stop::Undecided(_)) => return Err(Stop::GiveUp),
            Err(other) => return Err(other),
        };
        let state = self.state();
        Ok(self.make(Form::Leaf(exit), &[state, value]))
    }

    /// The tree for code that may run any number of times, or not at all. `number` tells it from its siblings.
    pub fn region(&mut self, number: usize, run: &dyn Fn(&mut Self) -> Flow<'t>) -> Flow<'t> {
        let outer = self.path.clone();
        let world = self.make(Form::Start(number), &[outer.world]);
        let tree = self.explore(Path { world, reads: BTreeSet::new(), ..outer.clone() }, run);
        self.path = outer;
        tree
    }

    /// Does `work` one level deeper, while there is fuel.
    pub fn descend<T>(&mut self, work: impl FnOnce(&mut Self) -> Flow<'t, T>) -> Flow<'t, T> {
        if self.fuel == 0 || self.depth >= DEPTH {
            return Err(Stop::GiveUp);
        }
        self.fuel -= 1;
        self.depth += 1;
        let result = stacker::maybe_grow(256 << 10, 4 << 20, || work(self));
        self.depth -= 1;
        result
    }

    pub fn make(&mut self, form: Form, parts: &[Term]) -> Term {
        self.terms.make(form, parts)
    }

    pub fn literal(&mut self, text: &str) -> Term {
        self.make(Form::Literal(text.to_owned()), &[])
    }

    pub fn nothing(&mut self) -> Term {
        self.literal(&self.semantics.nothing)
    }

    fn state(&mut self) -> Term {
        let parts: Vec<_> = [self.path.world].into_iter().chain(std::mem::take(&mut self.path.reads)).collect();
        self.make(Form::Reads, &parts)
    }

    /// Something that may change anything. It stands for its own result too.
    pub fn effect(&mut self, form: Form, parts: &[Term]) -> Term {
        let state = self.state();
        self.path.world = self.make(form, &[&[state], parts].concat());
        self.path.world
    }

    /// Something that depends on the state, and changes nothing.
    pub fn look(&mut self, form: Form, parts: &[Term]) -> Term {
        self.make(form, &[&[self.path.world], parts].concat())
    }

    /// As `look`, for what may fail.
    pub fn read(&mut self, form: Form, parts: &[Term]) -> Term {
        let value = self.look(form, parts);
        self.path.reads.insert(value);
        value
    }

    pub fn variables(&self) -> &'t Variables<'t> {
        &self.path.frame.routine.variables
    }

    pub fn is_receiver(&self, parameter: Node, name: Node) -> bool {
        parameter.role() == Role::Object || self.language.references().is_self(name.text())
    }

    fn is_cell(&self, name: Node) -> bool {
        self.variables().cells.contains(name.text()) || self.extra_cells.contains(name.text())
    }

    /// Cells are numbered as they turn up, so that their names make no difference.
    pub fn cell(&mut self, binding: Binding) -> Term {
        let next = self.cell_numbers.len();
        let number = *self.cell_numbers.entry((self.path.frame.instance, binding)).or_insert(next);
        self.make(Form::Cell(number), &[])
    }

    pub fn load(&mut self, name: Node<'t>, binding: Binding) -> Flow<'t> {
        if self.is_cell(name) {
            let cell = self.cell(binding);
            return Ok(self.look(Form::Load, &[cell]));
        }
        self.path.values.get(&(self.path.frame.instance, binding)).copied().ok_or(Stop::NeedsCell(name.text()))
    }

    /// Gives the variable `name` a value. `declared` is its type, where that is written out.
    pub fn bind(&mut self, name: Node<'t>, mut value: Term, declared: Option<Node>) -> Flow<'t, ()> {
        let Some(binding) = self.variables().binding(name) else {
            if !self.language.references().is_self(name.text()) || is_assigned(name) {
                let place = self.make(Form::Free(name.text().to_owned()), &[]);
                self.effect(Form::Store, &[place, value]);
            }
            return Ok(());
        };
        let key = (self.path.frame.instance, binding);
        if let Some(declared) = declared.and_then(|declared| self.conversion(declared, value)) {
            self.path.types.insert(key, declared);
        }
        if let Some(declared) = self.path.types.get(&key) {
            value = self.convert(declared.clone(), value);
        }
        if self.is_cell(name) {
            let mut parts = vec![self.cell(binding), value];
            if let Some(declared) = declared.filter(|_| self.semantics.is_static()) {
                parts.push(self.spelled_type(declared));
            }
            self.effect(Form::Store, &parts);
        } else {
            self.path.values.insert(key, value);
        }
        Ok(())
    }

    /// Where assigning copies, a copy and its original are one term only for as long as neither is changed in place.
    pub fn check_copy(&self, name: Node<'t>, is_changed: bool) -> Flow<'t, ()> {
        let is_changed = is_changed || self.variables().changed_in_place.contains(name.text());
        if is_changed && !self.is_cell(name) { Err(Stop::NeedsCell(name.text())) } else { Ok(()) }
    }

    /// After code that may or may not have run, what it assigns to has no known value.
    pub fn forget_assigned(&mut self, code: Node) {
        for name in code.descendants().filter(|node| is_assigned(*node)) {
            if let Some(binding) = self.variables().binding(name) {
                self.path.values.remove(&(self.path.frame.instance, binding));
            }
        }
    }

    fn type_text(&self, declared: Node) -> String {
        self.semantics.with_usual_types(&declared.words().collect::<String>())
    }

    pub fn spelled_type(&mut self, declared: Node) -> Term {
        self.literal(&self.type_text(declared))
    }

    /// The declared type, if it may make another value of `value`.
    pub fn conversion(&self, declared: Node, value: Term) -> Option<String> {
        let text = self.type_text(declared);
        let is_number =
            matches!(self.terms.form(value), Form::Literal(it) if it.starts_with(|c: char| c.is_ascii_digit()));
        let is_inferred = self.semantics.converts_declared_types && declared.parent()?.kind() != Kind::Parameter;
        let converts = is_number || is_inferred || self.semantics.converting_types.contains(&text);
        (converts && self.semantics.is_static()).then_some(text)
    }

    pub fn convert(&mut self, to: String, value: Term) -> Term {
        let form = Form::Convert(to);
        if *self.terms.form(value) == form { value } else { self.make(form, &[value]) }
    }
}

/// Each parameter with its name, the receiver first. A pattern has no name, and Go's `a, b int` comes twice.
pub fn parameters(function: Node<'_>) -> Vec<(Node<'_>, Option<Node<'_>>)> {
    let mut listed = Vec::new();
    for parameter in function.all(Role::Object).chain(function.all(Role::Parameter)) {
        let names: Vec<_> = parameter.all(Role::Name).filter(|name| name.kind() == Kind::Name).collect();
        if names.is_empty() {
            listed.push((parameter, None));
        }
        listed.extend(names.into_iter().map(|name| (parameter, Some(name))));
    }
    listed
}
