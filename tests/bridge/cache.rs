//! The caches change no output, whatever state they are in.

use std::time::Duration;

use crate::project::{Project, Run};
use crate::rank::tangled;

const COMMANDS: [&[&str]; 5] =
    [&["measure"], &["measure", "--functions", "--exports", "--all"], &["rank"], &["suggest"], &["refs", "knot"]];

fn project() -> Project {
    let large = format!("import os\n{}", tangled(60));
    let rust = "pub fn f() -> &'static str {\n    // a comment\n    \"\n    // text\n    // more\"\n}\n";
    let generated = "# @generated\nx = 1\n";
    Project::new(&[
        ("a.py", &large),
        ("b/__init__.py", "import c\n"),
        ("b/c.py", "import c\n"),
        ("d.rs", rust),
        ("e.py", generated),
        ("f.py", "x = 1\n"),
        // Only the slower parsers' surveys are stored.
        ("g.go", &format!("package g\n\nfunc knot() {{\n{}}}\n", "\tknot()\n".repeat(600))),
    ])
}

fn outputs(project: &Project, flags: &[&str]) -> [String; 5] {
    COMMANDS
        .map(|command| project.run(&[command, flags].concat()))
        .map(|run| format!("{} {}{}", run.status, run.stdout, run.stderr))
}

fn stored(project: &Project) -> String {
    project.shell("find $XDG_CACHE_HOME -type f -exec cksum {} + | sort")
}

#[test]
fn output_is_the_same_with_a_cold_warm_or_damaged_cache() {
    let project = project();
    let expected = outputs(&project, &["--no-cache"]);
    assert!(!project.path("../cache").exists() && expected[0].contains(r#""d.rs":{"language":"rust","sloc":5,"#));
    let damages = [
        "true",
        "true",
        "for f in $files; do printf X | dd of=$f bs=1 seek=$(($(wc -c <$f) - 2)) conv=notrunc 2>/dev/null; done",
        "for f in $files; do printf XXXX | dd of=$f bs=1 seek=40 conv=notrunc 2>/dev/null; done",
        "truncate -s -3 $files",
        "truncate -s 9 $files",
        "for f in $files; do rm $f; mkfifo $f; done",
        "rm -r $XDG_CACHE_HOME; touch $XDG_CACHE_HOME",
    ];
    for damage in damages {
        project.shell(&format!("files=$(find $XDG_CACHE_HOME -type f || true); {damage}"));
        assert_eq!(outputs(&project, &[]), expected, "{damage}");
    }
}

#[test]
fn runs_at_once_and_in_other_worktrees_share_it() {
    let project = project();
    let expected = project.run(&["measure", "--no-cache"]).stdout;
    let children: Vec<_> =
        (0..8).map(|_| project.command(crate::project::BRIDGE).arg("measure").spawn().unwrap()).collect();
    assert!(children.into_iter().all(|child| Run::of(child).stdout == expected));
    outputs(&project, &[]);
    let before = stored(&project);
    assert_eq!(before.lines().count(), 3, "metrics, churn and one survey: {before}");
    // From the future, so that no stamp is recorded.
    project.shell("git worktree add -q ../other; find ../other -exec touch -d tomorrow {} +");
    COMMANDS
        .iter()
        .for_each(|command| assert_eq!(project.run(&[command, &["--root", "../other"][..]].concat()).status, 0));
    assert_eq!(stored(&project), before);
}

#[test]
fn an_edit_that_keeps_size_and_time_is_seen() {
    let project = project();
    let sloc = || project.run(&["measure"]).json["perFile"]["f.py"]["sloc"].clone();
    let edit = |text: &str| project.shell(&format!("cp -p f.py ../old; echo '{text}' >f.py; touch -r ../old f.py"));
    assert_eq!(sloc(), 1);
    edit("# = 1");
    assert_eq!(sloc(), 0);
    // Only now is its stamp trusted.
    std::thread::sleep(Duration::from_millis(2300));
    assert_eq!([sloc(), sloc()], [0, 0]);
    edit("y = 1");
    assert_eq!(sloc(), 1);
}

#[test]
fn huge_and_hopeless_files_hit_a_limit() {
    let junk = "func ) if { ] < , = : a ( | switch } ".repeat(20_000);
    let project = Project::without_git(&[
        ("line.py", &format!("a = [{}]", "1,".repeat(600_000))),
        ("junk.go", &junk),
        ("text.py", &format!("a = '{}'", "1,".repeat(600_000))),
    ]);
    let run = project.run(&["measure", "--all"]);
    assert_eq!(
        run.column("skipped", "detail"),
        serde_json::json!(["it has so many syntax errors that the parser gave up", "it has more than 1000000 tokens"])
    );
    assert_eq!(run.json["total"]["sloc"], 1);
}
