//! Removes compiled copies of a source file that could pass for fresh after it has been replaced.

use std::fs;
use std::path::{Path, PathBuf};

use crate::syntax::tables::Language;

/// The compiled copies that exist.
pub fn compiled_copies(source: &Path) -> Vec<PathBuf> {
    let caches = Language::by_extension(source).and_then(|language| language.table.stale_caches.as_ref());
    let (Some(caches), Some(folder), Some(stem)) =
        (caches, source.parent(), source.file_stem().and_then(|it| it.to_str()))
    else {
        return Vec::new();
    };
    let mirror = std::env::var_os(&caches.prefix_variable).filter(|prefix| !prefix.is_empty());
    let mirror = mirror.map(|prefix| PathBuf::from(prefix).join(folder.iter().skip(1).collect::<PathBuf>()));
    let is_copy = |name: &str| {
        name.strip_prefix(stem).is_some_and(|rest| rest.starts_with('.') && rest.ends_with(&caches.suffix))
    };
    let mut copies = Vec::new();
    for place in mirror.into_iter().chain([folder.join(&caches.folder)]).filter(|place| !place.is_symlink()) {
        let entries = fs::read_dir(&place).into_iter().flatten().flatten();
        copies.extend(entries.filter(|it| it.file_name().to_str().is_some_and(is_copy)).map(|it| it.path()));
    }
    copies
}

/// Best effort: a cache that cannot be removed still meets a changed size or time.
pub fn drop_stale(source: &Path) {
    for copy in compiled_copies(source) {
        if fs::remove_file(&copy).is_ok()
            && let Some(folder) = copy.parent()
        {
            // If that emptied it, it must not keep a folder that we created from going.
            let _ = fs::remove_dir(folder);
        }
    }
}
