//! `check --behaviour`: the behaviour gate, on a diff.

use super::{Finding, Level, finding};
use crate::behaviour::Comparison;
use crate::change::{FileChange, Plan};
use crate::config::{Root, Settings};
use crate::engine::{self, Means, Notify};
use crate::error::{Result, json_name};
use crate::scan::Workers;
use crate::workspace::{self, Lab};
use crate::{checks, exec, gate};

pub fn compare(
    root: &Root,
    settings: &Settings,
    diff: &Plan,
    validate: Option<&str>,
    workers: &Workers,
    notify: Notify,
) -> Result<Comparison> {
    exec::interrupt::listen();
    // What is staged has been read from a scratch copy, which has nothing installed.
    let plan = Plan::of(
        diff.files.iter().map(|file| FileChange { real: root.path.join(&file.path), ..file.clone() }).collect(),
    );
    let paths: Vec<_> = plan.files.iter().map(|file| file.path.clone()).collect();
    let tests: Vec<_> = checks::for_paths(root, settings, &paths).into_iter().filter(|check| !check.optional).collect();
    let command = &validate.map(str::to_owned).or_else(|| checks::joined(&tests)).unwrap_or_default();
    let mut lab = Lab::new(root, settings, workspace::Options::default(), notify);
    engine::compare_plan(
        Means { root, settings, workers, command, limit: settings.timeout(None), notify },
        &plan,
        &mut lab,
    )
}

pub fn findings(comparison: &Comparison) -> Vec<Finding> {
    let functions = &comparison.functions;
    if let Err(refusal) = gate::behaviour::check(comparison.counterexample.as_ref()) {
        let place = functions
            .iter()
            .find(|it| comparison.counterexample.as_ref().is_some_and(|found| found.function == it.function));
        let (path, line) = place.map_or(("", 1), |it| (&it.path, it.line));
        return vec![finding(&json_name(&refusal.code), Level::Error, path, line, refusal.message)];
    }
    let uncompared = functions.iter().filter(|it| it.inputs == 0 && !it.is_proven);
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
