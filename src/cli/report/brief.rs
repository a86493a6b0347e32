//! Cuts a result to a size that fits into an agent's context, and says what it left out.
//!
//! The long lists of a result are put one after the other, the most useful first, and dealt out over pages. All other
//! fields stand on every page.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use crate::base::error::{excerpt, last_bytes};

pub const LIMIT_BYTES: usize = 8000;
/// Room for the account of what is left out.
const ACCOUNT_BYTES: usize = 900;
/// A shorter list is not paged.
const SHORT_LIST_BYTES: usize = 400;
const FIELDS_BYTES: usize = 4500;
const ITEM_BYTES: usize = 1500;
/// The lists that a command is run for. Any others follow them.
const MAIN_LISTS: [&str; 11] = [
    "proposals",
    "candidates",
    "definitions",
    "users",
    "answers",
    "groups",
    "findings",
    "perFile",
    "preview",
    "tried",
    "rounds",
];
const LOGS: [&str; 2] = ["validationStdoutTail", "validationStderrTail"];
const RANKED_FUNCTIONS: usize = 3;

/// By field, how many entries or characters are missing.
type LeftOut = BTreeMap<String, usize>;

fn size(value: &Value) -> usize {
    value.to_string().len()
}

/// Puts what matters first, and drops what can be had in another way.
fn distil(fields: &mut Map<String, Value>, left_out: &mut LeftOut) {
    if fields.get("applied") == Some(&json!(true)) && fields.get("errorCode").is_some_and(Value::is_null) {
        for log in LOGS {
            if let Some(Value::String(text)) = fields.remove(log) {
                left_out.insert(log.to_owned(), text.len());
            }
        }
    }
    for (name, list) in fields.iter_mut().filter_map(|(name, value)| Some((name.as_str(), value.as_array_mut()?))) {
        match name {
            "proposals" => list.sort_by_key(|it| (it.get("needs").is_some(), std::cmp::Reverse(it["lines"].as_u64()))),
            "users" => list.sort_by_key(|it| (it["certain"] == false, it["test"] == true)),
            "findings" => list.sort_by_key(|it| it["level"] != "error"),
            "rounds" | "tried" => list.reverse(),
            _ => {}
        }
        for item in list.iter_mut().filter_map(Value::as_object_mut) {
            // `apply --id` needs no change set.
            if name == "proposals" && item.remove("changeSet").is_some() {
                *left_out.entry("proposals.changeSet".to_owned()).or_default() += 1;
            }
            if let Some(Value::Array(functions)) = item.get_mut("functions").filter(|_| name == "candidates") {
                *left_out.entry("candidates.functions".to_owned()).or_default() +=
                    functions.len().saturating_sub(RANKED_FUNCTIONS);
                functions.truncate(RANKED_FUNCTIONS);
            }
        }
    }
}

/// Halves the largest string or list in `value` until it fits.
fn shrink(value: &mut Value, limit: usize, name: &str, left_out: &mut LeftOut) {
    while size(value) > limit && halve(value, name, left_out) {}
}

/// False if there is nothing left to halve.
fn halve(value: &mut Value, name: &str, left_out: &mut LeftOut) -> bool {
    let mut note = |count: usize| *left_out.entry(name.to_owned()).or_default() += count;
    match value {
        Value::String(text) if text.chars().count() > 40 => {
            // The end of a log says what failed.
            let is_log = name.ends_with("Tail") || name.ends_with("Output");
            let shorter = if is_log {
                last_bytes(text, text.len() / 2).to_owned()
            } else {
                excerpt(text, text.chars().count() / 2)
            };
            note(text.len().saturating_sub(shorter.len()));
            *text = shorter;
            true
        }
        Value::Array(items) => {
            if items.len() == 1 && halve(&mut items[0], name, left_out) {
                return true;
            }
            let cut = items.split_off(items.len() / 2).len();
            *left_out.entry(name.to_owned()).or_default() += cut;
            cut > 0
        }
        Value::Object(fields) => {
            let mut inner: Vec<_> = fields.iter_mut().collect();
            inner.sort_by_cached_key(|(_, value)| std::cmp::Reverse(size(value)));
            inner
                .into_iter()
                .any(|(key, value)| halve(value, format!("{name}.{key}").trim_start_matches('.'), left_out))
        }
        _ => false,
    }
}

/// An entry of a long list, or of `perFile`, where it has a key.
struct Item {
    list: String,
    key: Option<String>,
    value: Value,
}

