//! `SIMPLIFY_NO_EVIDENCE`: passing tests say nothing about code that they never run. So each piece of a change must be
//! provably dead, or have been run before the change.

use std::collections::HashMap;

use serde::Serialize;

use super::pieces::Piece;
use super::revision::{Revision, Side};
use crate::analysis::survey::{How, Kind, Level, Part, Span};
use crate::error::{Code, Refusal, Result, listing};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Class {
    Dead,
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

/// `ran` says for each site of a revision whether it has run. Without it, only what is dead is listed.
pub fn classify(revisions: &[Revision], pieces: &[Vec<Piece>], ran: &[Option<Vec<bool>>]) -> Vec<Evidence> {
    let mut listed: Vec<Evidence> = Vec::new();
    for ((Revision { old, .. }, pieces), ran) in revisions.iter().zip(pieces).zip(ran) {
        let mut moved = HashMap::new();
        for piece in pieces.iter().filter(|piece| ran.is_some() || piece.sites.is_empty()) {
            let ran = ran.as_deref().unwrap_or_default();
            let missed = piece.sites.iter().copied().find(|&site| !ran[site]);
            let mut has_moved = |site| {
                let unit = guarded_unit(old, ran, site);
                *moved
                    .entry(unit.clone())
                    .or_insert_with(|| revisions.iter().any(|it| reappears(old, &unit, &it.new, revisions)))
            };
            let class = match missed {
                _ if piece.sites.is_empty() => Class::Dead,
                Some(site) if !(piece.is_removal && has_moved(site)) => Class::Unreached,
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

/// Whether the code in `unit` stands anew in `new`, where it can run, with at most its local names changed.
fn reappears(old: &Side, unit: &Span, new: &Side, revisions: &[Revision]) -> bool {
    let (from, to) = (old.survey(), new.survey());
    let mut tokens = from.tokens_in(unit);
    // A wrapper's `return` does not move with its value.
    if tokens.len() > 2 {
        tokens.start += usize::from(from.token(tokens.start) == "return");
        tokens.end -= usize::from(from.token(tokens.end - 1) == ";");
    }
    let is_local = |token: usize| {
        let at = from.tokens[token].start;
        old.file.uses_of(from.token(token)).iter().any(|it| {
            it.at == at && matches!(it.how, How::Name(Some(binding)) if from.definitions[binding].level == Level::Local)
        })
    };
    let removed = old.partners[tokens.clone()].iter().filter(|it| it.is_none()).count();
    let is_unused = |at: usize| {
        new.lone_items().filter(|it| it.kind == Kind::Function && it.extent.contains(&at)).any(|item| {
            let was_there = revisions.iter().any(|it| it.old.file.items().any(|it| it.name == item.name));
            let is_outside = |side: &Side, at| side.file.path != new.file.path || !item.extent.contains(&at);
            !was_there
                && !revisions
                    .iter()
                    .any(|it| it.new.file.uses_of(&item.name).iter().any(|mention| is_outside(&it.new, mention.at)))
        })
    };
    let matches = |start: usize| {
        let mut renamed = HashMap::new();
        let same = tokens.clone().zip(start..).all(|(a, b)| match (from.token(a), to.token(b)) {
            (before, after) if before == after && !renamed.contains_key(before) => true,
            (before, after) => is_local(a) && *renamed.entry(before).or_insert(after) == after,
        });
        let at = to.tokens[start].start;
        // Some of its tokens may have been paired with the call that it replaces.
        same && new.partners[start..start + tokens.len()].iter().filter(|it| it.is_none()).count() > removed / 2
            && !to.is_unreachable(at)
            && !is_unused(at)
    };
    from.parsed && !tokens.is_empty() && (0..(to.tokens.len() + 1).saturating_sub(tokens.len())).any(matches)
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
