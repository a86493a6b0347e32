//! A throwaway project, and the means to run `bridge` in it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::TempDir;

pub const BRIDGE: &str = env!("CARGO_BIN_EXE_bridge");
/// A validation command that says when it has started, and ends when it is told to.
pub const PAUSE: &str = "touch ../started; while [ ! -e ../go ] && [ -e ../started ]; do sleep 0.02; done";

/// Kills the bridge that `run_exposed` started, the first time that it runs.
pub const KILL_ONCE: &str = "if mkdir $OUTSIDE/killed 2>/dev/null; then kill -9 $(cat $OUTSIDE/pid); exit 9; fi";

/// Every path with its mode, and a file's bytes or a link's target.
pub type Tree = BTreeMap<PathBuf, (u32, Vec<u8>)>;

pub struct Project {
    /// Holds the root, and what must stay out of it.
    _outside: TempDir,
    pub root: PathBuf,
    pub env: Vec<(&'static str, OsString)>,
}

#[derive(Debug)]
pub struct Run {
    pub status: i32,
    pub json: Value,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Run {
    fn from(output: Output) -> Run {
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Run {
            status: output.status.code().unwrap_or(-1),
            json: serde_json::from_str(&stdout).unwrap_or_default(),
            stdout,
            stderr,
        }
    }
}

impl Run {
    pub fn of(child: Child) -> Run {
        child.wait_with_output().unwrap().into()
    }

    /// Checks the status and the code, `""` for none, and that a refusal explains itself.
    #[track_caller]
    pub fn ends(self, status: i32, code: &str) -> Run {
        assert_eq!((self.status, self.text("errorCode")), (status, code), "{}{}", self.stdout, self.stderr);
        assert_eq!(self.stdout.lines().count(), 1);
        assert_eq!(code.is_empty(), self.text("hint").is_empty() || self.text("error").is_empty(), "{}", self.stdout);
        self
    }

    #[track_caller]
    pub fn says(self, field: &str, part: &str) -> Run {
        assert!(self.text(field).contains(part), "no {part:?} in {field} of {}", self.stdout);
        self
    }

    /// For a command that refuses on stderr.
    #[track_caller]
    pub fn refuses(self, part: &str) {
        assert!(self.status == 1 && self.stderr.contains(part), "no {part:?} in {self:?}");
    }

    /// One field of each item of a list.
    pub fn column(&self, list: &str, field: &str) -> Value {
        self.json[list]
            .as_array()
            .unwrap_or_else(|| panic!("no {list} in {self:?}"))
            .iter()
            .map(|it| it[field].clone())
            .collect()
    }

    pub fn text(&self, field: &str) -> &str {
        self.json[field].as_str().unwrap_or_default()
    }

