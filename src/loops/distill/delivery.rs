//! Brings the work from the agents' copy to the user's checkout and branch, if that takes nothing from the user.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use super::copy::WorkingCopy;
use super::snapshot::{Entry, Snapshot};
use super::state::Departure;
use super::{Run, start};
use crate::base::error::{Code, Refusal, Result, listing};
use crate::loops::talk::short;
use crate::store::scratch::is_cache;

impl Run<'_> {
    /// Finishes a delivery that was cut off, and sets out again from its result.
    pub(super) fn finish_delivery(&mut self) -> Result<()> {
        if self.state.departure.as_ref().is_some_and(|it| it.is_returning) {
            self.deliver()?;
            self.copy = start::depart(self.home, &self.archives, &mut self.store, &mut self.state, self.notify)?;
        }
        self.save()
    }

    fn note_returning(&mut self, departure: &Departure, is_returning: bool) -> Result<()> {
        self.state.departure = Some(Departure { is_returning, ..departure.clone() });
        self.save()
    }

    /// Each step can be done twice.
    pub(super) fn deliver(&mut self) -> Result<()> {
        let Some(departure) = self.state.departure.clone() else { return Ok(()) };
        let (checkout, head) = (&self.home.checkout, self.copy.git.head()?);
        checkout.fetch_from(&self.copy.git)?;
        let (origin, made) = (self.store.load(&self.state.origin)?, self.store.take(&self.copy.root.path)?);
        let present = self.store.take(&checkout.root.path)?;
        let merged = self
            .check_branch_is_free(&departure, &head)
            .and_then(|()| self.merge(&self.store.load(&departure.files)?, &present, &origin, &made));
        let merged = match merged {
            Ok(merged) => merged,
            Err(refusal) => {
                self.note_returning(&departure, false)?;
                return Err(self.leave_on_branch(&head, &refusal.message)?);
            }
        };
        let rest = self.assess(&origin, &made);
        if !rest.strays.is_empty() || !rest.edited.is_empty() {
            let archived = self.archives.add(&self.store, &self.copy.git, &made, "the end of a run")?;
            (self.notify)(&format!("what the agents did outside the work paths is in archive {}", archived.number));
        }
        self.note_returning(&departure, true)?;
        self.store.restore(&checkout.root.path, &present, &merged)?;
        if self.home.git.head()? != head {
            checkout.move_branch(&self.state.branch, &departure.head, &head)?;
        }
        self.state.departure = None;
        self.save()?;
        WorkingCopy::remove(&self.archives)
    }

    fn check_branch_is_free(&self, departure: &Departure, new: &str) -> Result<()> {
        let git = &self.home.git;
        let moved = |how: &str| Err(Refusal::new(Code::CheckoutChanged, how, ""));
        if git.branch().as_ref() != Some(&self.state.branch) {
            return moved("HEAD has left the run's branch");
        }
        let head = git.head()?;
        if head != departure.head && head != new {
            return moved("HEAD has moved");
        }
        self.home.checkout.check_can_move(&head, new)
    }

    /// The checkout, which went from `start` to `present`, with what the agents did from `origin` to `made`.
    fn merge(&self, start: &Snapshot, present: &Snapshot, origin: &Snapshot, made: &Snapshot) -> Result<Snapshot> {
        let is_folder = |entry: Option<&Entry>| matches!(entry, Some(Entry::Folder { .. }));
        let paths: BTreeSet<_> = origin.keys().chain(made.keys()).collect();
        let (mut merged, mut conflicts) = (present.clone(), Vec::new());
        let tracked = [self.copy.git.index()?, self.home.git.index()?].concat();
        let tracked: HashSet<_> = tracked.iter().flat_map(|entry| entry.path.ancestors()).collect();
        for path in paths {
            if origin.get(path) == made.get(path) || !self.is_delivered(path, origin, &tracked) {
                continue;
            }
            let is_untouched = [start, origin, made].iter().any(|known| known.get(path) == present.get(path));
            let is_folder_in_both = is_folder(present.get(path)) && is_folder(made.get(path));
            if !is_untouched && !is_folder_in_both {
                conflicts.push(path.clone());
            }
            let Some(entry) = made.get(path) else {
                merged.remove(path);
                continue;
            };
            merged.insert(path.clone(), *entry);
            for (folder, entry) in path.ancestors().skip(1).filter_map(|it| made.get_key_value(it)) {
                if !is_folder(Some(merged.entry(folder.clone()).or_insert(*entry))) {
                    conflicts.push(folder.clone());
                }
            }
        }
        if conflicts.is_empty() {
            return Ok(merged);
        }
        let message = format!("you and the agents both changed {}", listing(&self.root().all_shown(&conflicts)));
        Err(Refusal::new(Code::CheckoutChanged, message, ""))
    }

    /// Caches name the copy's paths, and the copy of an inner repository only borrows the user's objects.
    fn is_delivered(&self, path: &Path, origin: &Snapshot, tracked: &HashSet<&Path>) -> bool {
        let stays = |folder: &Path| {
            let is_stand_in = folder.ends_with(".git") && origin.contains_key(folder);
            is_stand_in || (!tracked.contains(folder) && is_cache(&self.root().path.join(folder)))
        };
        self.is_work(path) && !path.ancestors().any(stays)
    }

    /// Returns what to tell the user.
    fn leave_on_branch(&self, commit: &str, cause: &str) -> Result<Refusal> {
        let name = format!("bridge/distill-{}", short(commit));
        self.home.checkout.keep_as_branch(&name, commit)?;
        Ok(Refusal::new(
            Code::CheckoutChanged,
            format!("{cause}, so the work is on the branch {name}, and your checkout is as you left it"),
            "Take what you want from that branch. --resume goes on from it, in the agents' copy.",
        ))
    }
}
