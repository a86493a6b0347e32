//! What bridge records in `.bridge/`.

mod folder;
pub mod session;

pub use folder::Folder;
