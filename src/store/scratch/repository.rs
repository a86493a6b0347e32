//! A workspace's own `.git`. Commands there see the user's history, refs and index, and can change none of them.

use std::fs;
use std::path::Path;

use super::tree::{File, Folder, Node};
use crate::base::root;

/// What each work tree has for itself. A split index has further parts, whose names start with `sharedindex`.
const OWN: [&str; 2] = ["HEAD", "index"];
const COMMON: [&str; 7] = ["refs", "packed-refs", "reftable", "shallow", "info", "hooks", "description"];

fn copy_of(path: &Path) -> Option<Node> {
    // A hook is often a link to a script in the tree.
    let metadata = fs::metadata(path).ok()?;
    if metadata.is_file() {
        return Some(File::at(path.to_owned(), &metadata, true));
    }
    let entries = fs::read_dir(path).ok()?.flatten().filter(|it| it.path().extension().is_none_or(|it| it != "lock"));
    Some(Node::Folder(entries.filter_map(|entry| Some((entry.file_name(), copy_of(&entry.path())?))).collect()))
}

/// The settings, without those that would lead git back to the user's files.
fn settings(path: &Path) -> Option<Node> {
    let text = fs::read(path).ok()?;
    let stays = |line: &&[u8]| {
        let key = line.split(|byte| *byte == b'=').next().unwrap_or_default().trim_ascii();
        !key.eq_ignore_ascii_case(b"worktree") && !key.eq_ignore_ascii_case(b"bare")
    };
    let mut kept = text.split_inclusive(|byte| *byte == b'\n').filter(stays).collect::<Vec<_>>().concat();
    kept.extend(b"\n[core]\n\tfsmonitor = false\n[gc]\n\tauto = 0\n[maintenance]\n\tauto = false\n");
    Some(Node::Text(kept))
}

/// The `.git` for the copy of the work tree `top`. It borrows the objects.
pub fn stand_in(top: &Path) -> Option<Node> {
    let own = root::git_dir(top)?;
    let common = root::normalise(&root::common_dir(&own));
    let mut folder = Folder::new();
    for entry in fs::read_dir(&own).ok()?.flatten() {
        let name = entry.file_name();
        if OWN.iter().any(|it| name == *it) || name.as_encoded_bytes().starts_with(b"sharedindex.") {
            folder.extend(copy_of(&entry.path()).map(|node| (name, node)));
        }
    }
    for name in COMMON {
        folder.extend(copy_of(&common.join(name)).map(|node| (name.into(), node)));
    }
    folder.extend(settings(&common.join("config")).map(|node| ("config".into(), node)));
    folder.extend(settings(&own.join("config.worktree")).map(|node| ("config.worktree".into(), node)));
    let borrowed = Node::Text([common.join("objects").as_os_str().as_encoded_bytes(), b"\n"].concat());
    let info = Node::Folder(Folder::from([("alternates".into(), borrowed)]));
    folder.insert("objects".into(), Node::Folder(Folder::from([("info".into(), info)])));
    Some(Node::Folder(folder))
}
