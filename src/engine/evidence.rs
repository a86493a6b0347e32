//! Finds out what the tests reach, and hands that to the evidence gate.

use std::collections::HashMap;

use super::apply::Job;
use super::references::References;
use super::report::Report;
use crate::change::{FileChange, Plan};
use crate::error::{Code, Refusal, Result, excerpt, last_bytes};
use crate::exec::{self, Ending, interrupt};
use crate::gate::evidence::{self, Class};
use crate::gate::pieces::{self, Piece};
use crate::gate::revision::Revision;
use crate::reach::{self, Cache, Lcov, Probes};
use crate::scan::{self, Listed};
use crate::txn::{Store, Transaction};

struct Inquiry<'a> {
    job: &'a Job<'a>,
    plan: &'a Plan,
    references: &'a References<'a>,
    pieces: Vec<Vec<Piece>>,
    /// For each revision, the sites that are known to have run.
    hits: Vec<Option<Vec<usize>>>,
}

/// Without a `store` nothing may be written, and what only probes could tell is left open.
pub fn check(
    job: &Job,
    plan: &Plan,
    references: &References,
    store: Option<&Store>,
    report: &mut Report,
) -> Result<()> {
    let pieces = pieces::of(&references.revisions, &references.before());
    let hits = pieces.iter().map(|pieces| pieces.iter().all(|it| it.sites.is_empty()).then(Vec::new)).collect();
    let mut inquiry = Inquiry { job, plan, references, pieces, hits };
    let trouble = match (&job.coverage, &job.command) {
        _ if inquiry.open().is_empty() => None,
        (Some(coverage), _) => inquiry.read(coverage).map(|()| None)?,
        (None, Some(command)) => inquiry.run(command, store, report)?,
        (None, None) => {
            inquiry.hits.fill(Some(Vec::new()));
            Some("No validation command was run, so only dead code can go; pass --validate or --coverage.".to_owned())
        }
    };
    if !inquiry.open().is_empty() {
        report.evidence_pending = true;
        (job.notify)("a dry run plants no probes, so it cannot tell whether the tests run the code that is not dead");
    }
    evidence::check(report.evidence.insert(inquiry.classify()), trouble.as_deref())
}

pub fn unreached_lines(
    job: &Job,
    plan: &Plan,
    references: &References,
    store: &Store,
    report: &mut Report,
) -> Result<Vec<[u32; 2]>> {
    let (Some(command), [Revision { old, .. }]) = (&job.command, &references.revisions[..]) else {
        return Ok(Vec::new());
    };
    let mut inquiry = Inquiry { job, plan, references, pieces: vec![Vec::new()], hits: vec![None] };
    inquiry.run(command, Some(store), report)?.iter().for_each(|trouble| (job.notify)(trouble));
    let (survey, hits) = (old.survey(), inquiry.hits.swap_remove(0));
    let ran = reach::spread(survey, &hits.unwrap_or_default());
    let outermost = survey
        .sites
        .iter()
        .enumerate()
        .filter(|(index, it)| !ran[*index] && (*index == 0 || ran[it.parent]) && !it.span.is_empty());
    let mut lines: Vec<_> =
        outermost.map(|(_, it)| [old.file.line(it.span.start), old.file.line(it.span.end - 1)]).collect();
    lines.sort_unstable();
    lines.dedup_by(|next, last| {
        next[0] <= last[1] + 1 && {
            last[1] = last[1].max(next[1]);
            true
        }
    });
    Ok(lines)
}

fn inputs<'a>(job: &Job, listed: &'a [Listed]) -> Vec<&'a Listed> {
    reach::inputs(job.root, job.settings, job.command.as_deref().as_slice(), listed)
}

fn fingerprint(job: &Job, listed: &[Listed]) -> String {
    reach::fingerprint(&inputs(job, listed), job.workers)
}

