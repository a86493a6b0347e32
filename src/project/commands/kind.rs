//! What a command is for, by the tool that it runs or else by its words.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::base::exec::shell;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    #[default]
    Test,
    Lint,
    Format,
    Types,
    Build,
    Bench,
    Proof,
}

/// The words that lead up to a step's program, and that program's folder.
pub const LEAD_IN: &str = r"^(?:\w+=\S* +|(?:env|cross-env|uvx|bunx|c8|nyc) +|npx +(?:-\S+ +)*|(?:uv|poetry|pdm|hatch|pipenv|coverage) +run +(?:-\S+ +)*|(?:npm|pnpm|yarn) +exec +|\S*python[\d.]* +(?:-[A-Z] +)*-m +)*(?:\S*/)?";

/// A tool is known by its own name, whatever its arguments: `eslint src test` runs no test.
const TOOLS: [(Kind, &str); 3] = [
    (
        Kind::Format,
        "ruff format|black|isort|yapf|autopep8|prettier|oxfmt|dprint|biome format|gofmt|gofumpt|goimports|go fmt|cargo fmt|rustfmt",
    ),
    (
        Kind::Lint,
        "ruff|flake8|pylint|pycodestyle|eslint|oxlint|biome|xo|standard|jshint|tslint|stylelint|cargo clippy|go vet|staticcheck|golangci-lint|pre-commit|codespell|shellcheck",
    ),
    (Kind::Types, "mypy|pyright|basedpyright|tsc|vue-tsc|svelte-check|tsd|cargo check"),
];

const WORDS: [(Kind, &str); 7] = [
    (Kind::Test, r"\b(tests?|pytest|unittest|nextest|jest|vitest|mocha|ava|e2e|tox|nox|mvnw? .*verify)\b|^check$"),
    (Kind::Bench, r"\bbench(marks?)?\b"),
    (Kind::Proof, r"\b(kani|tlc|dafny|verus|lake build)\b"),
    (Kind::Types, r"\b(mypy|pyright|tsc|type-?check|check-types|typing|cargo check)\b"),
    (Kind::Format, r"\b(format|fmt|prettier)\b"),
    (Kind::Lint, r"\b(lint|ruff check|flake8|pylint|eslint|oxlint|clippy|go vet|staticcheck|checkstyle)\b|--check\b"),
    (Kind::Build, r"^build$|\b(cargo|go|npm run) build\b"),
];

fn compile(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the patterns are valid")
}

impl Kind {
    /// For one step of a command, or the name of a script or a target.
    pub fn of(text: &str) -> Option<Kind> {
        static PATTERNS: LazyLock<Vec<(Kind, Regex)>> = LazyLock::new(|| {
            let tools = TOOLS.map(|(kind, names)| (kind, compile(&format!("{LEAD_IN}(?:{names})(?: |$)"))));
            tools.into_iter().chain(WORDS.map(|(kind, words)| (kind, compile(words)))).collect()
        });
        PATTERNS.iter().find(|(_, pattern)| pattern.is_match(text)).map(|(kind, _)| *kind)
    }

    /// The kind of the first step, unless a step may run tests: any that is not known to do something else may.
    pub fn of_command(command: &str) -> Kind {
        let mut kinds = Vec::new();
        for step in shell::split(command, Path::new("")) {
            if !step.text.starts_with("cd ") {
                kinds.push(Kind::of(step.text).unwrap_or(Kind::Test));
            }
        }
        if kinds.contains(&Kind::Test) { Kind::Test } else { kinds.first().copied().unwrap_or_default() }
    }
}

/// Whether the tests can do without a step. `tsc` also compiles, unless it is told not to.
pub fn only_reads_code(step: &str) -> bool {
    match Kind::of(step) {
        Some(Kind::Lint | Kind::Format) => true,
        Some(Kind::Types) => step.contains("--noEmit") || !step.split([' ', '/']).any(|word| word == "tsc"),
        Some(Kind::Test | Kind::Build | Kind::Bench | Kind::Proof) | None => false,
    }
}

pub fn is_install(step: &str) -> bool {
    const INSTALLS: &str = r"\b(pip[\d.]* install|uv sync|(poetry|pdm|flit) install|maturin develop|setup\.py (develop|install)|(npm|yarn|pnpm) link)\b";
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| compile(INSTALLS));
    (step.contains("install") || ["sync", "develop", "link"].iter().any(|it| step.contains(it)))
        && PATTERN.is_match(step)
}
