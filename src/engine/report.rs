//! What `apply` reports.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;

use crate::base::error::{Code, Refusal};
use crate::judge::behaviour::{Compared, Counterexample};
use crate::judge::gate::evidence::Evidence;
use crate::judge::gate::metric::{Delta, Measurement, Totals, Verdict};
use crate::store::txn::{Restored, RollbackError};

/// The fields by which every command that writes says that it did not succeed.
#[derive(Debug, Default, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Failure {
    pub error_code: Option<Code>,
    pub error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rollback_errors: Vec<RollbackError>,
}

impl Failure {
    pub fn set(&mut self, Refusal { code, message, hint }: Refusal) {
        (self.error_code, self.error, self.hint) = (Some(code), Some(message), Some(hint));
    }

    pub fn refusal(&self) -> Option<Refusal> {
        Some(Refusal::new(self.error_code?, self.error.clone()?, self.hint.clone()?))
    }

    /// What to report after a rollback for `cause`: trouble with the rollback comes first.
    pub(super) fn after_rollback(&mut self, cause: Refusal, restored: Restored) -> Refusal {
        let trouble = restored.trouble().map(|trouble| Refusal { message: format!("{cause}; {trouble}"), ..trouble });
        self.rollback_errors = restored.errors;
        trouble.unwrap_or(cause)
    }

    pub fn exit_status(&self, rolled_back: bool) -> u8 {
        match self.error_code {
            None => 0,
            Some(code) if code.is_fatal() => 3,
            Some(_) if rolled_back => 2,
            Some(_) => 1,
        }
    }
}

#[derive(Debug, Default, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub applied: bool,
    pub validated: Option<bool>,
    pub rolled_back: bool,
    #[serde(flatten)]
    pub failure: Failure,
    pub files_touched: Vec<String>,
    pub operation_count: usize,
    pub simplify_verdict: Option<Verdict>,
    #[serde(flatten)]
    pub metrics: Option<MetricFields>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub evidence: Option<Vec<Evidence>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub behaviour: Option<Vec<Compared>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub counterexample: Option<Counterexample>,
    /// All the code that the behaviour gate or the evidence gate has refused.
    #[serde(skip)]
    pub faults: Vec<crate::judge::gate::behaviour::Fault>,
    /// A dry run left out what only probes could tell.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub evidence_pending: bool,
    #[serde(skip_serializing_if = "is_zero")]
    pub probe_runs: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub validation_command: Option<String>,
    #[serde(flatten)]
    pub validation: Option<ValidationFields>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failed_check: Option<FailedCheck>,
    /// The checks ran in a workspace. A change that was rolled back was then never in the root.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub isolated: bool,
    /// The changed files that the checks never opened there, and so say nothing about.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unread_files: Vec<String>,
    #[serde(flatten)]
    pub benchmark: Option<BenchmarkFields>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub transaction: Option<String>,
    /// An interrupted transaction that was settled first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recovered: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub asi: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
}

#[derive(Debug, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct MetricFields {
    pub simplify_baseline: Totals,
    pub simplify_after: Totals,
    pub delta: Delta,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub claim_divergence: BTreeMap<&'static str, Divergence>,
}

#[derive(Debug, Serialize, schemars::JsonSchema)]
pub struct Divergence {
    pub claimed: Value,
    pub measured: i64,
}

#[derive(Debug, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ValidationFields {
    /// Null if the command was stopped.
    pub validation_exit_code: Option<i32>,
    pub validation_elapsed_ms: u64,
    pub validation_stdout_tail: String,
    pub validation_stderr_tail: String,
}

#[derive(Debug, Serialize, schemars::JsonSchema)]
pub struct FailedCheck {
    pub command: String,
    pub kind: crate::project::commands::Kind,
    /// The assertion or the compiler's error, from its output.
    pub cause: Option<String>,
}

#[derive(Debug, Default, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct BenchmarkFields {
    pub benchmark_metrics: BTreeMap<String, serde_json::Number>,
    /// Null if the command was stopped, or could not start.
    pub benchmark_exit_code: Option<i32>,
}

fn is_zero(count: &u32) -> bool {
    *count == 0
}

impl MetricFields {
    pub(super) fn new(measurement: &Measurement, claim: &Value) -> Self {
        let divergence = |(name, measured): (&'static str, i64)| {
            let claimed =
                claim.get(name).filter(|claimed| !claimed.is_null() && claimed.as_f64() != Some(measured as f64))?;
            Some((name, Divergence { claimed: claimed.clone(), measured }))
        };
        let claim_divergence = measurement.delta.totals.named().into_iter().filter_map(divergence).collect();
        MetricFields {
            simplify_baseline: measurement.before,
            simplify_after: measurement.after,
            delta: measurement.delta,
            claim_divergence,
        }
    }
}

impl Report {
    pub fn refused(refusal: Refusal) -> Report {
        let mut report = Report::default();
        report.failure.set(refusal);
        report
    }

    /// For a change that was tried in a workspace and not kept. Programs see the same outcome as for a rollback.
    pub(super) fn dropped_in_workspace(&mut self, refusal: &Refusal) {
        (self.isolated, self.applied, self.rolled_back) = (true, true, true);
        self.void_validation_after(refusal);
    }

    /// Some endings leave it open what the checks have judged.
    pub(super) fn void_validation_after(&mut self, refusal: &Refusal) {
        if matches!(refusal.code, Code::Interrupted | Code::ManifestDrift | Code::WriteFailed | Code::CheckoutChanged) {
            self.validated = None;
        }
    }

    pub fn exit_status(&self) -> u8 {
        self.failure.exit_status(self.rolled_back)
    }
}
