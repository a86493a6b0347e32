//! `SIMPLIFY_UNKNOWN_LANGUAGE`: what cannot be measured cannot be shown to be simpler.

use super::Subject;
use crate::error::{Code, Refusal, Result};
use crate::language::{self, Language};

pub fn check(subjects: &[Subject]) -> Result<()> {
    for Subject { file, .. } in subjects {
        // Each version on its own: a script can lose its shebang.
        let known = |bytes: &Vec<u8>| Language::of(&file.real, bytes).is_some_and(|it| Some(it) == file.language());
        if !file.before.iter().chain(&file.after).all(known) {
            let hint = format!(
                "Drop the operations on {}, or send them separately without --require-simplify. The languages are {}, by extension or shebang.",
                file.path,
                language::names()
            );
            return Err(Refusal::new(
                Code::SimplifyUnknownLanguage,
                format!("{} is in no supported language", file.path),
                hint,
            ));
        }
    }
    Ok(())
}
