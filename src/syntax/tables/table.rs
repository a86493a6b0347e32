//! The shape of the files in `grammars/`.
//!
//! A *kind* is a tree-sitter node kind, optionally after its ancestors: `binary_expression/&&`.
//! A *selector* leads from a node to others, by steps of a field name, `*` (named children) or `:kind`.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::references::{Probes, References, Sites};
use crate::syntax::tree;

/// Node kind to selector.
pub type Selectors = BTreeMap<String, String>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Common {
    pub test_folders: Vec<String>,
    pub test_paths: Vec<String>,
    pub vendored_folders: Vec<String>,
    pub maybe_own_folders: Vec<String>,
    pub migration_paths: Vec<String>,
    pub unsearched: Vec<String>,
    pub maybe_templates: Vec<String>,
    pub prose_holders: Vec<String>,
    pub translation_folders: Vec<String>,
    pub templates: Vec<String>,
    pub launchers: Vec<String>,
    pub locks: Vec<Lock>,
    pub manifests: Vec<String>,
    pub cache_folders: Vec<String>,
    pub seeded_caches: Vec<String>,
    pub standing_comments: String,
    pub sparing_comments: super::references::Pattern,
    pub switch_comments: super::references::Pattern,
    pub generated_markers: Vec<Vec<String>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Table {
    /// These three come first, and are read apart from the rest.
    name: IgnoredAny,
    extensions: IgnoredAny,
    shebangs: IgnoredAny,
    pub parser: String,
    pub parser_by_extension: BTreeMap<String, String>,
    pub line_comment: String,
    pub coding_line: bool,
    /// Whether files with very long lines are taken for minified.
    pub minified: bool,
    pub stale_caches: Option<StaleCaches>,
    pub module_roots: Vec<String>,
    /// The usual names of inline modules that hold tests.
    pub test_modules: Vec<String>,
    pub test_paths: Vec<String>,
    pub generated_paths: Vec<String>,
    /// Files that tools and frameworks load by name.
    pub conventional_paths: Vec<String>,
    /// The first that matches a folder gives its test command, and the first with a `kind` its type check or build.
    pub checks: Vec<CheckRule>,
    /// Whether a package's checks leave out the packages inside its folder.
    pub separate_nested_packages: bool,
    /// The language whose checks, references and probes this one shares.
    pub family: Option<String>,
    /// What to run in place of a check's program, if a file is there.
    pub launchers: Vec<Launcher>,
    pub respellings: Vec<Respelling>,
    pub nodes: Nodes,
    pub api: Api,
    pub references: References,
    pub sites: Sites,
    pub probes: Probes,
    pub tree: TreeShape,
    pub cutting: Cutting,
    pub reflection: super::reflection::Reflection,
    pub semantics: super::semantics::Semantics,
}

/// For syntax that the grammar lacks. Each group of `find` becomes `with`, filled up with spaces.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Respelling {
    pub find: String,
    pub with: String,
}

/// How a grammar's nodes map to the shared tree.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TreeShape {
    /// Their children belong to the node above.
    pub passed_over: Vec<String>,
    pub nodes: BTreeMap<String, NodeShape>,
}

#[derive(Deserialize)]
pub struct NodeShape {
    pub is: tree::Kind,
    /// The selectors of its children.
    #[serde(flatten)]
    pub roles: BTreeMap<tree::Role, String>,
}

/// What must be seen to when code is cut out.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Cutting {
    /// What stands in a block that would be left empty.
    pub empty_block: Option<String>,
    /// Import lists nest, and one of a single name loses its braces.
    pub has_nested_imports: bool,
    /// A file with one of these texts stays, even with no code left in it.
    pub standing_texts: Vec<String>,
    /// The first that the project has set up is run on what is left.
    pub formatters: Vec<Formatter>,
    pub fixers: Vec<Fixer>,
    pub compilers: Vec<Compiler>,
    /// Each that the project has set up must find nothing new. `{paths}` stands for the changed files.
    pub linters: Vec<Compiler>,
    /// The statement that imports `{name}` from `{module}`.
    pub import: Option<String>,
    /// What lets other files use a private definition.
    pub sharing: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Formatter {
    /// The names of the files that set it up.
    pub files: Vec<String>,
    /// Such a file must hold this text.
    #[serde(default)]
    pub containing: String,
    /// It reads the text of `{path}` from stdin, and prints the result. `{edition}` is that of the manifest.
    pub run: String,
}

