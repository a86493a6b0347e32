//! The last stage: a change that has passed goes into the user's files, in one transaction.

use super::job::{Job, Then, Written};
use super::judge::Gated;
use super::references::References;
use super::{evidence, static_gates};
use crate::base::error::{Code, Refusal, Result};
use crate::base::platform;
use crate::project::packages::locks::is_lock;
use crate::project::scan;
use crate::store::change::Plan;

/// A file's time may lag behind the clock by this many nanoseconds.
const CLOCK_TICK: i64 = 20_000_000;

/// Writes a change that has passed its tests.
pub fn keep(job: &mut Job, change: &Gated) -> Written {
    match check_other_files(job, change) {
        Ok(()) => write(job, change, &mut |_| Ok(())),
        Err(refusal) => Written { transaction: None, result: Err(refusal) },
    }
}

/// Writes a change, which stays if `work` then succeeds. What the tests reach stays known if only dead code goes.
pub(super) fn write<'a>(
    job: &mut Job<'a>,
    change: &Gated,
    work: &mut dyn FnMut(&mut Job<'a>) -> Result<()>,
) -> Written {
    let reach = if change.is_dead_code { evidence::known_reach(job) } else { None };
    job.known_complaints.clear();
    let written = job.transact(&change.plan, Then::Keep, work);
    if let (Ok(()), Some(reach), Some(references)) = (&written.result, reach, &change.references) {
        reach.carry_over(&change.plan, references);
    }
    written
}

/// The tests have judged the tree as it was. What the user has saved since may need the code that is about to go.
fn check_other_files(job: &Job, change: &Gated) -> Result<()> {
    let Some(old) = &change.references else { return Ok(()) };
    let is_new = |file: &scan::Listed| {
        file.location.metadata().is_ok_and(|it| platform::stamp(&it).changed > change.read_at - CLOCK_TICK)
    };
    if !scan::list(job.root, job.workers.count()).iter().any(is_new) {
        return Ok(());
    }
    let plan = Plan::of(change.plan.files.iter().filter(|file| !is_lock(&file.path)).cloned().collect());
    let new = References::load(job.root, job.settings, &plan, job.workers);
    let cause = match static_gates::check(job.root, job.settings, None, &plan, &new, job.options.scrutiny) {
        Err(refusal) => refusal.message,
        Ok(_) if job.options.require_evidence && new.live_pieces() > old.live_pieces() => {
            "code that was dead is now used".to_owned()
        }
        Ok(_) => return Ok(()),
    };
    let hint = "Nothing was written. Make a new proposal from the files as they are now.";
    Err(Refusal::new(Code::ManifestDrift, format!("files were saved while the tests ran, and {cause}"), hint))
}
