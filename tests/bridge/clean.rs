//! `clean`: its gates, its report, and what it does after a kill. Scripts stand in for the models.

use serde_json::json;

use crate::project::{KILL_ONCE, Project, Run, Tree, fixtures};

const CODE: &str = "import os\n\n\ndef sign(x):\n    if x < 0:\n        return -1\n    else:\n        return 1\n\n\ndef half(x):\n    y = x // 2\n    return y\n";
const TEST: &str = "import unittest\nimport m\n\n\nclass T(unittest.TestCase):\n    def test(self):\n        self.assertEqual([m.sign(-2), m.sign(2)], [-1, 1])\n";
const VALIDATE: &str = "python3 -m unittest -q";
const GOOD: &str =
    "sed -i '/else:/d; s/^        return 1/    return 1/' m.py; echo 'SUMMARY: drop an else'; echo '- return early'";
/// No proof shows this one, so it needs the tests.
const TESTED: &str = "sed -i 's/x < 0/0 > x/; /else:/d; s/^        return 1/    return +1/' m.py";
const UNTESTED: &str = "sed -i '/y = x/d; s|return y|return int(x // 2)|' m.py";
const CASES: &str = r#"echo '{"cases": ["half(7)", "half(None)", "__import__(\"os\").getpid()"]}'"#;

/// With staged, unstaged and untracked work in it.
fn dirty() -> Project {
    let project = Project::new(&[("m.py", CODE), ("test_m.py", TEST)]).with_identity().without_sandbox();
    project.shell("echo '# staged' >>m.py; git add m.py; echo '# mine' >>m.py; echo x >notes.txt");
    project
}

fn checkout(project: &Project) -> (Tree, [Vec<u8>; 2], String) {
    (
        project.tree(),
        [".git/index", ".git/HEAD"].map(|it| std::fs::read(project.path(it)).unwrap()),
        project.shell("git rev-parse HEAD"),
    )
}

fn flags([cleaner, reviewer, tester]: [&str; 3]) -> Vec<String> {
    let roles = [("cleaner", cleaner), ("reviewer", reviewer), ("tester", tester)];
    ["clean".to_owned()].into_iter().chain(roles.map(|(role, script)| format!("--agent={role}=cmd:{script}"))).collect()
}

pub fn clean(project: &Project, scripts: [&str; 3], more: &[&str]) -> Run {
    let flags = flags(scripts);
    project.run_exposed(&[&flags.iter().map(String::as_str).collect::<Vec<_>>(), more].concat(), None)
}

/// The result of the only attempt.
pub fn result(run: &Run) -> String {
    let attempts: Vec<_> = ["accepted", "rejected", "skipped"]
        .iter()
        .flat_map(|it| run.json[it].as_array().unwrap_or_else(|| panic!("{run:?}")))
        .collect();
    assert!(attempts.len() == 1 && run.status == 0 && run.json["mismatches"] == json!([]), "{run:?}");
    ["result", "detail", "equivalence"].iter().filter_map(|it| attempts[0][it].as_str()).collect::<Vec<_>>().join(" | ")
}

fn subjects(project: &Project, run: &Run) -> String {
    project.shell(&format!("git log --format=%s HEAD..{}", run.text("branch")))
}

