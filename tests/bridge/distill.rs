//! `distill`, driven by scripts: nothing that it removes is lost.

use serde_json::json;

use crate::project::{KILL_ONCE, Project, Run, fixtures};

const WORK: &str = "cat >$OUTSIDE/prompt; mkdir -p src; echo \"# turn $BRIDGE_TURN\" >>src/work.py; echo $BRIDGE_TURN >stray-$BRIDGE_TURN.txt; echo did it";
const TIDY: &str = "rm -f stray-*; echo 'go on' >NEXT.md";

fn project() -> Project {
    let project =
        Project::new(&[("README", "mine\n"), (".gitignore", ".env\n*.log\n"), (".gitattributes", "* text=auto\n")])
            .with_identity();
    project.shell("echo KEY=1 >.env; chmod 600 .env; echo draft >untracked.txt; echo unsaved >>README; mkdir empty");
    project
}

fn flags(agent: &str, cleaner: &str, parameters: &str) -> Vec<String> {
    let usual = "work_paths=src,lib,session_timeout_minutes=0,idle_timeout_minutes=0,cleanup_turns=1,budget.turns=1";
    let roles = format!("agent=cmd:{agent},cleaner=cmd:{cleaner}");
    ["distill", "the task", "--rewrite-history", "-a", &roles, "-p", usual, "-p", parameters].map(str::to_owned).into()
}

fn run_with(project: &Project, flags: &[String], fault: Option<usize>) -> Run {
    project.run_exposed(&flags.iter().map(String::as_str).collect::<Vec<_>>(), fault)
}

fn distill(project: &Project, agent: &str, cleaner: &str, parameters: &str) -> Run {
    run_with(project, &flags(agent, cleaner, parameters), None)
}

/// Restores an archive, and runs `script` in it.
fn in_archive(project: &Project, which: &str, script: &str) -> String {
    project.shell(&format!(
        "to=$(mktemp -d -p $OUTSIDE); $BRIDGE distill restore {which} --to $to >/dev/null; cd $to; {script}"
    ))
}

fn assert_users_files_are_intact(project: &Project) {
    assert_eq!(
        project.shell("cat .env untracked.txt README; stat -c %a .env; ls -d empty; git show HEAD:README"),
        "KEY=1\ndraft\nmine\nunsaved\n600\nempty\nmine\n"
    );
}

#[test]
fn three_epochs_and_everything_comes_back() {
    let project = project();
    let agent = format!(
        "{WORK}; printf 'a\\r\\n' >run.log; git rev-parse HEAD >>$OUTSIDE/commits; echo $BRIDGE_ROLE >>$OUTSIDE/roles"
    );
    let mut flags = flags(
        &agent,
        &format!("git rev-parse HEAD >>$OUTSIDE/commits; {TIDY}"),
        "cleanup_turns=2,budget.turns=6,repairs=0,comment_lines=5",
    );
    flags.push(format!("--agent=second=cmd:{agent}"));
    let run = run_with(&project, &flags, None).ends(0, "").says("stopped", "turns");
    assert_eq!(
        (run.column("cleanings", "straysCut"), run.column("cleanings", "tooManyComments")),
        (json!([["run.log"], ["run.log"], ["run.log"]]), json!([false, false, true]))
    );
    assert_eq!(
        project.shell("git log --format=%s; git ls-files | xargs; wc -l <src/work.py"),
        "epoch 3: distilled tree\n.gitattributes .gitignore NEXT.md README src/work.py\n6\n"
    );
    assert_eq!(project.read("../roles"), "agent\nsecond\n".repeat(3));
    assert!(project.read("../prompt").contains("the task") && project.read("../prompt").contains("go on"));
    assert_users_files_are_intact(&project);

    assert_eq!(project.run(&["distill", "history"]).column("archives", "commits"), json!([1, 3, 3, 3]));
    project.shell("rm -rf $XDG_DATA_HOME/bridge/archives/*/store.git");
    let mut history = String::new();
    for number in 1..=3 {
        let (first, second) = (2 * number - 1, 2 * number);
        assert_eq!(
            in_archive(&project, &number.to_string(), "cat stray-* run.log .env"),
            format!("{first}\n{second}\na\r\nKEY=1\n")
        );
        history += &in_archive(&project, &number.to_string(), "git fsck --no-dangling; git rev-list HEAD");
    }
    assert!(project.read("../commits").lines().all(|commit| history.contains(commit)));
    project.run(&["distill", "restore", "1", "--to", "."]).refuses("not an empty folder");
}

