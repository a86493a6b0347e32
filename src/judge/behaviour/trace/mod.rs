//! Watches the changed functions inside the project's own tests, where their state is built already.
//!
//! The `Region` gets probes, and the tests run on each version. An `Episode` is one call of a changed function: its inputs, its
//! outgoing calls with their answers, its writes and its outcome. Episodes are paired and compared, without what differs
//! between two runs of the same code. In Python and JavaScript the `Replayer` then runs them again with varied values.

mod certainty;
mod comparison;
mod dialects;
mod episode;
mod findings;
mod likeness;
mod marks;
mod noise;
mod pairing;
mod probing;
mod recorder;
mod region;
mod replay;
mod replaying;
mod report;
mod variations;
mod wording;

use std::collections::{BTreeMap, HashSet};

pub use region::Version;
pub use report::{Known, Traced};

use super::{Finder, Request};
use crate::base::error::{Refusal, Result};
use crate::graph::index::Item;
use crate::judge::pieces;
use crate::project::commands;
use crate::store::scratch::Lab;
use crate::syntax::survey::{Kind, Level, Visibility};
use crate::syntax::tables::Language;
use comparison::{Audience, Deed, Verdict, is_blind};
use episode::{Episode, Recording};
use findings::{Findings, Witness};
use likeness::{Context, Likeness, words};
use pairing::Pair;
use recorder::Recorder;
use region::{Region, Subject, Unit};
use variations::Trust;

const OUR_FAULT: &str = "the tests fail only with bridge's probes in the code, which is a fault of bridge";
const NO_START: &str = "in a workspace the tests fail on the old code, before they reach it; -v shows how";

/// What the tests have shown.
#[derive(Default)]
struct Watched {
    old: Recording,
    new: Recording,
    /// All of them have run on the new code, and have passed.
    have_passed: bool,
    /// Why they could show nothing, or not all.
    trouble: Option<&'static str>,
}

pub fn can_replay(language: &Language) -> bool {
    dialects::of(language).is_some_and(|it| it.replays()) && crate::base::platform::has_sandbox()
}

/// Compares the targets of one language.
pub fn trace(request: &Request, language: &'static Language, lab: &mut Lab) -> Result<Traced> {
    let Some(dialect) = dialects::of(language).filter(|_| lab.is_open()) else { return Ok(Traced::default()) };
    let is_own = |target: &&super::Target| request.revisions[target.revision].old.file.family() == Some(language);
    let targets: Vec<_> = request.targets.iter().enumerate().filter(|(_, it)| is_own(it)).collect();
    let units = region::units(request, language);
    let region = Region::new(&units, &targets, dialect.replays());
    if !region.subjects(Version::Old).iter().any(|it| it.is_compared && dialect.can_probe(it)) {
        return Ok(Traced::default());
    }
    let marks = Version::BOTH.map(|version| marks::of(&region, version));
    let tools = crate::judge::reach::plain_folder("bridge-trace-")
        .map_err(|error| Refusal::unwritable(&std::env::temp_dir(), error))?;
    let context = context(request, &units, &region);
    let (spared, tests, folder) = Default::default();
    let mut recorder = Recorder {
        request,
        dialect,
        region: &region,
        marks: &marks,
        context: &context,
        tools: tools.path(),
        spared,
        tests,
        folder,
        keeps_coverage: false,
        runs: 0,
        longest: None,
    };
    // An install from a workspace would change the environment that the checkout uses.
    let can_run = !request.command.is_empty() && !commands::installs_project(request.command, &request.root.path);
    let watched = if can_run { watch(&mut recorder, language, lab)? } else { Watched::default() };
    let context = with_unseen_calls(&recorder);
    let needs: BTreeMap<_, _> =
        targets.iter().map(|(number, _)| (*number, marks::needs(request, &region, &marks, *number))).collect();
    let mut findings = Findings::new(&region, &marks, needs);
    let alike = weigh(&context, &region, &watched, &mut findings);
    if can_replay(language)
        && request.asks_for(|it| matches!(it, Finder::Replay))
        && !request.is_done_with(&findings.differences)
    {
        replaying::replay(&recorder, &context, [&watched.old, &watched.new], alike, &mut findings)?;
    }
    let traced = report::report(&recorder, language, &units, &findings, watched.trouble);
    Ok(Traced { have_tests_passed: watched.have_passed, ..traced })
}

/// Adds what each pair of episodes shows to `findings`. Returns those that are alike.
fn weigh<'e>(context: &Context, region: &Region, watched: &'e Watched, findings: &mut Findings) -> Vec<Pair<'e>> {
    let mut pairs = context.pair(&watched.old.episodes, &watched.new.episodes);
    // The shortest episode makes the clearest counterexample.
    pairs.sort_by_key(|it| it.old.calls.len());
    let (mut alike, mut unclear) = (Vec::new(), Vec::new());
    for pair in pairs {
        match context.judge(pair.old, pair.new, audience(region, pair.old.function)) {
            Verdict::Same if !is_blind(pair.old) => {
                findings.add_traced(&pair);
                alike.push(pair);
            }
            Verdict::Apart(_) if findings.explain([pair.old, pair.new]) => findings.mask([pair.old, pair.new]),
            Verdict::Apart(gap) if context.saw_other_fields(&pair, &gap) => {}
            Verdict::Apart(gap) if gap.likeness == Likeness::Different => {
                findings.add_difference(Witness::traced(*gap, &pair));
            }
            Verdict::Apart(gap) => unclear.push((*gap, pair)),
            _ => {}
        }
    }
    for (gap, pair) in unclear {
        // No value was made up for this. What the function leaves behind in private may show in a later call.
        let trust = if matches!(gap.old, Deed::Leaves(..)) { Trust::Likely } else { Trust::Wild };
        findings.add_doubt(Witness::traced(gap, &pair), trust);
    }
    alike
}

