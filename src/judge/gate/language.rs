//! `SIMPLIFY_UNKNOWN_LANGUAGE`: what cannot be measured cannot be shown to be simpler.

use super::Subject;
use crate::base::error::{Code, Refusal, Result};
use crate::graph::index::View;
use crate::judge::pieces;
use crate::judge::revision::Revision;
use crate::syntax::tables::{self, Language};

/// Where exports can be dead, a component may lose dead code, or go.
pub fn check(subjects: &[Subject], allows_components: bool) -> Result<()> {
    for Subject { file, removed_dependencies, resources, .. } in subjects {
        if !removed_dependencies.is_empty()
            || resources.is_some()
            || (allows_components && tables::is_component(&file.real))
        {
            continue;
        }
        // Each version on its own: a script can lose its shebang.
        let known = |bytes: &Vec<u8>| Language::of(&file.real, bytes).is_some_and(|it| Some(it) == file.language());
        if !file.before.iter().chain(&file.after).all(known) {
            let hint = format!(
                "Drop the operations on {}, or send them separately without --require-simplify. The languages are {}, by extension or shebang.",
                file.path,
                tables::names()
            );
            return Err(Refusal::new(
                Code::SimplifyUnknownLanguage,
                format!("{} is in no supported language", file.path),
                hint,
            ));
        }
    }
    Ok(())
}

/// No probe or harness can go into a component, so only its dead code may change.
pub fn check_components(revisions: &[Revision], before: &View) -> Result<()> {
    let is_component = |revision: &Revision| tables::is_component(revision.old.file.path.as_ref());
    if !revisions.iter().any(is_component) {
        return Ok(());
    }
    for (revision, pieces) in revisions.iter().zip(pieces::of(revisions, before)) {
        if is_component(revision) && (!revision.old.exists || pieces.iter().any(|piece| !piece.sites.is_empty())) {
            let message = format!("{} is a component, of which only dead code can go", revision.old.file.path);
            let hint = "Leave its markup and its live code as they are, or send the change without --require-simplify.";
            return Err(Refusal::new(Code::SimplifyUnknownLanguage, message, hint));
        }
    }
    Ok(())
}
