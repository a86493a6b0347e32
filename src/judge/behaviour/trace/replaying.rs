//! Chooses what to replay: a few unlike episodes of each changed function, and made-up ones where the tests leave gaps.

use std::collections::{BTreeMap, HashSet};
use std::time::Instant;

use super::certainty::Certainty;
use super::episode::Recording;
use super::findings::Findings;
use super::likeness::Context;
use super::marks;
use super::pairing::Pair;
use super::recorder::Recorder;
use super::region::{Subject, Version};
use super::replay::{Budget, Replayer, Seed};
use super::variations::Variations;
use crate::base::error::Result;
use crate::base::exec::interrupt;
use crate::judge::behaviour::executor::{Confinement, Executor};
use crate::judge::behaviour::program::Value;
use crate::judge::behaviour::{Level, Request, literals, patterns};
use crate::syntax::tree::{Kind, Node, Role};

/// How many episodes of one function are varied.
const SEEDS: usize = 8;
/// How often one function is replayed. Several share a few times that.
const RUNS: usize = 1200;
/// A function that an earlier comparison has replayed in full gets one run in so many.
const REPETITION: usize = 10;
/// One function gets this fraction of the time for a search, so that a slow one leaves time for the others.
const TIME_SHARES: u32 = 10;
/// A longer literal is a message, and no part of an input.
const TEXT_LENGTH: usize = 40;

pub fn replay(
    recorder: &Recorder,
    context: &Context,
    recordings: [&Recording; 2],
    mut alike: Vec<Pair>,
    findings: &mut Findings,
) -> Result<()> {
    let (request, region) = (recorder.request, recorder.region);
    for version in Version::BOTH {
        recorder.install(version, &recorder.tools.join(version.name()))?;
    }
    let executors = Version::BOTH.map(|version| {
        let tools = recorder.tools.join(version.name());
        let command = recorder.dialect.replay_command(recordings[0].runtime.as_deref(), &tools);
        Executor::new(command, Vec::new(), tools.join("run"), Confinement::Sandbox)
    });
    (request.notify)("replaying both versions with other values");
    let mut replayer = Replayer { executors, context, deadline: Instant::now() };
    let modules = recordings.map(|it| &it.modules[..]);
    let (mut by_function, mut paths) = (BTreeMap::<usize, Vec<Seed>>::new(), HashSet::new());
    alike.sort_by_cached_key(|it| (std::cmp::Reverse(findings.relevance(it)), it.old.calls.len()));
    for pair in alike {
        let seeds = by_function.entry(pair.old.function).or_default();
        if seeds.len() < SEEDS && paths.insert((pair.old.function, &pair.old.marks)) {
            seeds.push(Seed::new(pair.old.function, Some(pair), modules, context));
        }
    }
    let compared: Vec<_> =
        region.subjects(Version::Old).iter().filter(|it| it.is_compared && recorder.dialect.can_probe(it)).collect();
    let budget_of = |subject: &Subject, share: f64| budget(request, &compared, subject, share);
    let time = request.search_time / TIME_SHARES;
    for subject in &compared {
        if findings.must_wait(subject) {
            continue;
        }
        replayer.deadline = Instant::now() + time;
        let (mut seeds, mut variations) =
            (by_function.remove(&subject.number).unwrap_or_default(), variations(recorder, subject));
        for seed in &mut seeds {
            replayer.study(seed, &mut variations);
        }
        let certainty = Certainty::new(context, region, recorder.marks, subject, &variations.near_words);
        // An episode that has run the changed lines is nearer to a difference.
        let weight =
            |seed: &Seed| if seed.recorded.as_ref().is_some_and(|it| findings.relevance(it) > 0) { 4 } else { 1 };
        let weights: Vec<usize> = seeds.iter().map(weight).collect();
        let total: usize = weights.iter().sum();
        for (seed, weight) in seeds.iter().zip(weights) {
            if replayer.explore(
                seed,
                &variations,
                &certainty,
                budget_of(subject, weight as f64 / total as f64),
                findings,
            ) {
                break;
            }
        }
        if request.is_done_with(&findings.differences) {
            return Ok(());
        }
    }
    for subject in &compared {
        if !request.is_done_with(&findings.differences) && findings.has_gaps(subject) {
            replayer.deadline = Instant::now() + time;
            let (seed, variations) = (Seed::new(subject.number, None, modules, context), variations(recorder, subject));
            let certainty = Certainty::new(context, region, recorder.marks, subject, &variations.near_words);
            replayer.explore(&seed, &variations, &certainty, budget_of(subject, 1.0), findings);
        }
    }
    interrupt::check()
}

