//! Leaves out what differs between two runs of the same code: times, ids, ports and temporary paths.

use std::collections::HashSet;

use serde_json::{Value as Json, json};

use super::episode::{Call, Episode, Outcome};

/// Stands in a text for a word that varies.
pub const ANY_WORD: &str = "\u{1}";
const NOISE: &str = "$noise";

pub fn is_noise(value: &Json) -> bool {
    value.get(NOISE).is_some()
}

pub fn holds_noise(value: &Json) -> bool {
    match value {
        Json::String(text) => text.contains(ANY_WORD),
        Json::Array(items) => items.iter().any(holds_noise),
        Json::Object(fields) => is_noise(value) || fields.values().any(holds_noise),
        _ => false,
    }
}

/// Words and the signs between them, in turn. A time or an id with signs in it is one word.
fn pieces(text: &str) -> Vec<&str> {
    let bytes = text.as_bytes();
    let is_letter =
        |at: usize| bytes.get(at).is_some_and(|it| it.is_ascii_alphanumeric() || *it > 127 || matches!(it, 1 | b'_'));
    let is_near_digit =
        |at: usize| [at.wrapping_sub(1), at + 1].iter().any(|it| bytes.get(*it).is_some_and(u8::is_ascii_digit));
    let is_joint = |at: usize| {
        (bytes[at] == b'-' || (matches!(bytes[at], b':' | b'.') && is_near_digit(at)))
            && is_letter(at.wrapping_sub(1))
            && is_letter(at + 1)
    };
    let is_in_word = |at: usize| is_letter(at) || is_joint(at);
    let (mut pieces, mut start) = (Vec::new(), 0);
    for at in 1..=bytes.len() {
        if at == bytes.len() || is_in_word(at) != is_in_word(at - 1) {
            pieces.push(&text[start..at]);
            start = at;
        }
    }
    pieces
}

/// Whether two texts are the same, but for the words that vary in either.
pub fn is_same_text(one: &str, other: &str) -> bool {
    if one == other || [one, other].contains(&ANY_WORD) {
        return true;
    }
    if !one.contains(ANY_WORD) && !other.contains(ANY_WORD) {
        return false;
    }
    let (one, other) = (pieces(one), pieces(other));
    one.len() == other.len() && one.iter().zip(other).all(|(a, b)| *a == b || [*a, b].contains(&ANY_WORD))
}

fn steady_text(one: &str, other: &str) -> String {
    let (first, second) = (pieces(one), pieces(other));
    let is_word = |piece: &str| piece.starts_with(|c: char| c.is_alphanumeric() || c == '_');
    let (gone, come): (HashSet<&str>, HashSet<&str>) = first.iter().zip(&second).filter(|(a, b)| a != b).unzip();
    // Where the order varies, two runs may agree on a place by chance.
    let has_moved = gone.intersection(&come).any(|word| word.starts_with(char::is_alphabetic));
    if first.len() != second.len() || has_moved {
        return ANY_WORD.to_owned();
    }
    let mut text = String::new();
    for (a, b) in first.into_iter().zip(second) {
        match a == b {
            true => text += a,
            false if is_word(a) => text += ANY_WORD,
            false => return ANY_WORD.to_owned(),
        }
    }
    text
}

fn steady_value(one: &Json, other: &Json) -> Json {
    match (one, other) {
        _ if one == other => one.clone(),
        (Json::String(a), Json::String(b)) => steady_text(a, b).into(),
        (Json::Array(a), Json::Array(b)) if a.len() == b.len() => {
            a.iter().zip(b).map(|(a, b)| steady_value(a, b)).collect()
        }
        (Json::Object(a), Json::Object(b)) if a.len() == b.len() && a.keys().all(|key| b.contains_key(key)) => {
            Json::Object(a.iter().map(|(key, value)| (key.clone(), steady_value(value, &b[key]))).collect())
        }
        _ => json!({NOISE: true}),
    }
}

/// What two runs of one call agree on. `None` if they did not even take the same course.
pub fn steady(one: &Episode, other: &Episode) -> Option<Episode> {
    let is_same_course =
        one.marks == other.marks && one.calls.iter().map(Call::method).eq(other.calls.iter().map(Call::method));
    let outcome = match (&one.outcome, &other.outcome) {
        _ if !is_same_course || one.afterwards.len() != other.afterwards.len() => return None,
        (Outcome::Returns(a), Outcome::Returns(b)) => Outcome::Returns(steady_value(a, b)),
        (Outcome::Throws(a), Outcome::Throws(b)) => Outcome::Throws(steady_value(a, b)),
        (Outcome::Crashes(_), Outcome::Crashes(_)) => one.outcome.clone(),
        _ => return None,
    };
    let call = |(a, b): (&Call, &Call)| Call {
        callee: steady_text(&a.callee, &b.callee),
        arguments: steady_value(&a.arguments, &b.arguments),
        answer: steady_value(&a.answer, &b.answer),
        ..a.clone()
    };
    let field = |((key, a), (other_key, b)): ((&String, &Json), (&String, &Json))| {
        (steady_text(key, other_key), steady_value(a, b))
    };
    Some(Episode {
        inputs: steady_value(&one.inputs, &other.inputs),
        calls: one.calls.iter().zip(&other.calls).map(call).collect(),
        outcome,
        afterwards: one.afterwards.iter().zip(&other.afterwards).map(field).collect(),
        captured: one.captured.iter().zip(&other.captured).map(field).collect(),
        ..one.clone()
    })
}

/// Calls `visit` on each value without parts in an episode, with the keys that lead to it.
fn each_leaf(episode: &mut Episode, visit: &mut dyn FnMut(&str, &mut Json)) {
    fn walk(path: &str, value: &mut Json, visit: &mut dyn FnMut(&str, &mut Json)) {
        match value {
            _ if is_noise(value) => visit(path, value),
            Json::Array(items) => {
                items.iter_mut().enumerate().for_each(|(place, it)| walk(&format!("{path} {place}"), it, visit))
            }
            Json::Object(fields) => fields.iter_mut().for_each(|(key, it)| walk(&format!("{path} {key}"), it, visit)),
            _ => visit(path, value),
        }
    }
    let function = episode.function;
    if let Outcome::Returns(value) | Outcome::Throws(value) = &mut episode.outcome {
        walk(&format!("{function}"), value, visit);
    }
    for call in &mut episode.calls {
        walk(&format!("{function} {}()", call.method()), &mut call.arguments, visit);
    }
    for (place, value) in &mut episode.afterwards {
        walk(&format!("{function} .{place}"), value, visit);
    }
}

/// A number that is noise in one episode is so in all of its function. Two runs may well agree on some milliseconds.
pub fn spread(episodes: &mut [Episode]) {
    let mut noisy = HashSet::new();
    for episode in episodes.iter_mut() {
        each_leaf(episode, &mut |path, value| noisy.extend(is_noise(value).then(|| path.to_owned())));
    }
    for episode in episodes.iter_mut().filter(|_| !noisy.is_empty()) {
        each_leaf(episode, &mut |path, value| {
            if value.is_number() && noisy.contains(path) {
                *value = json!({NOISE: true});
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_differs_from_itself_is_left_out_and_the_rest_is_not() {
        let steady = steady_text("saved /tmp/run-12/a at 12:00:58 by ann", "saved /tmp/run-13/a at 12:00:59 by ann");
        assert!(is_same_text(&steady, "saved /tmp/run-9/a at 12:01:00 by ann"));
        assert!(!is_same_text(&steady, "saved /tmp/run-9/a at 12:00:59 by bob"));
        assert!(!is_same_text("a", "ab"));
    }
}
