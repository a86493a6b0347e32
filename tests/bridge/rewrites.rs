//! `--rewrite`, `--assume` and `--fixers`, from the command line to code that runs.

use serde_json::json;

use crate::project::{Project, replace};
use crate::runners::python_tool;

/// The marked edits must be all that happens. The program prints the same before, with the flag on, and after, without it.
/// `run` names no script, as that would count as a test.
#[track_caller]
fn removes_flag(assumption: &str, files: &[(&str, &str)], run: &str) {
    let project = Project::without_git(&[]).without_sandbox();
    files.iter().for_each(|(path, marked)| project.write(path, crate::cases::side(marked, 0)));
    let project = project.committed();
    let validate = format!("export NEW_CART=1; {run} | grep -qx 90");
    let simplified = project.run(&["simplify", "--yes", "--assume", assumption, "--validate", &validate]).ends(0, "");
    for (path, marked) in files {
        assert_eq!(project.read(path), crate::cases::side(marked, 1), "{}", simplified.stderr);
    }
    assert_eq!(project.shell(run), "90\n");
}

#[test]
fn a_call_is_removed_from_python() {
    let flags = "import os\n\n\ndef enabled(name):\n    return name.upper() in os.environ\n";
    let cart = "«import math\n\nimport flags\n\n\ndef _old_total(price):\n    return math.ceil(price)\n\n\n»def total(price):\n\
                «    is_new = flags.enabled('new_cart')\n    if is_new and→    if» price > 50:\n        # Large orders get a tenth off.\n        return price * 9 // 10\n\
                «    if not is_new:\n        return _old_total(price)\n»    return price\n";
    let run = "python3 -B -c 'import cart; print(cart.total(100))'";
    removes_flag("flags.enabled(\"new_cart\")=true", &[("flags.py", flags), ("cart.py", cart)], run);
}

