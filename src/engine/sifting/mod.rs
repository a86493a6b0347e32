//! Keeps those parts of a change that pass the gates. Many are judged at once, and only a failure is looked into.

mod charges;
mod culprits;
mod sieve;

use std::collections::BTreeSet;

use serde::Serialize;

use super::assurance::Assurance;
use super::failure::Failure;
use super::format::Formatting;
use super::job::Job;
use super::options::Finish;
use super::parts::Parts;
use super::plan::Planned;
use super::references::References;
use crate::base::error::{Result, listing};
use crate::base::text::sha256;
use crate::graph::index::Index;
use crate::judge::behaviour::Counterexample;
use crate::judge::gate::{Subject, metric};
use crate::project::config::Simpler;
use crate::store::change::Plan;
use culprits::changed_files;
use sieve::{Attempt, Sieve};

/// What has become of one part.
#[derive(Debug, Serialize, schemars::JsonSchema)]
pub struct PartReport {
    pub id: String,
    pub paths: BTreeSet<String>,
    /// Also the types and variables that it changes.
    pub functions: BTreeSet<String>,
    pub kept: bool,
    /// The lines of code that it saves.
    pub lines: i64,
    /// The weakest ground on which a piece of it was kept.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub assurance: Option<Assurance>,
    #[serde(flatten)]
    pub failure: Failure,
    pub counterexample: Option<Counterexample>,
    /// A unified diff of it alone, with the imports that it needs.
    pub patch: String,
}

impl PartReport {
    /// For a person, as "`total` in cart.py".
    pub fn title(&self) -> String {
        let (paths, names) = (listing(&Vec::from_iter(&self.paths)), self.functions.iter().map(|it| format!("`{it}`")));
        let title =
            if self.functions.is_empty() { paths } else { format!("{} in {paths}", listing(&Vec::from_iter(names))) };
        title.replace(char::is_control, " ")
    }
}

pub struct Sifted<'a> {
    pub parts: Vec<PartReport>,
    /// For each part that is kept, the change up to and with it.
    pub steps: Vec<Plan>,
    /// Of all that is kept. If nothing is, of the first part that is refused.
    pub attempt: Attempt<'a>,
}

pub fn split<'a>(job: &mut Job<'a>, mut planned: Planned) -> Result<Sifted<'a>> {
    let project = &Index::new(job.root, job.settings, job.workers).project;
    if job.options.finish == Finish::All && !job.is_dry_run() {
        Formatting::default().format_plan(job.root, project, &mut planned.plan);
    }
    let parts = Parts::of(&planned.plan, &References::load(job.root, job.settings, &planned.plan, job.workers));
    let mut sieve = Sieve::new(job, &planned, parts, project);
    let attempt = sieve.screen().and_then(|()| sieve.narrow());
    sieve.job.memory = None;
    let attempt = attempt?;
    let Sieve { parts, mut refused, .. } = sieve;
    let mut numbered: Vec<_> = parts.all.iter().enumerate().collect();
    numbered.sort_by_key(|(_, part)| *part);
    let kept: Vec<_> = numbered.iter().filter(|(number, _)| !refused.contains_key(number)).map(|it| it.1).collect();
    let steps = (1..=kept.len()).map(|count| changed_files(parts.plan(kept[..count].iter().copied()))).collect();
    let mut reports = Vec::new();
    for (number, part) in numbered {
        let (plan, (refusal, counterexample)) = (changed_files(parts.plan([part])), refused.remove(&number).unzip());
        let subjects: Vec<_> = plan.files.iter().map(|file| Subject::new(file, &[])).collect();
        let (patch, kept) = (plan.diff(), refusal.is_none());
        let is_own = |path: &str, lines: &_| parts.touches(part, path, lines);
        reports.push(PartReport {
            id: sha256(patch.as_bytes())[..16].to_owned(),
            paths: parts.paths(part),
            functions: parts.functions(part),
            kept,
            lines: -metric::measure(&subjects, Simpler::Strict).delta.totals.sloc,
            assurance: if kept { Assurance::of(&attempt.judgement, &is_own) } else { None },
            failure: Failure::of(refusal),
            counterexample: counterexample.flatten(),
            patch,
        });
    }
    Ok(Sifted { parts: reports, steps, attempt })
}
