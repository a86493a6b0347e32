//! The parts of a language's table that say who uses what, and where a probe can go.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use regex::Regex;
use serde::Deserialize;

use super::table::Selectors;
use crate::syntax::survey::{self, Caller};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct References {
    /// An import names a folder, whose files see each other's names.
    pub packages_are_folders: bool,
    /// A file is a module once its parent declares it. An import names a module, and never a file.
    pub declares_modules: bool,
    /// An import is a path in a string.
    pub imports_are_paths: bool,
    /// An import is a dotted name, which a string can spell too.
    pub imports_are_dotted: bool,
    /// What a module imports, others can import from it.
    pub imports_are_handed_on: bool,
    pub unused_import: UnusedImport,
    /// Nothing is hidden from other files, but a name that starts so is not for them.
    pub private_prefix: Option<String>,
    /// A name that starts so is unused on purpose.
    pub unused_prefix: Option<String>,
    /// A private member is hidden only from the type checker.
    pub is_privacy_in_types: bool,
    /// The objects through which a script's top-level names can be reached.
    pub global_objects: Vec<String>,
    /// A class body sees its own names, though its methods do not.
    pub class_body_is_scope: bool,
    /// A type can have a method for a base class or an interface, with nothing at the method to show it.
    pub has_inheritance: bool,
    pub has_macros: bool,
    /// A function from elsewhere may be generic, so that its wrapper settles a type.
    pub has_static_types: bool,
    /// Files that stand for their folder.
    pub folder_files: Vec<String>,
    pub self_names: Vec<String>,
    /// The objects that only print. A nested call of one makes no module a script.
    pub loggers: Vec<String>,
    /// A bare name can mean a member of the class around it.
    pub members_in_scope: bool,
    /// A base class can find its subclasses, so that defining one has an effect.
    pub lists_subclasses: bool,
    /// A string in another file can reach a private name.
    pub reflective: bool,
    /// Modules that look up another package's exports by name, as Go's `plugin` does.
    pub export_finders: Vec<String>,
    /// A base class can call methods that are not marked as overriding.
    pub unmarked_overrides: bool,
    /// A block's last expression is its value, unless a `;` follows.
    pub has_tail_values: bool,
    /// A line that starts with one of these continues the line before, unless a `;` stands between.
    pub continuing_signs: String,
    /// Extensions of other files that can name its definitions.
    pub named_in: Vec<String>,
    /// Extensions of files that hold code in this language, or code that is built with it, which no parser reads.
    pub embedded_in: Vec<String>,
    /// Any other file in a package's folder may be built into it, but for those with these extensions.
    pub unbuilt_beside: Option<Vec<String>>,
    /// Those of `named_in` whose code cannot use a private name.
    pub related: Vec<String>,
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
    /// Types whose values have the members of their one argument, as `Box<Cart>` has.
    pub transparent_types: Vec<String>,
    /// Where any other generic type may be transparent too, those that surely are not.
    pub opaque_types: Option<Vec<String>>,
    /// The names of a class's constructor.
    pub constructors: Vec<String>,
    /// The methods of collections that store their arguments, and those that give objects back.
    pub storing_methods: Vec<String>,
    pub collection_methods: Vec<String>,
    /// The methods that outside code may call on any object that it is handed, unless a framework says which it does.
    pub reflected_members: Vec<String>,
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
    /// `==` and the keys of a map read all fields of a struct.
    pub compares_structs: bool,
    /// Names that the runtime or a library calls.
    pub hooks: Vec<String>,
    /// A pattern for a comment or mark that says to keep something, and one that says so for the whole file.
    pub keep: Pattern,
    pub keep_file: Pattern,

    // The rest is for tree-sitter.
    pub identifiers: Vec<String>,
    /// Names that a variable does not hide.
    pub types: Vec<String>,
    pub fields: Vec<String>,
    pub strings: Vec<String>,
    pub scopes: Vec<String>,
    /// The nodes that hold members, even where they belong to no named type.
    pub bodies: Vec<String>,
    pub imports: Vec<String>,
    /// An initialiser that holds one of these may have a side effect.
    pub effects: Vec<String>,
    /// The entries of a literal that give one field its value.
    pub initialisers: Vec<String>,
    /// Calls that only make a value, if their arguments do.
    pub pure_calls: Vec<String>,
    /// A comment in which one of these words stands names code.
    pub comment_tags: Vec<String>,
    /// A pattern for a comment that speaks to a tool. It names code, and the tool may use the definition below it.
    pub directive: Pattern,
    /// The directives that only tell the compiler or a linter how to treat the code.
    pub inert_directive: Pattern,
    /// The patterns that bind local variables.
    pub locals: Selectors,
    /// Those of them that only assign, unless they hold this token.
    pub locals_need: BTreeMap<String, String>,
    /// The parts of a node that are called or assigned to.
    pub operands: BTreeMap<String, (String, survey::Access)>,
    pub accesses: BTreeMap<String, Access>,
    pub definitions: BTreeMap<String, Defining>,
}

