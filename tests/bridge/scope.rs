//! Where a change may write.

use serde_json::json;

use crate::project::{Project, create, replace};

fn project() -> Project {
    let project = Project::new(&[
        ("src/a.py", "a"),
        ("other.py", "a"),
        ("settings/real.toml", "version = 1\n"),
        (".gitignore", "build/\n*.log\n!keep.log\n!build/back.py\n"),
        ("src/.bridgeignore", "frozen.py\n"),
        (".xoloop-ignore", "\u{FEFF}legacy\r\n"),
        ("../outside/x.py", "a"),
    ]);
    project.shell("ln -s ../outside out; ln -s ../outside/new.py dangling.py; ln -s .git meta; ln -s ../other.py src/link.py; ln -s settings/real.toml bridge.toml");
    project
}

#[test]
fn each_rule_judges_the_real_path() {
    let project = project();
    let absolute = project.path("../outside/y.py").display().to_string();
    let refused = [
        (
            "PATH_ESCAPES_ROOT",
            &["../y.py", "src/../../y.py", &absolute, "out/y.py", "dangling.py", "out/../y.py", "../root2/y.py"][..],
        ),
        (
            "PATH_PROTECTED",
            &[
                ".git/hooks/x",
                "meta/x",
                "sub/.git/x",
                ".GIT/x",
                ".bridge/x",
                "bridge.toml",
                "settings/real.toml",
                "overnight.yaml",
                "new/.gitignore",
            ],
        ),
        ("PATH_IGNORED", &["build/x.py", "build/back.py", "src/deep/x.log", "src/frozen.py", "src/legacy/x.py"]),
    ];
    for (code, paths) in refused {
        for path in paths {
            project.apply(&[create("fine.py", ""), create(path, "")], &[]).ends(1, code);
        }
    }
    assert!(!project.path("fine.py").exists());
    let inside = project.path("absolute.py").display().to_string();
    let run = project.apply(&[create("keep.log", ""), create("frozen.py", ""), create(&inside, "")], &[]).ends(0, "");
    assert_eq!(run.json["filesTouched"], json!(["absolute.py", "frozen.py", "keep.log"]));
}

#[test]
fn the_gravest_fault_of_any_operation_comes_first() {
    let operations = [replace("gone.py", "a", ""), create("build/x", ""), create(".git/x", ""), create("../x", "")];
    for (count, code) in
        ["FILE_NOT_FOUND", "PATH_IGNORED", "PATH_PROTECTED", "PATH_ESCAPES_ROOT"].into_iter().enumerate()
    {
        project().apply(&operations[..=count], &[]).ends(1, code);
    }
}

#[test]
fn allowed_paths_are_files_folders_and_globs() {
    let project = project();
    let cases = [
        ("src", "src/deep/n.py", true),
        ("x.py, ./src/", "src/n.py", true),
        (".", "n.py", true),
        ("src/*.{py,js}", "src/n.js", true),
        ("**/*.py", "n.py", true),
        ("app/[id]", "app/[id]/page.js", true),
        ("src", "src2/n.py", false),
        ("src/*.py", "src/deep/n.py", false),
        ("src", "src/../n.py", false),
        ("src", "src/link.py", false),
    ];
    for (allowed, path, passes) in cases {
        let run = project.apply(&[create(path, "")], &["--allowed-paths", allowed, "--dry-run"]);
        run.ends(i32::from(!passes), if passes { "" } else { "PATH_NOT_ALLOWED" });
    }
    project.apply(&[replace("src/a.py", "a", "b")], &["--allowed-paths", ""]).ends(1, "USAGE");
    project.try_shell("cd src; \"$BRIDGE\" apply --allowed-paths a.py --dry-run <../../proposal.json").ends(0, "");
    project.try_shell("cd ..; \"$BRIDGE\" apply --root root --allowed-paths src --dry-run <proposal.json").ends(0, "");
}
