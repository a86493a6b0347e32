//! The guard of the checkout: one lock, git's state, and commits that hold only what has passed.
//!
//! Where a command runs `git` in `$OUTSIDE/root`, it stands for the user at work meanwhile.

use serde_json::json;

use crate::project::{BRIDGE, KILL_ONCE, PAUSE, Project, Run, create, replace, wait_until};

const DEAD: &str = "def _dead():\n    pass\n\n\nX = 1\n";
const COMMIT: [&str; 4] = ["simplify", "--yes", "--commit", "--validate"];

fn project() -> Project {
    let project = Project::new(&[("m.py", DEAD), ("notes.txt", "notes\n")]).with_identity();
    project.shell("git branch -M main");
    project
}

fn commit(project: &Project, command: &str, more: &[&str]) -> Run {
    project.run_exposed(&[&COMMIT[..], &[command], more].concat(), None)
}

/// Does `action` in the checkout while the first trial runs.
fn meanwhile(action: &str) -> String {
    format!("grep -q _dead m.py || ! mkdir $OUTSIDE/once || (cd $OUTSIDE/root; {action})")
}

#[test]
fn apply_stops_when_git_moves_and_says_who_took_the_change() {
    let moves = [
        ("git commit -qam mine", "commit", true),
        ("git stash -q", "the stash may hold", true),
        ("git add m.py", "the index may hold", true),
        ("git switch -qc other; git commit -qam mine", "the branch other may hold", true),
        ("git switch -qc other", "HEAD has left main for other", false),
        ("echo more >>notes.txt; git commit -qm mine notes.txt", "HEAD has moved", false),
    ];
    for (action, said, took_it) in moves {
        let project = project();
        let run = project.apply(&[replace("m.py", "X = 1", "X = 2")], &["--validate", action]);
        let run = run.ends(2, "CHECKOUT_CHANGED").says("error", said);
        assert_eq!(run.text("error").contains("unproven change to m.py"), took_it, "{action}");
        assert_eq!((run.flags(), project.read("m.py").as_str()), (json!([true, null, true]), DEAD));
    }
    // Looking is no move.
    project().apply(&[create("a", "")], &["--validate", "touch notes.txt; git status; git diff"]).ends(0, "");
}

#[test]
fn recovery_says_that_head_took_the_change() {
    let project = project();
    project.crash(&[replace("m.py", "X = 1", "X = 2")]);
    project.shell("git commit -qam mine");
    assert!(
        project.run(&["recover"]).ends(0, "").stderr.contains("HEAD holds the interrupted, unproven change to m.py")
    );
}

#[test]
fn a_file_that_was_replaced_and_put_back_voids_the_tests() {
    let swaps = [
        "git stash -q; sleep 0.5; git stash pop -q",
        "cp m.py ../new; git show HEAD:m.py >m.py; sleep 0.5; cat ../new >m.py",
        "mv m.py ../new; cp ../new m.py",
    ];
    for swap in swaps {
        let project = project();
        project.apply(&[replace("m.py", "X = 1", "X = 2")], &["--validate", swap]).ends(2, "MANIFEST_DRIFT");
        project.assert_clean();
    }
    project().apply(&[replace("m.py", "X = 1", "X = 2")], &["--validate", "touch m.py; sleep 0.1"]).ends(0, "");
}

