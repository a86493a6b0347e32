//! Probes, the memory of reach, and LCOV files.

use serde_json::{Value, json};

use crate::project::{PAUSE, Project, Run, replace, wait_until};

const SOURCE: &str = "import os\nimport re\ndef f(x):\n    print(x)\n    if x > 9:\n        raise ValueError\n    if x > 8: return 8\n    return x\n";
const COMMAND: &str = "echo >>../runs; python3 -B test_m.py";

fn project() -> Project {
    Project::new(&[("m.py", SOURCE), ("test_m.py", "import m\nm.f(1)\n")])
}

fn untested() -> [Value; 1] {
    [replace("m.py", "    if x > 9:\n        raise ValueError\n", "")]
}

fn tested() -> [Value; 1] {
    [replace("m.py", "    print(x)\n", "")]
}

fn apply(project: &Project, operations: &[Value], flags: &[&str]) -> Run {
    project.apply(operations, &[&["--require-evidence", "--validate", COMMAND], flags].concat())
}

#[test]
fn reach_is_remembered_until_a_source_or_a_test_changes() {
    let project = project();
    let probe_runs =
        || apply(&project, &untested(), &[]).ends(1, "SIMPLIFY_NO_EVIDENCE").json["probeRuns"].as_u64().unwrap_or(0);
    assert_eq!([probe_runs(), probe_runs()], [1, 0]);
    project.assert_clean();
    project.write("test_m.py", "import m\nm.f(2)\n");
    assert_eq!([probe_runs(), probe_runs()], [1, 0]);
    // A dead removal carries it forward, to the right lines. A reached one does not.
    apply(&project, &[replace("m.py", "import os\n", "")], &[]).ends(0, "");
    assert_eq!(probe_runs(), 0);
    assert_eq!(apply(&project, &tested(), &[]).ends(0, "").json["probeRuns"], Value::Null);
    assert_eq!(probe_runs(), 1);
    // A test could read any file, also one that git ignores.
    for edit in ["echo 1 >data.json; echo .env >.gitignore", "echo 2 >data.json", "echo A=1 >.env", "echo A=2 >.env"] {
        project.shell(edit);
        assert_eq!([probe_runs(), probe_runs()], [1, 0], "{edit}");
    }
    project.shell("for file in ../cache/bridge/reach/*; do echo damaged >$file; done");
    assert_eq!(probe_runs(), 1);
}

#[test]
fn a_refusal_names_the_lines_and_leaves_no_trace() {
    let project = project();
    let utf8 = format!("\u{FEFF}# é\n{SOURCE}").replace('\n', "\r\n");
    project.write("m.py", &utf8);
    let before = project.tree();
    let run = apply(&project, &untested(), &[]).ends(1, "SIMPLIFY_NO_EVIDENCE").says("hint", "m.py:7");
    assert_eq!(run.flags(), json!([false, null, false]));
    let piece = |line, class| json!({"path": "m.py", "line": line, "endLine": line, "class": class});
    assert_eq!(run.json["evidence"], json!([piece(6, "reached"), piece(7, "unreached")]));
    assert_eq!(project.tree(), before);
    project.run(&["undo"]).ends(1, "NOTHING_TO_UNDO");
}

#[test]
fn a_dry_run_plants_no_probes() {
    let project = project();
    assert_eq!(apply(&project, &untested(), &["--dry-run"]).ends(0, "").json["evidencePending"], true);
    assert!(!project.path("../runs").exists());
    apply(&project, &untested(), &[]).ends(1, "SIMPLIFY_NO_EVIDENCE");
    apply(&project, &untested(), &["--dry-run"]).ends(1, "SIMPLIFY_NO_EVIDENCE");
}

#[test]
fn probes_in_the_root_do_not_survive_a_signal_or_a_kill() {
    for signal in ["TERM", "KILL"] {
        let project = project();
        project.propose(&untested());
        let child = project.start(&["--require-evidence", "--in-place", "--validate", PAUSE]);
        wait_until("the probes are in", || project.path("../started").exists());
        assert!(project.read("m.py").contains("__bridge"));
        project.shell(&format!("kill -s {signal} {}", child.id()));
        let run = Run::of(child);
        if signal == "TERM" {
            run.ends(1, "INTERRUPTED")
        } else {
            project.run(&["recover"]).ends(0, "")
        };
        project.assert_clean();
    }
}

#[test]
fn an_edit_while_probes_are_in_the_root_is_not_lost() {
    let project = project();
    let run = project
        .apply(&untested(), &["--require-evidence", "--in-place", "--validate", "echo '# mine' >>m.py"])
        .ends(3, "ROLLBACK_CONFLICT")
        .says("error", "probes");
    assert!(project.read("m.py").ends_with("# mine\n"));
    assert_eq!(project.read(run.json["rollbackErrors"][0]["savedAt"].as_str().unwrap()), SOURCE);
}

#[test]
fn a_command_that_rejects_probes_is_explained() {
    let project = project();
    let command = "! grep -q __bridge m.py && python3 -B test_m.py";
    project
        .apply(&tested(), &["--require-evidence", "--validate", command])
        .ends(1, "SIMPLIFY_NO_EVIDENCE")
        .says("hint", "With probes in the old code");
    project.assert_clean();
}

