//! Finds the source files and measures them on all cores.

mod generated;
mod list;
mod walk;

use std::io::{self, Read};
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::analysis::{self, Metrics, Unmeasurable, limits};
use crate::error::{Code, Refusal, Result};
use crate::language::Language;
use crate::{platform, text};

pub use generated::is_generated;
pub use list::{Listed, list};
pub use walk::{Found, SourceFile, find};

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    Generated,
    Vendored,
    Symlink,
    NotAFile,
    Unreadable,
    Binary,
    TooLarge,
    TooDeep,
    TooSlow,
    ParserFailed,
}

#[derive(Debug, serde::Serialize)]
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

/// The threads that files are parsed on.
pub struct Workers(rayon::ThreadPool);

impl Workers {
    /// One for each core, unless `threads` says otherwise.
    pub fn new(threads: Option<usize>) -> Result<Workers> {
        let pool =
            rayon::ThreadPoolBuilder::new().num_threads(threads.unwrap_or(0)).stack_size(limits::THREAD_STACK).build();
        pool.map(Workers).map_err(|error| {
            Refusal::new(Code::Usage, format!("cannot start threads: {error}"), "Ask for fewer with --threads.")
        })
    }

    pub fn count(&self) -> usize {
        self.0.current_num_threads()
    }

    /// Applies `work` to each item, starting them strictly in order. The results come in no order.
    pub fn each<I: Sync, T: Send>(&self, items: &[I], work: impl Fn(&I, &mut Vec<u8>) -> Option<T> + Sync) -> Vec<T> {
        let next = AtomicUsize::new(0);
        let drain = |_: rayon::BroadcastContext| {
            let mut buffer = Vec::new();
            let mine = std::iter::from_fn(|| items.get(next.fetch_add(1, Ordering::Relaxed)));
            mine.filter_map(|item| work(item, &mut buffer)).collect::<Vec<_>>()
        };
        self.0.broadcast(drain).into_iter().flatten().collect()
    }
}

/// `progress` hears of each file when it is done.
pub fn measure(found: Found, options: Options, workers: &Workers, progress: impl Fn(&SourceFile) + Sync) -> Scan {
    let Found { mut files, mut skipped } = found;
    // Largest first, so that no thread is left alone with a big file at the end.
    files.sort_unstable_by_key(|file| std::cmp::Reverse(file.size));
    let results = workers.each(&files, |file, buffer| {
        let result = measure_file(file, options, buffer);
        progress(file);
        Some(result.map_err(|(reason, detail)| Skipped { path: file.path.clone(), reason, detail, named: file.named }))
    });
    let mut files = Vec::with_capacity(results.len());
    for result in results {
        match result {
            Ok(measured) => files.push(measured),
            Err(skip) => skipped.push(skip),
        }
    }
    files.sort_unstable_by(|a, b| a.path.cmp(&b.path));
    skipped.sort_by(|a, b| a.path.cmp(&b.path));
    skipped.dedup_by(|a, b| a.path == b.path);
    Scan { files, skipped }
}

fn measure_file(
    file: &SourceFile,
    options: Options,
    buffer: &mut Vec<u8>,
) -> Result<Measured, (Reason, Option<String>)> {
    let beyond = |limit: Unmeasurable| {
        let reason = match limit {
            Unmeasurable::TooLarge => Reason::TooLarge,
            Unmeasurable::Binary => Reason::Binary,
            Unmeasurable::TooDeep | Unmeasurable::Backtracks => Reason::TooDeep,
            Unmeasurable::TooSlow => Reason::TooSlow,
            Unmeasurable::ParserFailed => Reason::ParserFailed,
        };
        (reason, Some(limit.to_string()))
    };
    let filtered = !options.all && !file.named;
    if filtered && file.language.is_generated_path(&file.path) {
        return Err((Reason::Generated, None));
    }
    if file.size > limits::FILE_BYTES {
        return Err(beyond(Unmeasurable::TooLarge));
    }
    read(&file.location, limits::FILE_BYTES + 1, buffer)
        .map_err(|error| (Reason::Unreadable, Some(error.to_string())))?;
    if filtered
        && text::decode(buffer, false).is_some_and(|decoded| generated::is_generated(file.language, &decoded.text))
    {
        return Err((Reason::Generated, None));
    }
    let mut metrics = analysis::measure(&file.path, file.language, buffer).map_err(beyond)?;
    if !options.functions {
        metrics.functions = Vec::new();
    }
    if !options.export_names {
        metrics.export_names = Vec::new();
    }
    Ok(Measured { path: file.path.clone(), language: file.language, metrics })
}

/// Replaces `buffer` with the file's first `limit` bytes.
pub fn read(path: &Path, limit: u64, buffer: &mut Vec<u8>) -> io::Result<()> {
    buffer.clear();
    platform::open_to_read(path)?.take(limit).read_to_end(buffer).map(drop)
}
