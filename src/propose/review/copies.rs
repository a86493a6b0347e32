//! Warns of code that a change adds although the project has it already.

use std::collections::{HashMap, HashSet};

use super::diff::Diff;
use super::{Finding, Level, finding};
use crate::graph::duplicates::{self, Place};
use crate::graph::index::Index;
use crate::project::config::Settings;
use crate::project::scan::Workers;

/// `index` holds the files as the change leaves them.
pub fn new_copies(diff: &Diff, index: &Index, settings: &Settings, workers: &Workers) -> Vec<Finding> {
    let added: HashMap<_, _> =
        diff.plan.files.iter().filter_map(|file| Some((file.path.as_str(), added_lines(file)?))).collect();
    let families: Vec<_> = added.keys().filter_map(|path| index.get(path)?.family()).collect();
    let files: Vec<_> = index.files().filter(|file| file.family().is_some_and(|it| families.contains(&it))).collect();
    let is_new = |place: &Place| {
        let lines = added
            .get(place.path.as_str())
            .map_or(0, |added| (place.line..=place.end_line).filter(|it| added.contains(it)).count());
        2 * lines > (place.line..=place.end_line).count()
    };
    let mut findings = Vec::new();
    for group in duplicates::among(&files, settings, workers).groups {
        let original = group.places.iter().find(|place| !is_new(place)).unwrap_or(&group.places[0]);
        for place in group.places.iter().filter(|place| is_new(place) && *place != original) {
            let how = if group.exact { "" } else { ", with other names or literals" };
            let message = format!("{} lines repeat {}{how}", group.lines, original.spelled());
            findings.push(finding("DUPLICATE_CODE", Level::Warning, &place.path, place.line, message));
        }
    }
    findings
}

/// The numbers of the lines that are new, and not only indented. `None` if the file has grown too little for a copy.
fn added_lines(file: &crate::store::change::FileChange) -> Option<HashSet<u32>> {
    let (before, after) = (file.text_of(&file.before)?, file.text_of(&file.after)?);
    let [before, after] = [&before, &after].map(|text| text.lines().map(str::trim).collect::<Vec<_>>());
    let deadline = std::time::Instant::now() + std::time::Duration::from_secs(2);
    let changes = crate::base::diff::align(crate::base::diff::Algorithm::Myers, &before, &after, deadline);
    let new = changes.iter().filter(|it| it.tag() != crate::base::diff::DiffTag::Equal).flat_map(|it| it.new_range());
    Some(new.map(|line| line as u32 + 1).collect()).filter(|_| after.len() >= before.len() + 3)
}
