//! In one word, what vouches for a change that is kept.

use std::ops::RangeInclusive;

use serde::Serialize;

use super::judge::Judgement;
use crate::judge::behaviour::Level;
use crate::judge::gate::evidence::Class;

/// From the weakest to the strongest.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Assurance {
    /// The tests run it and pass, and old and new were not compared.
    Reached,
    Traced,
    Replayed,
    Proven,
    /// Nothing can run it.
    Dead,
}

impl Assurance {
    /// The weakest among the pieces that `is_own` picks by their path and old lines. `None` if no gate has asked.
    pub(super) fn of(judgement: &Judgement, is_own: &dyn Fn(&str, &RangeInclusive<u32>) -> bool) -> Option<Assurance> {
        let mut all = Vec::new();
        for function in judgement.behaviour.iter().flatten() {
            if function.old_lines.as_ref().is_some_and(|lines| is_own(&function.path, lines)) {
                all.push(match function.level {
                    Level::Unobserved => Assurance::Reached,
                    Level::Traced => Assurance::Traced,
                    Level::Replayed => Assurance::Replayed,
                    Level::Proven => Assurance::Proven,
                });
            }
        }
        for piece in judgement.evidence.iter().flatten().filter(|it| is_own(&it.path, &(it.line..=it.end_line))) {
            match piece.class {
                Class::Dead => all.push(Assurance::Dead),
                Class::Equivalent => all.push(Assurance::Proven),
                // Its function has said how.
                Class::Compared => {}
                Class::Reached | Class::Unreached => all.push(Assurance::Reached),
            }
        }
        all.into_iter().min()
    }
}
