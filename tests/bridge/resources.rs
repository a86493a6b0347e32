//! Translations, styles, templates and assets, where it takes more than what `fixtures/cases/resources.txt` can say.

use serde_json::json;

use crate::project::{Project, delete, replace};

const EN: &str = "{\n  \"cart\": {\n    \"total\": \"Total\",\n    \"coupon\": \"Rabatt für dich\"\n  }\n}\n";
const COUPON: &str = ",\n    \"coupon\": \"Rabatt für dich\"";
const SHEET: &str = ".card {\n  color: red;\n}\n\n/* café */\n.live,\n.ribbon {\n  color: blue;\n}\n";
const SIMPLIFY: [&str; 4] = ["simplify", "--yes", "--validate", "true"];

fn uncommitted() -> Project {
    Project::without_git(&[
        ("bridge.toml", "whole_program = true\n"),
        ("package.json", r#"{"private": true, "dependencies": {"i18next": "1"}}"#),
        ("index.html", "<script type=module src=/src/main.js></script><p class='card live'>"),
        (
            "src/main.js",
            "import { t } from 'i18next';\nimport './app.css';\nimport logo from './logo.png';\nshow(t('cart.total'), logo);\n",
        ),
        ("src/locales/en.json", EN),
        ("src/locales/de.json", EN),
        ("src/app.css", SHEET),
        ("src/logo.png", "\0PNG"),
        ("src/old.png", "\0PNG, and more"),
        ("public/banner.png", "\0PNG"),
    ])
}

fn application() -> Project {
    uncommitted().committed()
}

#[test]
fn they_are_counted_apart_from_code_and_undo_brings_them_back() {
    let project = application();
    let before = project.tree();
    let run = project.run(&SIMPLIFY).ends(0, "");
    assert_eq!(json!([run.json["delta"]["sloc"], run.json["overview"]["byReason"]]), json!([0, []]));
    let shares = &run.json["overview"]["resources"];
    assert_eq!(
        json!([shares[0]["name"], shares[0]["lines"], shares[2]["bytes"]]),
        json!(["unused-translation", 2, 14])
    );
    assert!(!project.path("src/old.png").exists() && project.path("public/banner.png").exists());
    project.run(&["undo"]).ends(0, "");
    assert_eq!(project.tree(), before);
    project.write("bridge.toml", "");
    assert_eq!(project.run(&["suggest"]).json["proposals"], json!([]));
}

#[test]
fn a_served_file_is_a_doubt_that_can_be_dismissed() {
    let project = application();
    let doubts = project.run(&["suggest"]).json["doubts"].clone();
    assert_eq!(doubts[0]["holds"], json!(["public/banner.png:1: unused asset"]));
    let flags = ["--require-evidence", "--validate", "true"];
    project
        .apply(&[delete("public/banner.png")], &flags)
        .ends(1, "SIMPLIFY_DANGLING_REFERENCE")
        .says("error", "public address");
    project
        .apply(
            &[delete("public/banner.png")],
            &[&flags[..], &["--dismiss", doubts[0]["id"].as_str().unwrap()]].concat(),
        )
        .ends(0, "");
}

#[test]
fn the_gates_let_only_the_unused_go() {
    let project = application();
    let apply =
        |operations: &[_]| project.apply(operations, &["--require-evidence", "--validate", "true", "--dry-run"]);
    let (en, total) = ("src/locales/en.json", "    \"total\": \"Total\",\n");
    assert_eq!(
        apply(&[replace(en, COUPON, "")]).ends(0, "").json["delta"]["resources"],
        json!({"lines": -1, "bytes": -34})
    );
    apply(&[replace(en, total, "")]).ends(1, "SIMPLIFY_DANGLING_REFERENCE").says("error", "src/main.js:4");
    apply(&[delete("src/logo.png")]).ends(1, "SIMPLIFY_DANGLING_REFERENCE");
    apply(&[delete("src/app.css")]).ends(1, "SIMPLIFY_DANGLING_REFERENCE");
    apply(&[replace(en, COUPON, ""), replace(en, "Total", "Sum")]).ends(1, "SIMPLIFY_UNKNOWN_LANGUAGE");
    apply(&[replace(en, &COUPON[1..], "")]).ends(1, "SIMPLIFY_UNKNOWN_LANGUAGE");
    apply(&[replace("src/app.css", ",\n.ribbon", ""), replace("src/app.css", "red", "pink")])
        .ends(1, "SIMPLIFY_UNKNOWN_LANGUAGE");
    apply(&[delete("src/locales/de.json")]).ends(1, "SIMPLIFY_DANGLING_REFERENCE");
}

#[test]
fn why_and_check_know_them() {
    let project = application();
    let why = |target: &str| project.run(&["why", target]).json["answers"][0].clone();
    assert_eq!(json!([why("cart.total")["chain"][0]["line"], why("cart.total")["verdict"]]), json!([4, "used"]));
    assert!(["cart.coupon", ".ribbon", "src/old.png"].iter().all(|it| why(it)["verdict"] == "dead"));
    project.shell("sed -i s/cart.total/cart.coupon/ src/main.js");
    assert_eq!(project.run(&["check"]).ends(0, "").column("findings", "code"), json!(["DEAD_CODE"]));
    project.write("src/locales/en.json", EN.replace(COUPON, ""));
    let run = project.run(&["check"]);
    assert!(
        run.status == 1 && run.stdout.contains("`cart.coupon` (src/locales/en.json) is still used at src/main.js:4"),
        "{run:?}"
    );
}

#[test]
fn the_build_has_its_say() {
    let project = uncommitted();
    // It needs `src/old.png`, and no text says so.
    let build = r#"node -e \"require('fs').statSync(atob('c3JjL29sZC5wbmc='))\""#;
    project.write("package.json", format!(r#"{{"private": true, "scripts": {{"build": "{build}"}}}}"#));
    let project = project.committed();
    project
        .apply(&[delete("src/old.png")], &["--require-simplify", "--validate", "true"])
        .ends(1, "VALIDATION_FAILED")
        .says("error", "npm run build");
    project.assert_clean();
}

#[test]
fn a_file_keeps_its_encoding_and_its_line_ends() {
    type Saving = fn(&str) -> Vec<u8>;
    let savings: [Saving; 4] = [
        |text| [b"\xEF\xBB\xBF", text.replace('\n', "\r\n").as_bytes()].concat(),
        |text| [0xFEFF].into_iter().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect(),
        |text| text.chars().map(|it| it as u8).collect(),
        |text| text.trim_end().into(),
    ];
    let yaml = "cart:\n  # für dich\n  total: Total\n";
    let files = [
        ("src/locales/de.json", EN.to_owned(), EN.replace(COUPON, "")),
        ("src/app.css", SHEET.to_owned(), SHEET.replace(",\n.ribbon", "")),
        ("src/i18n/en.yml", format!("{yaml}  coupon: |\n    Rabatt\n"), yaml.to_owned()),
    ];
    for saved in savings {
        let project = uncommitted();
        files.iter().for_each(|(path, before, _)| project.write(path, saved(before)));
        let project = project.committed();
        project.run(&SIMPLIFY).ends(0, "");
        for (path, _, after) in &files {
            assert_eq!(std::fs::read(project.path(path)).unwrap(), saved(after), "{path}");
        }
    }
}

#[test]
fn a_file_that_does_not_parse_is_named_and_keeps_what_it_may_use() {
    let project = uncommitted();
    project.write("src/locales/de.json", &EN[..30]);
    project.write("src/app.css", ".ribbon { background: url(old.png); @");
    let run = project.committed().run(&["suggest"]);
    assert_eq!(run.json["proposals"], json!([]));
    assert_eq!(
        [run.column("spared", "path"), run.column("spared", "reason")],
        [json!(["src/app.css", "src/locales/de.json"]), json!(vec!["does-not-parse"; 2])]
    );
}
