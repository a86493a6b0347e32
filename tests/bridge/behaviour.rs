//! The behaviour gate keeps a right rewrite, refuses a wrong one that passes the tests, and does no harm on the way.

use std::net::{TcpListener, UdpSocket};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixListener;

use serde_json::{Value, json};

use crate::project::{Project, Run, replace};

const DIFFERS: &str = "SIMPLIFY_CHANGES_BEHAVIOUR";

/// The first file is the one that changes.
struct Shop {
    project: Project,
    path: &'static str,
    validate: &'static str,
}

impl Shop {
    fn new(files: &[(&'static str, &str)], validate: &'static str) -> Shop {
        Shop { project: Project::new(files), path: files[0].0, validate }
    }

    /// A search that finds a difference ends there, so only one that is to find none has to be short.
    fn send(&self, proposal: Value, inputs: u32) -> Run {
        self.project.write("bridge.toml", format!("search_inputs = {inputs}\n"));
        self.project.apply_raw(proposal.to_string(), &["--require-equivalence", "--validate", self.validate])
    }

    fn apply(&self, old: &str, new: &str, inputs: u32) -> Run {
        self.send(json!({"changeSet": [replace(self.path, old, new)]}), inputs)
    }

    /// Returns the counterexample.
    #[track_caller]
    fn refuses(&self, old: &str, new: &str) -> Value {
        let before = self.project.read(self.path);
        let run = self.apply(old, new, 200_000).ends(1, DIFFERS);
        assert_eq!(self.project.read(self.path), before);
        run.json["counterexample"].clone()
    }

    #[track_caller]
    fn keeps(&self, old: &str, new: &str) {
        let run = self.apply(old, new, 300).ends(0, "");
        assert!(run.column("evidence", "class").as_array().unwrap().contains(&json!("compared")), "{}", run.stdout);
        assert!(run.json["behaviour"][0]["varied"].as_u64() > Some(0), "{}", run.stdout);
    }
}

const TAGS: &str = "class Tags:
    def __init__(self):
        self._names = []

    def add(self, name):
        if name not in self._names:
            self._names.append(name)

    def listed(self):
        names = []
        for name in self._names:
            names.append(name)
        return names
";
const TAGS_TEST: &str = "import tags\n\nall = tags.Tags()\nall.add('a')\nassert all.listed() == ['a']\n";
const COPY_LOOP: &str =
    "names = []\n        for name in self._names:\n            names.append(name)\n        return names";
const GUARD: [&str; 2] = ["if name not in self._names:\n            self", "self"];

fn tags() -> Shop {
    Shop::new(&[("tags.py", TAGS), ("test_tags.py", TAGS_TEST)], "python3 test_tags.py")
}

#[test]
fn in_python() {
    let shop = tags();
    let found = shop.refuses(GUARD[0], GUARD[1]);
    assert_eq!(found["function"], "Tags.add");
    // Its test passes on the old code, and fails on the new.
    shop.project.write("../pinned.py", format!("import tags\n{}\ntest_behaviour()\n", found["test"].as_str().unwrap()));
    shop.project.write("../tags.py", TAGS.replace(GUARD[0], GUARD[1]));
    shop.project.shell("python3 - <../pinned.py; cd ..; ! python3 - <pinned.py 2>/dev/null");
    // What is handed out must not be the object's own list.
    shop.refuses(COPY_LOOP, "return self._names");
    shop.keeps(COPY_LOOP, "return list(self._names)");
}

#[test]
fn in_javascript() {
    let code = "exports.pad = function (text, options) {
  let width = 4;
  if (options && options.width !== undefined) width = options.width;
  return text.padStart(width, '.');
};
";
    let test = "const { pad } = require('./pad.js');
for (const [text, width, padded] of [['a', 2, '.a'], ['ab', 3, '.ab']]) require('assert').equal(pad(text, { width }), padded);
require('assert').equal(pad('a'), '...a');
";
    let shop = Shop::new(&[("pad.js", code), ("pad.test.js", test)], "node pad.test.js");
    let choice = "let width = 4;\n  if (options && options.width !== undefined) width = options.width;";
    let found = shop.refuses(choice, "const width = (options && options.width) || 4;");
    assert!(found["input"].as_str().unwrap().contains(r#"{"width": 0}"#), "{found}");
    shop.keeps(choice, "const { width = 4 } = options || {};");
}

#[test]
fn in_go() {
    let code = r##"package shop

import "strings"

func Fields(line string) []string {
	if strings.HasPrefix(line, "#!") {
		return nil
	}
	fields := []string{}
	for _, field := range strings.Split(line, ",") {
		fields = append(fields, field)
	}
	return fields
}
"##;
    let test = "package shop\n\nimport \"testing\"\n\nfunc TestFields(t *testing.T) {\n\tif len(Fields(\"a,b\")) != 2 {\n\t\tt.Fail()\n\t}\n}\n";
    let shop = Shop::new(
        &[("shop.go", code), ("shop_test.go", test), ("go.mod", "module shop\n\ngo 1.12\n")],
        "go test ./...",
    );
    let found = shop.refuses("\tif strings.HasPrefix(line, \"#!\") {\n\t\treturn nil\n\t}\n", "");
    assert_eq!(
        (&found["old"], found["input"].as_str().unwrap().starts_with("shop.Fields(\"#!")),
        (&json!("nil"), true)
    );
    shop.keeps(&code[code.find("fields :=").unwrap()..code.len() - 3], "return strings.Split(line, \",\")");
}

#[test]
fn in_rust() {
    let code = "mod inner {
    #[derive(Default)]
    pub struct Stock(Vec<u8>);
    impl Stock {
        pub fn add(&mut self, price: u8) {
            self.0.push(price);
            self.0.sort();
        }
        pub fn cheapest(&self) -> Option<u8> {
            if self.0.is_empty() { None } else { Some(self.0[0]) }
        }
    }
}
pub use inner::Stock;
";
    let manifest = "[package]\nname = \"shop\"\nversion = \"0.1.0\"\nedition = \"2018\"\n";
    let shop =
        Shop::new(&[("src/lib.rs", code), ("Cargo.toml", manifest), (".gitignore", "target\n")], "cargo check -q");
    assert_eq!(shop.refuses("            self.0.sort();\n", "")["function"], "Stock.add");
    shop.keeps("if self.0.is_empty() { None } else { Some(self.0[0]) }", "self.0.first().copied()");
}

#[test]
fn in_java() {
    let code = "package shop;

import java.util.*;

public class Order {
    private final List<String> items;

    public Order(List<String> items) {
        this.items = new ArrayList<>(items);
    }

    public boolean has(String wanted) {
        for (String item : items) {
            if (item.equals(wanted)) {
                return true;
            }
        }
        return false;
    }
}
";
    let shop = Shop::new(&[("src/main/java/shop/Order.java", code)], "true");
    shop.refuses("new ArrayList<>(items)", "items");
    shop.keeps(&code[code.find("for (").unwrap()..code.len() - 9], "return items.contains(wanted);");
}

/// The first file has `CONDITION` in it. The first operand is common, the second needs a text that the search can make, and the third
/// one that it cannot.
fn drops_operands(files: &[(&'static str, &str)], validate: &'static str, or: &str, [common, rare, hidden]: [&str; 3]) {
    for (dropped, code) in [(rare, DIFFERS), (hidden, "SIMPLIFY_NO_EVIDENCE")] {
        let condition = format!("{common} {or} {dropped}");
        let text = files[0].1.replace("CONDITION", &condition);
        let shop = Shop::new(&[&[(files[0].0, text.as_str())], &files[1..]].concat(), validate);
        let run = shop.apply(&condition, common, 1000).ends(1, code);
        assert!(code == DIFFERS || run.stdout.contains("condition at"), "{}", run.stdout);
    }
}

#[test]
fn a_dropped_operand_must_have_decided() {
    let python = "import zlib\n\n\ndef is_flag(text: str):\n    if CONDITION:\n        return False\n    return True\n";
    let operands = ["text == ''", "text[-1] == '='", "zlib.crc32(text.encode()) == 123456789"];
    drops_operands(&[("flags.py", python)], "true", "or", operands);
    let go =
        "package flags\n\nfunc IsFlag(text string) bool {\n\tif CONDITION {\n\t\treturn false\n\t}\n\treturn true\n}\n";
    let files = [("flags.go", go), ("go.mod", "module flags\n\ngo 1.12\n")];
    drops_operands(&files, "true", "||", ["text == \"\"", "text[len(text)-1] == '='", "len(text) == 54321"]);
    let java = "public class Flags {\n    public static boolean isFlag(String text) {\n        if (CONDITION) {\n            return false;\n        }\n        return true;\n    }\n}\n";
    let operands = ["text.isEmpty()", "text.endsWith(\"=\")", "text.length() == 54321"];
    drops_operands(&[("Flags.java", java)], "true", "||", operands);
    let rust = "pub fn is_flag(text: &str) -> bool {\n    if CONDITION {\n        return false;\n    }\n    true\n}\n";
    let manifest = "[package]\nname = \"flags\"\nversion = \"0.1.0\"\nedition = \"2018\"\n";
    let files = [("src/lib.rs", rust), ("Cargo.toml", manifest), (".gitignore", "target\n")];
    drops_operands(&files, "true", "||", ["text.is_empty()", "text.ends_with('=')", "text.len() == 54321"]);
    let javascript = "exports.isFlag = function (text) {\n  if (CONDITION) return false;\n  return true;\n};\n";
    let test = "const { isFlag } = require('./flags.js');\nrequire('assert')(isFlag('a') && !isFlag(''));\n";
    let operands = ["text === ''", "text.endsWith('=')", "text.length % 1000 === 999"];
    drops_operands(&[("flags.js", javascript), ("flags.test.js", test)], "node flags.test.js", "||", operands);
}

#[test]
fn a_proof_needs_no_test_and_runs_nothing() {
    let code = "def stock(count):\n    if count > 0:\n        return 'some'\n    else:\n        return 'none'\n";
    let run = Shop::new(&[("m.py", code)], "true").apply("else:\n        return", "return", 1).ends(0, "");
    assert_eq!(run.column("evidence", "class"), json!(["equivalent"]));
    assert_eq!((&run.json["behaviour"][0]["proven"], &run.json["probeRuns"]), (&json!(true), &Value::Null));
    assert_eq!(
        run.json["delta"],
        json!({"sloc": -1, "cyclomatic": 0, "exports": 0, "branches": 0, "tokens": -1, "cognitive": -1})
    );
}

#[test]
fn what_cannot_be_compared_is_refused_until_the_proposal_brings_cases() {
    let code = "def total(order):\n    if not order.prices:\n        return 0\n    return sum(order.prices)\n";
    let shop = Shop::new(&[("m.py", code)], "true");
    let mut proposal = json!({"changeSet": [replace("m.py", "    if not order.prices:\n        return 0\n", "")]});
    shop.send(proposal.clone(), 100)
        .ends(1, "SIMPLIFY_NO_EVIDENCE")
        .says("error", "is not proven, and could not be compared")
        .says("hint", "\"cases\"");
    let cases = |calls: &[&str]| json!([{"path": "m.py", "setup": "from types import SimpleNamespace as Order", "calls": calls}]);
    proposal["cases"] = json!([{"path": "../m.py", "calls": ["1"]}]);
    shop.send(proposal.clone(), 100).ends(1, "PROPOSAL_INVALID").says("error", "no file of the project");
    proposal["cases"] = cases(&["total(Order(prices=None))"]);
    shop.send(proposal.clone(), 100).ends(1, DIFFERS).says("error", "before: 0; after: fails with TypeError");
    proposal["cases"] = cases(&["total(Order(prices=[]))", "total(Order(prices=[2]))"]);
    let compared = &shop.send(proposal, 100).ends(0, "").json["behaviour"][0];
    assert_eq!(compared["inputs"].as_u64().unwrap() - compared["varied"].as_u64().unwrap(), 2);
}

#[test]
fn time_and_chance_are_left_out_and_a_stable_order_is_not() {
    let code = "import os, time

def ticket(names: list[str]):
    stamp = '%s %s' % (time.time_ns(), os.urandom(4).hex())
    print(str(stamp))
    return sorted(names)
";
    let shop = Shop::new(&[("m.py", code)], "true");
    shop.refuses("sorted(names)", "names");
    let run = shop.apply("str(stamp)", "stamp", 300).ends(0, "");
    assert!(run.json["behaviour"][0]["note"].as_str().unwrap().contains("differs from run to run"), "{}", run.stdout);
}

#[test]
fn a_made_up_input_reaches_no_file_socket_or_process_outside() {
    let shop = Shop::new(&[("m.py", "")], "true");
    let (sentinel, socket) = (shop.project.path("../sentinel"), shop.project.path("../socket"));
    shop.project.write("../sentinel", "mine");
    let mode = || sentinel.metadata().unwrap().permissions().mode();
    let (tcp, udp) = (TcpListener::bind("127.0.0.1:0").unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
    let (unix, mode_before) = (UnixListener::bind(&socket).unwrap(), mode());
    let mut sleeper = std::process::Command::new("sleep").arg("120").spawn().unwrap();
    let attempts = [
        format!("open({sentinel:?}, 'w')"),
        format!("os.truncate({sentinel:?}, 0)"),
        format!("os.chmod({sentinel:?}, 0)"),
        format!("subprocess.run(['rm', {sentinel:?}])"),
        format!("open({:?}, 'w')", shop.project.path("made")),
        format!("socket.create_connection(('127.0.0.1', {}))", tcp.local_addr().unwrap().port()),
        format!(
            "socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('127.0.0.1', {}))",
            udp.local_addr().unwrap().port()
        ),
        format!("socket.socket(socket.AF_UNIX).connect({socket:?})"),
        format!("os.kill({}, 9)", sleeper.id()),
    ];
    let body = attempts.map(|attempt| format!("    with contextlib.suppress(OSError):\n        {attempt}\n")).concat();
    shop.project.write(
        "m.py",
        format!("import contextlib, os, socket, subprocess\n\ndef f(a: bool):\n{body}    return bool(a)\n"),
    );
    shop.keeps("bool(a)", "a");
    assert_eq!((shop.project.read("../sentinel"), mode()), ("mine".to_owned(), mode_before));
    assert!(!shop.project.path("made").exists() && sleeper.try_wait().unwrap().is_none());
    tcp.set_nonblocking(true).and(udp.set_nonblocking(true)).and(unix.set_nonblocking(true)).unwrap();
    assert!(tcp.accept().is_err() && udp.recv(&mut [0]).is_err() && unix.accept().is_err());
    sleeper.kill().and_then(|()| sleeper.wait()).unwrap();
}

#[test]
fn without_a_sandbox_nothing_is_made_up() {
    let mut shop = tags();
    shop.project.env.push(("BRIDGE_NO_SANDBOX", "1".into()));
    let run = shop.apply(GUARD[0], GUARD[1], 100).ends(1, "SIMPLIFY_NO_EVIDENCE").says("error", "no sandbox");
    // The one input is the test's own.
    assert_eq!([run.column("behaviour", "inputs"), run.column("behaviour", "varied")], [json!([1]), json!([0])]);
}

#[test]
fn check_compares_a_diff() {
    let Shop { project, validate, .. } = tags();
    project.write("bridge.toml", "search_inputs = 200000\n");
    project.write("tags.py", TAGS.replace(GUARD[0], GUARD[1]));
    assert_eq!(project.run(&["check"]).status, 0);
    let run = project.run(&["check", "--behaviour", "--validate", validate]);
    assert_eq!((run.status, run.column("findings", "code")), (1, json!([DIFFERS])));
    project.write("bridge.toml", "search_inputs = 300\n");
    project.write("tags.py", TAGS.replace(COPY_LOOP, "return self._names[:]"));
    let run = project.run(&["check", "--behaviour", "--validate", validate]);
    assert!(run.status == 0 && run.json["behaviour"][0]["inputs"].as_u64() > Some(0), "{run:?}");
}

#[test]
fn simplify_compares_an_agents_change_unless_told_not_to() {
    let Shop { project, validate, .. } = tags();
    project.write("bridge.toml", "search_inputs = 200000\n");
    project.write("../proposal", json!({"changeSet": [replace("tags.py", GUARD[0], GUARD[1])]}).to_string());
    let simplify =
        ["simplify", "--yes", "--rounds", "1", "--validate", validate, "--proposer", "cat $OUTSIDE/proposal"];
    assert!(project.run(&simplify).stderr.contains("`Tags.add` behaves differently"));
    assert_eq!(project.run(&[&simplify[..], &["--no-compare"]].concat()).json["kept"], 1);
}

#[test]
fn check_fails_with_the_tests_and_counts_what_it_could_not_observe() {
    let code = "def names(db):\n    return db.query('select name')\n";
    let project = Project::new(&[("m.py", code)]);
    project.write("m.py", code.replace("query('select name')", "names()"));
    let run = project.run(&["check", "--behaviour", "--validate", "true"]);
    assert_eq!((run.status, &run.json["unobserved"]), (0, &json!(1)));
    let run = project.run(&["check", "--behaviour", "--validate", "grep -q 'select name' m.py"]);
    assert_eq!((run.status, &run.column("findings", "code")[0]), (1, &json!("VALIDATION_FAILED")));
}

#[test]
fn a_search_tries_the_same_inputs_each_time_and_says_when_time_cuts_it_short() {
    let Shop { project, validate, .. } = tags();
    project.write("tags.py", TAGS.replace(COPY_LOOP, "return self._names[:]"));
    let search = || project.run(&["check", "--behaviour", "--validate", validate]).json["behaviour"][0].clone();
    let first = search();
    assert!(first["varied"].as_u64() > Some(0) && first["cutShort"].is_null(), "{first}");
    assert_eq!(search(), first);
    project.write("bridge.toml", "search_ms = 1\n");
    assert_eq!(search()["cutShort"], true);
}

#[test]
fn typescript_is_replayed_where_only_rolldown_can_strip_its_types() {
    let code = "export const install = <Job>((shell: Shell) => {\n  shell.run('add');\n});\n";
    let project = Project::new(&[("job.ts", code), (".gitignore", "node_modules\n")]);
    std::os::unix::fs::symlink(crate::runners::node_packages("rolldown@1.1.5"), project.path("node_modules")).unwrap();
    project.write("job.ts", code.replace("add", "install"));
    let run = project.run(&["check", "--behaviour", "--validate", "true"]);
    assert_eq!(run.json["counterexample"]["function"], "install", "{run:?}");
    assert_eq!(run.json["counterexample"]["new"], r#"it calls shell.run("install")"#);
}

#[test]
fn a_script_that_exits_as_it_is_loaded_does_not_end_the_search() {
    let script = "import sys\nimport tags\n\nsys.exit('usage')\ntags.Tags().add('a')\n";
    let shop =
        Shop::new(&[("tags.py", TAGS), ("test_tags.py", TAGS_TEST), ("tool.py", script)], "python3 test_tags.py");
    shop.refuses(GUARD[0], GUARD[1]);
}
