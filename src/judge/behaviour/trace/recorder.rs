//! Runs the project's tests on one version with probes in it, and takes what they have written.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;
use serde_json::json;

use super::dialects::Dialect;
use super::episode::Recording;
use super::likeness::{Context, words};
use super::marks::Mark;
use super::probing::{Prober, Spared};
use super::region::{Region, Version};
use crate::base::error::{Refusal, Result};
use crate::base::exec::{self, Env, Outcome, interrupt};
use crate::judge::behaviour::harness::{FileEdits, write_files};
use crate::judge::behaviour::{Request, versions};
use crate::project::commands::{self, Extent, runners};
use crate::store::scratch::{Lab, WorkDir};
use crate::syntax::survey::Span;

/// How many episodes one process records, and how many of one function in one test.
const EPISODES: usize = 5000;
const EPISODES_OF_A_TEST: usize = 200;
/// Once a function's episodes fill so many bytes, a test gets only so many of them. Else it would crowd out the others.
const RATIONS: [(usize, usize); 3] = [(2 << 20, 4), (6 << 20, 1), (12 << 20, 0)];
/// How often the probes that a compiler refuses are taken out.
const BUILDS: usize = 4;
/// If all tests take longer, only those that reach the change run again.
const LONG_RUN: Duration = Duration::from_secs(8);

const PATIENCE: Duration = Duration::from_secs(60);

pub struct Run {
    pub recording: Recording,
    pub has_passed: bool,
    /// The names of the tests that have failed, as far as the runner says.
    pub failed: Vec<String>,
    elapsed: Duration,
}

impl Run {
    /// Leaves out the episodes of the tests that have failed. Returns whether it could tell them from the others.
    pub fn drop_failed_tests(&mut self) -> bool {
        let episodes = &mut self.recording.episodes;
        let count = episodes.len();
        episodes.retain(|episode| !self.failed.iter().any(|name| episode.test.contains(name)));
        episodes.len() < count
    }
}

pub struct Recorder<'a> {
    pub request: &'a Request<'a>,
    pub dialect: &'static dyn Dialect,
    pub region: &'a Region<'a>,
    pub marks: &'a [Vec<Mark>; 2],
    pub context: &'a Context,
    pub tools: &'a Path,
    pub spared: Spared,
    /// The tests that reach the change, once it pays to run only those.
    pub tests: BTreeSet<runners::Test>,
    /// Where the tests have run.
    pub folder: PathBuf,
    /// The runner does not know the flag that turns coverage off.
    pub keeps_coverage: bool,
    pub runs: u32,
    /// The time that the slowest passing run has taken.
    pub longest: Option<Duration>,
}

