//! Makes a fresh worktree ready for its tests, and makes them run its code, not the checkout's.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::base::error::{Refusal, Result};
use crate::base::exec::quote;
use crate::base::platform;
use crate::base::root::Root;
use crate::store::repository::worktree::Worktree;
use crate::syntax::tables::COMMON;

const VIRTUAL_ENVIRONMENTS: [&str; 2] = [".venv", "venv"];

/// What every command in the worktree gets.
pub fn environment(home: &Root, worktree: &Root) -> Vec<(&'static str, String)> {
    let inherited = std::env::var_os("PYTHONPATH").unwrap_or_default();
    let moved = |path: PathBuf| {
        path.strip_prefix(&home.top).map(|rest| worktree.top.join(rest)).ok().filter(|it| it.exists()).unwrap_or(path)
    };
    // Ahead of an editable install. A `src` that is itself a package would shadow the standard library.
    let own = [worktree.path.join("src"), worktree.path.clone()];
    let own = own.into_iter().filter(|it| it.is_dir() && !it.join("__init__.py").exists());
    let paths = own.chain(std::env::split_paths(&inherited).filter(|it| !it.as_os_str().is_empty()).map(moved));
    let paths = std::env::join_paths(paths).unwrap_or_default().to_string_lossy().into_owned();
    let mut env = vec![("PYTHONPATH", paths), ("PYTHONDONTWRITEBYTECODE", "1".to_owned())];
    // A shared build folder would end up holding a cleaner's code.
    if std::env::var_os("CARGO_TARGET_DIR").is_some() {
        env.push(("CARGO_TARGET_DIR", worktree.path.join("target").to_string_lossy().into_owned()));
    }
    env
}

/// `command` with its paths into the checkout led into the worktree, but for tools that only the checkout has.
pub fn redirect(command: &str, home: &Root, worktree: &Root) -> String {
    let command = crate::store::scratch::move_paths(command, &home.top, &worktree.top);
    let borrow = |word: &str| {
        let plain = word.trim_start_matches("./");
        let is_lent = |name: &&str| plain.starts_with(&format!("{name}/bin/")) && !worktree.path.join(name).exists();
        if VIRTUAL_ENVIRONMENTS.iter().any(is_lent) {
            format!("{}/{plain}", quote(&home.path))
        } else {
            word.to_owned()
        }
    };
    command.split(' ').map(borrow).collect::<Vec<_>>().join(" ")
}

/// Copies each `node_modules` of the checkout. In a copy, unlike behind a link, a workspace's links lead to the worktree.
pub fn copy_packages(home: &Root, worktree: &Worktree) -> Result<()> {
    let manifests = worktree.git.call(&["ls-files", "-z", "--", ":(glob)**/package.json"]).paths()?;
    for folder in manifests.iter().map(|manifest| manifest.with_file_name("node_modules")) {
        let (from, to) = (home.top.join(&folder), worktree.root.top.join(&folder));
        if !from.is_dir() || to.symlink_metadata().is_ok() {
            continue;
        }
        for entry in WalkDir::new(&from) {
            crate::base::exec::interrupt::check()?;
            let copy = |entry: walkdir::DirEntry| {
                let place = to.join(entry.path().strip_prefix(&from).map_err(io::Error::other)?);
                match entry.file_type() {
                    kind if kind.is_dir() || entry.depth() == 0 => fs::create_dir(place),
                    kind if kind.is_file() => fs::copy(entry.path(), place).map(drop),
                    kind if kind.is_symlink() => {
                        let (target, real) = (fs::read_link(entry.path())?, entry.path().canonicalize());
                        let moved = real.map(|real| {
                            real.strip_prefix(&home.top).map_or(real.clone(), |it| worktree.root.top.join(it))
                        });
                        platform::symlink(&moved.unwrap_or(target), &place)
                    }
                    _ => Ok(()),
                }
            };
            entry.map_err(io::Error::from).and_then(copy).map_err(|error| Refusal::unwritable(&to, error))?;
        }
    }
    Ok(())
}

fn is_installed_code(path: &Path) -> bool {
    path.iter().any(|part| COMMON.vendored_folders.iter().any(|known| part == known.as_str()) || part == "venv")
}

/// Refuses a set-up that left a link to the checkout's own code.
pub fn check_links(home: &Root, worktree: &Worktree) -> Result<()> {
    let entries = worktree.untracked()?.into_iter().filter(|path| path.ends_with("node_modules"));
    // As deep as `node_modules/@scope/package`.
    for entry in entries.flat_map(|path| WalkDir::new(worktree.root.top.join(path)).max_depth(2)).flatten() {
        let real = entry.path_is_symlink().then(|| entry.path().canonicalize().ok()).flatten();
        if real.is_some_and(|real| real.strip_prefix(&home.top).is_ok_and(|inner| !is_installed_code(inner))) {
            let link = worktree.root.relative(entry.path());
            return Err(Refusal::usage(
                format!(
                    "after the set-up, {link} leads to the checkout, so the tests would not run the worktree's code"
                ),
                "Install the packages with --setup 'npm ci', or give no set-up command, so that bridge copies node_modules.",
            ));
        }
    }
    Ok(())
}

/// A source file among the installed packages that was written after `since`. git cannot see such an edit.
pub fn edited_package(worktree: &Root, known: &[String], since: i64) -> Option<String> {
    let folders = known.iter().filter(|path| is_installed_code(Path::new(path)));
    let is_cache = |entry: &walkdir::DirEntry| {
        entry.depth() > 0 && [".cache", ".vite", ".vitest", ".vite-temp"].iter().any(|it| entry.file_name() == *it)
    };
    let entries =
        folders.flat_map(|path| WalkDir::new(worktree.top.join(path)).into_iter().filter_entry(|it| !is_cache(it)));
    let mut sources = entries.flatten().filter(|it| crate::syntax::tables::Language::by_extension(it.path()).is_some());
    sources
        .find(|it| it.metadata().is_ok_and(|it| platform::stamp(&it).changed > since))
        .map(|it| worktree.relative(it.path()))
}
