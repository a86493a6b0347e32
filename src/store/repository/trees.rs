//! Trees that are built without touching the user's index, and work that is set aside before it is undone.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::base::error::{Refusal, Result};
use crate::base::exec;
use crate::base::git::{Entry, Git, Scratch};
use crate::base::root::Root;
use crate::store::change::Plan;

/// `base` with the plan's new contents, as `git add` would store them. No file of the work tree is read.
pub fn tree_with(git: &Git, root: &Root, base: &str, plan: &Plan) -> Result<String> {
    let index = git.scratch()?;
    index.call(&["read-tree", base]).bytes()?;
    let known = index.call(&["ls-files", "--stage", "-v", "-z"]).entries()?;
    let known: HashMap<_, _> = known.iter().map(|entry| (entry.path.as_path(), entry)).collect();
    let mut entries = Vec::new();
    for file in &plan.files {
        let path = file.real.strip_prefix(&root.top).unwrap_or(&file.real).to_owned();
        if let Some(inner) = path.ancestors().skip(1).find(|folder| known.contains_key(folder)) {
            let message = format!("{} is inside the submodule {}", file.path, root.shown(inner));
            return Err(Refusal::usage(message, "Run bridge in that submodule, and commit there."));
        }
        let old = known.get(path.as_path());
        let Some(content) = &file.after else {
            entries.extend(old.map(|old| Entry { mode: "0".to_owned(), ..(*old).clone() }));
            continue;
        };
        let mut filter_path = OsString::from("--path=");
        filter_path.push(&path);
        let id = git.call(&["hash-object", "-w", "--stdin"]).arg(filter_path).input(content.clone()).text()?;
        let is_executable = plan.inherited.get(&file.path).is_some_and(|access| access.mode & 0o100 != 0);
        let mode = old.map_or(if is_executable { "100755" } else { "100644" }, |old| &old.mode);
        entries.push(Entry { mode: mode.to_owned(), id, flag: None, path });
    }
    index.set(&entries)?;
    index.write_tree()
}

/// `base`, with the paths that `choose` picks as they are in the work tree. It is shown those that `base` has, and those
/// that git does not ignore. A file that git is told not to look at, as outside a sparse cone, stays as in `base`.
pub fn tree_from_disk(git: &Git, base: &str, choose: impl Fn(&Path) -> bool) -> Result<String> {
    let (index, present) = without_gone_files(git, base, choose)?;
    index.call(&["update-index", "--add", "--remove", "--replace", "-z", "--stdin"]).listing(&present).bytes()?;
    index.write_tree()
}

/// An index of `base` without the chosen files that are gone, and the chosen files that are there.
fn without_gone_files<'a>(
    git: &'a Git,
    base: &str,
    choose: impl Fn(&Path) -> bool,
) -> Result<(Scratch<'a>, Vec<PathBuf>)> {
    let flagged: HashSet<_> = git.index()?.into_iter().filter(|it| it.flag.is_some()).map(|it| it.path).collect();
    let index = git.scratch()?;
    index.call(&["read-tree", base]).bytes()?;
    let mut paths = index.call(&["ls-files", "--cached", "--others", "--exclude-standard", "-z"]).paths()?;
    // A repository inside this one is listed with a slash, and cannot be added.
    paths
        .retain(|path| !path.as_os_str().as_encoded_bytes().ends_with(b"/") && !flagged.contains(path) && choose(path));
    let is_there = |path: &PathBuf| {
        let mut folders = path.ancestors().skip(1).take_while(|it| !it.as_os_str().is_empty());
        git.top().join(path).symlink_metadata().is_ok() && !folders.any(|it| git.top().join(it).is_symlink())
    };
    let (present, gone): (Vec<_>, Vec<_>) = paths.into_iter().partition(is_there);
    index.call(&["update-index", "--force-remove", "-z", "--stdin"]).listing(&gone).bytes()?;
    Ok((index, present))
}

/// As `tree_from_disk`, but with each file's very bytes: a clean filter may drop some.
fn raw_tree(git: &Git, base: &str, paths: &[PathBuf]) -> Result<String> {
    let chosen: HashSet<_> = paths.iter().map(PathBuf::as_path).collect();
    let (index, present) = without_gone_files(git, base, |path| chosen.contains(path))?;
    index.call(&["update-index", "--add", "--remove", "--replace", "-z", "--stdin"]).listing(&present).bytes()?;
    let mut entries = index.call(&["ls-files", "--stage", "-v", "-z"]).entries()?;
    entries.retain(|entry| entry.is_file() && chosen.contains(entry.path.as_path()));
    for entry in &mut entries {
        entry.id = git.call(&["hash-object", "-w", "--no-filters", "--"]).arg(&entry.path).text()?;
    }
    index.set(&entries)?;
    index.write_tree()
}

/// A commit that only bridge will look at.
pub fn unsigned_commit(git: &Git, tree: &str, parent: &str, message: &str) -> Result<String> {
    git.call(&["commit-tree", "--no-gpg-sign", "-p", parent, tree]).input(message.into()).text()
}

/// Keeps `commit` under a new ref in `refs/bridge/`, and returns that ref.
pub fn save(git: &Git, commit: &str, label: &str) -> Result<String> {
    let name = format!("refs/bridge/{label}-{}", &exec::unique_id()[..8]);
    git.run(&["update-ref", &name, commit])?;
    Ok(name)
}

/// Saves HEAD, the index and `paths` of the work tree, and returns the ref.
pub fn set_aside(git: &Git, paths: &[PathBuf], label: &str) -> Result<String> {
    let mut commit = git.head()?;
    // An index with conflicts has no tree.
    if let Ok(staged) = git.run(&["write-tree"])
        && staged != git.tree_of(&commit)?
    {
        commit = unsigned_commit(git, &staged, &commit, label)?;
    }
    if !paths.is_empty() {
        commit = unsigned_commit(git, &raw_tree(git, &commit, paths)?, &commit, label)?;
    }
    save(git, &commit, label)
}
