//! `sift`: the parts of a change that the checkout holds already. Nothing is written there, so all runs in workspaces.

use super::job::Job;
use super::options::Options;
use super::plan::{Asked, Planned};
use super::report::{Report, Stages};
use super::{settle, sifting};
use crate::base::error::{Code, Refusal, Result};
use crate::base::notify::Notify;
use crate::base::platform;
use crate::base::root::Root;
use crate::project::config::Settings;
use crate::project::scan::Workers;
use crate::store::change::{FileChange, Plan};
use crate::store::repository::Checkout;

/// A part that is kept, as the next commit.
pub struct Step {
    /// With those before it.
    pub plan: Plan,
    pub message: String,
}

/// `read` gives the change, from the base to the work tree, once no other bridge can write.
pub fn sift(
    root: &Root,
    options: &Options,
    notify: Notify,
    read: impl FnOnce() -> Result<Plan>,
) -> (Report, Vec<Step>) {
    let (mut stages, mut steps) = (Stages::default(), Vec::new());
    let ending = run(root, options, notify, read, &mut stages, &mut steps);
    let report = Report::new(stages, ending.err());
    (Report { applied: false, rolled_back: false, ..report }, steps)
}

fn run(
    root: &Root,
    options: &Options,
    notify: Notify,
    read: impl FnOnce() -> Result<Plan>,
    stages: &mut Stages,
    steps: &mut Vec<Step>,
) -> Result<()> {
    let mut settings = Settings::load(root, &options.flags)?;
    settings.in_place = false;
    let settings = &settings;
    let checkout = Checkout::lock(root, options.wait)?;
    stages.recovered = settle::settle(&checkout, options.wait, notify)?;
    let (read_at, plan) = (platform::now(), read()?);
    if plan.files.is_empty() {
        return Err(Refusal::new(
            Code::Usage,
            "there is no change to sift",
            "Edit some files first, or name the start of your branch with --base.",
        ));
    }
    stages.asked = Asked { files_touched: plan.files.iter().map(|it| it.path.clone()).collect(), ..Asked::default() };
    let workers = &Workers::new(options.threads);
    let job = &mut Job::new(root, settings, options, workers, notify, Some(&checkout));
    job.tester.checks = options.checks(root, settings, &stages.asked.files_touched)?;
    stages.command = job.shown_command();
    job.tester
        .lab
        .lay_under(plan.files.iter().map(|it| FileChange { after: it.before.clone(), ..it.clone() }).collect());
    let sifted = sifting::sift(job, &Planned { plan, cases: &[], claims_metrics: false, read_at })?;
    let plans = sifted.steps;
    let kept = sifted.parts.iter().filter(|it| it.kept);
    steps.extend(
        plans
            .into_iter()
            .zip(kept)
            .map(|(plan, part)| Step { plan, message: message(part, &sifted.attempt.judgement) }),
    );
    (stages.judgement, stages.tested, stages.parts) =
        (sifted.attempt.judgement, sifted.attempt.tested, Some(sifted.parts));
    sifted.attempt.verdict.map(drop)
}

fn message(part: &sifting::PartReport, judgement: &super::judge::Judgement) -> String {
    let plain = |names: &std::collections::BTreeSet<String>| {
        crate::base::error::listing(&Vec::from_iter(names)).replace(char::is_control, " ")
    };
    let subject = format!("Simplify {}", plain(if part.functions.is_empty() { &part.paths } else { &part.functions }));
    let own = judgement
        .behaviour
        .iter()
        .flatten()
        .filter(|it| part.paths.contains(&it.path) && part.functions.contains(&it.function));
    let levels: Vec<_> = own
        .map(|it| {
            format!("- {}: {}", it.function.replace(char::is_control, " "), crate::base::error::json_name(&it.level))
        })
        .collect();
    format!("{subject}\n\n{}", levels.join("\n"))
}
