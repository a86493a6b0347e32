//! Names in places that have no syntax of their own: a macro's arguments, attributes, doctests and doc links.

use ra_ap_parser::SyntaxKind::*;

use super::parse::Node;
use crate::syntax::survey::{Access, How, Span};
use crate::syntax::surveyor::{Lookup, Surveyor, is_word, words};
use crate::syntax::values::Value;

/// Whether the tokens may hold code that runs only sometimes.
pub fn may_branch(tree: Node, text: &str) -> bool {
    tree.tokens().any(|token| {
        matches!(token.kind(), IF_KW | MATCH_KW | WHILE_KW | FOR_KW | FN_KW)
            || matches!(text.get(token.start()..token.start() + 2), Some("=>" | "&&" | "||"))
    })
}

/// Any word may be a name, and so may one in a format string's braces. `how` says whether the tokens are a macro's rules
/// or its arguments.
pub fn token_tree(tree: Node, how: &How, surveyor: &mut Surveyor) {
    // Tokens that may bind a name can give it any type.
    let binds = |token: Node| matches!(token.kind(), PIPE | LET_KW | FOR_KW | FN_KW | IMPL_KW | EQ | COLON | DOLLAR);
    let has_known_names = *how == How::Argument && !tree.tokens().any(binds);
    for token in tree.tokens() {
        if matches!(token.kind(), STRING | BYTE_STRING | C_STRING) {
            surveyor.string(token.span(), false);
            for (offset, word) in words(token.text()) {
                let (before, after) = (token.text()[..offset].trim_end(), &token.text()[offset + word.len()..]);
                if before.ends_with('{') || after.starts_with('$') {
                    surveyor.name(word, token.start() + offset, Lookup::Type);
                    surveyor.mention(word, token.start() + offset, how.clone());
                }
            }
        } else if token.kind() == IDENT {
            let name = token.text().trim_start_matches("r#");
            word(name, token.span().end - name.len(), how, has_known_names, surveyor);
        }
    }
}

/// The value of the plain name that ends at `end`.
fn receiver(end: usize, surveyor: &mut Surveyor) -> Value {
    let text = surveyor.text;
    let start = text[..end].trim_end_matches(is_word).len();
    match &text[start..end] {
        "" => Value::Unknown,
        "self" => Value::This,
        name => surveyor.read(name, start),
    }
}

fn word(name: &str, at: usize, how: &How, has_known_names: bool, surveyor: &mut Surveyor) {
    let (before, after) = (surveyor.text[..at].trim_end(), &surveyor.text[at + name.len()..]);
    if before.ends_with('$') {
        return;
    }
    let path = before.strip_suffix("::");
    let is_member = before.ends_with('.') && !before.ends_with("..");
    if let Some(path) = path {
        let start = path.trim_end_matches(|c| is_word(c) || c == ':').len();
        surveyor.member(name, at, &path[start..], true);
    } else if is_member || (after.starts_with(':') && !after.starts_with("::")) {
        let receiver = if is_member && has_known_names { receiver(before.len() - 1, surveyor) } else { Value::Unknown };
        surveyor.member(name, at, "", false).receiver = receiver;
        if ["(", "::", "$"].iter().any(|start| after.trim_start().starts_with(start)) {
            surveyor.note(at, Access::Call);
        }
    }
    let is_bare = path.is_none() && !is_member;
    if is_bare && after.starts_with('!') && !after.starts_with("!=") {
        surveyor.note(at, Access::Call);
        surveyor.name(name, at, Lookup::Macro);
    } else if is_bare {
        let is_variable = has_known_names && after.starts_with('.');
        surveyor.name(name, at, if is_variable { Lookup::Value } else { Lookup::Type });
    }
    if is_bare || *how == How::Macro {
        surveyor.mention(name, at, how.clone());
    }
}

pub fn attribute(attribute: Node, surveyor: &mut Surveyor) {
    if surveyor.table.is_quiet(attribute.text()) {
        return;
    }
    surveyor.code(attribute.span());
    for string in attribute.tokens().filter(|token| token.kind() == STRING) {
        surveyor.string(string.span(), false);
        // `#[serde(with = "dates")]` calls two functions of that module without naming them.
        let key = surveyor.text[..string.start()].trim_end().trim_end_matches('=').trim_end();
        if key.strip_suffix("with").is_some_and(|before| !before.ends_with(is_word)) {
            for function in ["serialize", "deserialize"] {
                surveyor.member(function, attribute.start(), string.text().trim_matches('"'), true);
            }
        }
    }
}

/// A doctest is a crate of its own, so each of its names comes by some path. `is_open` says whether the comment starts
/// within a fenced block, and the result whether it ends within one.
pub fn doctest_names(comment: Span, mut is_open: bool, surveyor: &mut Surveyor) -> bool {
    let text = &surveyor.text[comment.clone()];
    if !is_doc(text) {
        return false;
    }
    let mut start = comment.start;
    for line in text.split_inclusive('\n') {
        if line.trim_start_matches(['/', '!', '*', ' ', '\t']).starts_with("```") {
            is_open = !is_open;
        } else if is_open {
            for (at, word) in words(line) {
                surveyor.member(word, start + at, "", !line[..at].ends_with('.'));
            }
        }
        start += line.len();
    }
    is_open
}

fn is_doc(comment: &str) -> bool {
    matches!(comment.get(..3), Some("///" | "//!" | "/**" | "/*!"))
}

/// ``[`Name`]``, `[Name]` and `[text](Name)`.
pub fn doc_links(comment: Span, surveyor: &mut Surveyor) {
    let text = &surveyor.text[comment.clone()];
    if !is_doc(text) {
        return;
    }
    for (at, _) in text.match_indices(['[', '(']) {
        let rest = &text[at + 1..];
        let length = rest.find(|c: char| !is_word(c) && !"`:!@(".contains(c)).unwrap_or(rest.len());
        let opens_link = text[at..].starts_with('[') || text[..at].ends_with(']');
        if opens_link && rest[length..].starts_with([']', ')', '<']) && !rest[length..].starts_with("](") {
            let start = comment.start + at + 1;
            surveyor.code(start..start + length);
        }
    }
}
