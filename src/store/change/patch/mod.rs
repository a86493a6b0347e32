//! A unified diff as a proposal. A patch is applied whole or refused: no line of it is ever passed over.
//!
//! Diff parsers trust the counts in a hunk's header, which models get wrong. This one goes by the lines themselves.

mod hunk;
mod names;
mod read;

use super::proposal::{Action, Operation, Proposal};
use crate::base::error::{Code, Refusal, Result, excerpt};
pub use hunk::Hunk;
use read::FilePatch;

fn invalid(cause: impl std::fmt::Display) -> Refusal {
    let hint = "Send a unified diff of text files, with paths from the root, as `git diff --no-color` prints it.";
    Refusal::new(Code::ProposalInvalid, format!("not a usable patch: {}", excerpt(&cause.to_string(), 400)), hint)
}

impl Proposal {
    pub fn from_patch(bytes: &[u8]) -> Result<Proposal> {
        let text = Proposal::decode(bytes)?;
        let mut operations = Vec::new();
        for file in read::files(&text).map_err(invalid)? {
            operations.extend(operations_of(file)?);
        }
        if operations.is_empty() {
            return Err(invalid("it changes nothing"));
        }
        Proposal { operations, manifest: Vec::new(), metric_claim: serde_json::Value::Null, cases: Vec::new() }
            .checked()
    }
}

fn operations_of(file: FilePatch) -> Result<Vec<Operation>> {
    let on = |path: &str, action| Operation { path: path.to_owned(), action };
    let mut operations = Vec::new();
    match (&file.old, &file.new) {
        (None, None) => return Err(invalid("it names no file")),
        (None, Some(new)) => {
            let content = hunk::added_text(&file.hunks);
            let content = content.ok_or_else(|| invalid(format!("{new} is new, but its hunk has old lines")))?;
            operations.push(on(new, Action::CreateFile { content }));
        }
        (Some(old), None) => {
            operations.push(on(old, Action::Hunk(Hunk::whole_file(file.hunks))));
            operations.push(on(old, Action::DeleteFile {}));
        }
        (Some(old), Some(new)) => {
            if file.origin != read::Origin::Same {
                operations.push(on(new, Action::CopyFile { from: old.clone() }));
            }
            if file.origin == read::Origin::Renamed {
                operations.push(on(old, Action::DeleteFile {}));
            }
            operations.extend(file.hunks.into_iter().map(|hunk| on(new, Action::Hunk(hunk))));
        }
    }
    Ok(operations)
}
