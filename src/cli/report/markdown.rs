//! Markdown that a pull request can hold.

use std::fmt::Write;

/// A comment on a pull request cannot be of any length.
const ROWS: usize = 200;

/// Text that stays text, also in a table.
pub fn escaped(text: &str) -> String {
    let one = |c: char| match c {
        _ if c.is_control() => " ".to_owned(),
        // Not even an escape keeps these from becoming a mention or a link.
        '@' | '#' => format!("\\{c}\u{200B}"),
        _ if "\\`*_[]<>|&!~$".contains(c) => format!("\\{c}"),
        _ => c.to_string(),
    };
    text.chars().map(one).collect()
}

/// Nothing, if it has no rows. Its cells are escaped already.
pub fn table(head: &[&str], rows: &[Vec<String>]) -> String {
    let mut text = String::new();
    if !rows.is_empty() {
        let _ = writeln!(text, "\n| {} |\n|{}", head.join(" | "), "---|".repeat(head.len()));
        text.extend(rows.iter().take(ROWS).map(|row| format!("| {} |\n", row.join(" | "))));
        text.extend((rows.len() > ROWS).then(|| format!("\nAnd {} more.\n", rows.len() - ROWS)));
    }
    text
}
