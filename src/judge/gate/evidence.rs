//! `SIMPLIFY_NO_EVIDENCE`: passing tests say nothing about code that they never run. So each piece of a change must be
//! provably dead, proven equivalent, compared with the old code, or have been run before the change.

use serde::Serialize;

use super::moves::Moves;
use crate::base::error::{Code, Refusal, Result, listing};
use crate::judge::pieces::Piece;
use crate::judge::reach;
use crate::judge::revision::{Revision, Side};
use crate::syntax::survey::{Part, Span, Survey};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Class {
    Dead,
    Equivalent,
    Compared,
    Reached,
    Unreached,
}

#[derive(Clone, Debug, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Evidence {
    pub path: String,
    pub line: u32,
    pub end_line: u32,
    pub class: Class,
    /// No probe can tell whether it runs.
    #[serde(skip)]
    is_opaque: bool,
}

/// For each site of a revision, whether it has run.
pub struct Ran {
    /// In the tests, or in a comparison.
    pub anywhere: Vec<bool>,
    pub in_comparison: Vec<bool>,
}

impl Ran {
    pub fn new(survey: &Survey, tested: &[usize], compared: &[usize]) -> Ran {
        Ran {
            anywhere: reach::spread(survey, &[tested, compared].concat()),
            in_comparison: reach::spread(survey, compared),
        }
    }
}

/// Where it is unknown what has run, only the pieces that need no run are listed.
pub fn classify(revisions: &[Revision], pieces: &[Vec<Piece>], ran: &[Option<Ran>]) -> Vec<Evidence> {
    let mut listed: Vec<Evidence> = Vec::new();
    let mut moves = Moves::new(revisions);
    for ((Revision { old, .. }, pieces), ran) in revisions.iter().zip(pieces).zip(ran) {
        for piece in pieces.iter().filter(|piece| ran.is_some() || !piece.needs_a_run()) {
            let is_compared = ran.as_ref().is_some_and(|ran| piece.sites.iter().all(|site| ran.in_comparison[*site]));
            let ran = ran.as_ref().map_or(&[][..], |ran| &ran.anywhere);
            let missed = piece.sites.iter().copied().find(|&site| !piece.is_equivalent && !ran[site]);
            let mut has_moved = |site| moves.has_moved(old, &guarded_unit(old, ran, site));
            let class = match missed {
                _ if piece.sites.is_empty() => Class::Dead,
                _ if piece.is_equivalent => Class::Equivalent,
                _ if is_compared => Class::Compared,
                Some(site) if !(piece.is_regrouped || piece.is_removal && has_moved(site)) => Class::Unreached,
                _ => Class::Reached,
            };
            let sites = &old.survey().sites;
            let can_be_probed =
                |site: usize| sites.iter().any(|it| it.probe.is_some() && sites[site].span.contains(&it.span.start));
            let is_opaque = class == Class::Unreached && !missed.is_some_and(can_be_probed);
            let (line, end_line) = (old.file.line(piece.span.start), old.file.line(piece.span.end - 1));
            let adjoins = |last: &Evidence| {
                line <= last.end_line + 1 || old.survey().lines.sloc_between(last.end_line + 1, line - 1) == 0
            };
            // On a shared line the classes alternate, and one entry for each is enough.
            let same = listed.iter_mut().rev().take(2).enumerate().find(|(back, it)| {
                it.path == old.file.path && it.class == class && (it.end_line >= line || (*back == 0 && adjoins(it)))
            });
            match same {
                Some((_, it)) => (it.end_line, it.is_opaque) = (it.end_line.max(end_line), it.is_opaque || is_opaque),
                None => listed.push(Evidence { path: old.file.path.clone(), line, end_line, class, is_opaque }),
            }
        }
    }
    listed
}

/// The outermost code around `site` that has not run, together with its condition.
fn guarded_unit(old: &Side, ran: &[bool], mut site: usize) -> Span {
    let sites = &old.survey().sites;
    while site != 0 && !ran[sites[site].parent] {
        site = sites[site].parent;
    }
    let parent = &sites[sites[site].parent];
    if parent.part == Part::Declaration || sites[site].part == Part::Declaration { &sites[site] } else { parent }
        .span
        .clone()
}

/// `trouble` says why the reach may be too small.
pub fn check(evidence: &[Evidence], trouble: Option<&str>) -> Result<()> {
    let unreached: Vec<_> = evidence.iter().filter(|it| it.class == Class::Unreached).collect();
    let place = |it: &&Evidence| {
        if it.line == it.end_line {
            format!("{}:{}", it.path, it.line)
        } else {
            format!("{}:{}-{}", it.path, it.line, it.end_line)
        }
    };
    let mut places: Vec<_> = unreached.iter().map(place).collect();
    places.dedup();
    if places.is_empty() {
        return Ok(());
    }
    let places = listing(&places);
    let mut hint = format!(
        "Leave these lines as they are, or first add a test that runs them: {places}. Every branch on a line counts by itself."
    );
    if unreached.iter().any(|it| it.is_opaque) {
        hint += " No probe can go into some of this code, such as a macro's arguments or a constant function; --coverage may vouch for it.";
    }
    hint.extend(trouble.into_iter().flat_map(|trouble| [" ", trouble]));
    Err(Refusal::new(Code::SimplifyNoEvidence, format!("neither provably dead nor run by the tests: {places}"), hint))
}
