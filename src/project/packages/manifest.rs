//! The dependencies that a manifest declares, and the manifest without some of them.

use std::ops::Range;

use jsonc_parser::common::Ranged;
use serde_json::Value;
use toml::de::{DeTable, DeValue};

use super::manifest_edits::{self, CARGO_LISTS, NPM_LISTS};
use crate::base::paths;
use crate::syntax::tables::frameworks::fits;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Npm,
    Cargo,
    Pyproject,
    Requirements,
    GoMod,
}

#[derive(Clone, Debug)]
pub struct Dependency {
    /// For Python, in lower case and with `-` between its words.
    pub name: String,
    /// Its entry, without a comma.
    pub span: Range<usize>,
    /// Only tests and tools get it.
    pub is_for_development: bool,
}

impl Format {
    pub fn of(path: &str) -> Option<Format> {
        match paths::file_name(path) {
            "package.json" => Some(Format::Npm),
            "Cargo.toml" => Some(Format::Cargo),
            "pyproject.toml" => Some(Format::Pyproject),
            "go.mod" => Some(Format::GoMod),
            name if fits("*requirements*.txt", name) || fits("*requirements/*.txt", path) => Some(Format::Requirements),
            _ => None,
        }
    }

    pub fn language(self) -> &'static str {
        match self {
            Format::Npm => "javascript",
            Format::Cargo => "rust",
            Format::Pyproject | Format::Requirements => "python",
            Format::GoMod => "go",
        }
    }

    /// In the order of the text. A manifest that does not parse declares none.
    pub fn dependencies(self, text: &str) -> Vec<Dependency> {
        let mut found = match self {
            Format::Npm => in_package_json(text).unwrap_or_default(),
            Format::Cargo => DeTable::parse(text).map(|it| in_cargo_toml(it.get_ref(), text)).unwrap_or_default(),
            Format::Pyproject => DeTable::parse(text).map(|it| in_pyproject(it.get_ref(), text)).unwrap_or_default(),
            Format::Requirements => in_requirements(text),
            Format::GoMod => in_go_mod(text),
        };
        found.sort_by_key(|it| it.span.start);
        found
    }

    /// `text` without the dependencies of these names, and otherwise as it was.
    pub fn without(self, text: &str, names: &[&str]) -> String {
        let edited = match self {
            Format::Npm => manifest_edits::package_json(text, names),
            Format::Cargo => manifest_edits::cargo_toml(text, &|key| names.contains(&key)),
            Format::Pyproject => manifest_edits::pyproject(text, &|requirement| {
                distribution(requirement).is_some_and(|name| names.contains(&name.as_str()))
            }),
            Format::Requirements | Format::GoMod => {
                let going = self.dependencies(text).into_iter().filter(|it| names.contains(&it.name.as_str()));
                Some(manifest_edits::lines(text, going.map(|it| it.span)))
            }
        };
        edited.unwrap_or_else(|| text.to_owned())
    }

    /// Whether two texts say the same, whatever their layout.
    pub fn says_the_same(self, one: &str, other: &str) -> bool {
        let parse = |text: &str| match self {
            Format::Npm => serde_json::from_str::<Value>(text).ok(),
            Format::Cargo | Format::Pyproject => toml::from_str::<Value>(text).ok(),
            Format::Requirements | Format::GoMod => {
                let lines = text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
                Some(lines.filter(|words| !words.is_empty()).collect())
            }
        };
        parse(one).is_some_and(|value| Some(value) == parse(other))
    }
}

fn in_package_json(text: &str) -> Option<Vec<Dependency>> {
    let parsed = jsonc_parser::parse_to_ast(text, &Default::default(), &Default::default()).ok()?;
    let (manifest, mut found) = (parsed.value.as_ref()?.as_object()?, Vec::new());
    for key in NPM_LISTS {
        for entry in manifest.get_object(key).iter().flat_map(|list| &list.properties) {
            let name = entry.name.as_str().to_owned();
            found.push(Dependency {
                name,
                span: entry.start()..entry.end(),
                is_for_development: key.starts_with("dev"),
            });
        }
    }
    Some(found)
}

