//! `init`, help, completions, the man page, and manners on a terminal and in a pipe.

use serde_json::json;

use crate::project::Project;

#[test]
fn init_writes_settings_that_work_and_overwrites_nothing() {
    let project = Project::sample("javascript");
    project.write(".agents/skills/bridge/SKILL.md", "mine");
    let run = project.run(&["init", "--skill"]);
    assert_eq!(run.json["written"], json!(["bridge.toml", ".claude/skills/bridge/SKILL.md"]));
    let written = project.read("bridge.toml");
    assert!(
        written.contains("\nvalidate = \"npm test\"\n") && project.read(".agents/skills/bridge/SKILL.md") == "mine"
    );
    assert_eq!(project.run(&["init"]).json["leftAlone"], json!(["bridge.toml"]));
    // Every key that it shows in a comment is a real one.
    project.write("prod.lcov", "SF:shop.js\nDA:1,1\nend_of_record\n");
    project.shell(r"sed -i -E 's/^# (\w+ = )/\1/' bridge.toml; $BRIDGE suggest");
    project.write("bridge.toml", "alowed_paths = []\n");
    project.run(&["suggest"]).refuses("Did you mean `allowed_paths`?");
}

#[test]
fn every_command_has_an_example_a_completion_and_a_section() {
    let project = Project::without_git(&[]);
    let [help, script, page] = [&["--help"][..], &["completions", "bash"], &["man"]].map(|it| project.run(it).stdout);
    let listed = help.lines().skip_while(|line| *line != "Look:").take_while(|line| *line != "Options:");
    let commands: Vec<_> = listed
        .filter_map(|line| line.strip_prefix("  ")?.split(' ').next())
        .filter(|it| !["", "help"].contains(it))
        .collect();
    assert!(commands.len() > 15);
    for command in commands {
        assert!(project.run(&[command, "--help"]).stdout.contains("Example"), "{command}");
        assert!(
            script.contains(&format!("bridge,{command})"))
                && page.contains(&format!(".SH \"BRIDGE {}\"", command.to_uppercase())),
            "{command}"
        );
    }
    project.shell("$BRIDGE completions bash | bash -n");
}

#[test]
fn a_closed_pipe_ends_it_quietly() {
    let project = Project::sample("python");
    for command in ["measure", "rank", "suggest", "check", "man", "completions zsh", "schema report", "--help"] {
        let script = format!(
            "import os, subprocess; r, w = os.pipe(); os.close(r); exit(subprocess.call('$BRIDGE {command}'.split(), stdout=w))"
        );
        let run = project.try_shell(&format!("python3 -c \"{script}\""));
        assert_eq!((run.status, run.stderr.as_str()), (0, ""), "{command}");
    }
}

#[test]
fn diffs_are_coloured_unless_asked_not_to_be_and_steer_nothing() {
    let project =
        Project::new(&[("a\x1b[2J.py", "def _a():\n    return '\x1b]0;title\x07'\n\n\ndef b():\n    pass\n")]);
    let coloured = project.on_terminal("bridge simplify --validate true", "").stdout;
    assert!(coloured.contains("\x1b[31m-def _a():\x1b[0m") && coloured.contains(r"\u{1b}]0;title"), "{coloured}");
    let plain = project.on_terminal("export NO_COLOR=1; bridge simplify --validate true; bridge rank; bridge measure; bridge refs b; echo >a*; bridge check", "").stdout;
    assert!(plain.matches(r"a\u{1b}[2J.py").count() > 4 && !plain.contains(['\x1b', '\x07']), "{plain}");
}

#[test]
fn verbose_traces_on_stderr_and_masks_secrets() {
    let mut project = Project::new(&[("m.py", "import readline\n\n\ndef _f():\n    pass\n")]);
    project.env.push(("API_TOKEN", "hunter2hunter2".into()));
    let (quiet, traced) = (project.run(&["suggest"]), project.run(&["suggest", "-v"]));
    assert_eq!((quiet.stderr.as_str(), &quiet.json), ("", &traced.json));
    assert!(traced.stderr.contains("m.py:1: sparing `readline`"), "{}", traced.stderr);
    let run = project.run(&["-v", "verify", "run", "--validate", "true hunter2hunter2"]);
    assert!(run.stderr.contains(": true <REDACTED_TOKEN>") && !run.stderr.contains("hunter2"), "{}", run.stderr);
}
