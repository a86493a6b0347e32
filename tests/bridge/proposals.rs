//! Reading a proposal, and what the report says of it.

use serde_json::json;

use crate::project::{Project, create, replace};

const SOURCE: &str = "import os\nx = 1\n";
const GOOD: &str =
    r#"{"changeSet": [{"kind": "replace_once", "path": "m.py", "match": "import os\n", "replace": ""}]}"#;

fn project() -> Project {
    Project::new(&[("m.py", SOURCE)])
}

#[test]
fn a_proposal_is_found_however_it_is_delivered() {
    let deliveries = [
        format!("\u{FEFF}{GOOD}\r\n").into_bytes(),
        format!("\u{FEFF}{GOOD}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
        format!(
            "The form is {{\"changeSet\": [...]}}, so {{here}}:\n```json\n{GOOD}\n```\nIt saves {{\"sloc\": 1}}. {{"
        )
        .into_bytes(),
        format!("{GOOD}\nOnce more: {GOOD}").into_bytes(),
    ];
    for delivery in deliveries {
        project().apply_raw(delivery, &["--dry-run"]).ends(0, "").says("diff", "-import os\n");
    }
    let project = project();
    project.write("../p.json", GOOD);
    project.try_shell("\"$BRIDGE\" apply --no-validate <../p.json").ends(0, "");
    assert_eq!(project.read("m.py"), "x = 1\n");
}

#[test]
fn a_faulty_proposal_is_told_its_fault() {
    let faults = [
        (String::new(), "empty"),
        ("[1]".to_owned(), "changeSet"),
        ("I could not.".to_owned(), "no JSON object"),
        (GOOD[..40].to_owned(), "cut off"),
        (format!("{GOOD} or better {}", &GOOD[..40]), "cut off"),
        (GOOD.replace("}]", "},\n]"), "line 2"),
        (GOOD.replace("replace_once", "rename"), "unknown variant `rename`"),
        (GOOD.replace("\"replace\":", "\"with\":"), "changeSet[0]: missing field `replace`"),
        (GOOD.replace("import os\\n", ""), "text to match is empty"),
        (GOOD.replace("m.py", ""), "not the path of a file"),
        (
            GOOD.replace("{\"ch", "{\"verificationManifest\": [{\"path\": \"m.py\", \"sha\": \"0\"}], \"ch"),
            "contentSha256",
        ),
        (format!("{GOOD} or {}", GOOD.replace("os", "re")), "several"),
        ("{".repeat(200_000), "malformed"),
    ];
    let project = project();
    for (proposal, cause) in faults {
        project.apply_raw(proposal, &[]).ends(1, "PROPOSAL_INVALID").says("error", cause);
    }
    project.apply_raw(r#"{"cannotSimplify": true, "changeSet": []}"#, &[]).ends(1, "CANNOT_SIMPLIFY");
    project.assert_clean();
}

#[test]
fn a_usage_error_is_a_whole_report() {
    let project = project();
    for flags in [
        &["--nope"][..],
        &["--validate", " "],
        &["--validate", "true", "--no-validate"],
        &["--asi", "{"],
        &["--root", "gone"],
    ] {
        let run = project.apply_raw(GOOD, flags).ends(1, "USAGE");
        assert_eq!(run.flags(), json!([false, null, false]));
        assert_eq!(
            json!([run.json["filesTouched"], run.json["operationCount"], run.json.get("simplifyVerdict")]),
            json!([[], 0, null])
        );
    }
    project.run(&["apply", "--proposal-file", "gone.json"]).ends(1, "USAGE").says("error", "gone.json");
    assert_eq!(project.run(&["nope"]).status, 1);
    assert_eq!(project.run(&["apply", "--help"]).status, 0);
}

#[test]
fn a_kept_change_reports_all_that_was_measured() {
    let proposal = GOOD.replace("{\"ch", "{\"metricClaim\": {\"sloc\": -5, \"exports\": 0}, \"ch");
    let benchmark = "echo METRIC ms=1.5; echo METRIC bad=NaN; printf 'METRIC runs=3'; exit 9";
    let flags = [
        "--require-simplify",
        "--validate",
        "echo fine; echo hm >&2",
        "--benchmark",
        benchmark,
        "--asi",
        "{\"try\": 2}",
    ];
    let mut report = project().apply_raw(proposal, &flags).ends(0, "").json;
    assert!(report["transaction"].take().is_string() && report["validationElapsedMs"].take().is_u64());
    let expected = json!({
        "applied": true, "validated": true, "rolledBack": false, "errorCode": null, "error": null,
        "filesTouched": ["m.py"], "operationCount": 1, "simplifyVerdict": "improved",
        "simplifyBaseline": {"sloc": 2, "cyclomatic": 0, "exports": 1}, "simplifyAfter": {"sloc": 1, "cyclomatic": 0, "exports": 1},
        "delta": {"sloc": -1, "cyclomatic": 0, "exports": 0}, "claimDivergence": {"sloc": {"claimed": -5, "measured": -1}},
        "validationCommand": flags[2], "validationExitCode": 0, "validationElapsedMs": null,
        "validationStdoutTail": "fine\n", "validationStderrTail": "hm\n",
        "benchmarkMetrics": {"ms": 1.5, "runs": 3}, "benchmarkExitCode": 9, "transaction": null, "asi": {"try": 2},
    });
    assert_eq!(report, expected);
}

#[test]
fn each_outcome_has_its_flags_and_status() {
    let (smaller, same) = (replace("m.py", "import os\n", ""), replace("m.py", "1", "2"));
    let outcomes = [
        (&smaller, &["--no-validate"][..], 0, "", json!([true, null, false])),
        (&smaller, &["--validate", "false", "--dry-run"], 0, "", json!([false, null, false])),
        (&smaller, &[], 1, "NO_VALIDATION", json!([false, null, false])),
        (
            &smaller,
            &["--validate", "false", "--benchmark", "touch ran"],
            2,
            "VALIDATION_FAILED",
            json!([true, false, true]),
        ),
        (
            &smaller,
            &["--validate", "sleep 60", "--validate-timeout-ms", "50"],
            2,
            "VALIDATION_TIMEOUT",
            json!([true, false, true]),
        ),
        (&same, &["--validate", "true"], 2, "SIMPLIFY_METRIC_NEUTRAL", json!([true, true, true])),
        (&same, &["--validate", "false"], 2, "VALIDATION_FAILED", json!([true, false, true])),
        (&same, &["--validate", "touch ran", "--fail-fast"], 1, "SIMPLIFY_METRIC_NEUTRAL", json!([false, null, false])),
        (&same, &["--no-validate", "--dry-run"], 1, "SIMPLIFY_METRIC_NEUTRAL", json!([false, null, false])),
    ];
    for (operation, flags, status, code, wanted) in outcomes {
        let project = project();
        let run = project
            .apply(std::slice::from_ref(operation), &[flags, &["--require-simplify"]].concat())
            .ends(status, code);
        assert_eq!(run.flags(), wanted, "{flags:?}");
        if wanted != json!([true, null, false]) {
            project.assert_clean();
        }
    }
}

#[test]
fn the_manifest_pins_touched_and_untouched_files() {
    let project = Project::new(&[("m.py", SOURCE), ("empty.py", "")]);
    let empty = "E3B0C44298FC1C149AFBF4C8996FB92427AE41E4649B934CA495991B7852B855";
    let with = |path: &str, hash: Option<&str>| {
        let proposal =
            json!({"changeSet": [create("n.py", "")], "verificationManifest": [{"path": path, "contentSha256": hash}]});
        project.apply_raw(proposal.to_string(), &["--dry-run"])
    };
    with("empty.py", Some(empty)).ends(0, "");
    with("n.py", None).ends(0, "");
    with("m.py", Some(empty)).ends(1, "MANIFEST_DRIFT");
    with("gone.py", Some(empty)).ends(1, "MANIFEST_DRIFT").says("error", "does not exist");
    with("../proposal.json", Some(empty)).ends(1, "PATH_ESCAPES_ROOT");
    assert!(!project.path(".git/bridge").exists(), "a dry run writes nothing at all");
}
