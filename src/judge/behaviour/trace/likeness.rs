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
        let reshaped = if has_type { self.reshaped_fields(old, new) } else { Vec::new() };
        let mut likeness = Same;
        for key in old.keys().chain(new.keys().filter(|key| !old.contains_key(*key))) {
            let own = match (old.get(key), new.get(key)) {
                (Some(Json::String(a)), Some(Json::String(b))) if key == "$debug" => self.compare_debug_texts(a, b),
                (Some(Json::String(a)), Some(Json::String(b))) if key == "$type" && a != b && self.is_renamed(a, b) => {
                    Unclear
                }
                (Some(a), Some(b)) => self.compare(a, b),
                // A field that comes or goes shows in what the code does with it.
                _ if reshaped.contains(&key) => Same,
                (Some(only), None) | (None, Some(only)) if only["$code"] == "undefined" => Unclear,
                _ => Different,
            };
            likeness = likeness.max(if has_type && key.starts_with('_') { own.min(Unclear) } else { own });
        }
        likeness
    }

    /// The fields that the change adds to a type or takes from it. One that is renamed may have a name that both versions
    /// know, so as many of the other side's go with them.
    fn reshaped_fields<'f>(&self, old: &'f Map<String, Json>, new: &'f Map<String, Json>) -> Vec<&'f String> {
        let [old_only, new_only] = [(old, new), (new, old)].map(|(own, other)| {
            let keys = own.keys().filter(|key| !other.contains_key(*key));
            keys.partition::<Vec<_>, _>(|key| self.lone_words.contains(key.trim_start_matches('_')))
        });
        let mut fields = Vec::new();
        for ((lone, known), (other_lone, _)) in [(&old_only, &new_only), (&new_only, &old_only)] {
            fields.extend(lone);
            if known.len() <= other_lone.len() {
                fields.extend(known);
            }
        }
        fields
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_field_that_goes_hides_no_other_but_the_one_that_it_is_renamed_to() {
        let context = Context { lone_words: ["cache".to_owned()].into(), ..Context::default() };
        let old = json!({"$type": "Cart", "cache": 1, "total": 2});
        assert_eq!(context.compare(&old, &json!({"$type": "Cart", "total": 2})), Same);
        assert_eq!(context.compare(&old, &json!({"$type": "Cart", "count": 1, "total": 2})), Same);
        assert_eq!(context.compare(&old, &json!({"$type": "Cart"})), Different);
    }
}
