//! What there is to gain in each file: the lines that repeat others, and those that `suggest` would remove.

use std::collections::HashMap;

use super::Candidate;
use crate::base::root::Root;
use crate::graph::duplicates;
use crate::project::config::{PathSet, Settings};
use crate::project::scan::Workers;
use crate::propose::suggest::{self, Rewrites, Suggester};

/// A page shows so many findings of a file, and so much of each diff.
const FINDINGS: usize = 20;
const DIFF_BYTES: usize = 6000;

/// How much of the prize a ranking shows.
#[derive(Clone, Copy, PartialEq)]
pub enum Prize {
    /// It takes a parse of the whole project, and the score does without it.
    None,
    Lines,
    WithDiffs,
}

/// A finding, as the page shows it.
pub struct Shown {
    pub summary: String,
    pub diff: String,
}

pub fn add(
    candidates: &mut [Candidate],
    prize: Prize,
    root: &Root,
    settings: &Settings,
    scope: Option<&PathSet>,
    workers: &Workers,
) {
    let index = suggest::load(root, settings, workers);
    let found = duplicates::among(&index.files().collect::<Vec<_>>(), settings, workers);
    let rewrites = if settings.rewrite { Rewrites::All } else { Rewrites::Duplicates };
    let suggester = Suggester::new(root, settings, workers, &index, scope).without_resources().with_rewrites(rewrites);
    let findings = suggester.screened(None);
    let (duplicated, mut removable, mut by_path) = (found.lines_by_path(), HashMap::new(), HashMap::<_, Vec<_>>::new());
    for finding in &findings {
        for (path, lines) in finding.lines_by_path() {
            *removable.entry(path).or_insert(0) += lines;
        }
        by_path.entry(finding.start().0).or_default().push(finding);
    }
    for candidate in candidates {
        let path = candidate.path.as_str();
        candidate.duplicated_lines = Some(duplicated.get(path).copied().unwrap_or(0).min(candidate.sloc));
        candidate.removable_lines = Some(removable.get(path).copied().unwrap_or(0).min(candidate.sloc));
        if prize != Prize::WithDiffs {
            continue;
        }
        for finding in by_path.get(path).into_iter().flatten().take(FINDINGS) {
            let diff = crate::base::error::excerpt(&suggester.diff(finding).unwrap_or_default(), DIFF_BYTES);
            candidate.findings.push(Shown { summary: format!("line {}: {}", finding.start().1, finding.what()), diff });
        }
        for group in found.groups.iter().filter(|_| duplicated.contains_key(path)) {
            let Some(own) = group
                .places
                .iter()
                .find(|place| place.path == path)
                .filter(|_| candidate.findings.len() < 2 * FINDINGS)
            else {
                continue;
            };
            let others: Vec<_> =
                group.places.iter().filter(|place| *place != own).map(|place| place.spelled()).collect();
            let summary =
                format!("lines {}-{} are repeated in {}", own.line, own.end_line, crate::base::error::listing(&others));
            candidate.findings.push(Shown { summary, diff: String::new() });
        }
    }
}
