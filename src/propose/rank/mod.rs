//! Which files and functions most need tidying.

mod churn;
mod commits;
mod lint;
mod prize;
mod score;

use std::collections::HashSet;
use std::path::PathBuf;

use serde::Serialize;

use crate::base::error::Result;
use crate::base::git::Git;
use crate::base::notify::Notify;
use crate::base::root::Root;
use crate::project::config::{PathSet, Settings};
use crate::project::scan::{self, Measured, Workers};
use crate::syntax::tables::{self, COMMON};
pub use churn::Since;
pub use prize::Prize;

pub struct Options<'a> {
    pub scope: Option<&'a PathSet>,
    pub since: Since,
    /// The checkout whose installed linters are run, if any are.
    pub linters_of: Option<&'a Root>,
    pub prize: Prize,
}

#[derive(Serialize, schemars::JsonSchema)]
pub struct Ranking {
    /// The worst comes first.
    pub candidates: Vec<Candidate>,
    pub since: String,
    /// What is missing.
    pub notes: Vec<String>,
}

#[derive(Serialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Candidate {
    pub path: String,
    pub score: f64,
    pub churn: u32,
    pub sloc: u32,
    pub cyclomatic: u32,
    pub nesting: u32,
    pub longest_function: u32,
    /// The sum over its outermost functions.
    pub cognitive: u32,
    /// The lines of code that also stand elsewhere. `None` with `--quick`, as is the next.
    pub duplicated_lines: Option<u32>,
    /// The lines of code that `suggest` would remove.
    pub removable_lines: Option<u32>,
    #[serde(skip)]
    pub findings: Vec<prize::Shown>,
    /// The linter's findings; `None` if it did not run.
    pub lint: Option<u32>,
    pub reasons: Vec<String>,
    pub functions: Vec<RankedFunction>,
}

#[derive(Serialize, schemars::JsonSchema)]
pub struct RankedFunction {
    #[serde(flatten)]
    pub function: crate::syntax::facts::Function,
    pub score: f64,
    pub reasons: Vec<String>,
}

pub fn rank(root: &Root, settings: &Settings, options: &Options, workers: &Workers, notify: Notify) -> Result<Ranking> {
    let mut notes = Vec::new();
    let mut found = scan::find(root, &[], false, workers.count())?;
    found.files.retain(|file| {
        options.scope.is_none_or(|scope| scope.contains(&file.path))
            && !tables::is_test_path(&file.path)
            && !settings.test_paths.contains(&file.path)
    });
    let migrations = PathSet::new(&COMMON.migration_paths);
    found.files.retain(|file| !migrations.contains(&file.path));
    let git = Git::of(root).and_then(|git| git.head().map(|head| (git, head)));
    let churn = match &git {
        Ok((git, head)) => {
            let own = own_files(git, found.files.iter().map(|file| &file.location))?;
            found.files.retain(|file| own.contains(&file.location));
            churn::count(git, crate::base::cache::Log::open(root, "churn"), head, &options.since, workers, &mut notes)
        }
        Err(refusal) => {
            notes.push(format!("churn is missing, and untracked files count too: {refusal}"));
            churn::Counts::default()
        }
    };
    let wanted = scan::Options { functions: true, ..scan::Options::default() };
    let files = scan::measure(root, found, wanted, workers, |_| {}).files;
    let findings = options.linters_of.map(|home| lint::count(root, home, settings, &files, &mut notes, notify));
    let candidate = |mut file: Measured| {
        leave_out_inline_tests(&mut file);
        let lint = findings.as_ref().and_then(|findings| findings.get(&file.path).copied());
        let churn = churn.get(&root.in_git(&file.path)).copied().unwrap_or(0);
        score::file(file, churn, lint)
    };
    let mut candidates: Vec<_> = files.into_iter().map(candidate).filter(|it| it.sloc > 0).collect();
    candidates.sort_by(|a, b| b.score.total_cmp(&a.score).then_with(|| (b.churn, &a.path).cmp(&(a.churn, &b.path))));
    if options.prize != Prize::None {
        prize::add(&mut candidates, options.prize, root, settings, options.scope, workers);
    }
    Ok(Ranking { candidates, since: options.since.text.clone(), notes })
}

/// Those of `files` that git tracks, and that `.gitattributes` does not call generated or vendored.
fn own_files<'a>(git: &Git, files: impl Iterator<Item = &'a PathBuf>) -> Result<HashSet<PathBuf>> {
    let tracked: HashSet<_> = git.call(&["ls-files", "-z"]).paths()?.into_iter().collect();
    let listed: Vec<_> = files.filter_map(|file| tracked.get(file.strip_prefix(git.top()).ok()?).cloned()).collect();
    let marks = ["linguist-generated", "linguist-vendored", "gitlab-generated"];
    let answer = git.call(&[&["check-attr", "-z", "--stdin"][..], &marks].concat()).listing(&listed).bytes()?;
    // For each path and mark: the path, the mark and its value.
    let fields: Vec<_> = answer.split(|byte| *byte == 0).collect();
    let is_own = |fields: &[&[u8]]| !fields.chunks_exact(3).any(|it| matches!(it[2], b"set" | b"true"));
    let judged = listed.iter().zip(fields.chunks(3 * marks.len()));
    Ok(judged.filter(|(_, fields)| is_own(fields)).map(|(path, _)| git.top().join(path)).collect())
}

fn leave_out_inline_tests(file: &mut Measured) {
    let (modules, it) = (&file.language.table.test_modules, &mut file.metrics);
    let is_test = |name: &str| name.rsplit('.').skip(1).any(|owner| modules.iter().any(|known| known == owner));
    let tests: Vec<_> = it.functions.extract_if(.., |function| is_test(&function.name)).collect();
    if !tests.is_empty() {
        it.sloc = it.sloc.saturating_sub(tests.iter().map(|test| test.sloc).sum());
        it.cyclomatic = it.cyclomatic.saturating_sub(tests.iter().map(|test| test.cyclomatic).sum());
        it.nesting = it.functions.iter().map(|function| function.nesting).max().unwrap_or(0);
        it.longest_function = it.functions.iter().map(score::length).max().unwrap_or(0);
    }
}