#[test]
fn what_the_cleaner_leaves_goes_back_to_it_and_is_then_cut() {
    let project = project();
    let agent = format!(
        "{WORK}; head -c 2000 /dev/zero | tee big.bin >src/big.bin; echo theirs >README; rm .env; rmdir empty; ln -s $OUTSIDE empty; \
         git init -q inner; echo x >inner/\"$(printf 'a\\377\\nb')\"; git add big.bin; git commit -qm own"
    );
    let cleaner = "cat >$OUTSIDE/last; echo >>$OUTSIDE/calls; seq 5 >NEXT.md; echo late >late.txt; echo noted";
    let run = distill(&project, &agent, cleaner, "next_lines=2,max_tracked_file_mb=0.001").ends(0, "");
    let cleaning = &run.json["cleanings"][0];
    assert_eq!(
        [&cleaning["repairs"], &cleaning["reverted"], &cleaning["oversized"]],
        [&json!(2), &json!([".env", "README"]), &json!(["src/big.bin"])]
    );
    let last = project.read("../last");
    assert!(
        project.read("../calls").len() == 3
            && ["the task", "noted", "NEXT.md has 5 lines", "late.txt"].iter().all(|it| last.contains(it))
    );
    assert_eq!(
        project.shell("cat NEXT.md; ls . src | xargs; git ls-files src"),
        "1\n2\n.: NEXT.md README empty src untracked.txt src: big.bin work.py\nsrc/work.py\n"
    );
    assert_users_files_are_intact(&project);
    assert_eq!(
        in_archive(
            &project,
            "1 --later",
            "cat late.txt README inner/a*; wc -l <NEXT.md; wc -c <big.bin; git -C inner rev-parse --git-dir"
        ),
        "late\ntheirs\nx\n5\n2000\n.git\n"
    );
}

#[test]
fn a_failing_check_or_a_spent_budget_puts_the_cleaning_back() {
    let vandal = format!("{TIDY}; rm -r src; git commit -qam gone");
    let cases = [
        (vandal.clone(), "check_command=test -e src", 0, "turns"),
        (format!("{vandal}; sleep 600"), "budget.duration=8s", 0, "duration"),
        (format!("{vandal}; false"), "repairs=1", 1, "error"),
    ];
    for (cleaner, parameters, status, stopped) in cases {
        let project = project();
        let run = distill(&project, WORK, &cleaner, parameters).says("stopped", stopped);
        assert_eq!((run.status, &run.json["epochs"]), (status, &json!(0)));
        assert_eq!(
            project.shell("git log --format=%s; cat src/work.py; test ! -e NEXT.md"),
            "turn 1: did it\nstart\n# turn 1\n"
        );
        assert_eq!(in_archive(&project, "2", "cat stray-1.txt"), "1\n");
        assert_users_files_are_intact(&project);
    }
}

#[test]
fn the_third_empty_or_failed_turn_ends_the_run() {
    for (ending, status, stopped) in [("true", 0, "empty"), ("false", 1, "error")] {
        let project = project();
        let run =
            distill(&project, &format!("echo >>$OUTSIDE/calls; {ending}"), TIDY, "repairs=0").says("stopped", stopped);
        assert_eq!((run.status, &run.json["turns"], project.read("../calls").len()), (status, &json!(0), 3));
    }
}

