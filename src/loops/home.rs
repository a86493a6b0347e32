//! What a long-running loop holds while it runs.

use crate::base::error::{Refusal, Result, listing};
use crate::base::git::Git;
use crate::base::notify::Notify;
use crate::base::root::Root;
use crate::engine;
use crate::store::ledger::Folder;
use crate::store::repository::Checkout;

/// A loop's hold on the checkout, and its state in `.bridge/`.
pub(super) struct Home {
    pub checkout: Checkout,
    pub git: Git,
    pub folder: Folder,
}

impl Home {
    pub(super) const STATE: &str = "state.json";

    pub(super) fn open(root: &Root, name: &str, notify: Notify) -> Result<Home> {
        let git = Git::of(root)?;
        let checkout = Checkout::lock(root, false)?;
        if let Err(mut refusal) = engine::settle(&checkout, false, notify) {
            let saved: Vec<_> = refusal.rollback_errors.iter().filter_map(|it| it.saved_at.as_ref()).collect();
            if !saved.is_empty() {
                refusal.hint += &format!(" The old versions are in {}.", listing(&saved));
            }
            return Err(refusal);
        }
        checkout.share_with_commands()?;
        git.settle();
        // The state holds commands, so it must not come with a clone.
        if git.tracks(&root.in_git(".bridge").join(name))? {
            return Err(Refusal::usage(
                format!("git tracks .bridge/{name}"),
                format!("Remove it with `git rm -r .bridge/{name}`."),
            ));
        }
        git.check_identity()?;
        git.exclude(".bridge/")?;
        Ok(Home { checkout, git, folder: Folder::of(root).inner(name) })
    }
}
