//! What a caller asks of the engine: which gates, which checks, and where they run.

use std::path::PathBuf;

use crate::base::error::{Code, Refusal, Result};
use crate::base::root::Root;
use crate::project::commands::{self, Check};
use crate::project::config::{Flags, PathSet, Settings, Simpler};
use crate::store::scratch;

/// How hard the behaviour of a change is looked at.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub enum Scrutiny {
    #[default]
    None,
    /// A difference is refused.
    Compare,
    /// So is a function that is neither proven nor compared.
    Require,
}

/// Which of the project's own tools must find nothing new in a change.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub enum Finish {
    #[default]
    None,
    /// For dead code, which the compilers have confirmed already.
    Linters,
    /// The type checkers too. A change that is split also goes through the formatter first.
    All,
}

#[derive(Clone, Default)]
pub enum Validation {
    #[default]
    FromSettings,
    Checks(Vec<Check>),
    Skipped,
}

/// What is `None` comes from the settings.
#[derive(Clone, Default)]
pub struct Options {
    pub flags: Flags,
    pub allowed_paths: Option<PathSet>,
    pub validation: Validation,
    pub timeout_ms: Option<u64>,
    pub benchmark: Option<String>,
    pub require_simplify: bool,
    /// Needs `require_simplify`.
    pub require_evidence: bool,
    /// Needs `require_simplify`.
    pub scrutiny: Scrutiny,
    pub simpler: Option<Simpler>,
    pub coverage: Option<PathBuf>,
    pub threads: Option<usize>,
    pub fail_fast: bool,
    pub finish: Finish,
    /// Keep the parts of the change that pass.
    pub split: bool,
    /// Test in a workspace, and write the root only to keep the change.
    pub isolated: bool,
    pub lab: scratch::Options,
    pub dry_run: bool,
    pub wait: bool,
    pub run: Option<String>,
}

impl Options {
    /// The checks for a change to `paths`.
    pub(super) fn checks(&self, root: &Root, settings: &Settings, paths: &[String]) -> Result<Vec<Check>> {
        let found = match &self.validation {
            Validation::Skipped => return Ok(Vec::new()),
            Validation::Checks(checks) => checks.clone(),
            // With no path inside the root, ask what checks the root as a whole.
            Validation::FromSettings if paths.is_empty() => commands::for_paths(root, settings, &[String::new()]),
            Validation::FromSettings => commands::for_paths(root, settings, paths),
        };
        if found.is_empty() && self.require_simplify {
            let hint = "Pass --validate 'COMMAND', or set `validate = \"COMMAND\"` in bridge.toml. To go without tests, pass --no-validate.";
            return Err(Refusal::new(Code::NoValidation, "found no command that tests this project", hint));
        }
        Ok(found)
    }
}
