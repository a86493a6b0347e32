//! Asks whether new code does what the old did, by running both.
//!
//! `trace` comes first: it watches the changed functions inside the project's tests, and replays what it saw. It cannot
//! see untested code of a compiled language, nor a mistake that only a new sequence of calls brings out, so a search follows.
//!
//! An input of the search is a `Program` of calls to the public interface. The first ones come from the tests. The `Search`
//! varies those that reach the change, and keeps what takes a new path through it. Each version runs in a sandboxed
//! `Executor`, and the `Judge` tells a real difference from noise. A language's `Harness` builds the executors.

pub mod carve;
pub mod catalogue;
mod edits;
mod executor;
pub mod harness;
mod harnesses;
mod judge;
mod literals;
mod memory;
mod patterns;
mod print;
pub mod program;
mod scalars;
mod search;
mod session;
mod sources;
mod suspects;
pub mod targets;
mod trace;
pub mod types;
mod values;
mod versions;

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::time::Duration;

use serde::Serialize;

use super::reach;
use super::revision::{Revision, Side};
use crate::base::error::{Code, Refusal, Result, excerpt};
use crate::base::root::Root;
use crate::project::config::Settings;
use crate::project::packages::Project;
use crate::project::scan::Workers;
use crate::store::change::{Case, Plan};
use crate::store::scratch::Lab;
use crate::syntax::survey::Span;
pub use memory::Memory;
use session::Session;
use suspects::Differences;
pub use suspects::Suspects;
use targets::Target;

/// Which differences a comparison looks for.
#[derive(Clone, Copy)]
pub enum Goal<'a> {
    /// One is enough to refuse the change.
    First,
    /// One for each wrong function, as the parts of the change are kept one by one.
    Each(&'a Memory),
}

#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub root: &'a Root,
    pub settings: &'a Settings,
    pub workers: &'a Workers,
    pub project: &'a Project,
    /// The checkout may hold either version of its files.
    pub plan: &'a Plan,
    pub revisions: &'a [Revision],
    pub targets: &'a [Target],
    pub cases: &'a [Case],
    pub goal: Goal<'a>,
    /// The validation command, or nothing.
    pub command: &'a str,
    /// The time limit for it, and for a build.
    pub limit: Duration,
    pub search_inputs: usize,
    pub search_time: Duration,
    pub notify: &'a dyn Fn(&str),
}

/// How much is known of a changed function.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// Nothing is known.
    Unobserved,
    /// It is the same in all that it did while the tests ran.
    Traced,
    /// It is the same on the tests' inputs and on varied ones.
    Replayed,
    /// It is the same by a rule.
    Proven,
}

/// What has been compared of one changed function.
#[derive(Clone, Debug, Serialize, schemars::JsonSchema)]
pub struct Compared {
    pub function: String,
    pub path: String,
    /// In the new version, if that has it.
    pub line: u32,
    pub level: Level,
    /// A proof has made inputs needless.
    #[serde(rename = "proven")]
    pub is_proven: bool,
    /// How many inputs have run it, with the same results.
    pub inputs: usize,
    /// How many of those were made up.
    pub varied: usize,
    /// It is proven, or inputs have run all of it that has changed.
    #[serde(rename = "observed")]
    pub is_observed: bool,
    /// The time limit ended the search, so another machine may find more.
    #[serde(rename = "cutShort", skip_serializing_if = "std::ops::Not::not")]
    pub is_cut_short: bool,
    /// What could not be observed.
    pub note: String,
    /// Its lines in the old version, if that has it.
    #[serde(skip)]
    pub old_lines: Option<RangeInclusive<u32>>,
    /// The two versions differ on a value that can probably turn up.
    #[serde(skip)]
    pub is_suspect: bool,
    /// How many changed functions ran in the call that raised a doubt about it. Any of them may be the cause.
    #[serde(skip)]
    pub sharers: usize,
}

#[derive(Clone, Debug, Serialize, schemars::JsonSchema)]
pub struct Counterexample {
    pub function: String,
    /// Calls, in the language of the code.
    pub input: String,
    pub old: String,
    pub new: String,
    /// The same calls as a test that expects what the old code did, where they can be written out. If they come from one of
    /// the project's tests, a comment names that.
    pub test: String,
    /// The name of that test.
    #[serde(rename = "fromTest", skip_serializing_if = "Option::is_none")]
    pub from_test: Option<String>,
    /// It shows only if an outgoing call fails, or answers otherwise than it did in that test.
    #[serde(rename = "madeUpAnswer", skip_serializing_if = "std::ops::Not::not")]
    pub needs_made_up_answer: bool,
}

pub struct Comparison {
    /// One for each target.
    pub functions: Vec<Compared>,
    differences: Differences<Counterexample>,
    /// For each revision, the sites that compared inputs have run in the old version and in the new.
    pub hits: Vec<[Vec<usize>; 2]>,
    pub test_runs: u32,
    /// All the tests have run on the new code, with probes in it, and have passed.
    pub have_tests_passed: bool,
    /// That of the goal, with what this comparison has done.
    pub memory: Memory,
}

