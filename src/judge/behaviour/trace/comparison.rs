//! Compares what the two versions did in one episode: their outgoing calls, their outcomes and their writes.

use serde_json::Value as Json;

use super::episode::{Call, CallKind, Episode, Outcome};
use super::likeness::{Context, Likeness, is_hidden, is_unknown, words};
use super::noise::is_same_text;
use super::wording::DIGEST;

/// What one version did where the other did something else.
#[derive(Clone)]
pub enum Deed {
    Calls(Vec<Call>),
    Ends(Outcome),
    /// A place, and what it holds afterwards, unless that is what it held before.
    Leaves(String, Option<Json>),
}

#[derive(Clone)]
pub struct Gap {
    pub likeness: Likeness,
    pub old: Deed,
    pub new: Deed,
    /// How many calls either version had made by then.
    pub after_calls: [usize; 2],
}

impl Gap {
    /// Whether the two did the same, but for some digits.
    pub fn is_in_numbers(&self) -> bool {
        const NOISE: &str = r#"{"$noise":true}"#;
        let spelled = |deed: &Deed| match deed {
            Deed::Calls(calls) => calls.iter().map(|it| format!("{} {}", it.method(), it.arguments)).collect(),
            Deed::Ends(Outcome::Returns(value) | Outcome::Throws(value)) | Deed::Leaves(_, Some(value)) => {
                value.to_string()
            }
            _ => String::new(),
        };
        let [old, new] = [&self.old, &self.new]
            .map(|it| DIGEST.replace_all(&spelled(it), "").replace(|c: char| c.is_ascii_digit(), ""));
        old.replace(NOISE, "") == new.replace(NOISE, "")
    }
}

pub enum Verdict {
    Same,
    Apart(Box<Gap>),
    /// The world gave the two other answers, or too little of them was recorded.
    Incomparable,
}

/// Who can see what a function returns.
#[derive(Clone, Copy, PartialEq)]
pub enum Audience {
    Anyone,
    /// Only its callers in the project, which may take one false value as they take another.
    Project,
}

/// A call, and its place among all those of its episode.
type Numbered<'e> = (usize, &'e Call);

impl Context {
    pub fn judge(&self, old: &Episode, new: &Episode, audience: Audience) -> Verdict {
        if old.is_cut || new.is_cut || self.had_other_answers(old, new) {
            return Verdict::Incomparable;
        }
        let calls = self.compare_calls(old, new);
        let took_another_route = calls.is_some();
        let gaps = calls.into_iter().chain(self.compare_outcomes(old, new, audience)).chain(self.compare_writes(
            old,
            new,
            took_another_route,
        ));
        match gaps.rev().max_by_key(|gap| gap.likeness) {
            Some(gap) => Verdict::Apart(Box::new(gap)),
            None => Verdict::Same,
        }
    }

    /// Whether the same calls, up to the first that differs, got other answers.
    fn had_other_answers(&self, old: &Episode, new: &Episode) -> bool {
        let mut alike = old.calls.iter().zip(&new.calls).take_while(|(a, b)| self.is_same_call(a, b));
        alike.any(|(a, b)| self.compare(&a.answer, &b.answer) == Likeness::Different)
    }

    fn is_same_call(&self, old: &Call, new: &Call) -> bool {
        is_same_text(&old.callee, &new.callee) && self.compare(&old.arguments, &new.arguments) == Likeness::Same
    }

