//! A linked worktree of bridge's own, in which `clean` works. Everything that resets is here, and checks first where it is.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::base::error::{Code, Refusal, Result};
use crate::base::git::Git;
use crate::base::root::Root;
use crate::base::{platform, text};

/// For `git worktree add`, which runs filters and the `post-checkout` hook.
const CHECKOUT_LIMIT: Duration = Duration::from_secs(3600);

pub struct Worktree {
    /// The counterpart of the user's root.
    pub root: Root,
    pub git: Git,
}

/// Outside the checkout, where no tool can climb up into it.
pub fn place(home: &Root) -> Result<PathBuf> {
    let unusable = |cause: &str| {
        Refusal::usage(
            format!("no place for a worktree: {cause}"),
            "Set XDG_STATE_HOME to a folder outside the repository.",
        )
    };
    let folder =
        platform::user_folder("XDG_STATE_HOME", ".local/state").ok_or_else(|| unusable("there is no home folder"))?;
    let real = crate::store::change::real_path(Path::new("/"), &folder.join("worktrees")).unwrap_or(folder);
    if real.starts_with(&home.top) {
        return Err(unusable(&format!("{} is in the checkout", real.display())));
    }
    Ok(real.join(home.label()))
}

pub fn gone(path: &Path) -> Refusal {
    let hint = "What was accepted is on the branch. Run `bridge clean` to close this run.";
    Refusal::new(Code::WorktreeGone, format!("the worktree {} is gone", path.display()), hint)
}

impl Worktree {
    /// `None` unless `path` is a linked worktree of the user's repository, and not the user's own.
    pub fn open(home: &Root, path: &Path) -> Option<Worktree> {
        let top = Root::find(Some(path)).ok().filter(|it| it.top == path && it.top != home.top)?;
        let (git, common) = (Git::of(&top).ok()?, Git::of(home).ok()?.common_dir().canonicalize().ok()?);
        let inner = path.join(home.in_git("")).components().collect::<PathBuf>();
        let is_linked = git.dir.parent() == Some(&common.join("worktrees")) && top.git_dir != home.git_dir;
        is_linked.then(|| Worktree { root: Root { current_dir: inner.clone(), path: inner, ..top }, git })
    }

    /// Puts a worktree on `branch`, which is made at `base` if there is none yet.
    pub fn add(home: &Root, path: &Path, branch: &str, base: &str) -> Result<Worktree> {
        let git = Git::of(home)?;
        if git.resolve(&format!("refs/heads/{branch}")).is_none() {
            git.run(&["branch", "--no-track", branch, base])?;
        }
        git.call(&["worktree", "add", "--quiet"]).arg(path).arg(branch).within(CHECKOUT_LIMIT).bytes()?;
        let worktree = Worktree::open(home, path).ok_or_else(|| gone(path))?;
        if !worktree.root.path.is_dir() {
            return Err(Refusal::usage("HEAD has no files in the root", "Commit them first."));
        }
        Ok(worktree)
    }

    /// Removes the worktree and keeps its branch. Returns the ref that holds what was not committed, if anything.
    pub fn tear_down(home: &Root, path: &Path, known: &[String]) -> Result<Option<String>> {
        let (git, mut saved) = (Git::of(home)?, None);
        if let Some(worktree) = Worktree::open(home, path) {
            saved = worktree.set_aside(None, known)?;
            git.call(&["worktree", "remove", "--force", "--force"]).arg(path).bytes()?;
        } else if path.symlink_metadata().is_ok() && path == place(home)? {
            // Nobody can say any more what is in it.
            let away = path.with_extension(&crate::base::exec::unique_id()[..8]);
            fs::rename(path, &away).map_err(|error| Refusal::unwritable(path, error))?;
            saved = Some(away.to_string_lossy().into_owned());
        }
        forget(&git, path)?;
        Ok(saved)
    }

    pub fn check(&self) -> Result<()> {
        let found = Root::find(Some(&self.root.top)).ok();
        let is_there = found.is_some_and(|it| (&it.top, &it.git_dir) == (&self.root.top, &self.root.git_dir));
        if is_there { Ok(()) } else { Err(gone(&self.root.top)) }
    }

