//! Cuts the change of one file into hunks, and reads what each defines and names.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;
use std::time::{Duration, Instant};

use crate::base::diff::{self, Algorithm, DiffTag};
use crate::graph::index::{File, Item};
use crate::store::change::FileChange;
use crate::syntax::survey::{Kind, Level};
use crate::syntax::surveyor::words;

/// After this the hunks of a file are coarser.
const DIFF_TIME: Duration = Duration::from_secs(5);

/// Lines of a file that give way to others, counted from 0. For a file that cannot be cut, all of it.
#[derive(Default)]
pub struct Hunk {
    pub file: usize,
    pub old: Range<usize>,
    pub new: Range<usize>,
    pub is_whole_file: bool,
    /// The functions, types and variables that it touches.
    pub holders: BTreeSet<String>,
    /// The words of its old lines and of its new ones.
    pub words: HashSet<String>,
    /// The definitions that mean something else with it than without.
    pub declarations: Vec<Declaration>,
    /// Likewise the names that hold only in its own file: imports, and the variables of a function without a name.
    pub bindings: BTreeSet<String>,
    /// The local variables that only its old lines name, or only its new ones.
    pub lone_locals: BTreeSet<String>,
    pub role: Role,
}

pub struct Declaration {
    /// As `Cart.total`.
    pub qualified: String,
    pub name: String,
    pub is_member: bool,
    pub fate: Fate,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Fate {
    Removed,
    Added,
    Altered,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Role {
    #[default]
    Code,
    /// It is needed as soon as one of its users is there. So it does not tie them together.
    AddsImports,
    /// It is possible only once all of its users are there.
    RemovesImports,
}

pub fn lines(bytes: &Option<Vec<u8>>) -> Vec<&[u8]> {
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

/// Whether the words before a variable's first site say that it is given a function, as in `const total = (cart) => {`.
fn is_given_a_function(head: &[&str]) -> bool {
    let value = head.iter().position(|word| *word == "=").map_or(&[][..], |at| &head[at + 1..]);
    match value {
        ["function" | "lambda", ..] | ["async", "function", ..] | [_, "=>", ..] => true,
        ["(" | "<" | "async", ..] => value.contains(&"=>"),
        _ => false,
    }
}

/// What others rely on: a function's head, and all of anything else.
fn declaration(item: Item<'_>) -> Vec<&str> {
    let survey = &item.file.survey;
    let up_to = |end: usize| survey.tokens_in(&(item.extent.start..end)).map(|it| survey.token(it)).collect::<Vec<_>>();
    let body = survey.sites.iter().map(|it| it.span.start).filter(|start| item.at < *start).min();
    let head = up_to(body.unwrap_or(usize::MAX).min(item.extent.end));
    match item.kind {
        Kind::Type => up_to(item.at),
        Kind::Function => head,
        Kind::Variable if is_given_a_function(&head) => head,
        _ => up_to(item.extent.end),
    }
}

/// For each hunk, its old lines and its new ones.
fn ranges(change: &FileChange) -> Vec<(Range<usize>, Range<usize>)> {
    let (old, new) = (lines(&change.before), lines(&change.after));
    let operations = diff::align(Algorithm::Patience, &old, &new, Instant::now() + DIFF_TIME);
    let runs = operations.chunk_by(|a, b| a.tag() != DiffTag::Equal && b.tag() != DiffTag::Equal);
    let span = |run: &[diff::DiffOp], of: fn(&diff::DiffOp) -> Range<usize>| {
        let start = run.iter().map(of).map(|it| it.start).min().unwrap_or(0);
        start..start + run.iter().map(|it| of(it).len()).sum::<usize>()
    };
    let changed = runs.filter(|run| run[0].tag() != DiffTag::Equal);
    changed.map(|run| (span(run, diff::DiffOp::old_range), span(run, diff::DiffOp::new_range))).collect()
}

/// Both versions of a file, as far as they are there.
struct Versions<'f> {
    files: &'f [Option<File>; 2],
    /// By the key of each definition that is not local, what others rely on.
    declared: [HashMap<String, Vec<&'f str>>; 2],
    locals: HashSet<&'f str>,
}

impl<'f> Versions<'f> {
    fn new(files: &'f [Option<File>; 2]) -> Versions<'f> {
        let is_local = |it: &Item| it.level == Level::Local || it.kind == Kind::Parameter;
        let declared = files.each_ref().map(|file| {
            let items = file.iter().flat_map(File::items).filter(|it| !is_local(it));
            items.map(|it| (it.key(), declaration(it))).collect()
        });
        let locals = files.iter().flatten().flat_map(File::items).filter(is_local).map(|it| it.get().name.as_str());
        Versions { files, declared, locals: locals.collect() }
    }

    /// Fills in a hunk that has only its place.
    fn read(&self, hunk: &mut Hunk) {
        let (mut import_sides, mut spelled) = (BTreeSet::new(), [HashSet::new(), HashSet::new()]);
        for (side, range) in [hunk.old.clone(), hunk.new.clone()].iter().enumerate() {
            let Some(file) = &self.files[side] else { continue };
            let count = if hunk.is_whole_file { usize::MAX } else { range.len() };
            let text = file.survey.text.split_inclusive('\n').skip(range.start).take(count);
            spelled[side].extend(text.flat_map(words).map(|(_, word)| word));
            for item in definitions(file, range) {
                let fate = match self.declared[1 - side].get(&item.key()) {
                    None => Some([Fate::Removed, Fate::Added][side]),
                    other if other != self.declared[side].get(&item.key()) => Some(Fate::Altered),
                    _ => None,
                };
                if item.kind != Kind::Import {
                    hunk.holders.insert(item.qualified());
                    let (qualified, name, is_member) = (item.qualified(), item.name.clone(), item.owner().is_some());
                    hunk.declarations.extend(fate.map(|fate| Declaration { qualified, name, is_member, fate }));
                } else if fate.is_some() {
                    hunk.bindings.insert(item.name.clone());
                    import_sides.insert(side);
                }
            }
        }
        let lone_words = spelled[0].symmetric_difference(&spelled[1]);
        hunk.lone_locals = lone_words.filter(|it| self.locals.contains(*it)).map(|it| (*it).to_owned()).collect();
        hunk.words = spelled.into_iter().flatten().map(str::to_owned).collect();
        if !hunk.holders.is_empty() {
            return;
        }
        hunk.bindings.extend(changed_locals(self.files, [&hunk.old, &hunk.new]));
        match Vec::from_iter(import_sides)[..] {
            [0] if !hunk.is_whole_file => hunk.role = Role::RemovesImports,
            [1] if !hunk.is_whole_file => hunk.role = Role::AddsImports,
            _ => {}
        }
    }
}

/// `file` is the number of the change in its plan.
pub fn of(file: usize, change: &FileChange) -> Vec<Hunk> {
    // In UTF-16, a byte that looks like a line end may be none.
    let can_cut = [&change.before, &change.after].iter().all(|it| it.as_ref().is_some_and(|bytes| !bytes.contains(&0)));
    let whole = (0..lines(&change.before).len(), 0..lines(&change.after).len());
    let files = [&change.before, &change.after]
        .map(|it| File::new(&change.path, change.language(), it.as_deref().unwrap_or_default()));
    let versions = Versions::new(&files);
    let mut hunks = Vec::new();
    for (old, new) in if can_cut { ranges(change) } else { vec![whole] } {
        let mut hunk = Hunk { file, old, new, is_whole_file: !can_cut, ..Hunk::default() };
        versions.read(&mut hunk);
        hunks.push(hunk);
    }
    hunks
}
