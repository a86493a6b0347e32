//! Files, folders and globs, as users list them.

use std::path::Path;

use globset::{GlobBuilder, GlobMatcher};

use crate::base::error::{Code, Refusal, Result};
use crate::base::root::{Root, normalise};

#[derive(Clone, Debug, Default)]
pub struct PathSet {
    /// Relative to the root. The empty entry is the root itself.
    entries: Vec<(String, Option<GlobMatcher>)>,
}

impl PathSet {
    /// From entries that are relative to the root, as in the settings.
    pub fn new<T: AsRef<str>>(entries: &[T]) -> Self {
        let entry = |text: &T| {
            let parts: Vec<_> = text.as_ref().split('/').filter(|part| !matches!(*part, "" | ".")).collect();
            let text = parts.join("/");
            // What is no valid glob may still be a file's name.
            let glob = text
                .contains(['*', '?', '[', '{'])
                .then(|| GlobBuilder::new(&text).literal_separator(true).build().ok());
            (text, glob.flatten().map(|glob| glob.compile_matcher()))
        };
        PathSet { entries: entries.iter().map(entry).collect() }
    }

    /// These very paths, whatever characters are in them.
    pub fn exactly(paths: &[String]) -> Self {
        PathSet { entries: paths.iter().map(|path| (path.clone(), None)).collect() }
    }

    /// From a command line, where entries are relative to the current directory. From outside the root, an entry
    /// that does not lead into it can only mean the root's.
    pub fn from_arguments(root: &Root, arguments: &[String]) -> Result<Self> {
        let mut entries = Vec::new();
        for entry in arguments.iter().flat_map(|list| split_list(list)) {
            let plain = normalise(&root.current_dir.join(entry));
            let real = || {
                plain
                    .ancestors()
                    .find_map(|folder| Some(folder.canonicalize().ok()?.join(plain.strip_prefix(folder).ok()?)))
            };
            let from_root = || (!root.current_dir.starts_with(&root.path)).then(|| normalise(&root.path.join(entry)));
            let candidates = [Some(plain.clone()), real(), from_root()];
            let Some(path) = candidates.into_iter().flatten().find(|path| path.starts_with(&root.path)) else {
                let message = format!("`{entry}` is outside the root, {}", root.path.display());
                return Err(Refusal::new(
                    Code::Usage,
                    message,
                    "Name paths inside the root, relative to the current directory.",
                ));
            };
            entries.push(root.relative(&path));
        }
        if entries.is_empty() {
            return Err(Refusal::new(
                Code::Usage,
                "the list of paths is empty",
                "Name a file, folder or glob; `.` is everything.",
            ));
        }
        Ok(PathSet::new(&entries))
    }

    /// From optional arguments that choose a part of the project, where a misspelt one would silently choose nothing.
    pub fn existing(root: &Root, arguments: &[String]) -> Result<Option<Self>> {
        if arguments.is_empty() {
            return Ok(None);
        }
        let set = PathSet::from_arguments(root, arguments)?;
        match set.entries.iter().find(|(text, glob)| glob.is_none() && !root.path.join(text).exists()) {
            Some((text, _)) => Err(Refusal::new(
                Code::Usage,
                format!("{text} does not exist"),
                "Paths are relative to the current directory.",
            )),
            None => Ok(Some(set)),
        }
    }

    /// Whether an entry names `path` or a folder above it.
    pub fn contains(&self, path: &str) -> bool {
        let path = Path::new(path);
        let matches = |glob: &GlobMatcher| path.ancestors().any(|it| !it.as_os_str().is_empty() && glob.is_match(it));
        self.entries.iter().any(|(text, glob)| path.starts_with(text) || glob.as_ref().is_some_and(matches))
    }

    pub fn entries(&self) -> Vec<&str> {
        self.entries.iter().map(|(text, _)| if text.is_empty() { "." } else { text }).collect()
    }
}

/// Splits at the commas that are not inside a glob's braces.
pub fn split_list(list: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0usize;
    let at_comma = move |c: char| {
        depth = (depth + usize::from(c == '{')).saturating_sub(usize::from(c == '}'));
        c == ',' && depth == 0
    };
    list.split(at_comma).map(str::trim).filter(|entry| !entry.is_empty())
}
