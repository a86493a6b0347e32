//! Trees that are built without touching the user's index, and work that is set aside before it is undone.

use std::fs;
use std::path::{Path, PathBuf};

use super::Git;
use crate::error::{Refusal, Result};
use crate::exec;

impl Git {
    /// The paths that differ between two trees or commits.
    pub fn differences(&self, from: &str, to: &str) -> Result<Vec<PathBuf>> {
        self.call(&["diff-tree", "-r", "-z", "--name-only", "--no-renames", from, to]).paths()
    }

    /// `base`, with the paths that `choose` picks as they are in the work tree. It is shown those that `base` has, and
    /// those that git does not ignore.
    pub fn tree_with(&self, base: &str, choose: impl Fn(&Path) -> bool) -> Result<String> {
        let scratch = tempfile::tempdir().map_err(|error| Refusal::unwritable(&std::env::temp_dir(), error))?;
        let call = |arguments: &[&str]| self.call(arguments).env("GIT_INDEX_FILE", scratch.path().join("index"));
        call(&["read-tree", base]).bytes()?;
        let mut paths = call(&["ls-files", "--cached", "--others", "--exclude-standard", "-z"]).paths()?;
        // A repository inside this one is listed with a slash, and cannot be added.
        paths.retain(|path| !path.as_os_str().as_encoded_bytes().ends_with(b"/") && choose(path));
        let is_there = |path: &PathBuf| {
            let mut folders = path.ancestors().skip(1).take_while(|it| !it.as_os_str().is_empty());
            self.top().join(path).symlink_metadata().is_ok() && !folders.any(|it| self.top().join(it).is_symlink())
        };
        let (present, gone): (Vec<_>, Vec<_>) = paths.into_iter().partition(is_there);
        call(&["update-index", "--force-remove", "-z", "--stdin"]).listing(&gone).bytes()?;
        call(&["update-index", "--add", "--remove", "--replace", "-z", "--stdin"]).listing(&present).bytes()?;
        call(&["write-tree"]).text()
    }

    /// A commit that is on no branch yet. No hook runs.
    pub fn commit_tree(&self, tree: &str, parents: &[&str], message: &str) -> Result<String> {
        let signs = self.run(&["config", "--type=bool", "commit.gpgSign"]).is_ok_and(|it| it == "true");
        let call = self.call(&["commit-tree", if signs { "-S" } else { "--no-gpg-sign" }, "-m", message, tree]);
        parents.iter().fold(call, |call, parent| call.arg("-p").arg(parent)).text()
    }

    /// Saves HEAD, the index and `paths` of the work tree under a new ref in `refs/bridge/`, and returns that ref.
    pub fn set_aside(&self, paths: &[PathBuf], label: &str) -> Result<String> {
        let (head, chosen) =
            (self.head()?, paths.iter().map(PathBuf::as_path).collect::<std::collections::HashSet<_>>());
        let save =
            |tree: &str, parent: &str| self.run(&["commit-tree", "--no-gpg-sign", "-m", label, "-p", parent, tree]);
        // An index with conflicts has no tree.
        let staged = self.run(&["write-tree"]).ok().filter(|it| self.resolve("HEAD^{tree}").as_ref() != Some(it));
        let parent = staged.map_or(Ok(head), |tree| save(&tree, "HEAD"))?;
        let commit = save(&self.tree_with(&parent, |path| chosen.contains(path))?, &parent)?;
        let name = format!("refs/bridge/{label}-{}", &exec::unique_id()[..8]);
        self.run(&["update-ref", &name, &commit])?;
        Ok(name)
    }

    /// Makes `paths` what they are in HEAD, in the index and the work tree. They must have been set aside.
    pub fn restore(&self, paths: &[PathBuf]) -> Result<()> {
        let committed: std::collections::HashSet<_> =
            self.call(&["ls-tree", "-r", "-z", "--name-only", "HEAD"]).paths()?.into_iter().collect();
        let (old, new): (Vec<_>, Vec<_>) = paths.iter().cloned().partition(|path| committed.contains(path));
        self.call(&["update-index", "--force-remove", "-z", "--stdin"]).listing(&new).bytes()?;
        for path in new.iter().map(|path| self.top().join(path)) {
            let is_here = path.parent().is_some_and(|it| it.canonicalize().is_ok_and(|real| real == it));
            if is_here && path.symlink_metadata().is_ok_and(|it| !it.is_dir()) {
                fs::remove_file(&path).map_err(|error| Refusal::unwritable(&path, error))?;
                let mut folders = path.ancestors().skip(1).take_while(|it| *it != self.top());
                let _ = folders.try_for_each(fs::remove_dir);
            }
        }
        if !old.is_empty() {
            self.call(&["restore", "--source=HEAD", "--staged", "--worktree"]).pathspecs(&old).bytes()?;
        }
        Ok(())
    }
}
