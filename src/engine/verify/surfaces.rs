//! The kinds of behaviour that a project has, and whether a suite exercises each. The patterns are in `grammars/`.

use std::collections::HashSet;

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::Project;
use crate::base::{platform, text};
use crate::project::commands::{Check, Kind};
use crate::project::scan::Listed;
use crate::syntax::tables;

const FILES_SHOWN: usize = 20;

#[derive(Deserialize)]
struct Table {
    surface: Vec<Rule>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Rule {
    name: String,
    paths: Option<String>,
    code: Option<String>,
    suites: Option<String>,
    tests: Option<String>,
    #[serde(default)]
    check: Kind,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Surface {
    pub name: String,
    /// The first few that show it.
    pub files: Vec<String>,
    pub file_count: usize,
    /// The command that exercises it, and the first few of its tests that do.
    pub suite: Option<String>,
    pub tests: Vec<String>,
    pub gap: Option<String>,
}

/// What one file shows.
struct Sighting<'a> {
    path: &'a str,
    /// By rule.
    shows: Vec<bool>,
    exercises: Vec<bool>,
    /// For a file with tests, its words.
    words: Option<HashSet<String>>,
}

/// Whether the tests in `test` name the file at `path`, or can see into it.
fn is_about(test: &Sighting, path: &str) -> bool {
    let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
    let stem = name.split('.').next().unwrap_or(name);
    let module = if matches!(stem, "__init__" | "index" | "mod" | "lib") {
        folder.rsplit('/').next().unwrap_or(folder)
    } else {
        stem
    };
    let is_sibling = path.ends_with(".go") && test.path.rsplit_once('/').map_or("", |(folder, _)| folder) == folder;
    test.path == path
        || is_sibling
        || test.words.as_ref().is_some_and(|words| words.contains(module))
        || (!module.is_empty() && test.path.rsplit('/').next().is_some_and(|name| name.contains(module)))
}

pub fn find(project: &Project, listed: &[Listed], checks: &[Check]) -> Vec<Surface> {
    let rules = crate::syntax::tables::built_in::<Table>(include_str!("../../../grammars/surfaces.toml")).surface;
    let compile = |pattern: &Option<String>| {
        pattern.as_ref().map(|it| Regex::new(it).expect("the patterns in grammars/ are valid"))
    };
    let patterns: Vec<_> =
        rules.iter().map(|rule| [&rule.paths, &rule.code, &rule.suites, &rule.tests].map(compile)).collect();
    let finds = |pattern: &Option<Regex>, text: &str| pattern.as_ref().is_some_and(|it| it.is_match(text));
    let mut sightings = project.workers.each(&listed.iter().collect::<Vec<_>>(), |file, buffer| {
        buffer.clear();
        file.language
            .map_or(Ok(()), |_| platform::read_start(&file.location, crate::syntax::limits::FILE_BYTES, buffer))
            .ok()?;
        let content = text::decode(buffer, false)?.text;
        let is_test = tables::is_test_path(&file.path) || project.settings.test_paths.contains(&file.path);
        let has_tests = file.language.is_some()
            && (is_test
                || ["#[test]", "::test]", ">>> ", "import.meta.vitest"].iter().any(|mark| content.contains(mark)));
        let shows = |(rule, [paths, code, suites, _]): (&Rule, &[Option<Regex>; 4])| {
            let by_path = finds(paths, &file.path) && (file.language.is_some() || rule.tests.as_deref() != Some("."));
            project.includes(file)
                && (file.language.is_some() && finds(suites, &file.path)
                    || !is_test && (by_path || finds(code, &content)))
        };
        let words =
            || content.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '-').map(str::to_owned).collect();
        Some(Sighting {
            path: &file.path,
            shows: rules.iter().zip(&patterns).map(shows).collect(),
            exercises: patterns.iter().map(|[.., tests]| has_tests && finds(tests, &content)).collect(),
            words: has_tests.then(words),
        })
    });
    sightings.sort_by_key(|it| it.path);
    let surface = |(index, rule): (usize, &Rule)| {
        let files: Vec<_> = sightings.iter().filter(|it| it.shows[index]).map(|it| it.path).collect();
        let exercises = |test: &&Sighting| {
            rule.check == Kind::Test
                && test.words.is_some()
                && (test.exercises[index] || files.iter().any(|path| is_about(test, path)))
        };
        let tests: Vec<_> = sightings.iter().filter(exercises).take(FILES_SHOWN).map(|it| it.path.to_owned()).collect();
        let suite = checks
            .iter()
            .find(|check| check.selected && check.kind == rule.check)
            .filter(|_| rule.check != Kind::Test || !tests.is_empty());
        let gap = suite.is_none().then(|| match rule.check {
            Kind::Test if tests.is_empty() => {
                format!("no test names {}", files.first().copied().unwrap_or_default())
            }
            kind => format!("no selected check is of the kind {}", serde_json::json!(kind)),
        });
        let shown = files.iter().take(FILES_SHOWN).map(|&path| path.to_owned()).collect();
        (!files.is_empty()).then(|| Surface {
            name: rule.name.clone(),
            files: shown,
            file_count: files.len(),
            suite: suite.map(|it| it.command.clone()),
            tests,
            gap,
        })
    };
    rules.iter().enumerate().filter_map(surface).collect()
}
