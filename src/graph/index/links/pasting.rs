//! The names that a macro may paste together, as `[<get_ $field>]` does. They are spelled nowhere.

use std::collections::HashSet;
use std::sync::{Arc, LazyLock};

use regex::Regex;

use super::{Cause, Edge, Guess, Hold};
use crate::graph::index::{File, View};
use crate::syntax::survey::{How, Kind, Level};
use crate::syntax::surveyor::words;

/// The most pieces that one name is taken to be made of.
const PIECES: usize = 4;

static PASTE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\[<([\w\s$:#]+)>\]|concat_idents!\(([^)]*)\)").expect("the pattern is valid"));

/// Without what a macro can change about a piece.
fn plain(name: &str) -> String {
    name.replace('_', "").to_lowercase()
}

fn is_made_of(name: &str, pieces: &HashSet<String>, most: usize) -> bool {
    let starts_it = |end: usize| name.is_char_boundary(end) && pieces.contains(&name[..end]);
    name.is_empty()
        || (most > 0 && (1..=name.len()).any(|end| starts_it(end) && is_made_of(&name[end..], pieces, most - 1)))
}

pub fn edges(view: &View) -> Vec<Edge> {
    let files = || view.ordered.iter().filter(|it| it.table().has_macros);
    let may_paste = |file: &&&File| ["paste", "concat_idents"].iter().any(|name| !file.uses_of(name).is_empty());
    let mut pastes = files()
        .filter(may_paste)
        .flat_map(|file| PASTE.find_iter(&file.survey.text).map(move |it| (file, it)))
        .peekable();
    let Some(&(file, first)) = pastes.peek() else { return Vec::new() };
    let mut pieces: HashSet<_> = pastes.flat_map(|(_, it)| words(it.as_str()).map(|(_, word)| plain(word))).collect();
    // One letter is a variable that is printed, far more often than a piece.
    let is_piece = |how: &How| matches!(how, How::Argument | How::Macro);
    pieces.extend(
        files()
            .flat_map(|it| &it.survey.uses)
            .filter(|it| is_piece(&it.how) && it.name.len() > 1)
            .map(|it| plain(&it.name)),
    );
    let reason = format!("a macro pastes names together, as at {}", file.place(first.start()));
    let hold = Arc::new(Hold::guessed(
        Cause::Outside,
        Guess::new(&["paste"], &file.path, Some(file.line(first.start())), reason),
    ));
    let mut edges = Vec::new();
    for item in files()
        .flat_map(|it| it.items())
        .filter(|it| it.level != Level::Local && !matches!(it.kind, Kind::Import | Kind::Extension))
    {
        if is_made_of(&plain(&item.name), &pieces, PIECES) {
            let ends = view.scope_id(item.file, item.container()).zip(view.id(item));
            edges.extend(ends.map(|(from, to)| Edge::held(from, to, hold.clone())));
        }
    }
    edges
}
