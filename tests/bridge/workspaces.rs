//! Workspaces: what they hold, whose code runs in them, and when bridge goes without.

use serde_json::{Value, json};

use crate::project::{Project, Run, create, replace};
use crate::runners::{node_packages, pytest_folder, python_tool};

const SOURCE: &str = "def total(xs):\n    n = 0\n    n += 0\n    for x in xs:\n        n += x\n    return n\n";
const TEST: &str = "import m\nassert m.total([1, 2]) == 3\n";
const VALIDATE: &str = "python3 test_m.py";
const GIVEN_UP: &str = "no workspace can be used";

fn project() -> Project {
    Project::new(&[("m.py", SOURCE), ("test_m.py", TEST), (".gitignore", "__pycache__\n.env\nbuild\n")])
}

fn good(path: &str) -> [Value; 1] {
    [replace(path, "    n += 0\n", "")]
}

fn bad(path: &str) -> [Value; 1] {
    [replace(path, "    for x in xs:\n        n += x\n", "")]
}

fn isolated(project: &Project, operations: &[Value], command: &str) -> Run {
    project.apply(operations, &["--isolated", "--validate", command])
}

/// A wrong change fails and a right one is kept, with probes and tests in a workspace.
#[track_caller]
fn assert_isolated(project: &Project, wrong: &[Value], right: &[Value], flags: &[&str]) {
    let flags = [&["--isolated", "--require-evidence"], flags].concat();
    let before = project.tree();
    let failed = project.apply(wrong, &flags).ends(2, "VALIDATION_FAILED");
    assert!(project.tree() == before, "the root has changed");
    let kept = project.apply(right, &flags).ends(0, "");
    for run in [failed, kept] {
        assert!(
            run.json["isolated"] == true && !run.stderr.contains(GIVEN_UP) && !run.stderr.contains("running again"),
            "{run:?}"
        );
    }
}

#[test]
fn the_root_is_written_only_once_the_change_is_kept() {
    let project = project();
    let command = format!("{VALIDATE} && stat -c %i.%z $OUTSIDE/root/m.py >>$OUTSIDE/seen");
    let stamp = project.shell("stat -c %i.%z m.py");
    assert_isolated(&project, &bad("m.py"), &good("m.py"), &["--validate", &command]);
    assert!(project.read("../seen").lines().all(|line| line == stamp.trim()));
    assert_eq!(project.shell("git status --porcelain --ignored"), " M m.py\n");
    project.run(&["undo"]).ends(0, "");
    project.assert_clean();
}

#[test]
fn a_workspace_mirrors_the_tree_and_keeps_only_caches() {
    let project = project().with_identity();
    project.shell("git init -q ../lib; echo lib >../lib/l.txt; git -C ../lib add -A; git -C ../lib -c user.name=t -c user.email=t@t commit -qm l");
    project.shell("git -c protocol.file.allow=always submodule add -q ../lib sub; git commit -qm sub; git worktree add -q build/other");
    project.shell(
        "echo KEY=1 >.env; echo draft >draft.txt; echo edited >>sub/l.txt; ln -s $PWD/draft.txt link; chmod +x m.py",
    );
    let look = "{ cat .env link sub/l.txt; ls -A . build | xargs; test -x m.py; git log -1 --format=%s; git -C sub status -s; } >$OUTSIDE/seen";
    let litter = "echo x >>link; echo x >>.env; echo x >build/out; mkdir -p .cache; echo x >>.cache/c; git commit -qam sly; git stash -qu; git stash pop -q";
    let command = format!("{look} && {litter} && cp .cache/c $OUTSIDE/cache-seen");
    isolated(&project, &[create("a.txt", "")], &command).ends(0, "");
    let names = ".env .git .gitignore .gitmodules a.txt";
    assert_eq!(
        project.read("../seen"),
        format!(
            "KEY=1\ndraft\nlib\nedited\n.: {names} build draft.txt link m.py sub test_m.py build:\nsub\n M l.txt\n"
        )
    );

    let copy = "stat -c %i.%y ../cache/bridge/workspaces/*/tree/root/sub/l.txt";
    let first_copy = project.shell(copy);
    project.shell("rm test_m.py; echo DRAFT >draft.txt");
    isolated(&project, &[create("b.txt", "")], &command).ends(0, "");
    assert_eq!(
        project.read("../seen"),
        format!(
            "KEY=1\nDRAFT\nlib\nedited\n.: .cache {names} b.txt build draft.txt link m.py sub build:\nsub\n M l.txt\n"
        )
    );
    assert_eq!((project.shell(copy), project.read("../cache-seen")), (first_copy, "x\nx\n".to_owned()));
    assert_eq!(project.shell("git log -1 --format=%s; cat .env draft.txt; git stash list"), "sub\nKEY=1\nDRAFT\n");
}

