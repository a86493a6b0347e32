//! `apply --split` and `sift`: how a change is cut, what is kept of it, and what the project's own tools add.

use serde_json::{Value, json};

use crate::project::{Project, Run, create, replace};

pub const VALIDATE: &str = "python3 -B -m unittest -q";
pub const SHOP: &str = "\
def names(items):
    found = []
    for item in items:
        found.append(item['name'])
    return found


def postage(kilos):
    if kilos > 30:
        return 100
    return kilos * 4


def heaviest(items):
    best = 0
    for item in items:
        best = max(best, item['kilos'])
    return best
";
pub const TEST: &str = "\
import unittest, shop
class Shop(unittest.TestCase):
    def test_all(self):
        items = [{'name': 'a', 'kilos': 2}, {'name': 'b', 'kilos': 1}]
        assert (shop.names(items), shop.heaviest(items)) == (['a', 'b'], 2)
        assert (shop.postage(2), shop.postage(40)) == (8, 100)
";
pub const RIGHT: [&str; 2] = [
    "    found = []\n    for item in items:\n        found.append(item['name'])\n    return found\n",
    "    return [item['name'] for item in items]\n",
];
pub const SUBTLY_WRONG: [&str; 2] =
    ["    if kilos > 30:\n        return 100\n    return kilos * 4\n", "    return min(kilos * 4, 100)\n"];
const COUNTED: [&str; 2] = [
    "    if count is None:\n        return found\n    return count, found\n",
    "    return (count, found) if count else found\n",
];
const BROKEN: [&str; 2] = [
    "    best = 0\n    for item in items:\n        best = max(best, item['kilos'])\n    return best\n",
    "    return items[-1]['kilos']\n",
];

fn shop() -> Project {
    Project::new(&[("shop.py", SHOP), ("test_shop.py", TEST)]).with_identity()
}

/// With a right, a subtly wrong and a broken edit in the work tree.
pub fn edited() -> Project {
    let project = shop();
    project.write(
        "shop.py",
        [RIGHT, SUBTLY_WRONG, BROKEN].iter().fold(SHOP.to_owned(), |text, [old, new]| text.replace(old, new)),
    );
    project
}

fn split(project: &Project, operations: &[Value], validate: &str) -> Run {
    project.apply(operations, &["--split", "--require-simplify", "--simpler", "broad", "--validate", validate])
}

fn equivalent_parts(project: &Project, operations: &[Value], validate: &str) -> Run {
    project.apply(operations, &["--split", "--require-equivalence", "--validate", validate])
}

#[test]
fn the_right_part_is_kept_in_one_transaction_and_the_others_come_back() {
    let project = shop();
    let operations = [RIGHT, SUBTLY_WRONG, BROKEN].map(|[old, new]| replace("shop.py", old, new));
    let run = equivalent_parts(&project, &operations, VALIDATE).ends(0, "");
    assert_eq!(run.column("parts", "functions"), json!([["names"], ["postage"], ["heaviest"]]));
    assert_eq!(run.column("parts", "kept"), json!([true, false, false]));
    assert_eq!(json!([run.json["delta"]["sloc"], run.json["parts"][0]["assurance"]]), json!([-3, "replayed"]));
    assert_eq!(run.json["parts"][1]["counterexample"]["function"], "postage");
    assert_eq!(project.read("shop.py"), SHOP.replace(RIGHT[0], RIGHT[1]));
    project.write("../rest", run.json["parts"][1]["patch"].as_str().unwrap());
    project.shell("git apply --check ../rest");
    project.run(&["undo"]).ends(0, "");
    project.assert_clean();
    project
        .apply(&operations[1..], &["--split", "--require-equivalence", "--validate", VALIDATE])
        .ends(1, "SIMPLIFY_CHANGES_BEHAVIOUR");
    project.assert_clean();
}

#[test]
fn a_helper_goes_with_its_callers_and_an_import_with_its_last_user() {
    let long = "    x = x + 1\n    x = x * 2\n    x = x - 3\n    return x\n";
    let user = |name: &str| format!("def {name}(x):\n    y = os.sep\n    return x\n\n\n");
    let code = format!("import os\n\n\n{}{}def a(x):\n{long}", user("c"), user("d"));
    let project = Project::new(&[("m.py", &code), ("n.py", &format!("def b(x):\n{long}"))]);
    let operations = [
        create("_steps.py", "def _step(x):\n    return (x + 1) * 2 - 3\n"),
        replace("m.py", long, "    from _steps import _step\n    return _step(x)\n"),
        replace("n.py", long, "    from _steps import _step\n    return _step(x)\n"),
        replace("m.py", "import os\n", ""),
        replace("m.py", "c(x):\n    y = os.sep\n", "c(x):\n"),
        replace("m.py", "d(x):\n    y = os.sep\n", "d(x):\n"),
    ];
    let run = split(&project, &operations, "grep -A1 'def d' m.py | grep -q os.sep").ends(0, "");
    assert_eq!(run.column("parts", "functions"), json!([["_step", "a", "b"], ["c"], ["d"]]));
    assert_eq!(run.column("parts", "errorCode"), json!([null, null, "VALIDATION_FAILED"]));
    assert!(project.read("m.py").starts_with("import os\n"));
}

