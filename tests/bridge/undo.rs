//! `undo` and its history.

use crate::project::{Project, create, replace};
use crate::transactions::{FILES, change};

#[test]
fn undo_walks_back_through_kept_transactions_only() {
    let project = Project::new(&FILES);
    project.shell("chmod 700 c.txt");
    let start = project.tree();
    let first = project.apply(&change(), &[]).ends(0, "");
    let middle = project.tree();
    project.apply(&[replace("a.txt", "newer", "newest")], &[]).ends(0, "");
    project.apply(&[create("x", "")], &["--validate", "false"]).ends(2, "VALIDATION_FAILED");
    project.run(&["undo"]).ends(0, "");
    assert_eq!(project.tree(), middle);
    project.run(&["undo"]).ends(0, "").says("transaction", first.text("transaction"));
    assert_eq!(project.tree(), start);
    project.run(&["undo"]).ends(1, "NOTHING_TO_UNDO");
}

#[test]
fn undo_never_destroys_a_later_edit() {
    let project = Project::new(&FILES);
    project.apply(&change(), &[]).ends(0, "");
    project.write("sub/b.txt", "mine");
    project.write("fresh/mine.txt", "mine");
    let before = project.tree();
    project.run(&["undo"]).ends(1, "MANIFEST_DRIFT").says("error", "sub/b.txt");
    assert_eq!(project.tree(), before);
    project.shell("git checkout -q sub/b.txt");
    project.run(&["undo"]).ends(0, "");
    assert_eq!(project.shell("git status --porcelain -uall"), "?? fresh/mine.txt\n");
}

#[test]
fn undo_stays_inside_its_root() {
    let project = Project::new(&FILES);
    project.apply(&[replace("b.txt", "old", "new")], &["--root", "sub"]).ends(0, "");
    project.apply(&[replace("a.txt", "old", "new")], &[]).ends(0, "");
    project.run(&["undo", "--root", "sub"]).ends(0, "");
    assert_eq!(project.shell("git status --porcelain"), " M a.txt\n");
}

#[test]
fn the_history_is_bounded_but_holds_the_latest_run() {
    let project = Project::new(&[]);
    let entries = || std::fs::read_dir(project.path(".git/bridge/history")).unwrap().count();
    for n in 0..103 {
        project.apply(&[create(&format!("{n}.txt"), "")], &["--no-validate", "--run-id", "night"]).ends(0, "");
    }
    assert_eq!(entries(), 103);
    project.apply(&[create("next.txt", "")], &[]).ends(0, "");
    assert_eq!(entries(), 100);
}

#[test]
fn undo_names_the_commit_that_stays_and_refuses_on_another_branch() {
    let project = Project::new(&[("m.py", "import os\n\nX = 1\n")]).with_identity();
    project.run(&["simplify", "--yes", "--branch", "tidy", "--validate", "true"]).ends(0, "");
    project.shell("git switch -qc other HEAD^");
    project.run(&["undo"]).ends(1, "CHECKOUT_CHANGED").says("hint", "git switch tidy");
    let commit = project.shell("git switch -q tidy; git rev-parse HEAD");
    project.run(&["undo"]).ends(0, "").says("commit", commit.trim());
    assert!(project.read("m.py").contains("import os"));
}
