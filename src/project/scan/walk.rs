//! The parallel directory walk. It follows no symlink, so it cannot loop.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::mpsc;

use ignore::{DirEntry, WalkBuilder, WalkState};

use super::{Reason, Skipped};
use crate::base::error::{Code, Refusal, Result};
use crate::base::platform::{self, Stamp};
use crate::base::root::{IGNORE_FILES, Root};
use crate::syntax::tables::{self, COMMON, Language};

pub struct SourceFile {
    /// Relative to the root.
    pub path: String,
    pub location: PathBuf,
    pub language: &'static Language,
    pub stamp: Stamp,
    /// Named outright, so no rule leaves it out.
    pub named: bool,
}

#[derive(Default)]
pub struct Found {
    pub files: Vec<SourceFile>,
    pub skipped: Vec<Skipped>,
}

/// The source files in `arguments`, which are relative to the current directory; without any, in the root.
pub fn find(root: &Root, arguments: &[PathBuf], all: bool, threads: usize) -> Result<Found> {
    let mut found = Found::default();
    let mut folders = Vec::from_iter(arguments.is_empty().then(|| root.path.clone()));
    for argument in arguments {
        let refuse = |cause: String, hint: String| {
            Refusal::new(Code::Usage, format!("cannot measure {}: {cause}", argument.display()), hint)
        };
        let missing = |error: std::io::Error| {
            refuse(error.to_string(), "Paths are relative to the current directory.".to_owned())
        };
        let location = locate(root, argument).map_err(missing)?;
        let metadata = fs::metadata(&location).map_err(missing)?;
        if metadata.is_dir() {
            folders.push(fs::canonicalize(&location).map_err(missing)?);
        } else if !metadata.is_file() {
            return Err(refuse("it is not a regular file".to_owned(), "Name a source file or a folder.".to_owned()));
        } else {
            let unknown = || {
                refuse("it is in no supported language".to_owned(), format!("The languages are {}.", tables::names()))
            };
            let language = measured_language(&location).ok_or_else(unknown)?;
            found.files.push(SourceFile {
                path: root.relative(&location),
                location,
                language,
                stamp: platform::stamp(&metadata),
                named: true,
            });
        }
    }
    for folder in &folders {
        walk(root, folder, all, threads, &mut found);
    }
    if arguments.len() > 1 {
        // Stable, so that a file that was named stays so.
        found.files.sort_by(|a, b| a.path.cmp(&b.path));
        found.files.dedup_by(|a, b| a.path == b.path);
        found.skipped.retain(|skip| found.files.binary_search_by(|file| file.path.cmp(&skip.path)).is_err());
    }
    Ok(found)
}

/// With real folders, but under its own last name even if that is a symlink.
fn locate(root: &Root, argument: &Path) -> std::io::Result<PathBuf> {
    let mut path = root.current_dir.join(argument);
    // From outside the root, a path that is not here can only mean the root's.
    if !root.current_dir.starts_with(&root.path) && !path.exists() {
        path = root.path.join(argument);
    }
    match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) => Ok(fs::canonicalize(folder)?.join(name)),
        _ => fs::canonicalize(path),
    }
}

fn measured_language(path: &Path) -> Option<&'static Language> {
    if tables::is_component(path) { Language::named("javascript") } else { language_of(path) }
}

pub(super) fn language_of(path: &Path) -> Option<&'static Language> {
    let mut head = Vec::new();
    if path.extension().is_none() {
        crate::base::platform::read_start(path, 512, &mut head).ok()?;
    }
    Language::of(path, &head)
}

fn walk(root: &Root, folder: &Path, all: bool, threads: usize, found: &mut Found) {
    let mut builder = WalkBuilder::new(folder);
    builder.standard_filters(false).threads(threads);
    if !all {
        let in_git = root.git_dir.is_some() && folder.starts_with(&root.top);
        builder
            .git_ignore(true)
            .git_exclude(true)
            .require_git(in_git)
            .parents(folder != root.top && folder.starts_with(&root.top));
        for name in &IGNORE_FILES[1..] {
            builder.add_custom_ignore_filename(name);
        }
    }
    let (sender, receiver) = mpsc::channel();
    builder.build_parallel().run(|| {
        Box::new(|entry| {
            let (state, result) = match entry {
                Ok(entry) => visit(root, &entry, all),
                Err(error) => (WalkState::Continue, failure(root, &error).map(Err)),
            };
            if let Some(result) = result {
                let _ = sender.send(result);
            }
            state
        })
    });
    for result in receiver.try_iter() {
        match result {
            Ok(file) => found.files.push(file),
            Err(skip) => found.skipped.push(skip),
        }
    }
}

pub(super) fn is_own_folder(name: &std::ffi::OsStr) -> bool {
    [".git", ".hg", ".jj", ".svn", ".bridge"].iter().any(|own| name == *own)
}

pub(super) fn is_vendored(folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    COMMON.vendored_folders.iter().any(|known| *known == name)
        || (name.contains("env") && folder.join("pyvenv.cfg").exists())
}

fn visit(root: &Root, entry: &DirEntry, all: bool) -> (WalkState, Option<Result<SourceFile, Skipped>>) {
    let (path, name) = (entry.path(), entry.file_name());
    let skip = |reason, detail| Some(Err(Skipped { path: root.relative(path), reason, detail, named: false }));
    let Some(kind) = entry.file_type().filter(|_| entry.depth() > 0) else { return (WalkState::Continue, None) };
    if kind.is_dir() {
        if is_own_folder(name) {
            return (WalkState::Skip, None);
        }

        if !all && is_vendored(path) {
            return (WalkState::Skip, skip(Reason::Vendored, None));
        }
        return (WalkState::Continue, None);
    }
    let result = if kind.is_file() {
        measured_language(path).and_then(|language| match entry.metadata() {
            Ok(metadata) => Some(Ok(SourceFile {
                path: root.relative(path),
                location: path.to_owned(),
                language,
                stamp: platform::stamp(&metadata),
                named: false,
            })),
            Err(error) => skip(Reason::Unreadable, error.io_error().map(ToString::to_string)),
        })
    } else if Language::by_extension(path).is_some() || (kind.is_symlink() && path.is_dir()) {
        skip(if kind.is_symlink() { Reason::Symlink } else { Reason::NotAFile }, None)
    } else {
        None
    };
    (WalkState::Continue, result)
}

/// A folder that cannot be read. A faulty line in an ignore file is passed over, as git does.
fn failure(root: &Root, error: &ignore::Error) -> Option<Skipped> {
    match error {
        ignore::Error::WithDepth { err, .. } => failure(root, err),
        ignore::Error::WithPath { path, err } => Some(Skipped {
            path: root.relative(path),
            reason: Reason::Unreadable,
            detail: Some(err.io_error()?.to_string()),
            named: false,
        }),
        _ => None,
    }
}