fn with_lcov(project: &Project, operations: &[Value], lines: &str) -> Run {
    let lcov =
        format!("TN:\r\nSF:{}\r\n{}end_of_record\r\n", project.path("m.py").display(), lines.replace(' ', "\r\n"));
    if std::fs::read_to_string(project.path("../lcov.info")).ok().as_ref() != Some(&lcov) {
        project.write("../lcov.info", lcov);
    }
    project.apply(operations, &["--coverage", "../lcov.info", "--validate", "test ! -e ../red"])
}

#[test]
fn a_line_hit_vouches_only_for_the_statement_that_starts_it() {
    let (project, lines) = (project(), "DA:3,1 DA:4,1 DA:5,1 DA:6,0 DA:7,1 DA:8,1 ");
    with_lcov(&project, &untested(), lines).ends(1, "SIMPLIFY_NO_EVIDENCE").says("hint", "m.py:6");
    with_lcov(&project, &[replace("m.py", "    if x > 8: return 8\n", "")], lines).ends(1, "SIMPLIFY_NO_EVIDENCE");
    // A rollback does not make it stale, but a kept change does.
    project.write("../red", "");
    with_lcov(&project, &tested(), lines).ends(2, "VALIDATION_FAILED");
    project.shell("rm ../red");
    with_lcov(&project, &tested(), lines).ends(0, "");
    with_lcov(&project, &untested(), lines).ends(1, "SIMPLIFY_NO_EVIDENCE").says("error", "stale");
}

#[test]
fn stale_or_broken_coverage_is_refused() {
    let project = project();
    with_lcov(&project, &tested(), "DA:4,1 DA:99,1 ").ends(1, "SIMPLIFY_NO_EVIDENCE").says("error", "past the end");
    with_lcov(&project, &tested(), "DA:four ").ends(1, "USAGE").says("error", "line 3");
    project.shell("touch -t 209901010000 test_m.py");
    with_lcov(&project, &tested(), "DA:4,1 ").ends(1, "SIMPLIFY_NO_EVIDENCE").says("error", "test_m.py is newer");
    project.apply(&tested(), &["--coverage", "m.py", "--no-validate"]).ends(1, "USAGE");
}

#[test]
fn a_line_that_c8_only_takes_for_run_vouches_for_nothing() {
    let source = "function f(x) {\n  x += 0;\n  if (x < 0)\n    throw new Error();\n  /* c8 ignore start */\n  if (x > 9) {\n    return 9;\n  }\n  /* c8 ignore stop */\n  return x;\n}\nexports.f = f;\n";
    let project = Project::new(&[("m.js", source), ("m.test.js", "require('./m.js').f(1);\n")]);
    let c8 = crate::runners::node_packages("c8@10.1.3").join(".bin/c8");
    project.shell(&format!("'{}' -r lcovonly -o ../coverage node m.test.js", c8.display()));
    let remove = |text| {
        project.apply(&[replace("m.js", text, "")], &["--coverage", "../coverage/lcov.info", "--validate", "true"])
    };
    remove("  if (x < 0)\n    throw new Error();\n").ends(1, "SIMPLIFY_NO_EVIDENCE");
    remove("  if (x > 9) {\n    return 9;\n  }\n").ends(1, "SIMPLIFY_NO_EVIDENCE");
    remove("  x += 0;\n").ends(0, "");
}

#[test]
fn refs_lists_the_users_of_a_name_or_a_file() {
    let project = Project::new(&[
        ("pkg/cart.py", "class Cart:\n    def _total(self): pass\ndef f(_total):\n    return _total\n"),
        ("pkg/shop.py", "from . import cart\ncart.Cart()._total()\n"),
        ("tests/test_cart.py", "from pkg.cart import f as g\ng(1)\n"),
    ]);
    let run = project.run(&["refs", "Cart._total"]);
    assert_eq!(
        run.json["definitions"],
        json!([{"name": "Cart._total", "kind": "function", "path": "pkg/cart.py", "line": 2, "public": false}])
    );
    assert_eq!(
        run.json["users"],
        json!([{"path": "pkg/shop.py", "line": 2, "access": "call", "certain": true, "test": false, "text": "cart.Cart()._total()"}])
    );
    assert_eq!(
        project.try_shell("cd pkg; \"$BRIDGE\" refs cart.py").json["files"],
        json!(["pkg/shop.py", "tests/test_cart.py"])
    );
    assert_eq!(project.run(&["refs", "f"]).json["users"][1]["text"], "g(1)");
    assert_eq!(project.run(&["refs", "nothing"]).status, 1);
}

#[test]
fn a_run_of_no_test_vouches_for_nothing_that_it_loads() {
    let test = "import unittest, m\n\n@unittest.skip('later')\nclass T(unittest.TestCase):\n    def test(self): pass\n";
    let project = Project::new(&[("m.py", "import os\n\nos.umask(0o077)\nX = os.sep\n"), ("test_m.py", test)]);
    for command in ["python3 -m unittest", "python3 -c 'import m'"] {
        let flags = ["--require-evidence", "--validate", command];
        project.apply(&[replace("m.py", "os.umask(0o077)\n", "")], &flags).ends(1, "SIMPLIFY_NO_EVIDENCE");
    }
}