    /// The calls that may do something. Asking again what has just been answered is none.
    fn effects<'e>(&self, episode: &'e Episode, is_command: &dyn Fn(&Call) -> bool) -> Vec<Numbered<'e>> {
        let mut effects: Vec<Numbered> = Vec::new();
        for (place, call) in episode.calls.iter().enumerate().filter(|(_, it)| it.kind != CallKind::Read) {
            let mut recent = effects.iter().rev().take_while(|(_, it)| !is_command(it));
            if is_command(call) || !recent.any(|(_, it)| self.is_same_call(it, call)) {
                effects.push((place, call));
            }
        }
        effects
    }

    /// Those of `one` that `other` lacks.
    fn surplus<'e>(&self, one: &[Numbered<'e>], other: &[Numbered]) -> Vec<Numbered<'e>> {
        let mut left = other.to_vec();
        let mut lacks = |call: &Call| {
            left.iter().position(|(_, it)| self.is_same_call(call, it)).map(|at| left.remove(at)).is_none()
        };
        one.iter().filter(|(_, call)| lacks(call)).copied().collect()
    }

    pub fn compare_calls(&self, old: &Episode, new: &Episode) -> Option<Gap> {
        let commands: Vec<_> = old.calls.iter().chain(&new.calls).filter(|it| it.kind == CallKind::Command).collect();
        let is_command = |call: &Call| commands.iter().any(|it| it.callee == call.callee);
        let (old_calls, mut new_calls) = (self.effects(old, &is_command), self.effects(new, &is_command));
        // To close what the old code left open is no loss.
        new_calls
            .retain(|(_, call)| call.method() != "close" || old_calls.iter().any(|(_, it)| it.method() == "close"));
        let same = old_calls.iter().zip(&new_calls).take_while(|(a, b)| self.is_same_call(a.1, b.1)).count();
        let (old_rest, new_rest) = (&old_calls[same..], &new_calls[same..]);
        let gap = |likeness, shown: [&[Numbered]; 2]| {
            let [old_shown, new_shown] =
                shown.map(|calls| Deed::Calls(calls.iter().take(3).map(|(_, it)| (*it).clone()).collect()));
            let after_calls =
                [(shown[0], old), (shown[1], new)].map(|(calls, all)| calls.first().map_or(all.calls.len(), |it| it.0));
            Some(Gap { likeness, old: old_shown, new: new_shown, after_calls })
        };
        let is_plain = |call: &Call| !self.unseen.contains(call.method()) && !self.reshaped.contains(call.method());
        let (dropped, added) = (self.surplus(old_rest, new_rest), self.surplus(new_rest, old_rest));
        if dropped.is_empty() && added.is_empty() {
            let [old_order, new_order] = [old_rest, new_rest]
                .map(|calls| calls.iter().filter(|it| is_command(it.1)).copied().collect::<Vec<_>>());
            let differ_only_in_closing = old_order
                .iter()
                .zip(&new_order)
                .all(|(a, b)| self.is_same_call(a.1, b.1) || (a.1.method() == "close" && b.1.method() == "close"));
            return match old_order.iter().zip(&new_order).position(|(a, b)| !self.is_same_call(a.1, b.1)) {
                // It seldom matters which of two files is closed first.
                Some(_) if differ_only_in_closing => gap(Likeness::Unclear, [old_rest, new_rest]),
                Some(swapped) => gap(Likeness::Different, [&old_order[swapped..], &new_order[swapped..]]),
                None if old_rest.iter().map(|it| is_command(it.1)).eq(new_rest.iter().map(|it| is_command(it.1))) => {
                    None
                }
                None => gap(Likeness::Unclear, [old_rest, new_rest]),
            };
        }
        if dropped.is_empty() || added.is_empty() {
            // What is done to an object that the code has just made for itself may be no more than a way to compute.
            let is_on_own_object = |call: &Call| {
                call.callee.contains('(')
                    && (call.callee.starts_with(char::is_uppercase) || call.callee.starts_with("new "))
            };
            let is_effect = |it: &Numbered| is_command(it.1) && is_plain(it.1) && !is_on_own_object(it.1);
            let [dropped_effects, added_effects] =
                [&dropped, &added].map(|calls| calls.iter().copied().filter(is_effect).collect::<Vec<_>>());
            if dropped_effects.is_empty() && added_effects.is_empty() {
                return gap(Likeness::Unclear, [&dropped, &added]);
            }
            return gap(Likeness::Different, [&dropped_effects, &added_effects]);
        }
        let has_same_callees = old_rest.len() == new_rest.len()
            && old_rest.iter().zip(new_rest).all(|(a, b)| a.1.method() == b.1.method());
        match (old_rest, new_rest) {
            ([(_, a), ..], [(_, b), ..]) if has_same_callees && is_same_text(&a.callee, &b.callee) && is_plain(a) => {
                gap(self.compare(&a.arguments, &b.arguments), [&old_rest[..1], &new_rest[..1]])
            }
            _ => gap(Likeness::Unclear, [&dropped, &added]),
        }
    }

    pub fn compare_outcomes(&self, old: &Episode, new: &Episode, audience: Audience) -> Option<Gap> {
        let is_false = |value: &Json| value.is_null() || *value == false || value["$code"] == "undefined";
        let likeness = match (&old.outcome, &new.outcome) {
            (Outcome::Returns(a), Outcome::Returns(b)) if is_unknown(a) != is_unknown(b) => Likeness::Unclear,
            (Outcome::Returns(a), Outcome::Returns(b))
                if audience == Audience::Project && is_false(a) && is_false(b) =>
            {
                self.compare(a, b).min(Likeness::Unclear)
            }
            (Outcome::Returns(a), Outcome::Returns(b)) | (Outcome::Throws(a), Outcome::Throws(b)) => self.compare(a, b),
            (Outcome::Crashes(a), Outcome::Crashes(b)) if a == b => Likeness::Same,
            (Outcome::Returns(_), _) | (_, Outcome::Returns(_)) => Likeness::Different,
            _ => Likeness::Unclear,
        };
        let after_calls = [old.calls.len(), new.calls.len()];
        (likeness != Likeness::Same).then(|| Gap {
            likeness,
            old: Deed::Ends(old.outcome.clone()),
            new: Deed::Ends(new.outcome.clone()),
            after_calls,
        })
    }

    pub fn compare_writes(&self, old: &Episode, new: &Episode, took_another_route: bool) -> Vec<Gap> {
        let find = |episode: &Episode, place: &str| {
            episode.afterwards.iter().find(|(key, _)| is_same_text(key, place)).map(|(_, it)| it.clone())
        };
        let mut gaps = Vec::new();
        let mut add = |place: &str, likeness, before: Option<Json>, after: Option<Json>| {
            let after_calls = [old.calls.len(), new.calls.len()];
            if likeness != Likeness::Same {
                gaps.push(Gap {
                    likeness,
                    old: Deed::Leaves(place.to_owned(), before),
                    new: Deed::Leaves(place.to_owned(), after),
                    after_calls,
                });
            }
        };
        for place in old.afterwards.keys().chain(new.afterwards.keys().filter(|it| find(old, it).is_none())) {
            let (before, after) = (find(old, place), find(new, place));
            let likeness = before.as_ref().zip(after.as_ref()).map_or(Likeness::Different, |(a, b)| self.compare(a, b));
            let is_input = old.inputs.get(place).is_some() || place.contains(['.', '[']);
            let is_private = is_hidden(place) || !is_input || words(place).any(|it| self.lone_words.contains(it));
            // Only Rust shows private fields without saying so.
            let is_opaque =
                before.as_ref().is_some_and(|it| it["$debug"].as_str().is_some_and(|text| text.contains(": ")));
            // Perhaps nobody else holds an object that the function has made, or what that has given.
            let is_own = place.starts_with("new ");
            let is_other_answer = took_another_route && place.contains('(');
            let is_sure = !(is_private || is_opaque || is_own || is_other_answer);
            add(place, if is_sure { likeness } else { likeness.min(Likeness::Unclear) }, before, after);
        }
        for (name, before) in &old.captured {
            if let Some(after) = new.captured.get(name) {
                add(
                    name,
                    self.compare(before, after).min(Likeness::Unclear),
                    Some(before.clone()),
                    Some(after.clone()),
                );
            }
        }
        gaps
    }
}

/// Whether the episode shows nothing of what the function gave or changed, as for a Rust type without `Debug`.
pub fn is_blind(episode: &Episode) -> bool {
    matches!(&episode.outcome, Outcome::Returns(value) if is_unknown(value))
        || episode.afterwards.values().any(is_unknown)
}
