//! A seeded slice of `tests/fuzz`: what bridge proves or rewrites does the same when the real toolchain runs it.

use crate::project::{Project, fixtures};
use crate::runners::node_packages;

fn fuzz(language: &str) {
    let (project, fuzzer) = (Project::without_git(&[]), fixtures().join("../tests/fuzz"));
    let mut flags = format!("--language {language} --count 60 --batch 100");
    if language == "typescript" {
        flags += &format!(" --typescript '{}'", node_packages("typescript@5.9.2").join("typescript").display());
    }
    let report = project.shell(&format!("python3 -B '{}' --bridge $BRIDGE {flags}", fuzzer.display()));
    assert!(report.contains("proofs"), "{report}");
}

#[test]
fn python() {
    fuzz("python");
}

#[test]
fn javascript() {
    fuzz("javascript");
}

#[test]
fn typescript() {
    fuzz("typescript");
}

#[test]
fn go() {
    fuzz("go");
}

#[test]
fn java() {
    fuzz("java");
}

#[test]
fn rust() {
    fuzz("rust");
}
