//! The parameters of a run, which are given as flags or as `-p name=value`.

use std::time::Duration;

use crate::base::error::{Refusal, Result, excerpt};
use crate::loops::agent::{Agent, Clock, Usage};
use crate::loops::arguments::Arguments;
use crate::project::config::{PathSet, split_list};

/// Each with the name of its value, and its help.
pub const PARAMETERS: [(&str, &str, &str); 16] = [
    ("work_paths", "PATHS", "Where the work belongs, relative to the root: with commas, or as a JSON list"),
    ("cleanup_turns", "N", "Clean after this many turns; 0 for never [default: 3]"),
    ("next_lines", "N", "The most lines of NEXT.md [default: 10]"),
    ("comment_lines", "N", "More new comment lines than this in the work are reported [default: 30]"),
    ("repairs", "N", "How often a cleaning goes back to the cleaner [default: 2]"),
    ("check_command", "CMD", "A shell command that must pass after a cleaning"),
    ("session_timeout_minutes", "MINUTES", "When a turn is told to wrap up; 0 for never [default: 240]"),
    ("stop_grace_minutes", "MINUTES", "How much later it is cut off [default: 10]"),
    ("idle_timeout_minutes", "MINUTES", "When a silent agent gets a reminder; 0 for never [default: 20]"),
    ("max_tracked_file_mb", "MB", "Larger files are never committed [default: 10]"),
    ("confirm_large_workspace_copies", "BOOL", "Ask above 5,000 files or 1 GiB; false only warns [default: true]"),
    ("budget.duration", "TIME", "End after this time, as in 90s, 45m or 8h"),
    ("budget.cost", "USD", "End at this cost"),
    ("budget.turns", "N", "End after this many turns"),
    ("price.input", "USD", "The price of a million input tokens, for a backend that reports no cost"),
    ("price.output", "USD", "The price of a million output tokens"),
];

