//! `bridge check`.

use std::io::{self, Write};

use super::global::{Global, command};
use super::report::check::{headline, markdown, sarif, steps};
use super::{output, progress};
use crate::base::error::{Result, json_name};
use crate::project::config::{Flags, Simpler};
use crate::propose::review::{self, Checked, Options};

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  bridge check\n  bridge check --staged --max-cyclomatic 15\n  bridge check --base origin/main --format sarif >bridge.sarif"
)]
pub struct Args {
    /// Compare the work tree with where HEAD left this revision [default: HEAD]
    #[arg(long, value_name = "REV", conflicts_with = "staged")]
    base: Option<String>,
    /// Compare the index with HEAD
    #[arg(long)]
    staged: bool,
    /// Fail if a function's complexity rises, and ends above this
    #[arg(long, value_name = "N")]
    max_cyclomatic: Option<u32>,
    /// Fail if sloc, complexity or exports rise in sum, not counting test files
    #[arg(long)]
    no_regress: bool,
    /// What --no-regress and the verdict go by [default: from the settings, or strict]
    #[arg(long, value_enum, value_name = "RULE")]
    simpler: Option<Simpler>,
    /// Run the tests, and the old code and the new on the same inputs. Fail if the tests do, or if the two differ
    #[arg(long)]
    behaviour: bool,
    /// The tests to run, and to take inputs from [default: from the settings, or detected]
    #[arg(long, value_name = "CMD", value_parser = command, requires = "behaviour")]
    validate: Option<String>,
    /// How to print the result [default: text on a terminal, else json]
    #[arg(long, value_enum)]
    format: Option<Format>,
    #[command(flatten)]
    flags: Flags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Markdown,
    Sarif,
}

pub fn run(
    Args { base, staged, max_cyclomatic, no_regress, simpler, behaviour, validate, format, flags }: Args,
    global: &Global,
) -> Result<u8> {
    let root = global.root()?;
    let options = Options { base, staged, max_cyclomatic, no_regress, simpler, behaviour, validate, flags };
    let checked = progress::during("checking", || review::check(&root, &options, &global.workers(), &output::notify))?;
    match format.unwrap_or(if output::wants_json(global) { Format::Json } else { Format::Text }) {
        Format::Text => output::print(|out| text(&checked, out)),
        Format::Json => output::json(&checked),
        Format::Markdown => output::print(|out| out.write_all(markdown(&checked).as_bytes())),
        Format::Sarif => output::whole_json(&sarif(&checked, &crate::base::text::from_os(root.in_git("").as_os_str()))),
    }?;
    Ok(u8::from(!checked.passed))
}

fn text(checked: &Checked, out: &mut dyn Write) -> io::Result<()> {
    for it in &checked.functions {
        let [sloc, cyclomatic, nesting] = steps(it);
        output::line(
            out,
            &format!("{}:{}: {}: sloc {sloc}, cyclomatic {cyclomatic}, nesting {nesting}", it.path, it.line, it.name),
        )?;
    }
    for it in &checked.findings {
        output::line(out, &format!("{}:{}: {}: {}", it.path, it.line, json_name(&it.level), it.message))?;
    }
    writeln!(out, "{}", headline(checked))
}
