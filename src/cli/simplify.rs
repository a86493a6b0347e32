//! `bridge simplify`, and `bridge run`.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::time::Duration;

use super::global::{Global, command};
use super::report::markdown::{escaped, table};
use super::report::page;
use super::report::pull_request::PullRequest;
use super::{judging, output, progress, rewriting, trials};
use crate::base::error::{Code, Refusal, Result, counted, listing};
use crate::base::exec;
use crate::engine::verify::Verdict;
use crate::loops::agent::{Agent, Spec};
use crate::loops::simplify::{self, Answer, CommitBy, Options, Selector, Stop, Summary};
use crate::project::config::{Flags, PathSet, Settings};
use crate::propose::suggest::{Doubt, Share, WholeProgram};

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  bridge simplify --yes\n  bridge simplify --yes --surface src/cart.py --agent claude/sonnet --commit"
)]
pub struct Args {
    /// The files, folders or globs to work on [default: the whole project]
    #[arg(long, value_name = "PATH")]
    surface: Vec<String>,
    /// The most rounds to run, not counting those before an agent's [default: 8; 24 with --rewrite; any number with a budget]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    rounds: Option<u32>,
    /// Start no round after this many minutes
    #[arg(long, value_name = "MINUTES", value_parser = positive)]
    max_minutes: Option<f64>,
    /// Start no round once the agent has cost this many US dollars. For claude and pi, which report it
    #[arg(long, value_name = "USD", value_parser = positive)]
    max_cost: Option<f64>,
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
    /// What the agent is told to aim for [default: the session's objective, or else smaller code that behaves the same]
    #[arg(long, value_name = "TEXT")]
    objective: Option<String>,
    /// Change files; without it, the first run in a repository only previews
    #[arg(long, short)]
    yes: bool,
    /// Keep a change even if the tests never ran the code that it removes
    #[arg(long)]
    no_evidence: bool,
    /// Run no compiler, type checker or linter besides the checks, and do not look whether the tests run dead code
    #[arg(long)]
    no_confirm: bool,
    /// Make one commit for each kept round, and leave files with uncommitted work alone
    #[arg(long)]
    commit: bool,
    /// What each commit holds. Implies --commit
    #[arg(long, value_enum, value_name = "PART", conflicts_with_all = ["agent", "proposer"])]
    commit_by: Option<CommitBy>,
    /// Make the commits on a new branch, and stay on it. Implies --commit
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,
    /// Take only the findings with these ids or reasons, as `bridge suggest` gives them
    #[arg(long, value_name = "ID|REASON", value_delimiter = ',', conflicts_with_all = ["agent", "proposer"])]
    only: Vec<Selector>,
    /// Ask about each doubt and each finding on the terminal, and remember the answers. Implies --yes
    #[arg(long, short, conflicts_with_all = ["agent", "proposer"])]
    interactive: bool,
    /// Print a summary for a pull request, in place of the report
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
    /// Also write that summary as a page, with the diffs
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Start although no suite exercises this surface; `all` for any
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    accept_gap: Vec<String>,
    #[command(flatten)]
    rewriting: rewriting::Args,
    /// Also try the fixes of the project's linters: ruff, ESLint, oxlint, clippy, Go's tools. Implies --rewrite
    #[arg(long, conflicts_with_all = ["agent", "proposer"])]
    fixers: bool,
    #[command(flatten)]
    judging: judging::Args,
    #[command(flatten)]
    trials: trials::Args,
    #[command(flatten)]
    flags: Flags,
}

fn positive(text: &str) -> std::result::Result<f64, String> {
    text.parse().ok().filter(|it| *it > 0.0 && *it < 1e9).ok_or("give a number above 0".to_owned())
}

/// With nobody watching: no preview, and the agent of the settings, unless the flags ask for the built-in proposer's findings.
pub fn headless(args: Args, global: &Global) -> Result<u8> {
    let chooses_findings =
        args.interactive || args.commit_by.is_some() || !args.only.is_empty() || args.fixers || args.rewriting.is_on();
    let usual = Settings::load(&global.root()?, &Flags::default())?.agent.filter(|_| !chooses_findings);
    run_with(Args { yes: true, ..args }, usual, global)
}

