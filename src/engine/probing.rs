//! Runs the tests on the old code with probes in it: in a workspace, or else in the root inside a transaction.

use std::path::Path;

use super::inquiry::Inquiry;
use super::job::{Job, Then};
use super::runs::Runs;
use crate::base::error::{Code, Refusal, Result};
use crate::base::exec::{self, interrupt};
use crate::judge::reach::{Hits, Probes};
use crate::project::commands::{self, Check, Extent, runners};
use crate::store::change::{FileChange, Plan};
use crate::store::scratch::WorkDir;
use crate::syntax::analysis;
use crate::syntax::survey::covers;
use crate::syntax::tree::Role;

#[derive(Clone, Copy, PartialEq)]
enum Density {
    EverySite,
    /// Only where the change needs evidence. Some other probe may be what the command stumbles over.
    Sparing,
}

pub struct Probed {
    /// Every site had a probe, and the tests ran to their end.
    pub is_complete: bool,
    /// Why the reach may be too small.
    pub trouble: Option<String>,
}

/// Fills in the reach of the revisions for which it is unknown.
pub fn probe(job: &mut Job, inquiry: &mut Inquiry) -> Result<Probed> {
    let open = inquiry.open();
    let mut runs = run_once(job, inquiry, &open, Density::EverySite, Extent::TestsOnly)?;
    if !runs.passed() && inquiry.lacks_evidence() && job.tester.lab.is_open() && !job.tester.has_baseline() {
        job.tester.baseline()?;
        if !job.tester.lab.is_open() {
            runs = run_once(job, inquiry, &open, Density::EverySite, Extent::TestsOnly)?;
        }
    }
    let mut is_complete = runs.passed();
    if !runs.passed() && inquiry.lacks_evidence() {
        runs = run_once(job, inquiry, &open, Density::Sparing, Extent::TestsOnly)?;
    }
    // A step that was taken for a linter may be what builds or runs the tests.
    let folder = &job.root.path;
    let has_skipped = tests_of(job).iter().any(|it| commands::has_reading_steps(&it.command, folder));
    let saw_nothing = open.iter().all(|&index| inquiry.hits[index].as_ref().is_none_or(|hits| hits.is_empty()));
    if has_skipped && (saw_nothing || !runs.passed()) && inquiry.lacks_evidence() {
        let whole = run_once(job, inquiry, &open, Density::Sparing, Extent::Whole)?;
        (runs, is_complete) = (if runs.passed() { whole } else { runs }, false);
    }
    if !has_run_a_test(job, inquiry, &open, &runs) {
        for &index in &open {
            inquiry.hits[index] = Some(Hits::new());
        }
        let trouble = "No test was seen to run, so what the command only loads does not count as reached.";
        return Ok(Probed { is_complete: false, trouble: Some(trouble.to_owned()) });
    }
    let trouble = runs.failure().map(|(_, outcome)| {
        format!(
            "With probes in the old code the validation command {}. So it may reach more than was seen. If it passes \
             without them, pass --coverage or validate with the tests alone.",
            commands::describe(outcome)
        )
    });
    Ok(Probed { is_complete, trouble })
}

/// By the runners' own reports. Where there is none, a script of the tests must have been run, or a probe in a function.
fn has_run_a_test(job: &Job, inquiry: &Inquiry, open: &[usize], runs: &Runs) -> bool {
    if !runs.passed() || open.iter().all(|&index| inquiry.hits[index].as_ref().is_none_or(Hits::is_empty)) {
        // The failure, or the lack of any reach, is the better explanation.
        return runs.tests_run() != Some(0);
    }
    if let Some(count) = runs.tests_run() {
        return count > 0;
    }
    let has_called = |&index: &usize| {
        let file = &inquiry.revisions[index].old.file;
        let Some(tree) = file.language.and_then(|it| analysis::tree(&file.path, it, &file.survey.text)) else {
            return false;
        };
        let functions = tree.root().descendants().filter(|node| node.is_function());
        let bodies: Vec<_> = functions.filter_map(|it| Some(it.get(Role::Body)?.span())).collect();
        let mut run = inquiry.hits[index].iter().flatten().map(|(site, _)| &file.survey.sites[*site].span);
        run.any(|site| bodies.iter().any(|body| covers(body, site)))
    };
    let scripts = exec::scripts_run_by(&job.tester.command().unwrap_or_default(), &job.root.path);
    open.iter().any(has_called) || scripts.iter().any(|script| job.settings.is_test(&job.root.relative(script)))
}

