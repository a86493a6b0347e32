//! What a helper for some copies must be given, and what it must hand back.

use std::collections::{HashMap, HashSet};

use super::run::{Run, function_name};
use crate::syntax::survey::{Access, How, Level, Survey};
use crate::syntax::tree::{Kind, Node, Role};

const PARAMETERS: usize = 4;
const HOLES: usize = 3;

#[derive(Clone, Copy)]
struct Occurrence {
    at: usize,
    is_write: bool,
}

/// Which names of a file are local variables.
pub struct Variables {
    /// By offset.
    bindings: HashMap<usize, usize>,
    /// By binding, in order.
    occurrences: HashMap<usize, Vec<Occurrence>>,
    /// The offsets at which any other variable is read.
    outer_reads: HashSet<usize>,
}

/// The same place in each copy.
pub type Across<'t> = Vec<Node<'t>>;

/// A literal, or the name of something outside the functions, in which the copies differ.
pub struct Hole<'t> {
    pub values: Across<'t>,
    /// All its places in the first copy.
    pub places: Vec<Node<'t>>,
}

#[derive(Default)]
pub struct Interface<'t> {
    pub inputs: Vec<Across<'t>>,
    pub holes: Vec<Hole<'t>>,
    /// A variable that the copies set, and that is used after them.
    pub output: Option<Across<'t>>,
    /// They use `self` or `this`.
    pub is_method: bool,
}

/// What a local variable is to a run.
#[derive(PartialEq)]
enum Flow {
    Input,
    Inner,
    Output,
}

impl Variables {
    pub fn of(survey: &Survey) -> Variables {
        let (bindings, occurrences, outer_reads) = Default::default();
        let mut variables = Variables { bindings, occurrences, outer_reads };
        for definition in survey.definitions.iter().filter(|it| it.level == Level::Local) {
            variables.add(definition.binding, Occurrence { at: definition.at, is_write: true });
        }
        for mention in &survey.uses {
            let is_write = mention.access == Access::Write;
            match mention.how {
                How::Name(Some(binding)) if survey.definitions[binding].level == Level::Local => {
                    variables.add(survey.definitions[binding].binding, Occurrence { at: mention.at, is_write })
                }
                How::Name(_) if !is_write => drop(variables.outer_reads.insert(mention.at)),
                _ => {}
            }
        }
        variables.occurrences.values_mut().for_each(|all| all.sort_by_key(|it| it.at));
        variables
    }

    fn add(&mut self, binding: usize, occurrence: Occurrence) {
        self.bindings.insert(occurrence.at, binding);
        self.occurrences.entry(binding).or_default().push(occurrence);
    }

    fn binding(&self, node: Node) -> Option<usize> {
        self.bindings.get(&node.span().start).copied().filter(|_| node.kind() == Kind::Name)
    }

    /// `None` if no parameter or result could stand for it.
    fn flow(&self, run: &Run, binding: usize) -> Option<Flow> {
        let all = &self.occurrences[&binding];
        let (inside, outside): (Vec<&Occurrence>, Vec<_>) = all.iter().partition(|it| run.span.contains(&it.at));
        let (tree, first) = (run.function.tree(), inside.first()?);
        if outside.is_empty() {
            return Some(Flow::Inner);
        }
        let has_lambda = run.nodes().any(|it| it.kind() == Kind::Lambda);
        let is_written = inside.iter().any(|it| it.is_write);
        if !is_written || (run.is_tail && outside.iter().all(|it| run.function.span().contains(&it.at))) {
            // A call reads its arguments at once, so the variable must be set by then, and a closure must see no later value.
            let scope = tree.node_at(all[0].at).ancestors().find(|it| it.kind() == Kind::Block || it.is_function())?;
            let is_set = all[0].is_write && all[0].at < run.span.start && scope.span().contains(&run.span.start);
            let may_change = all[1..].iter().any(|it| it.is_write);
            return (is_set && !(has_lambda && may_change)).then_some(Flow::Input);
        }
        let target = tree.node_at(first.at);
        let setting = target.parent().filter(|it| matches!(it.kind(), Kind::Assign | Kind::Declare))?;
        let statement = if setting.kind() == Kind::Declare { setting.parent()? } else { setting };
        let is_set_first = target.role() == Role::Target
            && run.statements.contains(&statement)
            && inside.iter().all(|it| it.at == first.at || !setting.span().contains(&it.at));
        // After an error, a handler would see what the copy had set so far.
        let is_guarded = statement.ancestors().take_while(|it| *it != run.function).any(|it| it.kind() == Kind::Try);
        (is_set_first && !is_guarded).then_some(Flow::Output)
    }