/// Empties the long lists.
fn take_items(fields: &mut Map<String, Value>) -> Vec<Item> {
    let mut lists: Vec<_> = fields.iter_mut().filter(|(_, value)| size(value) > SHORT_LIST_BYTES).collect();
    lists.sort_by_key(|(name, _)| MAIN_LISTS.iter().position(|it| it == name).unwrap_or(MAIN_LISTS.len()));
    let mut items = Vec::new();
    for (name, value) in lists {
        let item = |key, value| Item { list: name.clone(), key, value };
        match value {
            Value::Array(list) => items.extend(list.drain(..).map(|value| item(None, value))),
            Value::Object(files) if name == "perFile" => {
                let mut files: Vec<_> = std::mem::take(files).into_iter().collect();
                files.sort_by_key(|(_, file)| std::cmp::Reverse(file["sloc"].as_u64()));
                items.extend(files.into_iter().map(|(path, file)| item(Some(path), file)));
            }
            _ => {}
        }
    }
    items
}

/// The page `wanted`, from 1, of a result.
pub fn page(result: Value, wanted: usize) -> Value {
    let Value::Object(mut fields) = result else { return result };
    let mut left_out = LeftOut::new();
    distil(&mut fields, &mut left_out);
    let fits = |fields: &Map<String, Value>| {
        serde_json::to_string(fields).is_ok_and(|it| it.len() + ACCOUNT_BYTES <= LIMIT_BYTES)
    };
    let (items, is_whole) =
        if fits(&fields) && wanted == 1 { (Vec::new(), true) } else { (take_items(&mut fields), false) };
    let mut result = Value::Object(fields);
    if !is_whole {
        shrink(
            &mut result,
            if items.is_empty() { LIMIT_BYTES - ACCOUNT_BYTES } else { FIELDS_BYTES },
            "",
            &mut left_out,
        );
    }
    let room = (LIMIT_BYTES - ACCOUNT_BYTES).saturating_sub(size(&result));
    let (mut number, mut used) = (1, 0);
    for Item { list, key, mut value } in items {
        let mut cut = LeftOut::new();
        shrink(&mut value, ITEM_BYTES, &list, &mut cut);
        let bytes = size(&value) + key.as_ref().map_or(0, |key| size(&json!(key))) + 2;
        if used > 0 && used + bytes > room {
            (number, used) = (number + 1, 0);
        }
        used += bytes;
        match (&mut result[&list], key) {
            (Value::Array(shown), _) if number == wanted => shown.push(value),
            (Value::Object(shown), Some(key)) if number == wanted => drop(shown.insert(key, value)),
            _ => cut = LeftOut::from([(list, 1)]),
        }
        for (name, count) in cut {
            *left_out.entry(name).or_default() += count;
        }
    }
    left_out.retain(|_, count| *count > 0);
    if !left_out.is_empty() {
        let next =
            if wanted < number { format!("--page {} (MCP: page) shows more. ", wanted + 1) } else { String::new() };
        let hint = format!("{next}Without --brief (MCP: whole) nothing is left out.");
        let left_out: Map<_, _> =
            left_out.into_iter().take(12).map(|(name, count)| (excerpt(&name, 48), count.into())).collect();
        result["brief"] = json!({"page": wanted, "pages": number, "leftOut": left_out, "hint": hint});
    }
    result
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pages_fit_and_hold_each_entry_once() {
        let users: Vec<_> =
            (0..900).map(|line| json!({"line": line, "certain": line % 2 == 0, "text": "é\"".repeat(line)})).collect();
        let result = json!({"users": users, "files": vec!["src/a.py"; 500], "error": "x".repeat(50_000)});
        let pages = page(result.clone(), 1)["brief"]["pages"].as_u64().unwrap() as usize;
        let mut lines = Vec::new();
        for number in [1, 2, pages / 2, pages] {
            let page = page(result.clone(), number);
            assert!(size(&page) <= LIMIT_BYTES, "page {number} has {} bytes", size(&page));
            lines.extend(
                page["users"].as_array().unwrap().iter().filter(|_| number <= 2).map(|it| it["line"].as_u64().unwrap()),
            );
        }
        assert!(lines.len() > 10 && lines.iter().zip((0..).step_by(2)).all(|(line, even)| *line == even));
    }

    #[test]
    fn only_a_failure_keeps_its_log() {
        let report = |code: Value| {
            page(
                json!({"applied": true, "errorCode": code, "validationStdoutTail": format!("{}end", "x".repeat(9000))}),
                1,
            )
        };
        assert_eq!(report(Value::Null).get("validationStdoutTail"), None);
        assert!(report(json!("VALIDATION_FAILED"))["validationStdoutTail"].as_str().unwrap().ends_with("end"));
    }
}
