//! How much work a part of a change gets. In a sift that is what it would get alone, over all the comparisons together.

use std::time::{Duration, Instant};

use super::targets::Target;
use super::trace::{self, Known};
use super::{Level, Memory, Request};

/// By how much a search is shortened.
const AFTER_TRACE: u32 = 3;
const AFTER_REPLAY: u32 = 8;
/// Code that no program has reached in this time needs a server, a terminal or the like.
pub const APPROACH: Duration = Duration::from_secs(5);
/// A search for several functions gets more inputs, up to this many times as many.
const MOST_SHARES: usize = 4;
/// However much earlier searches have done, a part gets this fraction of its inputs. Other parts are around it now.
const LEAST_SHARE: usize = 20;

/// Changed functions that are kept or refused together: those of one part of a sift, or else all.
#[derive(Clone)]
pub struct Part<'a> {
    /// Each with its number in the request.
    pub targets: Vec<(usize, &'a Target)>,
}

pub struct Allowance {
    /// How many programs are made up in all.
    pub inputs: usize,
    /// How many of those this search makes up.
    pub inputs_now: usize,
    /// Earlier searches have made up all of them, and this one only adds its least share.
    pub is_spent: bool,
    pub time: Duration,
    /// How much of that it may take to reach the part at all.
    pub approach: Duration,
}

/// The time that one part has for its search.
#[derive(Clone, Copy)]
pub struct Clock {
    started: Instant,
    spent_before: Duration,
    limit: Duration,
    /// The limit for as long as no program has reached the part.
    approach: Duration,
}

impl Clock {
    pub fn start(spent_before: Duration, limit: Duration, approach: Duration) -> Clock {
        Clock { started: Instant::now(), spent_before, limit, approach }
    }

    pub fn spent(self) -> Duration {
        self.spent_before + self.started.elapsed()
    }

    pub fn has_time(self) -> bool {
        self.spent() < self.limit
    }

    pub fn has_time_to_approach(self) -> bool {
        self.spent() < self.limit.min(self.approach)
    }
}

pub fn parts<'a>(request: &Request, memory: &Memory, targets: &[(usize, &'a Target)]) -> Vec<Part<'a>> {
    let number = |(_, target): &(usize, &Target)| memory.of(request, target).part;
    let mut sorted = targets.to_vec();
    sorted.sort_by_key(number);
    sorted.chunk_by(|a, b| number(a) == number(b)).map(|it| Part { targets: it.to_vec() }).collect()
}

/// The more the tests and the replay have shown of a function, the less is left for a search.
pub fn search_divisor(request: &Request, target: &Target, known: Option<&Known>) -> u32 {
    match known {
        _ if !request.cases.is_empty() => 1,
        // Another part may be the cause, and a later trace tells.
        Some(known) if known.is_masked => hoped_divisor(request, target),
        // Alone, it would not have been replayed through that caller.
        Some(known)
            if known.doubted_parts.len() > 1 && known.doubt.is_some_and(|it| it.is_callee) && known.varied > 0 =>
        {
            AFTER_REPLAY
        }
        Some(known) if known.level == Level::Replayed || known.is_suspect => AFTER_REPLAY,
        Some(known) if known.level == Level::Traced || known.varied > 0 || known.doubt.is_some() => AFTER_TRACE,
        _ => 1,
    }
}

/// That of a function of which the tests show all that they can in its language.
fn hoped_divisor(request: &Request, target: &Target) -> u32 {
    let language = request.revisions[target.revision].old.file.family();
    if language.is_some_and(trace::can_replay) { AFTER_REPLAY } else { AFTER_TRACE }
}

impl Part<'_> {
    /// That of the function of which the least is known.
    pub fn divisor(&self, request: &Request, memory: &Memory) -> u32 {
        let of = |target: &Target| memory.of(request, target).divisor.unwrap_or_else(|| hoped_divisor(request, target));
        self.targets.iter().map(|(_, it)| of(it)).min().unwrap_or(1)
    }

    pub fn allowance(&self, request: &Request, memory: &Memory, drops_an_operand: &dyn Fn(usize) -> bool) -> Allowance {
        let divisor = self.divisor(request, memory);
        // Where a dropped operand decides, the two versions part. That the tests have shown no difference there says little.
        let is_risky = self.targets.iter().any(|(function, _)| drops_an_operand(*function));
        let shortening = if is_risky { divisor.div_ceil(AFTER_TRACE) } else { divisor };
        let inputs = request.search_inputs.div_ceil(shortening as usize) * self.targets.len().isqrt().min(MOST_SHARES);
        let searched = self.targets.iter().map(|(_, it)| memory.of(request, it).searched).min().unwrap_or(0);
        let inputs_now = inputs.saturating_sub(searched).max(inputs.div_ceil(LEAST_SHARE));
        let share = inputs_now as f64 / inputs as f64;
        let lost = self.targets.iter().map(|(_, it)| memory.of(request, it).lost).min().unwrap_or_default();
        let time = (request.search_time / divisor).mul_f64(share);
        Allowance { inputs, inputs_now, is_spent: searched >= inputs, time, approach: APPROACH.saturating_sub(lost) }
    }
}
