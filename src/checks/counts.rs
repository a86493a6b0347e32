//! How many tests a runner says it ran.

use std::sync::LazyLock;

use regex::Regex;

use crate::exec::{Ending, Outcome};

/// The first group is the count, and a second the skipped tests among them. Without any, a line stands for one test or more.
const RAN: [&str; 10] = [
    r"^[= ]*(?:\d+ \w+, )*(\d+) (?:passed|xfailed)\b.* in [\d.]+ ?s", // pytest
    r"^Ran (\d+) tests? (?:in|across) ",                              // unittest, bun
    r"^test result: \w+\. (\d+) passed",                              // cargo
    r"^\s*Summary \[.*\] (\d+) tests? run",                           // nextest
    r"^(?:#|ℹ) pass +(\d+)$",                                         // node, TAP
    r"^\s*Tests:? +(?:\d+ \w+(?:, | \| ))*(\d+) passed",              // jest, vitest
    r"^\s*(\d+) (?:passing|tests? passed)\b",                         // mocha, ava
    r"^(?:\[\w+\] )?Tests run: (\d+), .*Skipped: (\d+)$",             // Maven
    r"^> Task \S*:test(?: UP-TO-DATE| FROM-CACHE)?$",                 // Gradle, for each project
    r"^ok +\t\S+\s+(?:[\d.]+s|\(cached\))(?:\s+coverage.*)?$",        // go
];
const NONE: &str = r"(?i)no tests (ran|found|to run|were found)|no test files|collected 0 items|^[= ]*\d+ (skipped|deselected).* in [\d.]+ ?s|:test (NO-SOURCE|SKIPPED)|Tests are skipped";

/// unittest counts skipped tests as run, and says so on a later line.
const SKIPPED: &str = r"^OK \(.*skipped=(\d+)";

/// `None` if the output is in no known form.
pub fn tests_run(output: &str) -> Option<u64> {
    static PATTERNS: LazyLock<([Regex; 10], [Regex; 2])> = LazyLock::new(|| {
        let compile = |pattern| Regex::new(pattern).expect("the patterns are valid");
        (RAN.map(compile), [NONE, SKIPPED].map(compile))
    });
    let (ran, [none, skipped]) = &*PATTERNS;
    let number = |found: &regex::Captures, group| Some(found.get(group)?.as_str().parse().unwrap_or(u64::MAX));
    let mut total = None::<u64>;
    for line in output.lines().map(str::trim_end).filter(|line| line.len() < 400) {
        if let Some(found) = ran.iter().find_map(|pattern| pattern.captures(line)) {
            let count = number(&found, 1).unwrap_or(1).saturating_sub(number(&found, 2).unwrap_or(0));
            total = Some(total.unwrap_or(0).saturating_add(count));
        } else if none.is_match(line) {
            total = total.or(Some(0));
        } else if let Some(found) = skipped.captures(line) {
            total = total.map(|total| total.saturating_sub(number(&found, 1).unwrap_or(0)));
        }
    }
    total
}

/// Whether a runner failed only because it found no test: pytest and unittest exit with 5, and others say so.
pub fn found_no_tests(outcome: &Outcome) -> bool {
    let Ending::Exited(status @ 1..) = outcome.ending else { return false };
    let output = outcome.text();
    (status == 5 || output.contains("No tests found") || output.contains("No test files found"))
        && tests_run(&output) == Some(0)
}

#[cfg(test)]
mod tests {
    use super::tests_run;

    #[test]
    fn build_tools_are_counted_across_modules() {
        assert_eq!(tests_run("> Task :api:test NO-SOURCE\n> Task :app:test\n"), Some(1));
        assert_eq!(tests_run("> Task :api:test NO-SOURCE\n> Task :app:test SKIPPED\n"), Some(0));
        let class = "[INFO] Tests run: 9, Failures: 0, Errors: 0, Skipped: 0, Time elapsed: 0.1 s\n";
        let module = |skipped| format!("{class}[WARNING] Tests run: 9, Failures: 0, Errors: 0, Skipped: {skipped}\n");
        assert_eq!(tests_run(&(module(9) + &module(2))), Some(7));
        assert_eq!(tests_run(&module(9)), Some(0));
        assert_eq!(tests_run("[INFO] Tests are skipped.\n"), Some(0));
    }
}
