//! A user saves, stages, commits, stashes and switches at random while each loop runs.
//!
//! The loop's tests, agents and hooks wait for the user's turn, so a seed fixes the whole interleaving.

use std::collections::BTreeSet;

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::project::{BRIDGE, Project, Run};

const SEEDS: u8 = 6;
/// Lets the user act, and waits until that is done.
const YIELD: &str = "mkdir $OUTSIDE/turn; while [ -d $OUTSIDE/turn ]; do sleep 0.01; done";
const FILES: [&str; 4] = ["src/a.py", "src/b.py", "src/n.py", "notes.txt"];

/// Nothing seems to use `_needed`, and the test fails without it. `_size` is a wrapper, which needs probes.
const A: &str = "def _dead():\n    pass\n\n\ndef _needed():\n    pass\n\n\nX = 1\n";
const B: &str = "import os\n\n\ndef _size(x):\n    return len(x)\n\n\ndef f(x):\n    return _size(x) + 1\n";
const TEST: &str =
    "from src import a, b, n\nassert any(it.endswith('eeded') for it in dir(a)) and b.f('x') == 2 and n.N > 0\n";

struct User<'a> {
    project: &'a Project,
    random: TestRng,
    /// Each line that has been saved.
    written: Vec<String>,
}

impl User<'_> {
    fn choose(&mut self, count: usize) -> usize {
        self.random.next_u32() as usize % count
    }

    fn save(&mut self, path: &str) -> String {
        self.written.push(format!("# mine {}.", self.written.len()));
        format!("echo '{}' >>{path}", self.written.last().unwrap())
    }

    fn act(&mut self) {
        let path = FILES[self.choose(FILES.len())];
        let action = match self.choose(18) {
            0..=2 => self.save(path),
            // The line is then only in the index.
            3 => format!(
                "cp {path} ../copy; {}; git add {path}; cp ../copy {path}; echo {path} >>../staged",
                self.save(path)
            ),
            4 => format!("{}; git add {path}; git commit -qm mine {path}", self.save(path)),
            5 => format!("{}; git stash -q", self.save(path)),
            6 => "git switch -q other || git switch -q main".to_owned(),
            _ => return,
        };
        // To stage a file again would be the user's own way to lose that line.
        let spared = if action.contains("git add") {
            format!("! grep -qxs {path} ../staged || exit 9; ")
        } else {
            String::new()
        };
        if self.project.try_shell(&format!("{spared}{action}")).status == 9 {
            self.written.pop();
        }
    }

    fn run_beside(&mut self, arguments: &[&str]) -> Run {
        let (out, turn) = (self.project.path("../out"), self.project.path("../turn"));
        let mut command = self.project.command(BRIDGE);
        let mut child =
            command.args(arguments).env("IS_BRIDGE", "1").stdout(std::fs::File::create(out).unwrap()).spawn().unwrap();
        while child.try_wait().unwrap().is_none() {
            if turn.exists() {
                self.act();
                std::fs::remove_dir(&turn).unwrap();
            }
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
        Run::of(child)
    }
}

/// All text in the work tree, the index, every ref and reflog, and the archives.
fn everything(project: &Project) -> String {
    let objects = "git rev-list --objects --all --reflog --indexed-objects | cut -c1-40 | git cat-file --batch";
    let archives =
        format!("for store in ../data/bridge/archives/*/store.git; do (export GIT_DIR=$store; {objects}); done");
    project.try_shell(&format!("cat {}; {objects}; {archives}", FILES.join(" "))).stdout
}

/// The files of each commit of bridge's that a branch has pointed to, with the lines that it adds.
fn own_commits(project: &Project) -> Vec<(String, String)> {
    let tips = project.shell("git log -g --branches --format='%H %s' | grep -v ' mine$\\| start$' | cut -c1-40");
    let read = |id: &str| {
        let files = project.shell(&format!("git grep -h '' {id}"));
        (files, project.shell(&format!("git show --format= {id} | grep ^+ || true")))
    };
    BTreeSet::from_iter(tips.lines()).into_iter().map(read).collect()
}

/// Runs a loop and then resumes it. `judge` gets each of bridge's commits.
fn interleave(arguments: &[&str], again: &[&str], judge: fn(&str, &str) -> bool) {
    let (mut commits, mut lines) = (0, 0);
    for seed in 0..SEEDS {
        let files =
            [("src/a.py", A), ("src/b.py", B), ("src/n.py", "N = 1\n"), ("notes.txt", ""), ("test_all.py", TEST)];
        let project = Project::new(&files).with_identity();
        project.shell("git branch -M main; git branch other");
        project.hook("pre-commit", &format!("[ -z \"$IS_BRIDGE\" ] || {{ {YIELD}; }}"));
        let mut user = User {
            project: &project,
            random: TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]),
            written: Vec::new(),
        };
        for arguments in [arguments, again] {
            let run = user.run_beside(arguments);
            assert!(run.status < 3 && !run.stderr.contains("panicked"), "seed {seed}: {run:?}");
        }
        let reachable = everything(&project);
        for line in &user.written {
            assert!(reachable.contains(line), "seed {seed}: {line} is lost");
        }
        assert!(!reachable.contains("__bridge"), "seed {seed}: a probe is left");
        for (files, added) in own_commits(&project) {
            assert!(judge(&files, &added), "seed {seed}: a commit adds\n{added}\nand holds\n{files}");
            commits += 1;
        }
        lines += user.written.len();
    }
    assert!(commits > 0 && lines > 0, "with {commits} commits and {lines} saved lines, this shows nothing");
}

fn has_passed(files: &str, added: &str) -> bool {
    files.contains("def _needed") && !files.contains("N = -") && !added.contains("# mine")
}

fn validate() -> String {
    format!("{YIELD}; python3 -B test_all.py")
}

#[test]
fn beside_simplify() {
    let arguments = ["simplify", "--yes", "--commit", "--validate", &validate()];
    interleave(&arguments, &arguments, has_passed);
}

#[test]
fn beside_clean() {
    interleave(&["clean", "--validate", &validate()], &["clean"], has_passed);
}

#[test]
fn beside_optimize() {
    // Every second try has a larger number that fails Guard.
    let agent =
        format!("cmd:{YIELD}; sed -i \"s/^N.*/N = $((BRIDGE_ITERATION % 2 ? 1 : -1))$BRIDGE_ITERATION/\" src/n.py");
    let verify = "head -1 src/n.py | tr -dc 0-9";
    let goal = ["optimize", "--goal", "more", "--scope", "src", "--iterations", "3", "--noise", "low"];
    let guard = validate();
    let arguments = [&goal[..], &["--verify", verify, "--guard", &guard, "--agent", &agent]].concat();
    interleave(&arguments, &arguments, has_passed);
}

#[test]
fn beside_distill() {
    let agent = format!(
        "agent=cmd:{YIELD}; mkdir -p work; echo $BRIDGE_TURN >>work/log; echo done,cleaner=cmd:{YIELD}; echo on >NEXT.md"
    );
    let parameters = format!(
        "work_paths=work,session_timeout_minutes=0,idle_timeout_minutes=0,cleanup_turns=1,budget.turns=2,repairs=0,check_command={YIELD}"
    );
    let arguments = ["distill", "task", "--rewrite-history", "-a", &agent, "-p", &parameters];
    // An epoch has no parent, and so adds all that the user has committed.
    interleave(&arguments, &["distill", "--resume"], |_, added| {
        added.contains("+def _dead") || !added.contains("# mine")
    });
}
