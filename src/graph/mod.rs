//! What relates files to each other: who uses what, and what is repeated.

pub mod duplicates;
pub mod index;
pub mod surveys;