#[test]
fn all_writers_share_one_lock_but_a_loops_own_commands() {
    let project = project();
    let agent = format!("cmd:$BRIDGE recover --root $OUTSIDE/root >$OUTSIDE/nested; {PAUSE}");
    let optimize =
        ["optimize", "--goal", "g", "--scope", "m.py", "--verify", "echo 1", "--iterations", "1", "--agent", &agent];
    let running = project.command(BRIDGE).args(optimize).env("BRIDGE", BRIDGE).spawn().unwrap();
    wait_until("the agent works", || project.path("../started").exists());
    project.apply(&[create("a", "")], &[]).ends(1, "LOCKED");
    project.run(&["simplify", "--yes", "--validate", "true"]).ends(1, "LOCKED");
    project.run(&["clean"]).refuses("another bridge");
    project.run(&["distill", "task"]).refuses("another bridge");
    project.write("../go", "");
    Run::of(running).ends(0, "");
    assert!(project.read("../nested").contains(r#""errorCode":null"#));
}

#[test]
fn every_loop_recovers_first() {
    let loops: [&[&str]; 3] = [&["clean", "--validate", "true"], &["optimize"], &["distill", "--resume"]];
    for arguments in loops {
        let project = project();
        project.crash(&[replace("m.py", "X = 1", "X = 2")]);
        assert!(project.run(arguments).stderr.contains("rolled back the interrupted transaction"));
        project.assert_clean();
    }
}

#[test]
fn simplify_commits_on_no_other_branch() {
    let project = project();
    commit(&project, &meanwhile("git switch -qc other"), &[]).ends(2, "CHECKOUT_CHANGED");
    assert_eq!(project.shell("git rev-list --all --count; git status --porcelain"), "1\n");
    project.shell("git commit -qm other --allow-empty; git switch -q main; git merge -q --no-ff --no-commit other");
    commit(&project, "true", &[]).ends(1, "USAGE").says("error", "a merge is under way");
}

#[test]
fn a_file_that_the_user_saves_is_left_alone() {
    let project = project();
    project.shell("echo 'import os' >n.py; echo 'Y = 1' >>n.py; git add -A; git commit -qm n");
    commit(&project, &meanwhile("echo 'MINE = 1' >>m.py"), &[]).ends(0, "");
    assert_eq!(project.shell("git show --format= --name-only; git status --porcelain"), "n.py\n M m.py\n");
    assert_eq!(project.read("m.py"), format!("{DEAD}MINE = 1\n"));
}

#[test]
fn what_git_is_told_not_to_see_is_not_committed() {
    for flag in ["--assume-unchanged", "--skip-worktree"] {
        let project = project();
        project.shell(&format!("git update-index {flag} m.py; echo 'MINE = 1' >>m.py"));
        assert_eq!(commit(&project, "true", &[]).ends(0, "").json["commits"], json!([]));
        assert_eq!(project.read("m.py"), format!("{DEAD}MINE = 1\n"));
    }
}

#[test]
fn a_commit_does_not_rely_on_uncommitted_work() {
    let project = project();
    project
        .shell("echo 'from m import _dead; _dead()' >user.py; git add -A; git commit -qm use; echo 'Y = 1' >user.py");
    assert_eq!(commit(&project, "true", &[]).ends(0, "").json["kept"], 0);
    assert_eq!(project.run(&["simplify", "--validate", "true"]).ends(0, "").json["kept"], 1);
}

#[test]
fn a_submodule_is_no_part_of_the_project() {
    let project = project();
    project.shell(
        "git clone -q . ../lib; git -c protocol.file.allow=always submodule add -q ../lib sub; git commit -qm sub",
    );
    assert_eq!(commit(&project, "test -e sub/m.py", &[]).ends(0, "").json["filesTouched"], json!(["m.py"]));
    assert_eq!(project.shell("git ls-tree HEAD sub | cut -c1-6; git status --porcelain"), "160000\n");
}

#[test]
fn a_hook_can_neither_rewrite_nor_hold_up_a_commit() {
    for (hook, said) in
        [("sed -i s/1/2/ m.py; git add m.py", "a hook rewrote m.py"), ("sleep 600", "more than 3000 ms")]
    {
        let project = project();
        project.hook("pre-commit", hook);
        commit(&project, "true", &["--validate-timeout-ms", "3000"]).ends(1, "COMMIT_FAILED").says("error", said);
        assert_eq!(project.shell("git rev-list --count HEAD; git status --porcelain"), "1\n M m.py\n");
    }
}

#[test]
fn hooks_see_the_commit_and_none_of_what_the_user_has_staged() {
    let project = project();
    project.shell("echo staged >>notes.txt; git add notes.txt; echo later >>notes.txt");
    project.hook("pre-commit", "git diff --cached --name-only >$OUTSIDE/seen");
    project.hook("commit-msg", "echo 'Ticket: 7' >>$1");
    project.hook("post-commit", "git log -1 --format=%B | grep Ticket >>$OUTSIDE/seen");
    commit(&project, "true", &[]).ends(0, "");
    assert_eq!(
        project.shell("cat ../seen; git status --porcelain; git show :notes.txt"),
        "m.py\nTicket: 7\nMM notes.txt\nnotes\nstaged\n"
    );
}

#[test]
fn a_commit_that_a_kill_has_left_open_is_made_by_the_next_run() {
    let project = project();
    project.hook("pre-commit", KILL_ONCE);
    assert_eq!(commit(&project, "true", &[]).status, -1);
    assert_eq!(project.shell("git status --porcelain"), " M m.py\n");
    commit(&project, "true", &[]).ends(0, "");
    assert_eq!(project.shell("git log -1 --format=%s; git status --porcelain"), "Simplify m.py\n");
}

#[test]
fn tracked_files_are_users_even_if_ignored_or_outside_the_cone() {
    for hide in ["echo far >.gitignore", "git sparse-checkout set near"] {
        let project = Project::new(&[("near/m.py", DEAD), ("far/use.py", "from near.m import _dead\n_dead()\n")]);
        project.shell(hide);
        assert_eq!(project.run(&["suggest"]).json["proposals"], json!([]), "{hide}");
        let removal = [replace("near/m.py", "def _dead():\n    pass\n", "")];
        project.apply(&removal, &["--require-simplify", "--validate", "true"]).ends(1, "SIMPLIFY_DANGLING_REFERENCE");
    }
}

#[test]
fn a_sparse_clone_that_lacks_a_user_is_refused() {
    let project = Project::new(&[("near/m.py", DEAD), ("far/use.py", "from near.m import _dead\n")]);
    project.shell("git sparse-checkout set near; rm -f .git/objects/$(git rev-parse HEAD:far/use.py | sed 's|..|&/|')");
    project.run(&["simplify", "--yes", "--validate", "true"]).ends(1, "GIT_FAILED").says("error", "sparse checkout");
    project.assert_clean();
}

#[test]
fn git_is_not_run_in_a_repository_of_another_users() {
    let mut project = project();
    project.shell("git config core.fsmonitor \"touch $OUTSIDE/ran; false\"; echo '# more' >>m.py");
    if project.shell("id -u") == "0\n" {
        project.shell("chown -R 65534 .");
    } else {
        // Only root can give files away. This is git's own switch for tests, which debug builds of bridge follow.
        project.env.push(("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1".into()));
    }
    project.run(&["check"]).refuses("safe.directory");
    assert_eq!(project.run(&["suggest"]).status, 0);
    assert!(!project.path("../ran").exists());
}
