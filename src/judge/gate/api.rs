//! Pairs each public name before a change with what it is after, for the export and signature gates.

use std::collections::{BTreeMap, HashMap};

use super::Subject;
use crate::syntax::facts::{Shape, Symbol};

/// Levels of base classes that are searched for a member.
const BASE_HOPS: usize = 8;

pub struct Pair<'a> {
    pub path: &'a str,
    /// Never empty.
    pub before: Vec<&'a Symbol>,
    pub after: Vec<&'a Symbol>,
    count_duplicates: bool,
}

impl<'a> Pair<'a> {
    /// The signatures before and after.
    pub fn signatures(&self) -> [Vec<&'a str>; 2] {
        [&self.before, &self.after].map(|symbols| {
            let signature = |symbol: &&'a Symbol| {
                if let Shape::Signature(text) = &symbol.shape { Some(text.as_str()) } else { None }
            };
            let mut signatures: Vec<_> = symbols.iter().filter_map(signature).collect();
            signatures.sort_unstable();
            if !self.count_duplicates {
                signatures.dedup();
            }
            signatures
        })
    }

    /// At the declaration as it is now, if there is one.
    pub fn objection(&self, refusal: crate::base::error::Refusal) -> super::Objection {
        super::Objection {
            path: self.path.to_owned(),
            line: self.after.first().unwrap_or(&self.before[0]).line,
            refusal,
            ground: super::Ground::Seen,
        }
    }

    pub fn describe(&self) -> String {
        format!("`{}` ({}:{})", self.before[0].name, self.path, self.before[0].line)
    }
}

/// A file, or a folder where the language makes that one namespace.
fn module<'a>(subject: &Subject<'a>) -> &'a str {
    let path = &subject.file.path;
    let by_folder = subject.file.language().is_some_and(|language| language.table.api.folder_is_module);
    if by_folder { &path[..path.rfind('/').map_or(0, |at| at + 1)] } else { path }
}

/// `Cart` for `Cart.total` and `Cart: Base`.
pub fn head(name: &str) -> &str {
    name.split(['.', ':']).next().unwrap_or(name)
}

pub fn pairs<'a>(subjects: &'a [Subject]) -> Vec<Pair<'a>> {
    let mut after: HashMap<&str, Vec<(&str, &Symbol)>> = HashMap::new();
    let mut before: BTreeMap<(&str, &str), Pair> = BTreeMap::new();
    for subject in subjects {
        let (module, path) = (module(subject), subject.file.path.as_str());
        let count_duplicates = subject.file.language().is_some_and(|language| language.table.api.count_duplicates);
        subject
            .after
            .outline
            .api
            .iter()
            .for_each(|symbol| after.entry(&symbol.name).or_default().push((module, symbol)));
        for symbol in &subject.before.outline.api {
            let empty = || Pair { path, before: Vec::new(), after: Vec::new(), count_duplicates };
            before.entry((module, &symbol.name)).or_insert_with(empty).before.push(symbol);
        }
    }
    let named = |name: &str| after.get(name).into_iter().flatten().copied();
    let pair = |((module, name), mut pair): ((&str, &str), Pair<'a>)| {
        pair.after.extend(named(name).filter(|(place, _)| *place == module).map(|(_, symbol)| symbol));
        // What has become a re-export is judged by its declaration in another touched file.
        let here = || named(head(name)).filter(|(place, _)| *place == module).map(|(_, symbol)| &symbol.shape);
        if here().any(|shape| *shape == Shape::Alias) && !here().any(|shape| matches!(shape, Shape::Signature(_))) {
            pair.after.extend(named(name).filter(|(place, _)| *place != module).map(|(_, symbol)| symbol));
        }
        if let Some((owner, member)) = name.split_once('.').filter(|_| pair.after.is_empty()) {
            pair.after = inherited(&after, owner, member, BASE_HOPS);
        }
        pair
    };
    before.into_iter().map(pair).collect()
}

/// The member that `owner` still has from one of its bases in the touched files.
fn inherited<'a>(
    after: &HashMap<&str, Vec<(&str, &'a Symbol)>>,
    owner: &str,
    member: &str,
    hops: usize,
) -> Vec<&'a Symbol> {
    let prefix = format!("{owner}: ");
    let mut bases: Vec<_> = after.keys().filter_map(|name| name.strip_prefix(&prefix)).filter(|_| hops > 0).collect();
    bases.sort_unstable();
    let from_base = |base: &str| match after.get(format!("{base}.{member}").as_str()) {
        Some(found) => found.iter().map(|(_, symbol)| *symbol).collect(),
        None => inherited(after, base, member, hops - 1),
    };
    bases.into_iter().map(from_base).find(|found| !found.is_empty()).unwrap_or_default()
}
