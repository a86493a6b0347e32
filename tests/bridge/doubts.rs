//! Doubts and their dismissal, applications, coverage, installed packages, and those who confirm dead code.

use serde_json::json;

use crate::project::{Project, delete, replace};

const JOB: &str = "export function nightly() {\n  return 3;\n}\n";

/// Only a settings file that bridge does not know names `src/job.js`.
fn application() -> Project {
    Project::new(&[
        ("bridge.toml", "# Ours.\napplication = true\n"),
        ("package.json", "{\"type\": \"module\"}\n"),
        ("src/main.js", "import { rate } from './rate.js';\nconsole.log(rate);\n"),
        ("src/rate.js", "export const rate = 3;\n"),
        ("src/job.js", JOB),
        ("acme.yml", "name: shop\nrun: src/job.js\n"),
    ])
}

#[test]
fn a_doubt_says_what_it_holds_and_one_answer_releases_that() {
    let project = application();
    let suggested = project.run(&["suggest"]).json;
    let (doubt, id) = (&suggested["doubts"][0], suggested["doubts"][0]["id"].as_str().unwrap());
    assert_eq!(suggested["proposals"], json!([]));
    assert_eq!(json!([doubt["path"], doubt["line"], doubt["lines"], doubt["findings"]]), json!(["acme.yml", 2, 3, 1]));
    assert_eq!(project.run(&["why", "src/job.js"]).json["answers"][0]["doubt"], id);
    assert!(project.on_terminal("$BRIDGE suggest", "").stdout.contains("3 lines stay because acme.yml may name it"));

    project.write("acme.yml", "\n\nrun: src/job.js\n");
    assert_eq!(project.run(&["suggest"]).json["doubts"][0]["id"], id, "an id does not move with its line");
    let flags = ["--require-evidence", "--validate", "true", "--dry-run"];
    project.apply(&[delete("src/job.js")], &flags).ends(1, "SIMPLIFY_DANGLING_REFERENCE");
    project.apply(&[delete("src/job.js")], &[&flags[..], &["--dismiss", id]].concat()).ends(0, "");
    let released = project.run(&["suggest", "--dismiss", id, "--dismiss", "nonsense"]);
    assert_eq!(released.column("proposals", "rationale"), json!(["src/job.js:1: unused file"]));
    assert!(released.stderr.contains("no doubt has the id nonsense") && !released.stderr.contains(id), "{released:?}");
}

#[test]
fn what_two_guesses_keep_is_spared() {
    let project = application();
    project.write("other.yml", "run: src/job.js\n");
    let suggested = project.run(&["suggest"]);
    assert_eq!([&suggested.json["doubts"], &suggested.column("spared", "path")], [&json!([]), &json!(["src/job.js"])]);
}

#[test]
fn an_answer_on_the_terminal_is_written_down() {
    let project = application();
    let id = project.run(&["suggest"]).json["doubts"][0]["id"].clone();
    project.on_terminal("$BRIDGE simplify --interactive --validate true", "y\ny\n");
    assert_eq!(project.read("bridge.toml"), format!("# Ours.\napplication = true\ndismiss = [{id}]\n"));
    assert!(!project.path("src/job.js").exists());
}

#[test]
fn a_package_may_be_a_library_until_it_is_called_an_application() {
    let project = Project::new(&[
        (
            "pyproject.toml",
            "[build-system]\nrequires = []\n[project]\nname = 'shop'\n[project.scripts]\nshop = 'shop.web:main'\n",
        ),
        ("Dockerfile", "FROM python\n"),
        ("shop/__init__.py", ""),
        ("shop/web.py", "def main():\n    return 1\n\n\ndef spare():\n    return 2\n"),
    ]);
    let doubt = project.run(&["suggest", "--whole-program"]).json["doubts"][0].clone();
    assert_eq!(json!([doubt["id"], doubt["lines"]]), json!(["library", 2]));
    assert!(doubt["reason"].as_str().unwrap().contains("it has a Dockerfile"), "{doubt}");
    for flags in [&["suggest", "--application"][..], &["suggest", "--dismiss", "library"]] {
        assert_eq!(project.run(flags).column("proposals", "rationale"), json!(["shop/web.py:5: unused `spare`"]));
    }
    assert!(project.run(&[]).stdout.contains("perhaps an application, as it has a Dockerfile"));
    project.run(&["init"]).ends(0, "");
    assert!(
        project
            .read("bridge.toml")
            .contains("as it has a Dockerfile. If nobody imports any of it:\n# application = true")
    );
}

#[test]
fn what_ran_in_production_stays_and_silence_is_noted() {
    let project = application();
    project.write("src/rate.js", "export const rate = 3;\nexport function old() {\n  return 4;\n}\n");
    let report = |hits: u32| {
        format!("SF:/srv/app/src/rate.js\r\nDA:2,1\r\nDA:3,{hits}\r\nend_of_record\r\nSF:src/job.js\r\nDA:2,0\r\n")
    };
    let suggest = || project.run(&["suggest", "--coverage", "prod.lcov"]);
    project.write("prod.lcov", report(0));
    assert_eq!(suggest().column("proposals", "rationale"), json!(["src/rate.js:2: unused `old`"]));
    assert!(suggest().json["doubts"][0]["reason"].as_str().unwrap().ends_with("none of it has run"));
    project.write("prod.lcov", report(7));
    assert_eq!(suggest().json["proposals"], json!([]));
    project.write("prod.lcov", "{}");
    suggest().refuses("it has no `SF:` line");
}

