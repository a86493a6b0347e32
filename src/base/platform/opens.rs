//! Tells which of some files are opened, by any process. Only Linux can, through inotify.

use std::path::PathBuf;

pub struct Opens {
    #[cfg(target_os = "linux")]
    inotify: inotify::Inotify,
    #[cfg(target_os = "linux")]
    watched: Vec<(inotify::WatchDescriptor, PathBuf)>,
}

#[cfg(target_os = "linux")]
impl Opens {
    /// `None` if not all of the files that exist can be watched.
    pub fn watch(paths: impl IntoIterator<Item = PathBuf>) -> Option<Opens> {
        if cfg!(debug_assertions) && std::env::var_os("BRIDGE_NO_INOTIFY").is_some() {
            return None;
        }
        let inotify = inotify::Inotify::init().ok()?;
        let mut watched = Vec::new();
        for path in paths.into_iter().filter(|path| path.is_file()) {
            // One event for each file, so that the queue cannot overflow.
            let once = inotify::WatchMask::OPEN | inotify::WatchMask::ONESHOT;
            watched.push((inotify.watches().add(&path, once).ok()?, path));
        }
        Some(Opens { inotify, watched })
    }

    pub fn finish(mut self) -> Vec<PathBuf> {
        let mut buffer = [0; 4096];
        let mut opened = std::collections::HashSet::new();
        while let Ok(events) = self.inotify.read_events(&mut buffer) {
            opened.extend(events.filter(|it| it.mask.contains(inotify::EventMask::OPEN)).map(|it| it.wd));
        }
        self.watched.into_iter().filter(|(watch, _)| opened.contains(watch)).map(|(_, path)| path).collect()
    }
}

#[cfg(not(target_os = "linux"))]
impl Opens {
    pub fn watch(_: impl IntoIterator<Item = PathBuf>) -> Option<Opens> {
        None
    }

    pub fn finish(self) -> Vec<PathBuf> {
        Vec::new()
    }
}