/// A detected type check or build runs no test.
fn tests_of(job: &Job) -> Vec<Check> {
    job.tester.checks.iter().filter(|check| !check.optional).cloned().collect()
}

fn plant(inquiry: &Inquiry, open: &[usize], density: Density, probes: &mut Probes) -> Result<Plan> {
    let mut plan = Plan::default();
    for &index in open {
        let file = &inquiry.revisions[index].old.file;
        let sites = &file.survey.sites;
        let mut needed = vec![density == Density::EverySite; sites.len()];
        for site in inquiry.pieces[index].iter().flat_map(|piece| &piece.sites) {
            needed[*site] = true;
        }
        // A site without a probe of its own is known by those within it.
        for (index, site) in sites.iter().enumerate() {
            needed[index] |= needed[site.parent] && sites[site.parent].probe.is_none();
        }
        if let Some(change) = inquiry.plan.files.iter().find(|it| it.path == file.path)
            && let Some(text) = probes.plant(index, file, |site| needed[site])
        {
            plan.files.push(FileChange { after: Some(change.encoded_as_before(&text)?), ..change.clone() });
        }
    }
    Ok(plan)
}

fn run_once(job: &mut Job, inquiry: &mut Inquiry, open: &[usize], density: Density, extent: Extent) -> Result<Runs> {
    let mut probes = Probes::new().map_err(|error| {
        let hint = "Check that TMPDIR is writable, or pass --coverage.";
        Refusal::new(Code::WriteFailed, format!("cannot run the tests with probes: {error}"), hint)
    })?;
    let plan = plant(inquiry, open, density, &mut probes)?;
    if plan.files.is_empty() {
        note_hits(inquiry, open, &probes, &job.root.path);
        return Ok(Runs::default());
    }
    let (checks, runner) = (tests_of(job), job.tester.runner());
    let work = |_, dir: &WorkDir| runner(dir, &checks, extent);
    (job.notify)(&format!(
        "running {} with probes in the old code",
        exec::mask(&commands::joined(&checks).unwrap_or_default())
    ));
    job.tester.probe_runs += 1;
    job.tester.runs += 1;
    // A probe that has run shows by itself that the workspace's file was used.
    let misses_a_file = |runs: &Runs| runs.passed() && open.iter().any(|&index| probes.hits(index).is_empty());
    let tried =
        if job.tester.can_isolate() { job.tester.lab.run_proven(&[&plan], &work, &misses_a_file)? } else { None };
    let (runs, folder) = match tried.and_then(|mut tried| tried.pop()) {
        Some(tried) => (tried.result, tried.dir.folder),
        None => (in_root(job, &plan, &|dir| work(0, dir))?, job.root.path.clone()),
    };
    interrupt::check()?;
    if runs.passed() {
        job.tester.duration = job.tester.duration.or(Some(runs.elapsed()));
    }
    note_hits(inquiry, open, &probes, &folder);
    Ok(runs)
}

fn in_root(job: &mut Job, plan: &Plan, work: &dyn Fn(&WorkDir) -> Result<Runs>) -> Result<Runs> {
    job.check_root_is_allowed()?;
    let mut runs = Runs::default();
    let written = job.transact(plan, Then::RollBack, &mut |job| {
        runs = work(&WorkDir::root(job.root))?;
        Ok(())
    });
    match written.result {
        Ok(()) => Ok(runs),
        Err(refusal) if refusal.code.is_fatal() || refusal.code == Code::CheckoutChanged => {
            let message = format!("{refusal}; probes, which start with `__bridge`, may be left in the code");
            Err(Refusal { message, ..refusal })
        }
        Err(refusal) => Err(refusal),
    }
}

/// `folder` is where the tests ran.
fn note_hits(inquiry: &mut Inquiry, open: &[usize], probes: &Probes, folder: &Path) {
    for &index in open {
        let (sites, notes): (Vec<_>, Vec<_>) = probes.notes(index).into_iter().unzip();
        let language = inquiry.revisions[index].old.file.family().map_or("", |family| family.name());
        let tests = runners::reached(language, &notes, folder);
        inquiry.hits[index].get_or_insert_default().extend(sites.into_iter().zip(tests));
    }
}
