//! Finds a project's checks: in its settings, manifests, Makefile, tox and nox files, and CI workflows.

use regex::Regex;

use super::Project;
use crate::base::{platform, text};
use crate::project::commands::{self, Check, Kind, detect};
use crate::project::scan::Listed;
use crate::syntax::tables;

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
        |file: &&Listed| file.language.is_some() && project.includes(file) && !tables::is_test_path(&file.path);
    let mut paths: Vec<_> = listed.iter().filter(is_subject).map(|file| file.path.clone()).collect();
    paths.extend(paths.is_empty().then(String::new));
    let mut checks = commands::configured(project.settings, &paths);
    let is_configured = !checks.is_empty();
    checks.extend(detect::checks(project.root, &paths).into_iter().map(|it| Check { selected: !is_configured, ..it }));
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
        let content = platform::read_start(&file.location, 1 << 20, &mut bytes)
            .ok()
            .and_then(|()| text::decode_plain(&bytes))
            .unwrap_or_default();
        if file.path == "pyproject.toml" && !content.contains("[tool.tox") {
            continue;
        }
        for (command, words) in commands_in(&file.path, &text::with_lf(&content)) {
            if let Some(kind) = Kind::of(&words) {
                checks.push(Check { kind, selected: false, ..Check::given(&command, &file.path) });
            }
        }
    }
    let mut checks = commands::distinct(checks);
    if !checks.iter().any(|check| check.selected) {
        for check in checks.iter_mut().filter(|check| check.kind == Kind::Test).take(1) {
            check.selected = true;
        }
    }
    checks
}
