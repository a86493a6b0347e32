//! The command line. It parses, calls and prints, and holds no logic.

mod about;
mod apply;
mod check;
mod clean;
mod distill;
mod duplicates;
mod global;
mod help;
mod init;
mod judging;
mod mcp;
mod measure;
mod optimize;
mod output;
mod progress;
mod rank;
mod reach;
mod refs;
mod report;
mod rewriting;
mod roles;
mod session;
mod settle;
mod sift;
mod simplify;
mod suggest;
mod trace;
mod trials;
mod verify;
mod welcome;
mod why;

use std::ffi::OsString;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::base::error::{Code, Refusal};
use crate::engine::Report;
use global::Global;
use mcp::command;

/// Make a code base smaller without breaking it.
#[derive(Parser)]
#[command(
    name = "bridge",
    version,
    after_help = "Exit status: 0 done or kept, 1 refused, 2 written and rolled back, 3 fatal."
)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    global: Global,
}

#[derive(Subcommand)]
enum Command {
    /// Remove dead code, and with --rewrite shrink live code. The first run only previews
    Simplify(simplify::Args),
    /// Run `simplify` with no preview
    Run(simplify::Args),
    /// Have an agent make the worst files easier to read, on a branch of its own
    Clean(clean::Args),
    /// Have an agent improve one number, and keep only what measurably does
    Optimize(optimize::Args),
    /// Keep agents at a long task, and prune their files. It rewrites history
    Distill(distill::Args),
    /// Measure size, complexity and exports, per file and per function
    Measure(measure::Args),
    /// Rank files and functions by how much they need tidying
    Rank(rank::Args),
    /// Apply a JSON proposal as a transaction, and keep it only if it passes the gates
    Apply(apply::Args),
    /// Review a git diff: lost API, dangling uses, new dead code, new copies
    Check(check::Args),
    /// Split the work in the tree into parts, and commit those that are proven to a new branch
    Sift(sift::Args),
    /// List what `simplify` would remove, as proposals. It changes nothing
    Suggest(suggest::Args),
    /// Find repeated functions and blocks, also with other names and literals
    Duplicates(duplicates::Args),
    /// List the users of a name or a file
    Refs(refs::Args),
    /// Show the chain of uses that keeps a name or a file alive
    Why(why::Args),
    /// Run the tests, and list the lines of a file that they never reach
    Reach(reach::Args),
    /// Find the project's checks, and say what they show
    #[command(subcommand, after_help = "Examples:\n  bridge verify discover\n  bridge verify run")]
    Verify(verify::Command),
    /// Keep the ledger, for an agent that drives the rounds itself
    #[command(
        subcommand,
        after_help = "Examples:\n  bridge session init --objective 'less code'\n  bridge apply <change.json | bridge session append\n  bridge session tried"
    )]
    Session(session::Command),
    /// Settle a transaction that was interrupted
    #[command(after_help = "Example:\n  bridge recover")]
    Recover(settle::Args),
    /// Take back the last kept transaction
    #[command(after_help = "Example:\n  bridge undo")]
    Undo(settle::Args),
    /// Write a commented bridge.toml, and say how to connect an agent
    Init(about::Init),
    /// Serve the same core to an agent, as an MCP server on stdio
    Mcp(command::Args),
    /// Print a JSON Schema
    #[command(after_help = "Example:\n  bridge schema proposal")]
    Schema { of: about::Schema },
    /// Print the completions for a shell
    #[command(after_help = "Example:\n  bridge completions bash >~/.local/share/bash-completion/completions/bridge")]
    Completions { shell: clap_complete::Shell },
    /// Print the manual page
    #[command(after_help = "Example:\n  bridge man | man -l -")]
    Man,
}

