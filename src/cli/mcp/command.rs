//! `bridge mcp`.

use super::Policy;
use crate::base::error::Result;
use crate::cli::global::{Global, command};
use crate::cli::{judging, mcp, rewriting, trials};
use crate::engine::Scrutiny;
use crate::engine::verify::Project;
use crate::project::commands::Check;
use crate::project::config::{Flags, PathSet, Settings, Simpler};

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  claude mcp add bridge -- bridge mcp --brief\n  bridge mcp --root ~/shop --validate 'pytest -q' --allowed-paths src"
)]
pub struct Args {
    /// The shell command that every change must pass [default: from the settings, or detected]
    #[arg(long, value_name = "CMD", value_parser = command)]
    validate: Option<String>,
    /// The time limit for it [default: 600000]
    #[arg(long, value_name = "MS", value_parser = clap::value_parser!(u64).range(1..))]
    validate_timeout_ms: Option<u64>,
    /// Files, folders and globs that a change may touch, comma-separated
    #[arg(long, value_name = "PATHS")]
    allowed_paths: Vec<String>,
    /// Keep a change even if the tests never ran the code that it removes
    #[arg(long)]
    no_evidence: bool,
    #[command(flatten)]
    judging: judging::Args,
    #[command(flatten)]
    trials: trials::Args,
    #[command(flatten)]
    rewriting: rewriting::Args,
    #[command(flatten)]
    flags: Flags,
}

pub fn run(args: Args, global: &Global) -> Result<u8> {
    let root = global.root()?;
    let settings = Settings::load(&root, &args.rewriting.with(args.flags.clone()))?;
    let allowed =
        (!args.allowed_paths.is_empty()).then(|| PathSet::from_arguments(&root, &args.allowed_paths)).transpose()?;
    let mut gates = vec![if args.no_evidence { "--require-simplify" } else { "--require-evidence" }.to_owned()];
    match args.judging.scrutiny() {
        Scrutiny::None => {}
        Scrutiny::Compare => gates.push("--compare".to_owned()),
        Scrutiny::Require => gates.push("--require-equivalence".to_owned()),
    }
    // The settings are read once, so that no agent can relax them.
    gates.push(
        match args.judging.simpler().or(settings.rewrite.then_some(Simpler::Broad)).unwrap_or(settings.simpler) {
            Simpler::Strict => "--simpler=strict".to_owned(),
            Simpler::Broad => "--simpler=broad".to_owned(),
        },
    );
    let lab = args.trials.options();
    let mut trials = vec![format!("--validate-timeout-ms={}", settings.timeout(args.validate_timeout_ms).as_millis())];
    trials.extend(lab.jobs.map(|jobs| format!("--jobs={jobs}")));
    if lab.in_place {
        trials.push("--in-place".to_owned());
    } else {
        gates.push("--isolated".to_owned());
    }
    let mut rewriting = Vec::from_iter(settings.rewrite.then(|| "--rewrite".to_owned()));
    for assumption in &settings.assumptions {
        let flag = format!("--assume={}", assumption.text);
        gates.push(flag.clone());
        rewriting.push(flag);
    }
    gates.extend(allowed.iter().flat_map(PathSet::entries).map(|entry| format!("--allowed-paths={entry}")));
    let common = global
        .threads
        .iter()
        .map(|count| format!("--threads={count}"))
        .chain(global.no_cache.then(|| "--no-cache".to_owned()))
        .collect();
    let checks = match args.validate {
        Some(command) => vec![Check::given(&command, "--validate")],
        None => {
            Project { root: &root, settings: &settings, workers: &global.workers(), scope: None }.selected_checks()?
        }
    };
    let switches = [
        (settings.whole_program, "--whole-program"),
        (settings.application, "--application"),
        (settings.remove_own_tests, "--remove-own-tests"),
    ];
    let mut program: Vec<_> =
        switches.into_iter().filter(|(is_on, _)| *is_on).map(|(_, flag)| flag.to_owned()).collect();
    program.extend(args.flags.dismiss.iter().map(|id| format!("--dismiss={id}")));
    for report in args.flags.coverage.iter().filter_map(|path| std::path::absolute(path).ok()) {
        program.push(format!("--coverage={}", report.display()));
    }
    mcp::serve(Policy { root, checks, gates, trials, program, rewriting, common, is_brief: global.brief }).map(|()| 0)
}
