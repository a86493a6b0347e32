//! Compares the two versions of code that is built together: gathers it, builds both, and searches.

use std::collections::BTreeSet;

use super::catalogue::Catalogue;
use super::executor::{Confinement, Executor, Status};
use super::harness::{self, Bench, Call, FileEdit, FileEdits, Harness, Setup};
use super::judge::{Aspect, Judge};
use super::program::Program;
use super::search::{Interruption, Progress, Search};
use super::sources::{self, Sources};
use super::targets::{self, Target};
use super::trace::Version;
use super::turns::Turns;
use super::zone::Zone;
use super::{Comparison, Finder, Goal, Memory, Request, effort, harnesses, versions, wording};
use crate::base::error::{Refusal, Result, excerpt};
use crate::base::exec::{self, Env, interrupt};
use crate::base::platform;
use crate::project::commands::{self, Extent};
use crate::store::change::Plan;
use crate::store::scratch::{Lab, WorkDir};
use crate::syntax::tables::Language;

const NO_SANDBOX: &str = "this system has no sandbox, so no input is made up or replayed";
const NO_WORKSPACE: &str = "it can be run only in a workspace, and trials run in the checkout";
const VERSIONS: [&str; 2] = ["old", "new"];

struct Session<'a> {
    request: &'a Request<'a>,
    language: &'static Language,
    harness: &'static dyn Harness,
    folder: String,
    /// Each with its number in the request.
    targets: Vec<(usize, &'a Target)>,
}

/// Calls the public interface with inputs of its own.
pub fn search(request: &Request, lab: &mut Lab, comparison: &mut Comparison) -> Result<()> {
    let without_cases = Request { cases: &[], ..*request };
    for session in sessions(request) {
        if let Goal::Recheck(_, finders) = request.goal
            && finders.iter().all(|it| session.own_find(it).is_none())
        {
            continue;
        }
        let mut notes = Vec::new();
        let mut outcome = session.compare(lab, comparison)?;
        let has_run =
            |comparison: &Comparison| session.targets.iter().any(|(index, _)| comparison.functions[*index].inputs > 0);
        if let Some(cause) = outcome.as_ref().err().filter(|_| !request.cases.is_empty() && !has_run(comparison)) {
            notes.push(format!("the cases were left out, as with them {cause}"));
            let plain = Session {
                request: &without_cases,
                folder: session.folder.clone(),
                targets: session.targets.clone(),
                ..session
            };
            outcome = plain.compare(lab, comparison)?;
        }
        if request.is_done_with(&comparison.differences) {
            break;
        }
        notes.extend(outcome.clone().err());
        for note in &notes {
            log::debug!("the search has stopped: {note}");
        }
        for (index, _) in &session.targets {
            let function = &mut comparison.functions[*index];
            for note in &notes {
                function.add_note(note);
            }
            if function.inputs == 0 && outcome.is_ok() {
                function.add_note("no input was found that runs it");
            }
        }
    }
    Ok(())
}

/// One for each unit that holds a target.
fn sessions<'a>(request: &'a Request<'a>) -> Vec<Session<'a>> {
    let mut sessions: Vec<Session> = Vec::new();
    for (index, target) in request.targets.iter().enumerate() {
        let file = &request.revisions[target.revision].old.file;
        let Some((language, harness)) = file.family().and_then(|it| Some((it, harnesses::of(it)?))) else {
            continue;
        };
        let folder = harness.package_folder(request.project, &file.path);
        match sessions.iter_mut().find(|it| it.language == language && it.folder == folder) {
            Some(session) => session.targets.push((index, target)),
            None => sessions.push(Session { request, language, harness, folder, targets: vec![(index, target)] }),
        }
    }
    sessions
}

