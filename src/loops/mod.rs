//! The unattended loops, which are state machines over the engine, and the agents that they drive.

pub mod agent;
pub mod arguments;
pub mod clean;
pub mod distill;
mod home;
pub mod optimize;
pub mod simplify;
pub mod talk;