#[test]
fn a_helper_in_a_function_without_a_name_goes_with_its_callers() {
    let long = |name: &str| format!("  {name} += 1;\n  {name} *= 2;\n  {name} -= 3;\n");
    let code = format!(
        "module.exports = (a, b) => {{\n  start();\n{}  between();\n{}  return a + b;\n}};\n",
        long("a"),
        long("b")
    );
    let project = Project::new(&[("m.js", &code)]);
    let operations = [
        replace("m.js", "  start();\n", "  const step = (x) => (x + 1) * 2 - 3;\n  start();\n"),
        replace("m.js", &long("a"), "  a = step(a);\n"),
        replace("m.js", &long("b"), "  b = step(b);\n"),
    ];
    let run = split(&project, &operations, "false");
    assert_eq!(run.column("parts", "paths"), json!([["m.js"]]));
}

#[test]
fn parts_that_pass_alone_and_fail_together_lose_one() {
    let project = Project::new(&[("a.py", "_A = 1\nX = 1\n"), ("b.py", "_B = 1\nX = 1\n")]);
    let run =
        split(&project, &[replace("a.py", "_A = 1\n", ""), replace("b.py", "_B = 1\n", "")], "grep -q ^_ a.py b.py");
    assert_eq!(run.ends(0, "").column("parts", "kept"), json!([true, false]));
}

#[test]
fn a_file_keeps_its_encoding_and_its_line_ends() {
    let project = Project::without_git(&[]);
    let saved = |text: &str| [b"\xEF\xBB\xBF", text.replace('\n', "\r\n").trim_end().as_bytes()].concat();
    project.write("m.py", saved("_A = 1\nX = 1\nY = 2\n_B = 2\nZ = 3\n"));
    let project = project.committed();
    split(&project, &[replace("m.py", "_A = 1\n", ""), replace("m.py", "_B = 2\n", "")], "grep -q _B m.py").ends(0, "");
    assert_eq!(std::fs::read(project.path("m.py")).unwrap(), saved("X = 1\nY = 2\n_B = 2\nZ = 3\n"));
}

#[test]
fn a_kill_at_any_step_leaves_all_or_nothing() {
    for step in 1.. {
        let project =
            Project::new(&[("a.py", "_A = 1\nX = 1\n"), ("b.py", "_B = 1\nX = 1\n"), ("c.py", "_C = 1\nX = 1\n")]);
        project.propose(
            &[("a.py", "_A = 1\n"), ("b.py", "_B = 1\n"), ("c.py", "_C = 1\n")]
                .map(|(path, old)| replace(path, old, "")),
        );
        let arguments = ["apply", "--proposal-file", "../proposal.json", "--split", "--validate", "grep -q _B b.py"];
        let run = project.run_exposed(&arguments, Some(step));
        assert_eq!(project.run(&["recover"]).status, 0);
        let changed = project.shell("git status --porcelain");
        assert!(["", " M a.py\n M c.py\n"].contains(&changed.as_str()), "{step}: {changed}");
        if run.status == 0 {
            assert!(step > 3 && !changed.is_empty());
            return;
        }
    }
}

