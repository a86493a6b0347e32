//! Checks as real projects have them: with type checks, linters and watch modes, and sometimes with no test.

use serde_json::json;

use crate::project::{Project, replace};
use crate::runners::{node_packages, pytest_folder, python_tool};

const SOURCE: &str = "function price(x) {\n  x += 0;\n  x += 1;\n  return x;\n}\nmodule.exports = { price };\n";
const TEST: &str = "require('node:assert').strictEqual(require('./shop.js').price(1), 2);\n";

fn node_project(scripts: serde_json::Value) -> Project {
    Project::new(&[
        ("package.json", &json!({"scripts": scripts}).to_string()),
        ("shop.js", SOURCE),
        ("shop.test.js", TEST),
    ])
}

#[test]
fn a_type_check_counts_only_if_it_passes_on_the_unchanged_tree() {
    for place in [&[][..], &["--isolated"]] {
        let project = node_project(json!({"test": "node shop.test.js", "typecheck": "grep -q 'x += 0' shop.js"}));
        let removal = [replace("shop.js", "  x += 0;\n", "")];
        assert_eq!(project.apply(&removal, place).ends(2, "VALIDATION_FAILED").json["failedCheck"]["kind"], "types");
        project.shell("sed -i 's/x += 0/absent/' package.json");
        let run = project.apply(&removal, place).ends(0, "");
        assert!(run.stderr.contains("left out") && run.text("validationCommand") == "npm test", "{run:?}");
    }
}

