//! Tells the differences that are written in the code from those that a made-up value may have caused.
//!
//! Say no test runs a function, and both versions take the same way through it on made-up objects. If one then calls
//! `run("pnpm add")` and the other `run("pnpm install")`, they differ whatever the real objects are.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value as Json;

use super::comparison::{Audience, Deed, Gap};
use super::episode::{Call, CallKind, Episode, Outcome};
use super::likeness::{Context, Likeness, words};
use super::marks::{Mark, route};
use super::region::{Region, Subject, Version, called_names};
use super::variations::is_built_in_method;

/// How a stand-in shows within a text.
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| Regex::new("<[^<>]*>").expect("the pattern is valid"));

pub struct Certainty<'a> {
    context: &'a Context,
    marks: &'a [Vec<Mark>; 2],
    changed_functions: HashSet<&'a str>,
    /// The words on the changed lines.
    near_words: &'a HashSet<&'a str>,
    /// No other changed code is around the function, to make up for what it does otherwise now.
    stands_alone: bool,
}

fn stands_alone(region: &Region, subject: &Subject) -> bool {
    let surroundings = |version: Version| {
        let own = region.subject(version, subject.number)?;
        let outermost = std::iter::successors(Some(own), |it| region.subject(version, it.outer?)).last()?;
        let rest: String = outermost.node.text().replace(own.node.text(), "").split_whitespace().collect();
        let mut others = region.changed(version).filter(|it| it.number != outermost.number);
        let has_changed_caller = others.any(|it| called_names(it.body).any(|(_, name)| name == outermost.name));
        if has_changed_caller { None } else { Some(rest) }
    };
    let old = surroundings(Version::Old);
    old.is_some() && old == surroundings(Version::New)
}

/// Where a value goes.
#[derive(Clone, Copy, PartialEq)]
enum Receiver {
    /// Code that has not changed, for which a key more or less counts.
    Callee,
    /// Code that may have changed with the shape of what it gets.
    Caller,
}

impl<'a> Certainty<'a> {
    pub fn new(
        context: &'a Context,
        region: &'a Region<'a>,
        marks: &'a [Vec<Mark>; 2],
        subject: &Subject,
        near_words: &'a HashSet<&'a str>,
    ) -> Self {
        let changed_functions = Version::BOTH.into_iter().flat_map(|it| region.changed(it)).map(|it| it.name).collect();
        Certainty { context, marks, changed_functions, near_words, stands_alone: stands_alone(region, subject) }
    }

    /// The first difference between two runs, if it is there in every world that leads the same way.
    pub fn written_gap(&self, old: &Episode, new: &Episode) -> Option<Gap> {
        let context = self.context;
        // A stand-in for changed code does not show what that has taken over.
        let is_changed = |call: &Call| {
            self.changed_functions.contains(call.method())
                || words(&call.callee).next().is_some_and(|it| context.changed_variables.contains(it))
        };
        if !self.stands_alone
            || route(&self.marks[0], &old.marks) != route(&self.marks[1], &new.marks)
            || old.calls.iter().chain(&new.calls).any(is_changed)
        {
            return None;
        }
        let outcomes = context.compare_outcomes(old, new, Audience::Project);
        let gap = context.compare_calls(old, new).or(outcomes.clone())?;
        let is_written = match (&gap.old, &gap.new) {
            _ if gap.likeness != Likeness::Different => false,
            (Deed::Calls(before), Deed::Calls(after)) => match (&before[..], &after[..]) {
                ([a], [b]) => !may_only_compute(a) && self.differ(&a.arguments, &b.arguments, Receiver::Callee),
                ([], lone) | (lone, []) => {
                    lone.iter().any(|it| it.callee != "await")
                        && outcomes.is_none()
                        && context.compare_writes(old, new, true).is_empty()
                }
                _ => false,
            },
            (Deed::Ends(Outcome::Returns(a)), Deed::Ends(Outcome::Returns(b)))
            | (Deed::Ends(Outcome::Throws(a)), Deed::Ends(Outcome::Throws(b))) => self.differ(a, b, Receiver::Caller),
            _ => false,
        };
        if is_written { Some(gap) } else { None }
    }

    /// Whether two values differ in a part that no stand-in has given.
    fn differ(&self, old: &Json, new: &Json, receiver: Receiver) -> bool {
        let is_spelled =
            |value: &Json| self.near_words.iter().any(|word| word.eq_ignore_ascii_case(&value.to_string()));
        match (old, new) {
            (Json::String(a), Json::String(b)) => {
                let [one, other] = [a, b].map(|text| PLACEHOLDER.find_iter(text).map(|it| it.as_str()));
                self.context.compare(old, new) == Likeness::Different && one.eq(other)
            }
            (Json::Number(_), Json::Number(_)) | (Json::Bool(_), Json::Bool(_)) => {
                old != new && is_spelled(old) && is_spelled(new)
            }
            (Json::Array(a), Json::Array(b)) if a.len() == b.len() => {
                a.iter().zip(b).any(|(a, b)| self.differ(a, b, receiver))
            }
            (Json::Array(a), Json::Array(b)) => receiver == Receiver::Callee && (a.starts_with(b) || b.starts_with(a)),
            (Json::Object(a), Json::Object(b)) => {
                // A spread stand-in has one key for all that it may hold.
                let is_lone_spread =
                    |key: &String| key.starts_with("all of ") && a.contains_key(key) != b.contains_key(key);
                if a.keys().chain(b.keys()).any(|key| key == "$is" || key == "$code" || is_lone_spread(key)) {
                    return false;
                }
                let is_lone = |(key, value): (&String, &Json)| {
                    a.contains_key(key) != b.contains_key(key) && value["$code"] != "undefined"
                };
                (receiver == Receiver::Callee && a.iter().chain(b).any(is_lone))
                    || a.iter().any(|(key, value)| b.get(key).is_some_and(|it| self.differ(value, it, receiver)))
            }
            _ => false,
        }
    }
}

/// `text.split(",", 1)[0]` is `text.split(",")[0]`, which a stand-in for `text` does not know.
fn may_only_compute(call: &Call) -> bool {
    call.kind != CallKind::Command && call.callee.contains('.') && is_built_in_method(call.method())
}
