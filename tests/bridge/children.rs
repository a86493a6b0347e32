//! Validation commands that misbehave, and what becomes of them.

use crate::project::{PAUSE, Project, Run, create, wait_until};

fn validate(project: &Project, command: &str, flags: &[&str]) -> Run {
    project.apply(&[create("n.txt", "")], &[&["--validate", command], flags].concat())
}

/// Children that ignore SIGTERM, in the group and (where there is `setsid`) outside it. They note their ids.
const BROOD: &str = "stubborn='trap \"\" TERM; echo $$ >>../pids; exec sleep 300'
    sh -c \"$stubborn\" & $(command -v setsid) sh -c \"$stubborn\" &
    until [ \"$(cat ../pids | wc -l)\" -eq 2 ]; do sleep 0.02; done";

fn assert_brood_ends(project: &Project) {
    let pids = project.read("../pids");
    assert_eq!(pids.lines().count(), 2);
    for pid in pids.lines() {
        let state = || project.try_shell(&format!("ps -o stat= -p {pid}")).stdout;
        wait_until("the child is gone", || matches!(state().trim().chars().next(), None | Some('Z')));
    }
}

#[test]
fn a_time_out_ends_all_children() {
    let project = Project::new(&[]);
    validate(&project, &format!("{BROOD}; echo so far; wait"), &["--validate-timeout-ms", "3000"])
        .ends(2, "VALIDATION_TIMEOUT")
        .says("validationStdoutTail", "so far");
    assert_brood_ends(&project);
    project.assert_clean();
}

#[test]
fn a_signal_ends_all_children_and_rolls_back() {
    for signal in ["INT", "TERM", "HUP"] {
        let project = Project::new(&[]);
        let child = project.pause(&[create("n.txt", "")], &format!("{BROOD}; {PAUSE}"));
        project.shell(&format!("kill -s {signal} {}", child.id()));
        assert_eq!(Run::of(child).ends(2, "INTERRUPTED").flags(), serde_json::json!([true, null, true]));
        assert_brood_ends(&project);
        project.assert_clean();
    }
}

#[test]
fn the_command_does_not_outlive_a_kill() {
    let project = Project::new(&[]);
    let mut child = project.pause(&[create("n.txt", "")], &format!("{BROOD}; {PAUSE}"));
    child.kill().unwrap();
    child.wait().unwrap();
    assert_brood_ends(&project);
}

#[test]
fn a_daemon_that_holds_the_pipes_delays_nothing() {
    let project = Project::new(&[]);
    // It lives until the project is removed, so a wait for it would never end.
    let daemon = "$(command -v setsid) sh -c 'touch ../up; while [ -e \"$0\" ]; do sleep 0.1; done' \"$PWD\" &";
    validate(&project, &format!("{daemon} until [ -e ../up ]; do sleep 0.02; done; echo done"), &[])
        .ends(0, "")
        .says("validationStdoutTail", "done");
}

#[test]
fn floods_bad_bytes_and_reads_of_stdin_are_harmless() {
    let run = validate(
        &Project::new(&[]),
        "cat; head -c 100000000 /dev/zero; yes | head -c 5000000 >&2; printf '\\377 end'",
        &[],
    )
    .ends(0, "");
    assert!(run.text("validationStdoutTail").ends_with("\u{FFFD} end"));
    assert!(run.stdout.len() < 100_000);
}

#[test]
fn a_command_that_cannot_run_or_dies_fails() {
    let project = Project::new(&[]);
    validate(&project, "no-such-program", &[]).ends(2, "VALIDATION_FAILED").says("hint", "could not find");
    assert_eq!(validate(&project, "kill -s KILL 0", &[]).ends(2, "VALIDATION_FAILED").json["validationExitCode"], 137);
    project.assert_clean();
}

#[test]
fn secrets_are_masked_in_output_but_not_in_files() {
    // Put together here, so that no scanner takes this file for a leak.
    let tokens = [
        format!("sk-ant-{}", "a1".repeat(12)),
        format!("ghp_{}", "Z9".repeat(18)),
        format!("AKIA{}", "Q7".repeat(8)),
        format!("eyJ{0}.eyJ{0}.{0}", "x2".repeat(6)),
        "0f".repeat(20),
        "plain words of mine".to_owned(),
    ];
    let log = format!(
        "{}\npostgres://app:p@ss@db.invalid/x\naws_secret_access_key = {}\ntoken = next_token()\n",
        tokens.join("\n"),
        "k3/".repeat(13)
    );
    let mut project = Project::new(&[]);
    project.env.push(("DEPLOY_TOKEN", tokens[5].clone().into()));
    let run = project
        .apply(&[create("log", &log)], &["--validate", "cat log; cat log >&2 # https://me:mine@host.invalid"])
        .ends(0, "");
    let masked = "<REDACTED_TOKEN>\n".repeat(6)
        + "postgres://app:<REDACTED_PASSWORD>@db.invalid/x\naws_secret_access_key = <REDACTED_TOKEN>\ntoken = next_token()\n";
    assert_eq!([run.text("validationStdoutTail"), run.text("validationStderrTail")], [&masked, &masked]);
    assert!(!run.stdout.contains(":mine@") && !run.stderr.contains(":mine@"));
    assert_eq!(project.read("log"), log);
    assert!(!run.text("transaction").contains("REDACTED"));
}

#[test]
fn a_secret_on_the_edge_of_the_tail_does_not_show() {
    let run = validate(&Project::new(&[]), "yes https://me:opensesame@host.invalid | head -n 30000", &[]).ends(0, "");
    assert!(run.text("validationStdoutTail").contains("REDACTED") && !run.stdout.contains("me@"));
}
