//! How to speak to each test runner. The knowledge is in `grammars/runners.toml`, which describes the keys.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::{LazyLock, OnceLock};

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::Extent;
use super::kind::{self, LEAD_IN};
use super::steps;
use crate::base::exec::quote;
use crate::base::exec::shell::Simple;

/// More tests than this are no shortcut.
const SELECTED_TESTS: usize = 100;

/// One test or test file, as a runner names it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Test {
    runner: String,
    name: String,
}

#[derive(Deserialize)]
struct Table {
    steer: Vec<Steer>,
    rewrite: Vec<Rewrite>,
    runner: Vec<Runner>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Steer {
    program: Program,
    export: String,
    #[serde(default)]
    when: When,
}

#[derive(Clone, Copy, Default, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum When {
    #[default]
    Always,
    Trial,
    Probing,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Rewrite {
    program: Program,
    unless: Option<String>,
    find: String,
    replace: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Runner {
    name: String,
    language: String,
    program: Program,
    alone: Option<String>,
    alone_if: Option<String>,
    #[serde(default)]
    settings: Vec<String>,
    reached: Option<String>,
    failed: Option<String>,
    select: Option<String>,
    #[serde(default)]
    paths: bool,
}

/// A pattern for the start of a step. It is compiled on first use: most commands name none of them.
#[derive(Deserialize)]
#[serde(transparent)]
struct Program {
    pattern: String,
    #[serde(skip)]
    compiled: OnceLock<Regex>,
}

static TABLE: LazyLock<Table> =
    LazyLock::new(|| crate::syntax::tables::built_in(include_str!("../../../grammars/runners.toml")));

fn compile(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the patterns in grammars/ are valid")
}

impl Program {
    /// Where the program's words end, if `step` runs it.
    fn end_in(&self, step: &str) -> Option<usize> {
        let mut words = self.pattern.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        if !words.any(|word| step.contains(word)) {
            return None;
        }
        let compiled = self.compiled.get_or_init(|| compile(&format!("{LEAD_IN}({})(?: |$)", self.pattern)));
        Some(compiled.captures(step)?.get(1)?.end())
    }
}

/// The lines of shell that tell the runners of `command` to run their tests once, and afresh.
pub fn exports(command: &str, folder: &Path, extent: Extent) -> String {
    let wanted = match extent {
        Extent::Whole => When::Always,
        Extent::UntilFailure => When::Trial,
        Extent::TestsOnly => When::Probing,
    };
    let steps = steps::all(command, folder);
    let mut lines = String::new();
    for rule in TABLE.steer.iter().filter(|rule| [When::Always, wanted].contains(&rule.when)) {
        if steps.iter().any(|step| rule.program.end_in(step).is_some()) {
            lines += &format!("export {}\n", rule.export);
        }
    }
    lines
}

/// `step` without a watch mode that it asks for.
pub fn without_watching(step: &str) -> String {
    let mut step = step.to_owned();
    for rule in &TABLE.rewrite {
        if rule.program.end_in(&step).is_some() && !rule.unless.iter().any(|it| compile(it).is_match(&step)) {
            step = compile(&rule.find).replace(&step, &rule.replace).into_owned();
        }
    }
    step
}

fn runner_of(step: &str) -> Option<(&'static Runner, usize)> {
    TABLE.runner.iter().find_map(|runner| Some((runner, runner.program.end_in(step)?)))
}

impl Runner {
    fn tests_in(&self, pattern: Option<&String>, text: &str) -> Vec<Test> {
        let Some(pattern) = pattern else { return Vec::new() };
        let pattern = compile(pattern);
        let names = pattern.captures_iter(text).filter_map(|found| found.get(1));
        names.map(|name| Test { runner: self.name.clone(), name: name.as_str().to_owned() }).collect()
    }

    fn flag_against_coverage(&self, step: &Simple) -> &str {
        let is_needed = self.alone_if.as_deref().map(compile).is_none_or(|mark| {
            let holds_mark =
                |name| crate::base::text::read_file(&step.folder.join(name)).is_ok_and(|it| mark.is_match(&it));
            mark.is_match(step.text) || self.settings.iter().any(holds_mark)
        });
        let flag = self.alone.as_deref().unwrap_or_default();
        // Vitest refuses an option that is given twice.
        if is_needed && !step.text.contains(flag) { flag } else { "" }
    }
}

/// The tests that the notes of probes in `language` name. Absolute paths in `work_dir` become `./` paths.
pub fn reached(language: &str, notes: &[String], work_dir: &Path) -> Vec<Vec<Test>> {
    let mut tests = vec![Vec::new(); notes.len()];
    for runner in TABLE.runner.iter().filter(|runner| runner.language == language) {
        let Some(pattern) = runner.reached.as_deref().map(compile) else { continue };
        for (note, tests) in notes.iter().zip(&mut tests) {
            for name in pattern.captures_iter(note).filter_map(|found| found.get(1)).take(5) {
                tests.push(Test { runner: runner.name.clone(), name: name.as_str().to_owned() }.anywhere(work_dir));
            }
        }
    }
    tests
}

/// The tests that a command's output reports as failed.
pub fn failed(output: &str, work_dir: &Path) -> Vec<Test> {
    let tests = TABLE.runner.iter().flat_map(|runner| runner.tests_in(runner.failed.as_ref(), output));
    tests.map(|test| test.anywhere(work_dir)).collect()
}

impl Test {
    pub fn name(&self) -> &str {
        &self.name
    }

    /// So that a test which was seen in one workspace can run in another.
    fn anywhere(self, work_dir: &Path) -> Test {
        match Path::new(&self.name).strip_prefix(work_dir) {
            Ok(inner) => Test { name: format!("./{}", inner.display()), ..self },
            Err(_) => self,
        }
    }

    /// As a word for a step in `folder`. `None` for a file of another package.
    fn word(&self, work_dir: &Path, folder: &Path) -> Option<String> {
        match self.name.strip_prefix("./") {
            Some(inner) => Some(work_dir.join(inner)).filter(|path| path.starts_with(folder)).map(quote),
            None if self.name.starts_with('/') => None,
            None => Some(quote(&self.name)),
        }
    }
}

/// `arguments` without the files and folders that say which tests to run. A path after an option may be its value.
fn without_paths(arguments: &str, folder: &Path) -> Option<String> {
    let mut kept: Vec<&str> = Vec::new();
    for word in arguments.split_whitespace() {
        let is_switch = |option: &str| option.contains('=') || option[1..].chars().all(|c| "qvxsb".contains(c));
        let is_value = kept.last().is_some_and(|last| last.starts_with('-') && !is_switch(last));
        if word == "--" || word.contains(['\'', '"', '<', '>']) {
            return None;
        }
        if is_value || !(word.contains('*') || folder.join(word).exists()) {
            kept.push(word);
        }
    }
    Some(kept.join(" "))
}

fn select(step: &Simple, tests: &BTreeSet<Test>, work_dir: &Path) -> Option<String> {
    let text = without_watching(step.text);
    let (runner, end) = runner_of(&text)?;
    let own = tests.iter().filter(|test| test.runner == runner.name);
    let words: Vec<_> = own.filter_map(|test| test.word(work_dir, &step.folder)).take(SELECTED_TESTS + 1).collect();
    if words.is_empty() || words.len() > SELECTED_TESTS || text.contains(" -- ") {
        return None;
    }
    let selection = runner.select.as_ref()?.replace("{tests}", &words.join(" ")).replace("{pattern}", &words.join("|"));
    let arguments = if runner.paths { without_paths(&text[end..], &step.folder)? } else { text[end..].to_owned() };
    Some(format!("{} {} {arguments} {selection}", &text[..end], runner.flag_against_coverage(step)))
}

/// `command` for `tests` alone, in the folder `work_dir`. `None` if no runner in it can select them.
pub fn only(command: &str, tests: &BTreeSet<Test>, work_dir: &Path, extent: Extent) -> Option<String> {
    let mut is_narrowed = false;
    let script = steps::rewrite(command, work_dir, &mut |step| {
        if kind::only_reads_code(step.text) {
            return Some("true".to_owned());
        }
        let selected = select(step, tests, work_dir);
        is_narrowed |= selected.is_some();
        selected
    });
    if is_narrowed { Some(exports(command, work_dir, extent) + &script) } else { None }
}

/// A command that runs some of the tests, made so that a coverage floor cannot fail it.
pub fn without_coverage(command: &str, folder: &Path) -> String {
    steps::rewrite(command, folder, &mut |step| {
        let (runner, end) = runner_of(step.text)?;
        let flag = Some(runner.flag_against_coverage(step)).filter(|it| !it.is_empty())?;
        Some(format!("{} {flag}{}", &step.text[..end], &step.text[end..]))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn coverage_is_turned_off_only_once() {
        let once = without_coverage("vitest run", Path::new("."));
        assert_eq!(without_coverage(&once, Path::new(".")), once);
        assert_eq!(once.matches("--coverage.enabled=false").count(), 1);
    }

    #[test]
    fn only_a_watch_mode_that_is_asked_for_is_taken_out() {
        let cases = [
            ("jest --watchAll --ci", "jest --ci"),
            ("jest --watch true src", "jest src"),
            ("jest --watchAll false", "jest --watchAll false"),
            ("jest --watchAll=false", "jest --watchAll=false"),
            ("npx mocha -w test", "npx mocha test"),
            ("jest -w 2", "jest -w 2"),
            ("NODE_ENV=test vitest", "NODE_ENV=test vitest"),
            ("vitest watch --coverage", "vitest run --coverage"),
            ("react-scripts test --watchAll", "react-scripts test"),
            ("ng test", "ng test --watch=false"),
            ("go test -C shop ./...", "go test -C shop ./..."),
            ("echo go test --watch", "echo go test --watch"),
        ];
        for (given, run) in cases {
            assert_eq!(without_watching(given), run);
        }
    }
}
