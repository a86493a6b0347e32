//! What a template defines within itself.

use std::sync::LazyLock;

use regex::Regex;

use super::outline::{Kind, Outline, Piece, Scope, Use};

/// The macros of Jinja that hold no others.
pub fn macros(text: &str) -> Outline {
    static MACRO: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?ms)^\{%[-+]?\s*macro\s+(\w+)(.*?)\{%[-+]?\s*endmacro\s*\w*\s*[-+]?%\}")
            .expect("the pattern is valid")
    });
    let (mut outline, mut done) = (Outline::default(), 0);
    for found in MACRO.captures_iter(text).filter(|it| !it[2].contains("macro ")) {
        let (Some(whole), Some(name)) = (found.get(0), found.get(1)) else { continue };
        let names = vec![outline.name(Kind::Macro, Scope::Global, name.as_str().to_owned(), name.start())];
        outline.add(Piece { span: whole.range(), names: names.clone(), ..Piece::default() });
        outline.uses.push(Use { span: done..whole.start(), owners: None });
        outline.uses.push(Use { span: name.end()..whole.end(), owners: Some(names) });
        done = whole.end();
    }
    outline.uses.push(Use { span: done..text.len(), owners: None });
    outline
}
