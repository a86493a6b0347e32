//! Cuts a change into the smallest parts that stand alone: a new helper goes with its callers, a removal with its uses.

mod hunks;
mod ties;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use super::references::References;
use crate::base::paths;
use crate::judge::behaviour::Place;
use crate::store::change::{FileChange, Plan};
use hunks::{Hunk, Role, lines};
use ties::Ties;

/// Some hunks, by their numbers.
pub type Part = BTreeSet<usize>;

pub struct Parts<'p> {
    whole: &'p Plan,
    hunks: Vec<Hunk>,
    /// For the hunks of imports, those that use their names.
    users: BTreeMap<usize, Vec<usize>>,
    /// The hunks of each cannot be parted, even once they have failed together.
    firm_ties: Vec<Vec<usize>>,
    pub all: Vec<Part>,
}

impl<'p> Parts<'p> {
    pub fn of(whole: &'p Plan, references: &References) -> Parts<'p> {
        let changed = whole.files.iter().enumerate().filter(|(_, it)| it.before != it.after);
        let hunks: Vec<_> = changed.flat_map(|(number, file)| hunks::of(number, file)).collect();
        let Ties { firm, loose, users } = Ties::of(whole, &hunks, references);
        let all = tied((0..hunks.len()).filter(|it| !users.contains_key(it)), firm.iter().chain(&loose));
        Parts { whole, hunks, users, firm_ties: firm, all }
    }

    /// The edits of a part that have nothing in common but the function that they are in.
    pub fn edits(&self, part: &Part) -> Vec<Part> {
        tied(part.iter().copied(), self.firm_ties.iter())
    }

    /// Whether one of the two names a function that the other changes.
    pub fn are_related(&self, one: &Part, other: &Part) -> bool {
        let names = |a: &Part, b: &Part| {
            let mut holders = a.iter().flat_map(|it| &self.hunks[*it].holders).map(|it| paths::last_segment(it));
            holders.any(|name| b.iter().any(|it| self.hunks[*it].words.contains(name)))
        };
        names(one, other) || names(other, one)
    }

    /// The change that these parts make together. It has all the files of the whole, also those that it leaves as they are.
    pub fn plan<'s>(&self, parts: impl IntoIterator<Item = &'s Part>) -> Plan {
        let mut chosen: BTreeSet<usize> = parts.into_iter().flatten().copied().collect();
        for (&import, users) in &self.users {
            let there = users.iter().filter(|it| chosen.contains(it)).count();
            if there == users.len() || (there > 0 && self.hunks[import].role == Role::AddsImports) {
                chosen.insert(import);
            }
        }
        let mut files = Vec::new();
        for (number, file) in self.whole.files.iter().enumerate() {
            let own: Vec<_> = chosen.iter().map(|it| &self.hunks[*it]).filter(|it| it.file == number).collect();
            let after = match own[..] {
                [] => file.before.clone(),
                [only] if only.is_whole_file => file.after.clone(),
                _ => Some(edited(file, &own)),
            };
            files.push(FileChange { after, ..file.clone() });
        }
        Plan { files, witnesses: self.whole.witnesses.clone(), inherited: self.whole.inherited.clone() }
    }

    pub fn paths(&self, part: &Part) -> BTreeSet<String> {
        part.iter().map(|it| self.whole.files[self.hunks[*it].file].path.clone()).collect()
    }

    pub fn functions(&self, part: &Part) -> BTreeSet<String> {
        part.iter().flat_map(|it| self.hunks[*it].holders.clone()).collect()
    }

    pub fn places(&self, part: &Part) -> Vec<Place> {
        let place = |hunk: &Hunk| Place {
            path: self.whole.files[hunk.file].path.clone(),
            old_lines: hunk.old.start as u32 + 1..=hunk.old.end.max(hunk.old.start + 1) as u32,
            names: hunk.holders.clone(),
        };
        part.iter().map(|it| place(&self.hunks[*it])).collect()
    }

    /// Whether it changes any of these lines of a file's old version.
    pub fn touches(&self, part: &Part, path: &str, lines: &RangeInclusive<u32>) -> bool {
        let is_there = |hunk: &Hunk| {
            hunk.old.start < *lines.end() as usize + usize::from(hunk.old.is_empty())
                && *lines.start() as usize <= hunk.old.end
        };
        part.iter().map(|it| &self.hunks[*it]).any(|hunk| self.whole.files[hunk.file].path == path && is_there(hunk))
    }
}

fn tied<'t>(hunks: impl Iterator<Item = usize>, ties: impl Iterator<Item = &'t Vec<usize>>) -> Vec<Part> {
    let mut all: Vec<_> = hunks.map(|it| Part::from([it])).collect();
    for tie in ties.filter(|it| it.len() > 1) {
        join(&mut all, |part| tie.iter().any(|it| part.contains(it)));
    }
    all
}

/// Makes one of all the parts that `is_tied` picks, in the place of the first.
pub fn join(all: &mut Vec<Part>, is_tied: impl Fn(&Part) -> bool) {
    let Some(first) = all.iter().position(&is_tied) else { return };
    let rest: Vec<_> = all.extract_if(first + 1.., |part| is_tied(part)).flatten().collect();
    all[first].extend(rest);
}

/// `hunks` are in the order of their lines.
fn edited(file: &FileChange, hunks: &[&Hunk]) -> Vec<u8> {
    let (old, new) = (lines(&file.before), lines(&file.after));
    let (mut kept, mut done) = (Vec::new(), 0);
    for hunk in hunks {
        kept.extend([&old[done..hunk.old.start], &new[hunk.new.clone()]].concat());
        done = hunk.old.end;
    }
    kept.extend(&old[done..]);
    kept.concat()
}
