//! Where the project is, and how it wants to be checked.

mod overnight;
mod path_set;
mod root;
mod settings;

pub use path_set::{PathSet, split_list};
pub use root::{Flags, IGNORE_FILES, Root, common_dir, git_dir, is_linked_worktree, normalise};
pub use settings::{BridgeToml, SETTINGS_FILES, Settings, Simpler, all_of};