#[test]
fn a_good_cleaning_is_one_commit_on_its_own_branch() {
    let project = dirty();
    let before = checkout(&project);
    let commits = format!("cat >$OUTSIDE/prompt; {GOOD}; git commit -qam mine; git checkout -qb elsewhere");
    let run = clean(
        &project,
        [&commits, "cat >$OUTSIDE/review; ls >>$OUTSIDE/review; echo '**ACCEPT**'", "false"],
        &["--validate", VALIDATE],
    );
    assert_eq!(result(&run), "accepted: drop an else | the new code is proven to do what the old did; the tests pass");
    assert_eq!((subjects(&project, &run).as_str(), run.text("stopped")), ("refactor(m.py): drop an else\n", "dry"));
    assert_eq!(run.json["accepted"][0]["tidyings"], json!(["return early"]));
    assert!(project.read("../prompt").contains("guard clauses") && project.read("../prompt").contains("enumerate"));
    assert!(project.read("../review").contains("-    else:") && !project.read("../review").contains("test_m"));
    assert!(project.read(".bridge/clean/STATE.md").contains("status: done"));

    let again = project.run(&["clean"]);
    assert_eq!((&again.json["accepted"], again.text("branch")), (&run.json["accepted"], run.text("branch")));
    project.shell(&format!("echo later >{}/mine.txt", run.text("worktree")));
    project.write("../rules.md", "Only my rules.");
    let anew = clean(
        &project,
        ["cat >$OUTSIDE/prompt", "false", "false"],
        &["--rules", "../rules.md", "--validate", VALIDATE],
    );
    assert_eq!(
        (anew.text("branch"), &*result(&anew)),
        (&*format!("{}-2", run.text("branch")), "skipped: not worth cleaning | the cleaner changed nothing")
    );
    assert!(project.read("../prompt").contains("Only my rules.") && !project.read("../prompt").contains("enumerate"));
    assert_eq!(project.shell("git show $(git for-each-ref --format='%(refname)' refs/bridge):mine.txt"), "later\n");
    assert_eq!(project.read(".git/info/exclude"), ".bridge/\n");
    assert!(checkout(&project) == before && subjects(&project, &run).lines().count() == 1);
}

#[test]
fn each_gate_rejects_after_one_retry_and_leaves_nothing() {
    let cases = [
        (
            &*format!("{GOOD}; mkdir new; echo >new/x.py"),
            "echo ACCEPT",
            "scope: only m.py may change, and so did new/x.py",
        ),
        ("echo '#' >>test_m.py; git commit -qam sly", "echo ACCEPT", "scope:"),
        ("rm m.py; ln -s $OUTSIDE/root/m.py .", "echo ACCEPT", "scope: m.py must stay a file"),
        ("sed -i s/half/_half/ m.py", "echo ACCEPT", "api: the change removes public API"),
        ("echo 'LIMIT = 1' >>m.py", "echo ACCEPT", "api: the change adds public API: LIMIT"),
        ("sed -i 's/import os/import numpy/' m.py", "echo ACCEPT", "dependencies: the change imports numpy"),
        ("echo 'def (' >>m.py", "echo ACCEPT", "syntax:"),
        (GOOD, "echo 'REJECT: it is churn'", "reviewer: it is churn"),
        (GOOD, "echo 'I would not ACCEPT it'", "reviewer: it answered neither"),
        ("sed -i 's/x < 0/x > 0/' m.py", "echo ACCEPT", "tests: the tests exited with status 1"),
        (&format!("{GOOD}; exit 3"), "echo ACCEPT", "cleaner: the agent exited with status 3"),
    ];
    for (cleaner, reviewer, expected) in cases {
        let project = dirty();
        let before = checkout(&project);
        let run = clean(
            &project,
            [&format!("cat >>$OUTSIDE/prompts; {cleaner}"), reviewer, "false"],
            &["--validate", VALIDATE, "--n", "1"],
        );
        assert!(result(&run).starts_with(&format!("rejected: {expected}")), "{cleaner}: {run:?}");
        let prompts = project.read("../prompts");
        assert_eq!(
            (prompts.matches("Target: m.py").count(), prompts.matches("gate said").count(), run.text("stopped")),
            (2, 1, "cap")
        );
        assert_eq!(project.shell(&format!("git -C {} status --porcelain --ignored", run.text("worktree"))), "");
        assert!(checkout(&project) == before && subjects(&project, &run).is_empty());
    }
}

#[test]
fn what_cannot_be_shown_is_skipped() {
    let flaky = format!("echo >>$OUTSIDE/runs; [ $(wc -l <$OUTSIDE/runs) -le 2 ] && {VALIDATE}");
    let cases = [
        (GOOD, CASES, "false", "skipped: baseline red"),
        (UNTESTED, "echo PASS", VALIDATE, "skipped: unexercisable | the tester gave no cases"),
        (
            UNTESTED,
            r#"echo '{"cases": ["sign(1)"]}'"#,
            VALIDATE,
            "skipped: unexercisable | no test or case reaches lines 12-13 of the original",
        ),
        (
            "sed -i 's/^def sign.*/&\\n    if x == 77:\\n        return 0/' m.py",
            CASES,
            VALIDATE,
            "skipped: unexercisable | no test or case reaches lines 6 of the cleaned",
        ),
        (TESTED, "false", &flaky, "skipped: unexercisable"),
        (TESTED, "false", "cd $OUTSIDE/root && python3 -B -m unittest -q", "skipped: unexercisable"),
        (TESTED, "false", VALIDATE, "accepted: tidy for readability | 2 inputs gave the same results"),
        (UNTESTED, CASES, VALIDATE, "accepted: tidy for readability | 2 characterisation cases"),
    ];
    for (cleaner, tester, validate, expected) in cases {
        let project = dirty();
        let run = clean(
            &project,
            [&format!("echo >>$OUTSIDE/calls; {cleaner}"), "echo ACCEPT", tester],
            &["--validate", validate],
        );
        assert!(result(&run).starts_with(expected), "{expected}: {run:?}");
        assert!(!project.path("../calls").exists() || project.read("../calls") == "\n");
    }
}

