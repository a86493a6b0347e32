//! What to optimise: from flags, or from a block of `Key: value` lines.

use std::path::Path;
use std::time::Duration;

use super::noise::Noise;
use crate::base::error::{Refusal, Result, did_you_mean, excerpt};
use crate::loops::agent::Agent;
use crate::loops::arguments::Arguments;
use crate::loops::talk::Ask;
use crate::project::config::PathSet;

const KEYS: [&str; 9] = ["goal", "scope", "verify", "guard", "iterations", "noise", "min-delta", "direction", "agent"];
const REQUIRED: [(&str, &str); 3] = [
    ("goal", "Goal (what to improve):"),
    ("scope", "Scope (the files or globs that may change):"),
    ("verify", "Verify (a command that prints one number):"),
];

pub struct Settings {
    pub goal: String,
    pub scope: PathSet,
    pub verify: String,
    pub guard: Option<String>,
    pub iterations: u32,
    pub noise: Noise,
    pub min_delta: f64,
    /// 1 if higher is better, and -1 if lower is.
    pub sign: f64,
    pub agent: Agent,
    pub agent_limit: Duration,
    pub limit: Duration,
    pub in_place: bool,
}

/// Reads a block as people paste it: in a fence, as a list, with bold keys or with values in backticks.
pub fn read_block(path: &Path) -> Result<Arguments> {
    let invalid = |cause: String, hint: &str| {
        let form = "Write one `Key: value` to a line. The keys are Goal, Scope, Verify, Guard, Iterations, Noise, Min-Delta, Direction and Agent.";
        Refusal::usage(format!("cannot use {}: {cause}", path.display()), format!("{hint}{form}"))
    };
    let text = crate::base::text::read_file(path).map_err(|error| invalid(error.to_string(), ""))?;
    let (mut block, mut last) = (Arguments::default(), None::<(String, usize)>);
    for (index, line) in text.lines().enumerate().filter(|(_, line)| !line.trim().is_empty()) {
        let (bare, indent) = (line.trim(), line.len() - line.trim_start().len());
        if let Some(value) =
            last.as_ref().filter(|(_, depth)| indent > *depth).and_then(|(key, _)| block.0.get_mut(key))
        {
            *value += &format!("\n{bare}");
            continue;
        } else if ["#", "```", "---"].iter().any(|mark| bare.starts_with(mark)) {
            continue;
        }
        let (head, value) = bare.split_once(':').unwrap_or((bare, ""));
        let key = head
            .trim_matches(['-', '*', ' ', '\t'])
            .to_ascii_lowercase()
            .replace(['_', ' '], "-")
            .replace("mindelta", "min-delta");
        if !KEYS.contains(&key.as_str()) || !bare.contains(':') {
            return Err(invalid(
                format!("line {} has no known key: {}", index + 1, excerpt(&crate::base::exec::mask(bare), 60)),
                &did_you_mean(&key, KEYS),
            ));
        }
        let value =
            if head.contains("**") && !head.ends_with("**") { value.trim_start_matches("**") } else { value }.trim();
        let unquoted = value.strip_prefix('`').and_then(|it| it.strip_suffix('`')).filter(|it| !it.contains('`'));
        if block.0.insert(key.clone(), unquoted.unwrap_or(value).to_owned()).is_some() {
            return Err(invalid(format!("line {} gives {head} a second time", index + 1), ""));
        }
        last = Some((key, indent));
    }
    for value in block.0.values_mut() {
        *value = value.trim().to_owned();
    }
    block.0.retain(|_, value| !value.is_empty());
    Ok(block)
}

/// Asks for all that is missing at once.
pub fn complete(arguments: &mut Arguments, ask: Ask) -> Result<()> {
    for (key, question) in REQUIRED {
        if let Some(ask) = ask.filter(|_| arguments.get(key).is_none()) {
            arguments.set(key, ask(question).filter(|answer| !answer.is_empty()));
        }
    }
    let required = REQUIRED.iter().map(|(key, _)| *key).chain(["agent"]);
    let missing: Vec<_> = required.filter(|key| arguments.get(key).is_none()).map(|key| format!("--{key}")).collect();
    let hint = "Give them as flags, or in a file with --config. For example: bridge optimize --goal 'less code' --scope src \
                --verify 'bridge measure --print sloc' --direction lower --guard 'make test' --agent claude/sonnet";
    if missing.is_empty() { Ok(()) } else { Err(Refusal::usage(format!("missing: {}", missing.join(", ")), hint)) }
}

impl Settings {
    pub fn new(arguments: &Arguments) -> Result<Settings> {
        let text = |key| arguments.get(key).unwrap_or_default().to_owned();
        let sign = match text("direction").to_ascii_lowercase().trim_end_matches(" is better") {
            "" | "higher" => 1.0,
            "lower" => -1.0,
            other => {
                return Err(Refusal::usage(
                    format!("direction cannot be `{}`", excerpt(other, 60)),
                    "Give higher or lower.",
                ));
            }
        };
        let scope = text("scope");
        let entries: Vec<_> = scope
            .lines()
            .flat_map(crate::project::config::split_list)
            .map(|it| it.trim_start_matches("- ").trim_matches(['`', '"', '\'']))
            .collect();
        let limit = arguments.parse("timeout-ms", "a number of milliseconds", |it| *it > 0)?;
        Ok(Settings {
            goal: text("goal"),
            scope: PathSet::new(&entries),
            verify: text("verify"),
            guard: arguments.get("guard").filter(|it| !it.eq_ignore_ascii_case("none")).map(str::to_owned),
            iterations: arguments.parse("iterations", "a whole number from 1", |it| *it > 0)?.unwrap_or(10),
            noise: arguments.parse("noise", "low, medium or high", |_| true)?.unwrap_or(Noise::MEDIUM),
            min_delta: arguments
                .parse("min-delta", "a number from 0", |it: &f64| it.is_finite() && *it >= 0.0)?
                .unwrap_or(0.0),
            sign,
            agent: arguments
                .agent("agent")?
                .ok_or_else(|| Refusal::usage("no agent is named", "Name one with --agent."))?,
            in_place: arguments.get("in-place").is_some(),
            agent_limit: arguments.agent_limit()?,
            limit: Duration::from_millis(limit.unwrap_or(600_000)),
        })
    }
}
