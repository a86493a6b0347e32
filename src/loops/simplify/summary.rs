//! What a run of the loop reports.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::Value;

use crate::base::error::{Code, json_name};
use crate::engine::Failure;
use crate::engine::verify::Verdict;
use crate::judge::gate::metric::Totals;
use crate::loops::agent::Usage;
use crate::propose::review::account::{Kept, Refused};
use crate::propose::suggest::{Doubt, Overview, Removed, WholeProgram};
use crate::store::ledger::session::Entry;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Kept,
    Refused,
    RolledBack,
    Neutral,
    CannotSimplify,
    /// The agent gave no usable answer.
    Error,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stop {
    /// See the error.
    #[default]
    Error,
    Preview,
    NothingLeft,
    Rounds,
    Failures,
    Neutral,
    CannotSimplify,
    /// The time or the money is used up.
    Budget,
}

#[derive(Serialize)]
pub struct Preview {
    /// Of a finding of the built-in proposer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    pub summary: String,
    pub diff: String,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    pub stopped: Stop,
    pub baseline: Option<Verdict>,
    pub validation_command: Option<String>,
    pub rounds: u32,
    /// Deletions, of which a round of the built-in proposer has many.
    pub kept: usize,
    pub rejected: usize,
    /// How many of the built-in proposer's findings each error code has stopped.
    pub rejected_by: BTreeMap<String, usize>,
    pub rollbacks: u32,
    pub test_runs: u32,
    /// Measured anew, over the files that were changed.
    pub delta: Totals,
    pub files_touched: BTreeSet<String>,
    /// Those of them that the checks never opened.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub unread_files: BTreeSet<String>,
    /// The files with findings that were left alone because git does not track them.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub untracked: BTreeSet<String>,
    pub commits: Vec<String>,
    pub usage: Usage,
    pub ledger: Option<&'static str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub preview: Vec<Preview>,
    /// Of the findings that were previewed, or kept.
    pub overview: Overview,
    #[serde(skip)]
    pub removed: Vec<Removed>,
    /// One for each round that was kept.
    #[serde(skip)]
    pub changes: Vec<Kept>,
    #[serde(skip)]
    pub refused: Vec<Refused>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub whole_program: Option<WholeProgram>,
    /// What only a guess keeps, once nothing else is left or in a preview.
    pub doubts: Vec<Doubt>,
    #[serde(flatten)]
    pub failure: Failure,
}

impl Outcome {
    pub fn name(self) -> String {
        json_name(&self)
    }

    pub fn of(code: Option<Code>, rolled_back: bool) -> Outcome {
        match code {
            None => Outcome::Kept,
            Some(Code::CannotSimplify) => Outcome::CannotSimplify,
            Some(Code::SimplifyMetricNeutral) => Outcome::Neutral,
            Some(Code::AgentFailed) => Outcome::Error,
            Some(_) if rolled_back => Outcome::RolledBack,
            Some(_) => Outcome::Refused,
        }
    }
}

impl Summary {
    pub(super) fn count(&mut self, outcome: Outcome, entry: &Entry) {
        let listed = |key| entry.more.get(key).and_then(Value::as_array).map(Vec::len);
        self.rounds += 1;
        for code in entry.rejected("errorCode") {
            *self.rejected_by.entry(code.to_owned()).or_default() += 1;
        }
        self.rejected += listed("rejected")
            .unwrap_or(usize::from(matches!(outcome, Outcome::Refused | Outcome::RolledBack | Outcome::Neutral)));
        if outcome == Outcome::Kept {
            self.kept += listed("removed").unwrap_or(1);
            self.files_touched.extend(entry.files_touched.iter().cloned());
        }
    }

    pub fn exit_status(&self) -> u8 {
        let was_cut_short = matches!(self.failure.error_code, Some(Code::Interrupted | Code::CheckoutChanged));
        self.failure.exit_status(was_cut_short && self.ledger.is_some())
    }
}