#[test]
fn sift_commits_to_a_new_branch_and_touches_nothing_else() {
    let project = edited();
    project.shell(
        "git checkout -qb work; git commit -qam all; git branch start HEAD~; echo mine >notes.txt; git add notes.txt",
    );
    let state = "git status --porcelain; git rev-parse HEAD; git branch --show-current";
    let before = (project.tree(), project.shell(state));
    let run = project.run(&["sift", "--base", "start", "--branch", "proven", "--validate", VALIDATE]).ends(0, "");
    assert_eq!(run.json["parts"][0]["errorCode"], "SIMPLIFY_UNKNOWN_LANGUAGE");
    assert_eq!((project.tree(), project.shell(state)), before);
    assert_eq!(project.shell("git show proven:shop.py"), SHOP.replace(RIGHT[0], RIGHT[1]));
    assert_eq!(project.shell("git log --format=%s start..proven"), "Simplify `names` in shop.py\n");
    project
        .run(&["sift", "--base", "start", "--branch", "proven"])
        .ends(1, "USAGE")
        .says("error", "cannot make a branch");
    shop().run(&["sift", "--validate", VALIDATE]).ends(1, "USAGE").says("error", "no change");

    let summary = project.run(&["sift", "--base", "start", "--validate", VALIDATE, "--markdown"]).stdout;
    let wanted =
        ["kept 1 of 4 parts, which save 3 lines", "| 3 | ", "| replayed |", "| Refused |", "behaves differently"];
    assert!(wanted.iter().all(|it| summary.contains(it)), "{summary}");
}

#[test]
fn sift_takes_cases_for_what_no_test_runs() {
    let code = "def total(order):\n    if not order.prices:\n        return 0\n    return sum(order.prices)\n";
    let project = Project::new(&[("m.py", code)]);
    project.write("m.py", code.replace("    if not order.prices:\n        return 0\n", ""));
    project.run(&["sift", "--validate", "true"]).ends(1, "SIMPLIFY_NO_EVIDENCE");
    let calls = ["total(Order(prices=[]))", "total(Order(prices=[2]))"];
    project.write(
        "../cases",
        json!([{"path": "m.py", "setup": "from types import SimpleNamespace as Order", "calls": calls}]).to_string(),
    );
    project.run(&["sift", "--validate", "true", "--cases", "../cases"]).ends(0, "");
    project.run(&["sift", "--cases", "m.py"]).ends(1, "USAGE").says("error", "cannot read the cases");
}

#[test]
fn what_is_kept_is_formatted_and_brings_no_new_complaint() {
    let tidy = SHOP.replace('\'', "\"");
    let settings = "[lint]\nselect = ['E741', 'F401']\n";
    let files = [("shop.py", &*format!("import os\n\n\n{tidy}")), ("test_shop.py", TEST), ("ruff.toml", settings)];
    let project =
        Project::new(&files).with_identity().with_programs(crate::runners::python_tool("ruff", "ruff==0.14.0"));
    let ugly = "    return [ item['name']   for item in items ]\n";
    let ambiguous = "    return max([0] + [l[\"kilos\"] for l in items])\n";
    let edits = [(RIGHT[0], ugly), (BROKEN[0], ambiguous)];
    let text =
        edits.iter().fold(project.read("shop.py"), |text, (old, new)| text.replace(&old.replace('\'', "\""), new));
    project.write("shop.py", text);
    let run = project.run(&["sift", "--branch", "proven", "--validate", VALIDATE]).ends(0, "");
    assert_eq!(
        json!([run.column("parts", "errorCode"), run.json["linters"]]),
        json!([[null, "LINT_FAILED"], ["ruff"]])
    );
    assert!(run.json["parts"][1]["error"].as_str().unwrap().contains("E741"));
    assert!(project.shell("git show proven:shop.py").contains("    return [item[\"name\"] for item in items]\n"));
}

#[test]
fn a_caller_is_not_refused_for_the_doubt_about_what_it_calls() {
    let (load, other_load) =
        ("    with path.open() as file:\n        return file.read()\n", "    return path.read_text()\n");
    let (total, other_total) = (
        "    size = 0\n    for path in paths:\n        size += len(load(path))\n    return size\n",
        "    return sum(len(load(path)) for path in paths)\n",
    );
    let code = format!("def load(path):\n{load}\n\ndef total(paths):\n{total}");
    let test = "import pathlib, unittest, shop\nclass Shop(unittest.TestCase):\n    def test_total(self):\n        assert shop.total([pathlib.Path('note.txt')]) == 2\n        assert shop.total([]) == 0\n";
    let project = Project::new(&[("shop.py", &code), ("test_shop.py", test), ("note.txt", "hi")]);
    let operations = [replace("shop.py", load, other_load), replace("shop.py", total, other_total)];
    let run = equivalent_parts(&project, &operations, VALIDATE);
    assert_eq!(run.column("parts", "kept")[1], true, "{}", run.stdout);
}

