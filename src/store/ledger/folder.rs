//! `.bridge/`, which keeps itself out of `git status`.

use std::fs;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::base::error::{Code, Refusal, Result};
use crate::base::root::Root;
use crate::base::{fault, platform, text};

const FILE_BYTES: u64 = 256 << 20;

pub struct Folder {
    top: PathBuf,
    /// The top, or a folder in it.
    path: PathBuf,
}

impl Folder {
    pub fn of(root: &Root) -> Folder {
        Folder { top: root.path.join(".bridge"), path: root.path.join(".bridge") }
    }

    pub fn inner(self, name: &str) -> Folder {
        Folder { path: self.top.join(name), ..self }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    fn failed(&self, name: &str, action: &str, error: impl std::fmt::Display) -> Refusal {
        let shown = Path::new(".bridge").join(self.path.strip_prefix(&self.top).unwrap_or(&self.path)).join(name);
        let hint = "Make .bridge a writable folder with some free space. If a later release wrote the file, use that release; otherwise move the file away.";
        Refusal::new(Code::WriteFailed, format!("cannot {action} {}: {error}", shown.display()), hint)
    }

    /// A cloned repository can bring symlinks along, so none is followed.
    fn locate(&self, name: &str) -> io::Result<PathBuf> {
        let path = self.path.join(name);
        if [&self.top, &self.path, &path].iter().any(|it| it.is_symlink()) {
            Err(io::Error::other("it is a symlink, or in one"))
        } else {
            Ok(path)
        }
    }

    fn prepare(&self, name: &str) -> io::Result<PathBuf> {
        let (path, ignore) = (self.locate(name)?, self.top.join(".gitignore"));
        fault::step(name)?;
        fs::create_dir_all(&self.path)?;
        if ignore.symlink_metadata().is_err() {
            fs::write(ignore, "*\n")?;
        }
        Ok(path)
    }

    /// Replaces the file whole, or not at all.
    pub fn write(&self, name: &str, content: &str) -> Result<()> {
        let write = || {
            let path = self.prepare(name)?;
            let mut temp = tempfile::NamedTempFile::new_in(&self.path)?;
            temp.write_all(content.as_bytes())?;
            temp.as_file().sync_all()?;
            temp.persist(path).map(drop).map_err(io::Error::from)
        };
        write().map_err(|error| self.failed(name, "write", error))
    }

    /// Adds a line, after a line end of its own if a crash tore the last one.
    pub fn append(&self, name: &str, line: &str) -> Result<()> {
        let append = || {
            let mut file = fs::File::options().create(true).read(true).append(true).open(self.prepare(name)?)?;
            file.lock()?;
            let mut last = [b'\n'];
            if file.seek(SeekFrom::End(-1)).is_ok() {
                file.read_exact(&mut last)?;
            }
            file.write_all(format!("{}{line}\n", if last == [b'\n'] { "" } else { "\n" }).as_bytes())?;
            file.sync_all()
        };
        append().map_err(|error| self.failed(name, "write", error))
    }

    /// `None` if there is no such file.
    pub fn read(&self, name: &str) -> Result<Option<String>> {
        let mut bytes = Vec::new();
        match self.locate(name).and_then(|path| platform::read_start(&path, FILE_BYTES, &mut bytes)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(self.failed(name, "read", error)),
            // A line that was torn within a character must not make the rest Latin-1.
            Ok(()) if !bytes.iter().take(4).any(|byte| matches!(byte, 0 | 0xEF | 0xFF)) => {
                Ok(Some(String::from_utf8_lossy(&bytes).into_owned()))
            }
            Ok(()) => {
                Ok(Some(text::decode_plain(&bytes).unwrap_or_else(|| String::from_utf8_lossy(&bytes).into_owned())))
            }
        }
    }

    pub fn save(&self, name: &str, value: &impl Serialize) -> Result<()> {
        self.write(
            name,
            &(serde_json::to_string_pretty(value).map_err(|error| self.failed(name, "write", error))? + "\n"),
        )
    }

    /// Reads a JSON file whose `version` is at most this one.
    pub fn load<T: DeserializeOwned>(&self, name: &str, version: u64) -> Result<Option<T>> {
        let Some(content) = self.read(name)? else { return Ok(None) };
        let unusable = |error: String| Refusal { code: Code::Usage, ..self.failed(name, "use", error) };
        let value: serde_json::Value = serde_json::from_str(&content).map_err(|error| unusable(error.to_string()))?;
        if let Some(found) = value["version"].as_u64().filter(|found| *found > version) {
            return Err(unusable(format!("it has version {found}, and this release reads up to {version}")));
        }
        serde_json::from_value(value).map_err(|error| unusable(error.to_string()))
    }
}
