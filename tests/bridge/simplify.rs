//! The loop: its baseline, its rounds, its stop rules and its ledger. Scripts stand in for agents.

use serde_json::{Value, json};

use crate::project::{BRIDGE, Project, Run, fixtures, replace, wait_until};
use crate::runners;

const SOURCE: &str =
    "def f(x):\n    if x < 0:\n        raise ValueError\n    if x > 9:\n        return 9\n    y = x\n    return y\n";
const TEST: &str =
    "import m\nassert m.f(1) == 1\ntry: m.f(-1)\nexcept ValueError: pass\nelse: assert False, 'no error'\n";
pub const VALIDATE: &str = "python3 -B test_m.py";
/// Saves its request as `../request-N`, and prints `../reply-N`.
const SCRIPTED: &str = "echo >>../calls; n=$(($(wc -l <../calls))); cat >../request-$n; cat ../reply-$n";

pub fn project() -> Project {
    Project::new(&[("m.py", SOURCE), ("test_m.py", TEST)])
}

fn proposal(old: &str, new: &str) -> String {
    json!({"rationale": "It adds nothing.", "changeSet": [replace("m.py", old, new)]}).to_string()
}

pub fn good() -> String {
    json!({"rationale": "One name less.", "metricClaim": {"sloc": -5}, "changeSet": [replace("m.py", "    y = x\n    return y", "    return x")]}).to_string()
}

pub const DONE: &str = r#"{"cannotSimplify": true}"#;

fn scripted(project: &Project, replies: &[&str], flags: &[&str]) -> Run {
    project.shell("rm -f ../calls");
    replies.iter().zip(1..).for_each(|(reply, n)| project.write(&format!("../reply-{n}"), reply));
    project.run(&[&["simplify", "--validate", VALIDATE, "--proposer", SCRIPTED], flags].concat())
}

fn request(project: &Project, number: u32) -> Value {
    serde_json::from_str(&project.read(&format!("../request-{number}"))).unwrap()
}

fn ledger(project: &Project) -> Vec<Value> {
    project.run(&["session", "show"]).json["rounds"].as_array().unwrap().clone()
}

