//! What git says has changed, as a plan. Both sides are read as a checkout would hold them, so through the same filters.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::merge::Merge;
use crate::base::error::{Refusal, Result, excerpt};
use crate::base::git::{Call, Changed, Entry, Flag, Git, Scratch};
use crate::base::root::Root;
use crate::base::{platform, text};
use crate::project::packages::manifest::Format;
use crate::project::scan;
use crate::store::change::{FileChange, Ignores, Plan};
use crate::syntax::limits::FILE_BYTES;
use crate::syntax::resources;
use crate::syntax::tables::{COMMON, Language};

pub struct Diff<'a> {
    pub base: String,
    /// The new side, on disk.
    pub root: Root,
    /// The source files, but for generated, vendored and ignored ones.
    pub plan: Plan,
    _scratch: Scratch<'a>,
}

/// Where the new side is.
enum Side {
    WorkTree,
    /// In this index file.
    Index(PathBuf),
}

fn commit(git: &Git, revision: &str) -> Result<String> {
    git.resolve(&format!("{revision}^{{commit}}")).ok_or_else(|| unknown(revision))
}

fn unknown(revision: &str) -> Refusal {
    let hint = "Name a branch or commit that shares history with HEAD. In CI, fetch the whole history.";
    Refusal::usage(format!("cannot compare with `{}`", excerpt(revision, 100)), hint)
}

/// As a pull request is shown: without what the base has gained since, also by a merge that is under way.
pub fn fork_point(git: &Git, revision: &str, tip: &str) -> Result<String> {
    let mut call = git.call(&["merge-base", &commit(git, revision)?, tip]);
    if let Some(merged) = git.resolve("MERGE_HEAD").filter(|_| tip == "HEAD") {
        call = call.arg(merged);
    }
    call.text().map_err(|_| unknown(revision))
}

/// What `pre-commit run --from-ref A --to-ref B` asks for, and its hook before a push. Nothing is staged then.
fn pre_commit_range() -> Option<(String, String)> {
    let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
    variable("PRE_COMMIT_FROM_REF").zip(variable("PRE_COMMIT_TO_REF"))
}

impl Side {
    fn call(&self, git: &Git, arguments: &[&str]) -> Call {
        match self {
            Side::WorkTree => git.call(arguments),
            Side::Index(path) => git.call(arguments).env("GIT_INDEX_FILE", path),
        }
    }

    fn changes(&self, git: &Git, base: &str) -> Result<Vec<Changed>> {
        let diff = self.call(git, &["diff", "--raw", "--no-abbrev", "--no-renames", "--ignore-submodules", "-z"]);
        let diff = if let Side::Index(_) = self { diff.arg("--cached") } else { diff };
        diff.arg(base).arg("--").changes()
    }
}

fn is_checked(root: &Root, ignores: &mut Ignores, path: &Path) -> bool {
    let is_vendored = path.iter().any(|part| COMMON.vendored_folders.iter().any(|it| part == it.as_str()));
    let place = root.top.join(path);
    place.starts_with(&root.path) && !is_vendored && ignores.rule_for(&place).is_none()
}

fn unreadable(refusal: Refusal) -> Refusal {
    let hint = "In a partial clone, make its remote reachable. With a filter, make its program work.".to_owned();
    Refusal { message: format!("cannot read a side of the diff: {refusal}"), hint, ..refusal }
}

/// The root of a copy of the index's files, unless the work tree is just the same.
fn copy_of_index(git: &Git, side: &Side, checkout: &Root, scratch: &Scratch) -> Result<Option<Root>> {
    let untracked = side.call(git, &["ls-files", "--others", "--exclude-standard", "-z"]).paths()?;
    if untracked.is_empty() && side.call(git, &["diff", "--name-only", "--ignore-submodules", "-z"]).paths()?.is_empty()
    {
        return Ok(None);
    }
    let top = scratch.folder().canonicalize().map_err(|it| Refusal::unwritable(scratch.folder(), it))?.join("tree");
    let mut entries = side.call(git, &["ls-files", "--stage", "-v", "-z"]).entries()?;
    entries.retain(Entry::is_file);
    git.export(&entries, &top, &["GIT_LFS_SKIP_SMUDGE"]).map_err(unreadable)?;
    let path: PathBuf = top.join(checkout.in_git("")).components().collect();
    Ok(Some(Root { current_dir: path.clone(), path, top, git_dir: None }))
}

