//! The journals of kept transactions, in `history/` as `<sequence>-<run>`.

use std::fs;
use std::io;

use super::journal::Journal;
use super::{Store, disk};

/// The history is cut to both limits, but never into the latest run.
const ENTRIES: usize = 100;
const BYTES: u64 = 256 << 20;

pub struct Kept {
    pub name: String,
    sequence: u64,
    run: String,
    size: u64,
}

/// Newest first.
pub fn list(store: &Store) -> io::Result<Vec<Kept>> {
    let entries = match fs::read_dir(store.history_dir()) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries?.collect::<io::Result<Vec<_>>>()?,
    };
    let kept = |entry: fs::DirEntry| {
        let name = entry.file_name().into_string().ok()?;
        let (sequence, run) = name.split_once('-')?;
        Some(Kept { sequence: sequence.parse().ok()?, run: run.to_owned(), size: entry.metadata().ok()?.len(), name })
    };
    let mut kept: Vec<_> = entries.into_iter().filter_map(kept).collect();
    kept.sort_by_key(|entry| std::cmp::Reverse(entry.sequence));
    Ok(kept)
}

/// Takes the one step that decides the transaction. An error means that it was not taken.
pub fn decide(store: &Store, journal: &Journal) -> io::Result<()> {
    let pending = store.journal_path();
    if let Some(undone) = &journal.undoes {
        let undone = store.history_dir().join(undone);
        disk::remove(&undone)?;
        // Until that removal is durable the journal must stay. Recovery finishes what is left here.
        let _ = disk::sync_parents([undone.as_path()])
            .and_then(|()| disk::remove(&pending))
            .and_then(|()| disk::sync_parents([pending.as_path()]));
        return Ok(());
    }
    if journal.files.is_empty() {
        return disk::remove(&pending);
    }
    let earlier = list(store)?;
    let sequence = earlier.first().map_or(1, |latest| latest.sequence.saturating_add(1));
    let kept = store.history_dir().join(format!("{sequence:08}-{}", journal.run));
    disk::create_folders(&store.history_dir())?;
    disk::rename(&pending, &kept)?;
    // If this is lost in a power cut, the journal is back and the change is undone whole.
    let _ = disk::sync_parents([kept.as_path(), pending.as_path()]);
    prune(store, &earlier, &journal.run, fs::metadata(&kept).map_or(0, |it| it.len()));
    Ok(())
}

/// Drops the oldest entries, so that what is left can always be undone in order.
fn prune(store: &Store, earlier: &[Kept], run: &str, mut bytes: u64) {
    let in_run = earlier.iter().rposition(|entry| entry.run == run).map_or(0, |oldest| oldest + 1);
    let within_limits = earlier.iter().take(ENTRIES - 1).take_while(|entry| {
        bytes += entry.size;
        bytes <= BYTES
    });
    for entry in earlier[within_limits.count().max(in_run)..].iter().rev() {
        let _ = disk::remove(&store.history_dir().join(&entry.name));
    }
}