/// Runs a command line, and returns its exit status.
pub fn run(arguments: &[OsString]) -> u8 {
    let parsed =
        help::grouped(Cli::command()).try_get_matches_from(arguments).and_then(|it| Cli::from_arg_matches(&it));
    let Cli { command, global } = match parsed {
        Ok(cli) => cli,
        Err(error) => return usage(&error, arguments),
    };
    if global.no_cache {
        crate::base::cache::turn_off();
    }
    if global.verbose {
        trace::turn_on();
    }
    if global.brief || global.page.is_some() {
        output::be_brief(global.page.unwrap_or(1) as usize);
    }
    let Some(command) = command else { return welcome::run(&global, Cli::command()) };
    let is_apply = matches!(command, Command::Apply(_) | Command::Sift(_));
    let work = std::panic::AssertUnwindSafe(|| match command {
        Command::Measure(args) => measure::run(args, &global),
        Command::Rank(args) => rank::run(args, &global),
        Command::Apply(args) => apply::run(args, &global),
        Command::Sift(args) => sift::run(args, &global),
        Command::Suggest(args) => suggest::run(args, &global),
        Command::Simplify(args) => simplify::run(args, &global),
        Command::Run(args) => simplify::headless(args, &global),
        Command::Clean(args) => clean::run(args, &global),
        Command::Optimize(args) => optimize::run(args, &global),
        Command::Distill(args) => distill::run(args, &global),
        Command::Session(command) => session::run(command, &global),
        Command::Duplicates(args) => duplicates::run(args, &global),
        Command::Refs(args) => refs::run(args, &global),
        Command::Reach(args) => reach::run(args, &global),
        Command::Why(args) => why::run(args, &global),
        Command::Verify(command) => verify::run(command, &global),
        Command::Recover(args) => settle::recover(args, &global),
        Command::Undo(args) => settle::undo(args, &global),
        Command::Check(args) => check::run(args, &global),
        Command::Init(args) => about::init(args, &global),
        Command::Mcp(args) => command::run(args, &global),
        Command::Schema { of } => about::schema(of),
        Command::Completions { shell } => about::completions(shell, Cli::command()),
        Command::Man => about::man(Cli::command()),
    });
    let bug = |_| {
        Err(Refusal::new(Code::Internal, "bridge hit a bug", "Run `bridge recover`, and report the message above."))
    };
    match std::panic::catch_unwind(work).unwrap_or_else(bug) {
        Ok(status) => status,
        Err(refusal) if is_apply => apply::print(&Report::refused(refusal)),
        Err(refusal) => {
            output::complain(&refusal.message, &refusal.hint);
            if refusal.code.is_fatal() { 3 } else { 1 }
        }
    }
}

/// clap would exit with 2, which here means "rolled back". And `apply` answers in JSON, whatever happens.
fn usage(error: &clap::Error, arguments: &[OsString]) -> u8 {
    let _ = error.print();
    if !error.use_stderr() {
        return 0;
    }
    if arguments
        .iter()
        .skip(1)
        .find(|word| word.to_str().is_some_and(Command::has_subcommand))
        .is_some_and(|word| word == "apply")
    {
        let text = error.render().to_string();
        let (cause, advice) = text.split_once("\n\n").unwrap_or((&text, ""));
        let tips = advice.lines().filter_map(|line| line.trim().strip_prefix("tip: ")).map(|tip| format!("{tip}; "));
        let hint = tips.chain(["`bridge apply --help` lists the options.".to_owned()]).collect::<String>();
        let _ =
            output::json(&Report::refused(Refusal::new(Code::Usage, cause.trim_start_matches("error: ").trim(), hint)));
    }
    1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_is_in_one_group() {
        let command = Cli::command();
        let mut all: Vec<_> = command.get_subcommands().map(clap::Command::get_name).collect();
        let mut grouped: Vec<_> = help::GROUPS.iter().flat_map(|(_, names)| names.iter().copied()).collect();
        all.sort_unstable();
        grouped.sort_unstable();
        assert_eq!(all, grouped);
    }
}
