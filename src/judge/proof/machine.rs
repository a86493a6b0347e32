//! Runs a function on symbols, along every path.
//!
//! The state of the world is a term too. Whatever may run code, fail or see a change is an *effect*: a call, but also the
//! read of a member or a global, and an operator on a value of unknown type. Each effect has the one before it as a part,
//! so none can move, go, or happen twice.

use std::collections::{HashMap, HashSet};

use super::terms::{Exit, Form, Term, Terms};
use super::variables::{Binding, Variable, Variables};
use crate::syntax::functions::Function;
use crate::syntax::tables::Language;
use crate::syntax::tables::semantics::Semantics;
use crate::syntax::tree::{Kind, Node, Role};

/// How many nodes may be evaluated for one function, over all its paths.
const FUEL: usize = 50_000;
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

/// A variable of one frame: the frame's instance, and the variable's binding.
pub type Key = (usize, Binding);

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

/// A variable has just been given a value to keep alive. That makes no difference if the value is returned next.
#[derive(Clone, Copy)]
pub struct FreshHold {
    pub value: Term,
    pub world_before: Term,
    pub world_after: Term,
}

#[derive(Clone)]
pub struct Path<'t> {
    pub frame: Frame<'t>,
    pub world: Term,
    pub values: HashMap<Key, Term>,
    /// The variables that may be keeping a value alive.
    pub holders: HashSet<Key>,
    /// How many variables and temporaries keep a value alive. They let go in reverse order, so the number says which.
    pub held: usize,
    pub fresh_hold: Option<FreshHold>,
    pub answers: HashMap<Term, bool>,
    /// The value whose truth was last asked for, and that effect.
    pub last_test: Option<(Term, Term)>,
    /// It is in code that may run more than once.
    pub is_in_region: bool,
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
    /// The values that live as long as the function does, whichever other variables hold them.
    pub anchored: HashSet<Term>,
    depth: usize,
    extra_cells: HashSet<&'t str>,
    cell_numbers: HashMap<Key, usize>,
    fuel: usize,
}

/// What a function does, and which helpers it still depends on by name.
pub struct NormalForm<'t> {
    pub term: Term,
    pub escaped: HashSet<&'t str>,
}

/// `None` if the function is too large, or has something that cannot be followed.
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
        values: HashMap::new(),
        holders: HashSet::new(),
        held: 0,
        fresh_hold: None,
        answers: HashMap::new(),
        last_test: None,
        is_in_region: false,
    };
    let mut machine = Machine {
        terms,
        language,
        semantics: language.semantics(),
        helpers,
        unchanged,
        path: start.clone(),
        escaped: HashSet::new(),
        anchored: HashSet::new(),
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
            let Some(variable) = name.and_then(|name| self.variables().variable(name)) else {
                if !name.is_some_and(|name| self.is_receiver(parameter, name)) {
                    self.unlisted(parameter)?;
                }
                continue;
            };
            let value = if name.is_some_and(|name| self.is_receiver(parameter, name)) {
                self.path.frame.receiver
            } else {
                // The type of `...int` or of Java's `int a[]` is not the one that is written.
                let is_plain = parameter.kind() == Kind::Parameter && !parameter.text().ends_with(']');
                let declared = if is_plain { self.enforced_type(parameter.get(Role::Type)) } else { None };
                self.make(Form::Parameter(index, declared), &[])
            };
            self.take_parameter(variable, value);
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
        Ok(self.make(Form::Leaf(exit), &[self.path.world, value]))
    }

    /// The tree for code that may run any number of times, or not at all. `number` tells it from its siblings.
    pub fn region(&mut self, number: usize, run: &dyn Fn(&mut Self) -> Flow<'t>) -> Flow<'t> {
        let outer = self.path.clone();
        let world = self.make(Form::Start(number), &[outer.world]);
        let tree = self.explore(Path { world, is_in_region: true, ..outer.clone() }, run);
        self.path = outer;
        tree
    }

    pub fn spend(&mut self, nodes: usize) -> Flow<'t, ()> {
        self.fuel = self.fuel.checked_sub(nodes).ok_or(Stop::GiveUp)?;
        Ok(())
    }

    /// Does `work` one level deeper, while there is fuel.
    pub fn descend<T>(&mut self, work: impl FnOnce(&mut Self) -> Flow<'t, T>) -> Flow<'t, T> {
        if self.depth >= DEPTH {
            return Err(Stop::GiveUp);
        }
        self.spend(1)?;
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

    /// Something that may see or change anything. It stands for its own result too.
    pub fn effect(&mut self, form: Form, parts: &[Term]) -> Term {
        let held = self.make(Form::Held(self.path.held), &[]);
        self.path.world = self.make(form, &[&[self.path.world, held], parts].concat());
        self.path.world
    }

    pub fn variables(&self) -> &'t Variables<'t> {
        &self.path.frame.routine.variables
    }

    pub fn is_receiver(&self, parameter: Node, name: Node) -> bool {
        let is_first = parameter.parent().and_then(|function| function.get(Role::Parameter)) == Some(parameter);
        parameter.role() == Role::Object || (is_first && self.language.references().is_self(name.text()))
    }

    pub fn key(&self, variable: &Variable) -> Key {
        (self.path.frame.instance, variable.binding)
    }

    pub fn is_cell(&self, variable: &Variable) -> bool {
        self.variables().cells.contains(variable.name) || self.extra_cells.contains(variable.name)
    }

    /// Cells are numbered as they turn up, so that their names make no difference, unless a string holds the name.
    pub fn cell(&mut self, variable: &Variable) -> Term {
        let (key, next) = (self.key(variable), self.cell_numbers.len());
        let number = *self.cell_numbers.entry(key).or_insert(next);
        let name = self.literal(if variable.is_quoted { variable.name } else { "" });
        self.make(Form::Cell(number), &[name])
    }

    /// The value of a variable that is no cell.
    pub fn value_of(&self, variable: &Variable<'t>) -> Flow<'t> {
        self.path.values.get(&self.key(variable)).copied().ok_or(Stop::NeedsCell(variable.name))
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
