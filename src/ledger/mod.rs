//! What bridge records in `.bridge/`.

mod folder;

pub use folder::Folder;
