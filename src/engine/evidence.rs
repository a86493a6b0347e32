//! Finds out what the tests reach: from a coverage report, from the cache, or with probes.

use std::collections::{BTreeSet, HashMap};

use super::inquiry::{Inquiry, Shown};
use super::job::Job;
use super::options::Scrutiny;
use super::probing;
use super::references::References;
use crate::base::error::{Code, Refusal, Result};
use crate::base::{exec, platform};
use crate::judge::gate::behaviour::cases_hint;
use crate::judge::gate::evidence::{Class, Evidence};
use crate::judge::pieces::Piece;
use crate::judge::reach::{self, Cache, Hits, Lcov};
use crate::judge::revision::Revision;
use crate::project::commands::runners::Test;
use crate::project::scan::Listed;
use crate::store::change::Plan;
use crate::store::scratch::Fingerprint;
use crate::syntax::survey::Kind;

/// What the evidence gate judges.
pub struct Gathered {
    pub evidence: Vec<Evidence>,
    /// A dry run leaves open what only probes could tell.
    pub is_pending: bool,
    /// Why the reach may be too small, and what to do about it.
    pub trouble: Option<String>,
    /// The tests that are known to reach the change.
    pub tests: BTreeSet<Test>,
}

pub fn gather(job: &mut Job, plan: &Plan, references: &References, shown: Shown) -> Result<Gathered> {
    let (revisions, Shown { pieces, compared }) = (&references.revisions, shown);
    let mut inquiry = Inquiry { plan, revisions, pieces, hits: vec![Some(Hits::new()); revisions.len()], compared };
    let unreached: Vec<_> = inquiry.classify().into_iter().filter(|it| it.class == Class::Unreached).collect();
    for (index, revision) in revisions.iter().enumerate() {
        let needs_tests = if inquiry.compared[index].is_empty() {
            inquiry.pieces[index].iter().any(Piece::needs_a_run)
        } else {
            unreached.iter().any(|it| it.path == revision.old.file.path)
        };
        if needs_tests {
            inquiry.hits[index] = None;
        }
    }
    let mut trouble = None;
    if inquiry.open().is_empty() {
        // No test has to have run any of it.
    } else if let Some(coverage) = &job.coverage {
        read_coverage(job, &mut inquiry, coverage, &references.index.project.listed)?;
    } else if job.tester.checks.is_empty() {
        inquiry.hits.fill(Some(Hits::new()));
        trouble =
            Some("No validation command was run, so only dead code can go; pass --validate or --coverage.".into());
    } else {
        trouble = recall_or_probe(job, &mut inquiry)?;
    }
    let is_pending = !inquiry.open().is_empty();
    if is_pending {
        (job.notify)("a dry run plants no probes, so it cannot tell whether the tests run the code that is not dead");
    }
    if job.options.scrutiny != Scrutiny::None {
        let path = revisions.first().map_or("", |it| &it.old.file.path);
        trouble = Some(format!("{} {}", cases_hint(path), trouble.unwrap_or_default()).trim_end().to_owned());
    } else if inquiry.lacks_evidence() {
        inquiry.mark_regrouped(references);
    }
    Ok(Gathered { evidence: inquiry.classify(), is_pending, trouble, tests: inquiry.tests() })
}

/// The lines of a file that hold code which the checks do not run, as ranges. The reach is remembered for later changes.
pub fn unreached_lines(job: &mut Job, path: &str) -> Result<Vec<[u32; 2]>> {
    job.tester.lab.refresh();
    let plan = Plan::untouched(job.root, path)?;
    let references = References::load(job.root, job.settings, &plan, job.workers);
    let revisions = &references.revisions;
    let [Revision { old, .. }] = &revisions[..] else { return Ok(Vec::new()) };
    let mut inquiry =
        Inquiry { plan: &plan, revisions, pieces: vec![Vec::new()], hits: vec![None], compared: vec![Vec::new()] };
    if let Some(trouble) = recall_or_probe(job, &mut inquiry)? {
        (job.notify)(&trouble);
    }
    let ran = inquiry.ran(0).map(|ran| ran.anywhere).unwrap_or_else(|| reach::spread(old.survey(), &[]));
    Ok(reach::unreached_lines(&old.file, &ran))
}

/// The memory of what these checks reach. A script outside the tree is part of the command.
fn open_cache(job: &Job) -> Cache {
    let command = job.tester.command().unwrap_or_default();
    let mut source = command.clone() + &job.tester.lab.underlay_hash();
    for script in exec::scripts_run_by(&command, &job.root.path) {
        if !script.starts_with(&job.root.top) {
            source += &format!("\0{:?}", script.metadata().map(|it| platform::stamp(&it)).ok());
        }
    }
    Cache::open(job.root, &source)
}