impl Inquiry<'_> {
    /// The revisions whose reach is still unknown.
    fn open(&self) -> Vec<usize> {
        (0..self.hits.len()).filter(|&index| self.hits[index].is_none()).collect()
    }

    fn classify(&self) -> Vec<evidence::Evidence> {
        let revisions = &self.references.revisions;
        let ran: Vec<_> = revisions
            .iter()
            .zip(&self.hits)
            .map(|(it, hits)| Some(reach::spread(it.old.survey(), hits.as_ref()?)))
            .collect();
        evidence::classify(revisions, &self.pieces, &ran)
    }

    fn read(&mut self, coverage: &Lcov) -> Result<()> {
        let listed = &self.references.index.listed;
        let stale = |cause: String| {
            let hint = "Run the tests with coverage again, or leave --coverage out so that bridge plants probes.";
            Refusal::new(Code::SimplifyNoEvidence, format!("{} is stale: {cause}", coverage.name), hint)
        };
        // A rollback gives files a new time, so once it has been found fresh their hashes decide.
        let (mut cache, now) = (
            Cache::open(self.job.root, &format!("{} {:?}", coverage.sha256, coverage.written)),
            fingerprint(self.job, listed),
        );
        if cache.fingerprint.is_empty() {
            let is_newer = |file: &&Listed| {
                file.location.metadata().and_then(|it| it.modified()).is_ok_and(|time| time > coverage.written)
            };
            if let Some(file) = inputs(self.job, listed).into_iter().filter(|it| it.language.is_some()).find(is_newer) {
                return Err(stale(format!("{} is newer", file.path)));
            }
            cache.turn_to(now);
            cache.save();
        } else if cache.fingerprint != now {
            return Err(stale("sources or tests have changed since it was first used".to_owned()));
        }
        for index in self.open() {
            let file = &self.references.revisions[index].old.file;
            self.hits[index] = Some(
                coverage
                    .hits(file, listed)
                    .ok_or_else(|| stale(format!("it has lines past the end of {}", file.path)))?,
            );
        }
        Ok(())
    }

    /// Returns why the reach may be too small.
    fn run(&mut self, command: &str, store: Option<&Store>, report: &mut Report) -> Result<Option<String>> {
        let (listed, revisions) = (&self.references.index.listed, &self.references.revisions);
        let mut cache = Cache::open(self.job.root, command);
        cache.turn_to(fingerprint(self.job, listed));
        for index in self.open() {
            self.hits[index] = cache.hits.get(&revisions[index].old.file.path).cloned();
        }
        let open = self.open();
        let Some(store) = store.filter(|_| !open.is_empty()) else { return Ok(None) };
        let Some(trouble) = self.probe(command, store, &open, false, report)? else {
            // A command that ran none of it may rather be missing something, which is soon put right.
            let found = open.iter().filter_map(|&index| {
                Some((revisions[index].old.file.path.clone(), self.hits[index].clone().filter(|it| !it.is_empty())?))
            });
            cache.hits.extend(found);
            if cache.fingerprint == fingerprint(self.job, listed) {
                cache.save();
            }
            return Ok(None);
        };
        if self.classify().iter().all(|it| it.class != Class::Unreached) {
            return Ok(Some(trouble));
        }
        // Some other probe may be what the command stumbles over.
        self.probe(command, store, &open, true, report)
    }

    /// Runs the command on the old code with probes in it, inside a transaction that is always rolled back.
    fn probe(
        &mut self,
        command: &str,
        store: &Store,
        open: &[usize],
        sparingly: bool,
        report: &mut Report,
    ) -> Result<Option<String>> {
        let (job, revisions) = (self.job, &self.references.revisions);
        let failed = |error: std::io::Error| {
            Refusal::new(
                Code::WriteFailed,
                format!("cannot run the tests with probes: {error}"),
                "Check that TMPDIR is writable and /bin/sh runs, or pass --coverage.",
            )
        };
        let (mut probes, mut plan) = (Probes::new().map_err(failed)?, Plan::default());
        for &index in open {
            let file = &revisions[index].old.file;
            let mut needed = vec![!sparingly; file.survey.sites.len()];
            self.pieces[index].iter().flat_map(|it| &it.sites).for_each(|&site| needed[site] = true);
            // A site without a probe of its own is known by those within it.
            for (site, it) in file.survey.sites.iter().enumerate() {
                needed[site] |= needed[it.parent] && file.survey.sites[it.parent].probe.is_none();
            }
            let change = self.plan.files.iter().find(|it| it.path == file.path);
            if let Some((change, text)) = change.zip(probes.plant(index, file, |site| needed[site])) {
                plan.files.push(FileChange { after: Some(change.encoded_as_before(&text)?), ..change.clone() });
            }
        }
        let mut trouble = None;
        if !plan.files.is_empty() {
            (job.notify)(&format!("running {} with probes in the old code", exec::mask(command)));
            report.probe_runs += 1;
            let mut transaction = Transaction::new(store, &plan, None)?;
            let outcome =
                transaction.write().and_then(|()| exec::run(command, &job.root.path, job.timeout()).map_err(failed));
            let restored = transaction.roll_back();
            if restored.trouble().is_some() {
                let cause = Refusal::new(
                    Code::ManifestDrift,
                    "probes, which start with `__bridge`, may be left in the code",
                    "",
                );
                return Err(report.failure.after_rollback(cause, restored));
            }
            let outcome = outcome?;
            interrupt::check()?;
            let tail = if outcome.stderr_tail.trim().is_empty() { &outcome.stdout_tail } else { &outcome.stderr_tail };
            let ending = excerpt(last_bytes(tail, 600).trim(), 600);
            trouble = (outcome.ending != Ending::Exited(0)).then(|| {
                let how = if outcome.ending == Ending::TimedOut { "timed out" } else { "failed" };
                format!("With probes in the old code the validation command {how}, so it may reach more than was seen. If it passes without them, as a format check would, pass --coverage or validate with the tests alone. Its output ended: {ending}")
            });
        }
        open.iter().for_each(|&index| self.hits[index].get_or_insert_default().extend(probes.hits(index)));
        Ok(trouble)
    }
}

/// What is remembered of the tree as it is, if removing only dead code will leave it true.
pub fn to_carry(job: &Job, references: &References, report: &Report) -> Option<Cache> {
    let command = job
        .command
        .as_ref()
        .filter(|_| report.evidence.as_ref().is_some_and(|it| it.iter().all(|it| it.class == Class::Dead)))?;
    Some(Cache::open(job.root, command))
        .filter(|it| !it.hits.is_empty() && it.fingerprint == fingerprint(job, &references.index.listed))
}

/// Makes `cache` hold for the tree after the kept change.
pub fn carry(job: &Job, references: &References, mut cache: Cache) {
    for Revision { old, new } in &references.revisions {
        let Some(hits) = cache.hits.remove(&old.file.path) else { continue };
        let sites = new.survey().sites.iter().enumerate().filter(|(_, it)| it.probe.is_some());
        let by_start: HashMap<_, _> =
            sites.map(|(index, it)| ((new.survey().tokens_in(&it.span).start, it.part as u8), index)).collect();
        let moved = |site: &usize| {
            let site = old.survey().sites.get(*site)?;
            by_start.get(&((*old.partners.get(old.survey().tokens_in(&site.span).start)?)?, site.part as u8)).copied()
        };
        cache.hits.insert(old.file.path.clone(), hits.iter().filter_map(moved).collect());
    }
    cache.fingerprint = fingerprint(job, &scan::list(job.root, job.workers.count()));
    cache.save();
}
