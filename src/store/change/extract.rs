//! Finds the proposal in whatever an agent or a shell wrapped around it.

use serde_json::{Deserializer, Value};

fn is_proposal(value: &Value) -> bool {
    value.get("changeSet").is_some() || value.get("cannotSimplify").is_some()
}

/// The one JSON object in `text` that is a proposal, or why there is none.
pub fn proposal(text: &str) -> Result<Value, String> {
    if text.trim().is_empty() {
        return Err("the input is empty".to_owned());
    }
    if let Ok(whole) = serde_json::from_str::<Value>(text) {
        return if is_proposal(&whole) {
            Ok(whole)
        } else {
            Err("it is JSON, but no object with a `changeSet`".to_owned())
        };
    }
    let (mut found, mut at) = (Vec::new(), 0);
    // The best candidate that does not parse: whether it looks like a proposal, where it fails, and why.
    let mut broken: Option<(bool, usize, serde_json::Error)> = None;
    while let Some(start) = text[at..].find('{').map(|offset| at + offset) {
        let rest = &text[start..];
        let mut stream = Deserializer::from_str(rest).into_iter::<Value>();
        // Going on from where the parser stopped keeps this linear.
        let length = match stream.next() {
            Some(Err(error)) => {
                let line_start: usize =
                    rest.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
                let length = if error.is_eof() { rest.len() } else { line_start + error.column().saturating_sub(1) };
                let length = rest.ceil_char_boundary(length.max(1));
                let likely = rest[..rest.floor_char_boundary(length + 16)].contains("changeSet");
                if broken.as_ref().is_none_or(|(was_likely, ..)| likely && !was_likely) {
                    broken = Some((likely, start + length, error));
                }
                length
            }
            parsed => {
                found.extend(
                    parsed.and_then(Result::ok).filter(is_proposal).filter(|value| found.first() != Some(value)),
                );
                stream.byte_offset().max(1)
            }
        };
        if found.len() > 1 {
            return Err("the input holds several different proposals".to_owned());
        }
        at = start + length;
    }
    match (found.pop(), broken) {
        // What came whole before the cut may be an example or a draft.
        (_, Some((true, _, error))) | (None, Some((_, _, error))) if error.is_eof() => {
            Err("its JSON is cut off".to_owned())
        }
        (Some(value), _) => Ok(value),
        (None, Some((_, at, error))) => {
            let cause = error.to_string();
            let cause = cause.split(" at line ").next().unwrap_or_default();
            Err(format!("its JSON is malformed at line {}: {cause}", crate::base::text::line_at(text, at)))
        }
        (None, None) => Err("it holds no JSON object with a `changeSet`".to_owned()),
    }
}
