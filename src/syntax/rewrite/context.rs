//! What the place of an expression adds to its meaning: a type, a receiver, or a lifetime.
//!
//! The prover and the rewrites both ask here, so that they agree on where an expression cannot simply stand for its value.

use super::conditions::{is_assignment, with_parentheses};
use crate::syntax::tables::semantics::Semantics;
use crate::syntax::tree::{Kind, Node, Role};

/// Whether an assignment, a pattern, an operator such as `+=`, or a pointer may give the place a new value.
pub fn is_written(place: Node) -> bool {
    let (mut node, mut is_operand) = (place, true);
    while let Some(parent) = node.parent() {
        if node.role() == Role::Target && parent.kind() != Kind::Case {
            return true;
        }
        let may_be_operator = matches!(parent.kind(), Kind::Other | Kind::Unary | Kind::Binary);
        if is_operand && may_be_operator && has_writing_operator(parent, node) {
            return true;
        }
        match parent.kind() {
            Kind::Parenthesized | Kind::List => {}
            // These may be parts of a pattern.
            Kind::Other | Kind::Map | Kind::Pair | Kind::Spread => is_operand = false,
            _ => return false,
        }
        node = parent;
    }
    false
}

fn has_writing_operator(operation: Node, operand: Node) -> bool {
    operation.own_tokens().into_iter().any(|token| {
        let word = &operation.tree().text[token.clone()];
        let takes_place = matches!(word, "&" | "del" | "delete" | "mut") && operation.kind() != Kind::Binary;
        let is_write = if token.start < operand.span().start { takes_place } else { is_assignment(word) };
        is_write || matches!(word, "++" | "--")
    })
}

