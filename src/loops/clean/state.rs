//! What a cleaning run has done so far, for machines and for people.

use std::fmt::Write;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::base::error::{Result, excerpt};
use crate::loops::arguments::Arguments;
use crate::loops::home::Home;
use crate::loops::talk::{plain, short};

pub const VERSION: u64 = 1;

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct State {
    pub version: u64,
    pub arguments: Arguments,
    pub n: usize,
    pub scope: Vec<String>,
    pub branch: String,
    pub base: String,
    /// The last commit that was judged.
    pub tip: String,
    pub worktree: PathBuf,
    /// `None` until the worktree is set up.
    pub shortlist: Option<Vec<Shortlisted>>,
    pub attempts: Vec<Attempt>,
    /// An attempt that passed every gate, and is about to be committed.
    pub approved: Option<Approved>,
    /// The untracked files and folders that set-up and tests made. Any other is an agent's.
    pub known: Vec<String>,
    pub notes: Vec<String>,
    /// `None` while the run is active.
    pub stopped: Option<Stop>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stop {
    Cap,
    Dry,
    WorktreeGone,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Shortlisted {
    pub path: String,
    pub score: f64,
    pub reasons: Vec<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Accepted,
    Rejected,
    #[default]
    Skipped,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Attempt {
    pub target: String,
    pub status: Status,
    /// `skipped: baseline red`, `rejected: <gate>: <reason>`, or `accepted: <what>`.
    pub result: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tidyings: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub equivalence: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Approved {
    pub tree: String,
    pub attempt: Attempt,
}

impl State {
    pub fn with_status(&self, status: Status) -> Vec<Attempt> {
        self.attempts.iter().filter(|it| it.status == status).cloned().collect()
    }

    /// The attempts that count toward N.
    pub fn spent(&self) -> usize {
        self.attempts.iter().filter(|it| it.status != Status::Skipped).count()
    }

    pub fn note(&mut self, note: &str) {
        let note = plain(note);
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    pub(super) fn save(&self, home: &Home) -> Result<()> {
        home.folder.save(Home::STATE, self)?;
        home.folder.write("STATE.md", &self.markdown())
    }

    fn markdown(&self) -> String {
        let code = |text: &str| format!("`` {} ``", text.replace(char::is_control, " ").replace("``", "` `"));
        let scope = if self.scope.is_empty() { "the whole project".to_owned() } else { code(&self.scope.join(", ")) };
        let mut text = format!(
            "# bridge clean\n\n- status: {}\n- N: {}\n- scope: {scope}\n- branch: {}\n- base: {}\n- worktree: {}\n\n## Shortlist\n\n",
            if self.stopped.is_some() { "done" } else { "active" },
            self.n,
            self.branch,
            short(&self.base),
            code(&self.worktree.to_string_lossy()),
        );
        for it in self.shortlist.iter().flatten() {
            let _ = writeln!(text, "1. {}, score {}: {}", code(&it.path), it.score, code(&it.reasons.join("; ")));
        }
        text += "\n## Attempts\n\n";
        for it in &self.attempts {
            let commit = it.commit.as_deref().map(|id| format!(", commit {}", short(id))).unwrap_or_default();
            let _ = writeln!(text, "1. {}: {}{commit}", code(&it.target), code(&excerpt(&it.result, 300)));
        }
        text
    }
}
