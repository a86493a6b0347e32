//! Which sites of a file the validation command runs: from probes, from an LCOV file, or as remembered.

mod cache;
mod inputs;
mod lcov;
mod probes;

pub use cache::{Cache, Hits};
pub use inputs::{fingerprint, hashes, inputs};
pub use lcov::Lcov;
pub use probes::{Probes, with_probes};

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
