//! `bridge clean`.

use std::io::{self, Write};
use std::path::PathBuf;

use super::global::{Global, command};
use super::{output, roles};
use crate::base::error::{Result, excerpt};
use crate::loops::clean::{self, Options, ROLES, Report, Stop};
use crate::project::config::{Flags, PathSet};

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  bridge clean\n  bridge clean src --n 3 --agent claude/sonnet\n  bridge clean -a cleaner=claude/opus -a reviewer=codex/gpt-5 --setup 'npm ci'"
)]
pub struct Args {
    /// The files, folders or globs to work on [default: the whole project]
    #[arg(value_name = "PATH|GLOB")]
    paths: Vec<String>,
    /// How many files to attempt; skipped ones do not count [default: 5]
    #[arg(long, short, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    n: Option<u32>,
    /// The shell command that runs the tests; {tests} stands for the covering test files [default: from the settings]
    #[arg(long, value_name = "CMD", value_parser = command)]
    validate: Option<String>,
    /// The time limit for it [default: 600000]
    #[arg(long, value_name = "MS", value_parser = clap::value_parser!(u64).range(1..))]
    validate_timeout_ms: Option<u64>,
    /// The shell command that makes a fresh checkout ready for the tests [default: from the settings]
    #[arg(long, value_name = "CMD", value_parser = command)]
    setup: Option<String>,
    /// Your own rules for the cleaner: a file, or a folder with general.md, python.md and so on
    #[arg(long, value_name = "PATH")]
    rules: Option<PathBuf>,
    /// Tear down the last run's worktree, keep its branch, and start anew
    #[arg(long)]
    new: bool,
    #[command(flatten)]
    agents: roles::Args,
    /// The time limit for each call of an agent [default: 1800000]
    #[arg(long, value_name = "MS", value_parser = clap::value_parser!(u64).range(1..))]
    agent_timeout_ms: Option<u64>,
    #[command(flatten)]
    flags: Flags,
}

pub fn run(args: Args, global: &Global) -> Result<u8> {
    let (root, mut arguments) = (global.root()?, args.agents.arguments(&ROLES)?);
    arguments.set("scope", PathSet::existing(&root, &args.paths)?.map(|it| it.entries().join("\n")));
    arguments.set("n", args.n);
    arguments.set("validate", args.validate);
    arguments.set("validate-timeout-ms", args.validate_timeout_ms);
    arguments.set("setup", args.setup);
    arguments.set("rules", args.rules.map(|path| root.current_dir.join(path).display().to_string()));
    arguments.set("agent-timeout-ms", args.agent_timeout_ms);
    let report = clean::run(
        &root,
        &Options { arguments, new: args.new, flags: args.flags },
        &global.workers(),
        &output::notify,
    )?;
    output::result(global, &report, |out| text(&report, out))?;
    Ok(output::ending(&report.failure))
}

fn text(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    for it in [&report.accepted, &report.rejected, &report.skipped].into_iter().flatten() {
        output::line(out, &format!("{}: {}", it.target, excerpt(&it.result, 400)))?;
        let proof = it.commit.iter().zip(&it.equivalence).map(|(commit, how)| format!("commit {commit:.12}: {how}"));
        let details = it.tidyings.iter().map(|it| format!("- {it}")).chain(proof).chain(it.detail.clone());
        details.into_iter().try_for_each(|line| output::line(out, &format!("    {}", excerpt(&line, 400))))?;
    }
    let why = match report.stopped {
        Some(Stop::Cap) => "cap: it made as many attempts as it was asked to",
        Some(Stop::Dry) => "dry: no candidate is left",
        Some(Stop::WorktreeGone) => "its worktree is gone",
        None => "before its end",
    };
    let (accepted, rejected, skipped) = (report.accepted.len(), report.rejected.len(), report.skipped.len());
    writeln!(out, "\nattempts  {accepted} accepted, {rejected} rejected, {skipped} skipped\nstopped   {why}")?;
    let rows = [("branch", std::slice::from_ref(&report.branch)), ("worktree", report.worktree.as_slice())];
    for (name, lines) in
        rows.into_iter().chain([("warning", &report.mismatches[..]), ("note", &report.notes), ("next", &report.next)])
    {
        lines.iter().try_for_each(|line| output::line(out, &format!("{name:9} {line}")))?;
    }
    Ok(())
}
