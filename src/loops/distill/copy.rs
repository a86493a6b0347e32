//! The copy of the checkout in which the agents work. All that changes there is theirs, so nothing of the user's can be
//! taken for a stray.

use std::fs;
use std::path::PathBuf;

use super::archive::Archives;
use super::snapshot::{Store, failed};
use crate::base::error::Result;
use crate::base::git::Git;
use crate::base::notify::Notify;
use crate::base::root::Root;
use crate::store::scratch::{self, WorkDir};

pub struct WorkingCopy {
    pub dir: WorkDir,
    pub root: Root,
    pub git: Git,
}

fn folder(archives: &Archives) -> PathBuf {
    archives.folder.join("workspace")
}

impl WorkingCopy {
    pub fn exists(archives: &Archives) -> bool {
        folder(archives).exists()
    }

    /// Makes it if there is none.
    pub fn open(checkout: &Root, archives: &Archives) -> Result<WorkingCopy> {
        let dir = WorkDir::lasting(checkout, &folder(archives)).map_err(failed)?;
        let root = Root::find(Some(&dir.folder))?;
        Ok(WorkingCopy { git: Git::of(&root)?, dir, root })
    }

    /// Archives and removes the copy that an earlier run left, if there is one.
    pub fn clear(checkout: &Root, archives: &Archives, store: &mut Store, notify: Notify) -> Result<()> {
        if !WorkingCopy::exists(archives) {
            return Ok(());
        }
        let old = WorkingCopy::open(checkout, archives)?;
        let snapshot = store.take(&old.root.path)?;
        let archived = archives.add(store, &old.git, &snapshot, "what an unfinished run left")?;
        notify(&format!("what the last run left is in archive {}", archived.number));
        WorkingCopy::remove(archives)
    }

    pub fn remove(archives: &Archives) -> Result<()> {
        // Under another name first: half a copy must not pass for one in which the agents deleted files.
        let gone = archives.folder.join("removed");
        let _ = scratch::remove(&gone);
        fs::rename(folder(archives), &gone).and_then(|()| scratch::remove(&gone)).map_err(failed)
    }
}