#[test]
fn it_refuses_before_the_first_turn() {
    let project = project();
    let go = |parameters| distill(&project, "touch $OUTSIDE/ran", TIDY, parameters);
    go("idle_timeout_minutes=20").refuses("--idle-timeout-minutes 0");
    go("budget.cost=5").refuses("budget.cost cannot be kept");
    go("budget.duration=soon").refuses("45m");
    go(r#"work_paths=["../x"]"#).refuses("cannot hold");
    go("next_line=3").refuses("Did you mean `next_lines`?");
    let mut unconsented = flags("touch $OUTSIDE/ran", TIDY, "repairs=0");
    unconsented.retain(|it| it != "--rewrite-history");
    run_with(&project, &unconsented, None).refuses("--rewrite-history");
    project.run(&["distill", "--resume"]).refuses("no run to resume");
    project.shell("truncate -s 2G huge.log");
    go("repairs=0").refuses("--confirm-large-workspace-copies false");
    project.shell("rm huge.log; git add README");
    go("repairs=0").refuses("staged");
    assert!(!project.path("../ran").exists());
}

#[test]
fn a_resumed_run_counts_on_and_spares_what_the_user_did_meanwhile() {
    let project = project();
    distill(&project, WORK, TIDY, "cleanup_turns=2").ends(0, "");
    project.shell("echo later >later.txt; echo new >LICENSE; git add LICENSE; git commit -qm licence");
    let run = project.run(&["distill", "--resume"]).ends(0, "");
    assert_eq!((&run.json["turns"], &run.json["epochs"]), (&json!(2), &json!(1)));
    assert_eq!(project.shell("cat later.txt; git show HEAD:LICENSE; ls stray* 2>/dev/null || true"), "later\nnew\n");
}

/// The first turn's work is in place, and its stray is in the first cleaning's archive.
fn assert_nothing_is_lost(project: &Project, context: &str) {
    assert_users_files_are_intact(project);
    assert_eq!(
        project.shell("git log --format=%s | cut -c1-5; git show HEAD:src/work.py | head -1; git status --porcelain"),
        "epoch\n# turn 1\n M README\n?? untracked.txt\n",
        "{context}"
    );
    assert_eq!(in_archive(project, "1", "cat stray-1.txt; git log --format=%s | tail -1"), "1\nstart\n", "{context}");
}

#[test]
fn a_kill_in_any_script_is_resumed() {
    for phase in 0..3 {
        let project = project();
        let at =
            |index, script: &str| if index == phase { format!("{script}; {KILL_ONCE}") } else { script.to_owned() };
        let killed = distill(&project, &at(0, WORK), &at(1, TIDY), &format!("check_command={}", at(2, "true")));
        assert_eq!(killed.status, -1);
        project.run(&["distill", "--resume"]).ends(0, "");
        assert_nothing_is_lost(&project, &format!("phase {phase}"));
    }
}

#[test]
fn a_crash_before_any_step_is_resumed() {
    let flags = flags(&format!("{WORK}; echo theirs >README"), "echo 'go on' >NEXT.md", "repairs=0");
    for step in 1.. {
        let project = project();
        if run_with(&project, &flags, Some(step)).status != 137 {
            return assert!(step > 20);
        }
        if project.path(".bridge/distill/state.json").exists() {
            project.run(&["distill", "--resume"]).ends(0, "");
            assert_nothing_is_lost(&project, &format!("step {step}"));
        } else {
            assert_users_files_are_intact(&project);
        }
    }
}

#[test]
fn a_turn_is_reminded_told_to_wrap_up_and_cut_off() {
    // Speaks claude's protocol. It ends its first turn when told to, and ignores that in its second.
    let claude = r#"#!/bin/sh
        mkdir -p src; echo >>src/work
        while read -r line; do
          echo "$line" >>$OUTSIDE/heard
          case "$BRIDGE_TURN $line" in 1*"Wrap up"*) echo '{"type": "result", "result": "ok", "total_cost_usd": 0.5}';; esac
        done"#;
    let mut project = project();
    project.write("../bin/claude", claude);
    project.shell("chmod +x ../bin/claude");
    project
        .env
        .push(("PATH", format!("{}:{}", project.path("../bin").display(), std::env::var("PATH").unwrap()).into()));
    let limits = "session_timeout_minutes=0.03,idle_timeout_minutes=0.005,stop_grace_minutes=0.05,cleanup_turns=0";
    let run = project
        .run(&["distill", "task", "-a", "claude/m", "--work-paths", "src", "-p", limits, "--budget-cost", "0.5"])
        .ends(0, "");
    assert_eq!((run.text("stopped"), &run.json["turns"]), ("cost", &json!(1)));
    assert!(project.read("../heard").contains("Nothing has been heard"));
    let run = project.run(&["distill", "--resume", "--budget-turns", "1"]).ends(0, "");
    assert!(run.stderr.contains("cut off") && run.json["turns"] == 2, "{run:?}");
}

#[test]
fn a_version_1_state_and_archive_are_read() {
    let project = project();
    let sample = fixtures().join("formats/distill-v1");
    let folder = project.run(&["distill", "history"]).text("folder").to_owned();
    project.shell(&format!("mkdir -p {folder}; cp -R {}/1 {folder}", sample.display()));
    assert_eq!(
        in_archive(&project, "1", "cat stray.txt; stat -c %a .env; git log --format=%s"),
        "stray\n600\nturn 1: work\nstart\n"
    );
    assert_eq!(in_archive(&project, "1 --later", "cat NEXT.md"), "next\n");

    project.shell(&format!("git branch -M main; git clone -q --bare {folder}/1/workspace.bundle {folder}/store.git"));
    let state = std::fs::read_to_string(sample.join("state.json")).unwrap();
    let ids = project.shell(&format!("git rev-parse HEAD^{{tree}}; git -C {folder}/store.git rev-parse workspace"));
    let (tree, origin) = ids.trim().split_once('\n').unwrap();
    project.write(".bridge/distill/state.json", state.replace(&"1".repeat(40), tree).replace(&"2".repeat(40), origin));
    let run = project.run(&["distill", "--resume"]).ends(0, "");
    assert_eq!(run.column("cleanings", "epoch"), json!([1, 2]));
}

