//! `SIMPLIFY_METRIC_REGRESSED` and `SIMPLIFY_METRIC_NEUTRAL`: the touched files must end up simpler, and not by layout.

use serde::Serialize;

use super::resources::Size;
use super::{Subject, unmatched};
use crate::base::error::{Code, Refusal, Result};
use crate::project::config::Simpler;
use crate::syntax::facts::{Facts, Metrics};
use crate::syntax::{analysis, cognitive};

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

/// The measures that only the broad rule goes by.
#[derive(Clone, Copy, Debug, Default, Serialize, schemars::JsonSchema)]
pub struct Broad {
    /// Cyclomatic complexity, less one for each function.
    pub branches: i64,
    pub tokens: i64,
    pub cognitive: i64,
}

#[derive(Clone, Copy, Debug, Default, Serialize, schemars::JsonSchema)]
pub struct Delta {
    #[serde(flatten)]
    pub totals: Totals,
    #[serde(flatten)]
    pub broad: Option<Broad>,
    #[serde(skip_serializing_if = "Size::is_zero")]
    #[schemars(default)]
    pub resources: Size,
    /// How many of the new exports only the project can use. Under the broad rule they are the price of sharing code.
    #[serde(skip)]
    internal_exports: i64,
}

impl Delta {
    /// The measures that may not rise, and have.
    fn risen(&self) -> Vec<(&'static str, i64)> {
        let sloc = self.totals.sloc;
        let exports = self.totals.exports - if sloc < 0 { self.internal_exports } else { 0 };
        let mut limited = match self.broad {
            None => self.totals.named().to_vec(),
            // A line may be the price of a branch, and a branch that of two lines, where there is less to read in all.
            Some(Broad { branches, tokens: ..0, cognitive })
                if (0 < sloc && sloc <= -branches) || (0 < branches && 2 * branches <= -sloc && cognitive <= -sloc) =>
            {
                vec![("exports", exports)]
            }
            // Code may become harder to read only as the price of a branch.
            Some(Broad { branches: 0, cognitive, .. }) => {
                vec![("sloc", sloc), ("exports", exports), ("cognitive complexity", cognitive)]
            }
            Some(Broad { branches, .. }) => vec![("sloc", sloc), ("branches", branches), ("exports", exports)],
        };
        limited.retain(|(_, change)| *change > 0);
        limited
    }
}

pub struct Measurement {
    pub before: Totals,
    pub after: Totals,
    pub delta: Delta,
    pub verdict: Verdict,
}

fn tokens(subjects: &[Subject]) -> i64 {
    subjects.iter().map(|it| it.after.outline.tokens as i64 - it.before.outline.tokens as i64).sum()
}

fn broad(subjects: &[Subject]) -> Broad {
    let mut delta = Broad { tokens: tokens(subjects), ..Broad::default() };
    for Subject { file, before, after, .. } in subjects {
        let branches = |facts: &Facts| i64::from(facts.metrics.cyclomatic) - facts.metrics.functions.len() as i64;
        delta.branches += branches(after) - branches(before);
        let cognitive = |version| {
            let tree = analysis::tree(&file.path, file.language()?, &file.text_of(version)?)?;
            Some(i64::from(cognitive::complexity(tree.root())))
        };
        // A file with a syntax error has no tree to compare with.
        delta.cognitive +=
            cognitive(&file.after).zip(cognitive(&file.before)).map_or(0, |(after, before)| after - before);
    }
    delta
}

/// Neither a dependency, nor a resource, nor a component's markup has lines of code.
fn gains_unmeasured(subject: &Subject) -> bool {
    let is_deleted_component = subject.file.after.is_none() && crate::syntax::tables::is_component(&subject.file.real);
    is_deleted_component || subject.resources.is_some() || !subject.removed_dependencies.is_empty()
}

pub fn measure(subjects: &[Subject], simpler: Simpler) -> Measurement {
    let before = subjects.iter().fold(Totals::default(), |sum, it| sum.plus(&it.before.metrics));
    let after = subjects.iter().fold(Totals::default(), |sum, it| sum.plus(&it.after.metrics));
    let totals = after.shifted(-1, before);
    let gained = |it: &Subject| i64::from(it.after.metrics.exports.saturating_sub(it.before.metrics.exports));
    let internal_exports = subjects.iter().filter(|it| it.is_internal).map(gained).sum();
    let resources = subjects.iter().filter_map(|it| it.resources).fold(Size::default(), Size::plus);
    let delta =
        Delta { totals, resources, broad: (simpler == Simpler::Broad).then(|| broad(subjects)), internal_exports };
    // No new name may come in: trading a list for a `*` is no gain.
    let drops_import = subjects.iter().any(|it| it.after.outline.imports.len() < it.before.outline.imports.len())
        && subjects
            .iter()
            .all(|it| unmatched(&it.after.outline.imports, &it.before.outline.imports, |name| name).is_none());
    // Fewer lines count only with fewer tokens, as layout gains nothing.
    let has_gained = match delta.broad {
        Some(Broad { branches, tokens, cognitive }) => branches < 0 || tokens < 0 || cognitive < 0,
        None => totals.cyclomatic < 0 || (tokens(subjects) < 0 && (totals.sloc < 0 || drops_import)),
    };
    let verdict = if !delta.risen().is_empty() {
        Verdict::Regressed
    } else if has_gained || totals.exports < 0 || subjects.iter().any(gains_unmeasured) {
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
            let risen: Vec<_> = delta.risen().iter().map(|(name, change)| format!("{name} rose by {change}")).collect();
            let counting = match delta.broad {
                Some(_) => "Each `and`, `or` and conditional expression is a branch. Deeper nesting must save one.",
                None => "Each function counts as one branch, as does each `and`, `or` and conditional expression.",
            };
            Err(Refusal::new(
                Code::SimplifyMetricRegressed,
                format!("not simpler: {}", risen.join(", ")),
                format!("{aim} {counting}"),
            ))
        }
        Verdict::Neutral => {
            let cause = match delta.broad {
                _ if delta.totals.sloc < 0 => "there are fewer lines, but no fewer tokens",
                Some(_) => "none of sloc, branches, exports, tokens and cognitive complexity fell",
                None => "none of sloc, cyclomatic and exports fell",
            };
            let hint = format!("{aim} Comments, docstrings, blank lines and layout do not count.");
            Err(Refusal::new(Code::SimplifyMetricNeutral, format!("not simpler: {cause}"), hint))
        }
    }
}
