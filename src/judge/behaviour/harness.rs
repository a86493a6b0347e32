//! What a language has to supply so that its code can be compared.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use serde::Deserialize;

use super::catalogue::Declarations;
use super::print::Style;
use super::program::Step;
use crate::base::error::{Result, excerpt};
use crate::base::exec::Env;
use crate::base::root::Root;
use crate::graph::index::File;
use crate::project::packages::Project;
use crate::store::scratch::WorkDir;
use crate::syntax::tables::Language;
use crate::syntax::tree::Tree;

/// An entry of `harnesses/harnesses.toml`, which describes the keys.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Table {
    pub case_form: String,
    pub header: String,
    pub probe: String,
    pub test: (String, String),
    pub reads_code: bool,
    pub list_makers: Vec<String>,
    pub passing_methods: Vec<String>,
    pub style: Style,
}

pub fn table(language: &Language) -> Option<&'static Table> {
    static ALL: LazyLock<BTreeMap<String, Table>> =
        LazyLock::new(|| crate::syntax::tables::built_in(include_str!("../../../harnesses/harnesses.toml")));
    ALL.get(language.family().name())
}

/// A file as it is before the change.
pub struct Source {
    pub file: File,
    pub tree: Tree,
}

/// One of a proposal's own inputs.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub path: &'a str,
    pub setup: &'a str,
    pub expression: &'a str,
}

/// The code that is built and run together.
pub struct Bench<'a> {
    pub root: &'a Root,
    pub project: &'a Project,
    pub table: &'static Table,
    /// What `Harness::package_folder` has said.
    pub folder: &'a str,
    /// The changed files come first.
    pub sources: &'a [Source],
    pub changed: usize,
    /// The paths of the sources that may lead to the change, those that it touches among them.
    pub callers: Vec<&'a str>,
    pub tests: &'a [Source],
    pub calls: Vec<Call<'a>>,
    /// The names that only one version defines.
    pub lone_names: Vec<&'a str>,
    /// One more than the highest number of a probe.
    pub probes: usize,
    /// The validation command.
    pub command: &'a str,
    /// A folder for the harness's own files.
    pub tools: &'a Path,
    /// A folder for what it records of the old code. The later comparisons of a sift find that there.
    pub recordings: &'a Path,
    pub limit: Duration,
}

/// What is done to a file in both versions. `{tools}` in a text is the version's own folder.
#[derive(Clone)]
pub enum FileEdit {
    Append(String),
    Replace(String),
    Delete,
}

pub type FileEdits = Vec<(String, FileEdit)>;
/// Runs the tests on the old code, with some files edited.
pub type RunTests<'a> = &'a mut dyn FnMut(FileEdits, Env) -> Result<()>;
/// Gets the workspace of one version and a folder for it. Returns the command that starts its executor, or what is wrong.
pub type Build<'a> = Box<dyn Fn(&WorkDir, &Path) -> Result<String, String> + Sync + 'a>;

pub struct Setup<'a> {
    /// What outside callers start from.
    pub entries: Vec<String>,
    /// More entries, for when the change cannot be reached from those.
    pub spare_entries: Vec<String>,
    /// For each of the bench's calls, the entry that runs it.
    pub call_entries: Vec<String>,
    pub declarations: Declarations,
    /// What the tests do.
    pub steps: Vec<Step>,
    pub edits: FileEdits,
    pub build: Build<'a>,
}

pub trait Harness: Sync {
    /// The folder of the code that `path` is built with.
    fn package_folder(&self, project: &Project, path: &str) -> String;

    /// Whether the folders inside a unit's belong to it.
    fn has_subfolders(&self) -> bool {
        true
    }

    /// The text of a test, or of a source file that holds some, as it is read for inputs.
    fn test_text(&self, _text: &str) -> Option<String> {
        None
    }

    fn prepare<'a>(&self, bench: &'a Bench<'a>, run_tests: RunTests) -> Result<Setup<'a>>;
}

impl Bench<'_> {
    /// Runs a compiler, and returns all that it has said if it fails.
    pub fn compile(&self, dir: &WorkDir, script: &str) -> Result<(), String> {
        let outcome = dir.run_script(script, self.limit, &[]).map_err(|refusal| refusal.message)?;
        if outcome.passed() { Ok(()) } else { Err(outcome.text()) }
    }
}

/// The gist of a compiler's output.
pub fn compile_failure(output: String) -> String {
    let mut lines = output.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
    let line = lines.clone().find(|line| line.contains("error")).or(lines.next()).unwrap_or_default();
    format!("it does not compile with bridge's harness: {}", excerpt(&crate::base::exec::mask(line), 300))
}

pub fn write_files(folder: &Path, files: &[(&str, &str)]) -> Result<(), String> {
    let write = |(name, text): &(&str, &str)| {
        std::fs::create_dir_all(folder).and_then(|()| std::fs::write(folder.join(name), text))
    };
    files.iter().try_for_each(write).map_err(|error| format!("cannot write to {}: {error}", folder.display()))
}
