//! `simplify` with an agent over a whole project. A script or a local server stands in for the model.

use serde_json::{Value, json};

use crate::agents::{said, serve, with_cli};
use crate::project::{KILL_ONCE, Project, replace};
use crate::sift::{RIGHT, SHOP, SUBTLY_WRONG, TEST, VALIDATE};
use crate::simplify::{DONE, outcomes};

/// Notes each target in `../asked`, and answers with `../TARGET.reply`, or else gives up.
const BY_TARGET: &str = r#"t=$(python3 -c 'import json, sys; print(json.load(sys.stdin)["surface"])'); echo $t >>$OUTSIDE/asked
cat $OUTSIDE/$t.reply 2>/dev/null || echo '{"cannotSimplify": true}'"#;

fn constants(count: usize) -> String {
    (0..count).map(|number| format!("N{count}_{number} = {number}\n")).collect()
}

fn three_files() -> Project {
    Project::new(&[
        ("a.py", &constants(10)),
        ("b.py", &constants(30)),
        ("c.py", &constants(20)),
        ("test_shop.py", "import a, b, c\n"),
    ])
}

fn campaign<'a>(flags: &[&'a str]) -> Vec<&'a str> {
    [&["simplify", "--yes", "--no-evidence", "--accept-gap", "all", "--validate", "python3 -B test_shop.py"], flags]
        .concat()
}

#[test]
fn dead_code_goes_first_and_refused_parts_go_back_once() {
    let project =
        Project::new(&[("shop.py", &format!("{SHOP}\n\ndef _dead():\n    return 1\n")), ("test_shop.py", TEST)]);
    let reply = |edits: &[[&str; 2]]| {
        let operations: Value = edits.iter().map(|[old, new]| replace("shop.py", old, new)).collect();
        said("openai", &json!({"changeSet": operations}).to_string(), false)
    };
    let server = serve(vec![reply(&[RIGHT, SUBTLY_WRONG]), reply(&[SUBTLY_WRONG])]);
    let arguments = ["simplify", "--yes", "--validate", VALIDATE, "--agent", "openai/m", "--base-url", &server.url];
    let run = project.run(&[&arguments[..], &["--markdown"]].concat());
    assert_eq!(
        (outcomes(&project).as_str(), project.read("shop.py")),
        ("kept kept refused", SHOP.replace(RIGHT[0], RIGHT[1]))
    );
    let sent: Vec<_> = server.requests.lock().unwrap().iter().map(|(_, body)| body.to_string()).collect();
    assert!(!sent[0].contains("def _dead") && sent[0].contains("cases") && !sent[0].contains("counterexample"));
    assert!(sent[1].contains("were refused") && sent[1].contains("postage(30)"), "{}", sent[1]);
    assert!(["| dead |", "| replayed |", "| Refused |"].iter().all(|it| run.stdout.contains(it)), "{run:?}");
    assert_eq!(project.run(&arguments).ends(0, "").says("stopped", "nothing-left").json["usage"]["calls"], 0);
}

#[test]
fn refusals_end_no_run_and_the_largest_target_comes_first() {
    let project = three_files();
    project.write("../b.py.reply", json!({"changeSet": [replace("b.py", "absent", "")]}).to_string());
    project.run(&campaign(&["--proposer", BY_TARGET])).ends(0, "").says("stopped", "nothing-left");
    assert_eq!(project.read("../asked"), "b.py\nb.py\nc.py\na.py\n");
}

#[test]
fn a_killed_run_goes_on_where_it_was() {
    let project = three_files();
    let proposer = format!("if test -e $OUTSIDE/asked; then {KILL_ONCE}; fi; {BY_TARGET}");
    assert_ne!(project.run_exposed(&campaign(&["--proposer", &proposer]), None).status, 0);
    project.run(&campaign(&["--proposer", &proposer])).ends(0, "");
    assert_eq!(project.read("../asked"), "b.py\nc.py\na.py\n");
}

#[test]
fn jobs_ask_at_once_and_are_sifted_together() {
    let project = three_files();
    for name in ["b.py", "c.py"] {
        project.write(name, format!("_spare = 1\n{}", project.read(name)));
        project
            .write(&format!("../{name}.reply"), json!({"changeSet": [replace(name, "_spare = 1\n", "")]}).to_string());
    }
    let waits_for_the_other = "echo >>$OUTSIDE/here; until test $(wc -l <$OUTSIDE/here) -ge 2; do sleep 0.02; done";
    let proposer = format!("{waits_for_the_other}; {BY_TARGET}");
    let run = project.run(&campaign(&["--jobs", "2", "--rounds", "1", "--proposer", &proposer])).ends(0, "");
    assert_eq!(
        json!([run.json["kept"], run.json["filesTouched"], run.json["testRuns"]]),
        json!([2, ["b.py", "c.py"], 2])
    );
}

#[test]
fn a_budget_stops_it() {
    let event = json!({"type": "result", "result": DONE, "total_cost_usd": 0.3});
    let project = with_cli("claude", &format!("echo '{event}'"));
    for name in ["a.py", "b.py"] {
        project.write(name, "X = 1\n");
    }
    let project = project.committed();
    let run = |flags: &[&str]| {
        project.run(&[&["simplify", "--yes", "--validate", crate::simplify::VALIDATE], flags].concat())
    };
    let spent = run(&["--agent", "claude/m", "--max-cost", "0.5"]).ends(0, "").says("stopped", "budget");
    assert_eq!(spent.json["usage"]["calls"], 2);
    let late = run(&["--agent", "claude/m", "--max-minutes", "0.0000001"]).ends(0, "").says("stopped", "budget");
    assert_eq!(late.json["usage"]["calls"], 0);
    run(&["--proposer", "true", "--max-cost", "1"]).refuses("reports its cost");
}
