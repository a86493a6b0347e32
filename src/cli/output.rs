//! Results to stdout, prose to stderr. A closed pipe or terminal is no reason to panic.

use std::io::{self, BufWriter, IsTerminal, Write};
use std::sync::OnceLock;

use super::report::brief;
use crate::base::error::{Code, Refusal, Result};

/// With `--brief`, the page to print.
static BRIEF_PAGE: OnceLock<usize> = OnceLock::new();

pub fn be_brief(page: usize) {
    BRIEF_PAGE.get_or_init(|| page);
}

pub fn wants_json(global: &super::global::Global) -> bool {
    global.json || BRIEF_PAGE.get().is_some() || !io::stdout().is_terminal()
}

pub fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::with_capacity(64 << 10, io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(Refusal::new(
            Code::WriteFailed,
            format!("cannot write the result: {error}"),
            "Send stdout somewhere that has room.",
        )),
        _ => Ok(()),
    }
}

/// One line of JSON.
pub fn json(value: &impl serde::Serialize) -> Result<()> {
    match BRIEF_PAGE.get() {
        Some(page) => whole_json(&brief::page(serde_json::json!(value), *page)),
        None => whole_json(value),
    }
}

/// For a format that is not ours to cut.
pub fn whole_json(value: &impl serde::Serialize) -> Result<()> {
    print(|out| {
        // Serialised first: a write through `dyn Write` for every token is slow.
        out.write_all(&serde_json::to_vec(value)?)?;
        out.write_all(b"\n")
    })
}

/// JSON, or `text` for a terminal.
pub fn result(
    global: &super::global::Global,
    value: &impl serde::Serialize,
    text: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    if wants_json(global) { json(value) } else { print(text) }
}

/// A line that may hold anybody's text.
pub fn line(out: &mut dyn Write, text: &str) -> io::Result<()> {
    writeln!(out, "{}", harmless(&text.replace('\t', "    ")))
}

/// A unified diff, for a terminal.
pub fn diff(out: &mut dyn Write, text: &str) -> io::Result<()> {
    let is_plain = std::env::var_os("NO_COLOR").is_some_and(|it| !it.is_empty())
        || std::env::var_os("TERM").is_some_and(|it| it == "dumb");
    text.lines().try_for_each(|text| {
        let styles = [("+++ ", 1), ("--- ", 1), ("+", 32), ("-", 31), ("@@", 36)];
        match styles.iter().find(|(start, _)| text.starts_with(start)).filter(|_| !is_plain) {
            Some((_, style)) => writeln!(out, "\x1b[{style}m{}\x1b[0m", harmless(&text.replace('\t', "    "))),
            None => line(out, text),
        }
    })
}

/// `text` with its control characters spelled out, so that a file name cannot drive the terminal.
pub fn harmless(text: &str) -> String {
    let steers = |c: char| c.is_control() || matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}');
    text.chars().map(|c| if steers(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

pub fn notify(message: &str) {
    let lines: Vec<_> = message.lines().map(harmless).collect();
    let _ = super::progress::hidden(|| writeln!(io::stderr(), "bridge: {}", lines.join("\n  ")));
}

pub fn complain(message: &str, hint: &str) {
    notify(&format!("{message}\n{hint}"));
}

/// Says why a loop failed, if it did, and returns its exit status.
pub fn ending(failure: &crate::engine::Failure) -> u8 {
    if let Some(refusal) = &failure.refusal() {
        complain(&refusal.message, &refusal.hint);
    }
    failure.exit_status(false)
}
