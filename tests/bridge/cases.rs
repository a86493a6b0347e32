//! The data-driven cases in `fixtures/cases/`, whose README gives their format.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::loaders::complaints;
use crate::project::{Project, create, delete, fixtures, replace};

#[derive(Default)]
struct Case {
    title: String,
    flags: Vec<String>,
    wanted: Vec<String>,
    /// A header line, and the text with its edit marks.
    files: Vec<(String, String)>,
}

fn load(name: &str) -> Vec<Case> {
    let (mut cases, mut defaults) = (Vec::<Case>::new(), Vec::new());
    for line in std::fs::read_to_string(fixtures().join("cases").join(name)).unwrap().lines() {
        if let Some(flags) = line.strip_prefix("$$$ ") {
            defaults = shlex::split(flags).unwrap();
            continue;
        }
        if let Some(title) = line.strip_prefix("=== ") {
            cases.push(Case { title: title.to_owned(), flags: defaults.clone(), ..Case::default() });
            continue;
        }

        let case = cases.last_mut().expect("a file starts with a case");
        match (line.split_once(' '), case.files.last_mut()) {
            (Some(("---", header)), _) => case.files.push((header.to_owned(), String::new())),
            (_, Some((_, text))) => text.extend([line, "\n"]),
            (Some(("$", flags)), None) => case.flags = shlex::split(flags).unwrap(),
            (Some(("?", wanted)), None) => case.wanted.push(wanted.to_owned()),
            _ => panic!("{name}: cannot read {line:?}"),
        }
    }
    assert!(!cases.is_empty());
    cases
}

/// The text before (0) or after (1) its marked edits.
pub fn side(marked: &str, side: usize) -> String {
    let piece = |piece: &str| match piece.split_once('»') {
        Some((edit, rest)) => edit.split('→').nth(side).unwrap_or_default().to_owned() + rest,
        None => piece.to_owned(),
    };
    marked.split('«').map(piece).collect()
}

/// Runs all cases of a file, and reports all that fail.
fn check_all(name: &str, check: fn(&Case) -> Result<(), String>) {
    let failures: Vec<_> =
        load(name).iter().filter_map(|case| Some(format!("{}\n    {}", case.title, check(case).err()?))).collect();
    assert!(failures.is_empty(), "\n{}", failures.join("\n"));
}

fn check_apply(case: &Case) -> Result<(), String> {
    let (project, expected) = (Project::without_git(&[]), Project::without_git(&[]));
    let mut operations = Vec::new();
    for (header, marked) in &case.files {
        let (path, fate) = header.split_once(' ').unwrap_or((header, ""));
        let (old, new) = (side(marked, 0), side(marked, 1));
        match fate {
            "(created)" => operations.push(create(path, &new)),
            "(deleted)" => operations.push(delete(path)),
            _ => operations.extend((old != new).then(|| replace(path, &old, &new))),
        }
        if fate != "(created)" {
            project.write(path, old);
        }
        if fate != "(deleted)" {
            expected.write(path, new);
        }
    }
    let project = project.committed();
    let code = case.title.split(':').next().unwrap();
    let files = |project: &Project| {
        project
            .tree()
            .into_iter()
            .filter(|(path, _)| case.files.iter().any(|(header, _)| header.split(' ').next() == path.to_str()))
            .collect::<Vec<_>>()
    };
    let wanted_files = files(if code == "KEPT" { &expected } else { &project });
    let mut flags: Vec<_> = case.flags.iter().map(String::as_str).chain(["--require-simplify"]).collect();
    if !flags.contains(&"--validate") {
        flags.extend(["--validate", "true"]);
    }
    let run = project.apply(&operations, &flags);
    let status = match code {
        "KEPT" => 0,
        _ if code.starts_with("METRIC_") || code.starts_with("VALIDATION_") => 2,
        _ => 1,
    };
    let got = run.json["errorCode"].as_str().map_or("KEPT", |code| code.trim_start_matches("SIMPLIFY_"));
    let piece = |it: &Value| format!("{} {}-{}", it["class"].as_str().unwrap(), it["line"], it["endLine"]);
    let evidence = run.json["evidence"].as_array().into_iter().flatten().map(piece).collect::<Vec<_>>().join(", ");
    let told =
        |part: &String| part.strip_prefix("evidence=").map_or(run.stdout.contains(part.as_str()), |it| it == evidence);
    let holds = (got, run.status) == (code, status)
        && case.wanted.iter().all(told)
        && (status == 0) == run.text("hint").is_empty();
    if holds && files(&project) == wanted_files {
        Ok(())
    } else {
        Err(format!("{got} {} [{evidence}] {}", run.text("error"), run.text("hint")))
    }
}

