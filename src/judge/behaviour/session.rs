//! Compares the two versions of code that is built together: gathers it, builds both, and searches.

use std::collections::BTreeSet;
use std::time::Instant;

use super::catalogue::Catalogue;
use super::executor::{Confinement, Executor, Outcome, Status};
use super::harness::{self, Bench, Call, FileEdit, FileEdits, Harness, Setup, Source};
use super::judge::{Aspect, Difference, Judge};
use super::program::{self, Action, Program, Step, Value};
use super::scalars::Literals;
use super::search::{Interruption, Search, Zone};
use super::sources::{self, Sources};
use super::suspects::Suspects;
use super::targets::{self, Target};
use super::trace::Version;
use super::{Comparison, Counterexample, Goal, Memory, Request, patterns, print, versions};
use crate::base::error::{Refusal, Result, excerpt};
use crate::base::exec::{self, Env, interrupt};
use crate::base::platform;
use crate::judge::reach;
use crate::judge::revision::{Revision, Side};
use crate::project::commands::{self, Extent};
use crate::store::change::Plan;
use crate::store::scratch::{Lab, WorkDir};
use crate::syntax::survey::covers;
use crate::syntax::tables::Language;

/// A search for several functions gets more inputs, up to this many times as many.
const MOST_SHARES: usize = 4;
/// However much earlier searches have done, a function gets this fraction of its inputs.
const LEAST_SHARE: usize = 20;
const SHOWN_LENGTH: usize = 1000;
const NO_SANDBOX: &str = "this system has no sandbox, so no input is made up or replayed";
const NO_WORKSPACE: &str = "it can be run only in a workspace, and trials run in the checkout";
const VERSIONS: [&str; 2] = ["old", "new"];

pub struct Session<'a> {
    pub request: &'a Request<'a>,
    pub language: &'static Language,
    pub harness: &'static dyn Harness,
    pub folder: String,
    /// Each with its number in the request.
    pub targets: Vec<(usize, &'a Target)>,
}

fn sides(revision: &Revision) -> [&Side; 2] {
    [&revision.old, &revision.new]
}

impl<'a> Session<'a> {
    /// The revisions in this unit, each with its number and that of its first probe in the old and in the new version.
    fn revisions(&self) -> Vec<(usize, &'a Revision, usize)> {
        let mut next = 0;
        let mut revisions = Vec::new();
        for (number, revision) in self.request.revisions.iter().enumerate() {
            let file = &revision.old.file;
            if file.family() == Some(self.language)
                && !sources::is_test(self.request.settings, &file.path)
                && self.harness.package_folder(self.request.project, &file.path) == self.folder
            {
                revisions.push((number, revision, next));
                next += revision.old.survey().sites.len().max(revision.new.survey().sites.len());
            }
        }
        revisions
    }

    fn probed_plan(&self, version: Version, bench: &Bench, edits: &FileEdits) -> Result<Plan> {
        let mut all = Vec::new();
        for (_, revision, first) in self.revisions() {
            let side = *version.of(&sides(revision));
            let call = |site: usize| Some(bench.table.probe.replace("{id}", &(first + site).to_string()));
            let probed = reach::with_probes(&side.file, &bench.table.header, call).filter(|_| side.exists);
            all.extend(probed.map(|text| (side.file.path.clone(), FileEdit::Replace(text))));
        }
        all.extend(edits.iter().cloned());
        versions::plan(self.request, version, &all, &bench.tools.join(version.name()))
    }

    fn zone(&self) -> Zone {
        let mut zone = Zone::default();
        for (number, revision, first) in self.revisions() {
            for &(index, target) in self.targets.iter().filter(|(_, target)| target.revision == number) {
                for (version, side) in sides(revision).into_iter().enumerate() {
                    let sites = side.survey().sites.iter().enumerate().filter(|(_, site)| site.probe.is_some());
                    // The statement that defines a function runs without it.
                    let is_inside = |span: &_| {
                        target.spans[version].iter().any(|outer| covers(outer, span) && outer.start < span.start)
                    };
                    zone[version]
                        .extend(sites.filter(|(_, site)| is_inside(&site.span)).map(|(site, _)| (first + site, index)));
                }
            }
        }
        zone
    }

