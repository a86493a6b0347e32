//! The sample projects, with their real test runners, found by detection.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::project::{Project, create, replace};

/// The `bin` folder of a virtual environment with pytest, which the first test to need it installs.
pub fn pytest_folder() -> PathBuf {
    python_tool("pytest", "pytest==8.4.2")
}

/// The same for any program from PyPI.
pub fn python_tool(program: &str, requirement: &str) -> PathBuf {
    let venv = Path::new(env!("CARGO_TARGET_TMPDIR")).join(requirement.replace('=', "-"));
    let lock = std::fs::File::create(venv.with_added_extension("lock")).unwrap();
    lock.lock().unwrap();
    let succeeds = |command: &mut Command| command.output().is_ok_and(|output| output.status.success());
    if !succeeds(Command::new(venv.join("bin").join(program)).arg("--version")) {
        assert!(
            succeeds(Command::new("python3").args(["-m", "venv", "--clear"]).arg(&venv)),
            "the tests need python3 with venv"
        );
        assert!(
            succeeds(Command::new(venv.join("bin/pip")).args(["install", requirement])),
            "pip cannot install {program}"
        );
    }
    venv.join("bin")
}

/// A `node_modules` folder with these packages from npm, which the first test to need them installs.
pub fn node_packages(packages: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(packages.replace(|c: char| !c.is_alphanumeric(), "-"));
    let lock = std::fs::File::create(folder.with_extension("lock")).unwrap();
    lock.lock().unwrap();
    if !folder.join("package-lock.json").exists() {
        let mut install = Command::new("npm");
        install.args(["install", "--no-audit", "--no-fund", "--prefix"]).arg(&folder).args(packages.split(' '));
        let output = install.output().expect("the tests need npm");
        assert!(output.status.success(), "npm cannot install {packages}: {output:?}");
    }
    folder.join("node_modules")
}

pub fn python() -> Project {
    Project::sample("python").with_programs(pytest_folder())
}

/// Deleting `tested` is rolled back, after which the tests pass again; deleting `dead` is kept.
#[track_caller]
fn check(project: &Project, file: &str, command: &str, tested: &str, dead: &str) {
    project.shell(command);
    let run = project.apply(&[replace(file, tested, "")], &["--require-simplify"]).ends(2, "VALIDATION_FAILED");
    assert_eq!(run.text("validationCommand"), command);
    project.assert_clean();
    project.shell(command);
    let run = project.apply(&[replace(file, dead, "")], &["--require-simplify"]).ends(0, "");
    assert_eq!(run.json["validated"], true);
    assert_eq!(project.shell("git status --porcelain"), format!(" M {file}\n"));
}

#[test]
fn pytest() {
    let tested = "    if kilos <= 0:\n        raise ValueError(\"a parcel has a weight\")\n";
    check(&python(), "parcels.py", "pytest", tested, "def _old_rate(kilos):\n    return kilos * 3\n\n\n");
}

#[test]
fn node_test() {
    let tested = "  if (kilos <= 0) throw new RangeError(\"a parcel has a weight\");\n";
    check(
        &Project::sample("javascript"),
        "parcels.js",
        "npm test",
        tested,
        "function oldRate(kilos) {\n  return kilos * 3;\n}\n\n",
    );
}

#[test]
fn cargo_test() {
    let tested = "    if kilos == 0 {\n        return None;\n    }\n";
    check(
        &Project::sample("rust"),
        "src/lib.rs",
        "cargo test",
        tested,
        "fn old_rate(kilos: u32) -> u32 {\n    kilos * 3\n}\n\n",
    );
}

#[test]
fn no_pyc_outlives_its_source() {
    // Unchecked .pyc files are trusted whatever the time, so this does not depend on being quick.
    let compile = "python3 -m compileall -q -f --invalidation-mode unchecked-hash .";
    let check = "python3 -c 'import m; assert m.X == 1'";
    let project = Project::new(&[("m.py", "X = 1\n"), (".gitignore", "__pycache__\n")]);
    project.shell(compile);
    project.apply(&[replace("m.py", "1", "2")], &["--validate", check]).ends(2, "VALIDATION_FAILED");
    project
        .apply(&[replace("m.py", "1", "2"), create("new/n.py", "")], &["--validate", &format!("{compile}; false")])
        .ends(2, "VALIDATION_FAILED");
    project.shell(check);
    assert!(!project.path("new").exists());
}

#[test]
fn a_file_of_the_same_size_never_gets_the_same_second() {
    let project = Project::new(&[("m.txt", "1")]);
    let seconds = "date -r m.txt +%s >>../seconds";
    project.shell(&format!("touch m.txt; {seconds}"));
    project
        .apply(&[replace("m.txt", "1", "2")], &["--validate", &format!("{seconds}; false")])
        .ends(2, "VALIDATION_FAILED");
    project.shell(seconds);
    let seconds: Vec<u64> = project.read("../seconds").lines().map(|line| line.parse().unwrap()).collect();
    assert!(seconds.len() == 3 && seconds.is_sorted_by(|a, b| a < b), "{seconds:?}");
}
