//! Why an edge is there that no name accounts for.

use xxhash_rust::xxh3::xxh3_64;

use crate::graph::index::File;

pub struct Hold {
    pub cause: Cause,
    /// For a person, as "the runtime calls it".
    pub reason: String,
    pub guess: Option<Guess>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cause {
    /// The definition itself shows that it is called: by a decorator, its name or its trait.
    Caller,
    /// Code outside the project gets hold of its object or its module.
    Outside,
    /// It may be there for an interface, and then the compiler would miss it.
    Interface,
    /// Declaring it runs code.
    Effect,
    /// A glob or a computed name may load the file.
    Pattern,
    /// The file looks like a program that is run by hand.
    Script,
    /// So much of its package is not reached that an entry point must be missing.
    NoEntryPoint,
}

/// What makes a hold a doubt that the user can dismiss.
#[derive(Clone)]
pub struct Guess {
    pub id: String,
    pub path: String,
    /// `None` for that of the use which the edge stands for.
    pub line: Option<u32>,
    /// It ends the sentence "These lines stay because …".
    pub reason: String,
}

impl Hold {
    pub(super) fn sure(cause: Cause, reason: impl Into<String>) -> Hold {
        Hold { cause, reason: reason.into(), guess: None }
    }

    pub(super) fn guessed(cause: Cause, guess: Guess) -> Hold {
        Hold { cause, reason: guess.reason.clone(), guess: Some(guess) }
    }
}

impl Guess {
    /// `key` tells it from all others, and holds nothing that changes with other code, such as a line.
    pub fn new(key: &[&str], path: &str, line: Option<u32>, reason: String) -> Guess {
        let id = format!("{:012x}", xxh3_64(key.join("\n").as_bytes()) >> 16);
        Guess { id, path: path.to_owned(), line, reason }
    }

    /// That the words and paths in the strings of `file` mean the code that is called so.
    pub fn of_text(file: &File) -> Guess {
        let what = if file.language.is_some() { "a string in " } else { "" };
        Guess::new(&["text", &file.path], &file.path, None, format!("{what}{} may name it", file.path))
    }
}
