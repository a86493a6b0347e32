//! The unattended loops, which are state machines over the engine, and what they share.

pub mod clean;
pub mod distill;
pub mod optimize;
pub mod simplify;

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::agent::Agent;
use crate::checkout::Checkout;
use crate::config::{Root, Settings};
use crate::engine::{self, Failure, Notify};
use crate::error::{Refusal, Result, excerpt, listing};
use crate::exec;
use crate::git::Git;
use crate::ledger::Folder;

/// Asks the user a question. `None` if nobody is there.
pub type Ask<'a> = Option<&'a dyn Fn(&str) -> Option<String>>;

fn confirms(ask: Ask, question: &str) -> bool {
    let answer = ask.and_then(|ask| ask(&format!("{question} [y/N]")));
    answer.is_some_and(|it| matches!(it.to_ascii_lowercase().as_str(), "y" | "yes"))
}

/// Somebody's text as one masked line.
fn plain(text: &str) -> String {
    exec::mask(text).replace(|c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}'), " ")
}

/// The gist of an agent's reply: its `SUMMARY:` line, or else its first.
fn gist(reply: &str) -> Option<String> {
    let lines = || {
        reply.lines().map(|line| line.trim().trim_start_matches(['#', '*', '-', '`', ' '])).filter(|it| !it.is_empty())
    };
    let line = lines().filter_map(|line| line.strip_prefix("SUMMARY:")).next_back().or_else(|| lines().next())?;
    Some(excerpt(plain(line).trim_matches(['*', ' ']), 100)).filter(|it| !it.is_empty())
}

fn timestamp() -> String {
    format!("{:.0}", jiff::Timestamp::now())
}

fn short(commit: &str) -> &str {
    commit.get(..12).unwrap_or(commit)
}

/// A loop's hold on the checkout, and its state in `.bridge/`.
struct Home {
    checkout: Checkout,
    git: Git,
    folder: Folder,
}

impl Home {
    const STATE: &str = "state.json";

    fn open(root: &Root, name: &str, notify: Notify) -> Result<Home> {
        let git = Git::of(root)?;
        let checkout = Checkout::lock(root, false)?;
        let mut failure = Failure::default();
        if let Err(mut refusal) = engine::settle(&checkout, false, notify, &mut failure) {
            let saved: Vec<_> = failure.rollback_errors.iter().filter_map(|it| it.saved_at.as_ref()).collect();
            if !saved.is_empty() {
                refusal.hint += &format!(" The old versions are in {}.", listing(&saved));
            }
            return Err(refusal);
        }
        checkout.share_with_commands()?;
        git.settle();
        // The state holds commands, so it must not come with a clone.
        if git.tracks(&root.in_git(".bridge").join(name))? {
            return Err(Refusal::usage(
                format!("git tracks .bridge/{name}"),
                format!("Remove it with `git rm -r .bridge/{name}`."),
            ));
        }
        git.check_identity()?;
        git.exclude(".bridge/")?;
        Ok(Home { checkout, git, folder: Folder::of(root).inner(name) })
    }
}

/// A run's settings by name, as they were typed. They are stored masked.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Arguments(pub BTreeMap<String, String>);

impl Arguments {
    pub fn set(&mut self, name: &str, value: Option<impl ToString>) {
        if let Some(value) = value {
            self.0.insert(name.to_owned(), value.to_string());
        }
    }

    fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    /// A setting that is no text. `expected` says what it should be.
    fn parse<T: std::str::FromStr>(&self, name: &str, expected: &str, holds: impl Fn(&T) -> bool) -> Result<Option<T>> {
        let Some(text) = self.get(name) else { return Ok(None) };
        match text.trim().parse() {
            Ok(value) if holds(&value) => Ok(Some(value)),
            _ => Err(Refusal::usage(format!("{name} cannot be `{}`", excerpt(text, 100)), format!("Give {expected}."))),
        }
    }

    /// These, with the agent of the settings if they name none.
    fn with_usual_agent(mut self, settings: &Settings) -> Arguments {
        if self.get("agent").is_none() {
            self.set("agent", settings.agent.as_ref());
        }
        self
    }

    /// The agent of a role, checked.
    fn agent(&self, role: &str) -> Result<Option<Agent>> {
        let Some(text) = self.get(role) else { return Ok(None) };
        let agent = Agent::parse(text, self.get("base-url"))?;
        agent.check()?;
        Ok(Some(agent))
    }

    fn agent_limit(&self) -> Result<Duration> {
        let limit = self.parse("agent-timeout-ms", "a number of milliseconds", |it| *it > 0)?;
        Ok(Duration::from_millis(limit.unwrap_or(1_800_000)))
    }

    fn masked(&self) -> Arguments {
        Arguments(self.0.iter().map(|(name, value)| (name.clone(), exec::mask(value))).collect())
    }

    /// Whether any of them is not what `saved` holds.
    fn differ_from(&self, saved: &Arguments) -> bool {
        self.masked().0.iter().any(|(name, value)| saved.get(name) != Some(value))
    }

    /// These, and for the rest those of the run that is resumed.
    fn over(&self, saved: &Arguments) -> Result<Arguments> {
        let lost = saved.0.iter().find(|(name, value)| value.contains("<REDACTED_") && self.get(name).is_none());
        if let Some((name, _)) = lost {
            let message = format!("the run's `{name}` seemed to hold a secret, so it was not stored");
            return Err(Refusal::usage(message, "Give that setting again."));
        }
        Ok(Arguments(saved.0.clone().into_iter().chain(self.0.clone()).collect()))
    }
}
