//! One target: up to two cleanings, and the verdict.

use std::collections::HashSet;

use super::roles::Description;
use super::state::{Approved, Attempt, Shortlisted, Status};
use super::{Run, setup};
use crate::base::error::{Code, Refusal, Result, excerpt, listing};
use crate::base::platform;
use crate::engine::Edit;
use crate::graph::index::{File, Index};
use crate::loops::talk::plain;
use crate::project::packaging::Audience;
use crate::propose::suggest;
use crate::store::change::{FileChange, Plan};
use crate::store::repository::{self, Committer, Hooks};
use crate::syntax::survey::{How, Kind};
use crate::syntax::tables::Language;

const TRIES: usize = 2;
pub const NOT_WORTH: &str = "not worth cleaning";

pub struct Target {
    pub path: String,
    pub reasons: Vec<String>,
    pub language: &'static Language,
    pub original: Vec<u8>,
    pub mode: u32,
    /// The command that runs its covering tests, if it has any that can be trusted.
    pub tests: Option<String>,
    /// All tests, where they are more than those and pass.
    pub suite: Option<String>,
    /// The type checks and builds that pass.
    pub others: Vec<String>,
    /// The lines that the tests never run, in words.
    pub unreached: String,
}

/// Why a try does not end in a commit.
pub enum Setback {
    Rejected { gate: &'static str, reason: String },
    Skipped { why: &'static str, detail: String },
    Error(Refusal),
}

pub type Judged<T> = std::result::Result<T, Setback>;

impl From<Refusal> for Setback {
    fn from(refusal: Refusal) -> Self {
        Setback::Error(refusal)
    }
}

pub fn rejected(gate: &'static str, reason: impl Into<String>) -> Setback {
    Setback::Rejected { gate, reason: reason.into() }
}

pub fn skipped(why: &'static str, detail: impl Into<String>) -> Setback {
    Setback::Skipped { why, detail: detail.into() }
}

impl Run<'_> {
    pub(super) fn attempt(&mut self, candidate: &Shortlisted) -> Result<Attempt> {
        let attempt = Attempt { target: candidate.path.clone(), ..Attempt::default() };
        let line = |text: &str| excerpt(plain(text).trim(), 2000);
        match self.tries(candidate) {
            Ok(accepted) => Ok(accepted),
            Err(Setback::Rejected { gate, reason }) => Ok(Attempt {
                status: Status::Rejected,
                result: format!("rejected: {gate}: {}", line(&reason)),
                ..attempt
            }),
            Err(Setback::Skipped { why, detail }) => {
                Ok(Attempt { result: format!("skipped: {why}"), detail: Some(line(&detail)), ..attempt })
            }
            Err(Setback::Error(refusal)) => Err(refusal),
        }
    }

    fn tries(&mut self, candidate: &Shortlisted) -> Judged<Attempt> {
        let index = suggest::load(&self.worktree.root, self.settings, self.workers);
        index.check_complete()?;
        let mut target = self.baseline(&index, candidate)?;
        if self.roles.cleaner.is_some() {
            target.unreached = self.unreached_by_tests(&target)?;
        }
        let (mut feedback, mut last) = (String::new(), None);
        // The built-in cleaner would only do the same again.
        let tries = if self.roles.cleaner.is_some() { TRIES } else { 1 };
        for _ in 0..tries {
            self.revert()?;
            match self.try_once(&index, &mut target, &feedback) {
                Err(Setback::Rejected { gate, reason }) => {
                    let reason = crate::base::exec::mask(&reason);
                    (self.notify)(&format!("turned down by the {gate} gate: {}", excerpt(&reason, 300)));
                    feedback =
                        format!("An earlier try was reverted. The {gate} gate said:\n\n{}", excerpt(&reason, 4000));
                    last = Some(rejected(gate, reason));
                }
                // A cleaner that gives up has not made its first try any better.
                Err(Setback::Skipped { why: NOT_WORTH, .. }) if last.is_some() => break,
                ending => return ending,
            }
        }
        Err(last.unwrap_or_else(|| skipped(NOT_WORTH, "")))
    }

    fn try_once(&mut self, index: &Index, target: &mut Target, feedback: &str) -> Judged<Attempt> {
        let began = platform::now();
        let description = match self.roles.cleaner.clone() {
            Some(agent) => self.ask_cleaner(&agent, target, feedback),
            None => Ok(self.remove_dead_code(index, target)?),
        };
        if let Some(path) = setup::edited_package(&self.worktree.root, &self.state.known, began) {
            self.set_up()?;
            return Err(rejected("dependencies", format!("the cleaner edited {path}, which is an installed package")));
        }
        let (description, cleaned) = (description?, self.collect(target)?);
        let (root, path) = (self.worktree.root.clone(), target.path.clone());
        let file = FileChange {
            real: root.path.join(&path),
            path,
            before: Some(target.original.clone()),
            after: Some(cleaned.clone()),
        };
        let edit = Edit::new(&root, self.settings, self.workers, file);
        self.check_statically(index, target, &edit)?;
        self.review(target, &edit.diff())?;
        let equivalence = self.show_equivalence(target, &edit)?;
        self.commit(target, edit.file(), description, equivalence)
    }

    /// The cleaned file, if nothing else changed. The worktree is then as it was, whatever the cleaner did to git.
    fn collect(&self, target: &Target) -> Judged<Vec<u8>> {
        let (root, place) = (&self.worktree.root, self.worktree.root.path.join(&target.path));
        let changed = self.worktree.changes(&self.state.tip, &self.state.known)?;
        let others: Vec<_> = changed.iter().map(|path| root.shown(path)).filter(|path| *path != target.path).collect();
        if !others.is_empty() {
            return Err(rejected("scope", format!("only {} may change, and so did {}", target.path, listing(&others))));
        }
        let is_same_kind = place
            .symlink_metadata()
            .is_ok_and(|it| it.is_file() && (platform::access(&it).mode ^ target.mode) & 0o100 == 0);
        let cleaned = if is_same_kind { std::fs::read(&place).ok() } else { None };
        let Some(cleaned) = cleaned else {
            return Err(rejected("scope", format!("{} must stay a file, with its mode", target.path)));
        };
        self.revert()?;
        if cleaned == target.original {
            return Err(skipped(NOT_WORTH, "the cleaner changed nothing"));
        }
        Ok(cleaned)
    }

    fn check_statically(&self, index: &Index, target: &Target, edit: &Edit) -> Judged<()> {
        let subject = edit.check(&self.worktree.root, self.settings, target.tests.as_deref()).map_err(|refusal| {
            let gate = match refusal.code {
                Code::SimplifyTouchesTests => "tests",
                Code::SimplifyDeletesExport | Code::SimplifyChangesSignature => "api",
                Code::SimplifyDanglingReference => "references",
                Code::SimplifySyntaxError | Code::SimplifyUnknownLanguage => "syntax",
                _ => "static",
            };
            rejected(gate, refusal.message)
        })?;
        let old: HashSet<_> = subject.before.outline.api.iter().map(|it| &it.name).collect();
        let added: Vec<_> =
            subject.after.outline.api.iter().map(|it| &it.name).filter(|name| !old.contains(name)).collect();
        if !added.is_empty()
            && index
                .get(&target.path)
                .is_none_or(|it| it.exposure.offers(added[0]) || it.exposure.audience == Audience::Library)
        {
            return Err(rejected(
                "api",
                format!("the change adds public API: {}; make helpers private", listing(&added)),
            ));
        }
        let after = edit.file().after.as_deref().and_then(|it| File::new(&target.path, Some(target.language), it));
        match after.and_then(|file| new_dependency(index, &file)) {
            Some(name) => {
                Err(rejected("dependencies", format!("the change imports {name}, which the project does not use")))
            }
            None => Ok(()),
        }
    }

    fn commit(
        &mut self,
        target: &Target,
        file: &FileChange,
        description: Description,
        equivalence: String,
    ) -> Judged<Attempt> {
        self.revert()?;
        self.worktree.write(&target.path, file.after.as_deref().unwrap_or_default())?;
        let (git, tip) = (self.worktree.git.clone(), self.state.tip.clone());
        let tree = repository::tree_with(&git, &self.worktree.root, &tip, &Plan::of(vec![file.clone()]))?;
        let list: String = description.tidyings.iter().map(|it| format!("- {it}\n")).collect();
        let name = target.path.replace(char::is_control, " ");
        let message = format!("refactor({name}): {}\n\n{list}\nEquivalence: {equivalence}.", description.what);
        let attempt = Attempt {
            target: target.path.clone(),
            status: Status::Accepted,
            result: format!("accepted: {}", description.what),
            tidyings: description.tidyings,
            equivalence: Some(equivalence),
            ..Attempt::default()
        };
        self.state.approved = Some(Approved { tree: tree.clone(), attempt: attempt.clone() });
        self.save()?;
        let committer = Committer { git: &git, limit: self.limit };
        let commit = match committer.prepare(&tree, &tip, &message, Hooks::All) {
            Err(refusal) if refusal.code == Code::CommitFailed => return Err(rejected("commit", refusal.message)),
            prepared => prepared?,
        };
        committer.advance(Some(&format!("refs/heads/{}", self.state.branch)), &tip, &commit)?;
        committer.announce(Hooks::All);
        Ok(Attempt { commit: Some(commit), ..attempt })
    }
}

/// The packages that `file` imports: `yaml` for `yaml.nodes`, and `@vue/shared` for `@vue/shared/dist`.
fn imported_packages(file: &File) -> Vec<String> {
    let imports = file.survey.definitions.iter().filter(|it| it.kind == Kind::Import);
    let bound = imports.filter_map(|it| it.import.as_ref()).map(|import| import.module.as_str());
    let named = file.survey.uses.iter().filter(|it| it.how == How::Module).map(|it| it.name.as_str());
    let mut packages = Vec::new();
    for module in bound.chain(named) {
        let length = if module.starts_with('@') { 2 } else { 1 };
        let parts: Vec<_> = module.split(['.', '/', ':']).take(length).collect();
        packages.push(parts.join("/"));
    }
    packages
}

/// A package that `file` imports, and that is not the language's, nor the project's, nor imported by it already.
fn new_dependency(index: &Index, file: &File) -> Option<String> {
    let standard = &file.reflection().built_in_modules;
    // Where there is no list, the compiler knows the dependencies.
    if standard.is_empty() {
        return None;
    }
    let sources = index.files().filter(|it| !crate::syntax::tables::is_test_path(&it.path));
    let used: HashSet<_> = sources.flat_map(imported_packages).collect();
    let is_own = |name: &str| index.project.listed.iter().any(|it| it.path.split(['/', '.']).any(|part| part == name));
    let is_new = |name: &String| !name.is_empty() && !used.contains(name) && !standard.contains(name) && !is_own(name);
    imported_packages(file).into_iter().find(is_new)
}
