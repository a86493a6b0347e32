//! The `git` program, so that the user's settings, identity and signing apply. This module only asks: `checkout` moves
//! the index, HEAD and branches.

mod call;
mod entries;

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use super::error::{Code, Refusal, Result};
use super::platform;
use super::root::{self, Root};
pub use call::Call;
pub use entries::{Changed, Entry, Flag, Scratch};

/// One repository and one work tree. Both are named in every call, so git never goes looking for another.
#[derive(Clone)]
pub struct Git {
    pub dir: PathBuf,
    /// Paths are relative to it. `None` for a bare repository.
    top: Option<PathBuf>,
}

impl Git {
    pub fn of(root: &Root) -> Result<Git> {
        let Some(dir) = root.git_dir.clone() else {
            let message = format!("{} is not in a git repository", root.path.display());
            return Err(Refusal::usage(message, "Run `git init` and commit your work first."));
        };
        // git applies `safe.directory` only to a repository that it finds by itself.
        if ![&dir, &root.top, &root.top.join(".git")].iter().all(|path| platform::is_owned_by_user(path)) {
            let mut command = Command::new("git");
            command.current_dir(&root.top).args(["rev-parse", "--git-dir"]);
            Call::new("git rev-parse".to_owned(), command).bytes()?;
        }
        Ok(Git { dir, top: Some(root.top.clone()) })
    }

    pub fn bare(dir: &Path) -> Git {
        Git { dir: dir.to_owned(), top: None }
    }

    pub fn top(&self) -> &Path {
        self.top.as_ref().unwrap_or(&self.dir)
    }

    pub fn call(&self, arguments: &[&str]) -> Call {
        let mut command = Command::new("git");
        command.current_dir(self.top()).env("GIT_OPTIONAL_LOCKS", "0").arg("--git-dir").arg(&self.dir);
        if let Some(top) = &self.top {
            command.arg("--work-tree").arg(top);
        }
        command.args(["-c", "log.showSignature=false"]).args(arguments);
        Call::new(format!("git {}", arguments[0]), command)
    }

    /// The call of a hook, if the repository has it.
    pub fn hook(&self, name: &str) -> Result<Option<Call>> {
        let printed = self.call(&["rev-parse", "--git-path", &format!("hooks/{name}")]).bytes()?;
        let path = self.top().join(platform::path_from_bytes(printed.trim_ascii_end()));
        if !platform::is_executable(&path) {
            return Ok(None);
        }
        // Through the shell, as git also runs a script that has no `#!` line.
        let mut command = Command::new("sh");
        command.current_dir(self.top()).args(["-c", r#""$0" "$@""#]).arg(path).env("GIT_EDITOR", ":");
        Ok(Some(Call::new(format!("the {name} hook"), command)))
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
        if let Some(head) = self.resolve("HEAD^{commit}") {
            return Ok(head);
        }
        self.run(&["rev-parse", "--git-dir"])?;
        Err(Refusal::usage("the repository has no commit yet", "Commit your work first."))
    }

    pub fn tree_of(&self, commit: &str) -> Result<String> {
        self.run(&["rev-parse", "--verify", &format!("{commit}^{{tree}}")])
    }

    /// The ref that HEAD names, as in `refs/heads/main`.
    pub fn branch(&self) -> Option<String> {
        self.run(&["symbolic-ref", "--quiet", "HEAD"]).ok()
    }

    /// What all work trees of the repository share.
    pub fn common_dir(&self) -> PathBuf {
        root::common_dir(&self.dir)
    }

    /// Whether the index holds `path`, or anything under it.
    pub fn tracks(&self, path: &Path) -> Result<bool> {
        Ok(!self.call(&["ls-files", "--"]).arg(path).bytes()?.is_empty())
    }

    /// Fails if git does not know who commits.
    pub fn check_identity(&self) -> Result<()> {
        for identity in ["GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT"] {
            if let Err(refusal) = self.run(&["var", identity]) {
                let hint = "Commits need a name and an address: set user.name and user.email with `git config`.";
                return Err(Refusal::new(Code::Usage, refusal.message, hint));
            }
        }
        Ok(())
    }

    /// Waits a little for a git that the user, or an earlier run that was killed, has left to finish.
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

    /// The outermost files and folders that git ignores.
    pub fn ignored(&self) -> Result<Vec<PathBuf>> {
        self.call(&["ls-files", "--others", "--ignored", "--exclude-standard", "--directory", "-z"]).paths()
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

    /// The paths that differ between two trees or commits.
    pub fn differences(&self, from: &str, to: &str) -> Result<Vec<PathBuf>> {
        Ok(self.changes(from, to)?.into_iter().map(|change| change.path).collect())
    }
}