fn check_measure(case: &Case) -> Result<(), String> {
    let (path, text) = &case.files[0];
    let run = Project::without_git(&[(path, text)]).run(&["measure", path, "--functions", "--exports"]);
    let plain = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let item = |it: &Value| {
        if it.is_object() {
            format!("{}:{}:{}", plain(&it["name"]), it["cyclomatic"], it["nesting"])
        } else {
            plain(it)
        }
    };
    for wanted in &case.wanted {
        let (field, value) = wanted.split_once('=').unwrap();
        let found = &run.json["perFile"][path][field];
        let got = found
            .as_array()
            .map_or_else(|| plain(found), |items| items.iter().map(item).collect::<Vec<_>>().join(", "));
        if got != value {
            return Err(format!("{field} is {got}, not {value} {}", run.stderr));
        }
    }
    Ok(())
}

fn needs_tests(proposal: &Value) -> bool {
    let is_overwritten_value = proposal["rationale"].as_str().is_some_and(|it| it.contains(": this value of `"));
    is_overwritten_value || ["wrapper", "unused-parameter"].iter().any(|reason| proposal["reason"] == *reason)
}

/// `simplify` must make exactly the marked edits, each proposal must pass the gates by itself, and what is left must load.
/// The loader is no part of the validation, where it would keep a wrong proposal from showing.
fn check_simplify(case: &Case) -> Result<(), String> {
    let project = Project::without_git(&[]);
    let files = || {
        case.files.iter().map(|(header, marked)| {
            (
                header.split(' ').next().unwrap(),
                header.ends_with("(deleted)"),
                &marked[..marked.len() - usize::from(marked.ends_with("\n»\n"))],
            )
        })
    };
    files().for_each(|(path, _, marked)| project.write(path, side(marked, 0)));
    let project = project.committed();
    let suggested = project.run(&["suggest"]);
    for proposal in suggested.json["proposals"].as_array().ok_or(&suggested.stderr)? {
        let run = project.apply_raw(proposal.to_string(), &["--require-evidence", "--dry-run", "--validate", "true"]);
        if run.status != 0 || (run.json["evidencePending"] == true && !needs_tests(proposal)) {
            return Err(format!("{proposal} gives {}", run.stdout));
        }
    }
    if let Some(missing) = case.wanted.iter().find(|part| !suggested.stdout.contains(part.as_str())) {
        return Err(format!("no {missing} in {}", suggested.stdout));
    }
    let flags = if case.flags.is_empty() {
        vec!["--validate", "true"]
    } else {
        case.flags.iter().map(String::as_str).collect()
    };
    let run = project.run(&[&["simplify", "--yes"], &flags[..]].concat());
    for (path, is_deleted, marked) in files() {
        let got = std::fs::read_to_string(project.path(path)).ok();
        if run.status != 0 || got != (!is_deleted).then(|| side(marked, 1)) {
            return Err(format!(
                "{path} is:\n{}<end>\n{}",
                got.unwrap_or_default().replace("\n\n", "\n¶\n").replace("\n\n", "\n¶\n"),
                run.stderr
            ));
        }
    }
    let changed = files().filter(|(_, is_deleted, marked)| *is_deleted || marked.contains('«'));
    let extensions: BTreeSet<_> = changed.filter_map(|(path, ..)| path.rsplit('.').next()).collect();
    let mut new_complaints = complaints(&project, &extensions);
    if !new_complaints.is_empty() {
        // A case may import what is not installed, or be broken on purpose.
        project.shell("git checkout -q .");
        new_complaints = &new_complaints - &complaints(&project, &extensions);
    }
    if new_complaints.is_empty() { Ok(()) } else { Err(format!("what is left does not load: {new_complaints:#?}")) }
}

#[test]
fn suggestions() {
    check_all("suggestions.txt", check_simplify);
}

#[test]
fn whole_program() {
    check_all("whole_program.txt", check_simplify);
}

#[test]
fn graph() {
    check_all("graph.txt", check_simplify);
}

#[test]
fn resources() {
    check_all("resources.txt", check_simplify);
}

#[test]
fn metrics() {
    check_all("metrics.txt", check_measure);
}

macro_rules! apply_cases {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            check_all(concat!(stringify!($name), ".txt"), check_apply);
        }
    )*};
}

apply_cases!(test_code syntax api_python api_ecmascript api_compiled verdicts internal references evidence_python evidence_ecmascript evidence_compiled trace);
