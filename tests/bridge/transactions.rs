//! The lock, recovery, and other people's edits.

use std::os::unix::fs::MetadataExt;

use serde_json::{Value, json};

use crate::project::{BRIDGE, PAUSE, Project, Run, create, delete, replace};

pub const FILES: [(&str, &str); 3] = [("a.txt", "old a"), ("sub/b.txt", "old b"), ("c.txt", "old c")];

/// Edits, deletes and creates.
pub fn change() -> Vec<Value> {
    vec![
        replace("a.txt", "old", "newer"),
        replace("sub/b.txt", "old", "new"),
        delete("c.txt"),
        create("fresh/deep/d.txt", "new d"),
    ]
}

#[test]
fn recovery_takes_back_what_a_kill_left() {
    for project in [Project::new(&FILES), Project::without_git(&FILES)] {
        let before = project.tree();
        project.crash(&change());
        assert!(project.run(&["measure"]).stderr.contains("bridge recover"));
        assert!(project.apply(&[create("x", "")], &["--dry-run"]).stderr.contains("bridge recover"));
        assert_ne!(project.tree(), before);
        let run = project.run(&["recover"]).ends(0, "").says("action", "rolled-back");
        assert_eq!(run.json["filesTouched"], json!(["a.txt", "c.txt", "fresh/deep/d.txt", "sub/b.txt"]));
        assert_eq!(project.tree(), before);
        project.run(&["recover"]).ends(0, "").says("action", "none");
        assert_eq!(project.run(&["measure"]).stderr, "");
        project.committed().shell("! git ls-files | grep .bridge");
    }
}

#[test]
fn the_next_writer_recovers_first_even_after_git_clean() {
    let project = Project::new(&FILES);
    project.crash(&change());
    project.shell("git clean -qffdx");
    let run = project.apply(&[replace("c.txt", "old", "my")], &[]).ends(0, "");
    assert!(run.json["recovered"].is_string());
    assert_eq!(project.shell("git status --porcelain"), " M c.txt\n");
}

#[test]
fn a_linked_work_tree_has_its_own_journal() {
    let project = Project::new(&FILES);
    project.shell("git worktree add -q ../linked");
    project.crash(&change());
    project.try_shell("cd ../linked; \"$BRIDGE\" apply --proposal-file ../proposal.json").ends(0, "");
    assert!(
        project.path(".git/worktrees/linked/bridge/history").is_dir() && project.path(".git/bridge/journal").exists()
    );
}

#[test]
fn one_writer_at_a_time() {
    let project = Project::new(&FILES);
    let first = project.pause(&change(), &format!("'{BRIDGE}' measure && {PAUSE}"));
    project.apply(&[replace("a.txt", "newer", "newest")], &[]).ends(1, "LOCKED");
    project.run(&["recover"]).ends(1, "LOCKED");
    project.run(&["undo"]).ends(1, "LOCKED");
    Run::of(project.start(&["--dry-run"])).ends(1, "LOCKED");
    let second = project.start(&["--wait"]);
    project.write("../go", "");
    Run::of(first).ends(0, "");
    Run::of(second).ends(0, "");
    assert_eq!(project.read("a.txt"), "newest a");
}

#[test]
fn an_edit_during_the_tests_wins_whether_they_pass_or_fail() {
    for (ending, validated) in [("true", true), ("false", false)] {
        let project = Project::new(&FILES);
        let command = format!("echo mine >a.txt; echo mine >c.txt; echo mine >fresh/deep/d.txt; {ending}");
        let run = project.apply(&change(), &["--validate", &command]).ends(3, "ROLLBACK_CONFLICT");
        assert_eq!(run.flags(), json!([true, validated, false]));
        assert_eq!(
            ["a.txt", "c.txt", "fresh/deep/d.txt", "sub/b.txt"].map(|path| project.read(path)),
            ["mine\n", "mine\n", "mine\n", "old b"]
        );
        let saved = run.json["rollbackErrors"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["savedAt"].as_str().map(|path| project.read(path)));
        assert_eq!(saved.collect::<Vec<_>>(), [Some("old a".into()), Some("old c".into()), None]);
        project.run(&["recover"]).ends(0, "").says("action", "none");
    }
}

#[test]
fn an_edit_after_a_crash_wins_and_stops_the_next_writer_once() {
    let project = Project::new(&FILES);
    project.crash(&change());
    project.write("a.txt", "mine");
    let run = project.apply(&[create("x", "")], &[]).ends(3, "ROLLBACK_CONFLICT");
    assert_eq!(project.read(run.json["rollbackErrors"][0]["savedAt"].as_str().unwrap()), "old a");
    assert_eq!(project.shell("git status --porcelain; cat a.txt"), " M a.txt\nmine");
    project.apply(&[create("x", "")], &[]).ends(0, "");
}

#[test]
fn a_change_that_the_tests_reverted_is_not_kept() {
    let project = Project::new(&FILES);
    let run = project.apply(&change(), &["--validate", "git checkout -q a.txt"]).ends(2, "MANIFEST_DRIFT");
    assert_eq!(run.flags(), json!([true, null, true]));
    project.assert_clean();
}

#[test]
fn a_rollback_does_not_follow_a_new_symlink() {
    let project = Project::new(&FILES);
    project
        .apply(&change(), &["--validate", "mv sub ../moved; ln -s ../moved sub; false"])
        .ends(3, "ROLLBACK_CONFLICT");
    assert_eq!(project.read("../moved/b.txt"), "new b");
}

#[test]
fn links_and_modes_survive() {
    let project = Project::new(&FILES);
    project.shell("chmod 751 a.txt; ln -s a.txt soft; ln a.txt hard");
    let (before, inode) = (project.tree(), || project.path("a.txt").metadata().unwrap().ino());
    let original = inode();
    project.apply(&[replace("soft", "old", "new")], &["--validate", "false"]).ends(2, "VALIDATION_FAILED");
    assert_eq!((project.tree(), inode()), (before, original));
    assert_eq!(project.apply(&[replace("soft", "old", "new")], &[]).ends(0, "").json["filesTouched"], json!(["a.txt"]));
    assert!(project.path("soft").is_symlink());
    assert_eq!((project.read("soft"), project.read("hard")), ("new a".into(), "old a".into()));
    assert_eq!(project.path("a.txt").metadata().unwrap().mode() & 0o777, 0o751);
}

#[test]
fn what_is_read_only_stays_as_it_is() {
    for path in ["sub/b.txt", "sub"] {
        let project = Project::new(&FILES);
        project.shell(&format!("chmod a-w {path}"));
        let before = project.tree();
        project.apply(&change(), &[]).ends(1, "WRITE_FAILED").says("error", "read-only");
        assert_eq!(project.tree(), before);
        project.shell(&format!("chmod u+w {path}"));
    }
}

#[test]
fn a_write_that_does_not_fit_changes_nothing() {
    let project = Project::new(&FILES);
    let before = project.tree();
    project.propose(&[change(), vec![create("more/big.txt", &"x".repeat(100_000))]].concat());
    project
        .try_shell("ulimit -f 16; \"$BRIDGE\" apply --proposal-file ../proposal.json")
        .ends(1, "WRITE_FAILED")
        .says("error", "more/big.txt");
    assert_eq!(project.tree(), before);
}
