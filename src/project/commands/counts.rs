//! How many tests a runner says it ran.

use std::sync::LazyLock;

use regex::Regex;

use crate::base::exec::{Ending, Outcome};

/// The first group is the count, and a second the skipped tests among them. Without any, a line stands for one test or more.
const RAN: [&str; 13] = [
    r"^[= ]*(?:\d+ \w+, )*(\d+) (?:passed|xfailed)\b.* in [\d.]+ ?s", // pytest
    r"^Ran (\d+) tests? in ",                                         // unittest
    r"^test result: \w+\. (\d+) passed",                              // cargo
    r"^\s*Summary \[.*\] (\d+) tests? run",                           // nextest
    r"^(?:#|ℹ) pass +(\d+)$",                                         // node, TAP
    r"^\s*Tests:? +(?:\d+ \w+(?:, | \| ))*(\d+) passed",              // jest, vitest
    r"^\s*(\d+) (?:passing|tests? passed)\b",                         // mocha, ava
    r"^(?:\[\w+\] )?Tests run: (\d+), .*Skipped: (\d+)$",             // Maven
    r"^> Task \S*:test(?: UP-TO-DATE| FROM-CACHE)?$",                 // Gradle, for each project
    r"^ok +\t\S+\s+(?:[\d.]+s|\(cached\))(?:\s+coverage[^\[]*)?$",    // go
    r"^(?:ok \| | +)(\d+) pass(?:ed)?\b",                             // deno, Playwright, bun
    r"^(\d+) specs?, 0 failures(?:, (\d+) pending)?",                 // Jasmine
    r"^DONE (\d+) tests?(?:, (\d+) skipped)?",                        // gotestsum
];
/// A runner's word that it has no test, or that it has left some out. Unless another line counts a test, none has run.
const NONE: &str = r"(?ix) no\ (tests?|specs?)\ (ran|found|to\ run|were\ (found|executed)|files|suites?) | collected\ 0\ items
    | \b[1-9]\d*\ (tests?\ |specs?\ )?(skip|skipped|deselected|pending|ignored|todo|filtered\ out)\b | \b0\ (tests|specs)\b
    | :test\ (NO-SOURCE|SKIPPED) | Tests\ are\ skipped";

/// unittest counts skipped tests as run, and says so on a later line.
const SKIPPED: &str = r"^OK \(.*skipped=(\d+)";

/// `None` if the output is in no known form.
pub fn tests_run(output: &str) -> Option<u64> {
    static PATTERNS: LazyLock<([Regex; 13], [Regex; 2])> = LazyLock::new(|| {
        let compile = |pattern| Regex::new(pattern).expect("the patterns are valid");
        (RAN.map(compile), [NONE, SKIPPED].map(compile))
    });
    let (ran, [none, skipped]) = &*PATTERNS;
    let number = |found: &regex::Captures, group| Some(found.get(group)?.as_str().parse().unwrap_or(u64::MAX));
    // With `-v`, Go says of each test whether it was skipped.
    if output.lines().any(|line| line.starts_with("=== RUN ")) {
        return Some(
            output.lines().filter(|line| line.starts_with("--- PASS: ") || line.starts_with("--- FAIL: ")).count()
                as u64,
        );
    }
    let mut total = None::<u64>;
    for line in output.lines().map(str::trim_end).filter(|line| line.len() < 400) {
        // A launcher for several packages, such as pnpm or Turborepo, puts a package's name before each line.
        let readings = [Some(line), line.split_once(": ").map(|(_, rest)| rest)].into_iter().flatten();
        if let Some(found) = readings.flat_map(|text| ran.iter().filter_map(|it| it.captures(text))).next() {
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
    fn a_run_that_skips_every_test_has_run_none() {
        let summaries = [
            "Test Suites: 1 skipped, 0 of 1 total\nTests:       1 skipped, 1 total",
            " Test Files  1 skipped (1)\n      Tests  1 skipped (1)",
            "ok  \tshop\t0.021s\tcoverage: 0.0% of statements [no tests to run]",
            "=== RUN   TestA\n--- SKIP: TestA (0.00s)\nPASS\nok  \tshop\t0.002s",
            "2 specs, 0 failures, 2 pending specs",
            " 0 pass\n 1 skip\nRan 1 test across 1 file. [5.00ms]",
            "ok | 0 passed | 0 failed | 1 ignored (2ms)",
            "  1 test skipped",
        ];
        assert_eq!(summaries.map(tests_run), [Some(0); 8]);
        assert_eq!(tests_run("Tests:       1 skipped, 2 passed, 3 total"), Some(2));
        assert_eq!(tests_run("app test: Tests:       1 skipped, 2 passed, 3 total"), Some(2));
    }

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
