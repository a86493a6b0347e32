//! `bridge apply`.

use std::io::{self, IsTerminal, Read};
use std::path::PathBuf;

use super::global::{Global, command};
use super::{output, trials};
use crate::base::error::{Code, Refusal, Result};
use crate::engine::{self, Finish, Options, Report, Scrutiny, Validation};
use crate::project::commands::Check;
use crate::project::config::{Flags, PathSet, Simpler};
use crate::propose::suggest;
use crate::store::change::{PROPOSAL_BYTES, Proposal};
use crate::syntax::rewrite::assumption::Assumption;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  bridge apply --proposal-file change.json --require-simplify --validate 'pytest -q'\n  bridge apply --patch change.diff --require-evidence --dry-run"
)]
pub struct Args {
    /// Read the proposal from this file [default: stdin]
    #[arg(long, value_name = "FILE")]
    proposal_file: Option<PathBuf>,
    /// Read a unified diff from this file, or from stdin for `-`, in place of a proposal
    #[arg(long, value_name = "FILE", conflicts_with = "proposal_file")]
    patch: Option<PathBuf>,
    /// Apply the proposal of `bridge suggest` that has this id. Implies --require-evidence, and what it `needs`
    #[arg(long, value_name = "ID", conflicts_with_all = ["proposal_file", "patch"])]
    id: Option<String>,
    /// Files, folders and globs that the change may touch, comma-separated
    #[arg(long, value_name = "PATHS")]
    allowed_paths: Vec<String>,
    /// The shell command that must pass [default: from the settings, or detected]
    #[arg(long, value_name = "CMD", value_parser = command, conflicts_with = "no_validate")]
    validate: Option<String>,
    /// The typed list of checks, as JSON, by which `mcp` hands on those that it has fixed
    #[arg(long, hide = true, conflicts_with_all = ["validate", "no_validate"])]
    #[arg(value_parser = |text: &str| serde_json::from_str::<Vec<Check>>(text).map(Validation::Checks))]
    checks: Option<Validation>,
    /// Test the change in a scratch copy of the tree, and write it here only once it is kept
    #[arg(long, conflicts_with = "in_place")]
    isolated: bool,
    #[command(flatten)]
    trials: trials::Args,
    /// Run no validation command
    #[arg(long)]
    no_validate: bool,
    /// The time limit for each command [default: 600000]
    #[arg(long, value_name = "MS", value_parser = clap::value_parser!(u64).range(1..))]
    validate_timeout_ms: Option<u64>,
    /// Keep the change only if it is simpler, and leaves tests and public API alone
    #[arg(long)]
    require_simplify: bool,
    /// Also require that what changes is provably dead, or is run by the tests. Implies --require-simplify
    #[arg(long)]
    require_evidence: bool,
    /// Also refuse a change that behaves differently, or loses code that cannot be compared. Implies --require-evidence and --simpler broad
    #[arg(long)]
    require_equivalence: bool,
    /// Judge the change as if this call, constant or environment variable had this value. Implies --require-equivalence
    #[arg(long, value_name = "EXPRESSION=VALUE")]
    assume: Vec<Assumption>,
    /// Refuse a change on which the old code and the new are seen to differ. Implies --require-simplify
    #[arg(long)]
    compare: bool,
    /// What makes a change simpler [default: from the settings, or strict]
    #[arg(long, value_enum, value_name = "RULE")]
    simpler: Option<Simpler>,
    /// Refuse a change that is not simpler without running the tests
    #[arg(long)]
    fail_fast: bool,
    /// Cut the change into the smallest parts that stand alone, and keep those that pass. Implies --isolated
    #[arg(long)]
    split: bool,
    /// Run every check that needs no write, and show the diff
    #[arg(long)]
    dry_run: bool,
    /// Run this once validation has passed, and report its `METRIC name=value` lines
    #[arg(long, value_name = "CMD", value_parser = command)]
    benchmark: Option<String>,
    /// Any JSON, handed back in the report
    #[arg(long, value_name = "JSON", value_parser = |text: &str| serde_json::from_str::<serde_json::Value>(text))]
    asi: Option<serde_json::Value>,
    /// Wait for another transaction to finish, instead of refusing
    #[arg(long)]
    wait: bool,
    /// Transactions that share this name stay in the undo history together
    #[arg(long, value_name = "NAME")]
    run_id: Option<String>,
    #[command(flatten)]
    flags: Flags,
}

