//! Which local variables of a function are plain values, and which have to be kept as cells in memory.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use crate::graph::index::File;
use crate::syntax::functions::Function;
use crate::syntax::rewrite::context::{self, is_written};
use crate::syntax::survey::{Access, How, Kind as DefinitionKind, Level, Survey};
use crate::syntax::surveyor::words;
use crate::syntax::tables::semantics::Semantics;
use crate::syntax::tree::{Kind, Node, Role, Tree};

/// A variable, by its first definition in the survey.
pub type Binding = usize;

pub struct Variable<'t> {
    pub binding: Binding,
    pub name: &'t str,
    /// The first `Parameter` or `Declare` that has it as its whole name.
    pub declaration: Option<Node<'t>>,
    /// How many places give it a value, as a parameter or with a plain `=`.
    pub assignments: usize,
    pub mentions: usize,
    /// A string names it, by which Python's libraries can find it in the caller's frame.
    pub is_quoted: bool,
    /// It starts as a number whose type its uses decide.
    pub is_open: bool,
}

pub struct Variables<'t> {
    all: HashMap<Binding, Variable<'t>>,
    /// By the offset of each mention.
    bindings: BTreeMap<usize, Binding>,
    /// The offsets of the mentions that declare or write.
    writes: BTreeSet<usize>,
    /// The offsets of the names from outside that always mean the same.
    constants: HashSet<usize>,
    /// By name, so that no mistake about a scope can split one variable in two.
    pub cells: HashSet<&'t str>,
}

impl<'t> Variables<'t> {
    /// `rebound` are the file's `rebound_names`.
    pub fn new(function: &Function<'t>, file: &File, rebound: &HashSet<&str>, semantics: &Semantics) -> Self {
        let (span, survey) = (function.node.span(), &file.survey);
        let is_local = |index: usize| {
            let definition = &survey.definitions[index];
            let is_inner = definition.level == Level::Local || definition.kind == DefinitionKind::Parameter;
            is_inner && span.contains(&definition.at)
        };
        let (all, bindings, writes, constants, cells) = Default::default();
        let mut variables = Variables { all, bindings, writes, constants, cells };
        for (_, definition) in survey.definitions.iter().enumerate().filter(|(index, _)| is_local(*index)) {
            variables.bindings.insert(definition.at, definition.binding);
            variables.writes.insert(definition.at);
        }
        for mention in survey.uses.iter().filter(|it| span.contains(&it.at)) {
            match mention.how {
                How::Name(Some(binding)) if is_local(binding) => {
                    variables.bindings.insert(mention.at, survey.definitions[binding].binding);
                    if mention.access == Access::Write {
                        variables.writes.insert(mention.at);
                    }
                }
                How::Name(Some(binding)) if is_never_rebound(file, rebound, binding, semantics) => {
                    variables.constants.insert(mention.at);
                }
                _ => {}
            }
        }
        variables.study(function.node, survey, semantics);
        variables
    }

    /// The variable that `name` means.
    pub fn variable(&self, name: Node) -> Option<&Variable<'t>> {
        if name.kind() != Kind::Name || is_key(name) {
            return None;
        }
        self.all.get(self.bindings.get(&name.span().start)?)
    }

    pub fn is_constant(&self, name: Node) -> bool {
        self.constants.contains(&name.span().start)
    }

    pub fn is_written_in(&self, code: Node) -> bool {
        self.writes.range(code.span()).next().is_some()
    }

    /// The variables that `code` names, in order. A macro may name any by a word, also inside a format string.
    pub fn mentioned_in(&self, code: Node) -> Vec<&Variable<'t>> {
        let mut found: Vec<_> = self.bindings.range(code.span()).filter_map(|(_, it)| self.all.get(it)).collect();
        for tokens in code.descendants().filter(|it| it.kind() == Kind::Tokens) {
            for (_, word) in words(tokens.text()) {
                let mut namesakes: Vec<_> = self.all.values().filter(|it| it.name == word).collect();
                namesakes.sort_by_key(|it| it.binding);
                found.extend(namesakes);
            }
        }
        found
    }

    fn study(&mut self, function: Node<'t>, survey: &Survey, semantics: &Semantics) {
        let (mut names, mut quoted) = (HashMap::new(), HashSet::new());
        for node in function.descendants() {
            match node.kind() {
                Kind::Name if !is_key(node) => drop(names.insert(node.span().start, node)),
                Kind::Tokens => self.cells.extend(words(node.text()).map(|(_, word)| word)),
                // A docstring is no value, and no library runs the message of an error.
                Kind::String if !semantics.frame_readers.is_empty() && !is_docstring(node) && !is_message(node) => {
                    quoted.extend(words(node.text()).map(|(_, word)| word));
                }
                _ => {}
            }
        }
        let mut offsets: HashMap<Binding, Vec<usize>> = HashMap::new();
        for (at, binding) in &self.bindings {
            offsets.entry(*binding).or_default().push(*at);
        }
        for (binding, offsets) in offsets {
            let (at, length) = (offsets[0], survey.definitions[binding].name.len());
            let name = function.tree().text.get(at..at + length).unwrap_or_default();
            let mentions: Vec<_> = offsets.iter().filter_map(|at| names.get(at).copied()).collect();
            let assigned: Vec<_> =
                mentions.iter().copied().filter(|it| is_assigned(*it) || is_parameter(*it, function)).collect();
            let declaration = assigned.iter().filter_map(|it| it.parent()).find(|it| it.kind() != Kind::Assign);
            let source = declaration.and_then(|it| it.get(Role::Value));
            let variable = Variable {
                binding,
                name,
                declaration,
                is_open: semantics.infers_types && source.is_some_and(context::has_open_number),
                assignments: assigned.len(),
                mentions: offsets.len(),
                is_quoted: quoted.contains(name),
            };
            let is_unclear =
                |it: &Node| !assigned.contains(it) && (self.writes.contains(&it.span().start) || is_written(*it));
            if mentions.len() < offsets.len()
                || mentions.iter().any(is_unclear)
                || needs_cell(&variable, &mentions, &assigned, semantics)
            {
                self.cells.insert(name);
            }
            self.all.insert(binding, variable);
        }
    }
}

