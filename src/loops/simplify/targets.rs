//! What an agent is pointed at next. The whole project is planned: a file is one target, and so is a group of copies.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::{Outcome, Run};
use crate::base::error::Result;
use crate::base::text::sha256;
use crate::graph::duplicates::{self, Group};
use crate::graph::index::{File, Index, query};
use crate::loops::agent;
use crate::propose::suggest::{self, Suggester};
use crate::store::change::Ignores;
use crate::store::ledger::session::Entry;

/// Larger files are no target, and callers are shown whole only while the request stays below it.
const PROMPT_BYTES: usize = 300_000;
const CALLER_LINES: usize = 100;
const DUPLICATE_GROUPS: usize = 5;
/// Beyond its dead code, a file is guessed to lose one line in so many.
const LINES_PER_SAVED_LINE: u32 = 10;

/// What the ledger holds of a target, under `targets`.
#[derive(Clone, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    /// For copies, the file of the first.
    pub target: String,
    /// Of the file as the round has left it, or of the first copy.
    pub target_sha256: String,
    pub is_copies: bool,
    /// False if refused parts are still to go back.
    pub is_finished: bool,
}

pub struct Target {
    pub record: Record,
    /// About how many lines it could save.
    pub prize: u32,
    pub is_second_try: bool,
    /// The code of the target that is repeated, each with all its places.
    pub duplicates: Vec<Group>,
    pub allowed: Vec<String>,
    /// The target first.
    pub files: Vec<(String, String)>,
    pub callers: Vec<query::Place>,
}

pub struct Chosen {
    /// No two may change the same file.
    pub targets: Vec<Target>,
    /// How many more there are.
    pub left: usize,
}

impl Record {
    pub fn all_of(entry: &Entry) -> Vec<Record> {
        if let Some(listed) = entry.more.get("targets") {
            return serde_json::from_value(listed.clone()).unwrap_or_default();
        }
        // A line of the ledger may also name one target by itself.
        let (target, target_sha256) = (entry.text("target").to_owned(), entry.text("targetSha256").to_owned());
        let is_given_up = entry.outcome == Outcome::CannotSimplify.name();
        Vec::from_iter(is_given_up.then_some(Record { target, target_sha256, is_copies: false, is_finished: true }))
    }
}

impl Target {
    fn new(path: &str, code: &str, prize: u32, copies: Option<&Group>) -> Target {
        let (target, target_sha256) = (path.to_owned(), sha256(code.as_bytes()));
        let (allowed, files, callers) = Default::default();
        Target {
            record: Record { target, target_sha256, is_copies: copies.is_some(), is_finished: false },
            prize,
            is_second_try: false,
            duplicates: copies.into_iter().cloned().collect(),
            allowed,
            files,
            callers,
        }
    }

    pub fn path(&self) -> &str {
        &self.record.target
    }

    pub fn title(&self) -> String {
        match &self.duplicates[..] {
            [group] if self.record.is_copies => {
                format!("{} copies of {}", group.places.len(), group.places[0].spelled())
            }
            _ => self.path().to_owned(),
        }
    }

    fn own_paths(&self) -> BTreeSet<String> {
        let copies = self.duplicates.iter().filter(|_| self.record.is_copies).flat_map(|group| &group.places);
        copies.map(|place| place.path.clone()).chain([self.path().to_owned()]).collect()
    }
}

