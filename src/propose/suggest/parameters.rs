//! Parameters that no body reads, of functions whose calls are all known.
//!
//! ```python
//! def _fee(weight, zone):         def _fee(weight):
//!     return weight * 2      →        return weight * 2
//! total = _fee(3, "north")        total = _fee(3)
//! ```

use super::callers::{self, Trees};
use super::{Cut, Finding, Proof, Reason, Suggester};
use crate::graph::index::{File, Item};
use crate::syntax::rewrite::conditions::may_be_deleted;
use crate::syntax::rewrite::hazards::shows_its_variables;
use crate::syntax::stores::{Value, value_of};
use crate::syntax::survey::{Kind, Level, Span, Visibility};
use crate::syntax::tree::{self, Node, Role, Tree};

pub fn find<'a>(suggester: &Suggester<'a>, file: &'a File) -> Vec<Finding<'a>> {
    let is_candidate = |it: &Item| it.kind == Kind::Parameter && it.effect && !it.name.starts_with('_');
    let mut trees = Trees::default();
    let unread = file
        .items()
        .filter(|it| is_candidate(it) && !file.table().is_self(&it.name) && suggester.view.is_never_read(*it));
    unread.filter_map(|parameter| finding(suggester, parameter, &mut trees)).collect()
}

/// The parameter's span, and its place among the arguments.
pub(super) fn declared(parameter: Item, function: Item, tree: &Tree) -> Option<(Span, usize)> {
    let node = tree.node_at(parameter.at).parent().filter(|it| it.kind() == tree::Kind::Parameter)?;
    let declaration = node.parent()?;
    // As in `const fee = (weight) => …`, where no type of the variable fixes the parameters.
    let variable = declaration.parent().filter(|it| it.kind() == tree::Kind::Declare && it.get(Role::Type).is_none());
    let name = declaration.get(Role::Name).or_else(|| variable?.get(Role::Target));
    name.filter(|name| name.span().contains(&function.at))?;
    let table = function.file.table();
    // A receiver is no argument.
    let is_receiver = |it: &Node| it.get(Role::Name).is_some_and(|name| table.is_self(name.text()));
    let all: Vec<_> = declaration.all(Role::Parameter).filter(|it| !is_receiver(it)).collect();
    let is_plain = |it: &Node| it.kind() == tree::Kind::Parameter && it.all(Role::Name).count() == 1;
    // A stub shows what will be needed. A comment would go stale, and a move decides when a value is dropped.
    let body = declaration.get(Role::Body)?;
    let is_stub = body.children().all(|it| matches!(it.kind(), tree::Kind::Empty | tree::Kind::Throw));
    let survey = &function.file.survey;
    let above = survey.text[..function.extent.start].rfind("\n\n").unwrap_or(0)..function.extent.end;
    let mut comments = survey.comments.iter().filter(|it| above.contains(&it.start));
    let is_described = comments.any(|it| survey.text[it.clone()].contains(&parameter.name));
    let is_moved = function.file.language?.semantics().drops_values && !node.get(Role::Type)?.text().starts_with('&');
    let reads_all = shows_its_variables(declaration, function.file.language?.semantics())
        || declaration.has_token("*")
        || declaration.has_token("/");
    let has_effect = node.get(Role::Value).is_some_and(|default| value_of(default).is_none());
    if is_stub || is_described || is_moved || reads_all || has_effect || !all.iter().all(is_plain) {
        return None;
    }
    Some((node.span(), all.iter().position(|it| *it == node)?))
}

/// The argument for the parameter in the call of the name at `at`. The inner option is empty if the call leaves it out.
pub(super) fn argument<'t>(tree: &'t Tree, at: usize, name: &str, place: usize) -> Option<Option<Node<'t>>> {
    let arguments: Vec<_> = callers::call_at(tree, at)?.all(Role::Argument).collect();
    if arguments.iter().any(|it| it.kind() == tree::Kind::Spread) {
        return None;
    }
    let is_named = |it: &&Node| it.kind() == tree::Kind::NamedArgument;
    let by_name = arguments.iter().filter(is_named).find(|it| it.get(Role::Name).is_some_and(|it| it.text() == name));
    Some(by_name.or(arguments.get(place).filter(|it| !is_named(it))).copied())
}

/// An argument without its parameter's name.
pub(super) fn given(argument: Node) -> Node {
    argument.get(Role::Value).filter(|_| argument.kind() == tree::Kind::NamedArgument).unwrap_or(argument)
}

/// As `Cart.total(cart, 1)` does.
pub(super) fn passes_receiver(function: Item, caller: &File, at: usize) -> bool {
    let before = caller.survey.text[..at].trim_end_matches(['.', ':']);
    function.level == Level::Member && function.owner().is_none_or(|owner| before.ends_with(&owner.name))
}

fn finding<'a>(suggester: &Suggester<'a>, parameter: Item<'a>, trees: &mut Trees<'a>) -> Option<Finding<'a>> {
    let function = parameter
        .owner()
        .filter(|it| matches!(it.kind, Kind::Function | Kind::Variable) && it.visibility < Visibility::Public)?;
    let (file, calls) = (function.file, callers::calls(suggester, function)?);
    let (span, place) = declared(parameter, function, trees.of(file)?)?;
    let mut cuts = vec![Cut::Entry(file, span)];
    for (caller, at) in calls {
        if passes_receiver(function, caller, at) {
            return None;
        }
        let Some(argument) = argument(trees.of(caller)?, at, &parameter.name, place)? else { continue };
        // Where an unused variable does not compile, the argument may be the last use of one.
        let must_be_used = !caller.family()?.table.sites.must_be_used.is_empty();
        value_of(given(argument)).filter(|value| *value == Value::Literal || !must_be_used)?;
        if given(argument).descendants().any(|it| it.kind() == tree::Kind::Name && may_be_deleted(it)) {
            return None;
        }
        cuts.push(Cut::Entry(caller, argument.span()));
    }
    let summary = format!(
        "{}: `{}` never reads its parameter `{}`",
        file.place(parameter.at),
        function.qualified(),
        parameter.name
    );
    // Most often no line goes, and only the broad rule sees a gain.
    let proof = if suggester.settings.rewrite { Proof::Behaviour } else { Proof::Tests };
    Some(Finding { proof, ..Finding::dead(Reason::UnusedParameter, summary, cuts) })
}
