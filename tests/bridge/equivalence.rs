//! Characterisation catches a subtle change in untested code, whatever the reviewer and the tester say.

use serde_json::json;

use crate::clean::{clean, result};
use crate::project::Project;

/// The first file has `> 9` in a function that no test runs, and `cases` call that with 9 and 10.
fn check(files: &[(&str, &str)], cases: &[&str], raising: Option<[&str; 2]>) {
    let project = Project::new(files).with_identity().without_sandbox();
    project.write("../cases", format!("All tests PASS.\n```json\n{}\n```", json!({"cases": cases})));
    let go = |edit: &str| {
        let cleaner = format!("sed -i '{edit}' $BRIDGE_TARGET");
        result(&clean(
            &project,
            [&cleaner, "echo ACCEPT", "cat $OUTSIDE/cases"],
            &["--new", files[0].0, "--validate", "true"],
        ))
    };
    let wrong = go("s/> 9/>= 9/");
    assert!(wrong.starts_with("rejected: characterisation: ") && wrong.contains("(9)"), "{wrong}");
    let right = go("s/> 9/>= 10/");
    assert!(right.starts_with("accepted") && right.contains("same results before and after"), "{right}");
    if let Some([old, new]) = raising {
        let raised = go(&format!("s/{old}/{new}/"));
        let (before, after) = raised.split_once("; after: fails with ").unwrap_or_default();
        assert!(before.contains(old) && after.contains(new), "{raised}");
    }
}

#[test]
fn in_python() {
    let code = "def size(x):\n    if x < 0:\n        raise ValueError\n    yield 'big' if x > 9 else 'small'\n\n\ndef must(x):\n    raise KeyError(x)\n";
    check(
        &[("pkg/m.py", code), ("pkg/__init__.py", "")],
        &["size(9)", "size(10)", "size(-1)", "must(1)"],
        Some(["KeyError", "IndexError"]),
    );
}

#[test]
fn in_javascript() {
    let body = "async function size(x) {\n  if (x < 0) throw new RangeError();\n  return { size: x > 9 ? 'big' : 'small' };\n}\n";
    let cases = ["size(9)", "await size(10)", "size(-1)"];
    check(&[("m.mjs", &format!("export {body}"))], &cases, Some(["RangeError", "TypeError"]));
    check(&[("m.js", &format!("{body}module.exports = {{ size }};\n"))], &cases, None);
}

#[test]
fn in_rust() {
    let code =
        "#![deny(warnings)]\npub fn size(x: u8) -> Option<u8> {\n    if x > 9 { None } else { Some(9 / x) }\n}\n";
    let manifest = "[package]\nname = \"m\"\nversion = \"0.1.0\"\nedition = \"2021\"\n";
    check(
        &[("src/lib.rs", code), ("Cargo.toml", manifest), (".gitignore", "target\n")],
        &["size(9)", "size(10)", "size(0)"],
        None,
    );
}

#[test]
fn in_go() {
    let code = "package m\n\nfunc Size(x int) (int, bool) {\n\tif x > 9 {\n\t\treturn 0, true\n\t}\n\treturn 9 / x, false\n}\n";
    check(&[("m.go", code), ("go.mod", "module m\n\ngo 1.19\n")], &["Size(9)", "Size(10)", "Size(0)"], None);
}

#[test]
fn in_java() {
    let code = "package a.b;\n\npublic class M {\n    public static int size(int x) {\n        return x > 9 ? 0 : 9 / x;\n    }\n}\n";
    check(&[("src/main/java/a/b/M.java", code)], &["M.size(9)", "M.size(10)", "M.size(0)"], None);
}
