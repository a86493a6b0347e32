//! The built-in proposer: what the reference index shows can go. Precision comes before recall.

mod branches;
mod callers;
mod confirm;
mod dependencies;
mod doubts;
mod exports;
mod finding;
mod husks;
mod layout;
mod listed;
mod overview;
mod overwritten;
mod own_tests;
mod parameters;
mod purposes;
mod render;
mod resources;
mod rewrites;
mod screening;
mod spared;
mod unread;
mod unused;
mod wrappers;

use std::collections::{HashMap, HashSet};
use std::sync::{LazyLock, Mutex, OnceLock, PoisonError};

use crate::base::error::{Refusal, Result};
use crate::base::root::Root;
use crate::engine::format::Formatting;
use crate::graph::index::own_tests::is_test_code;
use crate::graph::index::{File, Index, Item, View, module_name};
use crate::project::config::{Flags, PathSet, Settings};
use crate::project::packages::manifest::Format;
use crate::project::packaging;
use crate::project::scan::{self, Workers};
use crate::store::change::{Action, Ignores, Operation, Plan, Proposal, Scope};
use crate::syntax::rewrite::assumption::{Assumption, substitutions};
use crate::syntax::survey::{Kind, Span};
use crate::syntax::{rewrite, tables};
pub use confirm::Bench;
pub use doubts::Doubt;
use finding::{Cut, Proof};
pub use finding::{Finding, Reason};
pub use overview::{Overview, Removed, Share, WholeProgram, Wider};
pub use rewrites::Rewrites;
pub use rewrites::linter_fix::Fixed;
pub use spared::Spared;
use unused::has_known_names;

/// A migration records what was once done, so nobody edits it.
static MIGRATIONS: LazyLock<PathSet> = LazyLock::new(|| PathSet::new(&tables::COMMON.migration_paths));

pub struct Suggester<'a> {
    root: &'a Root,
    settings: &'a Settings,
    workers: &'a Workers,
    view: View<'a>,
    scope: Option<PathSet>,
    /// The source files that may be changed, and those of them that are in the scope.
    changeable: Vec<&'a File>,
    files: Vec<&'a File>,
    manifests: Vec<&'a File>,
    /// `None` where no program may be run, as for `suggest` and a preview.
    formatting: Option<Formatting>,
    rewrites: Rewrites,
    /// By path and depth, whether importing a module does more than define names.
    working_modules: Mutex<HashMap<(String, usize), bool>>,
    /// The files in which a JSX factory may be named.
    compiler_configs: OnceLock<Vec<&'a File>>,
    /// Whether the next two are filled in while the findings are made.
    explains: bool,
    spared: Mutex<Vec<Spared>>,
    doubts: Mutex<Vec<Doubt>>,
    /// The files for whose sake a gate has refused a finding that spans others too. Their dead code stays.
    barred: Mutex<HashSet<&'a str>>,
}

/// An index of the whole project.
pub fn load<'a>(root: &Root, settings: &'a Settings, workers: &'a Workers) -> Index<'a> {
    let mut index = Index::new(root, settings, workers);
    index.add_absent_files(root);
    index.load_all();
    index.resolve_imports();
    index
}

/// One finding, as `suggest` lists it and `apply` reads it.
#[derive(serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Suggestion {
    id: String,
    rationale: String,
    reason: Reason,
    lines: u32,
    pub change_set: Vec<Operation>,
    /// The tools that have agreed. It is empty where none ran.
    confirmed_by: Vec<String>,
    /// The flags without which `apply` would refuse it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub needs: Vec<String>,
}

/// The proposal that `suggest` gives this id, with or without `--rewrite`.
pub fn by_id(root: &Root, flags: &Flags, id: &str, workers: &Workers) -> Result<Suggestion> {
    let mut settings = Settings::load(root, flags)?;
    for is_rewriting in [settings.rewrite, true] {
        settings.rewrite = is_rewriting;
        let index = load(root, &settings, workers);
        index.check_complete()?;
        let rewrites = if is_rewriting { Rewrites::All } else { Rewrites::Duplicates };
        let suggester = Suggester::new(root, &settings, workers, &index, None).with_rewrites(rewrites);
        if let Some(finding) = suggester.findings().iter().find(|it| it.id().eq_ignore_ascii_case(id)) {
            return Ok(suggester.with_formatter().suggestion(finding));
        }
    }
    let hint = "An id changes with its code and with the settings. Run `bridge suggest` again, with the same flags.";
    Err(Refusal::usage(format!("no finding has the id {}", crate::base::error::excerpt(id, 40)), hint))
}

