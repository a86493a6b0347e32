//! What a file defines and uses, and which of its parts run apart from each other.

use std::ops::Range;

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

use super::lines::Lines;
use super::values::{Flows, Value};

/// Bytes of a survey's `text`.
pub type Span = Range<usize>;

#[derive(Serialize, Deserialize)]
pub struct Survey {
    /// With LF line ends and no BOM.
    #[serde(skip)]
    pub text: String,
    pub lines: Lines,
    /// Without comments and docstrings. A brief survey has none.
    pub tokens: Vec<Span>,
    pub comments: Vec<Span>,
    pub definitions: Vec<Definition>,
    /// Definitions that matter only where an export can be dead, and that bind no name: the entries of `export { a, b }`,
    /// and as extensions the code that is only there for one definition, such as a variant's arm in a `match`.
    pub exports: Vec<Definition>,
    /// A brief survey leaves out those of local variables, unless they stand before a dot.
    pub uses: Vec<Use>,
    pub flows: Flows,
    /// The first is the file itself. A site comes after its parent. A brief survey has only those at the top level.
    pub sites: Vec<Site>,
    pub unreachable: Vec<Unreachable>,
    /// The calls of macros outside any function, which may declare or register anything.
    pub macro_calls: Vec<Span>,
    /// The top-level statements that do no work when the file is imported: exports, and what is only for a script.
    pub idle_statements: Vec<Span>,
    /// Where code can go ahead of all other code.
    pub header: usize,
    /// The package that it declares, as in Java.
    pub package: String,
    /// False if only its words are known.
    pub parsed: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Function,
    Type,
    #[default]
    Variable,
    Parameter,
    Import,
    Module,
    /// Members written outside their type, and named after it: a Rust `impl`, a Go method's receiver.
    Extension,
    /// An entry of a list of exports.
    #[schemars(skip)]
    Export,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Level {
    #[default]
    Module,
    Member,
    Local,
}

/// How far away a use can be.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Visibility {
    #[default]
    File,
    /// The folder, or the module with those below it. In TypeScript, private by its type alone.
    Package,
    Project,
    /// Exported, but only to the project itself.
    Internal,
    /// Outside the project too.
    Public,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Definition {
    /// `*` for a glob import.
    pub name: String,
    pub at: usize,
    /// What goes if it does, with its decorators.
    pub extent: Span,
    /// The statement that it may share with others, as in `import a, b`.
    pub group: Span,
    pub kind: Kind,
    pub level: Level,
    pub visibility: Visibility,
    /// Other files can use it by its bare name, with no import.
    pub ambient: bool,
    pub owner: Option<usize>,
    /// The first definition of the same variable.
    pub binding: usize,
    pub bases: Vec<String>,
    /// The name of the type that is written for a variable, for an alias, or for what a function returns.
    pub declared_type: Option<String>,
    /// What a variable or an export is given, if nothing else can take its place.
    pub value: Value,
    /// How many arguments a function takes, in a language with overloads.
    pub arity: Option<u8>,
    /// As a decorator, it does nothing but wrap a function.
    pub only_wraps: bool,
    /// As an override, it does nothing but call the method that it overrides.
    pub only_forwards: bool,
    /// The text of its decorators, attributes or annotations.
    pub marks: Vec<String>,
    /// What uses it without naming it.
    pub called_by: Option<Caller>,
    /// A trait or an interface, whose methods other types implement.
    pub is_interface: bool,
    /// An enum whose members show without their names: as the keys of an object in TypeScript, or as numbers in Rust.
    pub is_enum: bool,
    /// Another name for a type.
    pub is_alias: bool,
    /// Importers give it a name of their own.
    pub is_default_export: bool,
    /// Each object has its own, so a serialiser may read it.
    pub is_instance_field: bool,
    /// Its being there may matter even if nothing uses it.
    pub effect: bool,
    /// That effect is a layout, a numbering or the set-up of a class, on which only outside code could depend.
    pub is_loose: bool,
    /// A local variable whose value nothing reads.
    pub is_unread: bool,
    pub import: Option<Box<Imported>>,
}

/// What may use a definition without naming it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Caller {
    /// The language, or any library, knows its name: `main`, `init`, `toJSON`.
    Runtime,
    /// One of its decorators, attributes or annotations, or one on the module around it.
    Mark,
    /// A comment that speaks to a tool, with this text.
    Directive(String),
    /// It implements this trait.
    Trait(String),
    /// It is an exported method, in a language whose types do not say which interfaces they implement.
    Interface,
    /// It belongs to an anonymous class, which must fit another type.
    AnonymousClass,
    /// It is written in another language.
    Native,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Imported {
    pub module: String,
    /// `None` for the module itself.
    pub name: Option<String>,
    /// As `import type`, which loads nothing.
    pub is_type_only: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Use {
    pub name: CompactString,
    pub at: usize,
    pub how: How,
    pub access: Access,
    /// What stands before the dot of a member.
    pub receiver: Value,
    /// How many arguments a call has, in a language with overloads.
    pub arity: Option<u8>,
    /// The innermost definition around it.
    pub within: Option<usize>,
}

/// What a use does with the name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Access {
    #[default]
    Read,
    Write,
    Call,
    Type,
    Import,
    /// It stands before a dot.
    Qualifier,
    /// A call loads the module of this name.
    Load,
    /// It gets past the type checker, as in `(cart as any).total`.
    Untyped,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum How {
    /// A bare name, with the binding that it has in this file.
    Name(Option<usize>),
    /// `of.name`, or as a path `of::name`. `of` is empty if it is not a plain name.
    Member { of: CompactString, path: bool },
    /// Imported from this module.
    Import(CompactString),
    /// The name is a module that is imported.
    Module,
    /// In a string, after this qualifier and a dot.
    Text(CompactString),
    /// A string that may be a file's path.
    Path,
    /// The start of a name that is computed. It may be empty.
    Prefix(Level),
    /// A whole string that may be joined to `_more` elsewhere, as in `dispatch(self, "_visit", node)`.
    Stem,
    /// In a macro's rules, so it is looked up wherever the macro is used.
    Macro,
    /// Handed to a macro, or written in a component's markup. Either may put it after a dot.
    Argument,
    /// In a file that does not parse.
    Unparsed,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Part {
    Statement,
    Block,
    Expression,
    /// A function, a class or a file.
    Declaration,
}

/// Code that may not run when the code around it does. It has run if its probe has, or any site within it.
#[derive(Debug, Serialize, Deserialize)]
pub struct Site {
    pub span: Span,
    pub part: Part,
    pub parent: usize,
    pub probe: Option<Probe>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Probe {
    pub around: Span,
    /// A key of the language's probe forms.
    pub form: std::borrow::Cow<'static, str>,
}

/// Code that can never run, or a branch on a constant.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Unreachable {
    pub span: Span,
    /// The statements in it that do run.
    pub live: Option<Span>,
    pub cause: Cause,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Cause {
    /// It follows a `return` or its like.
    Jump,
    ConstantCondition,
}

pub fn covers(outer: &Span, inner: &Span) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}

impl Use {
    /// Whether it stands for any name that starts so.
    pub fn is_prefix(&self) -> bool {
        matches!(self.how, How::Prefix(_) | How::Stem)
    }
}

impl Unreachable {
    pub fn holds(&self, at: usize) -> bool {
        self.span.contains(&at) && !self.live.as_ref().is_some_and(|live| live.contains(&at))
    }
}

impl Survey {
    /// Gives back the spare room of its lists. A whole project's surveys are held at once.
    pub fn shrink(&mut self) {
        self.tokens.shrink_to_fit();
        self.definitions.shrink_to_fit();
        self.uses.shrink_to_fit();
        self.flows.steps.shrink_to_fit();
        self.sites.shrink_to_fit();
    }

    /// The definition and those around it, from the inside out.
    pub fn lineage(&self, index: Option<usize>) -> impl Iterator<Item = &Definition> {
        let at = |index: Option<usize>| index.map(|index| &self.definitions[index]);
        std::iter::successors(at(index), move |definition| at(definition.owner))
    }

    /// `Cart.total`.
    pub fn qualified(&self, index: Option<usize>) -> String {
        let mut names: Vec<_> = self.lineage(index).take(32).map(|definition| definition.name.as_str()).collect();
        names.reverse();
        names.join(".")
    }

    /// The indices of the tokens inside `span`.
    pub fn tokens_in(&self, span: &Span) -> Range<usize> {
        let first = self.tokens.partition_point(|token| token.start < span.start);
        first..self.tokens.partition_point(|token| token.start < span.end).max(first)
    }

    pub fn token(&self, index: usize) -> &str {
        &self.text[self.tokens[index].clone()]
    }

    pub fn is_unreachable(&self, at: usize) -> bool {
        self.unreachable.iter().any(|it| it.holds(at))
    }

    /// For each token, the innermost site that holds it.
    pub fn token_sites(&self) -> Vec<usize> {
        let mut order: Vec<_> = (1..self.sites.len()).collect();
        order.sort_by_key(|&site| (self.sites[site].span.start, std::cmp::Reverse(self.sites[site].span.end)));
        let (mut order, mut open) = (order.into_iter().peekable(), Vec::new());
        let innermost = |token: &Span| {
            open.extend(std::iter::from_fn(|| order.next_if(|&site| self.sites[site].span.start <= token.start)));
            while open.pop_if(|site| self.sites[*site].span.end <= token.start).is_some() {}
            open.last().copied().unwrap_or(0)
        };
        self.tokens.iter().map(innermost).collect()
    }
}
