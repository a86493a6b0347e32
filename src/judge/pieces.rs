//! What a change does to one file, token by token: which of it is dead, and which sites must have run for the rest.

use std::collections::HashMap;
use std::ops::Range;

use super::leftovers::{self, Leftovers};
use super::revision::{Revision, Side};
use crate::graph::index::{Item, Symbol, User, View};
use crate::syntax::survey::{How, Kind, Part, Span, Use, covers};

/// Old code that is removed or rewritten, or the place of an insertion.
pub struct Piece {
    pub span: Span,
    /// The sites that must have run. None, if it is dead.
    pub sites: Vec<usize>,
    pub is_removal: bool,
    /// For an insertion, what the new version has there.
    pub inserted: Option<Span>,
    /// It lies in a function that is proven to do what it did.
    pub is_equivalent: bool,
    /// Its code stays, merged with its twin or under other labels.
    pub is_regrouped: bool,
}

impl Piece {
    fn new(span: Span, sites: Vec<usize>) -> Piece {
        Piece { span, sites, is_removal: false, inserted: None, is_equivalent: false, is_regrouped: false }
    }

    /// Dead code needs no run, and neither does a proven rewrite.
    pub fn needs_a_run(&self) -> bool {
        !self.sites.is_empty() && !self.is_equivalent
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    /// Unchanged, or an import that is only laid out anew.
    Same,
    Dead,
    Live,
}

/// The old definitions that hold a change.
pub fn touched<'a>(revision: &'a Revision) -> impl Iterator<Item = Item<'a>> {
    let Revision { old, new } = revision;
    let mut changes: Vec<_> = old.runs().into_iter().flatten().collect();
    changes.extend(new.runs().into_iter().filter_map(|run| new.partners[run.start.checked_sub(1)?]));
    changes.sort_unstable();
    old.file.items().filter(move |item| {
        let tokens = old.survey().tokens_in(&item.extent);
        changes.get(changes.partition_point(|&token| token < tokens.start)).is_some_and(|token| tokens.contains(token))
    })
}

/// For each revision, its pieces in order.
pub fn of(revisions: &[Revision], before: &View) -> Vec<Vec<Piece>> {
    let mut candidates: Vec<_> = revisions.iter().flat_map(touched).collect();
    // An import that is marked to keep is there for what loading it does.
    candidates.retain(|item| item.kind != Kind::Import || !item.is_marked());
    let side = |path: &str| revisions.iter().map(|it| &it.old).find(|it| it.file.path == path);
    let leftovers = leftovers::of(revisions, before);
    let is_in_leftovers = |user: &User| {
        let mut all = revisions.iter().zip(&leftovers).filter(|(it, _)| it.old.file.path == user.file.path);
        all.any(|(_, leftovers)| leftovers.dead.iter().any(|span| span.contains(&user.mention.at)))
    };
    // An import or a constant does nothing by itself. It may go with its last use, which is judged where it stands.
    let orphans =
        revisions.iter().zip(&leftovers).filter(|(_, it)| it.is_orphan).map(|(it, _)| Symbol::File(&it.old.file));
    let candidates: Vec<_> = candidates.into_iter().map(Symbol::Item).chain(orphans).collect();
    let dead = before.dead(&candidates, |item, user| {
        let holds_code = || {
            item.file.survey.sites.iter().any(|it| {
                it.part != Part::Statement
                    && it.span.start > 0
                    && covers(&item.extent, &it.span)
                    && it.span != item.extent
            })
        };
        let is_removed = |old: &Side| {
            let token = old.survey().tokens.partition_point(|token| token.end <= user.mention.at);
            old.partners.get(token).is_some_and(Option::is_none)
        };
        user.file.survey.is_unreachable(user.mention.at)
            || is_in_leftovers(user)
            || side(&item.file.path).is_some_and(|old| old.lone[item.index])
                && side(&user.file.path).is_some_and(is_removed)
                && (item.kind == Kind::Import || (matches!(item.kind, Kind::Variable | Kind::Type) && !holds_code()))
    });
    let pieces = |(revision, leftovers): (&Revision, &Leftovers)| {
        let dead: Vec<_> =
            dead.iter().filter_map(|it| it.item()).filter(|it| std::ptr::eq(it.file, &revision.old.file)).collect();
        let judge = Judge::new(revision, &dead, &leftovers.dead);
        let mut pieces = judge.removals();
        pieces.extend(judge.insertions().chain(judge.reshaped()).chain(judge.captured()));
        pieces.sort_by_key(|piece| piece.span.start);
        pieces
    };
    revisions.iter().zip(&leftovers).map(pieces).collect()
}

