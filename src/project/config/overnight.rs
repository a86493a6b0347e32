//! The parts of `overnight.yaml` that concern us. Other tools own the rest of that file, so unknown keys are fine.

use yaml_rust2::parser::{Event, Parser};
use yaml_rust2::{Yaml, YamlLoader};

use super::PathSet;

/// Nodes, with aliases expanded.
const NODES: usize = 100_000;
const DEPTH: usize = 100;

#[derive(Clone, Default)]
pub struct Overnight {
    pub setup: Vec<String>,
    /// `baseline_validation`, then `final_validation`.
    validation: Vec<String>,
    surfaces: Vec<Surface>,
}

#[derive(Clone)]
struct Surface {
    paths: PathSet,
    test_paths: Vec<String>,
    quick_validation: Vec<String>,
}

impl Overnight {
    pub fn parse(text: &str) -> Result<Self, String> {
        check_size(text)?;
        let documents = YamlLoader::load_from_str(text).map_err(|error| error.to_string())?;
        let Some(document) = documents.first() else { return Ok(Overnight::default()) };
        let repo = get(mapping(document, "the file")?, "repo");
        let mut validation = strings(mapping(repo, "`repo`")?, "baseline_validation")?;
        validation.extend(strings(repo, "final_validation")?);
        let surface = |it| {
            let paths = PathSet::new(&strings(mapping(it, "each of `surfaces`")?, "paths")?);
            Ok(Surface {
                paths,
                test_paths: strings(it, "test_paths")?,
                quick_validation: strings(it, "quick_validation")?,
            })
        };
        let surfaces = match get(document, "surfaces") {
            Yaml::Array(surfaces) => surfaces.iter().map(surface).collect::<Result<_, String>>()?,
            Yaml::BadValue | Yaml::Null => Vec::new(),
            _ => return Err("`surfaces` must be a list".to_owned()),
        };
        Ok(Overnight { setup: strings(repo, "setup")?, validation, surfaces })
    }

    pub fn test_paths(&self) -> impl Iterator<Item = String> {
        self.surfaces.iter().flat_map(|surface| surface.test_paths.clone())
    }

    /// The quick checks of the surfaces that hold `paths`, and the repository's if some path is in none.
    pub fn validation(&self, paths: &[String]) -> Vec<String> {
        let mut commands = Vec::new();
        for path in paths {
            let holding = self.surfaces.iter().filter(|surface| surface.paths.contains(path));
            let quick: Vec<_> = holding.flat_map(|surface| &surface.quick_validation).collect();
            if quick.is_empty() && self.validation.is_empty() {
                return Vec::new();
            }
            commands.extend(if quick.is_empty() { self.validation.iter().collect() } else { quick });
        }
        commands.into_iter().cloned().collect()
    }
}

/// The loader copies what an alias names, and recurses, so a small file could exhaust memory or the stack.
fn check_size(text: &str) -> Result<(), String> {
    let mut parser = Parser::new_from_str(text);
    let (mut nodes, mut open, mut anchored) = (0, Vec::new(), std::collections::HashMap::new());
    while nodes <= NODES && open.len() <= DEPTH {
        match parser.next_token().map_err(|error| error.to_string())?.0 {
            Event::StreamEnd => return Ok(()),
            Event::SequenceStart(anchor, ..) | Event::MappingStart(anchor, ..) => open.push((anchor, nodes)),
            Event::SequenceEnd | Event::MappingEnd => {
                anchored.extend(open.pop().map(|(anchor, before)| (anchor, nodes - before)))
            }
            Event::Scalar(text, _, anchor, _) => drop(anchored.insert(anchor, text.len() / 100)),
            Event::Alias(anchor) => nodes += anchored.get(&anchor).unwrap_or(&0),
            _ => {}
        }
        nodes += 1;
    }
    Err(format!("it has more than {NODES} nodes or {DEPTH} levels"))
}

/// A key's value, also through a `<<` merge.
fn get<'a>(node: &'a Yaml, key: &str) -> &'a Yaml {
    let merged = node["<<"].as_vec().map_or(std::slice::from_ref(&node["<<"]), Vec::as_slice);
    let inherited = merged.iter().filter(|base| base.is_hash()).map(|base| get(base, key));
    std::iter::once(&node[key]).chain(inherited).find(|value| !value.is_badvalue()).unwrap_or(&node[key])
}

fn mapping<'a>(node: &'a Yaml, what: &str) -> Result<&'a Yaml, String> {
    match node {
        Yaml::Hash(_) | Yaml::Null | Yaml::BadValue => Ok(node),
        _ => Err(format!("{what} must be a mapping of keys to values")),
    }
}

fn strings(node: &Yaml, key: &str) -> Result<Vec<String>, String> {
    let string = |item: &Yaml| match item {
        Yaml::String(text) | Yaml::Real(text) => Ok(text.clone()),
        // `true` and `false` are commands too.
        Yaml::Boolean(value) => Ok(value.to_string()),
        Yaml::Integer(value) => Ok(value.to_string()),
        _ => Err(format!("`{key}` must be a string or a list of strings; quote a command that holds `: `")),
    };
    match get(node, key) {
        Yaml::BadValue | Yaml::Null => Ok(Vec::new()),
        Yaml::Array(items) => items.iter().map(string).collect(),
        one => Ok(vec![string(one)?]),
    }
}