#[test]
fn a_hook_has_its_say() {
    for hook in ["echo no >&2; exit 1", "echo 'x = 1' >>m.py; git add m.py"] {
        let project = dirty();
        project.hook("pre-commit", hook);
        let run = clean(&project, [GOOD, "echo ACCEPT", "false"], &["--validate", VALIDATE]);
        assert!(result(&run).starts_with("rejected: commit:") && subjects(&project, &run).is_empty(), "{run:?}");
    }
}

#[test]
fn with_no_agent_dead_code_goes_and_the_tests_run_the_worktree() {
    let mut project =
        Project::new(&[("src/m.py", CODE), ("tests/test_m.py", TEST), ("bridge.toml", "setup = 'echo >made'\n")])
            .with_identity();
    // As an editable install does.
    project.env.push(("PYTHONPATH", project.path("src").into()));
    let run = project.run(&["clean", "--validate", "test -e made && python3 -m unittest discover -s tests"]);
    assert_eq!(result(&run), "accepted: remove dead code | no code that can run was changed; the tests pass");
    assert!(run.stdout.contains("no reviewer ran"));
    assert_eq!(project.shell(&format!("git diff --numstat HEAD {}", run.text("branch"))), "0\t3\tsrc/m.py\n");
    project.assert_clean();
}

#[test]
fn a_linked_workspace_package_is_the_worktrees() {
    let project = Project::new(&[
        ("package.json", "{}"),
        (".gitignore", "node_modules\n"),
        ("lib/index.js", "exports.f = (x) => x + 1;\n"),
        ("a.test.js", "require('assert').equal(require('lib').f(1), 2);\n"),
    ])
    .with_identity();
    project.shell("mkdir -p node_modules/other; echo >node_modules/other/index.js; ln -s $PWD/lib node_modules/lib");
    let go = |cleaner, more: &[&str]| {
        clean(&project, [cleaner, "echo ACCEPT", "false"], &[&["--new", "--validate", "node a.test.js"], more].concat())
    };
    assert!(result(&go("sed -i s/1/2/ lib/index.js", &[])).starts_with("rejected: tests"));
    assert!(result(&go("sleep 0.05; echo 1 >node_modules/other/index.js", &[])).starts_with("rejected: dependencies"));
    go("true", &["--setup", "ln -s $OUTSIDE/root/node_modules ."]).refuses("node_modules/lib leads to the checkout");
    assert_eq!(project.read("node_modules/other/index.js"), "\n");
}

#[test]
fn a_kill_in_any_phase_is_resumed() {
    for phase in [
        "setup",
        "baseline",
        "early probes",
        "cleaner",
        "reviewer",
        "tests",
        "probes",
        "tester",
        "pre-commit",
        "post-commit",
    ] {
        let project = dirty();
        let before = checkout(&project);
        let at =
            |name: &str, script: &str| if name == phase { format!("{script}; {KILL_ONCE}") } else { script.to_owned() };
        let during = |name, mark| format!("if grep -q '{mark}' m.py; then {}; fi", at(name, ":"));
        let validate = format!(
            "{}; {}; if [ -e $OUTSIDE/calls ]; then {}; else {}; fi; {VALIDATE}",
            at("baseline", ":"),
            during("tests", "return int"),
            during("probes", "__bridge"),
            during("early probes", "__bridge")
        );
        ["pre-commit", "post-commit"].iter().for_each(|hook| project.hook(hook, &at(hook, ":")));
        let scripts = [
            at("cleaner", &format!("echo >>$OUTSIDE/calls; {UNTESTED}")),
            at("reviewer", "echo ACCEPT"),
            at("tester", CASES),
        ];
        let killed = clean(
            &project,
            scripts.each_ref().map(String::as_str),
            &["--validate", &validate, "--setup", &at("setup", "echo >made")],
        );
        assert!(killed.status == -1 && checkout(&project) == before, "{phase}: {killed:?}");
        let run = project.run(&["clean"]);
        assert!(result(&run).starts_with("accepted") && checkout(&project) == before, "{phase}: {run:?}");
        assert_eq!(subjects(&project, &run), "refactor(m.py): tidy for readability\n");
        // The first run with probes comes before the cleaner, which is told what the tests reach.
        let was_repeated = !matches!(phase, "setup" | "baseline" | "early probes" | "post-commit");
        assert_eq!(project.read("../calls").len(), 1 + usize::from(was_repeated), "{phase}");
    }
}