fn table<'t, 'i>(parent: &'t DeTable<'i>, key: &str) -> Option<&'t DeTable<'i>> {
    parent.get(key)?.get_ref().as_table()
}

/// The entries of a table whose keys are the names. One that has a `[header]` of its own ends at the next.
fn keyed(list: &DeTable, text: &str, is_for_development: bool, found: &mut Vec<Dependency>) {
    for (key, value) in list {
        let start = text[..key.span().start].rfind('\n').map_or(0, |at| at + 1);
        let is_header = text[start..].trim_start().starts_with('[');
        let from = value.span().end.max(key.span().end);
        let end = text[from..].find(if is_header { "\n[" } else { "\n" }).map_or(text.len(), |length| from + length);
        let span = start..text[..end].trim_end().len();
        found.push(Dependency { name: key.get_ref().to_string(), span, is_for_development });
    }
}

fn in_cargo_toml(manifest: &DeTable, text: &str) -> Vec<Dependency> {
    let targets = table(manifest, "target").into_iter().flatten().filter_map(|(_, it)| it.get_ref().as_table());
    let mut found = Vec::new();
    for parent in targets.chain([manifest]).chain(table(manifest, "workspace")) {
        for key in CARGO_LISTS {
            if let Some(list) = table(parent, key) {
                keyed(list, text, key.starts_with("dev"), &mut found);
            }
        }
    }
    found
}

/// `flask-login` for `Flask_Login[extra]>=1`. `None` for an option, a path or a URL.
pub(super) fn distribution(requirement: &str) -> Option<String> {
    let length = requirement.find(|c: char| !c.is_alphanumeric() && !"-_.".contains(c)).unwrap_or(requirement.len());
    let (name, rest) = requirement.split_at(length);
    let is_name = name.starts_with(char::is_alphanumeric) && !rest.starts_with(['+', ':', '/']);
    if is_name { Some(name.to_lowercase().replace(['_', '.'], "-")) } else { None }
}

fn in_pyproject(manifest: &DeTable, text: &str) -> Vec<Dependency> {
    let mut found = Vec::new();
    if let Some(list) = table(manifest, "tool").and_then(|it| table(table(it, "poetry")?, "dependencies")) {
        keyed(list, text, false, &mut found);
        found.retain(|it| it.name != "python");
        for dependency in &mut found {
            dependency.name = distribution(&dependency.name).unwrap_or_default();
        }
    }
    if let Some(DeValue::Array(list)) =
        table(manifest, "project").and_then(|it| Some(it.get("dependencies")?.get_ref()))
    {
        for entry in list {
            if let Some(name) = entry.get_ref().as_str().and_then(distribution) {
                found.push(Dependency { name, span: entry.span(), is_for_development: false });
            }
        }
    }
    found
}

/// Each line that is not blank, without the space around it, and where it is.
fn lines(text: &str) -> impl Iterator<Item = (&str, Range<usize>)> {
    let trimmed = text.lines().map(str::trim).filter(|line| !line.is_empty());
    trimmed.map(move |line| {
        let start = line.as_ptr() as usize - text.as_ptr() as usize;
        (line, start..start + line.len())
    })
}

fn in_requirements(text: &str) -> Vec<Dependency> {
    let (mut found, mut lines) = (Vec::new(), lines(text));
    while let Some((first, mut span)) = lines.next() {
        // pip joins a line that ends in a backslash to the next, unless it is a comment or the next is blank.
        while !first.starts_with('#') && text[span.clone()].ends_with('\\') {
            let is_followed = text[span.end..].split('\n').nth(1).is_some_and(|next| !next.trim().is_empty());
            let Some((_, next)) = (if is_followed { lines.next() } else { None }) else { break };
            span.end = next.end;
        }
        found.extend(distribution(first).map(|name| Dependency { name, span, is_for_development: false }));
    }
    found
}

