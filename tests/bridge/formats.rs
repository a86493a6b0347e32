//! What released versions have stored must open for good. Never change the samples in `fixtures/formats/`.

use crate::project::{Project, create, fixtures};

fn sample(name: &str) -> String {
    std::fs::read_to_string(fixtures().join("formats").join(name)).unwrap()
}

/// The tree that `journal-v1` was written for, with its change in place.
fn changed() -> Project {
    Project::without_git(&[("a.txt", "newer a"), ("sub/b.txt", "new b"), ("fresh/deep/d.txt", "new d")])
}

fn assert_restored(project: &Project) {
    assert_eq!(["a.txt", "sub/b.txt", "c.txt"].map(|path| project.read(path)), ["old a", "old b", "old c"]);
    assert!(!project.path("fresh").exists());
    project.shell("test -x c.txt");
}

#[test]
fn a_version_1_journal_is_recovered() {
    let project = changed();
    project.write(".bridge/journal", sample("journal-v1"));
    project.run(&["recover"]).ends(0, "");
    assert_restored(&project);
}

#[test]
fn a_version_1_history_is_undone() {
    let project = changed();
    project.write(".bridge/history/00000007-0123456789abcdef", sample("journal-v1"));
    project.run(&["undo"]).ends(0, "");
    assert_restored(&project);
}

#[test]
fn version_1_settings_are_read() {
    let project = Project::without_git(&[("bridge.toml", &sample("bridge-v1.toml"))]);
    project.apply(&[create("src/a.py", "")], &[]).ends(2, "VALIDATION_TIMEOUT");
    project.apply(&[create("a.py", "")], &[]).ends(1, "PATH_NOT_ALLOWED");
    project.apply(&[create("src/checks/a.py", "")], &["--require-simplify"]).ends(1, "SIMPLIFY_TOUCHES_TESTS");
}

#[test]
fn a_journal_that_cannot_be_trusted_changes_nothing() {
    let good = sample("journal-v1");
    let journals = [
        good.replace("\"c.txt", "\"../c.txt"),
        good.replace("\"c.txt", "\"/c.txt"),
        good.replace("\"c.txt", "\".git/hooks/pre-commit"),
        good.replace("\"c.txt", "\"bridge.toml"),
        good.replace("[\"fresh", "[\"../fresh"),
        good.replace("\"id\":\"", "\"id\":\"../"),
        good.replace("\"version\":1", "\"version\":2"),
        good.replace("old b", "odd b"),
        good[..good.len() - 1].to_owned(),
        String::new(),
    ];
    for journal in journals {
        let project = changed();
        let before = project.tree();
        project.write(".bridge/journal", &journal);
        project.run(&["recover"]).ends(3, "JOURNAL_INVALID");
        project.apply(&[create("x", "")], &[]).ends(3, "JOURNAL_INVALID");
        assert_eq!((project.tree(), project.read(".bridge/journal")), (before, journal));
        assert!(!project.path("../c.txt").exists());
    }
}

#[test]
fn a_journal_cannot_leave_the_root_through_a_symlink() {
    let project = changed();
    project.write(".bridge/journal", sample("journal-v1").replace("\"c.txt", "\"out/c.txt"));
    project.shell("ln -s .. out");
    project.run(&["recover"]).ends(3, "ROLLBACK_CONFLICT");
    assert!(!project.path("../c.txt").exists());
}

#[test]
fn a_journal_that_came_with_a_clone_is_not_ours() {
    let project = changed();
    project.write(".bridge/journal", sample("journal-v1"));
    let project = project.committed();
    project.run(&["recover"]).ends(0, "").says("action", "none");
    project.assert_clean();
}
