//! `sift`: the parts of a change that the checkout holds already. Nothing is written there, so all runs in workspaces.

use super::job::Job;
use super::options::Options;
use super::plan::{Asked, Planned};
use super::report::{Report, Stages};
use super::settle;
use super::sifting::{self, PartReport};
use crate::base::error::{Code, Refusal, Result, excerpt, json_name};
use crate::base::notify::Notify;
use crate::base::platform;
use crate::base::root::Root;
use crate::project::config::Settings;
use crate::project::scan::Workers;
use crate::store::change::{Case, FileChange, Plan};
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
    cases: &[Case],
    notify: Notify,
    read: impl FnOnce() -> Result<Plan>,
) -> (Report, Vec<Step>) {
    let (mut stages, mut steps) = (Stages::default(), Vec::new());
    let ending = run(root, options, cases, notify, read, &mut stages, &mut steps);
    let report = Report::new(stages, ending.err());
    (Report { applied: false, rolled_back: false, ..report }, steps)
}

fn run(
    root: &Root,
    options: &Options,
    cases: &[Case],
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
    let sifted = sifting::split(job, Planned::of(plan, cases, read_at))?;
    let kept = sifted.parts.iter().filter(|it| it.kept);
    steps.extend(sifted.steps.into_iter().zip(kept).map(|(plan, part)| Step { plan, message: message(part) }));
    (stages.judgement, stages.tested, stages.parts) =
        (sifted.attempt.judgement, sifted.attempt.tested, Some(sifted.parts));
    sifted.attempt.verdict.map(drop)
}

fn message(part: &PartReport) -> String {
    let evidence = part.assurance.map_or(String::new(), |it| format!(" Evidence: {}.", json_name(&it)));
    format!("{}\n\nLines of code saved: {}.{evidence}", excerpt(&format!("Simplify {}", part.title()), 120), part.lines)
}
