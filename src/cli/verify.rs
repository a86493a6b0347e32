//! `bridge verify`.

use std::io::{self, Write};

use super::global::Global;
use super::output;
use crate::base::error::{Result, counted, json_name};
use crate::engine::verify::{self, Discovery, Project, Record};
use crate::project::commands::Check;
use crate::project::config::{Flags, PathSet, Settings};
use crate::store::txn;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the project's checks and surfaces, and run nothing
    Discover {
        /// Save the result as .bridge/discovery.json, whose selection `verify run` then follows
        #[arg(long)]
        write: bool,
    },
    /// Run the checks, and record the verdict
    Run {
        /// The files, folders and globs to verify [default: the whole project]
        #[arg(value_name = "PATH")]
        paths: Vec<String>,
        /// Run every check that was found, not only the selected ones
        #[arg(long)]
        all: bool,
        /// Run this command instead
        #[arg(long, value_name = "CMD", value_parser = super::global::command, conflicts_with = "all")]
        validate: Option<String>,
        /// The time limit for each check [default: 600000]
        #[arg(long, value_name = "MS", value_parser = clap::value_parser!(u64).range(1..))]
        validate_timeout_ms: Option<u64>,
        /// Pass although no suite exercises this surface; `all` for any
        #[arg(long, value_name = "NAME", value_delimiter = ',')]
        accept_gap: Vec<String>,
    },
    /// Show the recorded verdict, which holds only while the files are the same
    Status,
}

pub fn run(command: Command, global: &Global) -> Result<u8> {
    let (root, workers) = (global.root()?, global.workers());
    let settings = Settings::load(&root, &Flags::default())?;
    if let Some(warning) = txn::pending_warning(&root) {
        output::notify(warning);
    }
    let project = Project { root: &root, settings: &settings, workers: &workers, scope: None };
    let record = match command {
        Command::Discover { write } => {
            let mut discovery = project.discover();
            discovery.mask();
            if write {
                discovery.save(&root)?;
            }
            return output::result(global, &discovery, |out| discovery_text(&discovery, out)).map(|()| 0);
        }
        Command::Run { paths, all, validate, validate_timeout_ms, accept_gap } => {
            let scope = PathSet::existing(&root, &paths)?;
            let project = Project { scope: scope.as_ref(), ..project };
            let mut checks =
                validate.map_or_else(|| project.checks(), |command| Ok(vec![Check::given(&command, "--validate")]))?;
            for check in checks.iter_mut().filter(|_| all) {
                (check.selected, check.optional) = (true, false);
            }
            let _lock = txn::read_lock(&root, false)?;
            verify::run(&project, &checks, &accept_gap, settings.timeout(validate_timeout_ms), &output::notify)?
        }
        Command::Status => verify::status(&project)?,
    };
    output::result(global, &record, |out| record_text(&record, out))?;
    Ok(u8::from(!record.is_green()))
}

fn discovery_text(discovery: &Discovery, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "Checks; `verify run` runs those with a *")?;
    for it in &discovery.checks {
        output::line(
            out,
            &format!(
                "{} {:<6} {}  ({})",
                if it.selected { " *" } else { "  " },
                json_name(&it.kind),
                it.command,
                it.source
            ),
        )?;
    }
    writeln!(out, "Surfaces")?;
    discovery.surfaces.iter().try_for_each(|it| {
        let state = it.suite.clone().unwrap_or_else(|| format!("gap: {}", it.gap.as_deref().unwrap_or_default()));
        output::line(out, &format!("   {:<14} {:<11} {state}", it.name, counted(it.file_count, "file")))
    })
}

fn record_text(record: &Record, out: &mut dyn Write) -> io::Result<()> {
    for it in &record.checks {
        let word = if it.fails_verdict() {
            "FAILED"
        } else if it.passed {
            "passed"
        } else {
            "failed, and left out:"
        };
        let tests = it.tests.map_or(String::new(), |count| format!(", {count} tests"));
        output::line(out, &format!("{}  {} ({} ms{tests})", word, it.command, it.elapsed_ms))?;
        for tail in [&it.stdout_tail, &it.stderr_tail].into_iter().filter(|_| !it.passed) {
            tail.lines()
                .skip(tail.lines().count().saturating_sub(15))
                .try_for_each(|line| output::line(out, &format!("    {line}")))?;
        }
    }
    for gap in &record.gaps {
        let state =
            if gap.accepted { "accepted".to_owned() } else { format!("accept it with --accept-gap {}", gap.name) };
        output::line(out, &format!("gap     {}: {} ({state})", gap.name, gap.reason))?;
    }
    output::line(
        out,
        &[Some(json_name(&record.verdict)), record.reason.clone()].into_iter().flatten().collect::<Vec<_>>().join(": "),
    )
}