/// Whether the settings and the ignore files let it be changed.
fn is_within_reach(path: &str, settings: &Settings, ignores: &mut Ignores, root: &Root) -> bool {
    !scan::is_vendored_path(path)
        && !settings.keep_paths.contains(path)
        && settings.allowed_paths.as_ref().is_none_or(|allowed| allowed.contains(path))
        && ignores.rule_for(&root.path.join(path)).is_none()
        && ignores.is_own_file(&root.path.join(path))
}

fn is_changeable(file: &File, settings: &Settings, ignores: &mut Ignores, root: &Root) -> bool {
    let path = file.path.as_str();
    file.language.is_some_and(|it| !it.is_generated_path(path) && !scan::is_generated(it, &file.survey.text))
        && file.survey.parsed
        && !settings.is_test(path)
        && !MIGRATIONS.contains(path)
        && is_within_reach(path, settings, ignores, root)
}

/// Whether an agent may be pointed at `file`.
pub fn is_open(file: &File, settings: &Settings, ignores: &mut Ignores, root: &Root) -> bool {
    !tables::is_component(file.path.as_ref()) && is_changeable(file, settings, ignores, root)
}

impl<'a> Suggester<'a> {
    pub fn new(
        root: &'a Root,
        settings: &'a Settings,
        workers: &'a Workers,
        index: &'a Index,
        scope: Option<&PathSet>,
    ) -> Self {
        let is_in_scope = |file: &&File| scope.is_none_or(|it| it.contains(&file.path));
        // Whether a file is dead can depend on files outside the scope.
        let relevant: Vec<_> = index.files().filter(|file| is_in_scope(file) || file.exposure.is_removable()).collect();
        let changeable_in = |files: &&[&'a File]| {
            let (mut changeable, mut ignores) = (Vec::new(), Ignores::new(root));
            for &file in *files {
                let is_known = !tables::is_component(file.path.as_ref()) || settings.has_internal_code();
                let is_sample = file.language.is_some_and(|it| packaging::of(it).is_sample(&index.project, &file.path));
                if is_known && !is_sample && is_changeable(file, settings, &mut ignores, root) {
                    changeable.push(file);
                }
            }
            changeable
        };
        let shares: Vec<_> = relevant.chunks(relevant.len() / workers.count() + 1).collect();
        let (view, mut changeable) =
            workers.join(|| index.view().with_resources(), || workers.map(&shares, changeable_in).concat());
        let (mut manifests, mut ignores) = (Vec::new(), Ignores::new(root));
        for &file in relevant.iter().filter(|file| settings.whole_program && Format::of(&file.path).is_some()) {
            if !settings.is_test(&file.path) && is_within_reach(&file.path, settings, &mut ignores, root) {
                manifests.push(file);
            }
        }
        changeable.sort_by_key(|file| &file.path);
        Suggester {
            root,
            settings,
            workers,
            view,
            scope: scope.cloned(),
            files: changeable.iter().copied().filter(is_in_scope).collect(),
            changeable,
            manifests,
            formatting: None,
            rewrites: Rewrites::None,
            working_modules: Mutex::default(),
            compiler_configs: OnceLock::new(),
            explains: false,
            spared: Mutex::default(),
            doubts: Mutex::default(),
            barred: Mutex::default(),
        }
    }

    /// Its proposals are then in the style of the project's own formatter.
    pub fn with_formatter(self) -> Self {
        Suggester { formatting: Some(Formatting::default()), ..self }
    }

    /// It then looks only for code, which is quicker.
    pub fn without_resources(self) -> Self {
        Suggester { view: self.view.without_resources(), ..self }
    }

    /// It then also works out what is spared, and the doubts.
    pub fn explaining(self) -> Self {
        Suggester { explains: true, ..self }
    }

    pub fn with_rewrites(self, rewrites: Rewrites) -> Self {
        Suggester { rewrites, ..self }
    }

    /// Whether it is among `files`, which are sorted.
    fn is_editable(&self, file: &File) -> bool {
        self.files.binary_search_by(|it| it.path.cmp(&file.path)).is_ok()
    }

    fn is_in_scope(&self, file: &File) -> bool {
        self.scope.as_ref().is_none_or(|scope| scope.contains(&file.path))
    }

    /// For a file that is not among `changeable`, such as a test.
    fn may_change(&self, file: &File) -> bool {
        file.survey.parsed && is_within_reach(&file.path, self.settings, &mut Ignores::new(self.root), self.root)
    }

