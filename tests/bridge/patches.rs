//! `apply --patch`.

use crate::project::{Project, Run};

fn patch(project: &Project, text: &str, flags: &[&str]) -> Run {
    project.write("../change.diff", text);
    project.run(&[&["apply", "--patch", "../change.diff", "--validate", "true"], flags].concat())
}

#[test]
fn what_git_diff_prints_gives_the_same_tree() {
    let project = Project::new(&[
        ("same.txt", &"x\n".repeat(30)),
        ("gone.txt", "a\n"),
        ("é b.txt", "1\n2"),
        ("mixed.txt", "\u{feff}a\r\nb\r\nc\nd\r\n"),
        ("empty", ""),
    ]);
    project.write("latin.py", b"a = '\xe9'\nb = 1\n");
    project.shell("git add -A; git -c user.name=t -c user.email=t@t commit -qm latin");
    let edits = r#"sed -i '3s/x/y/; 25s/x/z\nz/' same.txt; rm gone.txt empty; echo 3 >>'é b.txt'; sed -i 2s/b/B/ mixed.txt; mkdir d; printf new >d/new.txt"#;
    for (edits, flags) in [(edits, ""), (edits, "-U0"), (edits, "--no-prefix"), ("sed -i 2d latin.py", "")] {
        project.shell(&format!("{edits}; git add -A; git diff --cached --no-renames {flags} >../change.diff"));
        let wanted = project.tree();
        project.shell("git reset -q --hard");
        project.run(&["apply", "--patch", "../change.diff", "--no-validate"]).ends(0, "");
        assert_eq!(project.tree(), wanted, "{flags}");
        project.run(&["undo"]).ends(0, "");
        project.assert_clean();
    }
}

#[test]
fn it_goes_through_the_gates() {
    let project = Project::new(&[("m.py", "def f():\n    pass\n\n\ndef _g():\n    pass\n"), ("test_m.py", "x = 1\n")]);
    let diff = |path: &str, hunk: &str| format!("--- a/{path}\n+++ b/{path}\n{hunk}");
    let refusals = [
        (diff("m.py", "@@ -1,2 +0,0 @@\n-def f():\n-    pass\n"), "SIMPLIFY_DELETES_EXPORT"),
        (diff("test_m.py", "@@ -1 +0,0 @@\n-x = 1\n"), "SIMPLIFY_TOUCHES_TESTS"),
        (diff("../m.py", "@@ -1 +0,0 @@\n-x\n"), "PATH_ESCAPES_ROOT"),
        (diff("m.py", "@@ -1 +0,0 @@\n-absent\n"), "MATCH_NOT_FOUND"),
        (diff("m.py", "@@ -40 +39,0 @@\n-    pass\n"), "MATCH_AMBIGUOUS"),
        ("--- a/m.py\n+++ /dev/null\n@@ -1 +0,0 @@\n-def f():\n".to_owned(), "MATCH_NOT_FOUND"),
        (diff("m.py", "@@ -5,9 +4,0 @@\n-def _g():\n"), "PROPOSAL_INVALID"),
        (
            "diff --git a/m.py b/n.py\nsimilarity index 100%\nrename from m.py\nrename to n.py\n".to_owned(),
            "PROPOSAL_INVALID",
        ),
        ("diff --git a/m.py b/m.py\nold mode 100644\nnew mode 100755\n".to_owned(), "PROPOSAL_INVALID"),
        ("no diff".to_owned(), "PROPOSAL_INVALID"),
    ];
    for (text, code) in refusals {
        patch(&project, &text, &["--require-simplify"]).ends(1, code);
    }
    project.assert_clean();
    let moved = diff("m.py", "@@ -50,2 +49,0 @@\n-def _g():\n-    pass\n");
    patch(&project, &format!("Here:\n```diff\n{moved}```\nDone.").replace('\n', "\r\n"), &["--require-evidence"])
        .ends(0, "");
    assert_eq!(project.read("m.py"), "def f():\n    pass\n\n\n");
}
