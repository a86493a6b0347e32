//! Reviewing an application's dead code: the hint, `why`, choosing findings, commits, lock files and `check`.

use serde_json::json;

use crate::project::Project;

const SIMPLIFY: [&str; 4] = ["simplify", "--whole-program", "--validate", "node src/main.js"];

fn application() -> Project {
    Project::new(&[
        ("package.json", "{\"private\": true, \"type\": \"module\"}\n"),
        ("src/main.js", "import { total } from './cart.js';\nconsole.log(total());\n"),
        (
            "src/cart.js",
            "import { rate } from './rate.js';\nexport const total = () => rate();\nexport const weigh = () => 2;\n",
        ),
        ("src/rate.js", "export const rate = () => 3;\nexport const oldRate = () => 4;\n"),
        ("src/offer.js", "export function offer() {\n  return 5;\n}\n"),
    ])
    .with_identity()
}

#[test]
fn without_the_setting_it_says_what_that_would_add() {
    let project = application();
    let expected = json!({"proposals": 3, "lines": 5, "entryPoints": ["src/main.js"]});
    let suggested = project.run(&["suggest"]);
    assert_eq!([&suggested.json["proposals"], &suggested.json["wholeProgram"]], [&json!([]), &expected]);
    let previewed = project.run(&["simplify"]);
    assert!(
        previewed.json["wholeProgram"] == expected && previewed.stderr.contains("3 more proposals"),
        "{previewed:?}"
    );
    project.run(&["init"]).ends(0, "");
    let suggested = project.run(&["suggest"]);
    assert!(suggested.json["wholeProgram"].is_null(), "init has written the setting");
    assert_eq!(suggested.json["overview"]["byReason"][0], json!({"name": "unused-file", "proposals": 1, "lines": 3}));
}

#[test]
fn why_gives_the_chain_or_the_rule() {
    let project = application();
    let why = |target| project.run(&["why", "--whole-program", target]).json["answers"][0].clone();
    let used = why("rate");
    let paths: Vec<_> = used["chain"].as_array().unwrap().iter().map(|step| step["path"].as_str().unwrap()).collect();
    assert_eq!(
        (&used["verdict"], paths.first(), paths.last()),
        (&json!("used"), Some(&"src/main.js"), Some(&"src/rate.js"))
    );
    assert_eq!(
        [&why("src/offer.js")["verdict"], &why("weigh")["verdict"], &why("src/main.js")["verdict"]],
        ["dead", "dead", "kept"]
    );
    assert_eq!(project.run(&["why", "weigh"]).json["answers"][0]["rule"], "it is public API");
    project.run(&["why", "absent"]).refuses("nothing in the project is called absent");
}

#[test]
fn findings_are_chosen_by_id_or_by_reason() {
    let project = application();
    let id = project.run(&["suggest", "--whole-program", "src/rate.js"]).json["proposals"][0]["id"].clone();
    let only = |selector| project.run(&[&SIMPLIFY[..], &["--yes", "--only", selector]].concat());
    assert_eq!(only(id.as_str().unwrap()).json["filesTouched"], json!(["src/rate.js"]));
    only(id.as_str().unwrap()).ends(1, "USAGE").says("error", "no finding has the id");
    assert_eq!(only("unused-file").json["filesTouched"], json!(["src/offer.js"]));
    only("unused").refuses("no reason");
}

#[test]
fn a_no_on_the_terminal_is_remembered() {
    let project = application();
    project.on_terminal("$BRIDGE simplify --whole-program --validate true --interactive", "n\nmaybe\ny\nq\n");
    assert_eq!(project.shell("git status --short src"), " D src/offer.js\n");
    let suggested = project.run(&["suggest", "--whole-program"]);
    assert_eq!(suggested.column("spared", "reason"), json!(["declined"]));
    assert_eq!(project.run(&[&SIMPLIFY[..], &["--yes"]].concat()).json["filesTouched"], json!(["src/rate.js"]));
    project.run(&["simplify", "--interactive"]).refuses("needs a terminal");
}

#[test]
fn commits_go_by_kind_or_by_finding_on_a_branch() {
    let project = application();
    let start = project.shell("git branch --show-current");
    let run =
        project.run(&[&SIMPLIFY[..], &["--yes", "--commit-by", "kind", "--branch", "tidy", "--markdown"]].concat());
    assert!(
        run.stdout.contains("removed 5 lines of code from 3 files") && run.stdout.contains("| unused-file | 1 | 3 |"),
        "{run:?}"
    );
    let subjects = format!("git log --reverse --format=%s {}..HEAD", start.trim());
    assert_eq!(project.shell(&subjects), "Remove dead code: unused-file\nRemove dead code: unused-definition\n");
    assert_eq!(project.shell("git branch --show-current; git status --short"), "tidy\n");
    project.shell(&format!("git checkout -q {start}"));
    project.run(&[&SIMPLIFY[..], &["--yes", "--branch", "tidy"]].concat()).ends(1, "USAGE");
    project.run(&[&SIMPLIFY[..], &["--yes", "--commit-by", "finding", "--rounds", "1"]].concat()).ends(0, "");
    assert_eq!(project.shell("git rev-list --count HEAD"), "4\n");
}

