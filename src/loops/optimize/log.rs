//! The run's state, and `loop-results.tsv`, which is written from it.

use std::io::Write;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::base::error::{Refusal, Result, excerpt};
use crate::base::git::Git;
use crate::loops::arguments::Arguments;
use crate::loops::talk::{plain, short};

pub const VERSION: u64 = 1;
pub const RESULTS: &str = "loop-results.tsv";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct State {
    pub version: u64,
    pub id: String,
    pub arguments: Arguments,
    /// `None` on a detached HEAD.
    pub branch: Option<String>,
    /// HEAD when the last row was logged.
    pub tip: String,
    /// The measurements of what was last kept.
    pub best: Vec<f64>,
    pub rows: Vec<Row>,
    /// What Verify and Guard have left in the checkout, where they ran there.
    pub artefacts: Vec<String>,
    /// What git ignored when an earlier release, whose agent worked in the checkout, began the open iteration.
    #[serde(default)]
    pub ignored: Vec<String>,
    /// The iteration that is decided, and whose commit may not be on the branch yet.
    pub pending: Option<Row>,
    pub stopped: Option<Stop>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Stop {
    Iterations,
    Stuck,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    #[default]
    Undecided,
    Baseline,
    Keep,
    Discard,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Row {
    pub iteration: u32,
    pub timestamp: String,
    pub commit: Option<String>,
    pub metric: Option<f64>,
    pub delta: Option<f64>,
    pub status: Status,
    pub description: String,
    /// Why it was discarded.
    pub reason: Option<String>,
}

impl Row {
    pub fn discard(&mut self, reason: &str) {
        self.status = Status::Discard;
        self.reason = Some(excerpt(plain(reason).trim(), 400));
    }

    pub fn description_with_reason(&self) -> String {
        match &self.reason {
            Some(reason) => format!("{} ({reason})", self.description),
            None => self.description.clone(),
        }
    }

    fn line(&self) -> String {
        let number = |value: Option<f64>| value.map(|it| it.to_string()).unwrap_or_default();
        // A spreadsheet runs a cell that starts like a formula, and a quote would swallow the next cells.
        let text = self.description_with_reason().replace('"', "'");
        let guard = if text.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" };
        format!(
            "{}\t{}\t{}\t{}\t{}\t{}\t{guard}{text}\n",
            self.iteration,
            self.timestamp,
            self.commit.as_deref().map(short).unwrap_or_default(),
            number(self.metric),
            number(self.delta),
            crate::base::error::json_name(&self.status),
        )
    }
}

impl State {
    pub fn new(git: &Git, arguments: &Arguments) -> Result<State> {
        Ok(State {
            version: VERSION,
            id: crate::base::exec::unique_id()[..8].to_owned(),
            arguments: arguments.masked(),
            branch: git.branch(),
            tip: git.head()?,
            best: Vec::new(),
            rows: Vec::new(),
            artefacts: Vec::new(),
            ignored: Vec::new(),
            pending: None,
            stopped: None,
        })
    }

    pub fn discards_in_a_row(&self) -> usize {
        self.rows.iter().rev().take_while(|row| row.status == Status::Discard).count()
    }

    /// The last `rows`, under a header.
    pub fn table(&self, rows: usize) -> String {
        let lines = self.rows[self.rows.len().saturating_sub(rows)..].iter().map(Row::line);
        "iteration\ttimestamp\tcommit\tmetric\tdelta\tstatus\tdescription\n".to_owned() + &lines.collect::<String>()
    }

    /// Made in `scratch` and moved, so that no kill leaves half a file or a stray one.
    pub fn write_results(&self, scratch: &Path, path: &Path) -> Result<()> {
        let write = || {
            let temp = scratch.join("results.tmp");
            let _ = std::fs::remove_file(&temp);
            crate::base::platform::create_new(&temp, false)?.write_all(self.table(usize::MAX).as_bytes())?;
            std::fs::rename(temp, path)
        };
        write().map_err(|error| Refusal::unwritable(path, error))
    }
}
