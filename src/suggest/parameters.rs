//! Parameters that no body reads, of functions whose calls are all known.
//!
//! ```python
//! def _fee(weight, zone):         def _fee(weight):
//!     return weight * 2      →        return weight * 2
//! total = _fee(3, "north")        total = _fee(3)
//! ```

use std::collections::HashMap;

use super::{Cut, Finding, Proof, Reason, Suggester};
use crate::analysis;
use crate::index::own_tests::is_test_code;
use crate::index::{File, Item};
use crate::syntax::stores::{Value, value_of};
use crate::syntax::survey::{Access, How, Kind, Level, Span, Visibility};
use crate::syntax::tree::{self, Node, Role, Tree};

/// Each is parsed at most once for a file's findings.
#[derive(Default)]
struct Trees<'a>(HashMap<&'a str, Option<Tree>>);

impl<'a> Trees<'a> {
    fn of(&mut self, file: &'a File) -> Option<&Tree> {
        self.0
            .entry(&file.path)
            .or_insert_with(|| analysis::tree(&file.path, file.language?, &file.survey.text))
            .as_ref()
    }
}

pub fn find<'a>(suggester: &Suggester<'a>, file: &'a File) -> Vec<Finding<'a>> {
    let is_candidate = |it: &Item| it.kind == Kind::Parameter && it.effect && !it.name.starts_with('_');
    let mut trees = Trees::default();
    let unread = file
        .items()
        .filter(|it| is_candidate(it) && !file.table().is_self(&it.name) && suggester.view.is_never_read(*it));
    unread.filter_map(|parameter| finding(suggester, parameter, &mut trees)).collect()
}

/// Every call of `function`. `None` if it has any other use, through which a caller may pass anything.
fn calls<'a>(suggester: &Suggester<'a>, function: Item<'a>) -> Option<Vec<(&'a File, usize)>> {
    let view = &suggester.view;
    let has_namesake = match function.level {
        Level::Member => view.definitions(&function.name).len() > 1,
        Level::Module | Level::Local => {
            function.file.items().any(|it| it.name == function.name && it.index != function.index)
        }
    };
    let is_own = function.visibility == Visibility::Internal || super::unused::is_private(suggester, function);
    if has_namesake || !is_own || !function.marks.is_empty() || !view.is_inert(function) || suggester.is_kept(function)
    {
        return None;
    }
    let mut calls = Vec::new();
    for user in view.users(function) {
        let (file, mention) = (user.file, user.mention);
        if !user.is_certain()
            || is_test_code(file, mention.within)
            || !suggester.files.iter().any(|it| it.path == file.path)
        {
            return None;
        }
        let uses = match file.items().find(|it| it.kind == Kind::Import && it.extent.contains(&mention.at)) {
            Some(import) if import.visibility < Visibility::Internal => {
                file.uses_of(&import.get().name).iter().filter(|it| it.how == How::Name(Some(import.binding))).collect()
            }
            _ => vec![mention],
        };
        for mention in uses {
            calls.push(Some((file, mention.at)).filter(|_| mention.access == Access::Call)?);
        }
    }
    Some(calls).filter(|calls| !calls.is_empty())
}

/// The parameter's span, and its place among the arguments.
fn declared(parameter: Item, function: Item, tree: &Tree) -> Option<(Span, usize)> {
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
    let reads_all =
        body.words().any(|word| word == "arguments") || declaration.has_token("*") || declaration.has_token("/");
    let has_effect = node.get(Role::Value).is_some_and(|default| value_of(default).is_none());
    if is_stub || is_described || is_moved || reads_all || has_effect || !all.iter().all(is_plain) {
        return None;
    }
    Some((node.span(), all.iter().position(|it| *it == node)?))
}

/// The argument for the parameter in the call of the name at `at`. The inner option is empty if the call leaves it out.
fn argument(file: &File, tree: &Tree, at: usize, name: &str, place: usize) -> Option<Option<Span>> {
    let callee = tree.node_at(at);
    let call = callee
        .ancestors()
        .take(3)
        .find(|it| it.callee().is_some_and(|(_, name)| name == callee) && it.kind() == tree::Kind::Call)?;
    let arguments: Vec<_> = call.all(Role::Argument).collect();
    if arguments.iter().any(|it| it.kind() == tree::Kind::Spread) {
        return None;
    }
    let is_named = |it: &&Node| it.kind() == tree::Kind::NamedArgument;
    let by_name = arguments.iter().filter(is_named).find(|it| it.get(Role::Name).is_some_and(|it| it.text() == name));
    let Some(argument) = by_name.or(arguments.get(place).filter(|it| !is_named(it))) else { return Some(None) };
    let value = if is_named(&argument) { argument.get(Role::Value)? } else { *argument };
    // Where an unused variable does not compile, the argument may be the last use of one.
    let must_be_used = !file.family()?.table.sites.must_be_used.is_empty();
    value_of(value).filter(|value| *value == Value::Literal || !must_be_used).map(|_| Some(argument.span()))
}

fn finding<'a>(suggester: &Suggester<'a>, parameter: Item<'a>, trees: &mut Trees<'a>) -> Option<Finding<'a>> {
    let function = parameter
        .owner()
        .filter(|it| matches!(it.kind, Kind::Function | Kind::Variable) && it.visibility < Visibility::Public)?;
    let (file, calls) = (function.file, calls(suggester, function)?);
    let (span, place) = declared(parameter, function, trees.of(file)?)?;
    let mut cuts = vec![Cut::Entry(file, span)];
    for (caller, at) in calls {
        // `Cart.total(cart, 1)` passes the receiver too.
        if function.level == Level::Member
            && caller.survey.text[..at].trim_end_matches(['.', ':']).ends_with(&function.owner()?.name)
        {
            return None;
        }
        let argument = argument(caller, trees.of(caller)?, at, &parameter.name, place)?;
        cuts.extend(argument.map(|span| Cut::Entry(caller, span)));
    }
    let summary = format!(
        "{}: `{}` never reads its parameter `{}`",
        file.place(parameter.at),
        function.qualified(),
        parameter.name
    );
    Some(Finding { proof: Proof::Tests, ..Finding::dead(Reason::UnusedParameter, summary, cuts) })
}
