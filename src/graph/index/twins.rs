//! Functions that are the same: token for token but for their own names, with each free name bound to the same thing.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::{File, Item, View, folder};
use crate::project::imports::Resolution;
use crate::syntax::rewrite::lines::line_start;
use crate::syntax::survey::{How, Kind, Level, Survey};
use crate::syntax::surveyor::{is_word, words};

/// They say who may call a function, and not what it does.
const ACCESS_WORDS: [&str; 8] = ["export", "pub", "crate", "(", ")", "private", "protected", "public"];

/// What a name stands for, in a form that can be compared between files.
#[derive(Clone, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub enum Meaning {
    /// By its path and its name. Without a name, the module itself.
    Defined(String, Option<String>),
    /// By the module that it comes from, and its name there.
    External(String, Option<String>),
    /// It is built in, or comes from the file or folder that is named.
    Unbound(String, String),
}

/// Equal for two functions that can stand in for each other.
#[derive(Eq, Hash, PartialEq)]
pub struct Fingerprint {
    language: &'static str,
    words: Vec<String>,
    meanings: BTreeSet<Meaning>,
}

impl Fingerprint {
    pub fn tokens(&self) -> usize {
        self.words.len()
    }
}

impl View<'_> {
    /// What the bare `name` means at the top of `file`.
    pub fn meaning(&self, file: &File, name: &str) -> Meaning {
        let table = file.table();
        let is_in_scope = |it: &&Item| {
            !matches!(it.kind, Kind::Export | Kind::Extension) && (it.level == Level::Module || table.members_in_scope)
        };
        let bindings: Vec<_> = self.definitions_in(file, name).iter().filter(is_in_scope).collect();
        let import = match bindings[..] {
            [only] if let Some(import) = &only.import => import,
            // The files of a Go package share their names.
            _ if table.packages_are_folders && !table.members_in_scope => {
                return Meaning::Unbound(folder(&file.path).to_owned(), name.to_owned());
            }
            [] => {
                let may_inherit = table.members_in_scope
                    && name.starts_with(char::is_lowercase)
                    && file.items().any(|it| !it.bases.is_empty());
                let is_local = file.has_glob || may_inherit;
                let scope = if is_local {
                    &file.path
                } else if table.packages_are_folders {
                    folder(&file.path)
                } else {
                    ""
                };
                return Meaning::Unbound(scope.to_owned(), name.to_owned());
            }
            _ => return Meaning::Defined(file.path.clone(), Some(name.to_owned())),
        };
        let is_relative =
            import.module.starts_with('.') || ["self", "super"].iter().any(|it| import.module.starts_with(it));
        match &*self.resolve(file, &import.module) {
            Resolution::Files(paths) => Meaning::Defined(paths.join("\n"), import.name.clone()),
            Resolution::External | Resolution::Unresolved if is_relative => {
                Meaning::Unbound(file.path.clone(), name.to_owned())
            }
            Resolution::External | Resolution::Unresolved => {
                Meaning::External(import.module.clone(), import.name.clone())
            }
        }
    }

    /// One for each of `functions`, which are of one file. `None` for one that has state or an identity of its own.
    pub fn fingerprints(&self, functions: &[Item]) -> Vec<Option<Fingerprint>> {
        let Some(survey) = functions.first().map(|it| it.file.in_full()) else { return Vec::new() };
        let is_local = |binding: usize| survey.definitions[binding].level == Level::Local;
        let uses = survey.uses.iter().filter(|it| matches!(it.how, How::Name(Some(binding)) if is_local(binding)));
        let declared = survey.definitions.iter().filter(|it| it.level == Level::Local && it.kind != Kind::Import);
        let locals = uses.map(|it| it.at).chain(declared.map(|it| it.at)).collect();
        functions.iter().map(|function| self.fingerprint(*function, &locals)).collect()
    }

    /// `locals` are the offsets at which the file names a local variable.
    fn fingerprint(&self, function: Item, locals: &HashSet<usize>) -> Option<Fingerprint> {
        let (file, survey, language) = (function.file, function.file.in_full(), function.file.language?);
        let (semantics, tokens) = (language.semantics(), survey.tokens_in(&function.extent));
        let name = survey.tokens_in(&(function.at..function.extent.end)).start;
        let all: Vec<_> = (name..tokens.end).map(|token| survey.token(token)).collect();
        let head = &all[..all.iter().position(|word| *word == ")")?];
        let has_shared_default = semantics.names_arguments
            && head.windows(2).any(|it| matches!(it, ["=", "[" | "{"] | [_, "("] if it[0] != all[0]));
        if !is_function(function, &all) || !function.marks.is_empty() || has_shared_default || all.contains(&"static") {
            return None;
        }
        let fixed = fixed_names(survey, name..tokens.end, locals, if semantics.names_arguments { head } else { &[] });
        let (mut spelled, mut numbers, mut meanings) = (Vec::new(), HashMap::new(), BTreeSet::new());
        let column = |at: usize| at - line_start(&survey.text, at);
        for token in tokens.clone() {
            let (word, at) = (survey.token(token), survey.tokens[token].start);
            let follows_dot = token > 0 && survey.token(token - 1) == ".";
            let is_last_comma = word == "," && token + 1 < tokens.end && matches!(survey.token(token + 1), "}" | "]");
            if is_last_comma || (token < name && ACCESS_WORDS.contains(&word)) {
                continue;
            }
            if language.family().table.cutting.empty_block.is_some()
                && survey.text[at - column(at)..at].trim().is_empty()
            {
                spelled.push(" ".repeat(column(at)));
            }
            if locals.contains(&at) && !fixed.contains(word) {
                let next = numbers.len();
                spelled.push(format!("#{}", numbers.entry(word).or_insert(next)));
            } else if word == function.name
                && !follows_dot
                && (token == name || all.get(token.saturating_sub(name) + 1) == Some(&"("))
            {
                spelled.push("#".to_owned());
            } else {
                spelled.push(
                    crate::syntax::rewrite::literal::unquoted(word)
                        .filter(|_| !semantics.is_static())
                        .map_or_else(|| word.to_owned(), |text| format!("\"{text}\"")),
                );
                let is_free = !follows_dot && !locals.contains(&at);
                for name in names_in(word).filter(|_| is_free) {
                    if semantics.situated.iter().any(|it| it == name) {
                        meanings.insert(Meaning::Defined(file.path.clone(), None));
                    } else if !self.definitions(name).is_empty() || file.has_glob || !file.uses_of(name).is_empty() {
                        meanings.insert(self.meaning(file, name));
                    }
                }
            }
        }
        Some(Fingerprint { language: language.name(), words: spelled, meanings })
    }
}

