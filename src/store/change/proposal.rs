//! The proposal format.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::extract;
use crate::base::error::{Code, Refusal, Result, excerpt};
use crate::base::text;

pub const PROPOSAL_BYTES: u64 = 64 << 20;

const FORMAT: &str = r#"Send one JSON object: {"changeSet": [{"kind": "replace_once", "path": "src/a.py", "match": "old", "replace": "new"}]}. The other kinds are insert_after_once and insert_before_once {path, anchor, text}, create_file {path, content} and delete_file {path}."#;

#[derive(Debug)]
pub struct Proposal {
    pub operations: Vec<Operation>,
    pub manifest: Vec<ManifestEntry>,
    /// As it came: it decides nothing, so nothing in it is an error.
    pub metric_claim: Value,
    pub cases: Vec<Case>,
}

/// Inputs on which the old code and the new are compared.
#[derive(Debug, Deserialize, schemars::JsonSchema)]
pub struct Case {
    /// The file in whose scope they run.
    pub path: String,
    /// Statements that run before each call.
    #[serde(default)]
    pub setup: String,
    /// Expressions.
    pub calls: Vec<String>,
}

#[derive(Debug, Deserialize, Serialize, schemars::JsonSchema)]
pub struct Operation {
    pub path: String,
    #[serde(flatten)]
    pub action: Action,
}

#[derive(Debug, Deserialize, Serialize, schemars::JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Action {
    ReplaceOnce {
        #[serde(rename = "match")]
        needle: String,
        replace: String,
    },
    InsertAfterOnce {
        anchor: String,
        text: String,
    },
    InsertBeforeOnce {
        anchor: String,
        text: String,
    },
    CreateFile {
        content: String,
    },
    DeleteFile {},
    /// Only from a unified diff.
    #[serde(skip)]
    Hunk(super::patch::Hunk),
    /// Only from a unified diff. It takes the file as it was before the whole change, and its mode.
    #[serde(skip)]
    CopyFile {
        from: String,
    },
}

/// A change set, as `bridge apply` reads it.
#[derive(schemars::JsonSchema)]
#[schemars(rename = "Proposal", rename_all = "camelCase")]
#[expect(dead_code, reason = "it gives the schema; `Proposal::parse` reads the parts one by one, for better messages")]
pub struct Form {
    /// Applied in order. A match or anchor must occur exactly once.
    #[schemars(length(min = 1))]
    change_set: Vec<Operation>,
    /// Why the change is right.
    rationale: Option<String>,
    /// The expected change in sloc, cyclomatic and exports. It decides nothing.
    metric_claim: Option<std::collections::BTreeMap<String, f64>>,
    /// Files that must still be as they were read.
    verification_manifest: Option<Vec<ManifestEntry>>,
    /// Inputs for the behaviour gate, never their results.
    cases: Option<Vec<Case>>,
}

#[derive(Debug, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ManifestEntry {
    pub path: String,
    /// Null for a file that must not exist. The key is required, so a misspelt one cannot mean that.
    #[serde(deserialize_with = "Option::deserialize")]
    pub content_sha256: Option<String>,
}

fn invalid(cause: impl std::fmt::Display) -> Refusal {
    Refusal::new(Code::ProposalInvalid, format!("not a valid proposal: {}", excerpt(&cause.to_string(), 400)), FORMAT)
}

/// The entries of the list under `key`, if there is one.
fn list<T: serde::de::DeserializeOwned>(proposal: &mut Value, key: &str) -> Result<Vec<T>> {
    let entry =
        |(index, entry)| serde_json::from_value(entry).map_err(|error| invalid(format!("{key}[{index}]: {error}")));
    match proposal[key].take() {
        Value::Null => Ok(Vec::new()),
        Value::Array(entries) => entries.into_iter().enumerate().map(entry).collect(),
        _ => Err(invalid(format!("`{key}` must be a list"))),
    }
}

impl Proposal {
    pub fn of(operations: Vec<Operation>) -> Proposal {
        Proposal { operations, manifest: Vec::new(), metric_claim: Value::Null, cases: Vec::new() }
    }

    pub(super) fn decode(bytes: &[u8]) -> Result<String> {
        if bytes.len() as u64 > PROPOSAL_BYTES {
            let message = format!("the proposal is larger than {} MiB", PROPOSAL_BYTES >> 20);
            return Err(Refusal::new(Code::ProposalInvalid, message, "Split it into several."));
        }
        text::decode_plain(bytes).ok_or_else(|| invalid("the input is not text in UTF-8 or UTF-16"))
    }

    pub fn parse(bytes: &[u8]) -> Result<Proposal> {
        let text = Proposal::decode(bytes)?;
        let mut value = extract::proposal(&text).map_err(invalid)?;
        if value["cannotSimplify"] == true {
            let hint =
                "There is nothing to apply. Choose another target, or send a changeSet without `cannotSimplify`.";
            return Err(Refusal::new(Code::CannotSimplify, "the proposer found nothing to simplify", hint));
        }
        let operations: Vec<Operation> = list(&mut value, "changeSet")?;
        let manifest: Vec<ManifestEntry> = list(&mut value, "verificationManifest")?;
        let cases = list(&mut value, "cases")?;
        Proposal { operations, manifest, metric_claim: value["metricClaim"].take(), cases }.checked()
    }

    pub(super) fn checked(self) -> Result<Proposal> {
        let Proposal { operations, manifest, .. } = &self;
        if operations.is_empty() {
            return Err(invalid("the change set is empty"));
        }
        for (index, operation) in operations.iter().enumerate() {
            if let Action::ReplaceOnce { needle, .. }
            | Action::InsertAfterOnce { anchor: needle, .. }
            | Action::InsertBeforeOnce { anchor: needle, .. } = &operation.action
                && needle.is_empty()
            {
                return Err(invalid(format!("changeSet[{index}]: the text to match is empty")));
            }
        }
        let mut paths = operations.iter().map(|it| &it.path).chain(manifest.iter().map(|it| &it.path));
        if let Some(path) = paths.find(|path| path.is_empty() || path.ends_with('/') || path.contains('\0')) {
            return Err(invalid(format!("{path:?} is not the path of a file")));
        }
        Ok(self)
    }
}
