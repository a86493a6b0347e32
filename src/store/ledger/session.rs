//! The ledger: a line of JSON for each round, and a page that is made from it.

use std::collections::HashSet;
use std::fmt::Write;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::Folder;
use crate::base::error::{Code, Refusal, Result, excerpt, last_bytes};
use crate::base::exec::mask;
use crate::base::root::Root;

pub const PATH: &str = ".bridge/session.jsonl";
/// The `errorCode` of a finding that the user has said no to.
pub const DECLINED: &str = "DECLINED";
const LINES: &str = "session.jsonl";
const HEADER: &str = "session.json";
const PAGE: &str = "session.md";
const VERSION: u64 = 1;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Header {
    pub version: u64,
    pub mode: String,
    pub objective: String,
    pub files: Vec<String>,
    /// Somebody has said `--yes` in this repository, so no run is a preview any more.
    pub confirmed: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Entry {
    pub version: u64,
    pub round: u64,
    pub mode: String,
    pub outcome: String,
    pub delta: Value,
    pub files_touched: Vec<String>,
    pub asi: Value,
    pub proposal_summary: String,
    /// Whatever else the round has to say, such as `errorCode` and `hint`.
    #[serde(flatten)]
    pub more: Map<String, Value>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Session {
    #[serde(skip)]
    folder: Folder,
    #[serde(flatten)]
    pub header: Header,
    pub rounds: Vec<Entry>,
    /// Lines that could not be read, as a crash may leave one. They stay in the file.
    pub damaged_lines: usize,
}

/// Our own ids and hashes look like tokens, and stay readable.
fn mask_all(key: &str, value: &mut Value) {
    match value {
        Value::String(text) if !matches!(key, "commit" | "id" | "transaction" | "targetSha256") => *text = mask(text),
        Value::Array(items) => items.iter_mut().for_each(|item| mask_all(key, item)),
        Value::Object(fields) => fields.iter_mut().for_each(|(key, value)| mask_all(key, value)),
        _ => {}
    }
}

/// Anybody's text, as Markdown that shows just that text on one line.
fn plain(text: &str) -> String {
    let escape = |c: char| {
        if c.is_control() {
            " ".to_owned()
        } else if "\\`*_[]<>|&#~".contains(c) {
            format!("\\{c}")
        } else {
            c.to_string()
        }
    };
    excerpt(text, 400).chars().map(escape).collect()
}

impl Entry {
    /// What is worth remembering of a report of `apply`, but for the outcome.
    pub fn from_report(report: &Value) -> Entry {
        let kept = ["errorCode", "error", "hint", "failedCheck", "claimDivergence", "transaction"]
            .into_iter()
            .filter(|key| !report[key].is_null());
        let mut more: Map<_, _> = kept.map(|key| (key.to_owned(), report[key].clone())).collect();
        if report["validated"] == false {
            let ending = |key: &str| report[key].as_str().map(|tail| last_bytes(tail, 1000));
            more.insert(
                "testOutput".to_owned(),
                ["validationStdoutTail", "validationStderrTail"]
                    .into_iter()
                    .filter_map(ending)
                    .collect::<String>()
                    .into(),
            );
        }
        let files_touched = serde_json::from_value(report["filesTouched"].clone()).unwrap_or_default();
        Entry { delta: report["delta"].clone(), files_touched, asi: report["asi"].clone(), more, ..Entry::default() }
    }

    pub fn set_refusal(&mut self, refusal: &Refusal) {
        self.more.insert("errorCode".to_owned(), serde_json::json!(refusal.code));
        self.more.insert("error".to_owned(), refusal.message.as_str().into());
        self.more.insert("hint".to_owned(), refusal.hint.as_str().into());
    }

    pub fn text(&self, key: &str) -> &str {
        self.more.get(key).and_then(Value::as_str).unwrap_or_default()
    }

    /// The findings of a batch that were not kept.
    pub fn rejected(&self, key: &str) -> impl Iterator<Item = &str> {
        self.more.get("rejected").and_then(Value::as_array).into_iter().flatten().filter_map(move |it| it[key].as_str())
    }

    /// A null is as good as no value.
    pub fn parse(mut value: Value) -> serde_json::Result<Entry> {
        if let Some(fields) = value.as_object_mut() {
            fields.retain(|_, value| !value.is_null());
        }
        serde_json::from_value(value)
    }

    /// An undo takes up no number, and nor does a no to a finding, which belongs to the round that is under way.
    fn is_round(&self) -> bool {
        self.outcome != "undone" && !self.rejected("errorCode").any(|code| code == DECLINED)
    }

    pub fn is_kept(&self) -> bool {
        matches!(self.outcome.as_str(), "kept" | "keep")
    }
}

impl Session {
    pub fn open(root: &Root) -> Result<Session> {
        let folder = Folder::of(root);
        let (header, content) =
            (folder.load(HEADER, VERSION)?.unwrap_or_default(), folder.read(LINES)?.unwrap_or_default());
        let lines: Vec<_> = content
            .split(['\n', '\r'])
            .map(|line| line.trim_matches(['\0', ' ']))
            .filter(|line| !line.is_empty())
            .collect();
        let rounds: Vec<Entry> =
            lines.iter().filter_map(|line| serde_json::from_str(line).and_then(Entry::parse).ok()).collect();
        if let Some(later) = rounds.iter().find(|entry| entry.version > VERSION) {
            let message = format!("{PATH} has version {}, and this release reads up to {VERSION}", later.version);
            return Err(Refusal::new(Code::Usage, message, "Upgrade bridge, or move the file away."));
        }
        Ok(Session { folder, header, damaged_lines: lines.len() - rounds.len(), rounds })
    }

    /// Says what the next rounds are for. Earlier ones stay.
    pub fn begin(&mut self, header: Header) -> Result<()> {
        self.header = Header {
            version: VERSION,
            objective: mask(&header.objective),
            confirmed: header.confirmed || self.header.confirmed,
            ..header
        };
        self.folder.save(HEADER, &self.header)?;
        self.folder.write(PAGE, &self.page())
    }

    /// An entry without a round or a mode gets the next round, and the session's mode.
    pub fn append(&mut self, mut entry: Entry) -> Result<&Entry> {
        entry.version = VERSION;
        if entry.round == 0 {
            let rounds = self.rounds.iter().filter(|it| it.is_round());
            entry.round = rounds.map(|it| it.round).max().unwrap_or(0).saturating_add(1);
        }
        if entry.mode.is_empty() {
            entry.mode.clone_from(&self.header.mode);
        }
        entry.proposal_summary = mask(&entry.proposal_summary);
        entry
            .more
            .iter_mut()
            .map(|(key, value)| (key.as_str(), value))
            .chain([("asi", &mut entry.asi)])
            .for_each(|(key, value)| mask_all(key, value));
        self.folder.append(LINES, &serde_json::to_string(&entry).unwrap_or_default())?;
        self.rounds.push(entry);
        self.folder.write(PAGE, &self.page())?;
        Ok(&self.rounds[self.rounds.len() - 1])
    }

    /// A project without a ledger gets none for this.
    pub fn record_undo(&mut self, transaction: &str, files: &[String]) -> Result<()> {
        if self.rounds.is_empty() && self.header.version == 0 {
            return Ok(());
        }
        let mut entry = Entry { outcome: "undone".to_owned(), files_touched: files.to_vec(), ..Entry::default() };
        entry.more.insert("transaction".to_owned(), transaction.into());
        entry.proposal_summary = format!("undo of transaction {transaction}");
        if let Some(undone) = self.rounds.iter().rfind(|it| it.is_kept() && it.text("transaction") == transaction) {
            entry.proposal_summary = format!("undo of round {}: {}", undone.round, undone.proposal_summary);
            entry.round = undone.round;
            entry.more.insert("undoes".to_owned(), undone.round.into());
            let deltas = undone.delta.as_object().into_iter().flatten();
            entry.delta = deltas
                .filter_map(|(name, change)| Some((name.clone(), Value::from(change.as_i64()?.checked_neg()?))))
                .collect();
        }
        self.append(entry).map(drop)
    }

    /// The rounds that were not kept, or not in whole.
    pub fn tried(&self) -> impl Iterator<Item = &Entry> {
        self.rounds.iter().filter(|entry| !entry.is_kept() || entry.more.contains_key("rejected"))
    }

    /// The ids of the findings that the user has said no to.
    pub fn declined(&self) -> HashSet<&str> {
        let rejected = self.rounds.iter().filter_map(|entry| entry.more.get("rejected")?.as_array()).flatten();
        rejected.filter(|it| it["errorCode"] == DECLINED).filter_map(|it| it["id"].as_str()).collect()
    }

    pub fn page(&self) -> String {
        let Header { mode, objective, files, .. } = &self.header;
        let mut page = format!(
            "# Session\n\n- Mode: {}\n- Objective: {}\n- Files: {}\n",
            plain(mode),
            plain(objective),
            plain(&files.join(", "))
        );
        page += "\n| round | outcome | sloc | files | proposal | why not |\n|---|---|---|---|---|---|\n";
        for it in &self.rounds {
            let rejected = it.rejected("summary");
            let why: Vec<_> = [it.text("error")].into_iter().chain(rejected).filter(|text| !text.is_empty()).collect();
            let sloc = it.delta["sloc"].as_i64().map_or(String::new(), |sloc| sloc.to_string());
            let cells = [&it.outcome, &sloc, &it.files_touched.join(", "), &it.proposal_summary, &why.join("; ")]
                .map(|cell| plain(cell));
            let _ = writeln!(page, "| {} | {} |", it.round, cells.join(" | "));
        }
        page
    }
}
