//! Measures each file, unless the cache knows its stamp or its contents.

use super::{Found, Measured, Options, Reason, Scan, Skipped, SourceFile, Workers, generated};
use crate::base::cache::{self, Entries, Key, Log};
use crate::base::platform::{self, read_start};
use crate::base::root::Root;
use crate::base::text;
use crate::syntax::analysis;
use crate::syntax::facts::Metrics;
use crate::syntax::limits::{self, Unmeasurable};

/// So few files, with so little code, are parsed sooner than the cache is read; by tree-sitter, than a large one.
const UNCACHED_FILES: usize = 4;
const UNCACHED_BYTES: u64 = 64 << 10;
const SMALL_LOG_BYTES: u64 = 512 << 10;

/// Why a file is not measured.
type Skip = (Reason, Option<String>);

struct Measurer {
    options: Options,
    log: Log,
    began: i64,
}

/// `progress` hears of each file when it is done.
pub fn measure(
    root: &Root,
    found: Found,
    options: Options,
    workers: &Workers,
    progress: impl Fn(&SourceFile) + Sync,
) -> Scan {
    let Found { mut files, mut skipped } = found;
    let is_small =
        files.len() <= UNCACHED_FILES && files.iter().map(|file| file.stamp.size).sum::<u64>() <= UNCACHED_BYTES;
    let log = match is_small {
        true if files.iter().all(|file| crate::syntax::analysis::front_end(file.language).is_quick()) => Log::default(),
        true => Log::open_within(root, "metrics", SMALL_LOG_BYTES),
        false => Log::open(root, "metrics"),
    };
    let measurer = Measurer { options, log, began: platform::now() };
    // Largest first, so that no thread is left alone with a big file at the end.
    files.sort_unstable_by_key(|file| std::cmp::Reverse(file.stamp.size));
    let results = workers.each(&files, |file, buffer| {
        let mut entries = Entries::default();
        let result = match measurer.measure(file, buffer, &mut entries) {
            Ok(metrics) => Ok(Measured { path: file.path.clone(), language: file.language, metrics }),
            Err((reason, detail)) => Err(Skipped { path: file.path.clone(), reason, detail, named: file.named }),
        };
        progress(file);
        Some((result, entries))
    });
    let mut files = Vec::with_capacity(results.len());
    measurer.log.save(results.into_iter().map(|(result, entries)| {
        match result {
            Ok(measured) => files.push(measured),
            Err(skip) => skipped.push(skip),
        }
        entries
    }));
    files.sort_unstable_by(|a, b| a.path.cmp(&b.path));
    skipped.sort_by(|a, b| a.path.cmp(&b.path));
    skipped.dedup_by(|a, b| a.path == b.path);
    Scan { files, skipped }
}

fn beyond(limit: Unmeasurable) -> Skip {
    let reason = match limit {
        Unmeasurable::TooLarge | Unmeasurable::TooManyTokens => Reason::TooLarge,
        Unmeasurable::Binary => Reason::Binary,
        Unmeasurable::Xml => Reason::NotCode,
        Unmeasurable::TooDeep | Unmeasurable::Backtracks => Reason::TooDeep,
        Unmeasurable::TooSlow | Unmeasurable::TooBroken => Reason::TooSlow,
        Unmeasurable::ParserFailed => Reason::ParserFailed,
    };
    (reason, Some(limit.to_string()))
}

/// The lists have records of their own, so that a run that does not show them does not pay for them.
fn lists_key(content: Key) -> Key {
    !content
}

impl Measurer {
    fn recall(&self, content: Key) -> Option<Metrics> {
        let mut metrics: Metrics = self.log.get(content)?;
        if self.options.functions || self.options.export_names {
            (metrics.functions, metrics.export_names) = self.log.get(lists_key(content))?;
        }
        Some(metrics)
    }

    fn measure(&self, file: &SourceFile, buffer: &mut Vec<u8>, entries: &mut Entries) -> Result<Metrics, Skip> {
        let mut metrics = self.find(file, buffer, entries)?;
        if !self.options.functions {
            metrics.functions = Vec::new();
        }
        if !self.options.export_names {
            metrics.export_names = Vec::new();
        }
        Ok(metrics)
    }

    fn find(&self, file: &SourceFile, buffer: &mut Vec<u8>, entries: &mut Entries) -> Result<Metrics, Skip> {
        let (filtered, generated) = (!self.options.all && !file.named, Err((Reason::Generated, None)));
        if filtered && file.language.is_generated_path(&file.path) {
            return generated;
        } else if file.stamp.size > limits::FILE_BYTES {
            return Err(beyond(Unmeasurable::TooLarge));
        }
        let it = file.stamp;
        let numbers = [it.size, it.inode, it.modified as u64, it.changed as u64].map(u64::to_le_bytes);
        let stamp = cache::key(&[file.location.as_os_str().as_encoded_bytes(), numbers.as_flattened()]);
        let known = self.log.get::<(Key, bool)>(stamp);
        match known.map(|(content, is_generated)| (filtered && is_generated, self.recall(content))) {
            Some((true, _)) => return generated,
            Some((_, Some(metrics))) => return Ok(metrics),
            _ => {}
        }
        read_start(&file.location, limits::FILE_BYTES + 1, buffer)
            .map_err(|error| (Reason::Unreadable, Some(error.to_string())))?;
        let is_generated =
            text::decode(buffer, false).is_some_and(|it| generated::is_generated(file.language, &it.text));
        let content = cache::content_key(&file.path, file.language.name(), buffer);
        // As in git's index: a file that was written just now could be written again and keep its stamp.
        if self.log.is_on() && known.is_none() && file.stamp.is_settled(self.began) {
            entries.add(stamp, &(content, is_generated));
        }
        if filtered && is_generated {
            return generated;
        } else if let Some(metrics) = self.recall(content) {
            return Ok(metrics);
        }
        let mut metrics = analysis::measure(&file.path, file.language, buffer).map_err(beyond)?;
        if self.options.functions || self.options.export_names {
            analysis::add_cognitive(&file.path, file.language, buffer, &mut metrics.functions);
        }
        if self.log.is_on() {
            entries.add(content, &metrics);
        }
        if self.log.is_on() && (self.options.functions || self.options.export_names) {
            entries.add(lists_key(content), &(&metrics.functions, &metrics.export_names));
        }
        Ok(metrics)
    }
}