    /// Fills in `comparison`. The inner error says why this code cannot be run.
    pub fn compare(&self, lab: &mut Lab, comparison: &mut Comparison) -> Result<Result<(), String>> {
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
        let old_files: Vec<_> = self.revisions().iter().map(|(_, revision, _)| &revision.old.file).collect();
        let Sources { sources, changed, tests } =
            sources::read(self.request, self.language, self.harness, &self.folder, &old_files);
        let targets: Vec<_> = self.targets.iter().map(|(_, target)| *target).collect();
        let (wanted, mut callers) = targets::callers(&targets, &sources);
        callers.splice(0..0, sources[..changed].iter().map(|it| it.file.path.as_str()));
        let revisions = self.revisions();
        let lone_items = revisions.iter().flat_map(|(_, revision, _)| sides(revision)).flat_map(Side::lone_items);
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
            probes: revisions
                .iter()
                .map(|(_, it, first)| first + it.old.survey().sites.len() + it.new.survey().sites.len())
                .max()
                .unwrap_or(1),
            command,
            tools: tools.path(),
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
        let judge = match self.build(lab, &bench, &setup, confinement)? {
            Ok(judge) => judge,
            Err(cause) => return Ok(Err(cause)),
        };
        let mut literals = self.literals(&targets);
        literals.add_tests(&tests);
        let catalogue = Catalogue::new(std::mem::take(&mut setup.declarations));
        let mut search = Search::new(judge, catalogue, literals, wanted, self.zone());
        for &(number, _, first) in &revisions {
            for (index, target) in self.targets.iter().filter(|(_, target)| target.revision == number) {
                let sites = target.sites.iter().map(|site| first + site);
                let probes: BTreeSet<_> = sites.filter(|probe| search.zone[0].contains_key(probe)).collect();
                search.changed_probes.extend(&probes);
                if !probes.is_empty() && probes.len() == BTreeSet::from_iter(&target.sites).len() {
                    search.telling_probes.insert(*index, probes);
                }
            }
        }
        search.ends_at_first_difference = matches!(self.request.goal, Goal::First);
        search.differences.all.extend(comparison.counterexamples().iter().map(|(it, _)| (it.clone(), None)));
        search
            .changed_names
            .extend(targets.iter().flat_map(|target| target.name.rsplit('.').next()).map(str::to_owned));
        let outcome = self.search(&mut search, &bench, &setup, confinement, &mut comparison.memory);
        interrupt::check()?;
        log::debug!("{} programs were compared", search.programs);
        self.record(&search, comparison);
        self.remember(&search, &mut comparison.memory);
        for (suspects, difference) in std::mem::take(&mut search.differences.all) {
            if let Some(difference) = difference {
                let counterexample = self.counterexample(&search, &bench, &difference, &suspects);
                comparison.differences.add(suspects, counterexample);
            }
        }
        Ok(match outcome {
            Ok(()) if confinement == Confinement::None => Err(NO_SANDBOX.to_owned()),
            Ok(()) | Err(Interruption::Found) => Ok(()),
            Err(Interruption::Failed(cause)) => Err(cause),
        })
    }