pub struct Parameters {
    pub work_paths: PathSet,
    pub cleanup_turns: u32,
    pub next_lines: usize,
    pub comment_lines: usize,
    pub repairs: u32,
    pub check_command: Option<String>,
    pub clock: Clock,
    /// When a turn is cut off.
    pub turn_limit: Duration,
    pub max_tracked_bytes: u64,
    pub confirm_large: bool,
    pub duration: Option<Duration>,
    pub cost: Option<f64>,
    pub turns: Option<u32>,
    price: Option<(f64, f64)>,
    /// One, or two that take turns.
    pub agents: Vec<(&'static str, Agent)>,
    pub cleaner: Agent,
}

fn work_paths(text: &str) -> Result<PathSet> {
    let invalid = |cause: String| {
        Refusal::usage(
            cause,
            r#"Name paths inside the root, as in --work-paths src,tests or -p 'work_paths=["src", "tests"]'."#,
        )
    };
    let entries: Vec<String> = match text.trim() {
        list if list.starts_with('[') => serde_json::from_str(list)
            .map_err(|error| invalid(format!("work_paths is no JSON list of strings: {error}")))?,
        list => split_list(list).map(str::to_owned).collect(),
    };
    let is_outside = |it: &&String| {
        it.trim().is_empty()
            || it.starts_with(['/', '~'])
            || it.split('/').any(|part| matches!(part, ".." | ".git" | ".bridge"))
    };
    match entries.iter().find(is_outside) {
        _ if entries.is_empty() => Err(invalid("work_paths is required".to_owned())),
        Some(entry) => Err(invalid(format!("work_paths cannot hold `{}`", excerpt(entry, 100)))),
        None => Ok(PathSet::new(&entries)),
    }
}

fn duration(text: &str) -> Result<Duration> {
    let span = text.trim().parse::<jiff::Span>().ok();
    let relative = jiff::SpanRelativeTo::days_are_24_hours();
    let length = span.and_then(|it| Duration::try_from(it.to_duration(relative).ok()?).ok()).filter(|it| !it.is_zero());
    length.ok_or_else(|| {
        Refusal::usage(
            format!("budget.duration cannot be `{}`", excerpt(text, 60)),
            "Give a time with its unit, as in 90s, 45m, 1h30m or 2d.",
        )
    })
}

impl Parameters {
    pub fn new(arguments: &Arguments) -> Result<Parameters> {
        let count = |name, default| {
            Ok::<u32, Refusal>(arguments.parse(name, "a whole number from 0", |_| true)?.unwrap_or(default))
        };
        let amount = |name| arguments.parse(name, "a number from 0", |it: &f64| (0.0..1e9).contains(it));
        let minutes =
            |name, default| Ok::<_, Refusal>(Duration::from_secs_f64(60.0 * amount(name)?.unwrap_or(default)));
        let limit = |name, default| minutes(name, default).map(|time| Some(time).filter(|it| !it.is_zero()));
        let work_paths = work_paths(arguments.get("work_paths").unwrap_or_default())?;
        let first = arguments
            .agent("agent")?
            .ok_or_else(|| Refusal::usage("no agent is named", "Name the roles with -a agent=SPEC -a cleaner=SPEC."))?;
        let clock =
            Clock { wrap_up: limit("session_timeout_minutes", 240.0)?, idle: limit("idle_timeout_minutes", 20.0)? };
        let grace = minutes("stop_grace_minutes", 10.0)?;
        let parameters = Parameters {
            work_paths,
            cleanup_turns: count("cleanup_turns", 3)?,
            next_lines: count("next_lines", 10)? as usize,
            comment_lines: count("comment_lines", 30)? as usize,
            repairs: count("repairs", 2)?,
            check_command: arguments.get("check_command").filter(|it| !it.trim().is_empty()).map(str::to_owned),
            clock,
            turn_limit: clock.wrap_up.map_or(Duration::from_secs(u32::MAX.into()), |time| time + grace),
            max_tracked_bytes: (amount("max_tracked_file_mb")?.unwrap_or(10.0) * f64::from(1 << 20)) as u64,
            confirm_large: arguments
                .parse("confirm_large_workspace_copies", "true or false", |_| true)?
                .unwrap_or(true),
            duration: arguments.get("budget.duration").map(duration).transpose()?,
            cost: amount("budget.cost")?,
            turns: arguments.parse("budget.turns", "a whole number from 1", |it| *it > 0)?,
            price: amount("price.input")?.zip(amount("price.output")?),
            cleaner: arguments.agent("cleaner")?.unwrap_or_else(|| first.clone()),
            agents: [("agent", first)].into_iter().chain(arguments.agent("second")?.map(|it| ("second", it))).collect(),
        };
        let cleaner = (parameters.cleanup_turns > 0).then_some(("cleaner", &parameters.cleaner));
        parameters
            .agents
            .iter()
            .map(|(role, agent)| (*role, agent))
            .chain(cleaner)
            .try_for_each(|(role, agent)| parameters.check(role, agent))?;
        Ok(parameters)
    }

    fn check(&self, role: &str, agent: &Agent) -> Result<()> {
        let (reports_cost, counts_tokens) = agent.reports();
        let (cause, hint) = if agent.is_http() {
            ("is a bare model, which has no tools to work with", "Name an agent CLI, or a script with cmd:COMMAND.")
        } else if !agent.can_be_steered() && self.clock.wrap_up.or(self.clock.idle).is_some() {
            (
                "cannot be told anything in the middle of a turn",
                "Name claude, codex or pi, or pass --session-timeout-minutes 0 --idle-timeout-minutes 0.",
            )
        } else if self.cost.is_some() && !reports_cost && !counts_tokens {
            ("reports neither cost nor tokens, so budget.cost cannot be kept", "Use budget.duration or budget.turns.")
        } else if self.cost.is_some() && !reports_cost && self.price.is_none() {
            (
                "reports no cost, so budget.cost cannot be kept",
                "Set price.input and price.output, in USD for a million tokens.",
            )
        } else {
            return Ok(());
        };
        Err(Refusal::usage(format!("the {role} {cause}"), hint))
    }

    /// With a cost from the prices, where the backend gave none.
    pub fn priced(&self, usage: Usage) -> Usage {
        let reckoned = self
            .price
            .map(|(input, output)| (usage.input_tokens as f64 * input + usage.output_tokens as f64 * output) / 1e6);
        Usage { cost_usd: usage.cost_usd.filter(|it| *it > 0.0).or(reckoned).or(usage.cost_usd), ..usage }
    }
}
