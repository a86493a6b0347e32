//! The result of `check` as Markdown and as SARIF.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::markdown::{escaped, table};
use crate::check::{Checked, Figures, FunctionDelta};
use crate::error::{counted, json_name};

pub fn headline(it: &Checked) -> String {
    let deltas = it.delta.totals.named().map(|(name, change)| format!("{name} {change:+}"));
    format!(
        "{}: {}; {}",
        if it.passed { "passed" } else { "failed" },
        counted(it.files.len(), "source file"),
        deltas.join(", ")
    )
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
    text + &table(&["function", "where", "sloc", "cyclomatic", "nesting"], &functions.collect::<Vec<_>>())
}

fn uri(path: &str) -> String {
    let one = |byte: u8| {
        if byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte) {
            char::from(byte).to_string()
        } else {
            format!("%{byte:02X}")
        }
    };
    path.bytes().map(one).collect()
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
    let rules: Value = rules.into_iter().map(|id| json!({"id": id})).collect();
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": {"driver": {"name": "bridge", "version": env!("CARGO_PKG_VERSION"), "rules": rules}}, "results": results.collect::<Value>()}],
    })
}
