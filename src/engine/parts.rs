//! Cuts a change into the smallest parts that stand alone: a new helper goes with its callers, a removal with its uses.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ops::{Range, RangeInclusive};
use std::time::{Duration, Instant};

use super::references::References;
use crate::base::diff::{self, Algorithm, DiffTag};
use crate::base::paths;
use crate::graph::index::{File, Item, User};
use crate::store::change::{FileChange, Plan};
use crate::syntax::survey::{Kind, Level};
use crate::syntax::surveyor::words;

/// After this the hunks of a file are coarser.
const DIFF_TIME: Duration = Duration::from_secs(5);

/// Lines of a file that give way to others, counted from 0. For a file that cannot be cut, all of it.
struct Hunk {
    file: usize,
    old: Range<usize>,
    new: Range<usize>,
    is_whole_file: bool,
    /// The functions, types and variables that it touches.
    holders: BTreeSet<String>,
    /// The words of its old lines and of its new ones.
    words: HashSet<String>,
    /// The names that mean something else with it than without: added, removed, or declared otherwise.
    redefined: BTreeSet<String>,
    /// The members that come or go with it, by their qualified names. Many types have one of the same name.
    lone_members: BTreeSet<String>,
    /// Those of its words that its file defines for itself, and had before the change.
    own_names: HashSet<String>,
    role: Role,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Code,
    /// It is needed as soon as one of its users is there. So it does not tie them together.
    AddsImports,
    /// It is possible only once all of its users are there.
    RemovesImports,
}

/// Some hunks, by their numbers.
pub type Part = BTreeSet<usize>;

pub struct Parts<'p> {
    whole: &'p Plan,
    hunks: Vec<Hunk>,
    /// For the hunks of imports, those that use their names.
    users: BTreeMap<usize, Vec<usize>>,
    pub all: Vec<Part>,
}

fn lines(bytes: &Option<Vec<u8>>) -> Vec<&[u8]> {
    bytes.as_deref().unwrap_or_default().split_inclusive(|byte| *byte == b'\n').collect()
}

/// The definitions that these lines touch, and that hold no others but local ones.
fn definitions<'f>(file: &'f File, lines: &Range<usize>) -> Vec<Item<'f>> {
    let touches = |item: &Item| {
        let (first, last) = (
            file.line(item.group.start.min(item.extent.start)) as usize - 1,
            file.line(item.extent.end.max(item.group.end).max(1) - 1) as usize,
        );
        // An insertion touches only what it is strictly within.
        first < lines.end && lines.start < last && (!lines.is_empty() || first < lines.start)
    };
    let is_own = |item: &Item| {
        let is_container =
            matches!(item.kind, Kind::Type | Kind::Extension | Kind::Module) && item.extent.len() > item.name.len();
        !is_container || lines.contains(&(item.line() as usize - 1))
    };
    file.items()
        .filter(|it| it.level != Level::Local && it.kind != Kind::Parameter && touches(it) && is_own(it))
        .collect()
}

/// The local names that these lines define on one side only. In a function without a name, nothing else ties their users to them.
fn changed_locals(files: &[Option<File>; 2], lines: [&Range<usize>; 2]) -> Vec<String> {
    let [old, new] = [0, 1].map(|side| {
        let locals = files[side].iter().flat_map(File::items).filter(|it| it.level == Level::Local);
        let here = locals.filter(|it| it.kind != Kind::Parameter && lines[side].contains(&(it.line() as usize - 1)));
        here.map(|it| it.name.clone()).collect::<BTreeSet<_>>()
    });
    old.symmetric_difference(&new).cloned().collect()
}

/// What others rely on: a function's head, and all of anything else.
fn declaration(item: Item<'_>) -> Vec<&str> {
    let survey = &item.file.survey;
    let body = survey
        .sites
        .iter()
        .map(|it| it.span.start)
        .filter(|start| item.kind == Kind::Function && item.at < *start)
        .min();
    let end = if item.kind == Kind::Type { item.at } else { body.unwrap_or(usize::MAX).min(item.extent.end) };
    survey.tokens_in(&(item.extent.start..end)).map(|token| survey.token(token)).collect()
}