#[test]
fn sparse_files_hidden_edits_and_other_repositories_are_preserved() {
    let files = [
        ("src/near/a.py", "a = 1\n"),
        ("src/far/b.py", "b = 1\n"),
        ("src/local.py", "c = 1\n"),
        (".gitignore", "trees\n"),
    ];
    let project = Project::new(&files).with_identity();
    project.shell("git worktree add -q trees/mine; git init -q trees/clone; git sparse-checkout set src/near");
    project.shell("git update-index --assume-unchanged src/local.py; echo mine >>src/local.py");
    let meanwhile = "for tree in $OUTSIDE/*/trees/*; do echo mine >$tree/new.py; done";
    distill(&project, &format!("{WORK}; {meanwhile}"), TIDY, "repairs=0").ends(0, "");
    assert_eq!(
        project.shell("git log --format=%s; git show HEAD:src/far/b.py HEAD:src/local.py; cat trees/*/new.py; tail -1 src/local.py"),
        "epoch 1: distilled tree\nb = 1\nc = 1\nmine\nmine\nmine\n"
    );
}

#[test]
fn what_the_user_does_during_a_run_stays() {
    let project = project();
    let meanwhile = format!(
        "cd {}; echo more >>README; mkdir -p src; echo mine | tee mine.txt >src/mine.py",
        project.path("").display()
    );
    project.write("../meanwhile", meanwhile);
    // The cleaning is undone, which must take back the cleaner's work alone.
    distill(&project, WORK, &format!("{TIDY}; sh $OUTSIDE/meanwhile"), "check_command=false").ends(0, "");
    assert_eq!(project.shell("tail -qn1 README mine.txt src/mine.py src/work.py"), "more\nmine\nmine\n# turn 1\n");
    assert_eq!(project.shell("git ls-files src"), "src/work.py\n");
}

#[test]
fn work_that_collides_with_the_users_goes_on_a_branch() {
    let cases = [
        ("echo MIT >LICENSE; git add LICENSE; git commit -qm licence", "HEAD has moved"),
        ("git switch -qc other", "left the run's branch"),
        ("mkdir -p src; echo mine >src/work.py", "both changed src/work.py"),
    ];
    for (meanwhile, cause) in cases {
        let project = project();
        let state = "git log --format=%s; git status --porcelain; cat src/work.py 2>&1 || true";
        project.write("../meanwhile", format!("cd {}; {meanwhile}; ({state}) >../state", project.path("").display()));
        let cleaner = format!("{TIDY}; sh $OUTSIDE/meanwhile");
        distill(&project, WORK, &cleaner, "repairs=0").ends(1, "CHECKOUT_CHANGED").says("error", cause);
        assert_eq!(project.shell(state), project.read("../state"));
        let kept = "git show $(git for-each-ref --format='%(refname)' refs/heads/bridge):src/work.py";
        assert_eq!(project.shell(kept), "# turn 1\n");
    }
}

#[test]
fn a_new_run_archives_what_a_killed_one_left() {
    let project = project();
    assert_eq!(distill(&project, &format!("{WORK}; {KILL_ONCE}"), TIDY, "repairs=0").status, -1);
    distill(&project, "echo nothing", TIDY, "repairs=0").ends(0, "");
    assert_eq!(in_archive(&project, "1", "cat src/work.py"), "# turn 1\n");
}

#[test]
fn a_link_out_of_the_checkout_keeps_its_target() {
    let project = project();
    project.shell("mkdir src; ln -s ../../data src/data; git add src; git commit -qm link");
    distill(&project, WORK, TIDY, "repairs=0").ends(0, "");
    assert_eq!(project.shell("readlink src/data; git show HEAD:src/data"), "../../data\n../../data");
}

#[test]
fn staged_only_content_is_saved_and_a_fixers_rewrite_is_checked() {
    let project = project();
    let agent = format!("{WORK}; echo staged >src/s.py; git add src/s.py; echo later >src/s.py");
    let check = "check_command=grep -q fixed src/s.py || echo fixed >>src/s.py";
    distill(&project, &agent, TIDY, check).ends(0, "");
    let saved = "git show $(git for-each-ref --format='%(refname)' refs/bridge):src/s.py";
    assert_eq!(project.shell(&format!("{saved}; git show HEAD:src/s.py")), "staged\nlater\nfixed\n");
}

#[test]
fn the_project_s_own_comments_are_spared_and_the_check_is_named() {
    let project = Project::new(&[("src/own.py", &"# Mine.\n".repeat(200))]).with_identity();
    let run = distill(&project, WORK, &format!("cat >$OUTSIDE/cleaner; {TIDY}"), "check_command=test -e src/own.py")
        .ends(0, "");
    assert_eq!(
        (run.column("cleanings", "commentLines"), run.column("cleanings", "tooManyComments")),
        (json!([1]), json!([false]))
    );
    assert!(project.read("../prompt").contains("must pass: test -e src/own.py"));
    assert!(project.read("../cleaner").contains("200 comment lines of its own. Leave those"));
}
