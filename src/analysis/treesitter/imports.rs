//! Import statements, read from their tokens: `use a::{b, c as d}`, `import static a.B.c`, `import (x "a/b")`.

use crate::analysis::survey::{Definition, How, Imported, Kind, Span};
use crate::analysis::surveyor::{Lookup, Surveyor, is_word};

/// Defines each name that the statement at `group` imports, with the rest of its fields from `template`.
pub fn define(surveyor: &mut Surveyor, tokens: &[Span], group: &Span, template: impl Fn() -> Definition) {
    let text = surveyor.text;
    let word = |token: &Span| &text[token.clone()];
    let keyword =
        tokens.iter().rposition(|token| matches!(word(token), "use" | "import" | "static")).map_or(0, |at| at + 1);
    // The segments so far, and how many of them each open brace shares.
    let (mut path, mut shared): (Vec<&Span>, Vec<usize>) = (Vec::new(), Vec::new());
    let (mut extent, mut alias, mut separator) = (None::<Span>, None, "::");
    let mut tokens = tokens[keyword..].iter();
    while let Some(token) = tokens.next() {
        let spelled = word(token);
        let add = |surveyor: &mut Surveyor, name: &str, extent: Span, import: Imported| {
            let effect = matches!(name, "*" | "_" | "." | "C");
            let (name, at, group) = (name.replace('.', "*"), extent.start, group.clone());
            surveyor.define(Definition {
                name,
                at,
                extent,
                group,
                kind: Kind::Import,
                effect,
                import: Some(import),
                ..template()
            });
        };
        match spelled {
            _ if spelled.starts_with(['"', '`']) => {
                let module = spelled.trim_matches(['"', '`']);
                surveyor.mention(module, token.start, How::Module);
                let dot = text[..token.start].trim_end().ends_with('.').then_some(".");
                let start = extent.take().map_or(token.start, |alias| alias.start);
                let name = path.pop().map(word).or(dot).unwrap_or(package_name(module));
                add(surveyor, name, start..token.end, Imported { module: module.to_owned(), ..Imported::default() });
            }
            "." => separator = ".",
            "{" => {
                shared.push(path.len());
                extent = None;
            }
            "as" => {
                alias = tokens.next();
                extent = extent.zip(alias).map(|(extent, alias)| extent.start..alias.end);
            }
            "," | "}" | ";" => {
                if let Some(extent) = extent.take() {
                    let segments: Vec<_> = path.iter().map(|it| word(it)).collect();
                    let own = segments.len() - usize::from(segments.len() > 1 && segments.last() == Some(&"self"));
                    let (name, module) = (segments[own - 1], segments[..own - 1].join(separator));
                    if own > 1 {
                        surveyor.name(segments[0], path[0].start, Lookup::Type);
                    }
                    for (index, segment) in segments[..own].iter().enumerate().skip(1) {
                        surveyor.mention(segment, extent.start, How::Import(segments[..index].join(separator)));
                    }
                    add(
                        surveyor,
                        alias.take().map_or(name, word),
                        extent,
                        Imported { module, name: Some(name.to_owned()), is_type_only: false },
                    );
                }
                path.truncate(if spelled == "}" { shared.pop() } else { shared.last().copied() }.unwrap_or(0));
            }
            _ if spelled == "*" || spelled.starts_with(is_word) => {
                path.push(token);
                extent = Some(extent.map_or(token.start, |it| it.start)..token.end);
            }
            _ => {}
        }
    }
}

/// The usual name of the package at `example.com/go-yaml.v3` or `example.com/yaml/v3`.
fn package_name(module: &str) -> &str {
    let is_version = |part: &&str| part.strip_prefix('v').is_some_and(|number| number.parse::<u32>().is_ok());
    let folder = module.rsplit('/').find(|part| !is_version(part)).unwrap_or(module);
    folder.rsplit(['.', '-']).find(|part| !is_version(part) && *part != "go").unwrap_or(folder)
}
