//! The stretches that occur more than once in a row of numbers.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::tokens::GAP;

/// How many earlier places with the same start are tried for the longest match.
const CANDIDATES: usize = 16;
/// Any large odd number.
const BASE: u64 = 0x9E37_79B9_7F4A_7C15;

/// An earlier stretch, and its copy. They do not overlap, and hold no gap.
pub type Pair = (Range<usize>, Range<usize>);

/// Each stretch of at least `smallest` numbers that repeats an earlier one, as long as it can be made.
pub fn find(row: &[u32], smallest: usize) -> Vec<Pair> {
    let outgoing = BASE.wrapping_pow(smallest as u32);
    // By the hash of a window, its latest start; and for each start, the one before it with that hash.
    let mut latest = FxHashMap::<u32, u32>::with_capacity_and_hasher(row.len(), Default::default());
    let mut previous = vec![None; row.len()];
    let (mut pairs, mut hash, mut run, mut done) = (Vec::new(), 0u64, 0, 0);
    for (at, &number) in row.iter().enumerate() {
        hash = hash.wrapping_add(number.into()).wrapping_mul(BASE);
        if at >= smallest {
            hash = hash.wrapping_sub(outgoing.wrapping_mul(BASE).wrapping_mul(row[at - smallest].into()));
        }
        run = if number == GAP { 0 } else { run + 1 };
        if run < smallest {
            continue;
        }
        let start = at + 1 - smallest;
        previous[start] = latest.insert((hash >> 32) as u32, start as u32);
        if start >= done {
            let earlier = std::iter::successors(previous[start], |it| previous[*it as usize]).take(CANDIDATES);
            let longest = earlier.map(|first| matched(row, first as usize, start)).max_by_key(|(_, copy)| copy.len());
            if let Some(pair) = longest.filter(|(_, copy)| copy.len() >= smallest) {
                done = pair.1.end;
                pairs.push(pair);
            }
        }
    }
    pairs
}

/// What is the same from `first` and from `copy` on.
fn matched(row: &[u32], first: usize, copy: usize) -> Pair {
    let pairs = row[first..copy].iter().zip(&row[copy..]);
    let length = pairs.take_while(|(one, other)| one == other && **one != GAP).count();
    (first..first + length, copy..copy + length)
}

/// Those of `stretches` that repeat an earlier one as a whole.
pub fn whole<'r>(row: &[u32], stretches: impl Iterator<Item = &'r Range<usize>>) -> Vec<Pair> {
    let (mut first, mut pairs) = (FxHashMap::default(), Vec::new());
    for stretch in stretches.filter(|it| !row[(*it).clone()].contains(&GAP)) {
        let earlier = *first.entry(&row[stretch.clone()]).or_insert(stretch);
        pairs.extend((earlier != stretch).then(|| (earlier.clone(), stretch.clone())));
    }
    pairs
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repeat_is_found_whole_at_any_alignment() {
        for lead in 1..9 {
            let part = || 100..120;
            let row: Vec<_> = (1..lead + 1).chain(part()).chain(50..53).chain(part()).chain([99]).collect();
            let (first, copy) = (lead as usize, lead as usize + 23);
            assert_eq!(find(&row, 20), [(first..first + 20, copy..copy + 20)]);
            assert_eq!(find(&row, 21), []);
        }
    }

    #[test]
    fn the_longest_of_several_earlier_copies_wins() {
        let row: Vec<_> = (100..130).chain([1, 2, 3]).chain(100..160).chain([4]).chain(100..160).collect();
        assert_eq!(find(&row, 20), [(0..30, 33..63), (33..93, 94..154)]);
    }

    #[test]
    fn no_repeat_crosses_a_gap_or_overlaps_itself() {
        let part = || (100..115).chain([GAP]).chain(200..215);
        assert_eq!(find(&part().chain(part()).collect::<Vec<_>>(), 20), []);
        // This row matches itself 30 numbers on, all the way to its end.
        let repeats = find(&(100..130).cycle().take(1000).collect::<Vec<_>>(), 20);
        assert!(repeats.iter().map(|(_, copy)| copy.len()).sum::<usize>() >= 500, "{repeats:?}");
        assert!(repeats.iter().all(|(first, copy)| first.end <= copy.start));
    }
}
