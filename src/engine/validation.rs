//! The test gate, and the benchmark after it.

use super::apply::Job;
use super::report::{BenchmarkFields, Report, ValidationFields};
use crate::error::{Code, Refusal, Result};
use crate::exec::{self, Ending, Outcome, interrupt};

/// Runs the job's commands on the changed tree.
pub fn run(job: &Job, report: &mut Report) -> Result<()> {
    if let Some(command) = &job.command {
        (job.notify)(&format!("running {}", exec::mask(command)));
        let outcome = exec::run(command, &job.root.path, job.timeout()).map_err(|error| {
            report.validated = Some(false);
            Refusal::new(
                Code::ValidationFailed,
                format!("cannot start the validation command: {error}"),
                "Check that /bin/sh runs, and send the proposal again.",
            )
        })?;
        let verdict = verdict(job, outcome.ending);
        report.validated = (outcome.ending != Ending::Interrupted).then_some(verdict.is_ok());
        report.validation = Some(ValidationFields {
            validation_exit_code: exit_code(&outcome),
            validation_elapsed_ms: outcome.elapsed.as_millis() as u64,
            validation_stdout_tail: outcome.stdout_tail,
            validation_stderr_tail: outcome.stderr_tail,
        });
        verdict?;
    } else if matches!(job.options.validation, super::Validation::FromSettings) {
        (job.notify)("found no validation command, so no test checks this change");
    }
    if let Some(command) = &job.options.benchmark {
        let fields = |outcome: Outcome| BenchmarkFields {
            benchmark_exit_code: exit_code(&outcome),
            benchmark_metrics: outcome
                .metrics
                .into_iter()
                .filter_map(|(name, value)| Some((name, number(value)?)))
                .collect(),
        };
        report.benchmark = Some(exec::run(command, &job.root.path, job.timeout()).map(fields).unwrap_or_default());
    }
    Ok(())
}

fn exit_code(outcome: &Outcome) -> Option<i32> {
    if let Ending::Exited(code) = outcome.ending { Some(code) } else { None }
}

/// `42` stays `42`, and does not become `42.0`.
fn number(value: f64) -> Option<serde_json::Number> {
    if value.fract() == 0.0 && value.abs() < 1e15 {
        Some((value as i64).into())
    } else {
        serde_json::Number::from_f64(value)
    }
}

fn verdict(job: &Job, ending: Ending) -> Result<()> {
    match ending {
        Ending::Exited(0) => Ok(()),
        Ending::Exited(code) => {
            let hint = match code {
                126 | 127 => {
                    "The shell could not find or run a program; see validationStderrTail. Install it, or give another command with --validate."
                }
                _ => {
                    "The code that you removed or changed is needed: validationStdoutTail and validationStderrTail say where. Keep that part. \
                      If the command also fails without the change, mend that first."
                }
            };
            Err(Refusal::new(Code::ValidationFailed, format!("the validation command exited with status {code}"), hint))
        }
        Ending::TimedOut => {
            let hint = "Check that the change leaves no endless loop. If the tests just take longer, raise --validate-timeout-ms.";
            Err(Refusal::new(
                Code::ValidationTimeout,
                format!("the validation command ran for more than {} ms", job.timeout().as_millis()),
                hint,
            ))
        }
        Ending::Interrupted => Err(interrupt::refusal()),
    }
}
