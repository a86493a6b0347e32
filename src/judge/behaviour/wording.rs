//! Puts a difference that the search has found into words.

use super::executor::Outcome;
use super::judge::{Aspect, Difference};
use super::print::{self, Style};
use super::search::Search;
use super::suspects::Suspects;
use super::targets::Target;
use super::{Counterexample, Finder};
use crate::base::error::excerpt;
use crate::base::exec;

const SHOWN_LENGTH: usize = 1000;

/// It is named after the suspect that ran last.
pub fn counterexample(
    search: &Search,
    style: &Style,
    targets: &[(usize, &Target)],
    (suspects, difference): (&Suspects, &Difference),
    finder: Finder,
) -> Counterexample {
    let upto = if let Aspect::Result(place) = difference.aspect { place + 1 } else { usize::MAX };
    let last_step_in = |function: usize| {
        let ran_it =
            |outcome: &Outcome| outcome.hits.iter().any(|it| search.zone.function_of(0, *it) == Some(function));
        difference.old.outcomes.iter().take(upto).rposition(ran_it)
    };
    let latest = targets.iter().rev().max_by_key(|(index, _)| (suspects.contains(index), last_step_in(*index)));
    let context = match difference.aspect {
        Aspect::Result(place) if place + 1 < difference.program.steps.len() => format!("step {} gives ", place + 1),
        Aspect::Result(_) | Aspect::Ending => String::new(),
        Aspect::Afterwards(place) => format!("afterwards, v{} and its arguments are ", place + 1),
        Aspect::Output => "it prints ".to_owned(),
        Aspect::Files => "it leaves the files ".to_owned(),
    };
    let [old, new] = [&difference.old, &difference.new].map(|run| search.judge.text(run, difference.aspect));
    // A long text is shown from just before the place where the two part.
    let same = old.bytes().zip(new.bytes()).take_while(|(a, b)| a == b).count();
    let start = if same > SHOWN_LENGTH / 2 { old.floor_char_boundary(same - 100) } else { 0 };
    let [old, new] = [old, new].map(|text| {
        let text = if text.is_empty() { "nothing" } else { &text[start..] };
        exec::mask(&format!("{context}{}{}", if start > 0 { "…" } else { "" }, excerpt(text.trim_end(), SHOWN_LENGTH)))
    });
    let (input, test) = print::program_and_test(
        style,
        difference,
        old.strip_prefix(&context).filter(|_| upto != usize::MAX).unwrap_or(&old),
    );
    Counterexample {
        function: latest.map(|(_, target)| target.name.clone()).unwrap_or_default(),
        input: exec::mask(&input),
        old,
        new,
        test: exec::mask(&test),
        needs_made_up_answer: false,
        from_test: None,
        finder,
    }
}
