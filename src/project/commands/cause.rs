//! The line of a failed check's output that says why it failed.

use std::sync::LazyLock;

use regex::Regex;

use crate::base::error::excerpt;
use crate::base::exec::{self, Outcome};

/// The most telling first. A group is the cause; without one, all that matches is.
const CAUSES: [&str; 10] = [
    r"^error(?:\[E\d+\])?: [^\n]*\n *--> [^\n]*",      // rustc
    r"^\S+[(:]\d+[,:]\d+\)?:? (?:- )?error[: ][^\n]*", // tsc, pyright
    r"^(?:\[ERROR\] )?\S+\.(?:java|py):(?:\d+: error:|\[\d+,\d+\])[^\n]*", // javac, mypy
    r"^thread '[^\n]* panicked at [^\n]*(?:\n[^\n]+)?(?:\n +left: [^\n]*\n +right: [^\n]*)?", // Rust tests
    r"^[ \t]*--- FAIL: [^\n]*(?:\n[ \t]+[^\n]*)?|^\S+\.go:\d+:\d+: [^\n]*|^panic: [^\n]*", // Go
    r"^E {2,}([^\n]+)",                                // pytest
    r"^ {4}[^\n]+\n(?: +[~^]+\n)?AssertionError$",     // a bare `assert` in Python
    r"^[ \t]*(?:Caused by: )?[\w.$]*(?:Error|Exception)\b(?: \[\w+\])?(?::[^\n]*)?$(?:\n\n[^\n]* !==? [^\n]*)?", // a traceback
    r"^ +● [^\n]*\n\n[^\n]*(?:\n\n +Expected[^\n]*\n +Received[^\n]*)?",                                         // jest
    r"^[ \t]*(?:not ok |FAIL|(?i:error)\b)[^\n]*|^[^\n]*: (?:command )?not found$",
];

/// On one line, masked. Without a known form, the last line that was printed.
pub fn cause(outcome: &Outcome) -> Option<String> {
    static PATTERNS: LazyLock<[Regex; 10]> =
        LazyLock::new(|| CAUSES.map(|it| Regex::new(&format!("(?m){it}")).expect("the patterns are valid")));
    let output = outcome.text();
    let known = PATTERNS.iter().find_map(|pattern| {
        let found = pattern.captures(&output)?;
        found.get(1).or(found.get(0))
    });
    let last_line =
        || outcome.stderr_tail.trim().lines().next_back().or(outcome.stdout_tail.trim().lines().next_back());
    let cause = known.map(|found| found.as_str()).or_else(last_line)?;
    let words: Vec<_> = cause.split_whitespace().filter(|word| !word.chars().all(|c| "~^".contains(c))).collect();
    Some(excerpt(&exec::mask(&excerpt(&words.join(" "), 4000)), 300).replace(char::is_control, " "))
}

/// How a check ended and why, as in "exited with status 1: assert 2 == 3".
pub fn describe(outcome: &Outcome) -> String {
    match cause(outcome) {
        Some(cause) => format!("{}: {cause}", outcome.how_it_ended()),
        None => outcome.how_it_ended(),
    }
}
