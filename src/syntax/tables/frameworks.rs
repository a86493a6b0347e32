//! What frameworks and tools load, call and need, although no code names it. Each has a file in `grammars/frameworks/`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use serde::Deserialize;

macro_rules! sources {
    ($($name:literal)*) => { &[$(include_str!(concat!("../../../grammars/frameworks/", $name, ".toml"))),*] };
}

const SOURCES: &[&str] = sources!(
    "alembic" "android" "angular" "askama" "astro" "cargo" "celery" "class-validator" "click" "conventions" "django" "electron" "expo" "fastapi"
    "fastify-autoload" "flask" "flyway" "gatsby" "go-binders" "go-rpc" "go" "jackson" "java" "javafx" "jest"
    "jpa" "lombok" "mybatis" "nest" "next" "node" "nuxt" "playwright" "prost" "pydantic" "pyo3" "pytest" "python-conventions"
    "python" "qt" "react" "remix" "serde" "service-loaders" "spring" "sqlalchemy" "storybook" "sveltekit" "tauri" "torch" "uniffi"
    "vite-pages" "vite" "vitepress" "vitest" "vscode" "wasm-bindgen" "web-extension" "webpack"
);

pub static BUILT_IN: LazyLock<Vec<Framework>> =
    LazyLock::new(|| SOURCES.iter().map(|text| super::built_in(text)).collect());

/// In its names, `*` stands for any text. Its files are globs from the folder of the package that uses it.
#[derive(Clone, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Framework {
    pub name: String,
    /// `javascript` stands for TypeScript too.
    pub language: String,
    /// Any of these dependencies switches it on. With none, and no signs, it is always on.
    #[serde(default)]
    pub dependencies: Vec<String>,
    /// So does a file of one of these names.
    #[serde(default)]
    pub signs: Vec<String>,
    /// The files that it loads.
    #[serde(default)]
    pub loads: Vec<Loads>,
    /// Its modules or packages, as imports spell them. An object that one of them is handed keeps only `calls`, and its fields.
    #[serde(default)]
    pub modules: Vec<String>,
    /// The methods that it calls on an object that it is handed, or on a class with one of its `decorators`.
    #[serde(default)]
    pub calls: Vec<String>,
    /// The members that it calls on any object, wherever that goes.
    #[serde(default)]
    pub members: Vec<String>,
    /// The top-level names that it looks for in any module.
    #[serde(default)]
    pub exports: Vec<String>,
    /// Decorators that only wrap or describe what they stand on, and so keep nothing.
    #[serde(default)]
    pub wrappers: Vec<String>,
    /// Decorators that offer a function to templates, under its own name or the one in their arguments.
    #[serde(default)]
    pub template_tags: Vec<String>,
    /// Decorators that register a class, and call none of its unmarked methods. Any other may call them all.
    #[serde(default)]
    pub decorators: Vec<String>,
    /// Base classes that call only some methods. Any other from outside the project may call them all.
    #[serde(default)]
    pub bases: Vec<Base>,
    /// The dependencies that it needs without an import.
    #[serde(default)]
    pub uses: Vec<String>,
    /// By dependency, the other names under which it is used: its programs, or its modules.
    #[serde(default)]
    pub aliases: BTreeMap<String, Vec<String>>,
    /// It compiles templates into the code, so they can use private names too.
    pub templates: Option<Templates>,
}

#[derive(Clone, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Templates {
    /// What a compiled template uses without naming it.
    #[serde(default)]
    pub uses: Vec<String>,
}

#[derive(Clone, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Loads {
    pub files: Vec<String>,
    /// Only those of them that have this text.
    pub containing: Option<String>,
    /// Only those of them that do not have this text.
    pub lacking: Option<String>,
    /// The exports that it takes from them. Without this key, all.
    pub exports: Option<Vec<String>>,
}

#[derive(Clone, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Base {
    pub names: Vec<String>,
    /// The modules that they come from. Without this key, any.
    pub modules: Option<Vec<String>>,
    /// Without this key, they may call any.
    pub calls: Option<Vec<String>>,
    /// Whether defining a subclass may put it to use, as defining a model makes a table.
    #[serde(default = "yes")]
    pub registers: bool,
}

fn yes() -> bool {
    true
}

impl Framework {
    /// Says what is wrong with one that a user has written.
    pub fn check(&self) -> Result<(), String> {
        if super::Language::named(&self.language).is_none() {
            return Err(format!("the framework `{}` needs one of the languages {}", self.name, super::names()));
        }
        for loads in &self.loads {
            loads.globs().map_err(|error| format!("in the framework `{}`: {error}", self.name))?;
        }
        Ok(())
    }
}

impl Loads {
    pub fn globs(&self) -> Result<GlobSet, globset::Error> {
        let mut set = GlobSetBuilder::new();
        for pattern in &self.files {
            set.add(GlobBuilder::new(pattern).literal_separator(true).empty_alternates(true).build()?);
        }
        set.build()
    }
}

/// Whether `text` fits `pattern`, in which each `*` stands for any text.
pub fn fits(pattern: &str, text: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let Some(mut text) = text.strip_prefix(start).and_then(|text| text.strip_suffix(end)) else { return false };
    for part in middle.split('*') {
        let Some(at) = text.find(part) else { return false };
        text = &text[at + part.len()..];
    }
    true
}

pub fn fits_any(patterns: &[String], text: &str) -> bool {
    patterns.iter().any(|pattern| fits(pattern, text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_file_is_built_in_and_valid() {
        let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/grammars/frameworks");
        assert_eq!(std::fs::read_dir(folder).unwrap().count(), BUILT_IN.len());
        for framework in BUILT_IN.iter() {
            assert_eq!(framework.check(), Ok(()));
        }
    }

    #[test]
    fn a_star_stands_for_any_text() {
        assert!(fits("get_*_display", "get_state_display"));
        assert!(fits("*eslint*", "eslint"));
        assert!(!fits("a*a", "a"));
        assert!(!fits("*b*a*", "ab"));
    }
}
