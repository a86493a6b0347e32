//! `verify`: which checks there are, and what they show.

use serde_json::{Value, json};

use crate::project::{Project, Run, fixtures};
use crate::runners;

fn verdict(run: &Run) -> (i32, &str) {
    (run.status, run.text("verdict"))
}

#[test]
fn checks_are_found_wherever_projects_keep_them() {
    let project = Project::new(&[
        ("a.js", ""),
        (
            "package.json",
            r#"{"scripts": {"test": "node --test", "lint": "eslint", "lint:fix": "eslint --fix", "start": "node a.js"}}"#,
        ),
        ("Makefile", "CC := cc\r\nbench: all\r\n\tnode bench.js\r\n"),
        ("tox.ini", "[testenv:typing]\n"),
        ("noxfile.py", "@nox.session(python='3')\ndef tests(session): pass\n"),
        (
            ".github/workflows/ci.yml",
            "steps:\n  - run: npm install jest\n  - run: npx tsc\n  - run: |\n      go test ${{ x }}\n      go vet ./...\n",
        ),
    ]);
    let run = project.run(&["verify", "discover"]);
    let line =
        |it: &Value| format!("{} {} {}", it["command"].as_str().unwrap(), it["kind"].as_str().unwrap(), it["selected"]);
    let wanted = [
        "npm test test true",
        "make bench bench false",
        "nox -s tests test false",
        "npm run lint lint false",
        "tox -e py test false",
        "tox -e typing types false",
        "npx tsc types false",
        "go vet ./... lint false",
    ];
    assert_eq!(run.json["checks"].as_array().unwrap().iter().map(line).collect::<Vec<_>>(), wanted);
    assert!(!project.path(".bridge").exists());
}

#[test]
fn real_runners_are_counted() {
    for project in [runners::python(), Project::sample("javascript"), Project::sample("rust")] {
        let run = project.run(&["verify", "run"]);
        assert_eq!(verdict(&run), (0, "PASS_EVIDENCED"), "{run:?}");
        assert!(run.json["checks"][0]["tests"].as_u64().unwrap() > 0);
        project.assert_clean();
    }
}

#[test]
fn zero_tests_are_no_evidence() {
    let (python, javascript, rust) = (runners::python(), Project::sample("javascript"), Project::sample("rust"));
    python.shell("rm tests/test_*");
    javascript.shell("rm parcels.test.js");
    rust.write("src/lib.rs", "");
    for project in [&python, &javascript, &rust, &Project::new(&[("a.py", "")])] {
        assert_eq!(verdict(&project.run(&["verify", "run"])), (1, "NO_EVIDENCE"));
    }
    assert_eq!(
        python.run(&["verify", "run", "--validate", "true mypy && python3 parcels.py"]).json["checks"][0]["kind"],
        "test"
    );
    for command in ["true", "true mypy", "python3 -m unittest"] {
        assert_eq!(verdict(&python.run(&["verify", "run", "--validate", command])), (1, "NO_EVIDENCE"));
    }
    assert_eq!(verdict(&python.run(&["verify", "run", "--validate", "false"])), (1, "FAIL"));
}

#[test]
fn a_gap_is_named_and_must_be_accepted() {
    let project = runners::python();
    project.write("tool.py", "import sys\nprint(sys.argv)\n");
    let surfaces = &project.run(&["verify", "discover"]).json["surfaces"];
    assert_eq!(
        json!([surfaces[0]["name"], surfaces[0]["suite"], surfaces[1]["name"], surfaces[1]["files"]]),
        json!(["function", "pytest", "cli", ["tool.py"]])
    );
    let run = project.run(&["verify", "run"]);
    assert_eq!((verdict(&run), &run.json["gaps"][0]["name"]), ((1, "PASS_WITH_GAPS"), &json!("cli")));
    assert_eq!(verdict(&project.run(&["verify", "run", "parcels.py"])), (0, "PASS_EVIDENCED"));
    assert_eq!(verdict(&project.run(&["verify", "run", "--accept-gap", "cli"])), (0, "PASS_WITH_GAPS"));
    project.write("bridge.toml", "accept_gaps = ['cli']");
    assert_eq!(verdict(&project.run(&["verify", "run"])), (0, "PASS_WITH_GAPS"));
    assert_eq!(project.run(&["verify", "run", "misspelt.py"]).status, 1);
}

#[test]
fn a_record_holds_only_for_the_same_files() {
    let project = runners::python();
    assert_eq!(verdict(&project.run(&["verify", "status"])), (1, "NO_EVIDENCE"));
    project.run(&["verify", "run"]);
    assert_eq!(verdict(&project.run(&["verify", "status"])), (0, "PASS_EVIDENCED"));
    project.shell("echo >>parcels.py");
    assert_eq!(verdict(&project.run(&["verify", "status"]).says("reason", "parcels.py")), (1, "NO_EVIDENCE"));
}

#[test]
fn a_saved_discovery_chooses_the_checks() {
    let project = runners::python();
    project.run(&["verify", "discover", "--write"]);
    project.assert_clean();
    project
        .write(".bridge/discovery.json", project.read(".bridge/discovery.json").replace("\"pytest\"", "\"pytest -q\""));
    assert_eq!(project.run(&["verify", "run"]).json["checks"][0]["command"], "pytest -q");
}

#[test]
fn version_1_files_still_open() {
    let project = Project::new(&[("a.py", "X = 1\n"), ("test_a.py", "import a\n")]);
    for name in ["verify", "discovery"] {
        project.write(
            &format!(".bridge/{name}.json"),
            std::fs::read(fixtures().join(format!("formats/{name}-v1.json"))).unwrap(),
        );
    }
    assert_eq!(verdict(&project.run(&["verify", "status"])), (0, "PASS_EVIDENCED"));
    assert_eq!(project.run(&["verify", "run"]).json["checks"][0]["command"], "python3 -B test_a.py");
    project.write(".bridge/verify.json", r#"{"version": 2}"#);
    assert!(project.run(&["verify", "status"]).stderr.contains("version 2"));
}
