//! The settings of a loop's run, which are kept so that it can be resumed.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::agent::Agent;
use crate::base::error::{Refusal, Result, excerpt};
use crate::base::exec;
use crate::project::config::Settings;

/// A run's settings by name, as they were typed. They are stored masked.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Arguments(pub BTreeMap<String, String>);

impl Arguments {
    pub fn set(&mut self, name: &str, value: Option<impl ToString>) {
        if let Some(value) = value {
            self.0.insert(name.to_owned(), value.to_string());
        }
    }

    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    /// A setting that is no text. `expected` says what it should be.
    pub(super) fn parse<T: std::str::FromStr>(
        &self,
        name: &str,
        expected: &str,
        holds: impl Fn(&T) -> bool,
    ) -> Result<Option<T>> {
        let Some(text) = self.get(name) else { return Ok(None) };
        match text.trim().parse() {
            Ok(value) if holds(&value) => Ok(Some(value)),
            _ => Err(Refusal::usage(format!("{name} cannot be `{}`", excerpt(text, 100)), format!("Give {expected}."))),
        }
    }

    /// These, with the agent of the settings if they name none.
    pub(super) fn with_usual_agent(mut self, settings: &Settings) -> Arguments {
        if self.get("agent").is_none() {
            self.set("agent", settings.agent.as_ref());
        }
        self
    }

    /// The agent of a role, checked.
    pub(super) fn agent(&self, role: &str) -> Result<Option<Agent>> {
        let Some(text) = self.get(role) else { return Ok(None) };
        let agent = Agent::parse(text, self.get("base-url"))?;
        agent.check()?;
        Ok(Some(agent))
    }

    pub(super) fn agent_limit(&self) -> Result<Duration> {
        let limit = self.parse("agent-timeout-ms", "a number of milliseconds", |it| *it > 0)?;
        Ok(Duration::from_millis(limit.unwrap_or(1_800_000)))
    }

    pub(super) fn masked(&self) -> Arguments {
        Arguments(self.0.iter().map(|(name, value)| (name.clone(), exec::mask(value))).collect())
    }

    /// Whether any of them is not what `saved` holds.
    pub(super) fn differ_from(&self, saved: &Arguments) -> bool {
        self.masked().0.iter().any(|(name, value)| saved.get(name) != Some(value))
    }

    /// These, and for the rest those of the run that is resumed.
    pub(super) fn over(&self, saved: &Arguments) -> Result<Arguments> {
        let lost = saved.0.iter().find(|(name, value)| value.contains("<REDACTED_") && self.get(name).is_none());
        if let Some((name, _)) = lost {
            let message = format!("the run's `{name}` seemed to hold a secret, so it was not stored");
            return Err(Refusal::usage(message, "Give that setting again."));
        }
        Ok(Arguments(saved.0.clone().into_iter().chain(self.0.clone()).collect()))
    }
}
