//! Surveys of files, from the cache where that is quicker than parsing.

use crate::base::cache::{self, Blob};
use crate::syntax::analysis;
use crate::syntax::source::Detail;
use crate::syntax::survey::Survey;
use crate::syntax::tables::Language;

/// A smaller file is parsed sooner than its survey is stored.
const FROM_BYTES: usize = 4 << 10;

/// As `analysis::survey`.
pub fn survey(path: &str, language: Option<&'static Language>, text: &str, detail: Detail) -> Survey {
    let Some(blob) = blob(path, language, text, detail) else { return analysis::survey(path, language, text, detail) };
    if let Some(stored) = blob.load() {
        return Survey { text: text.to_owned(), ..stored };
    }
    let survey = analysis::survey(path, language, text, detail);
    // One that was not parsed may have run out of time.
    if survey.parsed {
        blob.store(&survey);
    }
    survey
}

/// `None` if the survey is not worth storing.
fn blob(path: &str, language: Option<&Language>, text: &str, detail: Detail) -> Option<Blob> {
    let language = language?;
    // A quick parser makes a brief survey about as soon as a stored one is read.
    if text.len() < FROM_BYTES || (detail == Detail::Brief && analysis::front_end(language).is_quick()) {
        return None;
    }
    Blob::of("surveys", cache::content_key(path, &format!("{} {detail:?}", language.name()), text.as_bytes()))
}
