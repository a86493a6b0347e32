//! Runs the checks, and records the verdict against the hashes of the files.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Project, VERSION, surfaces};
use crate::base::error::{Result, listing};
use crate::base::exec::{self, Ending, Outcome, interrupt};
use crate::judge::reach;
use crate::project::commands::{self, Check, Extent, Kind};
use crate::project::scan;
use crate::store::ledger::Folder;
use crate::store::scratch::WorkDir;

const RECORD: &str = "verify.json";

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Verdict {
    PassEvidenced,
    PassWithGaps,
    Fail,
    NoEvidence,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Ran {
    pub command: String,
    pub kind: Kind,
    pub passed: bool,
    /// A detected type check or build. If it fails, it is left out of the verdict.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub optional: bool,
    /// Why it failed: the assertion or the compiler's error.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    /// Null if it timed out.
    pub exit_code: Option<i32>,
    /// Null if its output does not say.
    pub tests: Option<u64>,
    pub elapsed_ms: u64,
    pub stdout_tail: String,
    pub stderr_tail: String,
}

#[derive(Serialize, Deserialize)]
pub struct Gap {
    pub name: String,
    pub reason: String,
    pub accepted: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Record {
    version: u64,
    pub verdict: Verdict,
    /// Why it is not `PASS_EVIDENCED`.
    pub reason: Option<String>,
    pub checks: Vec<Ran>,
    pub gaps: Vec<Gap>,
    /// The paths that were asked about; empty for the whole project.
    pub paths: Vec<String>,
    /// The SHA-256 of each source, test and manifest. Stored, but not printed.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    files: BTreeMap<String, String>,
}

impl Record {
    fn without_evidence(reason: &str) -> Record {
        let (checks, gaps, paths, files) = Default::default();
        Record {
            version: VERSION,
            verdict: Verdict::NoEvidence,
            reason: Some(reason.to_owned()),
            checks,
            gaps,
            paths,
            files,
        }
    }

    pub fn open_gaps(&self) -> Vec<&str> {
        self.gaps.iter().filter(|gap| !gap.accepted).map(|gap| gap.name.as_str()).collect()
    }

    pub fn is_green(&self) -> bool {
        matches!(self.verdict, Verdict::PassEvidenced | Verdict::PassWithGaps) && self.open_gaps().is_empty()
    }

    /// Drops the hashes, and the verdict too if they are not those of `now`.
    fn against(mut self, now: &BTreeMap<String, String>) -> Record {
        let then = std::mem::take(&mut self.files);
        let added = now.keys().filter(|path| !then.contains_key(*path));
        let changed: Vec<_> = then
            .iter()
            .filter(|(path, hash)| now.get(*path) != Some(hash))
            .map(|(path, _)| path)
            .chain(added)
            .collect();
        if !changed.is_empty() {
            (self.verdict, self.reason) =
                (Verdict::NoEvidence, Some(format!("the record is stale: {} changed", listing(&changed))));
        }
        self
    }
}

fn hashes(project: &Project, commands: &[&str]) -> BTreeMap<String, String> {
    let listed = scan::list(project.root, project.workers.count());
    reach::hashes(&reach::inputs(project.root, project.settings, commands, &listed), project.workers)
}

impl Ran {
    fn new((check, outcome): (Check, Outcome)) -> Ran {
        let is_idle =
            matches!(check.command.split_whitespace().collect::<Vec<_>>()[..], ["true" | ":"] | ["exit", "0"]);
        let passed = outcome.passed() || commands::found_no_tests(&outcome);
        Ran {
            command: exec::mask(&check.command),
            kind: check.kind,
            passed,
            optional: check.optional,
            cause: if passed { None } else { commands::cause(&outcome) },
            exit_code: if let Ending::Exited(code) = outcome.ending { Some(code) } else { None },
            tests: commands::tests_run(&outcome.text()).or(is_idle.then_some(0)),
            elapsed_ms: outcome.elapsed.as_millis() as u64,
            stdout_tail: outcome.stdout_tail,
            stderr_tail: outcome.stderr_tail,
        }
    }

    pub fn fails_verdict(&self) -> bool {
        !self.passed && !self.optional
    }

    fn describe_failure(&self) -> String {
        match (self.exit_code, &self.cause) {
            (None, _) => format!("`{}` timed out", self.command),
            (Some(_), None) => format!("`{}` failed", self.command),
            (Some(_), Some(cause)) => format!("`{}` failed: {cause}", self.command),
        }
    }
}

/// Runs the selected `checks` in the root. `accepted` names gaps, beyond those in the settings.
pub fn run(
    project: &Project,
    checks: &[Check],
    accepted: &[String],
    limit: Duration,
    notify: &dyn Fn(&str),
) -> Result<Record> {
    interrupt::listen();
    run_with(project, checks, accepted, || {
        let mut outcomes = Vec::new();
        for check in checks.iter().filter(|check| check.selected) {
            notify(&format!("running {}", exec::mask(&check.command)));
            outcomes
                .push((check.clone(), WorkDir::root(project.root).run_check(&check.command, Extent::Whole, limit)?));
            interrupt::check()?;
        }
        Ok(outcomes)
    })
}

/// As `run`, with the outcomes that `execute` gets, wherever it runs the checks.
pub fn run_with(
    project: &Project,
    checks: &[Check],
    accepted: &[String],
    execute: impl FnOnce() -> Result<Vec<(Check, Outcome)>>,
) -> Result<Record> {
    let commands: Vec<_> = checks.iter().filter(|check| check.selected).map(|check| check.command.as_str()).collect();
    let files = hashes(project, &commands);
    let ran: Vec<_> = execute()?.into_iter().map(Ran::new).collect();
    let is_accepted = |name: &str| {
        accepted
            .iter()
            .chain(&project.settings.accept_gaps)
            .any(|it| it == "all" || it.replace([' ', '_'], "-") == name)
    };
    let surfaces = surfaces::find(project, &scan::list(project.root, project.workers.count()), checks);
    let gaps: Vec<_> = surfaces
        .into_iter()
        .filter_map(|it| Some(Gap { reason: it.gap?, accepted: is_accepted(&it.name), name: it.name }))
        .collect();
    let shows_tests = |it: &Ran| it.tests.map_or(it.kind == Kind::Test, |count| count > 0);
    let (verdict, reason) = match ran.iter().find(|it| it.fails_verdict()) {
        Some(failed) => (Verdict::Fail, Some(failed.describe_failure())),
        None if ran.is_empty() => {
            (Verdict::NoEvidence, Some("no check was found; set `validate` in bridge.toml".to_owned()))
        }
        None if !ran.iter().any(shows_tests) => (Verdict::NoEvidence, Some("the checks ran no test".to_owned())),
        None if gaps.is_empty() => (Verdict::PassEvidenced, None),
        None => (
            Verdict::PassWithGaps,
            Some(format!("no suite exercises: {}", listing(&gaps.iter().map(|it| &it.name).collect::<Vec<_>>()))),
        ),
    };
    let paths = project.scope.iter().flat_map(|scope| scope.entries()).map(str::to_owned).collect();
    let record = Record { version: VERSION, verdict, reason, checks: ran, gaps, paths, files };
    Folder::of(project.root).save(RECORD, &record)?;
    // What the checks themselves create is no change, but an edit while they ran is.
    let mut now = hashes(project, &commands);
    now.retain(|path, _| record.files.contains_key(path));
    Ok(if verdict == Verdict::Fail { Record { files: BTreeMap::new(), ..record } } else { record.against(&now) })
}

/// The recorded verdict, if the files are still the same.
pub fn status(project: &Project) -> Result<Record> {
    let Some(record) = Folder::of(project.root).load::<Record>(RECORD, VERSION)? else {
        return Ok(Record::without_evidence("nothing has run; run `bridge verify run`"));
    };
    let now = hashes(project, &record.checks.iter().map(|it| it.command.as_str()).collect::<Vec<_>>());
    Ok(record.against(&now))
}
