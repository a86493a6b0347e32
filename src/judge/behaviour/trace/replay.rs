//! Runs both versions of a function again in the sandbox, on recorded worlds and on variations of them.

use std::collections::{BTreeSet, HashSet, VecDeque};
use std::time::{Duration, Instant};

use serde_json::{Value as Json, json};

use super::certainty::Certainty;
use super::comparison::{Deed, Gap, Verdict, is_blind};
use super::episode::{Episode, Outcome, Place};
use super::findings::{Findings, Witness};
use super::likeness::{Context, Likeness, words};
use super::pairing::Pair;
use super::variations::{Trust, Variations, is_failure, is_nothing};
use crate::base::exec::interrupt;
use crate::judge::behaviour::executor::Executor;

/// For one run, and for the first, which may load a compiler.
const RUNNING: Duration = Duration::from_secs(2);
const LOADING: Duration = Duration::from_secs(30);
/// The most places that one variation changes.
const DEPTH: usize = 5;
/// The most guesses of one seed that are put right.
const CORRECTIONS: usize = 8;

/// The world that a replay starts from.
pub struct Seed<'e> {
    pub function: usize,
    /// `None` for a function that no test has run.
    pub recorded: Option<Pair<'e>>,
    worlds: [Json; 2],
}

/// Adds to `world` what only `other` says.
fn merge(world: &mut Json, other: &Json) {
    for (name, object) in other.as_object().into_iter().flatten() {
        let Some(own) = world.get_mut(name) else {
            world[name] = object.clone();
            continue;
        };
        let is_container = own.get("kind").is_some() && own.get("name").is_none();
        for (key, value) in object["fields"].as_object().into_iter().flatten().filter(|_| !is_container) {
            if own["fields"].get(key).is_none() {
                own["fields"][key] = value.clone();
            }
        }
    }
}

impl<'e> Seed<'e> {
    /// Both versions get the old recording, so that no noise comes between them, and then what only the new one has read.
    /// Only the variables that the change defines anew are each version's own.
    pub fn new(function: usize, recorded: Option<Pair<'e>>, modules: [&[Json]; 2], context: &Context) -> Seed<'e> {
        let own = recorded.as_ref().map_or([json!({}), json!({})], |it| [it.old.world(), it.new.world()]);
        let is_changed = |name: &str| words(name).next().is_some_and(|it| context.changed_variables.contains(it));
        let worlds = [0, 1].map(|side| {
            let mut world = json!({});
            let parts = [0, 1].map(|from| (from, &own[from])).into_iter();
            for (from, part) in parts.chain(modules[side].iter().map(|it| (side, it))) {
                let mut part = part.as_object().cloned().unwrap_or_default();
                part.retain(|name, _| from == side || name.starts_with('$') || !is_changed(name));
                for (_, scope) in part.iter_mut().filter(|(name, _)| from != side && name.starts_with("$scope")) {
                    if let Some(variables) = scope["fields"].as_object_mut() {
                        variables.retain(|name, _| !is_changed(name));
                    }
                }
                merge(&mut world, &part.into());
            }
            world
        });
        Seed { function, recorded, worlds }
    }
}

/// How often one seed is run. Beyond the least, that goes on only while some of the change has not run.
#[derive(Clone, Copy)]
pub struct Budget {
    pub least: usize,
    pub most: usize,
}

struct Trial {
    changes: Vec<Place>,
    trust: Trust,
    /// The trust in the last change alone.
    last_trust: Trust,
    /// Each change before the last was sure, or did no more than lead both versions another way.
    has_only_steered: bool,
    /// The paths that the two versions took without the last change.
    earlier_marks: Option<std::rc::Rc<[BTreeSet<usize>; 2]>>,
}

impl Trial {
    /// Whether its last change may be a number in the place of a list, or the like.
    fn has_wrong_type(&self) -> bool {
        self.last_trust == Trust::Wild && self.changes.last().is_some_and(|it| !is_nothing(&it.value))
    }
}

pub struct Replayer<'a> {
    /// Old and new.
    pub executors: [Executor; 2],
    pub context: &'a Context,
    pub deadline: Instant,
}

