//! Crashes and failures at each file-system step in turn. Release builds have no such hook.
#![cfg(debug_assertions)]

use crate::project::{BRIDGE, Project, Run, Tree};
use crate::transactions::{FILES, change};

const KEEP: [&str; 5] = ["apply", "--proposal-file", "../proposal.json", "--validate", "touch ../passed"];
const ROLL_BACK: [&str; 5] = ["apply", "--proposal-file", "../proposal.json", "--validate", "false"];

fn project() -> Project {
    let project = Project::new(&FILES);
    project.shell("chmod 750 a.txt; chmod 600 c.txt");
    project.propose(&change());
    project
}

fn old_and_new() -> (Tree, Tree) {
    let project = project();
    let old = project.tree();
    project.run(&KEEP).ends(0, "");
    (old, project.tree())
}

/// Runs `arguments` with the fault at step 1, 2, …, each time in a project that `prepare` has set up, until there are
/// no more steps. `judge` gets each run with the tree before and after recovery.
fn at_each_step(kind: &str, arguments: &[&str], prepare: fn(&Project), judge: impl Fn(&Project, &Run, &Tree, &Tree)) {
    for step in 1.. {
        let project = project();
        prepare(&project);
        let run = Run::from(
            project.command(BRIDGE).args(arguments).env("BRIDGE_FAULT", format!("{kind}:{step}")).output().unwrap(),
        );
        if !run.stderr.contains("injected fault") {
            return assert!(step > 20, "only {step} steps");
        }
        println!("{kind}:{step}: {run:?}");
        let left = project.tree();
        project.run(&["recover"]).ends(0, "");
        judge(&project, &run, &left, &project.tree());
        assert_eq!(project.shell("ls .git/bridge/journal* .git/bridge/held/* 2>/dev/null || true"), "");
    }
}

/// What the status claims must be true at once, and recovery must not overturn it.
fn check_claim(run: &Run, left: &Tree, recovered: &Tree, from: &Tree, to: &Tree) {
    match run.status {
        0 => assert_eq!((left, recovered), (to, to)),
        1 | 2 => assert_eq!((left, recovered), (from, from)),
        3 => assert_eq!((run.text("errorCode"), recovered), ("ROLLBACK_FAILED", from)),
        _ => assert!(run.status == 137 && (recovered == from || recovered == to)),
    }
}

fn keeping(kind: &str) {
    let (old, new) = old_and_new();
    at_each_step(
        kind,
        &KEEP,
        |_| {},
        |project, run, left, recovered| {
            check_claim(run, left, recovered, &old, &new);
            assert!(kind != "fail" || run.status != 3, "one failed step leaves a rollback possible");
            if *recovered == new {
                assert!(project.path("../passed").exists());
                project.run(&["undo"]).ends(0, "");
                assert_eq!(project.tree(), old);
            }
        },
    );
}

fn rolling_back(kind: &str) {
    let (old, _) = old_and_new();
    at_each_step(kind, &ROLL_BACK, |_| {}, |_, run, left, recovered| check_claim(run, left, recovered, &old, &old));
}

fn recovering(kind: &str) {
    let (old, _) = old_and_new();
    // Without the held originals, so that the journal's copies are written.
    let prepare = |project: &Project| {
        project.crash(&change());
        project.shell("rm -r .git/bridge/held");
    };
    at_each_step(kind, &["recover"], prepare, |_, run, left, recovered| check_claim(run, left, recovered, &old, &old));
}

fn undoing(kind: &str) {
    let (old, new) = old_and_new();
    at_each_step(
        kind,
        &["undo"],
        |project| drop(project.run(&KEEP).ends(0, "")),
        |project, run, left, recovered| {
            check_claim(run, left, recovered, &new, &old);
            let (status, code) = if *recovered == new { (0, "") } else { (1, "NOTHING_TO_UNDO") };
            project.run(&["undo"]).ends(status, code);
            assert_eq!(project.tree(), old);
        },
    );
}

macro_rules! with_each_fault {
    ($($scenario:ident)*) => {$(
        mod $scenario {
            #[test]
            fn crashes() {
                super::$scenario("crash");
            }

            #[test]
            fn fails_once() {
                super::$scenario("fail");
            }

            #[test]
            fn fails_for_good() {
                super::$scenario("fail-from");
            }
        }
    )*};
}

with_each_fault!(keeping rolling_back recovering undoing);