#[test]
fn a_variable_is_removed_from_javascript_across_files() {
    let flags = "«export const NEW_CART = process.env.NEW_CART === \"1\";\n»export const RATE = 0.9;\n";
    let main = "import { «NEW_CART, »RATE } from \"./src/flags.mjs\";\n\n«const oldTotal = (price) => Math.ceil(price + 0.5);\n\n»\
                console.log(«NEW_CART ? »100 * RATE« : oldTotal(100)»);\n";
    let files = [
        ("src/flags.mjs", flags),
        ("main.mjs", main),
        ("bridge.toml", "whole_program = true\n"),
        ("package.json", r#"{"private": true}"#),
    ];
    removes_flag("$NEW_CART=1", &files, "node ./*.mjs");
}

#[test]
fn a_constant_is_removed_from_typescript() {
    let main = "declare const process: { env: Record<string, string> };\n«const NEW_CART: boolean = !false;\n\n\
                function oldTotal(price: number): number {\n  return Math.ceil(price + 0.5);\n}\n»\n\
                export function total(price: number): number {\n«  if (!NEW_CART) {\n    return oldTotal(price);\n  }\n»  return price * Number(process.env.RATE ?? 0.9);\n}\nconsole.log(total(100));\n";
    let tsc = crate::runners::node_packages("typescript@5.9.2").join(".bin/tsc");
    let run = format!(
        "'{}' --noUnusedLocals --skipLibCheck --lib es5,dom --outDir $OUTSIDE/out main.ts && node $OUTSIDE/out/main.js",
        tsc.display()
    );
    removes_flag("NEW_CART=true", &[("main.ts", main)], &run);
}

#[test]
fn a_variable_is_removed_from_go() {
    let main = "package main\n\nimport (\n\t\"fmt\"\n«\t\"os\"\n»)\n\n«func oldTotal(price int) int {\n\treturn price + 1\n}\n\n»func main() {\n\tprice := 100\n\
                «\tif os.Getenv(\"NEW_CART\") == \"\" {\n\t\tfmt.Println(oldTotal(price))\n\t\treturn\n\t}\n»\tfmt.Println(price * 9 / 10)\n}\n";
    removes_flag("NEW_CART=1", &[("main.go", main), ("go.mod", "module cart\n\ngo 1.12\n")], "go run .");
}

#[test]
fn a_variable_is_removed_from_rust() {
    let main = "«use std::env;\n\nfn old_total(price: u32) -> u32 {\n    price + 1\n}\n\n»fn main() {\n    let price: u32 = 100;\n    \
                let total = «if env::var(\"NEW_CART\").is_ok() { »price * 9 / 10« } else { old_total(price) }»;\n    println!(\"{total}\");\n}\n";
    removes_flag("NEW_CART=1", &[("main.rs", main)], "rustc -D warnings -o $OUTSIDE/cart main.rs && $OUTSIDE/cart");
}

#[test]
fn a_method_that_reads_a_variable_is_removed_from_java() {
    let main = "public class Cart {\n«    private static boolean isNew() {\n        return \"1\".equals(System.getenv(\"NEW_CART\"));\n    }\n\n»    \
                public static int total(int price) {\n        «if (isNew()) {\n            »return price * 9 / 10;\n«        }\n        return price + 1;\n»    }\n\n    \
                public static void main(String[] arguments) {\n        System.out.println(total(100));\n    }\n}\n";
    removes_flag("NEW_CART=1", &[("Cart.java", main)], "java -XX:TieredStopAtLevel=1 ./*.java");
}

#[test]
fn an_assumption_excuses_nothing_else() {
    let code = "import flags\n\n\ndef fee(n):\n    if flags.NEW:\n        return n * 2 if n < 9 else 0\n    return n\n";
    let project = Project::new(&[("m.py", code), ("flags.py", "NEW = True\n")]);
    let apply = |new: &str, assumption: &str| {
        let change = replace("m.py", &code[code.find("    if").unwrap()..], new);
        project.apply(&[change], &["--assume", assumption, "--validate", "true"])
    };
    assert_eq!(apply("    return n * 2\n", "flags.NEW=true").status, 1);
    assert_eq!(apply("    return n * 2 if n < 9 else 0\n", "flags.NEW=false").status, 1);
    project.assert_clean();
    apply("    return n * 2 if n < 9 else 0\n", "flags.NEW=true").ends(0, "");
    project.run(&["suggest", "--assume", "flags.NEWER=true"]).refuses("no code reads the flag");
}

const SLUG: &str =
    "def _slug(title):\n    words = title.lower().split()\n    return \"-\".join(words[:3]) + \".html\"\n\n\n";

#[test]
fn a_rewrite_waits_until_it_is_asked_for_and_a_proof_needs_no_test() {
    let [a, b] = ["a", "b"].map(|name| format!("{SLUG}def {name}(x):\n    return _slug(x)\n"));
    let project = Project::new(&[("shop/__init__.py", ""), ("shop/a.py", &a), ("shop/b.py", &b)]);
    let suggested = project.run(&["suggest"]);
    assert_eq!(suggested.column("proposals", "reason"), json!(["duplicate"]));
    assert_eq!(suggested.column("proposals", "needs"), json!([["--require-equivalence"]]));
    assert_eq!(project.run(&["simplify", "--yes", "--validate", "true"]).ends(0, "").json["kept"], 0);

    let id = suggested.json["proposals"][0]["id"].as_str().unwrap();
    let applied = project.run(&["apply", "--id", id, "--validate", "true"]).ends(0, "");
    assert_eq!(applied.column("evidence", "class"), json!(["equivalent"]));
    project.run(&["undo"]);
    let run = project.run(&["simplify", "--rewrite", "--validate", "true"]).ends(0, "");
    assert_eq!(run.json["overview"]["rewrites"][0]["name"], "duplicate");
    assert_eq!(project.read("shop/b.py"), "from shop.a import _slug\n\n\ndef b(x):\n    return _slug(x)\n");
}

#[test]
fn a_near_twin_is_no_proof() {
    let b = format!("{}def b(x):\n    return _slug(x)\n", SLUG.replace(":3", ":4"));
    let project =
        Project::new(&[("a.py", &format!("{SLUG}def a(x):\n    return _slug(x)\n")), ("b.py", &b)]).without_sandbox();
    let change = replace("b.py", &SLUG.replace(":3", ":4"), "from a import _slug\n\n\n");
    project.apply(&[change], &["--require-equivalence", "--validate", "true"]).ends(1, "SIMPLIFY_NO_EVIDENCE");
}

#[test]
fn a_linter_s_fixes_are_kept_one_function_at_a_time() {
    let code = "def sign(x):\n    if x < 0:\n        return -1\n    else:\n        return 1\n\n\n\
                def is_on(x):\n    return x == True\n\n\ndef first(rows):\n    row = rows[0]\n    return row\n\n\n\
                def last(rows: Optional[List[int]]):\n    return rows[-1]\n";
    let code = &format!("from typing import List, Optional\n\n\n{code}");
    let test = "import unittest\nimport m\n\n\nclass T(unittest.TestCase):\n    def test(self):\n        \
                self.assertEqual([m.sign(2), m.is_on(True), m.first([1])], [1, True, 1])\n";
    let rules = "lint.select = [\"E712\", \"UP\"]\n";
    let mut project = Project::new(&[("m.py", code), ("test_m.py", test), ("ruff.toml", rules)])
        .with_programs(python_tool("ruff", "ruff==0.14.0"));
    project.env.push(("BRIDGE_SEARCH_INPUTS", "10000".into()));
    let run = project.run(&["simplify", "--yes", "--fixers", "--validate", "python3 -B -m unittest -q"]).ends(0, "");
    assert_eq!(
        json!([run.json["kept"], run.json["rejectedBy"]]),
        json!([2, {"SIMPLIFY_CHANGES_BEHAVIOUR": 1}]),
        "{run:?}"
    );
    let wanted = code.replace("    else:\n    ", "").replace("row = rows[0]\n    return row", "return rows[0]");
    assert_eq!(project.read("m.py"), wanted);
}

#[test]
fn near_copies_in_two_files_become_one_helper() {
    let file = |name: &str| {
        format!(
            "def sorted_{name}(rows):\n    found = []\n    for row in rows:\n        if row['kind'] == '{name}':\n            \
             found.append(row['id'])\n    found.sort()\n    found.reverse()\n    found.append(len(rows))\n    return found\n"
        )
    };
    let test = "import unittest\nfrom shop import teams, users\n\n\nclass T(unittest.TestCase):\n    def test(self):\n        \
                rows = [{'kind': 'users', 'id': 7}, {'kind': 'teams', 'id': 8}]\n        \
                self.assertEqual([users.sorted_users(rows), teams.sorted_teams(rows)], [[7, 2], [8, 2]])\n";
    let (users, teams) = (file("users"), file("teams"));
    let project = Project::new(&[
        ("shop/__init__.py", ""),
        ("shop/users.py", &users),
        ("shop/teams.py", &teams),
        ("test_m.py", test),
    ]);
    let run = project.run(&["simplify", "--yes", "--rewrite", "--validate", "python3 -B -m unittest -q"]).ends(0, "");
    let wanted = "from shop.teams import _sorted\n\n\ndef sorted_users(rows):\n    return _sorted(rows, 'users')\n";
    assert_eq!(project.read("shop/users.py"), wanted, "{run:?}");
}
