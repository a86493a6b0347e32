//! `bridge simplify`, and `bridge run`.

use std::io::{self, Write};
use std::time::Duration;

use super::{Global, command, judging, output, progress, trials};
use crate::agent::{Agent, Spec};
use crate::config::PathSet;
use crate::error::{Code, Refusal, Result};
use crate::loops::simplify::{self, Options, Stop, Summary};

const DEFAULT_MODEL: &str = "claude-sonnet-5-6";

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  bridge simplify --yes\n  bridge simplify --yes --surface src/cart.py --agent claude/sonnet --commit"
)]
pub struct Args {
    /// The files, folders or globs to work on [default: the whole project]
    #[arg(long, value_name = "PATH")]
    surface: Vec<String>,
    /// The most rounds to run
    #[arg(long, value_name = "N", default_value_t = 8, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    /// The shell command that must pass [default: what `bridge verify run` runs]
    #[arg(long, value_name = "CMD", value_parser = command)]
    validate: Option<String>,
    /// The time limit for it [default: 600000]
    #[arg(long, value_name = "MS", value_parser = clap::value_parser!(u64).range(1..))]
    validate_timeout_ms: Option<u64>,
    /// Ask this agent: claude, codex, kimi, pi, anthropic or openai, as in claude/sonnet:high
    #[arg(long, value_name = "NAME[@PROVIDER]/MODEL[:EFFORT]")]
    agent: Option<Spec>,
    /// Ask this shell command, which reads a request as JSON and prints a proposal
    #[arg(long, value_name = "CMD", value_parser = command, conflicts_with = "agent")]
    proposer: Option<String>,
    /// The server of an anthropic or openai agent [default: ANTHROPIC_BASE_URL or OPENAI_BASE_URL, else the vendor's]
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// The time limit for each call of the agent, with its retries
    #[arg(long, value_name = "MS", default_value_t = 600_000, value_parser = clap::value_parser!(u64).range(1..))]
    agent_timeout_ms: u64,
    /// What the agent is told to aim for
    #[arg(long, value_name = "TEXT", default_value = "Make the code smaller, and keep its behaviour.")]
    objective: String,
    /// Change files; without it, the first run in a repository only previews
    #[arg(long, short)]
    yes: bool,
    /// Keep a change even if the tests never ran the code that it removes
    #[arg(long)]
    no_evidence: bool,
    /// Make one commit for each kept round, and leave files with uncommitted work alone
    #[arg(long)]
    commit: bool,
    /// Start although no suite exercises this surface; `all` for any
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    accept_gap: Vec<String>,
    #[command(flatten)]
    judging: judging::Args,
    #[command(flatten)]
    trials: trials::Args,
}

/// With nobody watching: no preview, and Anthropic's API if its key is set and no other proposer is named.
pub fn headless(mut args: Args, global: &Global) -> Result<u8> {
    let variable = |name| std::env::var(name).ok().filter(|value| !value.trim().is_empty());
    if args.agent.is_none() && args.proposer.is_none() && variable("ANTHROPIC_API_KEY").is_some() {
        let spec = format!("anthropic/{}", variable("ANTHROPIC_MODEL").as_deref().unwrap_or(DEFAULT_MODEL));
        output::notify(&format!("ANTHROPIC_API_KEY is set, so code is sent to {spec}"));
        args.agent = Some(spec.parse().map_err(|cause| Refusal::new(Code::Usage, cause, "Correct ANTHROPIC_MODEL."))?);
    }
    run(Args { yes: true, ..args }, global)
}

pub fn run(args: Args, global: &Global) -> Result<u8> {
    if args.base_url.is_some() && !args.agent.as_ref().is_some_and(Spec::is_http) {
        return Err(Refusal::new(
            Code::Usage,
            "--base-url needs an anthropic or openai agent",
            "An agent CLI takes its server from its own settings.",
        ));
    }
    let root = global.root()?;
    let options = Options {
        surface: PathSet::existing(&root, &args.surface)?,
        objective: args.objective,
        rounds: args.rounds,
        validate: args.validate,
        timeout_ms: args.validate_timeout_ms,
        agent: args
            .agent
            .map(|spec| Agent::Named { spec, base_url: args.base_url })
            .or(args.proposer.map(Agent::Command)),
        agent_limit: Duration::from_millis(args.agent_timeout_ms),
        yes: args.yes,
        evidence: !args.no_evidence,
        scrutiny: args.judging.scrutiny(),
        simpler: args.judging.simpler(),
        commit: args.commit,
        accept_gaps: args.accept_gap,
        lab: args.trials.options(),
    };
    let summary = progress::during("working", || simplify::run(&root, &options, &global.workers(), &output::notify));
    output::result(global, &summary, |out| text(&summary, out))?;
    if let Some(refusal) = summary.failure.refusal() {
        output::complain(&refusal.message, &refusal.hint);
    } else if summary.stopped == Stop::Preview {
        let command = summary
            .validation_command
            .as_ref()
            .map_or("No test command was found, so add --validate 'COMMAND' too".to_owned(), |it| {
                format!("Each change must then pass `{it}`")
            });
        output::notify(&format!(
            "this first run is a preview, and changed nothing. To go on, run it again with --yes. {command}."
        ));
    }
    Ok(summary.exit_status())
}

fn text(summary: &Summary, out: &mut dyn Write) -> io::Result<()> {
    for preview in &summary.preview {
        output::line(out, &preview.summary)?;
        output::diff(out, &preview.diff)?;
        writeln!(out)?;
    }
    let why = match summary.stopped {
        Stop::Preview => return writeln!(out, "Proposals: {}.", summary.preview.len()),
        Stop::Error if summary.rounds == 0 => return Ok(()),
        Stop::Error => "an error",
        Stop::NothingLeft => "nothing is left to try",
        Stop::Rounds => "the last round has run",
        Stop::Failures => "two rounds in a row failed",
        Stop::Neutral => "two rounds in a row gained nothing",
        Stop::CannotSimplify => "the agent found nothing more",
    };
    let Summary { rounds, kept, rejected, rollbacks, test_runs, delta, usage, .. } = summary;
    writeln!(
        out,
        "rounds     {rounds} (stopped: {why})\ndeletions  {kept} kept, {rejected} rejected\nrollbacks  {rollbacks}\ntest runs  {test_runs}"
    )?;
    writeln!(
        out,
        "delta      sloc {}, cyclomatic {}, exports {}; files changed: {}",
        delta.sloc,
        delta.cyclomatic,
        delta.exports,
        summary.files_touched.len()
    )?;
    if usage.calls > 0 {
        writeln!(
            out,
            "agent      {} calls, {} tokens in, {} out",
            usage.calls, usage.input_tokens, usage.output_tokens
        )?;
    }
    writeln!(out, "ledger     {}", summary.ledger.unwrap_or_default())
}
