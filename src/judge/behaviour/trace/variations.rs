//! The other values that a place of a recorded world might hold, and how far a difference under each is to be believed.

use std::collections::{HashMap, HashSet};

use serde_json::{Value as Json, json};

use super::comparison::Audience;
use super::episode::{CallKind, Episode, Place};
use super::likeness::{is_hidden, words};
use super::region::Subject;
use crate::syntax::tree::{Node, Role};

/// How many of the code's own literals, and of the other numbers of a run, are tried in one place.
const LITERALS: usize = 6;
const NEIGHBOURS: usize = 3;

/// The methods of Python and JavaScript that only strings have, and those that they share with containers or leave to them.
const STRING_METHODS: &str = "capitalize casefold charAt charCodeAt encode endsWith endswith lower lstrip match matchAll padEnd \
    padStart partition removeprefix removesuffix replace replaceAll rpartition rsplit rstrip split splitlines startsWith startswith \
    strip substr substring title toLowerCase toUpperCase trim trimEnd trimStart upper";
const OTHER_METHODS: &str = "at concat count exec find flat format get has includes index indexOf join lastIndexOf pop \
    setdefault slice sort splice test toFixed toString";

/// How sure it is that a value can turn up in a place.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub enum Trust {
    /// It is of another type than the place has shown.
    Wild,
    /// It is of the right type, but the code around may rule it out.
    Likely,
    /// Any caller may pass it, or the outside may answer so.
    Sure,
}

/// What is known of the values of one function.
pub struct Variations<'a> {
    pub subject: &'a Subject<'a>,
    pub audience: Audience,
    pub has_undefined: bool,
    /// The literals of the change, those that it touches first.
    pub numbers: Vec<i64>,
    pub texts: Vec<String>,
    /// Those that tell the regular expressions of the two versions apart.
    pub telling_texts: Vec<String>,
    /// The words on the changed lines.
    pub near_words: HashSet<&'a str>,
    /// The exceptions that either version catches, as they are written.
    pub caught: Vec<String>,
    /// The variables and fields that the old version awaits and the new one does not.
    pub unawaited: HashSet<&'a str>,
    /// By key, the plain values that recordings have shown.
    pub seen: HashMap<String, Vec<Json>>,
}

pub fn is_nothing(value: &Json) -> bool {
    value.is_null() || ["undefined", "missing"].iter().any(|key| value.get(key).is_some())
}

fn is_string_method(name: &str) -> bool {
    STRING_METHODS.split_whitespace().any(|it| it == name)
}

pub fn is_built_in_method(name: &str) -> bool {
    is_string_method(name) || OTHER_METHODS.split_whitespace().any(|it| it == name)
}

/// Whether the made-up object in a place is used as a string.
fn is_used_as_string(place: &Place, episode: &Episode) -> bool {
    let name =
        if place.object.starts_with('$') { place.key.clone() } else { format!("{}.{}", place.object, place.key) };
    place.value.get("invented").is_some()
        && episode
            .calls
            .iter()
            .any(|it| it.callee.rsplit_once('.').is_some_and(|(own, method)| own == name && is_string_method(method)))
}

/// Whether a value of the place comes from an outgoing call.
pub fn is_answer(place: &Place) -> bool {
    place.object == "$answers" || place.object.contains(")#")
}

pub fn is_failure(place: &Place) -> bool {
    place.key == "$error" || place.value.get("throws").is_some()
}