/// Whether a variable that only plain assignments write is still more than its latest value.
fn needs_cell(variable: &Variable, mentions: &[Node], assigned: &[Node], semantics: &Semantics) -> bool {
    let is_captured = mentions.iter().any(|it| closure_around(*it) != closure_around(mentions[0]));
    let is_reassigned =
        assigned.len() > 1 || assigned.iter().any(|it| it.ancestors().any(|it| it.kind() == Kind::Loop));
    if variable.is_quoted || (is_captured && is_reassigned) {
        return true;
    }
    let Some(declaration) = variable.declaration else { return false };
    // The caller may have handed over its only hold on the argument, which a new value then lets go.
    if semantics.has_finalisers && declaration.kind() == Kind::Parameter && assigned.len() > 1 {
        return true;
    }
    // In JavaScript it is an error to assign a constant again, or a variable before its declaration.
    let is_constant = declaration.parent().is_some_and(|it| it.kind() == Kind::Declarations && it.has_token("const"));
    if (is_constant && assigned.len() > 1) || mentions[0].parent() != Some(declaration) {
        return true;
    }
    let is_reference =
        context::written_type(declaration).is_some_and(|it| matches!(it.words().next(), Some("*" | "map")));
    semantics.copies_values && !is_reference && mentions.iter().any(|it| is_changed_in_place(*it))
}

/// The names that something other than a declaration writes, anywhere in the file.
pub fn rebound_names(tree: &Tree) -> HashSet<&str> {
    let is_declared = |name: Node| name.parent().is_some_and(|it| it.kind() == Kind::Declare);
    let names = tree.root().descendants().filter(|node| node.kind() == Kind::Name);
    names.filter(|name| !is_declared(*name) && is_written(*name)).map(Node::text).collect()
}

/// Whether the file's own definition `binding` is the only thing that its name ever means.
fn is_never_rebound(file: &File, rebound: &HashSet<&str>, binding: usize, semantics: &Semantics) -> bool {
    let definition = &file.survey.definitions[binding];
    let is_closed = match definition.kind {
        // Any module can set the attributes of a Python module.
        _ if semantics.assignment_declares => false,
        DefinitionKind::Function | DefinitionKind::Type => true,
        // JavaScript's imports follow the variable that they import, and only its own module can set that.
        DefinitionKind::Import => semantics.is_static(),
        DefinitionKind::Variable => !semantics.is_static() && definition.level == Level::Module,
        _ => false,
    };
    is_closed
        && file.survey.definitions.iter().filter(|it| it.binding == definition.binding).count() == 1
        && !rebound.contains(definition.name.as_str())
        && file.uses_of(&definition.name).iter().all(|it| it.access != Access::Write)
}

/// As in `raise ValueError("no prices")`.
fn is_message(string: Node) -> bool {
    let call = string.parent().filter(|it| it.kind() == Kind::Call);
    call.and_then(Node::parent).is_some_and(|it| it.kind() == Kind::Throw)
}

fn is_docstring(string: Node) -> bool {
    string.ancestors().take(2).any(|it| it.kind() == Kind::Empty)
}

/// In `{ total }` the key and the value have one offset.
fn is_key(name: Node) -> bool {
    let Some(parent) = name.parent() else { return false };
    parent.children().next() == Some(name) && parent.children().nth(1).is_some_and(|it| it.span() == name.span())
}

/// Whether `name` is the whole target of a declaration or a plain assignment.
pub fn is_assigned(name: Node) -> bool {
    name.role() == Role::Target && name.parent().is_some_and(|it| matches!(it.kind(), Kind::Declare | Kind::Assign))
}

fn is_parameter(name: Node, function: Node) -> bool {
    let is_own = |it: Node| matches!(it.role(), Role::Parameter | Role::Object) && it.parent() == Some(function);
    name.role() == Role::Name && name.parent().is_some_and(is_own)
}

/// Whether a Go value may change although its variable is not assigned: through a field, a method or a slice of it.
fn is_changed_in_place(name: Node) -> bool {
    let mut place = name;
    while let Some(parent) =
        place.parent().filter(|it| place.role() == Role::Object || it.kind() == Kind::Parenthesized)
    {
        place = parent;
    }
    let is_sliced = place.parent().is_some_and(|it| it.kind() == Kind::Other && it.has_token("["));
    // A method that is only named may take the address too, and its name looks like a field's.
    let may_be_method = place.kind() == Kind::Member && place.parent().is_some_and(|it| it.kind() != Kind::Binary);
    is_sliced || may_be_method || (place != name && is_written(place))
}

/// The innermost code around `node` that may run later than where it stands.
fn closure_around(node: Node) -> Option<Node> {
    node.ancestors().find(|it| context::is_deferred(*it))
}