fn in_go_mod(text: &str) -> Vec<Dependency> {
    let (mut found, mut is_in_list) = (Vec::new(), false);
    for (line, span) in lines(text).filter(|(line, _)| !line.starts_with("//")) {
        let name = match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["require", "(", ..] | ["require("] | [")", ..] => {
                is_in_list = line.starts_with("require");
                continue;
            }
            ["require", name, ..] => name,
            [name, ..] if is_in_list => name,
            _ => continue,
        };
        if !line.contains("// indirect") {
            found.push(Dependency { name: name.trim_matches('"').to_owned(), span, is_for_development: false });
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_keeps_its_commas_right() {
        let text = "{\n  \"dependencies\": {\n    \"a\": \"1\",\n    \"b\": \"1\",\n    \"c\": \"1\"\n  }\n}\n";
        assert_eq!(Format::Npm.without(text, &["b", "c"]), "{\n  \"dependencies\": {\n    \"a\": \"1\"\n  }\n}\n");
        let line = r#"{"dependencies": {"a": "1", "b": "1", "c": "1"}}"#;
        assert_eq!(Format::Npm.without(line, &["a", "c"]), r#"{"dependencies": {"b": "1"}}"#);
    }

    #[test]
    fn toml_entries_go_in_every_form() {
        let text = "[dependencies]\na = { version = '1' }\nb.workspace = true\nc = '1'\n[target.x.dev-dependencies.d]\npath = 'd'\n";
        assert_eq!(Format::Cargo.without(text, &["a", "b", "d"]), "[dependencies]\nc = '1'\n");
        let text = "[project]\ndependencies = ['A_b[x]>=1', 'c']\n";
        assert_eq!(Format::Pyproject.without(text, &["a-b"]), "[project]\ndependencies = ['c']\n");
    }

    #[test]
    fn toml_keeps_the_neighbours_comments_and_groups() {
        let text = "[dependencies]\na = '1' # one\n\nb = '1'\n# three\nc = '1'\n\n# tools\n[dependencies.d]\nx = 1\n\n[lib]\nx = 1";
        let expected = "[dependencies]\na = '1' # one\n\n# three\nc = '1'\n\n# tools\n[lib]\nx = 1";
        assert_eq!(Format::Cargo.without(text, &["b"]), text.replace("b = '1'\n", ""));
        assert_eq!(Format::Cargo.without(text, &["b", "d"]), expected.replace("# tools\n", ""));
        let text = "[project]\ndependencies = [\n  'a', # one\n  'b',\n  # three\n  'c', # more\n  'd',\n]\n";
        assert_eq!(Format::Pyproject.without(text, &["b", "d"]), text.replace("  'b',\n", "").replace("  'd',\n", ""));
        assert_eq!(
            Format::Pyproject.without("project.dependencies = ['a', 'b']\n", &["b"]),
            "project.dependencies = ['a']\n"
        );
    }

    #[test]
    fn a_requirement_goes_with_the_lines_that_continue_it() {
        let text = "a>=1 \\\n    ; python_version < '3.13' \\\n    --hash=sha256:0\n# b \\\nc; \\\n  os_name == 'nt'\n";
        assert_eq!(Format::Requirements.without(text, &["a"]), "# b \\\nc; \\\n  os_name == 'nt'\n");
        assert_eq!(Format::Requirements.dependencies(text).len(), 2);
    }

    #[test]
    fn options_urls_and_indirect_modules_are_no_dependencies() {
        let names = |format: Format, text| format.dependencies(text).into_iter().map(|it| it.name).collect::<Vec<_>>();
        assert_eq!(names(Format::Requirements, "-r a.txt\n# b\ngit+https://x/c\nD==1\n"), ["d"]);
        assert_eq!(
            names(Format::GoMod, "go 1.21\nrequire (\n\ta v1\n\tb v1 // indirect\n)\nrequire c v1\n"),
            ["a", "c"]
        );
    }
}
