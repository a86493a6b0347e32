//! The flags by which the long-running loops are given their agents.

use std::io::{self, BufRead, IsTerminal, Write};

use crate::base::error::{Refusal, Result, excerpt};
use crate::loops::arguments::Arguments;

#[derive(clap::Args)]
#[group(id = "agents")]
#[command(next_help_heading = "Agents")]
pub struct Args {
    /// The agent: BACKEND[@PROVIDER]/MODEL[:EFFORT] as in claude/sonnet, or cmd:COMMAND. ROLE=SPEC names one role's
    #[arg(long, short, value_name = "[ROLE=]SPEC")]
    agent: Vec<String>,
    /// The server of an anthropic or openai agent
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
}

/// Splits at the commas that come before one of `names` and an `=`, as a command may hold others.
pub fn split_pairs<'a>(text: &'a str, names: &[&str]) -> Vec<&'a str> {
    let starts_pair = |rest: &str| rest.trim_start().split_once('=').is_some_and(|(name, _)| names.contains(&name));
    let cuts: Vec<_> = text.match_indices(',').map(|(at, _)| at).filter(|at| starts_pair(&text[at + 1..])).collect();
    let starts = [0].into_iter().chain(cuts.iter().map(|at| at + 1));
    starts.zip(cuts.iter().copied().chain([text.len()])).map(|(start, end)| text[start..end].trim_start()).collect()
}

impl Args {
    /// One that is given no role is `agent`.
    pub fn arguments(&self, roles: &[&str]) -> Result<Arguments> {
        let (mut arguments, roles) = (Arguments::default(), [&["agent"], roles].concat());
        for pair in self.agent.iter().flat_map(|list| split_pairs(list, &roles)) {
            let (role, spec) =
                pair.split_once('=').filter(|(role, _)| !role.contains([':', '/'])).unwrap_or(("agent", pair));
            if !roles.contains(&role) {
                return Err(Refusal::usage(
                    format!("there is no role `{}`", excerpt(role, 60)),
                    format!("The roles are {}.", roles.join(", ")),
                ));
            }
            arguments.set(role, Some(spec));
        }
        arguments.set("base-url", self.base_url.as_ref());
        Ok(arguments)
    }
}

fn ask(question: &str) -> Option<String> {
    let lines: Vec<_> = question.lines().map(super::output::harmless).collect();
    write!(io::stderr(), "{} ", lines.join("\n")).ok()?;
    // On a thread, so that Ctrl-C is not left waiting for a line.
    let reader = std::thread::spawn(|| io::stdin().lock().lines().next()?.ok());
    while !reader.is_finished() {
        crate::base::exec::interrupt::check().ok()?;
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    Some(reader.join().ok()??.trim().to_owned())
}

/// The means to ask the user, if one is there.
pub fn user() -> crate::loops::talk::Ask<'static> {
    (io::stdin().is_terminal() && io::stderr().is_terminal()).then_some(&ask)
}
