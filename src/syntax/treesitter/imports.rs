//! Import statements, read from their tokens: `import static a.B.c`, `import (x "a/b")`.

use crate::syntax::survey::{Definition, How, Imported, Kind, Span};
use crate::syntax::surveyor::{Lookup, Surveyor, is_word};

/// Defines each name that the statement at `group` imports.
pub fn define(surveyor: &mut Surveyor, tokens: &[Span], group: &Span) {
    let text = surveyor.text;
    let word = |token: &Span| &text[token.clone()];
    let mut path: Vec<&Span> = Vec::new();
    for token in tokens.iter().skip_while(|token| matches!(word(token), "import" | "static")) {
        let spelled = word(token);
        if spelled.starts_with(['"', '`']) {
            let module = spelled.trim_matches(['"', '`']);
            surveyor.mention(module, token.start, How::Module);
            let alias = path.pop();
            let is_dot_import = text[..token.start].trim_end().ends_with('.');
            let name = if is_dot_import { "*" } else { alias.map_or(package_name(module), word) };
            let import = Imported { module: module.to_owned(), ..Imported::default() };
            add(surveyor, name, alias.unwrap_or(token).start..token.end, group, import);
        } else if spelled == "*" || spelled.starts_with(is_word) {
            path.push(token);
        }
    }
    let segments: Vec<_> = path.iter().map(|token| word(token)).collect();
    let Some((name, module)) = segments.split_last() else { return };
    let extent = path[0].start..path[module.len()].end;
    if !module.is_empty() {
        surveyor.name(segments[0], extent.start, Lookup::Type);
    }
    for index in 1..segments.len() {
        surveyor.mention(segments[index], extent.start, How::Import(segments[..index].join(".").into()));
    }
    let import = Imported { module: module.join("."), name: Some((*name).to_owned()), is_type_only: false };
    add(surveyor, name, extent, group, import);
}

fn add(surveyor: &mut Surveyor, name: &str, extent: Span, group: &Span, import: Imported) {
    surveyor.define(Definition {
        name: name.to_owned(),
        at: extent.start,
        extent,
        group: group.clone(),
        kind: Kind::Import,
        effect: matches!(name, "*" | "_" | "C"),
        import: Some(Box::new(import)),
        ..Definition::default()
    });
}

/// The usual name of the package at `example.com/go-yaml.v3` or `example.com/yaml/v3`.
fn package_name(module: &str) -> &str {
    let is_version = |part: &&str| part.strip_prefix('v').is_some_and(|number| number.parse::<u32>().is_ok());
    let folder = module.rsplit('/').find(|part| !is_version(part)).unwrap_or(module);
    folder.rsplit(['.', '-']).find(|part| !is_version(part) && *part != "go").unwrap_or(folder)
}
