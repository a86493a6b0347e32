//! Finds a project's checks: in its settings, manifests, Makefile, tox and nox files, and CI workflows.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::Project;
use crate::config::{SETTINGS_FILES, detect};
use crate::scan::{self, Listed};
use crate::{language, text};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Purpose {
    #[default]
    Test,
    Lint,
    Types,
    Build,
    Bench,
    Proof,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Check {
    pub command: String,
    #[serde(default)]
    pub kind: Purpose,
    /// Where it was found.
    #[serde(default)]
    pub source: String,
    /// Whether `verify run` runs it without `--all`.
    pub selected: bool,
}

impl Check {
    /// A command that the user has chosen.
    pub fn given(command: &str, source: &str) -> Check {
        // A step that is not known to be something else may run tests.
        let steps =
            command.split(['&', ';', '\n']).filter(|step| !step.trim().is_empty() && !step.trim().starts_with("cd "));
        let kinds: Vec<_> = steps.map(|step| purpose(step).unwrap_or_default()).collect();
        let kind = kinds.first().filter(|_| !kinds.contains(&Purpose::Test)).copied().unwrap_or_default();
        Check { command: command.to_owned(), kind, source: source.to_owned(), selected: true }
    }

    pub(super) fn is_configured(&self) -> bool {
        SETTINGS_FILES.contains(&self.source.as_str())
    }
}

/// What a command, a script's name or a target's name is for.
fn purpose(text: &str) -> Option<Purpose> {
    static PATTERNS: LazyLock<[(Purpose, Regex); 6]> = LazyLock::new(|| {
        [
            (
                Purpose::Test,
                r"\b(tests?|pytest|unittest|nextest|jest|vitest|mocha|ava|e2e|tox|nox|mvnw? .*verify)\b|^check$",
            ),
            (Purpose::Bench, r"\bbench(marks?)?\b"),
            (Purpose::Proof, r"\b(kani|tlc|dafny|verus|lake build)\b"),
            (Purpose::Types, r"\b(mypy|pyright|tsc|type-?check|typing|cargo check)\b"),
            (
                Purpose::Lint,
                r"\b(lint|ruff check|flake8|pylint|eslint|oxlint|clippy|go vet|staticcheck|checkstyle)\b|--check\b",
            ),
            (Purpose::Build, r"^build$|\b(cargo|go|npm run) build\b"),
        ]
        .map(|(purpose, pattern)| (purpose, Regex::new(pattern).expect("the patterns are valid")))
    });
    PATTERNS.iter().find(|(_, pattern)| pattern.is_match(text)).map(|(purpose, _)| *purpose)
}

fn captured<'t>(pattern: &str, text: &'t str) -> Vec<&'t str> {
    let pattern = Regex::new(pattern).expect("the patterns are valid");
    pattern.captures_iter(text).filter_map(|it| Some(it.get(1)?.as_str())).collect()
}

