//! One cleaning: archive, clean, measure, cut, check, and replace the history. Nothing goes that is not archived.

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::Duration;

use super::state::{Cleaning, Pending};
use super::{NEXT, Run, STRIKES, snapshot};
use crate::base::error::{Code, Refusal, Result, counted, excerpt, listing};
use crate::base::exec::interrupt;
use crate::base::template::fill;
use crate::loops::agent::{Conversation, Powers};
use crate::loops::talk::plain;
use crate::project::commands::{self, Extent};
use crate::store::repository::{self, Hooks};

const SYSTEM: &str = include_str!("../../../prompts/distill/cleaner.md");
const REQUEST: &str = include_str!("../../../prompts/distill/cleaner-request.md");
const REPAIR: &str = include_str!("../../../prompts/distill/repair.md");
const CHECK_LIMIT: Duration = Duration::from_secs(3600);
/// How many paths of each kind a record lists.
const LISTED: usize = 1000;

impl Run<'_> {
    /// A cleaning that cannot be finished is put back.
    pub(super) fn clean(&mut self) -> Result<()> {
        let (git, snapshot) = (&self.copy.git, self.store.take(&self.copy.root.path)?);
        let reason = format!("before the cleaning after turn {}", self.state.turns);
        let before = self.archives.add(&self.store, git, &snapshot, &reason)?;
        (self.notify)(&format!("cleaning; the workspace and its history are in archive {}", before.number));
        let mut record = Cleaning { after_turn: self.state.turns, archive: before.number, ..Cleaning::default() };
        let mut pending = Pending { before, head: git.head()?, epoch: None };
        self.state.pending = Some(pending.clone());
        self.save()?;
        match self.distil(&pending, &mut record) {
            Ok(Some((commit, old))) => {
                pending.epoch = Some((commit, old, record));
                self.state.pending = Some(pending);
                self.save()?;
                self.settle()
            }
            Ok(None) => {
                self.settle()?;
                self.record(record)
            }
            Err(refusal) => {
                self.settle()?;
                Err(refusal)
            }
        }
    }

    fn record(&mut self, record: Cleaning) -> Result<()> {
        let what = match (record.epoch, &record.undone) {
            (Some(epoch), _) => format!(
                "epoch {epoch}: bridge cut {} and reverted {}",
                counted(record.strays_cut.len(), "stray"),
                counted(record.reverted.len(), "file")
            ),
            (_, cause) => format!("the cleaning was undone: {}", cause.as_deref().unwrap_or_default()),
        };
        (self.notify)(&what);
        if record.too_many_comments {
            (self.notify)(&format!(
                "the work has gained {} comment lines, and should have {} at most",
                record.comment_lines, self.parameters.comment_lines
            ));
        }
        self.state.cleaned_at = self.state.turns;
        self.state.pending = None;
        self.state.cleanings.push(record);
        self.save()
    }

    /// Finishes the pending cleaning if it has passed, and puts it back if not.
    pub(super) fn settle(&mut self) -> Result<()> {
        let Some(pending) = self.state.pending.clone() else { return Ok(()) };
        let git = &self.copy.git;
        let head = git.head()?;
        if let Some((commit, _, record)) = pending.epoch {
            self.move_branch(&commit)?;
            self.state.tree = git.tree_of(&commit)?;
            return self.record(record);
        }
        let (now, before) = (self.store.take(&self.copy.root.path)?, self.store.load(&pending.before.commit)?);
        if now != before || head != pending.head {
            let number = pending.before.number;
            let later = self.archives.extend(&self.store, git, &pending.before, &now)?;
            (self.notify)(&format!(
                "putting the cleaning back; `bridge distill restore {number} --later {later}` has what is there now"
            ));
            self.store.restore(&self.copy.root.path, &now, &before)?;
        }
        self.move_branch(&pending.head)?;
        self.state.pending = None;
        self.save()
    }

    /// The cleaner's first turn, and its repairs.
    fn run_cleaner(&mut self, origin: &snapshot::Snapshot, record: &mut Cleaning) -> Result<()> {
        let parameters = self.parameters;
        let cleaner = parameters.cleaner.with_command(|command| self.copy.dir.translate(command));
        let mut conversation = Conversation::new(&cleaner, SYSTEM, Powers::Run);
        let (mut turns, mut failures, own_comments) = (0, 0, self.own_comment_lines(origin).to_string());
        loop {
            let now = self.store.take(&self.copy.root.path)?;
            let complaints = self.complaints(&self.assess(origin, &now));
            if turns > 0 && (complaints.is_empty() || turns > parameters.repairs) {
                record.repairs = turns - 1;
                return Ok(());
            }
            let (next, comments) = (parameters.next_lines.to_string(), parameters.comment_lines.to_string());
            let values = [
                ("problems", if complaints.is_empty() { "None.\n" } else { &complaints }),
                ("next_lines", &next),
                ("comment_lines", &comments),
                ("own_comment_lines", &own_comments),
            ];
            let prompt = if turns == 0 { self.prompt(REQUEST, &values) } else { fill(REPAIR, &values) };
            match self.converse(&mut conversation, "cleaner", &prompt) {
                Err(refusal)
                    if refusal.code == Code::AgentFailed && failures + 1 < STRIKES && self.spent().is_none() =>
                {
                    (self.notify)(&format!("the cleaner's turn failed, and is taken again: {}", refusal.message));
                    failures += 1;
                }
                Err(refusal) => return Err(refusal),
                Ok(_) => {
                    turns += 1;
                    failures = 0;
                }
            }
        }
    }

    /// Says why `tree` does not pass `check_command`. If that rewrites files, as a formatter does, it runs again on
    /// the result, which becomes `tree`: only what has passed as it is may be committed.
    fn run_check(&self, tree: &mut String) -> Result<Option<String>> {
        let Some(command) = &self.parameters.check_command else { return Ok(None) };
        let git = &self.copy.git;
        let files: HashSet<_> = git.call(&["ls-tree", "-r", "-z", "--name-only", tree]).paths()?.into_iter().collect();
        let origin = self.store.load(&self.state.origin)?;
        let env = [("PYTHONDONTWRITEBYTECODE", "1".to_owned())];
        let script = commands::script(&self.copy.dir.translate(command), &self.copy.root.path, Extent::Whole);
        for _ in 0..2 {
            let outcome = self.copy.dir.run_script(&script, self.time_left(CHECK_LIMIT), &env)?;
            interrupt::check()?;
            if !outcome.passed() {
                return Ok(Some(commands::describe(&outcome)));
            }
            let after = repository::tree_from_disk(git, tree, |path| {
                files.contains(path)
                    && self.is_work(path)
                    && !self.is_oversized(path)
                    && !self.is_link_as_copied(path, &origin)
            })?;
            if after == *tree {
                return Ok(None);
            }
            *tree = after;
        }
        Ok(Some("rewrites the work each time it runs".to_owned()))
    }

    /// The commit of the new epoch, and the one that it replaces; `None` if the check fails.
    fn distil(&mut self, pending: &Pending, record: &mut Cleaning) -> Result<Option<(String, String)>> {
        let origin = self.store.load(&self.state.origin)?;
        self.run_cleaner(&origin, record)?;
        let (git, root) = (&self.copy.git, &self.copy.root.path);
        let (head, now) = (git.head()?, self.store.take(root)?);
        self.archives.extend(&self.store, git, &pending.before, &now)?;
        let found = self.assess(&origin, &now);
        let listed = |paths: &[PathBuf]| self.root().all_shown(&paths[..paths.len().min(LISTED)]);
        record.strays_cut = listed(&found.strays);
        record.reverted = listed(&found.edited);
        if !found.edited.is_empty() {
            (self.notify)(&format!(
                "reverting {}; `bridge distill restore {} --later` has the edits",
                listing(&record.reverted),
                record.archive
            ));
        }
        self.store.restore(root, &now, &found.tidy)?;
        if let Some(text) = found.next.filter(|text| text.lines().count() > self.parameters.next_lines) {
            let kept: String = text.split_inclusive('\n').take(self.parameters.next_lines).collect();
            // Not through a hard link.
            std::fs::remove_file(root.join(NEXT))
                .and_then(|()| std::fs::write(root.join(NEXT), kept))
                .map_err(|error| Refusal::unwritable(&root.join(NEXT), error))?;
            record.next_cut = true;
        }
        // Before the check, whose litter is not work.
        let (mut tree, oversized) = self.work_tree()?;
        if let Some(objection) = self.run_check(&mut tree)? {
            self.check_budget()?;
            record.undone = Some(excerpt(&plain(&format!("check_command {objection}")), 1000));
            record.strays_cut.clear();
            record.reverted.clear();
            record.next_cut = false;
            return Ok(None);
        }
        if git.head()? != head {
            record.undone = Some("check_command made a commit".to_owned());
            return Ok(None);
        }
        let committed = git.call(&["ls-tree", "-r", "-z", "--name-only", &tree]).paths()?;
        record.comment_lines = self.comment_lines(&committed, &self.store.load(&self.state.origin)?);
        record.too_many_comments = record.comment_lines > self.parameters.comment_lines;
        record.oversized = oversized;
        let epoch = self.state.epochs() + 1;
        record.epoch = Some(epoch);
        let message = format!(
            "epoch {epoch}: distilled tree\n\nThe history before this is in archive {}: see `bridge distill history`.",
            record.archive
        );
        Ok(Some((self.committer().prepare(&tree, "", &message, Hooks::None)?, head)))
    }
}
