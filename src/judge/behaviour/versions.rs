//! The plans that turn a workspace into one version of the code, with a harness's edits.

use std::collections::BTreeMap;
use std::path::Path;

use super::Request;
use super::harness::{FileEdit, FileEdits};
use super::trace::Version;
use crate::base::error::Result;
use crate::store::change::{FileChange, Plan};

/// `tools` is the version's own folder.
pub fn plan(request: &Request, version: Version, edits: &FileEdits, tools: &Path) -> Result<Plan> {
    let mut files = BTreeMap::new();
    for file in &request.plan.files {
        let content = (*version.of(&[&file.before, &file.after])).clone();
        files.insert(file.path.clone(), FileChange { before: content.clone(), after: content, ..file.clone() });
    }
    for (path, edit) in edits {
        if !files.contains_key(path) {
            files.insert(path.clone(), Plan::untouched(request.root, path)?.files.remove(0));
        }
        let file = files.get_mut(path).expect("it was just inserted");
        file.after = match edit {
            FileEdit::Delete => None,
            FileEdit::Replace(text) => Some(file.encoded_as_before(text)?),
            FileEdit::Append(text) => {
                let text = text.replace("{tools}", &tools.to_string_lossy());
                Some(file.encoded_as_before(&(file.text_of(&file.after).unwrap_or_default() + &text))?)
            }
        };
    }
    Ok(Plan::of(files.into_values().collect()))
}
