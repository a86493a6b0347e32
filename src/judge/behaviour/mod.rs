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
mod compared;
mod conditions;
mod edits;
mod effort;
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
mod turns;
pub mod types;
mod values;
mod versions;
mod wording;
mod zone;

use std::collections::BTreeMap;
use std::time::Duration;

use super::reach;
use super::revision::Revision;
use crate::base::error::{Code, Refusal, Result, excerpt};
use crate::base::root::Root;
use crate::project::config::Settings;
use crate::project::packages::Project;
use crate::project::scan::Workers;
use crate::store::change::{Case, Plan};
use crate::store::scratch::Lab;
pub use compared::{Compared, Counterexample, Doubt, Finder, Level};
pub use memory::{Memory, Place};
use session::search;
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
    /// Only whether these are still there, with fewer parts. That tells which part is wrong, and vouches for none.
    Recheck(&'a Memory, &'a [Finder]),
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

impl Request<'_> {
    fn memory(&self) -> Option<&Memory> {
        match self.goal {
            Goal::First => None,
            Goal::Each(memory) | Goal::Recheck(memory, _) => Some(memory),
        }
    }

    fn part_of(&self, target: usize) -> usize {
        self.memory().map_or(0, |memory| memory.of(self, &self.targets[target]).part)
    }

    /// What the trace of an earlier comparison has shown of a target, unless that may be due to a part that has gone.
    fn known_before(&self, target: usize) -> Option<&trace::Known> {
        let known = self.memory()?.of(self, &self.targets[target]).known.as_ref()?;
        let is_there = |part: &usize| (0..self.targets.len()).any(|it| self.part_of(it) == *part);
        if known.doubted_parts.iter().all(is_there) { Some(known) } else { None }
    }

    /// Whether it needs what a finder of this kind can show.
    fn asks_for(&self, is_of_kind: fn(&Finder) -> bool) -> bool {
        match self.goal {
            Goal::First | Goal::Each(_) => true,
            Goal::Recheck(_, finders) => finders.iter().any(is_of_kind),
        }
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
    let memory = request.memory().map(|it| it.with_targets_of(request)).unwrap_or_default();
    let goal = match request.goal {
        Goal::First => Goal::First,
        Goal::Each(_) => Goal::Each(&memory),
        Goal::Recheck(_, finders) => Goal::Recheck(&memory, finders),
    };
    trace_and_search(&Request { goal, ..*request }, lab)
}

fn trace_and_search(request: &Request, lab: &mut Lab) -> Result<Comparison> {
    let mut comparison = untried(request);
    if let Goal::Recheck(..) = request.goal {
        if request.asks_for(|it| matches!(it, Finder::Trace | Finder::Replay)) {
            trace_all(request, lab, &mut comparison)?;
        }
        search(request, lab, &mut comparison)?;
        return Ok(comparison);
    }
    // In a sift the search comes first: it runs no test, and each wrong part that it finds would disturb the trace.
    let is_sift = matches!(request.goal, Goal::Each(_));
    if is_sift {
        search(request, lab, &mut comparison)?;
    }
    if !comparison.differences.is_empty() {
        for number in 0..request.targets.len() {
            let known = request.known_before(number).cloned();
            let was_traced = known.is_some();
            conclude(request, number, known, &mut comparison);
            comparison.functions[number].is_settled &= was_traced;
        }
        return Ok(comparison);
    }
    let mut traced = trace_all(request, lab, &mut comparison)?;
    let wants_more = remember(request, &traced, &mut comparison.memory);
    if (!is_sift || wants_more) && !request.is_done_with(&comparison.differences) {
        comparison.functions = untried(request).functions;
        search(request, lab, &mut comparison)?;
    }
    for number in 0..request.targets.len() {
        conclude(request, number, traced.remove(&number), &mut comparison);
    }
    Ok(comparison)
}

/// Notes what the trace has shown. Returns whether some part needs a longer search than it was given.
fn remember(request: &Request, traced: &BTreeMap<usize, trace::Known>, memory: &mut Memory) -> bool {
    let parts = effort::parts(request, memory, &Vec::from_iter(request.targets.iter().enumerate()));
    let before: Vec<_> = parts.iter().map(|it| it.divisor(request, memory)).collect();
    for (number, target) in request.targets.iter().enumerate() {
        let (remembered, known) = (memory.of_mut(request, target), traced.get(&number));
        remembered.divisor = Some(effort::search_divisor(request, target, known));
        if let Some(known) = known.filter(|it| !it.is_masked) {
            remembered.known = Some(known.clone());
        }
    }
    parts.iter().zip(before).any(|(part, before)| part.divisor(request, memory) < before)
}

/// Gives a target its level, from what the search has noted and what the tests have shown.
fn conclude(request: &Request, number: usize, known: Option<trace::Known>, comparison: &mut Comparison) {
    let target = &request.targets[number];
    let revision = &request.revisions[target.revision];
    let (function, hits) = (&mut comparison.functions[number], &mut comparison.hits[target.revision]);
    let ran = reach::spread(revision.old.survey(), &hits[0]);
    let mut is_searched = function.inputs > 0 && target.sites.iter().all(|site| ran[*site]);
    function.level = if function.inputs > 0 { Level::Replayed } else { Level::Unobserved };
    if let Some(lack) = function.undecided_operand.take().filter(|_| is_searched) {
        (function.level, is_searched) = (Level::Unobserved, false);
        function.add_note(&lack);
    }
    function.part = request.part_of(number);
    if let Some(known) = known {
        function.add_trace(known, is_searched, hits);
    }
    if is_searched && !function.is_suspect {
        // The search has overruled the doubt, so there is no need to replay it in full once its cause has gone.
        if let Some(known) = &mut comparison.memory.of_mut(request, target).known {
            known.doubted_parts.clear();
        }
    }
    if function.level > Level::Unobserved && patterns::is_altered(target, revision) {
        function.level = Level::Unobserved;
        function.add_note("a regular expression has changed, and no input has told the two apart");
    }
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

fn untried(request: &Request) -> Comparison {
    let untried = |target: &Target| {
        Compared::new(
            &target.name,
            &request.revisions[target.revision],
            target.spans.each_ref().map(|spans| spans.first()),
        )
    };
    let functions = request.targets.iter().map(untried).collect();
    let memory = request.memory().cloned().unwrap_or_default();
    Comparison { functions, memory, ..Comparison::none(request.revisions.len()) }
}