impl Replayer<'_> {
    /// `None` if either run is inconclusive.
    fn run(&mut self, seed: &Seed, changes: &[Place], is_first: bool) -> Option<[Episode; 2]> {
        let is_starting = is_first || !self.executors.iter().all(Executor::is_running);
        for (executor, world) in self.executors.iter_mut().zip(&seed.worlds) {
            let seed = is_starting.then(|| json!({"function": seed.function, "world": world}));
            executor.send_line(&json!({"seed": seed, "changes": changes}).to_string()).ok()?;
        }
        let deadline = Instant::now() + if is_starting { LOADING } else { RUNNING };
        let [old, new] =
            self.executors.each_mut().map(|it| it.receive_line::<Option<Episode>>(deadline).ok().flatten());
        Some([old?, new?])
    }

    /// Lets `variations` see the values of a seed, once that takes the path of its recording as far as it can.
    pub fn study(&mut self, seed: &mut Seed, variations: &mut Variations) {
        if Instant::now() > self.deadline {
            return;
        }
        let Some(mut episodes) = self.run(seed, &[], true) else { return };
        // No probe sees what `key in settings` gave, but the recorded path tells which guess is right.
        for _ in 0..CORRECTIONS {
            let Some((place, corrected)) = self.correction(seed, &episodes) else { break };
            for world in &mut seed.worlds {
                world[&place.object]["fields"][&place.key] = place.value.clone();
            }
            episodes = self.run(seed, &[], true).unwrap_or(corrected);
        }
        for episode in &episodes {
            variations.note(episode);
        }
    }

    /// The guessed truth whose opposite brings a replay nearer to the recorded path, with that replay.
    fn correction(&mut self, seed: &Seed, episodes: &[Episode; 2]) -> Option<(Place, [Episode; 2])> {
        let recorded = seed.recorded.as_ref()?;
        let distance = |[old, new]: &[Episode; 2]| {
            old.marks.symmetric_difference(&recorded.old.marks).count()
                + new.marks.symmetric_difference(&recorded.new.marks).count()
        };
        let is_guessed = |it: &&Place| seed.worlds[0][&it.object]["fields"].get(&it.key).is_none();
        let guesses = episodes.iter().flat_map(|it| &it.places).filter(|it| it.value.is_boolean()).filter(is_guessed);
        for place in guesses.take(2 * CORRECTIONS) {
            if distance(episodes) == 0 || Instant::now() > self.deadline {
                break;
            }
            let opposite = Place { value: json!(place.value == false), ..place.clone() };
            if let Some(corrected) = self.run(seed, std::slice::from_ref(&opposite), false)
                && distance(&corrected) < distance(episodes)
            {
                return Some((opposite, corrected));
            }
        }
        None
    }

    /// Tries one change at a time, and builds on those that take a new path. Returns whether it found a difference that is sure.
    pub fn explore(
        &mut self,
        seed: &Seed,
        variations: &Variations,
        certainty: &Certainty,
        budget: Budget,
        findings: &mut Findings,
    ) -> bool {
        let (trust, last_trust) = (Trust::Sure, Trust::Sure);
        let first = Trial { changes: Vec::new(), trust, last_trust, has_only_steered: true, earlier_marks: None };
        let mut queue = VecDeque::from([first]);
        let (mut paths, mut confirmed, mut runs) = (HashSet::new(), HashSet::new(), 0);
        let (mut is_faithful, is_constructor) = (false, matches!(variations.subject.name, "__init__" | "constructor"));
        while let Some(trial) = queue.pop_front() {
            let is_enough = runs >= budget.least && (runs >= budget.most || !findings.has_gaps(variations.subject));
            if is_enough || findings.must_wait(variations.subject) || interrupt::requested() {
                break;
            }
            if Instant::now() > self.deadline {
                findings.cut_short(seed.function);
                break;
            }
            runs += 1;
            let Some([old, new]) = self.run(seed, &trial.changes, runs == 1) else { continue };
            let verdict = self.context.judge(&old, &new, variations.audience);
            if let (1, Some(recorded)) = (runs, &seed.recorded) {
                // Where the tests have shown no difference, one here comes from what the recording lacks.
                if !matches!(verdict, Verdict::Same) {
                    log::debug!("{} is not the same in a replay:\n{old:?}\n{new:?}", recorded.old.test);
                    return false;
                }
                is_faithful = old.marks == recorded.old.marks && new.marks == recorded.new.marks;
                if !is_faithful {
                    log::debug!(
                        "{} takes another path in a replay, to {:?}, guessing {:?}",
                        recorded.old.test,
                        old.outcome,
                        old.guesses
                    );
                }
                confirmed.extend(old.guesses.keys().chain(new.guesses.keys()).cloned());
            }
            let marks = [old.marks.clone(), new.marks.clone()];
            let steers_both = trial.earlier_marks.as_ref().is_some_and(|it| it[0] != marks[0] && it[1] != marks[1]);
            let has_only_steered = trial.has_only_steered && (trial.last_trust == Trust::Sure || steers_both);
            let witness = |gap| Witness::replayed(gap, [&old, &new], seed.recorded.as_ref(), trial.changes.clone());
            let mut is_new_ground = false;
            match verdict {
                _ if matches!(old.outcome, Outcome::Crashes(_)) => {}
                Verdict::Incomparable => {}
                Verdict::Same if is_blind(&old) => {}
                Verdict::Same => is_new_ground = findings.add_replayed([&old, &new]),
                Verdict::Apart(_) if findings.explain([&old, &new]) => findings.mask([&old, &new]),
                Verdict::Apart(_) if has_only_steered && let Some(gap) = certainty.written_gap(&old, &new) => {
                    findings.add_difference(witness(gap));
                    return true;
                }
                // A value of another type counts only where the code tells it apart.
                Verdict::Apart(_) if trial.trust == Trust::Wild && trial.earlier_marks.as_deref() == Some(&marks) => {}
                Verdict::Apart(_) if trial.has_wrong_type() && matches!(new.outcome, Outcome::Crashes(_)) => {}
                // Nobody gets the object of a constructor that fails.
                Verdict::Apart(gap)
                    if matches!((&gap.old, &old.outcome), (Deed::Leaves(..), Outcome::Throws(_))) && is_constructor => {
                }
                Verdict::Apart(gap) if gap.likeness == Likeness::Unclear && trial.changes.iter().any(is_failure) => {}
                Verdict::Apart(gap) => {
                    let is_guessed = !is_faithful || rests_on_a_guess(&gap, [&old, &new], &confirmed);
                    // A value that sends only one of the two another way tells them apart, whatever is guessed after that.
                    let parts_them =
                        trial.earlier_marks.as_ref().is_some_and(|it| (it[0] == marks[0]) != (it[1] == marks[1]));
                    let is_one_value = trial.changes.len() == 1;
                    let trust = match is_guessed || gap.likeness == Likeness::Unclear {
                        _ if trial.changes.iter().any(|it| may_contradict_an_operator(it, [&old, &new])) => Trust::Wild,
                        true if parts_them && is_faithful && is_one_value => trial.trust.min(Trust::Likely),
                        true => Trust::Wild,
                        false => trial.trust,
                    };
                    if trust == Trust::Sure {
                        findings.add_difference(witness(*gap));
                        return true;
                    }
                    findings.add_doubt(witness(*gap), trust);
                }
            }
            let has_failed = trial.changes.iter().filter(|it| is_failure(it)).count() > 1;
            if paths.insert((marks.clone(), old.places.len())) && trial.changes.len() < DEPTH && !has_failed {
                let followers = followers(&Trial { has_only_steered, ..trial }, [&old, &new], seed, variations, marks);
                // What lies behind a branch that nothing has taken before is tried at once.
                let urgent = if is_new_ground || runs == 1 { followers.len() } else { 0 };
                let mut followers = followers.into_iter();
                let first: Vec<_> = followers.by_ref().take(urgent.min(budget.most / 4)).collect();
                first.into_iter().rev().for_each(|it| queue.push_front(it));
                queue.extend(followers.take(budget.most));
            }
        }
        false
    }
}

