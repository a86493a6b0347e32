//! Keeps the differences that say the most about which changed function is wrong.

use std::collections::BTreeSet;

/// The numbers of the targets whose changed lines ran where the two versions differed. One of them at least is the cause.
pub type Suspects = BTreeSet<usize>;

/// None has all the suspects of another.
pub struct Differences<T> {
    pub all: Vec<(Suspects, T)>,
}

impl<T> Default for Differences<T> {
    fn default() -> Self {
        Differences { all: Vec::new() }
    }
}

impl<T> Differences<T> {
    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    /// Whether a function that is known to be wrong is surely among these.
    pub fn explain(&self, suspects: &Suspects) -> bool {
        self.all.iter().any(|(known, _)| known.is_subset(suspects))
    }

    pub fn has_suspect(&self, target: usize) -> bool {
        self.all.iter().any(|(suspects, _)| suspects.contains(&target))
    }

    pub fn add(&mut self, suspects: Suspects, difference: T) {
        if !self.explain(&suspects) {
            self.all.retain(|(known, _)| !suspects.is_subset(known));
            self.all.push((suspects, difference));
        }
    }
}

/// Of the functions that have run, those whose changed lines have. All of them, if that seems to be none.
pub fn narrowed(entered: Suspects, ran_its_change: impl Fn(usize) -> bool) -> Suspects {
    let narrowed: Suspects = entered.iter().copied().filter(|it| ran_its_change(*it)).collect();
    if narrowed.is_empty() { entered } else { narrowed }
}
