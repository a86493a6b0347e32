//! Finds out which part is wrong where several have run in one counterexample.
//!
//! The likelier half of the suspects is rechecked by itself, for all counterexamples at once. If a difference is still
//! there, its cause is in that half, and otherwise in the other. A recheck can miss a difference, so where that is cheap, the
//! last suspect of the other half is rechecked too.

use std::collections::BTreeSet;

use crate::engine::judge::Difference;
use crate::judge::behaviour::Finder;

#[derive(Clone)]
pub struct Suspect {
    /// Its number.
    pub part: usize,
    /// The function of it that has run.
    pub function: String,
}

pub struct Charge {
    /// One of them at least is wrong. The likeliest come first.
    pub suspects: Vec<Suspect>,
    pub difference: Difference,
    /// While the difference has not been seen with the suspects that are left, the one that was the likeliest.
    fallback: Option<Suspect>,
}

pub struct Charges {
    all: Vec<Charge>,
}

/// Some parts, and the differences to look for with nothing but them.
#[derive(Default)]
pub struct Recheck {
    pub parts: BTreeSet<usize>,
    pub finders: Vec<Finder>,
    /// The places of the charges that it narrows.
    charges: Vec<usize>,
}

impl Charge {
    pub fn new(suspects: Vec<Suspect>, difference: Difference) -> Charge {
        Charge { suspects, difference, fallback: None }
    }

    fn parts(&self) -> BTreeSet<usize> {
        self.suspects.iter().map(|it| it.part).collect()
    }
}

impl Charges {
    pub fn new(all: Vec<Charge>) -> Charges {
        Charges { all }
    }

    /// A part that is the only one left in a charge, with its difference. The others in any charge against it may be
    /// right after all, so those are dropped.
    pub fn take_culprit(&mut self) -> Option<(usize, Difference)> {
        let place = self.all.iter().position(|it| it.suspects.len() == 1 && it.fallback.is_none())?;
        let Charge { mut suspects, mut difference, .. } = self.all.remove(place);
        let Suspect { part, function } = suspects.remove(0);
        self.all.retain(|it| !it.parts().contains(&part));
        difference.counterexample.function = function;
        Some((part, difference))
    }

    /// `None` if no charge is left. One whose suspects would all be in it waits for the next.
    pub fn next_recheck(&mut self) -> Option<Recheck> {
        self.all.sort_by_key(|it| it.suspects.len());
        let mut recheck = Recheck::default();
        for (place, charge) in self.all.iter().enumerate() {
            let likelier = charge.suspects[..(charge.suspects.len() / 2).max(1)].iter().map(|it| it.part);
            let parts: BTreeSet<_> = recheck.parts.iter().copied().chain(likelier).collect();
            let is_narrowed = |it: &Charge| it.suspects.len() == 1 || !it.parts().is_subset(&parts);
            if recheck.charges.iter().chain([&place]).all(|it| is_narrowed(&self.all[*it])) {
                recheck.parts = parts;
                recheck.finders.push(charge.difference.counterexample.finder.clone());
                recheck.charges.push(place);
            }
        }
        if recheck.charges.is_empty() { None } else { Some(recheck) }
    }

    /// `found` is what the recheck has found.
    pub fn narrow(&mut self, recheck: &Recheck, found: &[Charge]) {
        for &place in &recheck.charges {
            let charge = &mut self.all[place];
            let tried = &charge.parts() & &recheck.parts;
            match found.iter().find(|it| it.parts().is_subset(&tried)) {
                Some(again) => {
                    charge.suspects.retain(|it| again.parts().contains(&it.part));
                    charge.difference = again.difference.clone();
                    charge.fallback = None;
                }
                None if charge.suspects.len() == 1 => charge.suspects = Vec::from_iter(charge.fallback.take()),
                None => {
                    if matches!(charge.difference.counterexample.finder, Finder::Search { .. }) {
                        charge.fallback.get_or_insert(charge.suspects[0].clone());
                    }
                    charge.suspects.retain(|it| !tried.contains(&it.part));
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::judge::behaviour::Counterexample;

    fn charge(parts: &[usize]) -> Charge {
        let suspects = parts.iter().map(|&part| Suspect { part, function: String::new() }).collect();
        let [function, input, old, new, test] = Default::default();
        let finder = Finder::of_an_empty_program();
        let counterexample =
            Counterexample { function, input, old, new, test, from_test: None, needs_made_up_answer: false, finder };
        Charge::new(suspects, Difference { counterexample, suspects: Vec::new() })
    }

    /// The part that is refused if rechecks show a difference only with `wrong`.
    fn culprit(wrong: Option<usize>) -> usize {
        let mut charges = Charges::new(vec![charge(&[7, 8, 9])]);
        loop {
            if let Some((part, _)) = charges.take_culprit() {
                return part;
            }
            let recheck = charges.next_recheck().unwrap();
            let found = wrong.filter(|it| recheck.parts.contains(it)).map(|it| charge(&[it]));
            charges.narrow(&recheck, found.as_slice());
        }
    }

    #[test]
    fn the_part_that_shows_the_difference_is_refused_and_else_the_likeliest() {
        assert_eq!([Some(7), Some(8), Some(9), None].map(culprit), [7, 8, 9, 7]);
    }
}