/// The type that a parameter or a declaration writes out.
pub fn written_type(declaration: Node<'_>) -> Option<Node<'_>> {
    if let Some(own) = declaration.get(Role::Type) {
        return Some(own);
    }
    let group = declaration.parent()?;
    // Java's `int a[]` adds to the type of its group, and `var` is no type.
    let is_plain = declaration.children().all(|it| it.role() != Role::None);
    if group.kind() != Kind::Declarations || !is_plain {
        return None;
    }
    group.get(Role::Type).filter(|it| it.text() != "var")
}

/// The parameter or declaration of the variable `name`. `None` unless its function has just one of that name, in scope.
pub fn declaration_of(name: Node<'_>) -> Option<Node<'_>> {
    let function = name.ancestors().filter(|it| it.is_function()).last()?;
    let mut found = None;
    for namesake in function.descendants().filter(|it| it.kind() == Kind::Name && it.text() == name.text()) {
        let parent = namesake.parent()?;
        let is_declared =
            matches!((parent.kind(), namesake.role()), (Kind::Parameter, Role::Name) | (Kind::Declare, Role::Target));
        // A pattern may bind the name once more.
        let may_be_bound = parent.kind() == Kind::Other && namesake.native() != name.native();
        if may_be_bound || (namesake.role() == Role::Target && !matches!(parent.kind(), Kind::Declare | Kind::Assign)) {
            return None;
        }
        if is_declared && found.replace(parent).is_some() {
            return None;
        }
    }
    let declaration = found?;
    let scope = declaration.ancestors().find(|it| matches!(it.kind(), Kind::Block | Kind::Loop) || it.is_function())?;
    (declaration.span().end..scope.span().end).contains(&name.span().start).then_some(declaration)
}

/// The type of an expression in a language with static types, where that shows without a type checker.
pub fn evident_type<'t>(node: Node<'t>, semantics: &'t Semantics) -> Option<&'t str> {
    let node = node.without_parentheses();
    match node.kind() {
        Kind::True | Kind::False | Kind::And | Kind::Or => semantics.boolean_type.as_deref(),
        Kind::Number if node.text().bytes().all(|byte| byte.is_ascii_digit()) => Some("int"),
        Kind::String if node.text().starts_with('"') => Some("String"),
        Kind::Name => Some(written_type(declaration_of(node)?)?.text()),
        _ => None,
    }
}

/// Whether nobody uses the value of a statement, or it is the result of a function whose type is written out.
fn is_result_or_unused(node: Node) -> bool {
    let Some(parent) = node.parent() else { return true };
    match parent.kind() {
        Kind::Statement | Kind::Loop => node.role() != Role::Condition && parent.get(Role::Target) != Some(node),
        Kind::Block if parent.children().last() != Some(node) => true,
        Kind::Block | Kind::Parenthesized | Kind::Return => is_result_or_unused(parent) || is_typed_return(parent),
        Kind::If | Kind::Switch if matches!(node.role(), Role::Condition | Role::Value) => false,
        Kind::If | Kind::Case | Kind::Switch => is_result_or_unused(parent),
        Kind::Function => parent.get(Role::Type).is_none_or(|it| !it.words().any(|word| word == "impl")),
        _ => false,
    }
}

fn is_typed_return(node: Node) -> bool {
    node.kind() == Kind::Return
        && node.ancestors().find(|it| it.is_function()).is_some_and(|it| it.kind() == Kind::Function)
}

/// The type that is written out for the result of a function or the variable that gets the value of `node`.
fn target_type(node: Node<'_>) -> Option<Node<'_>> {
    let node = with_parentheses(node);
    let parent = node.parent()?;
    match parent.kind() {
        Kind::Conditional if node.role() != Role::Condition => target_type(parent),
        Kind::Return => parent.ancestors().find(|it| it.is_function())?.get(Role::Type),
        Kind::Declare => written_type(parent),
        _ => None,
    }
}

/// Whether an arm of a conditional, an `if` or a switch may take its type from the other arms. Java's `c ? 2 : 2.5` is
/// `2.0`, and in Rust's `if c { 1 } else { byte }` the `1` is a byte.
pub fn arms_share_a_type(choice: Node, semantics: &Semantics) -> bool {
    if !semantics.is_static() {
        return false;
    }
    if choice.kind() != Kind::Conditional {
        return semantics.infers_types && !is_result_or_unused(choice);
    }
    if with_parentheses(choice).role() == Role::Condition {
        return false;
    }
    if let Some(target) = target_type(choice) {
        let name = target.words().take_while(|word| *word != "<").last().unwrap_or_default();
        // A short name in capitals is a type variable, which may stand for anything.
        let is_variable = !name.contains(char::is_lowercase) && name != "]";
        if !is_variable && !semantics.revealing_types.iter().any(|it| it == name) {
            return false;
        }
    }
    let type_of = |role| evident_type(choice.get(role)?, semantics);
    // Beside a `char`, a constant `int` becomes a `char` and any other `int` does not.
    let is_arm = with_parentheses(choice).parent().is_some_and(|it| it.kind() == Kind::Conditional);
    is_arm || type_of(Role::Then).is_none() || type_of(Role::Then) != type_of(Role::Else)
}

/// Whether `code` holds a number, such as `1` in `Some(1)`, whose type Rust infers from the code that uses it.
pub fn has_open_number(code: Node) -> bool {
    let is_open = |word: &str| word.starts_with(|c: char| c.is_ascii_digit()) && !word.contains(['u', 'i', 'f']);
    code.descendants().any(|node| match node.kind() {
        Kind::Tokens => node.words().any(is_open),
        Kind::Number => is_open(node.text()) && !takes_type_from_neighbour(node),
        Kind::Name if node != code && node.role() == Role::Name => false,
        Kind::Name => is_open_variable(node),
        _ => false,
    })
}

fn takes_type_from_neighbour(number: Node) -> bool {
    let Some(parent) = number.parent() else { return false };
    let is_typed = |it: Node| matches!(it.kind(), Kind::Name | Kind::Member | Kind::Call | Kind::Binary);
    parent.kind() == Kind::Index || (parent.kind() == Kind::Binary && parent.children().any(is_typed))
}

/// Whether `name` may mean a variable that is declared before it with no type, and with such a number.
pub fn is_open_variable(name: Node) -> bool {
    let Some(function) = name.ancestors().filter(|it| it.is_function()).last() else { return false };
    function.descendants().take_while(|it| it.span().start < name.span().start).any(|it| {
        let declares = |target: Node| target.words().any(|word| word == name.text());
        let is_untyped = matches!(it.kind(), Kind::Declare | Kind::Loop) && it.get(Role::Type).is_none();
        // One step is enough for a copy, and keeps the search from growing with the length of a chain.
        let holds_number = |value: Node| value.words().any(|word| word.starts_with(|c: char| c.is_ascii_digit()));
        is_untyped && it.get(Role::Target).is_some_and(declares) && it.get(Role::Value).is_some_and(holds_number)
    })
}

/// Whether the code around `node` works on it where it is, as `.push(1)` does, and not on a copy of its value.
pub fn is_used_in_place(node: Node) -> bool {
    let node = with_parentheses(node);
    let Some(parent) = node.parent() else { return false };
    match parent.kind() {
        Kind::Member | Kind::Index | Kind::Call => matches!(node.role(), Role::Object | Role::Callee),
        Kind::Unary => parent.has_token("&") || parent.has_token("*"),
        Kind::Binary => matches!(parent.operator().as_str(), "==" | "!=" | "<" | "<=" | ">" | ">="),
        Kind::Switch => node.role() == Role::Value,
        Kind::Other => true,
        _ => false,
    }
}

/// Whether it names a variable or a part of one, or is a literal. Anything else makes a value.
pub fn is_place(node: Node) -> bool {
    let node = node.without_parentheses();
    match node.kind() {
        Kind::Name | Kind::Member | Kind::Index | Kind::String | Kind::Number | Kind::True | Kind::False => true,
        Kind::Unary => node.has_token("*"),
        Kind::Other => is_path(node),
        _ => false,
    }
}

/// As `std::mem::take`.
pub fn is_path(node: Node) -> bool {
    let is_part = |word: &str| matches!(word, "::" | ":") || word.chars().all(crate::syntax::surveyor::is_word);
    node.kind() == Kind::Other && node.text().contains("::") && node.words().all(is_part)
}

/// Whether `code` may make a value that has no name and lives until its statement ends, as the guard in `lock().len()`.
pub fn has_temporaries(code: Node) -> bool {
    code.descendants().any(|node| match node.kind() {
        Kind::Tokens => node.words().skip(1).any(|word| word == "("),
        Kind::Call | Kind::If | Kind::Block | Kind::Switch | Kind::List => node != code && is_used_in_place(node),
        _ => false,
    })
}

/// Whether JavaScript would treat `kept` in another way, if it stood in the place of `node` itself: a member would give a
/// call its `this`, and a function would get the name of its variable.
pub fn takes_meaning_from_place(node: Node, kept: Node) -> bool {
    let (place, kept) = (with_parentheses(node), kept.without_parentheses());
    let Some(parent) = place.parent() else { return false };
    let is_reference = matches!(kept.kind(), Kind::Member | Kind::Index | Kind::Other) || kept.text() == "eval";
    let follows = parent.tree().tokens_in(&(place.span().end..parent.span().end)).next().unwrap_or_default();
    let is_called = place.role() == Role::Callee || matches!(follows, "(" | "?.") || follows.starts_with('`');
    let is_operand = parent.has_token("delete") || parent.has_token("typeof");
    let is_named = matches!(parent.kind(), Kind::Declare | Kind::Assign | Kind::Pair | Kind::Parameter | Kind::Other);
    (is_called && is_reference)
        || (is_operand && (is_reference || kept.kind() == Kind::Name))
        || (is_named && (kept.is_function() || kept.kind() == Kind::Class))
}

/// Whether the code in `node` may run later than where it stands: a function, a class, a generator or an `async` block.
pub fn is_deferred(node: Node) -> bool {
    let is_lazy = || node.has_token("async") || node.children().any(|child| child.has_token("for"));
    node.is_function() || node.kind() == Kind::Class || (node.kind() == Kind::Other && is_lazy())
}
