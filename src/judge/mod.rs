//! What can be said of a change before the tests give their verdict: gates, proofs, comparisons and reach.

pub mod behaviour;
pub mod gate;
pub mod leftovers;
pub mod pieces;
pub mod proof;
pub mod reach;
pub mod revision;
