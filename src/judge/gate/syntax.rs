//! `SIMPLIFY_SYNTAX_ERROR`: no error that was not there before. Old errors may stay, as a parser can lag its language.

use super::{Subject, unmatched};
use crate::base::error::{Code, Refusal, Result, excerpt};
use crate::syntax::facts::FileScope;

pub fn check(subjects: &[Subject]) -> Result<()> {
    for Subject { file, before, after, failure, .. } in subjects {
        let path = &file.path;
        if let Some(limit) = failure {
            let hint = format!("Drop the operations on {path}, or send them separately without --require-simplify.");
            return Err(Refusal::new(Code::SimplifySyntaxError, format!("{path} cannot be checked: {limit}"), hint));
        }
        if (before.outline.file_scope, after.outline.file_scope) == (Some(FileScope::Module), Some(FileScope::Global))
            && after.outline.errors.is_empty()
        {
            let message = format!("{path} is no longer a module after the change, so its declarations become global");
            return Err(Refusal::new(Code::SimplifySyntaxError, message, "Keep an import, or add `export {};`."));
        }
        let Some(error) = unmatched(&after.outline.errors, &before.outline.errors, |error| &error.context) else {
            continue;
        };
        let text = file.text_of(&file.after).unwrap_or_default();
        let around = text.lines().zip(1..).skip((error.line as usize).saturating_sub(3)).take(4);
        let around: Vec<_> =
            around.map(|(line, number): (_, u32)| format!("{number} | {}", excerpt(line, 160))).collect();
        let mut hint = format!(
            "Remove whole statements, with their brackets, and leave no block empty. The result would read:\n{}",
            around.join("\n")
        );
        if let Some(old) = before.outline.errors.first() {
            hint += &format!(
                "\nLine {} did not parse before the change either; leave the statements that do not parse as they are.",
                old.line
            );
        }
        let message = format!("{path}:{}: after the change: {}", error.line, excerpt(&error.message, 300));
        return Err(Refusal::new(Code::SimplifySyntaxError, message, hint));
    }
    Ok(())
}
