//! The keys of a catalogue of translations, in JSON, YAML, `.properties`, JavaScript or TypeScript.

use jsonc_parser::common::Ranged;
use yaml_rust2::parser::{Event, Parser};

use super::outline::{Kind, Outline, Piece, Scope, Use};
use crate::syntax::analysis;
use crate::syntax::lines::Lines;
use crate::syntax::rewrite::literal::unquoted;
use crate::syntax::survey::Span;
use crate::syntax::tables::Language;
use crate::syntax::tables::resources::{RESOURCES, has};
use crate::syntax::tree::{self, Node, Role};

/// An object with one of these keys describes one message.
const MESSAGE_FIELDS: [&str; 2] = ["defaultMessage", "string"];

/// A key of any format.
struct Entry {
    key: String,
    span: Span,
    /// For a group of keys.
    children: Vec<Entry>,
    /// It is more than text, or its group holds more than keys.
    is_fixed: bool,
}

impl Entry {
    /// Whether its children are the forms or the fields of one message.
    fn is_one_message(&self) -> bool {
        self.children.iter().all(|it| has(&RESOURCES.plural_forms, &it.key))
            || self.children.iter().any(|it| {
                MESSAGE_FIELDS.contains(&it.key.as_str()) && it.children.is_empty() && self.children.len() < 4
            })
    }
}

fn outline(entries: &[Entry], is_listed: bool) -> Outline {
    let mut outline = Outline::default();
    add(&mut outline, entries, None, "", is_listed);
    outline
}

fn add(outline: &mut Outline, entries: &[Entry], parent: Option<usize>, start: &str, is_listed: bool) {
    for entry in entries {
        let (span, name) = (entry.span.clone(), format!("{start}{}", entry.key));
        let piece = Piece { span: span.clone(), parent, is_listed, has_content: entry.is_fixed, ..Piece::default() };
        if !entry.is_one_message() {
            let group = outline.add(piece);
            add(outline, &entry.children, Some(group), &format!("{name}."), is_listed);
        } else if entry.is_fixed {
            outline.add(piece);
            outline.uses.push(Use { span, owners: None });
        } else {
            let names = vec![outline.name(Kind::Key, Scope::Global, name, span.start)];
            outline.add(Piece { names: names.clone(), ..piece });
            outline.uses.push(Use { span, owners: Some(names) });
        }
    }
}

pub fn json(text: &str) -> Option<Outline> {
    fn entries(object: &jsonc_parser::ast::Object) -> Vec<Entry> {
        let entry = |it: &jsonc_parser::ast::ObjectProp| Entry {
            key: it.name.as_str().to_owned(),
            span: it.start()..it.end(),
            children: it.value.as_object().map(entries).unwrap_or_default(),
            is_fixed: false,
        };
        object.properties.iter().map(entry).collect()
    }
    if text.trim().is_empty() {
        return Some(Outline::default());
    }
    // This also limits the depth.
    serde_json::from_str::<serde_json::Value>(text).ok()?;
    let parsed = jsonc_parser::parse_to_ast(text, &Default::default(), &Default::default()).ok()?;
    Some(outline(&entries(parsed.value.as_ref()?.as_object()?), true))
}

/// One whose only value at the top is an object.
pub fn script(path: &str, language: &'static Language, text: &str) -> Option<Outline> {
    fn entries(object: Node, depth: usize) -> Vec<Entry> {
        let entry = |pair: Node| {
            let key = pair.get(Role::Name).filter(|_| !pair.text().starts_with('['));
            let value = pair.get(Role::Value).map(Node::without_parentheses).filter(|_| key.is_some());
            let group = value.filter(|it| it.kind() == tree::Kind::Map && depth < 100);
            let is_text =
                |it: Node| it.descendants().all(|it| it.kind() != tree::Kind::Name || it.role() == Role::Name);
            Entry {
                key: key.map_or("", |it| unquoted(it.text()).unwrap_or(it.text())).to_owned(),
                span: pair.span(),
                children: group.map(|it| entries(it, depth + 1)).unwrap_or_default(),
                is_fixed: key.is_some_and(|it| it.text().contains('\\'))
                    || (group.is_none() && !value.is_some_and(is_text)),
            }
        };
        object.children().map(entry).collect()
    }
    let tree = analysis::tree(path, language, text)?;
    let is_outermost =
        |it: &Node| it.kind() == tree::Kind::Map && it.ancestors().all(|it| it.kind() != tree::Kind::Map);
    let [object] = tree.root().descendants().filter(is_outermost).collect::<Vec<_>>()[..] else { return None };
    if object.ancestors().any(|it| it.is_function() || it.kind() == tree::Kind::Call) {
        return None;
    }
    Some(outline(&entries(object, 0), true))
}

