//! Where the validation command comes from.

use crate::project::{Project, Run, create};

fn dry_run(files: &[(&str, &str)], touched: &[&str], flags: &[&str]) -> Run {
    let mut project = Project::without_git(files);
    project.env.push(("PATH", "/nonexistent".into()));
    project.apply(&touched.iter().map(|path| create(path, "")).collect::<Vec<_>>(), &[flags, &["--dry-run"]].concat())
}

#[track_caller]
fn check(files: &[(&str, &str)], touched: &[&str], command: &str) {
    assert_eq!(dry_run(files, touched, &[]).ends(0, "").text("validationCommand"), command);
}

const NPM: (&str, &str) = ("package.json", r#"{"scripts": {"test": "jest"}}"#);

#[test]
fn each_ecosystem_is_detected() {
    check(&[NPM], &["a.ts"], "npm test");
    check(&[NPM, ("pnpm-lock.yaml", "")], &["a.js"], "pnpm test");
    check(&[NPM, ("yarn.lock", "")], &["a.js"], "yarn test");
    check(
        &[("package.json", r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#)],
        &["a.js"],
        "",
    );
    check(&[("pytest.ini", "")], &["a.py"], "pytest");
    check(&[("pyproject.toml", "[tool.pytest.ini_options]"), (".venv/bin/pytest", "")], &["a.py"], ".venv/bin/pytest");
    check(&[("test_a.py", "")], &["a.py"], "");
    check(&[("Cargo.toml", "[package]")], &["src/a.rs"], "cargo test");
    check(&[("Cargo.toml", "[workspace]"), ("a/Cargo.toml", "")], &["a/src/a.rs"], "cargo test --workspace");
    check(&[("go.mod", "")], &["a.go"], "go test -count=1 ./...");
    check(&[("pom.xml", "")], &["A.java"], "mvn -B test");
    check(&[("build.gradle.kts", ""), ("gradlew", "")], &["A.java"], "./gradlew test");
}

#[test]
fn django_nested_go_modules_and_type_checks_are_detected() {
    let django = ("manage.py", "from django.core.management import execute_from_command_line");
    check(&[django, (".venv/bin/python3", "")], &["a.py"], ".venv/bin/python3 manage.py test --noinput");
    let modules = [("go.mod", ""), ("tax/go.mod", "")];
    check(&modules, &["tax/a.go"], "( go test -count=1 ./... ) && ( cd ./tax && go test -count=1 ./...\n)");
    check(
        &[NPM, ("tsconfig.json", "{}"), ("node_modules/.bin/tsc", "")],
        &["a.ts"],
        "( node_modules/.bin/tsc --noEmit ) && ( npm test )",
    );
    let built = ("package.json", r#"{"scripts": {"test": "jest", "build": "vite build"}}"#);
    check(&[built, ("bun.lock", "")], &["a.ts"], "( bun run build ) && ( bun run test )");
    let typed = ("pyproject.toml", "[tool.pytest]\n[tool.mypy]\nstrict = true");
    check(&[typed, (".venv/bin/mypy", "")], &["a.py"], "( .venv/bin/mypy . ) && ( pytest )");
    check(&[("package.json", r#"{"scripts": {"typecheck": "tsc"}}"#)], &["a.ts"], "");
}

#[test]
fn a_mixed_repository_runs_the_checks_of_the_touched_files() {
    let files = [NPM, ("my api/go.mod", "")];
    check(&files, &["a.js"], "npm test");
    check(&files, &["my api/a.go"], "cd './my api' && go test -count=1 ./...");
    check(&files, &["README"], "npm test");
    check(&files, &["a.js", "my api/a.go"], "( cd './my api' && go test -count=1 ./...\n) && ( npm test )");
}

#[test]
fn flags_beat_bridge_toml_beats_overnight_yaml_beats_detection() {
    let toml = ("bridge.toml", "\u{FEFF}validate = 'make check'\r\n");
    let yaml = (
        "overnight.yaml",
        "model: any\nrepo:\n  baseline_validation: [a]\n  final_validation: b\nsurfaces:\n  - paths: [web/**]\n    quick_validation: [quick]\n",
    );
    check(&[NPM, yaml], &["a.js"], "( a ) && ( b )");
    check(&[NPM, yaml], &["web/a.js"], "quick");
    check(&[NPM, yaml, toml], &["a.js"], "make check");
    assert_eq!(dry_run(&[toml], &["a.js"], &["--validate", "mine"]).text("validationCommand"), "mine");
    dry_run(&[("bridge.toml", "allowed_paths = 'src'")], &["a.js"], &[]).ends(1, "PATH_NOT_ALLOWED");
    dry_run(&[("bridge.toml", "allowed_paths = 'src'")], &["a.js"], &["--allowed-paths", "."]).ends(0, "");
}

#[test]
fn a_list_of_commands_stops_at_the_first_failure() {
    let project =
        Project::new(&[("bridge.toml", "validate = ['cd / # away', 'test -e a.js; false', 'touch ../reached']")]);
    project.apply(&[create("a.js", "")], &[]).ends(2, "VALIDATION_FAILED");
    assert!(!project.path("../reached").exists());
}

#[test]
fn faulty_settings_name_their_fault() {
    let aliases: String = (1..30).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1)).collect();
    let faults = [
        ("bridge.toml", "validat = 'x'".to_owned(), "unknown field `validat`"),
        ("bridge.toml", "validate = 1".to_owned(), "a string or a list of strings"),
        ("bridge.toml", "version = 99\nfuture = 1".to_owned(), "upgrade bridge"),
        ("overnight.yaml", "repo: [".to_owned(), "line"),
        ("overnight.yaml", "repo:\n  final_validation:\n    - echo a: b".to_owned(), "final_validation"),
        ("overnight.yaml", format!("a0: &a0 [x]\n{aliases}"), "nodes"),
    ];
    for (name, text, cause) in faults {
        dry_run(&[(name, &text)], &["a.js"], &[]).ends(1, "USAGE").says("error", name).says("error", cause);
    }
}
