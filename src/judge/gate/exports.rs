//! `SIMPLIFY_DELETES_EXPORT`: no public name or member may go, as code that the tests never see may rely on it.

use std::collections::HashSet;

use super::api::{Pair, pairs};
use super::{Objection, Subject};
use crate::base::error::{Code, Refusal, Result, listing};
use crate::syntax::facts::{Shape, Symbol};

fn refusal(lost: &str) -> Refusal {
    let hint = "Keep each of these public, under the same name and in the same module. Remove only private code, or simplify their bodies. \
                To change the public API on purpose, apply without --require-simplify.";
    Refusal::new(Code::SimplifyDeletesExport, format!("the change removes public API: {lost}"), hint)
}

pub fn check(subjects: &[Subject]) -> Result<()> {
    let lost = lost(subjects, |_, what| what);
    if lost.is_empty() { Ok(()) } else { Err(refusal(&listing(&lost))) }
}

pub fn objections(subjects: &[Subject]) -> Vec<Objection> {
    lost(subjects, |pair, what| pair.objection(refusal(&what)))
}

fn lost<T>(subjects: &[Subject], report: impl Fn(&Pair, String) -> T) -> Vec<T> {
    let pairs = pairs(subjects);
    let gone: HashSet<_> =
        pairs.iter().filter(|pair| is_gone(pair)).map(|pair| (pair.path, pair.before[0].name.as_str())).collect();
    // A class that goes is named once, without its members.
    let with_owner = |pair: &Pair| {
        let name = &pair.before[0].name;
        name.match_indices(['.', ':']).any(|(at, _)| gone.contains(&(pair.path, &name[..at])))
    };
    let lost = |pair: &Pair| match pair.signatures() {
        _ if is_gone(pair) => (!with_owner(pair)).then(|| pair.describe()),
        // Fewer overloads, accessors or variants, and nothing new in their place.
        [old, new]
            if !new.is_empty() && new.len() < old.len() && new.iter().all(|it| old.binary_search(it).is_ok()) =>
        {
            Some(format!("one form of {}", pair.describe()))
        }
        _ => None,
    };
    pairs.iter().filter_map(|pair| Some(report(pair, lost(pair)?))).collect()
}

fn is_gone(pair: &Pair) -> bool {
    let bound = |symbols: &[&Symbol]| symbols.iter().any(|symbol| symbol.shape != Shape::Unbound);
    pair.after.is_empty() || (bound(&pair.before) && !bound(&pair.after))
}
