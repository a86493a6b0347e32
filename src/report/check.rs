//! The result of `check` as Markdown and as SARIF.

use std::collections::BTreeSet;
use std::fmt::Write;

use serde_json::{Value, json};

use crate::check::{Checked, Figures, FunctionDelta};
use crate::error::{counted, json_name};

/// A comment on a pull request cannot be of any length.
const ROWS: usize = 200;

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

/// Text that stays text, also in a table.
fn escaped(text: &str) -> String {
    let one = |c: char| match c {
        _ if c.is_control() => " ".to_owned(),
        // Not even an escape keeps these from becoming a mention or a link.
        '@' | '#' => format!("\\{c}\u{200B}"),
        _ if "\\`*_[]<>|&!~$".contains(c) => format!("\\{c}"),
        _ => c.to_string(),
    };
    text.chars().map(one).collect()
}

pub fn markdown(checked: &Checked) -> String {
    let mut text = format!("**bridge check** {}\n", headline(checked));
    let place = |path: &str, line: u32| escaped(&format!("{path}:{line}"));
    let findings =
        checked.findings.iter().map(|it| vec![json_name(&it.level), place(&it.path, it.line), escaped(&it.message)]);
    let functions =
        checked.functions.iter().map(|it| [&[escaped(&it.name), place(&it.path, it.line)][..], &steps(it)].concat());
    let tables: [(&[&str], Vec<_>); 2] = [
        (&["level", "where", "finding"], findings.collect()),
        (&["function", "where", "sloc", "cyclomatic", "nesting"], functions.collect()),
    ];
    for (head, rows) in tables.into_iter().filter(|(_, rows)| !rows.is_empty()) {
        let _ = writeln!(text, "\n| {} |\n|{}", head.join(" | "), "---|".repeat(head.len()));
        text.extend(rows.iter().take(ROWS).map(|row| format!("| {} |\n", row.join(" | "))));
        text.extend((rows.len() > ROWS).then(|| format!("\nAnd {} more.\n", rows.len() - ROWS)));
    }
    text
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
