//! Characterisation cases: the tester supplies only the inputs, and a harness of ours runs them and writes down the results.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::{Deserializer, json};
use tempfile::TempDir;

use super::attempt::Target;
use super::setup;
use crate::agent::prompt::fill;
use crate::config::Root;
use crate::error::{Refusal, Result};
use crate::exec::quote;
use crate::language::Language;

const CASES: usize = 500;
const TEMPLATES: [(&str, &str); 5] = [
    ("python", include_str!("../../../harnesses/python.py")),
    ("javascript", include_str!("../../../harnesses/javascript.mjs")),
    ("rust", include_str!("../../../harnesses/rust.template")),
    ("go", include_str!("../../../harnesses/go.template")),
    ("java", include_str!("../../../harnesses/java.template")),
];

/// An entry of `harnesses/harnesses.toml`, which describes the keys.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Harness {
    form: String,
    file: String,
    case: String,
    attach: String,
    run: String,
    pub standard_modules: Vec<String>,
}

pub fn harness(language: &Language) -> Option<&'static Harness> {
    static ALL: LazyLock<BTreeMap<String, Harness>> = LazyLock::new(|| {
        toml::from_str(include_str!("../../../harnesses/harnesses.toml")).expect("harnesses.toml is valid")
    });
    ALL.get(language.family().name())
}

/// One line for each case.
pub type Results = Vec<String>;

/// The cases, and a folder outside the repository to run them from.
pub struct Bench {
    harness: &'static Harness,
    template: &'static str,
    folder: TempDir,
    setup: String,
    pub cases: Vec<String>,
}

#[derive(Deserialize)]
struct Reply {
    #[serde(default)]
    setup: Option<String>,
    cases: Vec<String>,
}

impl Bench {
    /// `None` if the language has no harness.
    pub fn new(language: &Language) -> Result<Option<Bench>> {
        let template = TEMPLATES.iter().find(|(name, _)| *name == language.family().name());
        let folder = tempfile::tempdir().map_err(|error| Refusal::unwritable(&std::env::temp_dir(), error))?;
        Ok(harness(language).zip(template).map(|(harness, (_, template))| Bench {
            harness,
            template,
            folder,
            setup: String::new(),
            cases: Vec::new(),
        }))
    }

    pub fn form(&self) -> &'static str {
        &self.harness.form
    }

    pub fn reply_file(&self) -> PathBuf {
        self.folder.path().join("reply.json")
    }

    /// Whether the reply holds any.
    pub fn read_cases(&mut self, reply: &str) -> bool {
        let parse = |(at, _)| Deserializer::from_str(&reply[at..]).into_iter::<Reply>().next()?.ok();
        if let Some(found) = reply.match_indices('{').take(1000).find_map(parse) {
            (self.setup, self.cases) = (found.setup.unwrap_or_default(), found.cases.into_iter().take(CASES).collect());
        }
        !self.cases.is_empty()
    }

    /// What the target must hold for the cases to run on `version`, and the command that runs them.
    pub fn prepare(
        &self,
        checkout: &Root,
        worktree: &Root,
        target: &Target,
        version: &[u8],
    ) -> Result<(Vec<u8>, String)> {
        let (folder, place) = (self.folder.path(), worktree.path.join(&target.path));
        let source = crate::text::decode_plain(&target.original).unwrap_or_default();
        let package = source.lines().find_map(|line| line.trim().strip_prefix("package ")?.split([';', ' ']).next());
        let case = |case: &String| fill(&self.harness.case, &[("case", case), ("setup", &self.setup)]);
        let (cases, results) = (
            self.cases.iter().map(case).collect::<String>(),
            json!(folder.join("results").to_string_lossy()).to_string(),
        );
        let clause = package.map(|name| format!("package {name};")).unwrap_or_default();
        let code = fill(
            self.template,
            &[("setup", &self.setup), ("cases", &cases), ("results", &results), ("package", &clause)],
        );
        let overlay = json!({"Replace": {place.with_file_name("bridge_cases_test.go").to_string_lossy(): folder.join(&self.harness.file).to_string_lossy()}});
        let input = json!({"setup": self.setup, "cases": self.cases, "target": place.to_string_lossy(), "results": folder.join("results").to_string_lossy()});
        let _ = fs::remove_file(folder.join("results"));
        for (name, content) in
            [(&*self.harness.file, code), ("cases.json", input.to_string()), ("overlay.json", overlay.to_string())]
        {
            fs::write(folder.join(name), content).map_err(|error| Refusal::unwritable(folder, error))?;
        }
        let depth = package.map_or(0, |name| name.split('.').count());
        let sources = place.ancestors().nth(depth + 1).unwrap_or(&worktree.path);
        let values = [
            ("bench", &*quote(folder)),
            ("folder", &quote(place.parent().unwrap_or(&worktree.path))),
            ("sources", &quote(sources)),
            ("python", &quote(setup::python(checkout, worktree))),
            ("prefix", &quote(package.map(|name| format!("{name}.")).unwrap_or_default())),
        ];
        let attached = fill(
            &self.harness.attach,
            &[("file", &json!(folder.join(&self.harness.file).to_string_lossy()).to_string())],
        );
        Ok(([version, attached.as_bytes()].concat(), fill(&self.harness.run, &values)))
    }

    /// `None` unless every case ran.
    pub fn results(&self) -> Option<Results> {
        let bytes = fs::read(self.folder.path().join("results")).ok()?;
        let results: Results = String::from_utf8_lossy(&bytes).split_terminator('\n').map(str::to_owned).collect();
        (results.len() == self.cases.len()).then_some(results)
    }
}