/// The targets with the most to save, as many as there are jobs. One that is due a second try comes first.
pub fn choose(run: &mut Run) -> Result<Chosen> {
    let mut index = suggest::load(run.root, run.settings, run.workers);
    run.note_untracked(&index);
    let paths = index.files().map(|file| file.path.as_str());
    let sendable: HashSet<_> = agent::sendable(run.root, paths).into_iter().map(str::to_owned).collect();
    let mut ignores = Ignores::new(run.root);
    let mut is_open = |file: &File| {
        sendable.contains(&file.path)
            && suggest::is_open(file, run.settings, &mut ignores, run.root)
            && !run.is_left_alone(&file.path)
    };
    let mut open: HashSet<_> = index.files().filter(|it| is_open(it)).map(|it| it.path.clone()).collect();
    let mut all = candidates(run, &index, &open, &sendable);
    drop_finished(run, &mut all);
    all.sort_by_key(|it| Reverse((it.is_second_try, it.prize)));

    let (count, jobs) = (all.len(), if run.job.is_dry_run() { 1 } else { run.job.tester.lab.jobs });
    let mut targets = Vec::new();
    for target in all {
        let own = target.own_paths();
        if targets.len() < jobs && own.iter().all(|path| open.contains(path)) {
            open.retain(|path| !own.contains(path));
            targets.push(target);
        }
    }
    for target in &mut targets {
        let answer = query::by_file(&mut index, target.path())?;
        // A copy's file may change only if the user has not named others to work on.
        let is_on_surface = |path: &&String| run.options.surface.as_ref().is_none_or(|it| it.contains(path));
        let copies = target.duplicates.iter().flat_map(|group| &group.places).map(|place| &place.path);
        let mut allowed = vec![target.path().to_owned()];
        allowed.extend(target.own_paths().into_iter().filter(|path| path != target.path()));
        allowed.extend(copies.filter(is_on_surface).chain(&answer.files).filter(|path| open.remove(*path)).cloned());
        let mut room = PROMPT_BYTES;
        for file in allowed.iter().filter_map(|path| index.get(path)) {
            if let Some(left) = room.checked_sub(file.survey.text.len()) {
                room = left;
                target.files.push((file.path.clone(), file.survey.text.clone()));
            }
        }
        target.allowed = allowed;
        target.callers = answer.users.into_iter().filter(|it| sendable.contains(&it.path)).take(CALLER_LINES).collect();
    }
    Ok(Chosen { left: count - targets.len(), targets })
}

fn candidates(run: &Run, index: &Index, open: &HashSet<String>, sendable: &HashSet<String>) -> Vec<Target> {
    let surface = run.options.surface.as_ref();
    let is_wanted = |file: &&File| {
        open.contains(&file.path)
            && surface.is_none_or(|it| it.contains(&file.path))
            && file.survey.lines.sloc() > 0
            && file.survey.text.len() <= PROMPT_BYTES
    };
    let files: Vec<_> = index.files().filter(|file| sendable.contains(&file.path)).collect();
    let groups = duplicates::among(&files, run.settings, run.workers).groups;
    let suggester = Suggester::new(run.root, run.settings, run.workers, index, surface).without_resources();
    let (findings, mut dead) = (suggester.findings(), HashMap::new());
    for (path, lines) in findings.iter().flat_map(|it| it.lines_by_path()) {
        *dead.entry(path).or_insert(0) += lines;
    }
    let mut all = Vec::new();
    for file in index.files().filter(is_wanted) {
        let prize = dead.get(file.path.as_str()).unwrap_or(&0) + file.survey.lines.sloc() / LINES_PER_SAVED_LINE;
        let mut target = Target::new(&file.path, &file.survey.text, prize, None);
        if run.has_one_target() {
            let is_its_own = |group: &&Group| group.places.iter().any(|place| place.path == file.path);
            target.duplicates = groups.iter().filter(is_its_own).take(DUPLICATE_GROUPS).cloned().collect();
        }
        all.push(target);
    }
    for group in groups.iter().filter(|_| !run.has_one_target()) {
        let mut group = group.clone();
        group.places.retain(|place| index.get(&place.path).is_some_and(|file| is_wanted(&file)));
        if let [first, _, ..] = &group.places[..]
            && let Some(file) = index.get(&first.path)
        {
            let lines = &file.survey.lines;
            let code = &file.survey.text[lines.span(first.line).start..lines.span(first.end_line).end];
            all.push(Target::new(&first.path, code, group.saving(), Some(&group)));
        }
    }
    all
}

/// Drops the targets that this run has finished, and those that an earlier one has and that are as it left them.
fn drop_finished(run: &Run, targets: &mut Vec<Target>) {
    let mut by_path = HashMap::<_, Vec<_>>::new();
    for (number, entry) in run.session.rounds.iter().enumerate() {
        for record in Record::all_of(entry) {
            by_path.entry(record.target.clone()).or_default().push((number >= run.earlier_entries, record));
        }
    }
    targets.retain_mut(|target| {
        let own = &target.record;
        let is_same = |(is_of_this_run, it): &&(bool, Record)| {
            it.is_copies == own.is_copies
                && (it.target_sha256 == own.target_sha256 || (*is_of_this_run && !it.is_copies))
        };
        let last = by_path.get(&own.target).and_then(|records| records.iter().rfind(is_same));
        target.is_second_try = last.is_some();
        run.has_one_target() || last.is_none_or(|(_, record)| !record.is_finished)
    });
}
