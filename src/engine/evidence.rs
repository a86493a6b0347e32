//! Finds out what the tests reach, and hands that to the evidence gate.

use std::collections::{BTreeSet, HashMap};

use super::comparing::Scrutiny;
use super::job::Job;
use super::probing;
use super::references::References;
use super::report::Report;
use crate::base::error::{Code, Refusal, Result};
use crate::judge::behaviour::targets;
use crate::judge::gate::behaviour::cases_hint;
use crate::judge::gate::evidence::{self, Class, Evidence, Ran};
use crate::judge::pieces::Piece;
use crate::judge::proof;
use crate::judge::reach::{self, Cache, Hits, Lcov};
use crate::judge::revision::Revision;
use crate::project::commands::runners::Test;
use crate::project::scan::Listed;
use crate::store::change::Plan;
use crate::store::scratch::Fingerprint;

/// What is asked about one change, and what is known so far.
pub struct Inquiry<'a> {
    pub plan: &'a Plan,
    pub revisions: &'a [Revision],
    pub pieces: Vec<Vec<Piece>>,
    /// For each revision, the sites that have run. `None` while that is unknown.
    pub hits: Vec<Option<Hits>>,
    /// For each revision, the sites that have run in a comparison.
    compared: Vec<Vec<usize>>,
}

/// What is known of a change before any test has run.
pub struct Shown {
    pub pieces: Vec<Vec<Piece>>,
    /// For each revision, the sites that have run in a comparison.
    pub compared: Vec<Vec<usize>>,
}

impl Shown {
    pub fn without_runs(pieces: Vec<Vec<Piece>>) -> Shown {
        Shown { compared: vec![Vec::new(); pieces.len()], pieces }
    }
}

/// Returns the tests that are known to reach the change. A dry run leaves open what only probes could tell.
pub fn check(
    job: &mut Job,
    plan: &Plan,
    references: &References,
    Shown { pieces, compared }: Shown,
    report: &mut Report,
) -> Result<BTreeSet<Test>> {
    let revisions = &references.revisions;
    let mut inquiry = Inquiry { plan, revisions, pieces, hits: vec![Some(Hits::new()); revisions.len()], compared };
    let is_compared = |index: usize| !inquiry.compared[index].is_empty();
    let unreached: Vec<_> = inquiry.classify().into_iter().filter(|it| it.class == Class::Unreached).collect();
    let needs_tests = |index: usize| match is_compared(index) {
        true => unreached.iter().any(|it| it.path == revisions[index].old.file.path),
        false => inquiry.pieces[index].iter().any(Piece::needs_a_run),
    };
    inquiry.hits = (0..revisions.len()).map(|index| (!needs_tests(index)).then(Hits::new)).collect();
    let mut trouble = None;
    if inquiry.open().is_empty() {
        // No test has to have run any of it.
    } else if let Some(coverage) = &job.coverage {
        inquiry.read(job, coverage, &references.index.project.listed)?;
    } else if job.tester.checks.is_empty() {
        inquiry.hits.fill(Some(Hits::new()));
        trouble =
            Some("No validation command was run, so only dead code can go; pass --validate or --coverage.".into());
    } else {
        trouble = inquiry.recall_or_probe(job, report)?;
    }
    if !inquiry.open().is_empty() {
        report.evidence_pending = true;
        (job.notify)("a dry run plants no probes, so it cannot tell whether the tests run the code that is not dead");
    }
    if job.options.scrutiny == Scrutiny::None && inquiry.lacks_evidence() {
        inquiry.mark_regrouped(references);
    } else if job.options.scrutiny != Scrutiny::None {
        let path = revisions.first().map_or("", |it| &it.old.file.path);
        trouble = Some(format!("{} {}", cases_hint(path), trouble.unwrap_or_default()).trim_end().to_owned());
    }
    let listed = report.evidence.insert(inquiry.classify());
    report.faults = listed
        .iter()
        .filter(|it| it.class == Class::Unreached)
        .map(|it| (it.path.clone(), it.line..=it.end_line))
        .collect();
    evidence::check(listed, trouble.as_deref())?;
    Ok(inquiry.tests())
}

/// The lines of a file that hold code which the checks do not run, as ranges. The reach is remembered for later changes.
pub fn unreached_lines(job: &mut Job, path: &str, report: &mut Report) -> Result<Vec<[u32; 2]>> {
    job.tester.lab.refresh();
    let plan = Plan::untouched(job.root, path)?;
    let references = References::load(job.root, job.settings, &plan, job.workers);
    let revisions = &references.revisions;
    let [Revision { old, .. }] = &revisions[..] else { return Ok(Vec::new()) };
    let mut inquiry =
        Inquiry { plan: &plan, revisions, pieces: vec![Vec::new()], hits: vec![None], compared: vec![Vec::new()] };
    if let Some(trouble) = inquiry.recall_or_probe(job, report)? {
        (job.notify)(&trouble);
    }
    let ran = inquiry.ran(0).map(|ran| ran.anywhere).unwrap_or_else(|| reach::spread(old.survey(), &[]));
    Ok(reach::unreached_lines(&old.file, &ran))
}

