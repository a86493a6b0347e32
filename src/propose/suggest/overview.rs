//! How much some findings remove, by kind and by file, and what `whole_program` would add.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{Finding, Reason, Suggester};
use crate::base::error::json_name;
use crate::base::root::Root;
use crate::graph::index::Index;
use crate::project::config::{PathSet, Settings};
use crate::project::scan::Workers;

/// What is left to say of a finding once its files have changed.
pub struct Removed {
    pub reason: Reason,
    pub summary: String,
    pub is_rewrite: bool,
    /// By path.
    pub lines: BTreeMap<String, u32>,
}

#[derive(Serialize)]
pub struct Share {
    pub name: String,
    pub proposals: usize,
    pub lines: u32,
}

/// Each list has the largest first.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Overview {
    pub by_reason: Vec<Share>,
    pub by_file: Vec<Share>,
    /// The part of `by_reason` that rewrites live code.
    pub rewrites: Vec<Share>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct WholeProgram {
    pub proposals: usize,
    pub lines: u32,
    /// The files that it would start from, without tests. The first are the most telling.
    pub entry_points: Vec<String>,
}

/// Sums up the proposals and the lines of each name.
fn largest_first(proposals: impl Iterator<Item = (String, u32)>) -> Vec<Share> {
    let mut shares = BTreeMap::<_, (usize, u32)>::new();
    for (name, lines) in proposals {
        let share = shares.entry(name).or_default();
        *share = (share.0 + 1, share.1 + lines);
    }
    let mut shares: Vec<_> =
        shares.into_iter().map(|(name, (proposals, lines))| Share { name, proposals, lines }).collect();
    shares.sort_by_key(|share| std::cmp::Reverse(share.lines));
    shares
}

impl Removed {
    pub fn all<'f, 'a: 'f>(findings: impl IntoIterator<Item = &'f Finding<'a>>) -> Vec<Removed> {
        let of = |finding: &Finding| {
            let mut lines = BTreeMap::new();
            for (path, count) in finding.lines_by_path() {
                *lines.entry(path.to_owned()).or_default() += count;
            }
            Removed {
                reason: finding.reason,
                summary: finding.summary.clone(),
                is_rewrite: finding.is_rewrite(),
                lines,
            }
        };
        findings.into_iter().map(of).collect()
    }
}

impl Overview {
    pub fn of(findings: &[Removed]) -> Overview {
        let by_reason = |it: &Removed| (json_name(&it.reason), it.lines.values().sum());
        Overview {
            by_reason: largest_first(findings.iter().map(by_reason)),
            by_file: largest_first(findings.iter().flat_map(|it| it.lines.clone())),
            rewrites: largest_first(findings.iter().filter(|it| it.is_rewrite).map(by_reason)),
        }
    }

    /// The number of proposals, and of lines.
    pub fn totals(&self) -> (usize, u32) {
        (self.by_reason.iter().map(|it| it.proposals).sum(), self.by_reason.iter().map(|it| it.lines).sum())
    }
}

impl WholeProgram {
    /// `known` is what is found without the setting. `None` if it is on already. The findings are not screened.
    pub fn of(
        root: &Root,
        index: Index,
        workers: &Workers,
        scope: Option<&PathSet>,
        known: &Overview,
    ) -> Option<WholeProgram> {
        let mut settings: Settings = Some(index.settings).filter(|it| !it.whole_program)?.clone();
        settings.whole_program = true;
        settings.rewrite = false;
        let index = index.widened(&settings);
        let findings = Suggester::new(root, &settings, workers, &index, scope).findings();
        let ((proposals, lines), (known_proposals, known_lines)) =
            (Overview::of(&Removed::all(&findings)).totals(), known.totals());
        let view = index.view();
        let is_entry = |file: &&crate::graph::index::File| {
            let is_page_script = || view.importers(file).iter().any(|user| user.file.language.is_none());
            let has_main = || file.items().any(|it| it.name == "main" && it.called_by.is_some());
            !settings.is_test(&file.path)
                && (file.exposure.entry.is_some() || (file.exposure.is_removable() && (has_main() || is_page_script())))
        };
        let mut entries: Vec<_> = index.files().filter(is_entry).collect();
        entries.sort_by_key(|file| std::cmp::Reverse(file.items().filter(|it| it.import.is_some()).count()));
        Some(WholeProgram {
            proposals: proposals.saturating_sub(known_proposals),
            lines: lines.saturating_sub(known_lines),
            entry_points: entries.iter().take(20).map(|file| file.path.clone()).collect(),
        })
    }

    /// A sentence for a person, if it would add anything.
    pub fn advice(&self) -> Option<String> {
        let starts: Vec<_> = self.entry_points.iter().take(3).map(String::as_str).collect();
        let from = if starts.is_empty() {
            String::new()
        } else {
            format!(", starting from entry points such as {}", starts.join(", "))
        };
        let (proposals, lines) = (crate::base::error::counted(self.proposals, "more proposal"), self.lines);
        (self.proposals > 0)
            .then(|| format!("With --whole-program there are about {proposals}, for {lines} lines{from}."))
    }
}
