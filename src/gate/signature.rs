//! `SIMPLIFY_CHANGES_SIGNATURE`: what is public must still be called and typed the same way.

use super::Subject;
use super::api::pairs;
use crate::error::{Code, Refusal, Result, excerpt};

pub fn check(subjects: &[Subject]) -> Result<()> {
    for pair in pairs(subjects) {
        let [old, new] = pair.signatures();
        let Some(lost) = old.iter().find(|it| new.binary_search(it).is_err()) else { continue };
        let now = match new.iter().find(|it| old.binary_search(it).is_err()).or(new.first()) {
            Some(now) => format!("`{}`", excerpt(now, 300)),
            None => "one that cannot be seen in the touched files".to_owned(),
        };
        let message = format!("the signature of {} changes from `{}` to {now}", pair.describe(), excerpt(lost, 300));
        let hint = "Leave the declaration's parameters, defaults, types and modifiers as they are, even unused ones, and simplify its body only.";
        return Err(Refusal::new(Code::SimplifyChangesSignature, message, hint));
    }
    Ok(())
}
