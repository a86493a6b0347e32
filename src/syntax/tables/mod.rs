//! Which languages there are and how to tell them. All of it is data, from `grammars/` and `queries/`.

pub mod frameworks;
pub mod references;
pub mod reflection;
pub mod resources;
pub mod semantics;
pub mod table;

use std::path::Path;
use std::sync::{LazyLock, OnceLock};

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use table::{Common, Table};

/// A language's table, and the query that finds its inline tests.
const SOURCES: [(&str, &str); 6] = [
    (include_str!("../../../grammars/python.toml"), ""),
    (include_str!("../../../grammars/javascript.toml"), ""),
    (include_str!("../../../grammars/typescript.toml"), ""),
    (include_str!("../../../grammars/rust.toml"), ""),
    (include_str!("../../../grammars/go.toml"), ""),
    (include_str!("../../../grammars/java.toml"), include_str!("../../../queries/java/tests.scm")),
];

/// What tells a language, from the first lines of its table.
#[derive(serde::Deserialize)]
struct Identity {
    name: String,
    extensions: Vec<String>,
    shebangs: Vec<String>,
}

pub struct Language {
    identity: Identity,
    /// Read when it is first needed, as that takes longer than measuring a small file.
    pub table: LazyLock<Table, Box<dyn FnOnce() -> Table + Send>>,
    pub tests_query: &'static str,
    generated: OnceLock<GlobSet>,
    conventional: OnceLock<GlobSet>,
}

/// Reads a TOML file that is built into the program. Going through a `Value` compiles far less code for each type.
pub fn built_in<T: serde::de::DeserializeOwned>(text: &str) -> T {
    let value = toml::from_str(text).expect("a built-in file is TOML");
    serde_json::from_value(value).expect("a built-in file has the keys of its type")
}

pub static COMMON: LazyLock<Common> = LazyLock::new(|| built_in(include_str!("../../../grammars/common.toml")));

pub static ALL: LazyLock<Vec<Language>> = LazyLock::new(|| {
    let load = |(table, tests_query): (&'static str, _)| Language {
        identity: built_in(table.split("\nparser").next().unwrap_or(table)),
        table: LazyLock::new(Box::new(move || built_in(table))),
        tests_query,
        generated: OnceLock::new(),
        conventional: OnceLock::new(),
    };
    SOURCES.into_iter().map(load).collect()
});

impl Language {
    pub fn name(&self) -> &str {
        &self.identity.name
    }

    pub fn named(name: &str) -> Option<&'static Language> {
        ALL.iter().find(|language| language.name() == name)
    }

    /// JavaScript for TypeScript, whose files can use each other.
    pub fn family(&self) -> &Language {
        self.table.family.as_deref().and_then(Language::named).unwrap_or(self)
    }

    pub fn references(&self) -> &references::References {
        &self.family().table.references
    }

    pub fn reflection(&self) -> &reflection::Reflection {
        &self.family().table.reflection
    }

    pub fn semantics(&self) -> &semantics::Semantics {
        &self.family().table.semantics
    }

    pub fn by_extension(path: &Path) -> Option<&'static Language> {
        let extension = path.extension()?.to_str()?;
        ALL.iter()
            .find(|language| language.identity.extensions.iter().any(|known| known.eq_ignore_ascii_case(extension)))
    }

    /// By extension, or by the shebang in `head`, the file's first bytes, where there is none.
    pub fn of(path: &Path, head: &[u8]) -> Option<&'static Language> {
        if path.extension().is_some() {
            return Self::by_extension(path).filter(|_| !is_xml(head));
        }
        let text = head.iter().take(512).filter(|byte| byte.is_ascii() && **byte != 0).map(|&byte| char::from(byte));
        let line: String = text.take_while(|c| !matches!(c, '\n' | '\r')).collect();
        let program = line
            .strip_prefix("#!")?
            .split_whitespace()
            .map(|word| word.rsplit('/').next().unwrap_or(word))
            .find(|word| !matches!(*word, "env" | "npx") && !word.starts_with('-') && !word.contains('='))?
            .trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        ALL.iter().find(|language| language.identity.shebangs.iter().any(|known| known == program))
    }

    /// Whether a tool or framework of this language loads `path` by its name alone.
    pub fn is_conventional_path(&self, path: &str) -> bool {
        self.conventional.get_or_init(|| built_in_globs(&self.family().table.conventional_paths)).is_match(path)
    }

    pub fn is_generated_path(&self, path: &str) -> bool {
        self.generated.get_or_init(|| built_in_globs(&self.table.generated_paths)).is_match(path)
    }
}

/// Whether a file is XML whatever its extension, as Qt's translations in `.ts` are.
pub fn is_xml(head: &[u8]) -> bool {
    let (text, ..) = encoding_rs::UTF_8.decode(&head[..head.len().min(64)]);
    ["<?xml ", "<!DOCTYPE TS", "<TS "].iter().any(|start| text.trim_start().starts_with(start))
}

impl PartialEq for Language {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

/// Whether `path` is markup with scripts in it. Those are measured as JavaScript; to the gates it is in no language.
pub fn is_component(path: &Path) -> bool {
    path.extension().is_some_and(|extension| ["vue", "svelte", "astro"].iter().any(|known| extension == *known))
}

/// The language of a component's scripts, for the reference index.
pub fn of_component(path: &str) -> Option<&'static Language> {
    Language::named("javascript").filter(|_| is_component(path.as_ref()))
}

/// Whether any language's conventions make `path` a test, a fixture or a test runner's configuration.
pub fn is_test_path(path: &str) -> bool {
    static PATTERNS: LazyLock<GlobSet> = LazyLock::new(|| {
        built_in_globs(ALL.iter().flat_map(|language| &language.table.test_paths).chain(&COMMON.test_paths))
    });
    path.rsplit('/').skip(1).any(|folder| COMMON.test_folders.iter().any(|known| known == folder))
        || PATTERNS.is_match(path)
}

/// Whether some tool or framework loads `path` by its name alone.
pub fn is_conventional_path(path: &str) -> bool {
    static PATTERNS: LazyLock<GlobSet> =
        LazyLock::new(|| built_in_globs(ALL.iter().flat_map(|language| &language.table.conventional_paths)));
    PATTERNS.is_match(path)
}

/// The names of all languages, for messages.
pub fn names() -> String {
    ALL.iter().map(Language::name).collect::<Vec<_>>().join(", ")
}

fn built_in_globs<'a>(patterns: impl IntoIterator<Item = &'a String>) -> GlobSet {
    let mut set = GlobSetBuilder::new();
    for pattern in patterns {
        set.add(GlobBuilder::new(pattern).literal_separator(true).build().expect("the globs in grammars/ are valid"));
    }
    set.build().expect("the globs in grammars/ are valid")
}
