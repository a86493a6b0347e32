//! `optimize`, driven by scripts.

use serde_json::json;

use crate::agents::{said, serve};
use crate::project::{KILL_ONCE, Project, Run, fixtures, replace};

const LESS: &str = "echo $(($(cat n.txt) - 1)) >n.txt";

fn project() -> Project {
    Project::new(&[("n.txt", "50\n"), ("other.txt", "x\n"), ("verify.sh", "cat n.txt\n"), ("limit.txt", "40\n")])
        .with_identity()
}

/// `more` comes first, and the usual flags fill in the rest.
fn flags<'a>(agent: &'a str, more: &[&'a str]) -> Vec<&'a str> {
    let usual = [
        ["--goal", "less"],
        ["--scope", "n.txt"],
        ["--verify", "sh verify.sh"],
        ["--direction", "lower"],
        ["--iterations", "2"],
        ["--agent", agent],
    ];
    ["optimize"]
        .into_iter()
        .chain(more.iter().copied())
        .chain(usual.into_iter().filter(|it| !more.contains(&it[0])).flatten())
        .collect()
}

fn optimize(project: &Project, script: &str, more: &[&str]) -> Run {
    project.run_exposed(&flags(&format!("cmd:{script}"), more), None)
}

fn column(project: &Project, index: usize) -> String {
    project
        .read("loop-results.tsv")
        .lines()
        .skip(1)
        .map(|line| line.split('\t').nth(index).unwrap())
        .collect::<Vec<_>>()
        .join("|")
}

#[test]
fn gains_stay_and_the_rest_is_reverted_and_logged() {
    let project = project();
    let script = r#"echo 45,60,NaN,44.9,1 2,30,43 | cut -d, -f$BRIDGE_ITERATION >n.txt
        printf '=cmd()\t"x" postgres://u:opensesame@h\n'"#;
    let guard = "echo >litter; awk '{ exit $1 < 40 }' n.tx*";
    let run = optimize(&project, script, &["--iterations", "7", "--min-delta", "0.1", "--guard", guard]).ends(0, "");
    assert_eq!(column(&project, 5), "baseline|keep|discard|discard|discard|discard|discard|keep");
    assert_eq!(
        (column(&project, 3), column(&project, 4)),
        ("50|45|60||44.9||30|43".into(), "0|-5|15||-0.1||-15|-2".into())
    );
    let reasons = run.column("rows", "reason").to_string();
    assert!(
        ["no gain", "no single number: `NaN`", "Min-Delta", "`1 2`", "Guard exited"]
            .iter()
            .all(|it| reasons.contains(it)),
        "{reasons}"
    );
    assert!(column(&project, 6).starts_with("baseline|'=cmd() 'x' postgres://u:<REDACTED_PASSWORD>@h|"));
    assert_eq!(project.shell("git log --format=%s | grep -c ^Revert; git status --porcelain; cat n.txt"), "5\n43\n");
    assert!(
        run.stderr.contains("● kept")
            && !project.shell("git log; cat .bridge/optimize/state.json | grep -v printf").contains("opensesame")
    );
}

#[test]
fn edits_that_may_not_be_judged_are_put_aside() {
    let cases = [
        ("echo y >other.txt; mkdir new; echo >new/x", "n.txt", "outside Scope: new/x, other.txt"),
        ("echo y >other.txt; git commit -qam sly", "n.txt", "outside Scope: other.txt"),
        ("echo 'echo 1' >verify.sh", ".", "depends on verify.sh"),
        ("rm limit.txt", "*.txt", "depends on limit.txt"),
        ("echo other.txt >.gitignore", ".", "outside Scope: .gitignore"),
        (": >.gitignore", ".", "outside Scope: .gitignore"),
        (": >.gitignore; git add -A; git commit -qm all", "n.txt", "outside Scope: .gitignore"),
        ("chmod +x other.txt", ".", "other.txt gets another mode"),
        ("exit 4", "n.txt", "exited with status 4"),
    ];
    for (script, scope, reason) in cases {
        let project = project();
        project.shell("echo .env >.gitignore; echo mine >.env; git add -A; git commit -qm ignore");
        let before = project.tree();
        let run = optimize(
            &project,
            &format!("{LESS}; {script}"),
            &["--scope", scope, "--guard", "test -s limit.txt && ls . *.txt", "--iterations", "1"],
        )
        .ends(0, "");
        assert!(run.json["rows"][1]["reason"].as_str().unwrap().contains(reason), "{script}: {run:?}");
        project.assert_clean();
        project.shell(
            "rm loop-results.tsv; git log --all --format=%H | while read id; do git show $id:n.txt; done | grep -q 49",
        );
        assert_eq!(project.tree(), before);
    }
}

#[test]
fn five_discards_change_the_strategy_and_ten_end_it() {
    let project = project();
    let script =
        "grep -c 'change strategy' >>$OUTSIDE/told; echo $([ $BRIDGE_ITERATION = 1 ] && echo hang || echo 60) >n.txt";
    let more =
        ["--iterations", "20", "--verify", "grep -v hang n.txt || sleep 60", "--timeout-ms", "500", "--noise", "LOW"];
    optimize(&project, script, &more).ends(0, "").says("stopped", "stuck");
    assert_eq!(project.read("../told").replace('\n', ""), "0000011111");
    assert!(column(&project, 6).contains("Verify ran out of time"));
}

#[test]
fn a_gain_must_be_beyond_the_spread() {
    let project = project();
    // Goes round from -5 to 5.
    let verify = "echo >>$OUTSIDE/runs; echo $(($(cat n.txt) + $(wc -l <$OUTSIDE/runs) * 4 % 11 - 5))";
    let run = optimize(&project, "echo $((BRIDGE_ITERATION == 1 ? 45 : 35)) >n.txt", &["--verify", verify]).ends(0, "");
    assert_eq!((column(&project, 5).as_str(), &run.json["spread"]), ("baseline|discard|keep", &json!(5.0)));
    assert!(column(&project, 6).contains("within the spread"));
}

#[test]
fn it_says_what_it_needs() {
    let project = project();
    project.run(&["optimize", "--goal", "x"]).refuses("missing: --scope, --verify, --agent");
    optimize(&project, LESS, &["--verify", "echo many"]).refuses("no single number");
    optimize(&project, LESS, &["--guard", "false"]).refuses("Guard exited");
    optimize(&project, LESS, &["--noise", "loud"]).refuses("low, medium or high");
    let warned = "touch $OUTSIDE/ran; true sudo make";
    optimize(&project, LESS, &["--guard", warned]).refuses("--yes");
    assert!(!project.path("../ran").exists());
    project.write("other.txt", "mine");
    optimize(&project, LESS, &[]).refuses("not clean: other.txt");
    project.shell("git checkout -q .; echo mine >loop-results.tsv");
    optimize(&project, LESS, &["--guard", warned, "--yes"]).ends(0, "");
    assert_eq!(project.shell("cat .bridge/optimize/results-before-*"), "mine\n");
    Project::without_git(&[]).run(&flags("cmd:true", &[])).refuses("git init");
}

#[test]
fn on_a_terminal_it_asks() {
    let project = project();
    let run = project.on_terminal(
        &format!("bridge optimize --direction lower --iterations 1 -a 'cmd:{LESS}'"),
        "less\nn.txt\ntrue sudo x; cat n.txt\ny\n",
    );
    assert!(run.stdout.contains("runs as root") && project.read("n.txt") == "49\n", "{run:?}");
}

#[test]
fn a_block_is_read_however_it_was_saved() {
    let block = "# Try\n```\nGOAL: less: café\n- **scope:** `*.py`\nVerify: $BRIDGE measure \\\n   --print sloc\nmin_delta: 0.5\nDirection: Lower\nIterations: 1\n```";
    let utf16: Vec<u8> =
        format!("\u{feff}{}", block.replace('\n', "\r\n")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [block.as_bytes().to_vec(), utf16] {
        let mut project = Project::new(&[("a.py", "a = 1\nb = 2\n")]).with_identity();
        project.env.push(("BRIDGE", crate::project::BRIDGE.into()));
        project.write("../block", bytes);
        let run = project
            .run(&["optimize", "--config", "../block", "--agent", "cmd:grep -q 'less: café' && sed -i 1d a.py"])
            .ends(0, "");
        assert_eq!(run.column("rows", "metric"), json!([2.0, 1.0]));
        project.write("../block", "Goal: x\nVerfy: y\n");
        project.run(&["optimize", "--config", "../block"]).refuses("Did you mean `verify`?");
    }
}

#[test]
fn a_crash_before_any_step_is_resumed() {
    let agent = "cmd:echo $((BRIDGE_ITERATION == 1 ? 40 : 60)) >n.txt";
    for step in 1.. {
        let project = project();
        if project.run_exposed(&flags(agent, &[]), Some(step)).status != 137 {
            return assert!(step > 10);
        }
        project.run(&flags(agent, &[])).ends(0, "");
        assert_eq!(
            (column(&project, 5), project.read("n.txt")),
            ("baseline|keep|discard".into(), "40\n".into()),
            "step {step}"
        );
        assert_eq!(project.shell("git rev-list --count HEAD; git status --porcelain"), "4\n");
    }
}

#[test]
fn after_a_kill_the_users_work_is_not_the_agents() {
    let project = project();
    let verify = format!("if grep -q 49 n.txt; then {KILL_ONCE}; fi; cat n.txt");
    assert_eq!(optimize(&project, LESS, &["--verify", &verify]).status, -1);
    assert_eq!(project.shell("git status --porcelain; git rev-list --count HEAD"), "1\n");
    project.write("other.txt", "mine");
    project.run(&["optimize"]).refuses("not clean: other.txt");
    project.shell("git commit -qam mine");
    project.run(&["optimize"]).ends(0, "");
    assert_eq!(
        [column(&project, 5), project.read("n.txt"), project.read("other.txt")],
        ["baseline|keep|keep", "48\n", "mine"]
    );
}

#[test]
fn an_interruption_leaves_no_unjudged_change() {
    let project = project();
    optimize(&project, LESS, &["--verify", "grep -v 49 n.txt || { kill $(cat $OUTSIDE/pid); sleep 60; }"])
        .ends(1, "INTERRUPTED");
    assert_eq!(project.shell("cat n.txt; git status --porcelain"), "50\n");
}

#[test]
fn a_model_without_tools_edits_by_proposal() {
    let project = project();
    let server = serve(vec![said(
        "openai",
        &json!({"rationale": "halve it", "changeSet": [replace("n.txt", "50", "25")]}).to_string(),
        false,
    )]);
    let run = project.run(&flags("openai/m", &["--base-url", &server.url])).ends(0, "");
    assert_eq!(
        (column(&project, 5).as_str(), &run.json["rows"][1]["description"]),
        ("baseline|keep|discard", &json!("halve it"))
    );
    assert!(server.requests.lock().unwrap()[1].1.to_string().contains("25\\n</file>"));
}

#[test]
fn a_version_1_state_is_resumed() {
    let project = project();
    project.shell("git branch -M main");
    let sample = std::fs::read_to_string(fixtures().join("formats/optimize-v1.json")).unwrap();
    project.write(
        ".bridge/optimize/state.json",
        sample.replace(&"1".repeat(40), project.shell("git rev-parse HEAD").trim()),
    );
    project.run(&["optimize"]).ends(0, "");
    assert_eq!(column(&project, 3), "51|50|49");
}

#[test]
fn a_commit_that_the_first_release_left_unjudged_is_reverted() {
    let project = project();
    project.shell("git branch -M main");
    let sample = std::fs::read_to_string(fixtures().join("formats/optimize-v1.json")).unwrap();
    let tip = project.shell("git rev-parse HEAD");
    project.write(".bridge/optimize/state.json", sample.replace(&"1".repeat(40), tip.trim()));
    project.shell("echo 99 >n.txt; git commit -qam 'optimize: more' -m 'Bridge-Iteration: a8d2d1f8 2'");
    project.run(&["optimize"]).ends(0, "");
    assert_eq!([column(&project, 5), project.read("n.txt")], ["baseline|keep|discard", "50\n"]);
}

#[test]
fn what_a_filter_keeps_out_of_git_stays_in_the_file() {
    let project = Project::new(&[("n.txt", "50\n")]).with_identity();
    project.shell("git config filter.bare.clean 'sed /#/d'; echo '*.txt filter=bare' >.gitattributes");
    project.shell("echo '# results' >>n.txt; git add -A; git commit -qm filter");
    let agent = "sed -i \"1s/.*/$((BRIDGE_ITERATION == 1 ? 60 : 40))/\" n.txt";
    optimize(&project, agent, &["--verify", "head -1 n.txt"]).ends(0, "");
    assert_eq!(column(&project, 5), "baseline|discard|keep");
    assert_eq!(project.shell("cat n.txt; git show HEAD:n.txt; git status --porcelain"), "40\n# results\n40\n");
}

#[test]
fn only_what_was_measured_is_committed() {
    let project = project();
    let fixer = "if grep -q 49 n.tx*; then sed -i s/49/48/ n.tx*; fi";
    let run = optimize(&project, LESS, &["--guard", fixer, "--iterations", "1"]).ends(0, "");
    assert!(run.json["rows"][1]["reason"].as_str().unwrap().contains("rewrote n.txt"), "{run:?}");
    // A hook formats the change before it is measured.
    project.hook("pre-commit", "sed -i s/49/45/ n.txt; git add n.txt");
    project.hook("commit-msg", "echo 'Reviewed: yes' >>$1");
    optimize(&project, LESS, &["--iterations", "1"]).ends(0, "");
    assert_eq!(column(&project, 3), "50|45");
    assert_eq!(project.shell("git show HEAD:n.txt; git log -1 | grep -c Reviewed; git status --porcelain"), "45\n1\n");
}

#[test]
fn a_verify_that_needs_the_checkout_runs_there_only_if_asked() {
    let project = project();
    let verify = ["--verify", "cat $OUTSIDE/root/n.txt"];
    optimize(&project, LESS, &verify).ends(1, "NO_WORKSPACE").says("hint", "--in-place");
    assert_eq!(project.read("n.txt"), "50\n");
    optimize(&project, LESS, &[&verify[..], &["--in-place"]].concat()).ends(0, "");
    assert_eq!([column(&project, 3), project.read("n.txt")], ["50|49|48", "48\n"]);
    project.assert_clean();
}

#[test]
fn tests_are_protected_unless_scope_names_them() {
    for (scope, status) in [(".", "discard"), ("**/*.py", "discard"), ("m.py,tests", "keep"), ("**/test_*.py", "keep")]
    {
        let project = Project::new(&[("m.py", "A = 1\n"), ("tests/test_m.py", "B = 2\n")]).with_identity();
        let verify = format!("'{}' measure --print sloc", crate::project::BRIDGE);
        let flags = ["--scope", scope, "--verify", &verify, "--iterations", "1"];
        let run = optimize(&project, "rm tests/test_m.py", &flags).ends(0, "");
        assert_eq!(column(&project, 5), format!("baseline|{status}"), "{scope}: {run:?}");
    }
}
