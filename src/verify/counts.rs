//! How many tests a runner says it ran.

use std::sync::LazyLock;

use regex::Regex;

/// The first group is the count; without one, a line stands for one test or more.
const RAN: [&str; 9] = [
    r"^[= ]*(?:\d+ \w+, )*(\d+) (?:passed|xfailed)\b.* in [\d.]+ ?s", // pytest
    r"^Ran (\d+) tests? (?:in|across) ",                              // unittest, bun
    r"^test result: \w+\. (\d+) passed",                              // cargo
    r"^\s*Summary \[.*\] (\d+) tests? run",                           // nextest
    r"^(?:#|ℹ) pass +(\d+)$",                                         // node, TAP
    r"^\s*Tests:? +(?:\d+ \w+(?:, | \| ))*(\d+) passed",              // jest, vitest
    r"^\s*(\d+) (?:passing|tests? passed)\b",                         // mocha, ava
    r"^(?:\[\w+\] )?Tests run: (\d+), .*Skipped: \d+$",               // Maven
    r"^ok +\t\S+\s+(?:[\d.]+s|\(cached\))(?:\s+coverage.*)?$",        // go
];
const NONE: &str = r"(?i)no tests (ran|found|to run|were found)|no test files|collected 0 items|^[= ]*\d+ (skipped|deselected).* in [\d.]+ ?s|:test NO-SOURCE";

/// `None` if the output is in no known form.
pub fn tests_run(output: &str) -> Option<u64> {
    static PATTERNS: LazyLock<(Vec<Regex>, [Regex; 3])> = LazyLock::new(|| {
        let compile = |pattern| Regex::new(pattern).expect("the patterns are valid");
        (RAN.map(compile).into(), [NONE, r"\x1b\[[\d;]*m", r"^OK \(.*skipped=(\d+)"].map(compile))
    });
    let (ran, [none, colours, skipped]) = &*PATTERNS;
    let mut total = None::<u64>;
    for line in colours.replace_all(output, "").lines().map(str::trim_end).filter(|line| line.len() < 400) {
        let count = |pattern: &Regex| {
            pattern.captures(line).map(|it| it.get(1).map_or(1, |count| count.as_str().parse().unwrap_or(u64::MAX)))
        };
        if let Some(count) = ran.iter().find_map(count).or(none.is_match(line).then_some(0)) {
            total = Some(total.unwrap_or(0).saturating_add(count));
        } else if let Some(count) = count(skipped) {
            // unittest counts these as run.
            total = total.map(|total| total.saturating_sub(count));
        }
    }
    total
}
