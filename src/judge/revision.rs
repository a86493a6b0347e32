//! A touched file as the reference index sees it, with its tokens paired up.

use std::collections::HashSet;
use std::ops::Range;
use std::time::{Duration, Instant};

use crate::base::diff::{self, Algorithm, DiffTag};
use crate::graph::index::{Exposure, File, Item};
use crate::store::change::FileChange;
use crate::syntax::survey::{Kind, Level, Survey};

/// After this the pairing is coarser, so more code counts as changed.
const DIFF_TIME: Duration = Duration::from_secs(5);

/// One version of the file. One that does not exist is empty.
pub struct Side {
    pub file: File,
    pub exists: bool,
    /// For each token, the same token in the other version.
    pub partners: Vec<Option<usize>>,
    /// For each definition, whether the other version lacks it.
    pub lone: Vec<bool>,
}

pub struct Revision {
    pub old: Side,
    pub new: Side,
}

impl Side {
    pub fn survey(&self) -> &Survey {
        &self.file.survey
    }

    pub fn lone_items(&self) -> impl Iterator<Item = Item<'_>> {
        self.file.items().filter(|item| self.lone[item.index])
    }

    /// The tokens that may have a partner. Leaving out lone definitions keeps them from pairing with their neighbours.
    fn open_tokens(&self) -> Vec<usize> {
        let mut open = vec![true; self.partners.len()];
        for item in self.lone_items().filter(|it| it.level != Level::Local && it.kind != Kind::Parameter) {
            open[self.survey().tokens_in(&item.extent)].fill(false);
        }
        (0..open.len()).filter(|&token| open[token]).collect()
    }

    /// The runs of tokens without a partner.
    pub fn runs(&self) -> Vec<Range<usize>> {
        let mut start = 0;
        let run = |chunk: &[Option<usize>]| {
            start += chunk.len();
            chunk[0].is_none().then_some(start - chunk.len()..start)
        };
        self.partners.chunk_by(|a, b| a.is_none() == b.is_none()).filter_map(run).collect()
    }

    /// A run can often slide: `if a … if` reads the same as `a … if if`. This moves it onto whole statements.
    fn slide(&mut self, other: &mut Side) {
        let survey = &self.file.survey;
        let spans = || survey.sites.iter().map(|it| &it.span).chain(survey.definitions.iter().map(|it| &it.extent));
        let (starts, ends): (HashSet<_>, HashSet<_>) = spans().map(|it| (it.start, it.end)).unzip();
        let score = |run: &Range<usize>| {
            u8::from(starts.contains(&survey.tokens[run.start].start))
                + u8::from(ends.contains(&survey.tokens[run.end - 1].end))
                + u8::from(survey.token(run.start) != "}")
        };
        for run in self.runs() {
            let partners = &self.partners;
            if score(&run) == 3 || partners[run.clone()].iter().any(Option::is_some) {
                continue;
            }
            let same =
                |a: usize, b: usize| partners.get(a).is_some_and(Option::is_some) && survey.token(a) == survey.token(b);
            let left = (1..=run.start)
                .take_while(|by| same(run.start - by, run.end - by))
                .map(|by| run.start - by..run.end - by);
            let right = (0..)
                .take_while(|by| same(run.end + by, run.start + by))
                .map(|by| run.start + by + 1..run.end + by + 1);
            let Some(best) = left.chain(right).max_by_key(score).filter(|best| score(best) > score(&run)) else {
                continue;
            };
            let whole = best.start.min(run.start)..best.end.max(run.end);
            let kept: Vec<_> = self.partners[whole.clone()].iter_mut().filter_map(Option::take).collect();
            for (token, partner) in whole.filter(|token| !best.contains(token)).zip(kept) {
                (self.partners[token], other.partners[partner]) = (Some(partner), Some(token));
            }
        }
    }
}

impl Revision {
    /// `None` if a version is not text.
    pub fn new(change: &FileChange, exposure: &Exposure) -> Option<Revision> {
        let [old, new] = [&change.before, &change.after]
            .map(|bytes| File::new(&change.path, change.language(), bytes.as_deref().unwrap_or_default()));
        let (mut old, mut new) = (old?, new?);
        old.set_exposure(exposure.clone());
        new.set_exposure(exposure.clone());
        let [old_keys, new_keys] = [&old, &new].map(|file| file.items().map(Item::key).collect::<Vec<_>>());
        let side = |file: File, exists: bool, own: &[String], others: &[String]| {
            let others: HashSet<_> = others.iter().collect();
            Side {
                exists,
                partners: vec![None; file.survey.tokens.len()],
                lone: own.iter().map(|key| !others.contains(key)).collect(),
                file,
            }
        };
        let mut old = side(old, change.before.is_some(), &old_keys, &new_keys);
        let mut new = side(new, change.after.is_some(), &new_keys, &old_keys);
        for (before, after) in pairs(&old, &new) {
            (old.partners[before], new.partners[after]) = (Some(after), Some(before));
        }
        old.slide(&mut new);
        new.slide(&mut old);
        Some(Revision { old, new })
    }
}

/// Whole lines first, as a diff of tokens alone would scatter a deletion over its look-alikes.
fn pairs(old: &Side, new: &Side) -> Vec<(usize, usize)> {
    let deadline = Instant::now() + DIFF_TIME;
    let sides = [old, new];
    let open = sides.map(Side::open_tokens);
    let lines = [0, 1].map(|side| {
        let line = |token: &usize| sides[side].file.line(sides[side].survey().tokens[*token].start);
        open[side].chunk_by(|a, b| line(a) == line(b)).collect::<Vec<_>>()
    });
    let spell = |side: usize, tokens: &[usize]| {
        tokens.iter().map(|&token| sides[side].survey().token(token)).collect::<Vec<_>>()
    };
    let [old_lines, new_lines] = [0, 1].map(|side| {
        let survey = sides[side].survey();
        let with_indent = |line: &&[usize]| {
            let start = survey.tokens[line[0]].start;
            (start - survey.lines.span(survey.lines.line(start)).start, spell(side, line))
        };
        lines[side].iter().map(with_indent).collect::<Vec<_>>()
    });
    let mut pairs = Vec::new();
    let operations = diff::align(Algorithm::Patience, &old_lines, &new_lines, deadline);
    for hunk in operations.chunk_by(|a, b| a.tag() != DiffTag::Equal && b.tag() != DiffTag::Equal) {
        let before: Vec<_> = hunk.iter().flat_map(|it| lines[0][it.old_range()].concat()).collect();
        let after: Vec<_> = hunk.iter().flat_map(|it| lines[1][it.new_range()].concat()).collect();
        let inner = diff::align(Algorithm::Myers, &spell(0, &before), &spell(1, &after), deadline);
        for same in inner.iter().filter(|it| it.tag() == DiffTag::Equal) {
            pairs.extend(same.old_range().zip(same.new_range()).map(|(a, b)| (before[a], after[b])));
        }
    }
    pairs
}

#[cfg(test)]
impl Revision {
    pub fn of(path: &str, old: &str, new: &str) -> Revision {
        let change =
            FileChange { path: path.into(), real: path.into(), before: Some(old.into()), after: Some(new.into()) };
        Revision::new(&change, &Exposure::default()).unwrap()
    }
}
