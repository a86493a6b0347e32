//! Drives the real executable, on real git repositories, with real test runners.

mod agents;
mod cache;
mod cases;
mod children;
mod clean;
mod distill;
mod edits;
mod equivalence;
mod faults;
mod formats;
mod identity;
mod measure;
mod optimize;
mod page;
mod project;
mod proposals;
mod rank;
mod reach;
mod runners;
mod scope;
mod settings;
mod simplify;
mod transactions;
mod undo;
mod verify;