impl Comparison {
    /// Nothing has been run in any of so many revisions.
    pub fn none(revisions: usize) -> Comparison {
        Comparison {
            functions: Vec::new(),
            differences: Differences::default(),
            hits: vec![Default::default(); revisions],
            test_runs: 0,
            have_tests_passed: false,
            memory: Memory::default(),
        }
    }

    pub fn counterexamples(&self) -> &[(Suspects, Counterexample)] {
        &self.differences.all
    }

    pub fn counterexample(&self) -> Option<&Counterexample> {
        self.counterexamples().first().map(|(_, it)| it)
    }
}

impl Compared {
    /// `spans` are where it is in the old version and in the new.
    pub fn new(function: &str, revision: &Revision, spans: [Option<&Span>; 2]) -> Compared {
        let line = |side: &Side, span: Option<&Span>| span.map(|span| side.file.line(span.start));
        Compared {
            function: function.to_owned(),
            path: revision.old.file.path.clone(),
            line: line(&revision.new, spans[1]).or(line(&revision.old, spans[0])).unwrap_or(1),
            level: Level::Unobserved,
            is_proven: false,
            inputs: 0,
            varied: 0,
            is_observed: false,
            is_cut_short: false,
            note: String::new(),
            is_suspect: false,
            sharers: 0,
            old_lines: spans[0].map(|span| revision.old.file.line(span.start)..=revision.old.file.line(span.end - 1)),
        }
    }

    /// Its file and its old lines.
    pub fn fault(&self) -> Option<(String, RangeInclusive<u32>)> {
        Some((self.path.clone(), self.old_lines.clone()?))
    }

    fn take(&mut self, tally: &search::Tally) {
        (self.inputs, self.varied) = (tally.inputs, tally.varied);
        if tally.is_unsteady {
            self.add_note("some of what it does differs from run to run, and was left out");
        }
    }

    /// Adds what the tests have shown to what the search has. `is_searched` says that this ran all that has changed.
    fn add_trace(&mut self, known: trace::Known, is_searched: bool, hits: &mut [Vec<usize>; 2]) {
        let is_vouched_for = known.level > Level::Unobserved;
        if is_vouched_for && !is_searched {
            (self.level, self.note, self.is_cut_short) = (known.level, String::new(), false);
        } else if known.is_suspect {
            self.level = Level::Unobserved;
        }
        if is_vouched_for {
            hits.iter_mut().zip(known.sites).for_each(|(all, own)| all.extend(own));
        }
        if let Some(note) = known.note.filter(|_| known.is_suspect || !is_searched) {
            let searched = std::mem::replace(&mut self.note, note);
            if !searched.is_empty() && !known.is_suspect {
                self.add_note(&searched);
            }
        }
        (self.is_suspect, self.sharers) = (known.is_suspect, known.sharers);
        self.inputs += known.inputs;
        self.varied += known.varied;
        self.is_cut_short |= known.is_cut_short;
    }

    pub fn add_note(&mut self, note: &str) {
        self.note = if self.note.is_empty() { note.to_owned() } else { format!("{}; {note}", self.note) };
    }
}

impl Request<'_> {
    /// With the search that the least known of its targets needs. A sift shortens that of each by itself.
    fn shortened(&self, divisors: &[u32]) -> Self {
        if let Goal::Each(_) = self.goal {
            return *self;
        }
        let divisor = divisors.iter().copied().min().unwrap_or(1);
        log::debug!("the search gets 1/{divisor} of its inputs");
        let search_inputs = self.search_inputs.div_ceil(divisor as usize);
        Request { search_inputs, search_time: self.search_time / divisor, ..*self }
    }

    fn is_done_with<T>(&self, differences: &Differences<T>) -> bool {
        matches!(self.goal, Goal::First) && !differences.is_empty()
    }
}