impl Session<'_> {
    /// The numbers of the revisions in this unit.
    fn revisions(&self) -> Vec<usize> {
        let is_own = |number: &usize| {
            let file = &self.request.revisions[*number].old.file;
            file.family() == Some(self.language)
                && !sources::is_test(self.request.settings, &file.path)
                && self.harness.package_folder(self.request.project, &file.path) == self.folder
        };
        (0..self.request.revisions.len()).filter(is_own).collect()
    }

    fn probed_plan(&self, version: Version, zone: &Zone, bench: &Bench, edits: &FileEdits) -> Result<Plan> {
        let probed = zone.probed_texts(version, bench.table).into_iter();
        let all = probed.map(|(path, text)| (path, FileEdit::Replace(text))).chain(edits.iter().cloned()).collect();
        versions::plan(self.request, version, &all, &bench.tools.join(version.name()))
    }

    /// Fills in `comparison`. The inner error says why this code cannot be run.
    fn compare(&self, lab: &mut Lab, comparison: &mut Comparison) -> Result<Result<(), String>> {
        let Request { root, project, command, limit, cases, .. } = *self.request;
        let Some(table) = harness::table(self.language) else {
            return Ok(Err("bridge cannot run this language".to_owned()));
        };
        let own_cases = cases.iter().filter(|case| self.harness.package_folder(project, &case.path) == self.folder);
        let own_cases = own_cases
            .filter(|case| Language::by_extension(case.path.as_ref()).is_none_or(|it| it.family() == self.language));
        let calls: Vec<_> = own_cases
            .flat_map(|case| {
                case.calls.iter().map(|expression| Call { path: &case.path, setup: &case.setup, expression })
            })
            .collect();
        let confinement = if platform::has_sandbox() { Confinement::Sandbox } else { Confinement::None };
        if confinement == Confinement::None && calls.is_empty() {
            return Ok(Err(NO_SANDBOX.to_owned()));
        }
        if !lab.is_open() {
            return Ok(Err(NO_WORKSPACE.to_owned()));
        }
        let tools = tempfile::Builder::new()
            .prefix("bridge-compare-")
            .tempdir()
            .map_err(|error| Refusal::unwritable(&std::env::temp_dir(), error))?;
        let numbers = self.revisions();
        let revisions: Vec<_> = numbers.iter().map(|it| &self.request.revisions[*it]).collect();
        let old_files: Vec<_> = revisions.iter().map(|it| &it.old.file).collect();
        let Sources { sources, changed, tests } =
            sources::read(self.request, self.language, self.harness, &self.folder, &old_files);
        let targets: Vec<_> = self.targets.iter().map(|(_, target)| *target).collect();
        let (_, mut callers) = targets::callers(&targets, &sources);
        callers.splice(0..0, sources[..changed].iter().map(|it| it.file.path.as_str()));
        let lone_items = revisions.iter().flat_map(|it| it.old.lone_items().chain(it.new.lone_items()));
        let parts = effort::parts(self.request, &comparison.memory, &self.targets);
        let zone = Zone::new(self.request.revisions, &numbers, &parts, &sources[..changed]);
        let recordings = comparison.memory.folder()?.to_owned();
        let bench = Bench {
            root,
            project,
            table,
            folder: &self.folder,
            sources: &sources,
            changed,
            callers,
            tests: &tests,
            calls,
            lone_names: lone_items
                .filter(|it| it.level != crate::syntax::survey::Level::Local)
                .map(|it| it.get().name.as_str())
                .collect(),
            probes: zone.probes.max(1),
            command,
            tools: tools.path(),
            recordings: &recordings,
            limit,
        };
        let mut run_tests = |edits: FileEdits, env: Env| {
            let plan = versions::plan(self.request, Version::Old, &edits, bench.tools)?;
            let work = |_, site: &WorkDir| {
                site.run_script(
                    &commands::script(&site.translate(command), &site.folder, Extent::TestsOnly),
                    limit,
                    &env,
                )
            };
            // An install from a workspace would change the environment that the checkout uses.
            if !command.is_empty() && !commands::installs_project(command, &root.path) {
                (self.request.notify)(&format!("running {} to see how it calls the old code", exec::mask(command)));
                lab.run(&[&plan], &work)?;
                comparison.test_runs += 1;
            }
            interrupt::check()
        };
        let mut setup = self.harness.prepare(&bench, &mut run_tests)?;
        (self.request.notify)("comparing the old code with the new");
        let judge = match self.build(lab, &zone, &bench, &setup, confinement)? {
            Ok(judge) => judge,
            Err(cause) => return Ok(Err(cause)),
        };
        let mut search = Search::new(judge, Catalogue::new(std::mem::take(&mut setup.declarations)), zone);
        search.literals.add_tests(&tests);
        search.ends_at_first_difference = matches!(self.request.goal, Goal::First);
        search.differences.all.extend(comparison.counterexamples().iter().map(|(it, _)| (it.clone(), None)));
        let (request, memory) = (self.request, &mut comparison.memory);
        let turns = Turns { request, bench: &bench, setup: &setup, parts: &parts, search: &mut search, memory };
        let outcome = self.search(turns, confinement);
        interrupt::check()?;
        log::debug!("{} programs were compared", search.programs);
        self.record(&search, comparison);
        self.remember(&search, &mut comparison.memory);
        self.report_differences(&search, &bench, comparison);
        Ok(match outcome {
            Ok(()) if confinement == Confinement::None => Err(NO_SANDBOX.to_owned()),
            Ok(()) | Err(Interruption::Found) => Ok(()),
            Err(Interruption::Failed(cause)) => Err(cause),
        })
    }

    fn build(
        &self,
        lab: &mut Lab,
        zone: &Zone,
        bench: &Bench,
        setup: &Setup,
        confinement: Confinement,
    ) -> Result<Result<Judge, String>> {
        let plans = [
            self.probed_plan(Version::Old, zone, bench, &setup.edits)?,
            self.probed_plan(Version::New, zone, bench, &setup.edits)?,
        ];
        let folder = |version: usize| bench.tools.join(VERSIONS[version]);
        let build = &setup.build;
        let Some(built) = lab.run(&[&plans[0], &plans[1]], &|version, dir| Ok(build(dir, &folder(version))))? else {
            return Ok(Err(NO_WORKSPACE.to_owned()));
        };
        interrupt::check()?;
        let (mut executors, mut folders) = (Vec::new(), Vec::new());
        for (version, tried) in built.into_iter().enumerate() {
            let own = [folder(version), tried.dir.folder].into_iter().chain(tried.dir.tools);
            folders.extend(own.map(|path| path.to_string_lossy().into_owned()));
            match tried.result {
                Ok(command) => {
                    executors.push(Executor::new(command, tried.dir.env, folder(version).join("run"), confinement))
                }
                Err(cause) => return Ok(Err(format!("in the {} code, {cause}", VERSIONS[version]))),
            }
        }
        Ok(executors
            .try_into()
            .map(|executors| Judge::new(executors, folders))
            .map_err(|_| "a version was not built".to_owned()))
    }

    fn search(&self, mut turns: Turns, confinement: Confinement) -> Progress {
        if let Goal::Recheck(_, finders) = self.request.goal {
            return finders.iter().filter_map(|it| self.own_find(it)).try_for_each(|(program, aspect)| {
                turns.search.load(&program.entries())?;
                turns.search.recheck(program, aspect)
            });
        }
        turns.run_cases()?;
        if confinement == Confinement::None {
            return Ok(());
        }
        turns.explore()?;
        let mut outcomes = turns.search.judge.loaded.iter().flat_map(|loaded| &loaded.outcomes);
        match outcomes.find(|outcome| outcome.status == Status::Missing) {
            Some(outcome) if !turns.search.finds.has_reached_zone() => Err(Interruption::Failed(format!(
                "it does not load outside the tests: {}",
                excerpt(&outcome.text, 300)
            ))),
            _ => Ok(()),
        }
    }

    /// The program and the aspect of a difference that a search of this unit has found.
    fn own_find<'f>(&self, finder: &'f Finder) -> Option<(&'f Program, Aspect)> {
        match finder {
            Finder::Search { language, folder, program, aspect }
                if *language == self.language.name() && *folder == self.folder =>
            {
                Some((program, *aspect))
            }
            _ => None,
        }
    }

    fn remember(&self, search: &Search, memory: &mut Memory) {
        let mut add = |function: usize, program: &Program| {
            memory.of_mut(self.request, &self.request.targets[function]).programs.push(program.clone());
        };
        for (function, program) in &search.firsts {
            add(*function, program);
        }
        for (suspects, difference) in &search.differences.all {
            let Some(difference) = difference else { continue };
            for function in suspects {
                add(*function, &difference.program);
            }
        }
    }

    fn record(&self, search: &Search, comparison: &mut Comparison) {
        let has_run = search.finds.has_reached_zone() || search.tallies.values().any(|it| it.inputs > 0);
        // What runs when the code is loaded has been compared with all that depends on it.
        let hits = [0, 1].map(|side| {
            BTreeSet::from_iter(search.compared[side].iter().chain(&search.judge.loading_hits[side]).copied())
        });
        for (index, tally) in &search.tallies {
            let function = &mut comparison.functions[*index];
            function.take(tally);
            if tally.is_cut_short {
                let limit = if tally.inputs > 0 { "search_ms" } else { "a time limit" };
                function.add_note(&format!("{limit} cut the search short after {} inputs", search.programs));
            }
            function.undecided_operand = search.zone.undecided_operand(*index, &hits[0]);
        }
        if !has_run {
            return;
        }
        for version in Version::BOTH {
            for (number, sites) in search.zone.sites(version, version.of(&hits)) {
                comparison.hits[number][version as usize].extend(sites);
            }
        }
    }

    fn report_differences(&self, search: &Search, bench: &Bench, comparison: &mut Comparison) {
        for (suspects, difference) in &search.differences.all {
            let Some(difference) = difference else { continue };
            let finder = Finder::Search {
                language: self.language.name(),
                folder: self.folder.clone(),
                program: difference.program.clone(),
                aspect: difference.aspect,
            };
            let found = (suspects, &**difference);
            let counterexample = wording::counterexample(search, &bench.table.style, &self.targets, found, finder);
            comparison.differences.add(suspects.clone(), counterexample);
        }
    }
}