fn hunks_of(number: usize, change: &FileChange) -> Vec<Hunk> {
    let (old_lines, new_lines) = (lines(&change.before), lines(&change.after));
    // In UTF-16, a byte that looks like a line end may be none.
    let can_cut = [&change.before, &change.after].iter().all(|it| it.as_ref().is_some_and(|bytes| !bytes.contains(&0)));
    let mut ranges = vec![(0..old_lines.len(), 0..new_lines.len())];
    if can_cut {
        let operations = diff::align(Algorithm::Patience, &old_lines, &new_lines, Instant::now() + DIFF_TIME);
        let runs = operations.chunk_by(|a, b| a.tag() != DiffTag::Equal && b.tag() != DiffTag::Equal);
        let span = |run: &[diff::DiffOp], of: fn(&diff::DiffOp) -> Range<usize>| {
            let start = run.iter().map(of).map(|it| it.start).min().unwrap_or(0);
            start..start + run.iter().map(|it| of(it).len()).sum::<usize>()
        };
        let changed = runs.filter(|run| run[0].tag() != DiffTag::Equal);
        ranges = changed.map(|run| (span(run, diff::DiffOp::old_range), span(run, diff::DiffOp::new_range))).collect();
    }
    let files = [&change.before, &change.after]
        .map(|it| File::new(&change.path, change.language(), it.as_deref().unwrap_or_default()));
    let declared = files.each_ref().map(|file| {
        let items =
            file.iter().flat_map(File::items).filter(|it| it.level != Level::Local && it.kind != Kind::Parameter);
        items.map(|it| (it.key(), declaration(it))).collect::<HashMap<_, _>>()
    });
    let is_own = |it: &Item| it.level == Level::Module && it.kind != Kind::Import && !it.ambient;
    let top_names: HashSet<_> =
        files[0].iter().flat_map(File::items).filter(is_own).map(|it| it.get().name.as_str()).collect();
    let mut hunks = Vec::new();
    for (old, new) in ranges {
        let (holders, words_of_lines, redefined) = Default::default();
        let mut hunk = Hunk {
            file: number,
            old,
            new,
            is_whole_file: !can_cut,
            holders,
            words: words_of_lines,
            redefined,
            lone_members: BTreeSet::new(),
            own_names: HashSet::new(),
            role: Role::Code,
        };
        let mut import_sides = Vec::new();
        for (side, range) in [hunk.old.clone(), hunk.new.clone()].iter().enumerate() {
            let Some(file) = &files[side] else { continue };
            let text = file.survey.text.split_inclusive('\n').skip(range.start).take(if can_cut {
                range.len()
            } else {
                usize::MAX
            });
            hunk.words.extend(text.flat_map(words).map(|(_, word)| word.to_owned()));
            for item in definitions(file, range) {
                if item.kind != Kind::Import {
                    hunk.holders.insert(item.qualified());
                }
                if item.owner().is_some() && !declared[1 - side].contains_key(&item.key()) {
                    hunk.lone_members.insert(item.qualified());
                } else if declared[1 - side].get(&item.key()) != declared[side].get(&item.key()) {
                    hunk.redefined.insert(item.name.clone());
                    import_sides.extend((item.kind == Kind::Import).then_some(side));
                }
            }
        }
        if hunk.holders.is_empty() {
            hunk.redefined.extend(changed_locals(&files, [&hunk.old, &hunk.new]));
        }
        hunk.own_names = hunk.words.iter().filter(|word| top_names.contains(word.as_str())).cloned().collect();
        if !can_cut {
            // Whoever imports a file that comes or goes spells its name.
            hunk.redefined.insert(paths::stem(&change.path).to_owned());
        } else if hunk.holders.is_empty()
            && !import_sides.is_empty()
            && import_sides.iter().all(|it| *it == import_sides[0])
        {
            hunk.role = if import_sides[0] == 0 { Role::RemovesImports } else { Role::AddsImports };
        }
        hunks.push(hunk);
    }
    hunks
}

