//! Every file that is part of the project, in any language or none.

use std::path::{Path, PathBuf};
use std::sync::mpsc;

use ignore::{WalkBuilder, WalkState};

use super::walk::{is_own_folder, is_vendored, language_of};
use crate::base::git::{Entry, Flag, Git};
use crate::base::root::Root;
use crate::syntax::tables::{COMMON, Language};

pub struct Listed {
    /// Relative to the root.
    pub path: String,
    pub location: PathBuf,
    pub language: Option<&'static Language>,
    pub is_tracked: bool,
}

pub struct Listing {
    /// Sorted by path.
    pub files: Vec<Listed>,
    /// What git tracks and keeps out of the work tree, as outside the cone of a sparse checkout.
    pub absent: Vec<Entry>,
}

/// Sorted by path. Only git's ignore files count here: code that bridge may not touch can still use other code.
pub fn list(root: &Root, threads: usize) -> Vec<Listed> {
    let mut files = listing(root, threads).files;
    files.retain(|file| !is_vendored_path(&file.path));
    files
}

pub fn is_vendored_path(path: &str) -> bool {
    path.rsplit('/').skip(1).any(|folder| COMMON.vendored_folders.iter().any(|known| known == folder))
}

/// All that could use the project's code: also a tracked file that an ignore file matches, and a `vendor` folder that
/// no package manager has filled.
pub fn listing(root: &Root, threads: usize) -> Listing {
    let (mut files, tracked) = std::thread::scope(|scope| {
        let tracked = scope.spawn(|| Git::of(root).and_then(|git| git.index()).unwrap_or_default());
        (walk(root, threads), tracked.join().expect("asking git does not panic"))
    });
    let (mut ignored, mut absent) = (Vec::new(), Vec::new());
    for entry in tracked.into_iter().filter(Entry::is_file) {
        let location = root.top.join(&entry.path);
        let path = root.relative(&location);
        if let Ok(index) = files.binary_search_by(|file| file.path.cmp(&path)) {
            files[index].is_tracked = true;
        } else if path.starts_with("../")
            || location.ancestors().skip(1).take_while(|it| *it != root.path).any(is_foreign)
        {
            continue;
        } else if location.symlink_metadata().is_ok_and(|it| it.is_file()) {
            ignored.push(Listed { path, language: language_of(&location), location, is_tracked: true });
        } else if entry.flag == Some(Flag::SkipWorktree) {
            absent.push(entry);
        }
    }
    if !ignored.is_empty() {
        files.append(&mut ignored);
        files.sort_by(|a, b| a.path.cmp(&b.path));
        // A file with a conflict has several entries.
        files.dedup_by(|a, b| a.path == b.path);
    }
    Listing { files, absent }
}

/// `go mod vendor` and `cargo vendor` leave these files.
fn may_be_own(folder: &Path) -> bool {
    let mut packages = std::fs::read_dir(folder).into_iter().flatten().flatten();
    COMMON.maybe_own_folders.iter().any(|name| folder.ends_with(name))
        && !folder.join("modules.txt").exists()
        && !packages.any(|package| package.path().join(".cargo-checksum.json").exists())
}

fn is_foreign(folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default();
    is_own_folder(name)
        || name == "__pycache__"
        || (is_vendored(folder) && !may_be_own(folder))
        || folder.join("CACHEDIR.TAG").exists()
        || crate::base::root::is_linked_worktree(folder)
}

fn walk(root: &Root, threads: usize) -> Vec<Listed> {
    let mut builder = WalkBuilder::new(&root.path);
    builder.standard_filters(false).threads(threads).git_ignore(true).git_exclude(true);
    builder.require_git(root.git_dir.is_some()).parents(root.path != root.top);
    let (sender, receiver) = mpsc::channel();
    builder.build_parallel().run(|| {
        Box::new(|entry| {
            let Some((kind, entry)) = entry.ok().and_then(|entry| Some((entry.file_type()?, entry))) else {
                return WalkState::Continue;
            };
            if kind.is_dir() && entry.depth() > 0 && is_foreign(entry.path()) {
                return WalkState::Skip;
            }
            if kind.is_file() {
                let (path, language) = (root.relative(entry.path()), language_of(entry.path()));
                let _ = sender.send(Listed { path, language, location: entry.into_path(), is_tracked: false });
            }
            WalkState::Continue
        })
    });
    let mut listed: Vec<_> = receiver.try_iter().collect();
    listed.sort_unstable_by(|a, b| a.path.cmp(&b.path));
    listed
}
