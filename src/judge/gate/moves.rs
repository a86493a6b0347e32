//! Untested code needs no evidence if it only moves, to a place that runs whenever its old one did.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use crate::graph::index::{File, Item};
use crate::judge::revision::{Revision, Side};
use crate::syntax::survey::{How, Kind, Level, Span};

/// A function by its name, or the top level of a file by its path.
type Home<'a> = &'a str;

pub struct Moves<'a> {
    revisions: &'a [Revision],
    /// By the path and the span of old code.
    answers: HashMap<(&'a str, Span), bool>,
    /// The copies that already stand for some old code, by their path and first token.
    taken: HashSet<(&'a str, usize)>,
}

/// The innermost named function around `at`. A top-level variable counts, as in `const f = () => …`.
fn function_at(file: &File, at: usize) -> Option<Item<'_>> {
    let is_named =
        |item: &Item| item.kind == Kind::Function || (item.kind == Kind::Variable && item.level == Level::Module);
    file.items().filter(|item| is_named(item) && item.extent.contains(&at)).last()
}

fn home_at(file: &File, at: usize) -> Home<'_> {
    function_at(file, at).map_or(&file.path, |function| &function.get().name)
}

fn callers<'a>(sides: impl Iterator<Item = &'a Side>, name: &str) -> Vec<Home<'a>> {
    let mut callers = Vec::new();
    for side in sides {
        callers.extend(side.file.uses_of(name).iter().map(|mention| home_at(&side.file, mention.at)));
    }
    callers.retain(|caller| *caller != name);
    callers
}

impl<'a> Moves<'a> {
    pub fn new(revisions: &'a [Revision]) -> Self {
        Moves { revisions, answers: HashMap::new(), taken: HashSet::new() }
    }

    /// Whether `code` stands anew where it still runs, with at most its local names changed.
    pub fn has_moved(&mut self, old: &'a Side, code: &Span) -> bool {
        let key = (old.file.path.as_str(), code.clone());
        if let Some(answer) = self.answers.get(&key) {
            return *answer;
        }
        let answer = self.take_copy(old, code);
        self.answers.insert(key, answer);
        answer
    }

    /// The function that held the code; and its callers, if it has been folded into them.
    fn homes(&self, old: &'a Side, code: &Span) -> Vec<Home<'a>> {
        let mut homes = vec![home_at(&old.file, code.start)];
        if let Some(folded) = function_at(&old.file, code.start).filter(|function| old.lone[function.index]) {
            homes.extend(callers(self.revisions.iter().map(|it| &it.old), &folded.name));
        }
        homes
    }

    fn take_copy(&mut self, old: &'a Side, code: &Span) -> bool {
        let homes = self.homes(old, code);
        for Revision { new, .. } in self.revisions {
            for copy in copies(old, code, new) {
                let place = home_at(&new.file, new.survey().tokens[copy].start);
                // A helper serves all who call it. A copy in line stands for one deletion.
                let serves = if homes.contains(&place) {
                    self.taken.insert((&new.file.path, copy))
                } else {
                    callers(self.revisions.iter().map(|it| &it.new), place).iter().any(|it| homes.contains(it))
                };
                if serves {
                    return true;
                }
            }
        }
        false
    }
}

/// The tokens of `code` that must reappear. A wrapper's `return` does not move with its value.
fn moving_tokens(old: &Side, code: &Span) -> Range<usize> {
    let survey = old.survey();
    let mut tokens = survey.tokens_in(code);
    if tokens.len() > 2 {
        tokens.start += usize::from(survey.token(tokens.start) == "return");
        tokens.end -= usize::from(survey.token(tokens.end - 1) == ";");
    }
    tokens
}

/// The first token of each new, reachable copy of `code`.
fn copies(old: &Side, code: &Span, new: &Side) -> Vec<usize> {
    let (from, to, tokens) = (old.survey(), new.survey(), moving_tokens(old, code));
    if !from.parsed || tokens.is_empty() {
        return Vec::new();
    }
    let is_local = |token: usize| {
        let at = from.tokens[token].start;
        old.file.uses_of(from.token(token)).iter().any(|it| {
            it.at == at && matches!(it.how, How::Name(Some(binding)) if from.definitions[binding].level == Level::Local)
        })
    };
    let removed = old.partners[tokens.clone()].iter().filter(|it| it.is_none()).count();
    let is_copy = |&start: &usize| {
        let mut renamed = HashMap::new();
        let is_same = tokens.clone().zip(start..).all(|(a, b)| match (from.token(a), to.token(b)) {
            (before, after) if before == after && !renamed.contains_key(before) => true,
            (before, after) => is_local(a) && *renamed.entry(before).or_insert(after) == after,
        });
        // Some of its tokens may have been paired with the call that it replaces.
        is_same
            && new.partners[start..start + tokens.len()].iter().filter(|it| it.is_none()).count() > removed / 2
            && !to.is_unreachable(to.tokens[start].start)
    };
    (0..(to.tokens.len() + 1).saturating_sub(tokens.len())).filter(is_copy).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const GUARD: &str = "if u is None:\n        raise KeyError(u)";

    /// For each guard in the old text, whether it counts as moved.
    fn moved(old: &str, new: &str) -> Vec<bool> {
        let [old, new] = [old, new].map(|text| text.replace("GUARD", GUARD));
        let revisions = [Revision::of("m.py", &old, &new)];
        let mut moves = Moves::new(&revisions);
        old.match_indices(GUARD).map(|(at, _)| moves.has_moved(&revisions[0].old, &(at..at + GUARD.len()))).collect()
    }

    #[test]
    fn a_helper_serves_only_those_who_call_it() {
        let old = "def a(u):\n    GUARD\n    return 1\ndef b(u):\n    GUARD\n    return 2\n";
        let new = "def a(u):\n    _c(u)\n    return 1\ndef b(u):\n    return 2\ndef _c(u):\n    GUARD\n";
        assert_eq!(moved(old, new), [true, false]);
    }

    #[test]
    fn one_arrow_function_lends_nothing_to_another() {
        let guard = "if (!u) throw new Error(u);";
        let old = format!("const a = (u) => {{\n  {guard}\n  return 1;\n}};\nconst b = (u) => {{\n  return 2;\n}};\n");
        let new = format!("const a = (u) => {{\n  return 1;\n}};\nconst b = (u) => {{\n  {guard}\n  return 2;\n}};\n");
        let revisions = [Revision::of("m.js", &old, &new)];
        let at = old.find(guard).unwrap();
        assert!(!Moves::new(&revisions).has_moved(&revisions[0].old, &(at..at + guard.len())));
    }

    #[test]
    fn a_function_can_be_folded_into_its_caller_and_into_no_other() {
        let old = "def _c(u):\n    GUARD\ndef a(u):\n    _c(u)\n    return 1\ndef b(u):\n    return 2\n";
        assert_eq!(moved(old, "def a(u):\n    GUARD\n    return 1\ndef b(u):\n    return 2\n"), [true]);
        assert_eq!(moved(old, "def a(u):\n    return 1\ndef b(u):\n    GUARD\n    return 2\n"), [false]);
    }
}