/// A token that is a name, or the names in the braces of a string.
fn names_in(token: &str) -> impl Iterator<Item = &str> {
    words(token)
        .filter(move |(at, name)| name.len() == token.len() || token[..*at].ends_with('{'))
        .map(|(_, name)| name)
}

/// `words` start at its name. A variable counts if it holds nothing but a function.
fn is_function(item: Item, words: &[&str]) -> bool {
    let mut depth = 0;
    let is_arrow = words.iter().any(|word| {
        depth += i32::from(matches!(*word, "(" | "[" | "{")) - i32::from(matches!(*word, ")" | "]" | "}"));
        depth == 0 && *word == "=>"
    });
    let holds_function = words.get(1) == Some(&"=") && (is_arrow || words.get(2) == Some(&"function"));
    !item.effect && (item.kind == Kind::Function || (item.kind == Kind::Variable && holds_function))
}

/// The names that are more than a variable's: they also stand as a key, in a string, or in `parameters`.
fn fixed_names<'s>(
    survey: &'s Survey,
    tokens: std::ops::Range<usize>,
    locals: &HashSet<usize>,
    parameters: &[&'s str],
) -> HashSet<&'s str> {
    let (mut fixed, mut brackets) = (HashSet::from_iter(parameters.iter().copied()), Vec::new());
    for token in tokens.start + 1..tokens.end {
        let (word, previous) = (survey.token(token), survey.token(token - 1));
        match word {
            "(" | "[" | "{" => brackets.push(word),
            ")" | "]" | "}" => drop(brackets.pop()),
            _ if !word.chars().all(is_word) => fixed.extend(names_in(word)),
            _ => {
                let next = if token + 1 < tokens.end { survey.token(token + 1) } else { "" };
                let is_shorthand =
                    brackets.last() == Some(&"{") && matches!(previous, "{" | ",") && matches!(next, "}" | "," | "=");
                if previous != "." && (is_shorthand || !locals.contains(&survey.tokens[token].start)) {
                    fixed.insert(word);
                }
            }
        }
    }
    fixed
}