/// The memory of what these checks reach. A script outside the tree is part of the command.
fn open_cache(job: &Job) -> Cache {
    let command = job.tester.command().unwrap_or_default();
    let mut source = command.clone();
    for script in crate::base::exec::scripts_run_by(&command, &job.root.path) {
        if !script.starts_with(&job.root.top) {
            source += &format!("\0{:?}", script.metadata().map(|it| crate::base::platform::stamp(&it)).ok());
        }
    }
    Cache::open(job.root, &source)
}

impl Inquiry<'_> {
    /// The revisions whose reach is still unknown.
    pub fn open(&self) -> Vec<usize> {
        (0..self.hits.len()).filter(|&index| self.hits[index].is_none()).collect()
    }

    fn ran(&self, index: usize) -> Option<Ran> {
        let sites: Vec<_> = self.hits[index].as_ref()?.keys().copied().collect();
        Some(Ran::new(self.revisions[index].old.survey(), &sites, &self.compared[index]))
    }

    fn classify(&self) -> Vec<Evidence> {
        let ran: Vec<_> = (0..self.revisions.len()).map(|index| self.ran(index)).collect();
        evidence::classify(self.revisions, &self.pieces, &ran)
    }

    fn mark_regrouped(&mut self, references: &References) {
        let changed = proof::changed_functions(self.revisions, &references.before());
        for function in changed.iter().filter(|it| it.is_equivalent && it.is_regrouped) {
            for piece in &mut self.pieces[function.revision] {
                piece.is_regrouped |= targets::is_part_of(piece, function);
            }
        }
    }

    pub fn lacks_evidence(&self) -> bool {
        self.classify().iter().any(|it| it.class == Class::Unreached)
    }

    /// The tests that ran the changed sites, or a site within them.
    fn tests(&self) -> BTreeSet<Test> {
        let mut tests = BTreeSet::new();
        for ((revision, pieces), hits) in self.revisions.iter().zip(&self.pieces).zip(&self.hits) {
            let sites = &revision.old.survey().sites;
            let changed: BTreeSet<_> = pieces.iter().flat_map(|piece| &piece.sites).collect();
            for (site, reaching) in hits.iter().flatten() {
                if changed.contains(site) || sites.get(*site).is_some_and(|it| changed.contains(&it.parent)) {
                    tests.extend(reaching.iter().cloned());
                }
            }
        }
        tests
    }

    fn read(&mut self, job: &Job, coverage: &Lcov, listed: &[Listed]) -> Result<()> {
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
        for index in self.open() {
            let file = &self.revisions[index].old.file;
            let sites = coverage.hits(file, listed);
            let sites = sites.ok_or_else(|| stale(format!("it has lines past the end of {}", file.path)))?;
            self.hits[index] = Some(sites.into_iter().map(|site| (site, Vec::new())).collect());
        }
        Ok(())
    }

    /// Returns why the reach may be too small.
    fn recall_or_probe(&mut self, job: &mut Job, report: &mut Report) -> Result<Option<String>> {
        let mut cache = open_cache(job);
        cache.turn_to(job.tester.lab.tree().fingerprint().to_string());
        job.tester.duration = job.tester.duration.or(cache.duration);
        for index in self.open() {
            self.hits[index] = cache.hits.get(&self.revisions[index].old.file.path).cloned();
        }
        let open = self.open();
        if open.is_empty() || job.checkout.is_none() {
            return Ok(None);
        }
        let probed = probing::probe(job, self, report)?;
        if probed.is_complete {
            for index in open {
                // A command that ran none of it may rather be missing something, which is soon put right.
                if let Some(hits) = self.hits[index].clone().filter(|hits| !hits.is_empty()) {
                    cache.hits.insert(self.revisions[index].old.file.path.clone(), hits);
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
}

/// The reach of the tree as it is, which stays true if only dead code is removed.
pub struct Carried(Cache, Fingerprint);

pub fn to_carry(job: &mut Job, report: &Report) -> Option<Carried> {
    if !report.evidence.as_ref()?.iter().all(|it| it.class == Class::Dead) {
        return None;
    }
    let cache = Some(open_cache(job)).filter(|it| !it.hits.is_empty())?;
    let fingerprint = job.tester.lab.tree().fingerprint();
    (cache.fingerprint == fingerprint.to_string()).then_some(Carried(cache, fingerprint))
}

/// Makes the reach hold for the tree after the kept change, and for no other edit.
pub fn carry(carried: Option<Carried>, plan: &Plan, references: Option<&References>) {
    let (Some(Carried(mut cache, fingerprint)), Some(references)) = (carried, references) else { return };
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
