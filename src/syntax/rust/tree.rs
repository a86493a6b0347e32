//! Rust's part of the shared tree.

use ra_ap_parser::SyntaxKind::*;

use super::parse::{Node, Parsed, is_type};
use crate::syntax::tree::{Builder, Kind, Role, Tree};

pub fn build(parsed: &Parsed, text: &str) -> Tree {
    let mut builder = Builder::default();
    add(parsed.root(), &mut builder);
    builder.finish(text, parsed.tokens())
}

fn add(node: Node, builder: &mut Builder) {
    // Their children belong to the node above.
    if matches!(node.kind(), ARG_LIST | PARAM_LIST | STMT_LIST | MATCH_ARM_LIST | RET_TYPE) {
        return node.children().for_each(|child| add(child, builder));
    }
    let (kind, roles) = classify(node);
    let roles = roles.into_iter().filter_map(|(role, child)| Some((role, child?.span()))).collect();
    builder.open(kind, node.kind().into(), node.span(), roles);
    if !matches!(kind, Kind::Name | Kind::Tokens) {
        for child in node.children() {
            add(child, builder);
        }
    }
    builder.close();
}

type Roles<'p> = Vec<(Role, Option<Node<'p>>)>;

fn classify<'p>(node: Node<'p>) -> (Kind, Roles<'p>) {
    let (first, second, last) = (node.operands().next(), node.operands().nth(1), node.children().last());
    let with_list = |mut roles: Roles<'p>, list, role| {
        roles.extend(node.part(list).into_iter().flat_map(Node::children).map(|child| (role, Some(child))));
        roles
    };
    let result = node.part(RET_TYPE).and_then(|it| it.children().next());
    let is_word = node.tokens().nth(1).is_none();
    match node.kind() {
        FN => {
            let roles = vec![(Role::Name, node.part(NAME)), (Role::Type, result), (Role::Body, node.part(BLOCK_EXPR))];
            (Kind::Function, with_list(roles, PARAM_LIST, Role::Parameter))
        }
        CLOSURE_EXPR => {
            (Kind::Lambda, with_list(vec![(Role::Type, result), (Role::Body, last)], PARAM_LIST, Role::Parameter))
        }
        PARAM => (Kind::Parameter, vec![(Role::Name, first), (Role::Type, node.after(COLON))]),
        SELF_PARAM => (Kind::Parameter, vec![(Role::Name, node.part(NAME))]),
        IMPL | TRAIT | STRUCT | ENUM | UNION | MODULE => (Kind::Class, vec![(Role::Name, node.part(NAME))]),
        USE => (Kind::Import, Vec::new()),
        // With a label, `async` or `unsafe`, it is more than its statements.
        BLOCK_EXPR if node.parts().count() == 1 => (Kind::Block, Vec::new()),
        IF_EXPR => (Kind::If, vec![(Role::Condition, first), (Role::Then, second), (Role::Else, node.after(ELSE_KW))]),
        WHILE_EXPR => (Kind::Loop, vec![(Role::Condition, first), (Role::Body, last)]),
        FOR_EXPR => (Kind::Loop, vec![(Role::Target, first), (Role::Value, second), (Role::Body, last)]),
        LOOP_EXPR => (Kind::Loop, vec![(Role::Body, last)]),
        MATCH_EXPR => (Kind::Switch, vec![(Role::Value, first)]),
        MATCH_ARM => {
            (Kind::Case, vec![(Role::Target, first), (Role::Condition, node.part(MATCH_GUARD)), (Role::Body, last)])
        }
        RETURN_EXPR => (Kind::Return, vec![(Role::Value, first)]),
        BREAK_EXPR => (Kind::Break, Vec::new()),
        CONTINUE_EXPR => (Kind::Continue, Vec::new()),
        EXPR_STMT => (Kind::Statement, vec![(Role::Value, first)]),
        LET_STMT if !node.has(LET_ELSE) => {
            (Kind::Declare, vec![(Role::Target, first), (Role::Type, node.after(COLON)), (Role::Value, node.after(EQ))])
        }
        BIN_EXPR if node.has(EQ) => (Kind::Assign, vec![(Role::Target, first), (Role::Value, second)]),
        BIN_EXPR if node.has(AMP2) => (Kind::And, vec![(Role::Left, first), (Role::Right, second)]),
        BIN_EXPR if node.has(PIPE2) => (Kind::Or, vec![(Role::Left, first), (Role::Right, second)]),
        BIN_EXPR => (Kind::Binary, vec![(Role::Left, first), (Role::Right, second)]),
        PREFIX_EXPR if node.has(BANG) => (Kind::Not, vec![(Role::Value, first)]),
        PREFIX_EXPR | REF_EXPR | TRY_EXPR | AWAIT_EXPR => (Kind::Unary, vec![(Role::Value, first)]),
        INDEX_EXPR => (Kind::Index, vec![(Role::Object, first), (Role::Value, second)]),
        ARRAY_EXPR | TUPLE_EXPR => (Kind::List, Vec::new()),
        PAREN_EXPR => (Kind::Parenthesized, vec![(Role::Value, first)]),
        CALL_EXPR => (Kind::Call, with_list(vec![(Role::Callee, first)], ARG_LIST, Role::Argument)),
        METHOD_CALL_EXPR => {
            (Kind::Call, with_list(vec![(Role::Object, first), (Role::Name, second)], ARG_LIST, Role::Argument))
        }
        FIELD_EXPR => (Kind::Member, vec![(Role::Object, first), (Role::Name, second)]),
        PATH_EXPR | IDENT_PAT | NAME | NAME_REF if is_word => (Kind::Name, Vec::new()),
        LITERAL if node.has(TRUE_KW) => (Kind::True, Vec::new()),
        LITERAL if node.has(FALSE_KW) => (Kind::False, Vec::new()),
        LITERAL if node.has(INT_NUMBER) || node.has(FLOAT_NUMBER) => (Kind::Number, Vec::new()),
        LITERAL => (Kind::String, Vec::new()),
        TOKEN_TREE => (Kind::Tokens, Vec::new()),
        kind if is_type(kind) => (Kind::Type, Vec::new()),
        _ => (Kind::Other, Vec::new()),
    }
}
