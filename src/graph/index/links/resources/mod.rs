//! The nodes and edges for translations, styles, templates and assets.
//!
//! A file is its own node, and each name in it gets one that `Resources` describes. Any text of the project may spell a
//! name or a path, and that makes an edge from the code, the file or the name around the spelling.

mod catalogues;
mod files;
mod keys;
mod libraries;
mod linking;
mod styles;
mod table;
mod texts;

pub use table::{Resource, Resources};

use super::Edge;
use crate::graph::index::View;
use libraries::Libraries;
use linking::Linking;

/// With the edges. `first` is the first id that no node has yet.
pub fn link(view: &View, first: u32) -> (Resources, Vec<Edge>) {
    let libraries = Libraries::of(view);
    let mut linking = Linking::new(view, first);
    let (keys, styles, files) = (
        catalogues::declare(&mut linking, &libraries),
        styles::declare(&mut linking),
        files::declare(&mut linking, &libraries),
    );
    if linking.resources.names.is_empty() && linking.resources.files.is_empty() {
        return linking.finish();
    }
    let words = keys::words(&keys).chain(styles.words()).chain(files.words()).collect();
    let outside = texts::read_others(view);
    let texts = texts::scan(&linking, &outside, &words);
    keys::link(&mut linking, &keys, &texts, &libraries);
    styles.link(&mut linking, &texts, &libraries);
    files.link(&mut linking, &texts, &libraries);
    linking.finish()
}