/// Runs the tests as often as it takes to tell a difference from noise: once on each version if they agree.
fn watch(recorder: &mut Recorder, language: &Language, lab: &mut Lab) -> Result<Watched> {
    let our_fault = || Ok(Watched { trouble: Some(OUR_FAULT), ..Watched::default() });
    let mut old = recorder.record(lab, Version::Old)?;
    // A test that looks at the stack may fail with probes. The others still show what they show.
    let is_disturbed = !old.has_passed && recorder.is_at_fault(lab, Version::Old)?;
    if is_disturbed && !old.drop_failed_tests() {
        return our_fault();
    }
    if old.recording.episodes.is_empty() && old.recording.modules.is_empty() && !is_disturbed {
        return Ok(Watched { trouble: if old.has_passed { None } else { Some(NO_START) }, ..Watched::default() });
    }
    if recorder.narrow(&old, language.name()) {
        let narrowed = recorder.record(lab, Version::Old)?;
        // Some tests pass only after others.
        if narrowed.has_passed {
            old = narrowed;
        } else {
            recorder.tests.clear();
        }
    }
    let mut new = recorder.record(lab, Version::New)?;
    let has_passed = new.has_passed;
    if is_disturbed {
        new.drop_failed_tests();
    }
    let (mut old, mut new, context, region) =
        (old.recording, new.recording, with_unseen_calls(recorder), recorder.region);
    let agree = |old: &[Episode], new: &[Episode]| {
        let pairs = context.pair(old, new);
        let is_same = |it: &Pair| {
            it.old.is_cut || matches!(context.judge(it.old, it.new, audience(region, it.old.function)), Verdict::Same)
        };
        pairs.len() == old.len().min(new.len()) && pairs.iter().all(is_same)
    };
    if !agree(&old.episodes, &new.episodes) {
        // After the new version, so that a clock which shows the same in both old runs did in between too.
        old.episodes = pairing::steady(&old.episodes, &recorder.record(lab, Version::Old)?.recording.episodes);
    }
    if surely_differ(&context, region, &old.episodes, &new.episodes) {
        new.episodes = pairing::steady(&new.episodes, &recorder.record(lab, Version::New)?.recording.episodes);
    }
    if !has_passed && !is_disturbed && recorder.is_at_fault(lab, Version::New)? {
        return our_fault();
    }
    let trouble = if is_disturbed { Some(OUR_FAULT) } else { None };
    Ok(Watched { old, new, have_passed: has_passed && recorder.tests.is_empty(), trouble })
}

fn surely_differ(context: &Context, region: &Region, old: &[Episode], new: &[Episode]) -> bool {
    context.pair(old, new).iter().any(|pair| {
        match context.judge(pair.old, pair.new, audience(region, pair.old.function)) {
            Verdict::Apart(gap) => gap.likeness == Likeness::Different && !context.saw_other_fields(pair, &gap),
            _ => false,
        }
    })
}

fn audience(region: &Region, function: usize) -> Audience {
    let is_exported = |subject: &Subject| {
        let is_it = |item: &Item| item.name == subject.name && item.extent.contains(&subject.body.span().start);
        let mut around = subject
            .source
            .file
            .items()
            .filter(is_it)
            .flat_map(|it| std::iter::successors(Some(it), |it| it.owner()))
            .peekable();
        around.peek().is_some() && around.all(|it| it.visibility >= Visibility::Internal || it.kind == Kind::Extension)
    };
    match region.subject(Version::Old, function) {
        Some(subject) if subject.outer.is_none() && !subject.name.starts_with('_') && is_exported(subject) => {
            Audience::Anyone
        }
        _ => Audience::Project,
    }
}

fn context(request: &Request, units: &[Unit], region: &Region) -> Context {
    let revisions: Vec<_> = units.iter().filter_map(Unit::revision).map(|it| &request.revisions[it]).collect();
    let [old, new] = Version::BOTH.map(|version| {
        let sources = units.iter().filter(|it| it.revision().is_some()).filter_map(|it| it.source(version));
        sources.flat_map(|it| it.tree.root().words()).flat_map(words).collect::<HashSet<_>>()
    });
    let lone = || revisions.iter().flat_map(|it| it.old.lone_items().chain(it.new.lone_items()));
    let is_variable = |it: &Item| it.level == Level::Module && matches!(it.kind, Kind::Variable | Kind::Import);
    let touched = revisions.iter().flat_map(|it| pieces::touched(it)).filter(|it| it.kind == Kind::Variable);
    // An import that comes or goes means what it always did, unless another of its name goes or comes.
    let is_replaced = |item: &Item| item.kind == Kind::Variable || lone().filter(|it| it.name == item.name).count() > 1;
    Context {
        lone_words: old.symmetric_difference(&new).map(|it| (*it).to_owned()).collect(),
        reshaped: region
            .reshaped
            .iter()
            .cloned()
            .chain(lone().filter(|it| it.kind == Kind::Type).map(|it| it.name.clone()))
            .collect(),
        unseen: HashSet::new(),
        changed_variables: touched
            .chain(lone().filter(is_replaced))
            .filter(is_variable)
            .map(|it| it.name.clone())
            .collect(),
    }
}

/// Which calls have no probe is known only once the compiler has had its say.
fn with_unseen_calls(recorder: &Recorder) -> Context {
    let unseen =
        Version::BOTH.into_iter().flat_map(|version| recorder.unseen(version)).map(|(_, _, name)| name).collect();
    Context { unseen, ..recorder.context.clone() }
}
