//! `bridge reach`.

use super::global::{Global, command};
use super::{output, progress, trials};
use crate::base::error::{Refusal, Result};
use crate::engine::{self, Options, Validation};
use crate::project::commands::Check;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  bridge reach src/cart.py")]
pub struct Args {
    /// A source file
    #[arg(value_name = "FILE")]
    path: String,
    /// The shell command that runs the tests [default: from the settings, or detected]
    #[arg(long, value_name = "CMD", value_parser = command)]
    validate: Option<String>,
    /// As for `apply`
    #[arg(long, hide = true, conflicts_with = "validate")]
    #[arg(value_parser = |text: &str| serde_json::from_str::<Vec<Check>>(text).map(Validation::Checks))]
    checks: Option<Validation>,
    /// The time limit for it [default: 600000]
    #[arg(long, value_name = "MS", value_parser = clap::value_parser!(u64).range(1..))]
    validate_timeout_ms: Option<u64>,
    #[command(flatten)]
    trials: trials::Args,
}

pub fn run(args: Args, global: &Global) -> Result<u8> {
    let root = global.root()?;
    let is_source = |path: &String| crate::syntax::tables::Language::by_extension(path.as_ref()).is_some();
    let Some(path) = root.file_named(&args.path).filter(is_source) else {
        return Err(Refusal::usage(
            format!("{} is no source file", args.path),
            "Give its path from the current directory.",
        ));
    };
    let options = Options {
        validation: match args.validate {
            Some(command) => Validation::Checks(vec![Check::given(&command, "--validate")]),
            None => args.checks.unwrap_or_default(),
        },
        timeout_ms: args.validate_timeout_ms,
        threads: global.threads.map(usize::from),
        lab: args.trials.options(),
        wait: true,
        ..Options::default()
    };
    let reach = progress::during("running the tests", || engine::reach(&root, &path, &options, &output::notify))?;
    output::result(global, &reach, |out| {
        for it in &reach.unreached {
            let lines =
                if it.line == it.end_line { it.line.to_string() } else { format!("{}-{}", it.line, it.end_line) };
            output::line(out, &format!("{path}:{lines}: {}", it.text))?;
        }
        writeln!(out, "The tests run all {}code of this file.", if reach.unreached.is_empty() { "" } else { "other " })
    })?;
    Ok(0)
}