fn agent(args: &Args, usual: Option<String>) -> Result<Option<Agent>> {
    let agent = match (&args.agent, &args.proposer, usual) {
        (Some(spec), _, _) => Some(Agent::Named { spec: spec.clone(), base_url: args.base_url.clone() }),
        (None, Some(command), _) => Some(Agent::Command(command.clone())),
        (None, None, Some(named)) => {
            output::notify(&format!("bridge.toml names the agent {}, so code is sent to it", exec::mask(&named)));
            Some(Agent::parse(&named, args.base_url.as_deref())?)
        }
        (None, None, None) => None,
    };
    if args.base_url.is_some() && !agent.as_ref().is_some_and(Agent::is_http) {
        let hint = "An agent CLI takes its server from its own settings.";
        return Err(Refusal::usage("--base-url needs an anthropic or openai agent", hint));
    }
    Ok(agent)
}

pub fn run(args: Args, global: &Global) -> Result<u8> {
    run_with(args, None, global)
}

fn run_with(args: Args, usual_agent: Option<String>, global: &Global) -> Result<u8> {
    let agent = agent(&args, usual_agent)?;
    if args.interactive && !(io::stdin().is_terminal() && io::stderr().is_terminal()) {
        return Err(Refusal::usage("--interactive needs a terminal", "In a script, choose findings with --only."));
    }
    if args.rewriting.is_on() && args.proposer.is_some() {
        let hint = "Run bridge once with them, and then with the proposer.";
        return Err(Refusal::usage("--rewrite and --assume are for the built-in rules, and take no --proposer", hint));
    }
    if args.max_cost.is_some() && !agent.as_ref().is_some_and(|it| it.reports().0) {
        let hint = "Only claude and pi do. Limit the run with --rounds or --max-minutes.";
        return Err(Refusal::usage("--max-cost needs an agent that reports its cost", hint));
    }
    args.html.as_deref().map(page::check_replaceable).transpose()?;
    let root = global.root()?;
    let options = Options {
        flags: args.rewriting.with(Flags { rewrite: args.fixers, ..args.flags }),
        surface: PathSet::existing(&root, &args.surface)?,
        objective: args.objective,
        rounds: args.rounds,
        time_budget: args.max_minutes.map(|minutes| Duration::from_secs_f64(minutes * 60.0)),
        cost_budget: args.max_cost,
        fixers: args.fixers,
        validate: args.validate,
        timeout_ms: args.validate_timeout_ms,
        agent,
        agent_limit: Duration::from_millis(args.agent_timeout_ms),
        yes: args.yes || args.interactive,
        evidence: !args.no_evidence,
        scrutiny: args.judging.scrutiny(),
        simpler: args.judging.simpler(),
        commit: args.commit || args.commit_by.is_some() || args.branch.is_some(),
        commit_by: args.commit_by.unwrap_or(CommitBy::Round),
        branch: args.branch,
        only: args.only,
        ask: args.interactive.then_some(ask),
        ask_about_doubt: args.interactive.then_some(ask_about_doubt),
        confirm: !args.no_confirm,
        accept_gaps: args.accept_gap,
        lab: args.trials.options(),
    };
    let summary = progress::during("working", || simplify::run(&root, &options, &global.workers(), &output::notify));
    if let Some(path) = &args.html {
        match page::write(path, &pull_request(&summary).page()) {
            Ok(()) => output::notify(&format!("wrote {}", path.display())),
            // The status must still tell what became of the tree.
            Err(refusal) => output::complain(&refusal.message, &refusal.hint),
        }
    }
    if args.markdown {
        output::print(|out| out.write_all(pull_request(&summary).markdown(&overview(&summary)).as_bytes()))?;
    } else {
        output::result(global, &summary, |out| text(&summary, out))?;
    }
    for advice in summary.whole_program.iter().filter_map(WholeProgram::advice) {
        output::notify(&advice);
    }
    if let Some(refusal) = summary.failure.refusal() {
        output::complain(&refusal.message, &refusal.hint);
        if summary.ledger.is_some() && !refusal.code.is_fatal() {
            output::notify(&what_was_kept(&summary));
        }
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

/// For a run that has ended early.
fn what_was_kept(summary: &Summary) -> String {
    if summary.kept == 0 {
        return "nothing was kept, so this run has left your files as they were".to_owned();
    }
    let (changes, files) = (counted(summary.kept, "change"), Vec::from_iter(&summary.files_touched));
    format!("kept before that: {changes}, in {}. `bridge undo` takes back one round at a time", listing(&files))
}

fn ask(summary: &str, diff: &str) -> Answer {
    progress::hidden(|| {
        let out = &mut io::stderr();
        let _ = output::line(out, summary).and_then(|()| output::diff(out, diff));
        answer("Make this change? [y]es, [n]o and never ask again, [a]ll the rest, [q]uit: ")
    })
}

fn ask_about_doubt(doubt: &Doubt) -> Answer {
    progress::hidden(|| {
        let lines = std::iter::once(doubt.sentence()).chain(doubt.holds.iter().take(10).map(|it| format!("  {it}")));
        for line in lines {
            let _ = output::line(&mut io::stderr(), &line);
        }
        answer("Is that guess wrong? [y]es and write it into bridge.toml, [n]o, [q]uit asking about doubts: ")
    })
}

/// The end of the input is as good as `q`.
fn answer(question: &str) -> Answer {
    loop {
        let _ = write!(io::stderr(), "{question}");
        let mut line = String::new();
        match io::stdin().read_line(&mut line).map(|length| (length, line.trim().to_lowercase())) {
            _ if exec::interrupt::requested() => return Answer::Quit,
            Err(_) | Ok((0, _)) => return Answer::Quit,
            Ok((_, word)) => match word.as_str() {
                "y" | "yes" => return Answer::Yes,
                "n" | "no" => return Answer::No,
                "a" | "all" => return Answer::All,
                "q" | "quit" => return Answer::Quit,
                _ => {}
            },
        }
    }
}

/// What a reviewer must not take the passing command to mean.
fn limits_of_checks(summary: &Summary) -> Vec<String> {
    let mut limits = Vec::new();
    if summary.stopped == Stop::Preview || summary.kept == 0 {
        return limits;
    }
    if summary.removed.iter().any(|it| !it.is_rewrite) {
        limits
            .push("Dead code goes because nothing refers to it, whether or not the command runs its file.".to_owned());
    }
    if summary.baseline == Some(Verdict::NoEvidence) {
        limits.push("The command ran no test.".to_owned());
    }
    if !summary.unread_files.is_empty() {
        let (count, files) =
            (counted(summary.unread_files.len(), "changed file"), Vec::from_iter(&summary.unread_files));
        limits.push(format!("The command never opened {count}, and so says nothing about: {}.", listing(&files)));
    }
    limits
}

fn pull_request(summary: &Summary) -> PullRequest<'_> {
    let headline = match summary.stopped {
        Stop::Preview => format!("would remove about {} lines of code.", summary.overview.totals().1),
        _ => format!(
            "removed {} lines of code from {}. The result passes: {}",
            -summary.delta.sloc,
            counted(summary.files_touched.len(), "file"),
            summary.validation_command.as_deref().unwrap_or("no command")
        ),
    };
    let (kept, refused, doubts) = (&summary.changes, &summary.refused, &summary.doubts);
    PullRequest { command: "simplify", headline, kept, limits: limits_of_checks(summary), refused, doubts }
}

/// The findings of the built-in proposer, as Markdown.
fn overview(summary: &Summary) -> String {
    let row = |it: &Share| vec![escaped(&it.name), it.proposals.to_string(), it.lines.to_string()];
    let mut text =
        table(&["reason", "findings", "lines"], &summary.overview.by_reason.iter().map(row).collect::<Vec<_>>());
    let resources = summary
        .overview
        .resources
        .iter()
        .map(|it| vec![it.name.clone(), it.size.lines.to_string(), it.size.bytes.to_string()]);
    text += &table(&["besides code", "lines", "bytes"], &resources.collect::<Vec<_>>());
    text += &table(&["file", "findings", "lines"], &summary.overview.by_file.iter().map(row).collect::<Vec<_>>());
    text + &table(&["finding"], &summary.removed.iter().map(|it| vec![escaped(&it.summary)]).collect::<Vec<_>>())
}

fn text(summary: &Summary, out: &mut dyn Write) -> io::Result<()> {
    super::suggest::overview(&summary.overview, out)?;
    for preview in &summary.preview {
        let id = preview.id.as_ref().map_or(String::new(), |id| format!("  [{id}]"));
        output::line(out, &format!("{}{id}", preview.summary))?;
        output::diff(out, &preview.diff)?;
        writeln!(out)?;
    }
    super::suggest::doubts(&summary.doubts, out)?;
    let why = match summary.stopped {
        Stop::Preview => return writeln!(out, "Proposals: {}.", summary.preview.len()),
        Stop::Error if summary.rounds == 0 => return Ok(()),
        Stop::Error if summary.failure.error_code == Some(Code::Interrupted) => "it was interrupted",
        Stop::Error => "an error",
        Stop::NothingLeft => "nothing is left to try",
        Stop::Rounds => "the last round has run",
        Stop::Failures => "two rounds in a row failed",
        Stop::Neutral => "two rounds in a row gained nothing",
        Stop::CannotSimplify => "the agent found nothing more",
        Stop::Budget => "the budget is used up",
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
