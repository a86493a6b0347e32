//! Finds out which part is wrong where several have run in one counterexample.
//!
//! The likelier half of the suspects is rechecked by itself, for all counterexamples at once. If a difference is still
//! there, its cause is in that half, and otherwise in the other.

use std::collections::BTreeSet;

use crate::engine::judge::Difference;
use crate::judge::behaviour::Finder;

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
        let place = self.all.iter().position(|it| it.suspects.len() == 1)?;
        let Charge { mut suspects, mut difference } = self.all.remove(place);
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
            let likelier = charge.suspects[..charge.suspects.len() / 2].iter().map(|it| it.part);
            let parts: BTreeSet<_> = recheck.parts.iter().copied().chain(likelier).collect();
            if recheck.charges.iter().chain([&place]).all(|it| !self.all[*it].parts().is_subset(&parts)) {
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
                }
                None => charge.suspects.retain(|it| !tried.contains(&it.part)),
            }
        }
    }
}
