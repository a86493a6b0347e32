//! What each language's own tools say against a project. A removal is right only if it adds no complaint.

use std::collections::BTreeSet;

use regex::Regex;

use crate::project::Project;
use crate::runners::{node_packages, python_tool};

/// Imports each module. A package that is not installed becomes a mock.
const IMPORT_ALL: &str = r#"
import importlib.machinery, pathlib, runpy, sys, unittest.mock
class Mocks:
    def find_spec(self, name, path, target=None):
        if not any(pathlib.Path().rglob(name.split(".")[0] + "*")):
            return importlib.machinery.ModuleSpec(name, self, is_package=True)
    def create_module(self, spec):
        return unittest.mock.MagicMock(__path__=[], __spec__=spec)
    def exec_module(self, module):
        pass
sys.meta_path.append(Mocks())
sys.path += [".", "src"]
for path in sorted(pathlib.Path().rglob("*.py")):
    try:
        runpy.run_module(".".join(path.with_suffix("").parts))
    except BaseException as error:
        print("error:", path, repr(error))
"#;

/// The script that loads the files with this extension.
fn loader(extension: &str) -> Option<String> {
    let shared = env!("CARGO_TARGET_TMPDIR");
    Some(match extension {
        "py" => format!(
            "python3 -B $OUTSIDE/import_all.py; {}/ruff check --isolated --no-cache --select F821,F822 --output-format concise",
            python_tool("ruff", "ruff==0.14.0").display()
        ),
        "js" | "mjs" | "ts" | "tsx" => format!(
            "{}/.bin/tsc --noEmit --allowJs --checkJs --skipLibCheck --jsx preserve --module preserve --lib es2022 \
             $(find . -regex '.*[.]m?[jt]sx?' -not -path '*/node_modules/*')",
            node_packages("typescript@5.9.2").display()
        ),
        "rs" => "for root in $(find . -name lib.rs -o -name main.rs | grep . || find . -name '*.rs'); do \
                 rustc --edition 2021 --test --emit metadata -A warnings --error-format short --out-dir $OUTSIDE $root; done"
            .to_owned(),
        "go" => format!("GOCACHE={shared}/go GO111MODULE=auto GOPROXY=off go vet ./..."),
        "java" => "javac -d $OUTSIDE/classes $(find . -name '*.java')".to_owned(),
        _ => return None,
    })
}

/// Each complaint about the files of these kinds, without its line and column.
pub fn complaints(project: &Project, extensions: &BTreeSet<&str>) -> BTreeSet<String> {
    project.write("../import_all.py", IMPORT_ALL);
    let (is_complaint, place) = (Regex::new(r"error\b.*\S|\.\w+:\d+").unwrap(), Regex::new(r"[:(,]\d+\)?").unwrap());
    let scripts: BTreeSet<_> = extensions.iter().filter_map(|extension| loader(extension)).collect();
    let mut found = BTreeSet::new();
    for script in scripts {
        let run = project.try_shell(&format!("set +e; exec 2>&1; {script}"));
        assert!(run.status < 126, "{script}: {}", run.stdout);
        let lines = run.stdout.lines().filter(|line| is_complaint.is_match(line) && !line.contains("aborting due to"));
        found.extend(lines.map(|line| place.replace_all(line, "").into_owned()));
    }
    found.retain(|line| !line.starts_with("Found ") && !line.ends_with(" errors"));
    found
}

#[test]
fn each_loader_misses_a_function_that_is_gone() {
    for (path, before, function) in [
        ("m.py", "def f(): pass\ndef g(): f()\n", "def f(): pass\n"),
        ("m.ts", "function f() {}\nexport const g = () => f();\n", "function f() {}\n"),
        ("lib.rs", "fn f() {}\npub fn g() { f() }\n", "fn f() {}\n"),
        ("m.go", "package m\nfunc f() {}\nfunc G() { f() }\n", "func f() {}\n"),
        ("M.java", "class M {\nvoid f() {}\nvoid g() { f(); }\n}\n", "void f() {}\n"),
    ] {
        let (project, extensions) = (Project::without_git(&[(path, before)]), path.split('.').skip(1).collect());
        assert_eq!(complaints(&project, &extensions), BTreeSet::new(), "{path}");
        project.write(path, before.replace(function, ""));
        assert!(!complaints(&project, &extensions).is_empty(), "{path}");
    }
}
