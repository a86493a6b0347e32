//! `rank`: what is ranked, churn, and lint.

use serde_json::{Value, json};

use crate::project::{Project, Run};
use crate::runners::python_tool;

const SMALL: &str = "def f(x):\n    return x\n";

fn churn(run: &Run) -> Value {
    run.json["candidates"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| (it["path"].as_str().unwrap(), it["churn"].clone()))
        .collect()
}

pub fn tangled(depth: usize) -> String {
    let levels: String = (1..=depth).map(|level| format!("{}if x > {level}:\n", "    ".repeat(level))).collect();
    format!("{SMALL}def knot(x):\n{levels}{}return 1\n", "    ".repeat(depth + 1))
}

#[test]
fn the_worst_of_the_projects_own_code_comes_first() {
    let others =
        ["tests/a.py", "vendor/a.py", "app/migrations/0001.py", "gen/a.py", "lib/theirs.py"].map(|path| (path, SMALL));
    let attributes = "gen/** linguist-generated\nlib/* linguist-vendored=true\nsmall.py linguist-generated=false\n";
    let rust = "fn f() {}\n#[cfg(test)]\nmod tests {\n fn t() { if true { if true {} } }\n}\n";
    let own = [("small.py", SMALL), ("knot.py", &tangled(6)), (".gitattributes", attributes), ("lib.rs", rust)];
    let project = Project::new(&[&own[..], &others].concat());
    project.write("untracked.py", tangled(9));
    let before = project.tree();
    let run = project.run(&["rank"]);
    assert_eq!(run.column("candidates", "path"), json!(["knot.py", "small.py", "lib.rs"]));
    let worst = &run.json["candidates"][0];
    assert_eq!(
        (&worst["reasons"][0], &worst["functions"][0]["name"]),
        (&json!("knot is nested 6 deep"), &json!("knot"))
    );
    // The formula of the manual, for 10 lines, a longest function of 8, complexity 8, nesting 6 and 1 commit.
    let mess: f64 = (2.0 * 10.0 / 410.0 + 2.5 * 8.0 / 68.0 + 2.5 * 8.0 / 88.0 + 2.0 * 0.6) / 9.0;
    assert_eq!(worst["score"], (10_000.0 * mess * (0.6 + 0.4 / 11.0)).round() / 100.0);
    assert_eq!(run.json["candidates"][2]["nesting"], 0);
    assert_eq!(
        project.run(&["rank", "s*.py", "lib.rs", "--top", "1"]).column("candidates", "path"),
        json!(["small.py"])
    );
    project.run(&["rank", "--html", "small.py"]).refuses("no page that bridge wrote");
    project.run(&["rank", "--since", "6.monts"]).refuses("6.months");
    assert!(project.tree() == before && !project.path(".bridge").exists());
}

#[test]
fn churn_equals_gits_own_count() {
    let project =
        Project::new(&[("a.py", SMALL), ("a/b.py", SMALL), ("a-b/c.py", SMALL), ("a/d/é e.py", SMALL)]).with_identity();
    project.shell(
        r#"edit() { echo "x = $2" >>"$1"; git add -A; git commit -qm "$2"; }
        GIT_COMMITTER_DATE=2001-01-01T00:00:00 edit a.py 0
        edit a.py 1; git checkout -qb side; edit a/b.py 2; edit "a/d/é e.py" 3; git checkout -q -
        edit a-b/c.py 4; git merge -q side -m merge; edit a0.py 5; chmod +x a.py; edit a/b.py 6; git gc -q; edit a.py 7"#,
    );
    for since in ["6.months", "2000-01-01"] {
        let log =
            project.shell(&format!("git -c core.quotePath=off log --since={since} --no-merges --name-only --format="));
        let ours = churn(&project.run(&["rank", "--since", since]));
        assert_eq!(ours.as_object().unwrap().len(), 5);
        for (path, count) in ours.as_object().unwrap() {
            assert_eq!(count, log.lines().filter(|line| line.trim_end() == path).count(), "{path} since {since}");
        }
    }
}

#[test]
fn churn_follows_renames_and_leaves_out_reformats() {
    let project = Project::new(&[("old.py", &tangled(9))]).with_identity();
    project.shell(
        r#"save() { git add -A; git commit -qm "$1"; }
        for n in 1 2 3 4 5 6 7 8 9; do echo "v = 'x$n'" >f$n.py; done; echo "a = 1" >>old.py; save more
        git mv old.py new.py; echo "b = 1" >>new.py; save move
        sed -i "s/ = /=/; s/'/\"/g" *.py; save layout
        echo "c = 1" >>new.py; save ignored; { echo '# why'; git rev-parse HEAD; } >.git-blame-ignore-revs; save revs
        echo "d = 1" >old.py; save anew; for f in *.py; do echo "e = 1" >>$f; done; save 'a real sweep'"#,
    );
    let run = project.run(&["rank", "new.py", "old.py", "f1.py"]);
    assert_eq!(churn(&run), json!({"new.py": 4, "old.py": 2, "f1.py": 2}));
    assert_eq!(run.json["notes"], json!(["churn leaves out 1 sweeping reformat"]));
}

#[test]
fn it_ranks_with_little_or_no_history() {
    let project = Project::without_git(&[("a.py", SMALL)]);
    let check = |arguments: &[&str], note: &str| {
        let run = project.run(arguments);
        assert!(run.column("candidates", "path") == json!(["a.py"]) && run.stderr.contains(note), "{run:?}");
    };
    check(&["rank"], "not in a git repository");
    project.shell("git init -q");
    check(&["rank"], "no commit yet");
    project
        .shell("git add -A; for n in 1 2; do git -c user.name=t -c user.email=t@t commit -qm $n --allow-empty; done");
    project.shell("git clone -q --depth 1 file://$PWD ../shallow");
    check(&["rank", "--root", "../shallow"], "shallow clone");
}

#[test]
fn lint_comes_from_the_projects_own_linters_which_change_nothing() {
    let manifest = "[package]\nname = \"x\"\nversion = \"0.1.0\"\nedition = \"2021\"\n";
    let project = Project::new(&[
        ("a.py", "import os\nimport sys\n"),
        ("b.py", SMALL),
        ("ruff.toml", "fix = true\nlint.select = [\"F\"]\n"),
        ("c.js", "f()\n"),
        ("Cargo.toml", manifest),
        ("src/lib.rs", "pub fn f() -> u8 {\n    return 1;\n}\n"),
        (".gitignore", ".venv\n"),
    ]);
    project.shell(&format!("mkdir .venv; ln -s {} .venv/bin", python_tool("ruff", "ruff==0.14.0").display()));
    let before = project.tree();
    let run = project.run(&["rank", "--lint"]);
    let lint: Value = run.json["candidates"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| (it["path"].as_str().unwrap(), it["lint"].clone()))
        .collect();
    assert_eq!(lint, json!({"a.py": 2, "b.py": 0, "c.js": null, "src/lib.rs": 1}), "{run:?}");
    assert!(run.stderr.contains("lint is missing for javascript") && run.status == 0);
    assert_eq!(project.tree(), before);
}
