//! Says which hunks belong together.

use std::collections::{BTreeMap, HashMap};

use super::hunks::{Declaration, Fate, Hunk, Role};
use crate::base::paths;
use crate::engine::references::References;
use crate::graph::index::{File, User, View};
use crate::store::change::Plan;

/// Two hunks of a function with fewer lines between them are one edit.
const NEAR: usize = 6;

/// Each tie has the numbers of some hunks.
pub struct Ties {
    /// One needs the other.
    pub firm: Vec<Vec<usize>>,
    /// They are in one function, and may well be one step.
    pub loose: Vec<Vec<usize>>,
    /// For the hunks of imports, those that use their names.
    pub users: BTreeMap<usize, Vec<usize>>,
}

struct Tier<'t> {
    whole: &'t Plan,
    hunks: &'t [Hunk],
    by_word: HashMap<&'t str, Vec<usize>>,
}

impl Ties {
    pub fn of(whole: &Plan, hunks: &[Hunk], references: &References) -> Ties {
        let (mut by_word, mut by_holder) = (HashMap::<&str, Vec<usize>>::new(), BTreeMap::<_, Vec<usize>>::new());
        for (number, hunk) in hunks.iter().enumerate() {
            hunk.words.iter().for_each(|word| by_word.entry(word).or_default().push(number));
            hunk.holders.iter().for_each(|holder| by_holder.entry((hunk.file, holder)).or_default().push(number));
        }
        let (tier, views) = (Tier { whole, hunks, by_word }, [references.before(), references.after()]);
        let mut ties = Ties { firm: Vec::new(), loose: by_holder.into_values().collect(), users: BTreeMap::new() };
        for (number, hunk) in hunks.iter().enumerate() {
            let mut bound = tier.users_of_bindings(hunk);
            if hunk.role != Role::Code {
                bound.retain(|it| hunks[*it].role == Role::Code);
                if !bound.is_empty() {
                    ties.users.insert(number, bound);
                }
                continue;
            }
            let mut tie = [vec![number], bound, tier.namers_of_file(hunk), tier.origins(hunk)].concat();
            tie.extend(tier.users_of_declarations(hunk, references, &views));
            tie.extend(hunk.declarations.iter().flat_map(|it| tier.counterparts(it)));
            ties.firm.push(tie);
        }
        // An import is there only with its users, so they stand for it.
        for tie in &mut ties.firm {
            let users: Vec<_> = tie.iter().filter_map(|it| ties.users.get(it)).flatten().copied().collect();
            tie.extend(users);
        }
        ties.firm.extend(ties.loose.iter().flat_map(|function| tier.edits_in(function)));
        ties
    }
}

impl Tier<'_> {
    fn path(&self, hunk: &Hunk) -> &str {
        &self.whole.files[hunk.file].path
    }

    fn spelling(&self, word: &str) -> impl Iterator<Item = usize> + use<'_> {
        self.by_word.get(word).into_iter().flatten().copied()
    }

    fn users_of_bindings(&self, hunk: &Hunk) -> Vec<usize> {
        let spelling = hunk.bindings.iter().flat_map(|name| self.spelling(name));
        spelling.filter(|it| self.hunks[*it].file == hunk.file).collect()
    }

    /// Whoever imports a file that comes or goes spells its name.
    fn namers_of_file(&self, hunk: &Hunk) -> Vec<usize> {
        if hunk.is_whole_file { self.spelling(paths::stem(self.path(hunk))).collect() } else { Vec::new() }
    }

    /// A rename is one step, with its file's mode.
    fn origins(&self, hunk: &Hunk) -> Vec<usize> {
        if !self.whole.inherited.contains_key(self.path(hunk)) {
            return Vec::new();
        }
        let is_origin =
            |other: &Hunk| self.whole.files[other.file].after.is_none() && !other.holders.is_disjoint(&hunk.holders);
        (0..self.hunks.len()).filter(|it| is_origin(&self.hunks[*it])).collect()
    }

    /// The hunks that use what this one declares, by the graphs of the old and of the new version.
    fn users_of_declarations(&self, hunk: &Hunk, references: &References, views: &[View; 2]) -> Vec<usize> {
        let Some(revision) = references.revisions.iter().find(|it| it.old.file.path == self.path(hunk)) else {
            return Vec::new();
        };
        let mut found = Vec::new();
        for (side, file) in [&revision.old.file, &revision.new.file].into_iter().enumerate() {
            for item in file.items() {
                let is_it = |it: &&Declaration| it.name == item.name && it.qualified == item.qualified();
                let Some(declaration) = hunk.declarations.iter().find(is_it) else { continue };
                // Many types have a member of one name. Without types, a use that may be of it is all that can be known.
                let counts =
                    |user: &User| user.is_certain() || !declaration.is_member || !file.table().has_static_types;
                found.extend(
                    views[side].users(item).filter(counts).filter_map(|it| self.holder(side, it.file, it.line())),
                );
            }
        }
        // A file that is no code has only its words.
        let spelling = hunk.declarations.iter().flat_map(|it| self.spelling(&it.name));
        found.extend(spelling.filter(|it| self.whole.files[self.hunks[*it].file].language().is_none()));
        found
    }

    /// The hunk with a line of the old version, or of the new.
    fn holder(&self, side: usize, file: &File, line: u32) -> Option<usize> {
        let has_line = |hunk: &Hunk| hunk.is_whole_file || [&hunk.old, &hunk.new][side].contains(&(line as usize - 1));
        self.hunks.iter().position(|hunk| has_line(hunk) && self.path(hunk) == file.path)
    }

    /// The hunks at the other end of a move, and those that alter a method as this one does its base or an override.
    fn counterparts(&self, own: &Declaration) -> Vec<usize> {
        let is_counterpart = |other: &Declaration| match (own.fate, other.fate) {
            _ if other.name != own.name => false,
            (Fate::Added, Fate::Removed) => true,
            (Fate::Altered, Fate::Altered) => own.is_member && other.is_member,
            _ => false,
        };
        self.spelling(&own.name).filter(|it| self.hunks[*it].declarations.iter().any(is_counterpart)).collect()
    }

    /// The pairs among the hunks of one function that are near each other, or of which one changes what the other names.
    fn edits_in(&self, function: &[usize]) -> Vec<Vec<usize>> {
        let is_near = |pair: &&[usize]| self.hunks[pair[1]].old.start < self.hunks[pair[0]].old.end + NEAR;
        let mut ties: Vec<_> = function.windows(2).filter(is_near).map(<[usize]>::to_vec).collect();
        for &number in function {
            let spelling = self.hunks[number].lone_locals.iter().flat_map(|name| self.spelling(name));
            ties.push(spelling.filter(|it| function.binary_search(it).is_ok()).chain([number]).collect());
        }
        ties
    }
}
