//! A sign of life on a terminal, for commands that print nothing until they are done.

use std::io::{self, IsTerminal};
use std::sync::LazyLock;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar};

/// A quicker run shows nothing.
pub const AFTER: Duration = Duration::from_millis(500);
const TICK: Duration = Duration::from_millis(100);

static SPINNERS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Takes the spinner off the terminal while `print` writes to it.
pub fn hidden<T>(print: impl FnOnce() -> T) -> T {
    SPINNERS.suspend(print)
}

/// Shows a spinner with `message` while `work` runs, and clears it before the result is printed.
pub fn during<T>(message: &'static str, work: impl FnOnce() -> T) -> T {
    if !io::stderr().is_terminal() {
        return work();
    }
    let (running, done) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            if done.recv_timeout(AFTER) != Err(RecvTimeoutError::Timeout) {
                return;
            }
            let spinner = SPINNERS.add(ProgressBar::new_spinner().with_message(message));
            while done.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                spinner.tick();
            }
            spinner.finish_and_clear();
        });
        let _running = running;
        work()
    })
}