    /// In the order of their files and lines, with the rewrites last. They do not overlap.
    pub fn findings(&self) -> Vec<Finding<'a>> {
        let (mut findings, unloaded) = unused::find(self);
        let files: Vec<_> = self
            .files
            .iter()
            .copied()
            .filter(|it| !unloaded.contains(it.path.as_str()))
            .filter(|it| has_known_names(it))
            .collect();
        let settled = findings.len();
        let of_file = |file: &&'a File| {
            let mut found = branches::find(file);
            for rule in [wrappers::find, unread::find, overwritten::find, exports::find, parameters::find] {
                found.extend(rule(self, file));
            }
            found
        };
        findings.extend(self.workers.map(&files, of_file).into_iter().flatten());
        findings.extend(rewrites::find(self, &files, self.rewrites));
        // A flag goes first, as it makes much else needless.
        findings[settled..].sort_by_key(|it| it.reason != Reason::StaleFlag);
        keep_apart_from(settled, &mut findings);
        findings.extend(dependencies::find(self));
        findings.sort_by_key(|it| (it.is_rewrite(), &it.cuts[0].place().0.path, it.cuts[0].place().1.start));
        findings
    }

    /// The rewrites alone, so that no other finding takes their place. Any two may want the same code.
    pub fn rewrites(&self, command: Option<&str>) -> Vec<Finding<'a>> {
        let files: Vec<_> = self.files.iter().copied().filter(|it| has_known_names(it)).collect();
        let mut findings = rewrites::find(self, &files, Rewrites::All);
        findings.extend(self.workers.map(&files, |file| parameters::find(self, file)).into_iter().flatten());
        findings.sort_by_key(|it| it.reason != Reason::StaleFlag);
        self.each_screened(command, findings)
    }

    /// What the project's linters have made of its files, function by function.
    pub fn linter_fixes(&self, command: Option<&str>, fixes: &[Fixed]) -> Vec<Finding<'a>> {
        self.each_screened(command, rewrites::linter_fix::findings(self, fixes))
    }

    /// Each rewrite must gain by itself.
    fn each_screened(&self, command: Option<&str>, findings: Vec<Finding<'a>>) -> Vec<Finding<'a>> {
        let verdicts = self.workers.map(&findings, |finding| self.screen(command, &[finding]).is_ok());
        findings.into_iter().zip(verdicts).filter(|(_, passes)| *passes).map(|(finding, _)| finding).collect()
    }

    /// The first place in each file that reads the assumed flag.
    pub fn reads_of(&self, assumption: &Assumption) -> Vec<String> {
        let first = |file: &&File| {
            let edits = substitutions(std::slice::from_ref(assumption), &file.path, file.language?, &file.survey.text);
            Some(file.place(edits.first()?.0.start))
        };
        self.files.iter().filter_map(first).collect()
    }

    /// An assumption that matches nothing is most often misspelled.
    pub fn check_assumptions(&self) -> Result<()> {
        let Some(unread) = self.settings.assumptions.iter().find(|it| self.reads_of(it).is_empty()) else {
            return Ok(());
        };
        let hint = "Spell the expression as the code does, with all before its dots. Tests are not looked at.";
        Err(Refusal::usage(format!("no code reads the flag of --assume {}", unread.text), hint))
    }

    fn spare(&self, spared: Spared) {
        log::debug!("{}:{}: sparing `{}`: {:?}", spared.path, spared.line, spared.name, spared.reason);
        if self.scope.as_ref().is_none_or(|scope| scope.contains(&spared.path)) {
            self.spared.lock().unwrap_or_else(PoisonError::into_inner).push(spared);
        }
    }

    /// Leaves out the findings that the user has said no to.
    pub fn drop_declined(&self, findings: &mut Vec<Finding>, declined: &HashSet<&str>) {
        for finding in findings.extract_if(.., |it| !declined.is_empty() && declined.contains(it.id().as_str())) {
            self.spare(Spared::finding(&finding, spared::Reason::Declined, None));
        }
    }

    /// What looked dead while the findings were made, and is none of them.
    pub fn spared(&self) -> Vec<Spared> {
        let mut spared = std::mem::take(&mut *self.spared.lock().unwrap_or_else(PoisonError::into_inner));
        spared.sort_by(|a, b| (&a.path, a.line, &a.name).cmp(&(&b.path, b.line, &b.name)));
        spared.dedup_by(|a, b| (&a.path, a.line, &a.name) == (&b.path, b.line, &b.name));
        spared
    }

    pub fn diff(&self, finding: &Finding) -> Result<String> {
        let proposal = self.proposal(&[finding]);
        Ok(Plan::new(&proposal, &Scope::check(self.root, &proposal, None)?)?.diff())
    }

    /// One for each finding.
    pub fn suggestions(&self, findings: &[Finding]) -> Vec<Suggestion> {
        self.workers.map(findings, |finding| self.suggestion(finding))
    }

    fn suggestion(&self, finding: &Finding) -> Suggestion {
        let change_set = self.proposal(&[finding]).operations;
        let (mut reason, mut needs) = (finding.reason, Vec::new());
        if finding.is_rewrite() {
            needs.push("--require-equivalence".to_owned());
            needs.extend(self.settings.assumptions.iter().map(|it| format!("--assume={}", it.text)));
        } else if !finding.cuts[0].is_resource()
            && change_set.iter().any(|it| matches!(it.action, Action::DeleteFile {}) && it.path == finding.start().0)
        {
            reason = Reason::UnusedFile;
        }
        Suggestion {
            id: finding.id(),
            rationale: finding.summary.clone(),
            reason,
            lines: finding.lines(),
            change_set,
            confirmed_by: finding.confirmed_by.clone(),
            needs,
        }
    }

    /// One proposal that carries out all of `findings`.
    pub fn proposal(&self, findings: &[&Finding]) -> Proposal {
        Proposal::of(render::operations(self, findings.iter().flat_map(|it| &it.cuts), self.formatting.as_ref()))
    }

    /// By the settings.
    fn is_listed_to_keep(&self, item: Item) -> bool {
        let is_listed = |name: &str, list: &PathSet| {
            list.contains(name) || name.rsplit(['.', ':']).next().is_some_and(|last| list.contains(last))
        };
        let mut marks = item.file.survey.lineage(Some(item.index)).flat_map(|it| &it.marks);
        is_listed(&item.qualified(), &self.settings.keep_names)
            || marks.any(|mark| is_listed(mark_name(mark), &self.settings.keep_decorators))
    }

    fn is_kept(&self, item: Item) -> bool {
        // No one build compiles all such code, so only the references can vouch for it.
        let is_conditional =
            |mark: &String| matches!(mark_name(mark), "cfg" | "cfg_attr") && !self.settings.whole_program;
        // That an export is a re-export explains nothing.
        let is_explained = |at: &usize| item.kind != Kind::Export && item.file.is_explained_at(item.file.line(*at));
        self.is_listed_to_keep(item)
            || item.is_marked()
            || [item.group.start, item.at].iter().any(is_explained)
            || item.file.survey.lineage(Some(item.index)).flat_map(|it| &it.marks).any(is_conditional)
            || self.declaration(item.file).is_some_and(|module| self.is_kept(module))
    }

    /// The `mod` item, in a file above this one, that makes it a module.
    fn declaration(&self, file: &File) -> Option<Item<'a>> {
        let declares = |it: &Item| {
            let depth = |file: &File| {
                2 * file.path.matches('/').count()
                    + usize::from(module_name(file) == file.path.rsplit(['/', '.']).nth(1).unwrap_or_default())
            };
            it.kind == Kind::Module
                && depth(it.file) < depth(file)
                && it
                    .file
                    .uses_of(&it.name)
                    .iter()
                    .any(|mention| mention.at == it.at && self.view.names_file(it.file, mention, file))
        };
        self.view.definitions(module_name(file)).iter().copied().find(declares)
    }
}

/// Drops each finding that wants the same code as an earlier one. The first `settled` are known to fit together.
pub fn keep_apart_from(settled: usize, findings: &mut Vec<Finding>) {
    let (mut taken, mut number) = (HashMap::<&str, Vec<Span>>::new(), 0);
    findings.retain(|finding| {
        number += 1;
        let places: Vec<_> = finding.cuts.iter().map(Cut::claim).collect();
        let is_taken =
            |(path, span): &(&str, Span)| taken.get(path).into_iter().flatten().any(|it| rewrite::collide(it, span));
        let is_free = number <= settled || !places.iter().any(is_taken);
        for (path, span) in places.into_iter().filter(|_| is_free) {
            taken.entry(path).or_default().push(span);
        }
        is_free
    });
}

/// `cfg` for `#[cfg(unix)]`.
fn mark_name(mark: &str) -> &str {
    mark.trim_start_matches(['@', '#', '[']).split(['(', ']']).next().unwrap_or_default()
}
