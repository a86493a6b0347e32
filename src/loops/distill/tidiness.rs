//! Measures a workspace against the rules. It changes nothing.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::snapshot::{Entry, Snapshot};
use super::{NEXT, Run};
use crate::base::error::listing;
use crate::base::{platform, text};
use crate::project::scan;
use crate::syntax::analysis;
use crate::syntax::tables::Language;

pub struct Tidiness {
    /// What the run made outside the work paths.
    pub strays: Vec<PathBuf>,
    /// What the user had outside them, and is no longer as it was.
    pub edited: Vec<PathBuf>,
    /// `None` if there is no such file.
    pub next: Option<String>,
    /// The workspace without those strays and edits.
    pub tidy: Snapshot,
}

impl Run<'_> {
    pub(super) fn is_work(&self, path: &Path) -> bool {
        path == Path::new(NEXT) || self.parameters.work_paths.contains(&self.root().shown(path))
    }

    pub(super) fn next(&self) -> Option<String> {
        let (place, mut bytes) = (self.root().path.join(NEXT), Vec::new());
        if place.is_symlink() {
            return None;
        }
        platform::read_start(&place, 1 << 20, &mut bytes).ok()?;
        Some(text::decode_plain(&bytes).unwrap_or_else(|| String::from_utf8_lossy(&bytes).into_owned()))
    }

    pub(super) fn assess(&self, origin: &Snapshot, now: &Snapshot) -> Tidiness {
        let is_folder = |entry: &Entry| matches!(entry, Entry::Folder { .. });
        let own = origin.iter().filter(|(path, _)| !self.is_work(path));
        let mut tidy: Snapshot = own.map(|(path, entry)| (path.clone(), *entry)).collect();
        let work: Vec<_> = now.keys().filter(|path| self.is_work(path)).collect();
        let above: HashSet<_> = work.iter().flat_map(|path| path.ancestors().skip(1)).collect();
        let kept = now.iter().filter(|(path, _)| {
            self.is_work(path) || (above.contains(path.as_path()) && !origin.get(*path).is_some_and(is_folder))
        });
        tidy.extend(kept.map(|(path, entry)| (path.clone(), *entry)));
        let strays = now.iter().filter(|(path, entry)| !tidy.contains_key(*path) && !is_folder(entry));
        let edited = tidy.iter().filter(|(path, entry)| now.get(*path) != Some(entry) && !is_folder(entry));
        let (strays, edited) = (strays.map(|it| it.0.clone()).collect(), edited.map(|it| it.0.clone()).collect());
        Tidiness { strays, edited, next: self.next(), tidy }
    }

    /// What the cleaner has to put right, as a list.
    pub(super) fn complaints(&self, it: &Tidiness) -> String {
        let (limit, mut list) = (self.parameters.next_lines, String::new());
        for some in self.root().all_shown(&it.strays).chunks(8).take(12) {
            list += &format!("- Strays, to be deleted or moved into the work paths: {}\n", listing(some));
        }
        match it.next.as_ref().map(|text| text.lines().count()) {
            None if limit > 0 => list + &format!("- There is no {NEXT}.\n"),
            Some(lines) if lines > limit => list + &format!("- {NEXT} has {lines} lines, and may have {limit}.\n"),
            _ => list,
        }
    }

    /// The comment lines that the user's own files under the work paths had when the run began.
    pub(super) fn own_comment_lines(&self, origin: &Snapshot) -> usize {
        let count = |(path, entry): (&PathBuf, &Entry)| {
            let Entry::File { blob, .. } = entry else { return None };
            self.comments_in(path, &self.store.content(*blob)?)
        };
        let is_source =
            |path: &Path| Language::by_extension(path).is_some() && !scan::is_vendored_path(&self.root().shown(path));
        origin.iter().filter(|(path, _)| self.is_work(path) && is_source(path)).filter_map(count).sum()
    }

    /// Those that the committed source files of the work have gained since then.
    pub(super) fn comment_lines(&self, paths: &[PathBuf], origin: &Snapshot) -> usize {
        let count = |path: &PathBuf| {
            let mut bytes = Vec::new();
            platform::read_start(&self.copy.root.path.join(path), crate::syntax::limits::FILE_BYTES, &mut bytes)
                .ok()?;
            let own = match origin.get(path) {
                Some(Entry::File { blob, .. }) => {
                    self.store.content(*blob).and_then(|old| self.comments_in(path, &old))
                }
                Some(Entry::Folder { .. } | Entry::Link { .. }) | None => None,
            };
            Some(self.comments_in(path, &bytes)?.saturating_sub(own.unwrap_or(0)))
        };
        paths.iter().filter(|path| self.is_work(path)).filter_map(count).sum()
    }

    fn comments_in(&self, path: &Path, bytes: &[u8]) -> Option<usize> {
        let (language, text) = (Language::of(path, bytes)?, text::decode_plain(bytes)?);
        let survey =
            analysis::survey(&self.root().shown(path), Some(language), &text, crate::syntax::source::Detail::Brief);
        let comments = survey.comments.iter().filter(|span| span.start > 0 || !survey.text.starts_with("#!"));
        let lines =
            comments.flat_map(|span| survey.lines.line(span.start)..=survey.lines.line(span.end.saturating_sub(1)));
        Some(lines.collect::<HashSet<_>>().len())
    }
}
