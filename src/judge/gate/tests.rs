//! `SIMPLIFY_TOUCHES_TESTS`: a change may not edit what judges it.

use std::collections::HashSet;
use std::path::PathBuf;

use super::{Subject, unmatched};
use crate::base::error::{Code, Refusal, Result, excerpt};
use crate::project::config::PathSet;
use crate::store::change::FileChange;
use crate::syntax::facts::Facts;
use crate::syntax::tables;

/// What makes a file test code, besides its name and its contents.
pub struct Context<'a> {
    pub configured: &'a PathSet,
    /// The real paths of the scripts that the validation command runs.
    pub scripts: Vec<PathBuf>,
    /// Files that another declares as a test-only module.
    pub test_modules: Vec<&'a str>,
    /// Files that lose no other tests than those of the code that goes.
    pub own_tests_only: Vec<&'a str>,
}

pub fn check(subjects: &[Subject], context: &Context) -> Result<()> {
    for Subject { file, before, after, failure, .. } in subjects {
        let path = file.path.as_str();
        if context.own_tests_only.contains(&path) && !context.scripts.contains(&file.real) {
            continue;
        }
        let whole = [
            (tables::is_test_path(path), "is a test, a fixture or a test runner's configuration"),
            (context.configured.contains(path), "is under the settings' test_paths"),
            (context.scripts.contains(&file.real), "is a script that the validation command runs"),
            (context.test_modules.contains(&path), "is a module that only tests compile"),
        ];
        if let Some((_, what)) = whole.iter().find(|(holds, _)| *holds) {
            let hint = format!(
                "Drop the operations on {path}, and change only the code under test. Tests are changed separately, without --require-simplify."
            );
            return Err(Refusal::new(Code::SimplifyTouchesTests, format!("{path} {what}"), hint));
        }
        // Tests go missing from a file that no longer parses. That is the syntax gate's to report.
        if failure.is_some()
            || (after.outline.errors.len() > before.outline.errors.len() && tests_survive(file, before))
        {
            continue;
        }
        let (old, new) = (&before.outline.tests, &after.outline.tests);
        let changed = unmatched(old, new, |test| &test.text).map(|test| (test, "changes or removes"));
        if let Some((test, verb)) =
            changed.or_else(|| unmatched(new, old, |test| &test.text).map(|test| (test, "adds")))
        {
            let start = excerpt(test.text.lines().next().unwrap_or_default().trim(), 80);
            let message = format!("{path}:{}: the change {verb} the test code that starts with `{start}`", test.line);
            let hint = "Leave inline tests and doctests exactly as they are, and keep the code that they stand on.";
            return Err(Refusal::new(Code::SimplifyTouchesTests, message, hint));
        }
    }
    Ok(())
}

/// Whether every line of the old tests is still in the new text.
fn tests_survive(file: &FileChange, before: &Facts) -> bool {
    let text = file.text_of(&file.after).unwrap_or_default();
    let whole: HashSet<_> = text.lines().map(str::trim).collect();
    let mut lines = before.outline.tests.iter().flat_map(|test| test.text.lines()).map(str::trim);
    lines.all(|line| whole.contains(line) || text.contains(line))
}
