//! Works the whole change out in memory.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::edit;
use super::proposal::{Action, Proposal};
use super::scope::{Scope, Target};
use crate::base::error::{Code, Refusal, Result};
use crate::base::platform::{self, Access};
use crate::base::root::Root;
use crate::base::text::{self, Encoding};
use crate::syntax::tables::Language;

/// The largest file that a change may touch: both its versions are held in memory.
const FILE_BYTES: u64 = 256 << 20;

/// `None` is a file that does not exist.
#[derive(Clone, Debug)]
pub struct FileChange {
    /// The real path, relative to the root.
    pub path: String,
    pub real: PathBuf,
    pub before: Option<Vec<u8>>,
    pub after: Option<Vec<u8>>,
}

#[derive(Debug, Default)]
pub struct Plan {
    /// Sorted by path.
    pub files: Vec<FileChange>,
    /// Files that the change relies on but does not touch: their paths, and the hashes that they must keep.
    pub witnesses: Vec<(String, PathBuf, Option<String>)>,
    /// By path, the access for a file that is created as another's rename or copy, or by an undo.
    pub inherited: BTreeMap<String, Access>,
}

impl FileChange {
    pub fn language(&self) -> Option<&'static Language> {
        [&self.before, &self.after].into_iter().flatten().find_map(|bytes| Language::of(&self.real, bytes))
    }

    pub fn reversed(&self) -> FileChange {
        FileChange {
            before: self.after.clone(),
            after: self.before.clone(),
            path: self.path.clone(),
            real: self.real.clone(),
        }
    }

    fn has_coding_line(&self) -> bool {
        self.language().is_some_and(|language| language.table.coding_line)
    }

    /// `text` in the encoding that the file has now.
    pub fn encoded_as_before(&self, text: &str) -> Result<Vec<u8>> {
        let decoded = self.before.as_deref().and_then(|bytes| text::decode(bytes, self.has_coding_line()));
        encode(decoded.map_or(Encoding::for_new(text, false), |it| it.encoding), text, &self.path)
    }

    /// One of this file's versions as text with LF line ends; `None` if it is binary.
    pub fn text_of(&self, version: &Option<Vec<u8>>) -> Option<String> {
        let decoded = text::decode(version.as_deref().unwrap_or_default(), self.has_coding_line())?;
        Some(text::with_lf(&decoded.text).into_owned())
    }
}

pub fn drifted(path: &str, how: &str) -> Refusal {
    Refusal::new(
        Code::ManifestDrift,
        format!("{path} {how}"),
        format!("Read {path} again, and make a new proposal from what it holds now."),
    )
}

impl Plan {
    pub fn new(proposal: &Proposal, scope: &Scope) -> Result<Plan> {
        let mut files: BTreeMap<String, FileChange> = BTreeMap::new();
        let mut witnesses = Vec::new();
        for (entry, target) in proposal.manifest.iter().zip(&scope.manifest) {
            let before = read(target)?;
            let found = before.as_deref().map(text::sha256);
            let wanted = entry
                .content_sha256
                .as_ref()
                .map(|hash| hash.trim().trim_start_matches("sha256:").to_ascii_lowercase());
            if found != wanted {
                let state =
                    found.map_or("it does not exist".to_owned(), |hash| format!("the SHA-256 of its bytes is {hash}"));
                return Err(drifted(&target.path, &format!("differs from the proposal's manifest: {state}")));
            }
            if scope.operations.iter().any(|it| it.path == target.path) {
                // These very bytes are edited, so the file cannot change between the check and the edit.
                files.insert(target.path.clone(), untouched(target, before));
            } else {
                witnesses.push((target.path.clone(), target.real.clone(), found));
            }
        }
        let mut inherited = BTreeMap::new();
        for (index, (operation, target)) in proposal.operations.iter().zip(&scope.operations).enumerate() {
            if let Action::CreateFile { .. } | Action::CopyFile { .. } = operation.action {
                check_room(target, &files)?;
            }
            if !files.contains_key(&target.path) {
                files.insert(target.path.clone(), untouched(target, read(target)?));
            }
            let file = files.get_mut(&target.path).expect("just inserted");
            file.after = perform(&operation.action, file, target, index, scope)?;
            if let Action::CopyFile { from } = &operation.action
                && let Ok(original) = fs::metadata(&scope.originals[from].real)
            {
                inherited.insert(target.path.clone(), platform::access(&original));
            }
        }
        Ok(Plan { files: files.into_values().collect(), witnesses, inherited })
    }

