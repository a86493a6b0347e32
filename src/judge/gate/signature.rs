//! `SIMPLIFY_CHANGES_SIGNATURE`: what is public must still be called and typed the same way.

use super::api::pairs;
use super::{Objection, Subject};
use crate::base::error::{Code, Refusal, Result, excerpt};

pub fn check(subjects: &[Subject]) -> Result<()> {
    super::first(objections(subjects))
}

pub fn objections(subjects: &[Subject]) -> Vec<Objection> {
    let mut found = Vec::new();
    // What is gone is the export gate's to report.
    for pair in pairs(subjects).iter().filter(|pair| !pair.after.is_empty()) {
        let [old, new] = pair.signatures();
        let Some(lost) = old.iter().find(|it| new.binary_search(it).is_err()) else { continue };
        let now = match new.iter().find(|it| old.binary_search(it).is_err()).or(new.first()) {
            Some(now) => format!("`{}`", excerpt(now, 300)),
            None => "one that cannot be seen in the touched files".to_owned(),
        };
        let message = format!("the signature of {} changes from `{}` to {now}", pair.describe(), excerpt(lost, 300));
        let hint = "Leave the declaration's parameters, defaults, types and modifiers as they are, even unused ones, and simplify its body only.";
        found.push(pair.objection(Refusal::new(Code::SimplifyChangesSignature, message, hint)));
    }
    found
}
