//! Names for a helper and its parameters, from the words around the copies. Where those give none, there is no helper.

use super::interface::{Hole, Interface};
use super::run::{Run, function_name};
use super::writing::Dialect;
use crate::syntax::rewrite::literal::unquoted;
use crate::syntax::rewrite::names::{camel_case, parts};
use crate::syntax::tree::{Kind, Node, Role};

/// By themselves these say nothing, or are no names.
const EMPTY_WORDS: [&str; 22] = [
    "get", "set", "on", "handle", "do", "is", "to", "by", "for", "with", "from", "of", "in", "as", "and", "or",
    "class", "default", "new", "delete", "import", "function",
];

fn spelled(words: &[String], dialect: Dialect) -> String {
    if dialect == Dialect::Python { words.join("_") } else { camel_case(words) }
}

/// The words that all of `names` have, without a preposition at the end.
fn common_words<'n>(mut names: impl Iterator<Item = &'n str>) -> Vec<String> {
    let mut common = parts(names.next().unwrap_or_default());
    for name in names {
        let own = parts(name);
        common.retain(|word| own.contains(word));
    }
    while common.pop_if(|word| EMPTY_WORDS.contains(&word.as_str())).is_some() {}
    common
}

pub fn helper(runs: &[Run], interface: &Interface, dialect: Dialect) -> Option<String> {
    let with_verb = |verb: &str, name: &str| [vec![verb.to_owned()], parts(name)].concat();
    let only_checks = runs[0]
        .statements
        .iter()
        .all(|it| it.kind() == Kind::If && it.descendants().any(|it| it.kind() == Kind::Throw));
    let words = if let Some(output) = &interface.output {
        let common = common_words(output.iter().map(|it| it.text())).join("_");
        if common.len() < 3 {
            return None;
        }
        with_verb("get", &common)
    } else if runs.iter().all(|it| it.is_tail) {
        common_words(runs.iter().map(|it| function_name(it.function).unwrap_or_default()))
    } else if only_checks {
        with_verb("check", interface.inputs.first()?[0].text())
    } else {
        return None;
    };
    if words.iter().all(|word| EMPTY_WORDS.contains(&word.as_str())) {
        return None;
    }
    let prefix = match dialect {
        Dialect::Python => "_",
        Dialect::JavaScript if interface.is_method => "#",
        Dialect::JavaScript | Dialect::TypeScript => "",
    };
    Some(format!("{prefix}{}", spelled(&words, dialect)))
}

/// What the code calls the value that stands at `node`: its argument, its key, or what it is compared with.
fn role_of(node: Node<'_>) -> Option<String> {
    let parent = node.parent()?;
    let named = match parent.kind() {
        Kind::NamedArgument | Kind::Pair => parent.get(Role::Name)?,
        Kind::Assign => parent.get(Role::Target)?.get(Role::Name)?,
        Kind::Binary if parent.operator().starts_with(['=', '!']) => {
            parent.children().find(|it| *it != node)?.get(Role::Name)?
        }
        Kind::Index if node.role() == Role::Value => return Some("key".to_owned()),
        _ => return None,
    };
    Some(unquoted(named.text()).map_or(named.text().to_owned(), |it| it.to_string()))
}

/// The possible names of a parameter, the best first.
fn candidates(hole: &Hole) -> Vec<Vec<String>> {
    let (value, text) = (hole.values[0], hole.values[0].text());
    let mut all: Vec<_> = hole.places.iter().filter_map(|it| role_of(*it)).map(|it| parts(&it)).collect();
    if value.kind() == Kind::Name {
        let mut common = common_words(hole.values.iter().map(|it| it.text()));
        if text.starts_with(char::is_uppercase) && text.contains(char::is_lowercase) && !common.is_empty() {
            common.push("type".to_owned());
        }
        all.push(common);
    } else if value.kind() == Kind::String {
        all.push(parts(match () {
            _ if text.contains("://") => "url",
            _ if text.contains(' ') => "message",
            _ if text.contains('/') => "path",
            _ => "name",
        }));
    }
    all
}

/// One for each hole.
pub fn parameters(run: &Run, holes: &[Hole], dialect: Dialect) -> Option<Vec<String>> {
    let variables = run.leaves();
    let mut names = Vec::new();
    for hole in holes {
        let is_free = |name: &String| {
            name.starts_with(char::is_alphabetic)
                && !EMPTY_WORDS.contains(&name.as_str())
                && !names.contains(name)
                && variables.iter().all(|it| it.text() != name)
        };
        let name = candidates(hole).iter().map(|words| spelled(words, dialect)).find(is_free)?;
        names.push(name);
    }
    Some(names)
}
