//! What a project consists of: its settings, files, manifests and commands, and what its imports mean.

pub mod commands;
pub mod config;
pub mod imports;
pub mod packages;
pub mod packaging;
pub mod scan;
