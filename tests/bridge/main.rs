//! Drives the real executable, on real git repositories, with real test runners.

mod agents;
mod cases;
mod children;
mod edits;
mod faults;
mod formats;
mod identity;
mod measure;
mod project;
mod proposals;
mod reach;
mod runners;
mod scope;
mod settings;
mod simplify;
mod transactions;
mod undo;
mod verify;