impl Variations<'_> {
    pub fn note(&mut self, episode: &Episode) {
        for place in episode.places.iter().filter(|it| !it.value.is_object() && !it.key.starts_with(char::is_numeric)) {
            let values = self.seen.entry(place.key.clone()).or_default();
            if values.len() < LITERALS && !values.contains(&place.value) {
                values.push(place.value.clone());
            }
        }
    }

    pub fn is_near(&self, place: &Place) -> bool {
        let name = if place.key.starts_with(['$', '0', '1', '2', '3']) { &place.object } else { &place.key };
        place.object == "$inputs" || words(name).any(|it| self.near_words.contains(it))
    }

    /// The type that is written for a parameter.
    fn declared_type(&self, place: &Place) -> Option<String> {
        let number = self.subject.inputs.iter().position(|it| place.object == "$inputs" && *it == place.key)?;
        let parameter = self.subject.node.all(Role::Parameter).nth(number)?;
        let written = parameter.get(Role::Type).map(Node::text)?;
        let default = parameter
            .get(Role::Value)
            .map(|it| if it.text() == "None" || self.has_undefined { " undefined" } else { "" });
        Some(format!(
            "{written}{}{}",
            default.unwrap_or_default(),
            if parameter.has_token("?") { " undefined" } else { "" }
        ))
    }

    /// For a value of the type that the place has shown.
    fn trust(&self, place: &Place, episode: &Episode) -> Trust {
        let path = if place.object == "$inputs" { &place.key } else { &place.object };
        let root = words(path).next().unwrap_or_default();
        let is_argument = self.subject.inputs.iter().any(|it| it == root) && !matches!(root, "self" | "cls");
        let is_read = episode.calls.iter().any(|it| it.kind == CallKind::Read && it.key == place.key);
        let is_open = (is_argument && self.audience == Audience::Anyone) || (is_answer(place) && !is_read);
        if is_open && !is_hidden(&place.object) && !is_hidden(&place.key) { Trust::Sure } else { Trust::Likely }
    }

    /// `world` is the one in which `episode` has run.
    pub fn of(&self, place: &Place, episode: &Episode, world: &Json) -> Vec<(Json, Trust)> {
        let mut all = self.failures(place, episode);
        if self.unawaited.contains(place.key.as_str()) && !is_nothing(&place.value) {
            all.push((json!({"later": place.value}), Trust::Likely));
        }
        let root = words(&place.object).next().unwrap_or_default();
        let is_of_module = place.object.starts_with("$scope")
            || (!is_answer(place)
                && world
                    .as_object()
                    .into_iter()
                    .flatten()
                    .any(|(name, it)| name.starts_with("$scope") && it["fields"].get(root).is_some()));
        // An outermost function has no closure. What it finds there and reads fields of is a global, as `process`.
        let is_global = place.object.starts_with("$closure")
            && self.subject.outer.is_none()
            && episode.places.iter().any(|it| it.object == place.key);
        // A class has constants too.
        let is_of_class =
            matches!(place.object.as_str(), "self" | "cls" | "this") && !place.key.contains(char::is_lowercase);
        let is_code = ["own", "library", "error", "throws"].iter().any(|key| place.value.get(key).is_some());
        let is_ignored = episode
            .calls
            .iter()
            .any(|it| it.key == place.key && it.kind == CallKind::Command && is_nothing(&place.value));
        // A module's constants are what they are. Only its switches may be set otherwise.
        if place.key == "$error"
            || place.key.contains("enter__(")
            || is_code
            || is_ignored
            || ((is_of_module || is_of_class || is_global) && !place.value.is_boolean())
        {
            return all;
        }
        let (trust, declared) = (self.trust(place, episode), self.declared_type(place));
        let allows = |names: &[&str]| {
            declared.as_ref().map(|it| {
                words(it).any(|word| {
                    names.iter().any(|name| word.to_lowercase().starts_with(&name.to_lowercase()))
                        || matches!(word, "any" | "Any" | "unknown")
                })
            })
        };
        let is_open = is_nothing(&place.value) || place.value.get("invented").is_some();
        let mut examples = vec![place.value.clone()];
        examples.extend(self.seen.get(&place.key).into_iter().flatten().filter(|it| **it != place.value).cloned());
        all.extend(
            examples[1..].iter().map(|it| (it.clone(), trust.min(if is_open { Trust::Sure } else { Trust::Likely }))),
        );
        if is_used_as_string(place, episode) {
            examples.push(json!("a"));
        }
        let kinds = [
            (json!(1), &["int", "float", "number"][..]),
            (json!("a"), &["str", "string"]),
            (json!(true), &["bool", "boolean"]),
        ];
        for (example, names) in kinds {
            let shown = examples.iter().find(|it| std::mem::discriminant(*it) == std::mem::discriminant(&example));
            let own_trust = match (shown, allows(names)) {
                // An alias may allow it, or a list of literals may not.
                (Some(_), Some(false)) if declared.as_ref().is_some_and(|it| it.contains(['"', '\''])) => Trust::Wild,
                (Some(_), Some(false)) => trust.min(Trust::Likely),
                (Some(_), _) | (_, Some(true)) => trust,
                (None, None) if is_open => Trust::Wild,
                _ => continue,
            };
            all.extend(self.scalars(shown.unwrap_or(&example), place, episode, own_trust));
        }
        // The length of a named tuple is a part of its type.
        let mut types = world[&place.object]["types"].as_array().into_iter().flatten();
        if place.key != "$items" || !types.any(|it| it == "builtins.tuple") {
            all.extend(containers(&place.value, world).into_iter().map(|it| (it, trust)));
        }
        if is_open && examples.len() == 1 {
            let invented = json!({"invented": true});
            let lists = [json!([]), json!([invented])].map(|items| json!({"kind": "list", "items": items}));
            let others = [invented, json!({"kind": "dict", "items": []})];
            all.extend(others.into_iter().chain(lists).map(|it| (it, Trust::Wild)));
        }
        let is_function = place.value["ref"].as_str().is_some_and(|name| world[name]["kind"] == "function");
        let may_be_nothing = allows(&["None", "Optional", "null", "undefined"]);
        if !place.value.is_boolean()
            && may_be_nothing != Some(false)
            && !matches!(place.key.as_str(), "self" | "this" | "cls" | "$items")
        {
            let is_known = may_be_nothing == Some(true) || examples.iter().any(is_nothing);
            let trust = if is_known && !is_function { trust } else { Trust::Wild };
            let null_is_ruled_out = self.has_undefined && allows(&["null"]) == Some(false);
            all.extend((!null_is_ruled_out).then_some((Json::Null, trust)));
            if self.has_undefined {
                all.push((json!({if place.object.starts_with('$') { "undefined" } else { "missing" }: true}), trust));
            } else if world[&place.object]["hasKeys"] == true {
                all.push((
                    json!({"missing": true}),
                    if examples.len() > 1 { Trust::Likely.min(trust) } else { Trust::Wild },
                ));
            }
        }
        let mut known = HashSet::from([place.value.to_string()]);
        all.retain(|(value, _)| known.insert(value.to_string()));
        // Those that most code tells apart come first.
        all.sort_by_key(|(value, _)| {
            !(value.is_object() || value.is_null() || value.is_boolean() || *value == 0 || *value == "")
        });
        all
    }

    /// An outgoing call fails, or answers only later.
    fn failures(&self, place: &Place, episode: &Episode) -> Vec<(Json, Trust)> {
        let errors = self.caught.iter().map(|it| json!({"caught": it}));
        if place.key == "$error" {
            return errors.map(|it| (it, Trust::Sure)).collect();
        }
        let Some(call) =
            episode.calls.iter().find(|it| place.object == "$answers" && it.key == place.key && it.may_fail)
        else {
            return Vec::new();
        };
        // A function that is only asked for a value may be one that cannot fail.
        let trust = if call.kind == CallKind::Command { Trust::Sure } else { Trust::Likely };
        let mut all: Vec<_> = errors.map(|it| (json!({"throws": it}), trust)).collect();
        let is_awaited = self
            .subject
            .body
            .descendants()
            .any(|it| it.has_token("await") && it.words().any(|word| word == call.method()));
        if self.has_undefined && is_awaited && !place.value.is_object() {
            all.push((json!({"later": place.value}), Trust::Likely));
        }
        all
    }

    /// Others of the type of `example`.
    fn scalars(&self, example: &Json, place: &Place, episode: &Episode, trust: Trust) -> Vec<(Json, Trust)> {
        // Most numbers that come from outside count something.
        let odd = if trust == Trust::Sure && !is_answer(place) { trust } else { Trust::Wild };
        match example {
            Json::Bool(_) => vec![(json!(false), trust), (json!(true), trust)],
            Json::Number(number) => {
                let own = number.as_f64().unwrap_or_default() as i64;
                let others = episode
                    .places
                    .iter()
                    .filter(|it| self.is_near(it))
                    .filter_map(|it| it.value.as_i64())
                    .take(NEIGHBOURS);
                let bounds = self
                    .numbers
                    .iter()
                    .copied()
                    .take(LITERALS)
                    .chain(others)
                    .flat_map(|it| [it, it.saturating_add(1), it.saturating_sub(1)]);
                let spell = |it: i64| if number.is_f64() { json!(it as f64) } else { json!(it) };
                let mut all: Vec<_> = [0, 1, own.saturating_add(1), -1, -7]
                    .into_iter()
                    .chain(bounds)
                    .map(|it| (spell(it), if it < 0 { odd } else { trust }))
                    .collect();
                if number.is_f64() || self.has_undefined {
                    let trust = if number.is_f64() { odd } else { Trust::Wild };
                    all.extend([(json!(own as f64 + 0.5), trust), (json!({"float": "NaN"}), trust)]);
                }
                all
            }
            Json::String(text) => {
                let mut all = vec![(json!(""), trust)];
                all.extend(self.telling_texts.iter().map(|it| (json!(it), odd.max(trust.min(Trust::Likely)))));
                all.extend(self.texts.iter().take(LITERALS).map(|it| (json!(it), trust.min(Trust::Likely).max(odd))));
                all.push((json!(text), trust));
                let near = self.texts.iter().take(2).flat_map(|it| [format!("{it}{text}"), format!("{text}{it}")]);
                all.extend(near.chain([text.to_uppercase(), format!(" {text} ")]).map(|it| (json!(it), odd)));
                all
            }
            _ => Vec::new(),
        }
    }
}

/// The container that `value` refers to: empty, shorter, reversed, and with an item twice.
fn containers(value: &Json, world: &Json) -> Vec<Json> {
    let object = value["ref"].as_str().map_or(value, |name| &world[name]);
    if object.get("name").is_some() || object.get("kind").is_none() {
        return Vec::new();
    }
    let items: Vec<_> = object["fields"]
        .as_object()
        .into_iter()
        .flat_map(|it| it.values())
        .chain(object["items"].as_array().into_iter().flatten())
        .collect();
    let mut all = Vec::new();
    if object["kind"] != "tuple" && !items.is_empty() {
        all.push(Vec::new());
    }
    if object["kind"] == "list" && !items.is_empty() {
        all.extend([items[..1].to_vec(), items.iter().rev().copied().collect(), [&items[..], &items[..1]].concat()]);
    }
    all.retain(|it| *it != items);
    all.into_iter().map(|items| json!({"kind": object["kind"], "items": items})).collect()
}
