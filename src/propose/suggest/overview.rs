//! How much some findings remove, by kind and by file, and what `whole_program` and `application` would add.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{Cut, Doubt, Finding, Reason, Suggester, resources};
use crate::base::error::json_name;
use crate::base::root::Root;
use crate::graph::index::{File, Index};
use crate::judge::gate::resources::Size;
use crate::project::config::{LIBRARY_DOUBT, PathSet};
use crate::project::packaging::Audience;
use crate::project::packaging::application::application_sign;
use crate::project::scan::Workers;
use crate::syntax::tables::COMMON;

/// What is left to say of a finding once its files have changed.
pub struct Removed {
    pub reason: Reason,
    pub summary: String,
    pub is_rewrite: bool,
    pub confirmed_by: Vec<String>,
    /// Of code, by path.
    pub lines: BTreeMap<String, u32>,
    /// By reason, what it takes of translations, styles, templates and assets.
    pub resources: BTreeMap<Reason, Size>,
}

#[derive(Serialize)]
pub struct ResourceShare {
    pub name: String,
    pub proposals: usize,
    #[serde(flatten)]
    pub size: Size,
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
    /// What is no code, and is in none of the above.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub resources: Vec<ResourceShare>,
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
    pub fn all<'f, 'a: 'f>(root: &Root, findings: impl IntoIterator<Item = &'f Finding<'a>>) -> Vec<Removed> {
        let of = |finding: &Finding| {
            let (mut lines, mut resources) = (BTreeMap::new(), BTreeMap::<_, Size>::new());
            for (cut, (path, count)) in finding.cuts.iter().zip(finding.lines_by_path()) {
                let Some(reason) = resources::reason(cut.place().0).filter(|_| cut.is_resource()) else {
                    *lines.entry(path.to_owned()).or_default() += count;
                    continue;
                };
                let bytes = match cut {
                    Cut::Resources(_, spans, _) => spans.iter().map(|it| it.len() as u64).sum(),
                    _ => root.path.join(path).metadata().map_or(0, |it| it.len()),
                };
                let size = resources.entry(reason).or_default();
                *size = size.plus(Size { lines: count.into(), bytes: bytes as i64 });
            }
            let (summary, confirmed_by) = (finding.described(), finding.confirmed_by.clone());
            Removed {
                reason: finding.reason,
                summary,
                is_rewrite: finding.is_rewrite(),
                confirmed_by,
                lines,
                resources,
            }
        };
        findings.into_iter().map(of).collect()
    }
}

impl Overview {
    pub fn of(findings: &[Removed]) -> Overview {
        let by_reason = |it: &Removed| (json_name(&it.reason), it.lines.values().sum());
        let mut resources = BTreeMap::<_, (usize, Size)>::new();
        for (reason, size) in findings.iter().flat_map(|it| &it.resources) {
            let (proposals, total) = resources.entry(reason).or_default();
            (*proposals, *total) = (*proposals + 1, total.plus(*size));
        }
        let share = |(reason, (proposals, size))| ResourceShare { name: json_name(reason), proposals, size };
        Overview {
            resources: resources.into_iter().map(share).collect(),
            by_reason: largest_first(findings.iter().filter(|it| !it.lines.is_empty()).map(by_reason)),
            by_file: largest_first(findings.iter().flat_map(|it| it.lines.clone())),
            rewrites: largest_first(findings.iter().filter(|it| it.is_rewrite).map(by_reason)),
        }
    }

    /// The number of proposals, and of lines.
    pub fn totals(&self) -> (usize, u32) {
        (self.by_reason.iter().map(|it| it.proposals).sum(), self.by_reason.iter().map(|it| it.lines).sum())
    }
}

/// What wider settings would find.
#[derive(Default)]
pub struct Wider {
    /// `None` if that setting is on already.
    pub whole_program: Option<WholeProgram>,
    /// What stays because the project may be a library.
    pub library: Option<Doubt>,
}

impl Wider {
    /// `known` is what is found with the settings as they are. The other findings are not screened.
    pub fn of(root: &Root, index: Index, workers: &Workers, scope: Option<&PathSet>, known: &Overview) -> Wider {
        let is_published =
            |file: &File| file.language.is_some() && !file.has_test_path && file.exposure.audience != Audience::Nobody;
        let (mut wider, was_whole) = (Wider::default(), index.settings.whole_program);
        let mut whole = index.settings.clone();
        (whole.whole_program, whole.rewrite) = (true, false);
        let mut application = whole.clone();
        application.application = true;
        let gain = |index: &Index| {
            let findings = Suggester::new(root, index.settings, workers, index, scope).without_resources().findings();
            let ((proposals, lines), (known_proposals, known_lines)) =
                (Overview::of(&Removed::all(root, &findings)).totals(), known.totals());
            (proposals.saturating_sub(known_proposals), lines.saturating_sub(known_lines))
        };
        let (mut index, mut gained) = (index, None);
        if !was_whole {
            index = index.widened(&whole);
            let (proposals, lines) = *gained.insert(gain(&index));
            wider.whole_program = Some(WholeProgram::of(&index, proposals, lines));
        }
        // Where the manifests say that nothing is published, the two settings find the same.
        if !whole.application && index.files().any(is_published) {
            index = index.widened(&application);
            gained = Some(gain(&index));
        }
        if let Some((findings, lines @ 1..)) = gained {
            let path =
                COMMON.manifests.iter().find(|name| index.project.exists(name)).map_or(".", String::as_str).to_owned();
            let reason = match application_sign(&index.project) {
                Some(sign) => {
                    format!("this project may be a library, although {sign}; if nobody imports it, pass --application")
                }
                None => "this project may be a library; if nobody imports it, pass --application".to_owned(),
            };
            wider.library =
                Some(Doubt { id: LIBRARY_DOUBT.to_owned(), path, line: 1, reason, lines, findings, holds: Vec::new() });
        }
        index.abandon();
        wider
    }
}

impl WholeProgram {
    fn of(index: &Index, proposals: usize, lines: u32) -> WholeProgram {
        let settings = index.settings;
        let view = index.view();
        let is_entry = |file: &&File| {
            let is_page_script = || view.importers(file).iter().any(|user| user.file.language.is_none());
            let has_main = || file.items().any(|it| it.name == "main" && it.called_by.is_some());
            !settings.is_test(&file.path)
                && (file.exposure.entry.is_some() || (file.exposure.is_removable() && (has_main() || is_page_script())))
        };
        let mut entries: Vec<_> = index.files().filter(is_entry).collect();
        entries.sort_by_key(|file| std::cmp::Reverse(file.items().filter(|it| it.import.is_some()).count()));
        WholeProgram { proposals, lines, entry_points: entries.iter().take(20).map(|file| file.path.clone()).collect() }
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
