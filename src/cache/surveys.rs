//! What the reference index knows of each file. Surveys are large and few are needed at a time, so each has its own file.

use super::checksum;
use crate::analysis;
use crate::language::Language;
use crate::syntax::{Detail, survey::Survey};

/// A smaller file is parsed sooner than its survey is stored.
const FROM_BYTES: usize = 4 << 10;
const SHARDS: usize = 16;
const SHARD_BYTES: u64 = 32 << 20;
const SHARD_FILES: usize = 4000;
/// A shard is pruned about once for this much that is written to it.
const PRUNE_BYTES: u64 = 2 << 20;

/// As `analysis::survey`.
pub fn survey(path: &str, language: Option<&'static Language>, text: &str, detail: Detail) -> Survey {
    let fresh = || analysis::survey(path, language, text, detail);
    // A quick parser makes a brief survey about as soon as a stored one is read.
    let is_worth_it = |language: &&Language| {
        text.len() >= FROM_BYTES && (detail == Detail::Full || !crate::languages::front_end(language).is_quick())
    };
    let Some(language) = language.filter(is_worth_it).filter(|_| super::ENGINE.is_some()) else { return fresh() };
    let Some(folder) = super::folder("surveys") else { return fresh() };
    let key = super::content_key(path, &format!("{} {detail:?}", language.name()), text.as_bytes());
    let shard = key as usize % SHARDS;
    let place = folder.join(format!("{shard:x}/{key:032x}"));
    let known = || {
        let mut stored = Vec::new();
        crate::scan::read(&place, SHARD_BYTES, &mut stored).ok()?;
        let (_, payload) =
            stored.split_first_chunk().filter(|(sum, payload)| **sum == checksum(key, payload).to_le_bytes())?;
        Some(Survey { text: text.to_owned(), ..postcard::from_bytes(payload).ok()? })
    };
    known().unwrap_or_else(|| {
        let survey = fresh();
        // One that was not parsed may have run out of time.
        if let Some(payload) = survey.parsed.then(|| postcard::to_stdvec(&survey).ok()).flatten() {
            super::replace(&place, &[&checksum(key, &payload).to_le_bytes(), &payload]);
            // The key is as good as a die, and needs no count to be kept between runs.
            if (key >> 64) as u64 % PRUNE_BYTES < payload.len() as u64 {
                super::prune(place.parent().unwrap_or(&place), SHARD_FILES, SHARD_BYTES);
            }
        }
        survey
    })
}