/// The commands in one file, each with the words that say what it is for.
fn commands_in(path: &str, content: &str) -> Vec<(String, String)> {
    let by_name = |runner: &str, names: Vec<&str>| {
        // These change the tree, or never end.
        let is_check = |name: &&str| {
            !["fix", "watch", "update", "clean", "install", "publish"].iter().any(|word| name.contains(word))
        };
        names
            .into_iter()
            .filter(is_check)
            .filter_map(|name| Some((format!("{runner} {}", shlex::try_quote(name).ok()?), name.replace('_', "-"))))
            .collect()
    };
    match path {
        "package.json" => {
            let manifest: serde_json::Value = serde_json::from_str(content).unwrap_or_default();
            by_name(
                "npm run",
                manifest["scripts"]
                    .as_object()
                    .into_iter()
                    .flatten()
                    .map(|(name, _)| name.as_str())
                    .filter(|name| *name != "test")
                    .collect(),
            )
        }
        "Makefile" | "makefile" | "GNUmakefile" => {
            by_name("make", captured(r"(?m)^([A-Za-z][\w-]*)\s*:(?:[^=]|$)", content))
        }
        "justfile" | "Justfile" => by_name("just", captured(r"(?m)^([A-Za-z][\w-]*):(?:[^=]|$)", content)),
        "noxfile.py" => by_name("nox -s", captured(r"(?s)@nox\.session.*?\ndef (\w+)", content)),
        "tox.ini" | "tox.toml" | "pyproject.toml" if path != "pyproject.toml" || content.contains("[tool.tox") => {
            let mut commands: Vec<_> =
                by_name("tox -e", captured(r"(?m)^\[(?:testenv:|(?:tool\.tox\.)?env\.)([\w-]+)\]", content));
            commands.insert(0, ("tox -e py".to_owned(), "test".to_owned()));
            commands
        }
        _ => {
            // Steps that are one plain line, with no variables of the CI system.
            let lines = content.lines().map(|line| {
                line.trim().trim_start_matches("- ").trim_start_matches("run:").trim().trim_matches(['"', '\''])
            });
            let programs = "cargo go npm npx pnpm yarn bun node python python3 pytest tox nox uv poetry make just mvn ./mvnw gradle ./gradlew ruff mypy flake8";
            let is_step = |line: &&str| {
                line.split_once(' ').map_or(*line == "pytest" || *line == "tox", |(program, _)| {
                    programs.split(' ').any(|known| known == program)
                }) && !["$", "\\", " install", " add ", " publish", " deploy"].iter().any(|part| line.contains(part))
            };
            lines.filter(is_step).map(|line| (line.to_owned(), line.to_owned())).collect()
        }
    }
}

pub fn find(project: &Project, listed: &[Listed]) -> Vec<Check> {
    let is_subject =
        |file: &&Listed| file.language.is_some() && project.includes(file) && !language::is_test_path(&file.path);
    let mut paths: Vec<_> = listed.iter().filter(is_subject).map(|file| file.path.clone()).collect();
    paths.extend(paths.is_empty().then(String::new));
    let mut checks: Vec<_> =
        project.settings.checks(&paths).iter().map(|(command, source)| Check::given(command, source)).collect();
    let is_configured = !checks.is_empty();
    let detected = detect::validation(project.root, &paths);
    checks
        .extend(detected.iter().map(|command| Check { selected: !is_configured, ..Check::given(command, "manifest") }));
    let is_workflow = |path: &str| {
        (path.starts_with(".github/workflows/") || path.starts_with(".gitlab-ci") || path.starts_with(".circleci/"))
            && path.ends_with("ml")
    };
    let own = [
        "package.json",
        "Makefile",
        "makefile",
        "GNUmakefile",
        "justfile",
        "Justfile",
        "noxfile.py",
        "tox.ini",
        "tox.toml",
        "pyproject.toml",
    ];
    let files = listed.iter().filter(|file| own.contains(&file.path.as_str()) && file.path != "pyproject.toml");
    let rest = listed
        .iter()
        .filter(|file| file.path == "pyproject.toml")
        .chain(listed.iter().filter(|file| is_workflow(&file.path)));
    for file in files.chain(rest) {
        let mut bytes = Vec::new();
        let content = scan::read(&file.location, 1 << 20, &mut bytes)
            .ok()
            .and_then(|()| text::decode_plain(&bytes))
            .unwrap_or_default();
        if file.path == "pyproject.toml" && !content.contains("[tool.tox") {
            continue;
        }
        for (command, words) in commands_in(&file.path, &text::with_lf(&content)) {
            checks.extend(purpose(&words).map(|kind| Check {
                command,
                kind,
                source: file.path.clone(),
                selected: false,
            }));
        }
    }
    let mut seen = std::collections::HashSet::new();
    checks.retain(|check| seen.insert(check.command.clone()));
    if !checks.iter().any(|check| check.selected) {
        checks.iter_mut().filter(|check| check.kind == Purpose::Test).take(1).for_each(|check| check.selected = true);
    }
    checks
}