    pub fn of(files: Vec<FileChange>) -> Plan {
        Plan { files, ..Plan::default() }
    }

    /// The plan that takes this one back.
    pub fn reversed(&self) -> Plan {
        Plan::of(self.files.iter().map(FileChange::reversed).collect())
    }

    /// A plan that leaves one file as it is.
    pub fn untouched(root: &Root, path: &str) -> Result<Plan> {
        let target = Target { path: path.to_owned(), real: root.path.join(path), is_link: false };
        Ok(Plan::of(vec![untouched(&target, read(&target)?)]))
    }

    /// A unified diff of the text.
    pub fn diff(&self) -> String {
        let one = |file: &FileChange| {
            let name = |side: &str, version: &Option<_>| {
                if version.is_some() { format!("{side}/{}", file.path) } else { "/dev/null".to_owned() }
            };
            let (from, to) = (name("a", &file.before), name("b", &file.after));
            let (Some(old), Some(new)) = (file.text_of(&file.before), file.text_of(&file.after)) else {
                return format!("Binary files {from} and {to} differ\n");
            };
            format!("--- {from}\n+++ {to}\n{}", crate::base::diff::unified(&old, &new))
        };
        self.files.iter().filter(|file| file.before != file.after).map(one).collect()
    }
}

fn untouched(target: &Target, before: Option<Vec<u8>>) -> FileChange {
    FileChange { path: target.path.clone(), real: target.real.clone(), after: before.clone(), before }
}

fn read(target: &Target) -> Result<Option<Vec<u8>>> {
    let path = &target.path;
    let unreadable = |error| {
        Refusal::new(
            Code::FileUnreadable,
            format!("cannot read {path}: {error}"),
            "Check its name and permissions, or leave it out.",
        )
    };
    match fs::metadata(&target.real) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        Err(error) => Err(unreadable(error)),
        Ok(found) if !found.is_file() => Err(Refusal::new(
            Code::FileNotText,
            format!("{path} is not a regular file"),
            "Name files one by one; folders and devices cannot be changed.",
        )),
        Ok(found) if found.len() > FILE_BYTES => Err(Refusal::new(
            Code::FileTooLarge,
            format!("{path} is larger than {} MiB", FILE_BYTES >> 20),
            "Leave it out, and change it by hand.",
        )),
        Ok(_) => fs::read(&target.real).map(Some).map_err(unreadable),
    }
}

fn exists(message: String) -> Refusal {
    Refusal::new(
        Code::FileExists,
        message,
        "Choose another path. To rewrite a file, use replace_once, or delete_file and then create_file.",
    )
}

/// A new file needs a path that is no folder and has no file above it, on disk or earlier in the plan.
fn check_room(target: &Target, files: &BTreeMap<String, FileChange>) -> Result<()> {
    let path = &target.path;
    let as_folder = format!("{path}/");
    let planned_below = files
        .range(as_folder.clone()..)
        .take_while(|(other, _)| other.starts_with(&as_folder))
        .any(|(_, file)| file.after.is_some());
    if target.is_link || planned_below || fs::metadata(&target.real).is_ok_and(|found| !found.is_file()) {
        return Err(exists(format!("{path} exists already, as a folder, a symlink or a special file")));
    }
    for (above, real) in Path::new(path).ancestors().zip(target.real.ancestors()).skip(1) {
        let planned = above.to_str().and_then(|above| files.get(above)).is_some_and(|file| file.after.is_some());
        if planned || fs::metadata(real).is_ok_and(|found| !found.is_dir()) {
            return Err(exists(format!("cannot create {path}: {} is a file", above.display())));
        }
    }
    Ok(())
}

