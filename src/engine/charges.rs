//! Finds out which part is wrong where several have run in one counterexample, at no run of its own.
//!
//! Half of the suspects stay out of the next comparison, which the other parts need anyway. If the difference is gone, its
//! cause is among those. If it is still there, it comes with fewer suspects.

use std::collections::BTreeSet;

use crate::judge::behaviour::Counterexample;

pub struct Charge {
    /// The numbers of the parts of which one at least is wrong. The likeliest come last.
    pub parts: Vec<usize>,
    pub counterexample: Counterexample,
}

#[derive(Default)]
pub struct Charges {
    /// The oldest first.
    all: Vec<Charge>,
}

impl Charges {
    /// Takes those of one comparison that share no part, as two could otherwise hold back all of each other's. The rest is
    /// found again.
    pub fn add(&mut self, mut charges: Vec<Charge>) {
        charges.sort_by_key(|it| it.parts.len());
        let mut charged = BTreeSet::new();
        for charge in charges {
            if charge.parts.iter().all(|it| !charged.contains(it)) {
                charged.extend(charge.parts.iter().copied());
                self.all.push(charge);
            }
        }
    }

    pub fn held_back(&self) -> BTreeSet<usize> {
        self.all.iter().flat_map(|it| &it.parts[it.parts.len() / 2..]).copied().collect()
    }

    /// These parts have shown no difference together.
    pub fn clear_of(&mut self, parts: &[usize]) {
        for charge in &mut self.all {
            charge.parts.retain(|it| !parts.contains(it));
        }
        self.all.retain(|it| !it.parts.is_empty());
    }

    pub fn drop_against(&mut self, is_refused: impl Fn(usize) -> bool) {
        self.all.retain(|charge| !charge.parts.iter().any(|it| is_refused(*it)));
    }

    /// The newest that has only one part left.
    pub fn take_settled(&mut self) -> Option<Charge> {
        let place = self.all.iter().rposition(|it| it.parts.len() == 1)?;
        Some(self.all.remove(place))
    }
}