/// A compiler or a type checker that confirms dead code. Of those for one file, the first that is installed counts.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Compiler {
    pub name: String,
    /// It is run in the outermost folders that hold one of these files.
    pub files: Vec<String>,
    /// Only where that file has this text.
    pub containing: Option<String>,
    pub run: String,
    /// One error hides no other, so it can speak for code that has errors already.
    #[serde(default)]
    pub lists_all_errors: bool,
    pub reporter: Option<Reporter>,
}

/// A tool that lists dead code by itself.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reporter {
    pub name: String,
    /// Without this key, the compiler's own warnings are read.
    pub run: Option<String>,
    /// A line with one of these texts, and with a definition's file and name, calls that dead.
    pub signs: Vec<String>,
}

/// A linter whose fixes `--fixers` tries.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fixer {
    pub name: String,
    /// It is run in the outermost folders that hold one of these files.
    pub files: Vec<String>,
    /// Without such a file, it is run in the root.
    #[serde(default)]
    pub runs_anywhere: bool,
    /// It edits the files in its folder.
    pub run: String,
}

/// Compiled forms of `dir/name.ext`, at `dir/<folder>/name.*<suffix>`, that must go when it is written.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StaleCaches {
    pub folder: String,
    pub suffix: String,
    /// Names a folder that mirrors the file system and holds the caches instead.
    pub prefix_variable: String,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum StaticCheck {
    Types,
    Build,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CheckRule {
    /// Left out for tests.
    pub kind: Option<StaticCheck>,
    pub files: Vec<String>,
    pub containing: Option<String>,
    pub lacking: Option<String>,
    pub if_installed: bool,
    pub run: String,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Launcher {
    pub programs: Vec<String>,
    /// `{program}` stands for the program, here and in `run`.
    pub file: String,
    pub run: String,
    pub if_installed: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Nodes {
    pub comments: Vec<String>,
    /// Comments, where they are their parent's only child.
    pub docstrings: Vec<String>,
    /// One token, whatever is inside.
    pub atoms: Vec<String>,
    pub functions: Vec<String>,
    /// Decisions inside belong to no function.
    pub outside: Vec<String>,
    pub decisions: Vec<String>,
    /// Decisions, but for the first in their parent.
    pub arms: Vec<String>,
    /// Take back the decision of the case that they make a default.
    pub defaults: Vec<String>,
    /// Decisions inside do not count.
    pub opaque: Vec<String>,
    pub nesting: Vec<String>,
    /// A token, and the kind that does not deepen nesting right after it.
    pub else_if: Option<(String, String)>,
    /// `measure` skips the inside of a node that is on one line and holds none of these texts. So whatever counts
    /// inside another node must bring one along. Without any, nothing is skipped.
    pub signs: Vec<String>,
    /// Nodes that prefix the names of the functions in them.
    pub owners: Selectors,
    /// Nodes that name an anonymous function that is their child.
    pub named_by: Selectors,
    pub imports: Selectors,
    /// How to get from a compound node to the names in it.
    pub names: Selectors,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Api {
    /// Public means a capital first letter, not a modifier.
    pub capitalised: bool,
    pub modifiers: String,
    pub public_modifiers: Vec<String>,
    pub private_modifiers: Vec<String>,
    pub signature_modifiers: Vec<String>,
    pub folder_is_module: bool,
    pub count_duplicates: bool,
    /// Nodes that only group declarations.
    pub containers: Vec<String>,
    pub declarations: BTreeMap<String, Declaration>,
}

/// A declaration's signature is all its tokens but its name, modifiers, members and `except`.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Declaration {
    /// The first selector that finds anything gives the names. The default is `name`.
    pub name: Option<Vec<String>>,
    pub except: Vec<String>,
    pub members: Option<String>,
    /// Members are public unless marked private.
    pub open: bool,
    /// Public whenever its owner is.
    pub always: bool,
    /// A type, though it has no members.
    pub is_type: bool,
    /// The type that this belongs to, where it is written outside it.
    pub owner: Option<String>,
    pub bases: Vec<String>,
}

/// A kind of lock file.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lock {
    pub name: String,
    pub manifest: String,
    /// It is of this kind only if it holds this text.
    #[serde(default)]
    pub containing: String,
    /// It works offline. Without one, the file cannot be updated.
    pub run: Option<String>,
    /// It lists packages without saying which the project asks for itself, so a removal may leave it as it is.
    #[serde(default)]
    pub is_flat: bool,
}