impl<'a> Diff<'a> {
    /// From `revision`, or HEAD, to the index if `staged` and else to the work tree.
    pub fn new(
        git: &'a Git,
        checkout: &Root,
        revision: Option<&str>,
        staged: bool,
        is_whole_program: bool,
    ) -> Result<Diff<'a>> {
        let scratch = git.scratch()?;
        let mut merge = None;
        let (base, side) = if let Some((from, to)) = pre_commit_range().filter(|_| staged) {
            let tip = commit(git, &to)?;
            scratch.call(&["read-tree", &tip]).bytes()?;
            (fork_point(git, &from, &tip)?, Side::Index(scratch.path()))
        } else if let Some(revision) = revision {
            (fork_point(git, revision, "HEAD")?, Side::WorkTree)
        } else {
            merge = Merge::under_way(git);
            // `git commit --all` shows its hooks an index of their own.
            let index = std::env::var_os("GIT_INDEX_FILE").map_or(git.dir.join("index"), |it| git.top().join(it));
            (git.head().or_else(|_| git.empty_tree())?, if staged { Side::Index(index) } else { Side::WorkTree })
        };
        let mut changes = side.changes(git, &base).map_err(unreadable)?;
        let mut root = checkout.clone();
        if !staged {
            let known: HashSet<_> = changes.iter().map(|change| change.path.clone()).collect();
            changes.extend(git.untracked()?.into_iter().filter(|path| !known.contains(path)).map(Changed::untracked));
        } else if !changes.is_empty() {
            root = copy_of_index(git, &side, checkout, &scratch)?.unwrap_or(root);
        }
        let mut ignores = Ignores::new(&root);
        // Components, manifests and resources can make code dead, or be so themselves.
        let is_also_read = |path: &Path| {
            let path = path.strip_prefix(&root.top).unwrap_or(path).to_string_lossy();
            is_whole_program && (Format::of(&path).is_some() || resources::Format::of(&path).is_some())
        };
        let may_be_source =
            |path: &Path| path.extension().is_none() || Language::by_extension(path).is_some() || is_also_read(path);
        changes.retain(|change| may_be_source(&change.path) && is_checked(&root, &mut ignores, &change.path));
        let mut files = read_sides(git, &root, &side, &changes)?;
        if let Some(merge) = merge {
            merge.take_for_granted(git, &changes, &mut files).map_err(unreadable)?;
        }
        files.retain(|file| is_source_change(file) || is_also_read(&file.real));
        files.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(Diff { base, root, plan: Plan::of(files), _scratch: scratch })
    }
}

/// From `base` to the work tree, with every file below the root that git does not ignore.
pub fn all_files(git: &Git, root: &Root, base: &str) -> Result<Plan> {
    let mut changes = Side::WorkTree.changes(git, base).map_err(unreadable)?;
    let known: HashSet<_> = changes.iter().map(|change| change.path.clone()).collect();
    changes.extend(git.untracked()?.into_iter().filter(|path| !known.contains(path)).map(Changed::untracked));
    changes.retain(|change| {
        root.top.join(&change.path).starts_with(&root.path) && !root.top.join(&change.path).is_symlink()
    });
    let mut files = read_sides(git, root, &Side::WorkTree, &changes)?;
    files.retain(|file| file.before != file.after);
    files.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(Plan::of(files))
}

fn read_sides(git: &Git, root: &Root, side: &Side, changes: &[Changed]) -> Result<Vec<FileChange>> {
    let old = git.read(&changes.iter().map(|change| change.old.clone()).collect::<Vec<_>>()).map_err(unreadable)?;
    let mut files = Vec::new();
    for (change, before) in changes.iter().zip(old) {
        let (real, mut bytes) = (root.top.join(&change.path), Vec::new());
        let is_there = change.new.exists() && !real.is_dir();
        let after = match is_there.then(|| platform::read_start(&real, FILE_BYTES + 1, &mut bytes)) {
            Some(Ok(())) => Some(bytes),
            Some(Err(error)) if error.kind() != std::io::ErrorKind::NotFound && !real.is_symlink() => {
                let message = format!("cannot read {}: {error}", root.shown(&change.path));
                return Err(Refusal::new(crate::base::error::Code::FileUnreadable, message, "Check its permissions."));
            }
            Some(Err(_)) | None => None,
        };
        files.push(FileChange { path: root.shown(&change.path), real, before, after });
    }
    // A file outside a sparse checkout is not deleted: the index has it.
    if files.iter().zip(changes).any(|(file, change)| file.after.is_none() && change.new.exists()) {
        let mut hidden = side.call(git, &["ls-files", "--stage", "-v", "-z"]).entries()?;
        let missing: HashSet<_> = files.iter().filter(|it| it.after.is_none()).map(|it| it.real.clone()).collect();
        hidden.retain(|entry| entry.flag == Some(Flag::SkipWorktree) && missing.contains(&root.top.join(&entry.path)));
        let mut contents: std::collections::HashMap<_, _> =
            hidden.iter().map(|entry| root.top.join(&entry.path)).zip(git.read(&hidden).map_err(unreadable)?).collect();
        for file in &mut files {
            file.after = file.after.take().or(contents.remove(&file.real).flatten());
        }
    }
    Ok(files)
}

fn is_source_change(file: &FileChange) -> bool {
    let (Some(language), Some(newest)) = (file.language(), file.after.as_ref().or(file.before.as_ref())) else {
        return false;
    };
    let is_generated = language.is_generated_path(&file.path)
        || text::decode(newest, false).is_some_and(|it| scan::is_generated(language, &it.text));
    !is_generated && !file.real.is_symlink() && file.before != file.after
}