#[test]
fn a_crash_before_any_step_is_resumed() {
    for step in 1.. {
        let (project, arguments) = (dirty(), ["clean", "--validate", "true"]);
        let before = checkout(&project);
        if project.run_exposed(&arguments, Some(step)).status != 137 {
            return assert!(step > 20);
        }
        let run = project.run(&arguments);
        assert!(result(&run).starts_with("accepted") && checkout(&project) == before, "step {step}: {run:?}");
        assert_eq!(subjects(&project, &run).lines().count(), 1);
    }
}

#[test]
fn an_unjudged_commit_is_not_back_filled_and_a_lost_worktree_ends_the_run() {
    let project = dirty();
    let before = checkout(&project);
    let cleaner = format!(
        "if [ -e $OUTSIDE/killed ]; then rm -rf \"$PWD\"; exit; fi; {GOOD}; git commit -qam 'refactor(m.py): sly'; {KILL_ONCE}"
    );
    assert_eq!(clean(&project, [&cleaner, "echo ACCEPT", "false"], &["--validate", VALIDATE]).status, -1);
    project.run(&["clean"]).ends(1, "WORKTREE_GONE");
    let run = project.run(&["clean"]).ends(0, "").says("stopped", "worktree-gone");
    assert!(subjects(&project, &run).is_empty() && checkout(&project) == before);
    assert_eq!(project.shell("git worktree list | wc -l").trim(), "1");
}

#[test]
fn a_version_1_state_is_reported() {
    let project = dirty();
    project.write(".bridge/clean/state.json", std::fs::read(fixtures().join("formats/clean-v1.json")).unwrap());
    let run = project.run(&["clean"]).ends(0, "");
    assert_eq!(run.column("accepted", "target"), json!(["m.py"]));
    assert!(run.json["mismatches"][0].as_str().unwrap().ends_with("is not on the branch"));
}

#[test]
fn the_users_other_worktrees_are_not_pruned() {
    let mut project = dirty();
    project.shell("git worktree add -q --detach ../linked; mv ../linked ../moved");
    project.env.push(("XDG_STATE_HOME", project.path("../Jo O'Neil").into()));
    let validate = format!("cd {} && {VALIDATE}", project.root.display());
    for _ in 0..2 {
        let run = project.run(&["clean", "--new", "--validate", &validate]);
        assert!(result(&run).ends_with("the tests pass"), "{run:?}");
        project.shell(&format!("rm -rf \"{}\"; git -C ../moved status", run.text("worktree")));
    }
}

#[test]
fn the_cleaner_hears_what_is_unreached_and_the_tester_what_it_missed() {
    let project = dirty();
    let cleaner = format!("cat >$OUTSIDE/cleaner; {UNTESTED}");
    let tester = format!(
        r#"cat >$OUTSIDE/tester; if grep -q 'earlier cases' $OUTSIDE/tester; then {CASES}; else echo '{{"cases": ["sign(1)"]}}'; fi"#
    );
    let run = clean(&project, [&cleaner, "echo ACCEPT", &tester], &["--validate", VALIDATE]);
    assert!(result(&run).starts_with("accepted"), "{run:?}");
    assert!(project.read("../cleaner").contains("never run: 11-13"), "{}", project.read("../cleaner"));
    let told = project.read("../tester");
    assert!(told.contains("def sign(x):") && !told.contains("return -1") && told.contains("sign(1)"), "{told}");
}
