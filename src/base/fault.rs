//! Fault injection for the tests, in debug builds only.
//!
//! `BRIDGE_FAULT=crash:N` ends the process before its Nth step (a write, by us or by git), `fail:N` fails that step, and
//! `fail-from:N` fails it and all after it.

use std::io;

#[cfg(debug_assertions)]
pub fn step(name: &str) -> io::Result<()> {
    use std::sync::atomic::{AtomicUsize, Ordering};
    static STEPS: AtomicUsize = AtomicUsize::new(0);
    let Ok(setting) = std::env::var("BRIDGE_FAULT") else { return Ok(()) };
    let step = STEPS.fetch_add(1, Ordering::Relaxed) + 1;
    let (kind, at) = setting
        .split_once(':')
        .and_then(|(kind, at)| Some((kind, at.parse::<usize>().ok()?)))
        .expect("BRIDGE_FAULT is KIND:N");
    if step < at || (step > at && kind != "fail-from") {
        return Ok(());
    }
    eprintln!("injected fault at {name}");
    if kind == "crash" {
        std::process::exit(137);
    }
    Err(io::Error::new(io::ErrorKind::StorageFull, "no space left on device"))
}

#[cfg(not(debug_assertions))]
pub fn step(_: &str) -> io::Result<()> {
    Ok(())
}
