//! Finds the episodes of two runs that are the same call.

use std::collections::{BTreeMap, HashMap, VecDeque};

use serde_json::Value as Json;

use super::comparison::{Audience, Gap, Verdict};
use super::episode::Episode;
use super::likeness::{Context, Likeness, words};
use super::noise;

/// How many unpaired episodes of a test are tried for one whose inputs hold noise.
const CANDIDATES: usize = 8;

pub struct Pair<'e> {
    pub old: &'e Episode,
    pub new: &'e Episode,
}

type Fit<'f> = &'f dyn Fn(&Episode, &Episode) -> bool;

/// Those with equal inputs first, in their order. Then, for each of `fits` in turn, each of the rest takes the first that fits.
fn pair<'e>(old: &'e [Episode], new: &'e [Episode], fits: &[Fit]) -> Vec<Pair<'e>> {
    let mut groups: BTreeMap<(usize, &str), [Vec<&Episode>; 2]> = BTreeMap::new();
    for (side, episodes) in [old, new].into_iter().enumerate() {
        for episode in episodes {
            groups.entry((episode.function, &episode.test)).or_default()[side].push(episode);
        }
    }
    let mut pairs = Vec::new();
    for [old, new] in groups.into_values() {
        let mut by_inputs: HashMap<String, VecDeque<usize>> = HashMap::new();
        for (place, episode) in new.iter().enumerate().filter(|(_, it)| !noise::holds_noise(&it.inputs)) {
            by_inputs.entry(episode.inputs.to_string()).or_default().push_back(place);
        }
        let mut free: Vec<_> = new.into_iter().map(Some).collect();
        let mut equal = |episode: &Episode| free[by_inputs.get_mut(&episode.inputs.to_string())?.pop_front()?].take();
        let mut partners: Vec<_> = old.iter().map(|it| equal(it)).collect();
        for fits in fits {
            for (old, partner) in old.iter().zip(&mut partners).filter(|(_, partner)| partner.is_none()) {
                let mut rest = free.iter_mut().filter(|it| it.is_some()).take(CANDIDATES);
                *partner = rest.find(|it| it.is_some_and(|new| fits(old, new))).and_then(Option::take);
            }
        }
        pairs.extend(old.into_iter().zip(partners).filter_map(|(old, new)| Some(Pair { old, new: new? })));
    }
    pairs
}

/// The episodes that two runs of one version agree on, without their noise.
pub fn steady(first: &[Episode], second: &[Episode]) -> Vec<Episode> {
    let pairs = pair(first, second, &[&|a, b| a.marks == b.marks]);
    let mut episodes: Vec<_> = pairs.iter().filter_map(|it| noise::steady(it.old, it.new)).collect();
    noise::spread(&mut episodes);
    episodes
}

impl Context {
    pub fn pair<'e>(&self, old: &'e [Episode], new: &'e [Episode]) -> Vec<Pair<'e>> {
        let has_like_inputs = |a: &Episode, b: &Episode| self.compare(&a.inputs, &b.inputs) == Likeness::Same;
        // Calls that only noise tells apart, such as those for the files of a temporary folder, may come in any order.
        let is_alike = |a: &Episode, b: &Episode| {
            has_like_inputs(a, b) && matches!(self.judge(a, b, Audience::Project), Verdict::Same)
        };
        pair(old, new, &[&is_alike, &has_like_inputs])
    }

    /// Whether what the two have read explains their `gap`. An object shows only by its name among the inputs, so they may be
    /// different calls after all, or follow one that left other state behind, or have been told another time.
    pub fn saw_other_fields(&self, Pair { old, new }: &Pair, gap: &Gap) -> bool {
        let (old, new, is_in_numbers) = (old.world(), new.world(), gap.is_in_numbers());
        let is_switch = |it: &Json| it.is_null() || it.is_boolean() || it.get("missing").is_some();
        for (name, object) in old.as_object().into_iter().flatten() {
            let is_changed =
                name.starts_with("$scope") || words(name).next().is_some_and(|it| self.changed_variables.contains(it));
            let size = |it: &Json| it["fields"].as_object().map(serde_json::Map::len);
            let is_container = object.get("name").is_none() && object.get("kind").is_some();
            let is_given = !is_changed && !name.contains(['(', '$']);
            if is_container && is_given && size(&new[name]).is_some_and(|it| Some(it) != size(object)) {
                return true;
            }
            for (key, value) in object["fields"].as_object().into_iter().flatten().filter(|_| !is_changed) {
                let Some(other) = new[name]["fields"].get(key).filter(|other| *other != value) else { continue };
                let is_another_case = (is_switch(value) || is_switch(other)) && !name.starts_with("$closure");
                if is_another_case || (is_in_numbers && value.is_number()) {
                    return true;
                }
            }
        }
        false
    }
}
