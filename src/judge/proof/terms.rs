//! The normal form of a function: a tree of decisions, whose leaves say what has happened and how the function ends.

use std::collections::HashMap;

/// Two terms from one `Terms` are equal exactly if their forms and their parts are.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub struct Term(usize);

#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub enum Form {
    Literal(String),
    Boolean(bool),
    /// A name from outside the function.
    Free(String),
    /// By its place, and with its type where the compiler enforces that.
    Parameter(usize, Option<String>),
    /// `self` or `this`, by the depth of the function that has it.
    Receiver(usize),
    /// A variable that is no plain value, as a loop or a closure changes it.
    Cell(usize),
    /// The state of everything when a function or a part of it starts.
    Start(usize),
    /// How many values are being kept alive by variables and temporaries.
    Held(usize),
    Load,
    Store,
    /// A variable starts to keep a value alive.
    Hold,
    /// A value is used up, or outlives the variables of its block.
    Drop,
    /// A read that the language may put off until the calls beside it are done.
    Unordered,
    /// The value of this type that the part becomes.
    Convert(String),
    /// The part, with a type that the compiler works out from this text.
    Infer(String),
    /// One of the values of a call that has several.
    Nth(usize),
    Member(String),
    Operator(String),
    Call,
    /// Whether the part counts as true.
    Truth,
    /// A node that no rule looks into, by its parser's number.
    Native(u16),
    /// A condition, and the trees for yes and no.
    Branch,
    /// A state, and a value.
    Leaf(Exit),
}

/// How a path leaves the code.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub enum Exit {
    End,
    Return,
    Throw,
    Break,
    Continue,
}

#[derive(Default)]
pub struct Terms {
    numbers: HashMap<(Form, Vec<Term>), Term>,
    forms: Vec<Form>,
}

impl Terms {
    pub fn make(&mut self, form: Form, parts: &[Term]) -> Term {
        *self.numbers.entry((form.clone(), parts.to_vec())).or_insert_with(|| {
            self.forms.push(form);
            Term(self.forms.len() - 1)
        })
    }

    pub fn form(&self, term: Term) -> &Form {
        &self.forms[term.0]
    }
}
