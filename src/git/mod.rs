//! The `git` program, so that the user's hooks, identity and signing apply.

mod trees;

use std::ffi::OsStr;
use std::fs;
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use crate::config::{self, Root};
use crate::error::{Code, Refusal, Result, last_bytes};
use crate::exec::{self, interrupt};
use crate::{fault, platform};

/// The calls before which the tests inject faults.
const WRITERS: [&str; 9] =
    ["branch", "bundle", "commit", "fetch", "reset", "restore", "revert", "update-ref", "worktree"];

/// One repository and one work tree. Both are named in every call, so git never goes looking for another.
#[derive(Clone)]
pub struct Git {
    pub dir: PathBuf,
    /// Paths are relative to it. `None` for a bare repository.
    top: Option<PathBuf>,
}

pub struct Call {
    name: String,
    command: Command,
    input: Vec<u8>,
}

impl Git {
    pub fn of(root: &Root) -> Result<Git> {
        let missing = || {
            let message = format!("{} is not in a git repository", root.path.display());
            Refusal::new(Code::Usage, message, "Run `git init` and commit your work first.")
        };
        Ok(Git { dir: root.git_dir.clone().ok_or_else(missing)?, top: Some(root.top.clone()) })
    }

    pub fn bare(dir: &Path) -> Git {
        Git { dir: dir.to_owned(), top: None }
    }

    pub fn top(&self) -> &Path {
        self.top.as_ref().unwrap_or(&self.dir)
    }

    pub fn call(&self, arguments: &[&str]) -> Call {
        let mut command = Command::new("git");
        platform::forget_repository(&mut command);
        // A git that is killed halfway leaves its locks behind.
        platform::detach(&mut command);
        command.current_dir(self.top()).env("GIT_OPTIONAL_LOCKS", "0").arg("--git-dir").arg(&self.dir);
        if let Some(top) = &self.top {
            command.arg("--work-tree").arg(top);
        }
        command.args(["-c", "log.showSignature=false", "-c", "revert.reference=false"]).args(arguments);
        Call { name: arguments[0].to_owned(), command, input: Vec::new() }
    }

    /// The trimmed output of a call.
    pub fn run(&self, arguments: &[&str]) -> Result<String> {
        self.call(arguments).text()
    }

    /// The full id of a revision, if there is such a thing.
    pub fn resolve(&self, revision: &str) -> Option<String> {
        self.run(&["rev-parse", "--verify", "--quiet", "--end-of-options", revision]).ok()
    }

    pub fn head(&self) -> Result<String> {
        self.run(&["rev-parse", "--git-dir"])?;
        self.resolve("HEAD^{commit}")
            .ok_or_else(|| Refusal::new(Code::Usage, "the repository has no commit yet", "Commit your work first."))
    }

    /// The ref that HEAD names, as in `refs/heads/main`.
    pub fn branch(&self) -> Option<String> {
        self.run(&["symbolic-ref", "--quiet", "HEAD"]).ok()
    }

    /// What all work trees of the repository share.
    pub fn common_dir(&self) -> PathBuf {
        config::common_dir(&self.dir)
    }

    /// Whether the index holds `path`, or anything under it.
    pub fn tracks(&self, path: &Path) -> Result<bool> {
        Ok(!self.call(&["ls-files", "--"]).arg(path).bytes()?.is_empty())
    }

    /// Fails if git does not know who commits.
    pub fn check_identity(&self) -> Result<()> {
        let advise = |refusal| Refusal {
            code: Code::Usage,
            hint: "Commits need a name and an address: set user.name and user.email with `git config`.".to_owned(),
            ..refusal
        };
        ["GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT"]
            .iter()
            .try_for_each(|it| self.run(&["var", it]).map(drop))
            .map_err(advise)
    }

