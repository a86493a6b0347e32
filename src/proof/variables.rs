//! Which local variables of a function are plain values, and which have to be kept as cells in memory.

use std::collections::{HashMap, HashSet};

use crate::language::semantics::Semantics;
use crate::syntax::functions::Function;
use crate::syntax::survey::{Access, How, Kind as DefinitionKind, Level, Survey};
use crate::syntax::tree::{Kind, Node, Role};

/// A variable, by its first definition in the survey.
pub type Binding = usize;

pub struct Variables<'t> {
    /// By the offset of each mention.
    bindings: HashMap<usize, Binding>,
    /// The offsets of the names that mean a function, a type or an import from outside.
    constants: HashSet<usize>,
    by_name: HashMap<&'t str, Vec<Binding>>,
    /// By name, so that no mistake about a scope can split one variable in two.
    pub cells: HashSet<&'t str>,
    /// Those whose value may be changed in place, or through a pointer.
    pub changed_in_place: HashSet<&'t str>,
}

impl<'t> Variables<'t> {
    pub fn new(function: &Function<'t>, survey: &Survey, semantics: &Semantics) -> Self {
        let span = function.node.span();
        let is_local = |index: usize| {
            let definition = &survey.definitions[index];
            let is_inner = definition.level == Level::Local || definition.kind == DefinitionKind::Parameter;
            is_inner && span.contains(&definition.at)
        };
        let (mut bindings, mut constants, mut writes) = (HashMap::new(), HashSet::new(), HashSet::new());
        for (_, definition) in survey.definitions.iter().enumerate().filter(|(index, _)| is_local(*index)) {
            bindings.insert(definition.at, definition.binding);
            writes.insert(definition.at);
        }
        for mention in survey.uses.iter().filter(|it| span.contains(&it.at)) {
            let How::Name(Some(binding)) = mention.how else { continue };
            if is_local(binding) {
                bindings.insert(mention.at, survey.definitions[binding].binding);
                writes.extend((mention.access == Access::Write).then_some(mention.at));
            } else if survey.definitions[binding].kind != DefinitionKind::Variable {
                constants.insert(mention.at);
            }
        }
        let mut variables = Variables {
            bindings,
            constants,
            by_name: HashMap::new(),
            cells: HashSet::new(),
            changed_in_place: HashSet::new(),
        };
        variables.find_cells(function.node, &writes, semantics);
        variables
    }

    pub fn binding(&self, name: Node) -> Option<Binding> {
        self.bindings.get(&name.span().start).copied().filter(|_| name.kind() == Kind::Name && !is_key(name))
    }

    pub fn is_constant(&self, name: Node) -> bool {
        self.constants.contains(&name.span().start)
    }

    /// The variables whose names a macro's arguments hold, also inside a format string.
    pub fn mentioned_in(&self, tokens: Node) -> Vec<Binding> {
        words(tokens.text()).filter_map(|word| self.by_name.get(word)).flatten().copied().collect()
    }

    fn find_cells(&mut self, function: Node<'t>, writes: &HashSet<usize>, semantics: &Semantics) {
        let mut mentions: HashMap<Binding, Vec<Node>> = HashMap::new();
        for node in function.descendants() {
            if let Some(binding) = self.binding(node) {
                let all = mentions.entry(binding).or_default();
                if all.is_empty() {
                    self.by_name.entry(node.text()).or_default().push(binding);
                }
                all.push(node);
            } else if node.kind() == Kind::Tokens {
                self.cells.extend(words(node.text()));
            }
        }
        for mentions in mentions.values() {
            let assigned: Vec<_> =
                mentions.iter().filter(|it| is_assigned(**it) || is_parameter(**it, function)).collect();
            let is_unclear =
                |it: &Node| !assigned.contains(&it) && (writes.contains(&it.span().start) || is_written(*it));
            let is_captured = mentions.iter().any(|it| closure_around(*it) != closure_around(mentions[0]));
            let is_reassigned =
                assigned.len() > 1 || assigned.iter().any(|it| it.ancestors().any(|it| it.kind() == Kind::Loop));
            let is_only_held = semantics.drops_values && mentions.len() == 1 && is_assigned(mentions[0]);
            if mentions.iter().any(is_unclear) || (is_captured && is_reassigned) || is_only_held {
                self.cells.insert(mentions[0].text());
            }
            if semantics.copies_values && mentions.iter().any(|it| is_changed_in_place(*it)) {
                self.changed_in_place.insert(mentions[0].text());
            }
        }
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_')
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

/// Whether a pattern, an operator such as `+=`, or a pointer may give the place a new value.
fn is_written(place: Node) -> bool {
    let mut node = place;
    while let Some(parent) = node.parent() {
        if node.role() == Role::Target && parent.kind() != Kind::Case {
            return true;
        }
        if !matches!(parent.kind(), Kind::Other | Kind::Unary | Kind::Binary | Kind::Parenthesized | Kind::List) {
            return false;
        }
        for token in parent.own_tokens() {
            let word = &place.tree().text[token.clone()];
            let is_assignment = word.ends_with('=') && !matches!(word, "==" | "!=" | "<=" | ">=" | "===" | "!==");
            let takes_place = matches!(word, "&" | "del" | "delete" | "mut") && parent.kind() != Kind::Binary;
            if matches!(word, "++" | "--") || if token.start < node.span().start { takes_place } else { is_assignment }
            {
                return true;
            }
        }
        if !matches!(parent.kind(), Kind::Parenthesized | Kind::List) {
            return false;
        }
        node = parent;
    }
    false
}

fn is_changed_in_place(name: Node) -> bool {
    let mut place = name;
    while let Some(parent) = place.parent().filter(|_| place.role() == Role::Object) {
        place = parent;
    }
    let is_sliced = place.parent().is_some_and(|it| it.kind() == Kind::Other && it.has_token("["));
    is_sliced || (place != name && (place.role() == Role::Callee || is_written(place)))
}

/// The innermost code around `node` that may run later than where it stands.
fn closure_around(node: Node) -> Option<Node> {
    let is_lazy = |it: Node| it.has_token("async") || it.children().any(|child| child.has_token("for"));
    node.ancestors()
        .find(|it| it.is_function() || it.kind() == Kind::Class || (it.kind() == Kind::Other && is_lazy(*it)))
}
