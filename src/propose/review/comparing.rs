//! `check --behaviour`: the behaviour gate, on a diff.

use super::{Finding, Level, finding};
use crate::base::error::{Code, Result, json_name};
use crate::base::exec::{self, Ending};
use crate::base::notify::Notify;
use crate::base::root::Root;
use crate::engine::{self, Means};
use crate::judge::behaviour::{Comparison, Goal};
use crate::judge::gate;
use crate::project::commands::{self, Extent};
use crate::project::config::Settings;
use crate::project::scan::Workers;
use crate::store::change::{FileChange, Plan};
use crate::store::scratch::{self, Lab, WorkDir};

pub fn compare(
    root: &Root,
    settings: &Settings,
    diff: &Plan,
    validate: Option<&str>,
    workers: &Workers,
    notify: Notify,
) -> Result<(Comparison, Vec<Finding>)> {
    exec::interrupt::listen();
    // What is staged has been read from a scratch copy, which has nothing installed.
    let plan = Plan::of(
        diff.files.iter().map(|file| FileChange { real: root.path.join(&file.path), ..file.clone() }).collect(),
    );
    let paths: Vec<_> = plan.files.iter().map(|file| file.path.clone()).collect();
    let tests: Vec<_> =
        commands::for_paths(root, settings, &paths).into_iter().filter(|check| !check.optional).collect();
    let command = &validate.map(str::to_owned).or_else(|| commands::joined(&tests)).unwrap_or_default();
    let mut lab = Lab::new(root, settings, scratch::Options::default(), notify);
    let means = Means { root, settings, workers, command, limit: settings.timeout(None), notify, goal: Goal::First };
    let comparison = engine::compare_plan(means, &plan, &mut lab)?;
    let has_passed = comparison.have_tests_passed && !commands::has_reading_steps(command, &root.path);
    let failure = if has_passed { None } else { failing_tests(means, &plan, &mut lab)? };
    let findings = failure.into_iter().chain(findings(&comparison)).collect();
    Ok((comparison, findings))
}

/// Runs the tests on the new code. They have the database or the server that no made-up input has.
fn failing_tests(means: Means, plan: &Plan, lab: &mut Lab) -> Result<Option<Finding>> {
    let Means { root, command, limit, notify, .. } = means;
    let Some(first) = plan.files.first().filter(|_| !command.is_empty()) else { return Ok(None) };
    notify(&format!("running {} on the new code", exec::mask(command)));
    let run = |dir: &WorkDir| dir.run_check(command, Extent::Whole, limit);
    let mut outcome = None;
    if !commands::installs_project(command, &root.path) {
        outcome = lab.run(&[plan], &|_, dir| run(dir))?.and_then(|mut tried| tried.pop()).map(|it| it.result);
    }
    // Some commands work only in the checkout, which serves if it holds the new code.
    let holds_new_code = plan.files.iter().all(|file| std::fs::read(&file.real).ok() == file.after);
    if holds_new_code && outcome.as_ref().is_none_or(|it| matches!(it.ending, Ending::Exited(1..))) {
        outcome = Some(run(&WorkDir::root(root))?);
    }
    exec::interrupt::check()?;
    let (code, cause) = match outcome {
        Some(outcome) if outcome.passed() || commands::found_no_tests(&outcome) => return Ok(None),
        Some(outcome) if outcome.ending == Ending::TimedOut => (Code::ValidationTimeout, commands::describe(&outcome)),
        Some(outcome) => (Code::ValidationFailed, commands::describe(&outcome)),
        None => (Code::ValidationFailed, "cannot run on what is staged, as there is no workspace for it".to_owned()),
    };
    let message = format!("on the new code, `{}` {cause}", exec::mask(command));
    Ok(Some(finding(&json_name(&code), Level::Error, &first.path, 1, message)))
}

fn findings(comparison: &Comparison) -> Vec<Finding> {
    let functions = &comparison.functions;
    if let Err(refusal) = gate::behaviour::check(comparison.counterexample()) {
        let place =
            functions.iter().find(|it| comparison.counterexample().is_some_and(|found| found.function == it.function));
        let (path, line) = place.map_or(("", 1), |it| (&it.path, it.line));
        return vec![finding(&json_name(&refusal.code), Level::Error, path, line, refusal.message)];
    }
    let uncompared = functions.iter().filter(|it| !it.is_observed);
    uncompared
        .map(|it| {
            finding(
                "NOT_COMPARED",
                Level::Warning,
                &it.path,
                it.line,
                format!("`{}` was not compared: {}", it.function, it.note),
            )
        })
        .collect()
}