pub fn compare(request: &Request, lab: &mut Lab) -> Result<Comparison> {
    if let Some(case) = request.cases.iter().find(|case| !request.project.exists(&case.path)) {
        let message = format!(
            "not a valid proposal: a case has the path {:?}, which is no file of the project",
            excerpt(&case.path, 200)
        );
        return Err(Refusal::new(
            Code::ProposalInvalid,
            message,
            "Name a source file that is there before the change, from the root.",
        ));
    }
    let mut comparison = untried(request);
    // Once the tests have shown what they can, the search is the cheaper way to the next wrong part.
    let was_traced = request.targets.iter().all(|it| comparison.memory.divisor(request, it).is_some());
    if was_traced {
        search(request, lab, &mut comparison)?;
    }
    let mut traced = BTreeMap::new();
    if comparison.differences.is_empty() {
        traced = trace_all(request, lab, &mut comparison)?;
    }
    if !was_traced && !request.is_done_with(&comparison.differences) {
        let divisors: Vec<_> = (0..request.targets.len()).map(|it| search_divisor(request, traced.get(&it))).collect();
        for (target, divisor) in request.targets.iter().zip(&divisors) {
            comparison.memory.set_divisor(request, target, *divisor);
        }
        search(&request.shortened(&divisors), lab, &mut comparison)?;
    }
    for (number, target) in request.targets.iter().enumerate() {
        let (function, hits) = (&mut comparison.functions[number], &mut comparison.hits[target.revision]);
        let ran = reach::spread(request.revisions[target.revision].old.survey(), &hits[0]);
        let is_searched = function.inputs > 0 && target.sites.iter().all(|site| ran[*site]);
        function.level = if function.inputs > 0 { Level::Replayed } else { Level::Unobserved };
        if let Some(known) = traced.remove(&number) {
            if known.is_replayed_in_full {
                comparison.memory.add_replayed(request, target);
            }
            function.add_trace(known, is_searched, hits);
        }
        if function.level > Level::Unobserved && patterns::is_altered(target, &request.revisions[target.revision]) {
            function.level = Level::Unobserved;
            function.add_note("a regular expression has changed, and no input has told the two apart");
        }
    }
    Ok(comparison)
}

/// By the number of each target, what the tests have shown of it.
fn trace_all(request: &Request, lab: &mut Lab, comparison: &mut Comparison) -> Result<BTreeMap<usize, trace::Known>> {
    let mut languages: Vec<_> =
        request.targets.iter().filter_map(|it| request.revisions[it.revision].old.file.family()).collect();
    languages.sort_by_key(|it| it.name());
    languages.dedup();
    let mut traced = BTreeMap::new();
    for language in languages {
        let found = trace::trace(request, language, lab)?;
        traced.extend(found.functions);
        comparison.test_runs += found.test_runs;
        comparison.have_tests_passed |= found.have_tests_passed;
        comparison.differences.all.extend(found.counterexamples);
        if request.is_done_with(&comparison.differences) {
            break;
        }
    }
    Ok(traced)
}

/// The more the tests and the replay have shown of a function, the less is left for a search.
fn search_divisor(request: &Request, known: Option<&trace::Known>) -> u32 {
    match known {
        _ if !request.cases.is_empty() => 1,
        Some(known) if known.level == Level::Replayed || known.is_suspect => 8,
        Some(known) if known.level == Level::Traced || known.varied > 0 || known.sharers > 0 => 3,
        _ => 1,
    }
}

fn untried(request: &Request) -> Comparison {
    let untried = |target: &Target| {
        Compared::new(
            &target.name,
            &request.revisions[target.revision],
            target.spans.each_ref().map(|spans| spans.first()),
        )
    };
    let functions = request.targets.iter().map(untried).collect();
    let memory = if let Goal::Each(memory) = request.goal { memory.clone() } else { Memory::default() };
    Comparison { functions, memory, ..Comparison::none(request.revisions.len()) }
}

/// Calls the public interface with inputs of its own.
fn search(request: &Request, lab: &mut Lab, comparison: &mut Comparison) -> Result<()> {
    let without_cases = Request { cases: &[], ..*request };
    for session in sessions(request) {
        let mut notes = Vec::new();
        let mut outcome = session.compare(lab, comparison)?;
        let has_run =
            |comparison: &Comparison| session.targets.iter().any(|(index, _)| comparison.functions[*index].inputs > 0);
        if let Some(cause) = outcome.as_ref().err().filter(|_| !request.cases.is_empty() && !has_run(comparison)) {
            notes.push(format!("the cases were left out, as with them {cause}"));
            let plain = Session {
                request: &without_cases,
                folder: session.folder.clone(),
                targets: session.targets.clone(),
                ..session
            };
            outcome = plain.compare(lab, comparison)?;
        }
        if request.is_done_with(&comparison.differences) {
            break;
        }
        notes.extend(outcome.clone().err());
        for note in &notes {
            log::debug!("the search has stopped: {note}");
        }
        for (index, _) in &session.targets {
            let function = &mut comparison.functions[*index];
            for note in &notes {
                function.add_note(note);
            }
            if function.inputs == 0 && outcome.is_ok() {
                function.add_note("no input was found that runs it");
            }
        }
    }
    Ok(())
}

/// One for each unit that holds a target.
fn sessions<'a>(request: &'a Request<'a>) -> Vec<Session<'a>> {
    let mut sessions: Vec<Session> = Vec::new();
    for (index, target) in request.targets.iter().enumerate() {
        let file = &request.revisions[target.revision].old.file;
        let Some((language, harness)) = file.family().and_then(|it| Some((it, harnesses::of(it)?))) else {
            continue;
        };
        let folder = harness.package_folder(request.project, &file.path);
        match sessions.iter_mut().find(|it| it.language == language && it.folder == folder) {
            Some(session) => session.targets.push((index, target)),
            None => sessions.push(Session { request, language, harness, folder, targets: vec![(index, target)] }),
        }
    }
    sessions
}