struct Judge<'a> {
    old: &'a Side,
    new: &'a Side,
    dead: &'a [Item<'a>],
    /// For each token, its innermost site.
    old_sites: Vec<usize>,
    new_sites: Vec<usize>,
    /// For each old token, whether it is in dead code.
    is_dead: Vec<bool>,
}

impl<'a> Judge<'a> {
    fn new(Revision { old, new }: &'a Revision, dead: &'a [Item<'a>], leftovers: &[Span]) -> Self {
        let survey = old.survey();
        let mut is_dead = vec![false; survey.tokens.len()];
        for it in &survey.unreachable {
            for token in survey.tokens_in(&it.span) {
                is_dead[token] |= it.holds(survey.tokens[token].start);
            }
        }
        let is_emptied = |it: &Item| {
            let mut members = old.file.items().filter(|member| member.owner == Some(it.index)).peekable();
            // A macro call among them may declare more.
            let calls_macro = survey
                .macro_calls
                .iter()
                .any(|call| covers(&it.extent, call) && !dead.iter().any(|it| it.extent.contains(&call.start)));
            !calls_macro
                && members.peek().is_some()
                && members.all(|member| dead.iter().any(|it| it.index == member.index))
        };
        let emptied = old
            .file
            .items()
            .filter(|it| matches!(it.kind, Kind::Extension | Kind::Module) && it.bases.is_empty())
            .filter(is_emptied);
        for span in dead.iter().copied().chain(emptied).map(|item| &item.get().extent).chain(leftovers) {
            is_dead[survey.tokens_in(span)].fill(true);
        }
        Judge { old, new, dead, old_sites: survey.token_sites(), new_sites: new.survey().token_sites(), is_dead }
    }

    fn fates(&self) -> Vec<Fate> {
        let (old, new) = (self.old.survey(), self.new.survey());
        let mut fates: Vec<_> = self.is_dead.iter().map(|&dead| if dead { Fate::Dead } else { Fate::Live }).collect();
        // The `import` and `from` of a statement go as its names do.
        let mut groups: HashMap<&Span, Vec<Item>> = HashMap::new();
        self.old
            .file
            .items()
            .filter(|it| it.kind == Kind::Import || it.group != it.extent)
            .for_each(|it| groups.entry(&it.get().group).or_default().push(it));
        for (group, items) in groups {
            let is_dead = |item: &Item| self.dead.iter().any(|it| it.index == item.index);
            let stays = |item: &Item| item.kind == Kind::Import && !self.old.lone[item.index];
            let fate = if items.iter().any(is_dead) { Fate::Dead } else { Fate::Same };
            let is_harmless = fate == Fate::Dead || items.iter().all(stays);
            for token in old.tokens_in(group).filter(|&token| is_harmless && !self.is_dead[token]) {
                match items.iter().find(|it| it.extent.contains(&old.tokens[token].start)) {
                    Some(item) if stays(item) && !item.effect => fates[token] = Fate::Same,
                    Some(_) => {}
                    None => fates[token] = fate,
                }
            }
        }
        let is_separator = |token: usize| matches!(old.token(token), "," | ";");
        for (token, partner) in self.old.partners.iter().enumerate() {
            let at = old.tokens[token].start;
            let beside_dead = || {
                [token.wrapping_sub(1), token + 1]
                    .iter()
                    .any(|&next| self.is_dead.get(next) == Some(&true) && self.old.partners[next].is_none())
            };
            // A package clause, a directive.
            let is_framing = || {
                !self.new.exists
                    && old.parsed
                    && self.old_sites[token] == 0
                    && !old.definitions.iter().any(|it| it.extent.contains(&at))
                    && !old.macro_calls.iter().any(|call| call.contains(&at))
            };
            fates[token] = match partner {
                // Code that is made unreachable is as good as removed.
                Some(partner) if fates[token] == Fate::Live && new.is_unreachable(new.tokens[*partner].start) => {
                    Fate::Live
                }
                Some(_) => Fate::Same,
                None if (is_separator(token) && beside_dead()) || is_framing() => Fate::Dead,
                None => fates[token],
            };
        }
        self.kill_frames(&mut fates);
        fates
    }

    /// An `if` or an `else` that goes with all its code is dead if that code is. The inner ones come first.
    fn kill_frames(&self, fates: &mut [Fate]) {
        let old = self.old.survey();
        for opening in (0..fates.len().saturating_sub(1)).rev() {
            if (fates[opening], fates[opening + 1]) == (Fate::Live, Fate::Dead)
                && matches!(old.token(opening), "{" | ":")
                && let Some(block) = old.block_at(opening)
                && let Some(start) = old.frame_start(&block)
                && fates[block.inside].iter().all(|it| *it == Fate::Dead)
                && self.old.partners[start..block.end].iter().all(Option::is_none)
            {
                fates[start..block.end].fill(Fate::Dead);
            }
        }
    }

    fn removals(&self) -> Vec<Piece> {
        let (fates, tokens) = (self.fates(), &self.old.survey().tokens);
        let key = |token: usize| (fates[token], (fates[token] == Fate::Live).then(|| self.old_sites[token]));
        let all: Vec<_> = (0..tokens.len()).collect();
        let runs = all.chunk_by(|a, b| key(*a) == key(*b)).filter(|run| fates[run[0]] != Fate::Same);
        runs.map(|run| Piece {
            is_removal: true,
            ..Piece::new(tokens[run[0]].start..tokens[run[run.len() - 1]].end, key(run[0]).1.into_iter().collect())
        })
        .collect()
    }

    /// Whether the new tokens do nothing by themselves.
    fn is_idle(&self, run: &Range<usize>) -> bool {
        let new = self.new.survey();
        let imports = || new.definitions.iter().filter(|it| it.kind == Kind::Import && !it.effect);
        run.clone().all(|token| {
            let at = new.tokens[token].start;
            let next = (token + 1 < new.tokens.len()).then(|| new.token(token + 1));
            match new.token(token) {
                "pass" => true,
                // Elsewhere it may make a tuple, or a hole in an array.
                "," if next == Some("}") => true,
                ";" if self.follows_statement(token)
                    && (next != Some("}") || !self.new.file.table().has_tail_values) =>
                {
                    true
                }
                _ => imports().any(|it| it.group.contains(&at)),
            }
        })
    }

    /// Whether the new token comes right after what was the end of a statement or a definition. A `;` after the head of
    /// an `if` or after a `return` does not.
    fn follows_statement(&self, token: usize) -> bool {
        let old = self.old.survey();
        let Some(previous) = token.checked_sub(1) else { return true };
        let Some(previous) = self.new.partners[previous] else { return true };
        let statements = old.sites.iter().filter(|site| site.part == Part::Statement).map(|site| &site.span);
        let mut spans = statements.chain(old.definitions.iter().map(|it| &it.group));
        old.token(previous) == "{" || spans.any(|span| span.end == old.tokens[previous].end)
    }

    /// Names that stay, and that a new import gives another meaning, as `from math import pow` does.
    fn captured(&self) -> Vec<Piece> {
        let (old, new) = (self.old.survey(), self.new.survey());
        let mut pieces = Vec::new();
        for import in self.new.lone_items().filter(|item| item.kind == Kind::Import) {
            let uses = self.new.file.uses_of(&import.name).iter();
            for mention in uses.filter(|it| it.how == How::Name(Some(import.binding))) {
                let token = new.tokens.partition_point(|token| token.end <= mention.at);
                let Some(&Some(partner)) = self.new.partners.get(token) else { continue };
                let span = old.tokens[partner].clone();
                let was_free = |it: &Use| span.contains(&it.at) && it.how == How::Name(None);
                if !self.is_dead[partner] && self.old.file.uses_of(&import.name).iter().any(was_free) {
                    pieces.push(Piece::new(span, vec![self.old_sites[partner]]));
                }
            }
        }
        pieces
    }

    fn insertions(&self) -> impl Iterator<Item = Piece> {
        let (old, new) = (self.old.survey(), self.new.survey());
        let piece = move |run: Range<usize>| {
            let previous = run.start.checked_sub(1).and_then(|token| Some((token, self.new.partners[token]?)));
            let next = self.new.partners.get(run.end).copied().flatten().map(|partner| (run.end, partner));
            // Where old tokens give way, it lands in their place.
            let first = previous.map_or(0, |(_, token)| token + 1);
            let at = old.tokens.get(first.min(old.tokens.len().saturating_sub(1))).map_or(0, |token| token.start);
            let neighbours = || previous.into_iter().chain(next);
            if neighbours().all(|(_, token)| self.is_dead[token]) && self.lies_in_dead(previous, next) {
                return Piece::new(at..at + 1, Vec::new());
            }
            let inserted = new.tokens[run.start].start..new.tokens[run.end - 1].end;
            let joins = |&(token, _): &(usize, usize)| {
                let site = &new.sites[self.new_sites[token]].span;
                site.start < inserted.end && inserted.start < site.end
            };
            let mut sites: Vec<_> = neighbours().filter(joins).map(|(_, token)| self.old_sites[token]).collect();
            sites.push(previous.zip(next).map_or(0, |((_, a), (_, b))| self.common_site(a, b)));
            // Ahead of a statement of the same block, it runs only if that did.
            if let Some((after, before)) = next {
                let (statement, last) = (&new.sites[self.new_sites[after]], &new.sites[self.new_sites[run.end - 1]]);
                let mut enclosing = std::iter::successors(Some(last), |site| {
                    (site.parent != 0 || site.span != new.sites[0].span).then(|| &new.sites[site.parent])
                });
                let is_sibling = enclosing.any(|site| {
                    site.parent == statement.parent
                        && site.part == Part::Statement
                        && site.span.end <= statement.span.start
                        && site.span.start >= inserted.start
                });
                if statement.part == Part::Statement && statement.span.start == new.tokens[after].start && is_sibling {
                    sites.push(self.old_sites[before]);
                }
            }
            Piece { inserted: Some(inserted), ..Piece::new(at..at + 1, sites) }
        };
        self.new.runs().into_iter().filter(|run| self.old.exists && !self.is_idle(run)).map(piece)
    }

    /// Whether one dead stretch holds both neighbours, so that the insertion is not between two.
    fn lies_in_dead(&self, previous: Option<(usize, usize)>, next: Option<(usize, usize)>) -> bool {
        let (old, Some(((_, a), (_, b)))) = (self.old.survey(), previous.zip(next)) else { return false };
        let between = old.tokens[a].start..old.tokens[b].end;
        let unreachable = old.unreachable.iter().filter(|it| it.live.is_none()).map(|it| &it.span);
        self.dead.iter().map(|it| &it.get().extent).chain(unreachable).any(|span| covers(span, &between))
    }

    fn common_site(&self, a: usize, b: usize) -> usize {
        let old = self.old.survey();
        let mut site = self.old_sites[a];
        while site != 0 && !old.sites[site].span.contains(&old.tokens[b].start) {
            site = old.sites[site].parent;
        }
        site
    }

    /// Blocks that gain or lose code with no token changing, as by indentation.
    fn reshaped(&self) -> impl Iterator<Item = Piece> {
        let (old, new) = (self.old.survey(), self.new.survey());
        let mut new_blocks = HashMap::new();
        for site in new.sites.iter().filter(|it| it.part == Part::Block) {
            let mut kept = new.tokens_in(&site.span).filter_map(|token| self.new.partners[token]);
            if let Some(first) = kept.next() {
                new_blocks.entry(first).or_insert_with(Vec::new).push(kept.next_back().unwrap_or(first));
            }
        }
        let blocks = old.sites.iter().enumerate().filter(|(_, it)| it.part == Part::Block);
        // What loses a constant condition runs as it did.
        let is_unwrapped =
            |span: &Span| old.tokens_in(span).start.checked_sub(1).is_some_and(|head| self.is_dead[head]);
        blocks.filter(move |(_, it)| !is_unwrapped(&it.span)).filter_map(move |(index, site)| {
            let mut kept = old.tokens_in(&site.span).filter(|&token| self.old.partners[token].is_some());
            let first = kept.next().filter(|&first| !self.is_dead[first])?;
            let last = kept.next_back().unwrap_or(first);
            (!new_blocks.get(&first)?.contains(&last)).then(|| Piece::new(old.tokens[last].clone(), vec![index]))
        })
    }
}
