//! The loop starts only from checks that pass, and that show enough for what it is about to do.

use super::Run;
use crate::config::all_of;
use crate::error::{Code, Refusal, Result};
use crate::exec;
use crate::verify::{self, Check, Project, Record, Verdict};

fn project<'a>(run: &Run<'a>) -> Project<'a> {
    Project { root: run.root, settings: run.settings, workers: run.workers, scope: run.options.surface.as_ref() }
}

pub fn checks(run: &Run) -> Result<Vec<Check>> {
    run.options
        .validate
        .as_ref()
        .map_or_else(|| project(run).checks(), |command| Ok(vec![Check::given(command, "--validate")]))
}

pub fn command(checks: &[Check]) -> Option<String> {
    all_of(&checks.iter().filter(|check| check.selected).map(|check| check.command.clone()).collect::<Vec<_>>())
}

/// Runs the checks on the tree as it is, and refuses if they fail.
pub fn passing(run: &mut Run, checks: &[Check]) -> Result<Record> {
    let limit = run.settings.timeout(run.options.timeout_ms);
    let record = verify::run(&project(run), checks, &run.options.accept_gaps, limit, run.notify)?;
    run.summary.test_runs += 1;
    run.summary.baseline = Some(record.verdict);
    let Some(failed) = record.checks.iter().find(|check| !check.passed) else { return Ok(record) };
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
    let missing = || {
        Refusal::new(
            Code::NoValidation,
            "found no command that checks this project",
            "Pass --validate 'COMMAND', or set `validate = \"COMMAND\"` in bridge.toml.",
        )
    };
    let checks = checks(run)?;
    run.command = command(&checks).ok_or_else(missing)?;
    run.summary.validation_command = Some(exec::mask(&run.command));
    let record = passing(run, &checks)?;
    if record.is_green() {
        return Ok(());
    }
    let reason = record.reason.as_deref().unwrap_or_default();
    if run.options.agent.is_none() {
        run.dead_only = true;
        (run.notify)(&format!("{reason}; so only provably dead code will go"));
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
