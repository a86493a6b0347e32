//! What a comparison is about: the changed code that is neither dead nor proven, and the functions that lead to it.

use std::collections::HashSet;

use super::harness::Source;
use crate::judge::pieces::Piece;
use crate::judge::proof::Changed;
use crate::judge::revision::{Revision, Side};
use crate::syntax::survey::{Kind, Level, Span};

/// How many calls away from the change a function is still tried first.
const CALLER_HOPS: usize = 4;
const CALLERS: usize = 400;

pub struct Target {
    pub revision: usize,
    pub name: String,
    /// Its code in the old version, and in the new.
    pub spans: [Vec<Span>; 2],
    /// The sites of the old version that the change touches in it.
    pub sites: Vec<usize>,
}

impl Target {
    /// `total` for `Cart.total`.
    pub fn own_name(&self) -> &str {
        self.name.rsplit('.').next().unwrap_or_default()
    }
}

/// Whether `piece` is a part of what is done to `function`.
pub fn is_part_of(piece: &Piece, function: &Changed) -> bool {
    let holds = |outer: &Option<Span>, inner: &Span| {
        outer.as_ref().is_some_and(|outer| crate::syntax::survey::covers(outer, inner))
    };
    match &piece.inserted {
        Some(inserted) => holds(&function.new, inserted),
        None => holds(&function.old, &piece.span),
    }
}

pub fn find(revisions: &[Revision], pieces: &[Vec<Piece>], changed: &[Changed]) -> Vec<Target> {
    let mut targets = Vec::new();
    for (number, (revision, pieces)) in revisions.iter().zip(pieces).enumerate() {
        let open: Vec<_> = pieces.iter().filter(|piece| piece.needs_a_run()).collect();
        let functions: Vec<_> = changed.iter().filter(|it| it.revision == number).collect();
        for function in functions.iter().filter(|it| !it.is_equivalent) {
            if function.old.is_some() && function.new.is_some() || open.iter().any(|piece| is_part_of(piece, function))
            {
                let spans = [&function.old, &function.new].map(|span| Vec::from_iter(span.clone()));
                let sites = open
                    .iter()
                    .filter(|piece| is_part_of(piece, function))
                    .flat_map(|piece| piece.sites.clone())
                    .collect();
                targets.push(Target { revision: number, name: function.name.clone(), spans, sites });
            }
        }
        // A constant or a field shows in the functions that name it.
        for piece in open.iter().filter(|piece| !functions.iter().any(|it| is_part_of(piece, it))) {
            let holders = revision.old.file.items().filter(|it| it.kind == Kind::Variable && it.level != Level::Local);
            let Some(holder) = holders.filter(|it| it.extent.contains(&piece.span.start)).last() else { continue };
            if !targets.iter().any(|it: &Target| it.revision == number && it.name == holder.qualified()) {
                let spans = [&revision.old, &revision.new].map(|side| users(side, &holder.name));
                targets.push(Target { revision: number, name: holder.qualified(), spans, sites: Vec::new() });
            }
        }
        // Where all that changes in a function is dead, there is nothing to compare.
        targets.retain(|target| target.revision != number || !open.is_empty());
    }
    targets
}

fn users(side: &Side, name: &str) -> Vec<Span> {
    let survey = side.survey();
    let outermost =
        |mention: &crate::syntax::survey::Use| survey.lineage(mention.within).filter(|it| it.kind != Kind::Type).last();
    side.file.uses_of(name).iter().filter_map(outermost).map(|it| it.extent.clone()).collect()
}

/// The names of the targets and of their callers, and the paths of the files that hold them.
pub fn callers<'a>(targets: &[&Target], sources: &'a [Source]) -> (HashSet<String>, Vec<&'a str>) {
    let mut names: HashSet<_> = targets.iter().map(|target| target.own_name().to_owned()).collect();
    let (mut paths, mut fresh) = (Vec::new(), Vec::from_iter(names.clone()));
    for _ in 0..CALLER_HOPS {
        fresh.sort_unstable();
        for name in std::mem::take(&mut fresh) {
            for Source { file, .. } in sources.iter().filter(|source| !source.file.uses_of(&name).is_empty()) {
                paths.push(file.path.as_str());
                for mention in file.uses_of(&name) {
                    let caller = file
                        .survey
                        .lineage(mention.within)
                        .find(|it| it.level != Level::Local && it.kind != Kind::Parameter);
                    let caller = caller.filter(|it| it.kind != Kind::Import && names.len() < CALLERS);
                    fresh.extend(caller.map(|it| it.name.clone()).filter(|name| names.insert(name.clone())));
                }
            }
        }
    }
    (names, paths)
}
