//! How the project wants to be checked.

pub mod coverage;
mod overnight;
mod path_set;
mod settings;

pub use path_set::{PathSet, split_list};
pub use settings::{BridgeToml, Flags, LIBRARY_DOUBT, SETTINGS_FILES, Settings, Simpler, all_of, write_dismissal};