pub fn properties(text: &str) -> Outline {
    let (mut entries, mut at, mut is_continued) = (Vec::<Entry>::new(), 0, false);
    for line in text.split_inclusive('\n') {
        let (code, span) = (line.trim_start(), at..at + line.trim_end_matches('\n').len());
        at += line.len();
        match entries.last_mut() {
            Some(entry) if is_continued => entry.span.end = span.end,
            _ if code.is_empty() || code.starts_with(['#', '!']) => continue,
            _ => {
                let key = code.split(['=', ':', ' ', '\t', '\n']).next().unwrap_or_default().to_owned();
                entries.push(Entry { is_fixed: key.contains('\\'), key, span, children: Vec::new() });
            }
        }
        is_continued = line.trim_end_matches('\n').chars().rev().take_while(|it| *it == '\\').count() % 2 == 1;
    }
    outline(&entries, false)
}

/// Keys that start their lines are cut by lines. All else is a value.
pub fn yaml(text: &str) -> Option<Outline> {
    let (mut parser, mut events) = (Parser::new_from_str(text), Vec::new());
    loop {
        match parser.next_token().ok()? {
            (Event::StreamEnd, _) => break,
            // Removing a key could take an anchor along.
            (Event::Alias(_), _) => return None,
            (event, mark) => events.push((event, mark.line() as u32, mark.col())),
        }
    }
    let reader = &mut Yaml { text, lines: Lines::new(text, &[]), events: events.into_iter() };
    match reader.events.find(|(event, ..)| !matches!(event, Event::StreamStart | Event::DocumentStart)) {
        Some((Event::MappingStart(..), ..)) => {}
        Some(_) => return None,
        None => return Some(Outline::default()),
    }
    let entries = reader.mapping(0)?;
    let has_more = reader.events.any(|(event, ..)| matches!(event, Event::DocumentStart));
    if has_more { None } else { Some(outline(&entries, false)) }
}

struct Yaml<'t> {
    text: &'t str,
    lines: Lines,
    /// Each with its line and its column.
    events: std::vec::IntoIter<(Event, u32, usize)>,
}

impl Yaml<'_> {
    /// The entries up to the end of the mapping. None, if it is in braces.
    fn mapping(&mut self, depth: usize) -> Option<Vec<Entry>> {
        let (mut entries, mut is_by_lines) = (Vec::new(), true);
        loop {
            let (key, line, column) = match self.events.next().filter(|_| depth < 100)? {
                (Event::MappingEnd, ..) => return Some(if is_by_lines { entries } else { Vec::new() }),
                (Event::Scalar(key, ..), line, column) => (key, line, column),
                _ => return None,
            };
            let children = match self.events.next()?.0 {
                Event::MappingStart(..) => self.mapping(depth + 1)?,
                Event::SequenceStart(..) => self.skip().map(|()| Vec::new())?,
                _ => Vec::new(),
            };
            let start = self.lines.span(line).start;
            let indent = self.text[start..].bytes().take_while(|it| *it == b' ').count();
            is_by_lines &= indent == column;
            let span = start + indent..self.end_of_block(start, indent);
            let has_own_lines = children
                .first()
                .is_none_or(|it: &Entry| !self.text[span.start..it.span.start].trim_end().ends_with('{'));
            entries.push(Entry {
                key,
                span,
                children: if has_own_lines { children } else { Vec::new() },
                is_fixed: false,
            });
        }
    }

    fn skip(&mut self) -> Option<()> {
        let mut depth = 1;
        while depth > 0 {
            match self.events.next()?.0 {
                Event::MappingStart(..) | Event::SequenceStart(..) => depth += 1,
                Event::MappingEnd | Event::SequenceEnd => depth -= 1,
                _ => {}
            }
        }
        Some(())
    }

    /// The end of the last line that belongs to the key on the line at `start`.
    fn end_of_block(&self, start: usize, indent: usize) -> usize {
        let (mut at, mut end) = (start, start);
        for line in self.text[start..].split_inclusive('\n') {
            let code = line.trim_start_matches(' ');
            let own = line.len() - code.len();
            if at == start
                || (!code.trim().is_empty() && own > indent)
                || (own == indent && code.starts_with(['-', ']', '}']) && code[1..].starts_with([' ', '\n']))
            {
                end = at + line.trim_end_matches('\n').len();
            } else if !code.trim().is_empty() && !code.starts_with('#') {
                break;
            }
            at += line.len();
        }
        end
    }
}