    /// Waits a little for a git that an earlier, killed run left to finish.
    pub fn settle(&self) {
        let began = Instant::now();
        while self.dir.join("index.lock").exists() && began.elapsed() < Duration::from_secs(10) {
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    /// Adds a pattern to `info/exclude`, once.
    pub fn exclude(&self, pattern: &str) -> Result<()> {
        let path = self.common_dir().join("info/exclude");
        let known = fs::read(&path).unwrap_or_default();
        if String::from_utf8_lossy(&known).lines().any(|line| line.trim_end() == pattern) {
            return Ok(());
        }
        let gap = if known.last().is_none_or(|last| *last == b'\n') { "" } else { "\n" };
        fs::create_dir_all(self.common_dir().join("info"))
            .and_then(|()| fs::File::options().create(true).append(true).open(&path))
            .and_then(|mut file| file.write_all(format!("{gap}{pattern}\n").as_bytes()))
            .map_err(|error| Refusal::unwritable(&path, error))
    }

    /// The files that git neither tracks nor ignores.
    pub fn untracked(&self) -> Result<Vec<PathBuf>> {
        self.call(&["ls-files", "--others", "--exclude-standard", "-z"]).paths()
    }

    /// The tracked files that differ from HEAD, in the index or in the work tree.
    pub fn modified(&self) -> Result<Vec<PathBuf>> {
        let status =
            ["status", "--porcelain", "-z", "--no-renames", "--untracked-files=no", "--ignore-submodules=dirty"];
        let listed = self.call(&status).bytes()?;
        Ok(listed.split(|byte| *byte == 0).filter_map(|line| line.get(3..)).map(platform::path_from_bytes).collect())
    }

    /// The files that differ from HEAD, or that git does not track.
    pub fn unsaved(&self) -> Result<Vec<PathBuf>> {
        Ok([self.modified()?, self.untracked()?].concat())
    }

    /// Commits `paths` as they are in the work tree, and nothing else that is staged. Returns the commit's id.
    pub fn commit(&self, paths: &[PathBuf], message: &str) -> Result<String> {
        let present: Vec<_> =
            paths.iter().filter(|it| self.top().join(it).symlink_metadata().is_ok()).cloned().collect();
        self.call(&["update-index", "--add", "--replace", "-z", "--stdin"]).listing(&present).bytes()?;
        self.call(&["commit", "--quiet", "--only", "--message", message]).pathspecs(paths).bytes()?;
        self.head()
    }
}

impl Call {
    pub fn arg(mut self, argument: impl AsRef<OsStr>) -> Call {
        self.command.arg(argument);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Call {
        self.command.env(name, value);
        self
    }

    /// Sends `paths` on stdin, each ended by a NUL.
    pub fn listing(self, paths: &[PathBuf]) -> Call {
        self.sending("", paths)
    }

    /// Limits the call to these very paths.
    pub fn pathspecs(self, paths: &[PathBuf]) -> Call {
        self.arg("--pathspec-from-file=-").arg("--pathspec-file-nul").sending(":(literal)", paths)
    }

    fn sending(mut self, prefix: &str, paths: &[PathBuf]) -> Call {
        for path in paths {
            self.input.extend([prefix.as_bytes(), path.as_os_str().as_encoded_bytes(), b"\0"].concat());
        }
        self
    }

    pub fn text(self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes()?).trim().to_owned())
    }

    /// For a call with `-z`.
    pub fn paths(self) -> Result<Vec<PathBuf>> {
        Ok(self.bytes()?.split(|byte| *byte == 0).filter(|it| !it.is_empty()).map(platform::path_from_bytes).collect())
    }

    pub fn bytes(mut self) -> Result<Vec<u8>> {
        let cause = match self.output() {
            Ok((true, stdout, _)) => return Ok(stdout),
            Ok(_) if self.name == "commit" && interrupt::requested() => return Err(interrupt::refusal()),
            Ok((_, stdout, stderr)) => exec::mask(String::from_utf8_lossy(&[stdout, stderr].concat()).trim()),
            Err(error) => format!("cannot run it: {error}"),
        };
        Err(Refusal::new(
            if self.name == "commit" { Code::CommitFailed } else { Code::GitFailed },
            format!("git {} failed: {}", self.name, last_bytes(&cause, 1500)),
            "Put right what git complains of, and run the same command again.",
        ))
    }

    /// Through files, as a pipe would break if we died, and would stay open if a hook left a daemon.
    fn output(&mut self) -> io::Result<(bool, Vec<u8>, Vec<u8>)> {
        if WRITERS.contains(&self.name.as_str()) {
            fault::step(&format!("git {}", self.name))?;
        }
        let (mut stdin, stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?, tempfile::tempfile()?);
        stdin.write_all(&self.input)?;
        stdin.rewind()?;
        let mut child = self.command.stdin(stdin).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?).spawn()?;
        // Its hooks may run the tests.
        while self.name == "commit" && child.try_wait()?.is_none() {
            if interrupt::requested() {
                platform::ask_to_stop(&child);
                break;
            }
            std::thread::sleep(Duration::from_millis(2));
        }
        let passed = child.wait()?.success();
        let read = |mut file: fs::File| {
            let mut bytes = Vec::new();
            file.rewind().and_then(|()| file.read_to_end(&mut bytes)).map(|_| bytes)
        };
        Ok((passed, read(stdout)?, read(stderr)?))
    }
}
