//! Where a run stands. Each step is recorded before what it leads to is done.

use serde::{Deserialize, Serialize};

use super::archive::Archived;
use crate::loops::agent::Usage;
use crate::loops::arguments::Arguments;

pub const VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct State {
    pub version: u64,
    pub arguments: Arguments,
    pub branch: String,
    /// The snapshot of the agents' copy when it was made.
    pub origin: String,
    /// The tree of the last commit that bridge made, or of the user's before that.
    pub tree: String,
    pub turns: u32,
    /// The number of turns at the last cleaning.
    pub cleaned_at: u32,
    pub cleanings: Vec<Cleaning>,
    pub pending: Option<Pending>,
    /// `None` once the work is in the user's checkout.
    #[serde(default)]
    pub departure: Option<Departure>,
    pub usage: Usage,
}

/// The user's checkout when it was copied.
#[derive(Clone, Serialize, Deserialize)]
pub struct Departure {
    pub head: String,
    /// A snapshot.
    pub files: String,
    /// Whether some of the work may have reached the checkout.
    pub is_returning: bool,
}

/// A cleaning that has begun.
#[derive(Clone, Serialize, Deserialize)]
pub struct Pending {
    pub before: Archived,
    pub head: String,
    /// Once it has passed: the commit that is to replace the history, the one that it replaces, and the record.
    pub epoch: Option<(String, String, Cleaning)>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Cleaning {
    pub after_turn: u32,
    pub archive: u32,
    /// `None` if it was undone.
    pub epoch: Option<u32>,
    pub undone: Option<String>,
    pub repairs: u32,
    /// What bridge had to do itself.
    pub strays_cut: Vec<String>,
    pub reverted: Vec<String>,
    pub next_cut: bool,
    pub comment_lines: usize,
    pub too_many_comments: bool,
    pub oversized: Vec<String>,
}

impl State {
    pub fn epochs(&self) -> u32 {
        self.cleanings.iter().filter(|it| it.epoch.is_some()).count() as u32
    }
}