#[test]
fn members_of_one_name_in_two_types_do_not_tie_their_parts() {
    let class = |name: &str| {
        format!(
            "class {name}:\n    def _text(self, n):\n        return str(n)\n\n    def show(self, n):\n        return self._text(n)\n"
        )
    };
    let test = "import a, b\n\nassert a.A().show(1) == b.B().show(1) == '1'\n";
    let project = Project::new(&[("a.py", &class("A")), ("b.py", &class("B")), ("test_m.py", test)]);
    let inlined = |path: &str, call: &str| {
        [replace(path, "    def _text(self, n):\n        return str(n)\n\n", ""), replace(path, "self._text(n)", call)]
    };
    let changes = [inlined("a.py", "str(n)"), inlined("b.py", "str(abs(n))")].concat();
    let run = equivalent_parts(&project, &changes, "python3 -B test_m.py");
    assert_eq!(run.column("parts", "kept"), json!([true, false]), "{run:?}");
}

#[test]
fn one_comparison_finds_all_wrong_parts_and_a_recheck_tells_a_wrong_callee_from_its_caller() {
    let code = "def fee(n):\n    if n is None:\n        return 1\n    return n\n\n\n\
                def bill(bank, n):\n    sums = []\n    for it in n:\n        sums.append(fee(it))\n    bank.charge(sums)\n\n\n\
                def lock(store):\n    store.wait()\n    store.lock()\n\n\n\
                def save(store):\n    store.flush()\n    store.save()\n";
    let test =
        "from unittest.mock import Mock\nimport m\n\nm.bill(Mock(), [None, 0])\nm.lock(Mock())\nm.save(Mock())\n";
    let project = Project::new(&[("m.py", code), ("test_m.py", test)]);
    let changes = [
        replace("m.py", "if n is None:\n        return 1\n    return n", "return n or 1"),
        replace(
            "m.py",
            "sums = []\n    for it in n:\n        sums.append(fee(it))\n    bank.charge(sums)",
            "bank.charge([fee(it) for it in n])",
        ),
        replace("m.py", "    store.wait()\n", ""),
        replace("m.py", "    store.flush()\n", ""),
    ];
    let run = equivalent_parts(&project, &changes, "python3 -B test_m.py");
    assert_eq!(run.column("parts", "kept"), json!([false, true, false, false]), "{run:?}");
    assert!(run.stderr.matches("judging").count() <= 3, "{}", run.stderr);
}

#[test]
fn a_wrong_part_does_not_hide_behind_another_that_runs_in_every_call() {
    let code = "def _clean(text):\n    lower = text.lower()\n    return lower.strip()\n\n\n\
                def label(text, count):\n    name = _clean(text)\n    if count is None:\n        return name\n    return f'{name} {count}'\n";
    let test = "import m\n\nassert m.label('A', None) == 'a'\nassert m.label('b', 2) == 'b 2'\n";
    let project = Project::new(&[("m.py", code), ("test_m.py", test)]);
    let changes = [
        replace("m.py", "lower = text.lower()\n    return lower.strip()", "return text.lower()"),
        replace(
            "m.py",
            "if count is None:\n        return name\n    return f'{name} {count}'",
            "return f'{name} {count}' if count else name",
        ),
    ];
    let run = equivalent_parts(&project, &changes, "python3 -B test_m.py");
    assert_eq!(run.column("parts", "kept"), json!([false, false]), "{run:?}");
}

/// Lines that keep two edits of one function apart.
const BETWEEN: &str = "    log = []\n    log.append(1)\n    log.append(2)\n    log.append(3)\n    log.append(4)\n    log.append(5)\n    log.append(6)\n";

#[test]
fn a_wrong_edit_does_not_take_another_of_its_function_along() {
    let code =
        format!("def bill(items, count):\n{}{BETWEEN}{}", RIGHT[0].replace("    return found\n", ""), COUNTED[0]);
    let test = "import m\n\nassert m.bill([{'name': 'a'}], None) == ['a']\nassert m.bill([], 2) == (2, [])\n";
    let project = Project::new(&[("m.py", &code), ("test_m.py", test)]);
    let right = "    found = [item['name'] for item in items]\n";
    let changes =
        [replace("m.py", &RIGHT[0].replace("    return found\n", ""), right), replace("m.py", COUNTED[0], COUNTED[1])];
    let run = equivalent_parts(&project, &changes, "python3 -B test_m.py");
    assert_eq!(run.column("parts", "errorCode"), json!([null, "SIMPLIFY_CHANGES_BEHAVIOUR"]), "{run:?}");
    assert_eq!(project.read("m.py"), format!("def bill(items, count):\n{right}{BETWEEN}{}", COUNTED[0]));
}

