//! How the project wants to be checked.

mod overnight;
mod path_set;
mod settings;

pub use path_set::{PathSet, split_list};
pub use settings::{BridgeToml, Flags, SETTINGS_FILES, Settings, Simpler, all_of};
