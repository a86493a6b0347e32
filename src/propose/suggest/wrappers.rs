//! Private functions that only hand their arguments on, and have one caller.
//!
//! ```python
//! def _parse(text):
//!     return json.loads(text)    →
//! data = _parse(body)                 data = json.loads(body)
//! ```

use std::cell::LazyCell;

use super::{Cut, Finding, Proof, Reason, Suggester, is_test_code};
use crate::graph::index::{File, Item};
use crate::syntax::analysis;
use crate::syntax::survey::{Access, How, Kind, Level, Use, Visibility};
use crate::syntax::tree::{self, Node, Role, Tree};

/// A longer function does more than hand on.
const WRAPPER_LINES: u32 = 5;
/// Words before a function's body that make it differ from what it calls.
const MODIFIERS: [&str; 6] = ["async", "unsafe", "*", "/", "?", "<"];
/// These depend on where they stand.
const CONTEXTUAL_NAMES: [&str; 4] = ["this", "eval", "super", "locals"];

pub fn find<'a>(suggester: &Suggester<'a>, file: &'a File) -> Vec<Finding<'a>> {
    // In an example, the shape of the code is the point.
    if file.path.split('/').any(|part| part == "examples") {
        return Vec::new();
    }
    let tree = LazyCell::new(|| analysis::tree(&file.path, file.language?, &file.survey.text));
    let mut findings = Vec::new();
    for item in file.items().filter(|item| is_short_and_private(*item)) {
        if let Some(call) = only_call(suggester, item)
            && let Some(tree) = &*tree
        {
            findings.extend(finding(suggester, item, call, tree));
        }
    }
    findings
}

fn is_short_and_private(item: Item) -> bool {
    let (file, table) = (item.file, item.file.table());
    item.kind == Kind::Function
        && item.level == Level::Module
        && item.marks.is_empty()
        && item.visibility < Visibility::Internal
        && (!item.ambient || table.packages_are_folders)
        && (table.private_prefix.is_none() || table.is_private_name(&item.name))
        && file.survey.lines.sloc_between(item.line(), file.line(item.extent.end - 1)) <= WRAPPER_LINES
}

fn only_call<'a>(suggester: &Suggester<'a>, item: Item<'a>) -> Option<&'a Use> {
    let mut users = suggester.view.users(item);
    let (user, None) = (users.next()?, users.next()) else { return None };
    let mention = user.mention;
    let is_call = matches!(mention.how, How::Name(_)) && mention.access == Access::Call;
    (is_call && user.file.path == item.file.path && !item.extent.contains(&mention.at)).then_some(mention)
}

/// `a` and `a.b`.
fn is_path(node: Node) -> bool {
    match node.kind() {
        tree::Kind::Name => !CONTEXTUAL_NAMES.contains(&node.text()),
        tree::Kind::Member => node.get(Role::Object).is_some_and(is_path),
        _ => false,
    }
}

/// `a.b` for a function whose whole body is `return a.b(<its parameters>)`, and how many those are.
fn forwarded<'t>(function: Node<'t>, tree: &Tree, has_tail_values: bool) -> Option<(&'t str, usize)> {
    let body = function.get(Role::Body)?;
    let mut head = tree.tokens_in(&(function.span().start..body.span().start));
    if function.kind() != tree::Kind::Function || head.any(|token| MODIFIERS.contains(&token)) {
        return None;
    }
    let mut parameters = Vec::new();
    for parameter in function.all(Role::Parameter) {
        if parameter.kind() != tree::Kind::Parameter || parameter.get(Role::Value).is_some() {
            return None;
        }
        parameters.extend(parameter.all(Role::Name).map(Node::text));
    }
    let statements: Vec<_> = body.children().filter(|statement| statement.kind() != tree::Kind::Empty).collect();
    let call = match statements[..] {
        [only] if only.kind() == tree::Kind::Return && only.all(Role::Value).count() == 1 => only.get(Role::Value)?,
        [only] if has_tail_values => only,
        _ => return None,
    };
    let callee = call.get(Role::Callee).filter(|callee| is_path(*callee))?.text();
    let hands_all_on = call.all(Role::Argument).map(Node::text).eq(parameters.iter().copied());
    let is_parameter = callee.split('.').next().is_some_and(|head| parameters.contains(&head));
    let has_type_arguments = call.children().any(|child| child.role() == Role::None);
    (hands_all_on && !is_parameter && !has_type_arguments).then_some((callee, parameters.len()))
}

/// How many arguments the call of the name at `at` has, if they are all plain.
fn argument_count(tree: &Tree, at: usize) -> Option<usize> {
    let call = Some(tree.node_at(at)).filter(|name| name.role() == Role::Callee)?.parent()?;
    let is_plain = |child: Node| {
        child.role() != Role::None && !matches!(child.kind(), tree::Kind::Spread | tree::Kind::NamedArgument)
    };
    call.children().all(is_plain).then(|| call.all(Role::Argument).count())
}

fn finding<'a>(suggester: &Suggester<'a>, item: Item<'a>, call: &Use, tree: &Tree) -> Option<Finding<'a>> {
    let (file, table) = (item.file, item.file.table());
    let (callee, parameters) = forwarded(tree.node_at(item.at).parent()?, tree, table.has_tail_values)?;
    if argument_count(tree, call.at) != Some(parameters) {
        return None;
    }
    // The callee must mean the same at the caller.
    let is_in_scope = |it: &Item| it.owner().is_none_or(|owner| owner.extent.contains(&call.at));
    let meanings: Vec<_> =
        file.items().filter(|it| callee.split('.').next() == Some(&it.name)).filter(is_in_scope).collect();
    let is_bound = |it: &Item| call.within.is_some() || it.at < call.at;
    if !meanings.iter().all(|it| it.level == Level::Module && it.owner == item.owner && is_bound(it)) {
        return None;
    }
    // A function from elsewhere may be generic.
    if table.has_static_types && !meanings.iter().any(|it| it.kind == Kind::Function && it.name == callee) {
        return None;
    }
    // `allowed.includes` says less than the wrapper's name does.
    if callee.matches('.').count() > usize::from(meanings.iter().all(|it| it.kind == Kind::Import)) {
        return None;
    }
    let has_namesake = file.items().filter(|it| it.name == item.name).count() > 1;
    if has_namesake || !suggester.view.is_inert(item) || suggester.is_kept(item) || is_test_code(file, call.within) {
        return None;
    }
    let summary = format!("{}: `{}` only calls `{callee}`, for one caller", file.place(item.at), item.name);
    let cuts = vec![Cut::Definition(item), Cut::Rewrite(file, call.at..call.at + item.name.len(), callee.to_owned())];
    Some(Finding { proof: Proof::Tests, ..Finding::dead(Reason::Wrapper, summary, cuts) })
}