fn read_coverage(job: &Job, inquiry: &mut Inquiry, coverage: &Lcov, listed: &[Listed]) -> Result<()> {
    let stale = |cause: String| {
        let hint = "Run the tests with coverage again, or leave --coverage out so that bridge plants probes.";
        Refusal::new(Code::SimplifyNoEvidence, format!("{} is stale: {cause}", coverage.name), hint)
    };
    let mut inputs = reach::inputs(job.root, job.settings, job.tester.command().as_deref().as_slice(), listed);
    let is_newer = |file: &&&Listed| {
        file.language.is_some()
            && file.location.metadata().and_then(|it| it.modified()).is_ok_and(|time| time > coverage.written)
    };
    let newer = inputs.iter().find(is_newer).map(|file| file.path.clone());
    // Tracked data counts too. An untracked file may well be another report of the same run.
    inputs.extend(listed.iter().filter(|file| file.is_tracked));
    let now = reach::fingerprint(&inputs, job.workers);
    // A rollback gives files a new time, so once it has been found fresh their hashes decide.
    let mut cache = Cache::open(job.root, &format!("{} {:?}", coverage.sha256, coverage.written));
    if cache.fingerprint.is_empty() {
        if let Some(path) = newer {
            return Err(stale(format!("{path} is newer")));
        }
        cache.turn_to(now);
        cache.save();
    } else if cache.fingerprint != now {
        return Err(stale("sources, tests or their data have changed since it was first used".to_owned()));
    }
    for index in inquiry.open() {
        let file = &inquiry.revisions[index].old.file;
        let sites = coverage.hits(file, listed);
        let sites = sites.ok_or_else(|| stale(format!("it has lines past the end of {}", file.path)))?;
        inquiry.hits[index] = Some(sites.into_iter().map(|site| (site, Vec::new())).collect());
    }
    Ok(())
}

/// Returns why the reach may be too small.
fn recall_or_probe(job: &mut Job, inquiry: &mut Inquiry) -> Result<Option<String>> {
    let mut cache = open_cache(job);
    cache.turn_to(job.tester.lab.tree().fingerprint().to_string());
    job.tester.duration = job.tester.duration.or(cache.duration);
    for index in inquiry.open() {
        inquiry.hits[index] = cache.hits.get(&inquiry.revisions[index].old.file.path).cloned();
    }
    let open = inquiry.open();
    if open.is_empty() || job.is_dry_run() {
        return Ok(None);
    }
    let probed = probing::probe(job, inquiry)?;
    if probed.is_complete {
        for index in open {
            // A command that ran none of it may rather be missing something, which is soon put right.
            if let Some(hits) = inquiry.hits[index].clone().filter(|hits| !hits.is_empty()) {
                cache.hits.insert(inquiry.revisions[index].old.file.path.clone(), hits);
            }
        }
        cache.duration = job.tester.duration;
        job.tester.lab.refresh();
        if cache.fingerprint == job.tester.lab.tree().fingerprint().to_string() {
            cache.save();
        }
    }
    Ok(probed.trouble)
}

/// What the tests reach in the tree as it is. That stays true if only dead code is removed.
pub struct KnownReach {
    cache: Cache,
    fingerprint: Fingerprint,
}

pub fn known_reach(job: &mut Job) -> Option<KnownReach> {
    let cache = open_cache(job);
    if cache.hits.is_empty() {
        return None;
    }
    let fingerprint = job.tester.lab.tree().fingerprint();
    if cache.fingerprint == fingerprint.to_string() { Some(KnownReach { cache, fingerprint }) } else { None }
}

impl KnownReach {
    /// Makes the reach hold for the tree after the kept change, and for no other edit.
    pub fn carry_over(self, plan: &Plan, references: &References) {
        let KnownReach { mut cache, fingerprint } = self;
        for Revision { old, new } in &references.revisions {
            let Some(hits) = cache.hits.remove(&old.file.path) else { continue };
            let sites = new.survey().sites.iter().enumerate().filter(|(_, it)| it.probe.is_some());
            let by_start: HashMap<_, _> =
                sites.map(|(index, it)| ((new.survey().tokens_in(&it.span).start, it.part as u8), index)).collect();
            let moved = |(site, tests): (usize, Vec<Test>)| {
                let site = old.survey().sites.get(site)?;
                let token = (*old.partners.get(old.survey().tokens_in(&site.span).start)?)?;
                Some((*by_start.get(&(token, site.part as u8))?, tests))
            };
            cache.hits.insert(old.file.path.clone(), hits.into_iter().filter_map(moved).collect());
        }
        cache.fingerprint = fingerprint.after(plan).to_string();
        cache.save();
    }
}

/// By path, the places in the functions of the files that `plan` touches which the tests run, as those files are now.
pub fn reached_in_functions(job: &mut Job, plan: &Plan) -> Result<Vec<(String, usize)>> {
    job.tester.lab.refresh();
    let references = References::load(job.root, job.settings, plan, job.workers);
    let (revisions, count) = (&references.revisions, references.revisions.len());
    let pieces = revisions.iter().map(|_| Vec::new()).collect();
    let mut inquiry = Inquiry { plan, revisions, pieces, hits: vec![None; count], compared: vec![Vec::new(); count] };
    recall_or_probe(job, &mut inquiry)?;
    let mut reached = Vec::new();
    for (Revision { old, .. }, hits) in revisions.iter().zip(&inquiry.hits) {
        let sites = hits.iter().flatten().filter_map(|(site, _)| old.survey().sites.get(*site));
        for at in sites.map(|site| site.span.start) {
            let mut around = std::iter::successors(old.file.holder(at), |it| it.container());
            if around.any(|it| it.kind == Kind::Function && it.at < at) {
                reached.push((old.file.path.clone(), at));
            }
        }
    }
    Ok(reached)
}