/// What an import can be there for, if nothing spells its name.
#[derive(Clone, Copy, Default, Deserialize, PartialEq)]
#[serde(rename_all = "kebab-case")]
pub enum UnusedImport {
    #[default]
    Nothing,
    /// It would not compile, so the package has another name than its path suggests.
    IsRefused,
    /// It may bring a trait's methods into scope.
    MayBeTrait,
    /// It runs the module.
    Runs,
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
    pub kind: survey::Kind,
    /// The default is `name`.
    pub name: Option<String>,
    /// The node that holds its members.
    pub body: Option<String>,
    pub bases: Vec<String>,
    /// The type that it is written outside of.
    pub receiver: Option<String>,
    /// It is never dead: it decides a layout or a numbering.
    pub fixed: bool,
    /// It can be dead after all where the whole program is known, if it has only a private name and a type.
    pub loose: bool,
    /// Its members are as visible as it is, and never dead.
    pub open: bool,
    pub is_interface: bool,
    pub is_alias: bool,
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
    /// Constants, in which nothing can be probed.
    pub frozen: Vec<String>,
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

/// A regular expression that is compiled on first use. The empty one matches nothing.
#[derive(Default, Deserialize)]
#[serde(transparent)]
pub struct Pattern {
    text: String,
    #[serde(skip)]
    compiled: OnceLock<Regex>,
}

impl Pattern {
    pub fn matches(&self, text: &str) -> bool {
        let compile = || Regex::new(&self.text).expect("the patterns in grammars/ are valid");
        !self.text.is_empty() && self.compiled.get_or_init(compile).is_match(text)
    }
}

impl References {
    /// Whether a file of no language, with this extension, can name its definitions.
    pub fn is_named_in(&self, extension: &str) -> bool {
        self.named_in.iter().chain(&self.embedded_in).any(|known| known == extension)
    }

    /// Whether such a file may be built into the package in its folder, as a template or a grammar is.
    pub fn is_built_beside(&self, extension: &str) -> bool {
        self.unbuilt_beside.as_ref().is_some_and(|unbuilt| !unbuilt.iter().any(|known| known == extension))
    }

    pub fn is_quiet(&self, mark: &str) -> bool {
        mark_path(mark).any(|part| self.quiet_marks.iter().any(|known| known == part))
    }

    pub fn may_register(&self, mark: &str) -> bool {
        let is_inert = mark_path(mark).last().is_some_and(|last| self.inert_marks.iter().any(|known| known == last));
        !self.is_quiet(mark) && !is_inert
    }

    /// Says which of `marks` may put what it stands on to use.
    pub fn registrar(&self, marks: &[String]) -> Option<Caller> {
        marks.iter().any(|mark| self.may_register(mark)).then_some(Caller::Mark)
    }

    /// `Cart` for `&mut Cart<T>`, `Box<Cart>` or `Cart | None`. Another union or an array has no name.
    pub fn type_name<'s>(&self, spelled: &'s str) -> Option<&'s str> {
        let mut spelled = spelled.trim_start_matches(['&', '*', '"']).trim_start_matches("mut ").trim_end_matches('"');
        for absent in [" | None", " | undefined", " | null"] {
            spelled = spelled.trim_end_matches(absent);
        }
        let (name, arguments) = spelled.split_at(spelled.find(['<', '[']).unwrap_or(spelled.len()));
        let is_among = |list: &[String]| list.iter().any(|it| name.rsplit(['.', ':']).next() == Some(it));
        let is_part = |c: char| c.is_alphanumeric() || matches!(c, '_' | '.' | ':');
        if name.is_empty() || !name.chars().all(is_part) || arguments.contains('|') || arguments.ends_with("[]") {
            return None;
        }
        if is_among(&self.transparent_types) {
            return self.type_name(arguments.get(1..arguments.len().checked_sub(1)?)?);
        }
        let may_be_transparent = !arguments.is_empty() && self.opaque_types.as_ref().is_some_and(|it| !is_among(it));
        if may_be_transparent { None } else { Some(name) }
    }

    pub fn is_inert_base(&self, base: &str) -> bool {
        self.inert_bases.iter().any(|known| base.rsplit('.').next() == Some(known))
    }

    /// Whether its spelling alone makes `name` private.
    pub fn is_private_name(&self, name: &str) -> bool {
        self.private_prefix.as_ref().is_some_and(|prefix| name.starts_with(prefix))
    }

    pub fn is_self(&self, qualifier: &str) -> bool {
        self.self_names.iter().any(|known| known == qualifier)
    }
}
