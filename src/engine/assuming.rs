//! Judges the behaviour of a change under `--assume`.
//!
//! The plans that are made here hold text that no file has. They are for workspaces, and never go into a transaction.

use crate::base::error::Result;
use crate::store::change::{FileChange, Plan};
use crate::syntax::rewrite;
use crate::syntax::rewrite::assumption::{Assumption, substitutions};
use crate::syntax::rewrite::fold::fold;

/// A change, with the assumed values in both its versions.
pub struct Assumed {
    pub substituted: Plan,
    /// Also without the branches that the values rule out.
    pub folded: Plan,
}

/// `None` if no file of the plan reads an assumed flag.
pub fn plans(plan: &Plan, assumptions: &[Assumption]) -> Result<Option<Assumed>> {
    if assumptions.is_empty() {
        return Ok(None);
    }
    let (mut substituted, mut folded, mut reads_flag) = (Vec::new(), Vec::new(), false);
    for file in &plan.files {
        let [before, after] = [&file.before, &file.after].map(|version| versions(file, version, assumptions));
        let ([before, folded_before], [after, folded_after]) = (before?, after?);
        reads_flag |= before != file.before || after != file.after;
        substituted.push(FileChange { before, after, ..file.clone() });
        folded.push(FileChange { before: folded_before, after: folded_after, ..file.clone() });
    }
    if !reads_flag {
        return Ok(None);
    }
    Ok(Some(Assumed { substituted: Plan::of(substituted), folded: Plan::of(folded) }))
}

/// One version of a file with the values put in, and with them folded.
fn versions(file: &FileChange, version: &Option<Vec<u8>>, assumptions: &[Assumption]) -> Result<[Option<Vec<u8>>; 2]> {
    let unchanged = || Ok([version.clone(), version.clone()]);
    let Some((language, text)) = file.language().zip(file.text_of(version)) else { return unchanged() };
    let edits = substitutions(assumptions, &file.path, language, &text);
    if edits.is_empty() {
        return unchanged();
    }
    let substituted = rewrite::apply(&text, &edits);
    let folded = fold(&file.path, language, &text, edits).unwrap_or_else(|| substituted.clone());
    Ok([Some(file.encoded_as_before(&substituted)?), Some(file.encoded_as_before(&folded)?)])
}
