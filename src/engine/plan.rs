//! The first stage: from a proposal to the new contents of its files.

use serde_json::Value;

use super::job::Job;
use crate::base::error::Result;
use crate::base::platform;
use crate::base::root::Root;
use crate::store::change::{Case, Plan, Proposal, Scope};

/// What can be said of a proposal even if it cannot be planned.
#[derive(Default)]
pub struct Asked {
    pub operation_count: usize,
    pub files_touched: Vec<String>,
    pub metric_claim: Value,
}

pub struct Planned<'p> {
    pub plan: Plan,
    pub(super) cases: &'p [Case],
    pub(super) claims_metrics: bool,
    /// When its files were read.
    pub(super) read_at: i64,
}

impl<'p> Planned<'p> {
    /// For a change that was made by editing files, which were read from `read_at` on.
    pub fn of(plan: Plan, cases: &'p [Case], read_at: i64) -> Planned<'p> {
        Planned { plan, cases, claims_metrics: false, read_at }
    }
}

impl Asked {
    pub fn by(proposal: &Proposal, root: &Root) -> Asked {
        Asked {
            operation_count: proposal.operations.len(),
            files_touched: Scope::touched(root, proposal),
            metric_claim: proposal.metric_claim.clone(),
        }
    }
}

pub fn plan<'p>(job: &mut Job, proposal: &'p Proposal, scope: &Scope) -> Result<Planned<'p>> {
    let read_at = platform::now();
    job.tester.lab.refresh();
    let plan = Plan::new(proposal, scope)?;
    Ok(Planned { plan, cases: &proposal.cases, claims_metrics: proposal.metric_claim.is_object(), read_at })
}