impl Recorder<'_> {
    /// The same for both versions, as the tests can see it in `sys.path` and the like.
    fn tools_of_tests(&self) -> PathBuf {
        self.tools.join("tests")
    }

    fn prober(&self, version: Version) -> Prober<'_> {
        Prober::new(self.dialect, self.region, version, &version.of(self.marks)[..], &self.spared)
    }

    /// The calls and arguments that no probe shows, each with its unit and its name.
    pub fn unseen(&self, version: Version) -> Vec<(usize, Span, String)> {
        let prober = self.prober(version);
        prober
            .files()
            .into_iter()
            .flat_map(|file| file.unseen.into_iter().map(move |(span, name)| (file.unit, span, name)))
            .collect()
    }

    /// What the tracer and the replay are told.
    fn settings(&self, prober: &Prober) -> String {
        let mut functions = Vec::new();
        for subject in prober.subjects.iter().filter(|it| self.dialect.replays() && self.dialect.can_probe(it)) {
            let mut described = json!({
                "number": subject.number, "file": subject.unit, "path": subject.source.file.path, "name": subject.name,
                "owner": subject.owner, "isCompared": subject.is_compared, "inputs": subject.inputs,
            });
            for (key, value) in self.dialect.describe(subject, prober).as_object().into_iter().flatten() {
                described[key] = value.clone();
            }
            functions.push(described);
        }
        // The same for both versions, so that they look at the same fields.
        let subjects = Version::BOTH.into_iter().flat_map(|version| self.region.subjects(version));
        let words: BTreeSet<_> = subjects
            .filter(|it| it.outer.is_none())
            .flat_map(|it| it.node.words())
            .filter(|it| it.len() < 60)
            .flat_map(words)
            .collect();
        let (changed, folder) = (&self.context.changed_variables, &self.request.root.path);
        let settings = json!({
            "functions": functions, "words": words, "changedVariables": changed, "folder": folder.to_string_lossy(),
            "episodes": EPISODES, "episodesOfATest": EPISODES_OF_A_TEST, "rations": RATIONS,
        });
        settings.to_string()
    }

    /// Writes the tools of a version to a folder, and returns what the workspace needs to use them.
    pub fn install(&self, version: Version, tools: &Path) -> Result<(FileEdits, Env)> {
        let prober = self.prober(version);
        let installation = self.dialect.install(prober.files(), self.request.project, tools);
        let settings = self.settings(&prober);
        let files: Vec<_> = installation
            .tools
            .iter()
            .map(|(name, text)| (*name, text.as_str()))
            .chain([("settings.json", &*settings)])
            .collect();
        let written = write_files(tools, &files)
            .map_err(std::io::Error::other)
            .and_then(|()| std::fs::create_dir_all(tools.join("episodes")));
        written.map_err(|error| Refusal::unwritable(tools, error))?;
        Ok((installation.edits, installation.env))
    }

    /// One after the other, and in the same workspace: tests may need a port or a database for themselves.
    fn run_tests(&mut self, lab: &mut Lab, version: Version, edits: &FileEdits, env: &Env) -> Result<Option<Outcome>> {
        let Request { command, limit, notify, .. } = *self.request;
        // The change, or a probe in it, may make a test wait for ever.
        let limit = self.longest.map_or(limit, |it| limit.min(10 * it + PATIENCE));
        let plan = versions::plan(self.request, version, edits, &self.tools_of_tests())?;
        let (tests, keeps_coverage) = (&self.tests, self.keeps_coverage);
        // Python orders a set by a seed. Two runs of the old code may agree on that by chance, and the new one differ.
        let env = &[env.clone(), vec![("PYTHONHASHSEED", "0".to_owned())]].concat();
        let work = |_, dir: &WorkDir| {
            let written = dir.translate(command);
            let whole = if keeps_coverage { written } else { runners::without_coverage(&written, &dir.folder) };
            let narrowed =
                if tests.is_empty() { None } else { runners::only(&whole, tests, &dir.folder, Extent::TestsOnly) };
            dir.run_script(
                &narrowed.unwrap_or_else(|| commands::script(&whole, &dir.folder, Extent::TestsOnly)),
                limit,
                env,
            )
        };
        notify(&format!("running {} to watch the {} code", exec::mask(command), version.name()));
        let tried = lab.run(&[&plan], &work)?.and_then(|mut it| it.pop());
        interrupt::check()?;
        self.runs += 1;
        Ok(tried.map(|tried| {
            self.folder = tried.dir.folder;
            if tried.result.passed() {
                self.longest = self.longest.max(Some(tried.result.elapsed));
            }
            tried.result
        }))
    }

    pub fn record(&mut self, lab: &mut Lab, version: Version) -> Result<Run> {
        static PLACE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"([\w.-]+\.(?:go|java|rs)):\[?(\d+)").expect("the pattern is valid"));
        let mut builds = 0;
        loop {
            let (edits, env) = self.install(version, &self.tools_of_tests())?;
            let outcome = self.run_tests(lab, version, &edits, &env)?;
            let recording = Recording::take(&self.tools_of_tests().join("episodes"));
            let Some(outcome) = outcome else {
                return Ok(Run { recording, has_passed: false, failed: Vec::new(), elapsed: Duration::ZERO });
            };
            let (output, known) = (outcome.text(), self.spared.len());
            if !outcome.passed() {
                log::debug!("with probes in the {} code, the tests fail: {}", version.name(), outcome.describe());
            }
            if !outcome.passed() && recording.episodes.is_empty() {
                let command = self.request.command;
                if !self.keeps_coverage && runners::without_coverage(command, &self.folder) != command {
                    self.keeps_coverage = true;
                    continue;
                }
                self.spared.extend(
                    PLACE.captures_iter(&output).filter_map(|it| Some((it[1].to_owned(), it[2].parse().ok()?))),
                );
            }
            builds += 1;
            if self.spared.len() == known || builds == BUILDS {
                let failed = runners::failed(&output, &self.folder)
                    .iter()
                    .map(|it| it.name().trim_start_matches("./").to_owned())
                    .collect();
                return Ok(Run { recording, has_passed: outcome.passed(), failed, elapsed: outcome.elapsed });
            }
        }
    }

    /// Whether tests that have failed with probes pass without them.
    pub fn is_at_fault(&mut self, lab: &mut Lab, version: Version) -> Result<bool> {
        Ok(self.run_tests(lab, version, &Vec::new(), &Vec::new())?.is_some_and(|it| it.passed()))
    }

    /// After a long run, keeps to the tests that reached the change, if the runner can select them. Returns whether it does.
    pub fn narrow(&mut self, run: &Run, language: &str) -> bool {
        let names: BTreeSet<_> =
            run.recording.episodes.iter().map(|it| it.test.split(" > ").next().unwrap_or_default()).collect();
        // Go's runner knows a test by its place in a stack trace.
        let notes: Vec<_> =
            names.iter().map(|it| if language == "go" { format!(".{it}(") } else { (*it).to_owned() }).collect();
        let reached = runners::reached(language, &notes, &self.folder);
        let tests = reached.concat().into_iter().collect();
        let can_select = reached.iter().all(|it| !it.is_empty())
            && runners::only(self.request.command, &tests, &self.folder, Extent::TestsOnly).is_some();
        if run.elapsed > LONG_RUN && can_select {
            self.tests = tests;
        }
        !self.tests.is_empty()
    }
}
