//! `SIMPLIFY_CHANGES_BEHAVIOUR`: the new code does something else than the old on some input. Also
//! `SIMPLIFY_NO_EVIDENCE`, where a changed function is neither proven nor compared.

use std::ops::RangeInclusive;

use super::evidence::{Class, Evidence};
use crate::base::error::{Code, Refusal, Result, excerpt};
use crate::judge::behaviour::{Compared, Counterexample};
use crate::judge::proof::Changed;
use crate::judge::revision::Revision;

/// How a proposal brings inputs of its own.
pub fn cases_hint(path: &str) -> String {
    let example = serde_json::json!([{"path": path, "setup": "", "calls": ["f(…)"]}]);
    format!("To have it compared, add inputs that run the changed lines to the proposal: \"cases\": {example}.")
}

pub fn check(counterexample: Option<&Counterexample>) -> Result<()> {
    let Some(found) = counterexample else { return Ok(()) };
    let [input, old, new] = [&found.input, &found.old, &found.new].map(|text| excerpt(&text.replace('\n', " ⏎ "), 400));
    let mut message = format!("`{}` behaves differently. For `{input}`, before: {old}; after: {new}", found.function);
    if let Some(test) = found.from_test.as_ref().filter(|it| !it.is_empty()) {
        let made_up = if found.needs_made_up_answer { ", with a made-up answer" } else { "" };
        message += &format!(" (from the test {}{made_up})", excerpt(test, 200));
    }
    let mut hint = "Keep what the old code does for this input, and simplify the rest.".to_owned();
    if found.test.contains('\n') {
        hint += " `counterexample.test` pins it, should you want it among the tests.";
    }
    Err(Refusal::new(Code::SimplifyChangesBehaviour, message, hint))
}

/// Lines of a file's old version that a gate objects to.
pub type Fault = (String, RangeInclusive<u32>);

pub fn lines_of(function: &Changed, revisions: &[Revision]) -> Option<Fault> {
    let (file, span) = (&revisions[function.revision].old.file, function.old.as_ref()?);
    Some((file.path.clone(), file.line(span.start)..=file.line(span.end - 1)))
}

/// The changed lines of a function's old version that no input has run. `evidence` is what the comparison alone gives.
pub fn unrun_lines(function: &Compared, evidence: &[Evidence]) -> Vec<RangeInclusive<u32>> {
    let Some(lines) = &function.old_lines else { return Vec::new() };
    let is_in_it =
        |it: &&Evidence| it.path == function.path && it.line <= *lines.end() && *lines.start() <= it.end_line;
    let unrun = evidence.iter().filter(is_in_it).filter(|it| it.class == Class::Unreached);
    unrun.map(|it| it.line.max(*lines.start())..=it.end_line.min(*lines.end())).collect()
}

/// That the tests reach a function does not show that it does what it did. The refusal is about the first function that
/// was not observed.
pub fn check_observed(functions: &[Compared]) -> Result<()> {
    let unobserved = functions.iter().find(|it| !it.is_observed);
    let Some(Compared { function, path, line, note, .. }) = unobserved else { return Ok(()) };
    let message = format!("`{function}`, at {path}:{line}, is not proven, and could not be compared: {note}");
    let hint = format!("{} Or else leave that function as it is.", cases_hint(path));
    Err(Refusal::new(Code::SimplifyNoEvidence, message, hint))
}
