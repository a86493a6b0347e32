//! The static and metric gates, on what git says has changed. It writes nothing, and runs code only for `--behaviour`.

pub mod account;
mod comparing;
mod copies;
mod diff;
mod merge;
mod sifting;

use std::collections::HashMap;

use serde::Serialize;

pub use sifting::sift;

use super::suggest::{self, Suggester};
use crate::base::error::{Result, json_name};
use crate::base::git::Git;
use crate::base::notify::Notify;
use crate::base::root::Root;
use crate::engine;
use crate::graph::index::{File, Index};
use crate::judge::behaviour::{Compared, Counterexample};
use crate::judge::gate::metric::{self, Delta, Verdict};
use crate::judge::gate::{self, Subject};
use crate::project::config::{Flags, Settings, Simpler};
use crate::project::scan::Workers;
use crate::syntax::facts::Function;
use diff::Diff;

pub struct Options {
    pub flags: Flags,
    pub base: Option<String>,
    pub staged: bool,
    pub max_cyclomatic: Option<u32>,
    pub no_regress: bool,
    pub simpler: Option<Simpler>,
    /// Run the old code and the new on the same inputs.
    pub behaviour: bool,
    pub validate: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Checked {
    /// No finding is an error.
    pub passed: bool,
    pub base: String,
    pub files: Vec<String>,
    pub delta: Delta,
    pub verdict: Verdict,
    /// Those whose figures differ.
    pub functions: Vec<FunctionDelta>,
    pub findings: Vec<Finding>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub behaviour: Option<Vec<Compared>>,
    /// How many of those are neither proven nor compared.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unobserved: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub counterexample: Option<Counterexample>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Error,
    Warning,
}

#[derive(Serialize)]
pub struct Finding {
    pub code: String,
    pub level: Level,
    pub path: String,
    /// In the old file, for what is gone.
    pub line: u32,
    pub message: String,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
pub struct Figures {
    pub sloc: u32,
    pub cyclomatic: u32,
    pub nesting: u32,
}

#[derive(Serialize)]
pub struct FunctionDelta {
    pub path: String,
    pub name: String,
    pub line: u32,
    pub before: Option<Figures>,
    pub after: Option<Figures>,
}

fn finding(code: &str, level: Level, path: &str, line: u32, message: String) -> Finding {
    Finding { code: code.to_owned(), level, path: path.to_owned(), line, message }
}

pub fn check(checkout: &Root, options: &Options, workers: &Workers, notify: Notify) -> Result<Checked> {
    let (settings, git) = (Settings::load(checkout, &options.flags)?, Git::of(checkout)?);
    let diff = Diff::new(&git, checkout, options.base.as_deref(), options.staged, settings.whole_program)?;
    let (subjects, objections) = engine::objections(&diff.root, &settings, &diff.plan, workers)?;
    let error = |it: gate::Objection| {
        let level = if it.ground == gate::Ground::Possible { Level::Warning } else { Level::Error };
        finding(&json_name(&it.refusal.code), level, &it.path, it.line, it.refusal.message)
    };
    let (mut findings, measurement) = (
        objections.into_iter().map(error).collect::<Vec<_>>(),
        metric::measure(&subjects, options.simpler.unwrap_or(settings.simpler)),
    );
    let functions: Vec<_> = subjects.iter().flat_map(function_deltas).collect();
    for it in &functions {
        let [before, after] = [it.before, it.after].map(|figures| figures.map_or(0, |it| it.cyclomatic));
        if let Some(limit) = options.max_cyclomatic.filter(|limit| after > before.max(*limit)) {
            let message = format!("the complexity of `{}` rises to {after}, and the limit is {limit}", it.name);
            findings.push(finding("MAX_CYCLOMATIC", Level::Error, &it.path, it.line, message));
        }
    }
    let regress =
        metric::check(&measurement).err().filter(|_| options.no_regress && measurement.verdict == Verdict::Regressed);
    let grown = subjects.iter().max_by_key(|it| i64::from(it.after.metrics.sloc) - i64::from(it.before.metrics.sloc));
    findings.extend(regress.zip(grown).map(|(refusal, it)| {
        error(gate::Objection { path: it.file.path.clone(), line: 1, refusal, ground: gate::Ground::Seen })
    }));
    findings.extend(edited_tests(&diff, &settings));
    if !diff.plan.files.is_empty() {
        let index = suggest::load(&diff.root, &settings, workers);
        findings.extend(copies::new_copies(&diff, &index, &settings, workers));
        findings.extend(newly_dead(&diff, index, &settings, workers));
    }
    let (mut behaviour, mut counterexample) = (None, None);
    if options.behaviour {
        let (comparison, found) =
            comparing::compare(checkout, &settings, &diff.plan, options.validate.as_deref(), workers, notify)?;
        findings.extend(found);
        counterexample = comparison.counterexample().cloned();
        behaviour = Some(comparison.functions);
    }
    findings.sort_by(|a, b| (&a.path, a.line).cmp(&(&b.path, b.line)));
    let (passed, files) = (
        findings.iter().all(|it| it.level != Level::Error),
        diff.plan.files.iter().map(|it| it.path.clone()).collect(),
    );
    Ok(Checked {
        passed,
        base: diff.base.clone(),
        files,
        delta: measurement.delta,
        verdict: measurement.verdict,
        functions,
        findings,
        unobserved: behaviour.as_ref().map(|all: &Vec<Compared>| all.iter().filter(|it| !it.is_observed).count()),
        behaviour,
        counterexample,
    })
}

/// Functions are paired by name. Of several with one name, those with the same figures pair first.
fn function_deltas(subject: &Subject) -> Vec<FunctionDelta> {
    let figures = |it: &Function| Figures { sloc: it.sloc, cyclomatic: it.cyclomatic, nesting: it.nesting };
    let mut old: HashMap<&str, Vec<&Function>> = HashMap::new();
    for it in subject.before.metrics.functions.iter().rev() {
        old.entry(&it.name).or_default().push(it);
    }
    let mut take = |new: &Function, is_same: bool| {
        let namesakes = old.get_mut(new.name.as_str())?;
        Some(namesakes.remove(namesakes.iter().rposition(|it| !is_same || figures(it) == figures(new))?))
    };
    let changed: Vec<_> = subject.after.metrics.functions.iter().filter(|it| take(it, true).is_none()).collect();
    let mut pairs: Vec<_> = changed.into_iter().map(|it| (it, take(it, false), Some(it))).collect();
    pairs.extend(old.into_values().flatten().map(|it| (it, Some(it), None)));
    pairs.sort_by_key(|(it, _, after)| (it.line, &it.name, after.is_some()));
    let delta = |(it, before, after): (&Function, Option<_>, Option<_>)| FunctionDelta {
        path: subject.file.path.clone(),
        name: it.name.clone(),
        line: it.line,
        before: before.map(figures),
        after: after.map(figures),
    };
    pairs.into_iter().map(delta).collect()
}

/// A change may well edit tests, but whoever reads the result should know.
fn edited_tests(diff: &Diff, settings: &Settings) -> Vec<Finding> {
    let context = gate::tests::Context {
        configured: &settings.test_paths,
        scripts: Vec::new(),
        test_modules: Vec::new(),
        own_tests_only: Vec::new(),
    };
    let warning = |file| {
        let refusal = gate::tests::check(&[Subject::new(file, &[])], &context).err()?;
        Some(finding(&json_name(&refusal.code), Level::Warning, &file.path, 1, refusal.message))
    };
    diff.plan
        .files
        .iter()
        .filter(|file| file.before.is_some() && file.language().is_some())
        .filter_map(warning)
        .collect()
}

fn newly_dead(diff: &Diff, mut index: Index, settings: &Settings, workers: &Workers) -> Vec<Finding> {
    let dead = |index: &Index| {
        let found = Suggester::new(&diff.root, settings, workers, index, None).findings();
        let report = |it: &suggest::Finding| {
            let (path, line) = it.start();
            finding("DEAD_CODE", Level::Warning, path, line, it.what().to_owned())
        };
        found.iter().filter(|it| it.is_dead()).map(report).collect::<Vec<_>>()
    };
    let mut now = dead(&index);
    if !now.is_empty() {
        for file in &diff.plan.files {
            index.replace(
                &file.path,
                file.before.as_ref().and_then(|bytes| File::new(&file.path, file.language(), bytes)),
            );
        }
        let mut before = HashMap::new();
        for it in dead(&index) {
            *before.entry((it.path, it.message)).or_insert(0) += 1;
        }
        now.retain(|it| {
            before
                .get_mut(&(it.path.clone(), it.message.clone()))
                .filter(|count| **count > 0)
                .map(|count| *count -= 1)
                .is_none()
        });
    }
    now
}
