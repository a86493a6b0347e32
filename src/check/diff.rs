//! What git says has changed, as a plan.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::analysis::limits::FILE_BYTES;
use crate::change::{FileChange, Ignores, Plan};
use crate::config::Root;
use crate::error::{Refusal, Result, excerpt};
use crate::git::Git;
use crate::language::{COMMON, Language};
use crate::{scan, text};

pub struct Diff {
    pub base: String,
    /// The new side, on disk.
    pub root: Root,
    /// The source files, but for generated, vendored and ignored ones.
    pub plan: Plan,
    _copy: Option<TempDir>,
}

fn base(git: &Git, revision: Option<&str>) -> Result<String> {
    let Some(revision) = revision else {
        return git.head().or_else(|_| git.run(&["hash-object", "-t", "tree", "--stdin"]));
    };
    let unknown = || {
        let hint = "Name a branch or commit that shares history with HEAD. In CI, fetch the whole history.";
        Refusal::usage(format!("cannot compare with `{}`", excerpt(revision, 100)), hint)
    };
    // As a pull request is shown: without what the base has gained since.
    git.run(&["merge-base", &git.resolve(&format!("{revision}^{{commit}}")).ok_or_else(unknown)?, "HEAD"])
        .map_err(|_| unknown())
}

impl Diff {
    /// From `revision`, or HEAD, to the index if `staged` and else to the work tree.
    pub fn new(checkout: &Root, revision: Option<&str>, staged: bool) -> Result<Diff> {
        let (git, mut root, mut copy) = (Git::of(checkout)?, checkout.clone(), None);
        let base = base(&git, revision)?;
        // `git commit --all` shows its hooks an index of their own.
        let index = std::env::var_os("GIT_INDEX_FILE")
            .filter(|_| staged)
            .map_or(git.dir.join("index"), |it| git.top().join(it));
        let call = |arguments: &[&str]| git.call(arguments).env("GIT_INDEX_FILE", &index);
        let listing = ["diff", "--name-only", "--no-renames", "--ignore-submodules", "-z"];
        let untracked = call(&["ls-files", "--others", "--exclude-standard", "-z"]).paths()?;
        let mut paths = BTreeSet::from_iter(
            call(&[&listing[..], if staged { &["--cached"] } else { &[] }, &[&base, "--"]].concat()).paths()?,
        );
        if !staged {
            paths.extend(untracked);
        } else if !paths.is_empty() && untracked.len() + call(&listing).paths()?.len() > 0 {
            let unwritable = |error| Refusal::unwritable(&std::env::temp_dir(), error);
            let top =
                copy.insert(tempfile::tempdir().map_err(unwritable)?).path().canonicalize().map_err(unwritable)?;
            call(&["checkout-index", "--all", &format!("--prefix={}/", top.display())]).bytes()?;
            let path: PathBuf = top.join(checkout.in_git("")).components().collect();
            root = Root { current_dir: path.clone(), path, top, git_dir: None };
        }
        let (mut ignores, mut plan) = (Ignores::new(&root), Plan::default());
        for path in paths.iter().filter(|path| root.top.join(path).starts_with(&root.path)) {
            let is_vendored = path.iter().any(|part| COMMON.vendored_folders.iter().any(|it| part == it.as_str()));
            let may_be_source = path.extension().is_none() || Language::by_extension(path).is_some();
            if may_be_source && !is_vendored && ignores.rule_for(&root.top.join(path)).is_none() {
                plan.files.extend(change(&git, &root, &base, path));
            }
        }
        plan.files.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(Diff { base, root, plan, _copy: copy })
    }
}

fn change(git: &Git, root: &Root, base: &str, path: &Path) -> Option<FileChange> {
    let (real, mut object, mut bytes) = (root.top.join(path), std::ffi::OsString::from(format!("{base}:")), Vec::new());
    object.push(path);
    let before = git.call(&["cat-file", "blob"]).arg(object).bytes().ok();
    let after = scan::read(&real, FILE_BYTES + 1, &mut bytes).ok().map(|()| bytes);
    let file = FileChange { path: root.shown(path), real, before, after };
    let (language, newest) = (file.language()?, file.after.as_ref().or(file.before.as_ref())?);
    let is_generated = language.is_generated_path(&file.path)
        || text::decode(newest, false).is_some_and(|it| scan::is_generated(language, &it.text));
    (!is_generated && !file.real.is_symlink() && file.before != file.after).then_some(file)
}