/// `key in settings` must agree with `settings.get(key)`, but the two are varied apart.
fn may_contradict_an_operator(change: &Place, episodes: [&Episode; 2]) -> bool {
    let mut operators = episodes.iter().flat_map(|it| &it.places).filter(|it| it.object == "$operators");
    let receiver = change.key.rsplit_once('.').filter(|_| change.object == "$answers").map(|(receiver, _)| receiver);
    change.object == "$operators"
        || receiver.is_some_and(|name| operators.any(|it| it.key.contains(&format!("({name} has "))))
}

fn rests_on_a_guess(gap: &Gap, episodes: [&Episode; 2], confirmed: &HashSet<String>) -> bool {
    let is_open = |name: &String| !confirmed.contains(name);
    episodes
        .iter()
        .zip(gap.after_calls)
        .any(|(episode, calls)| episode.guesses.iter().any(|(name, at)| *at <= calls && is_open(name)))
}

/// The trials that make one more change. The places near the changed code get their values sooner.
fn followers(
    trial: &Trial,
    [old, new]: [&Episode; 2],
    seed: &Seed,
    variations: &Variations,
    marks: [BTreeSet<usize>; 2],
) -> Vec<Trial> {
    let mut taken: HashSet<_> = trial.changes.iter().map(|it| (&it.object, &it.key)).collect();
    let (earlier_marks, mut all) = (Some(std::rc::Rc::new(marks)), Vec::new());
    for (episode, world) in [old, new].into_iter().zip(&seed.worlds) {
        for place in episode.places.iter().filter(|it| taken.insert((&it.object, &it.key))) {
            for (rank, (value, trust)) in variations.of(place, episode, world).into_iter().enumerate() {
                let changes = trial.changes.iter().cloned().chain([Place { value, ..place.clone() }]).collect();
                all.push((
                    !variations.is_near(place),
                    rank,
                    Trial {
                        changes,
                        trust: trust.min(trial.trust),
                        last_trust: trust,
                        has_only_steered: trial.has_only_steered,
                        earlier_marks: earlier_marks.clone(),
                    },
                ));
            }
        }
    }
    all.sort_by_key(|(is_far, rank, _)| if *is_far { 4 * (rank + 1) } else { *rank });
    all.into_iter().map(|(_, _, trial)| trial).collect()
}
