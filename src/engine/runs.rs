//! What the checks said about one change, and how that is reported.

use std::time::Duration;

use super::report::{BenchmarkFields, FailedCheck, Report, ValidationFields};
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
        (total > 0 || (!counts.is_empty() && counts.iter().all(Option::is_some))).then_some(total)
    }

    pub fn elapsed(&self) -> Duration {
        self.outcomes().map(|outcome| outcome.elapsed).sum()
    }

    fn outcomes(&self) -> impl Iterator<Item = &Outcome> {
        self.passes.iter().chain(self.failed.iter().map(|(_, outcome)| outcome))
    }

    /// Puts the runs into `report`, and fails unless they show that the change passes.
    pub fn judge(&self, limit: Duration, report: &mut Report) -> Result<()> {
        let Some(last) = self.outcomes().last() else { return Ok(()) };
        let tail = |stream: fn(&Outcome) -> &str| {
            last_bytes(&self.outcomes().map(stream).collect::<String>(), TAIL_BYTES).to_owned()
        };
        report.validated = (last.ending != Ending::Interrupted).then_some(self.passed());
        report.validation = Some(ValidationFields {
            validation_exit_code: exit_code(last),
            validation_elapsed_ms: self.elapsed().as_millis() as u64,
            validation_stdout_tail: tail(|outcome| &outcome.stdout_tail),
            validation_stderr_tail: tail(|outcome| &outcome.stderr_tail),
        });
        report.failed_check = None;
        if let Some((check, outcome)) = &self.failed {
            let cause = commands::cause(outcome).filter(|_| matches!(outcome.ending, Ending::Exited(_)));
            let refusal = refusal(outcome.ending, cause.as_deref(), limit);
            if outcome.ending != Ending::Interrupted {
                report.failed_check =
                    Some(FailedCheck { command: exec::mask(&check.command), kind: check.kind, cause });
            }
            return Err(refusal);
        }
        match self.rewritten.first() {
            Some(path) => Err(txn::changed_meanwhile(path)),
            None => Ok(()),
        }
    }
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