#[test]
fn an_editable_install_is_led_into_the_workspace() {
    let pip = python_tool("pip", "setuptools==80.9.0").join("pip");
    // setuptools writes a `.pth` file for the first layout, and a finder for the second.
    for (package, layout) in [("src/m", ""), ("m", "[tool.setuptools]\npackages = ['m']\n")] {
        let manifest = format!("[project]\nname = 'm'\nversion = '1'\n{layout}");
        let module = format!("{package}/__init__.py");
        let project = Project::new(&[
            ("pyproject.toml", &manifest),
            (&module, SOURCE),
            ("tests/check.py", TEST),
            (".gitignore", "*.egg-info\n.venv\n"),
        ]);
        project.shell(&format!(
            "python3 -m venv --without-pip .venv; '{}' install -q --no-build-isolation --no-index --prefix .venv -e .",
            pip.display()
        ));
        assert_isolated(&project, &bad(&module), &good(&module), &["--validate", ".venv/bin/python tests/check.py"]);
    }
}

#[test]
fn a_pnpm_workspace_links_to_the_workspaces_packages() {
    let project = Project::new(&[
        ("package.json", r#"{"scripts": {"test": "pnpm -r test"}}"#),
        ("pnpm-workspace.yaml", "packages: [lib, app]\n"),
        (".gitignore", "node_modules\n"),
        ("lib/package.json", r#"{"name": "lib", "version": "1.0.0"}"#),
        ("lib/index.js", "exports.f = (x) => {\n  x += 0;\n  x += 1;\n  return x;\n};\n"),
        (
            "app/package.json",
            r#"{"name": "app", "scripts": {"test": "node --test"}, "dependencies": {"lib": "workspace:*"}}"#,
        ),
        ("app/a.test.js", "require('assert').equal(require('lib').f(1), 2);\n"),
    ]);
    let project = project.with_programs(node_packages("pnpm@10.18.0").join(".bin"));
    project.shell("pnpm install --offline --store-dir ../store");
    assert_isolated(
        &project,
        &[replace("lib/index.js", "  x += 1;\n", "")],
        &[replace("lib/index.js", "  x += 0;\n", "")],
        &[],
    );
}

#[test]
fn a_cargo_workspace_builds_its_own_copy_even_with_a_shared_target_folder() {
    let manifest = |name, rest| format!("[package]\nname = '{name}'\nversion = '0.1.0'\nedition = '2021'\n{rest}");
    for shares in [false, true] {
        let mut project = Project::new(&[
            ("Cargo.toml", "[workspace]\nmembers = ['lib', 'app']\nresolver = '2'\n"),
            (".gitignore", "target\nCargo.lock\n"),
            ("lib/Cargo.toml", &manifest("lib", "[lib]\ntest = false\ndoctest = false\n")),
            ("lib/src/lib.rs", "pub fn f(mut x: i32) -> i32 {\n    x += 0;\n    x += 1;\n    x\n}\n"),
            ("app/Cargo.toml", &manifest("app", "[dependencies]\nlib.path = '../lib'\n")),
            ("app/src/main.rs", "fn main() {}\n#[test]\nfn adds() {\n    assert_eq!(lib::f(1), 2);\n}\n"),
        ]);
        project.env.extend(shares.then(|| ("CARGO_TARGET_DIR", project.path("../shared-target").into())));
        project.shell("cargo test -q");
        let wrong = [replace("lib/src/lib.rs", "    x += 1;\n", "")];
        project.apply(&wrong, &["--isolated"]).ends(2, "VALIDATION_FAILED").says("error", "left: 1 right: 2");
        project.shell("cargo test -q");
        assert_isolated(&project, &wrong, &[replace("lib/src/lib.rs", "    x += 0;\n", "")], &[]);
    }
}

#[test]
fn a_command_that_uses_the_checkout_runs_there_only_if_asked() {
    let commands = [
        (format!("cd $OUTSIDE/root && {VALIDATE}"), "reads the checkout's own m.py"),
        ("python3 -c 'import m' && python3 $OUTSIDE/away.py".to_owned(), "reads the checkout's own m.py"),
        (format!("test \"$PWD\" = \"$OUTSIDE/root\" && {VALIDATE}"), "in a workspace, and only there"),
        (format!("true pip install -e . && {VALIDATE}"), "installs the project"),
    ];
    for (command, reason) in commands {
        let project = project();
        project.write("../away.py", format!("import sys\nsys.path.insert(0, {:?})\n{TEST}", project.root));
        // With a `.pyc`, Python does not open the source.
        project.shell(VALIDATE);
        isolated(&project, &bad("m.py"), &command)
            .ends(1, "NO_WORKSPACE")
            .says("error", reason)
            .says("hint", "--in-place");
        assert_eq!(project.read("m.py"), SOURCE);
        project.apply(&bad("m.py"), &["--in-place", "--validate", &command]).ends(2, "VALIDATION_FAILED");
        project.apply(&good("m.py"), &["--require-evidence", "--validate", &command]).ends(0, "");
        assert!(!project.read("m.py").contains("__bridge"));
    }
}

#[test]
fn a_path_into_the_checkout_is_led_into_the_workspace() {
    let mut project = project();
    project.env.push(("XDG_CACHE_HOME", project.path("../Jo O'Neil").into()));
    let command = format!("python3 {}/test_m.py", project.root.display());
    assert_isolated(&project, &bad("m.py"), &good("m.py"), &["--validate", &command]);
}

#[test]
fn somebody_who_reads_the_file_meanwhile_costs_one_more_run() {
    let project = project();
    let command = format!("if mkdir $OUTSIDE/once; then cat $OUTSIDE/root/m.py; fi; {VALIDATE}");
    let run = isolated(&project, &good("m.py"), &command).ends(0, "");
    assert!(run.json["isolated"] == true && run.stderr.matches("running again").count() == 1, "{run:?}");
}

#[cfg(debug_assertions)]
#[test]
fn where_opens_cannot_be_watched_a_file_is_broken_on_purpose() {
    let mut project = project();
    project.env.push(("BRIDGE_NO_INOTIFY", "1".into()));
    let run = isolated(&project, &bad("m.py"), &format!("cd $OUTSIDE/root && {VALIDATE}"));
    run.ends(1, "NO_WORKSPACE").says("error", "nothing shows");
    assert_isolated(&project, &bad("m.py"), &good("m.py"), &["--validate", VALIDATE]);
}

#[test]
fn a_formatter_leaves_no_probe_and_a_fixer_voids_the_run() {
    let project = project().with_programs(python_tool("ruff", "ruff==0.14.0"));
    project.shell("ruff format -q --no-cache .");
    let formats = format!("ruff format -q --no-cache . && {VALIDATE}");
    project.apply(&good("m.py"), &["--require-evidence", "--validate", &formats]).ends(0, "");
    assert!(!project.read("m.py").contains("__bridge"));
    let fixes = format!("ruff check -q --no-cache --select F401 --fix m.py && {VALIDATE}");
    let before = project.tree();
    isolated(&project, &[replace("m.py", "def total", "import absent\ndef total")], &fixes).ends(2, "MANIFEST_DRIFT");
    assert_eq!(project.tree(), before);
}

#[test]
fn a_use_that_is_saved_during_the_tests_keeps_the_code() {
    let project = Project::new(&[("m.py", "def _helper():\n    pass\n\n\nX = 1\n")]);
    let saves = "echo 'from m import _helper' >$OUTSIDE/root/new.py";
    project
        .apply(
            &[replace("m.py", "def _helper():\n    pass\n", "")],
            &["--isolated", "--require-simplify", "--validate", saves],
        )
        .ends(1, "MANIFEST_DRIFT")
        .says("error", "_helper");
    assert!(project.read("m.py").contains("_helper"));
}

#[test]
fn the_tests_that_reach_a_change_run_first() {
    let slow = "import os, time\n\n\ndef test_slow():\n    open(os.environ['OUTSIDE'] + '/slow', 'a').write('x')\n    time.sleep(20 * os.path.exists(os.environ['OUTSIDE'] + '/long'))\n";
    let files = [
        ("m.py", SOURCE),
        ("pytest.ini", ""),
        ("test_a.py", slow),
        ("test_z.py", "import m\n\n\ndef test_total():\n    assert m.total([1, 2]) == 3\n"),
    ];
    let project = Project::new(&files).with_programs(pytest_folder());
    project.write("../long", "");
    let flags = ["--isolated", "--require-evidence"];
    let run = project.apply(&bad("m.py"), &flags).ends(2, "VALIDATION_FAILED");
    assert_eq!(run.json["failedCheck"], json!({"command": "pytest", "kind": "test", "cause": "assert 0 == 3"}));
    // Only with the probes. A change that is kept has passed it too.
    assert_eq!(project.read("../slow"), "x");
    project.shell("rm ../long");
    project.apply(&good("m.py"), &flags).ends(0, "");
    assert_eq!(project.read("../slow"), "xx");
}

#[test]
fn workspaces_are_bounded_on_disk() {
    let first = project();
    first.write("bridge.toml", "workspace_limit_mb = 3\n");
    first.shell("head -c 2000000 /dev/zero >data; cp -R . ../second");
    let workspaces = || first.shell("ls -d ../cache/bridge/workspaces/*/ | cut -d/ -f5 | cut -d- -f1");
    isolated(&first, &[create("a", "")], "true").ends(0, "");
    assert_eq!(workspaces(), "root\n");
    first.apply(&[create("a", "")], &["--isolated", "--validate", "true", "--root", "../second"]).ends(0, "");
    assert_eq!(workspaces(), "second\n");
    first.shell("cp data more");
    isolated(&first, &[create("b", "")], "true").ends(1, "NO_WORKSPACE").says("error", "exceed workspace_limit_mb");
    first.shell("rm more; rm -r ../cache");
    assert_eq!(
        first.apply(&[create("c", "")], &["--isolated", "--no-cache", "--validate", "true"]).json["isolated"],
        true
    );
    assert!(!first.path("../cache").exists());
}

#[test]
fn no_copy_of_a_secret_or_a_deleted_file_stays_in_a_workspace() {
    let project = Project::new(&[("a.txt", "a b c\n"), ("old.txt", "old\n"), (".gitignore", ".env\n")]);
    project.write(".env", "KEY=1\n");
    project.apply(&[replace("a.txt", "a ", "")], &["--isolated", "--validate", "test -e .env"]).ends(0, "");
    project.shell("rm old.txt");
    project.apply(&[replace("a.txt", "b ", "")], &["--isolated", "--validate", "test -e .env"]).ends(0, "");
    assert_eq!(project.shell("find $XDG_CACHE_HOME -name .env -o -name old.txt"), "");
}
