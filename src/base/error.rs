//! Why a command said no: a stable code, the cause, and what to do about it.

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Code {
    Usage,
    CannotSimplify,
    ProposalInvalid,
    NoValidation,
    NoWorkspace,
    PathEscapesRoot,
    PathProtected,
    PathNotAllowed,
    PathIgnored,
    Locked,
    ManifestDrift,
    FileNotFound,
    FileExists,
    FileNotText,
    FileUnreadable,
    FileTooLarge,
    MatchNotFound,
    MatchAmbiguous,
    SimplifyTouchesTests,
    SimplifyUnknownLanguage,
    SimplifySyntaxError,
    SimplifyDeletesExport,
    SimplifyChangesSignature,
    SimplifyDanglingReference,
    SimplifyNoEvidence,
    SimplifyChangesBehaviour,
    SimplifyMetricRegressed,
    SimplifyMetricNeutral,
    LockNotUpdated,
    LintFailed,
    ValidationFailed,
    ValidationTimeout,
    Interrupted,
    WriteFailed,
    AgentFailed,
    BaselineBlocked,
    CommitFailed,
    GitFailed,
    CheckoutChanged,
    WorktreeGone,
    CommandUnsafe,
    ArchiveFailed,
    NothingToUndo,
    JournalInvalid,
    RollbackConflict,
    RollbackFailed,
    Internal,
}

impl Code {
    /// Whether the tree may need a person's attention.
    pub fn is_fatal(self) -> bool {
        matches!(self, Code::JournalInvalid | Code::RollbackConflict | Code::RollbackFailed | Code::Internal)
    }
}

/// The hint is no option: nothing is refused without a way forward.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Refusal {
    pub code: Code,
    pub message: String,
    pub hint: String,
    /// The files that a rollback could not restore.
    pub rollback_errors: Vec<RollbackError>,
}

#[derive(Clone, Debug, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RollbackError {
    pub path: String,
    pub error: String,
    /// Where the file's old contents are, if it had any.
    pub saved_at: Option<String>,
}

pub type Result<T, E = Refusal> = std::result::Result<T, E>;

impl Refusal {
    pub fn new(code: Code, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Refusal { code, message: message.into(), hint: hint.into(), rollback_errors: Vec::new() }
    }

    pub fn usage(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Refusal::new(Code::Usage, message, hint)
    }

    pub fn unwritable(path: &std::path::Path, error: impl std::fmt::Display) -> Self {
        let hint = "Check its permissions and the free space, and run the same command again.";
        Refusal::new(Code::WriteFailed, format!("cannot write {}: {error}", path.display()), hint)
    }
}

/// The start of `text`, so that a huge line cannot flood a message.
pub fn excerpt(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// The last `bytes` of `text`, from the start of a character.
pub fn last_bytes(text: &str, bytes: usize) -> &str {
    &text[text.floor_char_boundary(text.len().saturating_sub(bytes))..]
}

/// An enum's variant as JSON spells it.
pub fn json_name(variant: &impl Serialize) -> String {
    serde_json::json!(variant).as_str().unwrap_or_default().to_owned()
}

/// `1 file`, `2 files`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The first few of `items`, comma-separated, and how many more there are.
pub fn listing<T: AsRef<str>>(items: &[T]) -> String {
    const SHOWN: usize = 8;
    let shown: Vec<_> = items.iter().take(SHOWN).map(|item| excerpt(item.as_ref(), 200)).collect();
    match items.len().saturating_sub(SHOWN) {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// A sentence and a space, if one of `known` is close to `word`.
pub fn did_you_mean<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let word = excerpt(word, 100).to_lowercase();
    let close = known.into_iter().map(|it| (strsim::jaro(&word, it), it)).filter(|(likeness, _)| *likeness > 0.75);
    close.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, it)| format!("Did you mean `{it}`? ")).unwrap_or_default()
}
