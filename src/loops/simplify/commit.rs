//! `--commit`: one commit for each kept round, with nothing of the user's in it.

use std::collections::HashSet;
use std::path::PathBuf;

use serde_json::Value;

use super::Run;
use crate::base::error::{Code, Refusal, Result, listing};
use crate::loops::talk::plain;
use crate::store::ledger::session::Entry;
use crate::store::repository::{Checkout, Hooks};

pub fn subject(entry: &Entry) -> String {
    match &entry.files_touched[..] {
        _ if let Some(subject) = entry.more.get("subject").and_then(Value::as_str) => plain(subject),
        [one] => format!("Simplify {}", plain(one)),
        files => format!("Simplify {} files", files.len()),
    }
}

pub fn message(entry: &Entry) -> String {
    let removed = entry.more.get("removed").and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str);
    let mut lines: Vec<_> = removed.take(200).map(|line| format!("- {}", plain(line))).collect();
    if lines.is_empty() {
        lines.push(format!("- {}", plain(&entry.proposal_summary)));
    }
    format!("{}\n\n{}", subject(entry), lines.join("\n"))
}

fn words(bytes: &[u8]) -> HashSet<String> {
    let text = crate::base::text::decode_plain(bytes).unwrap_or_default();
    text.split(|c: char| !c.is_alphanumeric() && !matches!(c, '_' | '$')).map(str::to_owned).collect()
}

/// The words that HEAD has in `paths`, and that the user's edits have taken out.
fn words_only_in_head(checkout: &Checkout, paths: &[PathBuf]) -> Result<HashSet<String>> {
    let git = checkout.git()?;
    let entries = if paths.is_empty() { Vec::new() } else { git.entries_at("HEAD", paths)? };
    let mut lost = HashSet::new();
    for (entry, committed) in entries.iter().zip(git.read(&entries)?) {
        let now = std::fs::read(git.top().join(&entry.path)).unwrap_or_default();
        lost.extend(&words(&committed.unwrap_or_default()) - &words(&now));
    }
    Ok(lost)
}

impl Run<'_> {
    /// Refuses a repository that cannot take a commit, and makes the one that a killed run has left open.
    pub(super) fn begin_committing(&mut self, checkout: &Checkout) -> Result<()> {
        if let Err(refusal) = checkout.git().and_then(|git| git.head().and(git.check_identity())) {
            let hint = "--commit needs a git repository with a commit, and user.name and user.email set.";
            return Err(Refusal::usage(refusal.message, hint));
        }
        checkout.check_can_commit()?;
        if let Some((tree, message)) = checkout.pending()? {
            let files = self.root.all_shown(&checkout.git()?.differences("HEAD", &tree)?);
            (self.notify)(&format!("committing what an interrupted run has kept in {}", listing(&files)));
            self.commit(checkout, &tree, &message)?;
        }
        Ok(())
    }

    pub(super) fn note_unsaved_work(&mut self, checkout: &Checkout) -> Result<()> {
        let paths = checkout.unsaved()?;
        self.committed_words = words_only_in_head(checkout, &paths)?;
        self.unsaved = self.root.all_shown(&paths).into_iter().collect();
        Ok(())
    }

    /// Commits `tree`, whose files are in the work tree, and returns the commit's id.
    pub(super) fn commit(&mut self, checkout: &Checkout, tree: &str, message: &str) -> Result<String> {
        let limit = self.job.tester.limit;
        let committed = checkout
            .prepare_commit(tree, message, Hooks::All, limit)
            .and_then(|commit| checkout.advance(&commit, Hooks::All, limit).map(|()| commit));
        match committed {
            Ok(commit) => {
                self.summary.commits.push(commit.clone());
                checkout.clear_pending().map(|()| commit)
            }
            Err(refusal) if refusal.code == Code::Interrupted => Err(refusal),
            Err(refusal) => {
                checkout.clear_pending()?;
                let hint = format!("What was kept is in the work tree, and in no commit. {}", refusal.hint);
                Err(Refusal { hint, ..refusal })
            }
        }
    }
}
