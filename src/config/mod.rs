//! Where the project is, and how it wants to be checked.

pub mod detect;
mod overnight;
mod path_set;
mod root;
mod settings;

pub use path_set::{PathSet, split_list};
pub use root::{IGNORE_FILES, Root, common_dir, normalise};
pub use settings::{BridgeToml, SETTINGS_FILES, Settings, all_of};