/// For each member that comes or goes, the numbers of its hunk and of those that use it.
fn member_ties(whole: &Plan, hunks: &[Hunk], references: &References) -> Vec<Vec<usize>> {
    let (mut ties, views) = (Vec::new(), [references.before(), references.after()]);
    for (number, hunk) in hunks.iter().enumerate().filter(|(_, it)| !it.lone_members.is_empty()) {
        let path = &whole.files[hunk.file].path;
        let Some(revision) = references.revisions.iter().find(|it| it.old.file.path == *path) else { continue };
        let mut tie = vec![number];
        for (side, (file, view)) in [&revision.old.file, &revision.new.file].into_iter().zip(&views).enumerate() {
            let members = file.items().filter(|it| hunk.lone_members.contains(&it.qualified()));
            // Without types, a use that may be of it is all that can be known.
            let counts = |user: &User| user.is_certain() || !file.table().has_static_types;
            for user in members.flat_map(|it| view.users(it)).filter(counts) {
                let holds_it = |other: &Hunk| {
                    let lines = [&other.old, &other.new][side];
                    whole.files[other.file].path == user.file.path && lines.contains(&(user.line() as usize - 1))
                };
                tie.extend(hunks.iter().position(holds_it));
            }
        }
        ties.push(tie);
    }
    ties
}

impl<'p> Parts<'p> {
    pub fn of(whole: &'p Plan, references: &References) -> Parts<'p> {
        let changed = whole.files.iter().enumerate().filter(|(_, it)| it.before != it.after);
        let hunks: Vec<_> = changed.flat_map(|(number, file)| hunks_of(number, file)).collect();
        let (mut by_word, mut by_holder) = (HashMap::<&str, Vec<usize>>::new(), HashMap::<_, Vec<usize>>::new());
        for (number, hunk) in hunks.iter().enumerate() {
            hunk.words.iter().for_each(|word| by_word.entry(word).or_default().push(number));
            hunk.holders.iter().for_each(|holder| by_holder.entry((hunk.file, holder)).or_default().push(number));
        }
        let (mut ties, mut users) = (Vec::from_iter(by_holder.into_values()), BTreeMap::new());
        for (number, hunk) in hunks.iter().enumerate() {
            let mut naming = Vec::new();
            for name in &hunk.redefined {
                let is_namesake = |other: &Hunk| {
                    other.file != hunk.file && other.own_names.contains(name) && hunk.own_names.contains(name)
                };
                naming.extend(by_word.get(name.as_str()).into_iter().flatten().filter(|it| !is_namesake(&hunks[**it])));
            }
            // An import binds its name only in its own file.
            let is_local = hunk.holders.is_empty() && !hunk.is_whole_file;
            let naming: Vec<_> = naming
                .into_iter()
                .filter(|it: &usize| *it != number && (!is_local || hunks[*it].file == hunk.file))
                .collect();
            if hunk.role == Role::Code {
                ties.push([vec![number], naming].concat());
            } else {
                users.insert(number, naming.into_iter().filter(|it| hunks[*it].role == Role::Code).collect::<Vec<_>>());
            }
        }
        ties.extend(member_ties(whole, &hunks, references));
        users.retain(|_, it| !it.is_empty());
        // A rename is one step, with its file's mode.
        let renamed = |hunk: &Hunk| whole.inherited.contains_key(&whole.files[hunk.file].path);
        for (number, hunk) in hunks.iter().enumerate().filter(|(_, it)| renamed(it)) {
            let is_origin = |other: &usize| {
                whole.files[hunks[*other].file].after.is_none() && !hunks[*other].holders.is_disjoint(&hunk.holders)
            };
            ties.push((0..hunks.len()).filter(is_origin).chain([number]).collect());
        }
        let mut all: Vec<_> =
            (0..hunks.len()).filter(|it| !users.contains_key(it)).map(|it| Part::from([it])).collect();
        for tie in ties {
            join(&mut all, |part| tie.iter().any(|it| part.contains(it)));
        }
        Parts { whole, hunks, users, all }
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

    /// Whether it changes any of these lines of a file's old version.
    pub fn touches(&self, part: &Part, path: &str, lines: &RangeInclusive<u32>) -> bool {
        let is_there = |hunk: &Hunk| {
            hunk.old.start < *lines.end() as usize + usize::from(hunk.old.is_empty())
                && *lines.start() as usize <= hunk.old.end
        };
        part.iter().map(|it| &self.hunks[*it]).any(|hunk| self.whole.files[hunk.file].path == path && is_there(hunk))
    }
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