/// How often a seed runs that has this `share` of a function's runs. A part of a sift gets as many as it would alone.
fn budget(request: &Request, compared: &[&Subject], subject: &Subject, share: f64) -> Budget {
    let part = |subject: &Subject| subject.targets.first().map(|it| request.part_of(*it));
    let functions = compared.iter().filter(|it| part(it) == part(subject)).count();
    let most = ((request.search_inputs.min(RUNS) / functions.isqrt().max(1)) as f64 * share) as usize;
    let earlier: Option<Vec<_>> = subject.targets.iter().map(|it| request.known_before(*it)).collect();
    let few = most.div_ceil(REPETITION);
    match earlier {
        Some(earlier) if earlier.iter().all(|it| it.level == Level::Unobserved) => Budget { least: few, most: few },
        Some(_) => Budget { least: few, most },
        None => Budget { least: most, most },
    }
}

/// What an `except` clause names.
fn caught_names(clause: Node) -> Vec<String> {
    let Some(caught) = clause.children().next().filter(|it| it.role() != Role::Body) else { return Vec::new() };
    let names = if caught.kind() == Kind::List { caught.children().collect() } else { vec![caught] };
    names
        .into_iter()
        .filter(|it| matches!(it.kind(), Kind::Name | Kind::Member))
        .map(|it| it.text().to_owned())
        .collect()
}

/// `key` for `await key` and for `await pair.key`.
fn awaited_names<'a>(subject: &Subject<'a>) -> Vec<&'a str> {
    let operands = subject.body.descendants().filter(|it| it.has_token("await")).filter_map(|it| it.get(Role::Value));
    operands.filter(|it| matches!(it.kind(), Kind::Name | Kind::Member)).filter_map(|it| it.words().last()).collect()
}

fn variations<'a>(recorder: &Recorder<'a>, subject: &'a Subject<'a>) -> Variations<'a> {
    let (request, region) = (recorder.request, recorder.region);
    let has_undefined = subject.source.file.family().is_some_and(|it| it.name() == "javascript");
    let (mut near_words, mut caught, mut literals) = (HashSet::new(), vec!["Exception".to_owned()], Vec::new());
    for version in Version::BOTH {
        for changed in region.changed(version) {
            let Some(target) = changed
                .targets
                .iter()
                .map(|it| &request.targets[*it])
                .find(|it| request.revisions[it.revision].old.file.path == changed.source.file.path)
            else {
                continue;
            };
            let side = marks::side(request, target.revision, version);
            let lines: HashSet<_> =
                marks::changed_tokens(side, changed).map(|it| side.file.line(side.survey().tokens[it].start)).collect();
            for token in side.survey().tokens_in(&changed.body.span()) {
                let (word, is_near) =
                    (side.survey().token(token), lines.contains(&side.file.line(side.survey().tokens[token].start)));
                if is_near {
                    near_words.extend(super::likeness::words(word));
                }
                literals.extend(literals::value_of(word).map(|value| (!is_near, value)));
            }
            if !has_undefined {
                caught.extend(changed.body.descendants().filter(|it| it.kind() == Kind::Catch).flat_map(caught_names));
            }
        }
    }
    literals.sort_by_key(|(is_far, _)| *is_far);
    let (mut numbers, mut texts) = (Vec::new(), Vec::new());
    for (_, literal) in literals {
        match literal {
            Value::Int(number) if !numbers.contains(&(number as i64)) => numbers.push(number as i64),
            Value::Text(text) if text.len() <= TEXT_LENGTH && !text.is_empty() && !texts.contains(&text) => {
                texts.push(text)
            }
            _ => {}
        }
    }
    caught.sort();
    caught.dedup();
    let audience = super::audience(region, subject.number);
    let [old, new] =
        Version::BOTH.map(|version| region.changed(version).flat_map(awaited_names).collect::<HashSet<_>>());
    let unawaited = if has_undefined { &old - &new } else { HashSet::new() };
    let revisions = subject.targets.iter().map(|it| &request.revisions[request.targets[*it].revision]);
    Variations {
        telling_texts: revisions.take(1).flat_map(patterns::telling_texts).collect(),
        subject,
        audience,
        has_undefined,
        numbers,
        texts,
        near_words,
        caught,
        unawaited,
        seen: Default::default(),
    }
}
