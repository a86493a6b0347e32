//! What `apply` reports, made from the results of the stages.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;

use super::assurance::Assurance;
use super::failure::Failure;
use super::judge::Judgement;
use super::plan::Asked;
use super::runs::{BenchmarkFields, FailedCheck, Runs, ValidationFields};
use super::sifting::PartReport;
use super::test::{Place, Tested};
use crate::base::error::{Code, Refusal};
use crate::judge::behaviour::{Compared, Counterexample};
use crate::judge::gate::behaviour::Fault;
use crate::judge::gate::evidence::Evidence;
use crate::judge::gate::metric::{Delta, Measurement, Totals, Verdict};

/// What the stages have returned, as far as a change got.
#[derive(Default)]
pub struct Stages {
    pub asked: Asked,
    /// The checks as one command, without secrets.
    pub command: Option<String>,
    /// An interrupted transaction that was settled first.
    pub recovered: Option<String>,
    pub judgement: Judgement,
    pub tested: Option<Tested>,
    /// The transaction that wrote the change after its tests.
    pub kept: Option<String>,
    pub parts: Option<Vec<PartReport>>,
}

#[derive(Debug, Serialize, schemars::JsonSchema)]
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
    pub faults: Vec<Fault>,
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
    /// The weakest ground on which a piece of the change was kept.
    #[serde(skip)]
    pub assurance: Option<Assurance>,
    /// The linters and type checkers that have found nothing new.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub linters: Vec<String>,
    /// For a change that was split. All else in the report is about those that were kept, if any were.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parts: Option<Vec<PartReport>>,
    /// Those that `sift` has made.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub commits: Vec<String>,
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

/// After these endings it is open what the checks have judged.
fn leaves_checks_undecided(code: Code) -> bool {
    matches!(code, Code::Interrupted | Code::ManifestDrift | Code::WriteFailed | Code::CheckoutChanged)
}

fn is_zero(count: &u32) -> bool {
    *count == 0
}

impl MetricFields {
    fn new(measurement: &Measurement, claim: &Value) -> Self {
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
    pub fn new(stages: Stages, refusal: Option<Refusal>) -> Report {
        let Stages { asked, command, recovered, judgement, tested, kept, parts } = stages;
        let code = refusal.as_ref().map(|it| it.code);
        let (mut transaction, mut isolated, mut is_dropped) = (kept, false, false);
        let (mut runs, mut benchmark) = (Runs::default(), None);
        if let Some(tested) = tested {
            (runs, benchmark) = (tested.runs, tested.benchmark);
            match tested.place {
                Place::Workspace => (isolated, is_dropped) = (true, tested.verdict.is_err()),
                Place::Root { transaction: in_root } => transaction = in_root,
            }
        }
        // For a change that was dropped in a workspace, programs see the same outcome as for a rollback.
        let applied = is_dropped || transaction.is_some();
        let rolled_back = is_dropped || (applied && code.is_some_and(|code| !code.is_fatal()));
        let is_undecided = code.is_some_and(|code| !applied || leaves_checks_undecided(code));
        Report {
            assurance: Assurance::of(&judgement, &|_, _| true),
            linters: judgement.linters,
            applied,
            validated: if is_undecided { None } else { runs.validated() },
            rolled_back,
            failure: Failure::of(refusal),
            files_touched: [asked.files_touched, judgement.locks].concat(),
            operation_count: asked.operation_count,
            simplify_verdict: judgement.simplify_verdict,
            metrics: judgement.measurement.map(|it| MetricFields::new(&it, &asked.metric_claim)),
            evidence: judgement.evidence,
            behaviour: judgement.behaviour,
            counterexample: judgement.counterexample,
            faults: judgement.faults,
            evidence_pending: judgement.evidence_pending,
            probe_runs: judgement.probe_runs,
            validation_command: command,
            validation: runs.fields(),
            failed_check: runs.failed_check(),
            isolated,
            unread_files: runs.unread.unwrap_or_default(),
            benchmark,
            transaction,
            recovered,
            asi: None,
            diff: judgement.diff,
            parts,
            commits: Vec::new(),
        }
    }

    pub fn refused(refusal: Refusal) -> Report {
        Report::new(Stages::default(), Some(refusal))
    }

    pub fn exit_status(&self) -> u8 {
        self.failure.exit_status(self.rolled_back)
    }
}
