//! What expressions give, and where their values go. The graph takes types and escapes from these.

use serde::{Deserialize, Serialize};

/// The place of a name in its file, by which its use is found.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd, Serialize, Deserialize)]
pub struct Word {
    pub at: u32,
    pub length: u32,
}

impl Word {
    pub fn new(name: &str, at: usize) -> Word {
        Word { at: at as u32, length: name.len() as u32 }
    }

    pub fn span(self) -> std::ops::Range<usize> {
        self.at as usize..(self.at + self.length) as usize
    }
}

/// What an expression gives, as far as its form says.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Value {
    #[default]
    Unknown,
    /// A literal string, number or collection.
    BuiltIn,
    /// `None` or `null`, which has no members.
    Nothing,
    /// The object of the class around it.
    This,
    /// That object, as its base classes see it.
    Super,
    /// What a name or a member means: `cart` or `shop.cart`.
    Read(Word),
    /// The result of calling that, or of making one: `load()`, `new Cart()` or `Cart{}`.
    Call(Word),
}

impl Value {
    pub fn called(self) -> Value {
        match self {
            Value::Read(word) => Value::Call(word),
            _ => Value::Unknown,
        }
    }
}

/// Something that can hold an object. A collection counts as holding its elements.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd, Serialize, Deserialize)]
pub enum Holder {
    /// A name or a member, where it is read or written.
    Use(Word),
    /// What stands before the dot of this member.
    Receiver(Word),
    /// By index: a variable, what a function returns, or `this` in a class.
    Definition(u32),
    /// What the function of this index is given, at a position or at any.
    Parameter(u32, Option<u8>),
    /// The value of one assignment or argument.
    Junction(u32),
    /// What the file exports without a name.
    Exports,
}

#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd, Serialize, Deserialize)]
pub struct Flow {
    pub from: Holder,
    pub to: Holder,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Argument {
    pub junction: Holder,
    pub callee: Value,
    /// `None` for one that is named or spread.
    pub position: Option<u8>,
    pub at: u32,
}

/// The flows of one file.
#[derive(Default, Serialize, Deserialize)]
pub struct Flows {
    /// Sorted.
    pub steps: Vec<Flow>,
    /// In the order of their junctions.
    pub arguments: Vec<Argument>,
}

impl Flows {
    /// The steps from `first` and from the holders that sort after it.
    pub fn from(&self, first: Holder) -> &[Flow] {
        &self.steps[self.steps.partition_point(|flow| flow.from < first)..]
    }

    pub fn argument(&self, junction: Holder) -> Option<&Argument> {
        let index = self.arguments.binary_search_by_key(&junction, |it| it.junction).ok()?;
        Some(&self.arguments[index])
    }
}