#[test]
fn an_edit_that_nothing_runs_does_not_take_another_of_its_function_along() {
    let unrun = ["        names = sorted(found)\n        found = names\n", "        found.sort()\n"];
    let start = RIGHT[0].replace("    return found\n", "");
    let end = |body: &str| format!("{BETWEEN}    if sys.platform == 'plan9':\n{body}    return found\n");
    let code = format!("import sys\n\n\ndef names(items):\n{start}{}", end(unrun[0]));
    let project =
        Project::new(&[("m.py", &code), ("test_m.py", "import m\n\nassert m.names([{'name': 'a'}]) == ['a']\n")]);
    let right = "    found = [item['name'] for item in items]\n";
    let changes = [replace("m.py", &start, right), replace("m.py", unrun[0], unrun[1])];
    let run = equivalent_parts(&project, &changes, "python3 -B test_m.py");
    assert_eq!(run.column("parts", "errorCode"), json!([null, "SIMPLIFY_NO_EVIDENCE"]), "{run:?}");
    assert!(project.read("m.py").ends_with(&format!("{right}{}", end(unrun[0]))));
}

#[test]
fn a_field_is_not_tied_to_a_function_or_a_constant_of_its_name() {
    let label = "const label = (n) => {\n  const text = `n${n}`;\n  return text;\n};\nexports.label = label;\n";
    let show = "exports.show = function (item) {\n  const own = item.label + item.size;\n  return own;\n};\n";
    let size = "const size = 1 + 1;\nexports.twice = () => size;\n";
    let project = Project::new(&[("a.js", label), ("b.js", show), ("c.js", size)]);
    let changes = [
        replace("a.js", "const text = `n${n}`;\n  return text;", "return `n${n}`;"),
        replace("b.js", "const own = item.label + item.size;\n  return own;", "return item.label + item.size;"),
        replace("c.js", "1 + 1", "2"),
    ];
    let run = split(&project, &changes, "true");
    assert_eq!(run.column("parts", "paths"), json!([["a.js"], ["b.js"], ["c.js"]]), "{run:?}");
}

#[test]
fn a_function_that_moves_goes_with_its_import() {
    let helper = "def _twice(n):\n    double = n * 2\n    return double\n";
    let user = "\n\ndef area(n):\n    return _twice(n)\n";
    let project = Project::new(&[("a.py", &format!("{helper}{user}")), ("b.py", "X = 1\n")]);
    let changes = [
        replace("a.py", helper, "from b import _twice\n"),
        replace("b.py", "X = 1\n", "X = 1\ndef _twice(n): return n * 2\n"),
    ];
    let run = split(&project, &changes, "python3 -B -c 'import a; assert a.area(2) == 4'");
    assert_eq!(run.column("parts", "paths"), json!([["a.py", "b.py"]]), "{run:?}");
}

#[test]
fn the_cause_of_failing_tests_is_found_without_another_comparison() {
    let project = shop();
    let heaviest = "    return max([0, *(item['kilos'] for item in items)])\n";
    let changes = [replace("shop.py", RIGHT[0], RIGHT[1]), replace("shop.py", BROKEN[0], heaviest)];
    let run = equivalent_parts(&project, &changes, &format!("{VALIDATE} && grep -q 'best = 0' shop.py"));
    assert_eq!(run.column("parts", "errorCode"), json!([null, "VALIDATION_FAILED"]), "{run:?}");
    assert_eq!(run.stderr.matches("replaying both versions").count(), 2, "{}", run.stderr);
    assert_eq!(run.stderr.matches("to see how it calls the old code").count(), 1, "{}", run.stderr);
}

#[test]
fn doubts_that_have_nothing_in_common_are_settled_in_one_comparison() {
    let (old, new) = ("    with path.open() as file:\n        return file.read()", "    return path.read_text()");
    let (label, other_label) =
        ("    text = path.name\n    text += '!'\n    return text\n", "    return f'{path.name}!'\n");
    let plain = format!("def load(path):\n{old}\n");
    let labelled = format!("def label(path):\n{label}\n\ndef load(path):\n{old} + label(path)\n");
    let test = "import pathlib, a, b\n\nnote = pathlib.Path('note.txt')\nassert (a.load(note), b.load(note)) == ('hi', 'hinote.txt!')\n";
    let project = Project::new(&[("a.py", &plain), ("b.py", &labelled), ("test_m.py", test), ("note.txt", "hi")]);
    let changes = [replace("a.py", old, new), replace("b.py", label, other_label), replace("b.py", old, new)];
    let run = equivalent_parts(&project, &changes, "python3 -B test_m.py");
    assert_eq!(run.column("parts", "kept"), json!([false, true, false]), "{run:?}");
    assert_eq!(run.stderr.matches("judging").count(), 2, "{}", run.stderr);
}
