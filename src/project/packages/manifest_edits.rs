//! Takes dependencies out of a manifest, and leaves its layout and comments. `None` is for one that does not parse.

use std::ops::Range;

use jsonc_parser::cst::{CstNode, CstRootNode};
use toml_edit::{Array, DocumentMut, Item, RawString, TableLike};

pub const NPM_LISTS: [&str; 2] = ["dependencies", "devDependencies"];
pub const CARGO_LISTS: [&str; 3] = ["dependencies", "build-dependencies", "dev-dependencies"];

/// Says of a key or a requirement whether it goes.
type Goes<'a> = &'a dyn Fn(&str) -> bool;

pub fn package_json(text: &str, names: &[&str]) -> Option<String> {
    let root = CstRootNode::parse(text, &Default::default()).ok()?;
    let manifest = root.object_value()?;
    for list in NPM_LISTS.iter().filter_map(|key| manifest.object_value(key)) {
        for entry in names.iter().filter_map(|name| list.get(name)) {
            // On one line, the space after the first entry's comma would be left behind the brace.
            let is_tight = entry.previous_sibling().is_some_and(|before| before.to_string() == "{");
            entry.remove();
            if is_tight && let Some(space) = list.children().into_iter().nth(1).filter(CstNode::is_whitespace) {
                space.remove();
            }
        }
    }
    Some(root.to_string())
}

pub fn cargo_toml(text: &str, goes: Goes) -> Option<String> {
    let mut manifest: DocumentMut = text.parse().ok()?;
    let remove_from = |parent: &mut Item| {
        for key in CARGO_LISTS {
            if let Some(list) = table(parent, &[key]) {
                remove_keys(list, goes);
            }
        }
    };
    remove_from(manifest.as_item_mut());
    if let Some(workspace) = manifest.get_mut("workspace") {
        remove_from(workspace);
    }
    if let Some(targets) = table(manifest.as_item_mut(), &["target"]) {
        targets.iter_mut().for_each(|(_, target)| remove_from(target));
    }
    Some(written(&manifest, text))
}

pub fn pyproject(text: &str, goes: Goes) -> Option<String> {
    let mut manifest: DocumentMut = text.parse().ok()?;
    if let Some(list) = table(manifest.as_item_mut(), &["tool", "poetry", "dependencies"]) {
        remove_keys(list, goes);
    }
    let project = table(manifest.as_item_mut(), &["project"]);
    if let Some(list) = project.and_then(|it| it.get_mut("dependencies")?.as_array_mut()) {
        remove_strings(list, goes);
    }
    Some(written(&manifest, text))
}

/// For formats with an entry on each line. The spans are in order.
pub fn lines(text: &str, spans: impl Iterator<Item = Range<usize>>) -> String {
    let (mut result, mut done) = (String::new(), 0);
    for span in spans {
        result += text[done..span.start].trim_end_matches([' ', '\t']);
        done = text[span.end..].find('\n').map_or(text.len(), |length| span.end + length + 1);
    }
    result + &text[done..]
}

/// toml_edit ends every file with a line break.
fn written(manifest: &DocumentMut, original: &str) -> String {
    let text = manifest.to_string();
    if original.ends_with('\n') { text } else { text.strip_suffix('\n').unwrap_or(&text).to_owned() }
}

fn table<'t>(parent: &'t mut Item, keys: &[&str]) -> Option<&'t mut dyn TableLike> {
    keys.iter().try_fold(parent.as_table_like_mut()?, |table, key| table.get_mut(key)?.as_table_like_mut())
}

fn raw(text: Option<&RawString>) -> String {
    text.and_then(RawString::as_str).unwrap_or_default().to_owned()
}

/// The blank lines and comments above an entry may head a group, so they pass to the next.
fn remove_keys(list: &mut dyn TableLike, goes: Goes) {
    let mut above = String::new();
    for name in list.iter().map(|(name, _)| name.to_owned()).collect::<Vec<_>>() {
        let own = raw(list.key(&name).and_then(|key| key.leaf_decor().prefix()));
        if goes(&name) {
            above += own.trim_end_matches([' ', '\t']);
            list.remove(&name);
        } else if !above.is_empty()
            && list.get(&name).is_some_and(Item::is_value)
            && let Some(mut key) = list.key_mut(&name)
        {
            key.leaf_decor_mut().set_prefix(std::mem::take(&mut above) + &own);
        }
    }
}

/// The comment after an entry counts as space before the next, so that space is joined line by line.
fn remove_strings(list: &mut Array, goes: Goes) {
    for index in (0..list.len()).rev() {
        if !list.get(index).and_then(|it| it.as_str()).is_some_and(goes) {
            continue;
        }
        let removed = list.remove(index);
        let before = raw(removed.decor().prefix());
        let joined = |after: String| Some([&before[..before.rfind('\n')?], &after[after.find('\n')?..]].concat());
        if let Some(next) = list.get_mut(index) {
            let space = joined(raw(next.decor().prefix())).unwrap_or(before.clone());
            next.decor_mut().set_prefix(space);
        } else if let Some(space) = joined(raw(removed.decor().suffix()) + &raw(Some(list.trailing()))) {
            list.set_trailing(space);
        }
    }
}
