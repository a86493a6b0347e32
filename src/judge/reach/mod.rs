//! Which sites of a file the validation command runs: from probes, from an LCOV file, or as remembered.

mod cache;
mod inputs;
mod insertions;
mod lcov;
mod probes;

pub use cache::{Cache, Hits};
pub use inputs::{fingerprint, hashes, inputs};
pub use insertions::Insertions;
pub use lcov::Lcov;
pub use probes::{Probes, plain_folder, with_probes};

use crate::syntax::survey::Survey;

/// For each site, whether it has run, given the sites that are known to have.
pub fn spread(survey: &Survey, hits: &[usize]) -> Vec<bool> {
    let mut ran = vec![false; survey.sites.len()];
    for mut site in hits.iter().copied().filter(|&site| site < survey.sites.len()) {
        while !std::mem::replace(&mut ran[site], true) {
            site = survey.sites[site].parent;
        }
    }
    ran
}

/// The ranges of lines that hold code which has not run. `ran` has an entry for each site of the file's full survey.
pub fn unreached_lines(file: &crate::graph::index::File, ran: &[bool]) -> Vec<[u32; 2]> {
    let mut lines = Vec::new();
    for (index, site) in file.in_full().sites.iter().enumerate() {
        let is_outermost = index == 0 || ran[site.parent];
        if !ran[index] && is_outermost && !site.span.is_empty() {
            lines.push([file.line(site.span.start), file.line(site.span.end - 1)]);
        }
    }
    lines.sort_unstable();
    let mut ranges: Vec<[u32; 2]> = Vec::new();
    for [first, last] in lines {
        match ranges.last_mut() {
            Some([_, end]) if first <= *end + 1 => *end = last.max(*end),
            _ => ranges.push([first, last]),
        }
    }
    ranges
}
