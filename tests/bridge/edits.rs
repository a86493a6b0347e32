//! The five operations, and what they leave alone.

use serde_json::json;

use crate::project::{Project, create, delete, replace};

#[test]
fn operations_build_on_each_other() {
    let project = Project::new(&[("old/a.txt", "a"), ("b.txt", "b")]);
    let operations = [
        create("new/deep/n.txt", "two\n"),
        json!({"kind": "insert_before_once", "path": "new/deep/n.txt", "anchor": "two", "text": "one\n"}),
        json!({"kind": "insert_after_once", "path": "./new//deep/../deep/n.txt", "anchor": "two\n", "text": "$1 \\0\n"}),
        delete("old/a.txt"),
        delete("b.txt"),
        create("b.txt", "again"),
        create("brief/x.txt", ""),
        delete("brief/x.txt"),
    ];
    project.propose(&operations);
    project.try_shell("umask 027; \"$BRIDGE\" apply --proposal-file ../proposal.json").ends(0, "");
    assert_eq!((project.read("new/deep/n.txt"), project.read("b.txt")), ("one\ntwo\n$1 \\0\n".into(), "again".into()));
    let tree = project.tree();
    let mode = |path: &str| tree.get(std::path::Path::new(path)).map(|(mode, _)| mode & 0o777);
    assert_eq!(
        [mode("new"), mode("new/deep/n.txt"), mode("old/a.txt"), mode("brief")],
        [Some(0o750), Some(0o640), None, None]
    );
    assert!(project.path("old").is_dir());
}

#[test]
fn an_edit_keeps_every_other_byte() {
    let edits: [(&[u8], &str, &str, &[u8]); 10] = [
        (b"a\r\nb\r\nc", "a\nb\n", "x\ny\nz\n", b"x\r\ny\r\nz\r\nc"),
        (b"a\rb\rc", "b\n", "x\ny\n", b"a\rx\ry\rc"),
        (b"a\nb\n", "a\r\n", "x\r\ny\r\n", b"x\ny\nb\n"),
        (b"a\r\nb\nc\r\nd\n", "a\nb\nc\nd\n", "a\nb\nd\n", b"a\r\nb\nd\n"),
        (b"\xEF\xBB\xBFa\nb", "\u{FEFF}a\n", "", b"\xEF\xBB\xBFb"),
        (b"\xFF\xFEa\0\r\0\n\0b\0", "a\n", "é\n", b"\xFF\xFE\xE9\0\r\0\n\0b\0"),
        (b"caf\xE9 \x81 a", "é", "è", b"caf\xE8 \x81 a"),
        (b"caf\xC3\xA9 \xFF a", " a", " b", b"caf\xC3\xA9 \xFF b"),
        (b"# coding: latin-1\na", "\na", "\né", b"# coding: latin-1\n\xE9"),
        (b"# coding: koi8-r\n\xC1 a", "а", "б", b"# coding: koi8-r\n\xC2 a"),
    ];
    let project = Project::new(&[]);
    for (before, old, new, after) in edits {
        project.write("m.py", before);
        project.apply(&[replace("m.py", old, new)], &["--no-validate"]).ends(0, "");
        assert_eq!(std::fs::read(project.path("m.py")).unwrap(), after, "{old:?} to {new:?}");
    }
}

#[test]
fn what_cannot_be_edited_is_refused_whole() {
    let project = Project::without_git(&[
        ("a.txt", "a"),
        ("blob", "\0\0\0a"),
        ("folder/b.txt", ""),
        ("l.py", "# coding: latin-1\nb"),
    ]);
    project.shell(r"printf '\326\320\316\304 c' >gbk.txt");
    project.shell("ln -s a.txt link; ln -s nowhere dangling; ln -s loop loop; mkfifo pipe");
    let before = project.tree();
    let refusals = [
        (vec![replace("blob", "a", "b")], "FILE_NOT_TEXT"),
        (vec![replace("pipe", "a", "b")], "FILE_NOT_TEXT"),
        (vec![replace("l.py", "b", "€")], "FILE_NOT_TEXT"),
        (vec![replace("gbk.txt", "c", "é")], "FILE_NOT_TEXT"),
        (vec![delete("folder")], "FILE_NOT_TEXT"),
        (vec![delete("link")], "FILE_NOT_TEXT"),
        (vec![delete("loop")], "FILE_NOT_FOUND"),
        (vec![delete("a.txt/x")], "FILE_NOT_FOUND"),
        (vec![delete("blob"), delete("blob")], "FILE_NOT_FOUND"),
        (vec![create("folder", "")], "FILE_EXISTS"),
        (vec![create("dangling", "")], "FILE_EXISTS"),
        (vec![create("a.txt/x", "")], "FILE_EXISTS"),
        (vec![create("n", ""), create("n/x", "")], "FILE_EXISTS"),
        (vec![create("n/x", ""), create("n", "")], "FILE_EXISTS"),
    ];
    for (operations, code) in refusals {
        project.apply(&[&[replace("a.txt", "a", "b")], &operations[..]].concat(), &[]).ends(1, code);
        assert_eq!(project.tree(), before);
    }
}

#[test]
fn a_failed_match_is_shown_text_that_works() {
    let project = Project::new(&[("m.py", "def a():\n    return total\n\ndef b():\n\tif ready:\n\t\treturn total\n")]);
    let hint = |old: &str, code: &str| project.apply(&[replace("m.py", old, "")], &[]).ends(1, code);
    hint("    if ready:\n        return total\n", "MATCH_NOT_FOUND")
        .says("hint", r#"line 5, and differs only in white space: "\tif ready:\n\t\treturn total\n""#);
    hint("def a():\n    return totals", "MATCH_NOT_FOUND").says("hint", r#"line 1: "def a():\n    return total""#);
    hint("zzzz", "MATCH_NOT_FOUND").says("hint", "Nothing in the file is like it");
    hint("return total", "MATCH_AMBIGUOUS").says("error", "lines 2, 6").says("hint", r#""    return total\n""#);
}

#[test]
fn a_coding_line_that_is_needed_cannot_go() {
    let project = Project::new(&[]);
    project.write("m.py", b"# coding: latin-1\nimport os\nx = '\xE9'\n");
    let run = project
        .apply(&[replace("m.py", "# coding: latin-1\nimport os\n", "")], &["--require-simplify", "--no-validate"]);
    run.ends(1, "SIMPLIFY_SYNTAX_ERROR").says("error", "coding line");
}
