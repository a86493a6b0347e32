//! The loop starts only from checks that pass, and that show enough for what it is about to do.

use super::Run;
use crate::base::error::{Code, Refusal, Result};
use crate::base::exec;
use crate::engine::verify::{self, Project, Record, Verdict};
use crate::project::commands::Check;

fn project<'a>(run: &Run<'a>) -> Project<'a> {
    Project { root: run.root, settings: run.settings, workers: run.workers, scope: run.options.surface.as_ref() }
}

pub fn checks(run: &Run) -> Result<Vec<Check>> {
    match &run.options.validate {
        Some(command) => Ok(vec![Check::given(command, "--validate")]),
        None => project(run).selected_checks(),
    }
}

/// Runs the checks on the tree as it is, and refuses if they fail.
pub fn passing(run: &mut Run) -> Result<Record> {
    let checks = run.job.tester.checks.clone();
    let record = verify::run_with(&project(run), &checks, &run.options.accept_gaps, || run.job.tester.baseline())?;
    run.summary.baseline = Some(record.verdict);
    run.summary.validation_command = run.job.tester.command().as_deref().map(exec::mask);
    let Some(failed) = record.checks.iter().find(|check| check.fails_verdict()) else { return Ok(record) };
    let output = format!("{}{}", failed.stdout_tail, failed.stderr_tail);
    let ending: Vec<_> = output.lines().skip(output.lines().count().saturating_sub(12)).collect();
    let hint = format!(
        "Make it pass first, or name a command that does with --validate. Its output ended:\n{}",
        ending.join("\n")
    );
    Err(Refusal::new(
        Code::BaselineBlocked,
        format!("the baseline is red: {}", record.reason.unwrap_or_default()),
        hint,
    ))
}

pub fn establish(run: &mut Run) -> Result<()> {
    run.job.tester.checks = checks(run)?;
    if run.job.tester.checks.is_empty() {
        let hint = "Pass --validate 'COMMAND', or set `validate = \"COMMAND\"` in bridge.toml.";
        return Err(Refusal::new(Code::NoValidation, "found no command that checks this project", hint));
    }
    let record = passing(run)?;
    if record.is_green() {
        return Ok(());
    }
    let reason = record.reason.as_deref().unwrap_or_default();
    if run.options.agent.is_none() {
        run.dead_only = true;
        let rewrites = if run.settings.rewrite { ", and rewrites that the gates can vouch for" } else { "" };
        (run.notify)(&format!("{reason}; so only provably dead code will go{rewrites}"));
        return Ok(());
    }
    let hint = match record.verdict {
        Verdict::PassWithGaps => format!(
            "Add tests for that, narrow the run with --surface, or pass --accept-gap {}.",
            record.open_gaps().join(",")
        ),
        _ => "Name a command that runs tests with --validate. Without an agent, dead code can still go.".to_owned(),
    };
    Err(Refusal::new(Code::BaselineBlocked, format!("the baseline does not show enough: {reason}"), hint))
}
