//! Which of the built-in proposer's findings a round takes: those that were named, or that the user says yes to.

use std::collections::{BTreeSet, HashSet};
use std::str::FromStr;

use serde_json::json;

use super::{MODE, Outcome, Run};
use crate::base::error::{Refusal, Result, listing};
use crate::propose::suggest::{Finding, Reason, Suggester};
use crate::store::ledger::session::{DECLINED, Entry};

#[derive(Clone)]
pub enum Selector {
    Id(String),
    Reason(Reason),
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum CommitBy {
    /// All that a round has kept
    Round,
    /// One reason at a time, such as unused files
    Kind,
    /// One finding at a time, each with a test run of its own
    Finding,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Answer {
    Yes,
    No,
    /// Yes to this and all further findings.
    All,
    /// Leave this and all further findings for another run.
    Quit,
}

/// Shows a finding's summary and diff.
pub type Ask = fn(&str, &str) -> Answer;

/// What the user has said in this run.
#[derive(Default)]
pub struct Answers {
    accepted: HashSet<String>,
    standing: Option<Answer>,
}

impl FromStr for Selector {
    type Err = String;

    fn from_str(text: &str) -> Result<Selector, String> {
        if text.len() == 16 && text.chars().all(|c| c.is_ascii_hexdigit()) {
            return Ok(Selector::Id(text.to_ascii_lowercase()));
        }
        let reason = serde_json::from_value(text.into());
        reason
            .map(Selector::Reason)
            .map_err(|error| format!("it is no id from `bridge suggest`, and no reason: {error}"))
    }
}

impl Selector {
    fn selects(&self, finding: &Finding) -> bool {
        match self {
            Selector::Id(id) => finding.id() == *id,
            Selector::Reason(reason) => finding.reason == *reason,
        }
    }
}

impl Run<'_> {
    /// Leaves the findings that the next round tries.
    pub(super) fn choose(&mut self, suggester: &Suggester, findings: &mut Vec<Finding>) -> Result<()> {
        self.choose_all(suggester, findings)?;
        self.options.commit_by.narrow(findings);
        Ok(())
    }

    /// Leaves the findings that this round or a later one may try.
    pub(super) fn choose_all(&mut self, suggester: &Suggester, findings: &mut Vec<Finding>) -> Result<()> {
        self.select(
            findings,
            &self.session.rounds.iter().flat_map(|it| it.rejected("id")).map(str::to_owned).collect(),
        );
        findings.retain(|finding| {
            // A rewrite can be proven or compared without the tests.
            (finding.is_dead() || finding.is_rewrite() || !self.dead_only)
                && !finding.paths().any(|path| self.unsaved.contains(path) || self.busy.contains(path))
                && !finding.names().iter().any(|name| self.committed_words.contains(*name))
        });
        if findings.iter().any(Finding::is_rewrite) {
            crate::propose::suggest::keep_apart_from(0, findings);
        }
        self.ask_about(suggester, findings)
    }

    /// Refuses an id of `--only` that none of `findings` has.
    pub(super) fn check_ids(&self, findings: &[Finding]) -> Result<()> {
        for selector in &self.options.only {
            if let Selector::Id(id) = selector
                && !findings.iter().any(|finding| selector.selects(finding))
            {
                let hint = "An id changes with its code and with the settings. Run `bridge suggest` again, with the same flags.";
                return Err(Refusal::usage(format!("no finding has the id {id}"), hint));
            }
        }
        Ok(())
    }

    /// Leaves the findings that `--only` selects. One that is named by its id is taken even if it was turned down before.
    pub(super) fn select(&mut self, findings: &mut Vec<Finding>, turned_down: &HashSet<String>) {
        let (only, mut untracked) = (&self.options.only, BTreeSet::new());
        findings.retain(|finding| {
            let is_named = only.iter().any(|it| matches!(it, Selector::Id(_)) && it.selects(finding));
            if let Some(path) = finding.paths().find(|path| !is_named && self.untracked.contains(*path)) {
                untracked.insert(path.to_owned());
                return false;
            }
            let is_fresh = || turned_down.is_empty() || !turned_down.contains(finding.id().as_str());
            (only.is_empty() || only.iter().any(|it| it.selects(finding)))
                && ((is_named && self.summary.rounds == 0) || is_fresh())
        });
        if !untracked.is_subset(&self.summary.untracked) {
            (self.notify)(&format!(
                "left alone, as git has never seen them: {}. To include one, `git add` it or name it with --surface",
                listing(&Vec::from_iter(&untracked))
            ));
            self.summary.untracked.append(&mut untracked);
        }
    }

    /// Leaves the findings that the user says yes to. A no goes into the ledger at once.
    pub(super) fn ask_about(&mut self, suggester: &Suggester, findings: &mut Vec<Finding>) -> Result<()> {
        let Some(ask) = self.options.ask else { return Ok(()) };
        for finding in std::mem::take(findings) {
            let id = finding.id();
            let answer = match self.answers.standing {
                _ if self.answers.accepted.contains(&id) => Answer::Yes,
                Some(standing) => standing,
                None => ask(&finding.summary, &suggester.diff(&finding)?),
            };
            crate::base::exec::interrupt::check()?;
            if matches!(answer, Answer::All | Answer::Quit) {
                self.answers.standing = Some(answer);
            }
            match answer {
                Answer::Yes | Answer::All => {
                    self.answers.accepted.insert(id);
                    findings.push(finding);
                }
                Answer::No => {
                    let mut entry =
                        Entry { outcome: Outcome::Refused.name(), mode: MODE.to_owned(), ..Entry::default() };
                    let declined = json!([{"id": id, "summary": finding.summary, "errorCode": DECLINED}]);
                    entry.more.insert("rejected".to_owned(), declined);
                    self.session.append(entry)?;
                }
                Answer::Quit => {}
            }
        }
        Ok(())
    }
}

impl CommitBy {
    /// Leaves the findings of one commit.
    pub(super) fn narrow(self, findings: &mut Vec<Finding>) {
        match self {
            CommitBy::Round => {}
            CommitBy::Kind => {
                let first = findings.iter().map(|finding| finding.reason).min();
                findings.retain(|finding| Some(finding.reason) == first);
            }
            CommitBy::Finding => findings.truncate(1),
        }
    }
}
