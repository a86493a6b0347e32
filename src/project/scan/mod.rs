//! Finds the source files and measures them on all cores.

mod generated;
mod list;
mod measure;
mod walk;

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};

use crate::syntax::facts::Metrics;
use crate::syntax::limits;
use crate::syntax::tables::Language;

pub use generated::is_generated;
pub use list::{Listed, Listing, is_vendored_path, list, listing};
pub use measure::measure;
pub use walk::{Found, SourceFile, find};

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    Generated,
    Vendored,
    Symlink,
    NotAFile,
    Unreadable,
    Binary,
    NotCode,
    TooLarge,
    TooDeep,
    TooSlow,
    ParserFailed,
}

#[derive(Debug, serde::Serialize, schemars::JsonSchema)]
pub struct Skipped {
    pub path: String,
    pub reason: Reason,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    /// Whether the user asked for this very file.
    #[serde(skip)]
    pub named: bool,
}

pub struct Measured {
    pub path: String,
    pub language: &'static Language,
    pub metrics: Metrics,
}

/// Both lists are sorted by path.
pub struct Scan {
    pub files: Vec<Measured>,
    pub skipped: Vec<Skipped>,
}

#[derive(Clone, Copy, Default)]
pub struct Options {
    /// Ignore no file, and take none for generated or vendored.
    pub all: bool,
    pub functions: bool,
    pub export_names: bool,
}

/// The threads that files are parsed on. They start when there is work for more than one.
pub struct Workers {
    count: usize,
    pool: OnceLock<Option<rayon::ThreadPool>>,
}

impl Workers {
    /// One for each core, unless `threads` says otherwise.
    pub fn new(threads: Option<usize>) -> Workers {
        let count = threads.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from));
        Workers { count, pool: OnceLock::new() }
    }

    pub fn count(&self) -> usize {
        self.count
    }

    /// For light work on many items. The results are in their order.
    pub fn map<I: Sync, T: Send>(&self, items: &[I], work: impl Fn(&I) -> T + Sync) -> Vec<T> {
        let size = 128.min(items.len() / 16 + 1);
        let batches: Vec<Mutex<Vec<T>>> = items.chunks(size).map(|_| Mutex::default()).collect();
        self.for_each_number(batches.len(), &|number, _| {
            let results = items[number * size..].iter().take(size).map(&work).collect();
            *batches[number].lock().unwrap_or_else(PoisonError::into_inner) = results;
        });
        let mut all = Vec::with_capacity(items.len());
        for batch in batches {
            all.append(&mut batch.into_inner().unwrap_or_else(PoisonError::into_inner));
        }
        all
    }

    /// Runs `aside`, which keeps to one thread, while `main` may use the others.
    pub fn join<A: Send, M>(&self, aside: impl FnOnce() -> A + Send, main: impl FnOnce() -> M) -> (A, M) {
        if self.count == 1 {
            return (aside(), main());
        }
        std::thread::scope(|scope| {
            let thread = scope.spawn(aside);
            let result = main();
            (thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), result)
        })
    }

    /// Applies `work` to each item, starting them strictly in order. The results come in no order.
    pub fn each<I: Sync, T: Send>(&self, items: &[I], work: impl Fn(&I, &mut Vec<u8>) -> Option<T> + Sync) -> Vec<T> {
        let results = Mutex::new(Vec::new());
        self.for_each_number(items.len(), &|number, buffer| {
            if let Some(result) = work(&items[number], buffer) {
                results.lock().unwrap_or_else(PoisonError::into_inner).push(result);
            }
        });
        results.into_inner().unwrap_or_else(PoisonError::into_inner)
    }

    /// `work` also gets a buffer of its thread's. This is not generic, so that the pool's code is compiled once.
    fn for_each_number(&self, count: usize, work: &(dyn Fn(usize, &mut Vec<u8>) + Sync)) {
        let next = AtomicUsize::new(0);
        let drain = || {
            let mut buffer = Vec::new();
            loop {
                let number = next.fetch_add(1, Ordering::Relaxed);
                if number >= count {
                    break;
                }
                work(number, &mut buffer);
            }
        };
        let start =
            || rayon::ThreadPoolBuilder::new().num_threads(self.count).stack_size(limits::THREAD_STACK).build().ok();
        // A worker does nested work by itself, as the others may be waiting for its result.
        if count > 1
            && rayon::current_thread_index().is_none()
            && let Some(pool) = self.pool.get_or_init(start)
        {
            pool.broadcast(|_| drain());
        } else {
            drain();
        }
    }
}