#[test]
fn an_installed_base_class_calls_only_what_its_code_could_name() {
    let project = Project::new(&[
        ("bridge.toml", "application = true\n"),
        (".gitignore", ".venv\n"),
        ("requirements.txt", "acme-forms\nsparkle\n"),
        ("main.py", "from order import Order\n\nprint(Order())\n"),
        (
            "order.py",
            "from forms import Form\n\n\nclass Order(Form):\n    def clean_size(self): pass\n    def submit(self): pass\n    def spare(self): pass\n",
        ),
    ]);
    let proposed = || project.run(&["suggest"]).column("proposals", "rationale");
    assert_eq!(proposed(), json!(["requirements.txt:2: unused dependency `sparkle`"]));
    let install = |path: &str, text: &str| project.write(&format!(".venv/lib/python3.11/site-packages/{path}"), text);
    install(
        "forms/__init__.py",
        "class Form:\n    def run(self, field):\n        getattr(self, 'clean_%s' % field)()\n        self.submit()\n",
    );
    install("acme_forms-1.0.dist-info/RECORD", "forms/__init__.py,,\n");
    install("acme_forms-1.0.dist-info/METADATA", "Requires-Dist: sparkle; extra == 'pretty'\n");
    assert_eq!(proposed(), json!(["order.py:7: unused `Order.spare`"]));
}

/// Only the compiler knows that `Push` makes a `Queue` fit the variable's type.
#[test]
fn the_compiler_takes_back_what_it_misses() {
    let main = "package main\n\nimport \"container/heap\"\n\ntype Queue struct{}\n\nfunc (Queue) Len() int { return 0 }\n\
                func (Queue) Less(a, b int) bool { return true }\nfunc (Queue) Swap(a, b int) {}\nfunc (Queue) Push(any) {}\n\
                func (Queue) Pop() any { return nil }\n\nfunc spare() {}\n\nvar queues = []heap.Interface{Queue{}}\n\nfunc main() { println(queues == nil) }\n";
    let project = Project::new(&[("go.mod", "module depot\n\ngo 1.19\n"), ("main.go", main)]);
    let unasked = project.run(&["suggest", "--application"]);
    assert!(unasked.json["proposals"].as_array().unwrap().iter().all(|it| it["confirmedBy"] == json!([])));
    let confirmed = project.run(&["suggest", "--application", "--confirm"]);
    assert_eq!(confirmed.column("proposals", "rationale"), json!(["main.go:13: unused `spare`"]), "{confirmed:?}");
    assert_eq!(confirmed.column("proposals", "confirmedBy"), json!([["go vet"]]));
    project.assert_clean();
}

#[test]
fn rustc_confirms_and_misses_a_use_that_only_it_sees() {
    let main = "include!(concat!(\"ma\", \"de.in\"));\nfn needed() {}\nfn spare() {}\nfn main() { made() }\n";
    let project = Project::new(&[
        ("Cargo.toml", "[package]\nname = 'till'\nversion = '0.1.0'\nedition = '2021'\n"),
        (".gitignore", "target\nCargo.lock\n"),
        ("src/main.rs", main),
        ("src/made.in", "fn made() { needed() }\n"),
    ]);
    assert_eq!(project.run(&["suggest"]).json["proposals"].as_array().unwrap().len(), 2);
    let confirmed = project.run(&["suggest", "--confirm"]);
    assert_eq!(
        confirmed.column("proposals", "confirmedBy"),
        json!([["cargo check", "rustc dead_code"]]),
        "{confirmed:?}"
    );
    assert_eq!(confirmed.column("spared", "reason"), json!(["unconfirmed"]));
    project.run(&["simplify", "--yes", "--validate", "true"]).ends(0, "");
    assert_eq!(project.read("src/main.rs"), main.replace("fn spare() {}\n", ""));
}

#[test]
fn what_a_test_is_seen_to_run_stays() {
    let hooks = "def on_save():\n    return 1\n\n\ndef spare():\n    return 2\n\n\nNAME = 1\n";
    let test = "import sys\nimport unittest\n\nfrom hooks import NAME\n\n\nclass Hooks(unittest.TestCase):\n    def test_hook(self):\n        \
                vars(sys.modules['skooh'[::-1]]).get('evas_no'[::-1], print)()\n        self.assertEqual(NAME, 1)\n";
    let project = Project::new(&[("hooks.py", hooks), ("test_hooks.py", test), (".gitignore", "__pycache__\n")]);
    let run = project.run(&["simplify", "--yes", "--application", "--validate", "python3 -m unittest"]).ends(0, "");
    assert!(run.stderr.contains("unused `on_save` (the tests run it)"), "{run:?}");
    assert_eq!(project.read("hooks.py"), hooks.replace("def spare():\n    return 2\n\n\n", ""));
}

#[test]
fn check_takes_no_namesake_and_no_other_packages_alias_for_a_dangling_use() {
    let classes = "export class Cart {\n  total() {}\n}\nexport class Till {\n  total() { return 1; }\n}\n";
    let project = Project::new(&[
        ("bridge.toml", "application = true\n"),
        ("web/package.json", "{\"name\": \"web\"}\n"),
        ("web/src/main.ts", "import { Cart, Till } from '@/tools';\nconsole.log(new Cart().total(), Till);\n"),
        ("web/src/tools.ts", classes),
        ("admin/package.json", "{\"name\": \"admin\"}\n"),
        ("admin/src/tools.ts", classes),
    ]);
    let edits = [delete("admin/src/tools.ts"), replace("web/src/tools.ts", "  total() { return 1; }\n", "")];
    project.apply(&edits, &["--no-validate"]).ends(0, "");
    project.run(&["check"]).ends(0, "");
}