    fn build(
        &self,
        lab: &mut Lab,
        bench: &Bench,
        setup: &Setup,
        confinement: Confinement,
    ) -> Result<Result<Judge, String>> {
        let plans = [
            self.probed_plan(Version::Old, bench, &setup.edits)?,
            self.probed_plan(Version::New, bench, &setup.edits)?,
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

    fn search(
        &self,
        search: &mut Search,
        bench: &Bench,
        setup: &Setup,
        confinement: Confinement,
        memory: &mut Memory,
    ) -> Result<(), Interruption> {
        let load = |search: &mut Search, entries: &[String]| {
            search.judge.load(entries).map_err(Interruption::Failed)?;
            search.catalogue.add_types(std::mem::take(&mut search.judge.types));
            Ok(())
        };
        load(search, &[&setup.entries[..], &setup.call_entries].concat())?;
        let case = |(number, (call, entry)): (usize, (&Call, &String))| {
            let arguments = vec![Value::text(call.setup), Value::Int(number as i128)];
            Program { steps: vec![Step::new(Action::Case, Value::Entry(entry.clone()), call.expression, arguments)] }
        };
        search.run_cases(bench.calls.iter().zip(&setup.call_entries).enumerate().map(case).collect())?;
        if confinement == Confinement::None {
            return Ok(());
        }
        let Request { search_inputs, search_time, .. } = *self.request;
        let (inputs, deadline) =
            (search_inputs * self.targets.len().isqrt().min(MOST_SHARES), Instant::now() + search_time);
        search.replay(program::split(&setup.steps), inputs, deadline)?;
        log::debug!("{} programs come from the tests", search.programs);
        let load_spare_entries = |search: &mut Search| match search.has_reached_zone() {
            false if !setup.spare_entries.is_empty() => load(search, &setup.spare_entries),
            _ => Ok(()),
        };
        if let Goal::First = self.request.goal {
            search.explore(inputs / 3, deadline)?;
            load_spare_entries(search)?;
            search.explore(inputs - inputs / 3, deadline)?;
        } else {
            search
                .resume(self.targets.iter().flat_map(|(_, it)| memory.programs(self.request, it)).cloned().collect())?;
            load_spare_entries(search)?;
            for (index, target) in &self.targets {
                self.search_for(search, (*index, target), bench.sources, memory)?;
            }
        }
        let mut outcomes = search.judge.loaded.iter().flat_map(|loaded| &loaded.outcomes);
        match outcomes.find(|outcome| outcome.status == Status::Missing).filter(|_| !search.has_reached_zone()) {
            Some(outcome) => Err(Interruption::Failed(format!(
                "it does not load outside the tests: {}",
                excerpt(&outcome.text, 300)
            ))),
            None => Ok(()),
        }
    }

    fn literals(&self, targets: &[&Target]) -> Literals {
        let mut literals = Literals::default();
        for (number, revision, _) in self.revisions() {
            let own: Vec<_> = targets.iter().filter(|target| target.revision == number).collect();
            if !own.is_empty() {
                literals.add_touched_texts(patterns::telling_texts(revision));
            }
            for (version, side) in sides(revision).into_iter().enumerate() {
                literals.add_change(side, &own.iter().flat_map(|it| it.spans[version].clone()).collect::<Vec<_>>());
            }
        }
        literals
    }

    /// In a sift each function gets the search that it would get alone, over all the comparisons together.
    fn search_for(
        &self,
        search: &mut Search,
        (index, target): (usize, &Target),
        sources: &[Source],
        memory: &mut Memory,
    ) -> Result<(), Interruption> {
        let request = self.request;
        let divisor = memory.divisor(request, target).unwrap_or(1);
        let due = request.search_inputs.div_ceil(divisor as usize);
        let inputs = due.saturating_sub(memory.searched(request, target)).max(due / LEAST_SHARE);
        search.literals =
            Literals { real_texts: std::mem::take(&mut search.literals.real_texts), ..self.literals(&[target]) };
        search.wanted = targets::callers(&[target], sources).0;
        search.changed_names = target.name.rsplit('.').take(1).map(str::to_owned).collect();
        search.focus = Some(index);
        // Those so far come from the tests or from the memory, and are run again anyway.
        search.postponed.clear();
        let (before, was_cut_short) = (search.programs, std::mem::take(&mut search.is_cut_short));
        search.explore(inputs, Instant::now() + request.search_time / divisor)?;
        // More time would not come from another comparison.
        let spent = if search.is_cut_short { due } else { search.programs - before };
        for program in search.postponed.drain(..) {
            memory.add_program(request, target, program);
        }
        memory.add_searched(request, target, spent);
        search.is_cut_short |= was_cut_short;
        Ok(())
    }

    fn remember(&self, search: &Search, memory: &mut Memory) {
        let request = self.request;
        for (function, program) in search.first_finds() {
            memory.add_program(request, &request.targets[function], program.clone());
        }
        for (suspects, difference) in &search.differences.all {
            let Some(difference) = difference else { continue };
            for function in suspects {
                memory.add_program(request, &request.targets[*function], difference.program.clone());
            }
        }
    }

    fn record(&self, search: &Search, comparison: &mut Comparison) {
        for (index, tally) in &search.tallies {
            comparison.functions[*index].take(tally);
        }
        for (index, _) in self.targets.iter().filter(|_| search.is_cut_short) {
            let function = &mut comparison.functions[*index];
            function.is_cut_short = true;
            let limit = if search.has_reached_zone() { "search_ms" } else { "a time limit" };
            function.add_note(&format!("{limit} cut the search short after {} inputs", search.programs));
        }
        for (number, revision, first) in
            self.revisions().into_iter().filter(|_| search.has_reached_zone() || !search.tallies.is_empty())
        {
            for (version, side) in sides(revision).into_iter().enumerate() {
                // What runs when the code is loaded has been compared with all that depends on it.
                let loading = search.judge.loading_hits[version].iter();
                let sites = search.compared[version].iter().chain(loading).filter_map(|probe| probe.checked_sub(first));
                comparison.hits[number][version].extend(sites.filter(|site| *site < side.survey().sites.len()));
            }
        }
    }

    fn counterexample(
        &self,
        search: &Search,
        bench: &Bench,
        difference: &Difference,
        suspects: &Suspects,
    ) -> Counterexample {
        let upto = if let Aspect::Result(place) = difference.aspect { place + 1 } else { usize::MAX };
        let last_step_in = |function: usize| {
            let ran_it = |outcome: &Outcome| outcome.hits.iter().any(|it| search.zone[0].get(it) == Some(&function));
            difference.old.outcomes.iter().take(upto).rposition(ran_it)
        };
        let latest =
            self.targets.iter().rev().max_by_key(|(index, _)| (suspects.contains(index), last_step_in(*index)));
        let context = match difference.aspect {
            Aspect::Result(place) if place + 1 < difference.program.steps.len() => format!("step {} gives ", place + 1),
            Aspect::Result(_) | Aspect::Ending => String::new(),
            Aspect::Afterwards(place) => format!("afterwards, v{} and its arguments are ", place + 1),
            Aspect::Output => "it prints ".to_owned(),
            Aspect::Files => "it leaves the files ".to_owned(),
        };
        let [old, new] = [&difference.old, &difference.new].map(|run| search.judge.text(run, difference.aspect));
        // A long text is shown from just before the place where the two part.
        let same = old.bytes().zip(new.bytes()).take_while(|(a, b)| a == b).count();
        let start = if same > SHOWN_LENGTH / 2 { old.floor_char_boundary(same - 100) } else { 0 };
        let [old, new] = [old, new].map(|text| {
            let text = if text.is_empty() { "nothing" } else { &text[start..] };
            exec::mask(&format!(
                "{context}{}{}",
                if start > 0 { "…" } else { "" },
                excerpt(text.trim_end(), SHOWN_LENGTH)
            ))
        });
        let (input, test) = print::program_and_test(
            &bench.table.style,
            difference,
            old.strip_prefix(&context).filter(|_| upto != usize::MAX).unwrap_or(&old),
        );
        Counterexample {
            function: latest.map(|(_, target)| target.name.clone()).unwrap_or_default(),
            input: exec::mask(&input),
            old,
            new,
            test: exec::mask(&test),
            needs_made_up_answer: false,
            from_test: None,
        }
    }
}
