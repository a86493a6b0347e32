//! The entries of indexes and diffs, and their contents as a checkout would hold them.

use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::{Call, Git};
use crate::base::error::{Refusal, Result};
use crate::base::platform;

/// Why git does not look at a tracked file in the work tree.
#[derive(Clone, Copy, PartialEq)]
pub enum Flag {
    /// As outside the cone of a sparse checkout.
    SkipWorktree,
    AssumeUnchanged,
}

/// A file of an index or a tree. A mode of `000000` stands for none.
#[derive(Clone, PartialEq)]
pub struct Entry {
    pub path: PathBuf,
    pub mode: String,
    pub id: String,
    pub flag: Option<Flag>,
}

/// One line of a raw diff. A side that is the work tree has an id of zeros.
pub struct Changed {
    pub path: PathBuf,
    pub old: Entry,
    pub new: Entry,
}

/// An index of our own, in a temporary folder.
pub struct Scratch<'a> {
    git: &'a Git,
    folder: TempDir,
}

impl Entry {
    pub fn exists(&self) -> bool {
        self.mode != "000000"
    }

    /// Neither a symlink nor a submodule.
    pub fn is_file(&self) -> bool {
        self.mode.starts_with("100")
    }
}

impl Changed {
    /// A file that only the work tree has.
    pub fn untracked(path: PathBuf) -> Changed {
        let entry = |mode: &str| Entry { path: path.clone(), mode: mode.to_owned(), id: String::new(), flag: None };
        Changed { old: entry("000000"), new: entry("100644"), path }
    }
}

impl Call {
    /// For `ls-files --stage -v -z`.
    pub fn entries(self) -> Result<Vec<Entry>> {
        let parse = |record: &[u8]| {
            let (fields, path) = record.split_at(record.iter().position(|byte| *byte == b'\t')?);
            let fields: Vec<_> = str::from_utf8(fields).ok()?.split(' ').collect();
            let [tag, mode, id, _stage] = fields[..] else { return None };
            let flag = match tag {
                "S" | "s" => Some(Flag::SkipWorktree),
                "h" => Some(Flag::AssumeUnchanged),
                _ => None,
            };
            Some(Entry { path: platform::path_from_bytes(&path[1..]), mode: mode.to_owned(), id: id.to_owned(), flag })
        };
        Ok(self.bytes()?.split(|byte| *byte == 0).filter_map(parse).collect())
    }

    /// For a diff with `--raw --no-abbrev --no-renames -z`.
    pub fn changes(self) -> Result<Vec<Changed>> {
        let printed = self.bytes()?;
        let records: Vec<_> = printed.split(|byte| *byte == 0).collect();
        let parse = |[fields, path]: &[&[u8]; 2]| {
            let fields: Vec<_> = str::from_utf8(fields).ok()?.trim_start_matches(':').split(' ').collect();
            let [old_mode, new_mode, old_id, new_id, _status] = fields[..] else { return None };
            let path = platform::path_from_bytes(path);
            let entry =
                |mode: &str, id: &str| Entry { path: path.clone(), mode: mode.into(), id: id.into(), flag: None };
            Some(Changed { old: entry(old_mode, old_id), new: entry(new_mode, new_id), path })
        };
        Ok(records.as_chunks().0.iter().filter_map(parse).collect())
    }

    /// For `update-index -z --index-info`.
    pub fn setting(self, entries: &[Entry]) -> Call {
        let mut input = Vec::new();
        for entry in entries {
            input.extend(format!("{} {}\t", entry.mode, entry.id).as_bytes());
            input.extend(entry.path.as_os_str().as_encoded_bytes());
            input.push(0);
        }
        self.input(input)
    }
}

impl Git {
    pub fn index(&self) -> Result<Vec<Entry>> {
        self.call(&["ls-files", "--stage", "-v", "-z"]).entries()
    }

    pub fn changes(&self, from: &str, to: &str) -> Result<Vec<Changed>> {
        self.call(&["diff-tree", "-r", "-z", "--raw", "--no-abbrev", "--no-renames", from, to]).changes()
    }

    /// An empty one.
    pub fn scratch(&self) -> Result<Scratch<'_>> {
        let folder = tempfile::tempdir().map_err(|error| Refusal::unwritable(&std::env::temp_dir(), error))?;
        Ok(Scratch { git: self, folder })
    }

    /// Writes `entries` under `to` in one call, through the same filters as a checkout. A missing object is an error.
    /// `switches` are variables to turn on for git.
    pub fn export(&self, entries: &[Entry], to: &Path, switches: &[&str]) -> Result<()> {
        if entries.is_empty() {
            return Ok(());
        }
        let index = self.scratch()?;
        index.set(entries)?;
        let mut prefix = std::ffi::OsString::from("--prefix=");
        prefix.push(to.join(""));
        let call = index.call(&["checkout-index", "--all", "--force"]).arg(prefix);
        switches.iter().fold(call, |call, name| call.env(name, "1")).bytes().map(drop)
    }

    /// The content of each entry, as `export` gives it. `None` for what is no file.
    pub fn read(&self, entries: &[Entry]) -> Result<Vec<Option<Vec<u8>>>> {
        let scratch = self.scratch()?;
        let files: Vec<_> = entries.iter().filter(|entry| entry.is_file()).cloned().collect();
        self.export(&files, scratch.folder(), &[])?;
        let read = |entry: &Entry| {
            let path = scratch.folder().join(&entry.path);
            entry.is_file().then(|| fs::read(&path).map_err(|error| Refusal::unwritable(&path, error))).transpose()
        };
        entries.iter().map(read).collect()
    }

    /// The entries that a commit has for `paths`.
    pub fn entries_at(&self, commit: &str, paths: &[PathBuf]) -> Result<Vec<Entry>> {
        let wanted: std::collections::HashSet<_> = paths.iter().collect();
        let mut entries: Vec<_> = self.changes(&self.empty_tree()?, commit)?.into_iter().map(|it| it.new).collect();
        entries.retain(|entry| wanted.contains(&entry.path));
        Ok(entries)
    }

    pub fn empty_tree(&self) -> Result<String> {
        self.run(&["hash-object", "-t", "tree", "--stdin"])
    }
}

impl Scratch<'_> {
    /// For further temporary files.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn path(&self) -> PathBuf {
        self.folder.path().join("index")
    }

    pub fn call(&self, arguments: &[&str]) -> Call {
        self.git.call(arguments).env("GIT_INDEX_FILE", self.path())
    }

    pub fn set(&self, entries: &[Entry]) -> Result<()> {
        self.call(&["update-index", "-z", "--index-info"]).setting(entries).bytes().map(drop)
    }

    pub fn write_tree(&self) -> Result<String> {
        self.call(&["write-tree", "--missing-ok"]).text()
    }
}
