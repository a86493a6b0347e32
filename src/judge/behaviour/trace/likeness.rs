//! How sure it is that two values differ in a way that someone could see.

use std::collections::HashSet;

use serde_json::{Map, Value as Json};

use super::noise::{is_noise, is_same_text};

#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub enum Likeness {
    Same,
    /// They are not the same, and that may not matter: a private field, a copy, another route to the same end.
    Unclear,
    Different,
}

use Likeness::{Different, Same, Unclear};

/// What is known of a change as a whole.
#[derive(Clone, Default)]
pub struct Context {
    /// The words that only one version has.
    pub lone_words: HashSet<String>,
    /// The functions that take other parameters now.
    pub reshaped: HashSet<String>,
    /// The names of the calls that no probe shows.
    pub unseen: HashSet<String>,
    /// The variables and imports that are defined differently now.
    pub changed_variables: HashSet<String>,
}

pub fn is_unknown(value: &Json) -> bool {
    value.get("$unknown").is_some()
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|it| !it.is_empty())
}

/// Whether the name of an object or a place leads through a private field.
pub fn is_hidden(name: &str) -> bool {
    name.starts_with(['_', '#']) || ["._", ".#", ".$$"].iter().any(|it| name.contains(it))
}

fn unless_same(is_same: bool, otherwise: Likeness) -> Likeness {
    if is_same { Same } else { otherwise }
}

impl Context {
    pub fn compare(&self, old: &Json, new: &Json) -> Likeness {
        if old == new || [old, new].into_iter().any(|it| is_unknown(it) || is_noise(it)) {
            return Same;
        }
        match (old, new) {
            _ if old.get("$value").is_some() || new.get("$value").is_some() => self.compare_shared(old, new),
            _ if old.get("$is").is_some() || new.get("$is").is_some() => self.compare_handles(old, new),
            (Json::String(a), Json::String(b)) if is_same_text(a, b) => Same,
            (Json::String(a), Json::String(b)) if a.contains('\n') && a.split_whitespace().eq(b.split_whitespace()) => {
                Unclear
            }
            (Json::Number(a), Json::Number(b)) if a.as_f64() == b.as_f64() && a.is_f64() != b.is_f64() => Unclear,
            (Json::Array(a), Json::Array(b)) if a.len() == b.len() => {
                a.iter().zip(b).map(|(a, b)| self.compare(a, b)).max().unwrap_or(Same)
            }
            // A list beside a tuple.
            _ if old["$kind"] != new["$kind"] => {
                self.compare(old.get("$items").unwrap_or(old), new.get("$items").unwrap_or(new)).max(Unclear)
            }
            (Json::Object(a), Json::Object(b)) => self.compare_fields(a, b),
            _ => Different,
        }
    }

    /// One of them is a container from outside. The other may be a copy of it.
    fn compare_shared(&self, old: &Json, new: &Json) -> Likeness {
        let is_same_object = old["$is"].as_str().zip(new["$is"].as_str()).is_some_and(|(a, b)| is_same_text(a, b));
        self.compare(old.get("$value").unwrap_or(old), new.get("$value").unwrap_or(new))
            .max(unless_same(is_same_object, Unclear))
    }

    /// An object is named after where it came from, and the same one may come by two routes.
    fn compare_handles(&self, old: &Json, new: &Json) -> Likeness {
        match (old["$is"].as_str(), new["$is"].as_str()) {
            (Some(a), Some(b)) if is_same_text(a, b) => self.compare(&old["$set"], &new["$set"]).min(Unclear),
            (Some(a), Some(b))
                if [a, b]
                    .iter()
                    .all(|it| !it.contains(['(', '<', '.', '\'', '[']) && !self.lone_words.contains(*it)) =>
            {
                Different
            }
            _ if [old, new].iter().any(|it| it.is_null() || it.is_boolean() || it["$code"] == "undefined") => Different,
            _ => Unclear,
        }
    }

    fn compare_fields(&self, old: &Map<String, Json>, new: &Map<String, Json>) -> Likeness {
        let has_type = old.contains_key("$type") && new.contains_key("$type");
        let is_lone = |key: &String| {
            old.contains_key(key) != new.contains_key(key) && self.lone_words.contains(key.trim_start_matches('_'))
        };
        let has_other_fields = has_type && old.keys().chain(new.keys()).any(is_lone);
        let mut likeness = Same;
        for key in old.keys().chain(new.keys().filter(|key| !old.contains_key(*key))) {
            let own = match (old.get(key), new.get(key)) {
                (Some(Json::String(a)), Some(Json::String(b))) if key == "$debug" => self.compare_debug_texts(a, b),
                (Some(Json::String(a)), Some(Json::String(b))) if key == "$type" && a != b && self.is_renamed(a, b) => {
                    Unclear
                }
                (Some(a), Some(b)) => self.compare(a, b),
                // A field that comes or goes shows in what the code does with it.
                _ if has_other_fields => Same,
                (Some(only), None) | (None, Some(only)) if only["$code"] == "undefined" => Unclear,
                _ => Different,
            };
            likeness = likeness.max(if has_type && key.starts_with('_') { own.min(Unclear) } else { own });
        }
        likeness
    }

    fn is_renamed(&self, old: &str, new: &str) -> bool {
        self.reshaped.contains(old) && self.reshaped.contains(new)
    }

    /// Rust's `Debug` shows private fields too, and a hash map in any order.
    fn compare_debug_texts(&self, old: &str, new: &str) -> Likeness {
        let sorted = |text| {
            let mut all: Vec<_> = words(text).collect();
            all.sort_unstable();
            all
        };
        let has_other_fields = [old, new]
            .iter()
            .any(|text| words(text).any(|it| self.lone_words.contains(it) && text.contains(&format!("{it}: "))));
        unless_same(
            is_same_text(old, new),
            if old.contains('{') && (has_other_fields || sorted(old) == sorted(new)) { Unclear } else { Different },
        )
    }
}