/// The file's contents after one operation.
fn perform(
    action: &Action,
    file: &FileChange,
    target: &Target,
    index: usize,
    scope: &Scope,
) -> Result<Option<Vec<u8>>> {
    let path = &file.path;
    let replace = |needle: &str, replacement: &str| {
        edit_text(file, |mut content| {
            edit::replace_once(
                &mut content,
                needle,
                replacement,
                &format!("{path}: the text that changeSet[{index}] looks for"),
            )
            .map(|()| content)
        })
    };
    match (action, &file.after) {
        (Action::CreateFile { .. } | Action::CopyFile { .. }, Some(_)) => Err(exists(format!("{path} exists already"))),
        (Action::CopyFile { from }, None) => match read(&scope.originals[from])? {
            Some(bytes) => Ok(Some(bytes)),
            None => {
                let hint = "Make the diff again, from the files as they are now.";
                Err(Refusal::new(Code::FileNotFound, format!("{from} does not exist"), hint))
            }
        },
        (Action::CreateFile { content }, None) => {
            let coding_line =
                Language::of(&file.real, content.as_bytes()).is_some_and(|language| language.table.coding_line);
            encode(Encoding::for_new(content, coding_line), content, path).map(Some)
        }
        (_, None) => {
            let hint = match file.before {
                Some(_) => "An earlier operation deletes it; put this one before that.",
                None => "Paths are relative to the root, with `/`. Use create_file for a new file.",
            };
            Err(Refusal::new(Code::FileNotFound, format!("{path} does not exist"), hint))
        }
        (Action::DeleteFile {}, _) if target.is_link => {
            let hint = format!("Name {path} to delete the file itself. Remove the symlink by hand.");
            Err(Refusal::new(Code::FileNotText, format!("changeSet[{index}] would delete a symlink to {path}"), hint))
        }
        (Action::DeleteFile {}, _) => Ok(None),
        (Action::ReplaceOnce { needle, replace: text }, _) => replace(needle, text),
        (Action::InsertAfterOnce { anchor, text }, _) => replace(anchor, &format!("{anchor}{text}")),
        (Action::InsertBeforeOnce { anchor, text }, _) => replace(anchor, &format!("{text}{anchor}")),
        (Action::Hunk(hunk), _) => edit_text(file, |content| hunk.apply(&content, path)),
    }
}

fn edit_text(file: &FileChange, edit: impl FnOnce(String) -> Result<String>) -> Result<Option<Vec<u8>>> {
    let path = &file.path;
    let bytes = file.after.as_deref().unwrap_or_default();
    // Only text that encodes back to the very same bytes can be edited without harm to the rest.
    let faithful = |decoded: &text::Decoded| decoded.encoding.encode(&decoded.text).is_ok_and(|again| again == bytes);
    let Some(decoded) = text::decode(bytes, file.has_coding_line()).filter(faithful) else {
        let hint = "Only text can be edited. Leave the file out, or use delete_file and then create_file.";
        return Err(Refusal::new(
            Code::FileNotText,
            format!("{path} is binary, or in an encoding that cannot be kept intact"),
            hint,
        ));
    };
    let edited = edit(decoded.text.to_string())?;
    if decoded.encoding.is_doubtful(bytes) {
        let known: std::collections::HashSet<_> = decoded.text.chars().filter(|c| !c.is_ascii()).collect();
        if let Some(new) = edited.chars().find(|c| !c.is_ascii() && !known.contains(c)) {
            let message = format!("{path} is in an encoding that nothing names, so {new:?} cannot be written in it");
            let hint = "Write that character as an escape sequence, or convert the file to UTF-8 first.";
            return Err(Refusal::new(Code::FileNotText, message, hint));
        }
    }
    encode(decoded.encoding, &edited, path).map(Some)
}

fn encode(encoding: Encoding, content: &str, path: &str) -> Result<Vec<u8>> {
    encoding.encode(content).map_err(|missing| {
        let message =
            format!("{path} is saved as {}, which has no {missing:?} (U+{:04X})", encoding.name(), u32::from(missing));
        Refusal::new(Code::FileNotText, message, "Write that character as an escape sequence, or leave it out.")
    })
}
