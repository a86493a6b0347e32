//! Puts what an episode did into words. A recorded value may be a secret, so all of them pass through `Wording::text`.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value as Json};

use super::comparison::Deed;
use super::episode::{Call, Episode, Outcome, Place};
use super::noise::ANY_WORD;
use crate::base::error::excerpt;
use crate::base::exec;
use crate::judge::behaviour::print::Style;

const SHOWN_LENGTH: usize = 1000;
const SECRET_LENGTH: usize = 4;

/// What tells the answers of two calls of one function apart, in the name of an object.
pub static DIGEST: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\([0-9a-f\x01]+\)#[0-9\x01]+").expect("the pattern is valid"));
static SECRET_NAME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)passw|passphrase|pwd|secret|token|credential|authoriz|cookie|(api|access|private|signing)_?-?key")
        .expect("the pattern is valid")
});

pub struct Wording<'a> {
    style: &'a Style,
    secrets: Vec<String>,
}

fn gather_secrets(name: &str, value: &Json, secrets: &mut Vec<String>) {
    match value {
        Json::String(text) if text.len() >= SECRET_LENGTH && SECRET_NAME.is_match(name) => {
            secrets.push(text.trim_matches('"').to_owned())
        }
        Json::Array(items) => items.iter().for_each(|it| gather_secrets(name, it, secrets)),
        Json::Object(fields) => {
            for (key, field) in fields.iter().filter(|(key, _)| !matches!(key.as_str(), "$is" | "$type" | "ref")) {
                gather_secrets(if key.starts_with('$') { name } else { key }, field, secrets);
            }
        }
        _ => {}
    }
}

impl<'a> Wording<'a> {
    /// A value that has a secret's name anywhere in the episodes is hidden everywhere.
    pub fn new(style: &'a Style, episodes: &[&Episode], worlds: &[Json]) -> Wording<'a> {
        let mut secrets = Vec::new();
        for episode in episodes {
            gather_secrets("", &episode.inputs, &mut secrets);
            for call in &episode.calls {
                gather_secrets("", &call.arguments, &mut secrets);
                gather_secrets(&call.arguments.to_string(), &call.answer, &mut secrets);
            }
        }
        for object in worlds.iter().filter_map(Json::as_object).flat_map(Map::values) {
            gather_secrets("", &object["fields"], &mut secrets);
        }
        secrets.sort_by_key(|it| std::cmp::Reverse(it.len()));
        Wording { style, secrets }
    }

    pub fn text(&self, text: &str) -> String {
        let mut text = DIGEST.replace_all(text, "()").replace(ANY_WORD, "…").replace("\\u0001", "…");
        for secret in &self.secrets {
            text = text
                .replace(secret, "<REDACTED>")
                .replace(Json::from(secret.as_str()).to_string().trim_matches('"'), "<REDACTED>");
        }
        excerpt(&exec::mask(&text), SHOWN_LENGTH)
    }

    fn list<'j>(&self, items: impl IntoIterator<Item = &'j Json>) -> String {
        items.into_iter().map(|it| self.value(it)).collect::<Vec<_>>().join(", ")
    }

    fn fields(&self, fields: &Map<String, Json>) -> String {
        let has_type = fields.contains_key("$type");
        let field = |(key, value): (&String, &Json)| match has_type {
            true => format!("{key}: {}", self.value(value)),
            false => format!("{}: {}", Json::from(key.as_str()), self.value(value)),
        };
        format!("{{{}}}", fields.iter().filter(|(key, _)| *key != "$type").map(field).collect::<Vec<_>>().join(", "))
    }

    /// Of a shown value, or of one as a world spells it.
    pub fn value(&self, value: &Json) -> String {
        let fields = match value {
            Json::Null | Json::Bool(_) => return self.style.word(&value.to_string()).to_owned(),
            Json::Array(items) => return format!("[{}]", self.list(items)),
            Json::Object(fields) => fields,
            _ => return value.to_string(),
        };
        let text = |key: &str| value[key].as_str();
        if let Some(inner) =
            ["$value", "$items", "items"].iter().find_map(|key| fields.get(*key)).filter(|_| text("$type").is_none())
        {
            return if text("kind") == Some("dict") { "{}".to_owned() } else { self.value(inner) };
        }
        match (
            ["$is", "$code", "$debug", "float", "ref"].into_iter().find_map(text),
            fields.keys().next().map(String::as_str),
        ) {
            (Some(name), _) => format!(
                "{name}{}",
                value["$set"].as_object().map(|it| format!(" {}", self.fields(it))).unwrap_or_default()
            ),
            (_, Some("$unknown" | "$noise")) => "…".to_owned(),
            _ => format!("{}{}", text("$type").unwrap_or_default(), self.fields(fields)),
        }
    }

    fn call(&self, call: &Call) -> String {
        let arguments = call.arguments.as_array().map_or_else(|| "…".to_owned(), |it| self.list(it));
        if call.callee == "await" { format!("await {arguments}") } else { format!("{}({arguments})", call.callee) }
    }

    pub fn deed(&self, deed: &Deed) -> String {
        self.text(&match deed {
            Deed::Calls(calls) if calls.is_empty() => "it makes no such call".to_owned(),
            Deed::Calls(calls) => {
                format!("it calls {}", calls.iter().map(|it| self.call(it)).collect::<Vec<_>>().join(", then "))
            }
            Deed::Ends(Outcome::Returns(value)) => self.value(value),
            Deed::Ends(Outcome::Throws(error)) => format!("fails with {}", self.value(error)),
            Deed::Ends(Outcome::Crashes(error)) => format!("fails with {error}"),
            Deed::Leaves(place, Some(value)) => format!("afterwards, {place} is {}", self.value(value)),
            Deed::Leaves(place, None) => format!("{place} stays as it was"),
        })
    }

    /// The call of a function, and what a replay has changed about it.
    pub fn input(&self, function: &str, inputs: &Json, changes: &[Place]) -> String {
        let given = inputs
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(name, _)| !matches!(name.as_str(), "self" | "this" | "cls"));
        let mut text = format!("{function}({})", self.list(given.map(|(_, value)| value)));
        for Place { object, key, value } in changes.iter().filter(|it| it.object != "$inputs") {
            text += &match (object.as_str(), key.as_str()) {
                (_, "$error") => format!(", where {object} fails"),
                ("$answers", _) if value.get("throws").is_some() => format!(", where {key} fails"),
                ("$answers", _) => format!(", where {key} gives {}", self.change(value)),
                (_, "$value") => format!(", where {object} gives {}", self.change(value)),
                _ if object.starts_with('$') => format!(", where {key} is {}", self.change(value)),
                _ => format!(", where {object}.{key} is {}", self.change(value)),
            };
        }
        self.text(&text)
    }

    fn change(&self, value: &Json) -> String {
        match value.as_object().and_then(|it| it.keys().next()).map(String::as_str) {
            Some("missing") => "absent".to_owned(),
            Some("undefined") => "undefined".to_owned(),
            Some("invented") => "some object".to_owned(),
            Some("later") => "a promise".to_owned(),
            _ => self.value(value),
        }
    }
}
