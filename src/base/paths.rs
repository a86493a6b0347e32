//! Paths as the project lists them: relative to the root, with `/` between their parts.

use memchr::{memrchr, memrchr3};

/// Empty for a file in the root.
pub fn folder(path: &str) -> &str {
    &path[..memrchr(b'/', path.as_bytes()).unwrap_or(0)]
}

pub fn file_name(path: &str) -> &str {
    &path[memrchr(b'/', path.as_bytes()).map_or(0, |at| at + 1)..]
}

/// The folders around `path`, from the inside out. The last is the root.
pub fn folders_around(path: &str) -> impl Iterator<Item = &str> {
    path.rmatch_indices('/').map(|(at, _)| &path[..at]).chain([""])
}

pub fn extension(path: &str) -> &str {
    file_name(path).rsplit_once('.').map_or("", |(_, extension)| extension)
}

/// `a/b` for `a/b.ts` and for `a/b.d.ts`.
pub fn without_extension(path: &str) -> &str {
    let rest = path.strip_suffix(extension(path)).and_then(|rest| rest.strip_suffix('.')).unwrap_or(path);
    rest.strip_suffix(".d").unwrap_or(rest)
}

pub fn stem(path: &str) -> &str {
    file_name(without_extension(path))
}

/// `c` for `a.b.c`, `a::b::c` and `a/b/c`.
pub fn last_segment(path: &str) -> &str {
    &path[memrchr3(b'.', b':', b'/', path.as_bytes()).map_or(0, |at| at + 1)..]
}

/// The part of `path` before `tail`, if it ends in those whole segments.
pub fn above<'a>(path: &'a str, tail: &str) -> Option<&'a str> {
    path.strip_suffix(tail).filter(|rest| !tail.is_empty() && (rest.is_empty() || rest.ends_with('/')))
}

/// The part of `path` inside `folder`.
pub fn below<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    if folder.is_empty() { Some(path) } else { path.strip_prefix(folder)?.strip_prefix('/') }
}

/// How many folders to go up from `folder`, and the rest of the way to `path`.
pub fn way<'a>(folder: &str, path: &'a str) -> (usize, &'a str) {
    let starts = std::iter::once(folder).chain(folders_around(folder));
    starts.enumerate().find_map(|(ups, start)| Some((ups, below(path, start)?))).unwrap_or((0, path))
}

/// Without `.` and `..`. It never leaves the root.
pub fn join(folder: &str, relative: &str) -> String {
    let mut joined = String::with_capacity(folder.len() + 1 + relative.len());
    for part in folder.split('/').chain(relative.split('/')) {
        match part {
            "" | "." => {}
            ".." => joined.truncate(joined.rfind('/').unwrap_or(0)),
            _ if joined.is_empty() => joined += part,
            _ => joined.extend(["/", part]),
        }
    }
    joined
}