    /// The outermost untracked files and folders, ignored or not.
    pub fn untracked(&self) -> Result<Vec<PathBuf>> {
        self.git.call(&["ls-files", "--others", "--directory", "-z"]).paths()
    }

    pub fn remember(&self) -> Result<Vec<String>> {
        Ok(self.untracked()?.iter().map(|path| name(path)).collect())
    }

    /// What differs from `tip`, committed or not, but for ignored files and those in `known`.
    pub fn changes(&self, tip: &str, known: &[String]) -> Result<Vec<PathBuf>> {
        self.check()?;
        let known: HashSet<_> = known.iter().collect();
        let mut paths = self.git.untracked()?;
        paths.retain(|path| !path.ancestors().any(|it| known.contains(&name(it)) || is_cache(it)));
        let diff = ["diff", "--name-only", "--no-renames", "--ignore-submodules=dirty", "-z", tip, "--"];
        paths.extend(self.git.call(&diff).paths()?);
        paths.sort();
        paths.dedup();
        Ok(paths)
    }

    /// Saves what differs from `tip`, which is HEAD unless given, and returns the ref.
    pub fn set_aside(&self, tip: Option<&str>, known: &[String]) -> Result<Option<String>> {
        let head = self.git.head()?;
        let changes = self.changes(&head, known)?;
        let is_untouched = changes.is_empty() && tip.is_none_or(|tip| tip == head);
        (!is_untouched).then(|| super::set_aside(&self.git, &changes, "clean")).transpose()
    }

    /// Back on `branch` at `tip`, with no file that is not tracked there or `known`.
    pub fn revert(&self, branch: &str, tip: &str, known: &[String]) -> Result<()> {
        self.check()?;
        let branch = format!("refs/heads/{branch}");
        // HEAD first: an agent may have pointed it at the user's branch.
        self.git.run(&["symbolic-ref", "HEAD", &branch])?;
        self.git.run(&["update-ref", &branch, tip])?;
        self.git.run(&["reset", "--quiet", "--hard", "--no-recurse-submodules", tip, "--"])?;
        let known: HashSet<_> = known.iter().collect();
        for path in self.untracked()?.iter().filter(|path| !known.contains(&name(path))) {
            let path: PathBuf = self.root.top.join(path).components().collect();
            let is_folder = path.symlink_metadata().is_ok_and(|it| it.is_dir());
            if is_folder { fs::remove_dir_all(&path) } else { fs::remove_file(&path) }
                .map_err(|error| Refusal::unwritable(&path, error))?;
        }
        Ok(())
    }

    /// Replaces a tracked file. It writes through no link, as that could lead to the checkout.
    pub fn write(&self, path: &str, bytes: &[u8]) -> Result<()> {
        self.check()?;
        let place = self.root.path.join(path);
        let write = || {
            if place.canonicalize()? != place {
                return Err(std::io::Error::other("it has become a symlink"));
            }
            let mode = platform::access(&place.metadata()?).mode;
            fs::remove_file(&place)?;
            fs::write(&place, bytes)?;
            platform::set_mode(&place, mode)
        };
        crate::store::txn::drop_stale(&place);
        write().map_err(|error| Refusal::unwritable(&place, error))
    }
}

/// Drops git's record of our worktree at `path`, which is gone. `git worktree prune` would also drop the user's, if
/// they are moved or on a disk that is not mounted.
fn forget(git: &Git, path: &Path) -> Result<()> {
    for record in fs::read_dir(git.common_dir().join("worktrees")).into_iter().flatten().flatten().map(|it| it.path()) {
        let named = fs::read(record.join("gitdir")).map(|bytes| platform::path_from_bytes(bytes.trim_ascii_end()));
        if named.is_ok_and(|named| crate::base::root::normalise(&record.join(named)) == path.join(".git"))
            && !path.exists()
        {
            fs::remove_dir_all(&record).map_err(|error| Refusal::unwritable(&record, error))?;
        }
    }
    Ok(())
}

fn name(path: &Path) -> String {
    path.iter().map(text::from_os).collect::<Vec<_>>().join("/")
}

/// What an agent leaves behind by running the tests, in a project that does not ignore it.
fn is_cache(path: &Path) -> bool {
    path.ends_with("__pycache__")
}
