//! Every file that is part of the project, in any language or none.

use std::path::PathBuf;
use std::sync::mpsc;

use ignore::{DirEntry, WalkBuilder, WalkState};

use super::walk::{is_own_folder, is_vendored, language_of};
use crate::config::Root;
use crate::language::Language;

pub struct Listed {
    /// Relative to the root.
    pub path: String,
    pub location: PathBuf,
    pub language: Option<&'static Language>,
}

/// Sorted by path. Only git's ignore files count here: code that bridge may not touch can still use other code.
pub fn list(root: &Root, threads: usize) -> Vec<Listed> {
    let mut builder = WalkBuilder::new(&root.path);
    builder.standard_filters(false).threads(threads).git_ignore(true).git_exclude(true);
    builder.require_git(root.git_dir.is_some()).parents(root.path != root.top);
    let is_foreign = |entry: &DirEntry| {
        is_own_folder(entry.file_name())
            || entry.file_name() == "__pycache__"
            || is_vendored(entry.path())
            || entry.path().join("CACHEDIR.TAG").exists()
    };
    let (sender, receiver) = mpsc::channel();
    builder.build_parallel().run(|| {
        Box::new(|entry| {
            let Some((kind, entry)) = entry.ok().and_then(|entry| Some((entry.file_type()?, entry))) else {
                return WalkState::Continue;
            };
            if kind.is_dir() && entry.depth() > 0 && is_foreign(&entry) {
                return WalkState::Skip;
            }
            if kind.is_file() {
                let (path, language) = (root.relative(entry.path()), language_of(entry.path()));
                let _ = sender.send(Listed { path, language, location: entry.into_path() });
            }
            WalkState::Continue
        })
    });
    let mut listed: Vec<_> = receiver.try_iter().collect();
    listed.sort_unstable_by(|a, b| a.path.cmp(&b.path));
    listed
}
