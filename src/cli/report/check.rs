//! The result of `check` as Markdown and as SARIF.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::markdown::{escaped, table};
use crate::base::error::{counted, json_name};
use crate::propose::review::{Checked, Figures, FunctionDelta};

pub fn headline(it: &Checked) -> String {
    let deltas = it.delta.totals.named().map(|(name, change)| format!("{name} {change:+}"));
    let verdict = match (it.passed, it.unobserved) {
        (false, _) => "failed",
        (true, Some(1..)) => "not all observed",
        (true, _) => "passed",
    };
    let mut headline = format!("{verdict}: {}; {}", counted(it.files.len(), "source file"), deltas.join(", "));
    if let Some(functions) = it.behaviour.as_ref().filter(|all| !all.is_empty() && it.counterexample.is_none()) {
        let proven = functions.iter().filter(|it| it.is_proven).count();
        let unobserved = it.unobserved.unwrap_or(0);
        let compared = functions.len() - proven - unobserved;
        headline += &format!("; functions: {proven} proven, {compared} compared, {unobserved} not observed");
        if functions.iter().any(|it| it.is_cut_short) {
            headline += "; search_ms cut the search short";
        }
    }
    headline
}

/// Its sloc, complexity and nesting, each as `3 → 5`.
pub fn steps(it: &FunctionDelta) -> [String; 3] {
    let figures: [fn(Figures) -> u32; 3] = [|it| it.sloc, |it| it.cyclomatic, |it| it.nesting];
    figures.map(|figure| {
        [it.before, it.after].map(|side| side.map(figure).map_or("-".to_owned(), |it| it.to_string())).join(" → ")
    })
}

pub fn markdown(checked: &Checked) -> String {
    let mut text = format!("**bridge check** {}\n", headline(checked));
    let place = |path: &str, line: u32| escaped(&format!("{path}:{line}"));
    let findings =
        checked.findings.iter().map(|it| vec![json_name(&it.level), place(&it.path, it.line), escaped(&it.message)]);
    let functions =
        checked.functions.iter().map(|it| [&[escaped(&it.name), place(&it.path, it.line)][..], &steps(it)].concat());
    text += &table(&["level", "where", "finding"], &findings.collect::<Vec<_>>());
    let levels = checked.behaviour.iter().flatten().filter(|_| checked.counterexample.is_none());
    let levels = levels
        .map(|it| vec![escaped(&it.function), place(&it.path, it.line), json_name(&it.level), it.inputs.to_string()]);
    text += &table(&["function", "where", "evidence", "inputs"], &levels.collect::<Vec<_>>());
    text + &table(&["function", "where", "sloc", "cyclomatic", "nesting"], &functions.collect::<Vec<_>>())
}

/// A byte of a name that is not UTF-8 is spelled as `\xE9` in `path`.
fn uri(path: &str) -> String {
    let (mut uri, mut rest) = (String::new(), path.as_bytes());
    while let [first, others @ ..] = rest {
        let escaped =
            rest.strip_prefix(b"\\x").and_then(|it| u8::from_str_radix(str::from_utf8(it.get(..2)?).ok()?, 16).ok());
        let byte;
        (byte, rest) = escaped.filter(|byte| !byte.is_ascii()).map_or((*first, others), |byte| (byte, &rest[4..]));
        if byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte) {
            uri.push(byte.into());
        } else {
            uri += &format!("%{byte:02X}");
        }
    }
    uri
}

/// What a rule is about, and what to do about a finding.
fn description(code: &str) -> (&'static str, &'static str) {
    match code {
        "DEAD_CODE" => (
            "The change leaves code that nothing uses",
            "Remove it with `bridge simplify`, or mark it with a `bridge: keep` comment.",
        ),
        "DUPLICATE_CODE" => (
            "The change adds a copy of code that the project has",
            "Call the code that is there, or move both into one function.",
        ),
        "MAX_CYCLOMATIC" => {
            ("A function becomes more complex than the limit", "Split the function, or remove a branch.")
        }
        "SIMPLIFY_TOUCHES_TESTS" => ("The change edits tests", "Check that the tests still demand what they did."),
        "SIMPLIFY_SYNTAX_ERROR" => {
            ("The change leaves a syntax error, or joins two statements", "Correct the code at that line.")
        }
        "SIMPLIFY_DELETES_EXPORT" => {
            ("The change removes public API", "Keep the name, or set `whole_program` if the project is an application.")
        }
        "SIMPLIFY_CHANGES_SIGNATURE" => {
            ("The change alters a public signature", "Keep the signature, as callers outside the project rely on it.")
        }
        "SIMPLIFY_DANGLING_REFERENCE" => {
            ("The change removes something that is still used", "Remove its uses too, or keep it.")
        }
        "SIMPLIFY_CHANGES_BEHAVIOUR" => (
            "The new code behaves differently on some input",
            "If that is not meant, keep what the old code did for the input shown.",
        ),
        "VALIDATION_FAILED" | "VALIDATION_TIMEOUT" => {
            ("The tests do not pass on the new code", "Run them, and mend what fails.")
        }
        "NOT_COMPARED" => ("A changed function could not be compared with its old version", "Add a test that runs it."),
        "SIMPLIFY_METRIC_REGRESSED" => (
            "The change makes the code larger or more complex",
            "Remove as many lines, branches and exports as it adds.",
        ),
        _ => ("A gate of bridge objects to the change", "The message names the cause."),
    }
}

/// `folder` leads from the top of the repository to the root.
pub fn sarif(checked: &Checked, folder: &str) -> Value {
    let rules: BTreeSet<_> = checked.findings.iter().map(|it| &it.code).collect();
    let results = checked.findings.iter().map(|it| {
        let location = json!({"artifactLocation": {"uri": uri(&format!("{folder}{}", it.path))}, "region": {"startLine": it.line.max(1)}});
        // Brackets would make a link, and braces a placeholder.
        let text = it.message.replace('[', "\\[").replace(']', "\\]").replace('{', "{{").replace('}', "}}");
        json!({"ruleId": it.code, "level": it.level, "message": {"text": text}, "locations": [{"physicalLocation": location}]})
    });
    let rule = |id: &String| {
        let (about, help) = description(id);
        json!({"id": id, "shortDescription": {"text": about}, "fullDescription": {"text": format!("{about}. {help}")}, "help": {"text": help}})
    };
    let rules: Value = rules.into_iter().map(rule).collect();
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": {"driver": {"name": "bridge", "version": env!("CARGO_PKG_VERSION"), "rules": rules}}, "results": results.collect::<Value>()}],
    })
}