#[test]
fn init_and_simplify_name_the_same_commands() {
    let project = Project::new(&[
        ("web/package.json", r#"{"scripts": {"test": "true", "typecheck": "true"}}"#),
        ("web/a.js", ""),
        ("cli/package.json", r#"{"scripts": {"test": "true", "build": "false"}}"#),
        ("cli/a.js", ""),
    ]);
    let simplify = project.run(&["simplify", "--yes"]).ends(0, "");
    assert_eq!(project.run(&["init"]).text("validate"), simplify.text("validationCommand"));
    let listed = r#"validate = ["cd ./web && npm run typecheck", "cd ./cli && npm test", "cd ./web && npm test"]"#;
    assert!(project.read("bridge.toml").contains(listed), "{}", project.read("bridge.toml"));
}

#[test]
fn probes_skip_the_linter_inside_a_package_script() {
    let project = node_project(
        json!({"pretest": "npm run lint", "test": "node shop.test.js", "lint": "! grep -q 'bridge\\|x+=' shop.js"}),
    );
    let untidy = [replace("shop.js", "  x += 0;\n  x += 1;", "  x+= 1;")];
    let run = project.apply(&untidy, &["--require-evidence"]).ends(2, "VALIDATION_FAILED");
    assert_eq!(run.json["probeRuns"], 1);
}

#[test]
fn jest_does_not_watch_and_its_failure_is_named_without_colours() {
    let mut project = node_project(json!({"test": "jest --watchAll --colors"}));
    project.write("shop.test.js", "test('price', () => expect(require('./shop.js').price(1)).toBe(2));\n");
    project = project.with_programs(node_packages("jest@29.7.0").join(".bin"));
    let run = project
        .apply(&[replace("shop.js", "  x += 1;\n", "")], &["--require-evidence", "--validate-timeout-ms", "120000"]);
    let run = run.ends(2, "VALIDATION_FAILED").says("error", "Expected: 2 Received: 1");
    assert!(!run.stdout.contains("\\u001b"), "{run:?}");
    project.write("../report", &run.stdout);
    project.shell("$BRIDGE session append <../report; grep -q 'Received: 1' .bridge/session.md");
}

#[test]
fn a_failure_is_named_by_its_cause() {
    let go = "package m\n\nimport \"testing\"\n\nfunc TestF(t *testing.T) {\n\tif X != 1 {\n\t\tt.Fatal(\"X is\", X)\n\t}\n}\n";
    let files = [
        ("go.mod", "module m\n"),
        ("m.go", "package m\n\nvar X = 1\n"),
        ("m_test.go", go),
        ("m.py", "X = 1\n"),
        ("m.rs", "pub const X: u8 = 1;\n"),
    ];
    let mut project = Project::new(&files);
    project.env.push(("GOCACHE", std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("go-cache").into()));
    project.write("check.py", "import m\nprint('noise\\n' * 9999)\nassert m.X == 1\n");
    let cases = [
        ("m.go", "= 2", "go test", "--- FAIL: TestF"),
        ("m.go", "= Y", "go test", "m.go:3:9: undefined: Y"),
        ("m.py", "= 2", "python3 -B check.py", "assert m.X == 1 AssertionError"),
        ("m.py", "= Y", "python3 -B check.py", "NameError: name 'Y' is not defined"),
        (
            "m.rs",
            "= Y",
            "rustc --color always --crate-type lib --emit metadata -o $OUTSIDE/m m.rs",
            "error[E0425]: cannot find value `Y` in this scope --> m.rs:1",
        ),
    ];
    for (path, value, command, cause) in cases {
        project
            .apply(&[replace(path, "= 1", value)], &["--validate", command])
            .ends(2, "VALIDATION_FAILED")
            .says("error", cause);
    }
}

#[test]
fn finding_no_test_passes_only_where_there_was_none() {
    let source = "import os\nREADY = True\n";
    let project = Project::new(&[("pytest.ini", ""), ("m.py", source)]).with_programs(pytest_folder());
    assert_eq!(project.run(&["simplify", "--yes"]).ends(0, "").json["kept"], 1);
    assert!(project.apply(&[replace("m.py", "True", "1")], &[]).ends(0, "").stderr.contains("finds no test"));
    project.write("test_m.py", "import m\nif m.READY:\n    def test_it(): pass\n");
    for place in [&[][..], &["--isolated"]] {
        project.apply(&[replace("m.py", "1", "0")], place).ends(2, "VALIDATION_FAILED");
    }
}

#[test]
fn coverage_that_only_tox_asks_for_does_not_blind_the_trace() {
    let project = Project::new(&[
        ("tox.ini", "[testenv]\ncommands = pytest --cov\n"),
        ("a.py", "def save(store):\n    store.lock()\n    store.write()\n"),
        ("test_a.py", "from unittest.mock import Mock\nimport a\n\n\ndef test_a():\n    a.save(Mock())\n"),
    ]);
    let project = project.with_programs(python_tool("pytest", "pytest-cov==7.0.0"));
    let flags = ["--require-equivalence", "--validate", "pytest -p no:pytest_cov"];
    let run = project.apply(&[replace("a.py", "    store.lock()\n", "")], &flags).ends(1, "SIMPLIFY_CHANGES_BEHAVIOUR");
    assert_eq!(run.json["counterexample"]["fromTest"], "test_a.py::test_a");
}

#[test]
fn a_test_that_probes_disturb_does_not_hide_what_the_others_show() {
    let code =
        "import inspect\n\n\ndef save(store):\n    store.lock()\n    store.write()\n    return len(inspect.stack())\n";
    let tests = "import inspect\nfrom unittest.mock import Mock\nimport a\n\n\ndef test_quiet():\n    a.save(Mock())\n\n\n\
                 def test_depth():\n    assert a.save(Mock()) == len(inspect.stack()) + 1\n";
    let project =
        Project::new(&[("a.py", code), ("test_a.py", tests)]).with_programs(python_tool("pytest", "pytest-cov==7.0.0"));
    let flags = ["--require-equivalence", "--validate", "pytest"];
    let run = project.apply(&[replace("a.py", "    store.lock()\n", "")], &flags).ends(1, "SIMPLIFY_CHANGES_BEHAVIOUR");
    assert_eq!(run.json["counterexample"]["fromTest"], "test_a.py::test_quiet");
}

#[test]
fn a_coverage_floor_does_not_fail_the_covering_tests() {
    let project = Project::new(&[
        ("pytest.ini", "[pytest]\naddopts = --cov=. --cov-fail-under=100\n"),
        ("a.py", "import os\nX = 1\n"),
        ("b.py", "X = 1\n"),
        ("test_a.py", "import a\n\n\ndef test_a():\n    assert a.X\n"),
        ("test_b.py", "import b\n\n\ndef test_b():\n    assert b.X\n"),
    ]);
    let project = project.with_identity().with_programs(python_tool("pytest", "pytest-cov==7.0.0"));
    assert!(crate::clean::result(&project.run(&["clean"])).starts_with("accepted"));
}
