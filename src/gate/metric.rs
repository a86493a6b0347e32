//! `SIMPLIFY_METRIC_REGRESSED` and `SIMPLIFY_METRIC_NEUTRAL`: the touched files must end up simpler, and not by layout.

use serde::Serialize;

use super::{Subject, unmatched};
use crate::error::{Code, Refusal, Result};
use crate::syntax::Metrics;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, schemars::JsonSchema)]
pub struct Totals {
    pub sloc: i64,
    pub cyclomatic: i64,
    pub exports: i64,
}

impl Totals {
    pub fn named(self) -> [(&'static str, i64); 3] {
        [("sloc", self.sloc), ("cyclomatic", self.cyclomatic), ("exports", self.exports)]
    }

    /// `self + sign * other`.
    pub fn shifted(self, sign: i64, other: Totals) -> Totals {
        Totals {
            sloc: self.sloc + sign * other.sloc,
            cyclomatic: self.cyclomatic + sign * other.cyclomatic,
            exports: self.exports + sign * other.exports,
        }
    }

    pub fn plus(self, file: &Metrics) -> Totals {
        Totals {
            sloc: self.sloc + i64::from(file.sloc),
            cyclomatic: self.cyclomatic + i64::from(file.cyclomatic),
            exports: self.exports + i64::from(file.exports),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Improved,
    Neutral,
    Regressed,
}

pub struct Measurement {
    pub before: Totals,
    pub after: Totals,
    pub delta: Totals,
    pub verdict: Verdict,
}

pub fn measure(subjects: &[Subject]) -> Measurement {
    let before = subjects.iter().fold(Totals::default(), |sum, it| sum.plus(&it.before.metrics));
    let after = subjects.iter().fold(Totals::default(), |sum, it| sum.plus(&it.after.metrics));
    let delta = after.shifted(-1, before);
    let fewer_tokens =
        subjects.iter().map(|it| it.after.outline.tokens as i64 - it.before.outline.tokens as i64).sum::<i64>() < 0;
    // No new name may come in: trading a list for a `*` is no gain.
    let drops_import = subjects.iter().any(|it| it.after.outline.imports.len() < it.before.outline.imports.len())
        && subjects
            .iter()
            .all(|it| unmatched(&it.after.outline.imports, &it.before.outline.imports, |name| name).is_none());
    let verdict = if delta.named().iter().any(|(_, change)| *change > 0) {
        Verdict::Regressed
    } else if delta.cyclomatic < 0 || delta.exports < 0 || (fewer_tokens && (delta.sloc < 0 || drops_import)) {
        Verdict::Improved
    } else {
        Verdict::Neutral
    };
    Measurement { before, after, delta, verdict }
}

pub fn check(Measurement { delta, verdict, .. }: &Measurement) -> Result<()> {
    let aim = "Remove lines of code or branches, and add no more of either than you remove, nor any public name.";
    match verdict {
        Verdict::Improved => Ok(()),
        Verdict::Regressed => {
            let risen: Vec<_> = delta
                .named()
                .iter()
                .filter(|(_, change)| *change > 0)
                .map(|(name, change)| format!("{name} rose by {change}"))
                .collect();
            let hint = format!(
                "{aim} Each function counts as one branch, as does each `and`, `or` and conditional expression."
            );
            Err(Refusal::new(Code::SimplifyMetricRegressed, format!("not simpler: {}", risen.join(", ")), hint))
        }
        Verdict::Neutral => {
            let cause = if delta.sloc < 0 {
                "there are fewer lines, but no fewer tokens"
            } else {
                "none of sloc, cyclomatic and exports fell"
            };
            let hint = format!("{aim} Comments, docstrings, blank lines and layout do not count.");
            Err(Refusal::new(Code::SimplifyMetricNeutral, format!("not simpler: {cause}"), hint))
        }
    }
}
