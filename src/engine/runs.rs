//! What the checks said about one change, and how that is reported.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Serialize;

use crate::base::error::{Code, Refusal, Result, last_bytes};
use crate::base::exec::{self, Ending, Outcome, interrupt};
use crate::project::commands::{self, Check};
use crate::store::txn;

const TAIL_BYTES: usize = 8 << 10;

#[derive(Default)]
pub struct Runs {
    pub passes: Vec<Outcome>,
    pub failed: Option<(Check, Outcome)>,
    /// Only some tests ran, and failed.
    pub is_selection: bool,
    /// The source files that the checks rewrote, so that they judged something other than the change.
    pub rewritten: Vec<String>,
    /// The changed files that no check has opened, where that is known.
    pub unread: Option<Vec<String>>,
}

#[derive(Debug, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ValidationFields {
    /// Null if the command was stopped.
    pub validation_exit_code: Option<i32>,
    pub validation_elapsed_ms: u64,
    pub validation_stdout_tail: String,
    pub validation_stderr_tail: String,
}

#[derive(Debug, Serialize, schemars::JsonSchema)]
pub struct FailedCheck {
    pub command: String,
    pub kind: commands::Kind,
    /// The assertion or the compiler's error, from its output.
    pub cause: Option<String>,
}

#[derive(Debug, Default, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct BenchmarkFields {
    pub benchmark_metrics: BTreeMap<String, serde_json::Number>,
    /// Null if the command was stopped, or could not start.
    pub benchmark_exit_code: Option<i32>,
}

fn exit_code(outcome: &Outcome) -> Option<i32> {
    if let Ending::Exited(code) = outcome.ending { Some(code) } else { None }
}

impl Runs {
    pub fn push(&mut self, check: &Check, outcome: Outcome, passed: bool) {
        if passed {
            self.passes.push(outcome);
        } else {
            self.failed = Some((check.clone(), outcome));
        }
    }

    pub fn append(&mut self, other: Runs) {
        self.passes.extend(other.passes);
        self.failed = self.failed.take().or(other.failed);
    }

    pub fn failure(&self) -> Option<&(Check, Outcome)> {
        self.failed.as_ref()
    }

    pub fn passed(&self) -> bool {
        self.failed.is_none()
    }

    /// By the runners' own reports. `None` unless some have counted a test, or all have said that they ran none.
    pub fn tests_run(&self) -> Option<u64> {
        let counts: Vec<_> = self.outcomes().map(|outcome| commands::tests_run(&outcome.text())).collect();
        let total = counts.iter().flatten().fold(0, |sum: u64, count| sum.saturating_add(*count));
        let have_all_counted = !counts.is_empty() && counts.iter().all(Option::is_some);
        if total > 0 || have_all_counted { Some(total) } else { None }
    }

    pub fn elapsed(&self) -> Duration {
        self.outcomes().map(|outcome| outcome.elapsed).sum()
    }

    fn outcomes(&self) -> impl Iterator<Item = &Outcome> {
        self.passes.iter().chain(self.failed.iter().map(|(_, outcome)| outcome))
    }

    /// Fails unless the runs show that the change passes.
    pub fn verdict(&self, limit: Duration) -> Result<()> {
        if let Some((_, outcome)) = &self.failed {
            return Err(refusal(outcome.ending, cause(outcome).as_deref(), limit));
        }
        match self.rewritten.first() {
            Some(path) => Err(txn::changed_meanwhile(path)),
            None => Ok(()),
        }
    }

    /// `None` if no check has run, or the last was interrupted.
    pub fn validated(&self) -> Option<bool> {
        let last = self.outcomes().last()?;
        if last.ending == Ending::Interrupted { None } else { Some(self.passed()) }
    }

    pub fn fields(&self) -> Option<ValidationFields> {
        let tail = |stream: fn(&Outcome) -> &str| {
            last_bytes(&self.outcomes().map(stream).collect::<String>(), TAIL_BYTES).to_owned()
        };
        Some(ValidationFields {
            validation_exit_code: exit_code(self.outcomes().last()?),
            validation_elapsed_ms: self.elapsed().as_millis() as u64,
            validation_stdout_tail: tail(|outcome| &outcome.stdout_tail),
            validation_stderr_tail: tail(|outcome| &outcome.stderr_tail),
        })
    }

    pub fn failed_check(&self) -> Option<FailedCheck> {
        let (check, outcome) = self.failed.as_ref()?;
        if outcome.ending == Ending::Interrupted {
            return None;
        }
        Some(FailedCheck { command: exec::mask(&check.command), kind: check.kind, cause: cause(outcome) })
    }
}

/// The output of a command that was stopped names no cause.
fn cause(outcome: &Outcome) -> Option<String> {
    if let Ending::Exited(_) = outcome.ending { commands::cause(outcome) } else { None }
}

fn refusal(ending: Ending, cause: Option<&str>, limit: Duration) -> Refusal {
    match ending {
        Ending::Exited(code) => {
            let hint = if matches!(code, 126 | 127) {
                "The shell could not find or run a program; see validationStderrTail. Install it, or give another command with --validate."
            } else {
                "The code that you removed or changed is needed: validationStdoutTail and validationStderrTail say where. Keep that part. \
                 If the command also fails without the change, mend that first."
            };
            let cause = cause.map(|cause| format!(": {cause}")).unwrap_or_default();
            Refusal::new(
                Code::ValidationFailed,
                format!("the validation command exited with status {code}{cause}"),
                hint,
            )
        }
        Ending::TimedOut => {
            let hint = "Check that the change leaves no endless loop. If the tests just take longer, raise --validate-timeout-ms.";
            let message = format!("the validation command ran for more than {} ms", limit.as_millis());
            Refusal::new(Code::ValidationTimeout, message, hint)
        }
        Ending::Interrupted => interrupt::refusal(),
    }
}

impl From<Outcome> for BenchmarkFields {
    fn from(outcome: Outcome) -> Self {
        // `42` stays `42`, and does not become `42.0`.
        let number = |value: f64| {
            if value.fract() == 0.0 && value.abs() < 1e15 {
                Some((value as i64).into())
            } else {
                serde_json::Number::from_f64(value)
            }
        };
        BenchmarkFields {
            benchmark_exit_code: exit_code(&outcome),
            benchmark_metrics: outcome.metrics.into_iter().filter_map(|(name, it)| Some((name, number(it)?))).collect(),
        }
    }
}