pub fn outcomes(project: &Project) -> String {
    ledger(project).iter().map(|it| it["outcome"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

#[test]
fn it_previews_until_told_yes_and_then_needs_no_model() {
    let project = runners::python();
    for _ in 0..2 {
        let run = project.run(&["simplify"]).ends(0, "").says("stopped", "preview");
        assert!(
            run.json["preview"][0]["diff"].as_str().unwrap().contains("-def _old_rate") && run.stderr.contains("--yes")
        );
        assert_eq!(project.shell("git status --porcelain --ignored"), "");
    }
    project.run(&["session", "init"]);
    project.run(&["simplify"]).says("stopped", "preview");
    let run = project
        .run(&["simplify", "--yes"])
        .ends(0, "")
        .says("stopped", "nothing-left")
        .says("ledger", ".bridge/session.jsonl");
    assert_eq!(
        json!([run.json["kept"], run.json["testRuns"], run.json["delta"]]),
        json!([1, 2, {"sloc": -2, "cyclomatic": -1, "exports": 0}])
    );
    assert_eq!(project.shell("git status --porcelain"), " M parcels.py\n");
    project.run(&["undo"]).ends(0, "");
    assert_eq!(project.run(&["simplify"]).json["kept"], 1);
}

#[test]
fn the_baseline_decides_what_may_start() {
    let project = project();
    project.write("tool.py", "import os\nimport sys\nprint(sys.argv)\n");
    project.shell("git add -A");
    let run = |flags: &[&str]| project.run(&[&["simplify", "--yes"], flags].concat());
    let agent = ["--proposer", "echo '{\"cannotSimplify\": true}'"];
    run(&["--validate", "echo broken; false"]).ends(1, "BASELINE_BLOCKED").says("hint", "broken");
    run(&[&agent[..], &["--validate", "true"]].concat()).ends(1, "BASELINE_BLOCKED").says("baseline", "NO_EVIDENCE");
    run(&[&agent[..], &["--validate", VALIDATE]].concat()).ends(1, "BASELINE_BLOCKED").says("hint", "--accept-gap cli");
    run(&[&agent[..], &["--validate", VALIDATE, "--accept-gap", "cli"]].concat()).ends(0, "");
    assert_eq!(run(&["--validate", "true"]).ends(0, "").json["kept"], 1);
    Project::new(&[("a.go", "package a")]).run(&["simplify", "--yes"]).ends(1, "NO_VALIDATION");
}

#[test]
fn one_bad_apple_in_two_hundred_takes_twelve_runs_and_is_remembered() {
    let imports: String = (0..200).map(|n| format!("import os as a{n}\n")).collect();
    let project = Project::new(&[("m.py", &format!("{imports}X = 1\n"))]);
    let arguments = ["simplify", "--yes", "--validate", "echo >>../runs; grep -q 'a137$' m.py"];
    let run = project.run(&arguments).ends(0, "");
    assert_eq!(project.read("m.py"), "import os as a137\nX = 1\n");
    let runs = project.read("../runs").len();
    // The baseline; all; eight halves; the culprit twice by itself; the rest.
    assert!(runs <= 1 + 12 && run.json["testRuns"] == runs, "{runs}");
    assert_eq!(json!([run.json["rounds"], run.json["kept"], run.json["rejected"]]), json!([1, 199, 1]));
    assert_eq!(project.run(&arguments).ends(0, "").json["testRuns"], 1);
    assert!(project.run(&["session", "tried"]).stdout.contains("a137"));
}

#[test]
fn a_flaky_failure_blames_nobody() {
    for flaky_runs in ["2", "2|3", "2|4"] {
        let project = Project::new(&[("a.py", "import os\nX = 1\n"), ("b.py", "import re\nX = 1\n")]);
        let command = format!("echo >>../runs; case $(($(wc -l <../runs))) in {flaky_runs}) false;; esac");
        let run = project.run(&["simplify", "--yes", "--validate", &command]).ends(0, "");
        assert_eq!(json!([run.json["kept"], run.json["rejected"]]), json!([2, 0]), "{flaky_runs}");
    }
}

#[test]
fn several_workspaces_search_at_once_and_keep_the_same() {
    let imports: String = (0..30).map(|n| format!("import os as a{n}\n")).collect();
    let project = Project::new(&[("m.py", &format!("{imports}X = 1\n"))]);
    let command = "pwd >>../places; grep -q 'a7$' m.py && grep -q 'a23$' m.py";
    let run = project.run(&["simplify", "--yes", "--jobs", "3", "--validate", command]).ends(0, "");
    assert_eq!(
        (project.read("m.py").as_str(), &run.json["rejected"]),
        ("import os as a7\nimport os as a23\nX = 1\n", &json!(2))
    );
    assert_eq!(project.shell("sort -u ../places | grep -c /workspaces/"), "3\n");
}

#[test]
fn tests_that_break_midway_blame_no_more_findings() {
    let project = Project::new(&[("m.py", &(0..16).map(|n| format!("import os as a{n}\n")).collect::<String>())]);
    let run = project.run(&["simplify", "--yes", "--validate", "mkdir ../once"]).ends(1, "BASELINE_BLOCKED");
    assert!(run.json["rejected"].as_u64().unwrap() < 3);
    project.assert_clean();
}

#[test]
fn the_proposer_is_briefed_and_learns_from_refusals() {
    let project = project();
    project.write("caller.py", "import m\nX = m.f\n");
    project.write("other.py", "import os\n");
    project.shell("git add -A");
    let outside = json!({"changeSet": [replace("other.py", "import os\n", "")]}).to_string();
    let fenced = json!({"text": format!("Here:\n```json\n{}\n```", good())}).to_string();
    let run = scripted(
        &project,
        &[&outside, &fenced, &proposal("    if x > 9:\n        return 9\n", ""), DONE],
        &["--yes", "--surface", "m.py", "--no-compare"],
    );
    assert_eq!(
        (outcomes(&project).as_str(), run.text("stopped")),
        ("refused kept refused cannot-simplify", "cannot-simplify")
    );
    let first = request(&project, 1);
    assert_eq!(
        json!([first["requestKind"], first["surface"], first["allowedPaths"], first["unreachedLines"]]),
        json!(["proposal", "m.py", ["m.py", "caller.py"], [[5, 5]]])
    );
    assert_eq!(json!([first["files"][0]["content"], first["metrics"]["sloc"]]), json!([SOURCE, 7]));
    assert!(
        first["userPrompt"].as_str().unwrap().contains("caller.py:2: X = m.f")
            && first["systemPrompt"].as_str().unwrap().contains("cannotSimplify")
    );
    let last = request(&project, 4);
    assert_eq!(
        json!([last["history"][0]["errorCode"], last["history"][2]["errorCode"]]),
        json!(["PATH_NOT_ALLOWED", "SIMPLIFY_NO_EVIDENCE"])
    );
    assert!(last["userPrompt"].as_str().unwrap().contains("add a test that runs them"));
    assert_eq!(ledger(&project)[1]["claimDivergence"], json!({"sloc": {"claimed": -5, "measured": -1}}));
    // The baseline, a run with probes before and after the kept change, and its validation.
    assert_eq!(run.json["testRuns"], 4);
}

#[test]
fn each_stop_rule_stops_it() {
    let (red, absent) = (proposal("    if x < 0:\n        raise ValueError\n", ""), proposal("absent", ""));
    let (neutral, good) = (proposal("def f(x):", "def f(x):  # note"), good());
    let cases: [(&[&str], &str, &str); 5] = [
        (&[&red, &absent], "failures", "rolled-back refused"),
        (&[&neutral, &neutral], "neutral", "neutral neutral"),
        (&[&red, &neutral, &absent, &good], "rounds", "rolled-back neutral refused kept"),
        (&[DONE], "cannot-simplify", "cannot-simplify"),
        (&[&absent, &good, &absent, DONE], "cannot-simplify", "refused kept refused cannot-simplify"),
    ];
    for (replies, stopped, wanted) in cases {
        let project = project();
        scripted(&project, replies, &["--yes", "--surface", "m.py", "--rounds", "4", "--no-compare"])
            .ends(0, "")
            .says("stopped", stopped);
        assert_eq!((outcomes(&project).as_str(), project.read("../calls").len()), (wanted, replies.len()));
    }
}

#[test]
fn without_a_surface_it_works_through_the_project_and_resumes() {
    let project = project();
    project.write("dead.py", "import os\n");
    project.shell("git add -A");
    scripted(&project, &[DONE, DONE], &["--yes"]).ends(0, "").says("stopped", "nothing-left");
    assert_eq!([&request(&project, 1)["surface"], &request(&project, 2)["surface"]], ["dead.py", "m.py"]);
    assert_eq!(scripted(&project, &[], &[]).ends(0, "").json["rounds"], 0);
    project.write("dead.py", "import re\n");
    assert_eq!(scripted(&project, &[DONE], &[]).ends(0, "").json["rounds"], 1);
}

#[test]
fn evidence_can_be_waived_and_an_agent_previewed() {
    let (project, untested) = (project(), proposal("    if x > 9:\n        return 9\n", ""));
    assert!(
        scripted(&project, &[&untested], &[]).ends(0, "").json["preview"][0]["diff"]
            .as_str()
            .unwrap()
            .contains("-    if x > 9:")
    );
    project.assert_clean();
    let waived = ["--yes", "--no-evidence", "--rounds", "1"];
    assert_eq!(scripted(&project, &[&untested], &waived).json["kept"], 0, "the comparison still sees the difference");
    assert_eq!(scripted(&project, &[&untested], &[&waived[..], &["--no-compare"]].concat()).json["kept"], 1);
}

#[test]
fn a_malformed_reply_gets_one_repair() {
    let project = project();
    scripted(&project, &["I would {remove", &good(), "", "\u{1}\u{2}", "{}", "[]"], &["--yes", "--surface", "m.py"])
        .ends(1, "AGENT_FAILED")
        .says("stopped", "failures");
    assert_eq!(outcomes(&project), "kept error error");
    let repair = request(&project, 2);
    assert!(repair["requestKind"] == "repair" && repair["userPrompt"].as_str().unwrap().contains("I would {remove"));
}

#[test]
fn a_proposer_that_hangs_or_fails_stops_it() {
    for (command, said) in [
        ("sleep 300", "no answer within 200 ms"),
        ("echo https://me:secret@host.invalid >&2; exit 1", "status 1: https://me:<REDACTED"),
    ] {
        let project = project();
        let limit = if command.starts_with("sleep") { "200" } else { "60000" };
        project
            .run(&["simplify", "--yes", "--validate", VALIDATE, "--proposer", command, "--agent-timeout-ms", limit])
            .ends(1, "AGENT_FAILED")
            .says("error", said);
        assert_eq!(outcomes(&project), "error error");
        project.assert_clean();
    }
}

#[test]
fn a_signal_rolls_the_round_back_and_blames_nothing() {
    let project = Project::new(&[("m.py", "import os\nX = 1\n")]);
    let command = "grep -q import m.py || { touch ../started; sleep 300; }";
    let child = project.command(BRIDGE).args(["simplify", "--yes", "--validate", command]).spawn().unwrap();
    wait_until("the round's tests run", || project.path("../started").exists());
    project.shell(&format!("kill -s INT {}", child.id()));
    Run::of(child).ends(2, "INTERRUPTED");
    project.assert_clean();
    assert_eq!(project.run(&["simplify", "--validate", "true"]).json["kept"], 1);
}

#[test]
fn commits_hold_the_round_and_none_of_the_users_work() {
    let project =
        Project::new(&[("a $(b).py", "import os\nX = 1\n"), ("_old.py", "_X = 1\n"), ("mine.py", "import os\n")]);
    let arguments = ["simplify", "--yes", "--commit", "--validate", "true"];
    project.shell("git config user.useConfigOnly true");
    project.run(&arguments).ends(1, "USAGE").says("hint", "user.name");
    project.shell("git config user.name t; git config user.email t@example.invalid; echo 'Y = 1' >>mine.py; git add mine.py; echo 'import re' >new.py");
    let run = project.run(&arguments).ends(0, "");
    assert_eq!(
        project.shell("git log -1 --format='%H %s' --name-status"),
        format!("{} Simplify 2 files\n\nD\t_old.py\nM\ta $(b).py\n", run.json["commits"][0].as_str().unwrap())
    );
    assert_eq!(
        (project.shell("git status --porcelain").as_str(), &ledger(&project)[0]["commit"]),
        ("M  mine.py\n?? new.py\n", &run.json["commits"][0])
    );
    project.shell("git add -A; git commit -qm mine; mkdir .git/hooks; printf '#!/bin/sh\\nexit 1' >.git/hooks/pre-commit; chmod +x .git/hooks/*");
    project.run(&arguments).ends(1, "COMMIT_FAILED");
    assert_eq!((outcomes(&project).as_str(), project.read("mine.py").as_str()), ("kept kept", "Y = 1\n"));
}

#[test]
fn an_agent_can_keep_the_ledger_itself() {
    let project = project();
    assert_eq!(
        project.run(&["session", "init", "--mode", "tidy", "--objective", "less", "--files", "m.py,n.py"]).status,
        0
    );
    project.write("../proposal.json", proposal("absent", ""));
    project.shell("\"$BRIDGE\" apply --no-validate <../proposal.json | \"$BRIDGE\" session append --summary 'a | <b>'");
    project.shell("printf '{\"round\": 2, \"outc\\303' >>.bridge/session.jsonl");
    let entry =
        json!({"outcome": "kept", "proposalSummary": "é", "asi": {"log": "https://me:secret@host.invalid"}, "own": 1})
            .to_string();
    assert_eq!(project.run(&["session", "append", &entry]).json["round"], 2);
    let shown = project.run(&["session", "show"]).json;
    assert_eq!(
        json!([
            shown["files"],
            shown["damagedLines"],
            shown["rounds"][1]["mode"],
            shown["rounds"][1]["own"],
            shown["rounds"][1]["proposalSummary"]
        ]),
        json!([["m.py", "n.py"], 1, "tidy", 1, "é"])
    );
    let tried = project.run(&["session", "tried"]).json;
    assert_eq!(
        (tried["tried"].as_array().unwrap().len(), &tried["tried"][0]["errorCode"]),
        (1, &json!("MATCH_NOT_FOUND"))
    );
    assert!(project.read(".bridge/session.md").contains(r"| a \| \<b\> |") && !shown.to_string().contains("secret"));
    for bad in ["", "[]", "{}", r#"{"outcome": "kept", "round": "one"}"#] {
        assert_eq!(project.run(&["session", "append", bad]).status, 1);
    }
    project.assert_clean();
}

#[test]
fn a_version_1_ledger_still_opens() {
    let project = Project::new(&[("m.py", "import os\nX = 1\n")]);
    for (sample, name) in [("session-v1.json", "session.json"), ("session-v1.jsonl", "session.jsonl")] {
        project.write(&format!(".bridge/{name}"), std::fs::read(fixtures().join("formats").join(sample)).unwrap());
    }
    // It remembers that the one finding was tried.
    assert_eq!(
        project.run(&["simplify", "--validate", "true"]).ends(0, "").says("stopped", "nothing-left").json["rounds"],
        0
    );
    assert_eq!(outcomes(&project), "kept");
    project.write(".bridge/session.jsonl", "{\"version\": 2}\n");
    assert!(project.run(&["session", "show"]).stderr.contains("version 2"));
}

#[test]
fn a_file_that_git_has_never_seen_stays_unless_it_is_named() {
    let (project, draft) = (Project::new(&[("m.py", "X = 1\n")]), "def _soon():\n    pass\n\n\nY = 2\n");
    project.write("draft.py", draft);
    let simplify = ["simplify", "--yes", "--validate", "true"];
    assert_eq!(project.run(&simplify).ends(0, "").json["untracked"], json!(["draft.py"]));
    assert_eq!(project.read("draft.py"), draft);
    project.run(&[&simplify[..], &["--surface", "draft.py"]].concat()).ends(0, "");
    assert_eq!(project.read("draft.py"), "Y = 2\n");
}

#[test]
fn the_markdown_summary_names_what_the_checks_never_opened() {
    let project = Project::new(&[("m.py", "import os\n\nX = 1\n"), ("other.py", "import re\n\nY = 1\n")]);
    let summary = project.shell("$BRIDGE simplify --yes --markdown --validate 'python3 m.py'");
    assert!(summary.contains("says nothing about: other"), "{summary}");
}