pub fn run(mut args: Args, global: &Global) -> Result<u8> {
    args.require_equivalence |= !args.assume.is_empty();
    let root = global.root()?;
    let flags = Flags { assumptions: args.assume, ..args.flags };
    let mut suggested = None;
    if let Some(id) = &args.id {
        let suggestion = suggest::by_id(&root, &flags, id, &global.workers())?;
        args.require_evidence = true;
        args.require_equivalence |= !suggestion.needs.is_empty();
        suggested = Some(Proposal::of(suggestion.change_set));
    }
    // Here such a file also stands in for probes.
    let coverage = flags.coverage.first().cloned();
    let require_evidence = args.require_evidence || args.require_equivalence || coverage.is_some();
    let scrutiny = match (args.require_equivalence, args.compare) {
        (true, _) => Scrutiny::Require,
        (false, true) => Scrutiny::Compare,
        (false, false) => Scrutiny::None,
    };
    let options = Options {
        flags,
        allowed_paths: match &args.allowed_paths[..] {
            [] => None,
            paths => Some(PathSet::from_arguments(&root, paths)?),
        },
        validation: match args.validate {
            Some(command) => Validation::Checks(vec![Check::given(&command, "--validate")]),
            None if args.no_validate => Validation::Skipped,
            None => args.checks.unwrap_or_default(),
        },
        isolated: args.isolated || args.split,
        split: args.split,
        lab: args.trials.options(),
        timeout_ms: args.validate_timeout_ms,
        benchmark: args.benchmark,
        require_simplify: args.require_simplify || require_evidence || args.compare,
        require_evidence,
        scrutiny,
        simpler: args.simpler.or(args.require_equivalence.then_some(Simpler::Broad)),
        coverage,
        threads: global.threads.map(usize::from),
        fail_fast: args.fail_fast,
        finish: Finish::None,
        dry_run: args.dry_run,
        wait: args.wait,
        run: args.run_id,
    };
    let proposal = match suggested {
        Some(proposal) => Ok(proposal),
        None if args.patch.is_some() => Proposal::from_patch(&read_proposal(args.patch)?),
        None => Proposal::parse(&read_proposal(args.proposal_file)?),
    };
    let report = engine::apply(&root, proposal, &options, &output::notify);
    Ok(print(&Report { asi: args.asi, ..report }))
}

fn read_proposal(file: Option<PathBuf>) -> Result<Vec<u8>> {
    let hint = "Pipe the proposal in, or name it with --proposal-file, relative to the current directory.";
    let mut bytes = Vec::new();
    let (name, read) = match file.filter(|file| file.as_os_str() != "-") {
        Some(file) => (
            file.display().to_string(),
            std::fs::File::open(&file).and_then(|it| it.take(PROPOSAL_BYTES + 1).read_to_end(&mut bytes)),
        ),
        None if io::stdin().is_terminal() => return Err(Refusal::new(Code::Usage, "no proposal was given", hint)),
        None => ("stdin".to_owned(), io::stdin().take(PROPOSAL_BYTES + 1).read_to_end(&mut bytes)),
    };
    read.map(|_| bytes)
        .map_err(|error| Refusal::new(Code::Usage, format!("cannot read the proposal from {name}: {error}"), hint))
}

/// The status tells what became of the tree, even if the report cannot be delivered.
pub fn print(report: &Report) -> u8 {
    if let Err(refusal) = output::json(report) {
        output::complain(&refusal.message, &refusal.hint);
    }
    if io::stderr().is_terminal() {
        let _ = output::diff(&mut io::stderr(), report.diff.as_deref().unwrap_or_default());
        for part in report.parts.iter().flatten() {
            output::notify(&format!("{}: {}", part.title(), part.failure.error.as_deref().unwrap_or("passes")));
        }
        match (&report.failure.error, &report.failure.hint) {
            (Some(error), Some(hint)) => output::complain(
                &format!(
                    "{}: {error}",
                    if report.rolled_back && !report.isolated { "rolled back" } else { "not kept" }
                ),
                hint,
            ),
            _ if report.parts.is_some() && !report.applied && report.diff.is_none() => {
                output::notify("your files are as they were")
            }
            _ if report.applied => output::notify("kept; `bridge undo` takes it back"),
            _ => output::notify("the dry run passes"),
        }
    }
    report.exit_status()
}
