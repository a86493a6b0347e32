//! The parts of a language's table that say who uses what, and where a probe can go.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::table::Selectors;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct References {
    pub modules: Modules,
    /// Files that stand for their folder.
    pub folder_files: Vec<String>,
    pub self_names: Vec<String>,
    /// A bare name can mean a member of the class around it.
    pub members_in_scope: bool,
    /// A string in another file can reach a private name.
    pub reflective: bool,
    /// A base class can call methods that are not marked as overriding.
    pub unmarked_overrides: bool,
    /// A block's last expression is its value, unless a `;` follows.
    pub has_tail_values: bool,
    /// A line that starts with one of these continues the line before, unless a `;` stands between.
    pub continuing_signs: String,
    /// Extensions of other files that can name its definitions.
    pub named_in: Vec<String>,
    /// Decorators, attributes and annotations that neither register what they stand on nor name anything.
    pub quiet_marks: Vec<String>,
    /// Those that do not register it.
    pub inert_marks: Vec<String>,
    /// Base classes that call no private method, and keep no list of subclasses.
    pub inert_bases: Vec<String>,
    /// The roots of the standard library.
    pub standard_modules: Vec<String>,
    /// Modules that are imported for what that does.
    pub effect_modules: Vec<String>,
    /// Imported names that are surely no trait.
    pub plain_types: Vec<String>,
    /// Types that say nothing of which members a value has.
    pub transparent_types: Vec<String>,
    /// No other type can stand in for a struct.
    pub has_exact_types: bool,
    /// A module can be handed on as an object.
    pub modules_are_values: bool,
    /// The method sets that libraries ask a value for at run time. A `*` stands for any ending.
    pub asserted_interfaces: Vec<Vec<String>>,
    /// A member whose name starts so is the project's own, as no library offers such names.
    pub private_starts: String,
    /// The name that binds nothing.
    pub blank: String,
    /// Names that show a serialiser which reads private fields by reflection.
    pub field_readers: Vec<String>,
    /// Names that the runtime calls.
    pub hooks: Vec<String>,
    /// A pattern for a comment or mark that says to keep something, and one that says so for the whole file.
    pub keep: String,
    pub keep_file: String,

    // The rest is for tree-sitter.
    pub identifiers: Vec<String>,
    /// Names that a variable does not hide.
    pub types: Vec<String>,
    pub fields: Vec<String>,
    pub strings: Vec<String>,
    pub scopes: Vec<String>,
    pub imports: Vec<String>,
    /// A macro's arguments, which have no structure.
    pub token_trees: Vec<String>,
    /// An initialiser that holds one of these may have a side effect.
    pub effects: Vec<String>,
    /// A comment in which one of these words stands names code.
    pub comment_tags: Vec<String>,
    /// In a comment that starts so, a name in square brackets is a link to code.
    pub linking_comments: Vec<String>,
    /// The patterns that bind local variables.
    pub locals: Selectors,
    /// Those of them that only assign, unless they hold this token.
    pub locals_need: BTreeMap<String, String>,
    pub accesses: BTreeMap<String, Access>,
    pub definitions: BTreeMap<String, Defining>,
}

/// How an import names a file.
#[derive(Clone, Copy, Default, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Modules {
    /// `a.b`, `..b`.
    Dotted,
    /// `./a/b.js`.
    Paths,
    /// `crate::a::b`, with `mod b;` in the parent.
    Tree,
    /// The import names a folder, whose files see each other.
    #[default]
    Folders,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Access {
    /// Without one, the last child is the name and the first its owner.
    pub name: Option<String>,
    pub of: Option<String>,
    /// It leads through modules and types, not values.
    pub path: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Defining {
    pub kind: String,
    /// The default is `name`.
    pub name: Option<String>,
    /// The node that holds its members.
    pub body: Option<String>,
    pub bases: Vec<String>,
    /// The type that it is written outside of.
    pub receiver: Option<String>,
    /// It is never dead: it decides a layout or a numbering.
    pub fixed: bool,
    /// Its members are as visible as it is, and never dead.
    pub open: bool,
    pub is_interface: bool,
    pub is_macro: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Sites {
    /// Nodes whose children are statements.
    pub lists: Vec<String>,
    /// Children of those that take no probe.
    pub unprobed: Vec<String>,
    pub blocks: Vec<String>,
    pub closures: Vec<String>,
    /// For a kind, the selectors of its conditional parts, each with the form of its probe.
    pub branches: BTreeMap<String, Selectors>,
    pub short_circuits: Vec<String>,
    /// Constants, in which nothing can be probed; and selectors that make a function one.
    pub frozen: Vec<String>,
    pub frozen_if: Vec<String>,
    /// Tokens that make a macro's arguments more than one block.
    pub branching: Vec<String>,
    pub terminators: Vec<String>,
    /// Statements that can be jumped to.
    pub labels: Vec<String>,
    /// Nodes that must stay ahead of the probes' header.
    pub preamble: Vec<String>,
    /// The compiler refuses an unreachable statement.
    pub must_be_reachable: bool,
    /// The declarations of variables that the compiler refuses if they are unused.
    pub must_be_used: Selectors,
}

/// Text for probes. `{file}` numbers the file, `{id}` the probe, and `{folder}` is where a probe leaves its file.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Probes {
    pub header: String,
    pub footer: String,
    pub call: String,
    /// What goes before and after the code, with `{call}` in it.
    pub forms: BTreeMap<String, (String, String)>,
}

/// `wraps` for `@functools.wraps(f)`, `rustfmt` and `skip` for `#[rustfmt::skip]`.
fn mark_path(mark: &str) -> impl Iterator<Item = &str> {
    let path = mark.trim_start_matches(['@', '#', '!', '[', ' ']).split(['(', '=', ']']).next().unwrap_or_default();
    path.split(['.', ':']).map(str::trim)
}

impl References {
    pub fn is_quiet(&self, mark: &str) -> bool {
        mark_path(mark).any(|part| self.quiet_marks.iter().any(|known| known == part))
    }

    /// Says which of `marks` may put what it stands on to use.
    pub fn registrar(&self, marks: &[String]) -> Option<String> {
        let is_inert =
            |mark: &str| mark_path(mark).last().is_some_and(|last| self.inert_marks.iter().any(|known| known == last));
        let mark = marks.iter().find(|mark| !self.is_quiet(mark) && !is_inert(mark))?;
        Some(format!("`{}` may register it", crate::error::excerpt(mark, 60)))
    }

    pub fn is_inert_base(&self, base: &str) -> bool {
        self.inert_bases.iter().any(|known| base.rsplit('.').next() == Some(known))
    }

    pub fn is_self(&self, qualifier: &str) -> bool {
        self.self_names.iter().any(|known| known == qualifier)
    }
}
