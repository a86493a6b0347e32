//! The `bridge` program. Its interface is the command line, which `docs/` describes.

// The rooms. Each imports only those above it.
mod base;

mod syntax;

mod project;

mod graph;

mod store;

mod judge;

mod engine;

mod propose;

mod loops;

mod cli;

use std::ffi::OsString;
use std::process::ExitCode;

/// Runs a `bridge` command line, whose first item is the program's name.
///
/// Like the program, it prints to stdout and stderr, and commands that write take over the termination signals.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> ExitCode {
    let arguments: Vec<_> = arguments.into_iter().collect();
    ExitCode::from(cli::run(&arguments))
}
