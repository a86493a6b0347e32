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
            "SIMPLIFY_DELETES_EXPORT",
        ),
        ("diff --git a/x b/y\ncopy from .git/config\ncopy to y\n".to_owned(), "PATH_PROTECTED"),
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

#[test]
fn renames_prefixes_and_mails_give_the_same_tree() {
    let long: String = (0..20).map(|n| format!("line {n}\n")).collect();
    let project = Project::new(&[("old name.sh", &long), ("src/gone.txt", "a\n"), ("src/m.txt", "-- a\n1\n")]);
    let project = project.with_identity();
    project.shell("chmod +x old*; git commit -qam mode; mkdir ../old; cp -R * ../old");
    let edits = "rm src/gone.txt; echo new >src/é.txt; printf '++ b\\n1\\n' >src/m.txt";
    let rename = "mv old* src/new.sh; sed -i 3d src/new.sh";
    let makers = [
        (rename, "git diff --cached -M"),
        (rename, "git -c diff.mnemonicPrefix=true diff --cached -M"),
        (rename, "git commit -qm '- a subject' -m '- a list'; git format-patch -1 --stdout; git reset -q --soft @^"),
        ("true", "cd ..; mkdir new; cp -R root/* new; TZ=EST5 diff -Nru old new || true"),
    ];
    for (more, maker) in makers {
        project.shell(&format!("{edits}; {more}; git add -A; ({maker}) >../change.diff"));
        let wanted = project.tree();
        project.shell("git reset -q --hard");
        project.run(&["apply", "--patch", "../change.diff", "--no-validate"]).ends(0, "");
        assert_eq!(project.tree(), wanted, "{maker}");
        project.run(&["undo"]).ends(0, "");
        project.assert_clean();
    }
}

#[test]
fn what_a_model_prints_is_applied_whole_or_refused() {
    let names = "--- a/n.txt \n+++ b/n.txt \n";
    let applied = [
        format!("{names}@@ -1,2 +1,1 @@\n a\n-b\n-\n-c\n d\n"),
        format!("{names}@@ -7,30 +7,20 @@\n a\n-b\n-\n-c\n d\n\n\nThat is all.\n"),
        format!("{names}@@ ... @@\n a  \n-b\n\n@@\n-\n-c \n"),
        format!(
            "One:\n```diff\n{names}@@ -2 +1,0 @@\n-b\n```\n- and\n```diff\n{names}@@ -2,9 +1 @@\n-\n-c\n```\n- done"
        ),
    ];
    let project = Project::new(&[("n.txt", "a\nb \n\nc\nd \n")]);
    for text in applied {
        patch(&project, &text, &[]).ends(0, "");
        assert_eq!(project.read("n.txt"), "a\nd \n", "{text}");
        project.run(&["undo"]).ends(0, "");
    }
    let refused = [
        (format!("{names}@@ -1,1 +1,0 @@\n-a\nb\n\n-c\n"), "line 7 belongs to no hunk"),
        (format!("{names}@@ -1,3 +1,3 @@\n-a\n+A\n-b\n"), "cut off"),
        (format!("{names}@@ -1 +0,0 @@\n-a\nBinary files a/x and b/x differ\n"), "does not hold"),
        (format!("Only in b: x\n{names}@@ -1 +0,0 @@\n-a\n"), "does not hold"),
    ];
    for (text, cause) in refused {
        patch(&project, &text, &[]).ends(1, "PROPOSAL_INVALID").says("error", cause);
    }
    project.assert_clean();
}