    /// Whether a parameter can take its place.
    fn can_be_hole(&self, node: Node) -> bool {
        let Some(parent) = node.parent() else { return false };
        let is_expression = match parent.kind() {
            // A Python dictionary.
            Kind::Other => parent.text().starts_with('{') && parent.has_token(":"),
            Kind::Pair | Kind::Case => node.role() == Role::Value,
            Kind::Type | Kind::Statement | Kind::Empty => false,
            _ => node.role() != Role::Target,
        };
        is_expression
            && node.ancestors().all(|it| it.kind() != Kind::Type)
            && (node.kind() != Kind::Name || self.outer_reads.contains(&node.span().start))
    }
}

impl<'t> Interface<'t> {
    /// `runs` have one shape, and `variables` are those of each one's file. `None` if one helper cannot serve them, or would
    /// take too much.
    pub fn of(runs: &[Run<'t>], variables: &[&Variables]) -> Option<Interface<'t>> {
        let (first, mut interface) = (runs.first()?, Interface::default());
        let leaves: Vec<_> = runs.iter().map(Run::leaves).collect();
        if leaves.iter().any(|it| it.len() != leaves[0].len())
            || runs.iter().any(|it| it.is_tail != first.is_tail && it.returns_a_value())
        {
            return None;
        }
        let mut known: Vec<Vec<usize>> = Vec::new();
        for place in 0..leaves[0].len() {
            let across: Across = leaves.iter().map(|it| it[place]).collect();
            let bindings: Vec<_> = across.iter().zip(variables).filter_map(|(it, own)| own.binding(*it)).collect();
            let is_same = across.iter().all(|it| it.text() == across[0].text());
            // In `{ total }` the name is also a key.
            let is_shorthand =
                across[0].role() == Role::None && across[0].parent().is_some_and(|it| it.text() == across[0].text());
            if is_same && matches!(across[0].text(), "self" | "this") {
                interface.is_method = true;
            } else if bindings.is_empty() && is_same {
                continue;
            } else if bindings.is_empty() && across.iter().zip(variables).all(|(it, own)| own.can_be_hole(*it)) {
                interface.add_hole(across);
            } else if bindings.len() < across.len() || (is_shorthand && !is_same) {
                return None;
            } else if !known.contains(&bindings) {
                // Each variable of one copy must match exactly one of each other.
                if known.iter().any(|other| other.iter().zip(&bindings).any(|(a, b)| a == b)) {
                    return None;
                }
                let flows: Option<Vec<_>> =
                    runs.iter().zip(variables).zip(&bindings).map(|((run, own), it)| own.flow(run, *it)).collect();
                interface.add_variable(across, &flows?)?;
                known.push(bindings);
            }
        }
        let is_small = interface.holes.len() <= HOLES && interface.holes.len() + interface.inputs.len() <= PARAMETERS;
        (is_small && (!interface.is_method || are_of_one_class(runs))).then_some(interface)
    }

    fn add_hole(&mut self, values: Across<'t>) {
        let is_same = |hole: &&mut Hole| hole.values.iter().zip(&values).all(|(a, b)| a.text() == b.text());
        match self.holes.iter_mut().find(is_same) {
            Some(hole) => hole.places.push(values[0]),
            None => self.holes.push(Hole { places: vec![values[0]], values }),
        }
    }

    fn add_variable(&mut self, across: Across<'t>, flows: &[Flow]) -> Option<()> {
        match flows[0] {
            _ if flows.iter().any(|it| *it != flows[0]) => return None,
            Flow::Inner => {}
            Flow::Input => self.inputs.push(across),
            Flow::Output if self.output.is_some() => return None,
            Flow::Output => self.output = Some(across),
        }
        Some(())
    }
}

/// A constructor should show the fields that it sets, and a static method has another `this`.
fn are_of_one_class(runs: &[Run]) -> bool {
    let class = |run: &Run<'_>| {
        let is_plain = |method: &Node| {
            !method.has_token("static") && !matches!(function_name(run.function), Some("__init__" | "constructor"))
        };
        Some(run.method().filter(is_plain)?.parent()?.span())
    };
    class(&runs[0]).is_some() && runs.iter().all(|run| class(run) == class(&runs[0]))
}
