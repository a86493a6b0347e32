//! The journal format: one line of JSON, then the old contents of its files, in order.
//!
//! A kept transaction's journal is its entry in the undo history. A journal is input like any other: an archive or a
//! copied folder can bring one along.

use std::io::{self, BufRead, Read};
use std::path::{Component, Path};

use serde::{Deserialize, Serialize};

use super::disk;
use crate::base::platform::{self, Access};
use crate::base::text::sha256;
use crate::store::change::is_protected_name;

pub const VERSION: u32 = 1;

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Journal {
    pub version: u32,
    pub id: String,
    /// Transactions of one run stay in the history together.
    pub run: String,
    /// For an undo, the history entry whose removal decides it.
    pub undoes: Option<String>,
    /// The ref that HEAD named. Journals of the first release have none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    pub files: Vec<Entry>,
    /// Outermost first.
    pub created_folders: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    /// Relative to the work tree.
    pub path: String,
    pub before: Option<Before>,
    pub after_sha256: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Before {
    pub sha256: String,
    pub size: u64,
    #[serde(flatten)]
    pub access: Access,
    #[serde(skip)]
    pub bytes: Vec<u8>,
}

impl Entry {
    pub fn before_sha256(&self) -> Option<&str> {
        self.before.as_ref().map(|before| before.sha256.as_str())
    }
}

fn invalid(cause: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, cause.into())
}

impl Journal {
    /// Writes the journal beside `path` and renames it, so that it is there whole or not at all.
    pub fn save(&self, path: &Path) -> io::Result<()> {
        let header = serde_json::to_string(self)? + "\n";
        let contents = self.files.iter().flat_map(|entry| &entry.before).map(|before| &before.bytes[..]);
        let temp = path.with_extension("tmp");
        disk::write_private(&temp, &[header.as_bytes()].into_iter().chain(contents).collect::<Vec<_>>())?;
        disk::rename(&temp, path)?;
        disk::sync_parents([path])
    }

    pub fn load(path: &Path) -> io::Result<Journal> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        if !std::fs::symlink_metadata(path)?.is_file() {
            return Err(invalid("it is not a regular file"));
        }
        let (mut reader, mut header) = (io::BufReader::new(platform::open_to_read(path)?), String::new());
        reader.read_line(&mut header)?;
        let Versioned { version } = serde_json::from_str(&header)?;
        if version != VERSION {
            return Err(invalid(format!("it has format version {version}, and this release reads {VERSION}")));
        }
        let mut journal: Journal = serde_json::from_str(&header)?;
        journal.check_names()?;
        for Entry { path, before, .. } in &mut journal.files {
            let Some(before) = before else { continue };
            reader.by_ref().take(before.size).read_to_end(&mut before.bytes)?;
            if sha256(&before.bytes) != before.sha256 {
                return Err(invalid(format!("its copy of {path} is damaged")));
            }
        }
        Ok(journal)
    }

    fn check_names(&self) -> io::Result<()> {
        let is_word =
            |name: &&String| !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
        let is_inside = |path: &&String| {
            let path = Path::new(path);
            path.file_name().is_some()
                && path.components().all(|part| matches!(part, Component::Normal(_)))
                && !is_protected_name(path)
        };
        let bad_word = [&self.id, &self.run].into_iter().chain(&self.undoes).find(|name| !is_word(name));
        let mut paths = self.files.iter().map(|entry| &entry.path).chain(&self.created_folders);
        match bad_word.or_else(|| paths.find(|path| !is_inside(path))) {
            Some(name) => Err(invalid(format!("it names {name:?}, which no transaction may touch"))),
            None => Ok(()),
        }
    }
}
