//! The commands that a change must pass: what each is for, how they are found, and what their output says.

mod cause;
mod counts;
pub mod detect;
mod kind;
pub mod runners;
mod steps;
pub mod tools;

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::config::{SETTINGS_FILES, Settings, all_of};
use crate::base::root::Root;
pub use cause::{cause, describe};
pub use counts::{found_no_tests, tests_run};
pub use detect::is_installed;
pub use kind::Kind;

/// Of each stream of a check, this much is searched for a count of tests and for the cause of a failure.
pub const OUTPUT_BYTES: usize = 32 << 20;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Check {
    pub command: String,
    #[serde(default)]
    pub kind: Kind,
    /// Where it was found.
    #[serde(default)]
    pub source: String,
    /// Whether `verify run` runs it without `--all`.
    pub selected: bool,
    /// A detected type check or build counts only if it passes on the unchanged tree.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub optional: bool,
    /// The folder of the package that it was detected for. Checks of different packages may run at once.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub package: String,
}

/// How much of a check's command is run.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    Whole,
    /// The whole command, with the runner told to stop at the first test that fails.
    UntilFailure,
    /// Without the steps that only read the code, as they would stumble over probes.
    TestsOnly,
}

impl Check {
    /// A command that the user has chosen.
    pub fn given(command: &str, source: &str) -> Check {
        Check {
            command: command.to_owned(),
            kind: Kind::of_command(command),
            source: source.to_owned(),
            selected: true,
            optional: false,
            package: String::new(),
        }
    }

    pub fn is_configured(&self) -> bool {
        SETTINGS_FILES.contains(&self.source.as_str())
    }
}

/// What is run for `command` in `folder`. A verdict comes from the command as it is written, with variables that keep its
/// runners from watching and from answering out of a cache.
pub fn script(command: &str, folder: &Path, extent: Extent) -> String {
    let script = steps::rewrite(command, folder, &mut |step| {
        if extent == Extent::TestsOnly && kind::only_reads_code(step.text) {
            return Some("true".to_owned());
        }
        Some(runners::without_watching(step.text)).filter(|text| text != step.text)
    });
    runners::exports(command, folder, extent) + &script
}

/// Whether `Extent::TestsOnly` leaves a step out.
pub fn has_reading_steps(command: &str, folder: &Path) -> bool {
    steps::all(command, folder).iter().any(|step| kind::only_reads_code(step))
}

/// Whether a step installs the project into an environment that the checkout uses too.
pub fn installs_project(command: &str, folder: &Path) -> bool {
    steps::all(command, folder).iter().any(|step| kind::is_install(step))
}

/// The checks that the settings name for a change to `paths`.
pub fn configured(settings: &Settings, paths: &[String]) -> Vec<Check> {
    distinct(settings.commands(paths).iter().map(|(command, source)| Check::given(command.trim(), source)).collect())
}

/// The checks for a change to `paths`: from the settings, or else detected. The empty path stands for the root.
pub fn for_paths(root: &Root, settings: &Settings, paths: &[String]) -> Vec<Check> {
    let configured = configured(settings, paths);
    if configured.is_empty() { detect::checks(root, paths) } else { configured }
}

/// Keeps the first check with each command.
pub fn distinct(mut checks: Vec<Check>) -> Vec<Check> {
    let mut seen = std::collections::HashSet::new();
    checks.retain(|check| seen.insert(check.command.clone()));
    checks
}

/// The checks as one shell command, for reports.
pub fn joined(checks: &[Check]) -> Option<String> {
    all_of(&checks.iter().map(|check| check.command.clone()).collect::<Vec<_>>())
}
