//! `--brief`, `reach`, and what a newcomer sees first.

use serde_json::json;

use crate::project::{Project, replace};

#[test]
fn every_result_fits_and_its_pages_hold_all_of_it() {
    let project = Project::new(&[("shared.py", "def shared():\n    pass\n")]);
    for number in 0..150 {
        project.write(&format!("m{number}.py"), "from shared import shared\n\n\ndef _dead():\n    return shared()\n");
    }
    let project = project.committed();
    for (command, list) in
        [("rank", "candidates"), ("refs shared", "users"), ("suggest", "proposals"), ("measure --functions", "perFile")]
    {
        let run = |more: &[&str]| project.run(&[&command.split(' ').collect::<Vec<_>>(), more].concat());
        let length = |run: &crate::project::Run| {
            run.json[list].as_array().map_or_else(|| run.json[list].as_object().unwrap().len(), Vec::len)
        };
        let (whole, first) = (length(&run(&[])), run(&["--brief"]));
        assert_eq!(first.json["brief"]["leftOut"][list], whole - length(&first), "{command}");
        let pages = first.json["brief"]["pages"].as_u64().unwrap();
        let pages: Vec<_> = (2..=pages).map(|page| run(&["--page", &page.to_string()])).chain([first]).collect();
        assert!(pages.iter().all(|page| page.stdout.len() <= 8000));
        assert!(pages.len() > 1, "{command}");
        assert_eq!(pages.iter().map(length).sum::<usize>(), whole, "{command}");
    }
}

#[test]
fn a_kept_report_has_no_log_and_a_failed_one_keeps_its_end() {
    let project = Project::new(&[("m.py", "A = 1\nB = 2\n")]);
    let apply = |status: &str| {
        project.apply(
            &[replace("m.py", "B = 2\n", "")],
            &["--brief", "--validate", &format!("seq 9000; seq 9000 >&2; exit {status}")],
        )
    };
    let failed = apply("1").ends(2, "VALIDATION_FAILED").says("validationStdoutTail", "9000");
    assert!(failed.stdout.len() <= 8000);
    assert!(!apply("0").ends(0, "").stdout.contains("8999"));
}

#[test]
fn reach_lists_what_the_tests_never_run() {
    let project = Project::new(&[("m.py", "def f(x):\n    if x > 9:\n        return 0\n    return x\n")]);
    let run = project.run(&["reach", "m.py", "--validate", "python3 -B -c 'import m; m.f(1)'"]);
    assert_eq!(run.json["unreached"], json!([{"line": 3, "endLine": 3, "text": "return 0"}]));
    project.assert_clean();
    project.run(&["reach", "nothing.py"]).refuses("is no source file");
}

#[test]
fn a_bare_call_says_what_is_here_and_what_to_run() {
    let manifest = r#"{"private": true, "scripts": {"test": "node --test"}}"#;
    let run = Project::new(&[("package.json", manifest), ("src/main.js", "")]).run(&[]);
    let wanted = ["1 javascript file", "an application", "npm test", "bridge simplify --whole-program"];
    assert!(run.status == 0 && wanted.iter().all(|part| run.stdout.contains(part)), "{run:?}");
    Project::without_git(&[]).run(&[]).refuses("Run unattended:\n  run ");
}

#[test]
fn the_ledger_keeps_its_objective_and_shows_an_undo() {
    let project = Project::new(&[("m.py", "def _dead():\n    pass\n\n\nA = 1\n")]);
    project.run(&["session", "init", "--objective", "less"]);
    project.run(&["simplify", "--yes", "--validate", "true"]).ends(0, "");
    project.run(&["undo"]).ends(0, "");
    let shown = project.run(&["session", "show"]);
    assert_eq!((shown.text("objective"), shown.column("rounds", "outcome")), ("less", json!(["kept", "undone"])));
    assert_eq!(json!([shown.json["rounds"][1]["undoes"], shown.json["rounds"][1]["delta"]["sloc"]]), json!([1, 2]));
}

#[test]
fn an_interrupted_run_says_what_was_kept() {
    let code = "def _dead():\n    pass\n\n\ndef f(a):\n    return 1 if a is None else 1\n";
    let project = Project::new(&[("m.py", code)]);
    let validate = "grep -q else m.py || { kill -INT $(cat $OUTSIDE/pid); sleep 60; }";
    let run = project.run_exposed(&["simplify", "--yes", "--rewrite", "--validate", validate], None);
    assert!(run.ends(2, "INTERRUPTED").stderr.contains("kept before that: 1 change, in m.py"));
}
