//! `bridge optimize`.

use std::io::{self, Write};
use std::path::PathBuf;

use super::global::{Global, command};
use super::{output, roles};
use crate::base::error::{Result, excerpt};
use crate::loops::optimize::{self, Options, Row, Status, Stop, Summary};
use crate::project::config::PathSet;

const CHART_ROWS: usize = 8;
const CHART_COLUMNS: usize = 64;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  bridge optimize --config goal.txt --agent claude/sonnet\n  bridge optimize --goal 'less code' --scope src --verify 'bridge measure --print sloc' \\\n      --direction lower --guard 'make test' --agent 'cmd:./try-something'"
)]
pub struct Args {
    /// A file of `Key: value` lines with the settings below; flags come first
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// What to improve, in words
    #[arg(long, value_name = "TEXT")]
    goal: Option<String>,
    /// The files, folders or globs that may change
    #[arg(long, value_name = "GLOBS")]
    scope: Vec<String>,
    /// The shell command that prints the number
    #[arg(long, value_name = "CMD", value_parser = command)]
    verify: Option<String>,
    /// A shell command that must keep passing
    #[arg(long, value_name = "CMD", value_parser = command)]
    guard: Option<String>,
    /// How many changes to try [default: 10]
    #[arg(long, value_name = "N")]
    iterations: Option<u32>,
    /// How often to measure: low, medium or high [default: medium]
    #[arg(long, value_name = "LEVEL")]
    noise: Option<String>,
    /// Keep only a gain beyond this [default: 0]
    #[arg(long, value_name = "NUMBER")]
    min_delta: Option<f64>,
    /// Which is better: higher or lower [default: higher]
    #[arg(long, value_name = "WAY")]
    direction: Option<String>,
    /// The time limit for each run of Verify and Guard [default: 600000]
    #[arg(long, value_name = "MS", alias = "validate-timeout-ms")]
    timeout_ms: Option<u64>,
    /// Run Verify and Guard although the screen warns of them
    #[arg(long, short)]
    yes: bool,
    /// Go on with the run that was interrupted, as it does anyway when the settings are the same or left out
    #[arg(long, conflicts_with = "new")]
    resume: bool,
    /// Start anew, although a run was interrupted
    #[arg(long)]
    new: bool,
    /// Run Verify and Guard in the checkout itself, as for a server that reloads it
    #[arg(long)]
    in_place: bool,
    #[command(flatten)]
    agents: roles::Args,
    /// The time limit for each call of the agent [default: 1800000]
    #[arg(long, value_name = "MS")]
    agent_timeout_ms: Option<u64>,
}

pub fn run(args: Args, global: &Global) -> Result<u8> {
    let root = global.root()?;
    let mut arguments = args.config.as_deref().map(optimize::read_block).transpose()?.unwrap_or_default();
    arguments.0.extend(args.agents.arguments(&[])?.0);
    if !args.scope.is_empty() {
        arguments.set("scope", Some(PathSet::from_arguments(&root, &args.scope)?.entries().join(", ")));
    }
    for (name, value) in [
        ("goal", args.goal),
        ("verify", args.verify),
        ("guard", args.guard),
        ("noise", args.noise),
        ("direction", args.direction),
    ] {
        arguments.set(name, value);
    }
    arguments.set("in-place", args.in_place.then_some(true));
    arguments.set("iterations", args.iterations);
    arguments.set("min-delta", args.min_delta);
    arguments.set("timeout-ms", args.timeout_ms);
    arguments.set("agent-timeout-ms", args.agent_timeout_ms);
    let summary = optimize::run(
        &root,
        &Options { arguments, new: args.new, yes: args.yes, ask: roles::user() },
        &global.workers(),
        &output::notify,
    )?;
    // Whoever reads the log of an unattended run gets the chart too.
    if output::wants_json(global) {
        let _ = text(&summary, &mut io::stderr());
    }
    output::result(global, &summary, |out| text(&summary, out))?;
    Ok(output::ending(&summary.failure))
}

fn text(summary: &Summary, out: &mut dyn Write) -> io::Result<()> {
    chart(&summary.rows, out)?;
    let is_stuck = summary.stopped == Some(Stop::Stuck);
    let findings = summary
        .rows
        .iter()
        .enumerate()
        .filter(|(index, row)| row.status == Status::Keep || (is_stuck && index + 10 >= summary.rows.len()));
    for (index, row) in findings {
        let verb = if row.status == Status::Keep { "kept" } else { "tried" };
        let delta = row.delta.map(|it| format!("{it:+}")).unwrap_or_default();
        output::line(out, &format!("{verb:9} {index:3} {delta:>8}  {}", excerpt(&row.description_with_reason(), 200)))?;
    }
    let why = match summary.stopped {
        Some(Stop::Iterations) => "the last iteration has run",
        Some(Stop::Stuck) => "ten changes in a row were discarded",
        None => "before its end; `bridge optimize` goes on",
    };
    let Summary { baseline, best, spread, kept, discarded, results, .. } = summary;
    writeln!(out, "metric    from {} to {best} (spread {spread:.4})", baseline.unwrap_or(*best))?;
    writeln!(out, "changes   {kept} kept, {discarded} discarded\nstopped   {why}\nlog       {results}")
}

/// The metric by iteration.
fn chart(rows: &[Row], out: &mut dyn Write) -> io::Result<()> {
    let values = || rows.iter().filter_map(|row| row.metric);
    let (Some(low), Some(high)) = (values().reduce(f64::min), values().reduce(f64::max)) else { return Ok(()) };
    let (height, width) = (if high > low { CHART_ROWS } else { 1 }, (3 * rows.len()).min(CHART_COLUMNS));
    let mut grid = vec![vec![' '; width]; height];
    for (index, row) in rows.iter().enumerate() {
        let Some(metric) = row.metric else { continue };
        let level = ((high - metric) / (high - low) * (height - 1) as f64).round() as usize;
        let cell = &mut grid[level.min(height - 1)][index * width / rows.len()];
        *cell = if row.status != Status::Discard || *cell == '●' { '●' } else { '·' };
    }
    let margin = high.to_string().len().max(low.to_string().len());
    for (level, cells) in grid.iter().enumerate() {
        let label = [(0, high), (height - 1, low)].iter().find(|it| it.0 == level).map(|it| it.1.to_string());
        writeln!(out, "{:>margin$} │ {}", label.unwrap_or_default(), String::from_iter(cells).trim_end())?;
    }
    writeln!(
        out,
        "{:margin$} └{}\n{:margin$}   iterations 0 to {}; ● kept, · discarded\n",
        "",
        "─".repeat(width + 1),
        "",
        rows.len() - 1
    )
}
