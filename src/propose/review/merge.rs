//! While a merge is under way, what the other branch has done is no part of the change that is checked.

use std::collections::HashMap;
use std::path::PathBuf;

use crate::base::error::Result;
use crate::base::git::{Changed, Git};
use crate::store::change::FileChange;

pub struct Merge {
    ancestor: String,
    theirs: String,
}

fn contents(git: &Git, commit: &str, paths: &[PathBuf]) -> Result<HashMap<PathBuf, Vec<u8>>> {
    let entries = git.entries_at(commit, paths)?;
    let contents = git.read(&entries)?;
    Ok(entries.into_iter().zip(contents).filter_map(|(entry, content)| Some((entry.path, content?))).collect())
}

/// `favour` is `--ours` or `--theirs`, and settles the conflicts.
fn merged(git: &Git, [ancestor, ours, theirs]: [&[u8]; 3], favour: &str) -> Option<Vec<u8>> {
    let scratch = git.scratch().ok()?;
    let mut call = git.call(&["merge-file", "--stdout", favour]);
    for (name, content) in [("ours", ours), ("ancestor", ancestor), ("theirs", theirs)] {
        let path = scratch.folder().join(name);
        std::fs::write(&path, content).ok()?;
        call = call.arg(path);
    }
    call.bytes().ok()
}

impl Merge {
    pub fn under_way(git: &Git) -> Option<Merge> {
        let theirs = git.resolve("MERGE_HEAD")?;
        let ancestor = git.run(&["merge-base", "HEAD", &theirs]).or_else(|_| git.empty_tree()).ok()?;
        Some(Merge { ancestor, theirs })
    }

    /// Makes the old side of each file what the merge gives by itself. A conflict may go to either branch.
    pub fn take_for_granted(&self, git: &Git, changes: &[Changed], files: &mut [FileChange]) -> Result<()> {
        let paths: Vec<_> = changes.iter().map(|change| change.path.clone()).collect();
        let (ancestors, all_theirs) = (contents(git, &self.ancestor, &paths)?, contents(git, &self.theirs, &paths)?);
        for (path, file) in paths.iter().zip(files) {
            let (ancestor, theirs) = (ancestors.get(path), all_theirs.get(path));
            if theirs == ancestor {
                continue;
            }
            if file.before.as_ref() == ancestor || file.after.as_ref() == theirs {
                file.before = theirs.cloned();
            } else if let (Some(ours), Some(theirs)) = (&file.before, theirs) {
                let sides = [ancestor.map_or(&[][..], Vec::as_slice), ours, theirs];
                let their_way = merged(git, sides, "--theirs").filter(|it| Some(it) == file.after.as_ref());
                file.before = their_way.or_else(|| merged(git, sides, "--ours")).or(file.before.take());
            }
        }
        Ok(())
    }
}