#[test]
fn the_lock_file_changes_in_the_same_transaction() {
    let project = Project::without_git(&[
        ("index.js", "require('used');\n"),
        (".gitignore", "node_modules\n"),
        ("Cargo.toml", "[package]\nname = 'shop'\nversion = '0.1.0'\n[dependencies]\nold = { path = 'old' }\n"),
        ("src/main.rs", "fn main() {}\n"),
        ("old/Cargo.toml", "[package]\nname = 'old'\nversion = '0.1.0'\n"),
        ("old/src/lib.rs", ""),
    ]);
    let entry = |name: &str| json!({"version": "1.0.0", "resolved": format!("https://example.invalid/{name}.tgz")});
    let wanted = json!({"spare": "1.0.0", "used": "1.0.0"});
    let packages =
        json!({"": {"dependencies": wanted}, "node_modules/spare": entry("spare"), "node_modules/used": entry("used")});
    project.write("package.json", json!({"private": true, "dependencies": wanted}).to_string());
    project.write("package-lock.json", format!("{:#}", json!({"lockfileVersion": 3, "packages": packages})));
    project.shell("cargo generate-lockfile --offline");
    let project = project.committed();
    let run = project.run(&["simplify", "--whole-program", "--yes", "--validate", "true"]).ends(0, "");
    assert_eq!(
        run.json["filesTouched"],
        json!(["Cargo.lock", "Cargo.toml", "package-lock.json", "package.json"]),
        "{run:?}"
    );
    assert_eq!(project.shell("grep -c 'node_modules/' package-lock.json; grep -c '^name' Cargo.lock"), "1\n1\n");
    assert!(project.read("package-lock.json").contains(r#""name": "root""#));
    project.run(&["undo"]).ends(0, "");
    assert_eq!(project.shell("git status --short"), "");
}

#[test]
fn the_formatter_runs_only_on_files_that_were_in_its_style() {
    let tidy = "package main\n\nconst (\n\ta          = 1\n\tunusedName = 2\n)\n\nfunc main() { println(a, b) }\n";
    let untidy = "package main\n\nconst (\n\tb           = 1\n\tunusedOther = 2\n)\n\nvar _ =  1\n";
    let project = Project::new(&[("go.mod", "module m\n"), ("main.go", tidy), ("other.go", untidy)]);
    project.run(&["simplify", "--yes", "--validate", "true"]).ends(0, "");
    assert!(
        project.read("main.go").contains("\ta = 1\n)") && project.read("other.go").contains("\tb           = 1\n)")
    );
}

#[test]
fn check_accepts_dead_exports_going_and_reports_what_has_died() {
    let project = application();
    project.shell("sed -i /weigh/d src/cart.js");
    assert_eq!(project.run(&["check"]).column("findings", "code"), json!(["SIMPLIFY_DELETES_EXPORT"]));
    assert_eq!(project.run(&["check", "--whole-program"]).json["findings"], json!([]));
    project.write("src/cart.js", "export const total = () => 3;\n");
    project
        .write("package.json", "{\"private\": true, \"type\": \"module\", \"dependencies\": {\"left-pad\": \"1\"}}\n");
    let messages = project.run(&["check", "--whole-program"]).ends(0, "").column("findings", "message");
    assert_eq!(messages, json!(["unused dependency `left-pad`", "unused file"]));
}

#[test]
fn code_under_a_manifest_that_does_not_parse_counts_as_published() {
    let project = Project::new(&[
        ("pyproject.toml", "[project]\n<<<<<<< HEAD\nname = \"shop\"\n"),
        ("shop/__init__.py", "from shop.cart import total\n"),
        ("shop/cart.py", "def total():\n    return 1\n\n\ndef weigh():\n    return 2\n"),
    ]);
    for command in ["suggest", "simplify"] {
        let run = project.run(&[command, "--whole-program"]);
        assert_eq!(run.json["overview"]["byReason"], json!([]), "{run:?}");
        assert!(run.stderr.contains("pyproject.toml does not parse"), "{run:?}");
    }
}

#[test]
fn why_names_a_place_that_needs_a_dependency() {
    let project = Project::new(&[
        ("package.json", "{\"private\": true, \"dependencies\": {\"dayjs\": \"1\", \"left-pad\": \"1\"}}\n"),
        ("index.js", "\nconsole.log(require('dayjs')());\n"),
    ]);
    let why = |target| project.run(&["why", "--whole-program", target]).json["answers"][0].clone();
    assert_eq!(why("dayjs")["rule"], "index.js:2 names it");
    assert_eq!(why("left-pad")["verdict"], "dead");
}

#[test]
fn a_dependency_stays_if_the_package_manager_leaves_it_in_the_lock_file() {
    let wanted = json!({"spare": "1.0.0"});
    let lock = json!({"lockfileVersion": 3, "packages": {"": {"dependencies": wanted}, "node_modules/spare": {}}});
    let manifest = json!({"private": true, "dependencies": wanted}).to_string();
    let project =
        Project::new(&[("index.js", ""), ("package.json", &manifest), ("package-lock.json", &lock.to_string())]);
    project.shell("mkdir ../bin; ln -s /bin/true ../bin/npm");
    let programs = project.path("../bin");
    let project = project.with_programs(programs);
    let run = project.run(&["simplify", "--whole-program", "--yes", "--validate", "true"]).ends(0, "");
    assert_eq!((&run.json["rejectedBy"], project.read("package.json")), (&json!({"LOCK_NOT_UPDATED": 1}), manifest));
}
