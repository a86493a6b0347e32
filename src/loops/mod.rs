//! The unattended loops: state machines over the engine.

pub mod simplify;