    /// `applied`, `validated` and `rolledBack`.
    pub fn flags(&self) -> Value {
        json!([self.json["applied"], self.json["validated"], self.json["rolledBack"]])
    }
}

pub fn fixtures() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures")
}

pub fn replace(path: &str, old: &str, new: &str) -> Value {
    json!({"kind": "replace_once", "path": path, "match": old, "replace": new})
}

pub fn create(path: &str, content: &str) -> Value {
    json!({"kind": "create_file", "path": path, "content": content})
}

pub fn delete(path: &str) -> Value {
    json!({"kind": "delete_file", "path": path})
}

#[track_caller]
pub fn wait_until(what: &str, holds: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !holds() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

impl Project {
    pub fn without_git(files: &[(&str, &str)]) -> Project {
        let outside = TempDir::new().unwrap();
        let root = outside.path().canonicalize().unwrap().join("root");
        fs::create_dir(&root).unwrap();
        let passed_on = ["PATH", "HOME", "CARGO_HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN"];
        let mut env: Vec<_> = passed_on.into_iter().filter_map(|name| Some((name, std::env::var_os(name)?))).collect();
        env.extend([
            ("GIT_CONFIG_GLOBAL", "/dev/null".into()),
            ("XDG_CACHE_HOME", outside.path().join("cache").into()),
            ("XDG_STATE_HOME", outside.path().join("state").into()),
            ("XDG_DATA_HOME", outside.path().join("data").into()),
            ("OUTSIDE", outside.path().into()),
            ("BRIDGE_SEARCH_INPUTS", "200".into()),
        ]);
        let project = Project { _outside: outside, root, env };
        files.iter().for_each(|(path, content)| project.write(path, content));
        project
    }

    pub fn new(files: &[(&str, &str)]) -> Project {
        Project::without_git(files).committed()
    }

    /// A copy of a sample project in `fixtures/`.
    pub fn sample(name: &str) -> Project {
        let project = Project::without_git(&[(".gitignore", "__pycache__/\n.pytest_cache/\ntarget/\nCargo.lock\n")]);
        assert!(
            project.command("cp").arg("-R").arg(fixtures().join(name).join(".")).arg(".").status().unwrap().success()
        );
        project.committed()
    }

    pub fn committed(self) -> Project {
        self.shell("git init -q --template= && git add -A && git -c user.name=t -c user.email=t@example.invalid commit -qm start --allow-empty");
        self
    }

    /// As on a system on which bridge makes up no inputs, so that only a tester's cases are compared.
    pub fn without_sandbox(mut self) -> Project {
        self.env.push(("BRIDGE_NO_SANDBOX", "1".into()));
        self
    }

    pub fn with_identity(self) -> Project {
        self.shell("git config user.name t && git config user.email t@example.invalid");
        self
    }

    /// Puts `folder` first on the PATH.
    pub fn with_programs(mut self, folder: PathBuf) -> Project {
        let (_, path) = self.env.iter().rfind(|(name, _)| *name == "PATH").unwrap();
        let path = std::env::join_paths([folder].into_iter().chain(std::env::split_paths(path))).unwrap();
        self.env.push(("PATH", path));
        self
    }

    /// Runs bridge with its process id in `$OUTSIDE/pid`, and a fault to inject, if any.
    pub fn run_exposed(&self, arguments: &[&str], fault: Option<usize>) -> Run {
        let mut command = self.command("sh");
        command.args(["-c", "echo $$ >$OUTSIDE/pid; exec \"$@\"", "sh", BRIDGE]).args(arguments);
        command.envs(fault.map(|step| ("BRIDGE_FAULT", format!("crash:{step}")))).output().unwrap().into()
    }

    /// What a script prints on a terminal, with `bridge` on the PATH.
    pub fn on_terminal(&self, script: &str, typed: &str) -> Run {
        self.write("../typed", typed);
        self.write("../script", format!("PATH=$(dirname $BRIDGE):$PATH\n{script}"));
        let run = self.try_shell("script -qec 'sh -e $OUTSIDE/script' /dev/null <$OUTSIDE/typed");
        Run { stdout: run.stdout.replace("\r\n", "\n"), ..run }
    }

    pub fn hook(&self, name: &str, script: &str) {
        self.write(&format!(".git/hooks/{name}"), format!("#!/bin/sh\n{script}\n"));
        self.shell("chmod +x .git/hooks/*");
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.root.join(path)
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), content).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.root).env_clear().envs(self.env.iter().cloned());
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        // SAFETY: `signal` is async-signal-safe. If the tests run under `nohup`, bridge must not think that it does.
        unsafe {
            command.pre_exec(|| {
                libc::signal(libc::SIGHUP, libc::SIG_DFL);
                Ok(())
            });
        }
        command
    }

    /// Runs a script that must succeed. `$BRIDGE` is the executable.
    #[track_caller]
    pub fn shell(&self, script: &str) -> String {
        let run = self.try_shell(script);
        assert_eq!(run.status, 0, "{script}: {}{}", run.stdout, run.stderr);
        run.stdout
    }

    pub fn try_shell(&self, script: &str) -> Run {
        self.command("sh").args(["-ec", script]).env("BRIDGE", BRIDGE).output().unwrap().into()
    }

    pub fn run(&self, arguments: &[&str]) -> Run {
        self.command(BRIDGE).args(arguments).output().unwrap().into()
    }

    /// Saves a proposal as `../proposal.json`.
    pub fn propose(&self, operations: &[Value]) {
        self.write("../proposal.json", json!({"changeSet": operations}).to_string());
    }

    /// Starts `apply` on the saved proposal.
    pub fn start(&self, flags: &[&str]) -> Child {
        self.command(BRIDGE).args(["apply", "--proposal-file", "../proposal.json"]).args(flags).spawn().unwrap()
    }

    pub fn apply(&self, operations: &[Value], flags: &[&str]) -> Run {
        self.propose(operations);
        Run::of(self.start(flags))
    }

    pub fn apply_raw(&self, proposal: impl AsRef<[u8]>, flags: &[&str]) -> Run {
        self.write("../proposal.json", proposal);
        Run::of(self.start(flags))
    }

    /// Starts `apply`, and returns once `command`, which includes `PAUSE`, is waiting.
    pub fn pause(&self, operations: &[Value], command: &str) -> Child {
        self.propose(operations);
        let child = self.start(&["--validate", command]);
        wait_until("the validation starts", || self.path("../started").exists());
        child
    }

    /// Leaves `operations` written and undecided, as a kill does.
    pub fn crash(&self, operations: &[Value]) {
        let mut child = self.pause(operations, PAUSE);
        child.kill().unwrap();
        child.wait().unwrap();
        fs::remove_file(self.path("../started")).unwrap();
    }

    pub fn tree(&self) -> Tree {
        let (mut tree, mut folders) = (Tree::new(), vec![self.root.clone()]);
        while let Some(folder) = folders.pop() {
            for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
                if path.ends_with(".git") || path.ends_with(".bridge") {
                    continue;
                }
                let metadata = path.symlink_metadata().unwrap();
                let content = match fs::read_link(&path) {
                    Ok(target) => target.into_os_string().into_encoded_bytes(),
                    Err(_) if metadata.is_file() => fs::read(&path).unwrap(),
                    Err(_) => Vec::new(),
                };
                tree.insert(
                    path.strip_prefix(&self.root).unwrap().to_owned(),
                    (metadata.permissions().mode(), content),
                );
                folders.extend(metadata.is_dir().then_some(path));
            }
        }
        tree
    }

    #[track_caller]
    pub fn assert_clean(&self) {
        assert_eq!(self.shell("git status --porcelain"), "");
    }
}
