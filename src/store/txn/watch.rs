//! Notices a file that is replaced and put back while the tests run, as by `git stash` and `git stash pop`.

use std::fs;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use crate::base::platform::{self, Stamp};
use crate::store::change::FileChange;

const POLL: Duration = Duration::from_millis(5);

struct Watched<'a> {
    file: &'a FileChange,
    /// When it last held the change.
    stamp: Option<Stamp>,
    /// A formatter that writes the same bytes again empties the file for a moment, so one look is not enough.
    was_different: bool,
}

fn stamp(file: &FileChange) -> Option<Stamp> {
    fs::symlink_metadata(&file.real).ok().map(|it| platform::stamp(&it))
}

impl Watched<'_> {
    fn is_replaced(&mut self) -> bool {
        let now = stamp(self.file);
        if now == self.stamp && !self.was_different {
            return false;
        }
        if now.zip(self.stamp).is_some_and(|(now, then)| now.inode != then.inode) {
            return true;
        }
        let is_different = fs::read(&self.file.real).ok() != self.file.after;
        if !is_different {
            self.stamp = now;
        }
        std::mem::replace(&mut self.was_different, is_different) && is_different
    }
}

/// Does `work`, and returns with its result a file that did not hold its new content all the while.
pub fn watching<'a, T>(files: &[&'a FileChange], work: impl FnOnce() -> T) -> (T, Option<&'a FileChange>) {
    let mut watched: Vec<_> =
        files.iter().map(|file| Watched { file, stamp: stamp(file), was_different: false }).collect();
    let (working, ended) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        let watcher = scope.spawn(move || {
            let mut pause = POLL;
            loop {
                let is_last = ended.recv_timeout(pause) != Err(RecvTimeoutError::Timeout);
                let began = Instant::now();
                let replaced = watched.iter_mut().find_map(|it| it.is_replaced().then_some(it.file));
                if replaced.is_some() || is_last {
                    return replaced;
                }
                // Many files must not take the tests' processor.
                pause = POLL.max(began.elapsed() * 20);
            }
        });
        let result = work();
        drop(working);
        (result, watcher.join().expect("watching does not panic"))
    })
}
